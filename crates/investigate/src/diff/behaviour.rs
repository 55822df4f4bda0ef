//! What one version did on a test, and where that differs from what the other did.

use casewright_model::{
    CallOutcome, Check, Ending, Event, Expected, Fault, FaultKind, Location, Number, Observation, Program,
    Root, Step, Test, Unit, read_raw,
};
use serde::{Deserialize, Serialize};

use super::pairing::Pairing;
use super::{NEW, OLD};

/// The executor stops noting a call's changes after so many.
const MOST_CHECKS: usize = 24;

#[derive(Clone, Serialize, Deserialize)]
pub struct Behaviour {
    /// As it was run, with its buffers grown.
    pub test: Test,
    /// One for each layout of memory that was tried.
    pub runs: Vec<(Ending, Observation)>,
    /// The first undefined arithmetic on its way.
    pub undefined: Option<Fault>,
    /// If the test makes an allocation fail: how many there are when none does.
    pub allocations: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub call: usize,
    /// In words, and the same under every layout.
    pub what: String,
    pub is_leak: bool,
    /// Tells whether the old version is steady there.
    old_value: String,
}

pub struct Judge<'a> {
    pub units: [&'a Unit; 2],
    pub programs: [&'a Program; 2],
    pub pairing: &'a Pairing,
}

impl Behaviour {
    pub fn fault(&self) -> Option<Fault> {
        if let Ending::Fault(fault) = self.runs[0].0 { Some(fault) } else { None }
    }

    /// A bit for each call that was made.
    pub fn calls_made(&self) -> u64 {
        self.runs[0].1.calls.iter().rev().fold(0, |made, call| made << 1 | u64::from(call.made))
    }
}

fn is_leak(ending: Ending) -> bool {
    matches!(ending, Ending::Fault(Fault { kind: FaultKind::Leak, .. }))
}

/// The call that did not come back, if there is one.
fn broken_call((ending, observation): &(Ending, Observation)) -> Option<usize> {
    let last = observation.calls.iter().rposition(|call| call.made).unwrap_or(0);
    (*ending != Ending::Passed && !is_leak(*ending)).then_some(last)
}

/// Any NaN is as good as another.
fn same_number(numbers: [Option<Number>; 2], [a, b]: [u128; 2]) -> bool {
    match numbers {
        [Some(old), Some(new)] if old.is_float() || new.is_float() => {
            let [x, y] = [old.to_f64(a), new.to_f64(b)];
            x.is_nan() && y.is_nan() || if old == new { a == b } else { x.to_bits() == y.to_bits() }
        }
        [Some(old), Some(new)] => old.rank(a) == new.rank(b),
        _ => a == b,
    }
}

impl Judge<'_> {
    /// Those that show under every layout, where the old version's value does not depend on the layout.
    pub fn differences(&self, [old, new]: &[Behaviour; 2]) -> Vec<Difference> {
        // The nth allocation is another one in a version that allocates differently.
        if old.allocations != new.allocations {
            return Vec::new();
        }
        let mut under_each = old.runs.iter().zip(&new.runs).map(|(a, b)| self.between(&old.test, [a, b]));
        let mut found = under_each.next().unwrap_or_default();
        under_each.for_each(|others| found.retain(|difference| others.contains(difference)));
        found
    }

    fn between(&self, test: &Test, runs: [&(Ending, Observation); 2]) -> Vec<Difference> {
        let (broken, mut found) = (runs.map(broken_call), Vec::new());
        let mut note = |call, what: String, old_value, is_leak| {
            found.push(Difference { call, what, is_leak, old_value })
        };
        for (at, (old, new)) in runs[OLD].1.calls.iter().zip(&runs[NEW].1.calls).enumerate() {
            if old.made != new.made {
                return found;
            }
            let fails = broken.map(|call| call == Some(at));
            if fails.contains(&true) {
                let side = if fails[OLD] { OLD } else { NEW };
                if let (Ending::Fault(fault), false) = (runs[side].0, fails[1 - side])
                    && !(side == OLD && self.breaks_precondition(fault))
                    && !casewright_refine::is_far_fetched(self.units[OLD], test)
                {
                    note(
                        at,
                        format!("only the {} version fails", ["old", "new"][side]),
                        String::new(),
                        false,
                    );
                }
                return found;
            }
            self.between_calls(test, at, [old, new], &mut |what, old_value| note(at, what, old_value, false));
        }
        if let Some(side) =
            [OLD, NEW].into_iter().find(|&side| is_leak(runs[side].0) && !is_leak(runs[1 - side].0))
        {
            let last = runs[side].1.calls.iter().rposition(|call| call.made).unwrap_or(0);
            note(last, format!("only the {} version leaks", ["old", "new"][side]), String::new(), true);
        }
        found
    }

    fn breaks_precondition(&self, fault: Fault) -> bool {
        let program = self.programs[OLD];
        let mut namesakes =
            self.units[OLD].functions.iter().filter(|it| it.name == program.routine_at(fault.place).name);
        matches!(fault.kind, FaultKind::FailedAssertion | FaultKind::Abort)
            && namesakes
                .any(|function| function.precondition_lines.contains(&program.places[fault.place].line))
    }

    fn between_calls(
        &self,
        test: &Test,
        at: usize,
        calls: [&CallOutcome; 2],
        note: &mut impl FnMut(String, String),
    ) {
        if calls[OLD].exit != calls[NEW].exit {
            return note("how the program exits".into(), format!("{:?}", calls[OLD].exit));
        }
        for side in [OLD, NEW] {
            for group in calls[side].checks.chunk_by(|a, b| a.location == b.location) {
                let location = &group[0].location;
                let is_there = |other: &&Check| self.same_place(side, location, &other.location);
                let others: Vec<&Check> = calls[1 - side].checks.iter().filter(is_there).collect();
                let old_value = match (side, &others[..]) {
                    (_, []) if !self.would_be_seen(side, location, calls[1 - side]) => None,
                    (OLD, []) => Some(format!("{:?}", group[0].expected)),
                    (_, []) => Some(String::new()),
                    (OLD, _) => group.iter().zip(others).find_map(|(old, new)| {
                        self.mismatch([old, new], group[0].expected == Expected::NotNull)
                    }),
                    _ => None,
                };
                old_value.into_iter().for_each(|value| note(self.words(test, at, side, location), value));
            }
        }
        let events = calls.map(|call| &call.events);
        let first = (0..events[OLD].len().max(events[NEW].len()))
            .map(|at| events.map(|events| events.get(at)))
            .find(|&pair| !self.same_event(pair));
        if let Some(pair) = first {
            let side = if pair[OLD].is_some() { OLD } else { NEW };
            let what = match pair[side] {
                Some(Event::Stub { stub, .. }) => {
                    format!("the calls of `{}`", self.units[side].stubs[*stub].name)
                }
                Some(Event::Printed(_)) => "what is printed".into(),
                _ => "the use of registers".into(),
            };
            note(what, format!("{:?}", pair[OLD]));
        }
    }

    fn same_place(&self, side: usize, own: &Location, other: &Location) -> bool {
        own.steps == other.steps && self.same_root(side, own.root, other.root)
    }

    fn same_root(&self, side: usize, own: Root, other: Root) -> bool {
        match (own, other) {
            (Root::Global(a), Root::Global(b)) => {
                self.units[side].globals[a].name == self.units[1 - side].globals[b].name
            }
            _ => own == other,
        }
    }

    /// Whether the other version has this place, and a change there would have been noted.
    fn would_be_seen(&self, side: usize, location: &Location, other: &CallOutcome) -> bool {
        let unit = self.units[1 - side];
        let has_step = |step: &Step| match step {
            Step::Member(name) => {
                unit.types.iter().flat_map(|ty| ty.fields()).any(|field| field.name == *name)
            }
            Step::Index(_) | Step::Back(_) => true,
        };
        let has_root = match location.root {
            Root::Global(global) => unit.taken_names.contains(&self.units[side].globals[global].name),
            // Every result is noted, so a version without one here returns nothing or another type.
            Root::Result => false,
            _ => true,
        };
        // How much of a new block is looked at depends on its size, which callers cannot see.
        let is_in_new_block = other.checks.iter().any(|check| {
            check.expected == Expected::NotNull
                && self.same_root(side, location.root, check.location.root)
                && location.steps.starts_with(&check.location.steps)
        });
        other.checks.len() < MOST_CHECKS
            && has_root
            && location.steps.iter().all(has_step)
            && !is_in_new_block
    }

    /// The old value, if the new one is another.
    fn mismatch(&self, checks: [&Check; 2], is_new_block: bool) -> Option<String> {
        let number = |side: usize, ty| self.units[side].types[ty as casewright_model::TypeId].number();
        match checks.map(|check| &check.expected) {
            [&Expected::Number(a), &Expected::Number(b)] => {
                let numbers = [OLD, NEW].map(|side| number(side, checks[side].ty));
                (!same_number(numbers, [a, b])).then(|| a.to_string())
            }
            [Expected::Elements { element, bytes: a }, Expected::Elements { element: other, bytes: b }] => {
                let (size, old) = (self.units[OLD].types[*element].size.max(1), number(OLD, *element));
                if self.units[NEW].types[*other].size != size {
                    return None;
                }
                let mut pairs =
                    a.chunks(size).zip(b.chunks(size)).map(|(a, b)| [a, b].map(read_raw)).enumerate();
                let first = pairs.find(|&(_, pair)| !same_number([old; 2], pair));
                let resized = (a.len() != b.len() && !is_new_block).then(|| a.len().to_string());
                first.map(|(at, [old, _])| format!("{old} at {at}")).or(resized)
            }
            [old, new] => (old != new).then(|| format!("{old:?}")),
        }
    }

    fn same_event(&self, pair: [Option<&Event>; 2]) -> bool {
        let [Some(Event::Stub { stub, arguments }), Some(Event::Stub { stub: other, arguments: others })] =
            pair
        else {
            return pair[OLD] == pair[NEW];
        };
        let same_argument = |(at, pair)| match pair {
            (&Some(Expected::Number(a)), &Some(Expected::Number(b))) => {
                let parameter: &casewright_model::Field = &self.units[OLD].stubs[*stub].parameters[at];
                same_number([self.units[OLD].types[parameter.ty].number(); 2], [a, b])
            }
            (old, new) => old == new,
        };
        self.pairing.stubs.contains(&[*stub, *other])
            && arguments.iter().zip(others).enumerate().all(same_argument)
    }

    fn words(&self, test: &Test, call: usize, side: usize, location: &Location) -> String {
        match location.root {
            Root::Result => "the result".into(),
            Root::Errno => "`errno`".into(),
            Root::Opened(_) => "what is written to a file".into(),
            Root::Global(global) => {
                format!("the global `{}`", self.units[side].globals[global].name)
            }
            Root::Argument(at) => {
                format!(
                    "what is written through `{}`",
                    self.units[OLD].parameters(test.calls[call].function)[at].name
                )
            }
        }
    }
}
