//! Puts the unit's variables back as they were before each run.
//!
//! A little data is copied whole. More is write-protected: the first write to a page faults, and
//! from then on that page is copied back, until it has been protected again.

use std::ops::Range;

use casewright_instrument::abi::Span;

use super::space::{self, PAGE};

const COPIED_WHOLE: usize = 8 << 10;
/// Spans this close are copied as one.
const SMALL_GAP: usize = 128;
/// Bounds how finely protection splits the mapping.
const MAX_CHUNKS: usize = 4096;
/// Pages that tests have stopped writing cost nothing after this many runs.
const RUNS_BETWEEN_PROTECTIONS: u32 = 8192;

#[derive(Default)]
pub struct Globals {
    /// What is copied back, and where in `saved` it is.
    dirty: Vec<(Range<usize>, usize)>,
    /// Never outgrows its capacity, since a signal handler adds to it; nor does `dirty`.
    saved: Vec<u8>,
    /// Empty if everything is copied.
    watched: Range<usize>,
    chunk: usize,
    runs: u32,
}

impl Globals {
    /// Takes the present contents of the variables in the table at `table` as their initial ones.
    pub fn capture(table: usize) -> Self {
        // SAFETY: the table ends with a null address.
        let listed = (0..).map(|index| unsafe { space::read::<Span>(table + index * size_of::<Span>()) });
        let mut spans: Vec<_> = listed
            .take_while(|span| span.address != 0)
            .map(|span| span.address..span.address + span.size)
            .collect();
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, span| {
            let close = next.start <= span.end + SMALL_GAP;
            if close {
                span.end = span.end.max(next.end);
            }
            close
        });
        let mut globals = Self::default();
        if spans.iter().map(Range::len).sum::<usize>() <= COPIED_WHOLE {
            spans.iter().for_each(|span| globals.save(span.clone()));
        } else {
            globals.watched = space::pages(spans[0].start..spans[spans.len() - 1].end);
            globals.chunk = globals.watched.len().div_ceil(MAX_CHUNKS).next_multiple_of(PAGE);
            globals.dirty.reserve(MAX_CHUNKS);
            globals.saved.reserve(globals.watched.len());
            globals.protect();
        }
        globals
    }

    #[inline]
    pub fn restore(&mut self) {
        for (range, at) in &self.dirty {
            // SAFETY: the range is writable data of the image.
            unsafe { space::bytes(range.start, range.len()) }
                .copy_from_slice(&self.saved[*at..][..range.len()]);
        }
        if !self.watched.is_empty() {
            self.runs += 1;
            if self.runs >= RUNS_BETWEEN_PROTECTIONS && !self.dirty.is_empty() {
                self.protect();
            }
        }
    }

    /// Handles a fault, if it was the first write to a protected page.
    pub fn note_write(&mut self, address: usize) -> bool {
        if !self.watched.contains(&address) || self.dirty.iter().any(|(range, _)| range.contains(&address)) {
            return false;
        }
        let start = address - (address - self.watched.start) % self.chunk;
        let chunk = start..self.watched.end.min(start + self.chunk);
        self.save(chunk.clone());
        space::protect(chunk, libc::PROT_READ | libc::PROT_WRITE).is_ok()
    }

    /// The parts that may differ from their initial contents.
    pub fn changed(&self) -> impl Iterator<Item = Range<usize>> {
        self.dirty.iter().map(|(range, _)| range.clone())
    }

    fn save(&mut self, range: Range<usize>) {
        self.dirty.push((range.clone(), self.saved.len()));
        // SAFETY: the range is data of the image.
        self.saved.extend_from_slice(unsafe { space::bytes(range.start, range.len()) });
    }

    #[cold]
    fn protect(&mut self) {
        space::protect(self.watched.clone(), libc::PROT_READ).expect("the image is mapped");
        self.dirty.clear();
        self.saved.clear();
        self.runs = 0;
    }
}
