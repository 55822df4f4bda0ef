//! The words of one line of a spec.

/// The unread rest of a line. Errors are causes; the caller adds the place.
pub struct Cursor<'a>(&'a str);

fn in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

impl<'a> Cursor<'a> {
    pub fn new(line: &'a str) -> Self {
        Self(line)
    }

    /// Empty at a comment.
    pub fn rest(&mut self) -> &'a str {
        self.0 = self.0.trim_start();
        if self.0.starts_with('#') { "" } else { self.0 }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(length);
        taken
    }

    /// Passes over a sign, or over a whole keyword in any letter case, if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().split_at_checked(token.len()).is_some_and(|(head, tail)| {
            head.eq_ignore_ascii_case(token) && !(token.ends_with(in_word) && tail.starts_with(in_word))
        });
        self.take(if found { token.len() } else { 0 });
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expected(&mut self, what: &str) -> String {
        match self.rest().split_whitespace().next() {
            Some(found) => format!("expected {what}, found `{}`", found.chars().take(40).collect::<String>()),
            None => format!("expected {what}, but the line ends"),
        }
    }

    pub fn name(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let length = rest.find(|letter| !in_word(letter)).unwrap_or(rest.len());
        (length > 0 && !rest.starts_with(char::is_numeric)).then(|| self.take(length))
    }

    /// Everything up to a comma or a comment.
    pub fn bare_item(&mut self) -> &'a str {
        let rest = self.rest();
        let comment =
            rest.match_indices('#').map(|(at, _)| at).find(|&at| rest[..at].ends_with(char::is_whitespace));
        self.take(rest.find(',').into_iter().chain(comment).min().unwrap_or(rest.len())).trim_end()
    }

    /// The text of a number, without its `_` separators.
    pub fn number(&mut self) -> Option<String> {
        let rest = self.rest();
        let digits = rest.strip_prefix(['-', '+']).unwrap_or(rest);
        if !digits.strip_prefix('.').unwrap_or(digits).starts_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let ends = |&(at, letter): &(usize, char)| match letter {
            '.' => rest[at..].starts_with(".."),
            '-' | '+' => at > 0 && (!rest[..at].ends_with(['e', 'E']) || digits.starts_with("0x")),
            _ => !in_word(letter),
        };
        Some(self.take(rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)).replace('_', ""))
    }

    /// Text in double quotes with JSON's escapes, or in single quotes with none.
    pub fn quoted(&mut self) -> Result<Option<String>, String> {
        let rest = self.rest();
        if let Some(tail) = rest.strip_prefix('\'') {
            let length = tail.find('\'').ok_or("the quote is not closed")?;
            return Ok(Some(self.take(length + 2)[1..=length].into()));
        }
        if rest.starts_with(['\u{201c}', '\u{2018}']) {
            return Err("these quotes are curly; use straight ones".into());
        }
        if !rest.starts_with('"') {
            return Ok(None);
        }
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let text = strings
            .next()
            .and_then(Result::ok)
            .ok_or("the quote is not closed, or holds a bad `\\` escape")?;
        self.take(strings.byte_offset());
        if text.contains('\0') { Err("a value cannot hold a NUL character".into()) } else { Ok(Some(text)) }
    }
}

/// A decimal or hexadecimal integer.
pub fn integer(text: &str) -> Option<i128> {
    match text.split_once("0x") {
        Some((sign @ ("" | "-" | "+"), digits)) => i128::from_str_radix(&format!("{sign}{digits}"), 16).ok(),
        _ => text.parse().ok(),
    }
}
