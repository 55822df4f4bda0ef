//! The blocks of one run: the test's inputs and what the code allocates.
//!
//! No address is used twice in a run, so a freed block stays poisoned, and the space between blocks
//! is poisoned for good. A run therefore costs only the shadow of its own blocks.

use std::ops::Range;

use casewright_model::{Buffer, MAX_BUFFER_BYTES, ShapeId, Value};

use super::shadow;
use super::space::{self, ARENA, LARGE_BLOCKS, PAGE, SLOTS_ABOVE, SLOTS_BELOW};

/// The most that a run may allocate in small blocks, gaps included, and in large ones.
const ARENA_BYTES: usize = 256 << 20;
const LARGE_BYTES: usize = 512 << 20;
/// The arena is mapped in steps of this size.
const STEP: usize = 256 << 10;
/// From this size on, fresh pages are cheaper than filling a block and its shadow.
const LARGE: usize = 1 << 20;
/// One page of shadow.
const LARGE_GAP: usize = 8 * PAGE;
const HEAP_GAP: usize = 64;
const INPUT_GAP: usize = 1024 + 64;

const MAX_SLOTS: usize = 2048;
/// Beyond the reach of a 32-bit index, and no round number that an index is likely to be.
const SLOT_STRIDE: usize = 0x1_53b7_8000;
const SLOT_BYTES: usize = MAX_BUFFER_BYTES + 8 * PAGE;
/// The most that a block in a slot can hold.
pub const SLOT_ROOM: usize = SLOT_BYTES - 4 * PAGE;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Origin {
    /// Made by the code, at this place.
    Allocated(u32),
    /// Part of the test; `heap` if the code may free it.
    Input { element: ShapeId, heap: bool },
    /// The variable of an object.
    Object,
    /// The C library's own.
    Library,
}

#[derive(Clone, Copy)]
pub struct Block {
    pub start: usize,
    pub size: usize,
    pub origin: Origin,
    pub freed: bool,
    /// The buffer at its end, if that grows on demand.
    pub grows: Option<(&'static Buffer, &'static Value)>,
}

impl Block {
    pub fn new(size: usize, origin: Origin) -> Self {
        Self { start: 0, size, origin, freed: false, grows: None }
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.size
    }

    pub fn may_be_freed(&self) -> bool {
        matches!(self.origin, Origin::Allocated(_) | Origin::Input { heap: true, .. })
    }

    /// How far `address` is from the block; the address just past it counts as inside.
    pub fn distance(&self, address: usize) -> usize {
        self.start.saturating_sub(address).max(address.saturating_sub(self.start + self.size))
    }
}

#[derive(Default)]
pub struct Heap {
    pub blocks: Vec<Block>,
    layout: u32,
    /// How far the arena has filled, and how far it is mapped upwards and downwards.
    used: usize,
    mapped: [usize; 2],
    slots_used: usize,
    slots_mapped: [usize; 2],
    large_used: usize,
    large_mapped: bool,
    /// What the code holds now, and the most that it has held.
    held: usize,
    pub peak: usize,
}

impl Heap {
    #[inline]
    pub fn reset(&mut self, layout: u32) {
        self.layout = layout;
        if self.blocks.is_empty() {
            return;
        }
        for block in self.blocks.iter().filter(|block| !block.freed && block.size < LARGE) {
            shadow::poison(block.range());
        }
        if self.large_used > 0 {
            let end = LARGE_BLOCKS + self.large_used + LARGE_GAP;
            space::discard(LARGE_BLOCKS..end);
            space::discard(shadow::of(LARGE_BLOCKS)..shadow::of(end));
        }
        self.blocks.clear();
        (self.used, self.slots_used, self.large_used, self.held, self.peak) = (0, 0, 0, 0, 0);
    }

    /// Adds a block, filled with `fill`, `skew` bytes past a multiple of `align` and of 16. Gives its
    /// address, or nothing if memory is exhausted.
    #[inline]
    pub fn allocate(&mut self, mut block: Block, align: usize, skew: usize, fill: u8) -> Option<usize> {
        let (align, room) = (align.max(16), block.size.checked_add(skew)?);
        let base = if block.size >= LARGE {
            self.place_large(room, align, fill)?
        } else {
            let base = if block.grows.is_some() && room <= SLOT_ROOM && align <= PAGE {
                self.place_in_slot(align)?
            } else {
                let gap = if matches!(block.origin, Origin::Allocated(_)) { HEAP_GAP } else { INPUT_GAP };
                self.place_in_arena(room, align, gap + (room / 8).min(2048))?
            };
            if block.size > 0 {
                shadow::allow(base + skew..base + room);
            }
            // SAFETY: the place was mapped just now or earlier.
            space::fill(unsafe { space::bytes(base, room) }, fill);
            base
        };
        block.start = base + skew;
        if block.may_be_freed() {
            // SAFETY: every block has a gap before it, which the code cannot write to.
            unsafe { space::write(base - 4, self.blocks.len() as u32) };
        }
        if matches!(block.origin, Origin::Allocated(_)) {
            self.held += block.size;
            self.peak = self.peak.max(self.held);
        }
        self.blocks.push(block);
        Some(block.start)
    }

    /// The block that starts at `address`, freed or not.
    #[inline]
    pub fn starting_at(&self, address: usize) -> Option<usize> {
        let near = ARENA - self.mapped[1] + 16..ARENA + self.mapped[0];
        // SAFETY: that part of the arena is mapped.
        let noted = near.contains(&address).then(|| unsafe { space::read::<u32>(address - 4) } as usize);
        noted
            .filter(|&index| self.blocks.get(index).is_some_and(|block| block.start == address))
            .or_else(|| self.blocks.iter().rposition(|block| block.start == address))
    }

    pub fn free(&mut self, index: usize) {
        let block = &mut self.blocks[index];
        block.freed = true;
        shadow::poison(block.start..block.start + block.size.min(LARGE));
        if matches!(block.origin, Origin::Allocated(_)) {
            self.held -= block.size;
        }
    }

    pub fn nearest(&self, address: usize) -> Option<&Block> {
        self.blocks.iter().min_by_key(|block| block.distance(address))
    }

    /// Whether the address is where only blocks that grow on demand lie.
    pub fn is_among_slots(address: usize) -> bool {
        let reach = (MAX_SLOTS + 256) * SLOT_STRIDE;
        (SLOTS_BELOW - reach..SLOTS_ABOVE + reach).contains(&address) && !space::CORE.contains(&address)
    }

    fn descending(&self) -> bool {
        self.layout % 2 == 1
    }

    /// A multiple of 16 that differs from block to block and from layout to layout.
    #[inline]
    fn jitter(&self) -> usize {
        let mixed = (self.blocks.len() as u32 + 1).wrapping_mul(self.layout).wrapping_mul(0x9e37_79b9);
        (mixed >> 25) as usize * 16
    }

    #[inline]
    fn place_in_arena(&mut self, size: usize, align: usize, gap: usize) -> Option<usize> {
        let before = self.used + gap + self.jitter();
        let side = usize::from(self.descending());
        let (base, far) = if self.descending() {
            let base = (ARENA - before - size) & !(align - 1);
            (base, ARENA - base)
        } else {
            let base = (ARENA + before + align - 1) & !(align - 1);
            (base, base + size - ARENA)
        };
        if far + 2 * PAGE > self.mapped[side] {
            self.extend_arena(side, far + 2 * PAGE)?;
        }
        self.used = far + gap;
        Some(base)
    }

    #[cold]
    fn extend_arena(&mut self, side: usize, needed: usize) -> Option<()> {
        let (old, new) = (self.mapped[side], needed.next_multiple_of(STEP));
        let range = if side == 1 { ARENA - new..ARENA - old } else { ARENA + old..ARENA + new };
        (new <= ARENA_BYTES).then(|| map_poisoned(range))??;
        self.mapped[side] = new;
        Some(())
    }

    #[inline]
    fn place_in_slot(&mut self, align: usize) -> Option<usize> {
        let (slot, side) = (self.slots_used, usize::from(self.descending()));
        let start =
            if side == 1 { SLOTS_BELOW - slot * SLOT_STRIDE } else { SLOTS_ABOVE + slot * SLOT_STRIDE };
        if slot == self.slots_mapped[side] {
            (slot < MAX_SLOTS).then(|| map_poisoned(start..start + SLOT_BYTES))??;
            self.slots_mapped[side] += 1;
        }
        self.slots_used += 1;
        // Slots that all began at one offset in their pages would share a few cache sets.
        Some((start + 64 + slot * 320 % PAGE + self.jitter() + align - 1) & !(align - 1))
    }

    /// Large blocks lie in pages that are zero, as their shadow is, so only the gaps need marking.
    #[cold]
    fn place_large(&mut self, size: usize, align: usize, fill: u8) -> Option<usize> {
        let start = LARGE_BLOCKS + self.large_used;
        let base = (start + LARGE_GAP + self.jitter()).checked_next_multiple_of(align)?;
        let end = base.checked_add(size).filter(|&end| end <= LARGE_BLOCKS + LARGE_BYTES)?;
        if !self.large_mapped {
            space::map_with_shadow(LARGE_BLOCKS..LARGE_BLOCKS + LARGE_BYTES + 2 * LARGE_GAP).ok()?;
            self.large_mapped = true;
        }
        shadow::poison(start..base);
        shadow::poison(end..end.next_multiple_of(LARGE_GAP) + LARGE_GAP);
        shadow::allow(end & !7..end);
        if fill != 0 {
            // SAFETY: the block is mapped, and no smaller than this.
            unsafe { space::bytes(base, LARGE) }.fill(fill);
        }
        self.large_used = end.next_multiple_of(LARGE_GAP) - LARGE_BLOCKS;
        Some(base)
    }
}

#[cold]
fn map_poisoned(range: Range<usize>) -> Option<()> {
    space::map_with_shadow(range.clone()).ok()?;
    shadow::poison(range);
    Some(())
}
