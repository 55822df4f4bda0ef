//! Random-border centroidal Voronoi tessellation.
//!
//! Each point moves, again and again, to the centroid of the background points that are nearest to
//! it. Fixed random points just outside the faces close the outer cells. The fast form finds
//! neighbours in a grid, looks at a bounded number of cells, and draws fewer background points.

use fastrand::Rng;

use super::Sobol;
use super::batches::{LARGEST_SET, SetMethod};
use crate::cube::{Generator, from_unit, to_unit};
use crate::neighbours::{Edges, Grid, Sweep};

pub struct Rbcvt {
    start: Sobol,
    rng: Rng,
    rounds: usize,
    background: usize,
    cell_limit: usize,
}

impl Rbcvt {
    pub fn exact(dim: usize, mut rng: Rng) -> Self {
        Self { start: Sobol::new(dim, rng.u64(..)), rng, rounds: 12, background: 24, cell_limit: usize::MAX }
    }

    pub fn fast(dim: usize, rng: Rng) -> Self {
        Self { rounds: 4, background: 6, cell_limit: 12, ..Self::exact(dim, rng) }
    }

    /// One point for each outer cell, `margin` outside a face; but no more than there are inside.
    fn border(&mut self, dim: usize, total: usize, margin: f64) -> Vec<f64> {
        let count = ((4.0 * dim as f64 * total as f64 * margin).ceil() as usize).min(total.max(2 * dim));
        // In thousands of dimensions, one point for each face is already too much.
        let count = count.min(LARGEST_SET / dim);
        let mut border: Vec<f64> = (0..count * dim).map(|_| self.rng.f64()).collect();
        for (face, point) in border.chunks_exact_mut(dim).enumerate() {
            point[face / 2 % dim] = if face % 2 == 0 { -margin } else { 1.0 + margin };
        }
        border
    }
}

impl SetMethod for Rbcvt {
    fn extend(&mut self, points: &mut Vec<u64>, dim: usize, total: usize) {
        let fixed = points.len() / dim;
        points.resize(total * dim, 0);
        points[fixed * dim..].chunks_exact_mut(dim).for_each(|point| self.start.fill(point));

        // The work is done in a cube that is wider by the margin, so that the border fits in.
        let margin = 0.5 * (total as f64).powf(-1.0 / dim as f64);
        let widen = |unit: f64| from_unit((unit + margin) / (1.0 + 2.0 * margin));
        let narrow = |coordinate: u64| to_unit(coordinate) * (1.0 + 2.0 * margin) - margin;
        let border = self.border(dim, total, margin);
        let all: Vec<u64> = points.iter().map(|&x| to_unit(x)).chain(border).map(widen).collect();

        // Neighbours in space become neighbours in memory, or large sets would wait on the cache.
        let mut grid =
            Grid::with_capacity(dim, Edges::Walls, all.len() / dim).visiting_at_most(self.cell_limit);
        let order = grid.cell_order(&all);
        let mut sites: Vec<u64> =
            order.iter().flat_map(|&i| &all[i as usize * dim..][..dim]).copied().collect();
        drop(all);
        let moves = |site: usize| (fixed..total).contains(&(order[site] as usize));

        let (mut probe, mut sums) = (vec![0; dim], vec![0f32; order.len() * (dim + 1)]);
        let inside = widen(0.0)..=widen(1.0);
        let mut spread = Sweep::new(dim, total * self.background);
        for _ in 0..self.rounds {
            grid.refill(&sites);
            sums.fill(0.0);
            for _ in 0..total * self.background {
                spread.fill(&mut self.rng, &mut probe);
                probe.iter_mut().for_each(|x| *x = widen(to_unit(*x)));
                let Some((site, _)) = grid.nearest(&probe, None) else { continue };
                let sum = &mut sums[site * (dim + 1)..][..=dim];
                for ((sum, &probe), &site) in sum.iter_mut().zip(&probe).zip(&sites[site * dim..]) {
                    *sum += (to_unit(probe) - to_unit(site)) as f32;
                }
                sum[dim] += 1.0;
            }
            for (index, (site, sum)) in
                sites.chunks_exact_mut(dim).zip(sums.chunks_exact(dim + 1)).enumerate()
            {
                if moves(index) {
                    // The site counts as a probe of its own, which steadies a cell that drew few.
                    for (x, shift) in site.iter_mut().zip(sum) {
                        let moved = from_unit(to_unit(*x) + f64::from(shift / (sum[dim] + 1.0)));
                        *x = moved.clamp(*inside.start(), *inside.end());
                    }
                }
            }
        }
        for (index, site) in sites.chunks_exact(dim).enumerate().filter(|(index, _)| moves(*index)) {
            for (x, &wide) in points[order[index] as usize * dim..].iter_mut().zip(site) {
                *x = from_unit(narrow(wide)) ^ self.rng.u64(..1 << 12);
            }
        }
        restore_margins(&mut points[fixed * dim..], dim);
    }
}

/// In many dimensions nearly every cell touches a face, no affordable border holds the set out,
/// and it shrinks. This stretches each axis back to an even density, keeping the points' order.
fn restore_margins(points: &mut [u64], dim: usize) {
    const BINS: usize = 64;
    let count = points.len() / dim;
    if dim < 3 || count < BINS {
        return;
    }
    for axis in 0..dim {
        let mut below = [0.0; BINS + 1];
        points[axis..].iter().step_by(dim).for_each(|&x| below[1 + (x >> 58) as usize] += 1.0 / count as f64);
        (1..=BINS).for_each(|bin| below[bin] += below[bin - 1]);
        for x in points[axis..].iter_mut().step_by(dim) {
            let bin = (*x >> 58) as usize;
            *x = from_unit(below[bin] + (below[bin + 1] - below[bin]) * to_unit(*x << 6)) ^ *x & 0xfff;
        }
    }
}
