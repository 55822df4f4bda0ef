//! What a test's calls leave for their caller to see, named so that two versions can be matched up.

use std::collections::BTreeMap;

use casewright_model::TypeId;

use super::memory::address_of;
use super::{Machine, Val};

/// Of one block, only so many bytes are looked at.
const MOST_BYTES: usize = 256;

/// By what holds the value, and its offset there.
pub type Outputs = BTreeMap<(Holder, usize), Val>;

/// Calls are numbered as they are made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holder {
    Result {
        call: usize,
    },
    /// The nth block that was made for a call's arguments.
    Block {
        call: usize,
        block: usize,
    },
    Global(String),
    /// An argument of the nth call of any stub.
    Argument {
        turn: usize,
        parameter: usize,
    },
}

impl Machine<'_> {
    /// Notes the values in memory, in pieces of `step` bytes.
    pub(super) fn note_output(&mut self, holder: Holder, address: u64, size: usize, step: usize) {
        let size = if self.outputs.is_some() { size } else { 0 };
        let step = if matches!(step, 1 | 2 | 4 | 8) { step } else { 4 };
        for offset in (0..size.min(MOST_BYTES) / step).map(|at| at * step) {
            if let Ok(value) = self.memory.read(&mut self.path, address + offset as u64, step as u8 * 8) {
                self.outputs.get_or_insert_default().insert((holder.clone(), offset), value);
            }
        }
    }

    pub(super) fn note_value(&mut self, holder: Holder, address: u64, ty: TypeId) {
        let size = self.unit.types[ty].size;
        self.note_output(holder, address, size, size);
    }

    pub(super) fn note_globals(&mut self) {
        for (global, symbol) in self.unit.globals.iter().zip(&self.module.inputs) {
            if let Some(symbol) = *symbol {
                self.note_value(Holder::Global(global.name.clone()), address_of(symbol), global.ty);
            }
        }
    }
}
