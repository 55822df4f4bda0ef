//! A suite as values: `DIR/suites/NAME.json`. See `docs/regenerating.md`.
//!
//! Everything is known by its name in the source, and nothing by index or line, so a stored test
//! still means the same after the code was edited. Nothing here runs anything.
//!
//! ```no_run
//! # fn main() -> anyhow::Result<()> {
//! let folder = std::path::Path::new("casewright");
//! let (suite, finding) = casewright_store::find_finding(folder, "queue-36-leak")?;
//! let files = suite.recipe.files(folder)?;
//! let parsed: Vec<_> = files.iter().map(casewright_frontend::parse).collect::<Result<_, _>>()?;
//! let options = suite.recipe.options(folder)?;
//! let unit = casewright_frontend::analyse(&parsed.iter().collect::<Vec<_>>(), &options)?.unit;
//! let test = casewright_store::Names::of(&unit).test(&finding.script)?;
//! # Ok(()) }
//! ```

mod file;
mod goals;
mod justifications;
mod names;
mod numbers;
mod recipe;
mod renames;
mod results;
mod script;
mod values;

use casewright_model::FaultKind;
use serde::{Deserialize, Serialize};

pub use crate::file::{REMEDY, find_finding, path_in};
pub use crate::goals::{GoalKey, goal_keys, mutant_keys};
pub use crate::justifications::Justifications;
pub use crate::names::Names;
pub use crate::recipe::{Recipe, StoredFile};
pub use crate::renames::Signature;
pub use crate::results::Difference;
pub use crate::script::{Script, StoredCall};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stored {
    /// The suite's name in its folder.
    pub name: String,
    #[serde(flatten)]
    pub recipe: Recipe,
    /// A digest of the sources, their headers and flags, and the recipe's options.
    pub code: String,
    /// A digest of what else the written files depend on.
    pub presentation: String,
    /// The searches that were made on this very code.
    pub searches: Vec<Search>,
    /// Of the last search: executions so far, and goals met by then.
    pub progress: Vec<(u64, usize)>,
    pub counts: Counts,
    /// Every function that a test could call, in the unit's order.
    pub functions: Vec<Signature>,
    pub tests: Vec<StoredTest>,
    pub findings: Vec<StoredFinding>,
    pub unmet: Vec<Unmet>,
    pub survivors: Vec<Survivor>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    pub strategy: String,
    pub seed: u64,
    /// `milliseconds` or `executions`.
    pub unit: String,
    /// Shared among so many files.
    pub budget: u64,
    pub files: u64,
    /// A digest of seeds, coverage files and whatever else steered it.
    pub given: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<String>,
}

impl Search {
    /// Whether `asked` would only repeat this search. A file's share of a budget changes a little
    /// as others come and go, which is no reason to search again.
    pub fn covers(&self, asked: &Self) -> bool {
        let share = |search: &Self| search.budget as f64 / search.files as f64;
        let is_enough =
            share(asked) <= share(self) || (asked.budget <= self.budget && share(asked) < 2.0 * share(self));
        is_enough && *self == Self { budget: self.budget, files: self.files, ..asked.clone() }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    pub executions: u64,
    pub solver_answers: u64,
    pub divergences: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredTest {
    pub name: String,
    pub function: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub purpose: Option<GoalKey>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub remark: String,
    #[serde(flatten)]
    pub script: Script,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredFinding {
    pub id: String,
    pub kind: FaultKind,
    /// Where the fault is.
    pub function: String,
    #[serde(flatten)]
    pub script: Script,
}

/// A mutant that the tests run and do not kill.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survivor {
    pub mutant: String,
    #[serde(default, skip_serializing_if = "script::is_default")]
    pub after: usize,
    /// Why no test can kill it, if that was proved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub equivalent: Option<String>,
}

/// A goal that no test meets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unmet {
    #[serde(flatten)]
    pub goal: GoalKey,
    pub infeasible: bool,
    pub reason: String,
}
