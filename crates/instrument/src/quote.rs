//! Quotes conditions from the source, as a reader of the function would write them.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::mapping::{Mapping, Region};

/// A macro's arguments are put into its text only while the result stays this short.
const LONGEST: usize = 200;

/// Kept as bytes, because clang's columns count bytes.
struct Source {
    bytes: Vec<u8>,
    line_starts: Vec<usize>,
}

impl Source {
    fn new(bytes: Vec<u8>) -> Self {
        let ends_line =
            |at: usize| bytes[at] == b'\n' || bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n');
        let line_starts =
            std::iter::once(0).chain((0..bytes.len()).filter(|&at| ends_line(at)).map(|at| at + 1)).collect();
        Self { bytes, line_starts }
    }

    fn offset(&self, (line, column): (u32, u32)) -> usize {
        let start =
            self.line_starts.get((line as usize).wrapping_sub(1)).copied().unwrap_or(self.bytes.len());
        (start + (column as usize).saturating_sub(1)).min(self.bytes.len())
    }

    fn tokens(&self, region: Region) -> Vec<&[u8]> {
        tokens(self.bytes.get(self.offset(region.start)..self.offset(region.end)).unwrap_or_default())
            .collect()
    }

    /// The name at the position, with the brackets after it and all that they hold.
    fn call_at(&self, position: (u32, u32)) -> Vec<&[u8]> {
        let (mut call, mut depth) = (Vec::new(), 0);
        for token in tokens(&self.bytes[self.offset(position)..]) {
            match token {
                b"(" => depth += 1,
                b")" if depth > 0 => depth -= 1,
                _ if depth == 0 && !call.is_empty() && token != SPACE => return trimmed(&call).to_vec(),
                _ => {}
            }
            call.push(token);
            if depth == 0 && token == b")" {
                break;
            }
        }
        call
    }

    /// The parameters of the macro whose text starts at the position.
    fn parameters_before(&self, position: (u32, u32)) -> Option<Vec<Vec<&[u8]>>> {
        let end = self.offset(position);
        let start = self.bytes[..end].windows(6).rev().take(4096).position(|word| word == b"define")?;
        let head: Vec<&[u8]> = tokens(&self.bytes[end - start..end]).collect();
        let head = trimmed(&head);
        (head.get(1) == Some(&&b"("[..])).then(|| arguments(head))
    }
}

const SPACE: &[u8] = b" ";

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn length_of_gap(text: &[u8]) -> usize {
    let until = |end: &[u8]| {
        text[2..].windows(end.len()).position(|at| at == end).map_or(text.len(), |at| at + 2 + end.len())
    };
    match text {
        [b'/', b'*', ..] => until(b"*/"),
        [b'/', b'/', ..] => until(b"\n"),
        [b'\\', b'\n' | b'\r', ..] => 2,
        [byte, ..] if byte.is_ascii_whitespace() => 1,
        _ => 0,
    }
}

/// Words, literals and single signs. White space, comments and line splices become one space.
fn tokens(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let first = *text.first()?;
        if length_of_gap(text) > 0 {
            while let length @ 1.. = length_of_gap(text) {
                text = &text[length..];
            }
            return Some(SPACE);
        }
        let mut length = 1;
        if first == b'"' || first == b'\'' {
            while let Some(&byte) = text.get(length).filter(|&&byte| byte != b'\n') {
                length += if byte == b'\\' { 2 } else { 1 };
                if byte == first {
                    break;
                }
            }
        } else if is_word(first) {
            length = text.iter().take_while(|&&byte| is_word(byte)).count();
        }
        text.split_off(..length.min(text.len()))
    })
}

fn trimmed<'a, 'b>(tokens: &'a [&'b [u8]]) -> &'a [&'b [u8]] {
    let tokens = tokens.strip_prefix(&[SPACE]).unwrap_or(tokens);
    tokens.strip_suffix(&[SPACE]).unwrap_or(tokens)
}

/// What is between the commas in a call's brackets.
fn arguments<'a>(call: &[&'a [u8]]) -> Vec<Vec<&'a [u8]>> {
    let (mut all, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
    for &token in call {
        depth -= i32::from(token == b")");
        if (depth, token) == (1, b",") || (depth, token) == (0, b")") {
            all.push(trimmed(&std::mem::take(&mut current)).to_vec());
        } else if depth > 0 {
            current.push(token);
        }
        depth += i32::from(token == b"(");
    }
    all
}

/// Puts the arguments in place of the parameters. Brackets that only guarded a plain name go.
fn substitute<'a>(
    text: &[&'a [u8]],
    parameters: &[Vec<&[u8]>],
    arguments: &[Vec<&'a [u8]>],
) -> Vec<&'a [u8]> {
    let mut result: Vec<&[u8]> = Vec::new();
    let mut rest = text.iter().copied().peekable();
    while let Some(token) = rest.next() {
        let argument = parameters.iter().zip(arguments).find(|(parameter, _)| parameter[..] == [token]);
        let Some((_, argument)) = argument else {
            result.push(token);
            continue;
        };
        let opens_call = matches!(result[..], [.., name, _] if is_word(name[0]));
        if argument.len() == 1
            && !opens_call
            && result.last() == Some(&&b"("[..])
            && rest.next_if_eq(&&b")"[..]).is_some()
        {
            result.pop();
        }
        result.extend(argument);
    }
    result
}

/// What the source has at one position.
pub struct Spot {
    /// A word, or a whole operator.
    pub token: String,
    /// The expression around it, as far as it lies on the line.
    pub excerpt: String,
    /// The token is a name with `=` after it.
    pub is_declared: bool,
    /// The token starts an expression such as `a->b[2]`.
    pub is_subscripted: bool,
}

const OPERATORS: [&str; 21] = [
    "<<=", ">>=", "==", "!=", "<=", ">=", "<<", ">>", "++", "--", "->", "&&", "||", "+=", "-=", "*=", "/=",
    "%=", "&=", "|=", "^=",
];

/// Like [`tokens`], but with each operator in one piece.
fn whole_tokens(line: &[u8]) -> Vec<&[u8]> {
    let (mut placed, mut at) = (Vec::new(), 0);
    while let rest @ [_, ..] = &line[at..] {
        let operator = OPERATORS.iter().find(|operator| rest.starts_with(operator.as_bytes()));
        let (length, is_gap) = match length_of_gap(rest) {
            0 => (operator.map_or_else(|| tokens(rest).next().map_or(1, <[u8]>::len), |it| it.len()), false),
            gap => (gap, true),
        };
        placed.push(if is_gap { SPACE } else { &rest[..length] });
        at += length;
    }
    placed
}

/// How many of the tokens belong to the expression that they continue, reading in one direction.
fn reach<'a>(tokens: impl Iterator<Item = &'a [u8]>, [opening, closing]: [&[u8]; 2]) -> usize {
    /// In bytes.
    const FARTHEST: usize = 40;
    let (mut depth, mut length) = (0, 0);
    let belongs = |token: &&[u8]| {
        let is_one_of = |signs: &[u8]| matches!(token, [sign] if signs.contains(sign));
        depth += i32::from(is_one_of(opening)) - i32::from(is_one_of(closing));
        length += token.len();
        let separates = is_one_of(b",?:") || matches!(*token, b"&&" | b"||" | b"else");
        depth >= 0 && !is_one_of(b";{}") && !(depth == 0 && separates) && length <= FARTHEST
    };
    tokens.take_while(belongs).count()
}

#[derive(Default)]
pub struct Sources(FxHashMap<PathBuf, Source>);

impl Sources {
    fn load(&mut self, path: &Path) {
        if !self.0.contains_key(path) {
            self.0.insert(path.to_owned(), Source::new(std::fs::read(path).unwrap_or_default()));
        }
    }

    pub fn spot(&mut self, path: &Path, (line, column): (u32, u32)) -> Spot {
        /// Generated code may have lines of any length, and each spot reads its own.
        const WINDOW: usize = 300;
        self.load(path);
        let source = &self.0[path];
        let at = source.offset((line, column));
        let start = source.offset((line, 1)).max(at.saturating_sub(WINDOW)).min(at);
        let end = source.offset((line + 1, 1)).clamp(at, at + WINDOW);
        let (before, after) = (whole_tokens(&source.bytes[start..at]), whole_tokens(&source.bytes[at..end]));
        let mut back = reach(before.iter().rev().copied(), [b")]", b"(["]);
        if let Some(keyword) =
            before[before.len() - back..].iter().rposition(|it| matches!(*it, b"if" | b"while" | b"for"))
        {
            // The statement that an `if` guards on the same line starts after its condition.
            let head = &before[before.len() - back + keyword..];
            let opened = head.iter().position(|it| *it == b"(").map_or(0, |at| at + 1);
            let mut depth = 0;
            let closes = |token: &&[u8]| {
                depth += i32::from(*token == b"(") - i32::from(*token == b")");
                depth < 0
            };
            back = head[opened..].iter().position(closes).map_or(0, |at| head.len() - opened - at - 1);
        }
        let mut around =
            [&before[before.len() - back..], &after[..reach(after.iter().copied(), [b"([", b")]"])]].concat();
        around.dedup_by(|a, b| *a == SPACE && *b == SPACE);
        let mut rest = after.iter().skip(1).filter(|token| **token != SPACE).peekable();
        let is_name = after.first().is_some_and(|token| is_word(token[0]));
        let is_declared = is_name && rest.peek().is_some_and(|next| **next == b"=");
        let is_path = |token: &&&[u8]| is_word(token[0]) || matches!(**token, b"." | b"->");
        Spot {
            token: String::from_utf8_lossy(after.first().copied().unwrap_or_default()).into_owned(),
            excerpt: String::from_utf8_lossy(&trimmed(&around).concat()).replace('`', "'"),
            is_declared,
            is_subscripted: is_name && rest.find(|token| !is_path(token)).is_some_and(|next| *next == b"["),
        }
    }

    /// The region's text on one line. Inside a macro, it is in terms of the macro's arguments.
    pub fn quote(&mut self, mapping: &Mapping, region: Region) -> String {
        mapping.outwards(region).for_each(|region| self.load(&mapping.files[region.file]));
        let source = |region: Region| &self.0[&mapping.files[region.file]];
        let mut text = source(region).tokens(region);
        if text.is_empty() {
            // clang maps all of a system macro to the point where it is used.
            text = source(region).call_at(region.start);
        } else if let Some(name) = macro_at_end(mapping, region) {
            text.extend(source(region).call_at(name.start).into_iter().skip(1));
        }
        for (inner, used_at) in mapping.outwards(region).zip(mapping.outwards(region).skip(1)) {
            let Some(parameters) = source(inner).parameters_before(mapping.starts[inner.file]) else {
                continue;
            };
            let filled = substitute(&text, &parameters, &arguments(&source(used_at).call_at(used_at.start)));
            if filled.iter().map(|token| token.len()).sum::<usize>() > LONGEST {
                break;
            }
            text = filled;
        }
        String::from_utf8_lossy(&trimmed(&text).concat()).into_owned()
    }
}

/// A region that ends with a macro's use stops before the arguments.
fn macro_at_end(mapping: &Mapping, region: Region) -> Option<&Region> {
    mapping.expanded_at.iter().flatten().find(|used| used.file == region.file && used.end == region.end)
}
