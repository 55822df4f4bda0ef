//! What `report.json` holds. `report.schema.json` describes each field.

use std::collections::{HashMap, HashSet};

use casewright_files::STAMP;
use casewright_model::GoalKind;
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// Paths are relative to the report's folder. Every list is in order of suite.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Report {
    pub suites: Vec<SuiteEntry>,
    pub tests: Vec<TestEntry>,
    pub goals: Vec<GoalEntry>,
    pub findings: Vec<FindingEntry>,
    /// Only those that no test kills.
    #[serde(default)]
    pub mutants: Vec<MutantEntry>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SuiteEntry {
    pub name: String,
    pub source: String,
    pub test_file: String,
    pub executions: u64,
    pub solver_answers: u64,
    pub divergences: u64,
    pub interrupted: bool,
    pub dropped_tests: Vec<Excuse>,
    pub disagreements: usize,
    pub unconfirmed: usize,
    pub notes: Vec<String>,
    pub skipped: Vec<Excuse>,
    pub preconditions: Vec<Precondition>,
    /// Executions so far, and goals met by then.
    pub progress: Vec<(u64, usize)>,
    pub functions: Vec<FunctionEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutation: Option<Score>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub worst_cases: Vec<WorstCaseEntry>,
}

/// How many mutants have each status.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Score {
    pub killed: usize,
    pub sanitized: usize,
    pub survived: usize,
    pub unreached: usize,
    pub equivalent: usize,
    pub untried: usize,
}

impl Score {
    /// The mutants that were tried, and not proved equivalent.
    pub fn killable(self) -> usize {
        self.killed + self.sanitized + self.survived + self.unreached
    }
}

/// In the order in which they are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MutantStatus {
    Survived,
    Sanitized,
    Unreached,
    Equivalent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MutantEntry {
    pub suite: String,
    pub kind: casewright_model::MutantKind,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
    pub text: String,
    pub change: String,
    pub status: MutantStatus,
    /// The test that fails under the sanitizers, if one does.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub test: String,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorstCaseEntry {
    pub function: String,
    /// `steps` or `bytes`.
    pub measure: String,
    /// `elements` or `bits`.
    pub size_unit: String,
    /// Sizes, each with the most that was found for it.
    pub points: Vec<(u64, u64)>,
    pub growth: String,
    pub exceeds_limit: bool,
    pub test: String,
}

/// Why a function has no tests, or a test was not kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excuse {
    pub name: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Precondition {
    pub function: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionEntry {
    pub name: String,
    pub file: String,
    pub calls: u64,
    /// Each line that has code, with how often it ran.
    pub lines: Vec<(u32, u64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestEntry {
    pub suite: String,
    pub name: String,
    pub function: String,
    pub file: String,
    pub line: usize,
    pub forced: bool,
    pub undefined: bool,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Covered,
    Infeasible,
    Open,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GoalEntry {
    pub suite: String,
    pub kind: GoalKind,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function: String,
    pub text: String,
    pub outcome: bool,
    pub description: String,
    pub status: Status,
    pub hits: u64,
    pub test: String,
    /// The other test of an MC/DC pair.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub paired_test: String,
    pub reason: String,
    /// The user's own words on why the goal may stay open.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub justification: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FindingEntry {
    pub suite: String,
    pub id: String,
    pub kind: String,
    pub description: String,
    pub file: String,
    pub line: u32,
    pub function: String,
    pub call: String,
    pub reproducer: String,
}

/// How many goals of one kind have each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub covered: usize,
    pub infeasible: usize,
    pub open: usize,
}

impl Tally {
    pub fn of<'g>(kind: GoalKind, goals: impl IntoIterator<Item = &'g GoalEntry>) -> Self {
        let mut tally = Self::default();
        for goal in goals.into_iter().filter(|goal| goal.kind == kind) {
            *match goal.status {
                Status::Covered => &mut tally.covered,
                Status::Infeasible => &mut tally.infeasible,
                Status::Open => &mut tally.open,
            } += 1;
        }
        tally
    }

    pub fn total(self) -> usize {
        self.covered + self.infeasible + self.open
    }
}

/// One suite's stretch of a list, found without reading those of the others.
fn stretch<'a, T>(entries: &'a [T], name: &str, suite: fn(&T) -> &str) -> &'a [T] {
    let rest = &entries[entries.partition_point(|entry| suite(entry) < name)..];
    &rest[..rest.partition_point(|entry| suite(entry) == name)]
}

impl Report {
    pub fn has_suite(&self, name: &str) -> bool {
        !stretch(&self.suites, name, |suite| &suite.name).is_empty()
    }

    pub fn tests_of(&self, suite: &str) -> &[TestEntry] {
        stretch(&self.tests, suite, |test| &test.suite)
    }

    pub fn goals_of(&self, suite: &str) -> &[GoalEntry] {
        stretch(&self.goals, suite, |goal| &goal.suite)
    }

    pub(crate) fn findings_of(&self, suite: &str) -> &[FindingEntry] {
        stretch(&self.findings, suite, |finding| &finding.suite)
    }

    pub fn retain(&mut self, keep: impl FnMut(&SuiteEntry) -> bool) {
        self.suites.retain(keep);
        let kept: HashSet<&String> = self.suites.iter().map(|suite| &suite.name).collect();
        self.tests.retain(|test| kept.contains(&test.suite));
        self.goals.retain(|goal| kept.contains(&goal.suite));
        self.findings.retain(|finding| kept.contains(&finding.suite));
        self.mutants.retain(|mutant| kept.contains(&mutant.suite));
    }

    /// The findings, less those that repeat another suite's. A file's own suite speaks for it.
    pub fn defects(&self) -> Vec<&FindingEntry> {
        let sources: HashMap<&String, &String> =
            self.suites.iter().map(|suite| (&suite.name, &suite.source)).collect();
        let (mut findings, mut seen) = (self.findings.iter().collect::<Vec<_>>(), HashSet::new());
        findings.sort_by_key(|finding| sources.get(&finding.suite) != Some(&&finding.file));
        findings.retain(|finding| seen.insert((&finding.file, finding.line, &finding.kind)));
        findings
    }

    /// The result does not depend on the order in which suites are added.
    pub fn add(&mut self, other: Self) {
        fn merge<T>(items: &mut Vec<T>, more: Vec<T>, suite: fn(&T) -> &String) {
            items.extend(more);
            items.sort_by(|a, b| suite(a).cmp(suite(b)));
        }
        merge(&mut self.suites, other.suites, |suite| &suite.name);
        merge(&mut self.tests, other.tests, |test| &test.suite);
        merge(&mut self.goals, other.goals, |goal| &goal.suite);
        merge(&mut self.findings, other.findings, |finding| &finding.suite);
        merge(&mut self.mutants, other.mutants, |mutant| &mutant.suite);
    }

    /// One entry to a line, so that a change makes a small diff.
    pub(crate) fn to_json(&self) -> String {
        fn list(name: &str, entries: &[impl Serialize]) -> String {
            let line =
                |entry| format!("\n    {}", serde_json::to_string(entry).expect("entries are plain data"));
            format!("  \"{name}\": [{}\n  ]", entries.iter().map(line).collect::<Vec<_>>().join(","))
        }
        let executions: u64 = self.suites.iter().map(|suite| suite.executions).sum();
        let lists = [
            list("suites", &self.suites),
            list("tests", &self.tests),
            list("goals", &self.goals),
            list("findings", &self.findings),
            list("mutants", &self.mutants),
        ];
        format!(
            "{{\n  \"format\": {FORMAT},\n  \"stamp\": \"{STAMP}\",\n  \"executions\": {executions},\n{}\n}}\n",
            lists.join(",\n")
        )
    }
}

#[cfg(test)]
mod tests {
    use super::stretch;

    #[test]
    fn a_suite_s_stretch_holds_its_entries_and_no_others() {
        let entries = ["a", "b", "b", "b_2", "d"];
        let found = ["", "a", "b", "c", "d", "e"].map(|name| stretch(&entries, name, |entry| entry).concat());
        assert_eq!(found, ["", "a", "bb", "", "d", ""]);
    }
}
