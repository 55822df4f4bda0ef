//! What taking a branch says about the values that its condition was computed from.

use casewright_ir::{Binary, Exit, Op, Reading, Register, Unary, mask};

use super::graph::Kind;
use super::ranges::{Analysis, incoming};
use crate::fact::Fact;

/// How far back from a condition its operands are followed.
const DEPTH: u8 = 10;

/// Facts that are sharper here than where their registers were defined, in order of register.
#[derive(Clone, Default)]
pub struct Known(Vec<(Register, Fact)>);

impl Known {
    pub fn get(&self, register: Register) -> Option<Fact> {
        self.0.binary_search_by_key(&register, |it| it.0).ok().map(|at| self.0[at].1)
    }

    fn set(&mut self, register: Register, fact: Fact) {
        match self.0.binary_search_by_key(&register, |it| it.0) {
            Ok(at) => self.0[at].1 = fact,
            Err(at) => self.0.insert(at, (register, fact)),
        }
    }

    pub fn join(mut self, other: &Self) -> Self {
        self.0.retain_mut(|(register, fact)| other.get(*register).map(|it| *fact = fact.join(&it)).is_some());
        self
    }

    pub fn retain(&mut self, keep: impl Fn(Register) -> bool) {
        self.0.retain(|it| keep(it.0));
    }
}

impl Analysis<'_> {
    /// Nothing if the block cannot go on to `next`.
    pub fn known_towards(&self, block: usize, next: usize, known: &Known) -> Option<Known> {
        match self.body.function.blocks[block].exit {
            Exit::Branch { condition, yes, no } if yes != no => {
                self.assuming(condition, Fact::exactly((next == yes).into(), 1), known)
            }
            Exit::Switch { value, ref cases, default } => {
                let fact = self.fact(value, known);
                let fact = if next == default {
                    let mut others: Vec<u128> =
                        cases.iter().filter(|it| it.1 != next).map(|it| it.0).collect();
                    others.sort_unstable();
                    others.iter().chain(others.iter().rev()).try_fold(fact, |fact, &raw| fact.without(raw))?
                } else {
                    let values = cases.iter().filter(|it| it.1 == next && fact.holds(it.0));
                    values.map(|it| Fact::exactly(it.0, fact.bits)).reduce(|a, b| a.join(&b))?
                };
                self.assuming(value, fact, known)
            }
            _ => Some(known.clone()),
        }
    }

    /// Nothing if the register cannot fit the fact.
    pub fn assuming(&self, register: Register, fact: Fact, known: &Known) -> Option<Known> {
        let mut known = known.clone();
        self.assume(register, fact, &mut known, DEPTH).map(|()| known)
    }

    fn assume(&self, register: Register, fact: Fact, known: &mut Known, depth: u8) -> Option<()> {
        let (function, old) = (&self.body.function, self.fact(register, known));
        let fact = old.meet(&fact)?;
        if fact == old {
            return Some(());
        }
        known.set(register, fact);
        let Some(depth) = depth.checked_sub(1) else { return Some(()) };
        match function[register].op {
            Op::Unary(op, a) => {
                let operand = self.fact(a, known);
                let undone = match op {
                    Unary::ZeroExtend | Unary::SignExtend => fact.unary(Unary::Truncate, operand.bits),
                    Unary::Truncate if operand.bits <= 64 && u128::from(operand.high) <= mask(fact.bits) => {
                        fact.unary(Unary::ZeroExtend, operand.bits)
                    }
                    Unary::Truncate => Fact::with_bits(fact.zeros, fact.ones, operand.bits),
                    _ => return Some(()),
                };
                self.assume(a, undone, known, depth)
            }
            Op::Binary(op, a, b) if function[a].bits <= 64 => {
                let [left, right] = operands(op, &fact, &self.fact(a, known), &self.fact(b, known))?;
                self.assume(a, left, known, depth)?;
                self.assume(b, right, known, depth)
            }
            Op::Select(condition, yes, no) => {
                match [yes, no].map(|arm| self.fact(arm, known).meet(&fact).is_some()) {
                    [true, true] => Some(()),
                    [holds, _] => {
                        self.assume(condition, Fact::exactly(holds.into(), 1), known, depth)?;
                        self.assume(if holds { yes } else { no }, fact, known, depth)
                    }
                }
            }
            Op::Phi(_) => self.assume_way_in(register, fact, known, depth),
            _ => Some(()),
        }
    }

    /// A phi's value rules out some of the ways into its block, as with the result of `a && b`.
    fn assume_way_in(&self, phi: Register, fact: Fact, known: &mut Known, depth: u8) -> Option<()> {
        let (block, graph) = (self.homes[phi.index()], &self.body.graph);
        if graph.kinds[block] != Kind::Plain {
            return Some(());
        }
        let ways = graph
            .forward_predecessors(block)
            .filter_map(|from| Some((from, self.along.get(&(from, block))?)));
        let (open, closed): (Vec<_>, Vec<_>) =
            ways.partition(|&(from, way)| self.arriving(phi, from, way).meet(&fact).is_some());
        if closed.is_empty() && open.len() > 1 {
            return Some(());
        }
        // With several ways, going further back would take time exponential in the depth.
        let depth = if open.len() == 1 { depth } else { 0 };
        let sharpened = open.into_iter().filter_map(|(from, way)| {
            let mut way = way.clone();
            match incoming(&self.body.function, phi, from) {
                Some(value) => self.assume(value, fact, &mut way, depth).map(|()| way),
                None => Some(way),
            }
        });
        for (register, fact) in sharpened.reduce(|a, b| a.join(&b))?.0 {
            known.set(register, self.fact(register, known).meet(&fact)?);
        }
        Some(())
    }
}

/// What the operands must be for the operator to give `result`. Nothing if they cannot.
fn operands(op: Binary, result: &Fact, a: &Fact, b: &Fact) -> Option<[Fact; 2]> {
    let (bits, any) = (a.bits, Fact::any(a.bits));
    let each = |undo: &dyn Fn(&Fact) -> Fact| [undo(b), undo(a)];
    Some(match (op, b.constant().filter(|&by| by < bits.into())) {
        (Binary::Compare(reading, relation), _) => {
            let relation = if result.low == 1 { relation } else { relation.negated(reading) };
            [a.related(reading, relation, b)?, b.related(reading, relation.mirrored(), a)?]
        }
        (Binary::Add, _) => each(&|other| result.binary(Binary::Sub, other)),
        (Binary::Sub, _) => [result.binary(Binary::Add, b), a.binary(Binary::Sub, result)],
        (Binary::Xor, _) => each(&|other| result.binary(Binary::Xor, other)),
        (Binary::And, _) => each(&|other| Fact::with_bits(result.zeros & other.ones, result.ones, bits)),
        (Binary::Or, _) => each(&|other| Fact::with_bits(result.zeros, result.ones & other.zeros, bits)),
        (Binary::ShiftRight | Binary::SignedShiftRight, Some(by)) => {
            let (low, high) =
                result.range(if op == Binary::ShiftRight { Reading::Unsigned } else { Reading::Signed });
            [Fact::between(low << by, (high << by) + ((1 << by) - 1), bits), any]
        }
        _ => [any, any],
    })
}
