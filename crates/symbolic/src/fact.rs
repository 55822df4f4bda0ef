//! What is known of a value: its unsigned range, its signed range and its fixed bits.
//!
//! Term simplification and abstract interpretation share this domain. Nothing is known of a value
//! wider than 64 bits.

use casewright_ir::{Binary, Reading, Relation, Unary, is_exact_float, mask, signed, to_double};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fact {
    pub bits: u8,
    pub low: u64,
    pub high: u64,
    pub signed_low: i64,
    pub signed_high: i64,
    pub zeros: u64,
    pub ones: u64,
}

impl Fact {
    pub fn any(bits: u8) -> Self {
        let high = mask(bits.clamp(1, 64)) as u64;
        let signed_high = (high >> 1) as i64;
        Self { bits, low: 0, high, signed_low: !signed_high, signed_high, zeros: 0, ones: 0 }
    }

    pub fn exactly(raw: u128, bits: u8) -> Self {
        if bits > 64 {
            return Self::any(bits);
        }
        let (value, signed) = (raw as u64, signed(raw, bits) as i64);
        let zeros = !value & mask(bits) as u64;
        Self { bits, low: value, high: value, signed_low: signed, signed_high: signed, zeros, ones: value }
    }

    /// The integers from `low` to `high`, wrapped to the width.
    pub fn between(low: i128, high: i128, bits: u8) -> Self {
        let mut fact = Self::any(bits);
        if bits > 64 || high.checked_sub(low).is_none_or(|span| span as u128 > mask(bits)) {
            return fact;
        }
        let (first, last) = (low as u128 & mask(bits), high as u128 & mask(bits));
        if first <= last {
            (fact.low, fact.high) = (first as u64, last as u64);
        }
        if signed(first, bits) <= signed(last, bits) {
            (fact.signed_low, fact.signed_high) = (signed(first, bits) as i64, signed(last, bits) as i64);
        }
        fact.tightened().unwrap_or(fact)
    }

    pub fn with_bits(zeros: u64, ones: u64, bits: u8) -> Self {
        let any = Self::any(bits);
        let fact = Self { zeros: zeros & any.high, ones: ones & any.high, ..any };
        if bits > 64 { any } else { fact.tightened().unwrap_or(any) }
    }

    pub fn constant(&self) -> Option<u128> {
        (self.low == self.high).then_some(self.low.into())
    }

    pub fn is_any(&self) -> bool {
        *self == Self::any(self.bits)
    }

    pub fn holds(&self, raw: u128) -> bool {
        let value = raw as u64;
        self.bits > 64
            || (self.low..=self.high).contains(&value)
                && (self.signed_low..=self.signed_high).contains(&(signed(raw, self.bits) as i64))
                && value & self.zeros == 0
                && !value & self.ones == 0
    }

    pub fn range(&self, reading: Reading) -> (i128, i128) {
        match reading {
            Reading::Signed => (self.signed_low.into(), self.signed_high.into()),
            _ => (self.low.into(), self.high.into()),
        }
    }

    /// How many of the lowest bits are known.
    pub fn known_low_bits(&self) -> u32 {
        (self.zeros | self.ones).trailing_ones()
    }

    /// Lets each part sharpen the others. Nothing if they contradict each other.
    fn tightened(mut self) -> Option<Self> {
        if self.bits > 64 {
            return Some(Self::any(self.bits));
        }
        let all = mask(self.bits) as u64;
        let sign = all ^ all >> 1;
        let extend = |raw: u64| signed(raw.into(), self.bits) as i64;
        for _ in 0..2 {
            let possible = !self.zeros & all;
            self.low = self.low.max(self.ones);
            self.high = self.high.min(possible);
            self.signed_low = self.signed_low.max(extend(self.ones | possible & sign));
            self.signed_high = self.signed_high.min(extend(possible & !sign | self.ones & sign));
            // Each range is split at the sign, and the halves are intersected.
            let positive =
                (self.low.max(self.signed_low.max(0) as u64), self.high.min(self.signed_high.max(0) as u64));
            let negative = (
                self.low.max(self.signed_low.min(-1) as u64 & all),
                self.high.min(self.signed_high.min(-1) as u64 & all),
            );
            let has_positive = self.signed_high >= 0 && positive.0 <= positive.1;
            let has_negative = self.signed_low < 0 && negative.0 <= negative.1;
            if !has_positive && !has_negative || self.signed_low > self.signed_high {
                return None;
            }
            self.low = if has_positive { positive.0 } else { negative.0 };
            self.high = if has_negative { negative.1 } else { positive.1 };
            self.signed_low = extend(if has_negative { negative.0 } else { positive.0 });
            self.signed_high = extend(if has_positive { positive.1 } else { negative.1 });
            let shared = !u64::MAX.checked_shr((self.low ^ self.high).leading_zeros()).unwrap_or(0) & all;
            self.ones |= self.low & shared;
            self.zeros |= !self.low & shared;
            if self.zeros & self.ones != 0 {
                return None;
            }
        }
        Some(self)
    }

    /// What holds of a value that may come from either.
    pub fn join(&self, other: &Self) -> Self {
        Self {
            bits: self.bits,
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            signed_low: self.signed_low.min(other.signed_low),
            signed_high: self.signed_high.max(other.signed_high),
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
        }
    }

    /// What holds of a value that fits both; nothing if there is no such value.
    pub fn meet(&self, other: &Self) -> Option<Self> {
        Self {
            bits: self.bits,
            low: self.low.max(other.low),
            high: self.high.min(other.high),
            signed_low: self.signed_low.max(other.signed_low),
            signed_high: self.signed_high.min(other.signed_high),
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
        }
        .tightened()
    }

    fn and_also(&self, other: Self) -> Self {
        self.meet(&other).unwrap_or(*self)
    }

    /// A join that moves each growing bound out to the next of the sorted `stops`, so that repeating
    /// it soon changes nothing.
    pub fn widen(&self, other: &Self, stops: &[i128]) -> Self {
        let (mut wide, any) = (self.join(other), Self::any(self.bits));
        if wide == *self {
            return wide;
        }
        let down = |to: i128, limit: i128| {
            stops.iter().rev().find(|&&stop| stop <= to).map_or(limit, |&stop| stop.max(limit))
        };
        let up = |to: i128, limit: i128| {
            stops.iter().find(|&&stop| stop >= to).map_or(limit, |&stop| stop.min(limit))
        };
        if wide.low < self.low {
            wide.low = down(wide.low.into(), 0) as u64;
        }
        if wide.high > self.high {
            let limit = if wide.signed_low >= 0 { any.high >> 1 } else { any.high };
            wide.high = up(wide.high.into(), limit.into()).max(wide.high.into()) as u64;
        }
        if wide.signed_low < self.signed_low {
            wide.signed_low = down(wide.signed_low.into(), any.signed_low.into()) as i64;
        }
        if wide.signed_high > self.signed_high {
            wide.signed_high = up(wide.signed_high.into(), any.signed_high.into()) as i64;
        }
        // Otherwise a counter would lose its known bits one round at a time.
        let lost = (self.zeros ^ wide.zeros) | (self.ones ^ wide.ones);
        let kept = (lost & lost.wrapping_neg()).wrapping_sub(1);
        Self { zeros: wide.zeros & kept, ones: wide.ones & kept, ..wide }
    }

    /// Those values that stand in `relation` to some value of `other`.
    pub fn related(&self, reading: Reading, relation: Relation, other: &Self) -> Option<Self> {
        if self.bits > 64 || reading == Reading::Float {
            return Some(*self);
        }
        let ((least, most), (low, high)) = (Self::any(self.bits).range(reading), other.range(reading));
        let (low, high) = match relation {
            Relation::EQUAL => return self.meet(other),
            Relation::UNEQUAL => return other.constant().map_or(Some(*self), |raw| self.without(raw)),
            Relation::LESS => (least, high - 1),
            Relation::AT_MOST => (least, high),
            Relation::GREATER => (low + 1, most),
            Relation::AT_LEAST => (low, most),
            _ => return Some(*self),
        };
        if low > high { None } else { self.meet(&Self::between(low, high, self.bits)) }
    }

    pub fn without(&self, raw: u128) -> Option<Self> {
        if self.bits > 64 {
            return Some(*self);
        }
        if self.constant() == Some(raw) {
            return None;
        }
        let (value, signed) = (raw as u64, signed(raw, self.bits) as i64);
        Self {
            low: self.low.saturating_add((self.low == value).into()),
            high: self.high.saturating_sub((self.high == value).into()),
            signed_low: self.signed_low.saturating_add((self.signed_low == signed).into()),
            signed_high: self.signed_high.saturating_sub((self.signed_high == signed).into()),
            ..*self
        }
        .tightened()
    }

    /// Where a conversion from a float is undefined, and for the bits of a NaN, this allows anything.
    pub fn unary(&self, op: Unary, bits: u8) -> Self {
        if self.bits > 64 || bits > 64 || !op.is_exact(self.bits, bits) {
            return Self::any(bits);
        }
        if let Some(raw) = self.constant().filter(|&raw| op.is_defined(raw, self.bits, bits)) {
            return Self::computed(op.apply(raw, self.bits, bits), bits, op.gives_float());
        }
        let by_range = |reading| {
            let (low, high) = self.range(reading);
            Self::between(low, high, bits)
        };
        let same_bits = Self::with_bits(self.zeros, self.ones, bits);
        let leading = |raw: u64| i128::from(raw.leading_zeros()) - i128::from(64 - self.bits);
        match op {
            Unary::ZeroExtend => by_range(Reading::Unsigned).and_also(same_bits),
            Unary::SignExtend => by_range(Reading::Signed).and_also(same_bits),
            Unary::Truncate => {
                by_range(Reading::Unsigned).and_also(by_range(Reading::Signed)).and_also(same_bits)
            }
            Unary::LeadingZeros => Self::between(leading(self.high), leading(self.low), bits),
            Unary::TrailingZeros => Self::between(0, i128::from(self.bits) - i128::from(self.low > 0), bits),
            Unary::CountOnes => Self::between(0, self.bits.into(), bits),
            _ => Self::any(bits),
        }
    }

    fn computed(raw: u128, bits: u8, float: bool) -> Self {
        if float && to_double(raw, bits).is_nan() { Self::any(bits) } else { Self::exactly(raw, bits) }
    }

    /// Where the operation may be undefined, and for the bits of a NaN, this allows anything.
    pub fn binary(&self, op: Binary, other: &Self) -> Self {
        let (bits, any) = (self.bits, Self::any(op.result_bits(self.bits)));
        if bits > 64
            || op.takes_floats() && !is_exact_float(bits)
            || op.is_shift() && other.high >= bits.into()
            || op.is_division() && other.holds(0)
        {
            return any;
        }
        if let (Some(a), Some(b)) = (self.constant(), other.constant()) {
            return Self::computed(op.apply(a, b, bits), any.bits, op.gives_float());
        }
        // The exact results' range, for an operator whose extremes lie at the corners.
        let corners = |reading, apply: fn(i128, i128) -> Option<i128>| {
            let ((a, b), (c, d)) = (self.range(reading), other.range(reading));
            let found = [apply(a, c)?, apply(a, d)?, apply(b, c)?, apply(b, d)?];
            Some((found.into_iter().min()?, found.into_iter().max()?))
        };
        let wrapped =
            |reading, apply| corners(reading, apply).map_or(any, |(a, b)| Self::between(a, b, bits));
        let both = |apply| wrapped(Reading::Unsigned, apply).and_also(wrapped(Reading::Signed, apply));
        let low_bits = || {
            let known = mask(self.known_low_bits().min(other.known_low_bits()) as u8) as u64;
            let value = op.apply(self.ones.into(), other.ones.into(), bits) as u64;
            Self::with_bits(!value & known, value & known, bits)
        };
        let overflows = |reading, apply| {
            let (least, most) = Self::any(bits).range(reading);
            let fits = corners(reading, apply).is_some_and(|(low, high)| least <= low && high <= most);
            if fits { Self::exactly(0, 1) } else { any }
        };
        let shifted_bits = |filled: u64| match other.constant() {
            Some(by) => {
                let shift = |raw: u64| op.apply(raw.into(), by, bits) as u64;
                Self::with_bits(shift(self.zeros) | filled, shift(self.ones), bits)
            }
            None => Self::with_bits(filled, 0, bits),
        };
        match op {
            Binary::Add => both(i128::checked_add).and_also(low_bits()),
            Binary::Sub => both(i128::checked_sub).and_also(low_bits()),
            Binary::Mul => {
                let zeros = (self.zeros.trailing_ones() + other.zeros.trailing_ones()).min(64);
                both(i128::checked_mul).and_also(Self::with_bits(mask(zeros as u8) as u64, 0, bits))
            }
            Binary::UnsignedDiv if other.low > 0 => wrapped(Reading::Unsigned, i128::checked_div),
            Binary::SignedDiv if other.signed_low > 0 || other.signed_high < 0 => {
                wrapped(Reading::Signed, i128::checked_div)
            }
            Binary::UnsignedRem if self.high < other.low => *self,
            Binary::UnsignedRem => Self::between(0, self.high.min(other.high - 1).into(), bits),
            Binary::SignedRem => {
                let ((low, high), (a, b)) = (self.range(Reading::Signed), other.range(Reading::Signed));
                let most = a.abs().max(b.abs()) - 1;
                Self::between(low.clamp(-most, 0), high.clamp(0, most), bits)
            }
            Binary::And => Self::with_bits(self.zeros | other.zeros, self.ones & other.ones, bits)
                .and_also(Self::between(0, self.high.min(other.high).into(), bits)),
            Binary::Or => Self::with_bits(self.zeros & other.zeros, self.ones | other.ones, bits)
                .and_also(Self::between(self.low.max(other.low).into(), any.high.into(), bits)),
            Binary::Xor => {
                let known = (self.zeros | self.ones) & (other.zeros | other.ones);
                Self::with_bits(!(self.ones ^ other.ones) & known, (self.ones ^ other.ones) & known, bits)
            }
            // A count is below the width, so it reads the same signed.
            Binary::ShiftLeft if bits > 1 => {
                both(|a, by| a.checked_mul(1 << by)).and_also(shifted_bits(mask(other.low as u8) as u64))
            }
            Binary::ShiftRight => wrapped(Reading::Unsigned, |a, by| Some(a >> by)).and_also(shifted_bits(0)),
            Binary::SignedShiftRight if bits > 1 => {
                wrapped(Reading::Signed, |a, by| Some(a >> by)).and_also(shifted_bits(0))
            }
            Binary::Compare(reading, relation) if reading != Reading::Float => {
                let ((a, b), (c, d)) = (self.range(reading), other.range(reading));
                let equal = a <= d && c <= b && self.meet(other).is_some();
                let possible = Relation(u8::from(equal) | u8::from(b > c) << 1 | u8::from(a < d) << 2);
                match (possible.meets(relation), possible.meets(relation.negated(reading))) {
                    (true, true) => any,
                    (holds, _) => Self::exactly(holds.into(), 1),
                }
            }
            Binary::SignedAddOverflows => overflows(Reading::Signed, i128::checked_add),
            Binary::SignedSubOverflows => overflows(Reading::Signed, i128::checked_sub),
            Binary::SignedMulOverflows => overflows(Reading::Signed, i128::checked_mul),
            Binary::UnsignedMulOverflows => overflows(Reading::Unsigned, i128::checked_mul),
            _ => any,
        }
    }
}
