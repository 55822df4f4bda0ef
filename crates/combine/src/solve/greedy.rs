//! The first valid array: one row at a time, each cell chosen for the most new tuples.

use fastrand::Rng;
use multiversion::multiversion;

use super::instance::{Array, Instance};
use crate::oracle::Oracle;
use crate::random::{below, shuffle};
use crate::rules::Domains;
use crate::tuples::{Layer, Subsets, Symbol};

pub struct Greedy<'a> {
    instance: &'a Instance,
    oracle: &'a mut Oracle,
    rng: &'a mut Rng,
    domains: Domains<'a>,
    /// 1 for each tuple that is still to be covered.
    open: Vec<u8>,
    /// No tuple from this index on is open.
    end: usize,
    layers: Vec<LayerScores>,
    /// Tuples that turned out to be in no valid row.
    pub impossible: Vec<usize>,
}

/// Both lists follow `Layer::symbols`.
struct LayerScores {
    /// Open tuples that the symbol would complete in the current row.
    completed: Vec<u32>,
    /// Open tuples that hold the symbol.
    remaining: Vec<u32>,
}

impl<'a> Greedy<'a> {
    pub fn new(instance: &'a Instance, wanted: &[u8], oracle: &'a mut Oracle, rng: &'a mut Rng) -> Self {
        let scores = |layer: &Layer| {
            let mut remaining = vec![0; layer.symbols.len()];
            layer.for_each_tail(&instance.symbols, |tail| {
                let block = &wanted[layer.block(tail)];
                add(&mut remaining, block);
                let total: u32 = block.iter().map(|&open| u32::from(open)).sum();
                tail.iter().for_each(|&symbol| remaining[layer.ranks(0)[symbol as usize]] += total);
            });
            LayerScores { completed: vec![0; remaining.len()], remaining }
        };
        let (layers, domains) = (instance.layers.iter().map(scores).collect(), Domains::new(&instance.rules));
        Self {
            instance,
            oracle,
            rng,
            domains,
            open: wanted.to_vec(),
            end: wanted.len(),
            layers,
            impossible: vec![],
        }
    }

    /// The pinned rows, then rows that follow the partial ones of `start` as far as the rules allow, then
    /// as many more as it takes.
    pub fn complete(&mut self, start: &[Vec<Symbol>]) -> Array {
        let instance = self.instance;
        let pinned = instance.pinned.iter().map(|fixed| (&fixed[..], &[][..]));
        let mut rows: Array = (pinned.chain(start.iter().map(|liked| (&[][..], &liked[..]))))
            .map(|(fixed, liked)| self.add_row(fixed, liked).expect("pinned rows are possible"))
            .collect();
        let (random_odds, mut lags) = (instance.problem.largest_product() as u64, false);
        // A valid row proves its tuple possible, so the oracle is asked first only after one that was not.
        let mut doubtful = false;
        while let Some(index) = self.pick_open() {
            let tuple = instance.layer_of(index).tuple(index);
            let mut row = None;
            if !doubtful || self.oracle.allows(&instance.symbols.cells(&tuple)) {
                let (before, liked) = (self.remaining(), if lags { self.pack(&tuple) } else { Vec::new() });
                row = self.add_row(&tuple, &liked);
                let worse_than_chance = (before - self.remaining()) * random_odds < before;
                lags |= worse_than_chance && row.is_some() && !instance.problem.required.is_empty();
            }
            doubtful = row.is_none();
            if doubtful {
                self.open[index] = 0;
                self.impossible.push(index);
            }
            rows.extend(row);
        }
        rows
    }

    fn remaining(&self) -> u64 {
        self.layers.iter().flat_map(|layer| &layer.remaining).map(|&count| u64::from(count)).sum()
    }

    /// The symbols of open tuples from all over that fit in one row with `fixed`. Choosing cell by cell does
    /// worse than chance where one cell switches off many others, as in feature models; this does not.
    fn pack(&mut self, fixed: &[Symbol]) -> Vec<Symbol> {
        let instance = self.instance;
        let window = self.end.div_ceil(instance.columns());
        let mut sample = Vec::new();
        for (start, open) in (0..).step_by(window).zip(self.open[..self.end].chunks(window)) {
            let from = below(open.len(), self.rng);
            let found =
                memchr::memchr(1, &open[from..]).map(|at| from + at).or_else(|| memchr::memchr(1, open));
            sample.extend(found.map(|at| start + at));
        }
        shuffle(&mut sample, self.rng);
        self.domains.undo_to(0);
        let mut packed = Vec::new();
        let tuples = sample.into_iter().map(|index| instance.layer_of(index).tuple(index));
        for tuple in [fixed.to_vec()].into_iter().chain(tuples) {
            let mark = self.domains.mark();
            if tuple.iter().all(|&symbol| self.domains.assign(symbol)) {
                packed.extend(tuple);
            } else {
                self.domains.undo_to(mark);
            }
        }
        packed
    }

    /// An open tuple of the largest columns that have one; a random one, if a few tries find it.
    fn pick_open(&mut self) -> Option<usize> {
        self.end = self.open[..self.end].iter().rposition(|&open| open != 0)? + 1;
        let (symbols, layer) = (&self.instance.symbols, self.instance.layer_of(self.end - 1));
        let mut tuple = layer.tuple(self.end - 1);
        for _ in 0..32 {
            for symbol in &mut tuple {
                *symbol = self.rng.u32(symbols.of(symbols.column(*symbol)));
            }
            if self.open[layer.index(&tuple)] != 0 {
                return Some(layer.index(&tuple));
            }
        }
        Some(self.end - 1)
    }

    /// `None` if no valid row holds the `fixed` symbols.
    fn add_row(&mut self, fixed: &[Symbol], liked: &[Symbol]) -> Option<Vec<Symbol>> {
        let instance = self.instance;
        self.domains.undo_to(0);
        if !fixed.iter().all(|&symbol| self.domains.assign(symbol)) {
            return None;
        }
        for &symbol in liked.iter().rev() {
            self.domains.assign(symbol);
        }
        for (layer, scores) in instance.layers.iter().zip(&mut self.layers) {
            scores.completed.fill(0);
            if layer.strength == 1 {
                add(&mut scores.completed, &self.open[layer.block(&[])]);
            }
        }
        let mut row = vec![0; instance.columns()];
        let mut valid = true;
        let (mut held, mut subsets) = (Vec::new(), Subsets::default());
        for column in (0..row.len()).rev() {
            let (symbol, consistent) = self.choose(column);
            row[column] = symbol;
            valid &= consistent;
            for (layer, scores) in instance.layers.iter().zip(&mut self.layers) {
                if let (2.., Ok(position)) = (layer.strength, layer.columns.binary_search(&column)) {
                    held.clear();
                    held.extend(layer.columns[position..].iter().map(|&column| row[column]));
                    score_blocks(layer, &held, &self.open, &mut scores.completed, &mut subsets);
                }
            }
        }
        if !valid {
            fixed.iter().for_each(|&symbol| row[instance.symbols.column(symbol)] = symbol);
            if !instance.mend(self.oracle, &mut row, fixed) {
                return None;
            }
        }
        for (layer, scores) in instance.layers.iter().zip(&mut self.layers) {
            let held: Vec<_> = layer.columns.iter().map(|&column| row[column]).collect();
            close_blocks(layer, &held, &mut self.open, &mut scores.remaining);
        }
        Some(row)
    }

    /// The best symbol, and whether it keeps the rules. At a dead end none does.
    fn choose(&mut self, column: usize) -> (Symbol, bool) {
        let instance = self.instance;
        let possible = instance.symbols.of(column).filter(|&symbol| self.domains.is_possible(symbol));
        let mut options: Vec<_> = possible.map(|symbol| (0, 0, below(1 << 16, self.rng), symbol)).collect();
        for (layer, scores) in
            instance.layers.iter().zip(&self.layers).filter(|(layer, _)| layer.contains(column))
        {
            for (completed, remaining, _, symbol) in &mut options {
                let rank = layer.ranks(0)[*symbol as usize];
                *completed += scores.completed[rank];
                *remaining += scores.remaining[rank];
            }
        }
        loop {
            let best = (0..options.len()).max_by_key(|&i| options[i]).expect("propagation empties no column");
            let symbol = options.swap_remove(best).3;
            let consistent = self.domains.assign(symbol);
            if consistent || options.is_empty() {
                return (symbol, consistent);
            }
        }
    }
}

#[inline(always)]
fn add(totals: &mut [u32], block: &[u8]) {
    totals.iter_mut().zip(block).for_each(|(total, &open)| *total += u32::from(open));
}

/// Credits each earlier symbol with the open tuples that it forms with `held[0]` and others of `held`.
#[multiversion(targets("x86_64+avx2"))]
fn score_blocks(layer: &Layer, held: &[Symbol], open: &[u8], completed: &mut [u32], subsets: &mut Subsets) {
    let first = layer.block(&held[..1]);
    subsets.for_each(&held[1..], layer.strength - 2, |rest, _| {
        let start = first.start + layer.rank_sum(2, rest.iter().copied());
        add(completed, &open[start..start + first.len()]);
    });
}

#[multiversion(targets("x86_64+avx2"))]
fn close_blocks(layer: &Layer, held: &[Symbol], open: &mut [u8], remaining: &mut [u32]) {
    let mut in_row = vec![0u8; layer.symbols.len()];
    held.iter().for_each(|&symbol| in_row[layer.ranks(0)[symbol as usize]] = 1);
    Subsets::default().for_each(held, layer.strength - 1, |tail, _| {
        let mut total = 0;
        for ((open, remaining), in_row) in
            open[layer.block(tail)].iter_mut().zip(&mut *remaining).zip(&in_row)
        {
            let closed = *open & in_row;
            *open ^= closed;
            *remaining -= u32::from(closed);
            total += u32::from(closed);
        }
        tail.iter().for_each(|&symbol| remaining[layer.ranks(0)[symbol as usize]] -= total);
    });
}
