//! From what the code does to what a test may do.

mod assumptions;
mod callbacks;
mod entries;
mod functions;
mod objects;
mod resources;
mod shapes;
mod stubs;
mod ties;
mod types;
mod world;

use anyhow::Result;
use casewright_model::{CalleeId, FunctionId, ShapeId, SourceFile, StubId, TypeId, Unit};
use entries::Entries;
use functions::Variant;
use objects::Objects;
use rustc_hash::FxHashMap;

use crate::flow::{Flow, Reach};
use crate::linked::Linked;
use crate::names::{self, Words};
use crate::syntax::{CType, Record};
use crate::{Options, flags, libc};

/// Where the unit's functions and globals are in the linked program.
#[derive(Default)]
pub struct Origins {
    pub functions: Vec<usize>,
    pub globals: Vec<usize>,
}

struct Builder<'b, 'a> {
    linked: &'b Linked<'a>,
    flow: &'b Flow<'a>,
    options: &'b Options,
    objects: &'b Objects<'b, 'a>,
    /// Of each routine that a test may call.
    reaches: &'b FxHashMap<usize, Reach>,
    everything: &'b Reach,
    unit: Unit,
    origins: Origins,
    types: types::Types,
    zero_shapes: FxHashMap<TypeId, ShapeId>,
    member_wants: FxHashMap<*const Record, Vec<shapes::Wanted<'a>>>,
    /// The plan of each of the unit's resources.
    resource_plans: Vec<usize>,
    stub_ids: FxHashMap<usize, StubId>,
    callback_stubs: Vec<(&'a str, CType<'a>, Option<StubId>)>,
    /// The callbacks that a resource's public members may be set to.
    public_stubs: Vec<StubId>,
    callee_ids: FxHashMap<String, CalleeId>,
}

pub fn unit<'a>(linked: &Linked<'a>, flow: &Flow<'a>, options: &Options) -> Result<(Unit, Origins)> {
    options.hints.check(linked)?;
    let entries = entries::choose(linked, flow, options)?;
    let callable = entries.callable.iter().chain(&entries.hidden).chain(&entries.forced);
    let reaches = callable.map(|&routine| (routine, flow.reach([routine]))).collect();
    let objects =
        Objects::find(linked, flow, &reaches, &entries.set_up, [&entries.callable, &entries.hidden]);
    let mut builder = Builder {
        linked,
        flow,
        options,
        objects: &objects,
        reaches: &reaches,
        everything: &flow.everything,
        unit: outline(linked, options, &entries),
        origins: Origins::default(),
        types: types::Types::default(),
        zero_shapes: FxHashMap::default(),
        member_wants: FxHashMap::default(),
        resource_plans: Vec::new(),
        stub_ids: FxHashMap::default(),
        callback_stubs: Vec::new(),
        public_stubs: Vec::new(),
        callee_ids: FxHashMap::default(),
    };
    let relations = Relations::new(linked, flow, &objects, &reaches);
    let variants = relations.variants(&entries, options.force_state);
    builder.add_stubs();
    builder.add_globals(&flow.reach(variants.iter().map(|variant| variant.routine)));
    let given: Vec<Vec<StubId>> = variants.iter().map(|&variant| builder.add_function(variant)).collect();
    builder.relate(&relations, &variants, &given);
    builder.unit.types = builder.types.list;
    Ok((builder.unit, builder.origins))
}

/// The parts of the unit that need no inference.
fn outline(linked: &Linked, options: &Options, entries: &Entries) -> Unit {
    // clang would otherwise work out `floor(2.5)` itself, and never call the file's own `floor`.
    let own_builtins = linked.routines.iter().filter(|routine| {
        routine.declaration.external
            && routine.declaration.body.is_some()
            && libc::known(routine.name()).is_some()
    });
    let extra: Vec<String> = own_builtins.map(|routine| format!("-fno-builtin-{}", routine.name())).collect();
    let file = |parsed: &&crate::Parsed| {
        let mut file: SourceFile = parsed.source.clone();
        if !file.flags.iter().any(|flag| flag == "-fno-builtin") {
            file.flags.extend(extra.iter().cloned());
        }
        file
    };
    let is_inline_only =
        |&id: &usize| linked.routines[id].visible.is_some() && linked.routines[id].declaration.inline_only;
    let compiled =
        linked.live.ones().chain(entries.callable.iter().copied().filter(|id| entries.tested.contains(id)));
    let mut inline_only: Vec<String> =
        compiled.filter(is_inline_only).map(|id| linked.routines[id].name().to_owned()).collect();
    inline_only.sort_unstable();
    inline_only.dedup();
    Unit {
        files: linked.files.iter().map(file).collect(),
        entries_named: !options.functions.is_empty(),
        skipped: entries.skipped.clone(),
        inline_only,
        taken_names: linked.main().names.clone(),
        notes: flags::notes(&linked.main().source),
        ..Unit::default()
    }
}

/// Which functions can change what others do.
struct Relations<'r, 'a> {
    linked: &'r Linked<'a>,
    objects: &'r Objects<'r, 'a>,
    reaches: &'r FxHashMap<usize, Reach>,
    /// The plans of the objects that each routine takes or returns.
    plans: FxHashMap<usize, Vec<usize>>,
    /// The slots of the statics that can change and that only calls can change.
    private_statics: fixedbitset::FixedBitSet,
}

impl<'r, 'a> Relations<'r, 'a> {
    fn new(
        linked: &'r Linked<'a>,
        flow: &Flow<'a>,
        objects: &'r Objects<'r, 'a>,
        reaches: &'r FxHashMap<usize, Reach>,
    ) -> Self {
        let plans_of = |routine: usize| {
            let bound =
                (0..linked.parameter_types(routine).count()).filter_map(|at| objects.binding(routine, at));
            (routine, bound.map(|binding| binding.plan).chain(objects.returned_by(routine)).collect())
        };
        let is_private = |&index: &usize| {
            let entry = &linked.statics[index];
            let ty = linked.files[entry.file].ty(entry.variable.ty);
            !ty.is_const() && entry.variable.defined && (!entry.variable.external || ty.numeric().is_none())
        };
        let private_statics =
            (0..linked.statics.len()).filter(is_private).map(|index| flow.of_static(index).index()).collect();
        Self {
            linked,
            objects,
            reaches,
            plans: reaches.keys().copied().map(plans_of).collect(),
            private_statics,
        }
    }

    fn is_maker_or_destroyer(&self, routine: usize, plan: usize) -> bool {
        let plan = &self.objects.plans[plan];
        plan.makers.iter().any(|maker| maker.0 == routine)
            || plan.destroyers.iter().any(|destroyer| destroyer.0 == routine)
    }

    /// Whether the routine needs a living object of this plan.
    fn takes(&self, routine: usize, plan: usize) -> bool {
        let made = self.objects.plans[plan].makers.iter().filter(|maker| maker.0 == routine).count();
        self.plans[&routine].iter().filter(|&&other| other == plan).count() > made
    }

    fn shared_plans(&self, one: usize, other: usize) -> impl Iterator<Item = usize> {
        self.plans[&one].iter().copied().filter(move |plan| self.plans[&other].contains(plan))
    }

    fn affects(&self, earlier: usize, later: usize) -> bool {
        let (first, second) = (&self.reaches[&earlier], &self.reaches[&later]);
        let changes_members = || !first.writes.is_disjoint(&second.reads);
        let through_static = self.private_statics.ones().any(|slot| {
            second.reads.contains(slot)
                && (first.writes.contains(slot) || first.reads.contains(slot) && changes_members())
        });
        let through_object =
            self.shared_plans(earlier, later).filter(|&plan| self.takes(later, plan)).any(|plan| {
                let plan = &self.objects.plans[plan];
                let destroys = plan.destroyers.iter().any(|destroyer| destroyer.0 == earlier);
                !destroys && (plan.makers.iter().any(|maker| maker.0 == earlier) || changes_members())
            });
        through_object || through_static
    }

    /// The tested functions, then those that set up and tear down for them, then the forced ones.
    fn variants(&self, entries: &Entries, force_state: bool) -> Vec<Variant> {
        let mut chosen = entries.tested.clone();
        chosen.extend(entries.set_up.iter().filter(|id| !entries.tested.contains(id)));
        let mut next = 0;
        while let Some(&routine) = chosen.get(next) {
            for &other in entries.callable.iter().chain(&entries.hidden) {
                let declared = &self.linked.routines[other];
                let may_prepare = entries.callable.contains(&other)
                    && (declared.file == 0
                        || Words::of(declared.name()).has(names::INITIALISES)
                            && self.plans[&other].is_empty());
                let is_needed = || {
                    self.shared_plans(other, routine).any(|plan| self.is_maker_or_destroyer(other, plan))
                        || (next < entries.tested.len() && may_prepare && self.affects(other, routine))
                };
                if !chosen.contains(&other) && is_needed() {
                    chosen.push(other);
                }
            }
            next += 1;
        }
        let honest = |(at, &routine)| Variant {
            routine,
            entry: at < entries.tested.len(),
            forced: false,
            by_hand: false,
        };
        let mut variants: Vec<Variant> = chosen.iter().enumerate().map(honest).collect();
        let takes_object = |routine: usize| {
            let bindings = (0..self.linked.parameter_types(routine).count())
                .filter_map(|at| self.objects.binding(routine, at));
            bindings.into_iter().any(|binding| binding.role != casewright_model::Role::Makes)
        };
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
    fn relate(&mut self, relations: &Relations, variants: &[Variant], given: &[Vec<StubId>]) {
        let honest = || variants.iter().enumerate().filter(|(_, variant)| !variant.forced);
        for (resource, &plan) in self.unit.resources.iter_mut().zip(&self.resource_plans) {
            let plan = &self.objects.plans[plan];
            for (at, variant) in honest() {
                resource.makers.extend(
                    plan.makers.iter().any(|maker| maker.0 == variant.routine).then_some(FunctionId::new(at)),
                );
                resource.destroyers.extend(
                    plan.destroyers
                        .iter()
                        .any(|destroyer| destroyer.0 == variant.routine)
                        .then_some(FunctionId::new(at)),
                );
            }
        }
        for (at, variant) in variants.iter().enumerate() {
            let affects = |&(other, earlier): &(usize, &Variant)| {
                let is_hinted = other != at && self.options.hints.sets_up(&self.unit.functions[other].name);
                is_hinted || (!variant.by_hand && relations.affects(earlier.routine, variant.routine))
            };
            let earlier: Vec<usize> = honest().filter(affects).map(|(other, _)| other).collect();
            let mut sources = std::mem::take(&mut self.unit.functions[at].sources);
            if self.flow.facts_in(&self.reaches[&variant.routine]).any(|facts| facts.calls_by_pointer) {
                let kept = earlier.iter().flat_map(|&other| &given[other]).chain(&self.public_stubs);
                sources.extend(self.kept_callback_sources(kept.copied()));
            }
            sources.sort_unstable();
            sources.dedup();
            self.unit.functions[at].sources = sources;
            self.unit.functions[at].affected_by = earlier.into_iter().map(FunctionId::new).collect();
        }
    }
}
