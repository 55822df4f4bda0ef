//! Conversions that the real library does. How much they touch is known only from their results, so
//! most are checked afterwards: an overrun has then only reached the gap after its block.

use std::ffi::c_char;

use super::{Seen, readable, strings, text, writable, write_word};
use crate::ending::{self, Access};
use crate::memory::space;

/// The size of `wchar_t`.
const WIDE: usize = 4;

pub fn find(name: &str) -> Option<usize> {
    symbols! { name;
        "strtol" | "strtoll" | "strtoimax" | "__isoc23_strtol" | "__isoc23_strtoll" | "__isoc23_strtoimax" => strtol,
        "strtoul" | "strtoull" | "strtoumax" | "__isoc23_strtoul" | "__isoc23_strtoull" | "__isoc23_strtoumax" => strtoul,
        "strtod" => strtod,
        "strtof" => strtof,
        "atoi" | "atol" | "atoll" => atol,
        "atof" => atof,
        "strftime" => strftime,
        "asctime_r" => asctime_r,
        "inet_ntop" => inet_ntop,
        "inet_pton" => inet_pton,
        "wctomb" | "wcrtomb" => wcrtomb,
        "mbstowcs" => mbstowcs,
        "wcstombs" => wcstombs,
        "wcslen" => wcslen,
        "wcscpy" => wcscpy,
        "wcsncpy" => wcsncpy,
        "wcscat" => wcscat,
        "wmemcpy" | "wmemmove" => wmemmove,
        "wmemset" => wmemset,
    }
}

mod real {
    unsafe extern "C" {
        pub fn strftime(to: usize, size: usize, format: usize, time: usize) -> usize;
        pub fn asctime_r(time: usize, to: usize) -> usize;
        pub fn inet_ntop(family: i32, from: usize, to: usize, size: u32) -> usize;
        pub fn inet_pton(family: i32, from: usize, to: usize) -> i32;
        pub fn wcrtomb(to: usize, character: i32, state: usize) -> isize;
        pub fn mbstowcs(to: usize, from: usize, most: usize) -> isize;
        pub fn wcstombs(to: usize, from: usize, most: usize) -> isize;
    }
}

/// A number need not be in a terminated string, so long as the byte that ends it may be read.
fn parse<T>(from: usize, end: usize, parser: impl FnOnce(*const c_char, *mut *mut c_char) -> T) -> T {
    const LOOKED_AT: usize = 64;
    let seen = Seen::until(from, 0, LOOKED_AT);
    // What lies in the gap after a block differs from run to run, so the parser must not see it.
    let mut copy = [0u8; LOOKED_AT + 1];
    let source = if seen.cut_short {
        copy[..seen.bytes.len()].copy_from_slice(seen.bytes);
        copy.as_ptr() as usize
    } else {
        from
    };
    let mut stop = source as *mut c_char;
    let number = parser(source as _, &mut stop);
    let length = stop as usize - source;
    readable(from, length + 1);
    if end != 0 {
        write_word(end, from + length);
    }
    number
}

// SAFETY, for every call of the real library below: a run is under way, to take any fault.

extern "C" fn strtol(from: usize, end: usize, base: i32) -> i64 {
    parse(from, end, |from, end| unsafe { libc::strtol(from, end, base) })
}

extern "C" fn strtoul(from: usize, end: usize, base: i32) -> u64 {
    parse(from, end, |from, end| unsafe { libc::strtoul(from, end, base) })
}

extern "C" fn strtod(from: usize, end: usize) -> f64 {
    parse(from, end, |from, end| unsafe { libc::strtod(from, end) })
}

extern "C" fn strtof(from: usize, end: usize) -> f32 {
    parse(from, end, |from, end| unsafe { libc::strtof(from, end) })
}

extern "C" fn atol(from: usize) -> i64 {
    strtol(from, 0, 10)
}

extern "C" fn atof(from: usize) -> f64 {
    strtod(from, 0)
}

extern "C" fn strftime(to: usize, size: usize, format: usize, time: usize) -> usize {
    text(format);
    readable(time, size_of::<libc::tm>());
    // A failure may have written anywhere in the buffer, and one past this size is not worth the time.
    writable(to, size.min(1));
    let length = unsafe { real::strftime(to, size.min(1 << 16), format, time) };
    writable(to, if length == 0 { size } else { length + 1 });
    length
}

extern "C" fn asctime_r(time: usize, to: usize) -> usize {
    readable(time, size_of::<libc::tm>());
    writable(to, 26);
    unsafe { real::asctime_r(time, to) }
}

fn address_size(family: i32) -> usize {
    match family {
        libc::AF_INET => 4,
        libc::AF_INET6 => 16,
        _ => 0,
    }
}

extern "C" fn inet_ntop(family: i32, from: usize, to: usize, size: u32) -> usize {
    let mut buffer = [0u8; 64];
    readable(from, address_size(family));
    match unsafe { real::inet_ntop(family, from, buffer.as_mut_ptr() as usize, size.min(64)) } {
        0 => 0,
        _ => {
            super::write_text(to, buffer.split(|&byte| byte == 0).next().unwrap_or_default());
            to
        }
    }
}

extern "C" fn inet_pton(family: i32, from: usize, to: usize) -> i32 {
    text(from);
    writable(to, address_size(family));
    unsafe { real::inet_pton(family, from, to) }
}

/// Programs start in the "C" locale, which has no shift state and only characters of one byte.
extern "C" fn wcrtomb(to: usize, character: i32) -> isize {
    writable(to, usize::from(to != 0));
    unsafe { real::wcrtomb(to, character, 0) }
}

extern "C" fn mbstowcs(to: usize, from: usize, most: usize) -> isize {
    writable(to, if to == 0 { 0 } else { most.min(text(from).len() + 1) * WIDE });
    unsafe { real::mbstowcs(to, from, most) }
}

extern "C" fn wcstombs(to: usize, from: usize, most: usize) -> isize {
    writable(to, if to == 0 { 0 } else { most.min(wcslen(from) + 1) });
    unsafe { real::wcstombs(to, from, most) }
}

fn wide_length(from: usize, most: usize) -> usize {
    let is_last = |&index: &usize| {
        ending::check(from + index * WIDE, WIDE, Access::Read);
        // SAFETY: the element was just checked.
        unsafe { space::read::<u32>(from + index * WIDE) == 0 }
    };
    let length = (0..most).find(is_last).unwrap_or(most);
    ending::burn(length * 16);
    length
}

extern "C" fn wcslen(from: usize) -> usize {
    wide_length(from, usize::MAX)
}

extern "C" fn wmemmove(to: usize, from: usize, count: usize) -> usize {
    strings::memmove(to, from, count.saturating_mul(WIDE))
}

extern "C" fn wmemset(to: usize, character: u32, count: usize) -> usize {
    writable(to, count.saturating_mul(WIDE)).as_chunks_mut::<WIDE>().0.fill(character.to_ne_bytes());
    to
}

extern "C" fn wcscpy(to: usize, from: usize) -> usize {
    wmemmove(to, from, wcslen(from) + 1)
}

extern "C" fn wcsncpy(to: usize, from: usize, count: usize) -> usize {
    let length = wide_length(from, count);
    wmemset(to + length * WIDE, 0, count - length);
    wmemmove(to, from, length)
}

extern "C" fn wcscat(to: usize, from: usize) -> usize {
    wcscpy(to + wcslen(to) * WIDE, from);
    to
}
