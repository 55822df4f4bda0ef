//! Tests whose every number is drawn evenly from its domain.
//!
//! Lengths, links and calls have no uniform distribution, and keep the usual one: mostly small.

use casewright_model::{Domain, Extent, Form, FunctionId, ShapeId, SourceKind, Test, Unit, Value, write_raw};
use fastrand::Rng;

use crate::Vary;

/// Where in their domains the first numbers of a test lie, as fractions of 2^64. The rest are random.
#[derive(Default)]
pub struct Coordinates<'p> {
    pub point: &'p [u64],
    /// Counts the numbers that were drawn.
    pub drawn: Option<&'p mut usize>,
}

/// The last call's own numbers get the first coordinates, and elements of buffers the last, so that
/// an axis stands for the same variable in most tests.
pub fn uniform_test(vary: &mut Vary, function: FunctionId, coordinates: Coordinates) -> Test {
    let (unit, mut test) = (vary.unit, vary.new_test(function));
    let mut draw = Draw {
        unit,
        rng: &mut vary.rng,
        point: coordinates.point,
        drawn: 0,
        buffers: false,
        met_buffer: false,
    };
    loop {
        for root in (0..test.root_count()).rev() {
            let source = test.settings.get(root).map(|setting| unit.sources[setting.source].kind);
            if source != Some(SourceKind::FailingAllocation) {
                let (shape, value) = test.root_mut(unit, root);
                draw.slot(shape, value);
            }
        }
        if !draw.met_buffer || std::mem::replace(&mut draw.buffers, true) {
            break;
        }
    }
    if let Some(drawn) = coordinates.drawn {
        *drawn = draw.drawn;
    }
    test
}

struct Draw<'d> {
    unit: &'d Unit,
    rng: &'d mut Rng,
    point: &'d [u64],
    drawn: usize,
    /// This pass fills the buffers of numbers, and nothing else.
    buffers: bool,
    met_buffer: bool,
}

impl Draw<'_> {
    fn number(&mut self, domain: &Domain, named: &[(String, i128)]) -> u128 {
        let at = u128::from(self.point.get(self.drawn).copied().unwrap_or_else(|| self.rng.u64(..)));
        self.drawn += 1;
        let span = domain.high.wrapping_sub(domain.low) as u128;
        let rank = if !named.is_empty() {
            named[((at * named.len() as u128) >> 64) as usize].1
        } else if span >> 64 == 0 {
            domain.low + ((at * (span + 1)) >> 64) as i128
        } else {
            let cell = (span >> 64) + 1;
            domain.low.wrapping_add_unsigned((at * cell + self.rng.u128(..cell)).min(span))
        };
        domain.clamp(domain.number.at_rank(rank))
    }

    fn elements(&mut self, domain: &Domain, named: &[(String, i128)], size: usize, bytes: &mut [u8]) {
        self.met_buffer = true;
        if !self.buffers {
            return;
        }
        let is_full = named.is_empty()
            && domain.number.bits() as usize == size * 8
            && (domain.low, domain.high) == domain.number.ranks();
        let placed = if is_full { self.point.len().saturating_sub(self.drawn) * size } else { bytes.len() };
        let (first, rest) = bytes.split_at_mut(placed.min(bytes.len()));
        first.chunks_exact_mut(size).for_each(|element| write_raw(element, self.number(domain, named)));
        self.rng.fill(rest);
        self.drawn += rest.len() / size;
    }

    fn slot(&mut self, shape: ShapeId, value: &mut Value) {
        let (unit, slot) = (self.unit, &self.unit.shapes[shape]);
        match (&slot.form, &mut *value) {
            (Form::Number(domain), Value::Number(raw)) if !self.buffers => {
                *raw = self.number(domain, unit.type_of(shape).enumerators());
            }
            (_, Value::Packed { bytes, .. }) => {
                if let Some(buffer) = slot.buffer().filter(|buffer| !buffer.output)
                    && let Some(domain) = unit.shapes[buffer.element].domain()
                {
                    let named = unit.type_of(buffer.element).enumerators();
                    self.elements(domain, named, unit.element_size(buffer), bytes);
                }
            }
            (Form::Stream { .. }, Value::Choice(_, content)) => {
                if let Value::Packed { bytes, .. } = &mut **content {
                    self.elements(&Domain::full(casewright_model::Number::BYTE), &[], 1, bytes);
                }
            }
            (Form::Record { members, .. }, Value::List(values)) => {
                let extents =
                    || members.iter().filter_map(|&member| Some(&unit.shapes[member].buffer()?.extent));
                for (at, value) in values.iter_mut().enumerate() {
                    if !extents()
                        .any(|extent| matches!(extent, Extent::Tied { lengths, .. } if lengths.contains(&at)))
                    {
                        self.slot(members[at], value);
                    }
                }
                unit.mend_siblings(members, values, None);
            }
            _ if slot.buffer().is_some_and(|buffer| buffer.output) => {}
            _ => {
                for at in 0..value.children().len() {
                    if let Some(inner) = unit.child_shape(shape, value, at) {
                        self.slot(inner, &mut value.children_mut()[at]);
                    }
                }
            }
        }
    }
}
