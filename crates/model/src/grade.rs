//! How good a run is as a test, and how large a test is.

use serde::{Deserialize, Serialize};

use crate::{Edge, Ending, Fault, Program, SiteKind, Test, Trace, Unit, Value};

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
