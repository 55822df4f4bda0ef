//! What runs inside one version's sandbox: a search that offers tests worth comparing, and their runs.

use std::cell::RefCell;

use casewright_executor::{Link, Machine};
use casewright_model::{
    Case, Ending, Fault, FaultKind, FunctionId, GoalId, Observation, Operands, Program, RoutineId, Runner,
    SiteId, SourceId, SourceKind, Test, Trace, Unit, endless_loop, run_repaired,
};
use casewright_refine::Bench;
use casewright_search::{Lead, Leads, Limit, Search, strategy_named};
use serde::{Deserialize, Serialize};

use super::behaviour::Behaviour;

/// How many of a round's runs are kept at random, and how many tests are made besides.
const DRAWN: usize = 150;
const MADE: usize = 250;
const LEADS: usize = 2;
/// A batch ends when its runs have cost this much.
const BATCH_COST: u64 = 12_000_000;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Search {
        limit: Limit,
        imports: Vec<Test>,
        open: Vec<FunctionId>,
    },
    Observe {
        tests: Vec<Test>,
        care: Care,
        fuel: u64,
    },
    /// Tears down and keeps the steady assertions, for a suite.
    Finish(Test),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Searched(Offer),
    /// Of the first tests; all of them unless they were slow.
    Observed(Vec<Behaviour>),
    Finished(Option<Case>),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Offer {
    /// Tests that took new edges or found faults.
    pub finds: Vec<Test>,
    pub samples: Vec<Test>,
    pub leads: Vec<Lead>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Care {
    Quick,
    /// Under several layouts, telling an endless loop from a long one.
    Steady,
    /// Likewise, with far more fuel for the loop.
    Patient,
}

#[derive(Default)]
struct Catch {
    is_open: bool,
    runs: usize,
    drawn: Vec<Test>,
    at_boundaries: Vec<Test>,
    /// By site, a bit for each of: just below, equal, just above.
    boundaries: Vec<u8>,
}

/// Keeps some of what search runs. A changed comparison shows only at its boundary, and search
/// passes there often without taking any new edge.
struct Tap<'a> {
    machine: &'a mut Machine,
    program: &'a Program,
    catch: &'a RefCell<Catch>,
    rng: fastrand::Rng,
}

impl Tap<'_> {
    fn consider(&mut self, test: &Test, catch: &mut Catch) {
        let (trace, mut is_new) = (self.machine.trace(), false);
        for &site in trace.reached {
            let [a, b] = trace.states[site.index()].operands;
            if let (gap @ 0..=2, Operands::Int { .. } | Operands::Float { .. } | Operands::Pointer) =
                (a.wrapping_sub(b).wrapping_add(1), self.program.sites[site].operands)
            {
                is_new |= catch.boundaries[site.index()] >> gap & 1 == 0;
                catch.boundaries[site.index()] |= 1 << gap;
            }
        }
        catch.at_boundaries.extend(is_new.then(|| test.clone()));
        catch.runs += 1;
        if catch.drawn.len() < DRAWN {
            catch.drawn.push(test.clone());
        } else if let Some(slot) = catch.drawn.get_mut(self.rng.usize(..catch.runs)) {
            slot.clone_from(test);
        }
    }
}

impl Runner for Tap<'_> {
    fn run(&mut self, test: &Test) -> Ending {
        let (ending, catch) = (self.machine.run(test), &mut *self.catch.borrow_mut());
        if catch.is_open && matches!(ending, Ending::Passed | Ending::Fault(_)) {
            self.consider(test, catch);
        }
        ending
    }

    fn trace(&self) -> Trace<'_> {
        self.machine.trace()
    }

    fn repair(&mut self, test: &mut Test) -> bool {
        self.machine.repair(test)
    }

    fn compared_bytes(&self, site: SiteId) -> [&[u8]; 2] {
        self.machine.compared_bytes(site)
    }

    fn demand(&self, source: SourceId) -> usize {
        self.machine.demand(source)
    }

    fn observe(&mut self, test: &Test) -> (Ending, Observation) {
        self.machine.observe(test)
    }

    fn set_fuel(&mut self, fuel: u64) {
        self.machine.set_fuel(fuel);
    }

    fn set_layout(&mut self, layout: u32) {
        self.machine.set_layout(layout);
    }
}

/// The unit's entries are the functions to search through.
pub fn serve(unit: &Unit, program: &Program, machine: &mut Machine, link: &mut Link, seed: u64) {
    let catch = RefCell::default();
    let mut tap = Tap { machine, program, catch: &catch, rng: fastrand::Rng::with_seed(seed) };
    let mut search = Search::new(unit, program, &mut tap, seed);
    let Some(mut strategy) = strategy_named("auto", &search) else {
        return;
    };
    let mut leads = Leads::default();
    while let Ok(request) = link.recv() {
        let reply = match request {
            Request::Search { limit, imports, open } => {
                rule_out_the_rest(&mut search, &open);
                imports.into_iter().for_each(|mut test| _ = search.import(&mut test));
                search.news();
                catch.replace(Catch {
                    is_open: true,
                    boundaries: vec![0; program.sites.len()],
                    ..Catch::default()
                });
                search.round(&mut *strategy, limit);
                let (Catch { at_boundaries, drawn, .. }, news) = (catch.take(), search.news());
                let faults = news.faults.into_iter().map(|(_, test)| test);
                Reply::Searched(Offer {
                    finds: news.finds.into_iter().map(|find| find.test).chain(faults).collect(),
                    samples: [at_boundaries, variations(&mut search, &open), drawn].concat(),
                    leads: (0..LEADS).map_while(|_| leads.next(&mut search)).collect(),
                })
            }
            Request::Observe { tests, care, fuel } => {
                let mut bench = Bench::new(unit, program, search.runner, Vec::new());
                let in_turn = |test| (bench.cost < BATCH_COST).then(|| observe(&mut bench, test, care, fuel));
                Reply::Observed(tests.into_iter().map_while(in_turn).collect())
            }
            Request::Finish(test) => {
                let mut bench = Bench::new(unit, program, search.runner, Vec::new());
                Reply::Finished(casewright_refine::finish(&mut bench, &test, &[]))
            }
        };
        if link.send(&reply).is_err() {
            return;
        }
    }
}

/// Spares search the goals that no open function leads to.
fn rule_out_the_rest(search: &mut Search, open: &[FunctionId]) {
    let (unit, program) = (search.unit, search.program);
    let is_open = |at: &usize| open.iter().any(|&id| unit.functions[id].name == program.routines[*at].name);
    let mut waiting: Vec<RoutineId> =
        (0..program.routines.len()).filter(is_open).map(RoutineId::new).collect();
    let mut reached = vec![false; program.routines.len()];
    while let Some(routine) = waiting.pop() {
        if !std::mem::replace(&mut reached[routine.index()], true) {
            waiting.extend(&program.routines[routine].callees);
        }
    }
    let is_beside = |goal: &GoalId| !reached[program.places[program.goals[*goal].place].routine.index()];
    let beside: Vec<GoalId> = search.archive.goals.open().filter(is_beside).collect();
    beside.into_iter().for_each(|goal| search.archive.goals.rule_out(goal));
}

/// New tests of the open functions, and changes of kept ones.
fn variations(search: &mut Search, open: &[FunctionId]) -> Vec<Test> {
    let mut kept = search.archive.tests();
    kept.retain(|test| test.calls.iter().any(|call| open.contains(&call.function)));
    let vary = &mut search.vary;
    let variation = |(turn, &function): (usize, &FunctionId)| {
        let fresh = vary.new_test(function);
        match vary.rng.choice(&kept).filter(|_| !(turn / open.len()).is_multiple_of(3)) {
            Some(parent) => {
                let mut test = parent.clone();
                vary.scramble(&mut test, &fresh);
                test
            }
            None => fresh,
        }
    };
    open.iter().cycle().take(MADE.max(open.len() * 12)).enumerate().map(variation).collect()
}

fn observe(bench: &mut Bench, mut test: Test, care: Care, fuel: u64) -> Behaviour {
    let (layouts, loop_fuel): (&[u32], _) = match care {
        Care::Quick => (&[0], None),
        Care::Steady => (&[1, 2, 3], Some([15_000, 30_000])),
        Care::Patient => (&[1, 2, 3], Some([1_000_000, 20_000_000])),
    };
    bench.runner.set_fuel(fuel);
    let ending = bench.run(&mut test);
    let undefined = bench.runner.trace().undefined(bench.program).next();
    let allocations = allocations(bench, &test);
    let endless = loop_fuel
        .filter(|_| matches!(ending, Ending::OutOfFuel { .. }))
        .and_then(|amounts| endless_loop(bench.runner, &test, amounts));
    bench.runner.set_fuel(fuel);
    let run = |&layout: &u32| {
        bench.runner.set_layout(layout);
        let (ending, observation) = bench.runner.observe(&test);
        let fault = endless.map(|place| Ending::Fault(Fault { kind: FaultKind::EndlessLoop, place }));
        (fault.unwrap_or(ending), observation)
    };
    let runs = layouts.iter().map(run).collect();
    bench.runner.set_layout(0);
    Behaviour { test, runs, undefined, allocations }
}

fn allocations(bench: &mut Bench, test: &Test) -> Option<usize> {
    let fails = |source: SourceId| bench.unit.sources[source].kind == SourceKind::FailingAllocation;
    let at = test.settings.iter().position(|setting| fails(setting.source))?;
    let mut without = test.clone();
    let source = without.settings.remove(at).source;
    run_repaired(bench.runner, &mut without);
    Some(bench.runner.demand(source))
}
