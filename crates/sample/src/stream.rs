//! The best sequence that we know for each dimension, which is also among the cheapest.

use crate::cube::{Generator, to_unit};
use crate::methods::best_sequence;

/// An endless, seeded stream of evenly spread points in the unit cube.
///
/// Every prefix is evenly spread, in the whole cube and along each axis. A point costs some tens
/// of nanoseconds, with no allocation, and memory does not grow.
///
/// ```
/// let mut stream = casewright_sample::PointStream::new(3, 42);
/// let point: &[f64] = stream.next_point();
/// assert!(point.len() == 3 && point.iter().all(|x| (0.0..1.0).contains(x)));
/// ```
pub struct PointStream {
    sequence: Box<dyn Generator + Send>,
    bits: Vec<u64>,
    units: Vec<f64>,
}

impl PointStream {
    /// Any `dim` will do, even 0.
    pub fn new(dim: usize, seed: u64) -> Self {
        Self { sequence: best_sequence(dim, seed), bits: vec![0; dim], units: vec![0.0; dim] }
    }

    /// The next point, with coordinates in [0, 1).
    pub fn next_point(&mut self) -> &[f64] {
        self.sequence.fill(&mut self.bits);
        self.units.iter_mut().zip(&self.bits).for_each(|(unit, &bits)| *unit = to_unit(bits));
        &self.units
    }

    /// The next point, with coordinates as fractions of 2^64.
    pub fn next_bits(&mut self) -> &[u64] {
        self.sequence.fill(&mut self.bits);
        &self.bits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_axis_is_stratified_in_any_dimension() {
        for dim in [0, 1, 2, 3, 7, 12, 13, 150, 1500] {
            let mut stream = PointStream::new(dim, 5);
            let mut counts = vec![[0i32; 8]; dim];
            for _ in 0..1024 {
                for (axis, x) in stream.next_point().iter().enumerate() {
                    counts[axis][(x * 8.0) as usize] += 1;
                }
            }
            // Random counts would stray from 128 by 11 on average.
            // The tilted lattice is meant to stray by 8%, smoothly.
            let allowed = if matches!(dim, 2 | 3) { 14 } else { 2 };
            assert!(counts.iter().flatten().all(|count| (count - 128).abs() <= allowed), "{dim}: {counts:?}");
        }
    }

    #[test]
    fn the_seed_alone_decides() {
        for dim in [1, 2, 4, 20] {
            let first = |seed| PointStream::new(dim, seed).next_bits().to_vec();
            assert_eq!(first(1), first(1));
            assert_ne!(first(1), first(2));
        }
    }
}
