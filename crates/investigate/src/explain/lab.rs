//! Runs tests inside the sandbox, and tells those that fail like the first from those that pass.

use std::hash::{Hash, Hasher};

use casewright_model::{Ending, Fault, FaultKind, LONG_FUEL, Program, Runner, Test, Unit, endless_loop};
use casewright_refine::Bench;
use casewright_search::Vary;
use serde::{Deserialize, Serialize};

/// The two amounts of fuel that tell an endless loop, and the least that any run gets.
const LOOP_FUEL: [u64; 2] = [15_000, 30_000];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Passes,
    Fails(Fault),
    /// It takes too long, or no caller would do it.
    Unclear,
}

pub struct Lab<'a> {
    pub bench: Bench<'a>,
    pub vary: Vary<'a>,
    fuel: u64,
    /// The kind of fault that is being explained.
    kind: Option<FaultKind>,
}

impl<'a> Lab<'a> {
    pub fn new(unit: &'a Unit, program: &'a Program, runner: &'a mut dyn Runner, seed: u64) -> Self {
        let (bench, vary) =
            (Bench::new(unit, program, runner, Vec::new()), Vary::new(unit, &program.texts, seed));
        Self { bench, vary, fuel: LOOP_FUEL[1], kind: None }
    }

    /// Runs the test that is to be explained, and suits later runs to it.
    pub fn first_run(&mut self, test: &mut Test, kind: Option<FaultKind>) -> Outcome {
        // Unless another fault is known, a leak is looked for too.
        (self.fuel, self.kind) = (LONG_FUEL, kind.or(Some(FaultKind::Leak)));
        let outcome = self.run(test);
        self.kind = if let Outcome::Fails(fault) = outcome { Some(fault.kind) } else { None };
        let steps =
            if self.kind == Some(FaultKind::EndlessLoop) { 0 } else { self.bench.runner.trace().steps };
        self.fuel = (LOOP_FUEL[1] + 4 * steps).min(LONG_FUEL);
        self.bench.cost = 0;
        self.vary.learn(self.bench.program, self.bench.runner);
        outcome
    }

    /// Leaves the test's trace behind.
    pub fn run(&mut self, test: &mut Test) -> Outcome {
        self.bench.runner.set_fuel(self.fuel);
        let mut ending = self.bench.run(test);
        let undefined = self.bench.runner.trace().undefined(self.bench.program).next();
        if ending == Ending::Passed && self.kind == Some(FaultKind::Leak) {
            ending = self.bench.runner.observe(test).0;
        }
        match (ending, undefined) {
            (_, Some(fault)) if self.kind.is_some_and(FaultKind::is_arithmetic) => Outcome::Fails(fault),
            (Ending::Fault(fault), _) | (Ending::Passed, Some(fault)) => Outcome::Fails(fault),
            (Ending::Passed, None) => Outcome::Passes,
            (Ending::OutOfFuel { .. }, _) => {
                self.bench.cost += LOOP_FUEL[0] + LOOP_FUEL[1];
                let place = endless_loop(self.bench.runner, test, LOOP_FUEL);
                place.map_or(Outcome::Unclear, |place| {
                    Outcome::Fails(Fault { kind: FaultKind::EndlessLoop, place })
                })
            }
            (Ending::Invalid, _) => Outcome::Unclear,
        }
    }

    /// A digest of how often the last run took each edge, and of the order in which it met their sites.
    pub fn path(&self) -> u64 {
        let (trace, mut hasher) = (self.bench.runner.trace(), rustc_hash::FxHasher::default());
        trace.edges().for_each(|edge| (edge, trace.hits(edge)).hash(&mut hasher));
        hasher.finish()
    }
}
