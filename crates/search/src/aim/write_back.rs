//! Where one operand of a comparison shows in the input, puts the other there.

use casewright_model::{Number, Operands, Path, Test, Value, read_raw};
use memchr::memmem;

use super::Knob;
use crate::Vary;
use crate::vary::{Meaning, ones, without_terminator};

/// Of a buffer that holds an operand in very many places, this many are tried.
const PER_BUFFER: usize = 24;

/// A change that may make a comparison come out the other way.
#[derive(Clone)]
pub enum Rewrite {
    Number { knob: Knob, raw: u128, unit: u128 },
    Bytes { path: Path, at: std::ops::Range<usize>, new: Vec<u8> },
}

impl Rewrite {
    /// With a `nudge` of one, the operand is overshot or undershot, as an inequality may need.
    pub fn apply(&self, vary: &Vary, test: &mut Test, nudge: i8) {
        match self {
            Self::Number { knob, raw, unit } => {
                knob.write(vary, test, raw.wrapping_add(unit.wrapping_mul(nudge as u128)));
            }
            Self::Bytes { path, at, new } => vary.unit.edit(test, path, |shape, value| {
                let buffer = vary.unit.shapes[shape].buffer();
                let elements = buffer.and_then(|buffer| vary.elements(buffer, Meaning::Plain));
                if let Some(bytes) = packed_mut(value).filter(|bytes| at.start <= bytes.len()) {
                    // What follows may be a further part of the input, or the rest of the wrong word.
                    let end = match nudge {
                        0 => at.end,
                        1 => at.start + new.len(),
                        _ => at.start,
                    };
                    bytes.splice(at.start..end.min(bytes.len()), new.iter().copied());
                    elements.unwrap_or(Vary::STREAM_CONTENT).conform(bytes);
                }
            }),
        }
    }
}

fn packed_mut(value: &mut Value) -> Option<&mut Vec<u8>> {
    match value {
        Value::Packed { bytes, .. } => Some(bytes),
        Value::Choice(_, content) => packed_mut(content),
        _ => None,
    }
}

/// Calls `visit` on each buffer of bytes that the code may read, streams included.
fn for_each_text(vary: &Vary, test: &Test, mut visit: impl FnMut(&[u32], &[u8])) {
    let unit = vary.unit;
    unit.for_each_slot(test, &mut |path, shape, value| match (value, unit.shapes[shape].buffer()) {
        (Value::Packed { bytes, .. }, Some(buffer)) if !buffer.output && unit.element_size(buffer) == 1 => {
            visit(path, bytes);
        }
        (Value::Choice(_, content), None)
            if matches!(unit.shapes[shape].form, casewright_model::Form::Stream { .. }) =>
        {
            if let Value::Packed { bytes, .. } = &**content {
                visit(path, bytes);
            }
        }
        _ => {}
    });
}

/// The first and last few places, since the comparison that matters is mostly one of those.
fn places(bytes: &[u8], wanted: &[u8]) -> Vec<usize> {
    if bytes.len() < 64 {
        let starts = 0..(bytes.len() + 1).saturating_sub(wanted.len());
        return starts.filter(|&at| bytes[at..].starts_with(wanted)).collect();
    }
    let mut places: Vec<usize> = memmem::find_iter(bytes, wanted).take(PER_BUFFER).collect();
    if let Some(&last) = places.get(PER_BUFFER - 1) {
        places.extend(memmem::rfind_iter(bytes, wanted).take(PER_BUFFER / 3).filter(|&at| at > last));
    }
    places
}

/// For a library comparison of two strings or blocks.
pub fn for_bytes(vary: &Vary, test: &Test, operands: [&[u8]; 2]) -> Vec<Rewrite> {
    let mut rewrites = Vec::new();
    let [first, second] = operands.map(without_terminator);
    for_each_text(vary, test, |path, bytes| {
        for (old, new) in [(first, second), (second, first)] {
            let found = if old.is_empty() { vec![bytes.len()] } else { places(bytes, old) };
            let rewrite =
                |at| Rewrite::Bytes { path: path.to_vec(), at: at..at + old.len(), new: new.to_vec() };
            rewrites.extend(found.into_iter().map(rewrite));
        }
    });
    rewrites
}

/// For a comparison of two numbers.
pub fn for_numbers(vary: &Vary, test: &Test, kind: Operands, [left, right]: [u64; 2]) -> Vec<Rewrite> {
    let (unit, mut rewrites) = (vary.unit, Vec::new());
    let mut consider = |path: &[u32], number: Number, offset, raw| {
        for (old, new) in [(left, right), (right, left)] {
            for (raw, unit) in replacements(number, raw, kind, old, new) {
                let knob =
                    Knob { path: path.to_vec(), number, offset, big_endian: false, meaning: Meaning::Plain };
                rewrites.push(Rewrite::Number { knob, raw, unit });
            }
        }
    };
    unit.for_each_slot(test, &mut |path, shape, value| {
        let shape = &unit.shapes[shape];
        match (value, shape.domain(), shape.buffer()) {
            (&Value::Number(raw), Some(domain), _) => consider(path, domain.number, None, raw),
            (Value::Packed { bytes, .. }, _, Some(buffer))
                if !buffer.output && unit.element_size(buffer) > 1 =>
            {
                let (size, Some(domain)) = (unit.element_size(buffer), unit.shapes[buffer.element].domain())
                else {
                    return;
                };
                for (at, element) in bytes.chunks_exact(size).take(PER_BUFFER * 2).enumerate() {
                    consider(path, domain.number, Some(at * size), read_raw(element));
                }
            }
            _ => {}
        }
    });
    if let Operands::Int { bits } = kind {
        for_each_text(vary, test, |path, bytes| {
            for (old, new) in [(left, right), (right, left)] {
                in_bytes(path, bytes, bits, old, new, &mut rewrites);
            }
        });
    }
    rewrites
}

/// New values for a number that shows `old`, each with the step that moves the operand by one.
fn replacements(number: Number, raw: u128, kind: Operands, old: u64, new: u64) -> Vec<(u128, u128)> {
    let bits = match kind {
        Operands::Float { .. } => {
            let (value, old, new) = (number.to_f64(raw), f64::from_bits(old), f64::from_bits(new));
            let signs = [1.0, -1.0]
                .into_iter()
                .filter(|sign| value == sign * old || (value.is_nan() && old.is_nan()));
            return signs.map(|sign| (number.from_f64(sign * new), 1)).collect();
        }
        Operands::Int { bits } => u32::from(bits).min(64),
        _ => return Vec::new(),
    };
    let (old_bits, new_bits) = (u128::from(old) & ones(bits), u128::from(new) & ones(bits));
    if !number.is_float() && (raw == old_bits || number.rank(raw) == i128::from(old as i64)) {
        return vec![(number.at_rank((new as i64).into()), 1)];
    }
    // The operand may be a field of the number: an exponent, an upper word, some flags.
    let width = (128 - (old_bits | new_bits).leading_zeros()).max(1);
    let usual = [0, 8, 16, 23, 32, 48, 52, 64, 96, 112];
    let telling = old_bits.count_ones() > 2;
    let shifts = (0..(number.bits() + 1).saturating_sub(width)).filter(|shift| {
        raw >> shift & ones(width) == old_bits && (telling || (raw != 0 && usual.contains(shift)))
    });
    shifts.take(4).map(|shift| (raw & !(ones(width) << shift) | new_bits << shift, 1 << shift)).collect()
}

fn in_bytes(path: &[u32], bytes: &[u8], bits: u8, old: u64, new: u64, rewrites: &mut Vec<Rewrite>) {
    let compared = Number::Int { bits, signed: true };
    let fits = |value: u64, width: usize| {
        let value = compared.rank(u128::from(value) & compared.mask());
        (-1 << (8 * width - 1)..1 << (8 * width)).contains(&value)
    };
    let most = usize::from(bits).div_ceil(8);
    for width in [1, 2, 3, 4, 8]
        .into_iter()
        .filter(|&width| width <= most && fits(old, width) && fits(new, width))
        .take(2)
    {
        for big_endian in [false, true].into_iter().take(width.min(2)) {
            let mut wanted = old.to_le_bytes()[..width].to_vec();
            if big_endian {
                wanted.reverse();
            }
            let number = Number::Int { bits: width as u8 * 8, signed: false };
            rewrites.extend(places(bytes, &wanted).into_iter().map(|at| {
                let knob = Knob {
                    path: path.to_vec(),
                    number,
                    offset: Some(at),
                    big_endian,
                    meaning: Meaning::Plain,
                };
                Rewrite::Number { knob, raw: new.into(), unit: 1 }
            }));
        }
        if old == 0 {
            // A terminator, or a reader that gives zeros past the end.
            let (end, new) = (bytes.len(), new.to_le_bytes()[..width].to_vec());
            rewrites.push(Rewrite::Bytes { path: path.to_vec(), at: end..end, new });
        }
    }
    let written = (old as i64).to_string();
    for at in places(bytes, written.as_bytes()).into_iter().take(4) {
        for new in [new, new.wrapping_add(1)] {
            let new = (new as i64).to_string().into_bytes();
            rewrites.push(Rewrite::Bytes { path: path.to_vec(), at: at..at + written.len(), new });
        }
    }
}
