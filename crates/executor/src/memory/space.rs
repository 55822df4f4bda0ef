//! Where things lie in a worker, and raw access to them.
//!
//! Everything that the code under test may touch is at a fixed address, terabytes from the worker's
//! own heap and stack. Only those places have shadow memory, so a checked access to anywhere else
//! faults on the shadow before it can do harm.

use std::ops::Range;

use anyhow::{Result, ensure};
use casewright_instrument::abi;

use super::shadow;

pub const PAGE: usize = 4096;
const TERABYTE: usize = 1 << 40;

/// Blocks that grow on demand lie outside the rest: above it in even layouts, below in odd ones.
pub const SLOTS_BELOW: usize = 48 * TERABYTE;
pub const SLOTS_ABOVE: usize = 58 * TERABYTE;
/// The usual eight megabytes, so that recursion overflows it about when it would a real one.
pub const STACK: Range<usize> = 51 * TERABYTE - (8 << 20)..51 * TERABYTE;
/// The arguments and the result of the current call.
pub const FRAME: usize = 51 * TERABYTE + (1 << 32);
/// For layout 0, and for the others.
pub const IMAGES: [usize; 2] = [52 * TERABYTE, 55 * TERABYTE + 0x1357_b000];
/// The middle of the arena, which fills upwards in even layouts and downwards in odd ones.
pub const ARENA: usize = 53 * TERABYTE;
pub const LARGE_BLOCKS: usize = 54 * TERABYTE;
/// All of the above but the slots.
pub const CORE: Range<usize> = 50 * TERABYTE..56 * TERABYTE;

/// Whether an index of 32 bits could lead here from one of the parts of [`CORE`].
pub fn is_near_core(address: usize) -> bool {
    const REACH: usize = TERABYTE / 16;
    CORE.contains(&address) && (address + REACH) % TERABYTE < 2 * REACH
}

/// The whole pages that hold `range`.
pub fn pages(range: Range<usize>) -> Range<usize> {
    range.start / PAGE * PAGE..range.end.next_multiple_of(PAGE)
}

/// Maps zeroed pages over `range`, none of which may be in use.
pub fn map(range: Range<usize>) -> Result<()> {
    let Range { start, end } = pages(range);
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: the call fails rather than replace a mapping.
    let got =
        unsafe { libc::mmap(start as _, end - start, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    ensure!(
        got as usize == start,
        "memory at {start:#x} could not be mapped for the code under test: {}",
        std::io::Error::last_os_error()
    );
    Ok(())
}

/// Maps `range` and its shadow, which says that all of it may be used.
pub fn map_with_shadow(range: Range<usize>) -> Result<()> {
    map(shadow::of(range.start)..shadow::of(range.end))?;
    map(range)
}

pub fn protect(range: Range<usize>, access: i32) -> Result<()> {
    // SAFETY: callers name only pages that were mapped for the code under test.
    let done = unsafe { libc::mprotect(range.start as _, range.len(), access) } == 0;
    ensure!(done, "the compiled code could not be mapped: {}", std::io::Error::last_os_error());
    Ok(())
}

/// Gives the pages back to the system; they read as zero afterwards.
pub fn discard(range: Range<usize>) {
    let range = pages(range);
    // SAFETY: callers name only pages that were mapped for the code under test.
    unsafe { libc::madvise(range.start as _, range.len(), libc::MADV_DONTNEED) };
}

#[inline(always)]
pub fn control() -> &'static mut abi::Control {
    // SAFETY: the tables are mapped before anything runs, and no caller keeps the reference.
    unsafe { &mut *(abi::CONTROL as *mut abi::Control) }
}

/// # Safety
/// The range must be mapped, or a run must be under way to take the fault. So for the two below.
#[inline(always)]
pub unsafe fn bytes<'a>(address: usize, length: usize) -> &'a mut [u8] {
    if length == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(address as *mut u8, length) } }
}

#[inline(always)]
pub unsafe fn read<T>(address: usize) -> T {
    unsafe { (address as *const T).read_unaligned() }
}

#[inline(always)]
pub unsafe fn write<T>(address: usize, value: T) {
    unsafe { (address as *mut T).write_unaligned(value) }
}

/// Like `fill`, without a call for the short lengths that most blocks and their shadows have.
#[inline(always)]
pub fn fill(bytes: &mut [u8], byte: u8) {
    fn ends<const N: usize>(bytes: &mut [u8], byte: u8) {
        let length = bytes.len();
        bytes[..N].fill(byte);
        bytes[length - N..].fill(byte);
    }
    match bytes.len() {
        0 => {}
        1 => bytes[0] = byte,
        2..=3 => ends::<2>(bytes, byte),
        4..=7 => ends::<4>(bytes, byte),
        8..=15 => ends::<8>(bytes, byte),
        16..=32 => ends::<16>(bytes, byte),
        _ => bytes.fill(byte),
    }
}
