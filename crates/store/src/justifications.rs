//! `justifications.toml`: the user's own words on why goals may stay open. We only read it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use casewright_files::read_text;
use casewright_model::GoalId;
use serde::Deserialize;
use toml::Spanned;

use crate::GoalKey;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Justifications {
    #[serde(default)]
    goal: Vec<Entry>,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    text: String,
}

/// What is left out matches anything.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    suite: Option<String>,
    function: Spanned<String>,
    condition: Option<String>,
    outcome: Option<bool>,
    kind: Option<String>,
    /// Counts from 1 among the function's like conditions.
    occurrence: Option<usize>,
    reason: String,
}

impl Entry {
    fn matches(&self, suite: &str, goal: &GoalKey) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        *self.function.get_ref() == goal.function
            && self.suite.as_ref().is_none_or(|name| name == suite)
            && self.condition.as_ref().is_none_or(|text| squeezed(text) == squeezed(&goal.condition))
            && self.outcome.is_none_or(|outcome| outcome == goal.outcome)
            && self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&goal.kind))
            && self.occurrence.is_none_or(|occurrence| occurrence == goal.after + 1)
    }
}

impl Justifications {
    /// Empty if the folder has no such file.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("justifications.toml");
        if !path.exists() {
            return Ok(Self::default());
        }
        let source = Self { text: read_text(&path)?, path, goal: Vec::new() };
        let parsed: Self = toml::from_str(&source.text).map_err(|error| {
            anyhow!("{}: {}", source.place(error.span().map_or(0, |span| span.start)), error.message())
        })?;
        if let Some(entry) = parsed.goal.iter().find(|entry| entry.reason.trim().is_empty()) {
            bail!("{}: this goal's `reason` is empty", source.place(entry.function.span().start));
        }
        Ok(Self { goal: parsed.goal, ..source })
    }

    fn place(&self, offset: usize) -> String {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{}:{line}", self.path.display())
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The reasons for one suite's goals.
    pub fn reasons(&self, suite: &str, goals: &[GoalKey]) -> BTreeMap<GoalId, String> {
        let mut reasons = BTreeMap::new();
        for entry in &self.goal {
            let matching = (0..goals.len()).filter(|&at| entry.matches(suite, &goals[at]));
            reasons.extend(matching.map(|at| (GoalId::new(at), entry.reason.clone())));
        }
        reasons
    }

    /// A warning for each entry that fits no goal of any of these suites.
    pub fn misfits(&self, suites: &[(&str, Vec<GoalKey>)]) -> Vec<String> {
        let goals = || suites.iter().flat_map(|(suite, goals)| goals.iter().map(move |goal| (*suite, goal)));
        let warning = |entry: &Entry| {
            let (place, function) = (self.place(entry.function.span().start), entry.function.get_ref());
            match goals().any(|(_, goal)| goal.function == *function) {
                true => format!("{place}: `{function}` has no such goal"),
                false => format!("{place}: no suite has a function `{function}` with goals"),
            }
        };
        let is_misfit = |entry: &&Entry| !goals().any(|(suite, goal)| entry.matches(suite, goal));
        self.goal.iter().filter(is_misfit).map(warning).collect()
    }
}
