//! Cuts a test down before it is worked on: a small one runs sooner, and its changes fall where
//! they matter.

use casewright_model::{Path, Test, Value};

use crate::{Outcome, Search, Stop};

/// Buffers of up to this many bytes are left alone, and so is this much room for results.
const SMALL_INPUT: usize = 24;
const SMALL_OUTPUT: usize = 1024;
const MOST_BUFFERS: usize = 6;

struct Trimmer<'t, Holds> {
    test: &'t mut Test,
    scratch: Test,
    holds: Holds,
    last_cost: u64,
}

/// Removes calls, settings and the ends of buffers while `holds` says that the last run will do.
pub fn trim(
    search: &mut Search,
    test: &mut Test,
    effort: u64,
    holds: impl FnMut(&mut Search, &Test, Outcome) -> bool,
) -> Result<(), Stop> {
    let mut trimmer = Trimmer { scratch: test.clone(), test, holds, last_cost: search.cost() + effort };
    trimmer.calls(search)?;
    for at in (0..trimmer.test.settings.len()).rev() {
        trimmer.attempt(search, |test| drop(test.settings.remove(at)))?;
    }
    trimmer.buffers(search)
}

impl<Holds: FnMut(&mut Search, &Test, Outcome) -> bool> Trimmer<'_, Holds> {
    fn attempt(&mut self, search: &mut Search, change: impl FnOnce(&mut Test)) -> Result<bool, Stop> {
        if search.cost() > self.last_cost {
            return Ok(false);
        }
        self.scratch.clone_from(self.test);
        change(&mut self.scratch);
        let mut outcome = search.evaluate(&mut self.scratch)?;
        let made = search.trace().calls_made;
        self.scratch.keep_calls(made);
        outcome.size = self.scratch.size();
        let kept =
            made != 0 && outcome.size < self.test.size() && (self.holds)(search, &self.scratch, outcome);
        if kept {
            std::mem::swap(self.test, &mut self.scratch);
        }
        Ok(kept)
    }

    fn calls(&mut self, search: &mut Search) -> Result<(), Stop> {
        let mut run = self.test.calls.len() / 2;
        while run > 0 {
            let mut end = self.test.calls.len();
            while end > 0 && run < self.test.calls.len() {
                let start = end.saturating_sub(run);
                self.attempt(search, |test| drop(test.calls.drain(start..end)))?;
                end = start.min(self.test.calls.len());
            }
            run = (run / 3).max(usize::from(run > 1)).min(self.test.calls.len() / 2);
        }
        Ok(())
    }

    fn buffers(&mut self, search: &mut Search) -> Result<(), Stop> {
        let unit = search.unit;
        let mut long: Vec<(usize, Path, usize, usize)> = Vec::new();
        unit.for_each_slot(self.test, &mut |path, shape, value| {
            let Some(buffer) = unit.shapes[shape].buffer() else { return };
            let small = match value {
                Value::Packed { .. } if buffer.output => SMALL_OUTPUT / unit.element_size(buffer),
                Value::Packed { .. } => SMALL_INPUT / unit.element_size(buffer),
                _ => 2,
            };
            let (least, count) = (small.max(unit.count_range(buffer).0).max(2), unit.count(buffer, value));
            long.extend((count > least + least / 2).then(|| (value.size(), path.to_vec(), least, count)));
        });
        long.sort_by_key(|buffer| std::cmp::Reverse(buffer.0));
        let calls = self.test.calls.len();
        for (_, path, mut least, mut count) in long.into_iter().take(MOST_BUFFERS) {
            // Most are far too long, so the shortest comes first, and then the middle by ratio.
            let mut tried = least;
            while count > least + least / 4 && self.test.calls.len() == calls {
                let cut = |test: &mut Test| {
                    unit.edit(test, &path, |shape, value| {
                        unit.shapes[shape].buffer().inspect(|buffer| unit.resize(buffer, value, tried));
                    });
                };
                *if self.attempt(search, cut)? { &mut count } else { &mut least } = tried;
                tried = (least * count).isqrt().max(least + 1);
                if tried >= count {
                    break;
                }
            }
        }
        Ok(())
    }
}
