//! A cell for many dimensions, where neighbours are far apart and many points must be compared.
//!
//! Distances are first taken over the top 16 bits of 32 points at a time. Only the points that
//! could then be the nearest are measured in full, so the answer is exact.

use multiversion::multiversion;

const LANES: usize = 32;
/// Blocks whose rough distances are taken before any is looked at.
const STRETCH: usize = 12;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Column([u16; LANES]);

#[derive(Default)]
pub struct Sieve {
    ids: Vec<u32>,
    /// One for each block and axis. A block's spare lanes repeat its first point.
    columns: Vec<Column>,
}

impl Sieve {
    pub fn clear(&mut self) {
        self.ids.clear();
        self.columns.clear();
    }

    pub fn push(&mut self, id: u32, point: &[u32]) {
        let tops = point.iter().map(|x| (x >> 16) as u16);
        match self.ids.len() % LANES {
            0 => self.columns.extend(tops.map(|top| Column([top; LANES]))),
            lane => {
                let last = self.columns.len() - point.len();
                self.columns[last..].iter_mut().zip(tops).for_each(|(column, top)| column.0[lane] = top);
            }
        }
        self.ids.push(id);
    }

    /// The nearest point other than `skip` and its squared distance, if that is less than `below`.
    #[inline(always)]
    pub fn nearest(
        &self,
        points: &[u32],
        query: &[u32],
        skip: Option<u32>,
        mut below: f32,
    ) -> Option<(u32, f32)> {
        let dim = query.len();
        // In units of 2^-16, each axis's rough term is less than 1 too high and less than 2 too low.
        let slack = dim as u32;
        let mut found = None;
        let mut first = 0;
        while first * LANES < self.ids.len() {
            let blocks = STRETCH.min(self.ids.len().div_ceil(LANES) - first);
            let columns = &self.columns[first * dim..][..blocks * dim];
            let ids = &self.ids[first * LANES..];
            first += blocks;
            let mut rough = [Column([0; LANES]); STRETCH];
            let least = u32::from(rough_distances(columns, query, &mut rough[..blocks]));
            let mut bound = ((below * 65536.0) as u32).saturating_add(slack + 1);
            if least > bound {
                continue;
            }
            if skip.is_none_or(|skip| !ids.contains(&skip)) {
                bound = bound.min(least + 3 * slack);
            }
            for (sums, ids) in rough[..blocks].iter().zip(ids.chunks(LANES)) {
                if u32::from(sums.0.iter().fold(u16::MAX, |least, &sum| least.min(sum))) > bound {
                    continue;
                }
                let mut passed =
                    at_most(sums, bound.min(u16::MAX.into()) as u16) & u32::MAX >> (LANES - ids.len());
                while passed != 0 {
                    let lane = passed.trailing_zeros() as usize;
                    passed &= passed - 1;
                    if u32::from(sums.0[lane]) <= bound && Some(ids[lane]) != skip {
                        let squared = squared_distance(&points[ids[lane] as usize * dim..][..dim], query);
                        if squared < below {
                            (found, below) = (Some((ids[lane], squared)), squared);
                            bound = bound.min((below * 65536.0) as u32 + slack + 1);
                        }
                    }
                }
            }
        }
        found
    }
}

#[inline(always)]
fn at_most(sums: &Column, bound: u16) -> u32 {
    (0..LANES).fold(0, |mask, lane| mask | u32::from(sums.0[lane] <= bound) << lane)
}

#[inline(always)]
fn squared_distance(a: &[u32], b: &[u32]) -> f32 {
    let gaps = a.iter().zip(b).map(|(a, &b)| i64::from(a.wrapping_sub(b) as i32));
    gaps.map(|gap| (gap * gap) >> 16).sum::<i64>() as f32 / (1u64 << 48) as f32
}

/// Fills `rough` and returns its least entry. As a function of its own its slices are known not
/// to overlap, which lets the sums stay in registers.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx2+bmi2", "x86_64+avx2+bmi2"))]
#[inline(never)]
fn rough_distances(mut columns: &[Column], query: &[u32], rough: &mut [Column]) -> u16 {
    let mut least = [u16::MAX; LANES];
    for out in rough {
        let block;
        (block, columns) = columns.split_at(query.len());
        let mut sums = [0u16; LANES];
        for (column, &x) in block.iter().zip(query) {
            for (sum, &other) in sums.iter_mut().zip(&column.0) {
                let gap = i32::from(other.wrapping_sub((x >> 16) as u16) as i16);
                *sum = sum.saturating_add(((gap * gap) >> 16) as u16);
            }
        }
        least.iter_mut().zip(&sums).for_each(|(least, &sum)| *least = sum.min(*least));
        out.0 = sums;
    }
    least.into_iter().fold(u16::MAX, u16::min)
}
