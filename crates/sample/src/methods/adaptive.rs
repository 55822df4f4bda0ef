//! The methods that choose among random candidates by their distance from earlier tests.

use std::rc::Rc;

use fastrand::Rng;

use crate::cube::{Generator, fill_random};
use crate::neighbours::Memory;

/// Says whether a point meets the constraints.
pub type Admits = Rc<dyn Fn(&[u64]) -> bool>;

pub struct Candidates {
    pub rng: Rng,
    pub admits: Option<Admits>,
}

impl Candidates {
    /// Gives up on the constraints after a few tries: the caller checks them too, and keeps count.
    fn draw(&mut self, point: &mut [u64]) -> bool {
        (0..16).any(|_| {
            fill_random(&mut self.rng, point);
            self.admits.as_ref().is_none_or(|admits| admits(point))
        })
    }
}

/// Fixed-size candidate set: takes the candidate whose nearest earlier test is farthest.
pub struct Fscs {
    candidates: Candidates,
    memory: Box<dyn Memory>,
    drawn: Vec<u64>,
    size: usize,
}

impl Fscs {
    pub fn new(candidates: Candidates, memory: Box<dyn Memory>, size: usize) -> Self {
        Self { candidates, memory, drawn: Vec::new(), size }
    }
}

impl Generator for Fscs {
    fn fill(&mut self, point: &mut [u64]) {
        let dim = point.len();
        while self.drawn.len() < self.size * dim {
            if !self.candidates.draw(point) {
                return;
            }
            self.drawn.extend_from_slice(point);
        }
        let best = self.memory.farthest(&self.drawn, dim);
        point.copy_from_slice(&self.drawn[best * dim..][..dim]);
        self.memory.remember(point);
        self.drawn.clear();
    }
}

/// Restricted random testing: takes the first candidate outside every earlier test's zone.
pub struct Restricted {
    candidates: Candidates,
    memory: Box<dyn Memory>,
    /// The radius of a ball of volume 1, less whatever crowding has forced on it.
    radius: f64,
    /// One over the number of directions in which distances are taken.
    root: f64,
}

impl Restricted {
    /// The zones' volumes add up to this many cubes; they overlap, so some room is left.
    const EXCLUSION: f64 = 1.5;
    /// Misses in a row after which the zones shrink for good.
    const PATIENCE: usize = 200;

    pub fn new(candidates: Candidates, memory: Box<dyn Memory>, dim: usize) -> Self {
        let first = if dim % 2 == 1 { 2f64.ln() } else { 0.0 };
        let log_ball: f64 = (2..=dim).rev().step_by(2).map(|d| (std::f64::consts::TAU / d as f64).ln()).sum();
        Self { candidates, memory, root: 1.0 / dim as f64, radius: (-(first + log_ball) / dim as f64).exp() }
    }
}

impl Generator for Restricted {
    fn fill(&mut self, point: &mut [u64]) {
        let root = self.root;
        let scale = (Self::EXCLUSION / self.memory.len().max(1) as f64).powf(root);
        for miss in 1.. {
            if !self.candidates.draw(point) {
                return;
            }
            if !self.memory.any_within(point, self.radius * scale) {
                return self.memory.remember(point);
            }
            // Handing a repeat to the caller lets it see when a small domain is used up.
            if self.memory.any_within(point, 1e-9) {
                return;
            }
            if miss % Self::PATIENCE == 0 {
                self.radius *= 0.95f64.powf(root);
            }
        }
    }
}
