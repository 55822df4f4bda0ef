//! How a genetic algorithm sees a number: as itself, or as a string of bits.

use casewright_model::{Domain, Test};

use crate::Vary;
use crate::aim::Knob;
use crate::vary::ones;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Typed,
    /// Floats with a stated range are resolved to this many decimals.
    Binary {
        decimals: u32,
    },
}

/// A variable in [a, b] at d decimals takes the fewest bits m with (b − a)·10^d ≤ 2^m − 1, and
/// the codes are mapped linearly onto [a, b].
pub struct Code<'d> {
    domain: &'d Domain,
    pub bits: u32,
    /// The ends of a float's range. One too wide to count in decimals is coded by its rank.
    ends: Option<(f64, f64)>,
}

impl<'d> Code<'d> {
    pub fn of(domain: &'d Domain, decimals: u32) -> Self {
        let number = domain.number;
        let [low, high] = [domain.low, domain.high].map(|rank| number.to_f64(number.at_rank(rank)));
        let steps = (high - low) * 10f64.powi(decimals as i32);
        let ends = (number.is_float() && steps < 2f64.powi(52)).then_some((low, high));
        let span = if ends.is_some() { steps.ceil() as u128 } else { span(domain) };
        Self { domain, bits: 128 - span.leading_zeros(), ends }
    }

    pub fn encode(&self, raw: u128) -> u128 {
        let (domain, top) = (self.domain, ones(self.bits));
        let offset = domain.number.rank(raw).wrapping_sub(domain.low) as u128;
        match self.ends {
            Some((low, high)) => {
                ((domain.number.to_f64(raw) - low) / (high - low) * top as f64).round() as u128
            }
            None => rescale(offset.min(span(domain)), span(domain), top),
        }
    }

    pub fn decode(&self, code: u128) -> u128 {
        let (domain, top) = (self.domain, ones(self.bits));
        domain.clamp(match self.ends {
            Some((low, high)) => domain.number.from_f64(low + (high - low) * code as f64 / top.max(1) as f64),
            None => domain.number.at_rank(domain.low.wrapping_add_unsigned(rescale(code, top, span(domain)))),
        })
    }
}

fn span(domain: &Domain) -> u128 {
    domain.high.wrapping_sub(domain.low) as u128
}

/// `value` × `to` / `from`, rounded. Past 64 bits, where that would overflow, the value is cut off instead.
fn rescale(value: u128, from: u128, to: u128) -> u128 {
    if from == to || from == 0 || (from | to) >> 64 != 0 {
        value.min(to)
    } else {
        (value * to + from / 2) / from
    }
}

/// Flips one bit of one number's code. Says whether it found a number.
pub fn flip_bit(vary: &mut Vary, test: &mut Test, decimals: u32) -> bool {
    let unit = vary.unit;
    let Some(knob) = Knob::pick(vary, test) else {
        return false;
    };
    let (Some(raw), Some((shape, _))) = (knob.read(unit, test), unit.slot(test, &knob.path)) else {
        return false;
    };
    let holder = unit.shapes[shape].buffer().map_or(shape, |buffer| buffer.element);
    let whole = Domain::full(knob.number);
    let domain = unit.shapes[holder].domain().filter(|domain| domain.number == knob.number);
    let code = Code::of(domain.unwrap_or(&whole), decimals);
    if code.bits > 0 {
        let flipped = code.encode(raw) ^ 1 << vary.rng.u32(..code.bits);
        knob.write(vary, test, code.decode(flipped));
    }
    code.bits > 0
}

#[cfg(test)]
mod tests {
    use casewright_model::Number;

    use super::*;

    #[test]
    fn a_real_takes_the_fewest_bits_that_resolve_its_decimals() {
        let number = Number::Float { bits: 64 };
        let [low, high] = [-1.0, 2.0].map(|end| number.rank(number.from_f64(end)));
        let domain = Domain { number, low, high, at_most: None };
        // 2^21 < 3,000,000 < 2^22.
        let code = Code::of(&domain, 6);
        assert_eq!(code.bits, 22);
        assert_eq!([0, ones(22)].map(|code_word| number.to_f64(code.decode(code_word))), [-1.0, 2.0]);
        assert!((number.to_f64(code.decode(2_288_967)) - 0.637_197).abs() < 1e-6);
        assert_eq!(code.encode(code.decode(2_288_967)), 2_288_967);
    }

    #[test]
    fn every_integer_and_every_unbounded_float_has_a_code() {
        let int = |bits, signed| Number::Int { bits, signed };
        let narrow = |low, high| Domain { number: int(32, true), low, high, at_most: None };
        let full = [int(1, false), int(10, true), int(64, false), int(128, true), Number::Float { bits: 64 }];
        let domains =
            [narrow(1, 100), narrow(-7, -7), narrow(0, 1024)].into_iter().chain(full.map(Domain::full));
        let mut rng = fastrand::Rng::with_seed(1);
        for (domain, bits) in domains.zip([7, 0, 11, 1, 10, 64, 128, 64]) {
            let code = Code::of(&domain, 3);
            assert_eq!(code.bits, bits);
            for _ in 0..500 {
                let raw = domain.number.at_rank(rng.i128(domain.low..=domain.high));
                assert_eq!(code.decode(code.encode(raw)), raw, "{domain:?}");
            }
        }
    }
}
