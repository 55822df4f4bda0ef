//! Which types only the module's own calls may make, and which parameters stand for them.

mod life_cycle;

use casewright_model::Role;
use rustc_hash::FxHashMap;

use super::records::is_large_state;
use crate::flow::{Facts, Flow, Reach, Slot, Uses};
use crate::linked::Linked;
use crate::names::{self, Words};
use crate::syntax::{CType, Member, Parsed, Record};

/// A self-linked struct with more members is a context that happens to be on a list, not a node.
const LARGEST_NODE: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    /// The module allocates it, and the caller keeps a pointer.
    Handle,
    /// The caller has the struct itself.
    Owned,
    /// The caller keeps a pointer that starts as null and that the module changes, such as a tree's root.
    Cell,
}

pub struct Plan<'a> {
    /// The record's key; for a cell of `void *`, the parameter's name.
    key: &'a str,
    /// Where one struct serves several families of functions, the start of this family's names.
    family: String,
    pub name: String,
    pub holding: Holding,
    /// The type of the test's variable.
    pub ty: CType<'a>,
    /// Routines, each with the parameter that it makes; none if it is the result.
    pub makers: Vec<(usize, Option<usize>)>,
    pub destroyers: Vec<(usize, usize)>,
}

impl Plan<'_> {
    pub fn is_made_by(&self, routine: usize) -> bool {
        self.makers.iter().any(|&(maker, _)| maker == routine)
    }

    pub fn is_destroyed_by(&self, routine: usize) -> bool {
        self.destroyers.iter().any(|&(destroyer, _)| destroyer == routine)
    }
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub plan: usize,
    pub role: Role,
    pub by_address: bool,
}

/// A parameter that may stand for an object.
#[derive(Clone, Copy)]
struct Port<'a> {
    routine: usize,
    index: usize,
    key: &'a str,
    ty: CType<'a>,
    slot: Slot,
    /// It points to a pointer to the record.
    indirect: bool,
}

pub struct Objects<'o, 'a> {
    linked: &'o Linked<'a>,
    flow: &'o Flow<'a>,
    reaches: &'o FxHashMap<usize, Reach>,
    /// The functions that the user says set things up.
    set_up: &'o [usize],
    /// The constructors that return `void *`, each with the key of what it really makes.
    untyped: Vec<(usize, &'a str)>,
    pub plans: Vec<Plan<'a>>,
}

impl<'o, 'a> Objects<'o, 'a> {
    /// The second group of routines makes only the objects that the first does not.
    pub fn find(
        linked: &'o Linked<'a>,
        flow: &'o Flow<'a>,
        reaches: &'o FxHashMap<usize, Reach>,
        set_up: &'o [usize],
        groups: [&[usize]; 2],
    ) -> Self {
        let mut this = Self { linked, flow, reaches, set_up, untyped: Vec::new(), plans: Vec::new() };
        let mut routines = Vec::new();
        for group in groups.into_iter().filter(|group| !group.is_empty()) {
            routines.extend(group);
            let constructors: Vec<_> =
                routines.iter().filter_map(|&id| Some((id, this.constructed(id)?))).collect();
            this.untyped =
                constructors.iter().copied().filter(|&(id, _)| linked.result(id).is_void_pointer()).collect();
            let ports: Vec<Port> = routines.iter().flat_map(|&routine| this.ports(routine)).collect();
            let mut keys: Vec<&str> = ports.iter().map(|port| port.key).collect();
            keys.sort_unstable();
            keys.dedup();
            keys.retain(|key| this.plans.iter().all(|plan| plan.key != *key));

            for key in keys {
                let ports: Vec<Port> = ports.iter().copied().filter(|port| port.key == key).collect();
                let own: Vec<usize> =
                    constructors.iter().filter(|(_, made)| *made == key).map(|&(id, _)| id).collect();
                if let Some(plan) = this.plan(key, &ports, &own) {
                    let families = this.families(plan);
                    this.plans.extend(families);
                }
            }
        }
        this
    }

    pub fn is_resource(&self, key: &str) -> bool {
        self.plans.iter().any(|plan| plan.key == key && plan.holding != Holding::Cell)
    }

    pub fn returned_by(&self, routine: usize) -> Option<usize> {
        self.plans.iter().position(|plan| plan.makers.contains(&(routine, None)))
    }

    /// The parameters that stand for objects, each by its index.
    pub fn bindings(&self, routine: usize) -> impl Iterator<Item = (usize, Binding)> {
        self.ports(routine).into_iter().filter_map(|port| Some((port.index, self.binding(port)?)))
    }

    /// The plan of each object that the routine takes.
    pub fn taken_by(&self, routine: usize) -> impl Iterator<Item = usize> {
        self.bindings(routine).map(|(_, binding)| binding.plan)
    }

    fn binding(&self, port: Port) -> Option<Binding> {
        let Port { routine, index, .. } = port;
        let name = self.words(routine).joined();
        let likeness = |plan: &Plan| {
            plan.family.bytes().zip(name.bytes()).take_while(|(one, other)| one == other).count()
        };
        let fitting = self.plans.iter().enumerate().filter(|(_, plan)| plan.key == port.key);
        let (plan, found) = fitting.rev().max_by_key(|(_, plan)| likeness(plan))?;
        let role = if found.makers.contains(&(routine, Some(index))) {
            Role::Makes
        } else if found.destroyers.contains(&(routine, index)) {
            Role::Destroys
        } else {
            Role::Uses
        };
        let fits = match found.holding {
            Holding::Handle => {
                !port.indirect
                    || role != Role::Uses
                    || !self.uses(&port).intersects(Uses::WRITTEN | Uses::INDEXED)
            }
            Holding::Owned => {
                !port.indirect && !self.uses(&port).contains(Uses::RELEASED) && !self.is_array(&port)
            }
            Holding::Cell => port.indirect,
        };
        fits.then_some(Binding { plan, role, by_address: port.indirect || found.holding == Holding::Owned })
    }

    fn words(&self, routine: usize) -> Words {
        Words::of(self.linked.routines[routine].name())
    }

    fn uses(&self, port: &Port) -> Uses {
        self.flow.uses(Some(port.slot))
    }

    fn is_array(&self, port: &Port) -> bool {
        let next = Words::of(self.linked.parameter_name(port.routine, port.index + 1));
        self.uses(port).contains(Uses::INDEXED) && next.is_count()
    }

    /// The key of the record that a pointer is declared to point to or, for `void *`, is cast to.
    fn key_of(&self, ty: CType<'a>, slot: Option<Slot>) -> Option<&'a str> {
        let record =
            if ty.is_void_pointer() { self.flow.casts(slot?).first()?.record() } else { ty.pointed_record() };
        record.filter(|_| !ty.is_stream() && !ty.is_va_list()).map(|record| record.key.as_str())
    }

    /// A `void *` that is never cast is still a handle if its typedef, or its destroyer's name, says so.
    fn untyped_key(&self, routine: usize, ty: CType<'a>) -> Option<&'a str> {
        let spelling = &ty.data().spelling;
        let matches = |&&(constructor, _): &&(usize, &str)| {
            let words = self.words(routine);
            (!spelling.ends_with('*') && *spelling == self.linked.result(constructor).data().spelling)
                || (words.has(names::DESTROYS)
                    && words.before(names::DESTROYS) == self.words(constructor).before(names::CONSTRUCTS))
        };
        self.untyped.iter().filter(|_| ty.is_void_pointer()).find(matches).map(|&(_, key)| key)
    }

    fn ports(&self, routine: usize) -> Vec<Port<'a>> {
        let port = |(index, ty): (usize, CType<'a>)| {
            let slot = self.flow.local(routine, index);
            let inner = ty.pointee().filter(|to| to.pointee().is_some());
            let key = match inner {
                Some(inner) => self.key_of(inner, self.flow.pointee(Some(slot))).or_else(|| {
                    inner.is_void_pointer().then(|| self.linked.parameter_name(routine, index))
                })?,
                None => self.key_of(ty, Some(slot)).or_else(|| self.untyped_key(routine, ty))?,
            };
            Some(Port { routine, index, key, ty, slot, indirect: inner.is_some() })
        };
        self.linked.parameter_types(routine).enumerate().filter_map(port).collect()
    }

    /// The key of the record that this function returns a new one of.
    fn constructed(&self, routine: usize) -> Option<&'a str> {
        let (result, words) = (self.linked.result(routine), self.words(routine));
        let key = if result.is_void_pointer() {
            self.flow.facts[routine].returns_record.filter(|_| words.has(names::CONSTRUCTS))?
        } else {
            self.key_of(result, None)?
        };
        let ports = self.ports(routine);
        let named = words.has(names::CONSTRUCTS) || self.set_up.contains(&routine);
        let is_new = if self.flow.graph.is_fresh(self.flow.result(routine)) {
            // What is allocated while another object changes may belong to that object.
            let has_owner = ports.iter().any(|port| self.uses(port).contains(Uses::WRITTEN));
            named || words.has(names::COPIES) || !has_owner
        } else {
            named && ports.iter().all(|port| port.key != key) && !result.pointee()?.is_const()
        };
        is_new.then_some(key)
    }

    fn plan(&self, key: &'a str, ports: &[Port<'a>], constructors: &[usize]) -> Option<Plan<'a>> {
        let record = self.linked.records(key).next();
        let is_node = record.is_some_and(|(file, record)| {
            let links =
                record.members.iter().filter_map(|member| file.ty(member.ty).innermost().pointed_record());
            self.linked.visible_record(key).is_some()
                && record.members.len() <= LARGEST_NODE
                && links.into_iter().any(|other| other.key == key)
        });
        let receivers = ports.iter().filter(|port| port.indirect && self.receives_new(port));
        let (cells, fillers): (Vec<&Port>, Vec<&Port>) = receivers.partition(|port| {
            self.uses(port).contains(Uses::READ)
                && (is_node || !self.words(port.routine).has(names::CONSTRUCTS))
        });
        let mut makers: Vec<_> = constructors.iter().map(|&routine| (routine, None)).collect();
        makers.extend(fillers.iter().map(|port| (port.routine, Some(port.index))));
        let initialisers = record.map(|(_, record)| self.initialisers(record, ports)).unwrap_or_default();
        let is_bare = |&(routine, _): &(usize, _)| !self.fills(routine, record.map(|(_, record)| record));
        let is_handle =
            !makers.is_empty() && !is_node && (initialisers.is_empty() || !makers.iter().all(is_bare));
        let (holding, ty, makers) = if is_handle {
            let ty = constructors.first().map(|&routine| self.linked.result(routine));
            (Holding::Handle, ty.or_else(|| fillers[0].ty.pointee())?, makers)
        } else if let Some(cell) = cells.first() {
            (Holding::Cell, cell.ty.pointee()?, Vec::new())
        } else if !is_node
            && !self.is_made_elsewhere(record?)
            && (!initialisers.is_empty() || self.owns_memory(record?.1, ports))
        {
            (Holding::Owned, self.linked.visible_record(key)?, initialisers)
        } else {
            return None;
        };
        let is_maker = |port: &&Port| makers.contains(&(port.routine, Some(port.index)));
        let users: Vec<Port> = ports.iter().filter(|port| !is_maker(port)).copied().collect();
        let only_gives_defaults =
            |&(routine, _): &(usize, _)| self.linked.parameter_types(routine).count() == 1;
        let only_looks = |port: &Port| port.ty.pointee().is_some_and(CType::is_const);
        if holding == Holding::Owned && makers.iter().all(only_gives_defaults) && users.iter().all(only_looks)
        {
            // Options, which callers go on to fill themselves.
            return None;
        }
        let name = self.name(ty, &users)?;
        let destroyers = self.destroyers(holding, &users);
        Some(Plan { key, family: String::new(), name, holding, ty, makers, destroyers })
    }

    /// Whether this is the inside of a handle, or a large state that code beyond these files completes.
    fn is_made_elsewhere(&self, (file, record): (&Parsed, &Record)) -> bool {
        let flow = self.flow;
        let is_unset = |(member, slot): &(&Member, Slot)| {
            file.ty(member.ty).pointee().is_some_and(|to| to.data().size > 0)
                && flow.uses(Some(*slot)).intersects(Uses::READ | Uses::WRITTEN)
                && !flow.everything.sets.contains(slot.index())
        };
        let returns_it = |(routine, facts): (usize, &Facts)| {
            facts.returns_record == Some(&record.key)
                && flow.graph.is_fresh(flow.result(routine))
                && self.linked.result(routine).pointed_record().is_some_and(|other| other.key != record.key)
        };
        let allocates_it = |holder: &&Parsed| {
            let members =
                holder.records.iter().flat_map(|other| other.members.iter().zip(flow.members(other)));
            members.filter(|(_, slot)| flow.everything.allocates.contains(slot.index())).any(
                |(member, slot)| {
                    let casts = flow.casts(slot).into_iter().filter_map(CType::record);
                    casts.chain(holder.ty(member.ty).pointed_record()).any(|inner| inner.key == record.key)
                },
            )
        };
        flow.facts.iter().enumerate().any(returns_it)
            || (is_large_state(file, record)
                && (record.members.iter().zip(flow.members(record)).filter(is_unset).count() > 2
                    || self.linked.files[1..].iter().any(allocates_it)))
    }

    /// What most functions call it or, if that is a mere letter, the last word of its type.
    fn name(&self, ty: CType, users: &[Port]) -> Option<String> {
        let names: Vec<&str> =
            users.iter().map(|port| self.linked.parameter_name(port.routine, port.index)).collect();
        let usual =
            names.iter().rev().max_by_key(|&name| names.iter().filter(|&other| other == name).count())?;
        let (own, of_type) = (Words::of(usual).plain().join("_"), Words::of(&ty.data().spelling));
        let fallback = of_type.plain().into_iter().rfind(|word| word.starts_with(char::is_alphabetic));
        Some(if own.len() > 1 && own.starts_with(char::is_alphabetic) {
            own
        } else {
            fallback.unwrap_or("object").to_owned()
        })
    }

    fn receives_new(&self, port: &Port) -> bool {
        let words = self.words(port.routine);
        let is_opaque = self.linked.visible_record(port.key).is_none();
        let by_name = (words.has(names::CONSTRUCTS) || (is_opaque && words.has(names::STARTS)))
            && port.ty.pointee().is_some_and(|to| !to.is_void_pointer());
        self.uses(port).contains(Uses::RECEIVES_NEW) || (by_name && self.uses(port).contains(Uses::WRITTEN))
    }

    /// Whether a constructor gives its block any content.
    fn fills(&self, routine: usize, record: Option<&Record>) -> bool {
        let reach = &self.reaches[&routine];
        record.is_some_and(|record| self.flow.members(record).any(|member| reach.writes(member)))
            || reach
                .routines
                .ones()
                .any(|callee| Words::of(self.linked.routines[callee].name()).has("calloc memset"))
    }

    /// A struct that starts as zeros, and whose functions allocate and free what its members point to.
    fn owns_memory(&self, record: &Record, ports: &[Port]) -> bool {
        self.flow.members(record).any(|member| {
            self.flow.uses(Some(member)).contains(Uses::FREED)
                && ports.iter().any(|port| {
                    !port.indirect && self.reaches[&port.routine].allocates.contains(member.index())
                })
        })
    }
}
