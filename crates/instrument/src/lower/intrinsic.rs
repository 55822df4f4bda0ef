//! LLVM's intrinsics, spelled out in the IR's own operators.

use casewright_ir::{Binary, Op, Reading, Register, Relation, Unary, mask};
use casewright_model::Number;

use super::function::Lowering;
use crate::llvm::{TypeKind, Value};

const WITHOUT_EFFECT: [&str; 9] = [
    "lifetime",
    "dbg",
    "assume",
    "donothing",
    "prefetch",
    "stacksave",
    "stackrestore",
    "va_end",
    "experimental",
];

impl Lowering<'_> {
    /// Nothing if it stays a call.
    pub fn intrinsic(&mut self, call: Value, name: &str, bits: u8) -> Option<Register> {
        let family = name.split('.').nth(1)?;
        if family == "objectsize" || name.starts_with("llvm.experimental.constrained.") {
            let operands = self.operands(call);
            return Some(self.emit(Op::Unknown(operands), bits));
        }
        if WITHOUT_EFFECT.contains(&family) || name.contains(".with.overflow.") {
            return Some(self.emit(Op::Unknown(Vec::new()), bits));
        }
        let arguments: Vec<Value> = call.operands().take(call.argument_count() as usize).collect();
        let is_scalar = |it: &Value| it.ty().kind() != TypeKind::VECTOR && self.scope.bits(it.ty()) > 0;
        if bits == 0 || !arguments.iter().all(is_scalar) {
            return None;
        }
        let operands: Vec<Register> = arguments.iter().map(|&argument| self.operand(argument)).collect();
        let sign = 1 << (bits - 1);
        Some(match (family, &operands[..]) {
            ("expect" | "threadlocal", &[a, ..]) => a,
            ("fabs", &[a]) => self.with_number(Binary::And, a, !sign),
            ("copysign", &[a, b]) => {
                let [size, sign] =
                    [(a, !sign), (b, sign)].map(|(it, part)| self.with_number(Binary::And, it, part));
                self.binary(Binary::Or, size, sign)
            }
            ("sqrt", &[a]) => self.emit(Op::Unary(Unary::SquareRoot, a), bits),
            ("fmuladd", &[a, b, c]) if !call.block().function().target_features().contains("+fma") => {
                let product = self.binary(Binary::FloatMul, a, b);
                self.binary(Binary::FloatAdd, product, c)
            }
            ("ctpop", &[a]) => self.emit(Op::Unary(Unary::CountOnes, a), bits),
            ("ctlz", &[a, open]) => self.count_zeros(Unary::LeadingZeros, a, open, bits),
            ("cttz", &[a, open]) => self.count_zeros(Unary::TrailingZeros, a, open, bits),
            ("bswap", &[a]) => self.swap_bytes(a, bits),
            ("fshl" | "fshr", &[a, b, by]) => self.funnel_shift(family == "fshl", [a, b, by], bits),
            ("abs", &[a, _]) => {
                let zero = self.number(0, bits);
                let negated = self.binary(Binary::Sub, zero, a);
                self.prefer(Reading::Signed, Relation::GREATER, a, negated)
            }
            ("smax", &[a, b]) => self.prefer(Reading::Signed, Relation::GREATER, a, b),
            ("smin", &[a, b]) => self.prefer(Reading::Signed, Relation::LESS, a, b),
            ("umax", &[a, b]) => self.prefer(Reading::Unsigned, Relation::GREATER, a, b),
            ("umin", &[a, b]) => self.prefer(Reading::Unsigned, Relation::LESS, a, b),
            ("is", &[a, classes]) if self.function[a].bits != 80 => {
                self.has_class(a, self.function.constant(classes)?)
            }
            _ => return None,
        })
    }

    /// The wrapped result, or the overflow flag, that an `extractvalue` takes from checked arithmetic.
    pub fn part_of_checked_arithmetic(&mut self, extract: Value) -> Option<Register> {
        let call = extract.operand(0);
        let name = call.callee()?.name();
        let (kind, _) = name.strip_prefix("llvm.")?.split_once(".with.overflow.i")?;
        let [a, b] = [0, 1].map(|at| self.operand(call.operand(at)));
        let wants_flag = extract.indices() == [1];
        let op = match (kind, wants_flag) {
            _ if self.function[a].bits == 0 => return None,
            ("sadd" | "uadd", false) => Binary::Add,
            ("ssub" | "usub", false) => Binary::Sub,
            (_, false) => Binary::Mul,
            ("sadd", _) => Binary::SignedAddOverflows,
            ("ssub", _) => Binary::SignedSubOverflows,
            ("smul", _) => Binary::SignedMulOverflows,
            ("umul", _) => Binary::UnsignedMulOverflows,
            ("usub", _) => Binary::BELOW,
            _ => {
                let sum = self.binary(Binary::Add, a, b);
                return Some(self.binary(Binary::BELOW, sum, a));
            }
        };
        Some(self.binary(op, a, b))
    }

    fn prefer(&mut self, reading: Reading, relation: Relation, a: Register, b: Register) -> Register {
        let first = self.binary(Binary::Compare(reading, relation), a, b);
        self.emit(Op::Select(first, a, b), self.function[a].bits)
    }

    /// If `open` is set, the count for zero is whatever the hardware leaves.
    fn count_zeros(&mut self, op: Unary, a: Register, open: Register, bits: u8) -> Register {
        let count = self.emit(Op::Unary(op, a), bits);
        if self.function.constant(open) == Some(0) {
            return count;
        }
        let (is_zero, any) =
            (self.with_number(Binary::EQUAL, a, 0), self.emit(Op::Unknown(Vec::new()), bits));
        self.emit(Op::Select(is_zero, any, count), bits)
    }

    fn swap_bytes(&mut self, a: Register, bits: u8) -> Register {
        let zero = self.number(0, bits);
        (0..bits).step_by(8).fold(zero, |swapped, low| {
            let byte = self.with_number(Binary::ShiftRight, a, low.into());
            let byte = self.with_number(Binary::And, byte, 0xff);
            let byte = self.with_number(Binary::ShiftLeft, byte, (bits - 8 - low).into());
            self.binary(Binary::Or, swapped, byte)
        })
    }

    fn funnel_shift(&mut self, left: bool, [high, low, by]: [Register; 3], bits: u8) -> Register {
        let (by, last) =
            (self.with_number(Binary::UnsignedRem, by, bits.into()), self.number((bits - 1).into(), bits));
        let rest = self.binary(Binary::Sub, last, by);
        let [(op, main), (other_op, other)] = match [(Binary::ShiftLeft, high), (Binary::ShiftRight, low)] {
            [first, second] if left => [first, second],
            [first, second] => [second, first],
        };
        // Two steps, since one of the full width would be undefined.
        let other = self.with_number(other_op, other, 1);
        let (main, other) = (self.binary(op, main, by), self.binary(other_op, other, rest));
        self.binary(Binary::Or, main, other)
    }

    /// Each class of floats is a range of encodings. The order is that of `llvm.is.fpclass`'s mask.
    fn has_class(&mut self, a: Register, classes: u128) -> Register {
        let bits = self.function[a].bits;
        let (exponent, fraction) = Number::Float { bits }.float_layout();
        let (sign, normal, infinity) = (1 << (bits - 1), 1 << fraction, mask(exponent as u8) << fraction);
        let nans = [(infinity + 1, infinity + normal / 2 - 1), (infinity + normal / 2, sign - 1)];
        let positive = [(0, 0), (1, normal - 1), (normal, infinity - 1), (infinity, infinity)];
        let negative = positive.into_iter().rev().map(|(low, high)| (sign | low, sign | high));
        let size = self.with_number(Binary::And, a, !sign);
        let mut found = self.number(0, 1);
        for (class, (low, high)) in nans.into_iter().chain(negative).chain(positive).enumerate() {
            if classes >> class & 1 == 1 {
                let above = self.with_number(Binary::Sub, if class < nans.len() { size } else { a }, low);
                let within = self.with_number(Binary::AT_MOST, above, high - low);
                found = self.binary(Binary::Or, found, within);
            }
        }
        found
    }
}
