//! Streams in memory. They are the C library's own, over our callbacks, so all of stdio works on
//! them and behaves as it does in an emitted test.

use std::ffi::{c_char, c_int};

use casewright_model::{FaultKind, TypeId};
use libc::FILE;

use crate::memory::space::{self, control};
use crate::world::{lasting, world};
use crate::{ending, observe};

const MAX_STREAMS: usize = 256;
/// The standard streams come first.
const STANDARD: usize = 3;
const OUTPUT: usize = 1;

#[repr(C)]
struct Callbacks {
    read: extern "C" fn(usize, *mut u8, usize) -> isize,
    write: extern "C" fn(usize, *const u8, usize) -> isize,
    seek: extern "C" fn(usize, &mut i64, c_int) -> c_int,
    close: usize,
}

unsafe extern "C" {
    fn fopencookie(cookie: usize, mode: *const c_char, callbacks: Callbacks) -> *mut FILE;
    fn __fsetlocking(file: *mut FILE, kind: c_int) -> c_int;
    static mut stdin: *mut FILE;
    static mut stdout: *mut FILE;
    static mut stderr: *mut FILE;
}

pub struct Stream {
    pub file: usize,
    /// Part of the test, which outlives the run.
    content: &'static [u8],
    position: usize,
    fails: bool,
    pub closed: bool,
    /// Kept only while observing.
    pub written: Vec<u8>,
    /// How much of that earlier calls have had checked.
    pub checked: usize,
    /// Its type, if a stub returned it.
    pub opened_as: Option<TypeId>,
}

pub struct Streams {
    open: Vec<Stream>,
    /// Bit `i` is set if standard stream `i` may no longer be as new.
    used: u8,
    /// A failed run may leave the library in the middle of anything, so while this is set the
    /// callbacks do nothing.
    resetting: bool,
}

impl Streams {
    pub fn new() -> Self {
        let mut streams = Self { open: (0..STANDARD).map(Stream::new).collect(), used: 0, resetting: false };
        streams.publish();
        streams
    }

    #[inline]
    pub fn reset(&mut self) {
        if self.used != 0 || self.open.len() > STANDARD {
            reopen();
        }
    }

    pub fn open(&mut self, fails: bool, content: &[u8]) -> usize {
        if self.open.len() == MAX_STREAMS {
            ending::invalid();
        }
        self.open.push(Stream::new(self.open.len()));
        self.fill(self.open.len() - 1, fails, content)
    }

    pub fn hand_out_last(&mut self, ty: TypeId) {
        self.open.last_mut().expect("the standard streams are always there").opened_as = Some(ty);
    }

    /// The streams that stubs have returned, in order, each with its type.
    pub fn opened(&mut self) -> impl Iterator<Item = (TypeId, &mut Stream)> {
        self.open.iter_mut().filter_map(|stream| Some((stream.opened_as?, stream)))
    }

    pub fn set_input(&mut self, fails: bool, content: &[u8]) {
        self.used |= 1;
        self.fill(0, fails, content);
    }

    /// The number of a stream, which for a standard one is its descriptor.
    pub fn number(&self, file: usize) -> Option<usize> {
        self.open.iter().position(|stream| stream.file == file)
    }

    /// A stream of the test's own.
    pub fn passed(&self, file: usize) -> Option<&Stream> {
        self.open[STANDARD..].iter().find(|stream| stream.file == file)
    }

    /// The stream that the code names, which must be open.
    pub fn in_use(&mut self, file: usize) -> &mut Stream {
        match self.number(file) {
            Some(number) if !self.open[number].closed => self.touch(number),
            Some(_) => ending::fault(FaultKind::UseAfterFree),
            None if file == 0 => ending::fault(FaultKind::NullDereference),
            None => ending::invalid(),
        }
    }

    fn touch(&mut self, number: usize) -> &mut Stream {
        if number < STANDARD {
            self.used |= 1 << number;
        }
        &mut self.open[number]
    }

    fn fill(&mut self, number: usize, fails: bool, content: &[u8]) -> usize {
        let stream = &mut self.open[number];
        // SAFETY: the content is read only during this run.
        (stream.content, stream.fails) = (unsafe { lasting(content) }, fails);
        stream.file
    }

    fn publish(&mut self) {
        // SAFETY: glibc lets a program assign to these, and Rust's own streams do not use them.
        unsafe { [stdin, stdout, stderr] = [0, 1, 2].map(|number| self.open[number].file as *mut FILE) };
    }
}

#[cold]
fn reopen() {
    world().streams.resetting = true;
    for number in (0..world().streams.open.len()).rev() {
        if number >= STANDARD || world().streams.used & 1 << number != 0 {
            // SAFETY: the stream is ours, and the code's own `fclose` never closes it.
            unsafe { libc::fclose(world().streams.open[number].file as _) };
            if number < STANDARD {
                world().streams.open[number] = Stream::new(number);
            }
        }
    }
    let streams = &mut world().streams;
    streams.open.truncate(STANDARD);
    (streams.used, streams.resetting) = (0, false);
    streams.publish();
}

impl Stream {
    fn new(number: usize) -> Self {
        const LOCKED_BY_CALLER: c_int = 2;
        // SAFETY: the callbacks have the types that `fopencookie` documents.
        let file = unsafe {
            let file = fopencookie(number, c"r+".as_ptr(), Callbacks { read, write, seek, close: 0 });
            assert!(!file.is_null(), "there is no memory for a stream");
            libc::setvbuf(file, std::ptr::null_mut(), libc::_IONBF, 0);
            __fsetlocking(file, LOCKED_BY_CALLER);
            file as usize
        };
        Self {
            file,
            content: &[],
            position: 0,
            fails: false,
            closed: false,
            written: Vec::new(),
            checked: 0,
            opened_as: None,
        }
    }
}

/// The stream of a callback, after paying for `size` bytes; none while streams are being reset.
fn called_on(number: usize, size: usize) -> Option<&'static mut Stream> {
    let streams = &mut world().streams;
    if streams.resetting {
        return None;
    }
    let stream = streams.touch(number);
    if stream.closed {
        ending::fault(FaultKind::UseAfterFree);
    }
    ending::burn(size + 256);
    Some(stream)
}

extern "C" fn read(number: usize, to: *mut u8, size: usize) -> isize {
    let Some(stream) = called_on(number, 0) else { return 0 };
    let rest = stream.content.get(stream.position..).unwrap_or_default();
    if rest.is_empty() && stream.fails {
        observe::set_scripted_errno(libc::EIO);
        return -1;
    }
    let count = size.min(rest.len());
    // SAFETY: the library passes room for `size` bytes.
    unsafe { std::ptr::copy_nonoverlapping(rest.as_ptr(), to, count) };
    stream.position += count;
    if count > 0 {
        world().scripts.kept_alive_at = Some(control().fuel);
    }
    count as isize
}

extern "C" fn write(number: usize, from: *const u8, size: usize) -> isize {
    let Some(stream) = called_on(number, size) else { return size as isize };
    if stream.fails {
        observe::set_scripted_errno(libc::EIO);
        return 0;
    }
    if world().observer.is_some() {
        // SAFETY: the library passes that many bytes.
        let bytes = unsafe { space::bytes(from as usize, size) };
        if number == OUTPUT { observe::printed(bytes) } else { stream.written.extend_from_slice(bytes) }
    }
    size as isize
}

extern "C" fn seek(number: usize, offset: &mut i64, whence: c_int) -> c_int {
    let Some(stream) = called_on(number, 0) else { return 0 };
    let base = match whence {
        libc::SEEK_SET => 0,
        libc::SEEK_CUR => stream.position,
        _ => stream.content.len(),
    };
    let Some(position) = offset.checked_add(base as i64).filter(|&position| position >= 0) else {
        observe::set_scripted_errno(libc::EINVAL);
        return -1;
    };
    (*offset, stream.position) = (position, position as usize);
    0
}

/// The present `stdin` and `stdout`.
pub fn standard() -> [usize; 2] {
    // SAFETY: a worker has one thread.
    unsafe { [stdin as usize, stdout as usize] }
}
