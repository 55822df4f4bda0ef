//! Compiles C with probes.
//!
//! [`compile`] runs clang. [`build`] links the results (`link`), marks each site and matches
//! llvm-cov's goals to them (`survey`), turns the markers into probes (`expand`), and emits an
//! object (`object`) that keeps the contract in [`abi`].

pub mod abi;
mod atlas;
mod cfg;
mod checks;
mod compile;
mod counters;
mod dependence;
mod expand;
mod flow;
mod gauge;
mod goals;
mod link;
mod llvm;
mod lower;
mod mapping;
mod marker;
mod mcdc;
mod mutants;
mod object;
mod paths;
mod probes;
mod quote;
mod references;
mod sites;
mod survey;
mod texts;
mod uses;
mod varargs;

use anyhow::Result;
use casewright_model::{GoalKind, Mutant, Program, RoutineId, SiteId, Unit};

use crate::atlas::Atlas;
pub use crate::compile::{Bitcode, KEEP_NAMES, compile};
use crate::expand::Expander;
use crate::llvm::{Context, Module, Value};
use crate::mutants::Mutator;
use crate::probes::{Inlining, Probes};

pub struct Built {
    pub program: Program,
    pub object: Vec<u8>,
    pub ir: casewright_ir::Module,
}

/// Builds quickly, without optimisation. The bitcode is in the order of the unit's files.
pub fn build(unit: &Unit, bitcode: &[Bitcode], goals: &[GoalKind]) -> Result<Built> {
    let context = Context::new()?;
    let linked = link::link(&context, unit, bitcode)?;
    let (mut atlas, routines) = survey::survey(&linked, unit, goals, None)?;
    let ir = lower::lower(&linked.module, unit, &atlas.program);
    let object = finish(&context, &linked.module, &mut atlas, &routines, Inlining::None)?;
    Ok(Built { program: atlas.program, object, ir })
}

/// An object that runs several times faster than that of [`build`] with the same arguments, and
/// takes several times longer to make. It has the same program, and gives the same traces, so it can
/// take the other's place in [`Built`]. May be called on any thread.
pub fn optimised(unit: &Unit, bitcode: &[Bitcode], goals: &[GoalKind]) -> Result<Vec<u8>> {
    /// With more sites, copying the taking of distances to each costs more than it gains.
    const FEW_SITES: usize = 1000;
    let context = Context::new()?;
    let linked = link::link(&context, unit, bitcode)?;
    let (mut atlas, routines) = survey::survey(&linked, unit, goals, None)?;
    let inlining = if atlas.program.sites.len() <= FEW_SITES { Inlining::All } else { Inlining::Counts };
    finish(&context, &linked.module, &mut atlas, &routines, inlining)
}

/// The unit with its mutants compiled in. Its program is not that of [`build`]: it has a site and a
/// goal for each mutant, in their order, and watches no branches.
pub struct Mutated {
    pub built: Built,
    pub mutants: Vec<Mutant>,
    pub mutations: Vec<casewright_ir::Mutation>,
    pub first_site: SiteId,
}

/// May be called on any thread.
pub fn mutated(unit: &Unit, bitcode: &[Bitcode]) -> Result<Mutated> {
    let context = Context::new()?;
    let linked = link::link(&context, unit, bitcode)?;
    let mut mutator = Mutator::new(&linked);
    let (mut atlas, routines) = survey::survey(&linked, unit, &[], Some(&mut mutator))?;
    let ir = lower::lower(&linked.module, unit, &atlas.program);
    let first_site = mutator.add_sites(&mut atlas);
    anyhow::ensure!(atlas.program.sites.len() <= abi::MAX_SITES, "the code has too many mutants");
    mutator.expand(&atlas);
    let object = finish(&context, &linked.module, &mut atlas, &routines, Inlining::None)?;
    let Mutator { mutants, mutations, .. } = mutator;
    Ok(Mutated { built: Built { program: atlas.program, object, ir }, mutants, mutations, first_site })
}

fn finish(
    context: &Context,
    module: &Module,
    atlas: &mut Atlas,
    routines: &[Value],
    inlining: Inlining,
) -> Result<Vec<u8>> {
    let probes = Probes::link(context, module, inlining)?;
    context.discard_names();
    let mut expander = Expander { module, atlas, probes: &probes, builder: module.builder() };
    for (index, &function) in routines.iter().enumerate() {
        expander.expand(function, RoutineId::new(index));
    }
    object::emit(module, routines, inlining != Inlining::None)
}
