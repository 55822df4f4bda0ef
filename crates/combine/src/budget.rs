//! How long a search may go on: counted in work by default, so that results repeat, or by the clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// One unit of work is roughly a nanosecond of a present-day core.
const WORK_BETWEEN_CLOCK_READINGS: u64 = 200_000;

#[derive(Clone)]
pub struct Budget {
    limit: Limit,
    /// What the budget that this is a part of has left beside it.
    reserve: u64,
    spent: u64,
    next_reading: u64,
    expired: bool,
    interrupt: Arc<AtomicBool>,
}

#[derive(Clone, Copy)]
enum Limit {
    Work(u64),
    Until(Instant),
}

impl Budget {
    pub fn of_work(work: u64, interrupt: Arc<AtomicBool>) -> Self {
        Self { limit: Limit::Work(work), reserve: 0, spent: 0, next_reading: 0, expired: false, interrupt }
    }

    pub fn until(deadline: Instant, interrupt: Arc<AtomicBool>) -> Self {
        Self { limit: Limit::Until(deadline), ..Self::of_work(0, interrupt) }
    }

    /// Records work, and says whether any budget is left.
    pub fn spend(&mut self, work: u64) -> bool {
        self.spent += work;
        if self.spent >= self.next_reading {
            self.next_reading = self.spent + WORK_BETWEEN_CLOCK_READINGS;
            self.expired = self.left() == 0;
        }
        !self.expired
    }

    pub fn left(&self) -> u64 {
        match self.limit {
            _ if self.interrupt.load(Ordering::Relaxed) => 0,
            Limit::Work(limit) => limit.saturating_sub(self.spent),
            Limit::Until(deadline) => deadline.saturating_duration_since(Instant::now()).as_nanos() as u64,
        }
    }

    /// Whether a step that cannot be broken off would end within the whole budget, if not within this part.
    pub fn outlasts(&self, work: u64) -> bool {
        let left = self.left();
        left > 0 && left + self.reserve > work
    }

    /// Runs `job` on a percentage of what is left. What it does not use remains.
    pub fn share<T>(&mut self, percent: u64, job: impl FnOnce(&mut Budget) -> T) -> T {
        self.at_most(self.left() / 100 * percent, job)
    }

    pub fn at_most<T>(&mut self, work: u64, job: impl FnOnce(&mut Budget) -> T) -> T {
        let (work, interrupt) = (work.min(self.left()), self.interrupt.clone());
        let mut part = match self.limit {
            Limit::Work(_) => Self::of_work(work, interrupt),
            Limit::Until(_) => Self::until(Instant::now() + std::time::Duration::from_nanos(work), interrupt),
        };
        part.reserve = self.reserve + self.left().saturating_sub(work);
        let result = job(&mut part);
        self.next_reading = 0;
        self.spend(part.spent);
        result
    }
}
