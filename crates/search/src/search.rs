//! The one way in which every strategy runs a test.

use std::rc::Rc;
use std::time::Instant;

use casewright_model::{
    Edge, Ending, Fault, FaultKind, FunctionId, Grade, LONG_FUEL, Program, Runner, Test, Trace, Unit,
    endless_loop, run_repaired,
};
use serde::{Deserialize, Serialize};

use crate::archive::Glance;
use crate::budget::Budget;
use crate::faults::Faults;
use crate::{Archive, Limit, Stop, Strategy, Vary};

/// The least fuel that a run gets. Runs that spin cost this much, so it is kept low, and the few
/// that were getting somewhere are run again with more.
pub const BASE_FUEL: u64 = 12_000;
/// One part in this many of all effort may go to runs that are given more fuel.
const RETRY_SHARE: u64 = 8;
/// A test of this size takes its steps because of the code, and not because of its data.
const SMALL_TEST: usize = 512;
/// The cost that such runs may have before any effort has earned them a share.
const FIRST_RETRIES: u64 = 500_000;
/// How often an edge may turn out to depend on addresses before it is given up.
const MOST_UNSTEADY: u8 = 24;

/// How one run went.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub grade: Grade,
    pub cost: u64,
    pub size: usize,
    /// It ran out of fuel waiting for something that more fuel would not bring.
    pub waits: bool,
}

/// A test that took edges which none of its grade had.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Find {
    pub test: Test,
    pub grade: Grade,
    pub edges: Vec<Edge>,
    /// How many executions the search had made by then.
    pub executions: u64,
}

/// What a search has found since it was last asked.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct News {
    pub finds: Vec<Find>,
    pub faults: Vec<(Fault, Test)>,
}

pub struct Search<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    pub runner: &'a mut dyn Runner,
    pub archive: Archive<'a>,
    pub vary: Vary<'a>,
    budget: Budget,
    fuel: u64,
    /// What making an object has been seen to take. Every run gets this much more.
    making_fuel: u64,
    retry_cost: u64,
    faults: Faults,
    finds: Vec<Find>,
    unsteady: Vec<u8>,
    /// By function: the best grade of a test that ended in a call of it.
    called: Vec<Option<Grade>>,
}

impl<'a> Search<'a> {
    pub fn new(unit: &'a Unit, program: &'a Program, runner: &'a mut dyn Runner, seed: u64) -> Self {
        runner.set_fuel(BASE_FUEL);
        Self {
            unit,
            program,
            runner,
            archive: Archive::new(program),
            vary: Vary::new(unit, &program.texts, seed),
            budget: Budget::default(),
            fuel: BASE_FUEL,
            making_fuel: 0,
            retry_cost: 0,
            faults: Faults::default(),
            finds: Vec::new(),
            unsteady: vec![0; program.edge_count()],
            called: vec![None; unit.functions.len()],
        }
    }

    /// Runs the strategy until the limit, or until the last open goal is met.
    pub fn round(&mut self, strategy: &mut dyn Strategy, limit: Limit) {
        self.budget.renew(limit);
        let (end, had_open) =
            (self.budget.cost.saturating_add(limit.cost), self.archive.goals.open_count() > 0);
        let started = Instant::now();
        let in_time = || limit.slice.is_none_or(|slice| started.elapsed() < slice);
        while self.budget.cost < end && in_time() && !(had_open && self.archive.goals.open_count() == 0) {
            // A step that runs nothing still costs, so that a round always ends.
            self.budget.charge(8);
            if strategy.step(self).is_err() {
                break;
            }
        }
    }

    /// Runs a test that came from elsewhere, outside the budget.
    pub fn import(&mut self, test: &mut Test) -> Outcome {
        let fuel = self.fuel;
        self.set_fuel(LONG_FUEL);
        let outcome = self.run_and_keep(test);
        self.fuel = fuel;
        self.runner.set_fuel(fuel);
        outcome
    }

    pub fn news(&mut self) -> News {
        News { finds: std::mem::take(&mut self.finds), faults: std::mem::take(&mut self.faults.fresh) }
    }

    pub fn executions(&self) -> u64 {
        self.budget.executions
    }

    /// The cost of all runs so far.
    pub fn cost(&self) -> u64 {
        self.budget.cost
    }

    /// What the last run did.
    pub fn trace(&self) -> Trace<'_> {
        self.runner.trace()
    }

    /// Whether a passing test ends in a call of the function.
    pub fn has_called(&self, function: FunctionId) -> bool {
        self.called[function.index()] > Some(Grade::Failing)
    }

    pub fn set_fuel(&mut self, fuel: u64) {
        self.fuel = (fuel + self.making_fuel).min(LONG_FUEL.max(fuel));
        self.runner.set_fuel(self.fuel);
    }

    /// Runs a test that is about to be varied, and suits the fuel and the dictionary to it.
    pub fn start_from(&mut self, test: &mut Test) -> Result<Outcome, Stop> {
        self.set_fuel(LONG_FUEL);
        let outcome = self.evaluate(test);
        let steps = self.trace().steps;
        self.set_fuel(if steps < LONG_FUEL { (BASE_FUEL + steps * 3).min(LONG_FUEL) } else { BASE_FUEL });
        self.vary.learn(self.program, self.runner);
        outcome
    }

    /// Runs the test, which may grow to fit the code, and keeps whatever it does that is new.
    #[inline]
    pub fn evaluate(&mut self, test: &mut Test) -> Result<Outcome, Stop> {
        self.budget.take()?;
        Ok(self.run_and_keep(test))
    }

    /// Lets the test that was run last stand in for the archive's entry, if it does as much for less.
    #[inline]
    pub(crate) fn try_replace(&mut self, entry: usize, test: &Test, outcome: Outcome) -> bool {
        self.archive.try_replace(entry, test, self.runner.trace(), outcome.grade, outcome.size)
    }

    #[inline]
    fn run(&mut self, test: &mut Test) -> (Ending, Glance, u64, usize) {
        let ending = run_repaired(self.runner, test);
        let (trace, size) = (self.runner.trace(), test.size());
        let cost = trace.cost(size);
        self.budget.charge(cost);
        (ending, self.archive.glance(trace), cost, size)
    }

    fn run_and_keep(&mut self, test: &mut Test) -> Outcome {
        let (mut ending, mut glance, mut cost, mut size) = self.run(test);
        if matches!(ending, Ending::OutOfFuel { .. })
            && self.retry_cost < self.budget.cost / RETRY_SHARE + FIRST_RETRIES
        {
            let before = self.budget.cost;
            if self.fuel < LONG_FUEL
                && (glance.nearer || glance.is_novel(Grade::Clean) || self.vary.one_in(32))
            {
                self.look_for_endless_loop(test, ending);
                let most = (FIRST_RETRIES + self.budget.cost / RETRY_SHARE / 4).clamp(self.fuel, LONG_FUEL);
                self.runner.set_fuel((self.fuel << self.vary.rng.u32(3..8)).min(most));
                (ending, glance, cost, size) = self.run(test);
                self.runner.set_fuel(self.fuel);
            }
            self.retry_cost += self.budget.cost - before;
        }
        let grade = Grade::of(self.unit, test, ending, glance.undefined);
        let made = self.runner.trace().calls_made;
        if let Ending::Fault(fault) = ending {
            self.faults.note(fault, test, made);
        }
        let births = self.runner.trace().births;
        if births != 0 {
            self.note_births(test, births, glance.is_novel(grade));
        }
        let last = test.calls.len() - 1;
        let first_call = self.called[test.calls[last].function.index()] < Some(grade) && made >> last == 1;
        // A test that is cut short says nothing certain, and would make a slow parent.
        let complete = !matches!(ending, Ending::OutOfFuel { .. });
        if complete && (first_call || glance.is_novel(grade) || (glance.nearer && grade > Grade::Failing)) {
            self.keep(test, grade, glance, first_call);
        }
        Outcome { grade, cost, size, waits: self.is_waiting(ending) }
    }

    /// Remembers the first call of each function that makes an object, and now and then another.
    fn note_births(&mut self, test: &Test, births: u64, is_novel: bool) {
        let is_due = is_novel || self.budget.executions.is_multiple_of(128);
        let call = &test.calls[births.ilog2() as usize];
        let is_first = !self.vary.has_made_object(call.function);
        if is_first && births >> (test.calls.len() - 1) == 1 && test.size() < SMALL_TEST {
            self.making_fuel = self.making_fuel.max(2 * self.trace().steps).min(LONG_FUEL / 16);
        }
        if is_due || is_first {
            self.vary.note_maker(call);
        }
    }

    fn is_waiting(&self, ending: Ending) -> bool {
        matches!(ending, Ending::OutOfFuel { place, scripted } if scripted || self.program.waits.contains(&place))
    }

    fn look_for_endless_loop(&mut self, test: &Test, ending: Ending) {
        let Ending::OutOfFuel { place, .. } = ending else { return };
        if self.is_waiting(ending) {
            return;
        }
        let function = test.calls[self.trace().calls_made.checked_ilog2().unwrap_or(0) as usize].function;
        if !self.faults.knows(Fault { kind: FaultKind::EndlessLoop, place }, function) {
            self.budget.charge(self.fuel * 3);
            if let Some(place) = endless_loop(self.runner, test, [self.fuel, self.fuel * 2]) {
                let made = self.trace().calls_made;
                self.faults.note(Fault { kind: FaultKind::EndlessLoop, place }, test, made);
            }
        }
    }

    #[cold]
    fn keep(&mut self, test: &Test, grade: Grade, glance: Glance, first_call: bool) {
        let edges = self.archive.new_edges(self.runner.trace(), grade);
        let passes = grade > Grade::Failing;
        if passes && !edges.is_empty() && !self.is_steady(test, &edges) {
            return;
        }
        let (trace, kept) = (self.runner.trace(), Rc::new(test.clone()));
        self.archive.note_distances(&kept, trace, grade);
        if first_call {
            self.called[test.calls[test.calls.len() - 1].function.index()] = Some(grade);
        }
        if glance.is_novel(grade) || first_call {
            trace.undefined(self.program).for_each(|fault| self.faults.note(fault, test, trace.calls_made));
            self.archive.admit(kept, trace, grade, &mut self.vary.rng);
        }
        if passes && (first_call || !edges.is_empty()) {
            self.finds.push(Find { test: test.clone(), grade, edges, executions: self.budget.executions });
        }
    }

    /// Whether the test takes these edges wherever its memory lies. Leaves its usual trace behind.
    fn is_steady(&mut self, test: &Test, edges: &[Edge]) -> bool {
        self.runner.set_fuel(LONG_FUEL);
        self.runner.set_layout(1);
        let passed = self.runner.run(test) == Ending::Passed;
        let trace = self.runner.trace();
        let lost: Vec<Edge> =
            edges.iter().copied().filter(|&edge| !passed || trace.hits(edge) == 0).collect();
        self.budget.charge(2 * trace.cost(0));
        self.runner.set_layout(0);
        self.runner.run(test);
        self.runner.set_fuel(self.fuel);
        let mut hopeless = true;
        for edge in &lost {
            let times = &mut self.unsteady[edge.index()];
            *times = times.saturating_add(1);
            hopeless &= *times > MOST_UNSTEADY;
        }
        // In the end such a test is kept after all, or every run like it would be checked for ever.
        hopeless
    }
}
