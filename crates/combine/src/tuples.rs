//! Numbering of values and of the combinations to cover.

use std::ops::Range;

use crate::oracle::Cell;

/// A value of a column. The symbols of one column are consecutive, and later columns have larger ones.
pub type Symbol = u32;

#[derive(Clone)]
pub struct Symbols {
    starts: Vec<Symbol>,
    column_of: Vec<u32>,
}

impl Symbols {
    pub fn new(sizes: &[usize]) -> Self {
        let mut symbols = Self { starts: vec![0], column_of: Vec::new() };
        for (column, &size) in sizes.iter().enumerate() {
            symbols.column_of.extend(std::iter::repeat_n(column as u32, size));
            symbols.starts.push(symbols.column_of.len() as Symbol);
        }
        symbols
    }

    pub fn len(&self) -> usize {
        self.column_of.len()
    }

    pub fn columns(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, column: usize) -> Range<Symbol> {
        self.starts[column]..self.starts[column + 1]
    }

    pub fn size(&self, column: usize) -> usize {
        self.of(column).len()
    }

    pub fn column(&self, symbol: Symbol) -> usize {
        self.column_of[symbol as usize] as usize
    }

    pub fn symbol(&self, column: usize, value: u32) -> Symbol {
        self.starts[column] + value
    }

    pub fn cell(&self, symbol: Symbol) -> Cell {
        let column = self.column(symbol);
        (column, symbol - self.starts[column])
    }

    pub fn cells(&self, symbols: &[Symbol]) -> Vec<Cell> {
        symbols.iter().map(|&symbol| self.cell(symbol)).collect()
    }

    pub fn symbols(&self, cells: &[Cell]) -> Vec<Symbol> {
        cells.iter().map(|&(column, value)| self.symbol(column, value)).collect()
    }
}

/// How many combinations of `strength` values columns of these sizes have.
pub fn count_tuples(sizes: impl IntoIterator<Item = usize>, strength: usize) -> u128 {
    let mut counts = vec![0u128; strength + 1];
    counts[0] = 1;
    for size in sizes {
        for length in (1..=strength).rev() {
            counts[length] = counts[length].saturating_add(counts[length - 1].saturating_mul(size as u128));
        }
    }
    counts[strength]
}

/// The tuples of one strength over some columns, numbered without gaps.
///
/// A tuple's index is `offset` plus, for each of its symbols in ascending order, that symbol's rank at its
/// place. So the tuples that differ only in their first symbol form a *block* of consecutive indices, which
/// lets whole blocks be scored and marked with vector instructions.
pub struct Layer {
    pub columns: Vec<usize>,
    pub strength: usize,
    pub offset: usize,
    pub len: usize,
    /// The symbols of `columns`. A symbol's position here is its rank at place 0.
    pub symbols: Vec<Symbol>,
    ranks: Vec<Vec<usize>>,
    /// For each symbol, how many symbols of this layer belong to earlier columns.
    before: Vec<usize>,
}

impl Layer {
    pub fn new(all: &Symbols, columns: Vec<usize>, strength: usize, offset: usize) -> Self {
        let mut ranks = vec![vec![0; all.len()]; strength];
        let (mut symbols, mut before) = (Vec::new(), vec![0; all.len()]);
        let mut counts = vec![0usize; strength + 1];
        counts[0] = 1;
        for &column in &columns {
            for (value, symbol) in all.of(column).enumerate() {
                before[symbol as usize] = symbols.len();
                for (place, ranks) in ranks.iter_mut().enumerate() {
                    ranks[symbol as usize] =
                        counts[place + 1].saturating_add(value.saturating_mul(counts[place]));
                }
            }
            symbols.extend(all.of(column));
            for length in (1..=strength).rev() {
                counts[length] =
                    counts[length].saturating_add(counts[length - 1].saturating_mul(all.size(column)));
            }
        }
        Self { columns, strength, offset, len: counts[strength], symbols, ranks, before }
    }

    pub fn contains(&self, column: usize) -> bool {
        self.columns.binary_search(&column).is_ok()
    }

    #[inline(always)]
    pub fn ranks(&self, place: usize) -> &[usize] {
        &self.ranks[place]
    }

    /// The sum of the ranks of ascending symbols that take the places from `first_place` on.
    #[inline(always)]
    pub fn rank_sum(&self, first_place: usize, symbols: impl IntoIterator<Item = Symbol>) -> usize {
        self.ranks[first_place..].iter().zip(symbols).map(|(ranks, symbol)| ranks[symbol as usize]).sum()
    }

    pub fn index(&self, tuple: &[Symbol]) -> usize {
        self.offset + self.rank_sum(0, tuple.iter().copied())
    }

    /// The indices of the tuples that end in `tail`, in the order of `self.symbols`.
    #[inline(always)]
    pub fn block(&self, tail: &[Symbol]) -> Range<usize> {
        let start = self.offset + self.rank_sum(1, tail.iter().copied());
        start..start + tail.first().map_or(self.symbols.len(), |&lowest| self.before[lowest as usize])
    }

    /// For the tuples made of `symbol`, the ascending `rest`, and one more symbol below all of `rest`.
    #[inline(always)]
    pub fn indexer(&self, symbol: Symbol, rest: &[Symbol]) -> Indexer<'_> {
        let (mut under, mut over, mut place) = (self.offset, self.offset, 1);
        for (position, &other) in rest.iter().enumerate() {
            let lower = usize::from(other < symbol);
            under += self.ranks[position + 2 - lower][other as usize];
            over += self.ranks[position + 2][other as usize];
            place += lower;
        }
        Indexer {
            symbol,
            under: (under + self.ranks[place][symbol as usize], self.ranks(0)),
            over: (over + self.ranks[0][symbol as usize], self.ranks(1)),
        }
    }

    pub fn tuple(&self, index: usize) -> Vec<Symbol> {
        let mut rest = index - self.offset;
        let mut candidates = &self.symbols[..];
        let mut tuple = vec![0; self.strength];
        for (place, ranks) in self.ranks.iter().enumerate().rev() {
            let symbol = candidates[candidates.partition_point(|&symbol| ranks[symbol as usize] <= rest) - 1];
            rest -= ranks[symbol as usize];
            candidates = &candidates[..self.before[symbol as usize]];
            tuple[place] = symbol;
        }
        tuple
    }

    /// Visits the tail of every block that is not empty. Successive tails share their last symbols.
    pub fn for_each_tail(&self, all: &Symbols, mut visit: impl FnMut(&[Symbol])) {
        self.extend_tail(
            all,
            &mut vec![0; self.strength - 1],
            self.strength - 1,
            self.columns.len(),
            &mut visit,
        );
    }

    fn extend_tail(
        &self,
        all: &Symbols,
        tail: &mut [Symbol],
        unset: usize,
        columns: usize,
        visit: &mut impl FnMut(&[Symbol]),
    ) {
        if unset == 0 {
            return visit(tail);
        }
        for position in unset..columns {
            for symbol in all.of(self.columns[position]) {
                tail[unset - 1] = symbol;
                self.extend_tail(all, tail, unset - 1, position, visit);
            }
        }
    }
}

/// Where the last symbol is under `symbol`, and where it is over: the others' sum, and its own ranks.
pub struct Indexer<'a> {
    symbol: Symbol,
    under: (usize, &'a [usize]),
    over: (usize, &'a [usize]),
}

impl Indexer<'_> {
    #[inline(always)]
    pub fn index(&self, other: Symbol) -> usize {
        let (base, ranks) = if other < self.symbol { self.under } else { self.over };
        base + ranks[other as usize]
    }
}

/// Steps through the subsets of one size of a list, without allocating for each.
#[derive(Default)]
pub struct Subsets {
    positions: Vec<usize>,
    chosen: Vec<u32>,
}

impl Subsets {
    /// `visit` gets the subset, in the list's order, and how many items precede its first (all, if it is empty).
    #[inline(always)]
    pub fn for_each(&mut self, items: &[u32], size: usize, mut visit: impl FnMut(&[u32], usize)) {
        if size > items.len() {
            return;
        }
        let Self { positions, chosen } = self;
        positions.clear();
        positions.extend((0..size).chain([items.len()]));
        chosen.clear();
        chosen.extend(&items[..size]);
        loop {
            visit(chosen, positions[0]);
            let mut place = 0;
            while place < size && positions[place] + 1 == positions[place + 1] {
                (positions[place], chosen[place]) = (place, items[place]);
                place += 1;
            }
            if place == size {
                return;
            }
            positions[place] += 1;
            chosen[place] = items[positions[place]];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indices_and_tuples_correspond_without_gaps() {
        let sizes = [2, 1, 3, 2, 5, 4];
        let symbols = Symbols::new(&sizes);
        for strength in 1..=5 {
            let layer = Layer::new(&symbols, vec![0, 1, 2, 4, 5], strength, 7);
            assert_eq!(layer.len as u128, count_tuples([2, 1, 3, 5, 4], strength));
            let mut next = 7;
            layer.for_each_tail(&symbols, |tail| {
                for (index, &first) in layer.block(tail).zip(&layer.symbols) {
                    let tuple = [&[first], tail].concat();
                    assert_eq!((index, layer.index(&tuple), layer.tuple(index)), (next, next, tuple));
                    next += 1;
                }
            });
            assert_eq!(next, 7 + layer.len);
        }
    }

    #[test]
    fn every_subset_comes_once() {
        let mut seen = Vec::new();
        Subsets::default().for_each(&[5, 6, 7], 2, |subset, before| seen.push((subset.to_vec(), before)));
        assert_eq!(seen, [(vec![5, 6], 0), (vec![5, 7], 0), (vec![6, 7], 1)]);
    }
}
