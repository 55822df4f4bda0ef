//! Compiles every mutant into one program, each behind a switch.
//!
//! `find` looks through a routine, before its variables are in registers, for values that a slip in
//! the source would change, and `variants` says how. Each such value then passes through a mutation
//! point, which becomes a call of [`abi::MUTATE`].

mod find;
mod tables;
mod variants;

use casewright_ir::{MUTATION_POINT, Mutation};
use casewright_model::{Edge, Fate, Goal, GoalKind, Mutant, MutantKind, Operands, Site, SiteId, SiteKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi;
use crate::atlas::Atlas;
use crate::link::{Linked, source_name};
use crate::llvm::{Builder, IntPredicate, Module, Opcode, Type, Value};
use crate::mapping::Mapping;
use crate::marker::Marker;
use crate::quote::Sources;
use crate::sites::is_cast;
use find::{Finder, Point, Slot};

/// For each so many instructions under test beyond the first lot, one more point in a row is passed over.
const INSTRUCTIONS_AT_FULL_DENSITY: usize = 60_000;

pub struct Mutator<'a> {
    module: &'a Module<'a>,
    /// By the types of the value and of its sides.
    functions: FxHashMap<(Type, Type), Value>,
    /// Only every so many-th point is used.
    stride: usize,
    found: usize,
    /// By point: what a search sees of it. The sites are added last, so that they are consecutive.
    sites: Vec<Site>,
    pub mutations: Vec<Mutation>,
    pub mutants: Vec<Mutant>,
}

pub fn is_point(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| callee.name_starts_with(MUTATION_POINT))
}

/// The width of a value that can pass through a point.
fn width(ty: Type) -> Option<u8> {
    let bits =
        if ty.is_pointer() { 64 } else { ty.int_bits().or(ty.float_bits().filter(|&bits| bits >= 32))? };
    (bits <= 64).then_some(bits as u8)
}

impl<'a> Mutator<'a> {
    pub fn new(linked: &'a Linked<'a>) -> Self {
        let size: usize = linked.wanted.keys().map(|function| function.instructions().count()).sum();
        let (functions, sites, mutations, mutants) = Default::default();
        let stride = 1 + size / INSTRUCTIONS_AT_FULL_DENSITY;
        Self { module: &linked.module, functions, stride, found: 0, sites, mutations, mutants }
    }

    pub fn mutate(&mut self, atlas: &mut Atlas, sources: &mut Sources, function: Value, mapping: &Mapping) {
        for point in Finder::new(sources, function, mapping).points() {
            self.found += 1;
            if point.variants.is_empty() || !self.found.is_multiple_of(self.stride) {
                continue;
            }
            let (id, place) = (self.sites.len() as u32, atlas.place(point.source));
            let sides = self.insert(&atlas.builder, id, &point);
            let bits = width(sides).unwrap_or(64);
            let operands = match sides.float_bits() {
                _ if sides.is_pointer() => Operands::Pointer,
                Some(_) => Operands::Float { bits },
                None => Operands::Int { bits: bits.max(8) },
            };
            let (depends_on, next) = Default::default();
            self.sites.push(Site { kind: SiteKind::Vector, place, operands, depends_on, next });
            for variant in point.variants {
                self.mutations.push(Mutation { point: id, bits, change: variant.change });
                self.mutants.push(Mutant {
                    kind: variant.kind,
                    file: atlas.program.files[atlas.program.places[place].file].clone(),
                    line: point.source.line(),
                    column: point.source.column(),
                    function: source_name(function),
                    excerpt: point.excerpt.clone(),
                    change: variant.words,
                    fate: Fate::Untried,
                });
            }
        }
    }

    /// Routes the value through a point, and gives the type of its sides.
    fn insert(&mut self, builder: &Builder, id: u32, point: &Point) -> Type {
        let (module, at) = (self.module, point.instruction);
        let mut through = |original: Value, [left, right]: [Value; 2]| {
            let (count, types) = (self.functions.len(), (original.ty(), left.ty()));
            let function = *self.functions.entry(types).or_insert_with(|| {
                let ty = types.0.function(&[module.int(32), types.0, types.1, types.1]);
                module.declare(&format!("{MUTATION_POINT}{count}"), ty)
            });
            builder.call(function, &[builder.number(32, id.into()), original, left, right])
        };
        builder.before(at);
        let (index, other) = match point.slot {
            Slot::Result => {
                builder.before(at.next().unwrap_or(at));
                let sides =
                    [0, 1].map(|side| point.source.operand(side.min(point.source.operand_count() - 1)));
                let mutated = through(at, sides);
                at.replace_with(mutated);
                mutated.set_operand(1, at);
                return sides[0].ty();
            }
            Slot::Entry(table) => {
                builder.before(at.next().unwrap_or(at));
                let mutated = through(at, [at, at]);
                if tables::is_named_by(table, at) {
                    at.replace_with(mutated);
                } else {
                    let [address, start] = [at.operand(0), table].map(|pointer| builder.to_word(pointer));
                    let offset = builder.binary(Opcode::SUB, address, start);
                    let size = builder.number(64, module.size_of(table.value_type()));
                    let entry = builder.select(builder.compare(IntPredicate::ULT, offset, size), mutated, at);
                    at.replace_with(entry);
                    entry.set_operand(2, at);
                }
                (1..=3).for_each(|index| mutated.set_operand(index, at));
                return at.ty();
            }
            Slot::Operand(index) => {
                if at.opcode() == Opcode::PHI {
                    at.incoming()
                        .nth(index as usize)
                        .inspect(|(_, from)| _ = builder.before(from.terminator()));
                }
                (index, at.operand(index))
            }
            Slot::Stored => {
                let old = builder.load(at.operand(0).ty(), at.operand(1));
                old.set_alignment(at.alignment());
                (0, old)
            }
            Slot::Destination => {
                let name = format!("{}nowhere", crate::expand::OWN_PREFIX);
                (
                    1,
                    module
                        .global(&name)
                        .unwrap_or_else(|| module.define(&name, module.int(64).zero(), false)),
                )
            }
            Slot::Neighbours(index) => {
                let [first, second] = [index, index + 1].map(|index| at.operand(index));
                at.set_operand(index + 1, through(second, [second, first]));
                (index, second)
            }
        };
        at.set_operand(index, through(at.operand(index), [at.operand(index), other]));
        other.ty()
    }

    /// Gives each mutant a site and a goal, once variables are in registers. Gives the first site.
    pub fn add_sites(&mut self, atlas: &mut Atlas) -> SiteId {
        let calls = self.functions.values().flat_map(|function| function.users());
        let matters: FxHashSet<u64> =
            calls.filter(|&call| is_needed(call)).filter_map(|call| call.operand(0).as_u64()).collect();
        // To drop a variable's first assignment is no small fault, but undefined behaviour.
        let is_unset = |mut value: Value| {
            while is_cast(value) {
                value = value.operand(0);
            }
            atlas.markers.identify(value) == Some(Marker::Garbage)
        };
        let calls = self.functions.values().flat_map(|function| function.users());
        let first_stores: FxHashSet<u64> = calls
            .filter(|call| is_unset(call.operand(3)))
            .filter_map(|call| call.operand(0).as_u64())
            .collect();
        let all = std::mem::take(&mut self.mutations).into_iter().zip(std::mem::take(&mut self.mutants));
        (self.mutations, self.mutants) = all
            .filter(|(mutation, mutant)| {
                mutant.kind != MutantKind::Statement || !first_stores.contains(&mutation.point.into())
            })
            .unzip();
        let program = &mut atlas.program;
        let first = SiteId::new(program.sites.len());
        for (mutation, mutant) in self.mutations.iter().zip(&mut self.mutants) {
            let site = self.sites[mutation.point as usize].clone();
            if !matters.contains(&mutation.point.into()) {
                mutant.fate = Fate::Equivalent { reason: "the value is never used".into() };
            }
            program.goals.push(Goal {
                kind: GoalKind::Mutant,
                place: site.place,
                column: mutant.column,
                text: String::new(),
                outcome: true,
                ways: vec![vec![Edge::new(SiteId::new(program.sites.len()), true)]],
                region: [0; 6],
            });
            program.sites.push(site);
        }
        first
    }

    /// Turns the points into calls of the runner. Branches are not watched: mutants' own sites guide the search.
    pub fn expand(&self, atlas: &Atlas) {
        let (module, builder) = (self.module, &atlas.builder);
        for marker in [Marker::Branch, Marker::Switch, Marker::Case] {
            atlas.markers.function(marker).users().collect::<Vec<_>>().into_iter().for_each(Value::erase);
        }
        let word = module.int(64);
        let hook = module.declare(abi::MUTATE, word.function(&[module.int(32), word, word, word]));
        for call in self.functions.values().flat_map(|function| function.users().collect::<Vec<_>>()) {
            builder.before(call);
            let [original, left, right] = [1, 2, 3].map(|at| builder.to_word(call.operand(at)));
            let result = builder.call(hook, &[call.operand(0), original, left, right]);
            call.replace_with(builder.word_as(result, call.ty()));
            call.erase();
        }
    }
}

/// Whether anything that is computed from the value can have an effect.
fn is_needed(value: Value) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![value]);
    while let Some(value) = pending.pop() {
        for user in value.users() {
            if is_point(user) && user.operand(1) != value {
                continue;
            }
            if !(is_point(user) || is_cast(user) || user.opcode() == Opcode::PHI) {
                return true;
            }
            pending.extend(seen.insert(user).then_some(user));
        }
    }
    false
}
