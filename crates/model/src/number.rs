//! Numbers as raw bits, and their order.

use serde::{Deserialize, Serialize};

/// How the low bits of a `u128` are read. The bits above the width are always zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Number {
    /// Also a bit-field, an enum, and a boolean (one unsigned bit).
    Int { bits: u8, signed: bool },
    /// IEEE binary16, 32, 64 or 128, or the x87's 80 bits.
    Float { bits: u8 },
}

impl Number {
    pub const BOOL: Self = Self::Int { bits: 1, signed: false };
    pub const BYTE: Self = Self::Int { bits: 8, signed: false };

    #[inline]
    pub fn bits(self) -> u32 {
        let (Self::Int { bits, .. } | Self::Float { bits }) = self;
        bits.into()
    }

    #[inline]
    pub fn mask(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float { .. })
    }

    /// The value's place on a line on which neighbours differ by one: an integer's own value, or a
    /// float's signed distance from zero in ULPs. The top half of an unsigned 128 bits wraps round.
    #[inline]
    pub fn rank(self, raw: u128) -> i128 {
        let spare = 128 - self.bits();
        match self {
            Self::Int { signed: false, .. } => raw as i128,
            Self::Int { signed: true, .. } => ((raw << spare) as i128) >> spare,
            Self::Float { bits } => {
                let mut magnitude = raw & (self.mask() >> 1);
                if bits == 80 {
                    magnitude = (magnitude >> 64 << 63) | (magnitude & X87_FRACTION);
                }
                if raw >> (bits - 1) == 0 { magnitude as i128 } else { -1 - magnitude as i128 }
            }
        }
    }

    /// The inverse of [`Self::rank`]; what does not fit wraps round.
    #[inline]
    pub fn at_rank(self, rank: i128) -> u128 {
        let Self::Float { bits } = self else { return rank as u128 & self.mask() };
        let mut magnitude = if rank < 0 { !rank } else { rank } as u128;
        if bits == 80 {
            let exponent = (magnitude >> 63) & 0x7fff;
            magnitude = exponent << 64 | u128::from(exponent != 0) << 63 | (magnitude & X87_FRACTION);
        }
        (magnitude & (self.mask() >> 1)) | u128::from(rank < 0) << (bits - 1)
    }

    /// The lowest and highest rank.
    pub fn ranks(self) -> (i128, i128) {
        match self {
            Self::Int { bits: 128, .. } => (i128::MIN, i128::MAX),
            Self::Int { signed: false, .. } => (0, self.mask() as i128),
            Self::Int { .. } => (-1 - (self.mask() >> 1) as i128, (self.mask() >> 1) as i128),
            Self::Float { .. } => (self.rank(self.mask()), self.rank(self.mask() >> 1)),
        }
    }

    /// The nearest double.
    pub fn to_f64(self, raw: u128) -> f64 {
        match self {
            Self::Int { .. } => self.rank(raw) as f64,
            Self::Float { bits: 32 } => f32::from_bits(raw as u32).into(),
            Self::Float { bits: 64 } => f64::from_bits(raw as u64),
            Self::Float { .. } => {
                let rank = self.rank(raw);
                let magnitude = if rank < 0 { !rank } else { rank } as u128;
                let value = f64::from_bits(convert(magnitude, self.float_layout(), (11, 52)) as u64);
                if rank < 0 { -value } else { value }
            }
        }
    }

    /// The raw bits of a value near `value`.
    pub fn from_f64(self, value: f64) -> u128 {
        match self {
            Self::Int { .. } => self.at_rank(value as i128),
            Self::Float { bits: 32 } => (value as f32).to_bits().into(),
            Self::Float { bits: 64 } => value.to_bits().into(),
            Self::Float { .. } => {
                let magnitude = convert(value.abs().to_bits().into(), (11, 52), self.float_layout()) as i128;
                self.at_rank(if value.is_sign_negative() { !magnitude } else { magnitude })
            }
        }
    }

    /// The widths of a float's exponent and fraction.
    pub fn float_layout(self) -> (u32, u32) {
        match self.bits() {
            16 => (5, 10),
            32 => (8, 23),
            64 => (11, 52),
            80 => (15, 63),
            _ => (15, 112),
        }
    }
}

const X87_FRACTION: u128 = (1 << 63) - 1;

/// Moves an unsigned float between layouts, truncating; subnormals become zero.
fn convert(magnitude: u128, from: (u32, u32), to: (u32, u32)) -> u128 {
    let (top_from, top_to) = ((1i64 << from.0) - 1, (1i64 << to.0) - 1);
    let (exponent, fraction) = ((magnitude >> from.1) as i64, magnitude & ((1 << from.1) - 1));
    let moved = if to.1 > from.1 { fraction << (to.1 - from.1) } else { fraction >> (from.1 - to.1) };
    let rebased = exponent - top_from / 2 + top_to / 2;
    if exponent == top_from {
        (top_to as u128) << to.1 | u128::from(fraction != 0) << (to.1 - 1)
    } else if exponent == 0 || rebased <= 0 {
        0
    } else if rebased >= top_to {
        (top_to as u128) << to.1
    } else {
        (rebased as u128) << to.1 | moved
    }
}

/// Reads up to 16 little-endian bytes.
#[inline]
pub fn read_raw(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |raw, &byte| raw << 8 | u128::from(byte))
}

/// Writes the low bytes of `raw`, little-endian.
#[inline]
pub fn write_raw(bytes: &mut [u8], raw: u128) {
    bytes.copy_from_slice(&raw.to_le_bytes()[..bytes.len()]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_of_every_width_keep_their_value_and_order() {
        let values = [f64::NEG_INFINITY, -2.5, -0.0, 0.0, 0.375, 1.0, 1024.0, f64::INFINITY];
        for number in [16, 32, 64, 80, 128].map(|bits| Number::Float { bits }) {
            let raws = values.map(|value| number.from_f64(value));
            assert_eq!(raws.map(|raw| number.to_f64(raw).to_bits()), values.map(f64::to_bits));
            assert_eq!(raws.map(|raw| number.at_rank(number.rank(raw))), raws);
            assert!(raws.windows(2).all(|pair| number.rank(pair[0]) < number.rank(pair[1])));
            assert!(number.to_f64(number.from_f64(f64::NAN)).is_nan());
        }
        assert_eq!(Number::Float { bits: 80 }.from_f64(1.0), 0x3fff_8000_0000_0000_0000);
    }

    #[test]
    fn a_signed_bit_field_ranks_by_its_sign() {
        let number = Number::Int { bits: 4, signed: true };
        assert_eq!((number.ranks(), number.rank(0b1001), number.at_rank(-7)), ((-8, 7), -7, 0b1001));
    }
}
