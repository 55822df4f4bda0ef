//! Stubs, and what their answers may be.

use casewright_model::{
    Buffer, Domain, Effect, Extent, Field, Form, Number, Padding, Pointer, ShapeId, SourceKind, Stub, StubId,
    StubOrigin, TypeId,
};

use super::Builder;
use super::shapes::Scope;
use super::ties::Tie;
use super::wanted::Wanted;
use crate::flow::Slot;
use crate::libc;
use crate::names::Words;
use crate::syntax::{CType, Signature};

const HIGHEST_ERRNO: i128 = 133;

/// A function that is to be stubbed.
struct Prototype<'a> {
    name: String,
    symbol: String,
    origin: StubOrigin,
    file: &'a crate::Parsed,
    signature: &'a Signature,
    /// None for a callback.
    routine: Option<usize>,
}

/// One member of a stub's answer.
type Part = (String, ShapeId, Effect);

impl<'a> Builder<'_, 'a> {
    pub fn add_stubs(&mut self) {
        let linked = self.linked;
        for id in linked.live.ones().filter(|&id| linked.routines[id].needs_stub()) {
            let routine = &linked.routines[id];
            let Some(signature) = linked.signature(id) else { continue };
            let origin = match routine.declaration {
                declaration if declaration.defined => StubOrigin::Replaced,
                declaration if declaration.in_system_header || routine.known.is_some() => StubOrigin::System,
                _ => StubOrigin::Undefined,
            };
            let (name, symbol) = (routine.name().to_owned(), routine.declaration.symbol.clone());
            match self.stub(Prototype {
                name,
                symbol,
                origin,
                file: linked.declared(id).0,
                signature,
                routine: Some(id),
            }) {
                Some(stub) => _ = self.stub_ids.insert(id, stub),
                None => self.unit.notes.push(format!(
                    "{} has no stub, because it takes or returns a type that the file under test cannot name",
                    routine.name()
                )),
            }
        }
    }

    pub fn callback_stub(&mut self, name: &'a str, function: CType<'a>) -> Option<StubId> {
        if let Some(&(.., known)) =
            self.callback_stubs.iter().find(|(known, ty, _)| *known == name && ty.same_as(function))
        {
            return known;
        }
        // A callback may return or store further callbacks; those get none.
        let at = self.callback_stubs.len();
        self.callback_stubs.push((name, function, None));
        let symbol = self.free_name(&format!(
            "{}_stub",
            if name.is_empty() { "callback" } else { name.trim_matches('_') }
        ));
        let (origin, file, signature) = (StubOrigin::Callback, function.file, function.signature()?);
        self.callback_stubs[at].2 =
            self.stub(Prototype { name: symbol.clone(), symbol, origin, file, signature, routine: None });
        self.callback_stubs[at].2
    }

    /// The type as a stub's definition can write it.
    fn stub_type(&mut self, ty: CType<'a>) -> Option<(CType<'a>, TypeId)> {
        let ty = if ty.record().is_some() { self.linked.visible_type(ty)? } else { ty };
        let id = self.type_id(ty);
        (!self.types.list[id].spelling.is_empty()).then_some((ty, id))
    }

    fn stub(&mut self, prototype: Prototype<'a>) -> Option<StubId> {
        let Prototype { file, signature, routine, .. } = prototype;
        let (result, result_id) = self.stub_type(file.ty(signature.result))?;
        let mut parameters: Vec<Field> = Vec::new();
        for (at, &ty) in signature.parameters.iter().enumerate() {
            let name =
                routine.map_or("", |routine| self.linked.parameter_name(routine, at)).trim_start_matches('_');
            let is_usable = !name.is_empty() && !self.unit.taken_names.contains(name) && !is_keyword(name);
            let name = if is_usable { name.to_owned() } else { format!("argument{}", at + 1) };
            parameters.push(Field {
                name,
                ty: self.stub_type(file.ty(ty))?.1,
                bit_offset: 0,
                bit_width: None,
            });
        }
        let parts = self.answer(&prototype, result, &parameters);
        let ty = self
            .types
            .record(parts.iter().map(|(name, shape, _)| (name.clone(), self.unit.shapes[*shape].ty)));
        let members = parts.iter().map(|&(_, shape, _)| shape).collect();
        let answer = self.add_shape(ty, Form::Record { members, overlay: false }, false);
        let effects: Vec<Effect> = parts.into_iter().map(|(.., effect)| effect).collect();
        let (id, is_scripted) =
            (StubId::new(self.unit.stubs.len()), effects.iter().any(|&effect| effect != Effect::Exit));
        let Prototype { name, symbol, origin, .. } = prototype;
        let replaced = routine.filter(|_| origin == StubOrigin::Replaced);
        let pure = routine.is_some_and(|routine| self.linked.routines[routine].declaration.pure);
        self.unit.stubs.push(Stub {
            name,
            symbol,
            origin,
            defined_on: replaced.map(|routine| self.linked.routines[routine].declaration.line),
            parameters,
            variadic: signature.variadic,
            pure,
            result: result_id,
            answer,
            effects,
        });
        if is_scripted {
            let script = self.script(answer);
            if let (true, Form::Array(answers)) = (pure, &mut self.unit.shapes[script].form) {
                answers.extent = Extent::Fixed(1);
            }
            self.add_source(SourceKind::Stub(id), script);
        }
        Some(id)
    }

    /// Any number of values of one shape.
    pub fn script(&mut self, element: ShapeId) -> ShapeId {
        let ty = self.types.array(self.unit.shapes[element].ty, 0);
        self.add_shape(
            ty,
            Form::Array(Buffer { element, extent: Extent::Free, terminated: false, output: false }),
            false,
        )
    }

    pub fn ranged(&mut self, ty: TypeId, low: i128, high: i128) -> ShapeId {
        let full = Domain::full(self.types.list[ty].number().unwrap_or(Number::BYTE));
        self.add_shape(
            ty,
            Form::Number(Domain { low: low.max(full.low), high: high.min(full.high), ..full }),
            false,
        )
    }

    fn answer(&mut self, prototype: &Prototype<'a>, result: CType<'a>, parameters: &[Field]) -> Vec<Part> {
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
            if prototype.file.ty(prototype.signature.parameters[parameter]).same_as(result) {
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
            pointer.heap |= self.flow.uses(slot).contains(crate::flow::Uses::WRITTEN);
        }
        (shape, Effect::Return { at_most })
    }

    /// The parameter that bounds the result of a function like `read` or `write`.
    fn transfer_limit(&self, prototype: &Prototype<'a>, result: CType) -> Option<usize> {
        let transfers = Words::of(&prototype.name).mentions("read write recv receive send getrandom");
        let is_count = result.is_quantity() && result.data().size >= 4;
        (0..prototype.signature.parameters.len())
            .find_map(|at| self.limit_of(prototype, at))
            .filter(|_| transfers && is_count)
    }

    /// The length that follows a parameter which points to bytes.
    fn limit_of(&self, prototype: &Prototype<'a>, at: usize) -> Option<usize> {
        let types = &prototype.signature.parameters;
        let (pointer, next) = (prototype.file.ty(types[at]), prototype.file.ty(*types.get(at + 1)?));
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
        let ty = prototype.file.ty(prototype.signature.parameters[at]);
        let to = ty.pointee().filter(|to| !to.is_const() && !to.is_file() && !ty.is_va_list())?;
        let name = parameters[at].name.clone();
        if let Some(limit) = self.limit_of(prototype, at) {
            // `mmap` and its kin take the address of memory, and leave its content alone.
            let is_mapping = prototype.origin == StubOrigin::System && name == "addr";
            if is_mapping
                || Words::of(&prototype.name).has("write pwrite send sendto out put emit print log transmit")
            {
                return None;
            }
            let byte = if to.is_void() { self.types.byte() } else { self.type_id(to) };
            let element = self.ranged(byte, i128::MIN, i128::MAX);
            let (ty, buffer) = (
                self.types.pointer(byte, true),
                Buffer { element, extent: Extent::Free, terminated: false, output: false },
            );
            let pointer = Pointer {
                buffer,
                nullable: false,
                links: false,
                heap: false,
                address_matters: false,
                may_alias: None,
                may_point_back: false,
            };
            let padding = match self.transfer_limit(prototype, result) {
                Some(bound) if bound == limit && prototype.origin == StubOrigin::System => {
                    Padding::UpToResult
                }
                Some(bound) if bound == limit => Padding::UpToResultOrLimit,
                _ => Padding::None,
            };
            return Some((
                name,
                self.add_shape(ty, Form::Pointer(pointer), false),
                Effect::Fill { parameter: at, limit, padding },
            ));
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

    fn answer_shape(&mut self, ty: CType<'a>, slot: Option<Slot>) -> ShapeId {
        let is_text = ty.pointee().is_some_and(CType::is_character)
            && !self.flow.uses(slot).contains(crate::flow::Uses::WRITTEN);
        let wanted = Wanted {
            tie: if is_text { Tie::Text } else { Tie::None },
            depth: 1,
            ..Wanted::new("", ty, slot)
        };
        self.shape(&mut Scope::new(self.everything), &wanted)
    }
}

/// The system's parameter names, once their underscores are gone, may be words of C or C++.
fn is_keyword(name: &str) -> bool {
    let keywords = "new delete class template this private public operator namespace try default char int long \
        short signed unsigned float double const if else for do while case switch return register static extern";
    keywords.split_whitespace().any(|keyword| keyword == name)
        || name.starts_with(|letter: char| letter.is_ascii_digit())
}
