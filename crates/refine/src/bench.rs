//! Runs tests for refinement, counting what they cost and noting the faults that turn up.

use std::time::Instant;

use casewright_model::{Edge, Ending, Fault, Grade, LONG_FUEL, Program, Runner, Test, Unit, run_repaired};

/// Under a clock, a run costs at least one unit for this many nanoseconds.
const NANOSECONDS_PER_COST: u64 = 16;

pub struct Bench<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    pub runner: &'a mut dyn Runner,
    pub cost: u64,
    pub faults: Vec<(Fault, Test)>,
    /// When the work began, if the clock may limit it. The result then need not repeat.
    pub started: Option<Instant>,
}

impl<'a> Bench<'a> {
    pub fn new(
        unit: &'a Unit,
        program: &'a Program,
        runner: &'a mut dyn Runner,
        faults: Vec<(Fault, Test)>,
    ) -> Self {
        runner.set_fuel(LONG_FUEL);
        Self { unit, program, runner, cost: 0, faults, started: None }
    }

    pub fn run(&mut self, test: &mut Test) -> Ending {
        let ending = run_repaired(self.runner, test);
        self.cost += self.runner.trace().cost(test.size());
        if let Some(started) = self.started {
            self.cost = self.cost.max(started.elapsed().as_nanos() as u64 / NANOSECONDS_PER_COST);
        }
        ending
    }

    /// Of the run that was made last.
    pub fn grade(&self, test: &Test, ending: Ending) -> Grade {
        Grade::of(self.unit, test, ending, self.runner.trace().undefined(self.program).next().is_some())
    }

    pub fn took(&self, edges: &[Edge]) -> bool {
        let trace = self.runner.trace();
        edges.iter().all(|&edge| trace.hits(edge) > 0)
    }

    /// Whether the run that was made last, which was of this test, made its last call.
    pub fn made_last_call(&self, test: &Test) -> bool {
        self.runner.trace().calls_made >> (test.calls.len() - 1) == 1
    }

    /// Gives later runs little more fuel than the last one took: a simpler test is not a slower one.
    pub fn fit_fuel(&mut self) {
        let steps = self.runner.trace().steps;
        self.runner.set_fuel((steps * 2 + 2_000).min(LONG_FUEL));
    }
}
