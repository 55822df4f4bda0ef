//! Values as initialisers and assignments, with a variable for each buffer that they point to.
//!
//! This is the C counterpart of `Unit::lay_out`, and must put the same bytes in the same places.

use casewright_model::{Buffer, Extent, Field, Form, Pointer, ShapeId, Type, TypeKind, Value, read_raw};

use super::{Body, address_of, advanced, element_of, member_of};
use crate::c::declare::declare;
use crate::c::{array, number, text};

/// Buffers above this size are static, to spare the stack.
const LARGEST_ON_STACK: usize = 1 << 16;

#[derive(Clone)]
pub struct Slot<'v> {
    pub shape: ShapeId,
    pub value: &'v Value,
    /// What to call a variable that is made for it.
    pub name: &'v str,
    /// An expression for the slot itself, once it exists.
    pub place: String,
    /// A zeroed element follows its buffer, because of a sibling's negative length.
    pub terminated: bool,
    /// Something else refers to its buffer, which therefore needs a name.
    pub shared: bool,
}

impl<'v> Slot<'v> {
    pub fn new(shape: ShapeId, value: &'v Value, name: &'v str, place: String) -> Self {
        Self { shape, value, name, place, terminated: false, shared: false }
    }
}

/// An initialiser.
#[derive(Clone, Default)]
pub struct Init {
    pub text: String,
    /// It may be left out of an enclosing initialiser.
    pub is_zero: bool,
    /// It is a pointer to another type than the slot's.
    pub needs_cast: bool,
}

impl Init {
    fn new(text: String, is_zero: bool) -> Self {
        Self { text, is_zero, needs_cast: false }
    }

    fn of_items(items: Vec<String>) -> Self {
        let is_zero = items.is_empty();
        Self::new(array::braces(items), is_zero)
    }

    fn null() -> Self {
        Self::new("NULL".into(), true)
    }

    pub fn converted(&self) -> String {
        match (self.needs_cast, self.text.contains(' ')) {
            (true, true) => format!("(void *)({})", self.text),
            (true, false) => format!("(void *){}", self.text),
            _ => self.text.clone(),
        }
    }
}

fn points_back(value: &Value) -> bool {
    *value == Value::Enclosing || value.children().iter().any(points_back)
}

impl Body<'_> {
    pub(crate) fn init(&mut self, slot: &Slot) -> Init {
        let unit = self.context.unit;
        let ty = unit.type_of(slot.shape);
        match (&unit.shapes[slot.shape].form, slot.value) {
            (Form::Number(domain), &Value::Number(raw)) => {
                Init::new(number::literal(ty, domain.number, raw), raw == 0)
            }
            (Form::Record { .. }, Value::List(_)) | (Form::Union { .. }, Value::Choice(..)) => {
                Init::of_items(self.designated(slot))
            }
            (Form::Array(buffer), Value::Packed { .. } | Value::List(_)) if ty.size > 0 => {
                self.elements(buffer, slot.value, slot.name, &slot.place)
            }
            (Form::Pointer(pointer), Value::Packed { .. } | Value::List(_)) => self.block(pointer, slot),
            (Form::Pointer(pointer), Value::Enclosing) => {
                let wanted = unit.shapes[pointer.buffer.element].ty;
                if let Some((_, target)) = self.around.iter().rfind(|(ty, _)| unit.same_type(*ty, wanted)) {
                    let cast = if self.needs_cast(slot, &pointer.buffer) { "(void *)" } else { "" };
                    self.pending.push(format!("{} = {cast}{};", slot.place, address_of(target)));
                }
                Init::null()
            }
            (Form::Callback { choices, .. }, &Value::Number(choice)) if (choice as usize) < choices.len() => {
                let callee = choices[choice as usize];
                self.callees.insert(callee);
                Init::new(self.context.callee_name(callee), false)
            }
            (&Form::Object { resource, role, by_address, .. }, Value::Choice(instance, members)) => {
                let variable = self.object(resource, *instance, role, members);
                Init::new(if by_address { format!("&{variable}") } else { variable }, false)
            }
            (Form::Stream { .. }, Value::Choice(fails, content)) => {
                let content = if let Value::Packed { bytes, .. } = &**content { &bytes[..] } else { &[] };
                let opened =
                    format!("{}STREAM({})", if *fails == 1 { "FAILING_" } else { "" }, text::string(content));
                Init::new(
                    if slot.shared { self.variable(&ty.spelling, slot.name, &opened) } else { opened },
                    false,
                )
            }
            _ => match ty.kind {
                TypeKind::Pointer { .. } => Init::null(),
                TypeKind::Number { number, .. } => Init::new(number::literal(ty, number, 0), true),
                _ => Init::of_items(Vec::new()),
            },
        }
    }

    pub(super) fn variable(&mut self, spelling: &str, wanted: &str, value: &str) -> String {
        let name = self.scope.fresh(wanted);
        let spelling = if spelling.is_empty() { "__auto_type" } else { spelling };
        self.push(format!("{} = {value};", declare(spelling, &name)));
        name
    }

    /// The slots of a record's members, or of a union's chosen one.
    pub(super) fn member_slots<'v>(&self, record: &Slot<'v>) -> Vec<(&'v Field, Slot<'v>)>
    where
        Self: 'v,
    {
        let unit = self.context.unit;
        let (members, values) = (unit.shapes[record.shape].members(), record.value.children());
        let first = if let Value::Choice(choice, _) = record.value { *choice as usize } else { 0 };
        let is_record = matches!(record.value, Value::List(_));
        let target = |(&member, value): (&ShapeId, &Value)| match (&unit.shapes[member].form, value) {
            (&Form::End { of }, _) => Some(of),
            (Form::Pointer(pointer), Value::Alias(_)) => pointer.may_alias,
            _ => None,
        };
        let targets: Vec<usize> = members.iter().zip(values).filter_map(target).collect();
        let slots =
            members.iter().zip(unit.type_of(record.shape).fields()).enumerate().skip(first).zip(values);
        let slots = slots.map(|((at, (&shape, field)), value)| {
            let buffer = unit.shapes[shape].buffer().filter(|_| is_record);
            let terminated = buffer.is_some_and(|buffer| unit.has_terminator(buffer, members, values));
            let place = member_of(&record.place, &field.name);
            (
                field,
                Slot { shape, value, name: &field.name, place, terminated, shared: targets.contains(&at) },
            )
        });
        slots.collect()
    }

    /// The sibling that a member points into, and the element; none if it is no such member.
    fn reference(&self, slots: &[Slot], at: usize) -> Option<(usize, usize)> {
        let unit = self.context.unit;
        match (&unit.shapes[slots[at].shape].form, slots[at].value) {
            (Form::Pointer(pointer), &Value::Alias(index)) => Some((pointer.may_alias?, index)),
            (&Form::End { of }, _) if *slots.get(of)?.value != Value::Unset => {
                let owner = self.reference(slots, of).map_or(of, |(owner, _)| owner);
                Some((owner, unit.count(unit.shapes[slots[owner].shape].buffer()?, slots[owner].value)))
            }
            _ => None,
        }
    }

    /// The address of an element of the `owner`'s buffer, which starts at `start`.
    fn pointer_into(&self, owner: &Slot, start: &str, index: usize, slot: &Slot) -> Init {
        let unit = self.context.unit;
        let needs_cast =
            unit.shapes[owner.shape].buffer().is_some_and(|buffer| self.needs_cast(slot, buffer));
        let drops_const = matches!(
            (&unit.type_of(owner.shape).kind, &unit.type_of(slot.shape).kind),
            (TypeKind::Pointer { to_const: true, .. }, TypeKind::Pointer { to_const: false, .. })
        );
        Init { text: advanced(start, index), is_zero: start == "NULL", needs_cast: needs_cast || drops_const }
    }

    pub(super) fn init_siblings(&mut self, slots: &[Slot]) -> Vec<Init> {
        let mut inits: Vec<Init> = slots.iter().map(|slot| self.init(slot)).collect();
        for (at, slot) in slots.iter().enumerate() {
            let Some((owner, index)) = self.reference(slots, at) else { continue };
            if matches!(self.context.unit.shapes[slots[owner].shape].form, Form::Array(_)) {
                let pointer = self.pointer_into(&slots[owner], &slots[owner].place, index, slot);
                self.pending.push(format!("{} = {};", slot.place, pointer.converted()));
            } else {
                inits[at] = self.pointer_into(&slots[owner], &inits[owner].text, index, slot);
            }
        }
        inits
    }

    /// The `.member = value` items that are not zero.
    fn designated(&mut self, record: &Slot) -> Vec<String> {
        let (fields, slots): (Vec<_>, Vec<_>) = self.member_slots(record).into_iter().unzip();
        let mut items = Vec::new();
        for (field, init) in fields.iter().zip(self.init_siblings(&slots)) {
            let names_its_value =
                !self.context.unit.types[field.ty].enumerators().is_empty() && init.text != "0";
            if field.name.is_empty() && !init.is_zero {
                items.push(init.text[1..init.text.len() - 1].to_owned());
            } else if !init.is_zero || names_its_value {
                items.push(format!(".{} = {}", field.name, init.converted()));
            }
        }
        items
    }

    fn element(&mut self, buffer: &Buffer, value: &Value, name: &str, place: String) -> Init {
        self.around.push((self.context.unit.shapes[buffer.element].ty, place.clone()));
        let init = self.init(&Slot::new(buffer.element, value, name, place));
        self.around.pop();
        init
    }

    fn elements(&mut self, buffer: &Buffer, value: &Value, name: &str, place: &str) -> Init {
        if let Value::Packed { bytes, .. } = value {
            let text = array::initialiser(self.context.unit.type_of(buffer.element), bytes);
            return Init::new(text, bytes.iter().all(|&byte| byte == 0));
        }
        let (mut items, mut next) = (Vec::new(), 0);
        for (index, item) in value.items().iter().enumerate() {
            let init = self.element(buffer, item, &format!("{name}_{index}"), element_of(place, index));
            if !init.is_zero {
                items.push(if index == next {
                    init.converted()
                } else {
                    format!("[{index}] = {}", init.converted())
                });
                next = index + 1;
            }
        }
        Init::of_items(items)
    }

    fn needs_cast(&self, slot: &Slot, buffer: &Buffer) -> bool {
        let unit = self.context.unit;
        let element = unit.shapes[buffer.element].ty;
        unit.type_of(slot.shape).pointee().is_some_and(|pointee| {
            let (pointee_type, element_type) = (&unit.types[pointee], &unit.types[element]);
            pointee != element
                && pointee_type.spelling != element_type.spelling
                && !matches!(pointee_type.kind, TypeKind::Void)
        })
    }

    fn element_spelling(&self, slot: &Slot, buffer: &Buffer) -> String {
        let (own, element) =
            (self.context.unit.type_of(slot.shape), self.context.unit.type_of(buffer.element));
        match element.kind {
            _ if element.size == 0 && element.fields().is_empty() => "unsigned char".into(),
            _ if !element.spelling.is_empty() => element.spelling.clone(),
            _ if own.pointee().is_some() && !own.spelling.is_empty() => {
                format!("__typeof__(*({})0)", own.spelling)
            }
            _ => format!("__typeof__(*{})", slot.place),
        }
    }

    /// Declares the buffer that a pointer points to, and gives its address.
    fn block(&mut self, pointer: &Pointer, slot: &Slot) -> Init {
        let text = self.block_address(pointer, slot);
        let needs_cast = self.needs_cast(slot, &pointer.buffer) && text != "EMPTY_BUFFER";
        Init { text, is_zero: false, needs_cast }
    }

    fn block_address(&mut self, pointer: &Pointer, slot: &Slot) -> String {
        let (unit, buffer) = (self.context.unit, &pointer.buffer);
        let (element, terminated) = (unit.type_of(buffer.element), slot.terminated || buffer.terminated);
        let count = unit.count(buffer, slot.value) + usize::from(terminated);
        let (bytes, skew) = match slot.value {
            Value::Packed { bytes, skew } => (Some(&bytes[..]), *skew),
            _ => (None, 0),
        };
        let read_only = matches!(unit.type_of(slot.shape).kind, TypeKind::Pointer { to_const: true, .. });
        let is_copied = pointer.heap || pointer.address_matters || skew != 0;
        let string = bytes.filter(|bytes| terminated && is_string(element, bytes)).map(text::string);
        let flexible = slot.value.items().last().and_then(|last| unit.flexible_member(buffer.element, last));
        if let Some(string) =
            string.as_ref().filter(|string| read_only && !is_copied && !slot.shared && string.len() < 60)
        {
            return string.clone();
        } else if count == 0 && !is_copied {
            return "EMPTY_BUFFER".into();
        }

        let (name, spelling) = (self.scope.fresh(slot.name), self.element_spelling(slot, buffer));
        let is_single = count == 1
            && !terminated
            && matches!(buffer.extent, Extent::One | Extent::Fixed(1))
            && !matches!(element.kind, TypeKind::Array { .. });
        if let Some((array, items)) = flexible {
            let room = (unit.count(array, items) + usize::from(array.terminated)) * unit.element_size(array);
            let whole = if count == 1 { String::new() } else { format!("{count} * ") };
            let size = format!("{whole}sizeof *{name} + {room}");
            self.push(format!("{} = ZEROED_BLOCK({size});", declare(&spelling, &format!("*{name}"))));
            for (index, item) in slot.value.items().iter().enumerate() {
                let place = if count == 1 { format!("*{name}") } else { element_of(&name, index) };
                self.assign_members(&Slot::new(buffer.element, item, slot.name, place), true);
            }
            return name;
        }
        if is_single && !is_copied {
            let single = bytes.map(|bytes| Value::Number(read_raw(bytes)));
            let value = single.as_ref().unwrap_or_else(|| &slot.value.items()[0]);
            let init = self.element(buffer, value, slot.name, name.clone());
            self.push(format!("{}{} = {};", self.storage, declare(&spelling, &name), init.converted()));
            return format!("&{name}");
        }

        let init = string.clone().unwrap_or_else(|| self.elements(buffer, slot.value, slot.name, &name).text);
        if is_copied {
            let content = string.unwrap_or_else(|| array_literal(&spelling, count, &init));
            let copy = match count {
                0 => {
                    format!("ZEROED_BLOCK(0){}", if skew == 0 { String::new() } else { format!(" + {skew}") })
                }
                _ if pointer.heap => format!("HEAP_COPY({content})"),
                _ => format!("COPY_AT_OFFSET({skew}, {content})"),
            };
            self.push(format!("{} = {copy};", declare(&spelling, &format!("*{name}"))));
        } else {
            let length = if string.is_some() { String::new() } else { count.to_string() };
            let is_large = bytes.is_some_and(|bytes| bytes.len() > LARGEST_ON_STACK);
            let storage = if is_large { "static " } else { self.storage };
            let is_const = read_only && bytes.is_some() && !points_back(slot.value);
            let declaration = declare(&spelling, &format!("{name}[{length}]"));
            self.push(format!("{storage}{}{declaration} = {init};", if is_const { "const " } else { "" }));
        }
        name
    }

    /// Overwrites a slot that exists already.
    pub(super) fn assign(&mut self, slot: &Slot) {
        let unit = self.context.unit;
        let (shape, place) = (&unit.shapes[slot.shape], &slot.place);
        match &shape.form {
            _ if *slot.value == Value::Unset => {}
            Form::Record { overlay: true, .. } => self.assign_members(slot, false),
            Form::Array(buffer) => {
                let count = unit.count(buffer, slot.value) + usize::from(buffer.terminated);
                let init = self.elements(buffer, slot.value, slot.name, place);
                let literal = array_literal(&self.element_spelling(slot, buffer), count, &init.text);
                if count > 0 {
                    self.push(format!("SET_ARRAY({place}, {literal});"));
                }
            }
            _ => {
                let init = self.init(slot);
                self.store(slot, &init);
            }
        }
    }

    fn store(&mut self, slot: &Slot, init: &Init) {
        let (spelling, place) = (&self.context.unit.type_of(slot.shape).spelling, &slot.place);
        let value = match (init.text.starts_with('{'), spelling.is_empty()) {
            (true, true) => format!("(__typeof__({place})){}", init.text),
            (true, false) => format!("({spelling}){}", init.text),
            _ => init.converted(),
        };
        self.push(format!("{place} = {value};"));
    }

    /// Sets a record member by member. In one that is `zeroed`, zeros need no statement.
    fn assign_members(&mut self, record: &Slot, zeroed: bool) {
        let unit = self.context.unit;
        let (fields, slots): (Vec<_>, Vec<_>) = self.member_slots(record).into_iter().unzip();
        let mut starts: Vec<String> = slots.iter().map(|slot| slot.place.clone()).collect();
        for (at, (field, slot)) in fields.iter().zip(&slots).enumerate() {
            let is_blank =
                matches!(slot.value, Value::Packed { bytes, .. } if bytes.iter().all(|&byte| byte == 0));
            match &unit.shapes[slot.shape].form {
                _ if matches!(slot.value, Value::Unset | Value::Alias(_)) => {}
                Form::Array(_) if zeroed && is_blank => {}
                Form::Record { .. } | Form::Union { .. } if zeroed || field.name.is_empty() => {
                    self.assign_members(slot, zeroed);
                }
                Form::Array(_) | Form::Record { overlay: true, .. } => self.assign(slot),
                _ => {
                    let init = self.init(slot);
                    if !(zeroed && init.is_zero) {
                        self.store(slot, &init);
                    }
                    starts[at] = init.text;
                }
            }
        }
        for (at, slot) in slots.iter().enumerate() {
            if let Some((owner, index)) = self.reference(&slots, at) {
                let pointer = self.pointer_into(&slots[owner], &starts[owner], index, slot);
                self.store(slot, &pointer);
            }
        }
    }
}

/// Whether the bytes are best shown as a string whose terminator is the buffer's last element.
fn is_string(element: &Type, bytes: &[u8]) -> bool {
    number::is_character(element)
        && array::reads_as_text(element, bytes)
        && bytes.len() < array::trimmed(bytes, 1).len() + 4
}

fn array_literal(spelling: &str, count: usize, init: &str) -> String {
    let ty = declare(spelling, &format!("[{count}]"));
    if init.starts_with('{') { format!("({ty}){init}") } else { format!("({ty}){{{init}}}") }
}
