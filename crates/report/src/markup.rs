//! Wording that several reports share.

use casewright_files::counted;
use casewright_model::GoalKind;

use crate::data::{SuiteEntry, WorstCaseEntry};

/// The kinds of goal that are counted, with what to call them.
pub const KINDS: [(GoalKind, &str); 4] = [
    (GoalKind::Branch, "branch outcomes"),
    (GoalKind::Mcdc, "MC/DC"),
    (GoalKind::AllUses, "def-use pairs"),
    (GoalKind::Path, "paths"),
];

impl WorstCaseEntry {
    pub(crate) fn words(&self) -> String {
        let (size, most) = self.points.last().copied().unwrap_or_default();
        let beyond = if self.exceeds_limit { "; some inputs take more steps than a test may" } else { "" };
        format!("{most} {} for up to {size} {}, growth {}{beyond}", self.measure, self.size_unit, self.growth)
    }
}

impl SuiteEntry {
    /// What went less well than it should have.
    pub(crate) fn caveats(&self) -> Vec<String> {
        let mut caveats: Vec<String> = self
            .dropped_tests
            .iter()
            .map(|test| format!("dropped the test {}: {}", test.name, test.reason))
            .collect();
        if self.disagreements > 0 {
            let goals = counted(self.disagreements, "goal");
            caveats.push(format!("{goals} had another status in llvm-cov than in the search"));
        }
        caveats
            .extend(self.interrupted.then(|| "the search was interrupted; this is what it had found".into()));
        caveats
    }
}
