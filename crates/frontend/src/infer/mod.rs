//! From what the code does to what a test may do.

mod answers;
mod assumptions;
mod buffers;
mod callbacks;
mod contracts;
mod entries;
mod functions;
mod helpers;
mod linker_symbols;
mod objects;
mod records;
mod relations;
mod resources;
mod shapes;
mod stubs;
mod success;
mod ties;
mod types;
mod wanted;
mod world;

use anyhow::Result;
use casewright_model::{CalleeId, Function, ShapeId, SourceFile, StubId, TypeId, Unit};
use entries::Entries;
use fixedbitset::FixedBitSet;
use objects::Objects;
use relations::Relations;
use rustc_hash::FxHashMap;

use crate::flow::{Flow, Reach};
use crate::linked::Linked;
use crate::syntax::{CType, Op, Record};
use crate::{Options, assembly, libc, target};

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
    /// The routines that only their own module may call.
    helpers: FixedBitSet,
    unit: Unit,
    origins: Origins,
    types: types::Types,
    zero_shapes: FxHashMap<TypeId, ShapeId>,
    member_wants: FxHashMap<*const Record, Vec<wanted::Wanted<'a>>>,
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
    let mut entries = entries::choose(linked, flow, options)?;
    let (unit, origins) = with_entries(linked, flow, options, &entries);
    // What takes another module's private state is better reached through that module.
    let functions = unit.functions.iter().zip(&origins.functions);
    let needs_state = |(function, routine): (&Function, &usize)| {
        (function.forced && entries.tested.contains(routine)).then_some(*routine)
    };
    let inner: Vec<usize> = functions.filter_map(needs_state).collect();
    let is_driver = |&routine: &usize| {
        let reach = flow.reach([routine]);
        linked.routines[routine].file > 0 && inner.iter().any(|&inner| reach.routines.contains(inner))
    };
    let is_possible = options.functions.is_empty() && !options.force_state && !inner.is_empty();
    let drivers: Vec<usize> =
        entries.callable.iter().copied().filter(|id| is_possible && is_driver(id)).collect();
    if drivers.is_empty() {
        return Ok((unit, origins));
    }
    entries.tested.extend(drivers);
    Ok(with_entries(linked, flow, options, &entries))
}

fn with_entries<'a>(
    linked: &Linked<'a>,
    flow: &Flow<'a>,
    options: &Options,
    entries: &Entries,
) -> (Unit, Origins) {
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
        helpers: if options.functions.is_empty() {
            helpers::find(linked, flow, &objects, &entries.callable)
        } else {
            FixedBitSet::new()
        },
        unit: outline(linked, options, entries),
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
    let variants = relations.variants(entries, options.force_state);
    builder.add_stubs();
    builder.add_globals(&flow.reach(variants.iter().map(|variant| variant.routine)));
    let given: Vec<Vec<StubId>> = variants.iter().map(|&variant| builder.add_function(variant)).collect();
    builder.relate(&relations, &variants, &given);
    builder.unit.types = builder.types.list;
    (builder.unit, builder.origins)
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
    let has_assembly = |id: usize| {
        let mut statements = linked.routines[id].declaration.body.iter().flat_map(|body| &body.statements);
        statements.any(|statement| statement.any(&|node| node.op == Op::Assembly))
    };
    let foreign_machine = target::with_other_widths(&linked.main().source);
    Unit {
        files: linked.files.iter().map(file).collect(),
        entries_named: !options.functions.is_empty(),
        skipped: entries.skipped.clone(),
        inline_only,
        behind_macros: linked
            .routines
            .iter()
            .filter_map(|routine| linked.main().macros.get(routine.name()))
            .cloned()
            .collect(),
        taken_names: linked.main().names.clone(),
        prologue: if linked.live.ones().any(has_assembly) { assembly::stand_ins() } else { String::new() },
        has_other_widths: foreign_machine.is_some(),
        notes: foreign_machine.map(target::note_on_widths).into_iter().collect(),
        ..Unit::default()
    }
}
