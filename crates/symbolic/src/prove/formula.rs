//! One context as a formula that every execution of it satisfies, with all of its paths merged.
//!
//! Loops are cut. An execution is mapped to the path through the last turn of each loop: at a loop's
//! head, what the loop changes is a new variable that fits the range found for it. So is whatever
//! comes from memory or from a call that was not inlined, and the result of an undefined operation.

use casewright_ir::{Binary, Exit, Op, Reading, Register, Relation, Unary, from_double, is_exact_float};
use rustc_hash::FxHashSet;

use super::contexts::Context;
use super::effects::{Effects, global_of};
use super::graph::Kind;
use super::ranges::incoming;
use super::statics::entries;
use crate::fact::Fact;
use crate::term::{Term, Terms};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Detail {
    /// Products and quotients of unknowns, and most float arithmetic, are taken to give anything.
    Coarse,
    Exact,
}

pub struct Formula {
    /// By register.
    values: Vec<Option<Term>>,
    /// By block: what must hold to get there from its nearest dominator.
    pub steps: Vec<Term>,
    /// The variables that stand for what the coarse formula leaves out.
    pub simplified: FxHashSet<Term>,
}

struct Encoder<'e> {
    effects: &'e Effects<'e>,
    context: &'e Context,
    terms: &'e mut Terms,
    detail: Detail,
    formula: Formula,
}

impl Formula {
    pub fn of(effects: &Effects, context: &Context, detail: Detail, terms: &mut Terms) -> Self {
        let (function, graph) = (&context.body.function, &context.body.graph);
        let (values, steps) =
            (vec![None; function.instructions.len()], vec![terms.truth(true); function.blocks.len()]);
        let formula = Self { values, steps, simplified: FxHashSet::default() };
        let mut encoder = Encoder { effects, context, terms, detail, formula };
        // A path that skips into a tangled loop may seem to take other edges too, so each is optional.
        let tangled = graph.kinds.contains(&Kind::Tangled);
        for &block in graph.order.iter().filter(|&&block| context.ranges.reached[block]) {
            let ways = encoder.ways_in(block, tangled);
            for &register in function.blocks[block].body.iter().filter(|&&it| function[it].bits > 0) {
                encoder.formula.values[register.index()] = encoder.define(register, &ways);
            }
            for &register in &function.blocks[block].body {
                if let Op::Probe(_, answer) | Op::Vector { index: answer, .. } = function[register].op {
                    encoder.value(answer);
                }
            }
        }
        encoder.formula
    }

    pub fn value(&self, register: Register) -> Option<Term> {
        self.values[register.index()]
    }
}

impl Encoder<'_> {
    fn value(&mut self, register: Register) -> Term {
        let instruction = &self.context.body.function[register];
        *self.formula.values[register.index()].get_or_insert_with(|| match instruction.op {
            Op::Constant(raw) => self.terms.constant(raw, instruction.bits),
            _ => self.terms.fresh(self.context.ranges.facts[register.index()]),
        })
    }

    fn edge(&mut self, from: usize, to: usize) -> Term {
        match self.context.body.function.blocks[from].exit {
            Exit::Branch { condition, yes, no } if yes != no => {
                let condition = self.value(condition);
                if to == yes { condition } else { self.terms.not(condition) }
            }
            Exit::Switch { value, ref cases, default } => {
                let value = self.value(value);
                self.terms.switches_to(value, cases, default, to)
            }
            // The targets of one jump exclude each other only if the path is free to choose.
            Exit::Any(_) => self.terms.fresh(Fact::any(1)),
            _ => self.terms.truth(true),
        }
    }

    /// Sets the block's step, and returns the condition for each way in unless it heads a loop.
    fn ways_in(&mut self, block: usize, tangled: bool) -> Vec<(usize, Term)> {
        let (graph, ranges) = (&self.context.body.graph, &self.context.ranges);
        if block == 0 || graph.kinds[block] == Kind::Tangled {
            return Vec::new();
        }
        let sources: Vec<usize> =
            graph.forward_predecessors(block).filter(|&it| ranges.exits[it].contains(&block)).collect();
        let mut ways = Vec::new();
        let mut any = self.terms.truth(false);
        for &from in &sources {
            let between: Vec<usize> =
                graph.dominators(from).take_while(|&it| it != graph.dominator[block]).collect();
            let path = between
                .iter()
                .rfold(self.terms.truth(true), |path, &it| self.terms.and(path, self.formula.steps[it]));
            let edge = self.edge(from, block);
            let mut way = self.terms.and(path, edge);
            if tangled && sources.len() > 1 {
                let chosen = self.terms.fresh(Fact::any(1));
                way = self.terms.and(way, chosen);
            }
            any = self.terms.or(any, way);
            ways.push((from, way));
        }
        self.formula.steps[block] = any;
        if graph.kinds[block] == Kind::Plain { ways } else { Vec::new() }
    }

    /// Nothing for a value of which only its range is known.
    fn define(&mut self, register: Register, ways: &[(usize, Term)]) -> Option<Term> {
        let function = &self.context.body.function;
        let bits = function[register].bits;
        if let Some(raw) = self.context.ranges.facts[register.index()].constant() {
            return Some(self.terms.constant(raw, bits));
        }
        match function[register].op {
            Op::Unary(op, a) => self.unary(op, a, bits),
            Op::Binary(op, a, b) => self.binary(register, op, a, b),
            Op::Offset(a, b) => self.binary(register, Binary::Add, a, b),
            Op::Select(condition, yes, no) => {
                let [condition, yes, no] = [condition, yes, no].map(|operand| self.value(operand));
                Some(self.terms.select(condition, yes, no))
            }
            Op::Phi(_) => {
                let (&(last, _), others) = ways.split_last()?;
                others.iter().try_rfold(
                    self.value(incoming(function, register, last)?),
                    |rest, &(from, way)| {
                        let value = self.value(incoming(function, register, from)?);
                        Some(self.terms.select(way, value, rest))
                    },
                )
            }
            Op::Load { address, volatile: false } => self.table_entry(address, bits),
            _ => None,
        }
    }

    fn is_known_float(&self, bits: u8) -> bool {
        self.effects.usual_floats && is_exact_float(bits)
    }

    fn or_anything(&mut self, defined: Term, value: Term) -> Term {
        let anything = self.terms.fresh(Fact::any(self.terms.bits(value)));
        self.terms.select(defined, value, anything)
    }

    /// Which NaN an operation gives depends on the order in which the compiler put its operands.
    fn with_any_nan(&mut self, value: Term) -> Term {
        let bits = self.terms.bits(value);
        let is_nan = self.terms.binary(Binary::Compare(Reading::Float, Relation::UNORDERED), value, value);
        let infinity = from_double(f64::INFINITY, bits);
        let quiet = Fact::with_bits(0, (infinity | infinity >> 1) as u64, bits);
        let nan = self.terms.fresh(quiet);
        self.terms.select(is_nan, nan, value)
    }

    fn unary(&mut self, op: Unary, a: Register, bits: u8) -> Option<Term> {
        let (a, from) = (self.value(a), self.context.body.function[a].bits);
        if op.takes_float() && !self.is_known_float(from) || op.gives_float() && !self.is_known_float(bits) {
            return None;
        }
        if self.detail == Detail::Coarse && (op.takes_float() || op.gives_float()) {
            return Some(self.leave_out(Fact::any(bits)));
        }
        let value = self.terms.unary(op, a, bits);
        Some(match op {
            Unary::FloatToSigned | Unary::FloatToUnsigned => {
                let most = 2f64.powi(i32::from(bits) - i32::from(op == Unary::FloatToSigned));
                let least = if op == Unary::FloatToSigned { -most } else { -1.0 };
                let [above, below] =
                    [(Relation::GREATER, least), (Relation::LESS, most)].map(|(relation, limit)| {
                        self.terms.with_constant(
                            Binary::Compare(Reading::Float, relation),
                            a,
                            from_double(limit, from),
                        )
                    });
                let fits = self.terms.and(above, below);
                self.or_anything(fits, value)
            }
            Unary::FloatToFloat | Unary::SquareRoot => self.with_any_nan(value),
            _ => value,
        })
    }

    fn leave_out(&mut self, fact: Fact) -> Term {
        let variable = self.terms.fresh(fact);
        self.formula.simplified.insert(variable);
        variable
    }

    fn binary(&mut self, register: Register, op: Binary, a: Register, b: Register) -> Option<Term> {
        let [a, b] = [a, b].map(|operand| self.value(operand));
        let (bits, has_constant) =
            (self.terms.bits(a), self.terms.value(a).or(self.terms.value(b)).is_some());
        if op.takes_floats() && !self.is_known_float(bits) {
            return None;
        }
        let costly = match op {
            Binary::FloatMul | Binary::FloatDiv => true,
            _ => !has_constant && (op.gives_float() || op.is_division() || op == Binary::Mul),
        };
        if costly && self.detail == Detail::Coarse {
            return Some(self.leave_out(self.context.ranges.facts[register.index()]));
        }
        let value = self.terms.binary(op, a, b);
        Some(match op {
            _ if op.gives_float() => self.with_any_nan(value),
            _ if op.is_shift() => {
                let defined = self.terms.with_constant(Binary::BELOW, b, bits.into());
                self.or_anything(defined, value)
            }
            _ if op.is_division() => {
                let defined = self.terms.with_constant(Binary::UNEQUAL, b, 0);
                self.or_anything(defined, value)
            }
            _ => value,
        })
    }

    /// A load from a table that never changes.
    fn table_entry(&mut self, mut address: Register, bits: u8) -> Option<Term> {
        let function = &self.context.body.function;
        let global = global_of(function, address).filter(|&global| self.effects.fixed[global])?;
        let mut offset = self.terms.constant(0, 64);
        while let Op::Offset(base, part) = function[address].op {
            let part = self.value(part);
            (address, offset) = (base, self.terms.binary(Binary::Add, offset, part));
        }
        let (first, shift, values) =
            entries(&self.effects.module.globals[global], self.terms.fact(offset), bits)?;
        let offset = self.terms.with_constant(Binary::Sub, offset, first.into());
        let index = self.terms.with_constant(Binary::ShiftRight, offset, shift.into());
        let inside = self.terms.with_constant(Binary::BELOW, index, values.len() as u128);
        let entry = self.terms.lookup(&values, index, bits);
        Some(self.or_anything(inside, entry))
    }
}
