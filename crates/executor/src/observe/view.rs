//! Reads the code's memory without any risk of a fault.

use std::cell::OnceCell;

use super::MAX_TEXT_BYTES;
use crate::memory::heap::Block;
use crate::memory::shadow;
use crate::memory::space::{self, STACK};
use crate::world::world;

/// The memory as it is at one moment: no block may be made or freed while this is in use.
pub struct View {
    /// The indices of the blocks, by address.
    order: OnceCell<Vec<usize>>,
}

impl View {
    pub fn new() -> Self {
        Self { order: OnceCell::new() }
    }

    /// The block that holds the address, or ends at it, with its index.
    pub fn block(&self, address: usize) -> Option<(usize, &'static Block)> {
        let blocks = &world().heap.blocks;
        let order = self.order.get_or_init(|| {
            let mut order: Vec<usize> = (0..blocks.len()).collect();
            order.sort_by_key(|&index| blocks[index].start);
            order
        });
        let index = order[order.partition_point(|&index| blocks[index].start <= address).checked_sub(1)?];
        (blocks[index].distance(address) == 0).then(|| (index, &blocks[index]))
    }

    /// What may be read from `address` on, up to `most` bytes.
    pub fn rest(&self, address: usize, most: usize) -> &'static [u8] {
        let world = world();
        let fixed = [STACK, world.plan.extent(), world.loaded.range.clone()];
        let length = match fixed.iter().chain(&world.library).find(|range| range.contains(&address)) {
            Some(range) => shadow::usable(address, most.min(range.end - address)),
            None => self
                .block(address)
                .filter(|(_, block)| !block.freed)
                .map_or(0, |(_, block)| most.min(block.range().end - address)),
        };
        // SAFETY: that much lies in a living block or a mapped range.
        unsafe { space::bytes(address, length) }
    }

    pub fn bytes(&self, address: usize, size: usize) -> Option<&'static [u8]> {
        Some(self.rest(address, size)).filter(|bytes| bytes.len() == size)
    }

    pub fn word(&self, address: usize) -> Option<usize> {
        Some(usize::from_ne_bytes(self.bytes(address, 8)?.try_into().ok()?))
    }

    /// The string at `address`, without its terminator, if it has one and is not too long.
    pub fn text(&self, address: usize) -> Option<&'static [u8]> {
        let rest = self.rest(address, MAX_TEXT_BYTES);
        Some(&rest[..rest.iter().position(|&byte| byte == 0)?])
    }
}
