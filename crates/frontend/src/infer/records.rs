//! The shapes of structs and unions that tests fill themselves.

use casewright_model::{Form, ShapeId};

use super::Builder;
use super::shapes::{DEEPEST_FILLED, Scope};
use super::ties::{Sibling, Tie};
use super::wanted::{Readers, Wanted};
use crate::flow::Reach;
use crate::syntax::{Declared, Kind, Parsed, Record};

/// A struct with more members, and pointers among them, is some module's state and not plain data.
const LARGEST_PLAIN_RECORD: usize = 12;

pub fn is_large_state(file: &Parsed, record: &Record) -> bool {
    record.members.len() > LARGEST_PLAIN_RECORD
        && record.members.iter().filter(|member| file.ty(member.ty).pointee().is_some()).count() > 1
}

impl<'a> Builder<'_, 'a> {
    pub fn siblings_in(&self, file: &'a crate::Parsed, record: &'a Record) -> Vec<Sibling<'a>> {
        let sibling = |(index, member): (usize, &'a crate::syntax::Member)| Sibling {
            name: &member.name,
            ty: file.ty(member.ty),
            slot: self.flow.member(record, index),
            declared: Declared::Nothing,
            is_object: false,
        };
        record.members.iter().enumerate().map(sibling).collect()
    }

    /// What each member needs. The ties are the same for every function, and so are found once.
    pub fn member_wants(&mut self, file: &'a crate::Parsed, record: &'a Record) -> Vec<Wanted<'a>> {
        if let Some(known) = self.member_wants.get(&std::ptr::from_ref(record)) {
            return known.clone();
        }
        let siblings = self.siblings_in(file, record);
        let mut wants = if record.is_union {
            siblings.iter().map(|member| Wanted::new(member.name, member.ty, Some(member.slot))).collect()
        } else {
            self.wants(&siblings, false, self.options.hints.for_record(record))
        };
        for (wanted, member) in wants.iter_mut().zip(&record.members) {
            wanted.bit_width = member.bit_width;
        }
        self.member_wants.insert(record, wants.clone());
        wants
    }

    pub fn is_read(&self, reach: &Reach, member: &Wanted<'a>) -> bool {
        let inside = member.ty.record().filter(|_| member.name.is_empty());
        member.slot.is_some_and(|slot| reach.reads(slot))
            || inside.is_some_and(|record| {
                let members = self.siblings_in(member.ty.file, record).into_iter();
                members
                    .into_iter()
                    .any(|inner| self.is_read(reach, &Wanted::new(inner.name, inner.ty, Some(inner.slot))))
            })
    }

    /// Shapes the chosen members and those tied to them, and leaves the rest at zero.
    pub fn members(
        &mut self,
        scope: &mut Scope<'_, 'a>,
        mut wants: Vec<Wanted<'a>>,
        mut chosen: Vec<bool>,
    ) -> Vec<ShapeId> {
        for at in 0..wants.len() {
            if let (&Tie::EndOf(other) | &Tie::Within(other), true) = (&wants[at].tie, chosen[at]) {
                chosen[other] = true;
            }
        }
        for at in 0..wants.len() {
            match &wants[at].tie {
                Tie::Measured(lengths) if chosen[at] => {
                    lengths.iter().for_each(|&length| chosen[length] = true)
                }
                &Tie::EndOf(buffer) => chosen[at] = chosen[buffer],
                _ => {}
            }
        }
        for wanted in &mut wants {
            wanted.doubtful &= wanted.ty.numeric().is_none() || !matches!(wanted.tie, Tie::Length(_));
        }
        let shape = |(wanted, chosen): (&Wanted<'a>, bool)| {
            if chosen { self.shape(scope, wanted) } else { self.zero(wanted.ty) }
        };
        wants.iter().zip(chosen).map(shape).collect()
    }

    pub fn record(&mut self, scope: &mut Scope<'_, 'a>, wanted: &Wanted<'a>, record: &'a Record) -> ShapeId {
        let file = wanted.ty.file;
        let is_state = self.objects.is_resource(&record.key) || is_large_state(file, record);
        let (key, doubtful) = (record.key.as_str(), wanted.doubtful || is_state);
        // A record inside itself is the same shape again, so that lists and trees can be of any size.
        let depths =
            if scope.enclosing.contains(&key) { 0..=DEEPEST_FILLED } else { wanted.depth..=wanted.depth };
        if let Some(&known) =
            depths.into_iter().find_map(|depth| scope.records.get(&(key, depth, doubtful, wanted.readers)))
        {
            return known;
        }
        let ty = self.types.convert(wanted.ty);
        let shape = self.add_shape(ty, Form::Zero, false);
        scope.records.insert((key, wanted.depth, doubtful, wanted.readers), shape);
        let mut wants = self.member_wants(file, record);
        wants.iter_mut().for_each(|member| {
            (member.depth, member.doubtful, member.readers) = (wanted.depth, doubtful, wanted.readers)
        });
        let whole = self.flow.is_read_whole(record);
        let is_chosen = |member: &Wanted<'a>| {
            let Some(slot) = member.slot else { return false };
            let is_read = self.is_read(scope.reach, member)
                || ((whole || wanted.readers == Readers::RawMemory)
                    && member.ty.innermost().pointee().is_none());
            let is_flexible = matches!(member.ty.kind(), Kind::Array(_, None));
            is_flexible
                || match wanted.readers {
                    Readers::Nobody => false,
                    Readers::ThisCall | Readers::RawMemory => is_read,
                    Readers::LaterCalls => is_read || self.is_read(self.everything, member),
                    Readers::LaterCallsUnlessSet => {
                        is_read
                            || (self.everything.reads(slot) && !self.everything.sets.contains(slot.index()))
                    }
                }
        };
        let chosen: Vec<bool> = wants.iter().map(is_chosen).collect();
        let is_set_by_module = |(member, &chosen): (&Wanted, &bool)| {
            chosen && member.slot.is_some_and(|slot| self.everything.sets.contains(slot.index()))
        };
        scope.fills_state |= is_state && wants.iter().zip(&chosen).any(is_set_by_module);
        scope.enclosing.push(key);
        let members = self.members(scope, wants, chosen);
        scope.enclosing.pop();
        self.unit.shapes[shape].form = match record.is_union {
            true if members.is_empty() => Form::Zero,
            true => Form::Union { members },
            false => Form::Record { members, overlay: false },
        };
        shape
    }
}
