//! Values, and the variables that live only during the call.
//!
//! Whatever is not known here becomes a variable of its own. No proof can rest on such a value.

use std::collections::BTreeMap;

use super::outside::SYMBOLS;
use crate::fact::Fact;
use crate::term::{Term, Terms};

#[derive(Clone, Copy, PartialEq)]
pub struct Val {
    pub term: Term,
    pub home: Home,
}

/// What an address is known to point into.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Unknown,
    Local(u32),
    /// One of the module's globals.
    Global(usize),
}

impl Val {
    pub fn plain(term: Term) -> Self {
        Self { term, home: Home::Unknown }
    }

    /// The value once its home is forgotten. What is done through a local's address can then no
    /// longer be followed, so it must not look the same in both versions.
    pub fn escaped(self, terms: &mut Terms) -> Term {
        match self.home {
            Home::Local(_) => terms.fresh(Fact::any(terms.bits(self.term))),
            _ => self.term,
        }
    }

    /// Whether it is the address of a global or a function, or lies within one.
    pub fn is_symbol(self, terms: &Terms) -> bool {
        let fact = terms.fact(self.term);
        matches!(self.home, Home::Global(_))
            || fact.bits == 64 && SYMBOLS.contains(&fact.low) && SYMBOLS.contains(&fact.high)
    }

    pub fn select(terms: &mut Terms, condition: Term, yes: Self, no: Self) -> Self {
        match terms.value(condition) {
            Some(holds) => [no, yes][holds as usize],
            None if yes.home == no.home => Self { term: terms.select(condition, yes.term, no.term), ..yes },
            None => {
                let [yes, no] = [yes, no].map(|value| value.escaped(terms));
                Self::plain(terms.select(condition, yes, no))
            }
        }
    }

    fn size(self, terms: &Terms) -> usize {
        usize::from(terms.bits(self.term) / 8)
    }
}

#[derive(Clone)]
pub struct Local {
    pub size: usize,
    /// By offset. They are whole bytes, and never overlap.
    cells: BTreeMap<usize, Val>,
}

impl Local {
    pub fn new(size: usize) -> Self {
        Self { size, cells: BTreeMap::new() }
    }

    /// The size of the value that was stored at just this offset.
    pub fn size_at(&self, terms: &Terms, offset: usize) -> Option<usize> {
        self.cells.get(&offset).map(|cell| cell.size(terms))
    }

    fn cell_over(&self, terms: &Terms, offset: usize) -> Option<(usize, Val)> {
        let (&start, &cell) = self.cells.range(..=offset).next_back()?;
        (offset < start + cell.size(terms)).then_some((start, cell))
    }

    pub fn read(&self, terms: &mut Terms, offset: usize, size: usize) -> Val {
        if self.size_at(terms, offset) == Some(size) {
            return self.cells[&offset];
        }
        let (mut whole, mut at) = (None, offset);
        while at < offset + size {
            let part = match self.cell_over(terms, at) {
                Some((start, cell)) => {
                    let length = (start + cell.size(terms)).min(offset + size) - at;
                    let term = cell.escaped(terms);
                    terms.extract(term, (at - start) as u8 * 8, length as u8 * 8)
                }
                None => terms.fresh(Fact::any(8)),
            };
            at += usize::from(terms.bits(part) / 8);
            whole = Some(whole.map_or(part, |low| terms.concat(part, low)));
        }
        Val::plain(whole.expect("a value has a byte"))
    }

    pub fn write(&mut self, terms: &mut Terms, offset: usize, value: Val) {
        let end = offset + value.size(terms);
        for cut in [offset, end] {
            if let Some((start, cell)) = self.cell_over(terms, cut).filter(|&(start, _)| start < cut) {
                let parts = [(start, cut - start), (cut, start + cell.size(terms) - cut)];
                let parts = parts.map(|(at, size)| (at, self.read(terms, at, size)));
                self.cells.extend(parts);
            }
        }
        (offset + 1..end).for_each(|inner| _ = self.cells.remove(&inner));
        self.cells.insert(offset, value);
    }

    pub fn select(terms: &mut Terms, condition: Term, yes: &Self, no: &Self) -> Self {
        let mut merged = Self::new(yes.size);
        for (&offset, cell) in no.cells.iter().chain(&yes.cells) {
            let size = cell.size(terms);
            if merged.size_at(terms, offset) != Some(size) {
                let [yes, no] = [yes, no].map(|local| local.read(terms, offset, size));
                let value = Val::select(terms, condition, yes, no);
                merged.write(terms, offset, value);
            }
        }
        merged
    }
}
