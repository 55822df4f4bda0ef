//! What a call does to its arguments: in the program, in the C library, or by pointer.

use super::graph::Event;
use super::walk::Walker;
use super::{Flow, Link, Slot, Uses, local_count};
use crate::libc::{Class, Known};
use crate::linked::Linked;
use crate::names::Words;
use crate::syntax::{Node, Op};

/// A pointer that may be any of more functions than this is a table, and says nothing of arguments.
const MOST_TARGETS: usize = 16;

pub struct IndirectCall {
    routine: usize,
    callee: Slot,
    arguments: Vec<Option<Slot>>,
    result: Slot,
}

impl<'a> Walker<'a, '_> {
    pub fn call(&mut self, call: &'a Node, callee: &'a Node, arguments: &'a [Node]) -> Option<Slot> {
        let values: Vec<_> = arguments.iter().map(|argument| self.value(argument)).collect();
        let Some(id) = self.linked.callee(self.file, call) else {
            return self.call_by_pointer(call, callee, arguments, values);
        };
        let routine = &self.linked.routines[id];
        self.facts.calls.push(id);
        self.facts.calls_by_name.push(id);
        if routine.name().starts_with("__builtin_expect") {
            return *values.first()?;
        }
        let answered = !self.type_of(call).is_void();
        for (at, &value) in values.iter().enumerate().take(routine.declaration.parameters.len()) {
            let parameter = self.flow.local(id, at);
            if routine.body().is_some() {
                self.link(value, Some(parameter), Link::Argument { answered });
            } else if self.is_output(&arguments[at]) {
                self.flow.given_variable.insert(parameter);
            }
        }
        let mut result = self.flow.result(id);
        match routine.known {
            Some(known) => {
                self.library_call(known, arguments, &values);
                match known.class {
                    Class::Searches => return self.join(values.get(..1)?, Link::Offset),
                    Class::Allocates => result = self.new_block(),
                    Class::World => {}
                    _ => return None,
                }
            }
            None if routine.body().is_none() => {
                let names: Vec<_> = (0..values.len()).map(|at| self.linked.parameter_name(id, at)).collect();
                self.unknown_call(call, routine.name(), arguments, &values, &names, result);
            }
            None => {}
        }
        // A slot of its own, so that what this caller does with the result is its alone.
        self.join(&[Some(result)], Link::Copy)
    }

    fn new_block(&mut self) -> Slot {
        let block = self.flow.graph.add(1);
        self.flow.graph.mark_fresh(block);
        block
    }

    /// Whether this is the address of a number, or of a record that lives in the caller's frame.
    fn is_output(&self, argument: &Node) -> bool {
        let argument = argument.without_casts();
        argument.op == Op::AddressOf
            && (matches!(argument.children[0].op, Op::Local(_))
                || self.type_of(&argument.children[0]).record().is_none())
    }

    fn library_call(&mut self, known: Known, arguments: &'a [Node], values: &[Option<Slot>]) {
        let roles = known.parameters.as_bytes();
        let rest = match roles.last() {
            Some(b'F') => b'%',
            Some(b'S') => b'o',
            _ => b'-',
        };
        let role = |at: usize| roles.get(at).copied().unwrap_or(rest);
        for (at, (argument, &value)) in arguments.iter().zip(values).enumerate() {
            let element = self.type_of(argument.without_casts()).element();
            let size = (at..arguments.len()).find(|&later| role(later) == b'n');
            let is_one = size
                .and_then(|size| arguments[size].constant())
                .is_some_and(|size| element.is_some_and(|element| element.data().size as i64 == size));
            let run = if is_one { Uses::empty() } else { Uses::INDEXED };
            let text = Uses::READ | Uses::INDEXED | Uses::STRING;
            let uses = match role(at) {
                b's' => text,
                b'%' if element.is_some_and(|element| element.is_character()) => text,
                b'F' | b'S' => text | Uses::FORMAT,
                b'a' => text | Uses::WRITTEN,
                b'r' | b't' => Uses::READ | run,
                b'w' => Uses::WRITTEN | run,
                b'm' => Uses::READ | Uses::WRITTEN | run,
                b'p' => Uses::READ,
                b'o' => Uses::WRITTEN,
                b'f' => Uses::FREED | Uses::RELEASED,
                b'n' => Uses::BOUNDS | Uses::SUBSCRIPT,
                _ => continue,
            };
            self.mark(value, uses);
            if !matches!(role(at), b'f' | b'n' | b'o') {
                self.event(value, Event::Dereference);
            }
            if let (b'r' | b'w' | b'm', Some(size)) = (role(at), size) {
                self.measure(value, values[size]);
            }
            let is_copy = role(0) == b'w'
                && element.is_some_and(|element| {
                    self.type_of(arguments[0].without_casts()).element().is_some_and(|to| to.same_as(element))
                });
            if let (b'r' | b'p', Some(record), false) =
                (role(at), element.and_then(|element| element.record()), is_copy)
            {
                self.flow.read_whole.insert(&record.key);
            }
            if let (b'o', Class::Allocates) = (role(at), known.class) {
                self.mark(value, Uses::RECEIVES_NEW);
            }
        }
    }

    /// A function without a body does what its name and its parameters' names suggest.
    fn unknown_call(
        &mut self,
        call: &Node,
        name: &str,
        arguments: &[Node],
        values: &[Option<Slot>],
        parameters: &[&str],
        result: Slot,
    ) {
        let name = Words::of(name);
        if name.mentions("alloc") && self.type_of(call).is_void_pointer() {
            self.flow.graph.mark_fresh(result);
        }
        for (at, argument) in arguments.iter().enumerate() {
            let Some(element) = self.type_of(argument).element() else { continue };
            if name.has("free dealloc")
                && element.is_void()
                && at + 1 == arguments.len()
                && parameters.len() == values.len()
            {
                self.mark(values[at], Uses::FREED | Uses::RELEASED);
            }
            if element.data().is_const {
                self.mark(values[at], Uses::READ);
            }
            if parameters.get(at + 1).is_some_and(|next| Words::of(next).is_length()) {
                self.mark(values[at], Uses::INDEXED);
                self.measure(values[at], values[at + 1]);
            }
        }
    }

    fn call_by_pointer(
        &mut self,
        call: &'a Node,
        callee: &'a Node,
        arguments: &'a [Node],
        values: Vec<Option<Slot>>,
    ) -> Option<Slot> {
        let pointer = self.value(callee);
        self.event(pointer, Event::Dereference);
        self.facts.calls_by_pointer.push(self.type_of(callee).pointee().unwrap_or(self.type_of(callee)));
        let result = self.flow.graph.add(1);
        self.unknown_call(call, self.name_of(callee), arguments, &values, &[], result);
        for (argument, &value) in arguments.iter().zip(&values) {
            // A key, which the comparator or the hash function will look at.
            if self.type_of(argument).pointee().is_some_and(|to| to.is_void() && to.data().is_const) {
                self.event(value, Event::Dereference);
            }
        }
        self.ends.indirect_calls.push(IndirectCall {
            routine: self.routine?,
            callee: pointer?,
            arguments: values,
            result,
        });
        Some(result)
    }
}

/// Finds which functions each pointer may be, and links the calls through it to them.
pub fn resolve(linked: &Linked, flow: &mut Flow, calls: &[IndirectCall]) {
    flow.graph.link_pointees();
    for routine in 0..linked.routines.len() {
        for slot in flow.graph.onward(flow.address_of_routine(routine), Link::keeps_value).into_iter().skip(1)
        {
            flow.targets.entry(slot).or_default().push(routine);
        }
    }
    for call in calls {
        let targets = flow.targets(call.callee).to_vec();
        flow.facts[call.routine].calls.extend(&targets);
        for &target in targets.iter().filter(|_| targets.len() <= MOST_TARGETS) {
            let routine = &linked.routines[target];
            let owner = call.routine as u32;
            let count = routine.declaration.parameters.len().min(local_count(routine));
            for (at, &argument) in call.arguments.iter().enumerate().take(count) {
                let Some(argument) = argument else { continue };
                let passing = Event::Flow(flow.local(target, at), Link::Argument { answered: false });
                flow.graph.record(argument, owner, passing);
                if routine.known.is_some_and(|known| known.parameters.as_bytes().get(at) == Some(&b'f')) {
                    flow.graph.mark(argument, Uses::FREED | Uses::RELEASED);
                }
            }
            flow.graph.record(flow.result(target), owner, Event::Flow(call.result, Link::Copy));
            if routine.class() == Some(Class::Allocates) {
                flow.graph.mark_fresh(call.result);
            }
        }
    }
}
