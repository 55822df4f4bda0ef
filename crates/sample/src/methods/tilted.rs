//! A tilted lattice that is refined one direction at a time, for two and three dimensions.
//!
//! A lattice that need not repeat with the cube can have any shape, and some shapes pack blocks
//! nearly perfectly at every refinement. Points are made in a cell that holds the cube, and those
//! outside the cube are dropped. Each axis is then gently stretched and squeezed: that bends the
//! lattice's planes, between which a slanted strip would hide, and leaves blocks as blocks.

use std::array::from_fn;

use fastrand::Rng;

use crate::cube::{Generator, mix, to_unit};

/// The most that an axis is stretched or squeezed. With less, strips take longer than at random.
const BEND: f64 = 0.08;

pub struct Tilted<const D: usize> {
    basis: [[f64; D]; D],
    /// The place in the cell, along each lattice direction.
    along: [u64; D],
    /// What changes in `along` when the index ends in so many ones.
    flips: [[u64; D]; 64],
    phases: [f64; D],
    index: u64,
}

impl<const D: usize> Tilted<D> {
    /// A cell of `basis` must hold the unit cube.
    pub fn new(mut basis: [[f64; D]; D], seed: u64) -> Self {
        let mut rng = Rng::with_seed(mix(seed));
        // Up to one doubling of the volume, so that no failure rate is luckier than another.
        let scale = 1.0 + rng.f64() * 0.9 / D as f64;
        rng.shuffle(&mut basis);
        for row in &mut basis {
            let factor = if rng.bool() { scale } else { -scale };
            *row = row.map(|entry| entry * factor);
        }
        let mut flipped = [0; D];
        let flips = from_fn(|bit| {
            flipped[bit % D] |= 1 << (63 - bit / D);
            flipped
        });
        Self { basis, along: from_fn(|_| rng.u64(..)), flips, phases: from_fn(|_| rng.f64()), index: 0 }
    }

    /// Relative to the cube's centre.
    fn next_in_cube(&mut self) -> [f64; D] {
        loop {
            let along = self.along.map(|a| to_unit(a) - 0.5);
            let flips = &self.flips[self.index.trailing_ones() as usize];
            self.along = from_fn(|a| self.along[a] ^ flips[a]);
            self.index += 1;
            let place = self.basis.map(|row| (0..D).map(|a| row[a] * along[a]).sum::<f64>());
            if place.iter().fold(true, |inside, x| inside & (x.abs() < 0.5)) {
                return place;
            }
        }
    }
}

/// Parabolic arches of period 1, with slopes between -1 and 1. `x` is not negative.
fn wave(x: f64) -> f64 {
    let within = x - f64::from(x as u32) - 0.5;
    within * (1.0 - 2.0 * within.abs())
}

impl<const D: usize> Generator for Tilted<D> {
    fn fill(&mut self, point: &mut [u64]) {
        let place = self.next_in_cube();
        for ((coordinate, x), phase) in point.iter_mut().zip(place).zip(self.phases) {
            let x = x + 0.5;
            let bent = x + BEND * (wave(x + phase) - wave(phase));
            // The last digits are noise, as floating point has too few for a 64-bit integer.
            let leading = ((bent * (1u64 << 44) as f64) as u64).min((1 << 44) - 1);
            *coordinate = leading << 20 | mix(x.to_bits()) >> 44;
        }
    }
}
