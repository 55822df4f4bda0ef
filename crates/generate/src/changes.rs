//! Stored tests that no longer hold, in words for the user.

use std::fmt;

use casewright_files::counted;
use casewright_store::{Difference, StoredTest};

const MOST_DIFFERENCES: usize = 8;
const LONGEST_TEXT: usize = 200;

/// As an error, it means that nothing was written.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    tests: usize,
    lines: Vec<String>,
}

fn one_line(text: &str) -> String {
    let text = text.replace('\n', "\\n").replace(char::is_control, " ");
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.tests == 0
    }

    pub fn with_notes(mut self, notes: &[String]) -> Self {
        self.lines.extend(notes.iter().map(|note| format!("note: {}", one_line(note))));
        self
    }

    pub fn failure(&mut self, test: &str, cause: &str) {
        self.tests += 1;
        self.lines.extend([format!("  {test}"), format!("    passed before; now {}", one_line(cause))]);
    }

    pub fn results(&mut self, test: &StoredTest, differences: &[Difference]) {
        if differences.is_empty() {
            return;
        }
        self.tests += 1;
        self.lines.push(format!("  {}", test.name));
        let shown = &differences[..differences.len().min(MOST_DIFFERENCES)];
        for of_call in shown.chunk_by(|one, other| one.call == other.call) {
            self.lines.push(format!("    {}", one_line(&test.script.calls[of_call[0].call].text())));
            for Difference { what, old, new, .. } in of_call {
                let [old, new] = [old, new].map(|text| text.as_deref().map_or("untouched".into(), one_line));
                self.lines.push(format!("      {}: was {old}, now {new}", one_line(what)));
            }
        }
        let more = differences.len() - shown.len();
        self.lines.extend((more > 0).then(|| format!("    and {more} more")));
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "the behaviour changed in {}\n{}", counted(self.tests, "test"), self.lines.join("\n"))
    }
}

impl std::error::Error for Changes {}
