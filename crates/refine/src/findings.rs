//! Keeps one small reproducer for each place where an honest caller can make the code go wrong.

use std::collections::BTreeMap;

use casewright_model::{Ending, Fault, FaultKind, Finding, LONG_FUEL, Test, endless_loop};

use crate::bench::Bench;
use crate::excuses::{is_callers_mistake, is_far_fetched};
use crate::shrink::Shrinker;

/// How many witnesses of one line are examined before it is put down to the caller.
const TRIES: usize = 8;
/// The effort that goes to dropping one witness's calls, at the least: about a sixth of a second.
const FOR_CALLS: u64 = 10_000_000;
/// The two amounts of fuel that tell an endless loop while shrinking, and when confirming.
const QUICK_FUEL: [u64; 2] = [15_000, 30_000];
const PATIENT_FUEL: [u64; 2] = [1_000_000, 20_000_000];

pub fn vet(bench: &mut Bench, effort: u64) -> Vec<Finding> {
    let (unit, program) = (bench.unit, bench.program);
    let mut by_line: BTreeMap<(usize, u32), Vec<(Fault, Test)>> = BTreeMap::new();
    for (fault, test) in std::mem::take(&mut bench.faults) {
        let place = &program.places[fault.place];
        if !test.calls.is_empty() && !test.is_forced(unit) && !breaks_precondition(bench, fault) {
            by_line.entry((place.file, place.line)).or_default().push((fault, test));
        }
    }
    let (share, mut findings) = (effort / (2 * by_line.len() as u64).max(1), Vec::<Finding>::new());
    for mut witnesses in by_line.into_values() {
        witnesses.sort_by_cached_key(|(fault, test)| {
            (is_far_fetched(unit, test), fault.kind.is_arithmetic(), test.size())
        });
        witnesses.dedup();
        let routine = program.places[witnesses[0].0.place].routine;
        // Fuel may run out at any line of a loop.
        let loops_here = |old: &Finding| {
            old.fault.kind == FaultKind::EndlessLoop && program.places[old.fault.place].routine == routine
        };
        if findings.iter().any(loops_here) {
            witnesses.retain(|(fault, _)| fault.kind != FaultKind::EndlessLoop);
        }
        let mut tries = witnesses.into_iter().take(TRIES).enumerate();
        findings.extend(
            tries.find_map(|(tried, (fault, test))| examine(bench, fault, test, share / (1 + tried as u64))),
        );
    }
    findings
}

/// A fault of a linked file that its own functions bring about says nothing of the file under test.
fn belongs_elsewhere(bench: &Bench, fault: Fault, test: &Test) -> bool {
    !bench.program.routine_at(fault.place).under_test
        && test.calls.iter().all(|call| bench.unit.functions[call.function].foreign)
}

fn breaks_precondition(bench: &Bench, fault: Fault) -> bool {
    let (place, routine) = (&bench.program.places[fault.place], bench.program.routine_at(fault.place));
    let mut namesakes = bench.unit.functions.iter().filter(|function| function.name == routine.name);
    matches!(fault.kind, FaultKind::FailedAssertion | FaultKind::Abort)
        && namesakes.any(|function| function.precondition_lines.contains(&place.line))
}

/// Whether the run that was just made shows the fault. May run the test again.
fn shows(bench: &mut Bench, fault: Fault, test: &Test, ending: Ending) -> bool {
    match fault.kind {
        FaultKind::EndlessLoop => {
            matches!(ending, Ending::OutOfFuel { .. }) && {
                bench.cost += QUICK_FUEL[0] + QUICK_FUEL[1];
                let routine = |place| bench.program.routine_at(place).entry;
                endless_loop(bench.runner, test, QUICK_FUEL)
                    .is_some_and(|place| routine(place) == routine(fault.place))
            }
        }
        FaultKind::Leak => {
            let mut whole = test.clone();
            bench.unit.tear_down(&mut whole);
            ending == Ending::Passed && bench.runner.observe(&whole).0 == Ending::Fault(fault)
        }
        // The reproducer stops at the first undefined operation, so that must be this one.
        kind if kind.is_arithmetic() => bench.runner.trace().undefined(bench.program).next() == Some(fault),
        _ => ending == Ending::Fault(fault),
    }
}

pub fn reproduces(bench: &mut Bench, fault: Fault, test: &mut Test) -> bool {
    bench.runner.set_fuel(if fault.kind == FaultKind::EndlessLoop { QUICK_FUEL[0] } else { LONG_FUEL });
    let ending = bench.run(test);
    shows(bench, fault, test, ending)
}

fn examine(bench: &mut Bench, fault: Fault, mut test: Test, effort: u64) -> Option<Finding> {
    let unit = bench.unit;
    if !reproduces(bench, fault, &mut test) {
        return None;
    }
    bench.fit_fuel();
    let holds = |bench: &mut Bench, test: &Test, ending| shows(bench, fault, test, ending);
    // However short the effort, the reproducer has no call to spare: the excuses go by its calls.
    let mut shrinker = Shrinker::new(bench, test, effort.max(FOR_CALLS), holds);
    shrinker.calls();
    let test = shrinker.test;
    let mut test = Shrinker::new(bench, test, effort, holds).everything();
    if belongs_elsewhere(bench, fault, &test) || is_callers_mistake(bench, fault, &test) {
        return None;
    }
    bench.runner.set_layout(1);
    let steady = reproduces(bench, fault, &mut test);
    bench.runner.set_layout(0);
    if !steady
        || (fault.kind == FaultKind::EndlessLoop && endless_loop(bench.runner, &test, PATIENT_FUEL).is_none())
    {
        return None;
    }
    if fault.kind == FaultKind::Leak {
        unit.tear_down(&mut test);
        bench.run(&mut test);
        test.keep_calls(bench.runner.trace().calls_made);
    }
    Some(Finding { id: String::new(), fault, test })
}
