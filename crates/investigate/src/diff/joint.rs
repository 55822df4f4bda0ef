//! Makes shapes on which two versions agree, so that a test means the same call in both.
//!
//! What callers may pass is inferred from each version's own code. A joint shape allows a null
//! where either version expects one, and knows a buffer's size where either does.

use casewright_model::{
    Buffer, Callee, CalleeId, Domain, Extent, Field, Form, Pointer, ResourceId, Shape, ShapeId, StubId, Unit,
};
use rustc_hash::FxHashMap;

use super::{NEW, OLD};

/// For each member of a record, its place in the other version's.
pub type Places = Vec<Option<usize>>;

pub struct Joiner<'a> {
    pub units: [&'a mut Unit; 2],
    pub resources: Vec<[ResourceId; 2]>,
    /// The callbacks of ours that stand for each other.
    pub callbacks: Vec<[StubId; 2]>,
    /// For each version, by joint record.
    pub places: [FxHashMap<ShapeId, Places>; 2],
    records: FxHashMap<[ShapeId; 2], [ShapeId; 2]>,
}

/// By name; a member that has no namesake goes with one like it at the same place.
fn match_members(own: &[Field], other: &[Field]) -> Places {
    let namesake = |field: &Field, among: &[Field]| {
        among.iter().position(|it| it.name == field.name).filter(|_| !field.name.is_empty())
    };
    let place = |(at, field)| {
        namesake(field, other).or(other.get(at).is_some_and(|it| namesake(it, own).is_none()).then_some(at))
    };
    own.iter().enumerate().map(place).collect()
}

/// The form with its references to siblings moved. Nothing if one that it needs has no place.
fn moved(form: &Form, places: &[Option<usize>]) -> Option<Form> {
    let (mut form, place) = (form.clone(), |at: usize| places.get(at).copied().flatten());
    match &mut form {
        Form::Number(domain) => domain.at_most = domain.at_most.and_then(place),
        Form::End { of } => *of = place(*of)?,
        Form::Pointer(pointer) => pointer.may_alias = pointer.may_alias.and_then(place),
        _ => {}
    }
    if let Form::Array(buffer) | Form::Pointer(Pointer { buffer, .. }) = &mut form
        && let Extent::Tied { lengths, .. } = &mut buffer.extent
    {
        *lengths = lengths.iter().map(|&at| place(at)).collect::<Option<_>>()?;
    }
    Some(form)
}

impl<'a> Joiner<'a> {
    pub fn new(units: [&'a mut Unit; 2]) -> Self {
        let (resources, callbacks, places, records) = Default::default();
        Self { units, resources, callbacks, places, records }
    }

    fn shapes(&self, pair: [ShapeId; 2]) -> [Shape; 2] {
        [OLD, NEW].map(|side| self.units[side].shapes[pair[side]].clone())
    }

    fn add(&mut self, side: usize, shape: Shape) -> ShapeId {
        self.units[side].shapes.push(shape);
        ShapeId::new(self.units[side].shapes.len() - 1)
    }

    /// Nothing if the two cannot hold the same values.
    pub fn join(&mut self, pair: [ShapeId; 2]) -> Option<[ShapeId; 2]> {
        self.join_among(pair, &[Vec::new(), Vec::new()])
    }

    /// Parameters go together by position. Fails with the first that does not fit.
    pub fn join_parameters(&mut self, pair: [ShapeId; 2]) -> Result<[ShapeId; 2], usize> {
        let [old, new] = self.shapes(pair).map(|shape| shape.members().len());
        if old != new {
            return Err(old.min(new));
        }
        let places: Places = (0..old).map(Some).collect();
        match self.join_records(pair, [places.clone(), places]) {
            (joint, None) => Ok(joint),
            (_, Some(misfit)) => Err(misfit),
        }
    }

    /// Members that only one version has stay zero, as do those that do not fit; the first of these is given.
    fn join_records(&mut self, pair: [ShapeId; 2], places: [Places; 2]) -> ([ShapeId; 2], Option<usize>) {
        let shapes = self.shapes(pair);
        let joint = [OLD, NEW].map(|side| self.add(side, shapes[side].clone()));
        self.records.insert(pair, joint);
        let mut members = [OLD, NEW].map(|side| {
            let zero = |member: &ShapeId| {
                let ty = self.units[side].shapes[*member].ty;
                self.add(side, Shape { ty, form: Form::Zero, doubtful: false })
            };
            Vec::from_iter(shapes[side].members().iter().map(zero))
        });
        let mut misfit = None;
        for (old, new) in places[OLD].iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?))) {
            match self.join_among([shapes[OLD].members()[old], shapes[NEW].members()[new]], &places) {
                Some(joined) => [members[OLD][old], members[NEW][new]] = joined,
                None => misfit = misfit.or(Some(old)),
            }
        }
        for (side, (joined, places)) in members.into_iter().zip(places).enumerate() {
            if let Form::Record { members, .. } = &mut self.units[side].shapes[joint[side]].form {
                *members = joined;
            }
            self.places[side].insert(joint[side], places);
        }
        (joint, misfit)
    }

    /// `siblings` has the places of the members around the slot.
    fn join_among(&mut self, pair: [ShapeId; 2], siblings: &[Places; 2]) -> Option<[ShapeId; 2]> {
        let [old, new] = self.shapes(pair);
        if let (Form::Record { overlay, .. }, Form::Record { overlay: other, .. }) = (&old.form, &new.form) {
            let [a, b] = [OLD, NEW].map(|side| self.units[side].type_of(pair[side]).fields());
            let places = [match_members(a, b), match_members(b, a)];
            let known = self.records.get(&pair).copied();
            return (overlay == other).then(|| known.unwrap_or_else(|| self.join_records(pair, places).0));
        }
        let forms = self.join_forms(&old.form, &moved(&new.form, &siblings[NEW])?)?;
        let (doubtful, [first, second]) = (old.doubtful || new.doubtful, forms);
        let second = moved(&second, &siblings[OLD])?;
        let first = self.add(OLD, Shape { form: first, doubtful, ..old });
        Some([first, self.add(NEW, Shape { form: second, doubtful, ..new })])
    }

    fn join_all(&mut self, old: &[ShapeId], new: &[ShapeId]) -> Option<[Vec<ShapeId>; 2]> {
        (old.len() == new.len()).then_some(())?;
        let joined: Vec<_> = old.iter().zip(new).map(|(&a, &b)| self.join([a, b])).collect::<Option<_>>()?;
        Some([OLD, NEW].map(|side| joined.iter().map(|pair| pair[side]).collect()))
    }

    /// Siblings are numbered as the old version has them.
    fn join_forms(&mut self, old: &Form, new: &Form) -> Option<[Form; 2]> {
        Some(match (old, new) {
            (Form::Zero, Form::Zero) => [Form::Zero, Form::Zero],
            (Form::Number(a), Form::Number(b)) => {
                let (low, high, at_most) = (a.low.max(b.low), a.high.min(b.high), a.at_most.or(b.at_most));
                let fits = a.number == b.number || !a.number.is_float() && !b.number.is_float();
                (fits && low <= high).then_some(())?;
                [a, b].map(|own| Form::Number(Domain { number: own.number, low, high, at_most }))
            }
            (Form::Union { members: a }, Form::Union { members: b }) => {
                self.join_all(a, b)?.map(|members| Form::Union { members })
            }
            (Form::Varargs { choices: a }, Form::Varargs { choices: b }) => {
                self.join_all(a, b)?.map(|choices| Form::Varargs { choices })
            }
            (Form::Array(a), Form::Array(b)) if a.extent == b.extent => {
                self.join_buffers(a, b)?.map(Form::Array)
            }
            (Form::Pointer(a), Form::Pointer(b)) => self.join_buffers(&a.buffer, &b.buffer)?.map(|buffer| {
                Form::Pointer(Pointer {
                    buffer,
                    nullable: a.nullable || b.nullable,
                    links: a.links || b.links,
                    heap: a.heap || b.heap,
                    address_matters: a.address_matters || b.address_matters,
                    may_alias: a.may_alias.or(b.may_alias),
                    may_point_back: a.may_point_back && b.may_point_back,
                })
            }),
            (Form::End { of }, Form::End { of: other }) if of == other => [old.clone(), new.clone()],
            (Form::Stream { nullable: a }, Form::Stream { nullable: b }) => {
                [(); 2].map(|()| Form::Stream { nullable: *a || *b })
            }
            (Form::Callback { choices: a, nullable }, Form::Callback { choices: b, nullable: other }) => self
                .join_callees(a, b)
                .map(|choices| Form::Callback { choices, nullable: *nullable || *other }),
            (
                &Form::Object { resource, role, by_address, nullable },
                &Form::Object { resource: twin, .. },
            ) => {
                self.resources.contains(&[resource, twin]).then_some(())?;
                let nullable = nullable || matches!(new, Form::Object { nullable: true, .. });
                [resource, twin].map(|resource| Form::Object { resource, role, by_address, nullable })
            }
            _ => return None,
        })
    }

    fn join_buffers(&mut self, old: &Buffer, new: &Buffer) -> Option<[Buffer; 2]> {
        let [a, b] = self.shapes([old.element, new.element]);
        let elements = match (a.domain(), b.domain()) {
            (Some(a), Some(b)) if a.number.bits() != b.number.bits() => return None,
            // Packed numbers go across as bytes, whatever their sign.
            (Some(a), Some(b)) if a.number != b.number => [old.element, new.element],
            _ => self.join([old.element, new.element])?,
        };
        let knowledge = |buffer: &Buffer| match buffer.extent {
            Extent::One => 0,
            Extent::Open => 1,
            _ => 2,
        };
        let lead = if knowledge(new) > knowledge(old) { new } else { old };
        let terminated = lead.terminated || knowledge(lead) < 2 && (old.terminated || new.terminated);
        let output = old.output && new.output;
        Some(elements.map(|element| Buffer { element, extent: lead.extent.clone(), terminated, output }))
    }

    fn join_callees(&mut self, old: &[CalleeId], new: &[CalleeId]) -> [Vec<CalleeId>; 2] {
        let mut joint = [Vec::new(), Vec::new()];
        for (&a, &b) in old.iter().flat_map(|a| new.iter().map(move |b| (a, b))) {
            match (&self.units[OLD].callees[a], &self.units[NEW].callees[b]) {
                _ if joint[OLD].contains(&a) || joint[NEW].contains(&b) => continue,
                (&Callee::Stub(a), &Callee::Stub(b)) => self.callbacks.push([a, b]),
                (Callee::Existing { name: a }, Callee::Existing { name: b }) if a == b => {}
                (Callee::Helper { name: a, .. }, Callee::Helper { name: b, .. }) if a == b => {}
                _ => continue,
            }
            joint[OLD].push(a);
            joint[NEW].push(b);
        }
        joint
    }
}
