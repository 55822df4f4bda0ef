//! The unformatted stdio functions that take a buffer, or that would harm our streams. The others
//! run as they are.

use libc::{EOF, FILE};

use super::{allocator, nothing, read_word, readable, streams, text, writable, write_text, write_word};
use crate::world::world;

pub fn find(name: &str) -> Option<usize> {
    symbols! { name.strip_suffix("_unlocked").unwrap_or(name);
        "fclose" => fclose,
        "fileno" => fileno,
        "ungetc" => ungetc,
        "setvbuf" | "setbuf" | "setbuffer" | "setlinebuf" | "flockfile" | "funlockfile" => nothing,
        "fflush" => fflush,
        "puts" => puts,
        "fputs" => fputs,
        "fwrite" => fwrite,
        "fread" => fread,
        "fgets" => fgets,
        "getline" => getline,
        "getdelim" | "__getdelim" => getdelim,
    }
}

/// Ends the run unless the stream is open.
pub fn open(file: usize) -> *mut FILE {
    world().streams.in_use(file).file as _
}

// SAFETY, for every call of the real library below: the stream is open and the buffer is checked.

extern "C" fn fclose(file: usize) -> i32 {
    world().streams.in_use(file).closed = true;
    0
}

extern "C" fn fileno(file: usize) -> i32 {
    world()
        .streams
        .number(open(file) as usize)
        .filter(|&number| number < 3)
        .map_or(-1, |number| number as i32)
}

extern "C" fn ungetc(byte: i32, file: usize) -> i32 {
    unsafe { libc::ungetc(byte, open(file)) }
}

/// Given null, the real one would also flush the streams that the worker inherited.
extern "C" fn fflush(file: usize) -> i32 {
    if file == 0 { 0 } else { unsafe { libc::fflush(open(file)) } }
}

extern "C" fn puts(from: usize) -> i32 {
    text(from);
    open(streams::standard()[1]);
    unsafe { libc::puts(from as _) }
}

extern "C" fn fputs(from: usize, file: usize) -> i32 {
    text(from);
    unsafe { libc::fputs(from as _, open(file)) }
}

extern "C" fn fwrite(from: usize, size: usize, count: usize, file: usize) -> usize {
    readable(from, size.saturating_mul(count));
    unsafe { libc::fwrite(from as _, size, count, open(file)) }
}

/// Reads in pieces, so that only what the stream really holds is checked against the buffer.
extern "C" fn fread(to: usize, size: usize, count: usize, file: usize) -> usize {
    let (total, file, mut done) = (size.saturating_mul(count), open(file), 0);
    let mut piece = [0u8; 512];
    while done < total {
        let wanted = piece.len().min(total - done);
        let got = unsafe { libc::fread(piece.as_mut_ptr().cast(), 1, wanted, file) };
        writable(to + done, got).copy_from_slice(&piece[..got]);
        done += got;
        if got < wanted {
            break;
        }
    }
    done.checked_div(size).unwrap_or(0)
}

/// Passes `store` each byte up to and including `end`, but no more than `most`, and counts them.
/// Nothing if the stream fails, or ends before the first.
fn read_until(file: usize, end: u8, most: usize, mut store: impl FnMut(usize, u8)) -> Option<usize> {
    let file = open(file);
    for length in 0..most {
        match unsafe { libc::fgetc(file) } {
            EOF => return (length > 0 && unsafe { libc::feof(file) } != 0).then_some(length),
            byte => {
                store(length, byte as u8);
                if byte as u8 == end {
                    return Some(length + 1);
                }
            }
        }
    }
    Some(most)
}

extern "C" fn fgets(to: usize, size: i32, file: usize) -> usize {
    let most = usize::try_from(i64::from(size) - 1).ok();
    let length =
        most.and_then(|most| read_until(file, b'\n', most, |at, byte| writable(to + at, 1)[0] = byte));
    length.map_or(0, |length| {
        write_text(to + length, b"");
        to
    })
}

extern "C" fn getline(line: usize, room: usize, file: usize) -> isize {
    getdelim(line, room, b'\n'.into(), file)
}

extern "C" fn getdelim(line: usize, room: usize, end: i32, file: usize) -> isize {
    const FIRST_ROOM: usize = 120;
    let ensure = |size: usize| {
        if read_word(line) == 0 || read_word(room) < size {
            let size = FIRST_ROOM.max(2 * size);
            write_word(line, allocator::resize(read_word(line), size));
            write_word(room, size);
        }
    };
    ensure(1);
    // Unlike `fgets`, this returns what it read before a failure.
    let mut length = 0;
    read_until(file, end as u8, usize::MAX, |at, byte| {
        ensure(at + 2);
        write_text(read_word(line) + at, &[byte]);
        length = at as isize + 1;
    });
    if length == 0 { -1 } else { length }
}
