//! Remembering earlier tests, and finding the ones near a candidate.

mod blocks;
mod cells;
mod grid;
mod scan;
mod sieve;

pub(crate) use cells::Sweep;
pub(crate) use grid::Grid;
pub(crate) use scan::{Euclidean, Metric, scanned};

/// What a distance does at the faces of the cube.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edges {
    /// Opposite faces touch. No place is then farther from the rest than another.
    Wrap,
    /// Plain distance, which draws tests to the faces.
    Walls,
}

/// Which earlier tests a candidate is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recall {
    /// All, through a spatial index where the values are numbers.
    Indexed,
    /// All, one by one.
    Scanned,
    /// Only so many of the latest.
    Latest(usize),
    /// Only those in the nearest of so many clusters.
    Clustered(usize),
}

pub(crate) trait Memory {
    fn remember(&mut self, point: &[u64]);

    /// The number of tests that count.
    fn len(&self) -> usize;

    /// The number of the candidate whose nearest test is farthest.
    fn farthest(&mut self, candidates: &[u64], dim: usize) -> usize;

    fn any_within(&mut self, point: &[u64], radius: f64) -> bool;
}
