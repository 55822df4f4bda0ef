//! `qsort`, as the merge sort that glibc has, but with its spare room in the arena: a comparator
//! that faults would leak the real one's.

use super::{allocator, writable};
use crate::ending;

type Comparator = extern "C" fn(usize, usize, usize) -> i32;

pub fn find(name: &str) -> Option<usize> {
    // A comparator of two parameters ignores the third.
    symbols! { name;
        "qsort" | "qsort_r" => qsort,
    }
}

struct Sort {
    size: usize,
    spare: usize,
    compare: Comparator,
    context: usize,
}

extern "C" fn qsort(base: usize, count: usize, size: usize, compare: Comparator, context: usize) {
    let total = writable(base, count.saturating_mul(size)).len();
    if total > size {
        Sort { size, spare: allocator::library_block(total), compare, context }.sort(base, count);
    }
}

impl Sort {
    fn sort(&self, base: usize, count: usize) {
        if count < 2 {
            return;
        }
        let (middle, end) = (base + count / 2 * self.size, base + count * self.size);
        self.sort(base, count / 2);
        self.sort(middle, count - count / 2);
        ending::burn(end - base);
        // SAFETY: every range lies in the checked array or in the spare block, which is as large.
        let copy =
            |to: usize, from: usize, length| unsafe { std::ptr::copy(from as *const u8, to as _, length) };
        let (mut left, mut right, mut out) = (base, middle, self.spare);
        while left < middle && right < end {
            let next = if (self.compare)(left, right, self.context) <= 0 { &mut left } else { &mut right };
            copy(out, *next, self.size);
            *next += self.size;
            out += self.size;
        }
        copy(out, left, middle - left);
        copy(base, self.spare, right - base);
    }
}
