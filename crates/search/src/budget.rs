//! Counts what a search has spent, and says when it must stop.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// How much one round of search may spend.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limit {
    /// In the units of [`Trace::cost`](casewright_model::Trace::cost). The step under way is finished.
    pub cost: u64,
    /// Likewise, by the clock.
    pub slice: Option<Duration>,
    /// These two cut a step short.
    pub executions: u64,
    pub time: Option<Duration>,
}

/// The budget is spent.
#[derive(Clone, Copy, Debug)]
pub struct Stop;

/// The clock is read once for this much cost.
const CLOCK_PERIOD: u64 = 20_000;

#[derive(Default)]
pub struct Budget {
    pub executions: u64,
    pub cost: u64,
    last_execution: u64,
    deadline: Option<Instant>,
    next_clock: u64,
}

impl Budget {
    pub fn renew(&mut self, limit: Limit) {
        self.last_execution = self.executions.saturating_add(limit.executions);
        self.deadline = limit.time.map(|time| Instant::now() + time);
    }

    /// Takes one execution.
    #[inline]
    pub fn take(&mut self) -> Result<(), Stop> {
        if self.executions >= self.last_execution {
            return Err(Stop);
        }
        if self.cost >= self.next_clock {
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(Stop);
            }
            self.next_clock = self.cost + CLOCK_PERIOD;
        }
        self.executions += 1;
        Ok(())
    }
}
