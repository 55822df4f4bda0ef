//! Turns a method that makes a whole set into an endless sequence.

use crate::cube::Generator;

/// Grows a set to `total` points. Those already in it were handed out, and stay as they are.
pub trait SetMethod {
    fn extend(&mut self, points: &mut Vec<u64>, dim: usize, total: usize);
}

/// The first batch has the size of the budget, if there is one. Each later batch doubles the total.
pub struct Batches<M> {
    method: M,
    first: usize,
    points: Vec<u64>,
    handed_out: usize,
}

impl<M: SetMethod> Batches<M> {
    pub fn new(method: M, budget: Option<usize>, earlier: Vec<u64>) -> Self {
        Self { method, first: budget.unwrap_or(16).max(1), handed_out: earlier.len(), points: earlier }
    }
}

impl<M: SetMethod> Generator for Batches<M> {
    fn fill(&mut self, point: &mut [u64]) {
        let dim = point.len();
        if self.handed_out == self.points.len() {
            let count = self.points.len() / dim;
            let more = if self.first > 0 { std::mem::take(&mut self.first) } else { count };
            self.method.extend(&mut self.points, dim, count + more);
        }
        point.copy_from_slice(&self.points[self.handed_out..][..dim]);
        self.handed_out += dim;
    }
}
