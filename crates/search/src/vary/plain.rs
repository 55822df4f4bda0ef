//! A short cut for functions of numbers alone, where choosing a slot would cost more than a run.

use casewright_model::{Call, FunctionId, ShapeId, Test, Unit, Value};

use super::{Meaning, Vary};

pub fn is_plain(unit: &Unit, function: FunctionId) -> bool {
    let function = &unit.functions[function];
    let members = unit.shapes[function.arguments].members();
    let is_free =
        |&member: &ShapeId| unit.shapes[member].domain().is_some_and(|domain| domain.at_most.is_none());
    !members.is_empty()
        && members.iter().all(is_free)
        && function.sources.is_empty()
        && function.affected_by.is_empty()
}

impl Vary<'_> {
    #[inline]
    pub(super) fn change_plain_call(&mut self, call: &mut Call, donor: &Test) {
        let unit = self.unit;
        let members = unit.shapes[unit.functions[call.function].arguments].members();
        let (at, roll) = (self.rng.usize(..members.len()), self.rng.u32(..20));
        let lender = match roll {
            0 => donor.calls.last().filter(|other| other.function == call.function).map(|other| (other, at)),
            1 | 2 => Some((&*call, self.rng.usize(..members.len()))).filter(|&(_, other)| other != at),
            _ => None,
        };
        let lent = lender.map(|(lender, from)| (members[from], lender.arguments.items()[from].clone()));
        match (lent, &mut call.arguments.children_mut()[at], unit.shapes[members[at]].domain()) {
            (Some((shape, value)), slot, _) => self.copy_into(members[at], slot, (shape, &value)),
            (None, Value::Number(raw), Some(domain)) => {
                *raw = self.changed_number(
                    domain,
                    unit.type_of(members[at]).enumerators(),
                    Meaning::Plain,
                    *raw,
                );
            }
            _ => {}
        }
    }
}
