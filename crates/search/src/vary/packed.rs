//! Making and changing buffers of numbers, with the moves that get fuzzers through parsers.

use std::ops::Range;

use casewright_model::{Buffer, Domain, Extent, MAX_BUFFER_BYTES, Number, TypeKind, read_raw, write_raw};

use super::{Meaning, Vary};

const CHARACTERS: &[u8] = b"0011223456789aaabcdefxzAEFXZ  \t\n..,:;--+/\\\"'#%*=_()[]{}<>&|!?~";

/// A buffer's elements, as the moves need to know them.
#[derive(Clone, Copy)]
pub struct Elements<'u> {
    /// The fewest and the most.
    counts: (usize, usize),
    /// How many changes in 32 should alter the count.
    resizes: u32,
    output: bool,
    domain: &'u Domain,
    named: &'u [(String, i128)],
    pub size: usize,
    /// How many bytes in ten should be drawn as text.
    textual: u32,
    meaning: Meaning,
}

impl Elements<'_> {
    /// Brings the bytes back within the buffer's count and its elements' domain.
    pub fn conform(&self, bytes: &mut Vec<u8>) {
        let (fewest, most) = self.counts;
        bytes.resize((bytes.len() / self.size).clamp(fewest, most) * self.size, 0);
        let number = self.domain.number;
        if number.bits() as usize != self.size * 8 || (self.domain.low, self.domain.high) != number.ranks() {
            for element in bytes.chunks_exact_mut(self.size) {
                write_raw(element, self.domain.clamp(read_raw(element)));
            }
        }
    }
}

impl<'u> Vary<'u> {
    pub const STREAM_CONTENT: Elements<'static> = Elements {
        counts: (0, MAX_BUFFER_BYTES),
        resizes: 13,
        output: false,
        domain: &Domain { number: Number::BYTE, low: 0, high: 255, at_most: None },
        named: &[],
        size: 1,
        textual: 6,
        meaning: Meaning::Plain,
    };

    /// Nothing if the buffer does not hold numbers.
    pub fn elements(&self, buffer: &'u Buffer, meaning: Meaning) -> Option<Elements<'u>> {
        let ty = self.unit.type_of(buffer.element);
        let textual = match ty.kind {
            _ if ty.size != 1 => 0,
            _ if buffer.terminated => 8,
            TypeKind::Number { character: true, .. } => 4,
            _ => 1,
        };
        let domain = self.unit.shapes[buffer.element].domain()?;
        let resizes = match buffer.extent {
            Extent::Fixed(_) => 0,
            Extent::One => u32::from(ty.size == 1),
            Extent::Open => 4,
            Extent::Free | Extent::Tied { .. } => 13,
        };
        let (counts, output, named) = (self.unit.count_range(buffer), buffer.output, ty.enumerators());
        Some(Elements { counts, resizes, output, domain, named, size: ty.size.max(1), textual, meaning })
    }

    fn new_element(&mut self, elements: Elements) -> u128 {
        if self.rng.u32(..10) >= elements.textual {
            return self.new_number(elements.domain, elements.named, elements.meaning);
        }
        match self.rng.u32(..5) {
            0 | 1 => self.known_number(Number::BYTE),
            2 => self.rng.u8(b' '..=b'~').into(),
            _ => CHARACTERS[self.rng.usize(..CHARACTERS.len())].into(),
        }
    }

    /// Overwrites all of `bytes`, in one of several textures.
    pub fn fill(&mut self, elements: Elements, bytes: &mut [u8]) {
        let size = elements.size;
        let count = bytes.len() / size;
        let texture = self.rng.u32(..8);
        if texture < 2 && elements.textual < 8 && elements.meaning == Meaning::Plain {
            self.rng.fill(bytes);
            if texture == 0 {
                // Few distinct values make ties, duplicates and matches.
                let mask = (2u8 << self.rng.u32(..4)) - 1;
                for element in bytes.chunks_exact_mut(size) {
                    let small = element[0] & mask;
                    write_raw(element, elements.domain.number.from_f64(small.into()));
                }
            }
            return;
        }
        let period = match texture {
            2 => 1,
            3 => self.rng.usize(1..=8),
            _ => 96,
        };
        let drawn = period.min(count) * size;
        for element in bytes[..drawn].chunks_exact_mut(size) {
            write_raw(element, self.new_element(elements));
        }
        repeat_start(bytes, drawn);
    }

    fn packed_count(&mut self, elements: Elements) -> usize {
        let meaning = if elements.output { Meaning::OutputLength } else { Meaning::InputLength };
        let count = if elements.resizes > 1 { self.length(meaning) / elements.size.isqrt() } else { 0 };
        count.clamp(elements.counts.0, elements.counts.1)
    }

    pub fn new_packed(&mut self, elements: Elements) -> Vec<u8> {
        let mut bytes = if elements.size == 1 && elements.textual > 1 && !elements.output && self.one_in(3) {
            self.word()
        } else {
            let count = self.packed_count(elements);
            let mut bytes = vec![0; count * elements.size];
            if !elements.output {
                self.fill(elements, &mut bytes);
            }
            bytes
        };
        elements.conform(&mut bytes);
        bytes
    }

    /// A string of the program's, one that it lately compared with, or a number written out.
    fn word(&mut self) -> Vec<u8> {
        let known = if self.rng.bool() && !self.words.is_empty() { &self.words[..] } else { self.texts };
        if !known.is_empty() && self.rng.u32(..3) > 0 {
            return known[self.rng.usize(..known.len())].clone();
        }
        let number = Number::Int { bits: if self.one_in(4) { 64 } else { 32 }, signed: true };
        let value = number.rank(self.notable(number));
        match self.rng.u32(..10) {
            0 => format!("{value:x}"),
            1 => format!("{value:#x}"),
            2 => format!("{:?}", f64::from_bits(self.notable(Number::Float { bits: 64 }) as u64)),
            _ => value.to_string(),
        }
        .into_bytes()
    }

    /// A run of whole elements within `length` bytes, which must hold one; mostly short.
    fn run_within(&mut self, length: usize, size: usize) -> Range<usize> {
        let count = length / size;
        let longest = [1, 4, 16, count][self.rng.usize(..4)].min(count);
        let run = self.rng.usize(1..=longest);
        let start = self.rng.usize(..=count - run);
        start * size..(start + run) * size
    }

    /// One of `count` places, favouring both ends of a long buffer: headers, and where reading stopped.
    pub fn position(&mut self, count: usize) -> usize {
        let near = self.rng.usize(..count.min(24));
        match self.rng.u32(..4) {
            0 => near,
            1 => count - 1 - near / 3,
            _ => self.rng.usize(..count),
        }
    }

    /// Makes one change. `donor` may lend some of its bytes.
    pub fn change_packed(&mut self, elements: Elements, bytes: &mut Vec<u8>, donor: &[u8]) {
        if elements.output {
            bytes.resize(self.packed_count(elements) * elements.size, 0);
        } else if bytes.is_empty() || self.rng.u32(..32) < elements.resizes {
            self.resize_packed(elements, bytes, donor);
        } else if bytes.len() == elements.size || self.rng.u32(..3) > 0 {
            self.change_element(elements, bytes);
        } else {
            self.change_run(elements, bytes, donor);
        }
        elements.conform(bytes);
    }

    fn change_element(&mut self, elements: Elements, bytes: &mut [u8]) {
        let at = self.position(bytes.len() / elements.size) * elements.size;
        let width = 2 << (self.rng.u32(..5).saturating_sub(1) % 3);
        if elements.size == 1 && elements.textual < 8 && at + width <= bytes.len() && self.one_in(3) {
            let (window, big_endian) = (&mut bytes[at..at + width], self.one_in(3));
            let number = Number::Int { bits: width as u8 * 8, signed: false };
            let order = |window: &mut [u8]| big_endian.then(|| window.reverse());
            order(window);
            let raw =
                if self.rng.bool() { self.notable(number) } else { self.nearby(number, read_raw(window)) };
            write_raw(window, raw);
            order(window);
            return;
        }
        let element = &mut bytes[at..at + elements.size];
        let raw = match self.rng.u32(..8) {
            0..3 => self.new_element(elements),
            3 if elements.size == 1 => self.rng.u8(..).into(),
            _ => {
                let old = read_raw(element) & elements.domain.number.mask();
                self.changed_number(elements.domain, elements.named, elements.meaning, old)
            }
        };
        write_raw(element, raw);
    }

    fn change_run(&mut self, elements: Elements, bytes: &mut [u8], donor: &[u8]) {
        let size = elements.size;
        let run = self.run_within(bytes.len(), size);
        let other = self.rng.usize(..=(bytes.len() - run.len()) / size) * size;
        match self.rng.u32(..9) {
            0 | 1 => bytes.copy_within(run, other),
            2 => (0..run.len()).for_each(|at| bytes.swap(run.start + at, other + at)),
            3 => repeat_start(&mut bytes[run.start..], run.len()),
            4 if size == 1 => overwrite(&mut bytes[run.start..], &self.word()),
            5 if donor.len() > run.start => overwrite(&mut bytes[run.clone()], &donor[run.start..]),
            6 if size == 1 && self.rng.bool() => bytes[run].sort_unstable(),
            _ => self.fill(elements, &mut bytes[run]),
        }
    }

    fn resize_packed(&mut self, elements: Elements, bytes: &mut Vec<u8>, donor: &[u8]) {
        let size = elements.size;
        let at = if self.one_in(3) { bytes.len() } else { self.position(bytes.len() / size + 1) * size };
        let inserted = match self.rng.u32(..20) {
            0..4 if !bytes.is_empty() => {
                let run = self.run_within(bytes.len(), size);
                bytes.drain(run);
                return;
            }
            4 if !bytes.is_empty() => return bytes.truncate(self.position(bytes.len() / size) * size),
            5..8 if !bytes.is_empty() => {
                let run = self.run_within(bytes.len(), size);
                let times =
                    if self.one_in(3) { 1 + self.length(Meaning::InputLength) / run.len() } else { 1 };
                let (copies, end) = (bytes[run.clone()].repeat(times), run.end);
                let at = if self.rng.bool() { end } else { at };
                return insert(bytes, at, &copies);
            }
            8 if donor.len() >= size => donor[self.run_within(donor.len(), size)].to_vec(),
            9 if donor.len() >= size => {
                bytes.truncate(at);
                let from = if self.rng.bool() { at } else { self.rng.usize(..donor.len() / size) * size };
                donor[from.min(donor.len())..].to_vec()
            }
            10..13 if size == 1 && self.rng.u32(..5) <= elements.textual => self.word(),
            10..13 if elements.textual <= 1 && !elements.domain.number.is_float() && !bytes.is_empty() => {
                // Two elements that count as much as one did, as amounts or as depths in a tree.
                let at = self.position(bytes.len() / size) * size;
                let old = read_raw(&bytes[at..at + size]);
                let new = if self.one_in(3) { old / 2 } else { old.wrapping_add(1) };
                write_raw(&mut bytes[at..at + size], new);
                return insert(bytes, at, &new.to_le_bytes()[..size]);
            }
            13..16 => {
                let mut run = vec![0; self.length(Meaning::InputLength).div_ceil(size) * size];
                self.fill(elements, &mut run);
                run
            }
            _ => {
                let element = self.new_element(elements).to_le_bytes();
                return insert(bytes, at, &element[..size]);
            }
        };
        insert(bytes, at, &inserted);
    }
}

fn insert(bytes: &mut Vec<u8>, at: usize, new: &[u8]) {
    bytes.extend_from_slice(new);
    bytes[at..].rotate_right(new.len());
}

fn overwrite(bytes: &mut [u8], new: &[u8]) {
    let length = bytes.len().min(new.len());
    bytes[..length].copy_from_slice(&new[..length]);
}

/// Fills `bytes` with copies of its first `period`.
fn repeat_start(bytes: &mut [u8], period: usize) {
    let mut filled = period;
    while filled > 0 && filled < bytes.len() {
        let more = filled.min(bytes.len() - filled);
        bytes.copy_within(..more, filled);
        filled += more;
    }
}
