//! Halton's sequence, with a random permutation of each digit.

use fastrand::Rng;

use crate::cube::Generator;

pub struct Halton {
    axes: Vec<Axis>,
}

/// An odometer in one prime base, lowest digit first.
struct Axis {
    base: u64,
    digits: Vec<Digit>,
    value: u64,
}

/// Steps through all values of a digit in a random order: `stride` is coprime to the prime base.
struct Digit {
    turns: u64,
    shown: u64,
    stride: u64,
    weight: u64,
}

impl Halton {
    pub fn new(dim: usize, rng: &mut Rng) -> Self {
        let primes = (2u64..).filter(|&n| (2..=n.isqrt()).all(|divisor| n % divisor != 0));
        let axis = |base| {
            let weights = std::iter::successors(Some(u64::MAX / base), |w| Some(w / base).filter(|&w| w > 0));
            let digit = |weight| Digit { turns: 0, shown: rng.u64(..base), stride: rng.u64(1..base), weight };
            let digits: Vec<_> = weights.map(digit).collect();
            Axis { base, value: digits.iter().map(|digit| digit.shown * digit.weight).sum(), digits }
        };
        Self { axes: primes.take(dim).map(axis).collect() }
    }
}

impl Generator for Halton {
    fn fill(&mut self, point: &mut [u64]) {
        for (coordinate, axis) in point.iter_mut().zip(&mut self.axes) {
            *coordinate = axis.value;
            for digit in &mut axis.digits {
                axis.value -= digit.shown * digit.weight;
                digit.shown += digit.stride;
                digit.shown -= if digit.shown >= axis.base { axis.base } else { 0 };
                axis.value += digit.shown * digit.weight;
                digit.turns += 1;
                if digit.turns < axis.base {
                    break;
                }
                digit.turns = 0;
            }
        }
    }
}
