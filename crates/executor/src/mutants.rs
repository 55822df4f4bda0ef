//! What the mutation points of a mutated program call.

use casewright_instrument::Mutated;
use casewright_ir::{Binary, Change, Mutation, Reading, signed, to_double};
use casewright_model::{
    Ending, Fault, FaultKind, Number, Observation, PlaceId, SiteId, SiteState, Switchboard, Test,
};

use crate::memory::space::control;
use crate::world::{Stop, tables, world};
use crate::{Machine, ending, machine};

#[derive(Default)]
pub struct Mutants {
    mutations: Vec<Mutation>,
    first_site: usize,
    /// By point.
    watched: Vec<Vec<u32>>,
    /// During a trial nothing is watched.
    in_trial: bool,
    on: Option<Mutation>,
}

/// A worker's way to its mutants. See [`Machine::switches`].
pub struct Switches(std::marker::PhantomData<*const ()>);

impl Machine {
    /// For a machine that runs the object of `mutated`. No mutant is watched at first.
    pub fn switches(&mut self, mutated: &Mutated) -> Switches {
        let points = mutated.mutations.last().map_or(0, |last| last.point as usize + 1);
        world().mutants = Mutants {
            mutations: mutated.mutations.clone(),
            first_site: mutated.first_site.index(),
            watched: vec![Vec::new(); points],
            ..Mutants::default()
        };
        Switches(std::marker::PhantomData)
    }
}

impl Switchboard for Switches {
    fn watch(&mut self, mutant: usize, watched: bool) {
        let mutants = &mut world().mutants;
        let list = &mut mutants.watched[mutants.mutations[mutant].point as usize];
        list.retain(|&other| other != mutant as u32);
        list.extend(watched.then_some(mutant as u32));
    }

    fn trial(
        &mut self,
        mutant: Option<usize>,
        test: &Test,
        expected: &Observation,
        fuel: u64,
    ) -> (Ending, Observation) {
        let mutants = &mut world().mutants;
        (mutants.in_trial, mutants.on) = (true, mutant.map(|mutant| mutants.mutations[mutant]));
        let result = machine::verify(test, expected, fuel);
        (world().mutants.in_trial, world().mutants.on) = (false, None);
        result
    }
}

pub extern "C" fn mutate(point: u32, original: u64, left: u64, right: u64) -> u64 {
    extern "C" fn nothing() {}
    let mutants = &world().mutants;
    match &mutants.on {
        Some(mutation) if mutation.point == point => match mutation.apply(original, [left, right]) {
            Some(value) => value,
            None if mutation.change == Change::Skip => nothing as *const () as u64,
            None => ending::stop(Stop::Ended(Ending::Fault(Fault {
                kind: FaultKind::DivisionByZero,
                place: PlaceId(0),
            }))),
        },
        _ if mutants.in_trial => original,
        _ => {
            for &mutant in mutants.watched.get(point as usize).map_or(&[][..], Vec::as_slice) {
                watch(mutants, mutant as usize, original, [left, right]);
            }
            original
        }
    }
}

fn watch(mutants: &Mutants, mutant: usize, original: u64, sides: [u64; 2]) {
    let ((reached, states), site) = (tables(), mutants.first_site + mutant);
    let (state, mutation): (&mut SiteState, _) = (&mut states[site], &mutants.mutations[mutant]);
    if state.hits[1] > 0 {
        return;
    }
    let is_first = state.distance == 0;
    if is_first {
        reached[control().reached_count as usize] = SiteId::new(site);
        control().reached_count += 1;
    }
    state.hits[1] = u32::from(mutation.apply(original, sides) != Some(original));
    let (distance, operands) = gap(mutation, sides);
    if is_first || distance < state.distance {
        (state.distance, state.operands) = (distance, operands);
    }
}

/// A changed comparison or label shows where its two sides meet. Other changes give nothing to follow.
fn gap(mutation: &Mutation, sides: [u64; 2]) -> (u64, [u64; 2]) {
    let bits = mutation.bits;
    let (reading, sides) = match mutation.change {
        Change::Apply(Binary::Compare(reading, _), _) => (reading, sides),
        Change::Remap { from, .. } => (Reading::Signed, [sides[0], from]),
        // A condition that has been fixed to one answer.
        Change::Constant(_) if sides[0] != sides[1] => (Reading::Signed, sides),
        _ => return (u64::MAX, [0; 2]),
    };
    let read = |raw: u64| match reading {
        Reading::Unsigned => (i128::from(raw), raw),
        Reading::Signed => (signed(raw.into(), bits), signed(raw.into(), bits) as u64),
        Reading::Float => (Number::Float { bits }.rank(raw.into()), to_double(raw.into(), bits).to_bits()),
    };
    let [(left, left_word), (right, right_word)] = sides.map(read);
    ((left.abs_diff(right) + 1).min(u64::MAX.into()) as u64, [left_word, right_word])
}
