//! Each function as a test calls it.

use casewright_model::{Form, Function, MAX_VARARGS, Role, ShapeId, StubId, Success, TypeKind};

use super::shapes::Scope;
use super::ties::{Sibling, Tie};
use super::wanted::Wanted;
use super::{Builder, assumptions, success};
use crate::flow::precondition_lines;
use crate::libc::Class;
use crate::names::{self, Words};
use crate::syntax::CType;

/// One way of calling a routine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variant {
    pub routine: usize,
    pub entry: bool,
    pub forced: bool,
    /// Objects are filled by hand, as plain data.
    pub by_hand: bool,
}

impl<'a> Builder<'_, 'a> {
    /// Adds the function, and returns the stubs that it may be given as callbacks.
    pub fn add_function(&mut self, variant: Variant) -> Vec<StubId> {
        let (linked, Variant { routine, entry, forced, by_hand }) = (self.linked, variant);
        let reach = &self.reaches[&routine];
        let (name, mut scope) = (linked.routines[routine].name(), Scope::new(reach));
        let (arguments, makes) = self.arguments(&mut scope, routine, by_hand);
        let returns_new =
            self.objects.returned_by(routine).filter(|_| !by_hand).map(|plan| self.resource(plan));
        let writes_statics = (0..linked.statics.len()).any(|index| reach.writes(self.flow.of_static(index)));
        let is_set_up = Words::of(name).has(names::INITIALISES)
            || Words::of(name).has("setup start open begin configure");
        let mut function = Function {
            name: name.to_owned(),
            line: linked.routines[routine].declaration.line,
            arguments,
            result: self.types.convert(linked.result(routine)),
            returns_new,
            success: if makes { success::of(linked, routine) } else { Success::Always },
            entry,
            forced: forced
                || self.helpers.contains(routine)
                || (scope.fills_state && returns_new.is_none() && !makes),
            prepares: (writes_statics && is_set_up && !forced) || self.options.hints.sets_up(name),
            foreign: linked.routines[routine].file > 0,
            manner: Words::of(name).manner(),
            sources: self.sources_of(&scope),
            affected_by: Vec::new(),
            must_precede: Vec::new(),
            must_follow: Vec::new(),
            uses_libm: reach
                .routines
                .ones()
                .any(|callee| linked.routines[callee].class() == Some(Class::Maths)),
            precondition_lines: precondition_lines(linked, routine),
            assumptions: Vec::new(),
        };
        function.assumptions = assumptions::of(self, &function);
        self.unit.functions.push(function);
        self.origins.functions.push(routine);
        scope.callback_stubs
    }

    /// The record of the arguments, and whether the call makes one of them.
    fn arguments(&mut self, scope: &mut Scope<'_, 'a>, routine: usize, by_hand: bool) -> (ShapeId, bool) {
        let (file, declaration) = self.linked.declared(routine);
        let definition = self.linked.routines[routine].declaration;
        let mut bindings = vec![None; declaration.parameters.len()];
        if !by_hand {
            self.objects.bindings(routine).for_each(|(at, binding)| bindings[at] = Some(binding));
        }
        let sibling = |(at, parameter): (usize, &'a crate::syntax::Parameter)| Sibling {
            name: match (declaration.name.as_str(), at) {
                ("main", 1) => "argv",
                _ => self.linked.parameter_name(routine, at),
            },
            ty: file.ty(parameter.ty),
            slot: self.flow.local(routine, at),
            declared: definition.parameters.get(at).unwrap_or(parameter).declared.clone(),
            is_object: bindings[at].is_some(),
        };
        let siblings: Vec<Sibling> = declaration.parameters.iter().enumerate().map(sibling).collect();
        let wants = self.wants(&siblings, true, self.options.hints.for_function(&declaration.name));
        let mut members = Vec::new();
        for (wanted, binding) in wants.iter().zip(&bindings) {
            let shape = match binding {
                Some(binding) => {
                    let tolerant =
                        || wanted.slot.is_some_and(|slot| self.flow.tolerates_null(slot, scope.reach));
                    let (nullable, role, by_address) =
                        (wanted.nullable.unwrap_or_else(tolerant), binding.role, binding.by_address);
                    let form =
                        Form::Object { resource: self.resource(binding.plan), role, by_address, nullable };
                    let ty = self.types.convert(wanted.ty);
                    self.add_shape(ty, form, false)
                }
                None => self.shape(scope, wanted),
            };
            members.push(shape);
        }
        let name = |(at, sibling): (usize, &Sibling)| {
            if sibling.name.is_empty() { format!("argument{}", at + 1) } else { sibling.name.to_owned() }
        };
        let mut names: Vec<String> = siblings.iter().enumerate().map(name).collect();
        if self.linked.signature(routine).is_some_and(|signature| signature.variadic) {
            names.push("...".into());
            members.push(self.varargs(scope));
        }
        let ty = self
            .types
            .record(names.into_iter().zip(members.iter().map(|&member| self.unit.shapes[member].ty)));
        let makes = bindings.iter().flatten().any(|binding| binding.role == Role::Makes);
        (self.add_shape(ty, Form::Record { members, overlay: false }, false), makes)
    }

    /// One choice for each type that the code takes with `va_arg`.
    fn varargs(&mut self, scope: &mut Scope<'_, 'a>) -> ShapeId {
        const SLOT_BYTES: usize = 8;
        let mut taken: Vec<(CType, _)> = Vec::new();
        for &(ty, slot) in self.flow.facts_in(scope.reach).flat_map(|facts| &facts.va_args) {
            let fits = ty.pointee().is_some() || (ty.numeric().is_some() && ty.data().size <= SLOT_BYTES);
            if fits && taken.iter().all(|(known, _)| !known.same_as(ty)) {
                taken.push((ty, slot));
            }
        }
        // A run cannot tell one pointer from another. So no code may be read as text, and no struct as
        // another, whose functions would then be called by the wrong type.
        let has_text = taken.iter().any(|(ty, _)| ty.pointee().is_some_and(CType::is_character));
        let records = taken.iter().filter(|(ty, _)| ty.pointed_record().is_some()).count();
        taken.retain(|(ty, _)| {
            !(has_text && ty.is_function_pointer() || records > 1 && ty.pointed_record().is_some())
        });
        let choice = |(ty, slot): (CType<'a>, _)| {
            let is_text = ty.pointee().is_some_and(|to| to.is_character() && to.is_const());
            self.shape(
                scope,
                &Wanted {
                    tie: if is_text { Tie::Text } else { Tie::None },
                    ..Wanted::new("", ty, Some(slot))
                },
            )
        };
        let choices = taken.into_iter().map(choice).collect::<Vec<_>>();
        let ty = self.types.add("", 2 * MAX_VARARGS * SLOT_BYTES, SLOT_BYTES, TypeKind::Opaque);
        let form = if choices.is_empty() {
            Form::Varargs { choices: vec![self.any_int()] }
        } else {
            Form::Varargs { choices }
        };
        self.add_shape(ty, form, false)
    }

    fn any_int(&mut self) -> ShapeId {
        let int = self.types.int();
        self.ranged(int, i128::MIN, i128::MAX)
    }
}
