//! Keeps a few tests for each fault. Which are true findings is decided when the suite is refined.

use casewright_model::{Fault, FunctionId, Test};
use rustc_hash::FxHashMap;

/// Several, since some turn out to be the caller's mistake.
const WITNESSES: u32 = 6;

#[derive(Default)]
pub struct Faults {
    /// How often each was seen from each function, and the size of the smallest witness.
    seen: FxHashMap<(Fault, FunctionId), (u32, usize)>,
    pub fresh: Vec<(Fault, Test)>,
}

impl Faults {
    /// `made` has a bit for each call that was made.
    pub fn note(&mut self, fault: Fault, test: &Test, made: u64) {
        let Some(call) = made.checked_ilog2().and_then(|last| test.calls.get(last as usize)) else { return };
        let (times, smallest) = self.seen.entry((fault, call.function)).or_insert((0, usize::MAX));
        *times = times.saturating_add(1);
        let size = test.size();
        // At each power of eight, so that the witnesses are not all one family.
        let due = times.is_power_of_two() && times.ilog2() % 3 == 0 && times.ilog2() / 3 < WITNESSES;
        if due || size < *smallest / 2 {
            *smallest = size.min(*smallest);
            let mut witness = test.clone();
            witness.keep_calls(made);
            self.fresh.push((fault, witness));
        }
    }

    pub fn knows(&self, fault: Fault, function: FunctionId) -> bool {
        self.seen.get(&(fault, function)).is_some_and(|&(times, _)| times > 8)
    }
}
