//! Whether a fault needs the caller to have left out a call that sets things up.

use casewright_model::{
    Call, Fault, FaultKind, Form, FunctionId, MAX_CALLS, Manner, Role, Test, Unit, Value,
};

use crate::bench::Bench;
use crate::excuses::keys;
use crate::findings::reproduces;

/// A size or a count that few functions refuse.
const MODEST: u128 = 8;

/// Each missing call is put in, with plain arguments, and then all of them together.
pub fn needs_missing_set_up(bench: &mut Bench, fault: Fault, test: &Test) -> bool {
    let missing = missing_calls(bench.unit, fault, test);
    let choices = missing.chunks(1).chain(Some(&missing[..]).filter(|all| all.len() > 1));
    choices.filter(|calls| test.calls.len() + calls.len() <= MAX_CALLS).any(|calls| {
        [false, true].into_iter().any(|modest| {
            let mut completed = test.clone();
            calls.iter().for_each(|&function| insert(bench.unit, &mut completed, function, modest));
            !reproduces(bench, fault, &mut completed) && bench.made_last_call(&completed)
        })
    })
}

fn missing_calls(unit: &Unit, fault: Fault, test: &Test) -> Vec<FunctionId> {
    let Some(last) = test.calls.last().map(|call| &unit.functions[call.function]) else { return Vec::new() };
    // A call that is only optional could chase any fault away by chance, so these must look like neglect.
    let is_neglect = test.calls.len() <= 2
        || matches!(
            fault.kind,
            FaultKind::NullDereference
                | FaultKind::DivisionByZero
                | FaultKind::FailedAssertion
                | FaultKind::Abort
        );
    let is_due = |&id: &FunctionId| {
        let function = &unit.functions[id];
        let is_asserted = fault.kind == FaultKind::FailedAssertion
            && function.manner == Manner::Sets
            && last.affected_by.contains(&id);
        let is_absent = test.calls.iter().all(|call| call.function != id);
        function.prepares && id != test.calls[0].function
            || is_absent && (is_asserted || is_neglect && last.must_follow.contains(&id))
    };
    unit.function_ids().filter(is_due).collect()
}

/// At the start or, for a function that works on the last call's object, once that has been made.
fn insert(unit: &Unit, test: &mut Test, function: FunctionId, modest: bool) {
    let (mut call, mut at) = (unit.simplest_call(function), 0);
    let used = test.calls.last().map(|last| keys(unit, last, Role::Uses)).unwrap_or_default();
    for key @ (resource, instance) in used {
        unit.redirect(&mut call, resource, Role::Uses, instance);
        let makes = |other: &Call| keys(unit, other, Role::Makes).contains(&key);
        if keys(unit, &call, Role::Uses).contains(&key) {
            at = at.max(test.calls.iter().rposition(makes).map_or(0, |made| made + 1));
        }
    }
    test.calls.insert(at, call);
    let root = (test.settings.len() + at) as u32;
    for parameter in (0..unit.parameters(function).len() as u32).filter(|_| modest) {
        unit.edit(test, &[root, parameter], |shape, value| match (&unit.shapes[shape].form, &*value) {
            (Form::Number(domain), _) if !domain.number.is_float() => {
                *value = Value::Number(domain.clamp(MODEST))
            }
            (_, Value::Null) => *value = unit.simplest_present(shape),
            _ => {}
        });
    }
}
