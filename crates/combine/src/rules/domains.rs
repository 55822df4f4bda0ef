//! The symbols still possible while a row is being filled, narrowed by unit propagation.

use super::{Literal, Rules};
use crate::tuples::Symbol;

pub struct Domains<'a> {
    rules: &'a Rules,
    possible: Vec<u64>,
    /// Words of `possible` with their earlier contents.
    trail: Vec<(usize, u64)>,
    narrowed: Vec<usize>,
    results: Vec<bool>,
}

impl<'a> Domains<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let possible = vec![u64::MAX; rules.symbols.len().div_ceil(64)];
        Self { rules, possible, trail: Vec::new(), narrowed: Vec::new(), results: Vec::new() }
    }

    pub fn is_possible(&self, symbol: Symbol) -> bool {
        self.possible[symbol as usize / 64] >> (symbol % 64) & 1 != 0
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo_to(&mut self, mark: usize) {
        for (word, earlier) in self.trail.drain(mark..).rev() {
            self.possible[word] = earlier;
        }
    }

    /// Puts the symbol in the row, or changes nothing if that is seen to break a rule.
    pub fn assign(&mut self, symbol: Symbol) -> bool {
        if !self.is_possible(symbol) {
            return false;
        }
        let mark = self.mark();
        let only = |word| if word == symbol as usize / 64 { 1 << (symbol % 64) } else { 0 };
        self.narrow(self.rules.symbols.column(symbol), only);
        let consistent = self.propagate();
        if !consistent {
            self.narrowed.clear();
            self.undo_to(mark);
        }
        consistent
    }

    fn propagate(&mut self) -> bool {
        let rules = self.rules;
        while let Some(column) = self.narrowed.pop() {
            let only = self.only_symbol(column);
            for &clause in
                only.map_or(&rules.clauses_of_column[column], |symbol| &rules.threatened_by[symbol])
            {
                let mut open = rules.clause(clause).iter().filter(|&&literal| self.may_hold(literal));
                match (open.next(), open.next()) {
                    (None, _) => return false,
                    (Some(&last), None) => self.narrow(last.column, |word| rules.mask(last, word)),
                    _ => {}
                }
            }
            for &circuit in &rules.circuits_of_column[column] {
                let mut results = std::mem::take(&mut self.results);
                let may_hold = rules.circuits[circuit].holds(&mut results, |literal| self.may_hold(literal));
                self.results = results;
                if !may_hold {
                    return false;
                }
            }
        }
        true
    }

    fn only_symbol(&self, column: usize) -> Option<usize> {
        let left = |word| (word, self.possible[word] & self.rules.mask(self.rules.whole[column], word));
        let mut words = self.rules.words(column).map(left).filter(|&(_, bits)| bits != 0);
        let (word, bits) = words.next()?;
        (bits.is_power_of_two() && words.next().is_none()).then(|| word * 64 + bits.trailing_zeros() as usize)
    }

    fn may_hold(&self, literal: Literal) -> bool {
        self.rules.words(literal.column).any(|word| self.possible[word] & self.rules.mask(literal, word) != 0)
    }

    fn narrow(&mut self, column: usize, kept: impl Fn(usize) -> u64) {
        let mark = self.mark();
        for word in self.rules.words(column) {
            let lost = self.possible[word] & self.rules.mask(self.rules.whole[column], word) & !kept(word);
            if lost != 0 {
                self.trail.push((word, self.possible[word]));
                self.possible[word] ^= lost;
            }
        }
        if self.mark() > mark && !self.narrowed.contains(&column) {
            self.narrowed.push(column);
        }
    }
}
