//! Judges a suite by mutants, and adds the tests that kill the survivors. See `docs/mutants.md`.
//!
//! A [`Lab`] works on the mutated program, in three stages: it judges the suite as it is, hunts for
//! tests that kill what is left, and selects a few of those. One run of a test shows which mutants
//! would change a value in it, and only those are then run.

mod assertions;
mod hunt;
mod judge;
mod select;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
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
    /// How many cases the suite has. Those that are added come after them.
    cases: usize,
    /// The cases that judging has not got to, each with its index; the smallest first.
    unjudged: VecDeque<(usize, Case)>,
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
            unjudged: VecDeque::new(),
        }
    }

    /// By mutant.
    pub fn fates(&self) -> &[Fate] {
        &self.hunter.judge.fates
    }

    /// Credits the suite's cases with what they kill.
    pub fn judge(&mut self, cases: &[Case], allowance: Allowance) {
        let end = End::after(self.hunter.judge.cost, allowance);
        self.unjudged = cases.iter().cloned().enumerate().collect();
        self.unjudged.make_contiguous().sort_by_key(|(_, case)| case.test.size());
        self.judge_until(end, u64::MAX);
        self.cases = cases.len();
        let tests: Vec<Rc<Test>> = cases.iter().map(|case| Rc::new(case.test.clone())).collect();
        for mutant in 0..self.mutants.len() {
            if let Fate::Killed { case } = self.hunter.judge.fates[mutant] {
                self.hunter.note_kill(self.search.program, mutant, &tests[case]);
            }
        }
    }

    /// Starts no further case after `most_trials`. Gives the number of trials.
    fn judge_until(&mut self, end: End, most_trials: u64) -> u64 {
        let judge = &mut self.hunter.judge;
        let before = judge.trials;
        while let Some((index, case)) = self.unjudged.front()
            && judge.trials - before < most_trials
            && judge.credit(self.search.runner, case, *index, end).is_some()
        {
            self.unjudged.pop_front();
        }
        if self.unjudged.is_empty() {
            judge.mark_unreached();
        }
        judge.trials - before
    }

    /// Leaves these mutants out of the hunt.
    pub fn spare(&mut self, mutants: &[usize]) {
        mutants.iter().for_each(|&mutant| self.hunter.retire(mutant));
    }

    /// Looks for killers, starting from these tests, until it has had no success for a while. What
    /// that leaves of the allowance goes to the cases that are still unjudged. Gives the number of executions.
    pub fn hunt(&mut self, seeds: Vec<Test>, allowance: Allowance, executions: u64) -> u64 {
        let end = End::after(self.hunter.judge.cost, allowance);
        let mut spent = self.hunter.hunt(&mut self.search, seeds, end, executions);
        if !self.unjudged.is_empty() && !end.has_come(self.hunter.judge.cost) {
            // The suite is judged by the mutants that the hunt has retired too.
            self.hunter.judge.watch_survivors();
            spent += self.judge_until(end, executions - spent);
            self.hunter.follow_judge();
        }
        spent.min(executions)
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
