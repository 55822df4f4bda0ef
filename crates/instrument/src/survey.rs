//! Marks every routine of a linked module, and describes the result as a `Program`.

use anyhow::{Result, ensure};
use casewright_model::{ALLOCATORS, GoalKind, Routine, RoutineId, Unit};
use rustc_hash::FxHashMap;

use crate::atlas::Atlas;
use crate::cfg::Cfg;
use crate::link::{Linked, is_routine, source_name};
use crate::llvm::Value;
use crate::marker::Markers;
use crate::mutants::Mutator;
use crate::quote::Sources;
use crate::references::References;
use crate::{abi, checks, counters, dependence, goals, paths, sites, texts, uses};

/// Gives the routines' functions too, by `RoutineId`. Leaves the module as [`crate::marker`] describes.
pub fn survey(
    linked: &Linked,
    unit: &Unit,
    kinds: &[GoalKind],
    mut mutator: Option<&mut Mutator>,
) -> Result<(Atlas, Vec<Value>)> {
    let module = &linked.module;
    let functions: Vec<Value> = module.functions().filter(|&function| is_routine(function)).collect();
    let ids: FxHashMap<Value, RoutineId> = functions.iter().copied().zip((0..).map(RoutineId)).collect();
    let mut atlas = Atlas::new(unit, module.builder(), Markers::of(module));
    let (mut sources, mut references) = (Sources::default(), References::default());
    let mut outcomes = Vec::new();
    for &function in &functions {
        atlas.routine = ids[&function];
        checks::straighten(&mut atlas, function);
        let mapping = linked.wanted.get(&function);
        if let Some((mutator, mapping)) = mutator.as_deref_mut().zip(mapping) {
            mutator.mutate(&mut atlas, &mut sources, function, mapping);
        }
        let entry = sites::mark_control(&mut atlas, function);
        if let Some(mapping) = mapping.filter(|_| mutator.is_none()) {
            let own = goals::add(&mut atlas, &mut sources, function, mapping, kinds);
            if kinds.contains(&GoalKind::AllUses) {
                uses::add(&mut atlas, &mut sources, function, &own);
            }
            outcomes.extend(kinds.contains(&GoalKind::Path).then_some((function, own)));
        }
        function.first_block().inspect(|&block| sites::fill_locals(&atlas, block));
        let callees = references.of(function).iter().filter_map(|callee| ids.get(callee).copied()).collect();
        atlas.program.routines.push(Routine {
            name: source_name(function),
            under_test: mapping.is_some(),
            entry,
            callees,
        });
        // A routine keeps its own frame and sites. What is still inlined is the compiler's own.
        function.remove_attribute("alwaysinline");
    }
    if kinds.contains(&GoalKind::WorstCase) {
        let calls = ALLOCATORS.iter().filter_map(|name| module.function(name)).flat_map(Value::users);
        let callers: Vec<Value> =
            calls.filter(|call| call.callee().is_some()).map(|call| call.block().function()).collect();
        let allocates = |&function: &Value| {
            let reached = references.closure(vec![function]);
            callers.iter().any(|caller| reached.contains(caller))
        };
        let allocating: Vec<bool> = functions.iter().map(allocates).collect();
        goals::add_worst_cases(&mut atlas.program, unit, |routine| allocating[routine.index()]);
    }
    counters::erase(module);
    keep_setjmp_callers_in_memory(module);
    let inlines = module.functions().any(|function| function.has_attribute("alwaysinline"));
    module.run_passes(if inlines { "always-inline,function(sroa)" } else { "function(sroa)" })?;
    for &function in &functions {
        atlas.routine = ids[&function];
        let cfg = Cfg::of(function);
        for instruction in cfg.blocks.iter().flat_map(|block| block.instructions()) {
            sites::mark_flag(&mut atlas, instruction);
            checks::check_alignment(&mut atlas, instruction);
            sites::erase_if_idle(&atlas, instruction);
        }
        sites::mark_places(&mut atlas, &cfg);
        dependence::analyse(&mut atlas, &cfg, &ids);
    }
    for (function, own) in &outcomes {
        atlas.routine = ids[function];
        paths::add(&mut atlas, *function, own);
    }
    if !outcomes.is_empty() {
        module.run_passes("function(sroa)")?;
    }
    let program = &mut atlas.program;
    ensure!(
        program.sites.len() <= abi::MAX_SITES,
        "the code has more than {} branches and checks",
        abi::MAX_SITES
    );
    dependence::finish(program);
    program.texts = texts::collect(module);
    let places = &program.places;
    program.goals.sort_by_key(|goal| (places[goal.place].file, places[goal.place].line, goal.column));
    Ok((atlas, functions))
}

/// After `longjmp`, their variables then hold what they would in an unoptimised build.
fn keep_setjmp_callers_in_memory(module: &crate::llvm::Module) {
    for setjmp in module.functions().filter(|function| function.has_attribute("returns_twice")) {
        for caller in
            setjmp.users().filter(|user| user.callee().is_some()).map(|call| call.block().function())
        {
            caller.add_attribute("noinline");
            caller.add_attribute("optnone");
        }
    }
}
