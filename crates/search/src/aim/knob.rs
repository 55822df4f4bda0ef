//! One number in a test that can be read and turned.

use casewright_model::{Number, Path, Test, Unit, Value, read_raw, write_raw};

use crate::Vary;
use crate::vary::Meaning;

#[derive(Clone, Debug, PartialEq)]
pub struct Knob {
    pub path: Path,
    pub number: Number,
    /// For a number inside a buffer: where it starts, in bytes.
    pub offset: Option<usize>,
    pub big_endian: bool,
    pub meaning: Meaning,
}

impl Knob {
    /// A number of the test at random; in a buffer of bytes, perhaps several bytes together.
    pub fn pick(vary: &mut Vary, test: &Test) -> Option<Self> {
        let (root, mut path) = (vary.root(test), Path::new());
        let meaning = vary.spot(test, root, &mut path);
        let (shape, value) = vary.unit.slot(test, &path)?;
        let shape = &vary.unit.shapes[shape];
        let Value::Packed { bytes, .. } = value else {
            let number = shape.domain().filter(|_| matches!(value, Value::Number(_)))?.number;
            return Some(Self { path, number, offset: None, big_endian: false, meaning });
        };
        let buffer = shape.buffer().filter(|buffer| !buffer.output && !bytes.is_empty())?;
        let size = vary.unit.element_size(buffer);
        let offset = vary.position(bytes.len() / size) * size;
        let mut number = vary.unit.shapes[buffer.element].domain()?.number;
        let width = [1, 1, 1, 2, 4][vary.rng.usize(..5)];
        if number.bits() == 8 && offset + width <= bytes.len() {
            number = Number::Int { bits: width as u8 * 8, signed: false };
        }
        Some(Self { path, number, offset: Some(offset), big_endian: size == 1 && vary.one_in(3), meaning })
    }

    fn window(&self) -> Option<std::ops::Range<usize>> {
        self.offset.map(|offset| offset..offset + self.number.bits().div_ceil(8) as usize)
    }

    fn ordered(&self, raw: u128) -> u128 {
        if self.big_endian { raw.swap_bytes() >> (128 - self.number.bits().next_multiple_of(8)) } else { raw }
    }

    /// Nothing if the test no longer has such a number.
    pub fn read(&self, unit: &Unit, test: &Test) -> Option<u128> {
        match (unit.slot(test, &self.path)?.1, self.window()) {
            (&Value::Number(raw), None) => Some(raw & self.number.mask()),
            (Value::Packed { bytes, .. }, Some(window)) => {
                Some(self.ordered(read_raw(bytes.get(window)?)) & self.number.mask())
            }
            _ => None,
        }
    }

    /// Sets the nearest value that is allowed.
    pub fn write(&self, vary: &Vary, test: &mut Test, raw: u128) {
        let (unit, raw) = (vary.unit, raw & self.number.mask());
        unit.edit(test, &self.path, |shape, value| match (value, self.window(), &unit.shapes[shape]) {
            (Value::Number(old), None, shape) => {
                *old = shape.domain().map_or(*old, |domain| domain.clamp(raw))
            }
            (Value::Packed { bytes, .. }, Some(window), shape) => {
                let elements = shape.buffer().and_then(|buffer| vary.elements(buffer, self.meaning));
                if let (Some(window), Some(elements)) = (bytes.get_mut(window), elements) {
                    write_raw(window, self.ordered(raw));
                    elements.conform(bytes);
                }
            }
            _ => {}
        });
    }

    /// `raw` moved by `step` along the number's order, stopping at its ends.
    pub fn moved(&self, raw: u128, step: i128) -> u128 {
        let (low, high) = self.number.ranks();
        self.number.at_rank(self.number.rank(raw).saturating_add(step).clamp(low, high))
    }
}
