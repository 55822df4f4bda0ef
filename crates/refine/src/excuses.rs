//! The reasons for putting a fault down to the caller. Each is asked of a test that has been shrunk.

use casewright_model::{
    Call, Fault, FaultKind, Form, Manner, ObjectUse, Path, Pointer, ResourceId, Role, ShapeId, Test,
    TypeKind, Unit, Value,
};

use crate::bench::Bench;
use crate::broken_stream::feeds_broken_stream;
use crate::findings::reproduces;
use crate::set_up::needs_missing_set_up;

/// How many of a test's values are replaced, one at a time, to see whether the fault needs them.
const MOST_REPLACEMENTS: usize = 16;

pub fn is_callers_mistake(bench: &mut Bench, fault: Fault, test: &Test) -> bool {
    is_far_fetched(bench.unit, test)
        || breaks_stated_order(bench.unit, test)
        || attaches_to_itself(bench.unit, test)
        || needs_callers_null(bench, fault, test)
        || sets_wrong_member(bench, fault, test)
        || needs_missing_set_up(bench, fault, test)
        || mixes_up_untyped_objects(bench, fault, test)
        || feeds_broken_stream(bench, test)
        || destroys_what_it_lent(bench.unit, fault, test)
        || gives_up_without_memory(bench, fault, test)
        || uses_what_it_retired(bench.unit, test)
}

type Key = (ResourceId, u32);

/// The objects that have this role in the call.
pub fn keys(unit: &Unit, call: &Call, role: Role) -> Vec<Key> {
    let objects = unit.objects_of(call).into_iter().filter(|object| object.role == role);
    objects.map(|object| (object.resource, object.instance)).collect()
}

fn breaks_stated_order(unit: &Unit, test: &Test) -> bool {
    test.calls.iter().enumerate().any(|(at, call)| {
        let (later, used) = (&unit.functions[call.function].must_precede, keys(unit, call, Role::Uses));
        let touches = |other: &Call, role| keys(unit, other, role).iter().any(|key| used.contains(key));
        let starts_afresh = |other: &Call| {
            touches(other, Role::Makes) || unit.functions[other.function].manner == Manner::Resets
        };
        let mut since_start = test.calls[..at].iter().rev().take_while(|other| !starts_afresh(other));
        since_start
            .any(|other| later.contains(&other.function) && (used.is_empty() || touches(other, Role::Uses)))
    })
}

/// `append(a, a)` must be safe in itself, but no caller makes an object its own part and goes on.
fn attaches_to_itself(unit: &Unit, test: &Test) -> bool {
    let links_twice = |call: &Call| {
        let (used, parameters) = (keys(unit, call, Role::Uses), unit.parameters(call.function));
        parameters.len() == 2 && matches!(used[..], [one, other] if one == other)
    };
    test.calls.split_last().is_some_and(|(_, earlier)| earlier.iter().any(links_twice))
}

/// An object that was attached to another must outlive its use there.
fn destroys_what_it_lent(unit: &Unit, fault: Fault, test: &Test) -> bool {
    let keys = |call: &Call, role| keys(unit, call, role);
    let Some((last, earlier)) = test.calls.split_last() else { return false };
    let (users, destroyed) = (
        keys(last, Role::Uses),
        earlier.iter().flat_map(|call| keys(call, Role::Destroys)).collect::<Vec<_>>(),
    );
    fault.kind == FaultKind::UseAfterFree
        && earlier.iter().map(|call| keys(call, Role::Uses)).any(|together| {
            together.iter().any(|key| users.contains(key))
                && together.iter().any(|key| destroyed.contains(key) && !users.contains(key))
        })
}

/// To `abort` when memory runs out is a decision, and no defect.
fn gives_up_without_memory(bench: &mut Bench, fault: Fault, test: &Test) -> bool {
    fault.kind == FaultKind::Abort
        && reproduces(bench, fault, &mut test.clone())
        && bench.runner.trace().lacked_memory
}

/// A type may have `uninit` beside `free`. Either is the last call on an object.
fn uses_what_it_retired(unit: &Unit, test: &Test) -> bool {
    test.calls.iter().enumerate().any(|(at, call)| {
        let retires = unit.functions[call.function].manner == Manner::Retires;
        let retired = keys(unit, call, Role::Uses);
        let mut later = test.calls[at + 1..].iter().flat_map(|later| unit.objects_of(later));
        retires
            && unit.parameters(call.function).len() == 1
            && later.any(|object| retired.contains(&(object.resource, object.instance)))
    })
}

/// Whether the test holds a value that real callers may well be keeping out.
pub fn is_far_fetched(unit: &Unit, test: &Test) -> bool {
    let mut found = false;
    unit.for_each_slot(test, &mut |_, id, value| {
        let shape = &unit.shapes[id];
        found |= shape.doubtful && *value != Value::Unset && *value != unit.simplest(id);
        match (&shape.form, value) {
            (Form::Number(domain), &Value::Number(raw)) => {
                let (named, rank) = (unit.type_of(id).enumerators(), domain.number.rank(raw));
                found |= !named.is_empty() && named.iter().all(|(_, value)| *value != rank);
            }
            (_, Value::Packed { bytes, .. }) => {
                let is_doubtful = shape.buffer().is_some_and(|buffer| unit.shapes[buffer.element].doubtful);
                found |= is_doubtful && bytes.iter().any(|&byte| byte != 0);
            }
            (Form::Record { members, .. }, Value::List(values)) => {
                let mut buffers = members.iter().filter_map(|&member| unit.shapes[member].buffer());
                found |=
                    buffers.any(|buffer| !buffer.terminated && unit.has_terminator(buffer, members, values));
            }
            _ => {}
        }
    });
    found
}

/// A null is passed wherever the code tests for one, but callers need not expect it to be safe everywhere.
fn needs_callers_null(bench: &mut Bench, fault: Fault, test: &Test) -> bool {
    let unit = bench.unit;
    let mut nulls: Vec<Path> = Vec::new();
    unit.for_each_slot(test, &mut |path, shape, value| {
        let in_call = path[0] as usize >= test.settings.len();
        let ends_a_list = matches!(unit.shapes[shape].form, Form::Pointer(Pointer { links: true, .. }));
        let matters =
            !ends_a_list || matches!(fault.kind, FaultKind::NullDereference | FaultKind::FailedAssertion);
        // In an overlay, a buffer that was never set is null too.
        let missing =
            *value == Value::Null || (*value == Value::Unset && unit.shapes[shape].buffer().is_some());
        nulls.extend((in_call && missing && matters).then(|| path.to_vec()));
    });
    let about_null = matches!(
        fault.kind,
        FaultKind::NullDereference
            | FaultKind::Crash
            | FaultKind::BadArgument
            | FaultKind::FailedAssertion
            | FaultKind::Abort
    );
    about_null
        && nulls.iter().take(MOST_REPLACEMENTS).any(|path| {
            let mut filled = test.clone();
            unit.edit(&mut filled, path, |shape, value| *value = unit.simplest_present(shape));
            !reproduces(bench, fault, &mut filled)
        })
}

/// Which member of a union is in use is for its maker to get right: a pointer that the code follows must be one.
fn sets_wrong_member(bench: &mut Bench, fault: Fault, test: &Test) -> bool {
    let unit = bench.unit;
    let mut others: Vec<(Path, Value)> = Vec::new();
    unit.for_each_slot(test, &mut |path, shape, value| {
        if let (Form::Union { members }, &Value::Choice(chosen, _)) = (&unit.shapes[shape].form, value) {
            let pointers =
                members.iter().zip(0..).filter(|&(&member, at)| at != chosen && holds_pointer(unit, member));
            others.extend(pointers.map(|(&member, at)| {
                (path.to_vec(), Value::Choice(at, unit.simplest_present(member).into()))
            }));
        }
    });
    matches!(fault.kind, FaultKind::NullDereference | FaultKind::Crash | FaultKind::BadFree)
        && others.into_iter().take(MOST_REPLACEMENTS).any(|(path, other)| {
            let mut changed = test.clone();
            unit.edit(&mut changed, &path, |_, value| *value = other);
            !reproduces(bench, fault, &mut changed)
        })
}

fn holds_pointer(unit: &Unit, shape: ShapeId) -> bool {
    unit.type_of(shape).pointee().is_some()
        || unit.shapes[shape].members().iter().any(|&member| holds_pointer(unit, member))
}

/// The object that the call takes as a `void *`, whose kind was only guessed from a cast.
fn untyped_object(unit: &Unit, call: &Call) -> Option<ObjectUse> {
    let is_untyped = |object: &ObjectUse| {
        let Some(&[at]) = object.path.as_deref() else { return false };
        let pointee = unit.types[unit.parameters(call.function)[at as usize].ty].pointee();
        object.role == Role::Uses && pointee.is_some_and(|to| matches!(unit.types[to].kind, TypeKind::Void))
    };
    unit.objects_of(call).into_iter().find(is_untyped)
}

/// Where one struct is handed round both by its type and as `void *`, those are two interfaces, and
/// each has its own constructor.
fn mixes_up_untyped_objects(bench: &mut Bench, fault: Fault, test: &Test) -> bool {
    let unit = bench.unit;
    let Some(object) = test.calls.iter().find_map(|call| untyped_object(unit, call)) else { return false };
    let does = |call: &Call, role| {
        let key = (object.resource, object.instance, role);
        unit.objects_of(call).iter().any(|other| (other.resource, other.instance, other.role) == key)
    };
    if test.calls.iter().any(|call| does(call, Role::Uses) && untyped_object(unit, call).is_none()) {
        return true;
    }
    let Some(made_at) = test.calls.iter().position(|call| does(call, Role::Makes)) else { return false };
    unit.resources[object.resource].makers.iter().filter(|&&id| id != test.calls[made_at].function).any(
        |&maker| {
            let mut other = test.clone();
            other.calls[made_at] = unit.simplest_call(maker);
            unit.redirect(&mut other.calls[made_at], object.resource, Role::Makes, object.instance);
            !reproduces(bench, fault, &mut other) && bench.made_last_call(&other)
        },
    )
}
