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
    fn matches(&self, goal: &GoalKey) -> bool {
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        *self.function.get_ref() == goal.function
            && self.condition.as_ref().is_none_or(|text| squeezed(text) == squeezed(&goal.condition))
            && self.outcome.is_none_or(|outcome| outcome == goal.outcome)
            && self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&goal.kind))
            && self.occurrence.is_none_or(|occurrence| occurrence == goal.after + 1)
    }
}

impl Justifications {
    /// None if the folder has no such file.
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

    /// A warning for each entry that names no suite, and a function that is not among these.
    pub fn strays(&self, functions: &[&str]) -> Vec<String> {
        let is_stray =
            |entry: &&Entry| entry.suite.is_none() && !functions.contains(&entry.function.get_ref().as_str());
        let warning = |entry: &Entry| {
            format!(
                "{}: no suite has a function `{}`",
                self.place(entry.function.span().start),
                entry.function.get_ref()
            )
        };
        self.goal.iter().filter(is_stray).map(warning).collect()
    }

    /// The reasons for one suite's goals, and a warning for each entry that should be about this
    /// suite and fits nothing. `had` says whether the suite has, or had, a function.
    pub fn apply(
        &self,
        suite: &str,
        goals: &[GoalKey],
        had: impl Fn(&str) -> bool,
    ) -> (BTreeMap<GoalId, String>, Vec<String>) {
        let (mut reasons, mut warnings) = (BTreeMap::new(), Vec::new());
        for entry in self.goal.iter().filter(|entry| entry.suite.as_ref().is_none_or(|name| name == suite)) {
            let matching: Vec<usize> = (0..goals.len()).filter(|&at| entry.matches(&goals[at])).collect();
            if matching.is_empty() && (entry.suite.is_some() || had(entry.function.get_ref())) {
                let place = self.place(entry.function.span().start);
                warnings.push(format!("{place}: `{}` has no such goal", entry.function.get_ref()));
            }
            reasons.extend(matching.into_iter().map(|at| (GoalId::new(at), entry.reason.clone())));
        }
        (reasons, warnings)
    }
}
