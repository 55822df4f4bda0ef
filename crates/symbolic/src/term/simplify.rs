//! The constructors of compound terms, which fold and rewrite as they build.

use casewright_ir::{Binary, Reading, Relation, Unary, mask};

use super::{Node, Term, Terms};
use crate::fact::Fact;

impl Terms {
    pub fn unary(&mut self, op: Unary, a: Term, bits: u8) -> Term {
        let from = self.bits(a);
        match (op, self.node(a)) {
            (_, Node::Constant(raw)) => self.constant(op.apply(raw, from, bits), bits),
            (Unary::Truncate, _) => self.extract(a, 0, bits),
            (Unary::ZeroExtend | Unary::SignExtend, _) if from == bits => a,
            (Unary::ZeroExtend | Unary::SignExtend, Node::Unary(Unary::ZeroExtend, inner)) => {
                self.unary(Unary::ZeroExtend, inner, bits)
            }
            (Unary::SignExtend, Node::Unary(Unary::SignExtend, inner)) => self.unary(op, inner, bits),
            _ => self.intern(Node::Unary(op, a), bits, |terms| terms.fact(a).unary(op, bits)),
        }
    }

    /// Truncates or zero-extends.
    pub fn resize(&mut self, a: Term, bits: u8) -> Term {
        if bits < self.bits(a) { self.extract(a, 0, bits) } else { self.unary(Unary::ZeroExtend, a, bits) }
    }

    pub fn extract(&mut self, a: Term, low: u8, bits: u8) -> Term {
        let (from, end) = (self.bits(a), low + bits);
        match self.node(a) {
            _ if bits == from => return a,
            Node::Constant(raw) => return self.constant(raw >> low, bits),
            Node::Extract(inner, start) => return self.extract(inner, start + low, bits),
            Node::Concat(_, part) | Node::Unary(Unary::ZeroExtend | Unary::SignExtend, part)
                if end <= self.bits(part) =>
            {
                return self.extract(part, low, bits);
            }
            Node::Concat(high, part) if low >= self.bits(part) => {
                return self.extract(high, low - self.bits(part), bits);
            }
            Node::Unary(op @ (Unary::ZeroExtend | Unary::SignExtend), inner) if low == 0 => {
                return self.unary(op, inner, bits);
            }
            Node::Binary(Binary::ShiftRight | Binary::SignedShiftRight, inner, by) => {
                if let Some(by) = self.value(by).filter(|&by| by <= u128::from(from - end)) {
                    return self.extract(inner, low + by as u8, bits);
                }
            }
            _ => {}
        }
        self.intern(Node::Extract(a, low), bits, |terms| {
            let by = Fact::exactly(low.into(), from);
            terms.fact(a).binary(Binary::ShiftRight, &by).unary(Unary::Truncate, bits)
        })
    }

    pub fn concat(&mut self, high: Term, low: Term) -> Term {
        let (shift, bits) = (self.bits(low), self.bits(high) + self.bits(low));
        match (self.node(high), self.node(low)) {
            (Node::Constant(a), Node::Constant(b)) => self.constant(a << shift | b, bits),
            (Node::Constant(0), _) => self.unary(Unary::ZeroExtend, low, bits),
            (Node::Extract(a, above), Node::Extract(b, start)) if a == b && above == start + shift => {
                self.extract(a, start, bits)
            }
            _ => self.intern(Node::Concat(high, low), bits, |terms| {
                let [high, low] = [high, low].map(|part| terms.fact(part).unary(Unary::ZeroExtend, bits));
                high.binary(Binary::ShiftLeft, &Fact::exactly(shift.into(), bits)).binary(Binary::Or, &low)
            }),
        }
    }

    pub fn select(&mut self, condition: Term, yes: Term, no: Term) -> Term {
        let bits = self.bits(yes);
        match (self.value(condition), self.value(yes), self.value(no)) {
            (Some(holds), ..) => [no, yes][holds as usize],
            _ if yes == no => yes,
            (_, Some(1), Some(0)) => self.resize(condition, bits),
            (_, Some(1), _) if bits == 1 => self.or(condition, no),
            (_, _, Some(0)) if bits == 1 => self.and(condition, yes),
            (_, Some(_), _) | (_, _, Some(_)) if bits == 1 => {
                let opposite = self.not(condition);
                self.select(opposite, no, yes)
            }
            _ => self
                .intern(Node::Select(condition, yes, no), bits, |terms| terms.fact(yes).join(terms.fact(no))),
        }
    }

    pub fn not(&mut self, a: Term) -> Term {
        self.with_constant(Binary::Xor, a, 1)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.binary(Binary::And, a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.binary(Binary::Or, a, b)
    }

    pub fn equals(&mut self, a: Term, raw: u128) -> Term {
        self.with_constant(Binary::EQUAL, a, raw)
    }

    /// Whether a switch on `value` goes to `block`.
    pub fn switches_to(
        &mut self,
        value: Term,
        cases: &[(u128, usize)],
        default: usize,
        block: usize,
    ) -> Term {
        let mut any = self.truth(false);
        for &(raw, _) in cases.iter().filter(|case| (case.1 == block) != (default == block)) {
            let equal = self.equals(value, raw);
            any = self.or(any, equal);
        }
        if default == block { self.not(any) } else { any }
    }

    pub fn with_constant(&mut self, op: Binary, a: Term, raw: u128) -> Term {
        let b = self.constant(raw, self.bits(a));
        self.binary(op, a, b)
    }

    pub fn binary(&mut self, op: Binary, a: Term, b: Term) -> Term {
        let bits = self.bits(a);
        let simpler = match (self.value(a), self.value(b), op) {
            (Some(x), Some(y), _) => Some(self.constant(op.apply(x, y, bits), op.result_bits(bits))),
            (Some(_), _, Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor) => {
                Some(self.binary(op, b, a))
            }
            (Some(_), _, Binary::Compare(reading, relation)) => {
                Some(self.binary(Binary::Compare(reading, relation.mirrored()), b, a))
            }
            (_, Some(raw), _) => self.simplify_with_constant(op, a, raw),
            _ => self.simplify_pair(op, a, b),
        };
        simpler.unwrap_or_else(|| {
            let fact = |terms: &Self| terms.fact(a).binary(op, terms.fact(b));
            self.intern(Node::Binary(op, a, b), op.result_bits(bits), fact)
        })
    }

    /// The term as another plus a constant.
    fn split_sum(&self, a: Term) -> (Term, u128) {
        match self.node(a) {
            Node::Binary(Binary::Add, rest, last) => self.value(last).map_or((a, 0), |raw| (rest, raw)),
            _ => (a, 0),
        }
    }

    fn simplify_with_constant(&mut self, op: Binary, a: Term, raw: u128) -> Option<Term> {
        let (bits, all) = (self.bits(a), mask(self.bits(a)));
        Some(match (op, self.node(a)) {
            (Binary::Add | Binary::Or | Binary::Xor, _) if raw == 0 => a,
            _ if op.is_shift() && raw == 0 => a,
            (Binary::Mul | Binary::UnsignedDiv, _) if raw == 1 => a,
            (Binary::Mul | Binary::And, _) if raw == 0 => self.constant(0, bits),
            (Binary::And, _) if raw | u128::from(self.fact(a).zeros) == all => a,
            (Binary::Sub, _) => self.with_constant(Binary::Add, a, raw.wrapping_neg()),
            (Binary::UnsignedDiv, _) if raw.is_power_of_two() => {
                self.with_constant(Binary::ShiftRight, a, raw.trailing_zeros().into())
            }
            (Binary::UnsignedRem, _) if raw.is_power_of_two() => self.with_constant(Binary::And, a, raw - 1),
            (Binary::Mul, _) if raw.is_power_of_two() => {
                self.with_constant(Binary::ShiftLeft, a, raw.trailing_zeros().into())
            }
            (Binary::Xor, Node::Binary(Binary::Compare(reading, relation), x, y)) => {
                self.binary(Binary::Compare(reading, relation.negated(reading)), x, y)
            }
            (
                Binary::Add | Binary::Mul | Binary::And | Binary::Or | Binary::Xor,
                Node::Binary(inner, x, y),
            ) if inner == op => self.with_constant(op, x, op.apply(self.value(y)?, raw, bits)),
            (Binary::Compare(reading, relation), _) if reading != Reading::Float => {
                return self.simplify_comparison(reading, relation, a, raw);
            }
            _ => return None,
        })
    }

    fn simplify_comparison(
        &mut self,
        reading: Reading,
        relation: Relation,
        a: Term,
        raw: u128,
    ) -> Option<Term> {
        let (bits, op) = (self.bits(a), Binary::Compare(reading, relation));
        let equality = matches!(relation, Relation::EQUAL | Relation::UNEQUAL);
        Some(match self.node(a) {
            _ if bits == 1 => {
                let [no, yes] = [0, 1].map(|value| op.apply(value, raw, 1));
                if no == yes { self.constant(no, 1) } else { self.with_constant(Binary::Xor, a, no) }
            }
            Node::Unary(Unary::ZeroExtend, inner) if raw <= mask(self.bits(inner)) => {
                self.with_constant(Binary::Compare(Reading::Unsigned, relation), inner, raw)
            }
            Node::Unary(Unary::SignExtend, inner)
                if Unary::SignExtend.apply(raw & mask(self.bits(inner)), self.bits(inner), bits) == raw =>
            {
                self.with_constant(op, inner, raw)
            }
            Node::Binary(Binary::Add, x, y) if equality => {
                self.with_constant(op, x, raw.wrapping_sub(self.value(y)?))
            }
            Node::Binary(Binary::Sub | Binary::Xor, x, y) if equality && raw == 0 => self.binary(op, x, y),
            Node::Select(condition, yes, no) if self.value(yes).and(self.value(no)).is_some() => {
                let [yes, no] = [yes, no].map(|arm| self.with_constant(op, arm, raw));
                self.select(condition, yes, no)
            }
            _ => return None,
        })
    }

    fn simplify_pair(&mut self, op: Binary, a: Term, b: Term) -> Option<Term> {
        let bits = self.bits(a);
        let ((x, first), (y, second)) = (self.split_sum(a), self.split_sum(b));
        Some(match op {
            Binary::And | Binary::Or if a == b => a,
            Binary::Sub | Binary::Xor if a == b => self.constant(0, bits),
            Binary::Compare(Reading::Unsigned | Reading::Signed, relation) if a == b => {
                self.truth(relation.meets(Relation::EQUAL))
            }
            // Constants move outwards, where those of two addresses in one object cancel.
            Binary::Add | Binary::Sub if first != 0 || second != 0 => {
                let rest = self.binary(op, x, y);
                self.with_constant(Binary::Add, rest, op.apply(first, second, bits))
            }
            Binary::Sub => match self.node(a) {
                Node::Binary(Binary::Add, x, y) if x == b => y,
                Node::Binary(Binary::Add, x, y) if y == b => x,
                _ => return None,
            },
            Binary::And | Binary::Or if bits == 1 && self.are_opposite(a, b) => self.truth(op == Binary::Or),
            Binary::Or if bits == 1 => match (self.node(a), self.node(b)) {
                (Node::Binary(Binary::And, p, q), Node::Binary(Binary::And, r, s))
                    if p == r && self.are_opposite(q, s) =>
                {
                    p
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn are_opposite(&self, a: Term, b: Term) -> bool {
        match (self.node(a.min(b)), self.node(a.max(b))) {
            (
                Node::Binary(Binary::Compare(reading, relation), x, y),
                other @ Node::Binary(Binary::Compare(..), ..),
            ) => other == Node::Binary(Binary::Compare(reading, relation.negated(reading)), x, y),
            (_, Node::Binary(Binary::Xor, x, one)) => x == a.min(b) && self.value(one) == Some(1),
            _ => false,
        }
    }
}
