//! Evolutionary ART: a population of whole sets, bred for large nearest-neighbour distances.

use fastrand::Rng;

use super::batches::SetMethod;
use crate::cube::{fill_random, from_unit, to_unit};
use crate::neighbours::{Edges, Grid};

const POPULATION: usize = 4;
const CHILDREN: usize = 120;
/// Bounds the cost of a distance in many dimensions.
const CELL_LIMIT: usize = 32;

pub struct Evolutionary {
    pub rng: Rng,
    pub edges: Edges,
}

struct Individual {
    points: Vec<u64>,
    /// For each point, the nearest other one and its distance.
    nearest: Vec<(usize, f32)>,
    fitness: f64,
}

impl Individual {
    /// Distances count by their square roots, so that closing a gap beats widening a wide one.
    fn judge(points: Vec<u64>, dim: usize, grid: &mut Grid) -> Self {
        grid.refill(&points);
        let own = points.chunks_exact(dim).enumerate();
        let nearest: Vec<_> =
            own.map(|(i, point)| grid.nearest(point, Some(i)).unwrap_or((i, 0.0))).collect();
        let fitness = nearest.iter().map(|&(_, distance)| f64::from(distance).sqrt()).sum();
        Self { points, nearest, fitness }
    }
}

impl Evolutionary {
    /// Steps the crowded points of `parent` away from their nearest neighbours.
    fn mutate(&mut self, parent: &Individual, dim: usize, fixed: usize) -> Vec<u64> {
        let mut points = parent.points.clone();
        let mean = parent.nearest.iter().map(|n| f64::from(n.1)).sum::<f64>() / parent.nearest.len() as f64;
        let wanted = mean * (1.05 + 0.4 * self.rng.f64());
        for (index, &(other, distance)) in parent.nearest.iter().enumerate().skip(fixed) {
            let push = (wanted / f64::from(distance).max(1e-9) - 1.0).max(0.0) * 0.7 * self.rng.f64();
            for (x, &from) in points[index * dim..][..dim].iter_mut().zip(&parent.points[other * dim..]) {
                *x = match self.edges {
                    Edges::Wrap => x.wrapping_add((x.wrapping_sub(from) as i64 as f64 * push) as i64 as u64),
                    Edges::Walls => {
                        let moved = to_unit(*x) + (to_unit(*x) - to_unit(from)) * push;
                        from_unit(1.0 - (1.0 - moved.abs()).abs())
                    }
                };
            }
        }
        points
    }

    /// Takes from `mate` its points on one side of a random plane.
    fn cross(&mut self, child: &mut [u64], mate: &Individual, dim: usize) {
        let (axis, cut) = (self.rng.usize(..dim), self.rng.u64(..));
        for (own, theirs) in child.chunks_exact_mut(dim).zip(mate.points.chunks_exact(dim)) {
            if theirs[axis] < cut {
                own.copy_from_slice(theirs);
            }
        }
    }
}

impl SetMethod for Evolutionary {
    fn extend(&mut self, points: &mut Vec<u64>, dim: usize, total: usize) {
        let fixed = points.len() / dim;
        let mut grid = Grid::with_capacity(dim, self.edges, total).visiting_at_most(CELL_LIMIT);
        // One founder, so that a point has the same number in every set and crossing makes sense.
        points.resize(total * dim, 0);
        fill_random(&mut self.rng, &mut points[fixed * dim..]);
        let mut population = vec![Individual::judge(std::mem::take(points), dim, &mut grid)];
        for _ in 0..CHILDREN {
            let [parent, mate] = [(); 2].map(|()| {
                let size = population.len();
                &population[self.rng.usize(..size).min(self.rng.usize(..size))]
            });
            let mut child = self.mutate(parent, dim, fixed);
            if self.rng.u8(..4) == 0 {
                self.cross(&mut child, mate, dim);
            }
            population.push(Individual::judge(child, dim, &mut grid));
            population.sort_by(|a, b| b.fitness.total_cmp(&a.fitness));
            population.truncate(POPULATION);
        }
        *points = population.swap_remove(0).points;
    }
}
