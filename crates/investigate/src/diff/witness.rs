//! Makes a test that tells the versions apart as simple as it can be.

use std::cell::RefCell;

use anyhow::Result;
use casewright_model::{Ending, Observation, Runner, SiteId, SourceId, Test, Trace};
use casewright_refine::{Bench, Shrinker};

use super::behaviour::Behaviour;
use super::sampler::Care;
use super::twins::Twins;

/// In the units of a run's cost, of which each trial is charged `TRIAL_COST`.
const EFFORT: u64 = 1_500 * TRIAL_COST;
const TRIAL_COST: u64 = 1_000;

pub type Trial = [Behaviour; 2];

/// Lets the shrinker take the two versions for one program, whose runs leave their trial behind.
struct Both<'b, 'a> {
    twins: &'b RefCell<&'b mut Twins<'a>>,
    side: usize,
    last: &'b RefCell<Result<Option<Trial>>>,
    calls_made: u64,
}

impl Runner for Both<'_, '_> {
    fn run(&mut self, test: &Test) -> Ending {
        let mut last = self.last.borrow_mut();
        if last.is_ok() {
            *last = self
                .twins
                .borrow_mut()
                .run(self.side, vec![test.clone()], Care::Steady)
                .map(|mut all| all.pop());
        }
        let trial = last.iter().flatten().flatten();
        self.calls_made = trial.fold(0, |made, behaviour| made | behaviour.calls_made());
        Ending::Passed
    }

    fn trace(&self) -> Trace<'_> {
        Trace {
            reached: &[],
            states: &[],
            births: 0,
            called_back: false,
            lacked_memory: false,
            steps: TRIAL_COST,
            peak_bytes: 0,
            calls_made: self.calls_made,
        }
    }

    fn repair(&mut self, test: &mut Test) -> bool {
        let Ok(Some(trial)) = &*self.last.borrow() else {
            return false;
        };
        let has_grown = trial[self.side].test != *test;
        test.clone_from(&trial[self.side].test);
        has_grown
    }

    fn compared_bytes(&self, _: SiteId) -> [&[u8]; 2] {
        [&[]; 2]
    }

    fn demand(&self, _: SourceId) -> usize {
        0
    }

    fn observe(&mut self, test: &Test) -> (Ending, Observation) {
        (self.run(test), Observation::default())
    }

    fn set_fuel(&mut self, _: u64) {}

    fn set_layout(&mut self, _: u32) {}
}

/// The simplest trial that still `shows` the difference; nothing if a patient run does not.
pub fn shrink<'a>(
    twins: &mut Twins<'a>,
    side: usize,
    test: Test,
    shows: impl Fn(&Twins, &Trial) -> bool,
) -> Result<Option<Trial>> {
    let (unit, program) = (twins.judge.units[side], twins.judge.programs[side]);
    let (twins, last) = (RefCell::new(twins), RefCell::new(Ok(None)));
    let mut both = Both { twins: &twins, side, last: &last, calls_made: 0 };
    let mut bench = Bench::new(unit, program, &mut both, Vec::new());
    let holds = |_: &mut Bench, _: &Test, _| matches!(&*last.borrow(), Ok(Some(trial)) if shows(&twins.borrow(), trial));
    let simplest = Shrinker::new(&mut bench, test, EFFORT, holds).everything();
    last.replace(Ok(None))?;
    let mut twins = twins.borrow_mut();
    let confirmed = twins.run(side, vec![simplest], Care::Patient)?.pop();
    Ok(confirmed.filter(|trial| shows(&twins, trial)))
}
