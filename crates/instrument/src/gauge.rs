//! Works out what to measure, so as to tell how near a condition came to the other answer.

use std::mem::offset_of;

use casewright_model::Operands;

use crate::abi::{CONTROL, Control};
use crate::checks::negated;
use crate::llvm::{Builder, IntPredicate, Opcode, Value, ValueKind};
use crate::probes::{Measure, Probes};
use crate::sites::is_comparison;

/// How far into nested `&` and `|` to look.
const DEEPEST: u32 = 4;

/// Two 64-bit values whose gap is the distance.
#[derive(Clone, Copy)]
pub struct Gauge {
    pub measure: Measure,
    pub sides: [Value; 2],
    /// The answer when the two are equal. To leave that answer takes one step more than the gap.
    pub tie: bool,
    pub operands: Operands,
}

impl Gauge {
    fn flipped(self, flip: bool) -> Self {
        Self { tie: self.tie != flip, ..self }
    }
}

/// Inserts what it needs at the builder's position.
pub struct Gauges<'a> {
    pub builder: &'a Builder,
    /// For instructions that belong elsewhere.
    pub aside: &'a Builder,
    pub probes: &'a Probes,
}

/// The value before it was extended.
pub fn unextended(value: Value) -> Value {
    if matches!(value.opcode(), Opcode::ZEXT | Opcode::SEXT) { unextended(value.operand(0)) } else { value }
}

/// How wide the widest of the values really is. Constants do not count.
pub fn integers(values: &[Value]) -> Operands {
    let widths = values
        .iter()
        .filter(|value| !value.is_constant())
        .filter_map(|&value| unextended(value).ty().int_bits());
    Operands::Int { bits: widths.max().unwrap_or(64).clamp(8, 64) as u8 }
}

/// Whether the integer is made of truth values alone, and so is zero or one.
fn is_truth(value: Value, depth: u32) -> bool {
    match value.opcode() {
        _ if value.ty().int_bits() == Some(1) => true,
        Opcode::ZEXT | Opcode::TRUNC => is_truth(value.operand(0), depth),
        Opcode::SEXT => value.operand(0).ty().int_bits() != Some(1) && is_truth(value.operand(0), depth),
        Opcode::AND | Opcode::OR => depth > 0 && value.operands().all(|part| is_truth(part, depth - 1)),
        _ => false,
    }
}

impl Gauges<'_> {
    fn given(&self, distance: Value) -> Gauge {
        Gauge {
            measure: Measure::Given,
            sides: [distance, self.builder.number(64, 0)],
            tie: false,
            operands: Operands::None,
        }
    }

    pub fn blind(&self) -> Gauge {
        self.given(self.builder.number(64, u64::MAX))
    }

    /// For a truth value of any width.
    pub fn of_condition(&self, condition: Value) -> Gauge {
        self.of_truth(condition, DEEPEST)
    }

    fn of_truth(&self, value: Value, depth: u32) -> Gauge {
        if let Some(operand) = negated(value) {
            return self.of_truth(operand, depth).flipped(true);
        }
        match value.opcode() {
            _ if value.is_constant() => self.blind(),
            Opcode::ZEXT | Opcode::SEXT | Opcode::TRUNC if is_truth(value.operand(0), depth) => {
                self.of_truth(value.operand(0), depth)
            }
            Opcode::TRUNC => {
                self.of_integers(IntPredicate::NE, value.operand(0), value.operand(0).ty().zero())
            }
            Opcode::ICMP => {
                self.of_comparison(value.int_predicate(), value.operand(0), value.operand(1), depth)
            }
            Opcode::FCMP => self.of_floats(value),
            Opcode::AND | Opcode::OR if depth > 0 => self.of_both(value, depth - 1),
            _ => self.blind(),
        }
    }

    /// For `&` or `|` on truth values, which evaluate both sides and have no branch between them.
    fn of_both(&self, value: Value, depth: u32) -> Gauge {
        let builder = self.builder;
        let mut arguments = Vec::new();
        for part in value.operands() {
            let (gauge, yes) = (self.of_truth(part, depth), builder.resize(part, 1, false));
            let distance = self.probes.distance(builder, &gauge, yes);
            // To make `a & b` false is to make `!a | !b` true.
            arguments.extend([
                builder.binary(Opcode::XOR, yes, builder.number(1, (value.opcode() == Opcode::AND).into())),
                distance,
            ]);
        }
        self.given(builder.call(self.probes.either, &arguments))
    }

    fn of_comparison(&self, predicate: IntPredicate, left: Value, right: Value, depth: u32) -> Gauge {
        let tests_equality = matches!(predicate, IntPredicate::EQ | IntPredicate::NE);
        if tests_equality && left.is_constant() && !right.is_constant() {
            return self.of_comparison(predicate, right, left, depth);
        }
        let (inner, is_zero) =
            (unextended(left), right.kind() == ValueKind::NULL || right.as_u64() == Some(0));
        if tests_equality && is_zero && is_comparison(inner) {
            return self.of_match(inner);
        }
        if left.ty().is_pointer() {
            let sides = || {
                [left, right].map(|side| self.builder.cast(Opcode::PTR_TO_INT, side, self.builder.int(64)))
            };
            let gauge = || Gauge {
                measure: Measure::Unsigned,
                sides: sides(),
                tie: holds_when_equal(predicate),
                operands: Operands::Pointer,
            };
            return if is_zero { self.blind() } else { gauge() };
        }
        let Some(constant) = right.as_u64().filter(|_| tests_equality && !left.is_constant()) else {
            return self.of_integers(predicate, left, right);
        };
        let is_equal = predicate == IntPredicate::EQ;
        match inner.opcode() {
            _ if constant <= 1 && is_truth(left, depth) => {
                self.of_truth(left, depth).flipped(is_equal == is_zero)
            }
            Opcode::AND if inner.operands().any(|part| part.as_u64().is_some()) => {
                self.of_mask(inner, right).flipped(!is_equal)
            }
            Opcode::XOR if is_zero => self.of_integers(predicate, inner.operand(0), inner.operand(1)),
            Opcode::OR if is_zero => {
                let sides = [self.magnitudes(inner, DEEPEST), self.builder.number(64, 0)];
                Gauge {
                    measure: Measure::Unsigned,
                    sides,
                    tie: is_equal,
                    operands: Operands::Int { bits: 64 },
                }
            }
            _ => self.of_integers(predicate, left, right),
        }
    }

    /// What `strcmp` returns says little, but its wrapper leaves a distance.
    fn of_match(&self, call: Value) -> Gauge {
        let aside = self.aside.before(call.next().unwrap_or(call));
        let distance =
            aside.load(aside.int(64), aside.address(CONTROL + offset_of!(Control, match_distance)));
        distance.set_unsanitized();
        self.given(distance)
    }

    fn of_integers(&self, predicate: IntPredicate, left: Value, right: Value) -> Gauge {
        let (builder, tie) = (self.builder, holds_when_equal(predicate));
        let signed = !(IntPredicate::UGT.0..=IntPredicate::ULE.0).contains(&predicate.0);
        match left.ty().int_bits() {
            Some(..=64) => Gauge {
                measure: if signed { Measure::Signed } else { Measure::Unsigned },
                sides: [left, right].map(|side| builder.resize(side, 64, signed)),
                tie,
                operands: integers(&[left, right]),
            },
            Some(bits) => {
                let is_less =
                    builder.compare(if signed { IntPredicate::SLT } else { IntPredicate::ULT }, left, right);
                let (low, high) =
                    (builder.select(is_less, left, right), builder.select(is_less, right, left));
                let gap = builder.binary(Opcode::SUB, high, low);
                // Small gaps count exactly; the rest by their top bits, above all the small ones.
                let is_small = builder.compare(IntPredicate::ULT, gap, builder.number(bits, 1 << 63));
                let top = builder.resize(
                    builder.binary(Opcode::LSHR, gap, builder.number(bits, u64::from(bits - 63))),
                    64,
                    false,
                );
                let large = builder.binary(Opcode::OR, top, builder.number(64, 1 << 63));
                let sides =
                    [builder.select(is_small, builder.resize(gap, 64, false), large), builder.number(64, 0)];
                Gauge { measure: Measure::Unsigned, sides, tie, operands: Operands::None }
            }
            None => self.blind(),
        }
    }

    /// For `(x & mask) == wanted`: compares `x` with the nearest value that has the other answer.
    /// The two are never equal, so the tie is of no account.
    fn of_mask(&self, masked: Value, wanted: Value) -> Gauge {
        let builder = self.builder;
        let [value, mask] =
            if masked.operand(0).is_constant() { [1, 0] } else { [0, 1] }.map(|at| masked.operand(at));
        let (ty, bits) = (value.ty(), mask.as_u64().unwrap_or(0));
        let wrong = builder.binary(Opcode::XOR, masked, ty.constant(wanted.as_u64().unwrap_or(0)));
        let is_right = builder.compare(IntPredicate::EQ, wrong, ty.zero());
        let to_flip = builder.select(is_right, ty.constant(bits & bits.wrapping_neg()), wrong);
        let sides =
            [value, builder.binary(Opcode::XOR, value, to_flip)].map(|side| builder.resize(side, 64, false));
        Gauge { measure: Measure::Apart, sides, tie: true, operands: integers(&[value]) }
    }

    /// For `(a | b) == 0`: the sum of the parts' sizes, which falls as any of them nears zero.
    fn magnitudes(&self, value: Value, depth: u32) -> Value {
        let builder = self.builder;
        if value.opcode() == Opcode::OR && depth > 0 {
            let [left, right] = [0, 1].map(|at| self.magnitudes(value.operand(at), depth - 1));
            return builder.call(self.probes.sum, &[left, right]);
        }
        let wide = builder.resize(value, 64, true);
        let sign = builder.binary(Opcode::ASHR, wide, builder.number(64, 63));
        builder.binary(Opcode::SUB, builder.binary(Opcode::XOR, wide, sign), sign)
    }

    fn of_floats(&self, comparison: Value) -> Gauge {
        let Some(bits) = comparison.operand(0).ty().float_bits() else { return self.blind() };
        let builder = self.builder;
        let side =
            |at| builder.cast(Opcode::BIT_CAST, builder.to_double(comparison.operand(at)), builder.int(64));
        Gauge {
            measure: if bits <= 32 { Measure::Float } else { Measure::Double },
            sides: [side(0), side(1)],
            tie: comparison.float_predicate() & 1 != 0,
            operands: Operands::Float { bits: bits as u8 },
        }
    }

    /// For a check, or nothing if no search could use its distance. Of several conditions that must
    /// all hold, one is enough to aim at.
    pub fn of_check(&self, failed: Value) -> Option<Gauge> {
        if let Some(operand) = negated(failed) {
            return self.of_check(operand).map(|gauge| gauge.flipped(true));
        }
        match failed.opcode() {
            Opcode::EXTRACT_VALUE => self.of_overflow(failed.operand(0)),
            // A conversion's upper limit is the second, and a shift's amount the first.
            Opcode::AND if failed.operand(1).opcode() == Opcode::FCMP => self.of_check(failed.operand(1)),
            Opcode::AND | Opcode::OR => self.of_check(failed.operands().find(|part| !part.is_constant())?),
            Opcode::ICMP if !failed.operand(0).ty().is_pointer() => {
                Some(self.of_integers(failed.int_predicate(), failed.operand(0), failed.operand(1)))
            }
            Opcode::FCMP => Some(self.of_floats(failed)),
            _ => None,
        }
    }

    fn of_overflow(&self, operation: Value) -> Option<Gauge> {
        let steps_a_counter = operation.operand(0).opcode() == Opcode::PHI
            && operation.operand(1).is_constant()
            && !operation.callee()?.name_starts_with("llvm.smul");
        let bits = operation.operand(0).ty().int_bits().filter(|&bits| bits <= 64 && !steps_a_counter)?;
        let result = self.builder.resize(self.builder.extract(operation, 0), 64, true);
        let sides = [result, self.builder.number(64, u64::MAX >> (65 - bits))];
        Some(Gauge {
            measure: Measure::Headroom,
            sides,
            tie: false,
            operands: Operands::Int { bits: bits as u8 },
        })
    }
}

fn holds_when_equal(predicate: IntPredicate) -> bool {
    matches!(
        predicate,
        IntPredicate::EQ | IntPredicate::UGE | IntPredicate::ULE | IntPredicate::SGE | IntPredicate::SLE
    )
}
