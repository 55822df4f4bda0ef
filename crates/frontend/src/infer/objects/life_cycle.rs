//! Which functions initialise an object, and which destroy it.

use super::{Holding, Objects, Plan, Port};
use crate::flow::{Reach, Slot, Uses};
use crate::names::{self, Words};
use crate::syntax::Record;

impl<'a> Objects<'_, 'a> {
    /// The functions that bring a caller's struct to life: by the surest sign that any of them shows.
    pub(super) fn initialisers(&self, record: &Record, ports: &[Port<'a>]) -> Vec<(usize, Option<usize>)> {
        let is_target = |port: &Port| {
            !port.indirect && port.ty.pointed_record().is_some() && self.uses(port).contains(Uses::WRITTEN)
        };
        let is_first = |port: &&Port| {
            self.ports(port.routine).iter().find(|port| is_target(port)).map(|first| first.index)
                == Some(port.index)
        };
        let targets: Vec<&Port> = ports.iter().filter(is_first).filter(|port| !self.is_array(port)).collect();
        let allocates = |routine| {
            self.flow.members(record).any(|member| self.reaches[&routine].allocates.contains(member.index()))
        };
        let needs_nothing = |routine| {
            let reach: &Reach = &self.reaches[&routine];
            self.flow.members(record).all(|member| !reach.reads(member) || reach.writes(member))
        };
        let signs: [&dyn Fn(usize, Words) -> bool; 5] = [
            &|routine, words| self.set_up.contains(&routine) && words.has(names::INITIALISES),
            &|_, words| words.has(names::INITIALISES),
            &|routine, _| self.set_up.contains(&routine),
            &|routine, words| {
                words.has(names::STARTS) && needs_nothing(routine) && !self.reads_first(routine, record)
            },
            &|routine, _| allocates(routine) && needs_nothing(routine) && !self.reads_first(routine, record),
        ];
        let showing = |sign: &&dyn Fn(usize, Words) -> bool| {
            let found: Vec<&Port> =
                targets.iter().copied().filter(|port| sign(port.routine, self.words(port.routine))).collect();
            Some(found).filter(|found| !found.is_empty())
        };
        let Some(mut found) = signs.iter().find_map(showing) else { return Vec::new() };
        let copies = |port: &&&Port| {
            self.words(port.routine).has(names::COPIES)
                && allocates(port.routine)
                && ports.iter().filter(|other| other.routine == port.routine).count() == 2
        };
        found.extend(targets.iter().filter(copies));
        found.into_iter().map(|port| (port.routine, Some(port.index))).collect()
    }

    /// Whether the function itself reads a member before it has written it.
    fn reads_first(&self, routine: usize, record: &Record) -> bool {
        let members: Vec<Slot> = self.flow.members(record).collect();
        self.flow.facts[routine].reads_first.iter().any(|slot| members.contains(slot))
    }

    pub(super) fn destroyers(&self, holding: Holding, users: &[Port<'a>]) -> Vec<(usize, usize)> {
        let takes_nothing_else = |port: &Port| {
            let mut others = self.linked.parameter_types(port.routine).enumerate();
            others.all(|(index, ty)| index == port.index || ty.is_function_pointer())
        };
        let frees = |port: &Port| {
            let mut callees = self.reaches[&port.routine].routines.ones();
            callees.any(|callee| Words::of(self.linked.routines[callee].name()).has("free"))
        };
        let releases = |port: &Port| {
            let handle = if port.indirect { self.flow.pointee(Some(port.slot)) } else { Some(port.slot) };
            holding == Holding::Handle && self.flow.uses(handle).contains(Uses::RELEASED)
        };
        let is_named = |port: &Port, list| {
            self.words(port.routine).has(list)
                && takes_nothing_else(port)
                && (holding != Holding::Cell || port.indirect)
                && (holding != Holding::Owned || !self.uses(port).contains(Uses::RELEASED))
        };
        let signs: [&dyn Fn(&Port) -> bool; 4] = [
            &releases,
            &|port| is_named(port, names::DESTROYS) && frees(port),
            &|port| is_named(port, "clear reset") && frees(port) && holding != Holding::Handle,
            &|port| is_named(port, "destroy free close deinit uninit fini release"),
        ];
        let showing = |sign: &&dyn Fn(&Port) -> bool| {
            let found: Vec<_> =
                users.iter().filter(|port| sign(port)).map(|port| (port.routine, port.index)).collect();
            Some(found).filter(|found| !found.is_empty())
        };
        signs.iter().find_map(showing).unwrap_or_default()
    }

    /// `pack_init` with `pack_end` and `unpack_init` with `unpack_end` must not share their objects.
    pub(super) fn families(&self, plan: Plan<'a>) -> Vec<Plan<'a>> {
        let prefix = |routine: usize, list| self.words(routine).before(list);
        let mut families: Vec<String> =
            plan.destroyers.iter().map(|&(routine, _)| prefix(routine, names::DESTROYS)).collect();
        families.sort_unstable();
        families.dedup();
        families.retain(|family| {
            plan.makers.iter().any(|&(routine, _)| prefix(routine, names::CONSTRUCTS) == *family)
        });
        if families.len() < 2 {
            return vec![plan];
        }
        let family_of = |routine: usize| {
            let name = self.words(routine).joined();
            families.iter().filter(|family| name.starts_with(*family)).max_by_key(|family| family.len())
        };
        let family = |family: &String| Plan {
            family: family.clone(),
            name: plan.name.clone(),
            makers: plan
                .makers
                .iter()
                .copied()
                .filter(|&(routine, _)| family_of(routine) == Some(family))
                .collect(),
            destroyers: plan
                .destroyers
                .iter()
                .copied()
                .filter(|&(routine, _)| family_of(routine).is_none_or(|own| own == family))
                .collect(),
            ..plan
        };
        families.iter().map(family).collect()
    }
}
