//! What every function of the program does with its values, worked out once.

mod assertions;
mod calls;
mod graph;
mod nulls;
mod operators;
mod reach;
mod walk;

pub use assertions::precondition_lines;
pub use graph::{Graph, Link, Slot, Uses};
pub use reach::Reach;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::linked::Linked;
use crate::syntax::{CType, Record};

/// What one function does itself, its callees aside.
#[derive(Default)]
pub struct Facts<'a> {
    /// The routines that it calls, directly or by pointer, or names.
    pub calls: Vec<usize>,
    /// Those that it calls directly.
    pub calls_by_name: Vec<usize>,
    /// Members and statics.
    pub reads: Vec<Slot>,
    pub writes: Vec<(Slot, Written)>,
    /// Those that it reads before it has written them, going by the order of the source.
    pub reads_first: Vec<Slot>,
    /// The key of a record whose address it returns as `void *`.
    pub returns_record: Option<&'a str>,
    pub va_args: Vec<(CType<'a>, Slot)>,
    pub uses_registers: bool,
    /// The types of the functions that it calls by pointer.
    pub calls_by_pointer: Vec<CType<'a>>,
    /// A member or static, and the slot that holds its address.
    borrowed: Vec<(Slot, Slot)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Zero,
    Constant,
    Computed,
    /// The address of a new block.
    Fresh,
}

pub struct Flow<'a> {
    pub graph: Graph,
    pub facts: Vec<Facts<'a>>,
    /// What the whole program does.
    pub everything: Reach,
    /// A static's initialiser holds the address of a device.
    pub has_static_registers: bool,
    /// The statics whose addresses the initialisers of others hold.
    in_initialisers: FxHashSet<Slot>,
    /// The numbers seen to measure each pointer's buffer.
    measures: FxHashMap<Slot, Vec<Slot>>,
    /// Pairs of numbers that are multiplied, and of pointers that are compared, both ways round.
    partners: FxHashMap<Slot, Vec<Slot>>,
    /// The pointee types that each pointer is converted to.
    casts: FxHashMap<Slot, Vec<CType<'a>>>,
    /// The routines whose addresses reach each slot.
    targets: FxHashMap<Slot, Vec<usize>>,
    /// Parameters of stubs that some call gives the address of a variable.
    given_variable: FxHashSet<Slot>,
    /// Keys of records that are read as raw memory.
    read_whole: FxHashSet<&'a str>,
    first_member: FxHashMap<&'a str, (Slot, usize)>,
    first_static: Slot,
    /// For each routine: its address, its result, and then its locals.
    first_of_routine: Vec<Slot>,
}

impl<'a> Flow<'a> {
    pub fn new(linked: &Linked<'a>) -> Self {
        let mut graph = Graph::default();
        let first_static = graph.add(linked.statics.len());
        let mut first_member: FxHashMap<&str, (Slot, usize)> = FxHashMap::default();
        for record in linked.files.iter().flat_map(|file| &file.records) {
            let count = record.members.len();
            // Two files may each have a private record of one name; the larger has room for both.
            if first_member.get(record.key.as_str()).is_none_or(|&(_, known)| known < count) {
                first_member.insert(&record.key, (graph.add(count), count));
            }
        }
        graph.shared = graph.add(0).index();
        let first_of_routine =
            (linked.routines.iter()).map(|routine| graph.add(2 + local_count(routine))).collect();
        let mut this = Self {
            graph,
            facts: linked.routines.iter().map(|_| Facts::default()).collect(),
            everything: Reach::default(),
            has_static_registers: false,
            in_initialisers: FxHashSet::default(),
            measures: FxHashMap::default(),
            partners: FxHashMap::default(),
            casts: FxHashMap::default(),
            targets: FxHashMap::default(),
            given_variable: FxHashSet::default(),
            read_whole: FxHashSet::default(),
            first_member,
            first_static,
            first_of_routine,
        };
        let loose_ends = walk::program(linked, &mut this);
        calls::resolve(linked, &mut this, &loose_ends.indirect_calls);
        this.graph.solve();
        this.spread_whole_reads(linked);
        this.settle_facts(&loose_ends.stores);
        this.everything = this.reach(0..linked.routines.len());
        this
    }

    /// A record in a union may be read through another member, and one in a record that is read as
    /// raw memory is read with it.
    fn spread_whole_reads(&mut self, linked: &Linked<'a>) {
        for &file in &linked.files {
            let mut pending: Vec<&Record> =
                file.records.iter().filter(|record| record.is_union || self.is_read_whole(record)).collect();
            while let Some(record) = pending.pop() {
                let inner =
                    record.members.iter().filter_map(|member| file.ty(member.ty).innermost().record());
                pending.extend(inner.filter(|inner| self.read_whole.insert(&inner.key)));
            }
        }
    }

    /// Only now is it known what happens through a member's address, and which values are new.
    fn settle_facts(&mut self, stores: &[(usize, Slot, Slot)]) {
        for &(routine, slot, value) in stores {
            if self.graph.is_fresh(value) && !self.graph.is_shared(value) {
                self.facts[routine].writes.push((slot, Written::Fresh));
            }
        }
        for facts in &mut self.facts {
            for (slot, address) in std::mem::take(&mut facts.borrowed) {
                let uses = self.graph.uses(address);
                if uses.contains(Uses::READ) || !uses.contains(Uses::WRITTEN) {
                    facts.reads.push(slot);
                }
                if uses.contains(Uses::WRITTEN) {
                    facts.writes.push((slot, Written::Computed));
                }
            }
            facts.calls.sort_unstable();
            facts.calls.dedup();
            facts.reads.sort_unstable();
            facts.reads.dedup();
        }
    }

    pub fn member(&self, record: &Record, index: usize) -> Slot {
        Slot(self.first_member[record.key.as_str()].0.0 + index as u32)
    }

    pub fn members(&self, record: &Record) -> impl Iterator<Item = Slot> + use<> {
        let (first, count) = self.first_member[record.key.as_str()];
        (first.0..first.0 + count as u32).map(Slot)
    }

    pub fn of_static(&self, index: usize) -> Slot {
        Slot(self.first_static.0 + index as u32)
    }

    fn address_of_routine(&self, routine: usize) -> Slot {
        self.first_of_routine[routine]
    }

    pub fn result(&self, routine: usize) -> Slot {
        Slot(self.first_of_routine[routine].0 + 1)
    }

    /// A parameter or, after those, another automatic variable.
    pub fn local(&self, routine: usize, index: usize) -> Slot {
        Slot(self.first_of_routine[routine].0 + 2 + index as u32)
    }

    pub fn uses(&self, slot: Option<Slot>) -> Uses {
        slot.map_or(Uses::empty(), |slot| self.graph.uses(slot))
    }

    pub fn pointee(&self, pointer: Option<Slot>) -> Option<Slot> {
        self.graph.pointee(pointer?)
    }

    pub fn is_read_whole(&self, record: &Record) -> bool {
        self.read_whole.contains(record.key.as_str())
    }

    pub fn is_in_initialiser(&self, of_static: Slot) -> bool {
        self.in_initialisers.contains(&of_static)
    }

    /// Whether an initialiser holds the address of this static, and the code takes a pointer that is written through.
    pub fn may_write_by_alias(&self, code: &Reach, of_static: usize) -> bool {
        self.is_in_initialiser(Slot(of_static as u32))
            && code.reads.ones().any(|slot| self.graph.uses(Slot(slot as u32)).contains(Uses::WRITTEN))
    }

    /// Whether the code stores this pointer in a member or a static, for later calls to use.
    pub fn is_kept(&self, pointer: Slot) -> bool {
        self.graph.onward(pointer, Link::keeps_buffer).iter().skip(1).any(|&slot| self.graph.is_shared(slot))
    }

    pub fn is_address_taken(&self, routine: usize) -> bool {
        !self.graph.events(self.address_of_routine(routine)).is_empty()
    }

    pub fn is_given_variable(&self, parameter: Slot) -> bool {
        self.given_variable.contains(&parameter)
    }

    /// The program's own functions that this function pointer is set to.
    pub fn targets(&self, pointer: Slot) -> &[usize] {
        self.targets.get(&pointer).map_or(&[], Vec::as_slice)
    }

    /// The types that the code takes this pointer to point to, nearest first.
    pub fn casts(&self, pointer: Slot) -> Vec<CType<'a>> {
        let onward = self.graph.onward(pointer, Link::keeps_value);
        onward.iter().filter_map(|slot| self.casts.get(slot)).flatten().copied().collect()
    }

    /// The slots of the numbers that are seen to measure this pointer's buffer.
    pub fn measures(&self, pointer: Slot) -> FxHashSet<Slot> {
        self.related(&self.measures, pointer)
    }

    /// Whether the code multiplies these two numbers, or compares these two pointers.
    pub fn are_partners(&self, one: Slot, other: Slot) -> bool {
        self.reaches_any(other, &self.related(&self.partners, one))
    }

    pub fn reaches_any(&self, from: Slot, slots: &FxHashSet<Slot>) -> bool {
        !slots.is_empty()
            && self.graph.onward(from, Link::keeps_value).iter().any(|slot| slots.contains(slot))
    }

    fn related(&self, relation: &FxHashMap<Slot, Vec<Slot>>, from: Slot) -> FxHashSet<Slot> {
        let onward = self.graph.onward(from, Link::keeps_value);
        onward.iter().filter_map(|slot| relation.get(slot)).flatten().copied().collect()
    }
}

fn local_count(routine: &crate::linked::Routine) -> usize {
    let declared = routine.visible.map_or(0, |visible| visible.parameters.len());
    let own = routine
        .declaration
        .body
        .as_ref()
        .map_or(routine.declaration.parameters.len(), |body| body.locals.len());
    own.max(declared)
}
