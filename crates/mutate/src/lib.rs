//! Judges a suite by mutants, and adds the tests that kill the survivors. See `docs/mutants.md`.
//!
//! A [`Lab`] works on the mutated program, in three stages: it judges the suite as it is, hunts for
//! tests that kill what is left, and selects a few of those. One run of a test shows which mutants
//! would change a value in it, and only those are then run.

mod assertions;
mod hunt;
mod judge;
mod select;

use std::rc::Rc;
use std::time::{Duration, Instant};

use casewright_model::{Case, Fate, Mutant, Program, Runner, SiteId, Switchboard, Test, Unit};
use casewright_search::Search;
use serde::{Deserialize, Serialize};

use crate::hunt::Hunter;
use crate::judge::Judge;

/// How much one stage may spend. Costs are in the units of [`Trace::cost`](casewright_model::Trace::cost).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Allowance {
    pub cost: u64,
    pub time: Option<Duration>,
}

/// When a stage must end.
#[derive(Clone, Copy)]
struct End {
    cost: u64,
    deadline: Option<Instant>,
}

impl End {
    fn after(cost: u64, allowance: Allowance) -> Self {
        Self {
            cost: cost.saturating_add(allowance.cost),
            deadline: allowance.time.map(|time| Instant::now() + time),
        }
    }

    fn has_come(self, cost: u64) -> bool {
        cost >= self.cost || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

pub struct Lab<'a> {
    search: Search<'a>,
    hunter: Hunter<'a>,
    mutants: &'a [Mutant],
    /// How many cases have been judged. Those that are added come after them.
    cases: usize,
}

impl<'a> Lab<'a> {
    /// The mutants' sites are consecutive, from `first_site` on.
    pub fn new(
        (unit, program): (&'a Unit, &'a Program),
        (runner, switches): (&'a mut dyn Runner, &'a mut dyn Switchboard),
        (mutants, first_site): (&'a [Mutant], SiteId),
        seed: u64,
    ) -> Self {
        let judge = Judge::new(unit, switches, mutants, first_site);
        Self {
            search: Search::new(unit, program, runner, seed),
            hunter: Hunter::new(judge),
            mutants,
            cases: 0,
        }
    }

    /// By mutant.
    pub fn fates(&self) -> &[Fate] {
        &self.hunter.judge.fates
    }

    /// Credits the suite's cases with what they kill.
    pub fn judge(&mut self, cases: &[Case], allowance: Allowance) {
        let judge = &mut self.hunter.judge;
        let end = End::after(judge.cost, allowance);
        let mut order: Vec<usize> = (0..cases.len()).collect();
        order.sort_by_key(|&at| cases[at].test.size());
        if order.into_iter().all(|at| judge.credit(self.search.runner, &cases[at], at, end).is_some()) {
            judge.mark_unreached();
        }
        self.cases = cases.len();
        let tests: Vec<Rc<Test>> = cases.iter().map(|case| Rc::new(case.test.clone())).collect();
        for mutant in 0..self.mutants.len() {
            if let Fate::Killed { case } = self.hunter.judge.fates[mutant] {
                self.hunter.note_kill(self.search.program, mutant, &tests[case]);
            }
        }
    }

    /// Leaves these mutants out of the hunt.
    pub fn spare(&mut self, mutants: &[usize]) {
        mutants.iter().for_each(|&mutant| self.hunter.retire(mutant));
    }

    /// Looks for killers, starting from these tests, until it has had no success for a while. Gives
    /// the number of executions.
    pub fn hunt(&mut self, seeds: Vec<Test>, allowance: Allowance, executions: u64) -> u64 {
        self.hunter.hunt(&mut self.search, seeds, allowance, executions)
    }

    /// At most `room` more cases. Their edges are those of the mutated program.
    pub fn select(&mut self, room: usize, allowance: Allowance) -> Vec<Case> {
        let killers = std::mem::take(&mut self.hunter.killers);
        let selection = select::Selection {
            judge: &mut self.hunter.judge,
            program: self.search.program,
            runner: self.search.runner,
            mutants: self.mutants,
        };
        selection.cases(killers, self.cases, room, allowance)
    }
}
