//! The functions that answer from a script, and how they are declared.

use casewright_model::{Effect, Extent, Field, Form, SourceKind, Stub, StubId, StubOrigin, TypeId};

use super::Builder;
use crate::syntax::{CType, Parsed, Signature};

/// A function that is to be stubbed.
pub struct Prototype<'a> {
    pub name: String,
    symbol: String,
    pub origin: StubOrigin,
    file: &'a Parsed,
    signature: &'a Signature,
    /// None for a callback.
    pub routine: Option<usize>,
}

impl<'a> Prototype<'a> {
    pub fn parameter(&self, at: usize) -> Option<CType<'a>> {
        self.signature.parameters.get(at).map(|&ty| self.file.ty(ty))
    }

    pub fn parameter_count(&self) -> usize {
        self.signature.parameters.len()
    }
}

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
    pub fn stub_type(&mut self, ty: CType<'a>) -> Option<(CType<'a>, TypeId)> {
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
}

/// The system's parameter names, once their underscores are gone, may be words of C or C++.
fn is_keyword(name: &str) -> bool {
    let keywords = "new delete class template this private public operator namespace try default char int long \
        short signed unsigned float double const if else for do while case switch return register static extern";
    keywords.split_whitespace().any(|keyword| keyword == name)
        || name.starts_with(|letter: char| letter.is_ascii_digit())
}
