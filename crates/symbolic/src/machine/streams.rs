//! Models of `FILE` streams. Their content is concrete, so search varies it and the solver does not.

use casewright_model::{SourceKind, Value};

use super::{Machine, Stop, Val};

const EOF: i32 = -1;

#[derive(Default)]
pub struct Stream {
    /// What is left to read, the next byte last.
    unread: Vec<u8>,
    fails: bool,
    at_end: bool,
    has_error: bool,
}

impl Stream {
    fn new(fails: bool, content: &[u8]) -> Self {
        Self { unread: content.iter().rev().copied().collect(), fails, ..Default::default() }
    }

    /// Up to `most` bytes, or up to and including `last`.
    fn read(&mut self, most: usize, last: Option<u8>) -> Vec<u8> {
        let mut bytes = Vec::new();
        while bytes.len() < most && (last.is_none() || bytes.last() != last.as_ref()) {
            let Some(byte) = self.unread.pop() else {
                *(if self.fails { &mut self.has_error } else { &mut self.at_end }) = true;
                break;
            };
            bytes.push(byte);
        }
        bytes
    }

    fn write(&mut self, success: Val, failure: i32) -> Val {
        self.has_error |= self.fails;
        if self.fails { Val::new(failure as u128, success.bits) } else { success }
    }
}

impl Machine<'_> {
    pub(super) fn open_stream(&mut self, fails: bool, content: &[u8]) -> Result<u64, Stop> {
        let handle = self.memory.allocate(0, 0, true)?;
        self.world.streams.insert(handle, Stream::new(fails, content));
        Ok(handle)
    }

    /// The library's `stdin` and its kin are all null here, and what is read from null is the input.
    fn stream(&mut self, handle: Val) -> &mut Stream {
        let input = self.setting(SourceKind::StandardInput).map(|(_, value)| value);
        self.world.streams.entry(handle.address()).or_insert_with(|| match input {
            Some(Value::Choice(fails, content)) if let Value::Packed { bytes, .. } = &**content => {
                Stream::new(*fails == 1, bytes)
            }
            _ => Stream::default(),
        })
    }

    pub(super) fn stream_call(&mut self, name: &str, arguments: &[Val]) -> Result<Option<Val>, Stop> {
        Ok(Some(match (name, arguments) {
            ("fgetc" | "getc" | "getchar", _) => {
                let byte = self.stream(arguments.first().copied().unwrap_or_default()).read(1, None).pop();
                Val::int(byte.map_or(EOF, i32::from))
            }
            ("ungetc", &[byte, handle]) => {
                self.stream(handle).unread.extend(u8::try_from(byte.raw).ok());
                byte
            }
            ("fread", &[to, size, count, handle]) => {
                let bytes = self.stream(handle).read(size.raw.saturating_mul(count.raw) as usize, None);
                self.memory.overwrite(to.address(), bytes.len())?.copy_from_slice(&bytes);
                Val::word(bytes.len() as u64 / size.address().max(1))
            }
            ("fgets", &[to, size, handle]) => {
                let mut line = self.stream(handle).read((size.raw as usize).saturating_sub(1), Some(b'\n'));
                if line.is_empty() {
                    return Ok(Some(Val::word(0)));
                }
                line.push(0);
                self.memory.overwrite(to.address(), line.len())?.copy_from_slice(&line);
                to
            }
            ("feof", &[handle]) => Val::int(self.stream(handle).at_end.into()),
            ("ferror", &[handle]) => Val::int(self.stream(handle).has_error.into()),
            ("fputc" | "putc", &[byte, handle]) => self.stream(handle).write(byte, EOF),
            ("fputs", &[_, handle]) | ("fprintf" | "vfprintf", &[handle, ..]) => {
                self.stream(handle).write(Val::int(1), EOF)
            }
            ("fwrite", &[_, _, count, handle]) => self.stream(handle).write(count, 0),
            ("putchar", &[byte]) => byte,
            ("puts" | "printf" | "vprintf", _) => Val::int(1),
            ("fflush" | "fclose" | "perror", _) => Val::int(0),
            _ => return Ok(None),
        }))
    }
}
