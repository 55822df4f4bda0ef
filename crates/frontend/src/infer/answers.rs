//! What a stub's answer may be: its result, and what it leaves behind its pointers.

use casewright_model::{Buffer, Effect, Extent, Field, Form, Padding, Pointer, ShapeId, StubOrigin};

use super::Builder;
use super::shapes::Scope;
use super::stubs::Prototype;
use super::ties::Tie;
use super::wanted::Wanted;
use crate::flow::{Slot, Uses};
use crate::libc::{self, HIGHEST_ERRNO};
use crate::names::Words;
use crate::syntax::CType;

/// Words in the name of a function that only reads the bytes which it is given.
const SENDS: &str = "write pwrite send sendto out put emit print log transmit";

/// One member of a stub's answer.
type Part = (String, ShapeId, Effect);

impl<'a> Builder<'_, 'a> {
    pub fn answer(
        &mut self,
        prototype: &Prototype<'a>,
        result: CType<'a>,
        parameters: &[Field],
    ) -> Vec<Part> {
        let declaration = prototype.routine.map(|routine| self.linked.routines[routine].declaration);
        if declaration.is_some_and(|declaration| declaration.never_returns) {
            let int = self.types.int();
            return vec![("status".into(), self.ranged(int, 1, 1), Effect::Exit)];
        }
        let mut parts: Vec<Part> =
            (0..parameters.len()).filter_map(|at| self.output(prototype, result, parameters, at)).collect();
        if !result.is_void() {
            let (shape, effect) = self.result(prototype, result, &parts);
            parts.insert(0, ("result".into(), shape, effect));
        }
        self.tie_handed_buffer(&parts);
        let can_fail = result.is_signed() || result.pointee().is_some();
        let never_fails = libc::result_range(&prototype.name).is_some_and(|(low, _)| low >= 0);
        if prototype.origin == StubOrigin::System && can_fail && !never_fails && self.linked.reads_errno() {
            let int = self.types.int();
            parts.push(("error".into(), self.ranged(int, 0, HIGHEST_ERRNO), Effect::Errno));
        }
        parts
    }

    /// A function that hands out a buffer says how long it is, through a parameter or by its result.
    fn tie_handed_buffer(&mut self, parts: &[Part]) {
        let shapes = &mut self.unit.shapes;
        let is_count = |at: &usize| {
            let (name, shape, _) = &parts[*at];
            let is_unsigned =
                shapes[*shape].domain().is_some_and(|domain| domain.low == 0 && domain.number.bits() > 8);
            shapes[*shape].domain().is_some_and(|domain| !domain.number.is_float())
                && (Words::of(name).is_length() || is_unsigned)
        };
        let Some(length) = (0..parts.len()).rfind(is_count) else { return };
        for &(_, shape, effect) in parts {
            if let (Form::Pointer(pointer), false) =
                (&shapes[shape].form, matches!(effect, Effect::Fill { .. }))
                && shapes[pointer.buffer.element].domain().is_some()
            {
                let buffer = Buffer {
                    extent: Extent::Tied { lengths: vec![length], in_bytes: false },
                    terminated: false,
                    ..pointer.buffer
                };
                shapes[shape].form = Form::Pointer(Pointer { buffer, nullable: false, ..*pointer });
            }
        }
    }

    fn result(
        &mut self,
        prototype: &Prototype<'a>,
        result: CType<'a>,
        outputs: &[Part],
    ) -> (ShapeId, Effect) {
        let (ty, is_system) = (self.type_id(result), prototype.origin == StubOrigin::System);
        let slot = prototype.routine.map(|routine| self.flow.result(routine));
        for &(.., effect) in outputs {
            let (Effect::Store { parameter } | Effect::Fill { parameter, .. }) = effect else { continue };
            if prototype.parameter(parameter).is_some_and(|ty| ty.same_as(result)) {
                let may_fail = slot.is_none_or(|slot| self.flow.tolerates_null(slot, self.everything));
                let boolean = self.types.boolean();
                return (self.ranged(boolean, 0, may_fail.into()), Effect::ReturnParameter { parameter });
            }
        }
        let at_most = self.transfer_limit(prototype, result);
        let range = match libc::result_range(&prototype.name).filter(|_| is_system) {
            None if at_most.is_some() || (is_system && result.is_quantity() && result.is_signed()) => {
                Some((-1, i128::MAX))
            }
            range => range.filter(|_| result.is_integer()),
        };
        let shape = match range {
            Some((low, high)) => self.ranged(ty, low, high),
            None => self.answer_shape(result, slot),
        };
        // Each call gets a copy of what the code writes to, in the emitted test as in the search.
        if let Form::Pointer(pointer) = &mut self.unit.shapes[shape].form {
            pointer.heap |= self.flow.uses(slot).contains(Uses::WRITTEN);
        }
        (shape, Effect::Return { at_most })
    }

    /// The parameter that bounds the result of a function like `read` or `write`.
    fn transfer_limit(&self, prototype: &Prototype<'a>, result: CType) -> Option<usize> {
        let transfers = Words::of(&prototype.name).mentions("read write recv receive send getrandom");
        let is_count = result.is_quantity() && result.data().size >= 4;
        (0..prototype.parameter_count())
            .find_map(|at| self.limit_of(prototype, at))
            .filter(|_| transfers && is_count)
    }

    /// The length that follows a parameter which points to bytes.
    fn limit_of(&self, prototype: &Prototype<'a>, at: usize) -> Option<usize> {
        let (pointer, next) = (prototype.parameter(at)?, prototype.parameter(at + 1)?);
        let name = prototype.routine.map_or("", |routine| self.linked.parameter_name(routine, at + 1));
        let is_context = name.is_empty() && at == 0 && pointer.is_void_pointer();
        let is_length = next.is_quantity() && (Words::of(name).is_length() || name.is_empty()) && !is_context;
        (pointer.pointee()?.is_byte() && is_length).then_some(at + 1)
    }

    fn output(
        &mut self,
        prototype: &Prototype<'a>,
        result: CType<'a>,
        parameters: &[Field],
        at: usize,
    ) -> Option<Part> {
        let ty = prototype.parameter(at)?;
        let to = ty.pointee().filter(|to| !to.is_const() && !to.is_file() && !ty.is_va_list())?;
        let name = parameters[at].name.clone();
        if let Some(limit) = self.limit_of(prototype, at) {
            // `mmap` and its kin take the address of memory, and leave its content alone.
            let is_mapping = prototype.origin == StubOrigin::System && name == "addr";
            if is_mapping || Words::of(&prototype.name).has(SENDS) {
                return None;
            }
            let padding = match self.transfer_limit(prototype, result) {
                Some(bound) if bound == limit && prototype.origin == StubOrigin::System => {
                    Padding::UpToResult
                }
                Some(bound) if bound == limit => Padding::UpToResultOrLimit,
                _ => Padding::None,
            };
            return Some((name, self.any_bytes(to), Effect::Fill { parameter: at, limit, padding }));
        }
        let is_given = match prototype.routine {
            Some(routine) => {
                let known =
                    self.linked.routines[routine].known.filter(|_| prototype.origin == StubOrigin::System);
                known.is_some_and(|known| known.parameters.as_bytes().get(at) == Some(&b'o'))
                    || self.flow.is_given_variable(self.flow.local(routine, at))
            }
            None => {
                ty.same_as(result)
                    || to.pointee().is_some_and(|inner| inner.is_byte() && !inner.is_void())
                    || (to.numeric().is_some() && !to.is_byte())
            }
        };
        let is_run = parameters.get(at + 1).is_some_and(|next| Words::of(&next.name).is_length());
        let is_number =
            to.numeric().is_some() && !to.is_byte() && !is_run && prototype.origin != StubOrigin::System;
        let is_lock = to.record().is_some_and(|record| record.spelling.starts_with("pthread_"));
        if !(is_given || is_number) || is_lock || to.is_array() || to.data().size == 0 {
            return None;
        }
        let to = self.stub_type(to)?.0;
        Some((name, self.answer_shape(to, None), Effect::Store { parameter: at }))
    }

    /// A pointer to any number of bytes of this type.
    fn any_bytes(&mut self, of: CType<'a>) -> ShapeId {
        let byte = if of.is_void() { self.types.byte() } else { self.type_id(of) };
        let element = self.ranged(byte, i128::MIN, i128::MAX);
        let ty = self.types.pointer(byte, true);
        let pointer = Pointer {
            buffer: Buffer { element, extent: Extent::Free, terminated: false, output: false },
            nullable: false,
            links: false,
            heap: false,
            address_matters: false,
            may_alias: None,
            may_point_back: false,
        };
        self.add_shape(ty, Form::Pointer(pointer), false)
    }

    fn answer_shape(&mut self, ty: CType<'a>, slot: Option<Slot>) -> ShapeId {
        let is_text =
            ty.pointee().is_some_and(CType::is_character) && !self.flow.uses(slot).contains(Uses::WRITTEN);
        let wanted = Wanted {
            tie: if is_text { Tie::Text } else { Tie::None },
            depth: 1,
            ..Wanted::new("", ty, slot)
        };
        self.shape(&mut Scope::new(self.everything), &wanted)
    }
}
