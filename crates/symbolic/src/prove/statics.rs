//! What constant tables hold, and what private statics can hold after any sequence of calls.

use casewright_ir::{Global, mask};
use casewright_model::read_raw;
use rustc_hash::FxHashMap;

use super::effects::Effects;
use crate::fact::Fact;

const MOST_ENTRIES: u64 = 4096;
/// How often a store's range may grow exactly, and then to the constants of its function.
const EXACT_UPDATES: u32 = 3;
const GUIDED_UPDATES: u32 = 12;

/// A write to a private static.
#[derive(Clone, Copy, PartialEq)]
pub struct Stored {
    pub global: usize,
    pub offset: Fact,
    pub value: Written,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    Value(Fact),
    /// Zeros over all of the static.
    Cleared,
    Anything,
}

#[derive(Default)]
pub struct Statics {
    /// By global: writes that differ in place or kind, each with how often it has grown.
    stores: FxHashMap<usize, Vec<(Stored, u32)>>,
}

/// The initial contents at every offset that `offset` allows: the first offset, the logarithm of the
/// step to the next, and the values. Nothing unless all are within the global, and plain numbers.
pub fn entries(global: &Global, offset: &Fact, bits: u8) -> Option<(u64, u32, Vec<u128>)> {
    let (size, shift) = (usize::from(bits.div_ceil(8)), offset.known_low_bits().min(32));
    let last = offset.high.min((global.size.checked_sub(size)?) as u64);
    let first =
        offset.low + (offset.ones.wrapping_sub(offset.low) & mask(shift as u8) as u64).min(!offset.low);
    if first > last || (last - first) >> shift > MOST_ENTRIES {
        return None;
    }
    let entry = |at: usize| {
        let is_address = global.addresses.iter().any(|&(start, _)| start < at + size && at < start + 8);
        let bytes = &global.bytes[at.min(global.bytes.len())..(at + size).min(global.bytes.len())];
        (!is_address).then(|| read_raw(bytes) & mask(bits))
    };
    let values = (first as usize..=last as usize).step_by(1 << shift).map(entry).collect::<Option<_>>()?;
    Some((first, shift, values))
}

impl Statics {
    /// What a load from a fixed or a private global can give.
    pub fn load(&self, effects: &Effects, index: usize, offset: &Fact, bits: u8) -> Option<Fact> {
        let (global, size) = (&effects.module.globals[index], u64::from(bits.div_ceil(8)));
        if offset.high.checked_add(size)? > global.size as u64 {
            return None;
        }
        let mut fact = match global.bytes.is_empty() {
            true => Fact::exactly(0, bits),
            false => entries(global, offset, bits)?
                .2
                .into_iter()
                .map(|raw| Fact::exactly(raw, bits))
                .reduce(|a, b| a.join(&b))?,
        };
        for (stored, _) in self.stores.get(&index).into_iter().flatten() {
            let value = match stored.value {
                Written::Value(value) => value,
                Written::Cleared => {
                    fact = fact.join(&Fact::exactly(0, bits));
                    continue;
                }
                Written::Anything => return None,
            };
            let end = stored.offset.high.saturating_add(value.bits.div_ceil(8).into());
            let aligned = |it: &Fact| size.is_power_of_two() && it.zeros & (size - 1) == size - 1;
            if end <= offset.low || offset.high + size <= stored.offset.low {
                continue;
            }
            let same_place = offset.constant().is_some() && *offset == stored.offset;
            if value.bits != bits || !(same_place || aligned(offset) && aligned(&stored.offset)) {
                return None;
            }
            if offset.meet(&stored.offset).is_some() {
                fact = fact.join(&value);
            }
        }
        Some(fact)
    }

    /// Says whether the write adds to what the static can hold.
    pub fn store(&mut self, new: Stored, stops: &[i128]) -> bool {
        let kind = |it: &Stored| match it.value {
            Written::Value(value) => (it.offset.constant(), it.offset.ones & 63, Ok(value.bits)),
            other => (None, 0, Err(other == Written::Cleared)),
        };
        let stores = self.stores.entry(new.global).or_default();
        let Some((old, updates)) = stores.iter_mut().find(|(old, _)| kind(old) == kind(&new)) else {
            stores.push((new, 0));
            return true;
        };
        let (Written::Value(before), Written::Value(value)) = (old.value, new.value) else { return false };
        let grow = |old: &Fact, new: &Fact| match *updates {
            ..EXACT_UPDATES => old.join(new),
            EXACT_UPDATES..GUIDED_UPDATES => old.widen(new, stops),
            _ => old.widen(new, &[]),
        };
        let grown = Stored {
            offset: grow(&old.offset, &new.offset),
            value: Written::Value(grow(&before, &value)),
            ..new
        };
        let changed = std::mem::replace(old, grown) != grown;
        *updates += u32::from(changed);
        changed
    }
}
