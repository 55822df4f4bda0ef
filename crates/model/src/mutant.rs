//! Small faults that are planted in the code, to see whether the tests notice.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Ending, Observation, Test};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mutant {
    pub kind: MutantKind,
    pub file: PathBuf,
    pub line: u32,
    pub column: u32,
    pub function: String,
    /// The expression around the change, as the source has it.
    pub excerpt: String,
    /// The change, in words: "`<` becomes `<=`".
    pub change: String,
    pub fate: Fate,
}

impl Mutant {
    /// Stays the same when lines are added or removed elsewhere. A few mutants may share one.
    pub fn key(&self) -> String {
        format!("{}: {}: {}", self.function, self.excerpt, self.change)
    }

    /// For a test that is there to kill it.
    pub fn remark(&self) -> String {
        format!("Fails if, in `{}`, {}.", self.excerpt, self.change)
    }
}

/// The first are the likeliest slips, and the best reasons for a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MutantKind {
    /// A comparison that differs from the real one at a single value.
    Boundary,
    Condition,
    Operator,
    Constant,
    Statement,
    Call,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    /// An assertion of this case fails, or it crashes or hangs.
    Killed { case: usize },
    /// This case goes out of bounds or leaks, which a plain build need not notice.
    Sanitized { case: usize },
    /// Proved, for this reason.
    Equivalent { reason: String },
    /// A test that kills it was found, and left out to keep the suite small.
    Spared,
    /// It changes a value in some test, and no assertion notices.
    Masked,
    /// Tests run it, but never with values for which it differs.
    Dormant,
    /// No test runs it.
    Unreached,
    /// The budget ended before its turn.
    Untried,
}

/// Turns mutants on in the program that a [`Runner`](crate::Runner) runs. They go by their index.
pub trait Switchboard {
    /// In the runner's runs, the site of a watched mutant says yes if it would have changed a value.
    fn watch(&mut self, mutant: usize, watched: bool);

    /// Runs the test with this mutant on, or with none. The result has the run's events, and those
    /// of the `expected` checks that do not hold, each with what was found instead.
    fn trial(
        &mut self,
        mutant: Option<usize>,
        test: &Test,
        expected: &Observation,
        fuel: u64,
    ) -> (Ending, Observation);
}
