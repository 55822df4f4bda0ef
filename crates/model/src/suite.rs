//! The result of a run on one unit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Edge, Fault, FunctionId, GoalId, Observation, Test};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Suite {
    pub cases: Vec<Case>,
    pub findings: Vec<Finding>,
    /// One for each of the program's goals.
    pub verdicts: Vec<Verdict>,
    /// The user's own words on why a goal may stay open.
    pub justifications: BTreeMap<GoalId, String>,
    pub effort: Spent,
}

/// What a run has before it searches.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Start {
    /// Inputs worth trying, such as a fuzzer's corpus.
    pub seeds: Vec<Test>,
    /// Whole tests of an earlier suite. Each that still passes stays in the suite as it is.
    pub kept: Vec<Test>,
    /// Goals that the user's own tests meet, in order. No test is made for their sake.
    pub done: Vec<GoalId>,
}

/// A passing test with its assertions. Every call in it is made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    /// An identifier, unique in the suite; given when the suite is written.
    pub name: String,
    /// The function that it is about.
    pub function: FunctionId,
    /// The goal that it is named after; none if the function has no goals.
    pub purpose: Option<GoalId>,
    pub test: Test,
    /// Which of [`Start::kept`] it is.
    pub kept: Option<usize>,
    pub observation: Observation,
    /// Every edge that it takes, in order of number.
    pub edges: Vec<Edge>,
    /// Undefined arithmetic on its way, without which its goals could not be reached.
    pub undefined: Vec<Fault>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Unique in the suite and fit for a file name; given when the suite is written.
    pub id: String,
    pub fault: Fault,
    /// Its last call is the one that goes wrong, except for a leak.
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// By these cases: one, or the two of an MC/DC pair.
    Covered { cases: Vec<usize> },
    /// Proved, for this reason.
    Infeasible { reason: String },
    /// Neither covered nor proved, with what stood in the way.
    Open { obstacle: String },
}

/// What the run cost.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Spent {
    pub executions: u64,
    pub solver_answers: u64,
    /// Answers that did not take their edge when they were run.
    pub divergences: u64,
    pub compile_seconds: f64,
    pub search_seconds: f64,
    pub refine_seconds: f64,
    pub replay_seconds: f64,
    /// One point for each time that the number of goals met rose.
    pub progress: Vec<Progress>,
    pub interrupted: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Progress {
    pub executions: u64,
    pub seconds: f64,
    pub goals_met: usize,
}
