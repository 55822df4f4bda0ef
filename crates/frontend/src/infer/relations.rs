//! Which functions can change what others do, and so belong in their tests.

use std::collections::BTreeSet;

use casewright_model::{FunctionId, Role, StubId};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Builder;
use super::entries::Entries;
use super::functions::Variant;
use super::objects::{Holding, Objects};
use crate::flow::{Flow, Reach, Uses};
use crate::linked::Linked;
use crate::names::{self, Words};
use crate::syntax::Declaration;

pub struct Relations<'r, 'a> {
    linked: &'r Linked<'a>,
    flow: &'r Flow<'a>,
    objects: &'r Objects<'r, 'a>,
    reaches: &'r FxHashMap<usize, Reach>,
    /// The plans of the objects that each routine takes or returns.
    plans: FxHashMap<usize, Vec<usize>>,
    /// The slots of the statics that can change and that only calls can change.
    private_statics: FixedBitSet,
}

impl<'r, 'a> Relations<'r, 'a> {
    pub fn new(
        linked: &'r Linked<'a>,
        flow: &'r Flow<'a>,
        objects: &'r Objects<'r, 'a>,
        reaches: &'r FxHashMap<usize, Reach>,
    ) -> Self {
        let plans_of =
            |routine| (routine, objects.taken_by(routine).chain(objects.returned_by(routine)).collect());
        let is_private = |&index: &usize| {
            let entry = &linked.statics[index];
            let ty = linked.files[entry.file].ty(entry.variable.ty);
            !ty.is_const() && entry.variable.defined && (!entry.variable.external || ty.numeric().is_none())
        };
        let private_statics =
            (0..linked.statics.len()).filter(is_private).map(|index| flow.of_static(index).index()).collect();
        Self {
            linked,
            flow,
            objects,
            reaches,
            plans: reaches.keys().copied().map(plans_of).collect(),
            private_statics,
        }
    }

    fn is_maker_or_destroyer(&self, routine: usize, plan: usize) -> bool {
        let plan = &self.objects.plans[plan];
        plan.is_made_by(routine) || plan.is_destroyed_by(routine)
    }

    /// Whether the routine needs a living object of this plan.
    fn takes(&self, routine: usize, plan: usize) -> bool {
        let made = self.objects.plans[plan].makers.iter().filter(|maker| maker.0 == routine).count();
        self.plans[&routine].iter().filter(|&&other| other == plan).count() > made
    }

    fn stores_new(&self, routine: usize) -> bool {
        (0..self.linked.parameter_types(routine).count())
            .any(|at| self.flow.uses(Some(self.flow.local(routine, at))).contains(Uses::RECEIVES_NEW))
    }

    fn shared_plans(&self, one: usize, other: usize) -> impl Iterator<Item = usize> {
        self.plans[&one].iter().copied().filter(move |plan| self.plans[&other].contains(plan))
    }

    fn affects(&self, earlier: usize, later: usize) -> bool {
        // A program starts with `main`, and ends with it.
        if [earlier, later].iter().any(|&routine| self.linked.routines[routine].name() == "main") {
            return false;
        }
        let (first, second) = (&self.reaches[&earlier], &self.reaches[&later]);
        let changes_members = || !first.writes.is_disjoint(&second.reads);
        let through_static =
            self.private_statics.ones().filter(|&slot| second.reads.contains(slot)).any(|slot| {
                first.writes.contains(slot)
                    || first.reads.contains(slot) && changes_members()
                    || self.flow.may_write_by_alias(first, slot)
            });
        let through_object =
            self.shared_plans(earlier, later).filter(|&plan| self.takes(later, plan)).any(|plan| {
                let plan = &self.objects.plans[plan];
                !plan.is_destroyed_by(earlier)
                    && (plan.is_made_by(earlier)
                        || (plan.holding == Holding::Cell && self.stores_new(earlier))
                        || changes_members())
            });
        through_object || through_static
    }

    /// Of another file's functions, only those that say so by name may prepare for a test.
    fn may_prepare(&self, routine: usize) -> bool {
        let declared = &self.linked.routines[routine];
        let telling = if self.plans[&routine].is_empty() { names::INITIALISES } else { names::CONFIGURES };
        declared.file == 0 || Words::of(declared.name()).has(telling)
    }

    /// The tested functions, and then those that set up and tear down for them.
    fn honest_routines(&self, entries: &Entries) -> Vec<usize> {
        let mut chosen = entries.tested.clone();
        chosen.extend(entries.set_up.iter().filter(|id| !entries.tested.contains(id)));
        let mut is_chosen = FixedBitSet::with_capacity(self.linked.routines.len());
        is_chosen.extend(chosen.iter().copied());
        let preparers: FixedBitSet =
            entries.callable.iter().copied().filter(|&routine| self.may_prepare(routine)).collect();
        let mut next = 0;
        while let Some(&routine) = chosen.get(next) {
            let is_tested = next < entries.tested.len();
            let is_needed = |other: usize| {
                self.shared_plans(other, routine).any(|plan| self.is_maker_or_destroyer(other, plan))
                    || (is_tested && preparers.contains(other) && self.affects(other, routine))
            };
            for &other in entries.callable.iter().chain(&entries.hidden) {
                if !is_chosen.contains(other) && is_needed(other) {
                    is_chosen.insert(other);
                    chosen.push(other);
                }
            }
            next += 1;
        }
        chosen
    }

    /// The honest ways of calling, and then the forced ones.
    pub fn variants(&self, entries: &Entries, force_state: bool) -> Vec<Variant> {
        let chosen = self.honest_routines(entries);
        let honest = |(at, &routine)| Variant {
            routine,
            entry: at < entries.tested.len(),
            forced: false,
            by_hand: false,
        };
        let mut variants: Vec<Variant> = chosen.iter().enumerate().map(honest).collect();
        let takes_object =
            |routine| self.objects.bindings(routine).any(|(_, binding)| binding.role != Role::Makes);
        for &routine in entries
            .tested
            .iter()
            .filter(|&&routine| force_state && takes_object(routine))
            .chain(&entries.forced)
        {
            variants.push(Variant { routine, entry: true, forced: true, by_hand: true });
        }
        variants
    }
}

impl Builder<'_, '_> {
    /// Fills in what can only be said when every function has its number.
    pub fn relate(&mut self, relations: &Relations, variants: &[Variant], given: &[Vec<StubId>]) {
        let honest = || variants.iter().enumerate().filter(|(_, variant)| !variant.forced);
        for (resource, &plan) in self.unit.resources.iter_mut().zip(&self.resource_plans) {
            let plan = &self.objects.plans[plan];
            for (at, variant) in honest() {
                let id = FunctionId::new(at);
                resource.makers.extend(plan.is_made_by(variant.routine).then_some(id));
                resource.destroyers.extend(plan.is_destroyed_by(variant.routine).then_some(id));
            }
        }
        for (at, variant) in variants.iter().enumerate() {
            let affects = |&(other, earlier): &(usize, &Variant)| {
                let is_hinted = other != at && self.options.hints.sets_up(&self.unit.functions[other].name);
                is_hinted || (!variant.by_hand && relations.affects(earlier.routine, variant.routine))
            };
            let earlier: Vec<usize> = honest().filter(affects).map(|(other, _)| other).collect();
            let mut sources = std::mem::take(&mut self.unit.functions[at].sources);
            if self
                .flow
                .facts_in(&self.reaches[&variant.routine])
                .any(|facts| !facts.calls_by_pointer.is_empty())
            {
                let kept = earlier.iter().flat_map(|&other| &given[other]).chain(&self.public_stubs);
                sources.extend(self.kept_callback_sources(kept.copied()));
            }
            sources.sort_unstable();
            sources.dedup();
            self.unit.functions[at].sources = sources;
            self.order(at, variants);
            self.unit.functions[at].affected_by = earlier.into_iter().map(FunctionId::new).collect();
        }
    }

    /// A rule about a function holds for those that call it too.
    fn order(&mut self, at: usize, variants: &[Variant]) {
        let (routines, own) = (&self.linked.routines, variants[at].routine);
        let Declaration { must_precede, must_follow, .. } = routines[own].declaration;
        let rules = must_precede
            .iter()
            .map(|name| ("before", name))
            .chain(must_follow.iter().map(|name| ("after", name)));
        for (when, name) in rules.collect::<BTreeSet<_>>() {
            let Some(named) = routines.iter().position(|routine| routine.name() == name) else { continue };
            for (other, variant) in variants.iter().enumerate().filter(|(_, variant)| variant.routine != own)
            {
                if when == "after" && variant.routine == named {
                    self.unit.functions[at].must_follow.push(FunctionId::new(other));
                } else if when == "before" && self.reaches[&variant.routine].routines.contains(named) {
                    self.unit.functions[at].must_precede.push(FunctionId::new(other));
                    self.unit.functions[other].must_follow.push(FunctionId::new(at));
                }
            }
            self.unit.functions[at]
                .assumptions
                .push(format!("it is called {when} {name}, as its comment says"));
        }
    }
}
