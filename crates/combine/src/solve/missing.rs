//! The few tuples that the array under repair does not cover, findable by any of their symbols.

use fastrand::Rng;

use crate::random::below;
use crate::tuples::Symbol;

#[derive(Clone, Copy, Default)]
struct Slot {
    index: usize,
    strength: usize,
    /// Its position in `Missing::live`.
    position: usize,
}

pub struct Missing {
    /// Room for this many symbols in each slot.
    stride: usize,
    slots: Vec<Slot>,
    symbols: Vec<Symbol>,
    live: Vec<u32>,
    spare: Vec<u32>,
    by_symbol: Vec<Vec<u32>>,
}

impl Missing {
    pub fn new(symbols: usize, strength: usize) -> Self {
        let by_symbol = vec![Vec::new(); symbols];
        Self { stride: strength, slots: vec![], symbols: vec![], live: vec![], spare: vec![], by_symbol }
    }

    pub fn len(&self) -> usize {
        self.live.len()
    }

    pub fn pick(&self, rng: &mut Rng) -> (usize, &[Symbol]) {
        self.entry(self.live[below(self.live.len(), rng)])
    }

    /// The index and the symbols of each tuple that has this symbol.
    pub fn with(&self, symbol: Symbol) -> impl ExactSizeIterator<Item = (usize, &[Symbol])> {
        self.by_symbol[symbol as usize].iter().map(|&slot| self.entry(slot))
    }

    pub fn insert(&mut self, index: usize, tuple: &[Symbol]) {
        let slot = self.spare.pop().unwrap_or_else(|| {
            self.slots.push(Slot::default());
            self.symbols.resize(self.slots.len() * self.stride, 0);
            self.slots.len() as u32 - 1
        });
        self.slots[slot as usize] = Slot { index, strength: tuple.len(), position: self.live.len() };
        self.live.push(slot);
        for (kept, &symbol) in self.symbols[slot as usize * self.stride..].iter_mut().zip(tuple) {
            *kept = symbol;
            self.by_symbol[symbol as usize].push(slot);
        }
    }

    pub fn remove(&mut self, index: usize, tuple: &[Symbol]) {
        let lists = tuple.iter().map(|&symbol| &self.by_symbol[symbol as usize]);
        let shortest = lists.min_by_key(|list| list.len()).expect("a tuple has symbols");
        let slot =
            *shortest.iter().rfind(|&&slot| self.slots[slot as usize].index == index).expect("it is missing");
        for &symbol in tuple {
            let list = &mut self.by_symbol[symbol as usize];
            list.swap_remove(list.iter().rposition(|&other| other == slot).expect("it is listed"));
        }
        let position = self.slots[slot as usize].position;
        self.live.swap_remove(position);
        if let Some(&moved) = self.live.get(position) {
            self.slots[moved as usize].position = position;
        }
        self.spare.push(slot);
    }

    fn entry(&self, slot: u32) -> (usize, &[Symbol]) {
        let Slot { index, strength, .. } = self.slots[slot as usize];
        (index, &self.symbols[slot as usize * self.stride..][..strength])
    }
}
