//! Runs one child under a time limit, and leaves nothing of its process group behind.

use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// How much of the end of a program's output is kept.
const TAIL: usize = 2000;
/// How soon a waiting run notices that it is to stop.
const GLANCE: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Pass,
    Exit(i32),
    Signal(i32),
    Timeout,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pass => write!(f, "pass"),
            Self::Exit(status) => write!(f, "exit {status}"),
            Self::Signal(number) => write!(f, "signal {number}"),
            Self::Timeout => write!(f, "timeout"),
        }
    }
}

impl Outcome {
    pub fn parse(text: &str) -> Option<Self> {
        let number = text.split(' ').nth(1).and_then(|number| number.parse().ok()).unwrap_or(0);
        [Self::Pass, Self::Exit(number), Self::Signal(number), Self::Timeout]
            .into_iter()
            .find(|it| it.to_string() == text)
    }
}

#[derive(Clone)]
pub struct Verdict {
    pub outcome: Outcome,
    pub took: Duration,
    /// The end of stdout and stderr together; kept for failures only.
    pub output: String,
}

/// `None` if `stop` was set before the program ended.
pub fn execute(mut command: Command, limit: Duration, stop: &AtomicBool) -> io::Result<Option<Verdict>> {
    let (reader, writer) = io::pipe()?;
    command.stdout(writer.try_clone()?).stderr(writer).process_group(0);
    let started = Instant::now();
    let mut child = command.spawn().map_err(|error| {
        let program = std::path::Path::new(command.get_program());
        let lacks_interpreter =
            error.kind() == io::ErrorKind::NotFound && program.components().count() > 1 && program.is_file();
        let hint = if lacks_interpreter { "; its `#!` line names no program, or ends in CRLF" } else { "" };
        io::Error::new(error.kind(), format!("cannot run `{}`: {error}{hint}", program.display()))
    })?;
    drop(command);
    let pid = Pid::from_child(&child);
    let tail = Arc::new(Mutex::new(Vec::new()));
    let drained = in_background({
        let tail = tail.clone();
        move || keep_tail(reader, &tail)
    });
    // The child is not reaped yet, so its number cannot pass to a stranger before the kill.
    let ended = in_background(move || {
        let _ = rustix::io::retry_on_intr(|| {
            waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
        });
    });
    let cut_short = loop {
        match ended.recv_timeout(GLANCE.min(limit.saturating_sub(started.elapsed()))) {
            Ok(()) => break false,
            Err(_) if started.elapsed() >= limit || stop.load(Ordering::Relaxed) => break true,
            Err(_) => {}
        }
    };
    let took = started.elapsed();
    let _ = kill_process_group(pid, Signal::KILL);
    let _ = child.kill();
    let status = child.wait()?;
    let outcome = match (status.code(), status.signal()) {
        (Some(0), _) => return Ok(Some(Verdict { outcome: Outcome::Pass, took, output: String::new() })),
        _ if stop.load(Ordering::Relaxed) => return Ok(None),
        _ if cut_short => Outcome::Timeout,
        (Some(code), _) => Outcome::Exit(code),
        (None, signal) => Outcome::Signal(signal.unwrap_or(0)),
    };
    // A process that left the group may hold the pipe open for ever.
    let _ = drained.recv_timeout(10 * GLANCE);
    let output = String::from_utf8_lossy(&tail.lock().expect("the reader does not panic")).into_owned();
    Ok(Some(Verdict { outcome, took, output }))
}

/// The receiver hears when the work is done.
fn in_background(work: impl FnOnce() + Send + 'static) -> mpsc::Receiver<()> {
    let (done, receiver) = mpsc::channel();
    thread::spawn(move || {
        work();
        done.send(())
    });
    receiver
}

fn keep_tail(mut reader: impl Read, tail: &Mutex<Vec<u8>>) {
    let mut chunk = [0; 1 << 15];
    while let Ok(length @ 1..) = reader.read(&mut chunk) {
        let mut tail = tail.lock().expect("the runner does not panic");
        tail.extend_from_slice(&chunk[..length]);
        let excess = tail.len().saturating_sub(TAIL);
        tail.drain(..excess);
    }
}
