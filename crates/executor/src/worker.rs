//! The forked process in which code under test runs, as its parent sees it and as it starts.

use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use casewright_model::{Program, Unit};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::link::{self, Link};
use crate::{Image, Machine, sandbox, signals};

/// Keeps the worker's standard error open, for those who debug casewright itself.
const KEEP_STDERR: &str = "CASEWRIGHT_WORKER_STDERR";
/// Far from the small numbers that code under test might name.
const SOCKET_FD: i32 = 211;
const NOTE_BYTES: usize = 4096;
const PANICKED: i32 = 101;

/// A sandboxed process. Dropping it kills it.
pub struct Worker {
    pid: libc::pid_t,
    link: Link,
    note: Note,
    /// How it ended, once it has been reaped.
    death: Option<String>,
}

/// What [`next_message`] heard, with the index of the worker.
#[derive(Debug)]
pub enum Heard<T> {
    Message(usize, T),
    /// It has ended, for this reason, and all its messages have been read. Reported once.
    Died(usize, String),
    /// The time ran out, a signal came, or no worker is left.
    Nothing,
}

impl Image {
    /// Forks a worker, sandboxes it, and runs `work` there on a copy of this process's memory.
    ///
    /// `work` may allocate, read the clock and use its link, and has no other system calls. It must
    /// not take a lock that another thread could have held at the fork. The worker ignores SIGINT,
    /// and ends when `work` returns or this process does.
    pub fn spawn(
        &self,
        unit: &Unit,
        program: &Program,
        work: impl FnOnce(&mut Machine, &mut Link),
    ) -> Result<Worker> {
        let (ours, theirs) = UnixStream::pair().context("no socket could be made for a worker")?;
        let (link, note) = (Link::new(ours)?, Note::new()?);
        let sandbox = sandbox::ForWorker::new()?;
        let keep_stderr = std::env::var_os(KEEP_STDERR).is_some();
        // What LLVM has freed would otherwise be copied into each worker as soon as we use it again.
        // SAFETY: it only gives back memory that is free.
        unsafe { libc::malloc_trim(0) };
        // SAFETY: the child uses only its own memory and glibc's allocator, which survives a fork.
        let pid = unsafe { libc::fork() };
        if pid == 0 {
            let page = note.0 as usize;
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                std::panic::set_hook(Box::new(move |panic| die(page, &panic.to_string())));
                let started = sandbox
                    .restrict_files()
                    .and_then(|()| keep_only(&theirs, keep_stderr))
                    .and_then(|link| Ok((Machine::start(self, unit, program, || sandbox.enter())?, link)));
                match started {
                    Ok((mut machine, mut link)) => {
                        if link.send(&()).is_ok() {
                            work(&mut machine, &mut link);
                        }
                    }
                    Err(error) => die(page, &format!("{error:#}")),
                }
            }));
            // SAFETY: leaves without running the parent's destructors or exit handlers.
            unsafe { libc::_exit(if outcome.is_ok() { 0 } else { PANICKED }) }
        }
        ensure!(pid > 0, "no worker could be started: {}", std::io::Error::last_os_error());
        drop(theirs);
        let mut worker = Worker { pid, link, note, death: None };
        worker.recv::<()>()?;
        Ok(worker)
    }
}

/// Closes every descriptor but the socket, so that no write can reach the user's files.
fn keep_only(socket: &UnixStream, keep_stderr: bool) -> Result<Link> {
    // SAFETY: the objects that own these descriptors are never used or dropped in this process.
    unsafe {
        ensure!(libc::dup2(socket.as_raw_fd(), SOCKET_FD) == SOCKET_FD, "the worker's socket was lost");
        for fd in 0..if keep_stderr { 2 } else { 3 } {
            libc::close(fd);
        }
        for (first, last) in [(3, SOCKET_FD - 1), (SOCKET_FD + 1, i32::MAX)] {
            if libc::syscall(libc::SYS_close_range, first, last, 0) != 0 {
                // Linux before 5.9.
                let limit = libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 20) as i32;
                (first..=last.min(limit)).for_each(|fd| _ = libc::close(fd));
            }
        }
        Link::new(UnixStream::from_raw_fd(SOCKET_FD))
    }
}

/// Ends the worker, leaving the reason for its parent.
fn die(page: usize, reason: &str) -> ! {
    // SAFETY: the page is the note's, and its last byte stays zero.
    unsafe {
        std::ptr::copy_nonoverlapping(reason.as_ptr(), page as *mut u8, reason.len().min(NOTE_BYTES - 1));
        libc::_exit(PANICKED)
    }
}

/// A page shared with the worker, for its last words.
struct Note(*mut u8);

// SAFETY: the page belongs to this value alone, and is read only after the worker has ended.
unsafe impl Send for Note {}

impl Note {
    fn new() -> Result<Self> {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping, wherever the kernel likes.
        let page = unsafe { libc::mmap(std::ptr::null_mut(), NOTE_BYTES, access, flags, -1, 0) };
        ensure!(page != libc::MAP_FAILED, "no memory for a worker: {}", std::io::Error::last_os_error());
        Ok(Self(page.cast()))
    }

    fn text(&self) -> String {
        // SAFETY: the page is mapped for as long as `self` lives.
        let bytes = unsafe { std::slice::from_raw_parts(self.0, NOTE_BYTES) };
        String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own.
        unsafe { libc::munmap(self.0.cast(), NOTE_BYTES) };
    }
}

impl Worker {
    /// Fails if the worker has ended; [`next_message`] still gives what it sent, and then its death.
    pub fn send(&mut self, message: &impl Serialize) -> Result<()> {
        self.link.send(message)
    }

    /// Waits for the next message. The error of a worker that has ended says why it did.
    pub fn recv<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.link.recv().map_err(|error| anyhow!(self.give_up(&error)))
    }

    pub fn try_recv<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        self.link.try_recv().map_err(|error| anyhow!(self.give_up(&error)))
    }

    /// False once its death has been reported.
    pub fn is_alive(&self) -> bool {
        self.death.is_none()
    }

    fn give_up(&mut self, error: &anyhow::Error) -> String {
        if self.death.is_none() {
            let status = self.reap();
            let note = self.note.text();
            self.death = Some(match libc::WEXITSTATUS(status) {
                _ if !note.is_empty() => note,
                _ if !self.link.is_closed() => format!("the worker's message could not be read: {error}"),
                _ if libc::WIFSIGNALED(status) => format!("the worker got signal {}", libc::WTERMSIG(status)),
                0 => "the worker has finished".to_owned(),
                code if code > signals::FATAL => format!("the worker got signal {}", code - signals::FATAL),
                code => format!("the worker ended with status {code}"),
            });
        }
        self.death.clone().unwrap_or_default()
    }

    fn reap(&self) -> i32 {
        let mut status = 0;
        // SAFETY: the process is our child and has not been reaped, so the id is still its own.
        unsafe {
            libc::kill(self.pid, libc::SIGKILL);
            while libc::waitpid(self.pid, &mut status, 0) < 0 && *libc::__errno_location() == libc::EINTR {}
        }
        status
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.is_alive() {
            self.reap();
        }
    }
}

/// Waits for a message from any worker, or for one's death. Workers that are listed first are heard
/// first. One that stays silent for too long is stuck: drop it and spawn another.
pub fn next_message<T: DeserializeOwned>(workers: &mut [Worker], timeout: Duration) -> Heard<T> {
    let start = Instant::now();
    loop {
        let mut sockets = Vec::new();
        for (index, worker) in workers.iter_mut().enumerate().filter(|(_, worker)| worker.is_alive()) {
            match worker.try_recv() {
                Ok(Some(message)) => return Heard::Message(index, message),
                Ok(None) => sockets.push(worker.link.awaiting(libc::POLLIN)),
                Err(error) => return Heard::Died(index, error.to_string()),
            }
        }
        if sockets.is_empty() || !link::wait(&mut sockets, Some(timeout.saturating_sub(start.elapsed()))) {
            return Heard::Nothing;
        }
    }
}
