//! The functions that a test may pass by pointer.

use casewright_model::{Callee, CalleeId};

use super::Builder;
use super::contracts::Helper;
use super::shapes::Scope;
use super::wanted::Wanted;
use crate::syntax::{CType, Signature};

/// More of the module's own functions than this only dilute the search.
const MOST_EXISTING: usize = 4;

/// For a file that does not declare them. Their built-in forms could not be made to fail.
const ALLOCATORS: [(&str, &str); 3] = [
    ("calloc", "    extern void *calloc(__SIZE_TYPE__, __SIZE_TYPE__);\n"),
    ("realloc", "    extern void *realloc(void *, __SIZE_TYPE__);\n"),
    ("free", "    extern void free(void *);\n"),
];

impl<'a> Builder<'_, 'a> {
    pub fn callees_for(&mut self, scope: &mut Scope<'_, 'a>, wanted: &Wanted<'a>) -> Vec<CalleeId> {
        let linked = self.linked;
        let Some(function) = wanted.ty.pointee().filter(|ty| std::ptr::eq(ty.file, linked.main())) else {
            return Vec::new();
        };
        let Some(signature) = function.signature() else { return Vec::new() };
        if let Some(helper) = Helper::fitting(wanted, function, signature) {
            scope.allocates |= helper.allocates();
            return vec![self.helper_callee(&helper, function, signature)];
        }
        let is_distinctive =
            signature.parameters.iter().any(|&ty| function.file.ty(ty).pointed_record().is_some());
        let assigned = wanted.slot.map_or(&[][..], |slot| self.flow.targets(slot));
        let fits = |&id: &usize| {
            let routine = &linked.routines[id];
            routine.visible.is_some_and(|visible| linked.main().ty(visible.ty).same_as(function))
                && !routine.needs_stub()
                && routine.name() != "main"
        };
        let from_library =
            (0..linked.routines.len()).filter(|&id| is_distinctive && linked.routines[id].known.is_some());
        let existing: Vec<usize> =
            assigned.iter().copied().chain(from_library).filter(fits).take(MOST_EXISTING).collect();
        let mut choices: Vec<CalleeId> = (existing.into_iter())
            .map(|id| {
                let name = linked.routines[id].name();
                self.callee(name.to_owned(), |_| Callee::Existing { name: name.to_owned() })
            })
            .collect();
        if let Some(stub) = self.callback_stub(wanted.name, function) {
            scope.callback_stubs.push(stub);
            choices.push(self.callee(format!("stub {}", stub.0), |_| Callee::Stub(stub)));
        }
        choices
    }

    fn callee(&mut self, key: String, make: impl FnOnce(&mut Self) -> Callee) -> CalleeId {
        if let Some(&known) = self.callee_ids.get(&key) {
            return known;
        }
        let callee = make(self);
        self.unit.callees.push(callee);
        *self.callee_ids.entry(key).or_insert(CalleeId::new(self.unit.callees.len() - 1))
    }

    fn helper_callee(&mut self, helper: &Helper, function: CType, signature: &Signature) -> CalleeId {
        let declare = |ty, name: &str| {
            let spelling = &function.file.ty(ty).data().spelling;
            format!("{spelling}{}{name}", if spelling.ends_with('*') { "" } else { " " })
        };
        let named = || signature.parameters.iter().zip(helper.parameters);
        let list = named().map(|(&ty, name)| declare(ty, name)).collect::<Vec<_>>().join(", ");
        let unused = named().filter(|(_, name)| !helper.body.contains(**name));
        let body: String = unused.map(|(_, name)| format!("    (void){name};\n")).collect();
        let is_undeclared = |(name, _): &&(&str, &str)| {
            helper.body.contains(&format!("{name}(")) && !self.linked.main().names.contains(*name)
        };
        let prototypes: String =
            ALLOCATORS.iter().filter(is_undeclared).map(|(_, prototype)| *prototype).collect();
        let define = |name: &str| {
            format!(
                "static {}({list})\n{{\n{prototypes}{body}    {}\n}}\n",
                declare(signature.result, name),
                helper.body
            )
        };
        self.callee(define(helper.name), |this| {
            let name = this.free_name(helper.name);
            Callee::Helper { definition: define(&name), name }
        })
    }

    /// A file-scope name that nothing has yet, and that nothing else will get.
    pub fn free_name(&mut self, wish: &str) -> String {
        let numbered = (2..).map(|number| format!("{wish}_{number}"));
        let is_free = |name: &String| {
            self.linked.files.iter().all(|file| !file.names.contains(name))
                && !self.unit.taken_names.contains(name)
        };
        let name = std::iter::once(wish.to_owned()).chain(numbered).find(is_free).unwrap_or_default();
        self.unit.taken_names.insert(name.clone());
        name
    }
}
