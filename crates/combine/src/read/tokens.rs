//! The words of a constraint, for both constraint languages.

use super::Reader;
use crate::failure::{Failure, Result, Status};

const DEEPEST_NESTING: usize = 200;
const SIGNS: [&str; 11] = ["<=>", "<->", "=>", "->", "&&", "||", "<=", ">=", "==", "!=", "<>"];

/// A position in the text of constraints. Blanks and line ends before the next token are always skipped.
pub struct Tokens<'a> {
    pub rest: &'a str,
    /// Of the next token, or of the last one at the end.
    pub line: usize,
    depth: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, line: usize) -> Self {
        let mut tokens = Self { rest: text, line, depth: 0 };
        tokens.skip(0);
        tokens
    }

    /// A word, a number without its sign, an operator or one other character; empty at the end.
    pub fn peek(&self) -> &'a str {
        let rest = self.rest;
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(rest.len());
        let sign = || SIGNS.iter().find(|sign| rest.starts_with(**sign)).map(|sign| sign.len());
        &rest[..if word > 0 {
            word
        } else {
            sign().unwrap_or_else(|| rest.chars().next().map_or(0, char::len_utf8))
        }]
    }

    pub fn skip(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = (&self.rest[..bytes], self.rest[bytes..].trim_start());
        if !rest.is_empty() {
            self.line += self.rest[..self.rest.len() - rest.len()].matches('\n').count();
        }
        self.rest = rest;
        taken
    }

    pub fn take(&mut self) -> &'a str {
        self.skip(self.peek().len())
    }

    /// Takes the next token if it is one of these, in any case.
    pub fn accept<'c>(&mut self, choices: &[&'c str]) -> Option<&'c str> {
        let next = self.peek();
        let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(next))?;
        self.take();
        Some(choice)
    }

    pub fn expect(&mut self, reader: &Reader, token: &str) -> Result<()> {
        self.accept(&[token]).map(drop).ok_or_else(|| self.unexpected(reader, &format!("`{token}`")))
    }

    /// Takes the text between the next character and `close`. A backslash protects `\`, `"` and `]`.
    pub fn enclosed(&mut self, reader: &Reader, close: char) -> Result<String> {
        let mut text = String::new();
        let mut characters = self.rest.char_indices().skip(1).peekable();
        while let Some((at, character)) = characters.next().filter(|&(_, character)| character != '\n') {
            if character == close {
                self.skip(at + 1);
                return Ok(text);
            }
            let escaped =
                characters.next_if(|&(_, next)| character == '\\' && matches!(next, '\\' | '"' | ']'));
            text.push(escaped.map_or(character, |(_, escaped)| escaped));
        }
        Err(self.error(reader, format!("the closing `{close}` is missing")))
    }

    /// What was taken since `rest` was `earlier`.
    pub fn since(&self, earlier: &'a str) -> &'a str {
        earlier[..earlier.len() - self.rest.len()].trim_end()
    }

    pub fn enter(&mut self, reader: &Reader) -> Result<()> {
        self.depth += 1;
        if self.depth > DEEPEST_NESTING {
            return Err(self.error(reader, format!("a constraint can nest {DEEPEST_NESTING} deep at most")));
        }
        Ok(())
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn error(&self, reader: &Reader, message: String) -> Failure {
        reader.error(Status::Constraint, self.line, message)
    }

    pub fn unexpected(&self, reader: &Reader, wanted: &str) -> Failure {
        let advice = match self.peek() {
            "" => return self.error(reader, format!("expected {wanted} before the end")),
            "!=" => "; write `<>`",
            "==" => "; write `=`",
            "&&" => "; write AND",
            "||" => "; write OR",
            "#" => "; a comment needs a line of its own",
            "“" | "”" | "'" | "‘" => "; text goes in plain double quotes",
            word if word.eq_ignore_ascii_case("else") => "; ELSE belongs after IF and THEN",
            _ => "",
        };
        self.error(reader, format!("expected {wanted}, found `{}`{advice}", self.peek()))
    }
}

/// Whether two things that compare as `order` (`None` if they cannot be compared) stand in the relation.
pub fn relates(relation: &str, order: Option<std::cmp::Ordering>) -> bool {
    let Some(order) = order else { return matches!(relation, "<>" | "!=") };
    match relation {
        "=" | "==" => order.is_eq(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        _ => order.is_ne(),
    }
}
