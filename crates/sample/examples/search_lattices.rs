//! Finds the generating vectors in `src/methods/lattice_vectors.rs`, and prints that file.
//!
//! The first 2^m points of the lattice sequence depend on the low m bits of the vector, so a beam
//! search adds one bit to every component at a time. It minimises how much equal cubes around the
//! points overlap, at every size of the set alike: no failure rate is favoured. Squares in each
//! pair of axes count too, because most faults depend on few of a program's inputs.

use fastrand::Rng;

const DIMENSIONS: std::ops::RangeInclusive<usize> = 4..=12;
const LEVELS: u32 = 40;
/// Lattice points visited at each level, over all candidates.
const WORK: f64 = 6e7;
const BEAM: usize = 400;
/// The cubes' volumes, times the number of points. Most first failures come between the two.
const VOLUMES: [f64; 2] = [0.9, 1.6];

/// The overlap of the cube at the origin with those at the other points, in the given axes.
fn overlap(vector: &[u64], level: u32) -> f64 {
    let count = (1u64 << level) as f64;
    let sides = VOLUMES.map(|volume| (volume / count).powf(1.0 / vector.len() as f64));
    // Renumbered so that point i is at i / count on the first axis, only the first few can be near.
    let inverse = (0..6).fold(1u64, |x, _| x.wrapping_mul(2u64.wrapping_sub(vector[0].wrapping_mul(x))));
    let steps: Vec<u64> = vector.iter().map(|z| z.wrapping_mul(inverse) << (64 - level)).collect();
    let reach = (sides[1] * 2f64.powi(64)) as u64;
    let mut total = 0.0;
    for i in 1..=(sides[1].min(0.5) * count) as u64 {
        let gap = |step: &u64| (step.wrapping_mul(i) as i64).unsigned_abs();
        if steps[1..].iter().all(|step| gap(step) < reach) {
            for side in sides {
                let shared = |gap: f64| (1.0 - gap / side).max(0.0) + (1.0 - (1.0 - gap) / side).max(0.0);
                total += steps.iter().map(|step| shared(gap(step) as f64 / 2f64.powi(64))).product::<f64>();
            }
        }
    }
    total
}

fn pairs(dim: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..dim).flat_map(|b| (0..b).map(move |a| (a, b)))
}

/// Squared, so that one bad size or pair of axes costs more than several middling ones.
fn penalty(vector: &[u64], level: u32, whole: bool) -> f64 {
    let in_pairs: f64 =
        pairs(vector.len()).map(|(a, b)| overlap(&[vector[a], vector[b]], level).powi(2)).sum();
    let in_whole = if whole { overlap(vector, level).powi(2) } else { 0.0 };
    in_whole + 0.3 * in_pairs / pairs(vector.len()).count() as f64
}

fn search(dim: usize, rng: &mut Rng) -> Vec<u64> {
    let mut beam = vec![(0.0, vec![1u64; dim])];
    for level in 2..=LEVELS {
        let count = 2f64.powi(level as i32);
        let (for_whole, for_pairs) =
            (count.powf(1.0 - 1.0 / dim as f64), count.sqrt() * (dim * dim) as f64 / 2.0);
        let whole = for_whole * 8.0 < WORK;
        let cost = 30.0 * (dim * dim) as f64 + for_pairs + if whole { for_whole } else { 0.0 };
        let candidates = ((WORK / cost) as usize).max(2);
        let mut lifts: Vec<u64> = (0..1 << (dim - 1)).collect();
        let each = lifts.len().min(candidates.isqrt() * 3).min(candidates);
        beam.truncate((candidates / each).min(BEAM));
        let mut next = Vec::new();
        for (so_far, vector) in &beam {
            rng.shuffle(&mut lifts);
            for lift in &lifts[..each] {
                let bit = |axis: usize| (lift << 1 >> axis & 1) << (level - 1);
                let lifted: Vec<u64> = vector.iter().enumerate().map(|(axis, z)| z | bit(axis)).collect();
                next.push((so_far + penalty(&lifted, level, whole), lifted));
            }
        }
        next.sort_by(|a, b| a.0.total_cmp(&b.0));
        // Equal scores are reflections or reorderings of one lattice.
        next.dedup_by(|a, b| (a.0 - b.0).abs() < 1e-12);
        beam = next;
    }
    beam.swap_remove(0).1
}

fn main() {
    println!("//! Written by `cargo run --release -p casewright-sample --example search_lattices`.\n");
    println!("/// Generating vectors for 1, 4, 5, 6, ... dimensions.\n#[rustfmt::skip]");
    println!("pub const VECTORS: [&[u64]; {}] = [\n    &[0x1],", DIMENSIONS.count() + 1);
    for dim in DIMENSIONS {
        let vector = search(dim, &mut Rng::with_seed(dim as u64));
        let words: Vec<String> = vector.iter().map(|z| format!("{z:#x}")).collect();
        let lines: Vec<String> = words.chunks(6).map(|line| line.join(", ")).collect();
        println!("    &[{}],", lines.join(",\n      "));
    }
    println!("];");
}
