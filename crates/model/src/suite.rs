//! The result of a run on one unit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Edge, Fate, Fault, FunctionId, GoalId, Mutant, Observation, Test};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Suite {
    pub cases: Vec<Case>,
    pub findings: Vec<Finding>,
    /// One for each of the program's goals.
    pub verdicts: Vec<Verdict>,
    /// The user's own words on why a goal may stay open.
    pub justifications: BTreeMap<GoalId, String>,
    /// None unless they were asked for.
    pub mutants: Vec<Mutant>,
    /// One for each worst-case goal that has a test.
    pub worst_cases: Vec<WorstCase>,
    pub effort: Spent,
}

impl Suite {
    /// Keeps only the cases at these indices, in this order. What a dropped one alone covered or
    /// killed is left with nothing.
    pub fn rearrange(&mut self, order: &[usize]) {
        let mut new_indices = vec![None; self.cases.len()];
        order.iter().enumerate().for_each(|(new, &old)| new_indices[old] = Some(new));
        self.cases = order.iter().map(|&old| self.cases[old].clone()).collect();
        for verdict in &mut self.verdicts {
            if let Verdict::Covered { cases } = verdict {
                let moved = cases.iter().map(|&case| new_indices[case]).collect::<Option<_>>();
                *verdict = moved.map_or(Verdict::Open { obstacle: "its test was dropped".into() }, |cases| {
                    Verdict::Covered { cases }
                });
            }
        }
        self.follow_killers(|case| new_indices[case]);
    }

    /// After the cases have been moved or dropped: points each mutant to the new index of its killer.
    pub fn follow_killers(&mut self, new_index: impl Fn(usize) -> Option<usize>) {
        for mutant in &mut self.mutants {
            if let Fate::Killed { case } | Fate::Sanitized { case } = &mut mutant.fate {
                match new_index(*case) {
                    Some(index) => *case = index,
                    None => mutant.fate = Fate::Masked,
                }
            }
        }
    }
}

/// The dearest inputs that were found for one function, by one measure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorstCase {
    pub goal: GoalId,
    /// Sizes count the bits of the largest integer, as the function is given no buffer.
    pub in_bits: bool,
    /// Sizes, each with the most steps or bytes that an input no larger took. The last is the test's.
    pub points: Vec<(u64, u64)>,
    /// Some inputs took more steps than a test may.
    pub exceeds_limit: bool,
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
    /// The keys, in order, of mutants that an earlier run left alive and this one need not hunt.
    pub survivors: Vec<String>,
    /// Routines whose tests are someone else's job: no test is made for their mutants, nor just to call them.
    pub exempt: Vec<String>,
    /// Only judge the kept tests: add none.
    pub frozen: bool,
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
    /// A sentence on why a case is there that no goal accounts for; otherwise empty.
    pub remark: String,
    pub test: Test,
    /// Which of [`Start::kept`] it is.
    pub kept: Option<usize>,
    pub observation: Observation,
    /// Every edge that it takes, in order of number.
    pub edges: Vec<Edge>,
    /// Undefined arithmetic on its way, without which its goals could not be reached.
    pub undefined: Vec<Fault>,
    /// Its way through the code differs with the layout of memory, though its results did not.
    pub follows_addresses: bool,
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
