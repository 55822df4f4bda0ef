//! Random failure regions of known volume.

use std::fmt;

use clap::ValueEnum;
use fastrand::Rng;
use multiversion::multiversion;

/// Points are tried against a region so many at a time.
pub const CHUNK: usize = 128;
const SPOTS: usize = 25;
const STRIPS_PER_DIRECTION: usize = 10;
const WHOLE: f64 = (1u64 << 32) as f64;

/// One axis of a chunk of points, as 32-bit fractions.
pub type Column = [u32; CHUNK];

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Pattern {
    /// One cube that fits inside the domain
    Block,
    /// A slab between two parallel planes of any direction
    Strip,
    /// 25 equal cubes
    Point,
    /// One cube anywhere, wrapping round the faces
    Wrapped,
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no pattern is hidden").get_name())
    }
}

enum Shape {
    Cubes { corners: Vec<u32>, side: u32 },
    Slab { direction: Vec<f64>, low: f64, high: f64 },
}

pub struct Region {
    shape: Shape,
    pub volume: f64,
}

impl Pattern {
    pub fn regions(self, dim: usize, rate: f64, count: usize, rng: &mut Rng) -> Vec<Region> {
        match self {
            Self::Block => (0..count).map(|_| cubes(1, false, dim, rate, rng)).collect(),
            Self::Wrapped => (0..count).map(|_| cubes(1, true, dim, rate, rng)).collect(),
            Self::Point => (0..count).map(|_| cubes(SPOTS, false, dim, rate, rng)).collect(),
            Self::Strip => std::iter::repeat_with(|| strips(dim, rate, rng)).flatten().take(count).collect(),
        }
    }
}

fn cubes(count: usize, wraps: bool, dim: usize, rate: f64, rng: &mut Rng) -> Region {
    let side = (((rate / count as f64).powf(1.0 / dim as f64) * WHOLE).round() as u32).max(1);
    let last = if wraps { u32::MAX } else { u32::MAX - side };
    let corners: Vec<u32> = (0..count * dim).map(|_| rng.u32(..=last)).collect();
    // Cubes may overlap. One probe in each gives an unbiased estimate of their union.
    let own_share = |corner: &[u32]| {
        let probe: Vec<u32> = corner.iter().map(|x| x.wrapping_add(rng.u32(..side))).collect();
        let holds = |other: &&[u32]| probe.iter().zip(*other).all(|(x, &low)| x.wrapping_sub(low) < side);
        1.0 / corners.chunks(dim).filter(holds).count() as f64
    };
    let volume = corners.chunks(dim).map(own_share).sum::<f64>() * (f64::from(side) / WHOLE).powf(dim as f64);
    Region { shape: Shape::Cubes { corners, side }, volume }
}

/// Slabs of one random direction. A random point's height along it is a sum of uniform numbers,
/// whose distribution is worked out on a fine scale to give each slab its volume.
fn strips(dim: usize, rate: f64, rng: &mut Rng) -> Vec<Region> {
    let mut normal = || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    let direction: Vec<f64> = (0..dim).map(|_| normal()).collect();
    let scale = (2048 + 64 * dim) as f64 / direction.iter().map(|weight| weight.abs()).sum::<f64>();
    // `below[i]` is the chance of a height under i steps, counted from the cube's lowest corner.
    let mut below = vec![0.0, 1.0];
    let mut lowest = (dim as f64 - 1.0) / 2.0;
    for weight in direction.iter().map(|weight| weight * scale) {
        let steps = (weight.abs().round() as usize).max(1);
        lowest += (weight - steps as f64) / 2.0;
        let at = |i: usize| below.get(i).copied().unwrap_or(1.0);
        let mut sum = 0.0;
        let mean_of_window = |i: usize| {
            sum += at(i) - at(i.saturating_sub(steps));
            sum / steps as f64
        };
        below = (0..below.len() + steps - 1).map(mean_of_window).collect();
    }
    let height = |share: f64| {
        let above = below.partition_point(|&chance| chance <= share).clamp(1, below.len() - 1);
        let within = (share - below[above - 1]) / (below[above] - below[above - 1]);
        (lowest + above as f64 - 1.0 + within) / scale * WHOLE
    };
    let strip = |start: f64| Shape::Slab {
        direction: direction.clone(),
        low: height(start),
        high: height(start + rate),
    };
    (0..STRIPS_PER_DIRECTION)
        .map(|_| Region { shape: strip(rng.f64() * (1.0 - rate)), volume: rate })
        .collect()
}

/// Bit i says whether point i of the chunk lies in the region.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx2+bmi2", "x86_64+avx2+bmi2"))]
pub fn hits(region: &Region, columns: &[Column]) -> u128 {
    let mut found = 0;
    match &region.shape {
        Shape::Cubes { corners, side } => {
            for corner in corners.chunks_exact(columns.len()) {
                let mut reaches = [0u32; CHUNK];
                for (column, &low) in columns.iter().zip(corner) {
                    reaches
                        .iter_mut()
                        .zip(column)
                        .for_each(|(reach, x)| *reach = x.wrapping_sub(low).max(*reach));
                }
                if reaches.iter().fold(u32::MAX, |least, &reach| least.min(reach)) < *side {
                    found |= mask(reaches.iter().map(|reach| reach < side));
                }
            }
        }
        Shape::Slab { direction, low, high } => {
            let mut heights = [0.0; CHUNK];
            for (column, weight) in columns.iter().zip(direction) {
                heights.iter_mut().zip(column).for_each(|(height, &x)| *height += weight * f64::from(x));
            }
            let inside = heights.iter().map(|height| (height >= low) & (height < high));
            if inside.clone().fold(false, |any, inside| any | inside) {
                found = mask(inside);
            }
        }
    }
    found
}

fn mask(bits: impl Iterator<Item = bool>) -> u128 {
    bits.enumerate().fold(0, |mask, (at, bit)| mask | u128::from(bit) << at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regions_have_the_volume_they_claim() {
        let mut rng = Rng::with_seed(1);
        for dim in [1, 2, 7] {
            let chunks: Vec<Vec<Column>> =
                (0..2000).map(|_| (0..dim).map(|_| std::array::from_fn(|_| rng.u32(..))).collect()).collect();
            for &pattern in Pattern::value_variants() {
                for region in pattern.regions(dim, 0.02, 20, &mut rng) {
                    let inside: u32 = chunks.iter().map(|chunk| hits(&region, chunk).count_ones()).sum();
                    let ratio = f64::from(inside) / (2000 * CHUNK) as f64 / region.volume;
                    assert!((ratio - 1.0).abs() < 0.08, "{pattern} in {dim} dimensions: {ratio}");
                }
            }
        }
    }
}
