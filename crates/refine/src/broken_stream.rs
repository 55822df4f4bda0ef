//! Whether a fault needs the caller to go on feeding a stream that has already failed.

use casewright_model::{Call, Expected, Extent, Number, Role, Root, Test, Unit};

use crate::bench::Bench;
use crate::excuses::keys;

/// Unsigned results this near to the top are negated error codes.
const ERROR_CODES: u128 = 4096;

pub fn feeds_broken_stream(bench: &mut Bench, test: &Test) -> bool {
    goes_on_after_refusal(bench, test) || converts_on_without_memory(bench, test)
}

/// Whether the call takes an object and a run of bytes, which it reads or, for `output`, writes.
fn streams(unit: &Unit, call: &Call, output: bool) -> bool {
    let members = unit.shapes[unit.functions[call.function].arguments].members();
    let mut buffers = members.iter().filter_map(|&member| unit.shapes[member].buffer());
    !unit.objects_of(call).is_empty()
        && buffers.any(|it| {
            it.output == output && unit.element_size(it) == 1 && matches!(it.extent, Extent::Tied { .. })
        })
}

/// A container must survive a failed allocation. A codec has lost part of its stream by then.
fn converts_on_without_memory(bench: &mut Bench, test: &Test) -> bool {
    let unit = bench.unit;
    let converts = |call: &Call| streams(unit, call, false) && streams(unit, call, true);
    let mut lacks_within = |calls: usize| {
        bench.run(&mut Test { settings: test.settings.clone(), calls: test.calls[..calls].to_vec() });
        bench.runner.trace().lacked_memory
    };
    let earlier = test.calls.len() - 1;
    converts(&test.calls[earlier])
        && (0..earlier).find(|&at| lacks_within(at + 1)).is_some_and(|at| converts(&test.calls[at]))
}

/// A stream that has refused its data with an error code cannot be fed more.
fn goes_on_after_refusal(bench: &mut Bench, test: &Test) -> bool {
    let (unit, Some((last, earlier))) = (bench.unit, test.calls.split_last()) else { return false };
    let is_stream = |call: &Call| streams(unit, call, false);
    // What an allocation or a stub refused may well be tried again, but not passed over.
    let counts = |call: &Call| match test.settings.is_empty() {
        true => is_stream(call),
        false => call.function != last.function && !keys(unit, call, Role::Uses).is_empty(),
    };
    if !is_stream(last) || !earlier.iter().any(counts) {
        return false;
    }
    let (_, seen) = bench.runner.observe(&Test { settings: test.settings.clone(), calls: earlier.to_vec() });
    let alike = earlier.iter().zip(&seen.calls).filter(|(call, _)| counts(call));
    let mut checks = alike.flat_map(|(_, outcome)| &outcome.checks);
    checks.any(|check| match (&check.expected, unit.types[check.ty].number()) {
        (&Expected::Number(raw), Some(number @ Number::Int { bits: 32.., .. })) => {
            check.location.root == Root::Result && number.mask() - (raw & number.mask()) < ERROR_CODES
        }
        _ => false,
    })
}
