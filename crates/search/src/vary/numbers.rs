//! Making and changing one number.

use casewright_model::{Domain, Number, Operands};

use super::Vary;

/// What a number is to its siblings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Meaning {
    #[default]
    Plain,
    /// The length of data, which costs time to make and to read.
    InputLength,
    /// The room for results, which must be ample for most code to get anywhere.
    OutputLength,
}

const NOTABLE_FLOATS: [f64; 14] = [
    0.0,
    1.0,
    2.0,
    0.5,
    10.0,
    0.1,
    std::f64::consts::PI,
    std::f64::consts::FRAC_PI_2,
    1e-9,
    1e9,
    1e300,
    1e-300,
    f64::INFINITY,
    f64::NAN,
];

/// The lowest `count` bits.
pub fn ones(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count.min(128)).unwrap_or(0)
}

impl Vary<'_> {
    /// True once in `times`.
    #[inline]
    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    /// A number below 2^`bits` whose every magnitude is as likely.
    pub fn log_uniform(&mut self, bits: u32) -> u128 {
        let top = self.rng.u32(..=bits);
        self.any_bits() & ones(top) | (ones(top) ^ ones(top) >> 1)
    }

    fn any_bits(&mut self) -> u128 {
        u128::from(self.rng.u64(..)) << 64 | u128::from(self.rng.u64(..))
    }

    /// A count of elements: mostly few, now and then very many.
    pub fn length(&mut self, meaning: Meaning) -> usize {
        let roll = self.rng.u32(..200);
        let roll = if meaning == Meaning::OutputLength { roll.max(self.rng.u32(..196)) } else { roll };
        let most = match roll {
            0..70 => 6,
            70..140 => 24,
            140..175 => 80,
            175..194 => 600,
            194..199 => 6000,
            _ => casewright_model::MAX_BUFFER_BYTES,
        };
        self.rng.usize(..=most)
    }

    pub fn small_step(&mut self) -> i128 {
        let size = if self.rng.bool() { 1 } else { self.rng.i64(1..=20) };
        (if self.rng.bool() { size } else { -size }).into()
    }

    /// One operand of a recent comparison, and whether it is a float.
    fn operand(&mut self) -> Option<(u64, bool)> {
        let comparison = self.comparisons.get(self.rng.usize(..self.comparisons.len().max(1)))?;
        // Constants are mostly written on the right.
        let side = usize::from(self.rng.u32(..4) > 0);
        Some((comparison.operands[side], matches!(comparison.kind, Operands::Float { .. })))
    }

    /// A value that the code has lately compared something with, as this kind of number.
    pub fn known_number(&mut self, number: Number) -> u128 {
        let Some((operand, is_float)) = self.operand() else { return self.any_bits() & number.mask() };
        let nudge = if self.one_in(3) { i128::from(self.rng.i8(-1..=1)) } else { 0 };
        let raw = match (is_float, number.is_float()) {
            (true, _) => number.from_f64(f64::from_bits(operand)),
            // Code that takes floats apart compares their upper word.
            (false, true) if operand >> 16 != 0 && number.bits() <= 64 => {
                let shift = if operand >> 32 == 0 || operand as i64 >> 31 == -1 { 32 } else { 64 };
                u128::from(operand) << number.bits().saturating_sub(shift) & number.mask()
            }
            (false, true) => number.from_f64(operand as i64 as f64),
            (false, false) => number.at_rank((operand as i64).into()),
        };
        number.at_rank(number.rank(raw).wrapping_add(nudge))
    }

    /// Long runs of equal bits, which is what carries, roundings and masks are sensitive to.
    fn bit_runs(&mut self, bits: u32) -> u128 {
        (0..self.rng.u32(1..=4)).fold(0, |raw, _| raw ^ ones(self.rng.u32(..=bits)))
    }

    fn notable_integer(&mut self, number: Number) -> u128 {
        let bits = number.bits();
        let signed = matches!(number, Number::Int { signed: true, .. });
        let magnitude = match self.rng.u32(..16) {
            0..3 => self.rng.u64(..3).into(),
            3..5 => self.rng.u64(..17).into(),
            5 => self.rng.u64(..300).into(),
            6..9 => return self.known_number(number),
            9 => (1u128 << self.rng.u32(..bits)).wrapping_add_signed(self.rng.i8(-1..=1).into()),
            10 => {
                let (low, high) = number.ranks();
                let inward = i128::from(self.rng.u8(..4) / 3);
                return number.at_rank(if self.rng.bool() { low + inward } else { high - inward });
            }
            11..13 => self.log_uniform(bits),
            13 => self.bit_runs(bits),
            _ => self.any_bits(),
        };
        let negative = self.one_in(if signed { 5 } else { 24 });
        (if negative { magnitude.wrapping_neg() } else { magnitude }) & number.mask()
    }

    fn notable_float(&mut self, number: Number) -> u128 {
        let (exponent_bits, fraction_bits) = number.float_layout();
        let magnitude = match self.rng.u32(..12) {
            0..2 => number.from_f64(NOTABLE_FLOATS[self.rng.usize(..NOTABLE_FLOATS.len())]),
            2..4 => number.from_f64(self.rng.u32(..12).into()),
            4 => number.from_f64(self.log_uniform(40) as f64 / f64::from(1 << self.rng.u32(..4))),
            5 => number.from_f64(self.rng.f64_inclusive()),
            6..8 => self.known_number(number),
            _ => {
                let (top, near) = (ones(exponent_bits), self.rng.u64(..70).into());
                let exponent = match self.rng.u32(..8) {
                    0 => 0,
                    1 => top,
                    2 => near,
                    3 => top.saturating_sub(near),
                    4 => top / 2 + near,
                    5 => (top / 2).saturating_sub(near),
                    _ => self.any_bits(),
                };
                let fraction = match self.rng.u32(..4) {
                    0 => self.bit_runs(fraction_bits),
                    1 => self.log_uniform(fraction_bits),
                    2 => self.any_bits() << self.rng.u32(..=fraction_bits),
                    _ => self.any_bits(),
                };
                number.at_rank(((exponent & top) << fraction_bits | fraction & ones(fraction_bits)) as i128)
            }
        };
        magnitude ^ u128::from(self.one_in(3)) << (number.bits() - 1)
    }

    /// A value of the kind that branches tend to turn on.
    pub fn notable(&mut self, number: Number) -> u128 {
        if number.is_float() { self.notable_float(number) } else { self.notable_integer(number) }
    }

    /// Any allowed value, each as likely.
    pub fn uniform(&mut self, domain: &Domain) -> u128 {
        domain.number.at_rank(self.rng.i128(domain.low..=domain.high))
    }

    /// `raw` if it is allowed; else mostly something else, so that the bounds do not get every try.
    pub fn within(&mut self, domain: &Domain, raw: u128) -> u128 {
        let allowed = domain.clamp(raw);
        if allowed == raw || self.one_in(3) {
            return allowed;
        }
        let near = domain.clamp(self.log_uniform(10));
        if self.rng.bool() { near } else { self.uniform(domain) }
    }

    pub fn new_number(&mut self, domain: &Domain, named: &[(String, i128)], meaning: Meaning) -> u128 {
        let number = domain.number;
        let raw = if !named.is_empty() && !self.one_in(8) {
            number.at_rank(named[self.rng.usize(..named.len())].1)
        } else if meaning != Meaning::Plain {
            let negative = domain.low < 0 && self.one_in(8);
            return domain.clamp(number.at_rank(if negative { -1 } else { self.length(meaning) as i128 }));
        } else {
            self.notable(number)
        };
        self.within(domain, raw)
    }

    pub fn changed_number(
        &mut self,
        domain: &Domain,
        named: &[(String, i128)],
        meaning: Meaning,
        raw: u128,
    ) -> u128 {
        if self.one_in(if named.is_empty() { 3 } else { 1 }) {
            return self.new_number(domain, named, meaning);
        }
        let number = domain.number;
        if meaning == Meaning::Plain {
            let changed = self.nearby(number, raw);
            return self.within(domain, changed);
        }
        let rank = number.rank(raw);
        let length = match self.rng.u32(..8) {
            0 => rank.saturating_mul(2),
            1 => rank / 2,
            2 => number.rank(self.known_number(number)) % (1 << 17),
            _ => rank.saturating_add(self.small_step()).max(0),
        };
        number.at_rank(length.clamp(domain.low, domain.high))
    }

    /// A value that keeps most of `raw`, by magnitude or by bits.
    pub fn nearby(&mut self, number: Number, raw: u128) -> u128 {
        let bits = number.bits();
        if number.is_float() && self.rng.bool() {
            return self.nearby_float(number, raw);
        }
        // Small values mostly stay small, and patterns of bits change anywhere.
        let used = 128 - number.rank(raw).unsigned_abs().leading_zeros();
        let reach = if self.rng.bool() { bits } else { bits.min(used + 2) };
        let shift = self.rng.u32(..reach);
        let changed = match self.rng.u32(..16) {
            0..4 => raw.wrapping_add_signed(self.small_step()),
            4..7 => raw ^ 1 << shift,
            7..9 => raw.wrapping_add_signed(self.small_step() << shift.min(120)),
            9 => raw.wrapping_neg(),
            10 => raw << self.rng.u32(1..=2),
            11 => raw >> self.rng.u32(1..=2),
            _ => {
                let (from, to) = match self.rng.u32(..4) {
                    0 => (0, shift + 1),
                    1 => (shift, bits - u32::from(self.rng.bool())),
                    _ => (shift, self.rng.u32(shift..bits) + 1),
                };
                let filling = match self.rng.u32(..5) {
                    0 | 1 => 0,
                    2 => u128::MAX,
                    3 => self.known_number(Number::Int { bits: 64, signed: false }) << from,
                    _ => self.any_bits(),
                };
                let field = ones(to) & !ones(from);
                raw & !field | filling & field
            }
        };
        changed & number.mask()
    }

    fn nearby_float(&mut self, number: Number, raw: u128) -> u128 {
        let value = number.to_f64(raw);
        number.from_f64(match self.rng.u32(..7) {
            0 => -value,
            1 => value + self.small_step() as f64,
            2 => value * 2f64.powi(self.small_step() as i32),
            3 => value * self.small_step() as f64,
            4 => value.round(),
            5 => value + self.rng.f64_inclusive() - 0.5,
            _ => value * (0.5 + self.rng.f64_inclusive()),
        })
    }
}
