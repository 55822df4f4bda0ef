//! Proves that two versions of a function do the same.
//!
//! Each proof is of one call: from the same arguments and memory, both versions give the same
//! result, memory, outside calls and faults. Whoever asks must see to it that memory is the same.

mod identity;
mod locals;
mod outside;
mod unroll;

use std::collections::BTreeSet;

use casewright_ir::{Binary, Module, Reading, Relation, Symbol};
use casewright_model::{Effort, FunctionId, Number, Program, Spot, Test, TypeId, TypeKind, Unit, Value};

use crate::budget::Budget;
use crate::fact::Fact;
use crate::solve::{Chain, Options, Outcome};
use crate::term::{Model, Term, Terms};
use identity::Identity;
use locals::{Local, Val};
use outside::Outside;
use unroll::{Summary, Unroller};

/// The largest frame or result.
const MOST_BYTES: usize = 1024;

/// One version of the code.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub unit: &'a Unit,
    pub program: &'a Program,
    pub module: &'a Module,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sameness {
    Proved,
    /// The formula allows a difference, though the code may not. The test, of the old version, is a guess.
    Doubted(Test),
    /// More effort may settle it.
    Undecided,
    /// The code has this, which proofs do not follow.
    Beyond(&'static str),
}

/// Everything comes in pairs: the old version's, then the new one's.
pub struct Equivalence<'a> {
    versions: [Version<'a>; 2],
    identity: Identity<'a>,
    chain: Chain,
}

impl<'a> Equivalence<'a> {
    pub fn new(versions: [Version<'a>; 2]) -> Self {
        Self { versions, identity: Identity::new(versions), chain: Chain::new(Options::default()) }
    }

    /// Whether the function, and all that it can reach, compiles to the same in both versions.
    pub fn is_identical(&mut self, functions: [FunctionId; 2]) -> bool {
        self.thunks(functions).is_some_and(|thunks| self.identity.holds(thunks.map(Symbol::Function)))
    }

    /// The names of the variables that outlive a call and that the function can reach.
    pub fn state(&self, side: usize, function: FunctionId) -> BTreeSet<String> {
        let module = self.versions[side].module;
        let reached = module.thunks[function.index()].map(|thunk| identity::reach(module, thunk));
        let variable = |symbol| match symbol {
            Symbol::Global(at) if !module.globals[at].constant => Some(module.globals[at].name.clone()),
            _ => None,
        };
        reached.into_iter().flatten().filter_map(variable).collect()
    }

    /// Whether the constructors are identical, and the globals have the same types.
    pub fn starts_alike(&mut self) -> bool {
        let units = self.versions.map(|version| version.unit);
        let globals_alike = units[0].globals.iter().all(|old| {
            let mut namesakes = units[1].globals.iter().filter(|new| new.name == old.name);
            namesakes.all(|new| identity::types_alike(units, [old.ty, new.ty]))
        });
        globals_alike
            && match self.versions.map(|version| version.module.constructor) {
                [Some(old), Some(new)] => self.identity.holds([old, new].map(Symbol::Function)),
                [old, new] => old == new,
            }
    }

    /// Nothing unless callers see the same types in both versions.
    fn thunks(&self, functions: [FunctionId; 2]) -> Option<[usize; 2]> {
        let units = self.versions.map(|version| version.unit);
        let [old, new] = [0, 1].map(|side| &units[side].functions[functions[side]]);
        let frames = [units[0].shapes[old.arguments].ty, units[1].shapes[new.arguments].ty];
        let is_alike = |types: [TypeId; 2]| {
            units[0].types[types[0]].size == units[1].types[types[1]].size
                && identity::types_alike(units, types)
        };
        let thunk = |side: usize| self.versions[side].module.thunks[functions[side].index()];
        (is_alike(frames) && is_alike([old.result, new.result])).then_some([thunk(0)?, thunk(1)?])
    }

    pub fn prove(&mut self, functions: [FunctionId; 2], effort: Effort) -> Sameness {
        let Some(thunks) = self.thunks(functions) else { return Sameness::Beyond("a change of types") };
        let mut budget = Budget::new(effort);
        // Unchanged callees are first taken as unknown functions, which is cheap and gets past their loops.
        let coarse = budget.lend(budget.left() / 2, |part| self.attempt(functions[0], thunks, true, part));
        match coarse {
            (found @ Sameness::Proved, _) | (found, false) => found,
            (coarse, true) => match self.attempt(functions[0], thunks, false, &mut budget).0 {
                Sameness::Beyond(_) => coarse,
                found => found,
            },
        }
    }

    /// Also says whether any callee was passed over.
    fn attempt(
        &mut self,
        function: FunctionId,
        thunks: [usize; 2],
        skip_unchanged: bool,
        budget: &mut Budget,
    ) -> (Sameness, bool) {
        self.chain.forget();
        let unit = self.versions[0].unit;
        let (frame_type, result_type) =
            (unit.shapes[unit.functions[function].arguments].ty, unit.functions[function].result);
        if unit.types[frame_type].size.max(unit.types[result_type].size) > MOST_BYTES {
            return (Sameness::Beyond("structs this large"), false);
        }
        let frame = any_value(unit, frame_type, &mut self.chain.terms);
        let (mut outside, mut skipped) = (Outside::new(&mut self.chain.terms), false);
        let [old, new] = [0, 1].map(|side| {
            let mut unroller =
                Unroller::new(self.versions, side, &mut self.chain, &mut self.identity, &mut outside, budget);
            unroller.skip_unchanged = skip_unchanged;
            let summary = unroller.summarise(thunks[side], frame.clone(), unit.types[result_type].size);
            skipped |= unroller.has_skipped;
            summary
        });
        let summaries = match (old, new) {
            (Ok(old), Ok(new)) => [old, new],
            _ if budget.is_spent() => return (Sameness::Undecided, skipped),
            (Err(obstacle), _) | (_, Err(obstacle)) => return (Sameness::Beyond(obstacle), skipped),
        };
        let terms = &mut self.chain.terms;
        let agree = agreement(&summaries, &parts(unit, result_type), &mut outside, terms);
        let query = [outside.consistency(terms), terms.not(agree)];
        // Local search only ever finds models, and this query is expected to have none.
        self.chain.options.local_search = false;
        let outcome = self.chain.solve(&query, &Model::default(), budget);
        self.chain.options.local_search = true;
        let found = match outcome {
            Outcome::Impossible => Sameness::Proved,
            Outcome::Undecided => Sameness::Undecided,
            Outcome::Satisfied(model) => Sameness::Doubted(self.guess(function, &frame, &model)),
        };
        (found, skipped)
    }

    /// A call with the model's numbers.
    fn guess(&mut self, function: FunctionId, frame: &Local, model: &Model) -> Test {
        let unit = self.versions[0].unit;
        let mut test = Test { settings: Vec::new(), calls: vec![unit.simplest_call(function)] };
        for (field, at) in unit.parameters(function).iter().zip(0..) {
            let size = unit.types[field.ty].size.clamp(1, 16);
            let held = frame.read(&mut self.chain.terms, field.bit_offset / 8, size).term;
            let variable = self.chain.terms.node(held).operands().next().unwrap_or(held);
            let Some(&raw) = model.get(&variable) else { continue };
            unit.edit(&mut test, &[0, at], |shape, value| {
                if let Some(domain) = unit.shapes[shape].domain() {
                    *value = Value::Number(domain.clamp(raw));
                }
            });
        }
        test
    }
}

/// Where a value of the type has meaningful bits, and the number that they hold if that is known.
fn parts(unit: &Unit, ty: TypeId) -> Vec<(Spot, Option<Number>)> {
    fn collect(unit: &Unit, ty: TypeId, spot: Spot, found: &mut Vec<(Spot, Option<Number>)>) {
        let at = |offset: usize, size| Spot { address: spot.address + offset as u64, size, bits: None };
        match &unit.types[ty].kind {
            TypeKind::Number { number, .. } => found.push((spot, Some(*number))),
            TypeKind::Pointer { .. } => found.push((spot, None)),
            TypeKind::Struct(fields) => fields.iter().for_each(|field| {
                collect(unit, field.ty, Spot::of_field(spot.address, field, unit.types[field.ty].size), found)
            }),
            &TypeKind::Array { of, count } => {
                let size = unit.types[of].size;
                (0..count).for_each(|index| collect(unit, of, at(index * size, size), found));
            }
            _ => found.extend((0..unit.types[ty].size).map(|offset| (at(offset, 1), None))),
        }
    }
    let mut found = Vec::new();
    collect(unit, ty, Spot { address: 0, size: unit.types[ty].size, bits: None }, &mut found);
    found
}

/// Memory that holds any value of the type.
fn any_value(unit: &Unit, ty: TypeId, terms: &mut Terms) -> Local {
    let mut local = Local::new(unit.types[ty].size);
    for offset in 0..unit.types[ty].size {
        let byte = terms.fresh(Fact::any(8));
        local.write(terms, offset, Val::plain(byte));
    }
    for (spot, number) in parts(unit, ty).into_iter().filter(|(spot, _)| spot.bits.is_none()) {
        let bits = spot.size as u8 * 8;
        let variable = terms.fresh(Fact::any(if number == Some(Number::BOOL) { 1 } else { bits }));
        let value = Val::plain(terms.resize(variable, bits));
        local.write(terms, spot.address as usize, value);
    }
    local
}

/// True when the two calls did the same. The new one may have less undefined arithmetic.
fn agreement(
    [old, new]: &[Summary; 2],
    result: &[(Spot, Option<Number>)],
    outside: &mut Outside,
    terms: &mut Terms,
) -> Term {
    let mut returns_alike = outside.same_memory(terms, [&old.memory, &new.memory]);
    for &(spot, number) in result {
        let [a, b] = [old, new].map(|summary| {
            let whole = summary.result.read(terms, spot.address as usize, spot.size).escaped(terms);
            spot.bits.map_or(whole, |(low, width)| terms.extract(whole, low, width))
        });
        let mut equal = terms.binary(Binary::EQUAL, a, b);
        if matches!(number, Some(Number::Float { bits: 32 | 64 })) && a != b {
            let unordered = Binary::Compare(Reading::Float, Relation::UNORDERED);
            let [a_is_nan, b_is_nan] = [a, b].map(|it| terms.binary(unordered, it, it));
            let both = terms.and(a_is_nan, b_is_nan);
            equal = terms.or(equal, both);
        }
        returns_alike = terms.and(returns_alike, equal);
    }
    let stops_alike = terms.binary(Binary::EQUAL, old.last_world, new.last_world);
    let conditions = [
        terms.binary(Binary::EQUAL, old.stopped, new.stopped),
        terms.select(old.stopped, stops_alike, returns_alike),
        terms.implies(new.undefined, old.undefined),
        outside.same_accesses(terms),
    ];
    terms.all(conditions)
}

impl Terms {
    fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        let unmet = self.not(premise);
        self.or(unmet, conclusion)
    }

    fn all(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        let start = self.truth(true);
        conditions.into_iter().fold(start, |all, condition| self.and(all, condition))
    }

    /// Through a difference, so that two offsets from one base are told apart at once.
    fn same_address(&mut self, a: Term, b: Term) -> Term {
        let gap = self.binary(Binary::Sub, a, b);
        self.equals(gap, 0)
    }
}
