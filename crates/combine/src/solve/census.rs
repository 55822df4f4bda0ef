//! Finding the *scarce* tuples through a cell: those that at most one other row holds. Only they matter when
//! the cell changes, and finding them is where the search spends its time.
//!
//! With many columns and few rows, intersecting the symbols' sets of rows beats any table, as it tests many
//! tuples at once and stays in the cache. Otherwise a table counts each tuple's rows.

use multiversion::multiversion;

use super::instance::Instance;
use crate::tuples::{Layer, Subsets, Symbol, count_tuples};

pub const NOBODY: u32 = u32::MAX;
const LANES: usize = 16;

/// For each symbol, the set of rows that hold it.
pub struct Holders {
    pub words: usize,
    bits: Vec<u64>,
}

impl Holders {
    pub fn new(symbols: usize, rows: usize) -> Self {
        let words = rows.div_ceil(64);
        Self { words, bits: vec![0; symbols * words] }
    }

    #[inline(always)]
    pub fn of(&self, symbol: Symbol) -> &[u64] {
        &self.bits[symbol as usize * self.words..][..self.words]
    }

    pub fn toggle(&mut self, symbol: Symbol, row: usize) {
        self.bits[symbol as usize * self.words + row / 64] ^= 1 << (row % 64);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Enters,
    Leaves,
    Stays,
}

/// A symbol of a row, and the row's other symbols in one layer, ascending.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub layer: &'a Layer,
    pub row: usize,
    pub symbol: Symbol,
    pub others: &'a [Symbol],
    pub event: Event,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    rows: u32,
    /// The XOR of the rows' numbers, which names the row when there is just one.
    owners: u32,
}

/// What a scan found: for each tuple its index and other owner, and its symbols in no order.
#[derive(Default)]
pub struct Scarce {
    pub tuples: Vec<(usize, u32)>,
    pub symbols: Vec<Symbol>,
}

impl Scarce {
    #[inline(always)]
    fn push(&mut self, index: usize, owner: u32, pair: [Symbol; 2], rest: &[Symbol]) {
        self.tuples.push((index, owner));
        self.symbols.extend(pair);
        rest.iter().for_each(|&symbol| self.symbols.push(symbol));
    }
}

fn intersects(instance: &Instance, rows: usize) -> bool {
    let words = rows.div_ceil(64);
    match &instance.layers[..] {
        [layer] if layer.strength == 2 => words <= 2 && layer.columns.len() >= 48,
        [layer] if layer.strength > 2 => layer.columns.len() >= 8 * layer.strength && words <= 12,
        _ => false,
    }
}

/// About the work of going once through every tuple of every row, which cannot be broken off.
pub fn setup_work(instance: &Instance, rows: usize) -> u64 {
    let sets =
        instance.layers.iter().map(|layer| count_tuples(layer.columns.iter().map(|_| 1), layer.strength));
    let each = if intersects(instance, rows) { 1 } else { 8 };
    sets.sum::<u128>() as u64 * rows as u64 * each
}

#[derive(Default)]
pub struct Census {
    /// Empty when sets of rows are intersected instead.
    tallies: Vec<Tally>,
    subsets: Subsets,
    /// The holders of a probe's other symbols: for each `LANES` of them, each word.
    lanes: Vec<[u64; LANES]>,
    common: Vec<u64>,
    pub found: Scarce,
}

impl Census {
    pub fn new(instance: &Instance, rows: usize) -> Self {
        let tallies =
            vec![Tally::default(); if intersects(instance, rows) { 0 } else { instance.tuple_count() }];
        Self { tallies, ..Self::default() }
    }

    pub fn keeps_tallies(&self) -> bool {
        !self.tallies.is_empty()
    }

    /// Fills `self.found`, and returns the work done.
    pub fn scan(&mut self, probe: Probe, holders: &Holders) -> u64 {
        self.found.tuples.clear();
        self.found.symbols.clear();
        if self.keeps_tallies() { self.count(probe) } else { intersect(self, probe, holders) }
    }

    fn count(&mut self, probe: Probe) -> u64 {
        let Probe { layer, row, symbol, others, event } = probe;
        let Self { tallies, subsets, found, .. } = self;
        let cost = if tallies.len() > 1 << 19 { 6 } else { 2 };
        let (rejoins, left) = (u32::from(event != Event::Leaves), u32::from(event != Event::Enters));
        let (before, after) = (left * row as u32, rejoins * row as u32);
        let mut update = |index: usize| {
            let tally = &mut tallies[index];
            let without = Tally { rows: tally.rows - left, owners: tally.owners ^ before };
            *tally = Tally { rows: without.rows + rejoins, owners: without.owners ^ after };
            (without.rows <= 1).then_some(if without.rows == 0 { NOBODY } else { without.owners })
        };
        if layer.strength == 1 {
            let index = layer.index(&[symbol]);
            found.tuples.extend(update(index).map(|owner| (index, owner)));
            found.symbols.push(symbol);
            return cost;
        }
        let mut work = 0;
        subsets.for_each(others, layer.strength - 2, |rest, lower| {
            let indexer = layer.indexer(symbol, rest);
            for &other in &others[..lower] {
                let index = indexer.index(other);
                if let Some(owner) = update(index) {
                    found.push(index, owner, [symbol, other], rest);
                }
            }
            work += 10 + cost * lower as u64;
        });
        work
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1", "x86_64+avx2+bmi1"))]
fn intersect(census: &mut Census, probe: Probe, holders: &Holders) -> u64 {
    let Probe { layer, row, symbol, others, .. } = probe;
    let Census { subsets, lanes, common, found, .. } = census;
    let words = holders.words;
    lanes.resize(others.len().div_ceil(LANES) * words, [0; LANES]);
    for (lanes, others) in lanes.chunks_exact_mut(words).zip(others.chunks(LANES)) {
        for (word, lanes) in lanes.iter_mut().enumerate() {
            lanes
                .iter_mut()
                .zip(others)
                .for_each(|(lane, &other)| *lane = holders.bits[other as usize * words + word]);
        }
    }
    common.resize(words, 0);
    let mut work = (others.len() * words) as u64;
    subsets.for_each(
        others,
        layer.strength - 2,
        #[inline(always)]
        |rest, lower| {
            for (word, common) in common.iter_mut().enumerate() {
                let other_rows = !(u64::from(word == row / 64) << (row % 64));
                let first = holders.bits[symbol as usize * words + word] & other_rows;
                *common =
                    rest.iter().fold(first, |all, &other| all & holders.bits[other as usize * words + word]);
            }
            for chunk in 0..lower.div_ceil(LANES) {
                let lanes = &lanes[chunk * words..][..words];
                let in_range = (1u32 << (lower - chunk * LANES).min(LANES)) - 1;
                let mut scarce = scarce_lanes(common, lanes) & in_range;
                while scarce != 0 {
                    let lane = scarce.trailing_zeros() as usize % LANES;
                    scarce &= scarce - 1;
                    let mut owner = NOBODY;
                    for (word, (common, lanes)) in common.iter().zip(lanes).enumerate() {
                        let rows = common & lanes[lane];
                        owner = if rows == 0 { owner } else { word as u32 * 64 + rows.trailing_zeros() };
                    }
                    let other = others[chunk * LANES + lane];
                    found.push(layer.indexer(symbol, rest).index(other), owner, [symbol, other], rest);
                }
            }
            work += (6 + lower.div_ceil(LANES) * (2 + words)) as u64;
        },
    );
    work
}

/// A bit for each lane whose intersection with `common` has at most one row. Two rows in different words
/// either collide when the words are laid over each other, or leave two bits in the overlay.
#[inline(always)]
fn scarce_lanes(common: &[u64], lanes: &[[u64; LANES]]) -> u32 {
    let (mut overlay, mut collisions) = ([0u64; LANES], [0u64; LANES]);
    for (common, lanes) in common.iter().zip(lanes) {
        for lane in 0..LANES {
            let rows = common & lanes[lane];
            collisions[lane] |= overlay[lane] & rows;
            overlay[lane] |= rows;
        }
    }
    let several = |lane: usize| collisions[lane] | overlay[lane] & overlay[lane].wrapping_sub(1);
    (0..LANES).fold(0, |bits, lane| bits | u32::from(several(lane) == 0) << lane)
}
