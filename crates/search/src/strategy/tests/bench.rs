//! Builds a C text, and runs a test's assertions on a search inside a worker.

use std::cell::RefCell;
use std::rc::Rc;

use casewright_executor::Image;
use casewright_model::{
    Edge, Ending, GoalKind, Observation, Program, Runner, SiteId, SourceId, Test, Trace, Unit,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::strategy::parameters::Parameters;
use crate::strategy::parts::{Chase, Method, Moves, Objective};
use crate::{Limit, Search, Strategy, strategy_named};

/// The inner branch is beyond chance.
pub const NEEDLE: &str =
    "int f(int x, int y) { if (x > 1000) { if (y == x / 3 + 77777) return 1; } return 0; }";
/// The distance falls as both numbers rise, and never reaches zero.
pub const HOPELESS: &str =
    "int f(unsigned short x, unsigned short y) { if (x + y == 131072) return 1; return 0; }";

/// Every test that was run since this was last emptied, without the runs that only check a find.
pub type Runs = RefCell<Vec<Test>>;

struct Spy<'s> {
    runner: &'s mut dyn Runner,
    runs: &'s Runs,
    checks_left: u8,
}

impl Runner for Spy<'_> {
    fn run(&mut self, test: &Test) -> Ending {
        match self.checks_left.checked_sub(1) {
            Some(left) => self.checks_left = left,
            None => self.runs.borrow_mut().push(test.clone()),
        }
        self.runner.run(test)
    }

    fn set_layout(&mut self, layout: u32) {
        // A find is run once in another layout, and once more in the usual one.
        self.checks_left = 1;
        self.runner.set_layout(layout);
    }

    fn trace(&self) -> Trace<'_> {
        self.runner.trace()
    }

    fn repair(&mut self, test: &mut Test) -> bool {
        self.runner.repair(test)
    }

    fn compared_bytes(&self, site: SiteId) -> [&[u8]; 2] {
        self.runner.compared_bytes(site)
    }

    fn demand(&self, source: SourceId) -> usize {
        self.runner.demand(source)
    }

    fn observe(&mut self, test: &Test) -> (Ending, Observation) {
        self.runner.observe(test)
    }

    fn set_fuel(&mut self, fuel: u64) {
        self.runner.set_fuel(fuel);
    }
}

pub struct Subject {
    unit: Unit,
    program: Program,
    image: Image,
}

impl Subject {
    pub fn new(code: &str, goals: &[GoalKind]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("subject.c");
        std::fs::write(&path, code).unwrap();
        let file = casewright_frontend::source_file(&path, &[], folder.path()).unwrap();
        let parsed = casewright_frontend::parse(&file).unwrap();
        let analysis = casewright_frontend::analyse(&[&parsed], &Default::default()).unwrap();
        let bitcode = casewright_instrument::compile(&file, Some(&analysis.thunk)).unwrap();
        let built = casewright_instrument::build(&analysis.unit, &[bitcode], goals).unwrap();
        let image = Image::link(&analysis.unit, &built).unwrap();
        Self { unit: analysis.unit, program: built.program, image }
    }

    /// A failed assertion ends the worker, and its message then fails the test.
    pub fn ask<T: Serialize + DeserializeOwned>(
        &self,
        seed: u64,
        question: impl FnOnce(&mut Search, &Runs) -> T,
    ) -> T {
        let worker = self.image.spawn(&self.unit, &self.program, |runner, link| {
            let runs = Runs::default();
            let mut spy = Spy { runner, runs: &runs, checks_left: 0 };
            let mut search = Search::new(&self.unit, &self.program, &mut spy, seed);
            // A round of no cost does nothing but allow the executions.
            search.round(&mut *strategy(&search, "random"), Limit { cost: 0, ..executions(500_000) });
            link.send(&question(&mut search, &runs)).unwrap();
        });
        worker.and_then(|mut worker| worker.recv()).unwrap_or_else(|error| panic!("{error}"))
    }
}

pub fn strategy(search: &Search, text: &str) -> Box<dyn Strategy> {
    strategy_named(text, search).unwrap_or_else(|| panic!("{text} is no strategy"))
}

pub fn executions(count: u64) -> Limit {
    Limit { cost: u64::MAX, slice: None, executions: count, time: None }
}

pub fn within<T: Serialize + DeserializeOwned>(
    code: &str,
    question: impl FnOnce(&mut Search, &Runs) -> T,
) -> T {
    Subject::new(code, &[GoalKind::Branch]).ask(1, question)
}

/// The numbers of each test that the strategy runs.
pub fn tests_of(code: &str, text: &str, count: u64) -> Vec<Vec<i128>> {
    within(code, |search, runs| {
        search.round(&mut *strategy(search, text), executions(count));
        runs.take().iter().map(|test| numbers(search.unit, test)).collect()
    })
}

/// Sets a method up to take the code's last condition the true way.
pub fn chasing<M: Method>(code: &str, parameters: &str, assertions: impl FnOnce(&mut M, &mut Chase, &Runs)) {
    within(code, |search, runs| {
        let mut given = Parameters::new(parameters).unwrap();
        let (mut method, mut moves) = (M::read(&mut given), Moves::read(&mut given));
        given.finish("the method").unwrap();
        let target: Edge = search.program.goals.iter().rfind(|goal| goal.outcome).unwrap().ways[0][0];
        moves.begin(search);
        search.evaluate(&mut call(search, &[])).unwrap();
        method.unlock(search, target);
        let objective = Rc::new(Objective::of(search.program, target));
        assertions(&mut method, &mut Chase::new(search, &mut moves, target, objective).unwrap(), runs);
    });
}

/// A call of the first entry, with numbers of these ranks.
pub fn call(search: &Search, ranks: &[i128]) -> Test {
    let unit = search.unit;
    let mut test =
        Test { settings: Vec::new(), calls: vec![unit.simplest_call(unit.entries().next().unwrap())] };
    for (leaf, &rank) in unit.leaves(&test, 1).iter().zip(ranks) {
        unit.set_leaf(&mut test, leaf, unit.domain_of(leaf).number.at_rank(rank));
    }
    test
}

pub fn numbers(unit: &Unit, test: &Test) -> Vec<i128> {
    unit.leaves(test, 8).iter().map(|leaf| unit.domain_of(leaf).number.rank(leaf.raw)).collect()
}
