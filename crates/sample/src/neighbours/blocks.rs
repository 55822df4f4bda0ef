//! The points of each cell, in blocks laid out for vector instructions.
//!
//! Coordinates are 32-bit fractions, whose difference wraps round by itself. In up to three
//! dimensions a block holds them whole. In more, cells are [`Sieve`]s.

use super::sieve::Sieve;

const LANES: usize = 8;
const NONE: u32 = u32::MAX;
/// Turns a squared difference of coordinates into a squared distance.
const UNIT: f32 = 1.0 / (1u128 << 64) as f32;

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Column([u32; LANES]);

#[derive(Clone, Copy)]
struct Link {
    used: u32,
    next: u32,
}

/// The nearest point so far.
#[derive(Clone, Copy)]
pub struct Best {
    pub squared: f32,
    /// A place in `ids`, or with sieves the point's number.
    slot: u32,
}

impl Best {
    pub fn within(squared: f32) -> Self {
        Self { squared, slot: NONE }
    }
}

/// Block i is the first of cell i; further ones are chained to it.
#[derive(Default)]
pub struct Blocks {
    dim: usize,
    /// Every point, one after another.
    pub points: Vec<u32>,
    links: Vec<Link>,
    ids: Vec<u32>,
    /// One for each block and axis.
    columns: Vec<Column>,
    sieves: Vec<Sieve>,
}

impl Blocks {
    pub fn new(dim: usize) -> Self {
        Self { dim, ..Self::default() }
    }

    fn sieved(&self) -> bool {
        self.dim > 3
    }

    /// The mean number of points to a cell above which smaller cells are quicker.
    pub fn crowded(&self) -> usize {
        match self.dim {
            ..=3 => 6,
            4..=6 => 64,
            _ => 320,
        }
    }

    /// Empties the cells, and keeps `points`.
    pub fn reset(&mut self, cells: usize) {
        if self.sieved() {
            self.sieves.iter_mut().for_each(Sieve::clear);
            self.sieves.resize_with(cells, Sieve::default);
        } else {
            self.resize(0);
            self.resize(cells);
        }
    }

    fn resize(&mut self, blocks: usize) {
        self.links.resize(blocks, Link { used: 0, next: NONE });
        self.ids.resize(blocks * LANES, NONE);
        self.columns.resize(blocks * self.dim, Column([0; LANES]));
    }

    pub fn insert(&mut self, cell: usize, id: usize) {
        if self.sieved() {
            return self.sieves[cell].push(id as u32, &self.points[id * self.dim..][..self.dim]);
        }
        // A chain's only unfilled block is its first or second, so that this takes constant time.
        let second = self.links[cell].next;
        let has_room = |block: usize| (self.links[block].used as usize) < LANES;
        let block = if has_room(cell) {
            cell
        } else if second != NONE && has_room(second as usize) {
            second as usize
        } else {
            let fresh = self.links.len();
            self.resize(fresh + 1);
            (self.links[fresh].next, self.links[cell].next) = (second, fresh as u32);
            fresh
        };
        let lane = self.links[block].used as usize;
        self.links[block].used += 1;
        self.ids[block * LANES + lane] = id as u32;
        for (axis, &x) in self.points[id * self.dim..][..self.dim].iter().enumerate() {
            self.columns[block * self.dim + axis].0[lane] = x;
        }
    }

    pub fn id(&self, best: &Best) -> Option<usize> {
        let id = || if self.sieved() { best.slot } else { self.ids[best.slot as usize] };
        (best.slot != NONE).then(|| id() as usize)
    }

    /// Improves `best` with the points of a cell, other than `skip`.
    #[inline(always)]
    pub fn search(&self, cell: usize, query: &[u32], skip: Option<usize>, best: &mut Best) {
        if self.sieved() {
            let skip = skip.map(|id| id as u32);
            if let Some((slot, squared)) = self.sieves[cell].nearest(&self.points, query, skip, best.squared)
            {
                *best = Best { squared, slot };
            }
            return;
        }
        let mut block = cell as u32;
        while block != NONE {
            let link = self.links[block as usize];
            let ids = || &self.ids[block as usize * LANES..][..link.used as usize];
            let skipped = skip.and_then(|skip| ids().iter().position(|&id| id as usize == skip));
            self.search_block(block, link.used, skipped.map_or(NONE, |lane| lane as u32), query, best);
            block = link.next;
        }
    }

    #[inline(always)]
    fn search_block(&self, block: u32, used: u32, skipped: u32, query: &[u32], best: &mut Best) {
        let mut sums = [0f32; LANES];
        for (column, &x) in self.columns[block as usize * self.dim..][..self.dim].iter().zip(query) {
            for (sum, &other) in sums.iter_mut().zip(&column.0) {
                let gap = other.wrapping_sub(x) as i32 as f32;
                *sum += gap * gap;
            }
        }
        // Positive floats order as their bits do. The lane rides in the last three, so that one
        // minimum finds both, with no branch to mispredict.
        let mut least = u32::MAX;
        for (lane, sum) in (0u32..).zip(sums) {
            let unused = u32::from((lane >= used) | (lane == skipped)).wrapping_neg();
            least = least.min((sum * UNIT).to_bits() & !7 | lane | unused);
        }
        let found = Best { squared: f32::from_bits(least & !7), slot: block << 3 | least & 7 };
        *best = std::hint::select_unpredictable(least & !7 < best.squared.to_bits(), found, *best);
    }
}
