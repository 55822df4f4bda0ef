//! Making one test out of two. Values only ever move between slots of the same shape.
//!
//! Tests that make the same calls are read as strings of genes, depth first. Others exchange whole calls.

use std::ops::Range;

use casewright_model::{Domain, Form, Number, ShapeId, Test, Unit, Value, read_raw, write_raw};
use fastrand::Rng;

use super::Encoding;
use super::encoding::Code;
use crate::Vary;
use crate::vary::ones;

/// Of a longer buffer, the rest is a single gene.
const MOST_ELEMENTS: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crossover {
    OnePoint,
    TwoPoint,
    Uniform,
}

impl Crossover {
    pub const ALL: [(&str, Self); 3] =
        [("one-point", Self::OnePoint), ("two-point", Self::TwoPoint), ("uniform", Self::Uniform)];

    /// Which of so many genes come from the other parent; nothing if each is tossed for.
    fn cut(self, rng: &mut Rng, genes: usize) -> Option<Range<usize>> {
        let first = rng.usize(1..genes.max(2));
        match self {
            Self::OnePoint => Some(first..usize::MAX),
            Self::TwoPoint => {
                // The string is a ring, so that its ends are exchanged as often as its middle.
                let second = (first + rng.usize(1..genes.max(2))) % genes.max(2);
                Some(first.min(second)..first.max(second))
            }
            Self::Uniform => None,
        }
    }
}

/// Decides, gene by gene, what the child gets.
trait Mixer {
    fn number(&mut self, domain: &Domain, own: u128, other: u128) -> u128;
    /// Whether to take the other's version of a part that cannot be matched gene by gene.
    fn takes_part(&mut self) -> bool;
}

struct Splice<'r> {
    rng: &'r mut Rng,
    encoding: Encoding,
    taken: Option<Range<usize>>,
    at: usize,
}

impl Splice<'_> {
    /// Marks which of the next genes are taken, the first of them in the highest of `width` bits.
    fn mask(&mut self, width: u32) -> u128 {
        let end = self.at + width as usize;
        let from = |place: usize| ones(end.saturating_sub(place).min(width as usize) as u32);
        self.at = end;
        match &self.taken {
            Some(taken) => from(taken.start) & !from(taken.end),
            None if width <= 64 => u128::from(self.rng.u64(..)) & ones(width),
            None => self.rng.u128(..) & ones(width),
        }
    }
}

impl Mixer for Splice<'_> {
    fn number(&mut self, domain: &Domain, own: u128, other: u128) -> u128 {
        let Encoding::Binary { decimals } = self.encoding else {
            return if self.takes_part() { other } else { own };
        };
        let code = Code::of(domain, decimals);
        match self.mask(code.bits) {
            mask if mask == 0 || own == other => own,
            mask => code.decode(code.encode(own) & !mask | code.encode(other) & mask),
        }
    }

    fn takes_part(&mut self) -> bool {
        self.mask(1) == 1
    }
}

struct Line<'r> {
    rng: &'r mut Rng,
    halves: i128,
}

impl Mixer for Line<'_> {
    fn number(&mut self, domain: &Domain, own: u128, other: u128) -> u128 {
        let (from, to) = (domain.number.rank(own), domain.number.rank(other));
        let step = to.saturating_sub(from).saturating_mul(self.halves) / 2;
        domain.number.at_rank(from.saturating_add(step).clamp(domain.low, domain.high))
    }

    fn takes_part(&mut self) -> bool {
        self.rng.bool()
    }
}

/// Gives `child`, a copy of one parent, some of the other's genes.
pub fn cross(vary: &mut Vary, child: &mut Test, other: &Test, crossover: Crossover, encoding: Encoding) {
    if !make_the_same_calls(child, other) {
        return exchange_calls(vary, child, other, crossover);
    }
    let mut splice = Splice { rng: &mut vary.rng, encoding, taken: Some(0..0), at: 0 };
    if crossover != Crossover::Uniform {
        // Taking nothing counts the genes.
        mix(vary.unit, child, other, &mut splice);
    }
    splice.taken = crossover.cut(splice.rng, std::mem::take(&mut splice.at));
    mix(vary.unit, child, other, &mut splice);
}

/// Moves `child` along the line to `other` by so many halves of the way; beyond either end is allowed.
pub fn blend(vary: &mut Vary, child: &mut Test, other: &Test, halves: i128) {
    if make_the_same_calls(child, other) {
        mix(vary.unit, child, other, &mut Line { rng: &mut vary.rng, halves });
    } else {
        exchange_calls(vary, child, other, Crossover::OnePoint);
    }
}

fn make_the_same_calls(one: &Test, other: &Test) -> bool {
    one.calls.iter().map(|call| call.function).eq(other.calls.iter().map(|call| call.function))
}

fn exchange_calls(vary: &mut Vary, child: &mut Test, other: &Test, crossover: Crossover) {
    let (own, theirs) = (child.calls.len(), other.calls.len());
    let longer = own.max(theirs);
    match crossover.cut(&mut vary.rng, longer) {
        Some(taken) => {
            // The cuts fall at the same share of each parent, so no child outgrows both by much.
            let [to, from] = [own, theirs].map(|count| {
                (taken.start * count).div_ceil(longer)..(taken.end.min(longer) * count).div_ceil(longer)
            });
            if !from.is_empty() {
                child.calls.splice(to, other.calls[from].iter().cloned());
            }
        }
        None => {
            for (at, call) in other.calls.iter().enumerate().filter(|_| vary.rng.bool()) {
                match child.calls.get_mut(at) {
                    Some(slot) => slot.clone_from(call),
                    None => child.calls.push(call.clone()),
                }
            }
        }
    }
    for setting in &other.settings {
        if vary.rng.bool() && child.settings.iter().all(|own| own.source != setting.source) {
            child.settings.push(setting.clone());
        }
    }
    vary.arrange(child);
}

fn mix(unit: &Unit, child: &mut Test, other: &Test, mixer: &mut impl Mixer) {
    for setting in &other.settings {
        match child.settings.iter_mut().find(|own| own.source == setting.source) {
            Some(own) => {
                mix_slot(unit, unit.sources[own.source].shape, &mut own.value, &setting.value, mixer)
            }
            None => child.settings.extend(mixer.takes_part().then(|| setting.clone())),
        }
    }
    for (own, call) in child.calls.iter_mut().zip(&other.calls) {
        mix_slot(unit, unit.functions[own.function].arguments, &mut own.arguments, &call.arguments, mixer);
    }
}

fn mix_slot(unit: &Unit, shape: ShapeId, own: &mut Value, other: &Value, mixer: &mut impl Mixer) {
    let slot = &unit.shapes[shape];
    match (&slot.form, &mut *own, other) {
        (Form::Number(domain), Value::Number(raw), &Value::Number(new)) => {
            *raw = mixer.number(domain, *raw, new)
        }
        (Form::Record { members, .. }, Value::List(values), Value::List(others)) => {
            for ((&member, value), other) in members.iter().zip(values.iter_mut()).zip(others) {
                mix_slot(unit, member, value, other, mixer);
            }
            (0..members.len()).for_each(|at| unit.follow_buffer(members, values, at));
            unit.mend_siblings(members, values, None);
        }
        (Form::Stream { .. }, Value::Choice(_, content), Value::Choice(_, others)) => {
            if let (Value::Packed { bytes, .. }, Value::Packed { bytes: others, .. }) =
                (&mut **content, &**others)
            {
                mix_packed(&Domain::full(Number::BYTE), 1, bytes, others, mixer);
            }
        }
        (_, Value::Packed { bytes, .. }, Value::Packed { bytes: others, .. }) => {
            if let Some(buffer) = slot.buffer()
                && let Some(domain) = unit.shapes[buffer.element].domain().filter(|_| !buffer.output)
            {
                mix_packed(domain, unit.element_size(buffer), bytes, others, mixer);
            } else if mixer.takes_part() {
                bytes.clone_from(others);
            }
        }
        (_, Value::List(items), Value::List(others)) => {
            let element = slot.buffer().map_or(shape, |buffer| buffer.element);
            items
                .iter_mut()
                .zip(others)
                .for_each(|(item, other)| mix_slot(unit, element, item, other, mixer));
            if items.len() != others.len() && mixer.takes_part() {
                items.truncate(others.len());
                items.extend_from_slice(&others[items.len()..]);
            }
        }
        // Which object a call gets stays as it is, since the calls before it must have made that one.
        (form, Value::Choice(choice, _), Value::Choice(chosen, inner))
            if choice == chosen || matches!(form, Form::Object { .. }) =>
        {
            if let Some(shape) = unit.child_shape(shape, own, 0) {
                mix_slot(unit, shape, &mut own.children_mut()[0], inner, mixer);
            }
        }
        (Form::Object { .. }, ..) | (_, Value::Unset, Value::Unset) => {}
        _ if mixer.takes_part() => own.clone_from(other),
        _ => {}
    }
}

fn mix_packed(domain: &Domain, size: usize, own: &mut Vec<u8>, other: &[u8], mixer: &mut impl Mixer) {
    let shared = own.len().min(other.len()).min(MOST_ELEMENTS * size);
    let read = |element: &[u8]| read_raw(element) & domain.number.mask();
    for (element, theirs) in own[..shared].chunks_exact_mut(size).zip(other.chunks_exact(size)) {
        let old = read(element);
        let new = mixer.number(domain, old, read(theirs));
        if new != old {
            write_raw(element, new);
        }
    }
    if own.len().max(other.len()) > shared && mixer.takes_part() {
        own.truncate(shared);
        own.extend_from_slice(&other[shared..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{call, numbers, within};

    const BYTES: &str =
        "typedef unsigned char u8; int f(u8 a, u8 b, u8 c, u8 d, u8 e, u8 g) { return a + g; }";

    #[test]
    fn each_crossover_cuts_as_often_as_its_name_says() {
        within(BYTES, |search, _| {
            let (zeros, full) = (call(search, &[0; 6]), call(search, &[255; 6]));
            for (encoding, width) in [(Encoding::Typed, 1), (Encoding::Binary { decimals: 0 }, 8)] {
                let mut most_cuts = |crossover| {
                    let cuts = (0..200).map(|_| {
                        let mut child = zeros.clone();
                        cross(&mut search.vary, &mut child, &full, crossover, encoding);
                        let bytes = numbers(search.unit, &child);
                        assert!(width == 8 || bytes.iter().all(|byte| [0, 255].contains(byte)));
                        let genes: Vec<i128> = bytes
                            .iter()
                            .flat_map(|byte| (0..width).rev().map(move |bit| byte >> bit & 1))
                            .collect();
                        genes.windows(2).filter(|pair| pair[0] != pair[1]).count()
                    });
                    cuts.fold((usize::MAX, 0), |(least, most), cuts| (least.min(cuts), most.max(cuts)))
                };
                assert_eq!(most_cuts(Crossover::OnePoint), (1, 1));
                assert_eq!(most_cuts(Crossover::TwoPoint), (1, 2));
                assert!(most_cuts(Crossover::Uniform).1 >= 5 * width.min(5));
            }
        });
    }

    #[test]
    fn a_blend_lies_on_the_line_through_its_parents() {
        within(BYTES, |search, _| {
            let (one, other) = (call(search, &[20, 50, 9, 0, 0, 250]), call(search, &[40, 30, 9, 0, 0, 150]));
            for (halves, expected) in [(1, [30, 40, 9, 0, 0, 200]), (-1, [10, 60, 9, 0, 0, 255])] {
                let mut child = one.clone();
                blend(&mut search.vary, &mut child, &other, halves);
                assert_eq!(numbers(search.unit, &child), expected);
            }
        });
    }
}
