//! How good a run is as a test, and how large a test is.

use serde::{Deserialize, Serialize};

use crate::{Edge, Ending, Fault, PlaceId, Program, Runner, SiteKind, Test, Trace, Unit, Value};

/// The most fuel that a passing test may take.
pub const LONG_FUEL: u64 = 8_000_000;

/// Added to a layout's number, it gives the same addresses with zeros in uninitialised memory.
pub const BLANK: u32 = 1 << 16;

/// A goal is covered by a test of the best grade that reaches it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Grade {
    Failing,
    ForcedUndefined,
    /// Passes with state that was filled by hand.
    Forced,
    /// Passes by way of undefined arithmetic.
    Undefined,
    Clean,
}

impl Grade {
    pub fn of(unit: &Unit, test: &Test, ending: Ending, undefined: bool) -> Self {
        match (ending, test.is_forced(unit), undefined) {
            (Ending::Passed, false, false) => Self::Clean,
            (Ending::Passed, false, true) => Self::Undefined,
            (Ending::Passed, true, false) => Self::Forced,
            (Ending::Passed, true, true) => Self::ForcedUndefined,
            _ => Self::Failing,
        }
    }
}

impl Trace<'_> {
    /// The undefined arithmetic that the run went through, in order.
    pub fn undefined(&self, program: &Program) -> impl Iterator<Item = Fault> {
        self.reached.iter().filter_map(|&id| match (program.sites[id].kind, self.hits(Edge::new(id, true))) {
            (SiteKind::Check(kind), 1..) if kind.is_arithmetic() => {
                Some(Fault { kind, place: program.sites[id].place })
            }
            _ => None,
        })
    }

    /// What the run cost, in units of about a loop turn, counted so that schedules repeat.
    pub fn cost(&self, test_size: usize) -> u64 {
        20 + self.steps + self.reached.len() as u64 + (test_size as u64 + self.peak_bytes / 16) / 16
    }
}

impl Value {
    /// Roughly the bytes that it takes to write the value down.
    pub fn size(&self) -> usize {
        match self {
            Self::Unset => 0,
            Self::Packed { bytes, .. } => 8 + bytes.len(),
            Self::List(items) => 8 + items.iter().map(Self::size).sum::<usize>(),
            Self::Choice(_, inner) => 8 + inner.size(),
            _ => 8,
        }
    }
}

impl Test {
    pub fn size(&self) -> usize {
        let settings = self.settings.iter().map(|setting| 32 + setting.value.size());
        settings.chain(self.calls.iter().map(|call| 64 + call.arguments.size())).sum()
    }

    pub fn is_forced(&self, unit: &Unit) -> bool {
        self.calls.iter().any(|call| unit.functions[call.function].forced)
    }
}

/// Runs the test until its buffers have grown to what the code needs.
#[inline]
pub fn run_repaired(runner: &mut dyn Runner, test: &mut Test) -> Ending {
    for _ in 0..MOST_REPAIRS {
        let ending = runner.run(test);
        if !runner.repair(test) {
            return ending;
        }
    }
    Ending::Invalid
}

const MOST_REPAIRS: usize = 12;

/// Where the test loops for ever, if it seems to. Leaves the runner's fuel at the larger amount.
///
/// No amount of fuel outlasts a loop that counts to 2^63. What tells such a loop from an endless
/// one is that its condition comes nearer to failing as it is given more.
pub fn endless_loop(runner: &mut dyn Runner, test: &Test, [less, more]: [u64; 2]) -> Option<PlaceId> {
    let starve = |runner: &mut dyn Runner, fuel| {
        runner.set_fuel(fuel);
        match runner.run(test) {
            Ending::OutOfFuel { place, scripted: false } => Some(place),
            _ => None,
        }
    };
    starve(runner, less)?;
    let trace = runner.trace();
    let before: Vec<_> = trace.reached.iter().map(|site| trace.states[site.index()]).collect();
    let place = starve(runner, more)?;
    let trace = runner.trace();
    let unmoved = trace.reached.iter().zip(&before).all(|(site, old)| {
        let new = &trace.states[site.index()];
        let grew = [0, 1].map(|side| new.hits[side] > old.hits[side]);
        // A loop that was left earlier no longer measures its distance, so nothing can be said.
        let unmeasured = grew[0] != grew[1] && !new.hits.contains(&0);
        new.distance == old.distance && !unmeasured
    });
    (unmoved && trace.reached.len() == before.len()).then_some(place)
}
