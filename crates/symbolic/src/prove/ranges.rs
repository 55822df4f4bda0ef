//! Abstract interpretation of one function, for given facts about its arguments.
//!
//! Each round visits the blocks in order. A register has one fact from its definition, and a sharper
//! one wherever the branches that were taken say more. Only what loops carry back is widened.

use casewright_ir::{Binary, Exit, Function, Op, Register, Symbol};
use rustc_hash::FxHashMap;

use super::effects::{Effects, Write, global_of};
use super::graph::Kind;
use super::inline::Body;
use super::refine::Known;
use super::statics::{Stored, Written};
use crate::fact::Fact;

/// Rounds in which loops grow exactly, then to the function's own constants; and those that shrink them.
const EXACT_ROUNDS: usize = 2;
const GUIDED_ROUNDS: usize = 7;
const NARROWING_ROUNDS: usize = 2;

/// What the function learns from the rest of the program.
pub trait Surroundings {
    /// Nothing if the callee never returns.
    fn result(&mut self, callee: usize, bits: u8) -> Option<Fact>;
    fn load(&mut self, global: usize, offset: &Fact, bits: u8) -> Option<Fact>;
}

/// A probe that may be reached.
pub struct Sighting {
    pub block: usize,
    pub probe: Register,
    /// Its answer, or its index among the vectors.
    pub answer: Fact,
    /// The operands of the comparison that gives the answer.
    pub compared: Option<[Fact; 2]>,
}

#[derive(Default)]
pub struct Ranges {
    /// By register.
    pub facts: Vec<Fact>,
    /// By block: whether it may be reached, and where it may go.
    pub reached: Vec<bool>,
    pub exits: Vec<Vec<usize>>,
    pub sightings: Vec<Sighting>,
    /// With the facts of the arguments.
    pub calls: Vec<(usize, Vec<Fact>)>,
    pub stores: Vec<Stored>,
    pub returns: Option<Fact>,
    /// How many instructions it took.
    pub work: u64,
}

pub struct Analysis<'a> {
    effects: &'a Effects<'a>,
    pub body: &'a Body,
    pub ranges: Ranges,
    /// What holds along each forward edge that may be taken, and at the end of each block.
    pub along: FxHashMap<(usize, usize), Known>,
    at_end: Vec<Known>,
    /// By register: the block that defines it, and the position of the last block that uses it.
    pub homes: Vec<usize>,
    last_use: Vec<usize>,
    /// What retreating edges bring: to phis, and to blocks (`Err`). From earlier rounds, and this one.
    carried: FxHashMap<Result<Register, usize>, Fact>,
    carrying: FxHashMap<Result<Register, usize>, Fact>,
}

/// The numbers at which a range is likely to end.
pub fn stops(function: &Function) -> Vec<i128> {
    let mut stops = vec![-1, 0, 1];
    for (_, op) in function.body() {
        if let Op::Binary(Binary::Compare(..), a, b) = *op {
            for (raw, bits) in
                [a, b].into_iter().filter_map(|it| Some((function.constant(it)?, function[it].bits)))
            {
                let value = casewright_ir::signed(raw, bits);
                stops.extend([value.saturating_sub(1), value, value.saturating_add(1)]);
            }
        }
    }
    stops.sort_unstable();
    stops.dedup();
    stops
}

/// No object lies in the first page, or outside user space.
fn some_address() -> Fact {
    Fact::between(0x1000, 1 << 57, 64)
}

pub fn analyse(effects: &Effects, body: &Body, arguments: &[Fact], around: &mut dyn Surroundings) -> Ranges {
    let (function, graph) = (&body.function, &body.graph);
    let facts = function.instructions.iter().enumerate().map(|(at, instruction)| match instruction.op {
        Op::Parameter if at < arguments.len() && !body.opaque => arguments[at],
        Op::Constant(raw) => Fact::exactly(raw, instruction.bits),
        Op::Address(Symbol::Global(global)) if effects.module.globals[global].known => some_address(),
        Op::Address(Symbol::Function(callee)) if effects.module.functions[callee].has_body() => {
            some_address()
        }
        _ => Fact::any(instruction.bits),
    });
    let (mut homes, mut last_use) =
        (vec![0; function.instructions.len()], vec![0; function.instructions.len()]);
    for (position, &block) in graph.order.iter().enumerate() {
        let mut note =
            |operand: &Register| last_use[operand.index()] = position.max(last_use[operand.index()]);
        function.blocks[block].exit.operand().iter().for_each(&mut note);
        for &register in &function.blocks[block].body {
            homes[register.index()] = block;
            function[register].op.for_each_operand(&mut note);
        }
        for &phi in graph.successors[block].iter().flat_map(|&next| phis(function, next)) {
            incoming(function, phi, block).iter().for_each(&mut note);
        }
    }
    let (along, carried, carrying) = Default::default();
    let (ranges, at_end) = (
        Ranges { facts: facts.collect(), ..Default::default() },
        vec![Known::default(); function.blocks.len()],
    );
    let mut analysis = Analysis { effects, body, ranges, along, at_end, homes, last_use, carried, carrying };
    let stops = stops(function);
    for round in 0.. {
        analysis.round(around);
        if !analysis.widen(round, &stops) {
            break;
        }
    }
    // What one sound round carries back is sound too, and often narrower.
    for _ in 0..NARROWING_ROUNDS {
        if analysis.carried != analysis.carrying {
            analysis.carried = std::mem::take(&mut analysis.carrying);
            analysis.round(around);
        }
    }
    analysis.ranges
}

fn phis(function: &Function, block: usize) -> impl Iterator<Item = &Register> {
    function.blocks[block].body.iter().take_while(|&&register| matches!(function[register].op, Op::Phi(_)))
}

pub fn incoming(function: &Function, phi: Register, from: usize) -> Option<Register> {
    let Op::Phi(values) = &function[phi].op else { return None };
    values.iter().find(|it| it.0 == from).map(|it| it.1)
}

impl Analysis<'_> {
    fn widen(&mut self, round: usize, stops: &[i128]) -> bool {
        let mut changed = false;
        for (key, new) in &self.carrying {
            let grown = self.carried.get(key).map_or(*new, |old| match round {
                ..EXACT_ROUNDS => old.join(new),
                EXACT_ROUNDS..GUIDED_ROUNDS => old.widen(new, stops),
                _ => old.widen(new, &[]),
            });
            changed |= self.carried.insert(*key, grown) != Some(grown);
        }
        changed
    }

    fn round(&mut self, around: &mut dyn Surroundings) {
        let (function, count) = (&self.body.function, self.body.function.blocks.len());
        let (facts, work) =
            (std::mem::take(&mut self.ranges.facts), self.ranges.work + self.body.size as u64);
        self.ranges = Ranges {
            facts,
            work,
            reached: vec![false; count],
            exits: vec![Vec::new(); count],
            ..Default::default()
        };
        self.along.clear();
        self.carrying.clear();
        for &block in &self.body.graph.order {
            let Some(known) = self.known_on_entry(block) else { continue };
            self.ranges.reached[block] = true;
            let goes_on = function.blocks[block].body.iter().try_for_each(|&register| {
                let fact = self.define(register, block, &known, around)?;
                self.ranges.facts[register.index()] =
                    if self.body.opaque { Fact::any(fact.bits) } else { fact };
                Some(())
            });
            if goes_on.is_some() {
                self.leave(block, &known);
            }
            self.at_end[block] = known;
        }
    }

    fn known_on_entry(&self, block: usize) -> Option<Known> {
        let graph = &self.body.graph;
        let mut ways = graph.forward_predecessors(block).filter_map(|from| self.along.get(&(from, block)));
        let mut known = match graph.kinds[block] {
            _ if block == 0 => Known::default(),
            Kind::Tangled => {
                let above = graph.dominator[block];
                let entered = ways.next().is_some() || self.carried.contains_key(&Err(block));
                (entered && self.ranges.reached[above]).then(|| self.at_end[above].clone())?
            }
            _ => {
                let first = ways.next()?.clone();
                ways.fold(first, Known::join)
            }
        };
        known.retain(|register| self.last_use[register.index()] >= graph.position[block]);
        Some(known)
    }

    fn leave(&mut self, block: usize, known: &Known) {
        let (function, graph) = (&self.body.function, &self.body.graph);
        if let Exit::Return(value) = function.blocks[block].exit {
            let fact = value.map_or(Fact::any(0), |value| self.fact(value, known));
            self.ranges.returns = Some(self.ranges.returns.map_or(fact, |old| old.join(&fact)));
        }
        for &next in &graph.successors[block] {
            let known = if self.body.opaque {
                Some(Known::default())
            } else {
                self.known_towards(block, next, known)
            };
            let Some(known) = known else { continue };
            self.ranges.exits[block].push(next);
            if graph.is_forward(block, next) {
                self.along.insert((block, next), known);
                continue;
            }
            self.carrying.insert(Err(next), Fact::any(0));
            for &phi in phis(function, next) {
                let fact = self.arriving(phi, block, &known);
                self.carrying.entry(Ok(phi)).and_modify(|old| *old = old.join(&fact)).or_insert(fact);
            }
        }
    }

    pub fn arriving(&self, phi: Register, from: usize, known: &Known) -> Fact {
        let function = &self.body.function;
        incoming(function, phi, from).map_or(Fact::any(function[phi].bits), |value| self.fact(value, known))
    }

    pub fn fact(&self, register: Register, known: &Known) -> Fact {
        known.get(register).unwrap_or(self.ranges.facts[register.index()])
    }

    /// How far the address is into its object.
    fn offset(&self, mut address: Register, known: &Known) -> Fact {
        let mut total = Fact::exactly(0, 64);
        while let Op::Offset(base, offset) = self.body.function[address].op {
            (address, total) = (base, total.binary(Binary::Add, &self.fact(offset, known)));
        }
        total
    }

    /// Nothing if control does not get past the instruction.
    fn define(
        &mut self,
        register: Register,
        block: usize,
        known: &Known,
        around: &mut dyn Surroundings,
    ) -> Option<Fact> {
        let function = &self.body.function;
        let (op, bits) = (&function[register].op, function[register].bits);
        let (any, fact) = (Fact::any(bits), |operand| self.fact(operand, known));
        Some(match *op {
            Op::Unary(op, _) if op.gives_float() && !self.effects.usual_floats => any,
            Op::Binary(op, ..) if op.takes_floats() && !self.effects.usual_floats => any,
            Op::Unary(op, a) => fact(a).unary(op, bits),
            Op::Binary(op, a, b) => fact(a).binary(op, &fact(b)),
            Op::Offset(a, b) => fact(a).binary(Binary::Add, &fact(b)),
            Op::Select(condition, yes, no) => {
                let arm = |value, holds| {
                    Some(self.fact(value, &self.assuming(condition, Fact::exactly(holds, 1), known)?))
                };
                [arm(yes, 1), arm(no, 0)].into_iter().flatten().reduce(|a, b| a.join(&b))?
            }
            Op::Phi(_) => {
                let ways = self.body.graph.forward_predecessors(block);
                let values = ways
                    .filter_map(|from| Some(self.arriving(register, from, self.along.get(&(from, block))?)));
                values
                    .chain(self.carried.get(&Ok(register)).copied())
                    .reduce(|a, b| a.join(&b))?
                    .meet(&any)?
            }
            Op::Allocate(_) => some_address(),
            Op::Load { address, volatile: false } => {
                let global = global_of(function, address);
                let found = global.and_then(|global| around.load(global, &self.offset(address, known), bits));
                found.and_then(|found| found.meet(&any)).unwrap_or(any)
            }
            Op::Store { .. } => {
                self.note_write(op, known);
                any
            }
            Op::Call { target, ref arguments, .. } => {
                let arguments = arguments.iter().map(|&argument| fact(argument)).collect();
                self.note_write(op, known);
                let callee =
                    function.callee(target).filter(|&it| self.effects.module.functions[it].has_body());
                let Some(callee) = callee else { return Some(any) };
                self.ranges.calls.push((callee, arguments));
                if bits == 0 || self.body.opaque { any } else { around.result(callee, bits)? }
            }
            Op::Probe(_, answer) | Op::Vector { index: answer, .. } => {
                let compared = comparison(function, answer).map(|(_, a, b)| [fact(a), fact(b)]);
                self.ranges.sightings.push(Sighting {
                    block,
                    probe: register,
                    answer: fact(answer),
                    compared,
                });
                any
            }
            _ => any,
        })
    }

    fn note_write(&mut self, op: &Op, known: &Known) {
        let function = &self.body.function;
        let Write::At(address, _) = self.effects.write(function, op) else { return };
        let Some(global) = global_of(function, address).filter(|&global| self.effects.private[global]) else {
            return;
        };
        let value = match *op {
            Op::Store { value, .. } => Written::Value(self.fact(value, known)),
            _ if self.effects.clears(function, op) && self.clears_all(op, address, global) => {
                Written::Cleared
            }
            _ => Written::Anything,
        };
        self.ranges.stores.push(Stored { global, offset: self.offset(address, known), value });
    }

    /// Zeros over a part of a number would make a new one.
    fn clears_all(&self, op: &Op, address: Register, global: usize) -> bool {
        let size = self.effects.module.globals[global].size as u64;
        matches!(self.body.function[address].op, Op::Address(_))
            && matches!(self.effects.write(&self.body.function, op), Write::At(_, Some(length)) if length == size)
    }
}

/// The comparison that a one-bit value comes from, perhaps negated.
pub fn comparison(function: &Function, answer: Register) -> Option<(Binary, Register, Register)> {
    match function[answer].op {
        Op::Binary(op @ Binary::Compare(..), a, b) => Some((op, a, b)),
        Op::Binary(Binary::Xor, inner, _) if function[inner].bits == 1 => comparison(function, inner),
        _ => None,
    }
}
