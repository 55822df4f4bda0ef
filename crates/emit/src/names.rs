//! Names for tests, findings and variables.

use std::collections::BTreeSet;

use casewright_model::{Case, FaultKind, Goal, GoalKind, Program, Suite, Unit, is_label};

/// A condition's words are cut to about this many characters.
const LONGEST_CONDITION: usize = 48;

/// Gives out identifiers that differ from each other and from the source's.
pub struct Scope<'a> {
    taken: &'a BTreeSet<String>,
    given: BTreeSet<String>,
}

impl<'a> Scope<'a> {
    pub fn new(taken: &'a BTreeSet<String>) -> Self {
        Self { taken, given: BTreeSet::new() }
    }

    pub fn fresh(&mut self, wanted: &str) -> String {
        let stem = identifier(wanted);
        let stem =
            if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem } else { format!("value{stem}") };
        // The source's own name is more often met by chance than ours, and a number would mislead.
        let stem = if self.taken.contains(&stem) { format!("the_{stem}") } else { stem };
        let name = numbered(&stem, |name| !self.taken.contains(name) && !self.given.contains(name));
        self.given.insert(name.clone());
        name
    }
}

/// The first of `stem`, `stem_2`, `stem_3`... that is free.
pub fn numbered(stem: &str, free: impl Fn(&str) -> bool) -> String {
    let mut names = std::iter::once(stem.to_owned()).chain((2..).map(|number| format!("{stem}_{number}")));
    names.find(|name| free(name)).expect("the numbers do not run out")
}

/// The letters and digits of the text, with one underscore for each gap.
pub fn identifier(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.join("_")
}

pub fn name_cases(unit: &Unit, program: &Program, suite: &mut Suite) {
    // A case from an earlier suite comes with its name.
    let mut given = BTreeSet::new();
    let unnamed = |case: &&mut Case| case.name.is_empty() || !given.insert(case.name.clone());
    for case in suite.cases.iter_mut().filter(unnamed).collect::<Vec<_>>() {
        let mut name = case_name(unit, program, case);
        if let Some(goal) = case.purpose.filter(|_| given.contains(&name)) {
            name = format!("{name}_at_line_{}", program.places[program.goals[goal].place].line);
        }
        case.name = numbered(&name, |name| !given.contains(name));
        given.insert(case.name.clone());
    }
}

fn case_name(unit: &Unit, program: &Program, case: &Case) -> String {
    let function = identifier(&unit.functions[case.function].name);
    match case.purpose.map(|goal| &program.goals[goal]) {
        // A remark quotes the code that it is about before anything else.
        None if let Some(code) = case.remark.split('`').nth(1) => {
            format!("{function}_pins_{}", code_words(code))
        }
        None => format!("{function}_runs"),
        Some(goal) if goal.kind == GoalKind::WorstCase => format!("{function}_{}", identifier(&goal.text)),
        Some(goal) if goal.kind == GoalKind::AllUses => {
            format!("{function}_uses_{}", identifier(goal.text.split('`').nth(1).unwrap_or("value")))
        }
        Some(goal) if goal.kind == GoalKind::Path => format!("{function}_follows_path"),
        Some(goal) if goal.kind == GoalKind::Mcdc => {
            format!("{function}_depends_on_{}", condition_words(goal))
        }
        Some(goal) if is_label(&goal.text) => format!("{function}_in_{}", condition_words(goal)),
        Some(goal) => format!("{function}_when_{}", condition_words(goal)),
    }
}

pub fn name_findings(program: &Program, suite: &mut Suite, suite_name: &str) {
    let mut given = BTreeSet::new();
    for finding in &mut suite.findings {
        let line = program.places[finding.fault.place].line;
        let id = format!("{suite_name}-{line}-{}", fault_id(finding.fault.kind));
        finding.id = numbered(&id, |id| !given.contains(id));
        given.insert(finding.id.clone());
    }
}

/// The kind of fault as it stands in file names and reports.
pub fn fault_id(kind: FaultKind) -> String {
    serde_json::to_value(kind).ok().and_then(|name| name.as_str().map(Into::into)).unwrap_or_default()
}

pub fn fault_words(kind: FaultKind) -> String {
    fault_id(kind).replace('-', " ").replace("out of bounds ", "out-of-bounds ")
}

fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || (c == '.' && first.is_ascii_digit());
        let length = if first == '\'' || first == '"' {
            let mut escaped = false;
            let closes = |c: char| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = c == '\\';
                    c == first
                }
            };
            rest[1..].find(closes).map_or(rest.len(), |end| end + 2)
        } else if in_word(first) {
            rest.find(|c| !in_word(c)).unwrap_or(rest.len())
        } else if ["==", "!=", "<=", ">=", "->", "<<", ">>", "&&", "||", "++", "--"]
            .iter()
            .any(|op| rest.starts_with(op))
        {
            2
        } else {
            first.len_utf8()
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The positions of the tokens that no bracket encloses.
fn outermost(tokens: &[&str]) -> Vec<usize> {
    let mut depth = 0;
    let outside = |&at: &usize| {
        depth += i32::from(matches!(tokens[at], "(" | "[")) - i32::from(matches!(tokens[at], ")" | "]"));
        depth == 0
    };
    (0..tokens.len()).filter(outside).collect()
}

fn condition_words(goal: &Goal) -> String {
    outcome_words(&goal.text, goal.outcome)
}

fn code_words(code: &str) -> String {
    outcome_words(code, true)
}

fn outcome_words(text: &str, mut holds: bool) -> String {
    let all = tokens(text);
    let mut tokens = &all[..];
    let comparison = |tokens: &[&str]| {
        outermost(tokens).into_iter().find(|&at| matches!(tokens[at], "==" | "!=" | "<" | "<=" | ">" | ">="))
    };
    loop {
        match tokens {
            ["(", inner @ .., ")"] if outermost(tokens).len() == 1 => tokens = inner,
            ["!", rest @ ..] if comparison(rest).is_none() => (tokens, holds) = (rest, !holds),
            _ => break,
        }
    }
    let Some(at) = comparison(tokens) else {
        let words = words(tokens, LONGEST_CONDITION);
        if let [compare, "(", ..] = tokens
            && compare.ends_with("cmp")
        {
            return format!("{words}_{}", if holds { "differs" } else { "matches" });
        }
        return if holds { words } else { format!("not_{words}") };
    };
    let right = words(&tokens[at + 1..], LONGEST_CONDITION / 2);
    let relation = match (tokens[at], holds) {
        ("==", true) | ("!=", false) if right == "null" || right.len() <= 2 => "is",
        ("==", true) | ("!=", false) => "equals",
        ("==" | "!=", _) => "is_not",
        ("<", true) | (">=", false) => "below",
        ("<" | ">=", _) => "at_least",
        (">", true) | ("<=", false) => "above",
        _ => "at_most",
    };
    format!("{}_{relation}_{right}", words(&tokens[..at], LONGEST_CONDITION - right.len()))
}

/// An operand in words. Of `a->b.c` only `c` is kept, and a cast is dropped.
fn words(tokens: &[&str], longest: usize) -> String {
    let mut words: Vec<String> = Vec::new();
    for (at, &token) in tokens.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|at| tokens[at]), tokens.get(at + 1).copied());
        let infix = before
            .is_some_and(|before| before.ends_with(|c: char| c.is_alphanumeric() || ")]'_".contains(c)));
        let is_type = token.ends_with("_t")
            || matches!(token, "unsigned" | "signed" | "char" | "int" | "long" | "double");
        let word = match token {
            _ if matches!(after, Some("->" | ".")) || is_type => "",
            "-" => "minus",
            "+" => "plus",
            "*" if infix && after != Some(")") => "times",
            "/" => "over",
            "%" => "mod",
            "&" if infix => "has",
            "NULL" => "null",
            _ if token.starts_with('\'') => character_name(token.trim_matches('\'')),
            _ => token,
        };
        let word = identifier(word);
        let shouted = !word.contains(|c: char| c.is_ascii_lowercase()) && !token.starts_with('\'');
        words.extend(Some(if shouted { word.to_lowercase() } else { word }).filter(|word| !word.is_empty()));
    }
    let mut length = 0;
    let kept = words.iter().take_while(|word| {
        length += word.len() + 1;
        length <= longest + 1
    });
    words.truncate(kept.count().max(1));
    if words.is_empty() { "condition".into() } else { words.join("_").chars().take(2 * longest).collect() }
}

fn character_name(character: &str) -> &str {
    const NAMES: &str = r#"\0 nul \n newline \t tab \r return \\ backslash \ apostrophe " quote \" quote ! bang # hash
        $ dollar % percent & ampersand ( open_paren ) close_paren * star + plus , comma - dash . dot / slash : colon
        ; semicolon < less = equals > greater ? question @ at [ open_bracket ] close_bracket ^ caret _ underscore
        { open_brace | bar } close_brace ~ tilde"#;
    let names: Vec<&str> = NAMES.split_whitespace().collect();
    let unnamed = if character == " " { "space" } else { character };
    names.chunks(2).find(|pair| pair[0] == character).map_or(unnamed, |pair| pair[1])
}

#[cfg(test)]
mod tests {
    use casewright_model::PlaceId;

    use super::*;

    #[test]
    fn conditions_become_words() {
        for (text, outcome, expected) in [
            ("queue->used == queue->capacity", true, "used_equals_capacity"),
            ("queue->slots != NULL", false, "slots_is_null"),
            ("!(ADC->status & POWERED)", true, "not_status_has_powered"),
            ("(size_t)length <= HEADER_SIZE", false, "length_above_header_size"),
            ("*parser->next == '\\''", true, "next_equals_apostrophe"),
            ("strcmp(unit, \"ms\") == 0", false, "strcmp_unit_ms_is_not_0"),
            ("!strcmp(entry->key, key)", true, "strcmp_key_key_matches"),
            ("case EVENT_KEY", true, "case_event_key"),
            ("é", true, "condition"),
        ] {
            let (kind, place) = (GoalKind::Branch, PlaceId(0));
            let goal =
                Goal { kind, place, column: 1, text: text.into(), outcome, ways: vec![], region: [0; 6] };
            assert_eq!(condition_words(&goal), expected);
        }
    }
}
