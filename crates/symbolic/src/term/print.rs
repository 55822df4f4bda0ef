//! Terms as people read them. Extensions are left out, as C leaves them out.

use casewright_ir::{Binary, Reading, Relation, Unary, signed, to_double};
use rustc_hash::FxHashMap;

use super::{Node, Term, Terms};

/// What is nested deeper is shown as `...`.
const MOST_DEPTH: u8 = 7;

pub struct Printer<'a> {
    pub terms: &'a Terms,
    pub names: FxHashMap<Term, String>,
}

impl Printer<'_> {
    /// A condition that can stand beside `&&`.
    pub fn conjunct(&self, term: Term) -> String {
        match self.terms.node(term) {
            Node::Binary(Binary::Compare(..), ..) => self.bare(term, Reading::Signed, MOST_DEPTH),
            _ => self.operand(term, Reading::Signed, MOST_DEPTH),
        }
    }

    fn operand(&self, term: Term, reading: Reading, depth: u8) -> String {
        match self.terms.node(term) {
            Node::Unary(Unary::ZeroExtend | Unary::SignExtend, a) => self.operand(a, reading, depth),
            Node::Binary(..) | Node::Select(..) | Node::Concat(..) if depth > 0 => {
                format!("({})", self.bare(term, reading, depth))
            }
            _ => self.bare(term, reading, depth),
        }
    }

    /// `reading` says how a constant is to be shown.
    fn bare(&self, term: Term, reading: Reading, depth: u8) -> String {
        let (bits, inner) = (self.terms.bits(term), |term, reading| self.operand(term, reading, depth - 1));
        match self.terms.node(term) {
            Node::Constant(raw) => match reading {
                Reading::Float => format!("{:?}", to_double(raw, bits)),
                Reading::Signed if bits > 1 => signed(raw, bits).to_string(),
                _ => raw.to_string(),
            },
            Node::Variable(_) => self.names.get(&term).cloned().unwrap_or("?".into()),
            _ if depth == 0 => "...".into(),
            Node::Unary(op, a) => {
                let name = match op {
                    Unary::ZeroExtend | Unary::SignExtend | Unary::Truncate => {
                        return self.bare(a, reading, depth);
                    }
                    Unary::LeadingZeros => "clz",
                    Unary::TrailingZeros => "ctz",
                    Unary::CountOnes => "popcount",
                    Unary::SquareRoot => "sqrt",
                    Unary::FloatToSigned | Unary::FloatToUnsigned => "int",
                    Unary::SignedToFloat | Unary::UnsignedToFloat | Unary::FloatToFloat => "float",
                };
                format!("{name}({})", self.bare(a, reading, depth - 1))
            }
            Node::Binary(op, a, b) => self.binary(op, a, b, depth),
            Node::Extract(a, low) => {
                format!("bits({}, {low}, {})", self.bare(a, reading, depth - 1), low + bits - 1)
            }
            Node::Concat(high, low) => {
                format!(
                    "{} << {} | {}",
                    inner(high, Reading::Unsigned),
                    self.terms.bits(low),
                    inner(low, Reading::Unsigned)
                )
            }
            Node::Select(a, b, c) => {
                format!("{} ? {} : {}", inner(a, reading), inner(b, reading), inner(c, reading))
            }
            Node::Lookup(_, index) => format!("table[{}]", self.bare(index, Reading::Signed, depth - 1)),
        }
    }

    fn binary(&self, op: Binary, a: Term, b: Term, depth: u8) -> String {
        let (bits, constant) = (self.terms.bits(a), self.terms.value(b));
        let reading = match op {
            _ if op.takes_floats() => Reading::Float,
            Binary::Compare(_, Relation::EQUAL | Relation::UNEQUAL) if bits >= 32 => Reading::Signed,
            Binary::Compare(reading, _) => reading,
            Binary::And | Binary::Or | Binary::Xor | Binary::UnsignedDiv | Binary::UnsignedRem => {
                Reading::Unsigned
            }
            _ => Reading::Signed,
        };
        let [left, right] = [a, b].map(|it| self.operand(it, reading, depth - 1));
        match op {
            Binary::Compare(reading, relation) if relation.meets(Relation::UNORDERED) => {
                format!(
                    "!({})",
                    self.binary(Binary::Compare(reading, relation.negated(reading)), a, b, depth)
                )
            }
            Binary::Xor if bits == 1 && constant == Some(1) => format!("!{left}"),
            Binary::And | Binary::Or if bits == 1 => format!("{left} {0}{0} {right}", op.symbol()),
            Binary::Add if right.starts_with('-') => format!("{left} - {}", &right[1..]),
            _ => format!("{left} {} {right}", op.symbol()),
        }
    }
}
