//! Makes an input that takes the same path as a private one, from values drawn at random.

use casewright_model::{Domain, Form, Leaf, Number, Path, Test, TypeKind, Unit, Value};
use rustc_hash::FxHashMap;

use super::lab::{Lab, Outcome};

const MOST_COST: u64 = 1_500_000_000;
/// How many values are drawn for a wide number from its whole range, and then at each scale.
const DRAWS: usize = 6;

/// One number of a test: a leaf, or a byte of a stream.
struct Datum {
    leaf: Leaf,
    domain: Domain,
    in_stream: bool,
    is_text: bool,
}

/// What a stand-in has in common with the original.
pub struct Shared {
    pub total: usize,
    pub equal: usize,
    /// Wide numbers that differ by less than a sixteenth.
    pub near: usize,
}

fn data(unit: &Unit, test: &Test) -> Vec<Datum> {
    let of_leaf = |leaf: Leaf| Datum {
        domain: unit.domain_of(&leaf).clone(),
        in_stream: false,
        is_text: matches!(unit.type_of(leaf.shape).kind, TypeKind::Number { character: true, .. }),
        leaf,
    };
    let mut data: Vec<Datum> = unit.leaves(test, usize::MAX).into_iter().map(of_leaf).collect();
    unit.for_each_slot(test, &mut |path, shape, value| {
        if let (Form::Stream { .. }, [Value::Packed { bytes, .. }]) =
            (&unit.shapes[shape].form, value.children())
        {
            data.extend(bytes.iter().enumerate().map(|(at, &byte)| Datum {
                leaf: Leaf { path: path.to_vec(), element: Some(at), shape, raw: byte.into() },
                domain: Domain::full(Number::BYTE),
                in_stream: true,
                is_text: bytes.is_ascii(),
            }));
        }
    });
    data
}

/// Each datum of the original, with what the test has in its place.
fn beside(unit: &Unit, original: &Test, test: &Test) -> Vec<(Datum, Option<u128>)> {
    let key = |datum: &Datum| (datum.leaf.path.clone(), datum.leaf.element);
    let now: FxHashMap<(Path, _), u128> = data(unit, test).iter().map(|it| (key(it), it.leaf.raw)).collect();
    let paired = |datum| {
        let raw = now.get(&key(&datum)).copied();
        (datum, raw)
    };
    data(unit, original).into_iter().map(paired).collect()
}

pub fn shared(unit: &Unit, original: &Test, test: &Test) -> Shared {
    let pairs = beside(unit, original, test);
    let is_near = |(datum, now): &&(Datum, Option<u128>)| {
        let number = datum.domain.number;
        now.filter(|&now| now != datum.leaf.raw && number.bits() > 8).is_some_and(|now| {
            let [before, now] = [datum.leaf.raw, now].map(|raw| number.to_f64(raw));
            (now - before).abs() * 16.0 < before.abs()
        })
    };
    let equal = pairs.iter().filter(|(datum, now)| *now == Some(datum.leaf.raw)).count();
    Shared { total: pairs.len(), equal, near: pairs.iter().filter(is_near).count() }
}

struct Maker<'m, 'a> {
    lab: &'m mut Lab<'a>,
    test: Test,
    /// The original's outcome and path.
    goal: (Outcome, u64),
}

/// `starts` are an earlier stand-in and a guess at a better one.
pub fn make(lab: &mut Lab, original: &Test, starts: Option<[Test; 2]>) -> Test {
    let mut test = original.clone();
    let goal = (lab.first_run(&mut test, None), lab.path());
    let mut maker = Maker { lab, test, goal };
    let (unit, earlier) = (maker.lab.bench.unit, starts.as_ref().map_or(original, |[earlier, _]| earlier));
    let before = beside(unit, original, earlier);
    starts.into_iter().flatten().for_each(|start| _ = maker.offer(start));
    // The solver's values are drawn again where they can be: they are unreadable, and may lie near the original.
    let all = beside(unit, original, &maker.test).into_iter().zip(before);
    let open = all.filter(|((datum, now), (_, before))| *now == Some(datum.leaf.raw) || now != before);
    maker.replace(&Vec::from_iter(open.map(|((datum, _), _)| datum)));
    maker.test
}

impl Maker<'_, '_> {
    fn offer(&mut self, mut test: Test) -> bool {
        let fits = self.lab.bench.cost < MOST_COST && (self.lab.run(&mut test), self.lab.path()) == self.goal;
        if fits {
            self.test = test;
        }
        fits
    }

    fn try_with<'d>(&mut self, changes: impl IntoIterator<Item = (&'d Datum, u128)>) -> bool {
        let (unit, mut test) = (self.lab.bench.unit, self.test.clone());
        for (datum, raw) in changes {
            if !datum.in_stream {
                unit.set_leaf(&mut test, &datum.leaf, raw);
                continue;
            }
            unit.edit(&mut test, &datum.leaf.path, |_, value| {
                if let ([Value::Packed { bytes, .. }], Some(at)) = (value.children_mut(), datum.leaf.element)
                {
                    bytes[at] = raw as u8;
                }
            });
        }
        self.offer(test)
    }

    /// Replaces all at once if it can, and otherwise each half.
    fn replace(&mut self, data: &[Datum]) {
        match data {
            _ if self.lab.bench.cost >= MOST_COST => {}
            [] => {}
            [only] => _ = self.candidates(only).into_iter().any(|raw| self.try_with([(only, raw)])),
            _ => {
                let changes: Vec<_> = data.iter().map(|it| (it, self.draw(it))).collect();
                if !self.try_with(changes) {
                    <[_; 2]>::from(data.split_at(data.len() / 2))
                        .into_iter()
                        .for_each(|half| self.replace(half));
                }
            }
        }
    }

    /// Another value, if one comes up soon.
    fn draw(&mut self, datum: &Datum) -> u128 {
        let vary = &mut self.lab.vary;
        let any = || {
            if datum.is_text { vary.rng.lowercase().into() } else { vary.uniform(&datum.domain) }
        };
        std::iter::repeat_with(any).take(DRAWS).find(|&raw| raw != datum.leaf.raw).unwrap_or(datum.leaf.raw)
    }

    /// Other values for the datum, those that tell least about it first.
    fn candidates(&mut self, datum: &Datum) -> Vec<u128> {
        let (vary, Datum { domain, leaf, .. }) = (&mut self.lab.vary, datum);
        let (number, mut values) = (domain.number, Vec::new());
        if number.bits() <= 8 {
            values.extend(0..=number.mask());
            vary.rng.shuffle(&mut values);
            values.sort_by_key(|&raw| match raw as u8 {
                _ if !datum.is_text => 0,
                b'a'..=b'z' => 0,
                b'0'..=b'9' | b'A'..=b'Z' => 1,
                b' '..=b'~' => 2,
                _ => 3,
            });
        } else {
            values.extend((0..DRAWS).map(|_| vary.uniform(domain)));
            values.extend((0..DRAWS).map(|_| vary.log_uniform(number.bits().min(32))));
            for bits in (1..number.bits()).rev() {
                values.extend((0..DRAWS / 2).map(|_| leaf.raw ^ vary.rng.u128(1..1 << bits)));
            }
        }
        values.retain(|&raw| raw != leaf.raw && domain.clamp(raw) == raw);
        values
    }
}
