//! A problem compiled into symbols, numbered tuples and quick rules.

use super::Problem;
use crate::model::Row;
use crate::oracle::{Oracle, cells_of};
use crate::rules::{Domains, Rules};
use crate::tuples::{Layer, Subsets, Symbol, Symbols};

/// Rows of symbols.
pub type Array = Vec<Vec<Symbol>>;

pub struct Instance {
    pub problem: Problem,
    pub symbols: Symbols,
    pub layers: Vec<Layer>,
    pub rules: Rules,
    pub pinned: Array,
}

impl Instance {
    pub fn new(problem: Problem) -> Self {
        let symbols = Symbols::new(&problem.sizes);
        let mut layers: Vec<Layer> = Vec::new();
        for group in &problem.groups {
            let offset = layers.last().map_or(0, |layer| layer.offset + layer.len);
            layers.push(Layer::new(&symbols, group.columns.clone(), group.strength, offset));
        }
        let rules = Rules::new(&symbols, &problem.logic, &problem.required);
        let pinned = problem.pinned.iter().map(|row| symbols.symbols(&cells_of(row))).collect();
        Self { problem, symbols, layers, rules, pinned }
    }

    pub fn columns(&self) -> usize {
        self.symbols.columns()
    }

    pub fn tuple_count(&self) -> usize {
        self.layers.iter().map(|layer| layer.len).sum()
    }

    pub fn layer_of(&self, index: usize) -> &Layer {
        &self.layers[self.layers.partition_point(|layer| layer.offset <= index) - 1]
    }

    pub fn values(&self, row: &[Symbol]) -> Row {
        row.iter().map(|&symbol| self.symbols.cell(symbol).1).collect()
    }

    /// Makes the row valid and keeps the `fixed` symbols, which it holds.
    pub fn mend(&self, oracle: &mut Oracle, row: &mut [Symbol], fixed: &[Symbol]) -> bool {
        let mut values = self.values(row);
        let mended = oracle.mend(&mut values, &self.symbols.cells(fixed));
        row.copy_from_slice(&self.symbols.symbols(&cells_of(&values)));
        mended
    }

    /// 1 for each tuple to cover and 0 for the others. An impossible tuple still has 1 if unit propagation
    /// cannot tell; the greedy start settles those.
    pub fn wanted(&self) -> Vec<u8> {
        let mut wanted = vec![1; self.tuple_count()];
        for (layer, group) in self.layers.iter().zip(&self.problem.groups) {
            if layer.columns.iter().any(|&column| self.rules.is_constrained(column)) {
                self.drop_contradictions(layer, &mut wanted);
            }
            if !group.apart.is_empty() {
                self.drop_kept_apart(layer, &group.apart, &mut wanted);
            }
            for row in &self.problem.given {
                let held: Vec<_> = layer.columns.iter().map(|&c| self.symbols.symbol(c, row[c])).collect();
                Subsets::default().for_each(&held, layer.strength, |tuple, _| wanted[layer.index(tuple)] = 0);
            }
        }
        wanted
    }

    fn drop_contradictions(&self, layer: &Layer, wanted: &mut [u8]) {
        let mut domains = Domains::new(&self.rules);
        // The symbols assigned, from the tail's end, each with the mark from before it.
        let mut assigned: Vec<(Symbol, usize)> = Vec::new();
        layer.for_each_tail(&self.symbols, |tail| {
            let shared =
                assigned.iter().zip(tail.iter().rev()).take_while(|(old, new)| old.0 == **new).count();
            if let Some(&(_, mark)) = assigned.get(shared) {
                domains.undo_to(mark);
                assigned.truncate(shared);
            }
            let consistent = tail.iter().rev().skip(shared).all(|&symbol| {
                let mark = domains.mark();
                domains.assign(symbol) && {
                    assigned.push((symbol, mark));
                    true
                }
            });
            for (wanted, &first) in wanted[layer.block(tail)].iter_mut().zip(&layer.symbols) {
                *wanted = u8::from(consistent && domains.is_possible(first));
            }
        });
    }

    fn drop_kept_apart(&self, layer: &Layer, apart: &[Vec<usize>], wanted: &mut [u8]) {
        layer.for_each_tail(&self.symbols, |tail| {
            for set in apart {
                let inside = |symbol: Symbol| set.binary_search(&self.symbols.column(symbol)).is_ok();
                let in_tail = tail.iter().filter(|&&symbol| inside(symbol)).count();
                for (wanted, &first) in wanted[layer.block(tail)].iter_mut().zip(&layer.symbols) {
                    *wanted &= u8::from(in_tail == 0 || in_tail == 1 && !inside(first));
                }
            }
        });
    }
}
