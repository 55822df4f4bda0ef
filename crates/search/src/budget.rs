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

/// The clock is read once for this much estimated cost.
const CLOCK_PERIOD: u64 = 2_000;
const NANOSECONDS_PER_COST: u64 = 12;

#[derive(Default)]
pub struct Budget {
    pub executions: u64,
    /// Estimated from counts, so that runs repeat; but measured if there is a clock to go by.
    pub cost: u64,
    last_execution: u64,
    clock: Option<Clock>,
}

struct Clock {
    deadline: Instant,
    read: Instant,
    /// The estimated cost since then.
    unread: u64,
}

impl Budget {
    pub fn renew(&mut self, limit: Limit) {
        let now = Instant::now();
        self.last_execution = self.executions.saturating_add(limit.executions);
        self.clock = limit.time.map(|time| Clock { deadline: now + time, read: now, unread: 0 });
    }

    /// Takes one execution.
    #[inline]
    pub fn take(&mut self) -> Result<(), Stop> {
        if self.executions >= self.last_execution {
            return Err(Stop);
        }
        self.executions += 1;
        Ok(())
    }

    #[inline]
    pub fn charge(&mut self, estimate: u64) {
        let Some(clock) = &mut self.clock else { return self.cost += estimate };
        clock.unread += estimate;
        if clock.unread >= CLOCK_PERIOD {
            let now = Instant::now();
            self.cost += (now - clock.read).as_nanos() as u64 / NANOSECONDS_PER_COST;
            (clock.read, clock.unread) = (now, 0);
            if now >= clock.deadline {
                self.last_execution = 0;
            }
        }
    }
}
