//! Carries out a test, on its own stack: the settings, and then each call.

use std::collections::HashSet;

use anyhow::Result;
use casewright_instrument::abi;
use casewright_model::{
    Call, Form, MAX_CALLS, Memory, Program, RoutineId, ShapeId, SourceKind, Spot, Unit, Value,
};

use crate::memory::space::{self, FRAME, STACK, control};
use crate::world::{Native, world};
use crate::{context, objects, observe};

/// How much of the stack is filled before a call, where what it holds must be known.
const STACK_FILLED: usize = 128 << 10;

/// What is worked out once about each function.
pub struct Plan {
    functions: Vec<Callable>,
    /// Where results go, after the largest frame.
    result: usize,
    end: usize,
}

struct Callable {
    frame_size: usize,
    result_size: usize,
    /// For a variadic function, its body.
    variadic: Option<RoutineId>,
    has_objects: bool,
    /// Where the arguments go, if all are numbers. Such calls are the shortest, so the saving shows.
    numbers: Option<Vec<Spot>>,
}

/// Whether a value of this shape can name an object.
fn leads_to_object(unit: &Unit, shape: ShapeId, seen: &mut HashSet<ShapeId>) -> bool {
    let inner = match &unit.shapes[shape].form {
        Form::Object { .. } => return true,
        Form::Varargs { choices } => choices,
        _ => unit.shapes[shape].members(),
    };
    let mut inner = inner.iter().copied().chain(unit.shapes[shape].buffer().map(|buffer| buffer.element));
    seen.insert(shape) && inner.any(|inner| leads_to_object(unit, inner, seen))
}

fn number_spots(unit: &Unit, arguments: ShapeId) -> Option<Vec<Spot>> {
    let spot = |(&member, field): (&ShapeId, _)| {
        unit.shapes[member].domain().map(|_| Spot::of_field(FRAME as u64, field, unit.type_of(member).size))
    };
    unit.shapes[arguments].members().iter().zip(unit.type_of(arguments).fields()).map(spot).collect()
}

impl Plan {
    pub fn new(unit: &Unit, program: &Program) -> Result<Self> {
        let callable = |function: &casewright_model::Function| {
            let last = unit.shapes[function.arguments].members().last();
            let variadic = last.is_some_and(|&last| matches!(unit.shapes[last].form, Form::Varargs { .. }));
            let routine = || program.routines.iter().position(|routine| routine.name == function.name);
            Callable {
                frame_size: unit.type_of(function.arguments).size,
                result_size: unit.types[function.result].size,
                variadic: variadic.then(routine).flatten().map(RoutineId::new),
                has_objects: function.returns_new.is_some()
                    || leads_to_object(unit, function.arguments, &mut HashSet::new()),
                numbers: number_spots(unit, function.arguments),
            }
        };
        let functions: Vec<_> = unit.functions.iter().map(callable).collect();
        let largest = |size: fn(&Callable) -> usize| functions.iter().map(size).max().unwrap_or(0);
        let result = FRAME + largest(|function| function.frame_size).next_multiple_of(256);
        let end = result + largest(|function| function.result_size) + 256;
        space::map_with_shadow(FRAME..end)?;
        Ok(Self { functions, result, end })
    }

    /// Where the frame and the result lie.
    pub fn extent(&self) -> std::ops::Range<usize> {
        FRAME..self.end
    }
}

/// Runs the image's constructors.
pub extern "C" fn construct() {
    let world = world();
    // SAFETY: the export has this type.
    unsafe { std::mem::transmute::<usize, extern "C" fn()>(world.export(world.image.exports.construct))() }
}

/// Carries out the world's test.
pub extern "C" fn perform() {
    // SAFETY: the machine points this at a test that outlives the run.
    let test = unsafe { &*world().test };
    if world().loaded.constructs_each_run {
        construct();
    }
    for setting in &test.settings {
        let world = world();
        let source = &world.unit.sources[setting.source];
        match (source.kind, &setting.value) {
            (SourceKind::Global(global), value) => {
                let address = world.listed(world.image.exports.globals, global.index());
                world.unit.lay_over(&mut Native, source.shape, value, address as u64);
            }
            (SourceKind::StandardInput, Value::Choice(fails, content)) => {
                world.streams.set_input(*fails == 1, crate::scripts::packed(content));
            }
            (_, value) => world.scripts.set(world.run, setting.source, value),
        }
    }
    for (index, call) in test.calls.iter().enumerate().take(MAX_CALLS) {
        make(index, call);
    }
    if world().observer.is_some() {
        observe::look_for_leaks();
    }
}

#[inline(always)]
fn make(index: usize, call: &Call) {
    let world = world();
    let (unit, callable) = (world.unit, &world.plan.functions[call.function.index()]);
    let function = &unit.functions[call.function];
    let has_objects = callable.has_objects;
    if has_objects && !objects::admit(function, call) {
        return;
    }
    let (result, result_size) = (world.plan.result, callable.result_size);
    let first_block = world.heap.blocks.len();
    if let Some(spots) = &callable.numbers {
        for (spot, value) in spots.iter().zip(call.arguments.items()) {
            let raw = if let Value::Number(raw) = *value { raw } else { 0 };
            spot.write(Native.bytes(spot.address, spot.size), raw);
        }
    } else {
        space::fill(Native.bytes(FRAME as u64, callable.frame_size), 0);
        unit.lay_out(&mut Native, function.arguments, &call.arguments, FRAME as u64);
    }
    world.varargs.begin_call(index, callable.variadic);
    world.calls_made |= 1 << index;
    let observed = world.observer.is_some();
    if observed {
        observe::before_call(index, call, first_block);
    }
    control().soils = observed || world.layout != 0;
    if control().soils {
        fill_stack(world.garbage());
    }
    world.set_errno(world.left_errno);
    control().place = abi::NONE;
    let thunk = world.export(world.image.exports.calls[call.function.index()]);
    // SAFETY: the export has this type. What it then does is for the checks and the sandbox to catch.
    unsafe { std::mem::transmute::<usize, extern "C" fn(usize, usize)>(thunk)(FRAME, result) };
    crate::world::world().keep_errno();
    if has_objects {
        // SAFETY: the plan mapped room for the largest result.
        let born = objects::settle(function, call, unsafe { space::bytes(result, result_size) });
        crate::world::world().births |= u64::from(born) << index;
    }
    if observed {
        observe::after_call(call, result);
    }
}

/// Fills the stack below the caller's frame. No function can do it, as its own frame would lie there.
#[inline(always)]
fn fill_stack(byte: u8) {
    let start = (context::stack_pointer() - STACK_FILLED).max(STACK.start);
    // SAFETY: the caller makes calls, so it keeps nothing below its stack pointer.
    unsafe {
        std::arch::asm!(
            "mov rcx, rsp; sub rcx, rdi; rep stosb",
            inout("rdi") start => _, out("rcx") _, in("al") byte,
        );
    }
}
