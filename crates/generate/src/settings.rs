//! What the user asked for, checked and resolved.

use std::time::Duration;

use casewright_model::GoalKind;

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
    /// Whether stalled goals go to the solver, and open ones to the prover.
    pub solve: bool,
    pub prove: bool,
    pub solver: casewright_symbolic::Options,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub frontend: casewright_frontend::Options,
    pub goals: Vec<GoalKind>,
    pub plan: Plan,
    pub output: casewright_emit::Options,
}
