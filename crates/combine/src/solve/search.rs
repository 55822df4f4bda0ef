//! Local search: drop the row that is worth least, then change cells until nothing is missing again.
//!
//! Each step takes a missing tuple and writes it into the row where that costs least. Tuples that keep going
//! missing gain weight, which pushes the search out of local minima and teaches it which ones are hard.

use fastrand::Rng;

use super::coverage::{Coverage, PINNED};
use super::instance::{Array, Instance};
use crate::budget::Budget;
use crate::oracle::Oracle;
use crate::random::below;
use crate::rules::Repair;
use crate::tuples::Symbol;

pub fn knob(name: &str, default: i64) -> i64 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

pub struct Search<'a> {
    instance: &'a Instance,
    /// The smallest complete array so far.
    pub best: Array,
    coverage: Coverage<'a>,
    repair: Repair<'a>,
    rng: Rng,
    step: u64,
    /// For each cell, the step until which it is left alone.
    resting_until: Vec<u64>,
    target: Vec<Symbol>,
    candidates: Vec<(i64, usize, Symbol)>,
    chosen: Move,
    added_weight: u64,
    k: [i64; 8],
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
        let base = knob("BASE", 1) as u16;
        let coverage =
            Coverage::new(instance, &rows, wanted.iter().map(|&wanted| base * u16::from(wanted)).collect());
        Self {
            instance,
            resting_until: vec![0; coverage.cells.len()],
            best: rows,
            coverage,
            repair: Repair::new(&instance.rules),
            rng,
            step: 0,
            target: Vec::new(),
            candidates: Vec::new(),
            chosen: Move::default(),
            added_weight: 0,
            k: [
                knob("MODE", 0),
                knob("TEN", 3),
                knob("FAR", 20),
                knob("FADE", 1000000),
                knob("WALK", 0),
                knob("X", 0),
                knob("Y", 0),
                0,
            ],
        }
    }

    /// Goes on until the budget is spent or the array has only `goal` rows.
    pub fn run(&mut self, goal: usize, oracle: &mut Oracle, budget: &mut Budget) {
        loop {
            if self.coverage.missing.len() == 0 {
                if self.coverage.live_rows.len() < self.best.len() {
                    self.best = self.coverage.rows();
                    if std::env::var("TRACE").is_ok() {
                        eprintln!("{} step {} left {}", self.best.len(), self.step, budget.left() / 1000000);
                    }
                }
                if self.best.len() <= goal {
                    return;
                }
                self.drop_cheapest_row();
            } else {
                self.take_step(oracle);
            }
            let work = std::mem::take(&mut self.coverage.work) + std::mem::take(&mut self.repair.work);
            if !budget.spend(work) {
                if std::env::var("TRACE").is_ok() {
                    eprintln!(
                        "end {} step {} missing {}",
                        self.best.len(),
                        self.step,
                        self.coverage.missing.len()
                    );
                }
                return;
            }
        }
    }

    fn drop_cheapest_row(&mut self) {
        let coverage = &mut self.coverage;
        // Sets of rows span dropped rows too, so they are packed once that saves a tenth of their words.
        if self.best.len().div_ceil(64) * 10 <= coverage.holders.words * 9 {
            *coverage = Coverage::new(self.instance, &self.best, std::mem::take(&mut coverage.weights));
            self.resting_until.fill(0);
        }
        let worth =
            |&row: &usize| coverage.losses[row * coverage.width..][..coverage.width].iter().sum::<i64>();
        let droppable = coverage.live_rows[self.instance.pinned.len()..].iter().copied();
        let cheapest = droppable.min_by_key(worth).expect("the goal counts the pinned rows");
        coverage.work += (coverage.live_rows.len() * (30 + coverage.width)) as u64;
        coverage.drop_row(cheapest);
    }

    fn take_step(&mut self, oracle: &mut Oracle) {
        self.step += 1;
        let (index, tuple) = self.coverage.missing.pick(&mut self.rng);
        self.target.clear();
        self.target.extend(tuple);
        self.chosen.symbols.clear();
        self.chosen.score = NO_SCORE;
        self.consider_near_rows();
        if self.chosen.symbols.is_empty() || self.rng.u32(..1000) < self.k[2] as u32 {
            self.consider_random_rows();
        }
        if self.chosen.symbols.is_empty() && self.rng.u32(..8) == 0 {
            self.ask_oracle(oracle);
        }
        let mode = self.k[0];
        let score = self.chosen.score;
        if mode == 1 && score < 0 || mode == 3 && score <= 0 {
            self.add_weight(index, 1);
            if score < 0 && self.rng.u32(..1000) >= self.k[4] as u32 {
                return;
            }
        }
        if mode == 4 && score < 0 {
            let d = if score == NO_SCORE { 1 } else { 1 + (-score) / self.k[5].max(1) };
            self.add_weight(index, d.min(1000) as u16);
            if d + score < 0 {
                return;
            }
        }
        if mode == 0 && score <= 0 {
            self.add_weight(index, 1);
        }
        let Move { row, ref symbols, .. } = self.chosen;
        self.coverage.change(row, symbols);
        let rest = self.step + 1 + self.rng.u64(..=self.k[1] as u64);
        for &symbol in symbols {
            self.resting_until[row * self.coverage.width + self.instance.symbols.column(symbol)] = rest;
        }
        if mode == 2 && score <= 0 {
            let all: Vec<_> = self.coverage.missing.indices().collect();
            for index in all {
                self.add_weight(index, 1);
            }
        }
    }

    fn add_weight(&mut self, index: usize, amount: u16) {
        self.coverage.weights[index] += amount;
        self.added_weight += u64::from(amount);
        if self.coverage.weights[index] > 60_000
            || self.added_weight > self.k[3] as u64 * self.coverage.cells.len() as u64
        {
            self.added_weight = 0;
            self.coverage.halve_weights();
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
                    // The low bits break ties: at random, or for the cell that has rested longest.
                    let tie = if self.k[6] == 0 {
                        i64::from(self.rng.u16(..))
                    } else {
                        (self.step - self.resting_until[cell]).min(65535) as i64
                    };
                    self.candidates.push((score << 16 | tie, row, symbol));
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
