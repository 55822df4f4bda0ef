//! Expressions over unknown bit strings, shared so that equal expressions have equal numbers.

mod print;
mod simplify;

use std::rc::Rc;

use casewright_ir::{Binary, Unary, mask};
use rustc_hash::FxHashMap;

use crate::fact::Fact;
pub use print::Printer;

/// Operands always have lower numbers than the terms built from them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u128),
    /// It takes only values that fit its fact.
    Variable(u32),
    /// Never a truncation, which is an `Extract`.
    Unary(Unary, Term),
    Binary(Binary, Term, Term),
    /// The bits from this one upwards.
    Extract(Term, u8),
    /// The high part, then the low part.
    Concat(Term, Term),
    Select(Term, Term, Term),
    /// An entry of a table of constants. An index past the end gives the last entry.
    Lookup(u32, Term),
}

/// Values for variables.
pub type Model = FxHashMap<Term, u128>;

#[derive(Default)]
pub struct Terms {
    nodes: Vec<Node>,
    facts: Vec<Fact>,
    known: FxHashMap<(Node, u8), Term>,
    named: FxHashMap<(usize, Fact), Term>,
    tables: Vec<Rc<[u128]>>,
    known_tables: FxHashMap<Rc<[u128]>, u32>,
}

impl Term {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Node {
    pub fn operands(self) -> impl Iterator<Item = Term> {
        let operands = match self {
            Self::Constant(_) | Self::Variable(_) => [None; 3],
            Self::Unary(_, a) | Self::Extract(a, _) | Self::Lookup(_, a) => [Some(a), None, None],
            Self::Binary(_, a, b) | Self::Concat(a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) => [Some(a), Some(b), Some(c)],
        };
        operands.into_iter().flatten()
    }
}

impl Terms {
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    pub fn node(&self, term: Term) -> Node {
        self.nodes[term.index()]
    }

    pub fn fact(&self, term: Term) -> &Fact {
        &self.facts[term.index()]
    }

    pub fn bits(&self, term: Term) -> u8 {
        self.fact(term).bits
    }

    pub fn table(&self, table: u32) -> &[u128] {
        &self.tables[table as usize]
    }

    pub fn value(&self, term: Term) -> Option<u128> {
        if let Node::Constant(raw) = self.node(term) { Some(raw) } else { None }
    }

    pub fn constant(&mut self, raw: u128, bits: u8) -> Term {
        let raw = raw & mask(bits);
        self.intern(Node::Constant(raw), bits, |_| Fact::exactly(raw, bits))
    }

    pub fn truth(&mut self, holds: bool) -> Term {
        self.constant(holds.into(), 1)
    }

    /// A variable unlike any other.
    pub fn fresh(&mut self, fact: Fact) -> Term {
        self.intern(Node::Variable(self.nodes.len() as u32), fact.bits, |_| fact)
    }

    /// The same variable whenever it is asked for alike, so that runs on like tests share terms.
    pub fn numbered(&mut self, number: usize, fact: Fact) -> Term {
        if let Some(&term) = self.named.get(&(number, fact)) {
            return term;
        }
        let term = self.fresh(fact);
        self.named.insert((number, fact), term);
        term
    }

    pub fn lookup(&mut self, entries: &[u128], index: Term, bits: u8) -> Term {
        if let Some(at) = self.value(index) {
            return self.constant(entries[at.min(entries.len() as u128 - 1) as usize], bits);
        }
        let table = self.known_tables.get(entries).copied().unwrap_or_else(|| {
            self.tables.push(entries.into());
            let table = self.tables.len() - 1;
            self.known_tables.insert(self.tables[table].clone(), table as u32);
            table as u32
        });
        self.intern(Node::Lookup(table, index), bits, |_| {
            let facts = entries.iter().map(|&entry| Fact::exactly(entry, bits));
            facts.reduce(|a, b| a.join(&b)).unwrap_or(Fact::any(bits))
        })
    }

    /// A term whose fact leaves one value becomes that constant.
    fn intern(&mut self, node: Node, bits: u8, fact: impl FnOnce(&Self) -> Fact) -> Term {
        if let Some(&term) = self.known.get(&(node, bits)) {
            return term;
        }
        let fact = fact(self);
        if let Some(raw) = fact.constant().filter(|_| !matches!(node, Node::Constant(_))) {
            return self.constant(raw, bits);
        }
        let term = Term(self.nodes.len() as u32);
        self.nodes.push(node);
        self.facts.push(fact);
        self.known.insert((node, bits), term);
        term
    }

    /// The term's value, given `operand(n)` for its nth operand, or a variable's own for 0.
    #[inline]
    pub fn compute(&self, term: Term, operand: impl Fn(usize) -> u128) -> u128 {
        match self.node(term) {
            Node::Constant(raw) => raw,
            Node::Variable(_) => operand(0),
            Node::Unary(op, a) => op.apply(operand(0), self.bits(a), self.bits(term)),
            Node::Binary(op, a, _) => op.apply(operand(0), operand(1), self.bits(a)),
            Node::Extract(_, low) => operand(0) >> low & mask(self.bits(term)),
            Node::Concat(_, low) => operand(0) << self.bits(low) | operand(1),
            Node::Select(..) => operand(if operand(0) != 0 { 1 } else { 2 }),
            Node::Lookup(table, _) => {
                let entries = self.table(table);
                entries[operand(0).min(entries.len() as u128 - 1) as usize]
            }
        }
    }

    /// Every term that the roots are built from, operands first, without looking inside `known` ones.
    pub fn cone(&self, roots: &[Term], known: impl Fn(Term) -> bool) -> Vec<Term> {
        let mut seen = vec![0u64; self.count() / 64 + 1];
        let (mut found, mut waiting) = (Vec::new(), roots.to_vec());
        while let Some(term) = waiting.pop() {
            let (word, bit) = (&mut seen[term.index() / 64], 1 << (term.index() % 64));
            if *word & bit == 0 && !known(term) {
                *word |= bit;
                found.push(term);
                waiting.extend(self.node(term).operands());
            }
        }
        found.sort_unstable();
        found
    }
}
