//! Finds what to assert about one call: its result, and what it changed. Values are followed by
//! their types, so padding and addresses never show.

use casewright_model::{
    Call, Check, Expected, Field, Location, Number, Root, Spot, Step, TypeId, TypeKind, Unit, read_raw,
};

use super::view::View;
use super::{MAX_TEXT_BYTES, Observer, globals, read_number, slots};
use crate::memory::heap::Origin;
use crate::memory::space::{FRAME, STACK};
use crate::world::world;

const MAX_CHECKS: usize = 24;
/// For a call that changed nothing: that a few things stayed as they were.
const MAX_UNCHANGED_CHECKS: usize = 4;
/// How many pointers are followed into memory that the test did not make, and into any.
const MAX_NEW_DEPTH: usize = 3;
const MAX_STEPS: usize = 24;
const MAX_ELEMENT_BYTES: usize = 1 << 16;
/// Of a new block, whose end may well be spare room.
const MAX_NEW_ELEMENT_BYTES: usize = 256;

/// What the bytes were before the call; none if they are new.
type Before<'a> = Option<&'a [u8]>;

struct Walk<'a> {
    unit: &'a Unit,
    observer: &'a Observer,
    view: &'a View,
    location: Location,
    new_depth: usize,
    /// The blocks that have been looked into.
    visited: Vec<usize>,
    /// The pointers that have moved on in a given block: each one's type, the way back, and the start.
    cursors: Vec<(TypeId, Location, usize)>,
    checks: Vec<Check>,
    room: usize,
    /// Counts what the arguments point to as new, changed or not.
    everything: bool,
}

pub fn of_call(observer: &Observer, view: &View, call: &Call, result: usize) -> Vec<Check> {
    let unit = world().unit;
    let function = &unit.functions[call.function];
    let mut walk = Walk {
        unit,
        observer,
        view,
        location: Location { root: Root::Result, steps: Vec::new() },
        new_depth: 0,
        visited: Vec::new(),
        cursors: Vec::new(),
        checks: Vec::new(),
        room: MAX_CHECKS,
        everything: false,
    };
    walk.roots(slots(call, result).chain(globals()), function.returns_new.is_some());
    if walk.checks.is_empty() && observer.outcomes[observer.current].events.is_empty() {
        (walk.everything, walk.room, walk.visited) = (true, MAX_UNCHANGED_CHECKS, Vec::new());
        let writable = |&(_, _, ty): &(Root, usize, TypeId)| {
            matches!(unit.types[ty].kind, TypeKind::Pointer { to_const: false, .. })
        };
        walk.roots(slots(call, result).skip(1).filter(writable), false);
    }
    walk.checks
}

fn part(before: Before<'_>, offset: usize, size: usize) -> Before<'_> {
    before.and_then(|bytes| bytes.get(offset..offset + size))
}

impl<'a> Walk<'a> {
    fn roots(&mut self, roots: impl Iterator<Item = (Root, usize, TypeId)>, result_is_object: bool) {
        for (root, address, ty) in roots {
            self.location.root = root;
            let size = self.unit.types[ty].size;
            match root {
                Root::Result if result_is_object => self.object(ty, address, None),
                Root::Result => self.value(ty, address, None),
                Root::Argument(_) => self.value(ty, address, part(self.before(FRAME), address - FRAME, size)),
                _ if self.before(address).is_some() => self.value(ty, address, self.before(address)),
                _ => {}
            }
        }
        // These come last, as any other way to their blocks reads better.
        for (ty, location, start) in std::mem::take(&mut self.cursors) {
            self.location = location;
            if let Some((index, block)) = self.view.block(start) {
                self.given_block(ty, index, block.origin, start);
            }
        }
        self.location.steps.clear();
    }

    /// What was written before a pointer that has moved on may be reached in no other way.
    fn note_cursor(&mut self, ty: TypeId, pointee: TypeId, target: usize) {
        let size = self.unit.types[pointee].size.max(1);
        if let Some((_, block)) = self.view.block(target)
            && let Origin::Input { element, .. } = block.origin
            && self.unit.same_type(self.unit.shapes[element].ty, pointee)
            && let offset @ 1.. = target - block.start
            && offset.is_multiple_of(size)
        {
            let mut location = self.location.clone();
            location.steps.push(Step::Back(offset / size));
            self.cursors.push((ty, location, block.start));
        }
    }

    fn before(&self, address: usize) -> Before<'a> {
        self.observer.before.get(&address).map(Vec::as_slice)
    }

    fn add(&mut self, ty: TypeId, expected: Expected) {
        if self.checks.len() < self.room {
            self.checks.push(Check { location: self.location.clone(), ty, expected });
        }
    }

    fn below(&mut self, step: Step, look: impl FnOnce(&mut Self)) {
        if self.checks.len() < self.room && self.location.steps.len() < MAX_STEPS {
            self.location.steps.push(step);
            look(self);
            self.location.steps.pop();
        }
    }

    fn value(&mut self, ty: TypeId, address: usize, before: Before<'a>) {
        let size = self.unit.types[ty].size;
        let Some(now) = self.view.bytes(address, size) else { return };
        match &self.unit.types[ty].kind {
            TypeKind::Number { .. } => {
                self.number(ty, Spot { address: address as u64, size, bits: None }, before)
            }
            &TypeKind::Pointer { to, .. } => {
                self.pointer(ty, to, read_raw(now) as usize, before == Some(now))
            }
            &TypeKind::Array { of, count } => self.elements(ty, of, address, count, before),
            TypeKind::Struct(fields) => fields.iter().for_each(|field| self.member(field, address, before)),
            TypeKind::Union(fields) => {
                if let Some(field) = self.member_in_use(fields, now, before) {
                    self.member(field, address, before);
                }
            }
            _ => {}
        }
    }

    fn member(&mut self, field: &Field, record: usize, before: Before<'a>) {
        let (ty, offset) = (&self.unit.types[field.ty], field.bit_offset / 8);
        let look = |walk: &mut Self| match ty.kind {
            TypeKind::Number { .. } => {
                let spot = Spot::of_field(record as u64, field, ty.size);
                walk.number(field.ty, spot, part(before, offset, spot.size));
            }
            // A flexible array has the rest of its block, which is known only if the test made it.
            TypeKind::Array { of, count: 0 } => {
                if let Some(before) = walk.before(record).and_then(|block| block.get(offset..)) {
                    let count = before.len() / walk.unit.types[of].size.max(1);
                    walk.elements(field.ty, of, record + offset, count, Some(before));
                }
            }
            _ => walk.value(field.ty, record + offset, part(before, offset, ty.size)),
        };
        if field.name.is_empty() { look(self) } else { self.below(Step::Member(field.name.clone()), look) }
    }

    /// The smallest member that accounts for every byte that was set. Among pointers, the one whose type fits.
    fn member_in_use<'f>(&self, fields: &'f [Field], now: &[u8], before: Before) -> Option<&'f Field> {
        let is_address = |word: &[u8; 8]| !self.view.rest(usize::from_ne_bytes(*word), 1).is_empty();
        let holds_address = now.as_chunks::<8>().0.iter().any(is_address);
        let untouched = |at: usize| before.map_or(0, |before| before[at]) == now[at];
        let used = (0..now.len()).rfind(|&at| !untouched(at)).map_or(0, |last| last + 1);
        let ty = |field: &Field| &self.unit.types[field.ty];
        let fits = |field: &&Field| ty(field).size >= used && holds_address == ty(field).pointee().is_some();
        let target = now.first_chunk().and_then(|word| self.view.block(usize::from_ne_bytes(*word)));
        let content = target.and_then(|(_, block)| match block.origin {
            Origin::Input { element, .. } => Some(self.unit.shapes[element].ty),
            _ => None,
        });
        let points_there = |field: &Field| {
            ty(field).pointee().zip(content).is_some_and(|(to, it)| self.unit.same_type(to, it))
        };
        fields.iter().filter(fits).min_by_key(|field| (ty(field).size, !points_there(field)))
    }

    fn number(&mut self, ty: TypeId, spot: Spot, before: Before) {
        let (Some(number), Some(now)) =
            (self.unit.types[ty].number(), self.view.bytes(spot.address as usize, spot.size.min(16)))
        else {
            return;
        };
        // A byte that is no valid boolean was never written.
        if number == Number::BOOL && spot.read(now) > 1 {
            return;
        }
        let raw = read_number(spot, number, now);
        let is_input = self.location.steps.is_empty() || !self.everything;
        if is_input && before.is_some_and(|before| read_number(spot, number, before) == raw) {
            return;
        }
        self.add(ty, Expected::Number(raw));
    }

    /// `holder` is the type of the array, or of the pointer, at the present location.
    fn elements(
        &mut self,
        holder: TypeId,
        element: TypeId,
        address: usize,
        count: usize,
        before: Before<'a>,
    ) {
        let (ty, size) = (&self.unit.types[element], self.unit.types[element].size.max(1));
        let Some(now) = self.view.bytes(address, count * size) else { return };
        let before = part(before, 0, now.len());
        // A long double has padding.
        let is_dense = ty.number().is_some_and(|number| number != Number::Float { bits: 80 });
        if is_dense && count > 1 {
            let changed = before
                .filter(|_| !self.everything)
                .map_or(Some(now.len().min(MAX_NEW_ELEMENT_BYTES) - 1), |before| {
                    now.iter().zip(before).rposition(|(now, before)| now != before)
                });
            let Some(last) = changed else { return };
            let is_character = matches!(ty.kind, TypeKind::Number { character: true, .. });
            let end = now.iter().take(MAX_TEXT_BYTES).position(|&byte| byte == 0).filter(|_| is_character);
            if let Some(end) = end.filter(|&end| before.is_none() || last <= end) {
                return self.add(holder, Expected::Text(now[..end].to_vec()));
            }
            let differs = |before: &[u8]| {
                now.chunks(size).zip(before.chunks(size)).filter(|(now, before)| now != before).count()
            };
            let is_sparse =
                last / size >= 16 && !self.everything && before.is_some_and(|before| differs(before) <= 3);
            if !is_sparse {
                let length = (last + 1).next_multiple_of(size).min(MAX_ELEMENT_BYTES);
                return self.add(holder, Expected::Elements { element, bytes: now[..length].to_vec() });
            }
        }
        for index in 0..count {
            if self.checks.len() >= self.room {
                break;
            }
            let before = part(before, index * size, size);
            self.below(Step::Index(index), |walk| walk.value(element, address + index * size, before));
        }
    }

    /// Only what a caller may rely on: whether a handle is null, and a struct's own numbers.
    fn object(&mut self, ty: TypeId, address: usize, before: Before<'a>) {
        match &self.unit.types[ty].kind {
            TypeKind::Pointer { .. } if before != self.view.bytes(address, 8) || before.is_none() => {
                self.add(
                    ty,
                    if self.view.word(address) == Some(0) { Expected::Null } else { Expected::NotNull },
                );
            }
            TypeKind::Struct(fields) => {
                let unit = self.unit;
                for field in fields.iter().filter(|field| unit.types[field.ty].number().is_some()) {
                    self.member(field, address, before);
                }
            }
            _ => {}
        }
    }

    fn pointer(&mut self, ty: TypeId, pointee: TypeId, target: usize, unchanged: bool) {
        let block = self.view.block(target);
        if let Some(stream) = world().streams.passed(target).filter(|_| unchanged) {
            if (1..=MAX_TEXT_BYTES).contains(&stream.written.len()) {
                self.add(ty, Expected::Written(stream.written.clone()));
            }
        } else if unchanged {
            if let Some((index, block)) = block.filter(|(_, block)| block.start == target && !block.freed) {
                self.given_block(ty, index, block.origin, target);
            }
        } else if target == 0 {
            self.add(ty, Expected::Null);
        } else if block.is_some_and(|(_, block)| block.freed) || STACK.contains(&target) {
            // Even to compare a dangling pointer is undefined.
        } else if let Some((_, block)) = block
            && let Some((calls_back, argument)) = self.passed_as(block.start, pointee)
        {
            self.add(ty, Expected::Within { calls_back, argument, offset: target - block.start });
        } else {
            self.note_cursor(ty, pointee, target);
            self.new_pointer(ty, pointee, target);
        }
    }

    /// How many calls ago the buffer was passed, and for which parameter. Earlier calls count only
    /// for a `void *`, since what any other pointer leads to can be looked at instead.
    fn passed_as(&self, start: usize, pointee: TypeId) -> Option<(usize, usize)> {
        let calls = if matches!(self.unit.types[pointee].kind, TypeKind::Void) { usize::MAX } else { 1 };
        self.observer.buffers.iter().rev().take(calls).enumerate().find_map(|(calls_back, given)| {
            given.iter().find(|(_, buffer)| *buffer == start).map(|&(parameter, _)| (calls_back, parameter))
        })
    }

    /// Looks for changes in a block that the call was given.
    fn given_block(&mut self, holder: TypeId, index: usize, origin: Origin, start: usize) {
        let Some(before) = self.before(start).filter(|_| !self.visited.contains(&start)) else { return };
        self.visited.push(start);
        match origin {
            Origin::Input { element, .. } if index >= self.observer.first_block => {
                let (shape, size) = (&self.unit.shapes[element], self.unit.type_of(element).size.max(1));
                let last =
                    self.unit.types[shape.ty].fields().last().map(|field| &self.unit.types[field.ty].kind);
                let is_flexible = matches!(last, Some(TypeKind::Array { count: 0, .. }));
                self.elements(
                    holder,
                    shape.ty,
                    start,
                    if is_flexible { 1 } else { before.len() / size },
                    Some(before),
                );
            }
            Origin::Object => {
                if let Some(resource) = world().objects.resource_at(world().run, start) {
                    self.below(Step::Index(0), |walk| {
                        walk.object(walk.unit.resources[resource].ty, start, Some(before))
                    });
                }
            }
            _ => {}
        }
    }

    /// Describes a pointer that the call produced, and what it leads to.
    fn new_pointer(&mut self, ty: TypeId, pointee: TypeId, target: usize) {
        let (unit, element) = (self.unit, &self.unit.types[pointee]);
        if matches!(element.kind, TypeKind::Number { character: true, .. })
            && let Some(text) = self.view.text(target)
        {
            return self.add(ty, Expected::Text(text.to_vec()));
        }
        self.add(ty, Expected::NotNull);
        let is_object = |resource: &casewright_model::Resource| {
            unit.same_type(unit.types[resource.ty].pointee().unwrap_or(resource.ty), pointee)
        };
        let block = self.view.block(target).map(|(_, block)| block);
        let is_private =
            unit.resources.iter().any(is_object) || block.is_some_and(|block| block.origin == Origin::Object);
        if is_private
            || element.size == 0
            || self.new_depth == MAX_NEW_DEPTH
            || self.visited.contains(&target)
        {
            return;
        }
        let allocated =
            block.filter(|block| block.start == target && matches!(block.origin, Origin::Allocated(_)));
        // A block of structs may be one struct with room after it, so only numbers and pointers are counted.
        let count =
            allocated.filter(|_| element.fields().is_empty()).map_or(1, |block| block.size / element.size);
        self.visited.push(target);
        self.new_depth += 1;
        self.elements(
            ty,
            pointee,
            target,
            if element.number().is_some() { count } else { count.min(4) },
            None,
        );
        self.new_depth -= 1;
    }
}
