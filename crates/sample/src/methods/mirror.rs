//! Mirroring: the method works in one part of the cube, and each test is copied to the others.

use crate::cube::Generator;

pub struct Mirror {
    source: Box<dyn Generator>,
    /// How many parts each of the first axes is cut into.
    cuts: Vec<u64>,
    original: Vec<u64>,
    copy: u64,
}

impl Mirror {
    /// The prime factors of `parts` go to the axes in turn, which keeps the parts near to cubes.
    pub fn new(source: Box<dyn Generator>, dim: usize, mut parts: u64) -> Self {
        let mut cuts = vec![1; dim];
        for axis in (0..dim).cycle() {
            let Some(factor) = (2..=parts).find(|&factor| parts.is_multiple_of(factor)) else { break };
            cuts[axis] *= factor;
            parts /= factor;
        }
        Self { source, cuts, original: vec![0; dim], copy: 0 }
    }
}

impl Generator for Mirror {
    fn fill(&mut self, point: &mut [u64]) {
        if self.copy == 0 {
            self.source.fill(&mut self.original);
        }
        let mut rest = self.copy;
        for ((coordinate, &original), &cuts) in point.iter_mut().zip(&self.original).zip(&self.cuts) {
            *coordinate = ((u128::from(rest % cuts) << 64 | u128::from(original)) / u128::from(cuts)) as u64;
            rest /= cuts;
        }
        self.copy = (self.copy + 1) % self.cuts.iter().product::<u64>();
    }
}
