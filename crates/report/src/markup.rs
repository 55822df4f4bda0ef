//! Wording and escaping that several reports share.

use crate::data::SuiteEntry;

/// Text that stays text in HTML and XML, inside an attribute too.
pub fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&quot;"),
            '\t' | '\n' => out.push(c),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => out.push(' '),
            _ => out.push(c),
        }
    }
    out
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl SuiteEntry {
    /// What went less well than it should have.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats: Vec<String> = self
            .dropped_tests
            .iter()
            .map(|test| format!("dropped the test {}: {}", test.name, test.reason))
            .collect();
        let counts = [
            (self.dropped_assertions, "assertion", "failed in replay and had to go"),
            (self.disagreements, "goal", "had another status in llvm-cov than in the search"),
        ];
        let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
        caveats.extend(counts.map(|(count, noun, fate)| format!("{} {fate}", counted(count, noun))));
        caveats
            .extend(self.interrupted.then(|| "the search was interrupted; this is what it had found".into()));
        caveats
    }
}
