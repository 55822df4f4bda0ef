//! The simplest value of each shape, and the ties that hold between siblings.

use crate::{Buffer, Extent, Form, MAX_BUFFER_BYTES, MAX_ITEMS, ShapeId, Unit, Value, read_raw, write_raw};

/// A length that is too large for its buffer is halved until it fits, starting no higher than this.
const LARGEST_HALVED_LENGTH: i128 = 1 << 20;

impl Unit {
    /// The value that a person would write if the slot did not matter.
    pub fn simplest(&self, shape: ShapeId) -> Value {
        match &self.shapes[shape].form {
            Form::Zero | Form::End { .. } | Form::Record { overlay: true, .. } => Value::Unset,
            Form::Pointer(pointer) if pointer.links => Value::Null,
            Form::Callback { choices, .. } if choices.is_empty() => Value::Null,
            _ => self.simplest_present(shape),
        }
    }

    /// Like [`Self::simplest`], but not null, and an overlay has its (unset) members.
    pub fn simplest_present(&self, shape: ShapeId) -> Value {
        match &self.shapes[shape].form {
            Form::Zero | Form::End { .. } => Value::Unset,
            Form::Number(domain) => Value::Number(domain.clamp(0)),
            Form::Record { members, overlay: true } => Value::List(vec![Value::Unset; members.len()]),
            Form::Record { members, .. } => {
                let mut values: Vec<Value> = members.iter().map(|&member| self.simplest(member)).collect();
                self.mend_siblings(members, &mut values, None);
                Value::List(values)
            }
            Form::Union { members } => Value::Choice(
                0,
                Box::new(members.first().map_or(Value::Unset, |&first| self.simplest(first))),
            ),
            Form::Array(buffer) | Form::Pointer(crate::Pointer { buffer, .. }) => {
                let packed = self.shapes[buffer.element].domain().is_some();
                let mut value = if packed { Value::packed(Vec::new()) } else { Value::List(Vec::new()) };
                self.resize(buffer, &mut value, self.count_range(buffer).0);
                value
            }
            Form::Callback { choices, .. } if choices.is_empty() => Value::Null,
            Form::Callback { .. } => Value::Number(0),
            Form::Object { .. } => Value::Choice(0, Box::default()),
            Form::Stream { .. } => Value::Choice(0, Box::new(Value::packed(Vec::new()))),
            Form::Varargs { .. } => Value::List(Vec::new()),
        }
    }

    #[inline]
    pub fn element_size(&self, buffer: &Buffer) -> usize {
        self.type_of(buffer.element).size.max(1)
    }

    /// How many elements the value holds, its terminator aside.
    #[inline]
    pub fn count(&self, buffer: &Buffer, value: &Value) -> usize {
        match value {
            Value::Packed { bytes, .. } => bytes.len() / self.element_size(buffer),
            _ => value.items().len(),
        }
    }

    /// The fewest and the most elements that the buffer may hold.
    pub fn count_range(&self, buffer: &Buffer) -> (usize, usize) {
        let fitting = (MAX_BUFFER_BYTES / self.element_size(buffer)).max(1);
        let most =
            if self.shapes[buffer.element].domain().is_some() { fitting } else { fitting.min(MAX_ITEMS) };
        match buffer.extent {
            Extent::Fixed(count) => (count, count),
            Extent::Free | Extent::Tied { .. } => (0, most),
            Extent::One | Extent::Open => (usize::from(!buffer.terminated), most),
        }
    }

    /// Cuts the buffer short, or pads it with the simplest element.
    pub fn resize(&self, buffer: &Buffer, value: &mut Value, count: usize) {
        match value {
            Value::Packed { bytes, .. } => {
                let (size, old) = (self.element_size(buffer), bytes.len());
                bytes.resize(count * size, 0);
                let raw = self.shapes[buffer.element].domain().map_or(0, |domain| domain.clamp(0));
                if raw != 0 && old < bytes.len() {
                    bytes[old..].chunks_exact_mut(size).for_each(|element| write_raw(element, raw));
                }
            }
            Value::List(items) => items.resize_with(count, || self.simplest(buffer.element)),
            _ => {}
        }
    }

    /// The number in a slot that holds one, or points to one.
    pub fn length_in(&self, shape: ShapeId, value: &Value) -> Option<i128> {
        let shape = &self.shapes[shape];
        match value {
            Value::Number(raw) => Some(shape.domain()?.number.rank(*raw)),
            Value::Packed { bytes, .. } => {
                let buffer = shape.buffer()?;
                let raw = read_raw(bytes.get(..self.element_size(buffer))?);
                Some(self.shapes[buffer.element].domain()?.number.rank(raw))
            }
            _ => None,
        }
    }

    /// Whether a zeroed element follows the buffer, given its siblings' shapes and values.
    #[inline]
    pub fn has_terminator(&self, buffer: &Buffer, members: &[ShapeId], values: &[Value]) -> bool {
        // A member that is laid out alone, as a stub's answers are, has no siblings.
        let length = |at: usize| self.length_in(*members.get(at)?, values.get(at)?);
        let negative = |&at: &usize| length(at).is_some_and(|length| length < 0);
        buffer.terminated
            || matches!(&buffer.extent, Extent::Tied { lengths, .. } if lengths.iter().any(negative))
    }

    fn set_length(&self, shape: ShapeId, value: &mut Value, length: usize) {
        if *value == Value::Unset {
            *value = self.simplest(shape);
        }
        let shape = &self.shapes[shape];
        let holder = shape.buffer().map_or(shape, |buffer| &self.shapes[buffer.element]);
        let Some(domain) = holder.domain() else { return };
        let raw = domain.number.at_rank((length as i128).clamp(domain.low, domain.high));
        match value {
            Value::Number(old) => *old = raw,
            Value::Packed { bytes, .. } => write_raw(&mut bytes[..self.types[holder.ty].size], raw),
            _ => {}
        }
    }

    /// Restores the ties among siblings. Lengths decide the sizes of their buffers, except that a
    /// buffer which was just `changed` first sets its length.
    pub fn mend_siblings(&self, members: &[ShapeId], values: &mut [Value], changed: Option<usize>) {
        if let Some(at) = changed {
            self.follow_buffer(members, values, at);
        }
        for (at, &member) in members.iter().enumerate() {
            match &self.shapes[member].form {
                Form::Array(buffer) | Form::Pointer(crate::Pointer { buffer, .. }) => {
                    self.follow_lengths(buffer, members, values, at);
                }
                _ => {}
            }
        }
        for (at, &member) in members.iter().enumerate() {
            match (&self.shapes[member].form, &values[at]) {
                (Form::Number(domain), &Value::Number(raw)) => {
                    // A negative capacity is only a mark, and leaves no room.
                    let room = |other: usize| Some(self.length_in(members[other], &values[other])?.max(0));
                    let limit = domain.at_most.and_then(room);
                    if let Some(limit) = limit.filter(|&limit| domain.number.rank(raw) > limit) {
                        values[at] = Value::Number(domain.number.at_rank(limit));
                    }
                }
                (Form::Pointer(pointer), &Value::Alias(index)) => {
                    let room = pointer.may_alias.and_then(|other| {
                        Some(self.count(self.shapes[members[other]].buffer()?, &values[other]))
                    });
                    if room.is_none_or(|room| index >= room) {
                        values[at] = self.simplest(member);
                    }
                }
                _ => {}
            }
        }
    }

    /// Sets the length that a sibling buffer is tied to from that buffer's size.
    pub fn follow_buffer(&self, members: &[ShapeId], values: &mut [Value], at: usize) {
        let Some(buffer) = self.shapes[members[at]].buffer() else { return };
        let Extent::Tied { lengths, in_bytes } = &buffer.extent else { return };
        if !matches!(values[at], Value::Packed { .. } | Value::List(_)) {
            return;
        }
        let length = |at: usize| self.length_in(members[at], &values[at]);
        let factors = lengths[1..].iter().map(|&other| length(other).unwrap_or(1).max(1));
        let others = usize::try_from(factors.fold(1, i128::saturating_mul)).unwrap_or(usize::MAX);
        // A square's side cannot follow its area, and a negative length stays a mark for "terminated".
        if !lengths[1..].contains(&lengths[0]) && length(lengths[0]).is_none_or(|length| length >= 0) {
            let unit = if *in_bytes { self.element_size(buffer) } else { 1 };
            let total = self.count(buffer, &values[at]) * unit;
            self.set_length(members[lengths[0]], &mut values[lengths[0]], total / others);
        }
    }

    fn follow_lengths(&self, buffer: &Buffer, members: &[ShapeId], values: &mut [Value], at: usize) {
        let Extent::Tied { lengths, in_bytes } = &buffer.extent else { return };
        if values[at] == Value::Unset {
            // In an overlay, a buffer that is left alone keeps the length that it has.
            lengths.iter().for_each(|&length| values[length] = Value::Unset);
            return;
        }
        if values[lengths[0]] == Value::Unset {
            self.follow_buffer(members, values, at);
        }
        let unit = if *in_bytes { self.element_size(buffer) } else { 1 };
        loop {
            let length = |&at: &usize| self.length_in(members[at], &values[at]).unwrap_or(0);
            if lengths.iter().any(|at| length(at) < 0) {
                return;
            }
            let total = lengths.iter().map(length).fold(1i128, i128::saturating_mul);
            let count = (total as u128).div_ceil(unit as u128);
            let largest = lengths.iter().copied().rev().max_by_key(length).unwrap_or(lengths[0]);
            let factor = length(&largest);
            if count <= self.count_range(buffer).1 as u128 || factor <= 1 {
                let count = count.min(self.count_range(buffer).1 as u128) as usize;
                return self.resize(buffer, &mut values[at], count);
            }
            self.set_length(
                members[largest],
                &mut values[largest],
                (factor / 2).min(LARGEST_HALVED_LENGTH) as usize,
            );
            if self.length_in(members[largest], &values[largest]) == Some(factor) {
                return;
            }
        }
    }
}
