//! The functions that a test may pass by pointer.

use casewright_model::{Callee, CalleeId};

use super::Builder;
use super::shapes::Scope;
use super::wanted::Wanted;
use crate::names::Words;
use crate::syntax::{CType, Signature};

/// More of the module's own functions than this only dilute the search.
const MOST_EXISTING: usize = 4;

/// For a file that does not declare them. Their built-in forms could not be made to fail.
const ALLOCATORS: [(&str, &str); 3] = [
    ("calloc", "    extern void *calloc(__SIZE_TYPE__, __SIZE_TYPE__);\n"),
    ("realloc", "    extern void *realloc(void *, __SIZE_TYPE__);\n"),
    ("free", "    extern void free(void *);\n"),
];

/// A callback with a contract, such as an order, that arbitrary answers would break.
struct Helper {
    name: &'static str,
    parameters: Vec<&'static str>,
    body: String,
}

impl<'a> Builder<'_, 'a> {
    pub fn callees_for(&mut self, scope: &mut Scope<'_, 'a>, wanted: &Wanted<'a>) -> Vec<CalleeId> {
        let linked = self.linked;
        let Some(function) = wanted.ty.pointee().filter(|ty| std::ptr::eq(ty.file, linked.main())) else {
            return Vec::new();
        };
        let Some(signature) = function.signature() else { return Vec::new() };
        if let Some(helper) = self.helper(wanted, function, signature) {
            scope.allocates |= helper.name == "allocate";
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

    fn helper(&self, wanted: &Wanted, function: CType, signature: &Signature) -> Option<Helper> {
        let words = Words::of(&format!("{} {}", wanted.name, wanted.ty.data().spelling.split('(').next()?));
        let result = function.file.ty(signature.result);
        // One letter for each parameter: a key, a context, a number.
        let letter = |ty: CType| match ty.pointee() {
            Some(to) if to.is_void() => Some(if to.is_const() { 'k' } else { 'c' }),
            _ => ty.is_integer().then_some('n'),
        };
        let letters: String =
            signature.parameters.iter().map(|&ty| letter(function.file.ty(ty))).collect::<Option<_>>()?;
        let helper = |name, parameters: &[&'static str], body: String| {
            Some(Helper { name, parameters: parameters.to_vec(), body })
        };
        let first_bytes = |operator| {
            format!("return *(const unsigned char *)left {operator} *(const unsigned char *)right;")
        };
        let compares = words.mentions("cmp compar order equal");
        let is_pair = matches!(letters.as_str(), "kk" | "kkc" | "ckk")
            || (compares && matches!(letters.as_str(), "cc" | "ccc"));
        if is_pair && result.is_integer() {
            let parameters =
                if letters == "ckk" { ["context", "left", "right"] } else { ["left", "right", "context"] };
            return if words.has("less lt before") {
                helper("first_byte_is_less", &parameters, first_bytes("<"))
            } else if result.is_bool() || words.mentions("eq same match") {
                helper("same_first_byte", &parameters, first_bytes("=="))
            } else {
                helper("compare_first_bytes", &parameters, first_bytes("-"))
            };
        }
        if result.is_quantity() && words.mentions("hash") {
            return match letters.as_str() {
                "k" | "c" | "kc" => helper(
                    "hash_first_byte",
                    &["key", "context"],
                    "return *(const unsigned char *)key;".into(),
                ),
                "kn" => helper(
                    "hash_first_byte",
                    &["key", "limit"],
                    "return limit ? *(const unsigned char *)key % limit : 0;".into(),
                ),
                _ => None,
            };
        }
        if result.is_void_pointer() && words.mentions("alloc") {
            return match (letters.as_str(), words.mentions("realloc")) {
                ("cn", true) => helper("allocate", &["block", "size"], "return realloc(block, size);".into()),
                ("ccn", _) => {
                    helper("allocate", &["context", "block", "size"], "return realloc(block, size);".into())
                }
                // One function that also frees.
                ("ccnn", _) => helper(
                    "allocate",
                    &["context", "block", "previous", "size"],
                    "return size ? realloc(block, size) : (free(block), (void *)0);".into(),
                ),
                ("n" | "nc", _) => helper("allocate", &["size", "context"], "return calloc(1, size);".into()),
                ("cn", _) => helper("allocate", &["context", "size"], "return calloc(1, size);".into()),
                ("nn" | "nnc", _) => {
                    helper("allocate", &["count", "size", "context"], "return calloc(count, size);".into())
                }
                ("cnn", _) => {
                    helper("allocate", &["context", "count", "size"], "return calloc(count, size);".into())
                }
                _ => None,
            };
        }
        let frees = result.is_void() && wanted.beside_allocator && words.mentions("free dealloc release");
        let parameters: &[_] = match letters.as_str() {
            "c" | "cn" if frees => &["block", "size"],
            "cc" | "ccn" if frees => &["context", "block", "size"],
            _ => return None,
        };
        helper("deallocate", parameters, "free(block);".into())
    }

    fn helper_callee(&mut self, helper: &Helper, function: CType, signature: &Signature) -> CalleeId {
        let declare = |ty, name: &str| {
            let spelling = &function.file.ty(ty).data().spelling;
            format!("{spelling}{}{name}", if spelling.ends_with('*') { "" } else { " " })
        };
        let named = || signature.parameters.iter().zip(&helper.parameters);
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
