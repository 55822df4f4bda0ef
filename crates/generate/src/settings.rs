//! What the user asked for, checked and resolved.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use casewright_files::{digest, read_text};
use casewright_model::GoalKind;
use casewright_store::{Justifications, Search};

use crate::covered::Covered;
use crate::seeds::Corpus;
use crate::shard::Shard;

#[derive(Clone, Copy, Debug)]
pub enum Budget {
    Time(Duration),
    /// Everything is then scheduled by counts, so that a run repeats exactly.
    Executions(u64),
}

impl Budget {
    pub fn share(self, fraction: f64) -> Self {
        match self {
            Self::Time(time) => Self::Time(time.mul_f64(fraction)),
            Self::Executions(count) => Self::Executions((count as f64 * fraction).ceil() as u64),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub strategy: String,
    pub budget: Budget,
    pub jobs: usize,
    pub seed: u64,
    /// The most elements in an input for a worst case.
    pub max_size: usize,
    /// Whether stalled goals go to the solver, and open ones to the prover.
    pub solve: bool,
    pub prove: bool,
    pub solver: casewright_symbolic::Options,
}

impl Plan {
    pub fn only_solves(&self) -> bool {
        self.strategy == "symbolic"
    }

    /// Runs and judges the tests that there are, and looks for no others.
    pub fn judging(&self) -> Self {
        Self { strategy: "auto".into(), budget: Budget::Executions(0), jobs: 1, solve: false, ..self.clone() }
    }
}

pub struct Settings {
    pub frontend: casewright_frontend::Options,
    /// Where the hints came from, and their text.
    pub hints: Option<PathBuf>,
    pub hints_text: String,
    pub goals: Vec<GoalKind>,
    pub output: casewright_emit::Options,
    pub justifications: Justifications,
    pub covered: Covered,
    pub corpus: Corpus,
    /// The search as it is remembered.
    pub asked: Search,
    /// Changed results are recorded.
    pub accept: bool,
    /// The stored suites are ignored.
    pub fresh: bool,
}

impl Settings {
    pub fn new(
        frontend: casewright_frontend::Options,
        hints: Option<PathBuf>,
        goals: Vec<GoalKind>,
        output: casewright_emit::Options,
    ) -> Result<Self> {
        let hints_text = hints.as_deref().map(read_text).transpose()?.unwrap_or_default();
        let justifications = Justifications::read(&output.folder)?;
        let (covered, corpus, asked, accept, fresh) = Default::default();
        Ok(Self {
            frontend,
            hints,
            hints_text,
            goals,
            output,
            justifications,
            covered,
            corpus,
            asked,
            accept,
            fresh,
        })
    }

    /// What is asked for by a plan for so many files.
    pub fn search(&self, plan: &Plan, files: usize, shard: Option<Shard>) -> Search {
        let (unit, budget) = match plan.budget {
            Budget::Time(time) => ("milliseconds", time.as_millis() as u64),
            Budget::Executions(count) => ("executions", count),
        };
        let parts = format!("{:?}", (plan.solve, plan.prove, plan.solver, plan.max_size));
        Search {
            strategy: plan.strategy.clone(),
            seed: plan.seed,
            unit: unit.into(),
            budget,
            files: files as u64,
            given: digest([&parts, &self.covered.digest, &self.corpus.digest]),
            shard: shard.map(|shard| shard.to_string()),
        }
    }

    /// Stands for the options that decide what a test is and what the goals are.
    pub fn meaning(&self) -> String {
        let casewright_frontend::Options { functions, stubs, force_state, .. } = &self.frontend;
        let options = format!("{:?}", (functions, stubs, force_state, &self.goals));
        digest([env!("CARGO_PKG_VERSION"), &options, &self.hints_text])
    }

    pub fn framework(&self) -> String {
        format!("{:?}", self.output.framework).to_lowercase()
    }

    /// Stands for the options that change the files and not the tests.
    pub fn presentation(&self) -> String {
        digest([&self.framework(), self.justifications.text(), &self.covered.digest])
    }
}
