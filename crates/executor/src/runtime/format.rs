//! The `printf` and `scanf` families: their formats are followed, to check what each conversion
//! touches, and the real library does the rest.

use std::arch::naked_asm;

use casewright_instrument::abi::{VaKind, VaList};

use super::{allocator, stdio, streams, text, text_within, writable, write_text, write_word};
use crate::ending;
use crate::memory::space;
use crate::varargs::{self, Wanted};
use crate::world::world;

/// A field wider than this would take seconds to print.
const WIDEST: usize = 1 << 20;

mod real {
    use casewright_instrument::abi::VaList;

    unsafe extern "C" {
        pub fn vsnprintf(to: usize, size: usize, format: usize, list: &mut VaList) -> i32;
        pub fn vfprintf(file: *mut libc::FILE, format: usize, list: &mut VaList) -> i32;
        pub fn __isoc99_vsscanf(from: usize, format: usize, list: &mut VaList) -> i32;
        pub fn __isoc99_vfscanf(file: *mut libc::FILE, format: usize, list: &mut VaList) -> i32;
    }
}

/// Stable Rust cannot define a variadic function. This one puts all its arguments, the named ones
/// too, in a list, and passes the first `$named` and then the list to `$target`.
macro_rules! variadic {
    ($target:ident $(, $named:ident)*) => {{
        extern "C" fn with_list(list: &mut VaList) -> i32 {
            $(let $named = next_word(list);)*
            $target($($named,)* list)
        }
        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            naked_asm!(
                "sub rsp, 216",
                "mov [rsp + 32], rdi; mov [rsp + 40], rsi; mov [rsp + 48], rdx",
                "mov [rsp + 56], rcx; mov [rsp + 64], r8; mov [rsp + 72], r9",
                "movups [rsp + 80], xmm0; movups [rsp + 96], xmm1; movups [rsp + 112], xmm2",
                "movups [rsp + 128], xmm3; movups [rsp + 144], xmm4; movups [rsp + 160], xmm5",
                "movups [rsp + 176], xmm6; movups [rsp + 192], xmm7",
                "mov dword ptr [rsp], 0; mov dword ptr [rsp + 4], 48",
                "lea rax, [rsp + 224]; mov [rsp + 8], rax",
                "lea rax, [rsp + 32]; mov [rsp + 16], rax",
                "mov rdi, rsp; call {with_list}; add rsp, 216; ret",
                with_list = sym with_list,
            )
        }
        entry
    }};
}

pub fn find(name: &str) -> Option<usize> {
    let name = ["__isoc99_", "__isoc23_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    symbols! { name;
        "vprintf" => vprintf,
        "vfprintf" => vfprintf,
        "vsprintf" => vsprintf,
        "vsnprintf" => vsnprintf,
        "vasprintf" => vasprintf,
        "vscanf" => vscanf,
        "vfscanf" => vfscanf,
        "vsscanf" => vsscanf,
        "printf" => variadic!(vprintf, format),
        "fprintf" => variadic!(vfprintf, file, format),
        "sprintf" => variadic!(vsprintf, to, format),
        "snprintf" => variadic!(vsnprintf, to, size, format),
        "asprintf" => variadic!(vasprintf, result, format),
        "scanf" => variadic!(vscanf, format),
        "fscanf" => variadic!(vfscanf, file, format),
        "sscanf" => variadic!(vsscanf, from, format),
    }
}

/// `va_arg` for an integer or a pointer.
fn next_word(list: &mut VaList) -> usize {
    let address = if list.gp_offset < 48 {
        list.gp_offset += 8;
        list.reg_save_area + list.gp_offset as usize - 8
    } else {
        list.overflow_arg_area += 8;
        list.overflow_arg_area - 8
    };
    // SAFETY: a run is under way, to take any fault.
    unsafe { space::read(address) }
}

fn take(list: &mut VaList, kind: VaKind) -> usize {
    varargs::expect(list, Wanted::Kind(kind as u32));
    match kind {
        VaKind::Double if list.fp_offset < 176 => list.fp_offset += 16,
        VaKind::Double => list.overflow_arg_area += 8,
        VaKind::Other => list.overflow_arg_area = list.overflow_arg_area.next_multiple_of(16) + 16,
        _ => return next_word(list),
    }
    0
}

/// What is left of a format.
struct Format(&'static [u8]);

impl Format {
    /// Moves past the next `%`.
    fn next_conversion(&mut self) -> bool {
        self.span(|byte| byte != b'%');
        self.eat(b'%')
    }

    fn span(&mut self, belongs: impl Fn(u8) -> bool) -> &'static [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|&&byte| belongs(byte)).count());
        taken
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.0.first() == Some(&byte) && self.letter() == byte
    }

    fn letter(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    fn number(&mut self) -> Option<usize> {
        let digits = self.span(|byte| byte.is_ascii_digit()).iter().map(|digit| usize::from(digit - b'0'));
        digits.reduce(|number, digit| number.saturating_mul(10).saturating_add(digit))
    }

    /// The size of the integer that the length modifier names, and whether that is `long double`'s.
    fn length(&mut self) -> (usize, bool) {
        match self.span(|byte| b"hlLqjztZ".contains(&byte)) {
            b"" => (4, false),
            b"h" => (2, false),
            b"hh" => (1, false),
            modifier => (8, matches!(modifier, b"L" | b"ll" | b"q")),
        }
    }
}

fn check_printing(format: usize, mut list: VaList) {
    let mut format = Format(text(format));
    let amount = |format: &mut Format, list: &mut VaList| {
        let given = format.eat(b'*').then(|| take(list, VaKind::Int) as i32);
        given.map(i64::from).or_else(|| format.number().map(|number| number.min(i32::MAX as usize) as i64))
    };
    while format.next_conversion() {
        format.span(|byte| b"-+ #0'I".contains(&byte));
        let width = amount(&mut format, &mut list).map_or(0, |width| width.unsigned_abs() as usize);
        let precision = format.eat(b'.').then(|| amount(&mut format, &mut list).unwrap_or(0));
        let precision = precision.and_then(|precision| usize::try_from(precision).ok());
        let ((size, is_long_double), letter) = (format.length(), format.letter());
        if width > WIDEST || (letter != b's' && precision > Some(WIDEST)) {
            ending::invalid();
        }
        ending::burn(512 + width + if letter == b's' { 0 } else { 8 * precision.unwrap_or(0) });
        match letter {
            b'%' | b'm' => {}
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'b' | b'B' if size == 8 => {
                _ = take(&mut list, VaKind::Long)
            }
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'b' | b'B' | b'c' | b'C' => {
                _ = take(&mut list, VaKind::Int)
            }
            b'a' | b'A' | b'e' | b'E' | b'f' | b'F' | b'g' | b'G' => {
                take(&mut list, if is_long_double { VaKind::Other } else { VaKind::Double });
            }
            b's' if size != 8 => {
                varargs::expect(&list, Wanted::Text);
                // A null is undefined, though glibc prints "(null)" for it.
                match next_word(&mut list) {
                    0 => {}
                    address => _ = text_within(address, precision.unwrap_or(usize::MAX)),
                }
            }
            b'p' => _ = take(&mut list, VaKind::Pointer),
            // The test's own arguments must be followed exactly; the code's own need not be.
            _ if world().varargs.is_tests(&list) => ending::invalid(),
            b'n' => _ = writable(next_word(&mut list), size),
            _ => return,
        }
    }
}

// SAFETY, for every call of the real library below: a run is under way, to take any fault.

extern "C" fn vprintf(format: usize, list: &mut VaList) -> i32 {
    vfprintf(streams::standard()[1], format, list)
}

extern "C" fn vfprintf(file: usize, format: usize, list: &mut VaList) -> i32 {
    check_printing(format, *list);
    unsafe { real::vfprintf(stdio::open(file), format, list) }
}

extern "C" fn vsprintf(to: usize, format: usize, list: &mut VaList) -> i32 {
    vsnprintf(to, usize::MAX, format, list)
}

extern "C" fn vsnprintf(to: usize, size: usize, format: usize, list: &mut VaList) -> i32 {
    check_printing(format, *list);
    let mut short = [0u8; 256];
    let result = unsafe { real::vsnprintf(short.as_mut_ptr() as usize, short.len(), format, &mut { *list }) };
    match usize::try_from(result).ok().zip(size.checked_sub(1)).map(|(length, room)| length.min(room)) {
        Some(length) if length < short.len() => write_text(to, &short[..length]),
        Some(length) => _ = unsafe { real::vsnprintf(to, writable(to, length + 1).len(), format, list) },
        None => {}
    }
    result
}

extern "C" fn vasprintf(result: usize, format: usize, list: &mut VaList) -> i32 {
    let Ok(length) = usize::try_from(vsnprintf(0, 0, format, &mut { *list })) else { return -1 };
    let block = allocator::new_block(length + 1, 16, 0);
    write_word(result, block);
    vsprintf(block, format, list)
}

/// Calls `visit` with each place that a scan stores to, and its size; none for a string.
fn for_each_target(format: usize, mut list: VaList, mut visit: impl FnMut(usize, Option<usize>, bool)) {
    let mut format = Format(text(format));
    while format.next_conversion() {
        let (skipped, width) = (format.eat(b'*'), format.number());
        let ((size, is_long_double), letter) = (format.length(), format.letter());
        if letter == b'[' {
            format.eat(b'^');
            format.eat(b']');
            format.span(|byte| byte != b']');
        }
        let size = match letter {
            b'%' => continue,
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'n' => Some(size),
            b'a' | b'e' | b'f' | b'g' | b'A' | b'E' | b'F' | b'G' => {
                Some(if is_long_double { 10 } else { size })
            }
            b'p' => Some(8),
            b'c' => Some(width.unwrap_or(1)),
            b's' | b'[' if size == 4 => None,
            // `%ms` would allocate in the worker's own heap.
            b'm' => ending::invalid(),
            _ => return,
        };
        if !skipped {
            visit(next_word(&mut list), size, letter != b'n');
        }
    }
}

/// A string's length is known only afterwards; by then an overrun has reached no further than the
/// input is long, in memory that is the code's.
fn scan(format: usize, list: &mut VaList, scanner: impl FnOnce(&mut VaList) -> i32) -> i32 {
    let start = *list;
    if world().varargs.is_tests(list) {
        ending::invalid();
    }
    for_each_target(format, start, |target, size, _| _ = writable(target, size.unwrap_or(1)));
    let assigned = scanner(list);
    let mut left = assigned;
    for_each_target(format, start, |target, size, counts| {
        if left > 0 && size.is_none() {
            writable(target, unsafe { libc::strlen(target as _) } + 1);
        }
        left -= i32::from(counts);
    });
    assigned
}

extern "C" fn vscanf(format: usize, list: &mut VaList) -> i32 {
    vfscanf(streams::standard()[0], format, list)
}

extern "C" fn vfscanf(file: usize, format: usize, list: &mut VaList) -> i32 {
    scan(format, list, |list| unsafe { real::__isoc99_vfscanf(stdio::open(file), format, list) })
}

extern "C" fn vsscanf(from: usize, format: usize, list: &mut VaList) -> i32 {
    ending::burn(512 + text(from).len());
    scan(format, list, |list| unsafe { real::__isoc99_vsscanf(from, format, list) })
}
