//! Making and changing a value of any shape.

use casewright_model::{Buffer, Extent, Form, MAX_INSTANCES, MAX_VARARGS, Pointer, ShapeId, Value};

use super::{Meaning, Vary};

/// Beyond this depth, linked data ends.
const DEEPEST: u32 = 8;

impl<'u> Vary<'u> {
    fn item_count(&mut self, buffer: &Buffer) -> usize {
        let (fewest, most) = self.unit.count_range(buffer);
        let usual = if self.one_in(8) { 40 } else { 5 };
        if buffer.extent == Extent::One { fewest } else { self.rng.usize(..=usual).clamp(fewest, most) }
    }

    fn instance(&mut self) -> u32 {
        if self.one_in(10) { self.rng.u32(..MAX_INSTANCES) } else { 0 }
    }

    pub fn new_value(&mut self, shape: ShapeId, meaning: Meaning) -> Value {
        self.allowance = 256;
        self.grow(shape, meaning, 0)
    }

    fn grow(&mut self, shape: ShapeId, meaning: Meaning, depth: u32) -> Value {
        let unit = self.unit;
        if self.allowance == 0 || depth > DEEPEST {
            return unit.simplest(shape);
        }
        self.allowance -= 1;
        let form = &unit.shapes[shape].form;
        let links = matches!(form, Form::Pointer(Pointer { links: true, .. }));
        if (links && self.rng.u32(..=DEEPEST) <= depth + 1)
            || (unit.shapes[shape].nullable() && self.one_in(12))
        {
            return Value::Null;
        }
        match form {
            Form::Zero | Form::End { .. } => Value::Unset,
            Form::Number(domain) => {
                Value::Number(self.new_number(domain, unit.type_of(shape).enumerators(), meaning))
            }
            Form::Record { members, overlay } => self.grow_record(shape, members, *overlay, depth),
            Form::Union { members } if members.is_empty() => unit.simplest(shape),
            Form::Union { members } => self.grow_choice(members, depth),
            Form::Array(buffer) => self.grow_buffer(buffer, meaning, depth),
            Form::Pointer(pointer) if pointer.may_point_back && self.one_in(3) => Value::Enclosing,
            Form::Pointer(pointer) if pointer.may_alias.is_some() && self.one_in(6) => {
                Value::Alias(self.rng.usize(..8).saturating_sub(3))
            }
            Form::Pointer(pointer) => {
                let mut value = self.grow_buffer(&pointer.buffer, meaning, depth + 1);
                self.skew(pointer, &mut value);
                value
            }
            Form::Callback { choices, .. } if choices.is_empty() => Value::Null,
            Form::Callback { choices, .. } => Value::Number(self.rng.usize(..choices.len()) as u128),
            Form::Object { resource, .. } => {
                let public = unit.resources[*resource].public;
                let members = public.map_or(Value::Unset, |public| self.grow(public, Meaning::Plain, depth));
                Value::Choice(self.instance(), Box::new(members))
            }
            Form::Stream { .. } => {
                let content = Value::packed(self.new_packed(Self::STREAM_CONTENT));
                Value::Choice(u32::from(self.one_in(6)), Box::new(content))
            }
            Form::Varargs { choices } => {
                let count = if choices.is_empty() { 0 } else { self.rng.usize(..4) };
                Value::List((0..count).map(|_| self.grow_choice(choices, depth)).collect())
            }
        }
    }

    fn grow_choice(&mut self, choices: &[ShapeId], depth: u32) -> Value {
        let choice = self.rng.usize(..choices.len());
        Value::Choice(choice as u32, Box::new(self.grow(choices[choice], Meaning::Plain, depth)))
    }

    fn grow_record(&mut self, shape: ShapeId, members: &[ShapeId], overlay: bool, depth: u32) -> Value {
        let unit = self.unit;
        // Among many members, random values in all would nearly always fail some validation.
        let plain_share = if self.rng.bool() { 0 } else { self.rng.usize(..members.len().max(1)) };
        let mut values = Vec::with_capacity(members.len());
        for (at, &member) in members.iter().enumerate() {
            let meaning = self.profiles[shape.index()].meanings[at];
            let is_buffer = unit.shapes[member].buffer().is_some();
            values.push(if meaning != Meaning::Plain || is_buffer {
                self.grow(member, meaning, depth)
            } else if overlay && !self.one_in(4) {
                Value::Unset
            } else if self.rng.usize(..members.len()) < plain_share {
                unit.simplest(member)
            } else {
                self.grow(member, meaning, depth)
            });
        }
        // Each length follows its buffer before any buffer is cut to a length.
        for at in 0..members.len() {
            unit.follow_buffer(members, &mut values, at);
        }
        unit.mend_siblings(members, &mut values, None);
        Value::List(values)
    }

    fn grow_buffer(&mut self, buffer: &'u Buffer, meaning: Meaning, depth: u32) -> Value {
        if let Some(elements) = self.elements(buffer, meaning) {
            return Value::packed(self.new_packed(elements));
        }
        let count = self.item_count(buffer);
        let item = |_| match buffer.output {
            true => self.unit.simplest(buffer.element),
            false => self.grow(buffer.element, Meaning::Plain, depth),
        };
        Value::List((0..count).map(item).collect())
    }

    fn skew(&mut self, pointer: &Pointer, value: &mut Value) {
        if let (Value::Packed { skew, .. }, true) = (value, pointer.address_matters && !pointer.heap) {
            let align = self.unit.type_of(pointer.buffer.element).align.clamp(1, 16) as u8;
            *skew = if self.rng.bool() { 0 } else { self.rng.u8(..16) / align * align };
        }
    }

    /// Makes one change to the slot itself, rather than to a slot inside it.
    pub fn change_slot(&mut self, shape: ShapeId, meaning: Meaning, value: &mut Value, donor: &[u8]) {
        let unit = self.unit;
        let slot = &unit.shapes[shape];
        match (&slot.form, &mut *value) {
            (Form::Number(domain), Value::Number(raw)) => {
                *raw = self.changed_number(domain, unit.type_of(shape).enumerators(), meaning, *raw);
            }
            (_, Value::Packed { .. } | Value::List(_) | Value::Choice(..))
                if slot.nullable() && self.one_in(24) =>
            {
                *value = Value::Null;
            }
            (Form::Pointer(pointer), Value::Packed { .. }) if pointer.address_matters && self.one_in(12) => {
                self.skew(pointer, value);
            }
            (Form::Array(buffer) | Form::Pointer(Pointer { buffer, .. }), _) if !self.one_in(24) => {
                match value {
                    Value::Packed { bytes, .. } => {
                        if let Some(elements) = self.elements(buffer, meaning) {
                            self.change_packed(elements, bytes, donor);
                        }
                    }
                    Value::List(items) => self.change_items(shape, buffer, items),
                    _ => *value = self.new_value(shape, meaning),
                }
            }
            (Form::Record { members, overlay: true }, Value::List(values)) if !self.one_in(3) => {
                // One buffer or number is left as the previous call left it.
                let Some(at) = self.rng.choice(0..members.len()) else { return };
                values[at] = Value::Unset;
                unit.mend_siblings(members, values, None);
            }
            (Form::Object { .. }, Value::Choice(instance, _)) => *instance = self.rng.u32(..MAX_INSTANCES),
            (Form::Stream { .. }, Value::Choice(fails, _)) if self.one_in(8) => *fails ^= 1,
            (Form::Stream { .. }, Value::Choice(_, content)) => {
                if let Value::Packed { bytes, .. } = &mut **content {
                    self.change_packed(Self::STREAM_CONTENT, bytes, donor);
                }
            }
            (Form::Varargs { choices }, Value::List(items))
                if items.len() < MAX_VARARGS && !choices.is_empty() =>
            {
                self.allowance = 16;
                let (item, at) = (self.grow_choice(choices, 0), self.rng.usize(..=items.len()));
                items.insert(at, item);
            }
            _ => *value = self.new_value(shape, meaning),
        }
    }

    fn change_items(&mut self, shape: ShapeId, buffer: &Buffer, items: &mut Vec<Value>) {
        let unit = self.unit;
        let (fewest, most) = unit.count_range(buffer);
        let (a, b) = (self.rng.usize(..items.len().max(1)), self.rng.usize(..items.len().max(1)));
        match self.rng.u32(..8) {
            _ if buffer.extent == Extent::One && items.len() == 1 => {
                if let Value::List(new) = self.new_value(shape, Meaning::Plain) {
                    *items = new;
                }
            }
            0 | 1 if items.len() > fewest => drop(items.remove(a)),
            2 if a != b => items.swap(a, b),
            3 if a != b => items[a] = items[b].clone(),
            4 if !items.is_empty() && items.len() < most => items.insert(a, items[b].clone()),
            _ if items.len() < most => {
                let count = if self.one_in(6) { self.rng.usize(1..=16) } else { 1 };
                for _ in 0..count.min(most - items.len()) {
                    let at = if self.rng.bool() { items.len() } else { a };
                    items.insert(at, self.new_value(buffer.element, Meaning::Plain));
                }
            }
            _ if !items.is_empty() => items[a] = self.new_value(buffer.element, Meaning::Plain),
            _ => {}
        }
    }

    /// Copies into the slot what fits of a value that came from another.
    pub fn copy_into(&self, shape: ShapeId, value: &mut Value, (from_shape, from): (ShapeId, &Value)) {
        let (slot, source) = (&self.unit.shapes[shape], &self.unit.shapes[from_shape]);
        match (&mut *value, from) {
            (_, Value::Unset) => {}
            _ if shape == from_shape => value.clone_from(from),
            (Value::Number(raw), &Value::Number(new)) => {
                if let (Some(to), Some(from)) = (slot.domain(), source.domain()) {
                    *raw = to.clamp(match (to.number.is_float(), from.number.is_float()) {
                        (false, false) => to.number.at_rank(from.number.rank(new)),
                        _ => to.number.from_f64(from.number.to_f64(new)),
                    });
                }
            }
            (Value::Packed { bytes, .. }, Value::Packed { bytes: new, .. }) => {
                let input = slot.buffer().filter(|buffer| !buffer.output);
                if let Some(elements) = input.and_then(|buffer| self.elements(buffer, Meaning::Plain)) {
                    bytes.clone_from(new);
                    elements.conform(bytes);
                }
            }
            _ => {}
        }
    }
}
