//! An array under repair, with what each of its cells is worth kept up to date.
//!
//! A row is always valid, or a valid row with some cells emptied. So every tuple that goes missing is
//! possible, and the search never has to ask.

use super::census::{Census, Event, Holders, NOBODY, Probe};
use super::instance::{Array, Instance};
use super::missing::Missing;
use crate::tuples::Symbol;

const EMPTY: Symbol = Symbol::MAX;
/// The loss of a pinned cell: more than any gain, and small enough to be summed.
pub const PINNED: i64 = 1 << 40;

pub struct Coverage<'a> {
    instance: &'a Instance,
    pub width: usize,
    /// Row by row. Dropped rows keep their place.
    pub cells: Vec<Symbol>,
    /// For each cell, the weight of the tuples through it that no other row holds.
    pub losses: Vec<i64>,
    /// For each tuple; 0 if it is not wanted. Only a missing tuple's weight may change.
    pub weights: Vec<u16>,
    pub live_rows: Vec<usize>,
    pub holders: Holders,
    pub missing: Missing,
    pub work: u64,
    census: Census,
    others: Vec<Symbol>,
}

impl<'a> Coverage<'a> {
    /// `rows` must hold every tuple that has a weight.
    pub fn new(instance: &'a Instance, rows: &Array, weights: Vec<u16>) -> Self {
        let strength = instance.layers.iter().map(|layer| layer.strength).max().unwrap_or(1);
        let width = instance.columns();
        let mut coverage = Self {
            instance,
            width,
            cells: rows.concat(),
            losses: vec![0; rows.len() * width],
            weights,
            live_rows: (0..rows.len()).collect(),
            holders: Holders::new(instance.symbols.len(), rows.len()),
            missing: Missing::new(instance.symbols.len(), strength),
            work: 0,
            census: Census::new(instance, rows.len()),
            others: Vec::new(),
        };
        for (row, symbols) in rows.iter().enumerate() {
            symbols.iter().for_each(|&symbol| coverage.holders.toggle(symbol, row));
        }
        if coverage.census.keeps_tallies() {
            coverage.scan_all(Event::Enters);
        }
        coverage.recount_losses();
        coverage
    }

    pub fn row(&self, row: usize) -> &[Symbol] {
        &self.cells[row * self.width..][..self.width]
    }

    pub fn rows(&self) -> Array {
        self.live_rows.iter().map(|&row| self.row(row).to_vec()).collect()
    }

    /// Puts symbols into a row, which must be valid afterwards.
    pub fn change(&mut self, row: usize, symbols: &[Symbol]) {
        let all = &self.instance.symbols;
        symbols.iter().for_each(|&symbol| self.empty(row, all.column(symbol)));
        for &symbol in symbols {
            self.cells[row * self.width + all.column(symbol)] = symbol;
            self.holders.toggle(symbol, row);
            self.scan(row, all.column(symbol), self.width, Event::Enters);
        }
    }

    pub fn drop_row(&mut self, row: usize) {
        (0..self.width).for_each(|column| self.empty(row, column));
        self.live_rows.retain(|&live| live != row);
    }

    /// For a missing tuple. When its weight reaches the ceiling, all weights fade.
    pub fn raise_weight(&mut self, index: usize) {
        self.weights[index] += 1;
        if self.weights[index] == u16::MAX {
            self.weights.iter_mut().for_each(|weight| *weight = weight.div_ceil(2));
            self.work += self.weights.len() as u64 / 8;
            self.recount_losses();
        }
    }

    fn recount_losses(&mut self) {
        self.losses.fill(0);
        self.scan_all(Event::Stays);
        for (row, pinned) in self.instance.pinned.iter().enumerate() {
            for &symbol in pinned {
                self.losses[row * self.width + self.instance.symbols.column(symbol)] += PINNED;
            }
        }
    }

    /// Meets each tuple of each row once. Only [`Event::Stays`] books losses here.
    fn scan_all(&mut self, event: Event) {
        for position in 0..self.live_rows.len() {
            (0..self.width).for_each(|column| self.scan(self.live_rows[position], column, column, event));
        }
    }

    fn empty(&mut self, row: usize, column: usize) {
        self.scan(row, column, self.width, Event::Leaves);
        let symbol = std::mem::replace(&mut self.cells[row * self.width + column], EMPTY);
        self.holders.toggle(symbol, row);
    }

    /// Books the event for the tuples that the cell forms with the row's cells before column `end`.
    fn scan(&mut self, row: usize, column: usize, end: usize, event: Event) {
        let instance = self.instance;
        for layer in &instance.layers {
            let cells = &self.cells[row * self.width..][..self.width];
            self.others.clear();
            if layer.columns.len() == self.width {
                self.others.extend_from_slice(&cells[..column]);
                self.others.extend_from_slice(cells.get(column + 1..end).unwrap_or_default());
            } else if layer.contains(column) {
                self.others
                    .extend(layer.columns.iter().filter(|&&c| c != column && c < end).map(|&c| cells[c]));
            } else {
                continue;
            }
            if self.others.iter().fold(false, |any, &symbol| any | (symbol == EMPTY)) {
                self.others.retain(|&symbol| symbol != EMPTY);
            }
            let probe = Probe { layer, row, symbol: cells[column], others: &self.others, event };
            self.work += 30 + self.census.scan(probe, &self.holders);
            if event == Event::Stays || end == self.width {
                self.book(row, layer.strength, event);
            }
        }
    }

    fn book(&mut self, row: usize, strength: usize, event: Event) {
        let found = &self.census.found;
        self.work += (found.tuples.len() * (6 + 3 * strength)) as u64;
        for (&(index, owner), tuple) in found.tuples.iter().zip(found.symbols.chunks_exact(strength)) {
            let weight = i64::from(self.weights[index]);
            if weight == 0 {
                continue;
            }
            let (sole_holder, change) = match (event, owner) {
                (Event::Stays, NOBODY) => (row, weight),
                (Event::Stays, _) => continue,
                (Event::Enters, NOBODY) => {
                    self.missing.remove(index, tuple);
                    (row, weight)
                }
                (Event::Leaves, NOBODY) => {
                    self.missing.insert(index, tuple);
                    (row, -weight)
                }
                (Event::Enters, other) => (other as usize, -weight),
                (Event::Leaves, other) => (other as usize, weight),
            };
            let losses = &mut self.losses[sole_holder * self.width..][..self.width];
            tuple.iter().for_each(|&symbol| losses[self.instance.symbols.column(symbol)] += change);
        }
    }
}
