//! Messages between a worker and its parent: postcard, after a four-byte length.

use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

const HEADER_BYTES: usize = 4;
const MAX_MESSAGE_BYTES: usize = 1 << 30;
const READ_BYTES: usize = 1 << 16;

/// One end of the connection. Every method fails once the other end has gone.
pub struct Link {
    socket: UnixStream,
    /// Bytes that have arrived; those before `taken` are spent.
    inbox: Vec<u8>,
    taken: usize,
    scratch: Box<[u8]>,
    closed: bool,
}

impl Link {
    pub(crate) fn new(socket: UnixStream) -> Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket, inbox: Vec::new(), taken: 0, scratch: vec![0; READ_BYTES].into(), closed: false })
    }

    /// Sends a message. While it waits for room it takes in what arrives, so two ends that both
    /// send never block each other.
    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        let mut bytes = postcard::to_extend(message, vec![0; HEADER_BYTES])?;
        let length = bytes.len() - HEADER_BYTES;
        ensure!(length <= MAX_MESSAGE_BYTES, "a message of {length} bytes is too large to send");
        bytes[..HEADER_BYTES].copy_from_slice(&(length as u32).to_le_bytes());
        let mut rest = &bytes[..];
        while !rest.is_empty() {
            match self.socket.write(rest) {
                Ok(count) => rest = &rest[count..],
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    wait(&mut [self.awaiting(libc::POLLIN | libc::POLLOUT)], None);
                    self.take_in();
                }
                Err(_) => bail!("the other process has gone"),
            }
        }
        Ok(())
    }

    /// Waits for the next message.
    pub fn recv<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            if let Some(message) = self.try_recv()? {
                return Ok(message);
            }
            wait(&mut [self.awaiting(libc::POLLIN)], None);
        }
    }

    /// The next message, if all of it has arrived. Costs a system call, so call it between batches.
    pub fn try_recv<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        loop {
            if let Some((header, rest)) = self.inbox[self.taken..].split_first_chunk::<HEADER_BYTES>() {
                let length = u32::from_le_bytes(*header) as usize;
                ensure!(length <= MAX_MESSAGE_BYTES, "a message was garbled");
                if let Some(message) = rest.get(..length) {
                    self.taken += HEADER_BYTES + length;
                    return Ok(Some(postcard::from_bytes(message)?));
                }
            }
            ensure!(!self.closed, "the other process has gone");
            if !self.take_in() {
                return Ok(None);
            }
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    pub(crate) fn awaiting(&self, events: i16) -> libc::pollfd {
        libc::pollfd { fd: self.socket.as_raw_fd(), events, revents: 0 }
    }

    /// Reads once without waiting, and says whether anything happened.
    fn take_in(&mut self) -> bool {
        self.inbox.drain(..std::mem::take(&mut self.taken));
        match self.socket.read(&mut self.scratch) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                return false;
            }
            Ok(0) | Err(_) => self.closed = true,
            Ok(count) => self.inbox.extend_from_slice(&self.scratch[..count]),
        }
        true
    }
}

/// Waits for any of the sockets. False if the time ran out or a signal came first.
pub(crate) fn wait(sockets: &mut [libc::pollfd], timeout: Option<Duration>) -> bool {
    let milliseconds =
        timeout.map_or(-1, |time| time.as_micros().div_ceil(1000).min(i32::MAX as u128) as i32);
    // SAFETY: the pointer and the count are those of one slice.
    unsafe { libc::poll(sockets.as_mut_ptr(), sockets.len() as libc::nfds_t, milliseconds) > 0 }
}
