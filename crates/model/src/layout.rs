//! Laying a value out in memory by its shape: the one definition of what a test's values mean.

use crate::{
    Buffer, CalleeId, Extent, Form, MAX_VARARGS, Pointer, ResourceId, Role, ShapeId, TypeId, Unit, Value,
    read_raw, write_raw,
};

const POINTER_BYTES: usize = 8;

/// An address space that values can be written to.
pub trait Memory {
    /// Makes a block of zero bytes and returns its address.
    fn allocate(&mut self, block: &Block) -> u64;

    /// Bytes that are about to be overwritten.
    fn bytes(&mut self, address: u64, length: usize) -> &mut [u8];

    fn read_address(&mut self, address: u64) -> u64;

    fn callee(&mut self, callee: CalleeId) -> u64;

    /// The address of the instance's variable.
    fn object(&mut self, resource: ResourceId, instance: u32) -> u64;

    /// Opens a stream and returns its `FILE *`.
    fn stream(&mut self, fails: bool, content: &[u8]) -> u64;

    /// With [`Self::leave`], spells out the [`Path`](crate::Path) below the value that is laid out.
    fn enter(&mut self, _child: usize) {}

    fn leave(&mut self) {}

    /// Writes the leaf at the current path.
    #[inline(always)]
    fn number(&mut self, _shape: ShapeId, spot: Spot, raw: u128) {
        spot.write(self.bytes(spot.address, spot.size), raw);
    }

    /// Writes the packed leaves at the current path.
    #[inline(always)]
    fn packed(&mut self, _buffer: &Buffer, address: u64, bytes: &[u8]) {
        self.bytes(address, bytes.len()).copy_from_slice(bytes);
    }
}

/// A block that a pointer needs.
pub struct Block<'a> {
    pub size: usize,
    /// The block starts `skew` bytes past a multiple of this, and of 16 if its address matters.
    pub align: usize,
    pub skew: u8,
    pub pointer: &'a Pointer,
    /// If it grows on demand, the buffer at its end: its own, or a flexible array member.
    pub grows: Option<(&'a Buffer, &'a Value)>,
}

/// The bytes that hold a number.
#[derive(Clone, Copy, Debug)]
pub struct Spot {
    pub address: u64,
    pub size: usize,
    /// For a bit-field, its lowest bit (below 8) and its width.
    pub bits: Option<(u8, u8)>,
}

impl Spot {
    /// Where a member lies in the record at `record`, if its type is `size` bytes long.
    #[inline(always)]
    pub fn of_field(record: u64, field: &crate::Field, size: usize) -> Self {
        let address = record + (field.bit_offset / 8) as u64;
        let bits = field.bit_width.map(|width| ((field.bit_offset % 8) as u8, width));
        let size = bits.map_or(size, |(low, width)| (usize::from(low) + usize::from(width)).div_ceil(8));
        Self { address, size: size.min(16), bits }
    }

    /// Stores `raw` in `bytes`, which are this spot's.
    #[inline(always)]
    pub fn write(self, bytes: &mut [u8], raw: u128) {
        match (self.bits, bytes.len()) {
            // Lengths that the compiler knows become one store instead of a call.
            (None, 4) => write_raw(&mut bytes[..4], raw),
            (None, 8) => write_raw(&mut bytes[..8], raw),
            (None, 1) => bytes[0] = raw as u8,
            (None, _) => write_raw(bytes, raw),
            (Some((low, width)), _) => {
                let mask = u128::MAX >> (128 - width.max(1)) << low;
                write_raw(bytes, read_raw(bytes) & !mask | raw << low & mask);
            }
        }
    }

    /// The raw bits in `bytes`, which are this spot's.
    pub fn read(self, bytes: &[u8]) -> u128 {
        let raw = read_raw(bytes);
        self.bits.map_or(raw, |(low, width)| raw >> low & u128::MAX >> (128 - width.max(1)))
    }
}

/// The chain of elements around a slot, nearest first.
#[derive(Clone, Copy)]
struct Around<'a> {
    ty: TypeId,
    address: u64,
    /// Where the element's block ends.
    end: u64,
    outer: Option<&'a Around<'a>>,
}

/// The shapes and values of a record's members.
#[derive(Clone, Copy, Default)]
struct Siblings<'a> {
    shapes: &'a [ShapeId],
    values: &'a [Value],
}

struct Writer<'a, M> {
    unit: &'a Unit,
    memory: &'a mut M,
}

impl Unit {
    /// Writes `value` over zero bytes at `address`, with new blocks for what it points to.
    #[inline]
    pub fn lay_out(&self, memory: &mut impl Memory, shape: ShapeId, value: &Value, address: u64) {
        let around = self.outermost(shape, address);
        Writer { unit: self, memory }.slot(shape, value, address, Siblings::default(), &around);
    }

    /// Like [`Self::lay_out`], over bytes that are in use. What is `Unset` in an overlay is left alone.
    pub fn lay_over(&self, memory: &mut impl Memory, shape: ShapeId, value: &Value, address: u64) {
        if *value != Value::Unset {
            let mut writer = Writer { unit: self, memory };
            writer.clear(shape, address);
            self.lay_out(writer.memory, shape, value, address);
        }
    }

    /// Calls `visit` with each object that the value names, so that a call can be skipped before
    /// anything is written.
    pub fn for_each_object(
        &self,
        shape: ShapeId,
        value: &Value,
        visit: &mut impl FnMut(ResourceId, u32, Role),
    ) {
        if let (&Form::Object { resource, role, .. }, &Value::Choice(instance, _)) =
            (&self.shapes[shape].form, value)
        {
            visit(resource, instance, role);
        }
        for (at, child) in value.children().iter().enumerate() {
            if matches!(child, Value::List(_) | Value::Choice(..))
                && let Some(child_shape) = self.child_shape(shape, value, at)
            {
                self.for_each_object(child_shape, child, visit);
            }
        }
    }

    /// The flexible array member of a struct, or of the struct at its end, with its value.
    #[inline]
    pub fn flexible_member<'a>(
        &'a self,
        shape: ShapeId,
        value: &'a Value,
    ) -> Option<(&'a Buffer, &'a Value)> {
        match &self.shapes[shape].form {
            Form::Array(buffer) if !matches!(buffer.extent, Extent::Fixed(_)) => Some((buffer, value)),
            Form::Record { members, .. } => self.flexible_member(*members.last()?, value.items().last()?),
            _ => None,
        }
    }

    /// Whether two types are one, though perhaps under different names.
    pub fn same_type(&self, one: TypeId, other: TypeId) -> bool {
        let layout = |ty: TypeId| self.types[ty].fields().iter().map(|field| (&field.name, field.bit_offset));
        one == other
            || (self.types[one].size == self.types[other].size
                && layout(one).next().is_some()
                && layout(one).eq(layout(other)))
    }

    #[inline(always)]
    fn outermost(&self, shape: ShapeId, address: u64) -> Around<'static> {
        let ty = self.shapes[shape].ty;
        Around { ty, address, end: address + self.types[ty].size as u64, outer: None }
    }
}

impl<M: Memory> Writer<'_, M> {
    fn slot(&mut self, shape: ShapeId, value: &Value, at: u64, siblings: Siblings, around: &Around) {
        let unit = self.unit;
        match (&unit.shapes[shape].form, value) {
            (Form::Record { members, overlay }, Value::List(values)) => {
                self.record(shape, Siblings { shapes: members, values }, *overlay, at, around);
            }
            (Form::Number(_), &Value::Number(raw)) => {
                let size = unit.type_of(shape).size.min(16);
                self.memory.number(shape, Spot { address: at, size, bits: None }, raw);
            }
            (Form::Pointer(pointer), Value::Packed { .. } | Value::List(_)) => {
                let block = self.block(pointer, value, siblings, around);
                self.address(at, block);
            }
            _ => self.rare_slot(shape, value, at, around),
        }
    }

    #[inline(never)]
    fn rare_slot(&mut self, shape: ShapeId, value: &Value, at: u64, around: &Around) {
        let unit = self.unit;
        match (&unit.shapes[shape].form, value) {
            (Form::Union { members }, Value::Choice(choice, inner)) => {
                let (member, field) =
                    (members[*choice as usize], &unit.type_of(shape).fields()[*choice as usize]);
                self.memory.enter(0);
                self.member(member, field, inner, at, Siblings::default(), around);
                self.memory.leave();
            }
            (Form::Array(buffer), _) => self.elements(buffer, value, at, around.end, around),
            (Form::Pointer(pointer), Value::Enclosing) => {
                let wanted = unit.shapes[pointer.buffer.element].ty;
                let mut chain = std::iter::successors(Some(around), |around| around.outer);
                let found = chain.find(|around| unit.same_type(around.ty, wanted));
                self.address(at, found.map_or(0, |around| around.address));
            }
            (Form::Callback { choices, .. }, &Value::Number(choice)) => {
                let callee = choices.get(choice as usize).map_or(0, |&callee| self.memory.callee(callee));
                self.address(at, callee);
            }
            (&Form::Object { resource, by_address, .. }, Value::Choice(instance, members)) => {
                let variable = self.memory.object(resource, *instance);
                if let Some(public) = unit.resources[resource].public {
                    self.memory.enter(0);
                    unit.lay_over(self.memory, public, members, variable);
                    self.memory.leave();
                }
                let passed = if by_address { variable } else { self.memory.read_address(variable) };
                self.address(at, passed);
            }
            (Form::Stream { .. }, Value::Choice(fails, content)) => {
                let content = if let Value::Packed { bytes, .. } = &**content { &bytes[..] } else { &[] };
                let stream = self.memory.stream(*fails == 1, content);
                self.address(at, stream);
            }
            (Form::Varargs { choices }, Value::List(items)) => self.varargs(choices, items, at, around),
            _ => {}
        }
    }

    #[inline(always)]
    fn record(&mut self, shape: ShapeId, siblings: Siblings, overlay: bool, at: u64, around: &Around) {
        let fields = self.unit.type_of(shape).fields();
        let mut refers = false;
        for (index, ((&member, value), field)) in
            siblings.shapes.iter().zip(siblings.values).zip(fields).enumerate()
        {
            if matches!(value, Value::Unset | Value::Alias(_)) {
                refers = true;
                continue;
            }
            if overlay && !matches!(value, Value::Number(_)) {
                self.clear(member, at + (field.bit_offset / 8) as u64);
            }
            self.memory.enter(index);
            self.member(member, field, value, at, siblings, around);
            self.memory.leave();
        }
        if refers {
            self.references(fields, siblings, at);
        }
    }

    #[inline(always)]
    fn member(
        &mut self,
        shape: ShapeId,
        field: &crate::Field,
        value: &Value,
        record: u64,
        siblings: Siblings,
        around: &Around,
    ) {
        let own = &self.unit.shapes[shape];
        match (&own.form, value) {
            (Form::Number(_), &Value::Number(raw)) => {
                self.memory.number(shape, Spot::of_field(record, field, self.unit.types[own.ty].size), raw);
            }
            _ => self.slot(shape, value, record + (field.bit_offset / 8) as u64, siblings, around),
        }
    }

    /// Writes the members that point into a sibling's buffer, now that the buffers have addresses.
    fn references(&mut self, fields: &[crate::Field], siblings: Siblings, record: u64) {
        let unit = self.unit;
        let place = |index: usize| record + (fields[index].bit_offset / 8) as u64;
        let form = |index: usize| &unit.shapes[siblings.shapes[index]].form;
        for (index, value) in siblings.values.iter().enumerate().take(siblings.shapes.len()) {
            let (mut owner, element) = match (form(index), value) {
                (&Form::End { of }, _) if siblings.values[of] != Value::Unset => (of, None),
                (&Form::Pointer(Pointer { may_alias: Some(of), .. }), &Value::Alias(at)) => (of, Some(at)),
                _ => continue,
            };
            if let (&Form::Pointer(Pointer { may_alias: Some(of), .. }), Value::Alias(_), None) =
                (form(owner), &siblings.values[owner], element)
            {
                owner = of;
            }
            let Some(buffer) = unit.shapes[siblings.shapes[owner]].buffer() else { continue };
            let in_place = matches!(form(owner), Form::Array(_));
            let start = if in_place { place(owner) } else { self.memory.read_address(place(owner)) };
            let element = element.unwrap_or_else(|| unit.count(buffer, &siblings.values[owner]));
            let offset = if start == 0 { 0 } else { element * unit.element_size(buffer) };
            self.address(place(index), start + offset as u64);
        }
    }

    fn block(&mut self, pointer: &Pointer, value: &Value, siblings: Siblings, around: &Around) -> u64 {
        let (unit, buffer) = (self.unit, &pointer.buffer);
        let element = unit.type_of(buffer.element);
        let terminator = usize::from(unit.has_terminator(buffer, siblings.shapes, siblings.values));
        let (filled, skew) = match value {
            Value::Packed { bytes, skew } => (bytes.len(), *skew),
            _ => (value.items().len() * element.size.max(1), 0),
        };
        let mut size = filled + terminator * element.size.max(1);
        let flexible = value.items().last().and_then(|last| unit.flexible_member(buffer.element, last));
        if let Some((array, items)) = flexible {
            size += (unit.count(array, items) + usize::from(array.terminated)) * unit.element_size(array);
        }
        let last = flexible.unwrap_or((buffer, value));
        let grows = matches!(last.0.extent, Extent::One | Extent::Open).then_some(last);
        let start = self.memory.allocate(&Block { size, align: element.align.max(1), skew, pointer, grows });
        self.elements(buffer, value, start, start + size as u64, around);
        start
    }

    /// Writes the elements that fit before `end`: a flexible array outside a block has no room.
    #[inline(always)]
    fn elements(&mut self, buffer: &Buffer, value: &Value, start: u64, end: u64, around: &Around) {
        let room = end.saturating_sub(start) as usize;
        if let Value::Packed { bytes, .. } = value {
            return self.memory.packed(buffer, start, &bytes[..bytes.len().min(room)]);
        }
        let (ty, size) = (self.unit.shapes[buffer.element].ty, self.unit.element_size(buffer));
        for (index, item) in value.items().iter().enumerate() {
            if (index + 1) * size > room {
                break;
            }
            let address = start + (index * size) as u64;
            let inner = Around { ty, address, end, outer: Some(around) };
            self.memory.enter(index);
            self.slot(buffer.element, item, address, Siblings::default(), &inner);
            self.memory.leave();
        }
    }

    fn varargs(&mut self, choices: &[ShapeId], items: &[Value], at: u64, around: &Around) {
        let mut next = [0, MAX_VARARGS];
        for (index, item) in items.iter().enumerate().take(MAX_VARARGS) {
            let Value::Choice(choice, value) = item else { continue };
            let shape = choices[*choice as usize];
            let is_float = self.unit.shapes[shape].domain().is_some_and(|domain| domain.number.is_float());
            let slot = &mut next[usize::from(is_float)];
            self.memory.enter(index);
            self.memory.enter(0);
            self.slot(shape, value, at + (*slot * 8) as u64, Siblings::default(), around);
            self.memory.leave();
            self.memory.leave();
            *slot += 1;
        }
    }

    /// Zeroes a slot that is about to get a whole new value.
    fn clear(&mut self, shape: ShapeId, at: u64) {
        if !matches!(self.unit.shapes[shape].form, Form::Record { overlay: true, .. }) {
            self.memory.bytes(at, self.unit.type_of(shape).size).fill(0);
        }
    }

    #[inline(always)]
    fn address(&mut self, at: u64, address: u64) {
        self.memory.bytes(at, POINTER_BYTES).copy_from_slice(&address.to_le_bytes());
    }
}
