//! Random choices that do not depend on the width of `usize`, so that a seed means the same everywhere.

use fastrand::Rng;

pub fn below(limit: usize, rng: &mut Rng) -> usize {
    rng.u32(..limit as u32) as usize
}

pub fn shuffle<T>(items: &mut [T], rng: &mut Rng) {
    for last in 1..items.len() {
        items.swap(last, below(last + 1, rng));
    }
}
