//! Everything that a call can run, read and write.

use fixedbitset::FixedBitSet;

use super::{Facts, Flow, Slot, Written};

#[derive(Default)]
pub struct Reach {
    pub routines: FixedBitSet,
    /// These four are sets of members and statics.
    pub reads: FixedBitSet,
    pub writes: FixedBitSet,
    /// Written with anything but zero.
    pub sets: FixedBitSet,
    /// Given the address of a new block.
    pub allocates: FixedBitSet,
}

impl Reach {
    pub fn reads(&self, slot: Slot) -> bool {
        self.reads.contains(slot.index())
    }

    pub fn writes(&self, slot: Slot) -> bool {
        self.writes.contains(slot.index())
    }
}

impl<'a> Flow<'a> {
    pub fn reach(&self, roots: impl IntoIterator<Item = usize>) -> Reach {
        let none = FixedBitSet::with_capacity(self.graph.shared);
        let mut reach = Reach {
            routines: FixedBitSet::with_capacity(self.facts.len()),
            reads: none.clone(),
            writes: none.clone(),
            sets: none.clone(),
            allocates: none,
        };
        let mut pending: Vec<usize> = roots.into_iter().collect();
        while let Some(routine) = pending.pop() {
            if reach.routines.put(routine) {
                continue;
            }
            let facts = &self.facts[routine];
            pending.extend(&facts.calls);
            reach.reads.extend(facts.reads.iter().map(|slot| slot.index()));
            for &(slot, written) in &facts.writes {
                reach.writes.insert(slot.index());
                if written != Written::Zero {
                    reach.sets.insert(slot.index());
                }
                if written == Written::Fresh {
                    reach.allocates.insert(slot.index());
                }
            }
        }
        reach
    }

    pub fn facts_in<'f>(&'f self, reach: &'f Reach) -> impl Iterator<Item = &'f Facts<'a>> {
        reach.routines.ones().map(|routine| &self.facts[routine])
    }
}
