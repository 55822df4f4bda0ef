//! The operators, and what they give for known operands.
//!
//! Each is total, and on integers agrees with SMT-LIB. Where C leaves the result open (a shift too
//! far, a division by zero, a float that fits no integer), the reader decides what to make of it.

use std::cmp::Ordering;

use casewright_model::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    ZeroExtend,
    SignExtend,
    Truncate,
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    FloatToSigned,
    FloatToUnsigned,
    SignedToFloat,
    UnsignedToFloat,
    FloatToFloat,
    SquareRoot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UnsignedDiv,
    SignedDiv,
    UnsignedRem,
    SignedRem,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    // The rest give one bit.
    Compare(Reading, Relation),
    SignedAddOverflows,
    SignedSubOverflows,
    SignedMulOverflows,
    UnsignedMulOverflows,
}

/// How a comparison reads its operands' bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reading {
    Unsigned,
    Signed,
    Float,
}

/// The set of orderings for which a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Relation(pub u8);

impl Relation {
    pub const EQUAL: Self = Self(1);
    pub const GREATER: Self = Self(2);
    pub const AT_LEAST: Self = Self(3);
    pub const LESS: Self = Self(4);
    pub const AT_MOST: Self = Self(5);
    pub const UNEQUAL: Self = Self(6);
    /// An operand is a NaN.
    pub const UNORDERED: Self = Self(8);

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn negated(self, reading: Reading) -> Self {
        Self(self.0 ^ if reading == Reading::Float { 15 } else { 7 })
    }

    /// The same comparison with its operands exchanged.
    pub fn mirrored(self) -> Self {
        Self(self.0 & 9 | (self.0 & 2) << 1 | (self.0 & 4) >> 1)
    }
}

pub fn mask(bits: u8) -> u128 {
    u128::MAX.checked_shr(128 - u32::from(bits)).unwrap_or(0)
}

pub fn signed(raw: u128, bits: u8) -> i128 {
    let spare = 128 - u32::from(bits.max(1));
    (raw << spare) as i128 >> spare
}

/// Floats of other widths are computed through doubles, which is near but not exact.
pub fn is_exact_float(bits: u8) -> bool {
    matches!(bits, 32 | 64)
}

/// The bits of its count that the hardware looks at, in a shift of a value this wide.
pub fn shift_count_mask(bits: u8) -> u128 {
    u128::from(bits.max(32).next_power_of_two() - 1)
}

pub fn to_double(raw: u128, bits: u8) -> f64 {
    Number::Float { bits }.to_f64(raw)
}

pub fn from_double(value: f64, bits: u8) -> u128 {
    Number::Float { bits }.from_f64(value)
}

impl Unary {
    pub fn apply(self, a: u128, from: u8, to: u8) -> u128 {
        let raw = match self {
            Self::ZeroExtend | Self::Truncate => a,
            Self::SignExtend => signed(a, from) as u128,
            Self::LeadingZeros => (a.leading_zeros() - (128 - u32::from(from))).into(),
            Self::TrailingZeros => a.trailing_zeros().min(from.into()).into(),
            Self::CountOnes => a.count_ones().into(),
            Self::FloatToSigned | Self::FloatToUnsigned if !self.is_defined(a, from, to) => 1 << (to - 1),
            Self::FloatToSigned => to_double(a, from) as i128 as u128,
            Self::FloatToUnsigned => to_double(a, from) as u128,
            // Going through a double would round twice.
            Self::SignedToFloat if to == 32 => (signed(a, from) as f32).to_bits().into(),
            Self::UnsignedToFloat if to == 32 => (a as f32).to_bits().into(),
            Self::SignedToFloat => from_double(signed(a, from) as f64, to),
            Self::UnsignedToFloat => from_double(a as f64, to),
            Self::FloatToFloat => from_double(to_double(a, from), to),
            Self::SquareRoot => from_double(to_double(a, from).sqrt(), to),
        };
        raw & mask(to)
    }

    /// False for a float that does not fit the integer that it is converted to.
    pub fn is_defined(self, a: u128, from: u8, to: u8) -> bool {
        let range = match self {
            Self::FloatToSigned => -(2f64.powi(i32::from(to) - 1))..2f64.powi(i32::from(to) - 1),
            Self::FloatToUnsigned => 0.0..2f64.powi(to.into()),
            _ => return true,
        };
        range.contains(&to_double(a, from).trunc())
    }

    /// Whether any float that it takes or gives has an [exact](is_exact_float) width.
    pub fn is_exact(self, from: u8, to: u8) -> bool {
        (!self.takes_float() || is_exact_float(from)) && (!self.gives_float() || is_exact_float(to))
    }

    pub fn takes_float(self) -> bool {
        matches!(self, Self::FloatToSigned | Self::FloatToUnsigned | Self::FloatToFloat | Self::SquareRoot)
    }

    pub fn gives_float(self) -> bool {
        matches!(self, Self::SignedToFloat | Self::UnsignedToFloat | Self::FloatToFloat | Self::SquareRoot)
    }
}

impl Binary {
    /// The operator in C.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add | Self::FloatAdd | Self::SignedAddOverflows => "+",
            Self::Sub | Self::FloatSub | Self::SignedSubOverflows => "-",
            Self::Mul | Self::FloatMul | Self::SignedMulOverflows | Self::UnsignedMulOverflows => "*",
            Self::UnsignedDiv | Self::SignedDiv | Self::FloatDiv => "/",
            Self::UnsignedRem | Self::SignedRem => "%",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::ShiftLeft => "<<",
            Self::ShiftRight | Self::SignedShiftRight => ">>",
            Self::Compare(_, relation) => {
                ["never", "==", ">", ">=", "<", "<=", "!=", "is ordered with"][usize::from(relation.0 & 7)]
            }
        }
    }

    pub const EQUAL: Self = Self::Compare(Reading::Unsigned, Relation::EQUAL);
    pub const UNEQUAL: Self = Self::Compare(Reading::Unsigned, Relation::UNEQUAL);
    pub const BELOW: Self = Self::Compare(Reading::Unsigned, Relation::LESS);
    pub const AT_MOST: Self = Self::Compare(Reading::Unsigned, Relation::AT_MOST);

    /// Both operands are `bits` wide.
    #[inline]
    pub fn apply(self, a: u128, b: u128, bits: u8) -> u128 {
        let (x, y) = (signed(a, bits), signed(b, bits));
        let overflows = |exact: Option<i128>| exact.is_none_or(|it| signed(it as u128, bits) != it).into();
        let float = |op: fn(f64, f64) -> f64| from_double(op(to_double(a, bits), to_double(b, bits)), bits);
        let raw = match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::UnsignedDiv => a.checked_div(b).unwrap_or(u128::MAX),
            Self::UnsignedRem => a.checked_rem(b).unwrap_or(a),
            Self::SignedDiv if b == 0 => (if x < 0 { 1 } else { -1i128 }) as u128,
            Self::SignedDiv => x.wrapping_div(y) as u128,
            Self::SignedRem if b == 0 => a,
            Self::SignedRem => x.wrapping_rem(y) as u128,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft | Self::ShiftRight if b >= bits.into() => 0,
            Self::ShiftLeft => a << b,
            Self::ShiftRight => a >> b,
            Self::SignedShiftRight => (x >> b.min(127)) as u128,
            // A double has more than twice a float's digits, so rounding twice changes nothing here.
            Self::FloatAdd => float(|a, b| a + b),
            Self::FloatSub => float(|a, b| a - b),
            Self::FloatMul => float(|a, b| a * b),
            Self::FloatDiv => float(|a, b| a / b),
            Self::Compare(reading, relation) => {
                let found = match reading {
                    Reading::Unsigned => Some(a.cmp(&b)),
                    Reading::Signed => Some(x.cmp(&y)),
                    Reading::Float => to_double(a, bits).partial_cmp(&to_double(b, bits)),
                };
                let found = match found {
                    Some(Ordering::Less) => Relation::LESS,
                    Some(Ordering::Equal) => Relation::EQUAL,
                    Some(Ordering::Greater) => Relation::GREATER,
                    None => Relation::UNORDERED,
                };
                relation.meets(found).into()
            }
            Self::SignedAddOverflows => overflows(x.checked_add(y)),
            Self::SignedSubOverflows => overflows(x.checked_sub(y)),
            Self::SignedMulOverflows => overflows(x.checked_mul(y)),
            Self::UnsignedMulOverflows => a.checked_mul(b).is_none_or(|it| it > mask(bits)).into(),
        };
        raw & mask(bits)
    }

    pub fn result_bits(self, bits: u8) -> u8 {
        match self {
            Self::Compare(..)
            | Self::SignedAddOverflows
            | Self::SignedSubOverflows
            | Self::SignedMulOverflows
            | Self::UnsignedMulOverflows => 1,
            _ => bits,
        }
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight | Self::SignedShiftRight)
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::UnsignedDiv | Self::SignedDiv | Self::UnsignedRem | Self::SignedRem)
    }

    pub fn gives_float(self) -> bool {
        matches!(self, Self::FloatAdd | Self::FloatSub | Self::FloatMul | Self::FloatDiv)
    }

    pub fn takes_floats(self) -> bool {
        self.gives_float() || matches!(self, Self::Compare(Reading::Float, _))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_wrap_at_their_width() {
        assert_eq!(Binary::Add.apply(250, 10, 8), 4);
        assert_eq!(Binary::SignedDiv.apply(0xf9, 2, 8), 0xfd);
        assert_eq!(Binary::SignedShiftRight.apply(0x80, 200, 8), 0xff);
        assert_eq!(Binary::SignedMulOverflows.apply(16, 8, 8), 1);
        assert_eq!(Binary::SignedMulOverflows.apply(0xf0, 8, 8), 0);
        assert_eq!(Unary::LeadingZeros.apply(1, 32, 32), 31);
    }

    #[test]
    fn a_nan_is_neither_less_nor_at_least() {
        let nan = f64::NAN.to_bits().into();
        let holds = |relation| Binary::Compare(Reading::Float, relation).apply(nan, 0, 64);
        assert_eq!([holds(Relation::LESS), holds(Relation::AT_LEAST)], [0, 0]);
        assert_eq!(holds(Relation::LESS.negated(Reading::Float)), 1);
        assert!(!Unary::FloatToSigned.is_defined(nan, 64, 32));
    }
}
