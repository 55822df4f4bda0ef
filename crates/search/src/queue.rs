//! Shares effort among jobs of unknown size by serving whichever has had least.
//!
//! Most goals fall at once and a few never do. Under such odds, no order finishes more jobs sooner.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Queue<T>(BinaryHeap<Reverse<(u64, T)>>);

impl<T: Ord> Default for Queue<T> {
    fn default() -> Self {
        Self(BinaryHeap::new())
    }
}

impl<T: Ord> Queue<T> {
    pub fn push(&mut self, served: u64, job: T) {
        self.0.push(Reverse((served, job)));
    }

    /// The job that has had least, and how much that was. Push it back if it is not done.
    pub fn pop(&mut self) -> Option<(u64, T)> {
        self.0.pop().map(|Reverse(job)| job)
    }
}
