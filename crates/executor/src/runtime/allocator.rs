//! `malloc` and its kin.

use casewright_model::FaultKind;

use super::{text, text_within, write_text, write_word};
use crate::memory::heap::{Block, Origin};
use crate::memory::space::{self, PAGE, control};
use crate::world::world;
use crate::{ending, observe, scripts};

/// No system can grant this much. A smaller request that we cannot meet might succeed elsewhere,
/// so it makes the test invalid.
const IMPOSSIBLE: usize = 1 << 47;

pub fn find(name: &str) -> Option<usize> {
    symbols! { name;
        "malloc" => malloc,
        "calloc" => calloc,
        "realloc" => realloc,
        "reallocarray" => reallocarray,
        "free" => free,
        "aligned_alloc" | "memalign" => aligned_alloc,
        "valloc" => valloc,
        "posix_memalign" => posix_memalign,
        "strdup" | "__strdup" => strdup,
        "strndup" | "__strndup" => strndup,
        "malloc_usable_size" => usable_size,
    }
}

/// A block that never fails, as those that the C library makes for itself do not in an emitted test.
pub fn new_block(size: usize, align: usize, fill: u8) -> usize {
    ending::burn(size.min(1 << 20));
    let block = Block::new(size, Origin::Allocated(control().place));
    world().heap.allocate(block, align, 0, fill).unwrap_or_else(|| ending::invalid())
}

/// Memory that the C library would own, and that lasts until the run ends.
pub fn library_block(size: usize) -> usize {
    world().heap.allocate(Block::new(size, Origin::Library), 16, 0, 0).unwrap_or_else(|| ending::invalid())
}

/// Counts one call of the allocator, and says whether it fails.
#[inline]
fn refuses(size: usize) -> bool {
    let refused = scripts::allocation_fails() || size >= IMPOSSIBLE;
    if refused {
        world().scripts.lacked_memory = true;
        observe::set_scripted_errno(libc::ENOMEM);
    }
    refused
}

#[inline]
fn allocate(size: usize, align: usize, fill: u8) -> usize {
    if refuses(size) { 0 } else { new_block(size, align, fill) }
}

extern "C" fn malloc(size: usize) -> usize {
    allocate(size, 16, world().garbage())
}

extern "C" fn calloc(count: usize, size: usize) -> usize {
    allocate(count.saturating_mul(size), 16, 0)
}

extern "C" fn aligned_alloc(align: usize, size: usize) -> usize {
    if !align.is_power_of_two() || align > 1 << 24 {
        ending::invalid();
    }
    allocate(size, align, world().garbage())
}

extern "C" fn valloc(size: usize) -> usize {
    aligned_alloc(PAGE, size)
}

extern "C" fn posix_memalign(result: usize, align: usize, size: usize) -> i32 {
    if align < 8 {
        ending::invalid();
    }
    match aligned_alloc(align, size) {
        0 => return libc::ENOMEM,
        block => write_word(result, block),
    }
    0
}

/// The index of the living block that the code gives back.
fn given_back(address: usize) -> usize {
    let heap = &world().heap;
    match heap.starting_at(address).map(|index| (index, &heap.blocks[index])) {
        Some((index, block)) if block.may_be_freed() && !block.freed => index,
        // The caller should have taken it from the allocator, which we failed to see.
        Some((_, block)) if !block.freed && block.origin != Origin::Library => ending::invalid(),
        _ => ending::fault(FaultKind::BadFree),
    }
}

extern "C" fn free(address: usize) {
    if address != 0 {
        let index = given_back(address);
        world().heap.free(index);
    }
}

extern "C" fn realloc(address: usize, size: usize) -> usize {
    // The real one looks at the block even when it cannot meet the request.
    if address != 0 {
        given_back(address);
    }
    if refuses(size) {
        return 0;
    }
    if address != 0 && size == 0 {
        free(address);
        return 0;
    }
    resize(address, size)
}

/// Always moves the block, so that a stale pointer to it is caught.
pub fn resize(address: usize, size: usize) -> usize {
    let old = (address != 0).then(|| given_back(address));
    let new = new_block(size, 16, world().garbage());
    if let Some(old) = old {
        let kept = world().heap.blocks[old].size.min(size);
        ending::burn(kept);
        // SAFETY: both blocks are alive, and at least that long.
        unsafe { space::bytes(new, kept).copy_from_slice(space::bytes(address, kept)) };
        world().heap.free(old);
    }
    new
}

extern "C" fn reallocarray(address: usize, count: usize, size: usize) -> usize {
    realloc(address, count.saturating_mul(size))
}

extern "C" fn usable_size(address: usize) -> usize {
    if address == 0 { 0 } else { world().heap.blocks[given_back(address)].size }
}

fn duplicate(bytes: &[u8]) -> usize {
    let copy = allocate(bytes.len() + 1, 16, 0);
    if copy != 0 {
        write_text(copy, bytes);
    }
    copy
}

extern "C" fn strdup(address: usize) -> usize {
    duplicate(text(address))
}

extern "C" fn strndup(address: usize, most: usize) -> usize {
    duplicate(text_within(address, most))
}
