//! Cuts down the kept tests that the guided strategies start from. The first test to get somewhere
//! is mostly a large one, and all its neighbours would be as slow.

use std::rc::Rc;

use casewright_model::{Edge, Grade, LONG_FUEL, Test};
use rustc_hash::FxHashMap;

use crate::aim::trim;
use crate::search::BASE_FUEL;
use crate::{Search, Stop};

/// Tests up to this size are left alone.
const SMALL: usize = 300;
const EFFORT: u64 = 200_000;

#[derive(Default)]
pub struct Tidy {
    /// How many of the archive's entries have been seen to.
    entries: usize,
    /// By edge: its nearest test, as it was last left.
    nearest: FxHashMap<Edge, Rc<Test>>,
}

impl Tidy {
    /// Trims the entries that are new since the last call, but not those that this adds.
    pub fn entries(&mut self, search: &mut Search) -> Result<(), Stop> {
        for id in self.entries..search.archive.entries.len() {
            self.entries = id + 1;
            let entry = &search.archive.entries[id];
            if entry.size > SMALL && entry.grade > Grade::Failing {
                let mut test = Test::clone(&entry.test);
                search.set_fuel((BASE_FUEL + entry.cost).min(LONG_FUEL));
                trim(search, &mut test, EFFORT, |search, test, outcome| {
                    search.try_replace(id, test, outcome)
                })?;
            }
        }
        Ok(())
    }

    /// Trims the test that came nearest to the edge, unless that has been done.
    pub fn nearest(&mut self, search: &mut Search, edge: Edge) -> Result<(), Stop> {
        let is_done = |test: &Rc<Test>| self.nearest.get(&edge).is_some_and(|done| Rc::ptr_eq(done, test));
        let Some(test) = search.archive.best_test(edge).filter(|test| !is_done(test) && test.size() > SMALL)
        else {
            return Ok(());
        };
        let mut test = Test::clone(test);
        trim(search, &mut test, EFFORT, |search, test, outcome| {
            let is_as_near = outcome.grade > Grade::Failing
                && search
                    .trace()
                    .distance(edge)
                    .is_some_and(|distance| distance <= search.archive.distance(edge));
            if is_as_near {
                search.archive.replace_nearest(edge, test);
            }
            is_as_near
        })?;
        self.nearest.extend(search.archive.best_test(edge).map(|test| (edge, test.clone())));
        Ok(())
    }
}
