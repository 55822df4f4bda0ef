//! A lattice sequence with scrambled fine digits.
//!
//! Point i is (i with its bits reversed) times a generating vector, modulo 1. Each doubling of the
//! count is a lattice that packs cubes well, so blocks are found early. A bare lattice lies on a few
//! parallel planes, and a strip between them hides for long. So the points that a doubling adds
//! swap coordinates with others nearby: the planes blur, the packing hardly changes, and each axis
//! keeps exactly the same evenly spaced values.

use fastrand::Rng;

use super::lattice_vectors::VECTORS;
use crate::cube::{Generator, mix, scramble};

pub struct Lattice {
    axes: Vec<Axis>,
    index: u64,
}

struct Axis {
    step: u64,
    shift: u64,
    key: u64,
}

impl Lattice {
    /// `None` where no generating vector is known.
    pub fn new(dim: usize, seed: u64) -> Option<Self> {
        let mut rng = Rng::with_seed(mix(seed));
        let axis = |&step: &u64| {
            let step = if rng.bool() { step } else { step.wrapping_neg() };
            Axis { step, shift: rng.u64(..), key: rng.u64(..) }
        };
        let mut axes: Vec<_> = VECTORS.iter().find(|vector| vector.len() == dim)?.iter().map(axis).collect();
        rng.shuffle(&mut axes);
        Some(Self { axes, index: 0 })
    }

    /// How many leading digits stay as the lattice has them, once there are 2^level points.
    fn kept_digits(&self, level: u32) -> u32 {
        match self.axes.len() {
            1 => level,
            _ => (level + 4) / 2,
        }
    }
}

impl Generator for Lattice {
    fn fill(&mut self, point: &mut [u64]) {
        let level = self.index.checked_ilog2().unwrap_or(0).min(48);
        let kept = self.kept_digits(level).min(level);
        let swapped = u64::MAX >> kept & !(u64::MAX >> level);
        let position = self.index.reverse_bits();
        for (coordinate, axis) in point.iter_mut().zip(&self.axes) {
            let exact = position.wrapping_mul(axis.step);
            let key = mix(axis.key ^ exact & !(u64::MAX >> kept) ^ u64::from(level));
            let blurred = exact & !swapped | scramble(exact << kept, key) >> kept & swapped;
            // Far below the spacing; without it all points would share their last digits.
            let noise = mix(key ^ self.index) >> (level + 9);
            *coordinate = (blurred | noise).wrapping_add(axis.shift);
        }
        self.index += 1;
    }
}
