//! Constraints in the form that the inner loops need: quick to test on a whole or a partial row.
//!
//! Nothing here is complete. Where propagation or repair gives up, callers ask the SAT oracle.

mod cnf;
mod domains;
mod repair;

use std::ops::Range;

use fixedbitset::FixedBitSet;

pub use domains::Domains;
pub use repair::Repair;

use crate::logic::{Gate, Logic, Node, NodeId};
use crate::tuples::{Symbol, Symbols};

/// "The column holds one of these symbols". The set's words line up with those of a set of all symbols.
#[derive(Clone, Copy)]
struct Literal {
    column: usize,
    /// Where word 0 of the set would be in `Rules::masks`; it may wrap, as only the column's words exist.
    origin: usize,
}

enum Step {
    Test(Literal),
    /// Combines the results of earlier steps.
    Gate(Gate, Vec<usize>),
}

/// A condition that would need too many clauses. Its last step gives the answer.
struct Circuit {
    steps: Vec<Step>,
    columns: Vec<usize>,
}

impl Circuit {
    fn holds(&self, results: &mut Vec<bool>, test: impl Fn(Literal) -> bool) -> bool {
        results.clear();
        for step in &self.steps {
            results.push(match step {
                Step::Test(literal) => test(*literal),
                Step::Gate(Gate::And, inputs) => inputs.iter().all(|&input| results[input]),
                Step::Gate(Gate::Or, inputs) => inputs.iter().any(|&input| results[input]),
            });
        }
        results[results.len() - 1]
    }
}

pub struct Rules {
    symbols: Symbols,
    masks: Vec<u64>,
    literals: Vec<Literal>,
    clauses: Vec<Range<usize>>,
    circuits: Vec<Circuit>,
    /// For each column, the literal that all its symbols satisfy.
    whole: Vec<Literal>,
    clauses_of_column: Vec<Vec<u32>>,
    circuits_of_column: Vec<Vec<usize>>,
    /// For each symbol, the clauses that name its column and that it does not satisfy.
    threatened_by: Vec<Vec<u32>>,
}

impl Rules {
    pub fn new(symbols: &Symbols, logic: &Logic, required: &[NodeId]) -> Self {
        let mut rules = Self {
            symbols: symbols.clone(),
            masks: Vec::new(),
            literals: Vec::new(),
            clauses: Vec::new(),
            circuits: Vec::new(),
            whole: Vec::new(),
            clauses_of_column: vec![Vec::new(); symbols.columns()],
            circuits_of_column: vec![Vec::new(); symbols.columns()],
            threatened_by: vec![Vec::new(); symbols.len()],
        };
        for column in 0..symbols.columns() {
            let whole = rules.literal(column, &(0..symbols.size(column)).collect());
            rules.whole.push(whole);
        }
        for root in logic.conjuncts(required) {
            match cnf::clauses(logic, root) {
                Some(clauses) => clauses.iter().for_each(|clause| rules.add_clause(clause)),
                None => rules.add_circuit(logic, root),
            }
        }
        rules
    }

    pub fn is_constrained(&self, column: usize) -> bool {
        !self.clauses_of_column[column].is_empty() || !self.circuits_of_column[column].is_empty()
    }

    fn add_clause(&mut self, clause: &cnf::Clause) {
        let (id, start) = (self.clauses.len() as u32, self.literals.len());
        for (&column, set) in clause {
            let literal = self.literal(column, set);
            self.literals.push(literal);
            self.clauses_of_column[column].push(id);
            for value in set.zeroes() {
                self.threatened_by[self.symbols.symbol(column, value as u32) as usize].push(id);
            }
        }
        self.clauses.push(start..self.literals.len());
    }

    fn add_circuit(&mut self, logic: &Logic, root: NodeId) {
        let nodes = logic.reachable(&[root]);
        let mut circuit = Circuit { steps: Vec::new(), columns: Vec::new() };
        for &id in &nodes {
            circuit.steps.push(match logic.node(id) {
                Node::In(column, set) => {
                    circuit.columns.push(*column);
                    Step::Test(self.literal(*column, set))
                }
                Node::Gate(gate, children) => Step::Gate(
                    *gate,
                    children.iter().map(|child| nodes.partition_point(|id| id < child)).collect(),
                ),
            });
        }
        circuit.columns.sort_unstable();
        circuit.columns.dedup();
        circuit.columns.iter().for_each(|&column| self.circuits_of_column[column].push(self.circuits.len()));
        self.circuits.push(circuit);
    }

    fn literal(&mut self, column: usize, values: &FixedBitSet) -> Literal {
        let words = self.words(column);
        let origin = self.masks.len().wrapping_sub(words.start);
        self.masks.resize(self.masks.len() + words.len(), 0);
        for value in values.ones() {
            let symbol = self.symbols.symbol(column, value as u32) as usize;
            self.masks[origin.wrapping_add(symbol / 64)] |= 1 << (symbol % 64);
        }
        Literal { column, origin }
    }

    fn words(&self, column: usize) -> Range<usize> {
        let symbols = self.symbols.of(column);
        symbols.start as usize / 64..(symbols.end as usize).div_ceil(64)
    }

    fn mask(&self, literal: Literal, word: usize) -> u64 {
        self.masks[literal.origin.wrapping_add(word)]
    }

    fn admits(&self, literal: Literal, symbol: Symbol) -> bool {
        self.mask(literal, symbol as usize / 64) >> (symbol % 64) & 1 != 0
    }

    fn clause(&self, id: u32) -> &[Literal] {
        &self.literals[self.clauses[id as usize].clone()]
    }
}
