//! The spatial index: exact nearest neighbours from a grid that is refined as points arrive.

use multiversion::multiversion;

use super::blocks::{Best, Blocks};
use super::cells::{Cells, Home, MOST_AXES, Step};
use super::{Edges, Memory};

pub struct Grid {
    dim: usize,
    /// 1 with walls: coordinates are halved, and then the way round is never the shorter.
    halving: u32,
    cells: Cells,
    widths: [f32; MOST_AXES],
    steps: Vec<Step>,
    /// The floor of the cells that `steps` does not reach.
    beyond: f32,
    cell_limit: usize,
    blocks: Blocks,
    queries: Vec<u32>,
    searches: Vec<Search>,
}

/// A search that can be put aside and taken up again.
#[derive(Clone, Copy)]
struct Search {
    home: Home,
    step: usize,
    best: Best,
}

impl Grid {
    pub fn with_capacity(dim: usize, edges: Edges, capacity: usize) -> Self {
        let mut grid = Self {
            dim,
            halving: u32::from(edges == Edges::Walls),
            cells: Cells::new(dim, 0),
            widths: [1.0; MOST_AXES],
            steps: Vec::new(),
            beyond: 0.0,
            cell_limit: usize::MAX,
            blocks: Blocks::new(dim),
            queries: Vec::new(),
            searches: Vec::new(),
        };
        grid.cut(capacity.div_ceil(grid.blocks.crowded()).next_power_of_two().ilog2());
        grid
    }

    /// Makes [`Self::nearest`] approximate, and its cost independent of the number of points.
    pub fn visiting_at_most(self, cell_limit: usize) -> Self {
        Self { cell_limit, ..self }
    }

    fn cut(&mut self, bits: u32) {
        self.cells = Cells::new(self.dim, bits);
        let scale = 1.0 / (1 << self.halving) as f32;
        self.widths = self.cells.widths().map(|width| width * scale);
        (self.steps, self.beyond) = self.cells.steps();
        self.steps.iter_mut().for_each(|step| step.floor *= scale * scale);
        self.beyond *= scale * scale;
        self.sort_into_cells();
    }

    fn sort_into_cells(&mut self) {
        self.blocks.reset(self.cells.count());
        (0..self.len()).for_each(|id| self.place(id));
    }

    fn place(&mut self, id: usize) {
        let cell = self.cells.cell_of(|axis| self.blocks.points[id * self.dim + axis] << self.halving);
        self.blocks.insert(cell, id);
    }

    /// Replaces all points, and keeps the cells.
    pub fn refill(&mut self, points: &[u64]) {
        shorten(points, self.halving, &mut self.blocks.points);
        self.sort_into_cells();
    }

    /// The numbers of `points`, sorted by cell.
    pub fn cell_order(&self, points: &[u64]) -> Vec<u32> {
        let cells =
            || points.chunks_exact(self.dim).map(|p| self.cells.cell_of(|axis| (p[axis] >> 32) as u32));
        let mut starts = vec![0u32; self.cells.count() + 1];
        cells().for_each(|cell| starts[cell + 1] += 1);
        (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
        let mut order = vec![0; points.len() / self.dim];
        for (id, cell) in (0..).zip(cells()) {
            order[starts[cell] as usize] = id;
            starts[cell] += 1;
        }
        order
    }

    /// The number and distance of the nearest point other than `skip`.
    pub fn nearest(&mut self, point: &[u64], skip: Option<usize>) -> Option<(usize, f32)> {
        shorten(point, self.halving, &mut self.queries);
        let best = search_one(self, point, skip, Best::within(f32::INFINITY), 0.0);
        Some((self.blocks.id(&best)?, best.squared.sqrt() * (1 << self.halving) as f32))
    }

    /// Searches on until the best is below `enough`, or certainly the nearest; says if it is that.
    #[inline(always)]
    fn advance(&self, search: &mut Search, query: &[u32], skip: Option<usize>, enough: f32) -> bool {
        let steps = &self.steps[..self.steps.len().min(self.cell_limit)];
        let mut best = search.best;
        while let Some(step) = steps.get(search.step).filter(|step| step.floor < best.squared) {
            search.step += 1;
            let (cell, squared) = self.cells.follow(&search.home, step, &self.widths);
            if squared < best.squared {
                self.blocks.search(cell, query, skip, &mut best);
                if best.squared < enough {
                    search.best = best;
                    return false;
                }
            }
        }
        if self.beyond < best.squared && self.cell_limit == usize::MAX {
            for cell in 0..self.cells.count() {
                self.blocks.search(cell, query, skip, &mut best);
            }
        }
        search.best = best;
        search.step = usize::MAX;
        best.squared >= enough
    }
}

fn shorten(points: &[u64], halving: u32, short: &mut Vec<u32>) {
    short.clear();
    short.extend(points.iter().map(|x| (x >> (32 + halving)) as u32));
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx2+bmi2", "x86_64+avx2+bmi2"))]
fn search_one(grid: &Grid, point: &[u64], skip: Option<usize>, best: Best, enough: f32) -> Best {
    let mut search = Search { home: grid.cells.home(point), step: 0, best };
    grid.advance(&mut search, &grid.queries, skip, enough);
    search.best
}

/// Always works on the candidate that looks farthest, and only until another one does. The winner
/// alone is searched to the end; a loser stops at the first test that is nearer than the winner's.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx2+bmi2", "x86_64+avx2+bmi2"))]
fn search_farthest(grid: &Grid, candidates: &[u64], searches: &mut Vec<Search>) -> usize {
    searches.clear();
    for (point, query) in candidates.chunks_exact(grid.dim).zip(grid.queries.chunks_exact(grid.dim)) {
        let mut best = Best::within(f32::INFINITY);
        grid.blocks.search(grid.cells.cell_of(|axis| (point[axis] >> 32) as u32), query, None, &mut best);
        searches.push(Search { home: grid.cells.home(point), step: 1, best });
    }
    loop {
        let (mut first, mut second) = (0u64, 0u64);
        for (index, search) in (0u32..).zip(searches.iter()) {
            let key = u64::from(search.best.squared.to_bits()) << 32 | u64::from(!index);
            (first, second) = (first.max(key), second.max(first.min(key)));
        }
        let (leader, enough) = (!(first as u32) as usize, f32::from_bits((second >> 32) as u32));
        let search = &mut searches[leader];
        let query = &grid.queries[leader * grid.dim..][..grid.dim];
        if search.step == usize::MAX || grid.advance(search, query, None, enough) {
            return leader;
        }
    }
}

impl Memory for Grid {
    fn remember(&mut self, point: &[u64]) {
        self.blocks.points.extend(point.iter().map(|x| (x >> (32 + self.halving)) as u32));
        if self.len() > self.cells.count() * self.blocks.crowded() {
            self.cut(self.cells.count().ilog2() + 1);
        } else {
            self.place(self.len() - 1);
        }
    }

    fn len(&self) -> usize {
        self.blocks.points.len() / self.dim
    }

    fn farthest(&mut self, candidates: &[u64], _dim: usize) -> usize {
        shorten(candidates, self.halving, &mut self.queries);
        let mut searches = std::mem::take(&mut self.searches);
        let winner = search_farthest(self, candidates, &mut searches);
        self.searches = searches;
        winner
    }

    fn any_within(&mut self, point: &[u64], radius: f64) -> bool {
        shorten(point, self.halving, &mut self.queries);
        let squared = (radius / f64::from(1 << self.halving)).powi(2) as f32;
        search_one(self, point, None, Best::within(squared), squared).squared < squared
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cube::fill_random;
    use crate::neighbours::{Euclidean, Metric};

    /// Half the runs crowd the points into a corner, where searches must go past all the steps.
    #[test]
    fn the_grid_agrees_with_measuring_every_point() {
        let mut rng = fastrand::Rng::with_seed(3);
        for (dim, edges, crowding) in [1, 2, 3, 4, 5, 10, 40]
            .into_iter()
            .flat_map(|dim| [(dim, Edges::Wrap), (dim, Edges::Walls)])
            .flat_map(|(dim, edges)| [(dim, edges, 0), (dim, edges, 3)])
        {
            let (mut grid, mut kept) = (Grid::with_capacity(dim, edges, 0), Vec::<Vec<f64>>::new());
            let mut candidates = vec![0; dim * 6];
            for count in 0..6000 {
                fill_random(&mut rng, &mut candidates);
                if count % 97 == 1 {
                    let nearest = |point: &[u64]| {
                        let point = Euclidean::units(point);
                        let squares =
                            kept.iter().map(|other| Euclidean(edges).squared_distance(other, &point));
                        squares.fold(f64::INFINITY, f64::min).sqrt()
                    };
                    let distances: Vec<f64> = candidates.chunks(dim).map(nearest).collect();
                    let close = |a: f64, b: f64| (a - b).abs() <= 1e-5 * b + 1e-8;
                    let case = format!("{dim} dimensions, {edges:?}, {count} points");
                    let most = distances.iter().copied().fold(0.0, f64::max);
                    assert!(close(distances[grid.farthest(&candidates, dim)], most), "{case}");
                    let first = &candidates[..dim];
                    assert!(close(grid.nearest(first, None).unwrap().1.into(), distances[0]), "{case}");
                    assert!(grid.any_within(first, distances[0] * 1.01), "{case}");
                    assert!(!grid.any_within(first, distances[0] * 0.99), "{case}");
                }
                let point: Vec<u64> = candidates[..dim].iter().map(|x| x >> crowding).collect();
                grid.remember(&point);
                kept.push(Euclidean::units(&point));
            }
        }
    }
}
