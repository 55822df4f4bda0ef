//! Evaluates the checks of an earlier observation, as the emitted test would.

use casewright_model::{Call, Check, Expected, Field, Location, Root, Spot, Step, TypeId, TypeKind, Unit};

use super::view::View;
use super::{Observer, globals, read_number, slots};
use crate::memory::heap::Origin;
use crate::world::world;

/// The checks that do not hold after the call, each with what was found. One whose location cannot
/// be read is left out, since nobody can say what a real run would find there.
pub fn failures(
    checks: &[Check],
    observer: &Observer,
    view: &View,
    call: &Call,
    result: usize,
    errno: i32,
) -> Vec<Check> {
    let reader = Reader { unit: world().unit, observer, view, call, result };
    let failure = |check: &Check| {
        let found = match check.location.root {
            Root::Errno => Expected::Number((errno as u32).into()),
            Root::Opened(at) => Expected::Written(
                world().streams.opened().nth(at).map(|it| it.1.written.clone()).unwrap_or_default(),
            ),
            _ => reader.read(check)?,
        };
        (found != check.expected).then(|| Check {
            location: check.location.clone(),
            ty: check.ty,
            expected: found,
        })
    };
    checks.iter().filter_map(failure).collect()
}

struct Reader<'a> {
    unit: &'a Unit,
    observer: &'a Observer,
    view: &'a View,
    call: &'a Call,
    result: usize,
}

impl Reader<'_> {
    fn root(&self, root: Root) -> Option<(Spot, TypeId)> {
        let (_, address, ty) = slots(self.call, self.result).chain(globals()).find(|slot| slot.0 == root)?;
        Some(self.whole(address, ty))
    }

    fn whole(&self, address: usize, ty: TypeId) -> (Spot, TypeId) {
        (Spot { address: address as u64, size: self.unit.types[ty].size.min(16), bits: None }, ty)
    }

    fn member(&self, record: u64, ty: TypeId, name: &str) -> Option<(Spot, TypeId)> {
        self.unit.types[ty].fields().iter().find_map(|field: &Field| {
            let spot = Spot::of_field(record, field, self.unit.types[field.ty].size);
            match &*field.name {
                "" => self.member(spot.address, field.ty, name),
                own => (own == name).then_some((spot, field.ty)),
            }
        })
    }

    /// The address of the first element: of the array itself, or `back` elements before where the pointer points.
    fn target(&self, spot: Spot, ty: TypeId, back: usize) -> Option<usize> {
        match self.unit.types[ty].kind {
            TypeKind::Pointer { to, .. } => {
                self.view.word(spot.address as usize)?.checked_sub(back * self.unit.types[to].size)
            }
            _ => Some(spot.address as usize),
        }
    }

    fn element(&self, start: usize, ty: TypeId, index: usize) -> Option<(Spot, TypeId)> {
        let unit = self.unit;
        let (TypeKind::Pointer { to: declared, .. } | TypeKind::Array { of: declared, .. }) =
            unit.types[ty].kind
        else {
            return None;
        };
        // The test knows what its own blocks hold, whatever they are passed as.
        let block =
            self.view.block(start).filter(|it| it.1.start == start && unit.types[ty].pointee().is_some());
        let element = match block.map(|(_, block)| block.origin) {
            Some(Origin::Input { element, .. }) => unit.shapes[element].ty,
            Some(Origin::Object) => {
                let found = world().objects.resource_at(world().run, start);
                found.map_or(declared, |resource| unit.resources[resource].ty)
            }
            _ => declared,
        };
        Some(self.whole(start.checked_add(index * unit.types[element].size)?, element))
    }

    /// With how many elements a last step goes back.
    fn locate(&self, location: &Location) -> Option<((Spot, TypeId), usize)> {
        location.steps.iter().try_fold((self.root(location.root)?, 0), |((spot, ty), back), step| {
            Some(match step {
                Step::Member(name) => (self.member(spot.address, ty, name)?, 0),
                Step::Index(index) => (self.element(self.target(spot, ty, back)?, ty, *index)?, 0),
                Step::Back(count) => ((spot, ty), *count),
            })
        })
    }

    fn read(&self, check: &Check) -> Option<Expected> {
        let ((spot, ty), back) = self.locate(&check.location)?;
        if let Expected::Number(_) = check.expected {
            let number =
                self.unit.types[check.ty].number().filter(|&it| self.unit.types[ty].number() == Some(it))?;
            let bytes = self.view.bytes(spot.address as usize, spot.size)?;
            return Some(Expected::Number(read_number(spot, number, bytes)));
        }
        let target = self.target(spot, ty, back)?;
        Some(match check.expected {
            _ if target == 0 => Expected::Null,
            Expected::Text(_) => Expected::Text(self.view.text(target)?.to_vec()),
            Expected::Elements { element, ref bytes } => {
                Expected::Elements { element, bytes: self.view.bytes(target, bytes.len())?.to_vec() }
            }
            Expected::Within { calls_back, argument, .. } => {
                let given = self.observer.buffers.iter().nth_back(calls_back)?;
                let &(_, start) = given.iter().find(|(parameter, _)| *parameter == argument)?;
                Expected::Within { calls_back, argument, offset: target.wrapping_sub(start) }
            }
            Expected::Written(_) => Expected::Written(world().streams.passed(target)?.written.clone()),
            _ => Expected::NotNull,
        })
    }
}
