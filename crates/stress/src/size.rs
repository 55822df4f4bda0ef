//! What the size of an input is.

use casewright_model::{Extent, Form, FunctionId, ShapeId, Test, Unit, Value};

/// A wider integer counts as having so many.
pub const MOST_BITS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// Of the longest buffer, stream, chain of nodes or sequence of calls.
    Elements,
    /// Of the largest integer, for a function that takes none of those.
    Bits,
}

/// Whether a caller chooses how many elements the slot has.
pub fn is_stretchy(unit: &Unit, shape: ShapeId) -> bool {
    let shape = &unit.shapes[shape];
    shape.buffer().is_some_and(|buffer| !matches!(buffer.extent, Extent::Fixed(_) | Extent::One))
}

fn is_link(unit: &Unit, shape: ShapeId) -> bool {
    matches!(&unit.shapes[shape].form, Form::Pointer(pointer) if pointer.links)
}

impl Scale {
    pub fn of(unit: &Unit, function: FunctionId) -> Self {
        let function = &unit.functions[function];
        let (mut seen, mut at) = (vec![function.arguments], 0);
        while let Some(&shape) = seen.get(at) {
            if is_stretchy(unit, shape)
                || is_link(unit, shape)
                || matches!(unit.shapes[shape].form, Form::Stream { .. })
            {
                return Self::Elements;
            }
            let element = unit.shapes[shape].buffer().map(|buffer| buffer.element);
            for inner in unit.shapes[shape].members().iter().copied().chain(element) {
                seen.extend((!seen.contains(&inner)).then_some(inner));
            }
            at += 1;
        }
        if function.affected_by.is_empty() { Self::Bits } else { Self::Elements }
    }

    pub fn size(self, unit: &Unit, test: &Test) -> usize {
        let (mut largest, mut nodes) = (0, 0);
        unit.for_each_slot(test, &mut |_, id, value| {
            let shape = &unit.shapes[id];
            let size = match (self, value, shape.buffer(), shape.domain()) {
                (Self::Bits, &Value::Number(raw), _, Some(domain)) if !domain.number.is_float() => {
                    MOST_BITS.min(128 - domain.number.rank(raw).unsigned_abs().leading_zeros() as usize)
                }
                (Self::Elements, Value::Choice(_, content), ..)
                    if let Value::Packed { bytes, .. } = &**content =>
                {
                    bytes.len()
                }
                (Self::Elements, _, Some(buffer), _)
                    if is_stretchy(unit, id) && !(buffer.output && buffer.extent == Extent::Open) =>
                {
                    unit.count(buffer, value)
                }
                _ => 0,
            };
            largest = largest.max(size);
            nodes += usize::from(is_link(unit, id) && matches!(value, Value::List(_)));
        });
        if self == Self::Bits { largest } else { largest.max(nodes).max(test.calls.len()) }
    }
}
