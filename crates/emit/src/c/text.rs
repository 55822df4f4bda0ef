//! Users' text inside C, where it must stay text.

use std::fmt::Write;

/// A long string is written in pieces of about this many characters.
const PIECE: usize = 76;

pub fn is_printable(byte: u8) -> bool {
    matches!(byte, b' '..=b'~' | b'\n' | b'\t' | b'\r')
}

fn escape(byte: u8, quote: u8, next: Option<u8>, out: &mut String) {
    match byte {
        b'\n' => out.push_str("\\n"),
        b'\t' => out.push_str("\\t"),
        b'\r' => out.push_str("\\r"),
        b'\\' => out.push_str("\\\\"),
        _ if byte == quote => out.extend(['\\', byte.into()]),
        b' '..=b'~' => out.push(byte.into()),
        // An escape must not swallow the character after it.
        _ if byte < 8 && !next.is_some_and(|next| next.is_ascii_digit()) => _ = write!(out, "\\{byte}"),
        _ if next.is_some_and(|next| next.is_ascii_hexdigit()) => _ = write!(out, "\\{byte:03o}"),
        _ => _ = write!(out, "\\x{byte:02x}"),
    }
}

/// A string literal, or several that adjoin.
pub fn string(bytes: &[u8]) -> String {
    let (mut out, mut piece) = (String::from('"'), 0);
    for (at, &byte) in bytes.iter().enumerate() {
        if out.len() - piece > PIECE {
            out.push_str("\" \"");
            piece = out.len();
        }
        if byte == b'?' && out.ends_with('?') {
            out.push('\\'); // or it could start a trigraph
        }
        escape(byte, b'"', bytes.get(at + 1).copied(), &mut out);
    }
    out + "\""
}

pub fn character(byte: u8) -> String {
    let mut out = String::from('\'');
    escape(byte, b'\'', None, &mut out);
    out + "'"
}

/// Text that can neither end a comment nor start another.
pub fn in_comment(text: &str) -> String {
    let spaced: String = text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect();
    spaced.replace("*/", "* /").replace("/*", "/ *").replace("??", "? ?")
}

pub fn comment(text: &str) -> String {
    format!("/* {} */", in_comment(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escape_never_swallows_its_neighbour() {
        assert_eq!(string(b"\x001\xffa\xff-\0"), r#""\0001\377a\xff-\0""#);
        assert_eq!(string(b"???/\"'"), r#""?\?\?/\"'""#);
        assert_eq!(character(b'\''), r"'\''");
    }

    #[test]
    fn a_comment_stays_one_comment() {
        assert_eq!(comment("a */ b /*/\nc"), "/* a * / b / * / c */");
    }
}
