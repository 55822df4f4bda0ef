//! What is left of an [`Effort`].

use std::time::{Duration, Instant};

use casewright_model::Effort;

/// Work is counted in nominal nanoseconds: each step has a fixed price, so that runs repeat.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    left: u64,
    deadline: Option<Instant>,
}

pub const MILLISECOND: u64 = 1_000_000;

impl Budget {
    pub fn new(effort: Effort) -> Self {
        let deadline = effort.time.and_then(|time| Instant::now().checked_add(time));
        Self { left: u64::from(effort.work) * MILLISECOND, deadline }
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    pub fn time_left(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }

    pub fn spend(&mut self, work: u64) {
        self.left = self.left.saturating_sub(work);
    }

    pub fn is_spent(&self) -> bool {
        self.left == 0 || self.time_left() == Some(Duration::ZERO)
    }

    /// Runs `job` on at most `work` of this budget.
    pub fn lend<T>(&mut self, work: u64, job: impl FnOnce(&mut Self) -> T) -> T {
        let lent = work.min(self.left);
        let mut part = Self { left: lent, ..*self };
        let result = job(&mut part);
        self.spend(lent - part.left);
        result
    }
}
