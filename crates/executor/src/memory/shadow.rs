//! The address sanitizer's shadow: one byte for eight, saying how many of them may be used.
//!
//! Reading the shadow of a wild address faults, which ends the run just as the access would have.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;

use casewright_instrument::abi::SHADOW_OFFSET;

use super::space::{self, PAGE};

const POISON: u8 = 0xfa;
const GRANULE: usize = 8;

#[inline(always)]
pub fn of(address: usize) -> usize {
    (address / GRANULE) + SHADOW_OFFSET
}

/// The address whose shadow is at `address`, if that is shadow.
pub fn owner(address: usize) -> Option<usize> {
    address.checked_sub(SHADOW_OFFSET).filter(|&offset| offset < 1 << 44).map(|offset| offset * GRANULE)
}

#[inline(always)]
fn set(granules: Range<usize>, value: u8) {
    // SAFETY: callers name only memory that was mapped with its shadow.
    space::fill(unsafe { space::bytes(granules.start, granules.len()) }, value);
}

/// Forbids every granule that the range touches.
#[inline(always)]
pub fn poison(range: Range<usize>) {
    set(of(range.start)..of(range.end + GRANULE - 1), POISON);
}

/// Allows the range, from the start of its first granule, and forbids the rest of its last.
#[inline(always)]
pub fn allow(range: Range<usize>) {
    set(of(range.start)..of(range.end), 0);
    if !range.end.is_multiple_of(GRANULE) {
        set(of(range.end)..of(range.end) + 1, (range.end % GRANULE) as u8);
    }
}

/// How many bytes from `address` on may be used, counting no further than `most`.
#[inline]
pub fn usable(address: usize, most: usize) -> usize {
    if most == 0 {
        return 0;
    }
    let (first, last) = (of(address), of(address.saturating_add(most - 1)));
    let mut at = first;
    // SAFETY: see the module's note. The word is aligned, so it lies on one page with its first byte.
    let partial = unsafe {
        loop {
            let clean = ((at & !7) as *const u64).read_volatile() >> (at % 8 * 8);
            if clean != 0 {
                at += clean.trailing_zeros() as usize / 8;
                break space::read::<i8>(at).max(0) as usize;
            }
            at = (at | 7) + 1;
            if at > last {
                return most;
            }
        }
    };
    ((at - first) * GRANULE + partial).saturating_sub(address % GRANULE).min(most)
}

/// Lets the code use `range`, which belongs to the C library, and nothing else around it.
pub fn expose(range: Range<usize>) {
    for page in space::pages(of(range.start)..of(range.end) + 1).step_by(PAGE) {
        if space::map(page..page + PAGE).is_ok() {
            set(page..page + PAGE, POISON);
        }
    }
    set(of(range.start)..of(range.end + GRANULE - 1), 0);
}

/// The data of the C and maths libraries, where their tables and results lie.
pub fn library_data() -> Vec<Range<usize>> {
    unsafe extern "C" fn visit(library: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and `found` is the vector below.
        unsafe {
            let (library, found) = (&*library, &mut *found.cast::<Vec<Range<usize>>>());
            let path = CStr::from_ptr(library.dlpi_name).to_string_lossy();
            if path.ends_with("/libc.so.6") || path.ends_with("/libm.so.6") {
                for segment in std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) {
                    if segment.p_type == libc::PT_LOAD {
                        let start = (library.dlpi_addr + segment.p_vaddr) as usize;
                        found.push(start..start + segment.p_memsz as usize);
                    }
                }
            }
        }
        0
    }
    let mut found = Vec::new();
    // SAFETY: the callback matches what it is passed.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
