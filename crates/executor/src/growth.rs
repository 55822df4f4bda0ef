//! Buffers of unknown size. When one is overrun, the test starts again with more room in it.

use casewright_model::{Buffer, Unit, Value};

use crate::memory::heap::{Block, SLOT_ROOM};

/// How often one run may start again.
const MAX_RESTARTS: u32 = 48;

/// The elements that one buffer has gained.
#[derive(Clone, Copy)]
pub struct Gain {
    pub buffer: &'static Buffer,
    /// Identifies the buffer by its address in the test, which does not move during a run.
    pub value: *const Value,
    /// No fewer than this will do.
    pub needed: usize,
    pub given: usize,
}

#[derive(Default)]
pub struct Growth {
    pub gains: Vec<Gain>,
    restarts: u32,
    gave_up: bool,
}

impl Growth {
    #[inline]
    pub fn reset(&mut self) {
        self.gains.clear();
        (self.restarts, self.gave_up) = (0, false);
    }

    #[inline]
    pub fn extra_bytes(&self, unit: &Unit, value: &Value) -> usize {
        let gain = self.gains.iter().find(|gain| std::ptr::eq(gain.value, value));
        gain.map_or(0, |gain| gain.given * unit.element_size(gain.buffer))
    }

    /// Makes room for `size` bytes in the block, if it may be so large. The room is generous, so
    /// that a loop needs few restarts.
    pub fn ask(&mut self, unit: &Unit, block: &Block, size: usize) -> bool {
        let Some((buffer, value)) = block.grows else { return false };
        let (element, count) = (unit.element_size(buffer), unit.count(buffer, value));
        let own = block.size - self.extra_bytes(unit, value);
        let needed = size.saturating_sub(own).div_ceil(element);
        let most = unit
            .count_range(buffer)
            .1
            .saturating_sub(count)
            .min((SLOT_ROOM - 16).saturating_sub(own) / element);
        self.restarts += 1;
        if size <= block.size || needed > most || self.restarts > MAX_RESTARTS {
            return false;
        }
        let at = self.gains.iter().position(|gain| std::ptr::eq(gain.value, value)).unwrap_or_else(|| {
            self.gains.push(Gain { buffer, value, needed, given: 0 });
            self.gains.len() - 1
        });
        let gain = &mut self.gains[at];
        gain.needed = needed;
        gain.given = needed.max(gain.given * 16).max(count).max(128 / element).min(most);
        true
    }

    /// Notes that no amount of room makes the test valid.
    pub fn give_up(&mut self) {
        self.gave_up = self.restarts <= MAX_RESTARTS;
    }

    pub fn helped(&self) -> bool {
        !self.gains.is_empty() && !self.gave_up
    }

    /// Whether a buffer gained zeroed elements that no test could hold, such as null pointers.
    pub fn made_up_elements(&self, unit: &Unit) -> bool {
        let holds_zero = |gain: &Gain| {
            unit.shapes[gain.buffer.element].domain().is_some_and(|domain| domain.clamp(0) == 0)
        };
        !self.gains.iter().all(holds_zero)
    }

    /// Tries the buffer at `index` with exactly `count` more elements in the next attempt.
    pub fn try_with(&mut self, index: usize, count: usize) {
        self.gains[index].given = count;
        self.restarts = 0;
    }
}
