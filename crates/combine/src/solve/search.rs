//! Local search: drop the row that is worth least, then change cells until nothing is missing again.
//!
//! Each step takes a missing tuple and writes it into the row where that costs least. Tuples that keep going
//! missing gain weight, which pushes the search out of local minima and teaches it which ones are hard.

use fastrand::Rng;
use fixedbitset::FixedBitSet;

use super::census::setup_work;
use super::coverage::{Coverage, PINNED};
use super::instance::{Array, Instance};
use crate::budget::Budget;
use crate::oracle::Oracle;
use crate::random::below;
use crate::rules::Repair;
use crate::tuples::Symbol;

/// What a tuple weighs at first. Each time that it cannot be covered for free adds one.
const FIRST_WEIGHT: u16 = 4;
/// A changed cell is left alone for up to this many further steps.
const LONGEST_REST: u64 = 3;
/// One step in so many also looks at rows that need more than one change.
const STEPS_BETWEEN_FAR_LOOKS: u32 = 50;

pub struct Search<'a> {
    instance: &'a Instance,
    /// The rows as they were when nothing was last missing; empty where they had been dropped.
    saved: Array,
    saved_len: usize,
    /// Rows that have been changed or dropped since.
    unsaved: FixedBitSet,
    /// The next rows to drop, from the end. Long arrays are ranked once for many drops.
    doomed: Vec<usize>,
    coverage: Coverage<'a>,
    repair: Repair<'a>,
    rng: Rng,
    step: u64,
    /// For each cell, the step until which it is left alone.
    resting_until: Vec<u64>,
    target: Vec<Symbol>,
    candidates: Vec<(i64, usize, Symbol)>,
    chosen: Move,
}

#[derive(Default)]
struct Move {
    score: i64,
    row: usize,
    /// Empty while no move has been found.
    symbols: Vec<Symbol>,
}

const NO_SCORE: i64 = -PINNED / 2;

impl<'a> Search<'a> {
    pub fn new(instance: &'a Instance, wanted: &[u8], rows: Array, rng: Rng) -> Self {
        let weights = wanted.iter().map(|&wanted| FIRST_WEIGHT * u16::from(wanted)).collect();
        let coverage = Coverage::new(instance, &rows, weights);
        Self {
            instance,
            resting_until: vec![0; coverage.cells.len()],
            saved_len: rows.len(),
            unsaved: FixedBitSet::with_capacity(rows.len()),
            saved: rows,
            doomed: Vec::new(),
            coverage,
            repair: Repair::new(&instance.rules),
            rng,
            step: 0,
            target: Vec::new(),
            candidates: Vec::new(),
            chosen: Move::default(),
        }
    }

    /// Goes on until the budget is spent or the array has only `goal` rows.
    pub fn run(&mut self, goal: usize, oracle: &mut Oracle, budget: &mut Budget) {
        loop {
            if self.coverage.missing.len() == 0 {
                self.save();
                if self.saved_len <= goal {
                    return;
                }
                self.drop_cheapest_row(budget);
            } else {
                self.take_step(oracle);
            }
            let work = std::mem::take(&mut self.coverage.work) + std::mem::take(&mut self.repair.work);
            if !budget.spend(work) {
                return;
            }
        }
    }

    /// The smallest complete array so far.
    pub fn best(&self) -> Array {
        self.saved.iter().filter(|row| !row.is_empty()).cloned().collect()
    }

    pub fn best_len(&self) -> usize {
        self.saved_len
    }

    fn save(&mut self) {
        for row in self.unsaved.ones() {
            self.saved[row].clear();
            if self.coverage.live_rows.binary_search(&row).is_ok() {
                self.saved[row].extend(self.coverage.row(row));
            }
        }
        self.unsaved.clear();
        self.saved_len = self.coverage.live_rows.len();
    }

    fn drop_cheapest_row(&mut self, budget: &Budget) {
        // Sets of rows span dropped rows too, so they are packed once that saves a tenth of their words.
        if self.saved_len.div_ceil(64) * 10 <= self.coverage.holders.words * 9
            && budget.outlasts(setup_work(self.instance, self.saved_len))
        {
            self.saved = self.best();
            self.coverage =
                Coverage::new(self.instance, &self.saved, std::mem::take(&mut self.coverage.weights));
            self.resting_until.fill(0);
            self.doomed.clear();
        }
        let coverage = &mut self.coverage;
        if self.doomed.is_empty() {
            let worth =
                |&row: &usize| coverage.losses[row * coverage.width..][..coverage.width].iter().sum::<i64>();
            self.doomed.extend(&coverage.live_rows[self.instance.pinned.len()..]);
            self.doomed.sort_by_cached_key(worth);
            self.doomed.truncate(1 + self.saved_len / 256);
            self.doomed.reverse();
            coverage.work += (self.saved_len * (40 + coverage.width)) as u64;
        }
        let cheapest = self.doomed.pop().expect("the goal counts the pinned rows");
        coverage.drop_row(cheapest);
        self.unsaved.insert(cheapest);
    }

    fn take_step(&mut self, oracle: &mut Oracle) {
        self.step += 1;
        let (index, tuple) = self.coverage.missing.pick(&mut self.rng);
        self.target.clear();
        self.target.extend(tuple);
        self.chosen.symbols.clear();
        self.chosen.score = NO_SCORE;
        self.consider_near_rows();
        if self.chosen.symbols.is_empty() || self.rng.u32(..STEPS_BETWEEN_FAR_LOOKS) == 0 {
            self.consider_random_rows();
        }
        if self.chosen.symbols.is_empty() && self.rng.u32(..8) == 0 {
            self.ask_oracle(oracle);
        }
        if self.chosen.score <= 0 {
            self.coverage.raise_weight(index);
        }
        let Move { row, ref symbols, .. } = self.chosen;
        self.coverage.change(row, symbols);
        self.unsaved.insert(row);
        let rest = self.step + 1 + self.rng.u64(..=LONGEST_REST);
        for &symbol in symbols {
            self.resting_until[row * self.coverage.width + self.instance.symbols.column(symbol)] = rest;
        }
    }

    /// The rows that lack just one symbol of the target.
    fn consider_near_rows(&mut self) {
        let (coverage, symbols) = (&self.coverage, &self.instance.symbols);
        self.candidates.clear();
        let mut work = 60;
        for &symbol in &self.target {
            let column = symbols.column(symbol);
            for word in 0..coverage.holders.words {
                let others = self.target.iter().filter(|&&other| other != symbol);
                let mut rows =
                    others.map(|&other| coverage.holders.of(other)[word]).reduce(|a, b| a & b).unwrap_or(0);
                work += 3;
                while rows != 0 {
                    let row = word * 64 + rows.trailing_zeros() as usize;
                    rows &= rows - 1;
                    let cell = row * coverage.width + column;
                    if self.resting_until[cell] > self.step {
                        continue;
                    }
                    let cells = coverage.row(row);
                    let mut score = -coverage.losses[cell];
                    for (index, tuple) in coverage.missing.with(symbol) {
                        let held =
                            |&other: &Symbol| (other == symbol) | (cells[symbols.column(other)] == other);
                        let completed = tuple.iter().fold(true, |all, other| all & held(other));
                        score += i64::from(completed) * i64::from(coverage.weights[index]);
                    }
                    work += 10 + 5 * coverage.missing.with(symbol).len() as u64;
                    // The low bits break ties at random.
                    self.candidates.push((score << 16 | i64::from(self.rng.u16(..)), row, symbol));
                }
            }
        }
        self.coverage.work += work;
        // Repairs seldom improve a score, so the best candidate that needs none ends the look.
        while let Some(best) = (0..self.candidates.len()).max_by_key(|&i| self.candidates[i].0) {
            let (key, row, symbol) = self.candidates.swap_remove(best);
            let score = key >> 16;
            self.coverage.work += self.candidates.len() as u64;
            if score <= self.chosen.score {
                break;
            }
            let column = self.instance.symbols.column(symbol);
            if self.instance.rules.is_constrained(column) {
                self.consider_row(row, score + self.coverage.losses[row * self.coverage.width + column]);
            } else {
                (self.chosen.score, self.chosen.row) = (score, row);
                self.chosen.symbols.clear();
                self.chosen.symbols.push(symbol);
            }
        }
    }

    fn consider_random_rows(&mut self) {
        let (count, start) =
            (self.coverage.live_rows.len(), below(self.coverage.live_rows.len(), &mut self.rng));
        for position in start..start + count.min(32) {
            self.consider_row(self.coverage.live_rows[position % count], PINNED / 4);
        }
    }

    /// Scores writing the target into a row, with whatever else the rules then demand.
    fn consider_row(&mut self, row: usize, expected_gain: i64) {
        let (coverage, symbols) = (&mut self.coverage, &self.instance.symbols);
        let span = row * coverage.width..(row + 1) * coverage.width;
        let (cells, losses) = (&mut coverage.cells[span.clone()], &coverage.losses[span.clone()]);
        let allowance = (2 * (expected_gain - self.chosen.score)).min(PINNED / 2);
        let valid = self.repair.force(cells, &self.target, losses, allowance, &mut self.rng);
        let (changes, resting) = (&self.repair.changes, &self.resting_until[span]);
        if valid && changes.iter().all(|change| resting[change.column] <= self.step) {
            let mut score = -changes.iter().map(|change| losses[change.column]).sum::<i64>();
            // Taking the changes back one by one counts each gained tuple once.
            for change in changes {
                for (index, tuple) in coverage.missing.with(change.new) {
                    if tuple.iter().all(|&symbol| cells[symbols.column(symbol)] == symbol) {
                        score += i64::from(coverage.weights[index]);
                    }
                }
                coverage.work += 10 + 5 * coverage.missing.with(change.new).len() as u64;
                cells[change.column] = change.old;
            }
            score += self.counted_twice();
            if score > self.chosen.score {
                (self.chosen.score, self.chosen.row) = (score, row);
                self.chosen.symbols.clear();
                self.chosen.symbols.extend(self.repair.changes.iter().map(|change| change.new));
            }
        } else {
            self.repair.undo(cells);
        }
        self.coverage.work += 30;
    }

    /// The weight of the pairs that are lost through both of their cells. At higher strengths the excess is
    /// dear to find and small beside the rest.
    fn counted_twice(&mut self) -> i64 {
        let (coverage, changes) = (&mut self.coverage, &self.repair.changes);
        let [layer] = &self.instance.layers[..] else { return 0 };
        if layer.strength != 2 || layer.columns.len() < coverage.width {
            return 0;
        }
        let mut weight = 0;
        for (position, first) in changes.iter().enumerate() {
            for second in &changes[..position] {
                let shared = coverage.holders.of(first.old).iter().zip(coverage.holders.of(second.old));
                if shared.map(|(a, b)| (a & b).count_ones()).sum::<u32>() == 1 {
                    let pair = [first.old.min(second.old), first.old.max(second.old)];
                    weight += i64::from(coverage.weights[layer.index(&pair)]);
                }
            }
            coverage.work += (position * (3 + 2 * coverage.holders.words)) as u64;
        }
        weight
    }

    /// The last resort, for rules that quick repairs cannot satisfy.
    fn ask_oracle(&mut self, oracle: &mut Oracle) {
        let unpinned = &self.coverage.live_rows[self.instance.pinned.len()..];
        if unpinned.is_empty() {
            return;
        }
        let row = unpinned[below(unpinned.len(), &mut self.rng)];
        let old = self.coverage.row(row);
        let mut new = old.to_vec();
        self.target.iter().for_each(|&symbol| new[self.instance.symbols.column(symbol)] = symbol);
        let work = oracle.work();
        assert!(self.instance.mend(oracle, &mut new, &self.target), "missing tuples are possible");
        let symbols = new.into_iter().zip(old).filter(|(new, old)| new != *old).map(|(new, _)| new).collect();
        self.chosen = Move { score: 0, row, symbols };
        self.coverage.work += 1000 + 60 * (oracle.work() - work);
    }
}
