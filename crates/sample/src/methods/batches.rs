//! Turns a method that makes a whole set into an endless sequence.

use crate::cube::Generator;

/// The most coordinates in one set, so that making it fits in 4 GB. The dearest is `evolutionary` in
/// one dimension, at 183 bytes each: 120 in five sets with their distances, 34 in the grid, and 29
/// in the table of inputs already made.
pub const LARGEST_SET: usize = 20_000_000;

/// Grows a set to `total` points. Those already in it were handed out, and stay as they are.
pub trait SetMethod {
    fn extend(&mut self, points: &mut Vec<u64>, dim: usize, total: usize);
}

/// The first batch has the size of the budget, if there is one. Each later batch doubles the total.
/// After the largest set, a new one begins.
pub struct Batches<M> {
    method: M,
    first: usize,
    largest: usize,
    points: Vec<u64>,
    handed_out: usize,
}

impl<M: SetMethod> Batches<M> {
    pub fn new(method: M, budget: Option<usize>, earlier: Vec<u64>) -> Self {
        let first = budget.unwrap_or(16).max(1);
        Self { method, first, largest: LARGEST_SET, handed_out: earlier.len(), points: earlier }
    }
}

impl<M: SetMethod> Generator for Batches<M> {
    fn fill(&mut self, point: &mut [u64]) {
        let dim = point.len();
        if self.handed_out == self.points.len() {
            let (count, most) = (self.points.len() / dim, (self.largest / dim).max(1));
            let more = if self.first > 0 { std::mem::take(&mut self.first) } else { count };
            if count >= most {
                (self.points, self.handed_out) = (Vec::new(), 0);
            }
            let total = most.min(self.points.len() / dim + more);
            self.method.extend(&mut self.points, dim, total);
        }
        point.copy_from_slice(&self.points[self.handed_out..][..dim]);
        self.handed_out += dim;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl SetMethod for Vec<usize> {
        fn extend(&mut self, points: &mut Vec<u64>, dim: usize, total: usize) {
            self.push(total);
            points.resize(total * dim, 0);
        }
    }

    #[test]
    fn a_set_never_outgrows_the_largest() {
        let mut batches = Batches { largest: 100, ..Batches::new(Vec::new(), None, Vec::new()) };
        (0..150).for_each(|_| batches.fill(&mut [0; 2]));
        assert_eq!(batches.method, [16, 32, 50, 50, 50]);
    }
}
