//! Finds the part of the scripts that guards depend on, so that planning tracks no more than that.
//!
//! The analysis is lexical and errs on the side of keeping a statement. What it cannot see, such as
//! state hidden in a closure, is caught when the tour is replayed with the whole scripts.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::engine::COMMON;
use super::program::{Program, Script};
use super::tokens::{Kind, Token, is_name_character, tokens};

const CONTROL: [&str; 9] = ["if", "for", "while", "do", "switch", "try", "function", "return", "throw"];
const RESERVED: &str = "if else for while do switch case default break continue try catch finally function \
    return throw var let const new delete typeof instanceof in of void class this true false null undefined \
    NaN Infinity global globalThis eval Math JSON Date Object Array String Number Boolean Set Map RegExp \
    BigInt Error parseInt parseFloat isNaN isFinite console print";

pub fn may_be_variable(name: &str) -> bool {
    !RESERVED.split(' ').any(|word| word == name)
}

/// A guard, or one statement of an action.
pub struct Statement {
    pub script: Script,
    /// Every variable that it may read or write, as indices into [`Slice::variables`].
    pub variables: Vec<usize>,
}

/// The statements that can change the outcome of a guard.
pub struct Slice {
    /// Scope and name.
    pub variables: Vec<(usize, String)>,
    /// For a counter that only grows: the value from which on no guard can tell a difference.
    pub ceilings: Vec<Option<f64>>,
    pub statements: Vec<Statement>,
    pub guards: Vec<Option<usize>>,
    pub actions: Vec<Vec<usize>>,
    /// A statement that reads the clock or draws random numbers.
    pub unpredictable: Option<usize>,
}

/// A token, with `global.x` folded into one and variables numbered.
#[derive(Clone, Copy, PartialEq)]
enum Word<'a> {
    Variable(usize),
    Number(f64),
    Other(&'a str),
}

struct Parsed<'a> {
    words: Vec<Word<'a>>,
    mentions: Vec<usize>,
    is_guard: bool,
}

type Names<'a> = IndexSet<(usize, &'a str), FxBuildHasher>;

impl Slice {
    pub fn of(program: &Program) -> Self {
        let mut scripts = IndexSet::<(Script, bool), FxBuildHasher>::default();
        let mut guards: Vec<Option<usize>> =
            program.elements.iter().map(|e| Some(scripts.insert_full((e.guard.clone()?, true)).0)).collect();
        let any_guard = !scripts.is_empty();
        let mut number = |all: &[Script]| -> Vec<usize> {
            all.iter()
                .filter(|_| any_guard)
                .flat_map(split)
                .map(|part| scripts.insert_full((part, false)).0)
                .collect()
        };
        let mut actions: Vec<Vec<usize>> = program.elements.iter().map(|e| number(&e.actions)).collect();
        // Set-up runs before planning starts, but the functions that it defines are called later.
        let set_up =
            program.set_up.iter().flatten().flat_map(split).filter(|part| defines_function(&part.code));
        scripts.extend(set_up.map(|part| (part, false)));

        let mut names = Names::default();
        let mut parsed: Vec<Parsed> =
            scripts.iter().map(|(s, is_guard)| parse(s, *is_guard, &mut names)).collect();
        widen(&mut parsed, names.len());
        let (kept, tracked) = relevant(&parsed, names.len());

        let variable_index = ranks(&tracked);
        let statement_index = ranks(&kept);
        guards.iter_mut().flatten().for_each(|guard| *guard = statement_index[*guard]);
        for list in &mut actions {
            list.retain(|&statement| kept[statement]);
            list.iter_mut().for_each(|statement| *statement = statement_index[*statement]);
        }
        let kept_parsed: Vec<&Parsed> = only(&parsed, &kept).collect();
        let is_unpredictable =
            |p: &&Parsed| p.words.iter().any(|w| matches!(w, Word::Other("random" | "Date")));
        Self {
            variables: only(&names, &tracked).map(|&(scope, name)| (scope, name.into())).collect(),
            ceilings: only(ceilings(&kept_parsed, names.len()), &tracked).collect(),
            unpredictable: kept_parsed.iter().position(is_unpredictable),
            statements: (only(&scripts, &kept).zip(&kept_parsed))
                .map(|((script, _), parsed)| Statement {
                    script: script.clone(),
                    variables: parsed.mentions.iter().map(|&name| variable_index[name]).collect(),
                })
                .collect(),
            guards,
            actions,
        }
    }
}

fn only<T>(items: impl IntoIterator<Item = T>, keep: &[bool]) -> impl Iterator<Item = T> {
    items.into_iter().zip(keep).filter(|(_, keep)| **keep).map(|(item, _)| item)
}

/// Where each item lands when only the kept ones remain.
fn ranks(keep: &[bool]) -> Vec<usize> {
    keep.iter().scan(0, |next, &kept| Some(std::mem::replace(next, *next + usize::from(kept)))).collect()
}

fn defines_function(code: &str) -> bool {
    tokens(code).any(|token| matches!(token.text, "function" | "=>" | "{"))
}

/// A script without control flow falls into its statements.
fn split(script: &Script) -> Vec<Script> {
    let all: Vec<Token> = tokens(&script.code).collect();
    if all.iter().any(|token| CONTROL.contains(&token.text)) {
        return vec![script.clone()];
    }
    let declares = all.iter().any(|token| token.text == "var");
    let parts =
        all.split(|token| token.depth == 0 && (token.text == ";" || (token.text == "," && !declares)));
    parts
        .filter_map(|part| {
            Some(&script.code[part.first()?.start..part.last()?.start + part.last()?.text.len()])
        })
        .map(|code| Script { scope: script.scope, code: code.into() })
        .collect()
}

fn parse<'a>(script: &'a Script, is_guard: bool, names: &mut Names<'a>) -> Parsed<'a> {
    let (mut words, mut mentions) = (Vec::new(), Vec::new());
    for token in tokens(&script.code) {
        let scope = match words[..] {
            [.., Word::Other("global"), Word::Other(".")] => {
                words.truncate(words.len() - 2);
                Some(COMMON)
            }
            [.., Word::Other(".")] => None,
            _ => Some(script.scope).filter(|_| may_be_variable(token.text)),
        };
        words.push(match (token.kind, scope) {
            (Kind::Name, Some(scope)) => {
                let name = names.insert_full((scope, token.text)).0;
                mentions.push(name);
                Word::Variable(name)
            }
            (Kind::Number, _) => token.text.parse().map_or(Word::Other(token.text), Word::Number),
            _ => Word::Other(token.text),
        });
        if token.text.starts_with('`') {
            let inside =
                token.text.split(|c| !is_name_character(c)).filter(|w| !w.is_empty() && may_be_variable(w));
            mentions.extend(inside.map(|word| names.insert_full((script.scope, word)).0));
        }
    }
    Parsed { words, mentions, is_guard }
}

fn calls(words: &[Word]) -> bool {
    let on_math = |at: usize| at >= 3 && words[at - 3] == Word::Other("Math");
    let is_callee = |word: Word| match word {
        Word::Variable(_) => true,
        Word::Other(text) => !CONTROL.contains(&text) && text.ends_with(|c| is_name_character(c) || c == ']'),
        Word::Number(_) => false,
    };
    (1..words.len()).any(|at| words[at] == Word::Other("(") && is_callee(words[at - 1]) && !on_math(at))
}

/// A call may touch whatever any function touches, and `eval` or `this` may touch anything.
fn widen(parsed: &mut [Parsed], names: usize) {
    let has = |p: &Parsed, wanted: &[&str]| {
        p.words.iter().any(|w| matches!(w, Word::Other(t) if wanted.contains(t)))
    };
    let in_functions: Vec<usize> =
        parsed.iter().filter(|p| has(p, &["function", "=>", "{"])).flat_map(|p| p.mentions.clone()).collect();
    for statement in parsed {
        if has(statement, &["eval", "this", "globalThis", "global"]) {
            statement.mentions.extend(0..names);
        } else if calls(&statement.words) {
            statement.mentions.extend(&in_functions);
        }
        statement.mentions.sort_unstable();
        statement.mentions.dedup();
    }
}

fn assigns(word: &Word) -> bool {
    let Word::Other(text) = *word else { return false };
    matches!(text, "++" | "--" | "delete")
        || (text.ends_with('=') && !matches!(text, "==" | "===" | "!=" | "!==" | "<=" | ">="))
}

/// The one variable that `x = …`, `x += …` or `x++` writes, if the statement does nothing else.
fn only_write(words: &[Word]) -> Option<usize> {
    match words.strip_prefix(&[Word::Other("var")]).unwrap_or(words) {
        [Word::Other("++" | "--"), Word::Variable(name)] => Some(*name),
        [Word::Variable(name), sign, rest @ ..]
            if assigns(sign) && !rest.iter().any(assigns) && !calls(words) =>
        {
            Some(*name)
        }
        _ => None,
    }
}

/// Which statements, and which variables, some guard depends on.
fn relevant(parsed: &[Parsed], names: usize) -> (Vec<bool>, Vec<bool>) {
    let mut writers = FxHashMap::<usize, Vec<usize>>::default();
    for (index, statement) in parsed.iter().enumerate().filter(|(_, statement)| !statement.is_guard) {
        for name in only_write(&statement.words).map_or_else(|| statement.mentions.clone(), |name| vec![name])
        {
            writers.entry(name).or_default().push(index);
        }
    }
    let (mut kept, mut tracked) = (vec![false; parsed.len()], vec![false; names]);
    let mut pending: Vec<usize> = (0..parsed.len()).filter(|&index| parsed[index].is_guard).collect();
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut kept[index], true) {
            for &name in &parsed[index].mentions {
                tracked[name] = true;
                pending.extend(writers.remove(&name).unwrap_or_default());
            }
        }
    }
    (kept, tracked)
}

/// A variable that is only raised, set to a constant or compared with one has finitely many cases.
fn ceilings(statements: &[&Parsed], names: usize) -> Vec<Option<f64>> {
    use Word::{Number, Other, Variable};
    let mut ceilings = vec![Some(1.0_f64); names];
    for statement in statements {
        let words = &statement.words[..];
        match words.strip_prefix(&[Other("var")]).unwrap_or(words) {
            [Variable(_), Other("++")]
            | [Other("++"), Variable(_)]
            | [Variable(_), Other("+=" | "="), Number(_)] => {
                continue;
            }
            [Variable(a), Other("="), Variable(b), Other("+"), Number(_)] if a == b => continue,
            _ => {}
        }
        let hidden = statement.mentions.iter().filter(|&&name| !words.contains(&Variable(name)));
        hidden.for_each(|&name| ceilings[name] = None);
        for (at, word) in words.iter().enumerate() {
            let Variable(name) = *word else { continue };
            let opens = matches!(words[..at], [] | [.., Other("(" | "&&" | "||")]);
            let compared = match words[at + 1..] {
                [
                    Other("<" | "<=" | ">" | ">=" | "==" | "===" | "!=" | "!=="),
                    Number(limit),
                    ref rest @ ..,
                ] => (opens && matches!(rest, [] | [Other(")" | "&&" | "||" | ";"), ..])).then_some(limit),
                _ => None,
            };
            let compared =
                compared.filter(|_| !words.iter().any(|w| matches!(w, Other(t) if t.starts_with('`'))));
            ceilings[name] = ceilings[name].zip(compared).map(|(ceiling, limit)| ceiling.max(limit + 1.0));
        }
    }
    ceilings
}
