//! Copying, measuring and splitting memory and strings.

use std::ffi::CStr;

use casewright_model::FaultKind;

use super::{Seen, allocator, read_word, readable, text, text_within, writable, write_text, write_word};
use crate::ending;
use crate::memory::heap::Origin;
use crate::memory::space;
use crate::world::world;

pub fn find(name: &str) -> Option<usize> {
    symbols! { name;
        "memcpy" => memcpy,
        "mempcpy" => mempcpy,
        "memmove" => memmove,
        "memccpy" => memccpy,
        "bcopy" => bcopy,
        "memset" => memset,
        "bzero" | "explicit_bzero" => bzero,
        "memchr" => memchr,
        "memrchr" => memrchr,
        "rawmemchr" => rawmemchr,
        "strlen" => strlen,
        "strnlen" => strnlen,
        "strcpy" => strcpy,
        "stpcpy" => stpcpy,
        "strncpy" => strncpy,
        "stpncpy" => stpncpy,
        "strcat" => strcat,
        "strncat" => strncat,
        "strchr" | "index" => strchr,
        "strchrnul" => strchrnul,
        "strrchr" | "rindex" => strrchr,
        "strspn" => strspn,
        "strcspn" => strcspn,
        "strpbrk" => strpbrk,
        "strtok" => strtok,
        "strtok_r" | "__strtok_r" => strtok_r,
        "strsep" => strsep,
        "strerror" => strerror,
    }
}

/// Overlap is the caller's doing where both ranges are in a buffer that the test passed twice.
fn forbid_overlap(to: usize, from: usize, length: usize) {
    if to != from && to.abs_diff(from) < length {
        let passed = |block: &&crate::memory::heap::Block| matches!(block.origin, Origin::Input { .. });
        match world().heap.nearest(to).filter(passed) {
            Some(block) if block.distance(to) == 0 => ending::invalid(),
            _ => ending::fault(FaultKind::BadArgument),
        }
    }
}

pub extern "C" fn memcpy(to: usize, from: usize, length: usize) -> usize {
    memmove(to, from, length);
    forbid_overlap(to, from, length);
    to
}

extern "C" fn mempcpy(to: usize, from: usize, length: usize) -> usize {
    memcpy(to, from, length) + length
}

#[inline]
pub extern "C" fn memmove(to: usize, from: usize, length: usize) -> usize {
    let from = readable(from, length).as_ptr();
    // SAFETY: both ranges are checked.
    unsafe { std::ptr::copy(from, writable(to, length).as_mut_ptr(), length) };
    to
}

extern "C" fn memccpy(to: usize, from: usize, end: i32, most: usize) -> usize {
    let length = Seen::until(from, end as u8, most).whole(from).len();
    let after = mempcpy(to, from, most.min(length + 1));
    if length < most { after } else { 0 }
}

extern "C" fn bcopy(from: usize, to: usize, length: usize) {
    memmove(to, from, length);
}

pub extern "C" fn memset(to: usize, byte: i32, length: usize) -> usize {
    space::fill(writable(to, length), byte as u8);
    to
}

extern "C" fn bzero(to: usize, length: usize) {
    memset(to, 0, length);
}

extern "C" fn memchr(from: usize, byte: i32, most: usize) -> usize {
    let length = Seen::until(from, byte as u8, most).whole(from).len();
    if length < most { from + length } else { 0 }
}

extern "C" fn rawmemchr(from: usize, byte: i32) -> usize {
    memchr(from, byte, usize::MAX)
}

extern "C" fn memrchr(from: usize, byte: i32, length: usize) -> usize {
    readable(from, length).iter().rposition(|&found| found == byte as u8).map_or(0, |at| from + at)
}

extern "C" fn strlen(from: usize) -> usize {
    text(from).len()
}

extern "C" fn strnlen(from: usize, most: usize) -> usize {
    text_within(from, most).len()
}

extern "C" fn stpcpy(to: usize, from: usize) -> usize {
    mempcpy(to, from, strlen(from) + 1) - 1
}

extern "C" fn strcpy(to: usize, from: usize) -> usize {
    stpcpy(to, from);
    to
}

extern "C" fn stpncpy(to: usize, from: usize, size: usize) -> usize {
    let length = strnlen(from, size);
    writable(to, size);
    memset(mempcpy(to, from, length), 0, size - length)
}

extern "C" fn strncpy(to: usize, from: usize, size: usize) -> usize {
    stpncpy(to, from, size);
    to
}

extern "C" fn strcat(to: usize, from: usize) -> usize {
    strncat(to, from, usize::MAX)
}

extern "C" fn strncat(to: usize, from: usize, most: usize) -> usize {
    write_text(to + strlen(to), text_within(from, most));
    to
}

/// The offset of the string's first byte that `stops`, or of its terminator. Nothing later is read,
/// so a parser that scans a long text in short steps pays for each byte once.
#[inline]
fn scan(from: usize, stops: impl Fn(u8) -> bool) -> usize {
    const STEP: usize = 32;
    let mut length = 0;
    loop {
        let seen = Seen::until(from + length, 0, STEP);
        let found = seen.bytes.iter().position(|&byte| stops(byte));
        length += found.unwrap_or_else(|| seen.whole(from + length).len());
        if found.is_some() || seen.bytes.len() < STEP {
            ending::burn(length * 4);
            return length;
        }
    }
}

fn byte_at(address: usize) -> u8 {
    readable(address, 1)[0]
}

extern "C" fn strchrnul(from: usize, byte: i32) -> usize {
    from + scan(from, |found| found == byte as u8)
}

extern "C" fn strchr(from: usize, byte: i32) -> usize {
    Some(strchrnul(from, byte)).filter(|&found| byte_at(found) == byte as u8).unwrap_or(0)
}

extern "C" fn strrchr(from: usize, byte: i32) -> usize {
    memrchr(from, byte, strlen(from) + 1)
}

extern "C" fn strspn(from: usize, set: usize) -> usize {
    let set = text(set);
    scan(from, |byte| !set.contains(&byte))
}

extern "C" fn strcspn(from: usize, set: usize) -> usize {
    let set = text(set);
    scan(from, |byte| set.contains(&byte))
}

extern "C" fn strpbrk(from: usize, set: usize) -> usize {
    Some(from + strcspn(from, set)).filter(|&found| byte_at(found) != 0).unwrap_or(0)
}

/// The next token, or null, and where the search goes on.
fn token(from: usize, separators: usize) -> (usize, usize) {
    let start = from + strspn(from, separators);
    match strpbrk(start, separators) {
        0 if byte_at(start) == 0 => (0, start),
        0 => (start, start + strlen(start)),
        end => (start, memset(end, 0, 1) + 1),
    }
}

extern "C" fn strtok(from: usize, separators: usize) -> usize {
    let (found, next) = token(if from == 0 { world().next_token } else { from }, separators);
    world().next_token = next;
    found
}

extern "C" fn strtok_r(from: usize, separators: usize, saved: usize) -> usize {
    let (found, next) = token(if from == 0 { read_word(saved) } else { from }, separators);
    write_word(saved, next);
    found
}

extern "C" fn strsep(rest: usize, separators: usize) -> usize {
    let start = read_word(rest);
    if start != 0 {
        let end = strpbrk(start, separators);
        write_word(rest, if end == 0 { 0 } else { memset(end, 0, 1) + 1 });
    }
    start
}

/// The text of an unknown error is in the worker's own heap, where the code may not look.
extern "C" fn strerror(number: i32) -> usize {
    // SAFETY: `strerror` always returns a string.
    let message = unsafe { CStr::from_ptr(libc::strerror(number)) }.to_bytes();
    let copy = allocator::library_block(message.len() + 1);
    write_text(copy, message);
    copy
}
