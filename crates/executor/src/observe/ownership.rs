//! Who holds each block: the module, the caller, or no one.

use casewright_model::{Call, Form, Location, PlaceId, Root, Step, TypeId, TypeKind, Unit};

use super::view::View;
use super::{Observer, slots};
use crate::memory::heap::Origin;
use crate::memory::space;
use crate::world::world;

/// Each step costs a few frames of the test's stack.
const MAX_STEPS: usize = 512;

/// Marks blocks as a conservative collector would: any aligned word may be a pointer.
struct Marks<'a> {
    view: &'a View,
    /// By block.
    marked: Vec<bool>,
}

impl<'a> Marks<'a> {
    fn none(view: &'a View) -> Self {
        Self { view, marked: vec![false; world().heap.blocks.len()] }
    }

    /// Starts with what the module's variables and the test's objects hold.
    fn held(view: &'a View) -> Self {
        let world = world();
        let mut marks = Self::none(view);
        for range in world.loaded.globals.changed() {
            let start = range.start.next_multiple_of(8);
            // SAFETY: the range is data of the image.
            marks.scan(unsafe { space::bytes(start, range.end.saturating_sub(start)) });
        }
        for (resource, instance) in world.objects.in_use(world.run) {
            // What a destructor leaves in a struct is lost. A handle may just have lost one reference.
            if !instance.destroyed || world.unit.types[world.unit.resources[resource].ty].pointee().is_some()
            {
                marks.scan(&instance.variable.to_ne_bytes());
            }
        }
        marks
    }

    fn scan(&mut self, bytes: &[u8]) {
        let mut pending = vec![bytes];
        while let Some(bytes) = pending.pop() {
            let words = bytes.as_chunks::<8>().0.iter().map(|&word| usize::from_ne_bytes(word));
            for (index, block) in
                words.filter(|&word| word >> 32 != 0).filter_map(|word| self.view.block(word))
            {
                if !std::mem::replace(&mut self.marked[index], true) {
                    pending.push(self.view.rest(block.start, block.size));
                }
            }
        }
    }
}

fn any_to_free() -> bool {
    world().heap.blocks.iter().any(|block| block.may_be_freed() && !block.freed)
}

/// The blocks that only the call's result and arguments lead to, inner ones first.
pub fn handed_over(observer: &mut Observer, view: &View, call: &Call, result: usize) -> Vec<Location> {
    let unit = world().unit;
    let function = &unit.functions[call.function];
    let is_object = |root: Root| match root {
        Root::Argument(at) => {
            matches!(unit.shapes[unit.shapes[function.arguments].members()[at]].form, Form::Object { .. })
        }
        _ => function.returns_new.is_some(),
    };
    let reach = |seen: Marks| {
        let location = Location { root: Root::Result, steps: Vec::new() };
        let mut walk = Walk { unit, seen, location, owned: Vec::new() };
        for (root, address, ty) in slots(call, result).filter(|&(root, ..)| !is_object(root)) {
            walk.location.root = root;
            walk.value(ty, address);
        }
        walk.owned
    };
    // Finding what the module holds means reading all of its memory, and most calls can do without.
    if !any_to_free() || reach(Marks::none(view)).is_empty() {
        return Vec::new();
    }
    let owned = reach(Marks::held(view)).into_iter();
    owned.filter(|&(start, _)| observer.handed_over.insert(start)).map(|(_, location)| location).collect()
}

/// Where the first block was allocated that nothing leads to any more.
pub fn first_leak(observer: &Observer, view: &View) -> Option<PlaceId> {
    let blocks = &world().heap.blocks;
    let mut marks = any_to_free().then(|| Marks::held(view))?;
    let inputs =
        blocks.iter().filter(|block| matches!(block.origin, Origin::Input { .. })).map(|block| &block.start);
    inputs.chain(&observer.handed_over).for_each(|start| marks.scan(&start.to_ne_bytes()));
    observer.results.iter().for_each(|result| marks.scan(result));
    blocks.iter().zip(marks.marked).find_map(|(block, marked)| match block.origin {
        Origin::Allocated(place) if !marked && !block.freed => Some(PlaceId(place)),
        _ => None,
    })
}

struct Walk<'a> {
    unit: &'a Unit,
    seen: Marks<'a>,
    location: Location,
    /// Each block's start, and the way to it.
    owned: Vec<(usize, Location)>,
}

impl Walk<'_> {
    fn below(&mut self, step: Step, ty: TypeId, address: usize) {
        if self.location.steps.len() < MAX_STEPS {
            self.location.steps.push(step);
            self.value(ty, address);
            self.location.steps.pop();
        }
    }

    fn value(&mut self, ty: TypeId, address: usize) {
        match self.unit.types[ty].kind {
            TypeKind::Pointer { to, .. } => self.pointer(to, self.seen.view.word(address).unwrap_or(0)),
            TypeKind::Array { of, count } => self.elements(of, address, count),
            _ => {
                for field in self.unit.types[ty].fields() {
                    let address = address + field.bit_offset / 8;
                    if field.name.is_empty() {
                        self.value(field.ty, address);
                    } else if self.unit.types[field.ty].number().is_none() {
                        self.below(Step::Member(field.name.clone()), field.ty, address);
                    }
                }
            }
        }
    }

    fn elements(&mut self, element: TypeId, address: usize, count: usize) {
        let ty = &self.unit.types[element];
        if ty.number().is_none() {
            (0..count).for_each(|index| self.below(Step::Index(index), element, address + index * ty.size));
        }
    }

    fn pointer(&mut self, pointee: TypeId, target: usize) {
        let Some((index, block)) = self.seen.view.block(target) else { return };
        if block.start != target || block.freed || std::mem::replace(&mut self.seen.marked[index], true) {
            return;
        }
        let unit = self.unit;
        let element = match block.origin {
            Origin::Input { element, .. } => unit.shapes[element].ty,
            Origin::Allocated(_) => pointee,
            Origin::Object | Origin::Library => return,
        };
        self.elements(element, target, block.size.checked_div(unit.types[element].size).unwrap_or(0));
        if block.may_be_freed() {
            self.owned.push((target, self.location.clone()));
        }
    }
}
