//! The statements of one test: its world, its calls and their checks.

mod calls;
mod checks;
mod values;
mod world;

use std::collections::{BTreeMap, BTreeSet};

use casewright_model::{CalleeId, ResourceId, TypeId};

use crate::context::Context;
use crate::names::Scope;

/// The variable of one instance of a resource.
struct Object {
    name: String,
    alive: bool,
}

pub struct Body<'a> {
    context: &'a Context<'a>,
    /// An empty one is a blank line.
    pub statements: Vec<String>,
    /// The functions that were passed by pointer.
    pub callees: BTreeSet<CalleeId>,
    pub last_call: String,
    pub scope: Scope<'a>,
    /// Written before each buffer's declaration.
    storage: &'static str,
    /// Assignments that must wait until their targets are declared.
    pending: Vec<String>,
    /// The types and names of the elements around the slot that is being written, nearest last.
    around: Vec<(TypeId, String)>,
    objects: BTreeMap<(ResourceId, u32), Object>,
    earlier_arguments: Vec<Vec<checks::Argument>>,
    /// An earlier call may have printed something that nobody has looked at.
    has_unchecked_calls: bool,
}

impl<'a> Body<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            statements: Vec::new(),
            callees: BTreeSet::new(),
            last_call: String::new(),
            scope: Scope::new(&context.taken),
            storage: "",
            pending: Vec::new(),
            around: Vec::new(),
            objects: BTreeMap::new(),
            earlier_arguments: Vec::new(),
            has_unchecked_calls: false,
        }
    }

    /// For a function whose buffers must outlive it.
    pub fn with_static_buffers(context: &'a Context<'a>) -> Self {
        Self { storage: "static ", ..Self::new(context) }
    }

    pub fn push(&mut self, text: String) {
        self.statements.push(text);
    }

    /// Starts a new paragraph at this statement, unless one starts there.
    pub fn break_before(&mut self, at: usize) {
        let written = |at: usize| self.statements.get(at).is_some_and(|statement| !statement.is_empty());
        if at > 0 && written(at - 1) && written(at) {
            self.statements.insert(at, String::new());
        }
    }

    fn flush_pending(&mut self) {
        std::mem::take(&mut self.pending).into_iter().for_each(|text| self.push(text));
    }
}

/// The expression in brackets, if a postfix operator would otherwise bind to a part of it.
fn operand(expression: &str) -> String {
    let plain = expression.replace("->", ".").chars().all(|c| c.is_alphanumeric() || "_.[]".contains(c));
    if plain { expression.into() } else { format!("({expression})") }
}

fn dereference(pointer: &str) -> String {
    match pointer.strip_prefix('&') {
        Some(target) if operand(target) == target => target.into(),
        _ => format!("*{}", operand(pointer)),
    }
}

fn address_of(place: &str) -> String {
    place.strip_prefix('*').map_or_else(|| format!("&{place}"), Into::into)
}

/// An anonymous member's own members belong to the record around it.
fn member_of(record: &str, member: &str) -> String {
    match record.strip_prefix('*') {
        _ if member.is_empty() => record.into(),
        Some(pointer) => format!("{pointer}->{member}"),
        None => format!("{record}.{member}"),
    }
}

fn element_of(array: &str, index: usize) -> String {
    format!("{}[{index}]", operand(array))
}

fn advanced(pointer: &str, count: usize) -> String {
    if count == 0 { pointer.into() } else { format!("{pointer} + {count}") }
}
