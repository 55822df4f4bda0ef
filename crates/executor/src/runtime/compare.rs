//! Comparisons and searches, which tell the search how near their operands came to matching.

use casewright_instrument::abi;
use casewright_model::SiteId;

use super::{Seen, readable, text};
use crate::ending;
use crate::memory::space::control;
use crate::world::{tables, world};

const KEPT_BYTES: usize = 64;

pub fn find(name: &str) -> Option<usize> {
    symbols! { name;
        "strcmp" | "strcoll" => strcmp::<false>,
        "strcasecmp" => strcmp::<true>,
        "strncmp" => strncmp::<false>,
        "strncasecmp" => strncmp::<true>,
        "memcmp" | "bcmp" => memcmp,
        "strstr" => strstr::<false>,
        "strcasestr" => strstr::<true>,
        "memmem" => memmem,
    }
}

#[derive(Clone, Copy)]
struct Operand {
    bytes: [u8; KEPT_BYTES],
    length: u8,
}

/// The operands kept in this run. A site's first `operands` word is its index here, plus one.
#[derive(Default)]
pub struct Comparisons {
    kept: Vec<[Operand; 2]>,
    used: usize,
}

impl Comparisons {
    #[inline]
    pub fn reset(&mut self) {
        self.used = 0;
    }

    pub fn operands(&self, site: SiteId) -> [&[u8]; 2] {
        let index = (tables().1[site.index()].operands[0] as usize).wrapping_sub(1);
        let Some(pair) = self.kept[..self.used].get(index) else { return [&[], &[]] };
        pair.each_ref().map(|operand| &operand.bytes[..operand.length.into()])
    }

    fn keep(&mut self, slot: &mut u64, operands: [&[u8]; 2]) {
        if *slot == 0 {
            self.used += 1;
            *slot = self.used as u64;
            if self.kept.len() < self.used {
                self.kept.push([Operand { bytes: [0; KEPT_BYTES], length: 0 }; 2]);
            }
        }
        for (kept, bytes) in self.kept[*slot as usize - 1].iter_mut().zip(operands) {
            let length = bytes.len().min(KEPT_BYTES);
            kept.bytes[..length].copy_from_slice(&bytes[..length]);
            kept.length = length as u8;
        }
    }
}

/// Records operands that match, or else have `common` bytes in common.
#[inline]
fn record(left: &[u8], right: &[u8], common: usize, matched: bool) {
    let control = control();
    // What they share is already known, and may differ in case.
    let rest = || abi::match_distance(&left[common..], &right[common..]).saturating_sub((common as u64) << 8);
    let distance = if matched { 0 } else { rest().max(1) };
    control.match_distance = distance;
    let site = std::mem::replace(&mut control.match_site, abi::NONE);
    let (reached, states) = tables();
    if let Some(state) = states.get_mut(site as usize)
        && abi::record_match(control, reached, state, SiteId(site), distance)
    {
        world().comparisons.keep(&mut state.operands[0], [left, right]);
    }
}

#[inline(always)]
fn folded<const FOLD: bool>(byte: u8) -> u8 {
    if FOLD { byte.to_ascii_lowercase() } else { byte }
}

#[inline(always)]
fn common_start<const FOLD: bool>(left: &[u8], right: &[u8]) -> usize {
    left.iter().zip(right).take_while(|&(&a, &b)| folded::<FOLD>(a) == folded::<FOLD>(b)).count()
}

/// Records the comparison and gives its result.
#[inline]
fn conclude<const FOLD: bool>(left: &[u8], right: &[u8], common: usize) -> i32 {
    let at = |bytes: &[u8]| i32::from(bytes.get(common).map_or(0, |&byte| folded::<FOLD>(byte)));
    let difference = at(left) - at(right);
    ending::burn(common * 4);
    record(left, right, common, difference == 0);
    // Only the sign is promised, so no test may depend on more.
    if world().layout % 2 == 1 { difference.signum() } else { difference }
}

extern "C" fn strcmp<const FOLD: bool>(left: usize, right: usize) -> i32 {
    strncmp::<FOLD>(left, right, usize::MAX)
}

#[inline]
extern "C" fn strncmp<const FOLD: bool>(left: usize, right: usize, most: usize) -> i32 {
    let mut reach = most.min(KEPT_BYTES);
    loop {
        let seen = [left, right].map(|address| Seen::until(address, 0, reach));
        let common = common_start::<FOLD>(seen[0].bytes, seen[1].bytes);
        if common < reach || reach == most {
            // Nothing past the first difference is read, so only that far must be readable.
            for (seen, address) in seen.into_iter().zip([left, right]) {
                if seen.bytes.len() == common {
                    seen.whole(address);
                }
            }
            return conclude::<FOLD>(seen[0].bytes, seen[1].bytes, common);
        }
        reach = most.min(reach * 8);
    }
}

extern "C" fn memcmp(left: usize, right: usize, length: usize) -> i32 {
    let (left, right) = (readable(left, length), readable(right, length));
    let common = if length > 16 && left == right { length } else { common_start::<false>(left, right) };
    conclude::<false>(left, right, common)
}

/// Finds the needle, and records the place in the haystack that is most like it.
fn search<const FOLD: bool>(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let (mut nearest, mut longest, mut work) = (0, 0, 0);
    for at in 0..haystack.len() {
        let common = common_start::<FOLD>(&haystack[at..], needle);
        work += common + 1;
        if common > longest {
            (nearest, longest) = (at, common);
        }
        if common == needle.len() {
            break;
        }
        if work > 1 << 16 {
            ending::burn(std::mem::take(&mut work) * 4);
        }
    }
    ending::burn(work * 4);
    let window = &haystack[nearest..haystack.len().min(nearest + needle.len())];
    record(window, needle, longest, longest == needle.len());
    (longest == needle.len()).then_some(nearest)
}

extern "C" fn strstr<const FOLD: bool>(haystack: usize, needle: usize) -> usize {
    search::<FOLD>(text(haystack), text(needle)).map_or(0, |at| haystack + at)
}

extern "C" fn memmem(haystack: usize, size: usize, needle: usize, length: usize) -> usize {
    search::<false>(readable(haystack, size), readable(needle, length)).map_or(0, |at| haystack + at)
}
