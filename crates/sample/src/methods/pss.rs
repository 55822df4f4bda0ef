//! Proportional sampling: equal partitions get equally many tests.
//!
//! When every partition holds one test, all are halved across the next axis, and the empty halves
//! get a random test each, in random order.

use fastrand::Rng;

use crate::cube::{Generator, fill_random};

pub struct Proportional {
    rng: Rng,
    points: Vec<u64>,
    /// The tests whose partition still has an empty half.
    waiting: Vec<usize>,
}

impl Proportional {
    pub fn new(rng: Rng) -> Self {
        Self { rng, points: Vec::new(), waiting: Vec::new() }
    }
}

impl Generator for Proportional {
    fn fill(&mut self, point: &mut [u64]) {
        let dim = point.len();
        let count = self.points.len() / dim;
        fill_random(&mut self.rng, point);
        if count.is_power_of_two() {
            self.waiting.extend(0..count);
            self.rng.shuffle(&mut self.waiting);
        }
        if let Some(sibling) = self.waiting.pop() {
            let round = count.ilog2() as usize;
            for (axis, coordinate) in point.iter_mut().enumerate() {
                let free = u64::MAX >> ((round + dim - axis) / dim);
                *coordinate = self.points[sibling * dim + axis] & !free | *coordinate & free;
            }
            point[round % dim] ^= 1 << (63 - round / dim);
        }
        self.points.extend_from_slice(point);
    }
}
