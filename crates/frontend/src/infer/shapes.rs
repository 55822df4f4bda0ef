//! The shape of a value, from its type and from what the code does with it.

use casewright_model::{Buffer, Domain, Extent, Form, Number, Shape, ShapeId, StubId, TypeId};
use rustc_hash::FxHashMap;

use super::Builder;
use super::ties::Tie;
use super::wanted::{Readers, Wanted};
use crate::flow::{Reach, Uses};
use crate::hints::Bound;
use crate::names::Words;
use crate::syntax::{CType, Kind};

/// Below this many pointers to records, the simplest value is null.
pub const DEEPEST_FILLED: u8 = 3;

/// What the shapes of one function have in common.
pub struct Scope<'r, 'a> {
    pub reach: &'r Reach,
    pub records: FxHashMap<(&'a str, u8, bool, Readers), ShapeId>,
    /// The keys of the records around the slot that is being shaped.
    pub enclosing: Vec<&'a str>,
    pub callback_stubs: Vec<StubId>,
    /// A callback of ours calls the allocator.
    pub allocates: bool,
    /// A shape fills members that are some module's own to set.
    pub fills_state: bool,
}

impl<'r> Scope<'r, '_> {
    pub fn new(reach: &'r Reach) -> Self {
        Self {
            reach,
            records: FxHashMap::default(),
            enclosing: Vec::new(),
            callback_stubs: Vec::new(),
            allocates: false,
            fills_state: false,
        }
    }
}

impl<'a> Builder<'_, 'a> {
    pub fn add_shape(&mut self, ty: TypeId, form: Form, doubtful: bool) -> ShapeId {
        self.unit.shapes.push(Shape { ty, form, doubtful });
        ShapeId::new(self.unit.shapes.len() - 1)
    }

    pub fn zero(&mut self, ty: CType<'a>) -> ShapeId {
        let ty = self.type_id(ty);
        match self.zero_shapes.get(&ty) {
            Some(&known) => known,
            None => {
                let shape = self.add_shape(ty, Form::Zero, false);
                *self.zero_shapes.entry(ty).or_insert(shape)
            }
        }
    }

    /// Any number of values of one shape.
    pub fn script(&mut self, element: ShapeId) -> ShapeId {
        let ty = self.types.array(self.unit.shapes[element].ty, 0);
        self.add_shape(
            ty,
            Form::Array(Buffer { element, extent: Extent::Free, terminated: false, output: false }),
            false,
        )
    }

    pub fn ranged(&mut self, ty: TypeId, low: i128, high: i128) -> ShapeId {
        let full = Domain::full(self.types.list[ty].number().unwrap_or(Number::BYTE));
        self.add_shape(
            ty,
            Form::Number(Domain { low: low.max(full.low), high: high.min(full.high), ..full }),
            false,
        )
    }

    /// Types that only another file declares are given in C's own words.
    pub fn type_id(&mut self, ty: CType<'a>) -> TypeId {
        let foreign = !std::ptr::eq(ty.file, self.linked.main());
        foreign.then(|| self.types.builtin(ty)).flatten().unwrap_or_else(|| self.types.convert(ty))
    }

    pub fn shape(&mut self, scope: &mut Scope<'_, 'a>, wanted: &Wanted<'a>) -> ShapeId {
        let ty = self.type_id(wanted.ty);
        let is_kept = matches!(wanted.readers, Readers::LaterCalls | Readers::LaterCallsUnlessSet);
        let nullable = |scope: &Scope| {
            let reach = if is_kept { self.everything } else { scope.reach };
            wanted
                .nullable
                .unwrap_or_else(|| wanted.slot.is_some_and(|slot| self.flow.tolerates_null(slot, reach)))
        };
        let form = match (wanted.ty.kind(), &wanted.tie) {
            (_, &Tie::EndOf(of)) => Form::End { of },
            (Kind::Number(numeric), _) => return self.number(ty, numeric.number, wanted),
            (Kind::Pointer(_), _) if wanted.ty.is_stream() => Form::Stream { nullable: nullable(scope) },
            (Kind::Pointer(_), _) if wanted.ty.is_function_pointer() => {
                let nullable = nullable(scope);
                Form::Callback { choices: self.callees_for(scope, wanted), nullable }
            }
            (Kind::Pointer(to), _) => {
                let nullable = nullable(scope);
                Form::Pointer(self.pointer(scope, wanted, wanted.ty.file.ty(*to), nullable))
            }
            (&Kind::Array(of, count), _) => match self.array(scope, wanted, wanted.ty.file.ty(of), count) {
                Some(buffer) => Form::Array(buffer),
                None => return self.zero(wanted.ty),
            },
            (&Kind::Record(index), _) if wanted.ty.file.records[index].complete && !wanted.ty.is_file() => {
                return self.record(scope, wanted, &wanted.ty.file.records[index]);
            }
            _ => return self.zero(wanted.ty),
        };
        // The caller promises memory before the pointer, and a test has none there.
        self.add_shape(ty, form, !wanted.is_member && self.flow.uses(wanted.slot).contains(Uses::LOOKS_BACK))
    }

    fn number(&mut self, ty: TypeId, number: Number, wanted: &Wanted) -> ShapeId {
        let number = match (number, wanted.bit_width) {
            (Number::Int { signed, .. }, Some(bits)) => Number::Int { bits, signed },
            _ => number,
        };
        let mut domain = Domain::full(number);
        match wanted.tie {
            Tie::Length(lowest) => domain.low = domain.low.max(lowest),
            Tie::Within(limit) => (domain.low, domain.at_most) = (0, Some(limit)),
            _ => {}
        }
        if let Some(range) = wanted.range {
            let rank = |end: Bound| match end {
                _ if number.is_float() => number.rank(number.from_f64(end.as_float())),
                Bound::Integer(end) => end.into(),
                Bound::Float(end) => end as i128,
            };
            [domain.low, domain.high] = range.map(|end| rank(end).clamp(domain.low, domain.high));
        }
        // An index that is never checked is trusted, and so is one that an object keeps.
        let uses = self.flow.uses(wanted.slot);
        let is_trusted = match wanted.tie {
            Tie::Within(_) => Words::of(wanted.name).is_position(),
            Tie::None if wanted.is_member => uses.intersects(Uses::SUBSCRIPT | Uses::DIVIDES),
            Tie::None => {
                let is_unchecked = (uses.contains(Uses::SUBSCRIPT) && !uses.contains(Uses::COMPARED))
                    || (uses.contains(Uses::OWN_SUBSCRIPT) && !uses.contains(Uses::OWN_COMPARED));
                is_unchecked && number.bits() > 8
            }
            _ => false,
        };
        self.add_shape(ty, Form::Number(domain), wanted.range.is_none() && (wanted.doubtful || is_trusted))
    }
}
