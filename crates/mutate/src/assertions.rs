//! Whether an emitted test would fail, given what a trial found in place of what it expects.

use casewright_model::{
    CallOutcome, Check, Event, Expected, Function, MOST_ASSERTED_EVENTS, MOST_ASSERTED_FLOATS, MOST_EVENTS,
    MOST_RECORDED_ARGUMENTS, Number, Observation, Stub, Test, Unit, libm_tolerance, read_raw,
};

/// The runner allows this much in the floats that a stub is given.
const ARGUMENT_TOLERANCE: f64 = 1e-6;

/// `has_ended` if the trial got to the end of its last call.
pub fn fail(unit: &Unit, test: &Test, expected: &Observation, found: &Observation, has_ended: bool) -> bool {
    let made = found.calls.iter().take_while(|call| call.made).count();
    let finished = if has_ended { made } else { made.saturating_sub(1) };
    test.calls.iter().zip(expected.calls.iter().zip(&found.calls)).take(finished).any(
        |(call, (expected, found))| {
            // To the runner, a test that exits with zero has passed.
            if expected.exit.is_none() && found.exit == Some(0) {
                return false;
            }
            let function = &unit.functions[call.function];
            expected.exit != found.exit
                || found.checks.iter().any(|found| {
                    let mut same = expected.checks.iter().filter(|check| check.location == found.location);
                    same.any(|check| check_fails(unit, function, check, &found.expected))
                })
                || printed(expected)
                    .is_some_and(|text| printed(found).unwrap_or_default() != text && !is_cut(found))
                || calls_fail(unit, expected, found)
        },
    )
}

fn numbers_differ(number: Number, [expected, found]: [u128; 2], tolerance: f64) -> bool {
    if !number.is_float() {
        return expected != found;
    }
    let [wanted, got] = [expected, found].map(|raw| number.to_f64(raw));
    let is_near = ((got - wanted) / wanted).abs() < tolerance;
    expected != found && !is_near && !(wanted.is_nan() && got.is_nan())
}

fn check_fails(unit: &Unit, function: &Function, check: &Check, found: &Expected) -> bool {
    let differ = |number, pair| {
        numbers_differ(number, pair, if function.uses_libm { libm_tolerance(number) } else { 0.0 })
    };
    match (&check.expected, found) {
        (&Expected::Number(wanted), &Expected::Number(got)) => {
            unit.types[check.ty].number().is_some_and(|number| differ(number, [wanted, got]))
        }
        (Expected::Elements { element, bytes }, Expected::Elements { bytes: got, .. })
            if let Some(number) = unit.types[*element].number().filter(|number| number.is_float()) =>
        {
            let size = unit.types[*element].size;
            let mut pairs = bytes.chunks(size).zip(got.chunks(size)).take(MOST_ASSERTED_FLOATS);
            pairs.any(|(wanted, got)| differ(number, [wanted, got].map(read_raw)))
        }
        (wanted, got) => wanted != got,
    }
}

fn is_cut(outcome: &CallOutcome) -> bool {
    outcome.events.len() >= MOST_EVENTS
}

/// Nothing if it is not asserted.
fn printed(outcome: &CallOutcome) -> Option<Vec<u8>> {
    let pieces = outcome
        .events
        .iter()
        .filter_map(|event| if let Event::Printed(text) = event { Some(text) } else { None });
    Some(pieces.flatten().copied().collect::<Vec<u8>>()).filter(|text| !text.is_empty() && !is_cut(outcome))
}

/// Each stub has a queue of expected calls, and the registers have one for their writes.
fn calls_fail(unit: &Unit, expected: &CallOutcome, found: &CallOutcome) -> bool {
    let is_asserted = |event: &&Event| matches!(event, Event::Stub { .. } | Event::RegisterWrite { .. });
    let queue = |event: &Event| if let Event::Stub { stub, .. } = event { Some(*stub) } else { None };
    let mut waiting: Vec<&Event> = expected.events.iter().filter(is_asserted).collect();
    let is_whole = !waiting.is_empty() && !is_cut(expected) && waiting.len() <= MOST_ASSERTED_EVENTS;
    waiting.truncate(MOST_ASSERTED_EVENTS);
    let any_is_wrong = found.events.iter().filter(is_asserted).any(|event| {
        let Some(at) = waiting.iter().position(|other| queue(other) == queue(event)) else { return is_whole };
        match (waiting.remove(at), event) {
            (Event::Stub { stub, arguments: wanted }, Event::Stub { arguments, .. }) => {
                arguments_differ(unit, &unit.stubs[*stub], wanted, arguments)
            }
            (
                Event::RegisterWrite { address, value, .. },
                Event::RegisterWrite { address: at, value: got, .. },
            ) => (address, value) != (at, got),
            _ => false,
        }
    });
    any_is_wrong || !waiting.is_empty() && !is_cut(found)
}

fn arguments_differ(
    unit: &Unit,
    stub: &Stub,
    wanted: &[Option<Expected>],
    found: &[Option<Expected>],
) -> bool {
    let mut all = stub.parameters.iter().zip(wanted.iter().zip(found)).take(MOST_RECORDED_ARGUMENTS);
    all.any(|(parameter, pair)| match pair {
        (&Some(Expected::Number(wanted)), &Some(Expected::Number(got))) => {
            let number = unit.types[parameter.ty]
                .number()
                .filter(|it| it.bits() <= 64 && (it.bits() > 16 || !it.is_float()));
            number.is_some_and(|number| numbers_differ(number, [wanted, got], ARGUMENT_TOLERANCE))
        }
        (Some(Expected::Text(wanted)), Some(Expected::Text(got))) => wanted != got,
        (Some(wanted), Some(got)) => (*wanted == Expected::Null) != (*got == Expected::Null),
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_differ_as_they_do_for_the_runner() {
        let double = Number::Float { bits: 64 };
        let differ = |a: f64, b: f64, tolerance| {
            numbers_differ(double, [a, b].map(|it| it.to_bits().into()), tolerance)
        };
        assert!(
            differ(0.0, -0.0, 1e-12)
                && differ(1.0, 1.0 + f64::EPSILON, 0.0)
                && differ(f64::INFINITY, 1.0, 1e-12)
        );
        assert!(!differ(f64::NAN, -f64::NAN, 0.0) && !differ(1.0, 1.0 + f64::EPSILON, 1e-12));
    }

    #[test]
    fn writes_that_the_test_does_not_expect_are_missed() {
        let writes = |values: std::ops::Range<u64>| CallOutcome {
            events: values.map(|value| Event::RegisterWrite { address: 0x4000, size: 4, value }).collect(),
            ..CallOutcome::default()
        };
        let fails = |expected, found| calls_fail(&Unit::default(), &writes(expected), &writes(found));
        assert!(fails(0..2, 0..3) && fails(0..2, 0..1) && fails(0..2, 1..3) && fails(0..20, 0..11));
        // With no expectation there is no check, and a long series is checked only at its start.
        assert!(!fails(0..0, 0..3) && !fails(0..20, 0..13) && !fails(0..2, 0..2));
    }
}
