//! Changing cells of a valid row so that it stays valid, at the least cost in other cells.

use fastrand::Rng;

use super::{Literal, Rules};
use crate::tuples::Symbol;

#[derive(Clone, Copy)]
pub struct Change {
    pub column: usize,
    pub old: Symbol,
    pub new: Symbol,
}

pub struct Repair<'a> {
    rules: &'a Rules,
    /// What the last call of [`Self::force`] did to the row.
    pub changes: Vec<Change>,
    pub work: u64,
    /// A column is settled, and may not change again, while its entry equals `round`.
    settled: Vec<u64>,
    round: u64,
    options: Vec<Symbol>,
    results: Vec<bool>,
}

impl<'a> Repair<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let settled = vec![0; rules.symbols.columns()];
        Self {
            rules,
            changes: Vec::new(),
            work: 0,
            settled,
            round: 0,
            options: Vec::new(),
            results: Vec::new(),
        }
    }

    /// Writes `wanted` into the row, then changes further cells until no rule is broken. Gives up once the
    /// `costs` of the changed columns pass `allowance`. Either way, [`Self::undo`] restores the row.
    pub fn force(
        &mut self,
        row: &mut [Symbol],
        wanted: &[Symbol],
        costs: &[i64],
        mut allowance: i64,
        rng: &mut Rng,
    ) -> bool {
        let rules = self.rules;
        self.round += 1;
        self.changes.clear();
        wanted.iter().for_each(|&symbol| self.settle(row, symbol));
        let mut checked = 0;
        while let Some(&Change { column, new, .. }) = self.changes.get(checked) {
            checked += 1;
            allowance -= costs[column];
            if allowance < 0 {
                return false;
            }
            self.work += 4 + 3 * rules.threatened_by[new as usize].len() as u64;
            for &clause in &rules.threatened_by[new as usize] {
                if !self.clause_holds(row, clause) {
                    self.options.clear();
                    for &literal in rules.clause(clause) {
                        self.offer(literal);
                    }
                    let Some(symbol) = self.cheapest_option(row, costs, rng) else { return false };
                    self.settle(row, symbol);
                }
            }
            for &circuit in &rules.circuits_of_column[column] {
                if !self.circuit_holds(row, circuit) && !self.mend_circuit(row, circuit, costs, rng) {
                    return false;
                }
            }
        }
        true
    }

    pub fn undo(&self, row: &mut [Symbol]) {
        self.changes.iter().for_each(|change| row[change.column] = change.old);
    }

    fn settle(&mut self, row: &mut [Symbol], new: Symbol) {
        let column = self.rules.symbols.column(new);
        self.settled[column] = self.round;
        if row[column] != new {
            self.changes.push(Change { column, old: row[column], new });
            row[column] = new;
        }
    }

    fn offer(&mut self, literal: Literal) {
        if self.settled[literal.column] != self.round {
            let rules = self.rules;
            self.options
                .extend(rules.symbols.of(literal.column).filter(|&symbol| rules.admits(literal, symbol)));
        }
    }

    /// Prefers an option that breaks nothing further, then a cheap column.
    fn cheapest_option(&mut self, row: &mut [Symbol], costs: &[i64], rng: &mut Rng) -> Option<Symbol> {
        let count = self.options.len();
        if count <= 1 {
            return self.options.first().copied();
        }
        let start = rng.u32(..count as u32) as usize;
        let mut best = ((true, i64::MAX), 0);
        for &symbol in self.options[start..].iter().chain(&self.options[..start]) {
            let column = self.rules.symbols.column(symbol);
            if (false, costs[column]) < best.0 {
                let old = std::mem::replace(&mut row[column], symbol);
                let threatened = &self.rules.threatened_by[symbol as usize];
                let breaks = threatened.iter().any(|&clause| !self.clause_holds(row, clause));
                self.work += 2 * threatened.len() as u64;
                row[column] = old;
                if (breaks, costs[column]) < best.0 {
                    best = ((breaks, costs[column]), symbol);
                }
            }
        }
        self.work += 4 * count as u64;
        Some(best.1)
    }

    /// Tries a few single changes, those of cheap columns first.
    fn mend_circuit(&mut self, row: &mut [Symbol], circuit: usize, costs: &[i64], rng: &mut Rng) -> bool {
        const MOST_TRIALS: usize = 12;
        let rules = self.rules;
        self.options.clear();
        rules.circuits[circuit].columns.iter().for_each(|&column| self.offer(rules.whole[column]));
        self.options.retain(|&symbol| row[rules.symbols.column(symbol)] != symbol);
        crate::random::shuffle(&mut self.options, rng);
        self.options.truncate(MOST_TRIALS);
        self.options.sort_by_key(|&symbol| costs[rules.symbols.column(symbol)]);
        for trial in 0..self.options.len() {
            let symbol = self.options[trial];
            let column = rules.symbols.column(symbol);
            let old = std::mem::replace(&mut row[column], symbol);
            let mended = self.circuit_holds(row, circuit);
            row[column] = old;
            if mended {
                self.settle(row, symbol);
                return true;
            }
        }
        false
    }

    fn clause_holds(&self, row: &[Symbol], clause: u32) -> bool {
        self.rules.clause(clause).iter().any(|&literal| self.rules.admits(literal, row[literal.column]))
    }

    fn circuit_holds(&mut self, row: &[Symbol], circuit: usize) -> bool {
        let (rules, circuit) = (self.rules, &self.rules.circuits[circuit]);
        self.work += 6 * circuit.steps.len() as u64;
        circuit.holds(&mut self.results, |literal| rules.admits(literal, row[literal.column]))
    }
}
