//! What the compiled object imports: our hooks, checked wrappers, and the real libraries for the rest.
//!
//! Wrappers take addresses as plain numbers, and check each range against the shadow before they use it.

/// Matches a symbol's name to the function that stands for it.
macro_rules! symbols {
    ($name:expr; $($pattern:pat => $function:expr,)*) => {
        match $name {
            $($pattern => Some($function as *const () as usize),)*
            _ => None,
        }
    };
}

mod allocator;
pub mod compare;
mod convert;
mod format;
mod process;
mod sanitizer;
mod sort;
mod stdio;
pub mod streams;
mod strings;

use std::ffi::{CStr, CString, c_void};
use std::ops::Range;

use casewright_instrument::abi;

use crate::ending::{self, Access};
use crate::memory::{shadow, space};
use crate::{scripts, varargs};

/// The compiler's helpers, such as 128-bit division, are in the last two.
const LIBRARIES: [&CStr; 4] = [c"libc.so.6", c"libm.so.6", c"libgcc_s.so.1", c"libatomic.so.1"];

unsafe extern "C" {
    fn __ctype_b_loc() -> usize;
    fn __ctype_tolower_loc() -> usize;
    fn __ctype_toupper_loc() -> usize;
    fn tzset();
}

/// The address that an imported name stands for.
pub fn find(name: &str) -> Option<usize> {
    let finders = [
        hook,
        sanitizer::find,
        allocator::find,
        strings::find,
        compare::find,
        convert::find,
        format::find,
        stdio::find,
        process::find,
        sort::find,
    ];
    finders.iter().find_map(|finder| finder(name)).or_else(|| in_library(name))
}

/// Stands for a function that nothing defines.
pub fn missing_function() -> usize {
    extern "C" fn missing() -> ! {
        ending::invalid()
    }
    missing as *const () as usize
}

fn hook(name: &str) -> Option<usize> {
    extern "C" fn out_of_fuel() -> ! {
        ending::out_of_fuel()
    }
    extern "C" fn fault(kind: u32) -> ! {
        ending::fault(abi::FAULTS[kind as usize])
    }
    symbols! { name;
        "casewright_stub" => scripts::answer_stub,
        abi::OUT_OF_FUEL => out_of_fuel,
        abi::FAULT => fault,
        abi::TURN => crate::paths::turn,
        abi::MUTATE => crate::mutants::mutate,
        abi::REGISTER_READ => scripts::read_register,
        abi::REGISTER_WRITE => scripts::write_register,
        abi::VA_START => varargs::started,
        abi::VA_ARG => varargs::reading,
    }
}

fn in_library(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    LIBRARIES.iter().find_map(|library| {
        // SAFETY: these are the system's own libraries, and they stay loaded.
        let found: *mut c_void = unsafe {
            let library = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
            if library.is_null() { library } else { libc::dlsym(library, name.as_ptr()) }
        };
        Some(found as usize).filter(|&address| address != 0)
    })
}

/// Has the C library read what it reads once, while it still may, and lets the code use its data.
/// Returns where that data is.
pub fn prepare_library() -> Vec<Range<usize>> {
    // SAFETY: a worker has one thread, and the rest are plain questions.
    let variables = unsafe {
        libc::setenv(c"TZ".as_ptr(), c"UTC0".as_ptr(), 1);
        tzset();
        [libc::__errno_location() as usize, __ctype_b_loc(), __ctype_tolower_loc(), __ctype_toupper_loc()]
    };
    let mut data = shadow::library_data();
    data.extend(variables.map(|address| address..address + 8));
    data.iter().cloned().for_each(shadow::expose);
    data
}

extern "C" fn nothing() -> i32 {
    0
}

/// The bytes at `address`, unless the code may not use them all, which ends the run.
#[inline(always)]
fn checked(address: usize, length: usize, access: Access) -> &'static mut [u8] {
    ending::check(address, length, access);
    ending::burn(length);
    // SAFETY: the shadow allows it.
    unsafe { space::bytes(address, length) }
}

#[inline(always)]
fn readable(address: usize, length: usize) -> &'static [u8] {
    checked(address, length, Access::Read)
}

#[inline(always)]
fn writable(address: usize, length: usize) -> &'static mut [u8] {
    checked(address, length, Access::Write)
}

fn read_word(address: usize) -> usize {
    // SAFETY: the range is checked.
    unsafe { space::read(readable(address, 8).as_ptr() as usize) }
}

fn write_word(address: usize, word: usize) {
    writable(address, 8).copy_from_slice(&word.to_ne_bytes());
}

/// What can be seen at an address, up to a byte that ends it.
#[derive(Clone, Copy)]
struct Seen {
    bytes: &'static [u8],
    /// It stops at memory that the code may not read.
    cut_short: bool,
}

impl Seen {
    /// The bytes before `end`, or the first `most`. Poison is not reported.
    #[inline]
    fn until(address: usize, end: u8, most: usize) -> Self {
        let (mut length, mut step) = (0, 64);
        loop {
            let wanted = step.min(most - length);
            let usable = shadow::usable(address + length, wanted);
            // SAFETY: the shadow allows that much.
            let found = unsafe { libc::memchr((address + length) as _, end.into(), usable) } as usize;
            length = if found == 0 { length + usable } else { found - address };
            if found != 0 || usable < wanted || length == most {
                // SAFETY: as above.
                let bytes = unsafe { space::bytes(address, length) };
                return Self { bytes, cut_short: found == 0 && usable < wanted };
            }
            step *= 4;
        }
    }

    /// The bytes, for a function that goes on to their end.
    #[inline]
    fn whole(self, address: usize) -> &'static [u8] {
        if self.cut_short {
            ending::bad_access(address, self.bytes.len() + 1, Access::Read);
        }
        ending::burn(self.bytes.len());
        self.bytes
    }
}

/// The string at `address`, without its terminator, or its first `most` bytes.
#[inline]
fn text_within(address: usize, most: usize) -> &'static [u8] {
    Seen::until(address, 0, most).whole(address)
}

#[inline]
fn text(address: usize) -> &'static [u8] {
    text_within(address, usize::MAX)
}

/// Writes `bytes` and a terminator.
fn write_text(address: usize, bytes: &[u8]) {
    writable(address, bytes.len() + 1);
    // SAFETY: the range was just checked, and the copy allows for overlap.
    unsafe {
        std::ptr::copy(bytes.as_ptr(), address as *mut u8, bytes.len());
        space::write(address + bytes.len(), 0u8);
    }
}
