//! Local search by propagation: from a false constraint, work back along one chain of operands to a
//! value for one variable that would make it true. This settles most queries in microseconds.

use casewright_ir::{Binary, Reading, Relation, Unary, from_double, mask, signed, to_double};
use casewright_model::Number;
use fastrand::Rng;

use super::VISIT;
use crate::budget::Budget;
use crate::term::{Model, Node, Term, Terms};

const MOST_MOVES: usize = 160;
/// The search goes back to its start this often, since a bad move is seldom undone.
const MOVES_PER_TRY: usize = 20;

struct Search<'a> {
    terms: &'a Terms,
    cone: &'a [Term],
    /// For each term of the cone, where its operands are in the cone; for a variable, itself.
    operands: Vec<[usize; 3]>,
    values: Vec<u128>,
    rng: Rng,
}

pub fn search(
    terms: &Terms,
    cone: &[Term],
    roots: &[Term],
    start: &Model,
    budget: &mut Budget,
) -> Option<Model> {
    let position = |term: Term| cone.binary_search(&term).expect("a cone holds its operands");
    let operands = cone.iter().enumerate().map(|(at, &term)| {
        let mut found = [at; 3];
        found.iter_mut().zip(terms.node(term).operands()).for_each(|(slot, it)| *slot = position(it));
        found
    });
    let values = cone.iter().map(|term| start.get(term).copied().unwrap_or(terms.fact(*term).low.into()));
    let rng = Rng::with_seed(cone.len() as u64);
    let mut search = Search { terms, cone, operands: operands.collect(), values: values.collect(), rng };
    let roots: Vec<usize> = roots.iter().map(|&root| position(root)).collect();
    search.update(0);
    let first = search.values.clone();
    for turn in 0..=MOST_MOVES {
        let broken: Vec<usize> = roots.iter().copied().filter(|&root| search.values[root] == 0).collect();
        let Some(root) = search.rng.choice(broken) else { return search.model() };
        budget.spend(cone.len() as u64 * VISIT / 2 + 300);
        if budget.is_spent() {
            break;
        }
        if turn % MOVES_PER_TRY == MOVES_PER_TRY - 1 {
            search.values.clone_from(&first);
        } else if let Some((variable, value)) = search.descend(root) {
            search.values[variable] = value;
            search.update(variable);
        }
    }
    None
}

impl Search<'_> {
    fn update(&mut self, from: usize) {
        for at in from..self.cone.len() {
            self.values[at] = self.terms.compute(self.cone[at], |n| self.values[self.operands[at][n]]);
        }
    }

    fn model(&self) -> Option<Model> {
        let pairs = self.cone.iter().copied().zip(self.values.iter().copied());
        let model: Model =
            pairs.filter(|&(term, _)| matches!(self.terms.node(term), Node::Variable(_))).collect();
        model.iter().all(|(&term, &value)| self.terms.fact(term).holds(value)).then_some(model)
    }

    /// A variable, and a value for it that moves `at` towards being true.
    fn descend(&mut self, mut at: usize) -> Option<(usize, u128)> {
        let mut target = 1;
        loop {
            let node = self.terms.node(self.cone[at]);
            if let Node::Variable(_) = node {
                return self.terms.fact(self.cone[at]).holds(target).then_some((at, target));
            }
            let count = node.operands().count();
            let first = self.rng.usize(..count.max(1));
            let mut best: Option<(u8, usize, u128)> = None;
            for side in (0..count).map(|turn| (first + turn) % count) {
                let operand = self.operands[at][side];
                let (term, fact) = (self.cone[operand], self.terms.fact(self.cone[operand]));
                if self.terms.value(term).is_some() {
                    continue;
                }
                let Some(value) = self.inverse(at, side, target) else { continue };
                let value = value & mask(fact.bits);
                let with = |n| if n == side { value } else { self.values[self.operands[at][n]] };
                let exact = self.terms.compute(self.cone[at], with) == target;
                let merit = 2 * u8::from(fact.holds(value)) + u8::from(exact);
                if value != self.values[operand] && best.is_none_or(|(most, ..)| merit > most) {
                    best = Some((merit, operand, value));
                }
            }
            (_, at, target) = best?;
            let fact = self.terms.fact(self.cone[at]);
            if !fact.holds(target) {
                let (low, high) = fact.range(Reading::Signed);
                let fitted = signed(target & !u128::from(fact.zeros) | u128::from(fact.ones), fact.bits);
                target = fitted.clamp(low, high) as u128 & mask(fact.bits);
            }
        }
    }

    /// A value for one operand that gives, or comes nearer to giving, `target`.
    fn inverse(&mut self, at: usize, side: usize, target: u128) -> Option<u128> {
        let term = self.cone[at];
        let [a, b, c] = self.operands[at].map(|operand| self.values[operand]);
        let (bits, from) = (self.terms.bits(term), self.terms.bits(self.cone[self.operands[at][side]]));
        Some(match self.terms.node(term) {
            Node::Unary(op, _) => self.inverse_unary(op, a, target, from, bits)?,
            Node::Binary(Binary::Compare(reading, relation), ..) => {
                let relation = if target == 0 { relation.negated(reading) } else { relation };
                let (relation, other) = if side == 0 { (relation, b) } else { (relation.mirrored(), a) };
                self.related(reading, relation, other, from)?
            }
            Node::Binary(op, ..) => self.inverse_binary(op, [a, b], side, target, from)?,
            Node::Extract(_, low) => a & !(mask(bits) << low) | target << low,
            Node::Concat(..) if side == 0 => target >> (bits - from),
            Node::Select(..) if side == 0 => {
                let other = if a == 0 { b } else { c };
                (other == target || self.rng.u8(..4) == 0).then_some(a ^ 1)?
            }
            Node::Select(..) => ((side == 1) == (a != 0)).then_some(target)?,
            Node::Lookup(table, _) => {
                let entries = self.terms.table(table);
                let first = self.rng.usize(..entries.len());
                let turns = (0..entries.len()).map(|turn| (first + turn) % entries.len());
                turns.min_by_key(|&index| entries[index].abs_diff(target))? as u128
            }
            _ => target,
        })
    }

    /// A number of any magnitude, small ones being the likeliest.
    fn step(&mut self, bits: u8) -> u128 {
        if self.rng.bool() { 0 } else { self.rng.u128(..) & mask(self.rng.u8(1..=bits)) }
    }

    fn related(&mut self, reading: Reading, relation: Relation, other: u128, bits: u8) -> Option<u128> {
        let orderings = [Relation::EQUAL, Relation::GREATER, Relation::LESS, Relation::UNORDERED];
        let allowed: Vec<Relation> = orderings.into_iter().filter(|&it| relation.meets(it)).collect();
        let number = match reading {
            Reading::Float => Number::Float { bits },
            _ => Number::Int { bits, signed: reading == Reading::Signed },
        };
        let (low, high) = match reading {
            Reading::Float => {
                [f64::NEG_INFINITY, f64::INFINITY].map(|it| number.rank(number.from_f64(it))).into()
            }
            _ => number.ranks(),
        };
        let step = (self.step(bits) >> 1) as i128;
        let rank = match self.rng.choice(allowed)? {
            Relation::EQUAL => return Some(other),
            Relation::UNORDERED => return Some(from_double(f64::NAN, bits)),
            Relation::LESS => number.rank(other).saturating_sub(step).saturating_sub(1),
            _ => number.rank(other).saturating_add(step).saturating_add(1),
        };
        Some(number.at_rank(rank.clamp(low, high)))
    }

    fn inverse_unary(&mut self, op: Unary, old: u128, target: u128, from: u8, bits: u8) -> Option<u128> {
        Some(match op {
            Unary::ZeroExtend | Unary::SignExtend | Unary::Truncate => target,
            Unary::LeadingZeros => (old | 1 << (from - 1)) >> target.min(127),
            Unary::TrailingZeros => (old | 1) << target.min(127),
            Unary::CountOnes => mask(target.min(128) as u8),
            Unary::FloatToSigned => Unary::SignedToFloat.apply(target, bits, from),
            Unary::FloatToUnsigned => Unary::UnsignedToFloat.apply(target, bits, from),
            Unary::SignedToFloat | Unary::UnsignedToFloat => {
                let value = to_double(target, bits);
                (if self.rng.bool() { value.floor() } else { value.ceil() }) as i128 as u128
            }
            Unary::FloatToFloat => op.apply(target, bits, from),
            Unary::SquareRoot => Binary::FloatMul.apply(target, target, bits),
        })
    }

    fn inverse_binary(
        &mut self,
        op: Binary,
        old: [u128; 2],
        side: usize,
        target: u128,
        bits: u8,
    ) -> Option<u128> {
        let (own, other, left) = (old[side], old[1 - side], side == 0);
        let undo = |op: Binary, a, b| op.apply(a, b, bits);
        let by = other.min(127) as u8;
        Some(match op {
            Binary::Add => target.wrapping_sub(other),
            Binary::Sub if left => target.wrapping_add(other),
            Binary::Sub => other.wrapping_sub(target),
            Binary::Xor => target ^ other,
            Binary::And => own & !other | target,
            Binary::Or => (own | !other) & target,
            Binary::Mul if other == 0 => 1,
            Binary::Mul if undo(Binary::SignedRem, target, other) == 0 => {
                undo(Binary::SignedDiv, target, other)
            }
            Binary::Mul if self.rng.bool() => undo(Binary::SignedDiv, target, other) + self.rng.u128(..2),
            Binary::Mul => {
                (target >> other.trailing_zeros()).wrapping_mul(odd_inverse(other >> other.trailing_zeros()))
            }
            Binary::UnsignedDiv | Binary::SignedDiv if left => target.wrapping_mul(other),
            Binary::UnsignedDiv | Binary::SignedDiv => undo(op, other, target),
            Binary::UnsignedRem | Binary::SignedRem if left && self.rng.bool() => target,
            Binary::UnsignedRem | Binary::SignedRem if left => {
                own.wrapping_sub(undo(op, own, other)).wrapping_add(target)
            }
            Binary::UnsignedRem | Binary::SignedRem => other.wrapping_sub(target),
            Binary::ShiftLeft if left => target >> by | own & !(mask(bits) >> by),
            Binary::ShiftRight | Binary::SignedShiftRight if left => target << by | own & mask(by),
            _ if op.is_shift() => (0..bits.into()).min_by_key(|&by| undo(op, other, by).abs_diff(target))?,
            _ if op.gives_float() => {
                let value = match op {
                    Binary::FloatAdd => undo(Binary::FloatSub, target, other),
                    Binary::FloatSub if left => undo(Binary::FloatAdd, target, other),
                    Binary::FloatMul => undo(Binary::FloatDiv, target, other),
                    Binary::FloatDiv if left => undo(Binary::FloatMul, target, other),
                    _ => undo(op, other, target),
                };
                // Rounding may have left the answer one unit in the last place away.
                let near = [value, value.wrapping_add(1), value.wrapping_sub(1)].map(|it| it & mask(bits));
                let gives =
                    |&it: &u128| target == if left { undo(op, it, other) } else { undo(op, other, it) };
                near.into_iter().find(gives).unwrap_or(value)
            }
            // What is left are the tests for overflow.
            _ if target == 0 => self.rng.u128(..2),
            _ => self.rng.choice([mask(bits - 1), mask(bits - 1) + 1, mask(bits)])?,
        })
    }
}

/// The inverse of an odd number modulo 2^128, by Newton's method.
fn odd_inverse(odd: u128) -> u128 {
    (0..6).fold(odd, |it, _| it.wrapping_mul(2u128.wrapping_sub(odd.wrapping_mul(it))))
}
