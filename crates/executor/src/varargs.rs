//! Holds a variadic function to the arguments that its test really passes.

use casewright_instrument::abi::{VaKind, VaList};
use casewright_model::{Form, MAX_VARARGS, Number, RoutineId, ShapeId, Test, TypeKind, Unit, Value};

use crate::ending;
use crate::world::world;

#[derive(Default)]
pub struct Varargs {
    call: usize,
    /// The called function, if it is variadic, and its list once that has been started.
    routine: Option<RoutineId>,
    list: Option<VaList>,
    pub lacking: Option<Lacking>,
}

/// An argument that the code asked for and the test does not have.
#[derive(Clone, Copy)]
pub struct Lacking {
    call: usize,
    position: usize,
    choice: usize,
}

/// What the code wants of an argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Kind(u32),
    /// A pointer to a string.
    Text,
}

impl Varargs {
    #[inline(always)]
    pub fn begin_call(&mut self, call: usize, routine: Option<RoutineId>) {
        (self.call, self.routine, self.list) = (call, routine, None);
    }

    /// Whether this is the test's own list, or a copy of it.
    pub fn is_tests(&self, list: &VaList) -> bool {
        self.list.is_some_and(|start| start.reg_save_area == list.reg_save_area)
    }
}

pub extern "C" fn started(list: &VaList, routine: u32) {
    let varargs = &mut world().varargs;
    if varargs.routine == Some(RoutineId(routine)) {
        varargs.list.get_or_insert(*list);
    }
}

pub extern "C" fn reading(list: &VaList, kind: u32) {
    expect(list, Wanted::Kind(kind));
}

/// Ends the run if the list is the test's and its next argument is not as wanted.
pub fn expect(list: &VaList, wanted: Wanted) {
    let (unit, varargs) = (world().unit, &mut world().varargs);
    let Some(start) = varargs.list.filter(|_| varargs.is_tests(list)) else { return };
    // SAFETY: the test outlives its run.
    let call = &unsafe { &*world().test }.calls[varargs.call];
    let choices = choices_of(unit, unit.functions[call.function].arguments);
    let given = call.arguments.items().last().map_or(&[][..], Value::items);
    let position = list.taken_since(&start);
    if matches!(given.get(position), Some(&Value::Choice(choice, _)) if fits(unit, choices[choice as usize], wanted))
    {
        return;
    }
    let choice = choices.iter().position(|&choice| fits(unit, choice, wanted));
    let choice = choice.filter(|_| position <= given.len() && position < MAX_VARARGS);
    varargs.lacking = choice.map(|choice| Lacking { call: varargs.call, position, choice });
    ending::invalid();
}

fn choices_of(unit: &Unit, arguments: ShapeId) -> &[ShapeId] {
    match unit.shapes[arguments].members().last().map(|&last| &unit.shapes[last].form) {
        Some(Form::Varargs { choices }) => choices,
        _ => &[],
    }
}

fn fits(unit: &Unit, shape: ShapeId, wanted: Wanted) -> bool {
    let ty = unit.type_of(shape);
    let kind = match ty.kind {
        TypeKind::Number { number: Number::Float { .. }, .. } => VaKind::Double,
        TypeKind::Number { .. } if ty.size <= 4 => VaKind::Int,
        TypeKind::Number { .. } => VaKind::Long,
        _ => VaKind::Pointer,
    };
    match wanted {
        Wanted::Kind(wanted) => wanted == kind as u32,
        Wanted::Text => unit.shapes[shape].buffer().is_some_and(|buffer| buffer.terminated),
    }
}

impl Lacking {
    /// Puts the simplest such argument in its place.
    pub fn supply(self, unit: &Unit, test: &mut Test) -> bool {
        let call = &mut test.calls[self.call];
        let shape = choices_of(unit, unit.functions[call.function].arguments)[self.choice];
        let Some(Value::List(given)) = call.arguments.children_mut().last_mut() else { return false };
        given.resize(given.len().max(self.position + 1), Value::Unset);
        given[self.position] = Value::Choice(self.choice as u32, Box::new(unit.simplest_present(shape)));
        true
    }
}
