//! Records what a test could assert, call by call. Nothing here is on the hot path.

mod build_texts;
mod checks;
mod ownership;
mod verify;
mod view;

use std::collections::{HashMap, HashSet};

use casewright_model::{
    Call, CallOutcome, Check, Ending, Event, Expected, Fault, FaultKind, Field, Form, Location, MOST_EVENTS,
    Number, Observation, Root, ShapeId, Spot, Test, TypeId, TypeKind,
};

use crate::ending;
use crate::memory::heap::Origin;
use crate::memory::space::FRAME;
use crate::scripts::StubCall;
use crate::world::{Stop, world};
use view::View;

/// No one would read an assertion on more output than this.
const MAX_TEXT_BYTES: usize = 4096;

pub struct Observer {
    outcomes: Vec<CallOutcome>,
    /// With this, only its checks are looked at, and those that fail are recorded.
    expected: Option<&'static Observation>,
    /// The call under way, and the index of the first block that it was given.
    current: usize,
    first_block: usize,
    /// By address: the frame, blocks and globals as they were before the call.
    before: HashMap<usize, Vec<u8>>,
    /// What `errno` was last set to by a script or an earlier call, which says nothing about this one.
    scripted_errno: i32,
    /// The starts of the blocks that have been handed to the caller.
    handed_over: HashSet<usize>,
    /// Every result so far, since any may hold a pointer.
    results: Vec<Vec<u8>>,
    /// For each call that was made, the latest last: the parameters that got a buffer, each with its start.
    buffers: Vec<Vec<(usize, usize)>>,
}

impl Observer {
    pub fn new(test: &Test, expected: Option<&'static Observation>) -> Self {
        Self {
            expected,
            outcomes: vec![CallOutcome::default(); test.calls.len()],
            current: usize::MAX,
            first_block: 0,
            before: HashMap::new(),
            scripted_errno: 0,
            handed_over: HashSet::new(),
            results: Vec::new(),
            buffers: Vec::new(),
        }
    }

    /// `exit` is the status with which the last call ended the program, if it did.
    pub fn finish(mut self, exit: Option<i32>) -> Observation {
        if let Some(last) = self.outcomes.get_mut(self.current) {
            last.exit = exit;
        }
        for outcome in &mut self.outcomes {
            if self.expected.is_none() {
                build_texts::remove_from_checks(&mut outcome.checks);
            }
            build_texts::remove_from_arguments(&mut outcome.events);
            // A full list says that there were more, so it must stay full.
            if outcome.events.len() < MOST_EVENTS && !is_output_worth_asserting(&outcome.events) {
                outcome.events.retain(|event| !matches!(event, Event::Printed(_)));
            }
        }
        Observation { calls: self.outcomes }
    }
}

fn is_output_worth_asserting(events: &[Event]) -> bool {
    let parts =
        events.iter().filter_map(|event| if let Event::Printed(bytes) = event { Some(bytes) } else { None });
    let output: Vec<u8> = parts.flatten().copied().take(MAX_TEXT_BYTES + 1).collect();
    output.len() <= MAX_TEXT_BYTES && !build_texts::are_in(&output)
}

fn events() -> Option<&'static mut Vec<Event>> {
    let observer = world().observer.as_mut()?;
    Some(&mut observer.outcomes.get_mut(observer.current)?.events)
}

#[inline]
pub fn event(describe: impl FnOnce() -> Event) {
    if let Some(events) = events().filter(|events| events.len() < MOST_EVENTS) {
        events.push(describe());
    }
}

pub fn printed(bytes: &[u8]) {
    match events().filter(|events| events.len() < MOST_EVENTS).and_then(|events| events.last_mut()) {
        Some(Event::Printed(earlier)) => earlier.extend_from_slice(bytes),
        _ => event(|| Event::Printed(bytes.to_vec())),
    }
}

pub fn set_scripted_errno(value: i32) {
    world().set_errno(value);
    if let Some(observer) = &mut world().observer {
        observer.scripted_errno = value;
    }
}

pub fn stub_arguments(call: &StubCall) -> Vec<Option<Expected>> {
    let (unit, view) = (world().unit, View::new());
    let describe =
        |(index, parameter): (usize, &casewright_model::Field)| match unit.types[parameter.ty].kind {
            TypeKind::Number { .. } => Some(Expected::Number(call.argument(index))),
            TypeKind::Pointer { .. } if call.argument(index) == 0 => Some(Expected::Null),
            TypeKind::Pointer { to, to_const } => {
                // A length after it says that the text need not be terminated.
                let counted = call.stub.parameters.get(index + 1).is_some_and(|next| {
                    unit.types[next.ty].size == 8 && unit.types[next.ty].number().is_some()
                });
                let is_text = to_const
                    && !counted
                    && matches!(unit.types[to].kind, TypeKind::Number { character: true, .. });
                let text = view.text(call.argument(index) as usize).filter(|_| is_text);
                Some(text.map_or(Expected::NotNull, |text| Expected::Text(text.to_vec())))
            }
            _ => None,
        };
    call.stub.parameters.iter().enumerate().map(describe).collect()
}

/// The number in a spot's bytes, with the sign of a bit-field extended.
fn read_number(spot: Spot, number: Number, bytes: &[u8]) -> u128 {
    let raw = spot.read(bytes) & number.mask();
    match (spot.bits, number) {
        (Some((_, bits)), Number::Int { signed: true, .. }) => {
            number.at_rank(Number::Int { bits, signed: true }.rank(raw))
        }
        _ => raw,
    }
}

/// The address and type of each global that a test can name.
fn globals() -> impl Iterator<Item = (Root, usize, TypeId)> {
    let world = &*world();
    let named = world.unit.globals.iter().enumerate().filter(|(_, global)| global.visible);
    named.map(|(index, global)| {
        (
            Root::Global(casewright_model::GlobalId::new(index)),
            world.listed(world.image.exports.globals, index),
            global.ty,
        )
    })
}

/// The address and type of the result, and of each argument, of the call under way.
fn slots(call: &Call, result: usize) -> impl Iterator<Item = (Root, usize, TypeId)> {
    let unit = world().unit;
    let function = &unit.functions[call.function];
    let members = unit.shapes[function.arguments].members();
    let arguments = unit
        .parameters(call.function)
        .iter()
        .enumerate()
        .filter(move |&(index, _)| !matches!(unit.shapes[members[index]].form, Form::Varargs { .. }));
    let arguments =
        arguments.map(|(index, field)| (Root::Argument(index), FRAME + field.bit_offset / 8, field.ty));
    std::iter::once((Root::Result, result, function.result)).chain(arguments)
}

#[cold]
pub fn before_call(index: usize, call: &Call, first_block: usize) {
    let (unit, view) = (world().unit, View::new());
    let Some(observer) = &mut world().observer else { return };
    (observer.current, observer.first_block, observer.scripted_errno) =
        (index, first_block, world().left_errno);
    observer.outcomes[index].made = true;
    let buffer = |(parameter, (&shape, field)): (usize, (&ShapeId, &Field))| {
        matches!(unit.shapes[shape].form, Form::Pointer(_)).then_some(())?;
        Some((parameter, view.word(FRAME + field.bit_offset / 8)?))
    };
    let members = unit.shapes[unit.functions[call.function].arguments].members();
    observer
        .buffers
        .push(members.iter().zip(unit.parameters(call.function)).enumerate().filter_map(buffer).collect());
    if observer.expected.is_some() {
        return;
    }
    let blocks = world().heap.blocks.iter().enumerate();
    let blocks = blocks.filter(|&(at, block)| at >= first_block || block.origin == Origin::Object);
    let frame = (FRAME, unit.type_of(unit.functions[call.function].arguments).size);
    let ranges = (blocks.map(|(_, block)| (block.start, block.size)))
        .chain(globals().map(|(_, address, ty)| (address, unit.types[ty].size)))
        .chain([frame]);
    observer.before =
        ranges.filter_map(|(address, size)| Some((address, view.bytes(address, size)?.to_vec()))).collect();
}

fn written_to_files() -> impl Iterator<Item = Check> {
    world().streams.opened().enumerate().filter_map(|(at, (ty, stream))| {
        let has_grown = std::mem::replace(&mut stream.checked, stream.written.len()) < stream.written.len();
        (has_grown && stream.written.len() <= MAX_TEXT_BYTES).then(|| Check {
            location: Location { root: Root::Opened(at), steps: Vec::new() },
            ty,
            expected: Expected::Written(stream.written.clone()),
        })
    })
}

#[cold]
pub fn after_call(call: &Call, result: usize) {
    // SAFETY: the pointer is this thread's `errno`, which the allocations below may change.
    let errno = unsafe { *world().errno };
    let (unit, view) = (world().unit, View::new());
    let Some(observer) = &mut world().observer else { return };
    let mut checks = match observer.expected.and_then(|expected| expected.calls.get(observer.current)) {
        Some(expected) => verify::failures(&expected.checks, observer, &view, call, result, errno),
        None => checks::of_call(observer, &view, call, result),
    };
    let int = Some(Number::Int { bits: 32, signed: true });
    if observer.expected.is_none()
        && world().image.uses_errno
        && errno != 0
        && errno != observer.scripted_errno
    {
        checks.extend(
            unit.types.iter().position(|ty| ty.number() == int && ty.enumerators().is_empty()).map(|ty| {
                Check {
                    location: Location { root: Root::Errno, steps: Vec::new() },
                    ty: TypeId::new(ty),
                    expected: Expected::Number((errno as u32).into()),
                }
            }),
        );
    }
    if observer.expected.is_none() {
        checks.extend(written_to_files());
    }
    let owned = ownership::handed_over(observer, &view, call, result);
    observer.results.extend(
        view.bytes(result, unit.types[unit.functions[call.function].result].size).map(<[u8]>::to_vec),
    );
    let outcome = &mut observer.outcomes[observer.current];
    (outcome.checks, outcome.owned) = (checks, owned);
}

#[cold]
pub fn look_for_leaks() {
    let leak = world().observer.as_ref().and_then(|observer| ownership::first_leak(observer, &View::new()));
    if let Some(place) = leak.filter(|place| place.index() < world().program.places.len()) {
        ending::stop(Stop::Ended(Ending::Fault(Fault { kind: FaultKind::Leak, place })));
    }
}
