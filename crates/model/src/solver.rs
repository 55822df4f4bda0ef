//! Asking a solver for tests.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Edge, Test};

/// Finds tests by reasoning about the code. Its answers are guesses until they have been run.
pub trait Solver {
    /// Follows `test`, and for those `wanted` edges whose sites it reaches, looks for a test that
    /// gets there too and takes the edge.
    fn flip(&mut self, test: &Test, wanted: &[Edge], effort: Effort) -> Vec<Attempt>;
}

/// A limit on one request to a solver.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Effort {
    /// Roughly milliseconds, but counted in the solver's own steps, so that runs repeat.
    pub work: u32,
    pub time: Option<Duration>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub edge: Edge,
    pub answer: Answer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    Test(Test),
    /// Not along this test's path; another path may do.
    NotOnThisPath,
    /// The obstacle, in words for the user.
    GaveUp(String),
}
