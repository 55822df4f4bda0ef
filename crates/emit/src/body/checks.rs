//! What was observed, as assertions.

use casewright_model::{
    CallOutcome, Check, Event, Expected, Extent, Form, Function, Location, MOST_ASSERTED_EVENTS,
    MOST_ASSERTED_FLOATS, MOST_EVENTS, MOST_RECORDED_ARGUMENTS, Number, Root, ShapeId, Step, StubId, Type,
    TypeId, TypeKind, Unit, libm_tolerance,
};

use super::{Body, advanced, dereference, element_of, member_of, operand};
use crate::c::declare::declare;
use crate::c::{array, number, text};
use crate::stubs::is_recorded;

/// An array that would take more items than this to write is checked by its digest.
const LONGEST_ARRAY: usize = 160;

pub struct Argument {
    pub text: String,
    pub shape: ShapeId,
}

/// A call that has been written.
pub struct Made<'a> {
    pub function: &'a Function,
    pub arguments: Vec<Argument>,
    pub result: Option<String>,
}

/// How far a location has been followed. The shape knows what a `void *` really points to.
struct Reached {
    text: String,
    ty: TypeId,
    shape: Option<ShapeId>,
}

fn find_member(
    unit: &Unit,
    ty: TypeId,
    shape: Option<ShapeId>,
    name: &str,
) -> Option<(TypeId, Option<ShapeId>)> {
    unit.types[ty].fields().iter().enumerate().find_map(|(at, field)| {
        let shape = shape.and_then(|shape| unit.shapes[shape].members().get(at).copied());
        if field.name.is_empty() {
            find_member(unit, field.ty, shape, name)
        } else {
            (field.name == name).then_some((field.ty, shape))
        }
    })
}

fn tolerance(number: Number) -> String {
    format!("{:e}", libm_tolerance(number))
}

fn digest(bytes: &[u8]) -> u32 {
    bytes.iter().fold(2_166_136_261, |digest, &byte| (digest ^ u32::from(byte)).wrapping_mul(16_777_619))
}

/// Checks convert what they are given, and hold any NaN equal to any other.
fn expected_literal(ty: &Type, number: Number, raw: u128) -> String {
    if number.is_float() && number.to_f64(raw).is_nan() {
        return "NAN".into();
    }
    let literal = number::literal(ty, number, raw);
    let is_suffixed = !number.is_float() && literal.starts_with('-');
    if is_suffixed { literal.trim_end_matches('L').into() } else { literal }
}

impl Body<'_> {
    /// An expression for the location, whose type is `last` if that is known.
    pub(super) fn locate(&self, made: &Made, location: &Location, last: Option<TypeId>) -> Option<String> {
        let unit = self.context.unit;
        let mut reached = match location.root {
            Root::Errno => return Some("ERRNO".into()),
            Root::Opened(at) => return Some(format!("OPENED({})", at + 1)),
            Root::Result => Reached { text: made.result.clone()?, ty: made.function.result, shape: None },
            Root::Global(id) => {
                Reached { text: self.context.global_name(id), ty: unit.globals[id].ty, shape: None }
            }
            Root::Argument(at) => {
                let Argument { text, shape } = made.arguments.get(at)?;
                Reached { text: text.clone(), ty: unit.shapes[*shape].ty, shape: Some(*shape) }
            }
        };
        for (at, step) in location.steps.iter().enumerate() {
            let next = location.steps.get(at + 1);
            reached = match step {
                Step::Member(name) => {
                    let (ty, shape) = find_member(unit, reached.ty, reached.shape, name)?;
                    Reached { text: member_of(&reached.text, name), ty, shape }
                }
                Step::Back(count) => Reached { text: format!("{} - {count}", reached.text), ..reached },
                Step::Index(index) => {
                    let is_variable = at == 0 && matches!(location.root, Root::Argument(_));
                    self.index(reached, *index, is_variable, last.filter(|_| next.is_none()))?
                }
            };
        }
        Some(reached.text)
    }

    /// A variable that the test declared has the type of its elements, whatever the slot's type is.
    fn index(
        &self,
        from: Reached,
        index: usize,
        is_variable: bool,
        wanted: Option<TypeId>,
    ) -> Option<Reached> {
        let unit = self.context.unit;
        let (TypeKind::Pointer { to: declared, .. } | TypeKind::Array { of: declared, .. }) =
            unit.types[from.ty].kind
        else {
            return None;
        };
        let (ty, shape) =
            match from.shape.map(|shape| (&unit.shapes[shape].form, unit.shapes[shape].buffer())) {
                Some((_, Some(buffer))) => (unit.shapes[buffer.element].ty, Some(buffer.element)),
                Some((&Form::Object { resource, by_address: true, .. }, _)) => {
                    (unit.resources[resource].ty, unit.resources[resource].public)
                }
                _ if unit.types[declared].size == 0 => (wanted?, None),
                _ => (declared, None),
            };
        // Through a union, a block may have been reached by another member than the one that was set.
        let (ty, shape) = match wanted {
            Some(wanted) if !unit.same_type(wanted, ty) => (wanted, None),
            _ => (ty, shape),
        };
        let is_typed = ty == declared || (is_variable && shape.is_some()) || from.text.starts_with('&');
        let pointer = if is_typed {
            from.text
        } else {
            format!("({}){}", declare(&unit.types[ty].spelling, "*"), operand(&from.text))
        };
        let buffer = from.shape.and_then(|shape| unit.shapes[shape].buffer());
        let is_array = matches!(unit.types[from.ty].kind, TypeKind::Array { .. })
            || buffer.is_some_and(|buffer| !matches!(buffer.extent, Extent::One | Extent::Fixed(1)));
        let is_single = index == 0 && (pointer.starts_with('&') || !is_array);
        Some(Reached {
            text: if is_single { dereference(&pointer) } else { element_of(&pointer, index) },
            ty,
            shape,
        })
    }

    /// None if C has no way to say it.
    pub(super) fn assertion(&self, made: &Made, check: &Check) -> Option<String> {
        let unit = self.context.unit;
        let (actual, ty) = (self.locate(made, &check.location, Some(check.ty))?, &unit.types[check.ty]);
        Some(match &check.expected {
            &Expected::Number(raw) => {
                let number = ty.number()?;
                let error = self.error_name(raw).filter(|_| check.location.root == Root::Errno);
                let expected = error.unwrap_or_else(|| expected_literal(ty, number, raw));
                let value = number.to_f64(raw);
                match number {
                    Number::BOOL => format!("CHECK({}{actual});", if raw == 0 { "!" } else { "" }),
                    Number::Float { bits: 128 } if value.is_nan() => {
                        format!("CHECK(__builtin_isnan({actual}));")
                    }
                    _ if number.bits() > 80 => format!("CHECK({actual} == {expected});"),
                    Number::Int { .. } => format!("CHECK_EQ({actual}, {expected});"),
                    _ if made.function.uses_libm && value.is_finite() && value != 0.0 => {
                        format!("CHECK_NEAR({actual}, {expected}, {});", tolerance(number))
                    }
                    _ => format!("CHECK_FLOAT({actual}, {expected});"),
                }
            }
            Expected::Null => format!("CHECK({actual} == NULL);"),
            Expected::NotNull => format!("CHECK({actual} != NULL);"),
            Expected::Text(bytes) if bytes.len() > 8 * LONGEST_ARRAY => {
                format!(
                    "CHECK_DIGEST({actual}, {}, {:#010x});",
                    bytes.len() + 1,
                    digest(&[bytes, &[0][..]].concat())
                )
            }
            Expected::Text(bytes) => format!("CHECK_TEXT({actual}, {});", text::string(bytes)),
            Expected::Elements { element, bytes } => {
                elements(&actual, &unit.types[*element], bytes, made.function.uses_libm)?
            }
            &Expected::Within { calls_back, argument, offset } => {
                let earlier = self.earlier_arguments.iter().chain([&made.arguments]).nth_back(calls_back)?;
                self.within(&actual, ty, earlier.get(argument)?, offset)
            }
            Expected::Written(bytes) => format!("CHECK_WRITTEN({actual}, {});", text::string(bytes)),
        })
    }

    fn within(&self, actual: &str, ty: &Type, argument: &Argument, offset: usize) -> String {
        let unit = self.context.unit;
        let element = unit.shapes[argument.shape].buffer().map(|buffer| unit.type_of(buffer.element));
        let comparable = |element: &&Type| {
            let pointee = ty.pointee().map(|pointee| &unit.types[pointee]);
            offset.is_multiple_of(element.size.max(1))
                && pointee.is_some_and(|pointee| {
                    matches!(pointee.kind, TypeKind::Void) || pointee.spelling == element.spelling
                })
        };
        match element.filter(comparable) {
            Some(element) => {
                format!("CHECK({actual} == {});", advanced(&argument.text, offset / element.size.max(1)))
            }
            None => format!(
                "CHECK((char *){actual} == {});",
                advanced(&format!("(char *){}", operand(&argument.text)), offset)
            ),
        }
    }

    /// Writes what must be said before the call, and gives the statements that close it.
    pub(super) fn expect_events(&mut self, outcome: &CallOutcome) -> Vec<String> {
        let (mut expected, mut printed) = (Vec::new(), Vec::new());
        for event in &outcome.events {
            match event {
                Event::Stub { stub, arguments } => expected.push(self.expected_call(*stub, arguments)),
                Event::RegisterWrite { address, value, .. } => {
                    expected.push(format!("EXPECT_REGISTER_WRITE({address:#x}, {value:#x});"));
                }
                // The script's answers and the result already tell what was read.
                Event::RegisterRead { .. } => {}
                Event::Printed(bytes) => printed.extend(bytes),
            }
        }
        let (mut closing, is_cut) = (Vec::new(), outcome.events.len() >= MOST_EVENTS);
        if !expected.is_empty() {
            let is_whole = !is_cut && expected.len() <= MOST_ASSERTED_EVENTS;
            self.statements.extend(expected.into_iter().take(MOST_ASSERTED_EVENTS));
            let text = if is_whole { "CHECK_CALLS();" } else { "CHECK_FIRST_CALLS();" };
            closing.push(text.into());
        }
        if !printed.is_empty() && !is_cut {
            if self.has_unchecked_calls {
                self.push("FORGET_PRINTED();".into());
            }
            closing.push(format!("CHECK_PRINTED({});", text::string(&printed)));
        }
        self.has_unchecked_calls = printed.is_empty() || is_cut;
        closing
    }

    fn expected_call(&self, id: StubId, arguments: &[Option<Expected>]) -> String {
        let unit = self.context.unit;
        let mut list = vec![self.context.stubs[id.index()].label.clone()];
        for (parameter, expected) in
            unit.stubs[id].parameters.iter().zip(arguments).take(MOST_RECORDED_ARGUMENTS)
        {
            let ty = &unit.types[parameter.ty];
            list.push(match (expected, ty.number()) {
                _ if !is_recorded(ty) => "ANY_VALUE".into(),
                (&Some(Expected::Number(raw)), Some(number)) => expected_literal(ty, number, raw),
                (Some(Expected::Null), _) => "NULL".into(),
                (Some(Expected::NotNull), _) => "NOT_NULL".into(),
                (Some(Expected::Text(bytes)), _) => text::string(bytes),
                _ => "ANY_VALUE".into(),
            });
        }
        format!("EXPECT_CALL({});", list.join(", "))
    }
}

fn elements(actual: &str, element: &Type, bytes: &[u8], uses_libm: bool) -> Option<String> {
    let (size, number) = (element.size.max(1), element.number().unwrap_or(Number::BYTE));
    let is_near = number.is_float() && uses_libm;
    if bytes.is_empty() {
        return None;
    }
    // The digest would see a long double's padding and the sign of a NaN.
    let bytes =
        if number.is_float() { &bytes[..bytes.len().min(MOST_ASSERTED_FLOATS * size)] } else { bytes };
    if array::entries(bytes, size).len() > LONGEST_ARRAY {
        return Some(format!("CHECK_DIGEST({actual}, {}, {:#010x});", bytes.len(), digest(bytes)));
    }
    let spelling = if element.number().is_some() { &element.spelling } else { "unsigned char" };
    let ty = declare(
        Some(spelling).filter(|spelling| !spelling.is_empty())?,
        &format!("[{}]", bytes.len() / size),
    );
    let values = array::initialiser(element, bytes);
    Some(if is_near {
        format!("CHECK_ARRAY_NEAR({actual}, {}, {ty}, {values});", tolerance(number))
    } else {
        format!("CHECK_ARRAY({actual}, {ty}, {values});")
    })
}
