//! How sites appear in the module between placing them and expanding them into probes.
//!
//! At that point the files are linked, stubs are redirected, local variables are in registers, and
//! clang's counters are gone. There is as yet no fuel, sanitizer code or hook for registers and
//! `va_arg`, and functions have their own names (with `.N` after a static one that clashed). The
//! thunk's arrays and `casewright_construct` are there. Reaching `unreachable` is an abort.
//!
//! Each marker is a call to an undefined function. The first argument is a constant `i32`.

use crate::llvm::{Builder, Module, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    /// `(site)`, at the start of a routine.
    Entry,
    /// `(site, i1 yes)`. The `br` or `select` on the same value, if there is one, comes next. A
    /// branch with no marker only repeats earlier answers, or is part of `va_arg`.
    Branch,
    /// `(first site, i64 value)`, just before a `switch` on the value, which is sign-extended.
    Switch,
    /// `(site)`, first in a block of its own, which only that `switch` leads to. Each destination,
    /// the default too, has one, and the sites of a switch are consecutive.
    Case,
    /// `(site)`, just before the call of a library comparison.
    Match,
    /// `(site, i1 failed)`, before the operation. Nothing branches on it, but a failure ends the run
    /// unless the fault is arithmetic; a division that overflows ends it too.
    Check,
    /// `(first site, i32 index)`: the `Vector` site that is `index` after the first is met.
    Vector,
    /// Like `Vector`, where the index is an even number plus a condition. The site for the other
    /// answer gets that condition's distance.
    Fork,
    /// `(site, i1 met)`, for a `Vector` site.
    Meet,
    /// `(place)`: what follows, up to the next of these or the next call, is at that `PlaceId`.
    Place,
    /// `i64 ()`: any bits. Locals start with these.
    Garbage,
}

const NAMES: [(Marker, &str); 11] = [
    (Marker::Entry, "casewright.entry"),
    (Marker::Branch, "casewright.branch"),
    (Marker::Switch, "casewright.switch"),
    (Marker::Case, "casewright.case"),
    (Marker::Match, "casewright.match"),
    (Marker::Check, "casewright.check"),
    (Marker::Vector, "casewright.vector"),
    (Marker::Fork, "casewright.fork"),
    (Marker::Meet, "casewright.meet"),
    (Marker::Place, "casewright.place"),
    (Marker::Garbage, "casewright.garbage"),
];

/// The markers' declarations in one module.
pub struct Markers([Value; NAMES.len()]);

impl Markers {
    /// Finds them, or declares them.
    pub fn of(module: &Module) -> Self {
        Self(NAMES.map(|(marker, name)| {
            let (void, id) = (module.void(), module.int(32));
            let ty = match marker {
                Marker::Entry | Marker::Case | Marker::Match | Marker::Place => void.function(&[id]),
                Marker::Branch | Marker::Check | Marker::Meet => void.function(&[id, module.int(1)]),
                Marker::Switch => void.function(&[id, module.int(64)]),
                Marker::Vector | Marker::Fork => void.function(&[id, id]),
                Marker::Garbage => module.int(64).function(&[]),
            };
            module.declare(name, ty)
        }))
    }

    pub fn function(&self, marker: Marker) -> Value {
        self.0[marker as usize]
    }

    /// Which marker the instruction is, if any.
    pub fn identify(&self, instruction: Value) -> Option<Marker> {
        let callee = instruction.callee()?;
        self.0.iter().position(|&function| function == callee).map(|at| NAMES[at].0)
    }

    pub fn insert(&self, builder: &Builder, marker: Marker, id: u32, argument: Option<Value>) -> Value {
        let arguments: Vec<Value> = std::iter::once(builder.number(32, id.into())).chain(argument).collect();
        builder.call(self.function(marker), &arguments)
    }
}
