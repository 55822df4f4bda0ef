//! What is known of a slot before it gets its shape.

use super::Builder;
use super::ties::{self, Sibling, Tie};
use crate::flow::{Slot, Uses};
use crate::hints::{Bound, SlotHints};
use crate::names::Words;
use crate::syntax::CType;

/// Whose reads make a record's members inputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Readers {
    /// The call only writes the record.
    Nobody,
    ThisCall,
    /// The call reads the record, but no member by name.
    RawMemory,
    /// The module keeps the record, or a copy, for later calls.
    LaterCalls,
    /// The module keeps the record and fills it too: its own members are no inputs.
    LaterCallsUnlessSet,
}

/// A slot that needs a shape.
#[derive(Clone)]
pub struct Wanted<'a> {
    pub name: &'a str,
    pub ty: CType<'a>,
    pub slot: Option<Slot>,
    pub tie: Tie,
    pub bit_width: Option<u8>,
    pub range: Option<[Bound; 2]>,
    pub nullable: Option<bool>,
    pub is_member: bool,
    pub doubtful: bool,
    /// Some sibling is an allocator, so a callback that frees must really free.
    pub beside_allocator: bool,
    pub may_alias: Option<usize>,
    /// A sibling may point into its buffer.
    pub is_aliased: bool,
    pub readers: Readers,
    /// How many pointers to records lead here.
    pub depth: u8,
}

impl<'a> Wanted<'a> {
    pub fn new(name: &'a str, ty: CType<'a>, slot: Option<Slot>) -> Self {
        Self {
            name,
            ty,
            slot,
            tie: Tie::None,
            bit_width: None,
            range: None,
            nullable: None,
            is_member: false,
            doubtful: false,
            beside_allocator: false,
            may_alias: None,
            is_aliased: false,
            readers: Readers::ThisCall,
            depth: 0,
        }
    }
}

impl<'a> Builder<'_, 'a> {
    /// What each of these siblings needs, their ties and the user's hints included.
    pub fn wants(
        &self,
        siblings: &[Sibling<'a>],
        are_parameters: bool,
        hints: Option<&SlotHints>,
    ) -> Vec<Wanted<'a>> {
        let ties = ties::find(self.flow, siblings, are_parameters, hints);
        let is_allocator =
            |sibling: &Sibling| sibling.ty.is_function_pointer() && Words::of(sibling.name).mentions("alloc");
        let beside_allocator = siblings.iter().any(is_allocator);
        let want = |(at, sibling): (usize, &Sibling<'a>)| Wanted {
            tie: ties[at].clone(),
            range: hints.and_then(|hints| hints.range.get(sibling.name)).copied(),
            nullable: hints.and_then(|hints| hints.null.get(sibling.name)).copied(),
            is_member: !are_parameters,
            readers: if are_parameters { self.readers(sibling) } else { Readers::ThisCall },
            beside_allocator,
            may_alias: (0..at).find(|&other| {
                are_parameters && ties[at] == Tie::None && self.may_alias(&siblings[other], sibling)
            }),
            ..Wanted::new(sibling.name, sibling.ty, Some(sibling.slot))
        };
        let mut wants: Vec<Wanted> = siblings.iter().enumerate().map(want).collect();
        for at in 0..wants.len() {
            if let Some(other) = wants[at].may_alias {
                wants[other].is_aliased = true;
            }
        }
        wants
    }

    fn readers(&self, parameter: &Sibling) -> Readers {
        let (flow, uses) = (self.flow, self.flow.uses(Some(parameter.slot)));
        if parameter.ty.numeric().is_some() || parameter.ty.pointee().is_some_and(|to| to.numeric().is_some())
        {
            return Readers::ThisCall;
        }
        let is_kept = flow.is_kept(parameter.slot)
            || flow.pointee(Some(parameter.slot)).is_some_and(|content| flow.is_kept(content));
        match (is_kept, uses.contains(Uses::WRITTEN)) {
            (true, false) => Readers::LaterCalls,
            (true, true) => Readers::LaterCallsUnlessSet,
            (false, true) if !uses.contains(Uses::READ) => Readers::Nobody,
            (false, _) => Readers::ThisCall,
        }
    }

    /// Pointers that are compared with each other may well point into one array.
    fn may_alias(&self, one: &Sibling, other: &Sibling) -> bool {
        let (Some(first), Some(second)) = (one.ty.pointee(), other.ty.pointee()) else { return false };
        let is_plain = |sibling: &Sibling| {
            !sibling.is_object
                && !sibling.ty.is_stream()
                && !self.flow.uses(Some(sibling.slot)).contains(Uses::FREED)
        };
        first.same_as(second)
            && first.signature().is_none()
            && (second.is_const() || !first.is_const())
            && is_plain(one)
            && is_plain(other)
            && self.flow.are_partners(one.slot, other.slot)
    }
}
