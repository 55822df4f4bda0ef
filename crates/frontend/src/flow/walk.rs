//! Turns each function's body into slots, links and uses.

use rustc_hash::{FxHashMap, FxHashSet};

use super::assertions::is_assertion;
use super::calls::IndirectCall;
use super::graph::{Event, NO_ROUTINE};
use super::{Facts, Flow, Link, Slot, Uses, Written};
use crate::linked::Linked;
use crate::names::Words;
use crate::syntax::{Binary, CType, Node, Op, Parsed};

/// What can only be settled when the whole program has been seen.
#[derive(Default)]
pub struct LooseEnds {
    pub indirect_calls: Vec<IndirectCall>,
    /// The routine, the member or static that it stores to, and the value.
    pub stores: Vec<(usize, Slot, Slot)>,
}

pub fn program<'a>(linked: &Linked<'a>, flow: &mut Flow<'a>) -> LooseEnds {
    let mut ends = LooseEnds::default();
    for (id, routine) in linked.routines.iter().enumerate() {
        if let Some(body) = routine.body() {
            let mut walker = Walker::new(linked, flow, &mut ends, routine.file, Some(id));
            body.statements.iter().for_each(|statement| _ = walker.value(statement));
            flow.facts[id] = walker.finish();
        }
    }
    for (id, entry) in linked.statics.iter().enumerate() {
        if let Some(initialiser) = &entry.variable.initialiser {
            let slot = flow.of_static(id);
            let mut walker = Walker::new(linked, flow, &mut ends, entry.file, None);
            walker.initialise(Some(slot), initialiser);
            let facts = walker.finish();
            flow.has_static_registers |= facts.uses_registers;
            flow.in_initialisers.extend(facts.borrowed.iter().map(|&(slot, _)| slot));
        }
    }
    ends
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write(Written),
    Update,
    /// The address is taken, and kept in this slot.
    Borrow(Slot),
}

pub(super) struct Walker<'a, 'w> {
    pub linked: &'w Linked<'a>,
    pub flow: &'w mut Flow<'a>,
    pub ends: &'w mut LooseEnds,
    pub file: usize,
    pub parsed: &'a Parsed,
    /// None in a static's initialiser.
    pub routine: Option<usize>,
    pub facts: Facts<'a>,
    pub in_assertion: bool,
    pub in_loop_test: bool,
    /// The members and statics that have been read or written so far.
    settled: FxHashSet<Slot>,
    /// For a slot that holds `pointer + number`, those two.
    pub sums: FxHashMap<Slot, (Slot, Slot)>,
    /// The pointers that each number is added to.
    pub indexes: FxHashMap<Slot, Vec<Slot>>,
    /// Pairs of numbers of which the first is checked to be below the second.
    pub below: Vec<(Slot, Slot)>,
}

impl<'a, 'w> Walker<'a, 'w> {
    fn new(
        linked: &'w Linked<'a>,
        flow: &'w mut Flow<'a>,
        ends: &'w mut LooseEnds,
        file: usize,
        routine: Option<usize>,
    ) -> Self {
        Self {
            linked,
            flow,
            ends,
            file,
            parsed: linked.files[file],
            routine,
            facts: Facts::default(),
            in_assertion: false,
            in_loop_test: false,
            settled: FxHashSet::default(),
            sums: FxHashMap::default(),
            indexes: FxHashMap::default(),
            below: Vec::new(),
        }
    }

    /// `i < n` and `p[i]` say that `n` measures `p`.
    fn finish(mut self) -> Facts<'a> {
        self.below.sort_unstable();
        self.below.dedup();
        for (index, limit) in std::mem::take(&mut self.below) {
            for pointer in self.indexes.get(&index).cloned().unwrap_or_default() {
                self.measure(Some(pointer), Some(limit));
            }
        }
        self.facts
    }

    pub fn type_of(&self, node: &Node) -> CType<'a> {
        self.parsed.ty(node.ty)
    }

    pub fn is_address(&self, node: &Node) -> bool {
        self.type_of(node).element().is_some()
    }

    pub fn event(&mut self, slot: Option<Slot>, event: Event) {
        if let Some(slot) = slot {
            self.flow.graph.record(slot, self.routine.map_or(NO_ROUTINE, |routine| routine as u32), event);
        }
    }

    pub fn link(&mut self, from: Option<Slot>, to: Option<Slot>, link: Link) {
        to.into_iter().for_each(|to| self.event(from, Event::Flow(to, link)));
    }

    pub fn mark(&mut self, slot: Option<Slot>, uses: Uses) {
        slot.into_iter().for_each(|slot| self.flow.graph.mark(slot, uses));
    }

    pub fn measure(&mut self, pointer: Option<Slot>, length: Option<Slot>) {
        self.mark(length, Uses::BOUNDS);
        if let (Some(pointer), Some(length)) = (pointer, length) {
            self.flow.measures.entry(pointer).or_default().push(length);
        }
    }

    pub fn pair(&mut self, one: Option<Slot>, other: Option<Slot>) {
        if let (Some(one), Some(other)) = (one, other) {
            self.flow.partners.entry(one).or_default().push(other);
            self.flow.partners.entry(other).or_default().push(one);
        }
    }

    /// A temporary that these flow to, unless none of them is anything.
    pub fn join(&mut self, sources: &[Option<Slot>], link: Link) -> Option<Slot> {
        sources.iter().flatten().next()?;
        let joined = Some(self.flow.graph.add(1));
        sources.iter().for_each(|&source| self.link(source, joined, link));
        joined
    }

    /// The name of the variable or member that an expression ends in.
    pub fn name_of(&self, node: &Node) -> &'a str {
        match node.op {
            Op::Local(index) => {
                let body = self.routine.and_then(|routine| self.linked.routines[routine].body());
                body.map_or("", |body| &body.locals[index])
            }
            Op::Variable(index) => &self.parsed.variables[index].name,
            Op::Member { record, index } => {
                &self.parsed.records[record as usize].members[index as usize].name
            }
            Op::Cast | Op::Dereference => self.name_of(&node.children[0]),
            _ => "",
        }
    }

    /// Walks an expression or a statement, and returns the slot that holds its value.
    pub fn value(&mut self, node: &'a Node) -> Option<Slot> {
        match (node.op, &node.children[..]) {
            (Op::Dereference, [function]) if self.type_of(node).signature().is_some() => self.value(function),
            (Op::Local(_) | Op::Variable(_) | Op::Member { .. } | Op::Index | Op::Dereference, _) => {
                if self.type_of(node).is_array() {
                    self.address(node)
                } else {
                    self.place(node, Access::Read)
                }
            }
            (Op::Function(index), _) => {
                let routine = self.linked.routine_ids[self.file][index];
                self.facts.calls.push(routine);
                Some(self.flow.address_of_routine(routine))
            }
            (Op::AddressOf, [operand]) => self.address(operand),
            (Op::Assign, [target, source]) => self.assign(target, source),
            (Op::Step, [target]) => self.update(target, None),
            (Op::Update(_), [target, amount]) => self.update(target, Some(amount)),
            (Op::Binary(Binary::Logical), [condition, failure])
                if is_assertion(self.linked, self.file, node) =>
            {
                self.condition(condition, true);
                self.test(failure)
            }
            (Op::Binary(operator), [left, right]) => self.binary(operator, left, right),
            (Op::Cast, [operand]) => self.cast(operand, self.type_of(node)),
            (Op::Call { .. }, [callee, arguments @ ..]) => self.call(node, callee, arguments),
            (Op::Not, [operand]) => self.test(operand),
            (Op::Conditional | Op::If, [condition, branches @ ..]) => self.choice(node, condition, branches),
            (Op::Test, [condition]) => {
                let outer = std::mem::replace(&mut self.in_loop_test, true);
                self.test(condition);
                self.in_loop_test = outer;
                None
            }
            (Op::Return, [result]) => {
                let value = self.value(result);
                if let Some(record) = self.type_of(result.without_casts()).pointed_record() {
                    self.facts.returns_record = Some(&record.key);
                }
                self.link(value, self.routine.map(|routine| self.flow.result(routine)), Link::Copy);
                None
            }
            (Op::VaArg, _) => {
                let slot = self.flow.graph.add(1);
                self.facts.va_args.push((self.type_of(node), slot));
                Some(slot)
            }
            (Op::List, _) => self.initialise(None, node),
            (op, children) => {
                let values: Vec<_> = children.iter().map(|child| self.value(child)).collect();
                match op {
                    Op::Switch => self.mark(values[0], Uses::COMPARED),
                    Op::Assembly => values.iter().for_each(|&value| self.mark(value, Uses::READ)),
                    _ => {}
                }
                None
            }
        }
    }

    fn condition(&mut self, node: &'a Node, is_asserted: bool) {
        let outer = std::mem::replace(&mut self.in_assertion, is_asserted);
        self.test(node);
        self.in_assertion = outer;
    }

    fn choice(&mut self, node: &'a Node, condition: &'a Node, branches: &'a [Node]) -> Option<Slot> {
        self.condition(condition, is_assertion(self.linked, self.file, node));
        let values: Vec<_> = branches.iter().map(|branch| self.value(branch)).collect();
        let chosen = self.join(if node.op == Op::If { &[] } else { &values }, Link::Copy)?;
        if let Some(&sum) = values.iter().flatten().find_map(|value| self.sums.get(value)) {
            self.sums.insert(chosen, sum);
        }
        Some(chosen)
    }

    fn place(&mut self, node: &'a Node, access: Access) -> Option<Slot> {
        let slot = match (node.op, &node.children[..]) {
            (Op::Local(index), _) => return Some(self.flow.local(self.routine?, index)),
            (Op::Variable(index), _) => self.flow.of_static(self.linked.static_ids[self.file][index]),
            (Op::Member { record, index }, [base]) => {
                if self.is_address(base) {
                    let pointer = self.value(base);
                    self.touch(pointer, access);
                } else {
                    self.place(
                        base,
                        if let Access::Write(_) = access { Access::Write(Written::Computed) } else { access },
                    );
                }
                self.flow.member(&self.parsed.records[record as usize], index as usize)
            }
            (Op::Dereference | Op::Index, _) => {
                let pointer = self.pointer_to(node);
                self.touch(pointer, access);
                return self.flow.graph.make_pointee(pointer?);
            }
            _ => return self.value(node),
        };
        match access {
            Access::Write(_) => _ = self.settled.insert(slot),
            Access::Read | Access::Update if self.settled.insert(slot) => self.facts.reads_first.push(slot),
            _ => {}
        }
        match access {
            Access::Read => self.facts.reads.push(slot),
            Access::Write(written) => self.facts.writes.push((slot, written)),
            Access::Borrow(address) => self.facts.borrowed.push((slot, address)),
            Access::Update => {
                self.facts.reads.push(slot);
                self.facts.writes.push((slot, Written::Computed));
            }
        }
        Some(slot)
    }

    fn touch(&mut self, pointer: Option<Slot>, access: Access) {
        self.event(pointer, Event::Dereference);
        match access {
            Access::Read => self.mark(pointer, Uses::READ),
            Access::Write(_) => self.mark(pointer, Uses::WRITTEN),
            Access::Update => self.mark(pointer, Uses::READ | Uses::WRITTEN),
            Access::Borrow(address) => self.link(pointer, Some(address), Link::Inside),
        }
    }

    /// The address that `*p` or `p[i]` goes through.
    fn pointer_to(&mut self, node: &'a Node) -> Option<Slot> {
        match &node.children[..] {
            [left, right] => self.binary(Binary::Add, left, right),
            [pointer, ..] => self.value(pointer),
            [] => None,
        }
    }

    fn address(&mut self, node: &'a Node) -> Option<Slot> {
        match node.op {
            Op::Dereference | Op::Index => self.pointer_to(node),
            Op::Local(_) | Op::Variable(_) | Op::Member { .. } => {
                let held = self.flow.graph.add(1);
                let place = self.place(node, Access::Borrow(held))?;
                let address = self.flow.graph.make_address(place);
                self.link(Some(address), Some(held), Link::Copy);
                if self.type_of(node).is_array() {
                    self.link(Some(place), Some(held), Link::Decay);
                }
                Some(held)
            }
            _ => self.value(node),
        }
    }

    fn assign(&mut self, target: &'a Node, source: &'a Node) -> Option<Slot> {
        if source.op == Op::List {
            let place = self.place(target, Access::Write(Written::Computed));
            return self.initialise(place, source);
        }
        let value = self.value(source);
        let place = self.place(target, Access::Write(written(source)));
        if let Some(&(pointer, length)) = value.and_then(|value| self.sums.get(&value))
            && Words::of(self.name_of(target)).is_end()
        {
            self.measure(Some(pointer), Some(length));
        }
        self.store(value, place);
        if place.is_some_and(|place| self.flow.graph.is_shared(place)) { value.or(place) } else { place }
    }

    fn store(&mut self, value: Option<Slot>, place: Option<Slot>) {
        self.link(value, place, Link::Copy);
        if let (Some(routine), Some(value), Some(place)) = (self.routine, value, place)
            && self.flow.graph.is_shared(place)
        {
            self.ends.stores.push((routine, place, value));
        }
    }

    /// An array's elements all share the array's own slot.
    fn initialise(&mut self, place: Option<Slot>, source: &'a Node) -> Option<Slot> {
        if source.op != Op::List {
            let value = self.value(source);
            self.store(value, place);
            return None;
        }
        for item in &source.children {
            let mut inner = place;
            if let Op::Member { record, index } = item.op {
                let member = self.flow.member(&self.parsed.records[record as usize], index as usize);
                self.facts.writes.push((member, written(&item.children[0])));
                inner = Some(member);
            }
            self.initialise(inner, &item.children[0]);
        }
        None
    }

    fn update(&mut self, target: &'a Node, amount: Option<&'a Node>) -> Option<Slot> {
        let amount = amount.and_then(|amount| self.value(amount));
        let place = self.place(target, Access::Update);
        if self.is_address(target) {
            self.mark(place, Uses::INDEXED);
            self.mark(amount, Uses::SUBSCRIPT);
        } else {
            self.link(amount, place, Link::Derived);
        }
        place
    }
}

fn written(source: &Node) -> Written {
    match source.constant() {
        Some(0) => Written::Zero,
        Some(_) => Written::Constant,
        None if source.op == Op::Assign => written(&source.children[1]),
        None => Written::Computed,
    }
}
