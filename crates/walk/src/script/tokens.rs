//! Just enough of JavaScript's lexical grammar to find names, strings and brackets.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Name,
    Number,
    Text,
    Sign,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
    /// The brackets around the token. A bracket does not count itself.
    pub depth: usize,
}

const LONG_SIGNS: [&str; 29] = [
    ">>>=", "===", "!==", "**=", "<<=", ">>=", "&&=", "||=", "??=", ">>>", "...", "==", "!=", "<=", ">=",
    "&&", "||", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "=>", "<<",
];

pub fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut at, mut depth, mut after_operand) = (0, 0_usize, false);
    std::iter::from_fn(move || {
        let rest = skip_blanks(&source[at..]);
        let first = rest.chars().next()?;
        let run = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
        let literal = matches!(first, '"' | '\'' | '`') || (first == '/' && !after_operand);
        let (kind, length) = if first.is_ascii_digit() {
            (Kind::Number, run(|c| is_name_character(c) || c == '.'))
        } else if is_name_character(first) {
            (Kind::Name, run(is_name_character))
        } else if let Some(length) = literal.then(|| literal_length(rest, first)).flatten() {
            (Kind::Text, length)
        } else {
            (
                Kind::Sign,
                LONG_SIGNS.iter().find(|s| rest.starts_with(**s)).map_or(first.len_utf8(), |s| s.len()),
            )
        };
        let (text, start) = (&rest[..length], source.len() - rest.len());
        at = start + length;
        after_operand = kind != Kind::Sign || matches!(text, ")" | "]" | "++" | "--");
        depth = depth.saturating_sub(usize::from(matches!(text, ")" | "]" | "}")));
        let token = Token { kind, text, start, depth };
        depth += usize::from(matches!(text, "(" | "[" | "{"));
        Some(token)
    })
}

fn skip_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let Some((_, close)) =
            [("//", "\n"), ("/*", "*/")].into_iter().find(|(open, _)| text.starts_with(open))
        else {
            return text;
        };
        text = text[2..].split_once(close).map_or("", |(_, after)| after);
    }
}

/// The length of a string or a regular expression, if it is closed.
fn literal_length(text: &str, quote: char) -> Option<usize> {
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next()? {
            (_, '\\') => drop(chars.next()),
            (_, '\n') if quote != '`' => return None,
            (at, c) if c == quote => return Some(at + 1),
            _ => {}
        }
    }
}
