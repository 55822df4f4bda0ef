//! Finishes a test: tears down what it made, and keeps the assertions that hold wherever memory lies.

use std::ops::Range;

use casewright_model::{
    BLANK, CallOutcome, Case, Edge, Ending, Event, Fault, FaultKind, LONG_FUEL, Observation, SourceId,
    SourceKind, Test,
};

use crate::bench::Bench;

/// Enough that a test which follows a hash of an address seldom looks steady by chance.
const OTHER_LAYOUTS: Range<u32> = 1..10;
/// Such a test may overrun a buffer for one hash in many, which a replay need not notice. So it is run
/// under these too, for up to so many steps in all.
const FURTHER_LAYOUTS: Range<u32> = 10..128;
const FURTHER_STEPS: u64 = 2_000_000;

/// Nothing if the test does not pass, and take the `needed` edges, under every layout.
pub fn finish(bench: &mut Bench, test: &Test, needed: &[Edge]) -> Option<Case> {
    let unit = bench.unit;
    bench.runner.set_fuel(LONG_FUEL);
    let mut whole = torn_down(bench, test);
    let (ending, mut observation) = bench.runner.observe(&whole);
    // A callback that is never passed is not in the test file to be scripted.
    let is_stub = |source: SourceId| matches!(unit.sources[source].kind, SourceKind::Stub(_));
    whole.settings.retain(|setting| !is_stub(setting.source) || bench.runner.demand(setting.source) > 0);
    let passes =
        |ending| matches!(ending, Ending::Passed | Ending::Fault(Fault { kind: FaultKind::Leak, .. }));
    let mut edges: Vec<Edge> = bench.runner.trace().edges().collect();
    let undefined: Vec<Fault> = bench.runner.trace().undefined(bench.program).collect();
    let (course, mut follows_addresses) = (course_taken(bench), false);
    let steady = passes(ending)
        && OTHER_LAYOUTS.into_iter().all(|layout| {
            bench.runner.set_layout(layout);
            let (ending, other) = bench.runner.observe(&whole);
            let other_course = course_taken(bench);
            follows_addresses |= other_course != course;
            edges.retain(|&edge| bench.runner.trace().hits(edge) > 0);
            passes(ending)
                && bench.took(needed)
                && keep_common(&mut observation, &other)
                && (other_course == course || other_course == course_without_garbage(bench, &whole, layout))
        });
    let further = if follows_addresses { FURTHER_STEPS / course.0.max(1) } else { 0 };
    let steady = steady
        && FURTHER_LAYOUTS.take(further as usize).all(|layout| {
            bench.runner.set_layout(layout);
            bench.runner.run(&whole) == Ending::Passed
        });
    bench.runner.set_layout(0);
    if !steady {
        return None;
    }
    if let Ending::Fault(leak) = ending {
        bench.faults.push((leak, whole.clone()));
    }
    bench.faults.extend(undefined.iter().map(|&fault| (fault, test.clone())));
    edges.sort_unstable();
    let subject =
        test.calls.iter().rev().find(|call| unit.functions[call.function].entry).or(test.calls.last())?;
    let function = subject.function;
    Some(Case {
        name: String::new(),
        function,
        purpose: None,
        remark: String::new(),
        test: whole,
        kept: None,
        observation,
        edges,
        undefined,
        follows_addresses,
    })
}

/// The test with the calls that destroy its objects. Where that faults, as when one object has taken
/// another over, it keeps those of them that pass.
fn torn_down(bench: &mut Bench, test: &Test) -> Test {
    let mut whole = test.clone();
    bench.unit.tear_down(&mut whole);
    let last_calls = whole.calls[test.calls.len()..].to_vec();
    let ending = bench.run(&mut whole);
    whole.keep_calls(bench.runner.trace().calls_made);
    match ending {
        Ending::Passed => return whole,
        Ending::Fault(fault) => bench.faults.push((fault, whole)),
        _ => return test.clone(),
    }
    last_calls.into_iter().fold(test.clone(), |shorter, call| {
        let mut longer = shorter.clone();
        longer.calls.push(call);
        if bench.run(&mut longer) == Ending::Passed && bench.made_last_call(&longer) {
            longer
        } else {
            shorter
        }
    })
}

/// A run's steps, and its edges with how often it took each.
type Course = (u64, Vec<(Edge, u32)>);

/// Of the run that was just made.
fn course_taken(bench: &Bench) -> Course {
    let trace = bench.runner.trace();
    (trace.steps, trace.edges().map(|edge| (edge, trace.hits(edge))).collect())
}

/// A test whose course differs from this branches on uninitialised memory. A real run may then go anywhere.
fn course_without_garbage(bench: &mut Bench, test: &Test, layout: u32) -> Course {
    bench.runner.set_layout(layout + BLANK);
    bench.runner.observe(test);
    course_taken(bench)
}

/// Says whether the two runs are alike enough for one test to describe both.
fn keep_common(observation: &mut Observation, other: &Observation) -> bool {
    observation.calls.iter_mut().zip(&other.calls).all(|(call, other)| {
        call.checks.retain(|check| other.checks.contains(check));
        keep_common_events(call, other);
        (call.made, call.exit, &call.owned) == (other.made, other.exit, &other.owned)
    })
}

fn keep_common_events(call: &mut CallOutcome, other: &CallOutcome) {
    let mut pairs = call.events.iter_mut().zip(&other.events);
    let alike = pairs.all(|pair| match pair {
        (Event::Stub { stub, arguments }, Event::Stub { stub: other_stub, arguments: others }) => {
            let differing = arguments.iter_mut().zip(others).filter(|(argument, other)| argument != other);
            differing.for_each(|(argument, _)| *argument = None);
            stub == other_stub
        }
        (event, other) => event == other,
    });
    if !alike || call.events.len() != other.events.len() {
        call.events.clear();
    }
}
