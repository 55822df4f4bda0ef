//! Running one test, and what comes of it.

use serde::{Deserialize, Serialize};

use crate::{Edge, Observation, PlaceId, SiteId, SourceId, Test};

/// Loop turns and calls that one test may take while searching.
pub const USUAL_FUEL: u64 = 1_000_000;

/// The most fuel that a passing test may take.
pub const LONG_FUEL: u64 = 8_000_000;

/// Added to a layout's number, it gives the same addresses with zeros in uninitialised memory.
pub const BLANK: u32 = 1 << 16;

/// Runs tests against one program. The same test, fuel and layout always give the same trace.
pub trait Runner {
    /// Runs the test from the program's initial state. Allocates nothing on the common path.
    fn run(&mut self, test: &Test) -> Ending;

    /// What the last run did.
    fn trace(&self) -> Trace<'_>;

    /// Brings `test`, which was run last, in line with what that run needed: enlarges the buffers
    /// that grew on demand, and supplies a missing or mistyped variadic argument. Says whether
    /// anything changed; the test must then be run again.
    fn repair(&mut self, test: &mut Test) -> bool;

    /// The two operands, cut to 64 bytes, that came nearest to matching at a `Match` site in the last run.
    fn compared_bytes(&self, site: SiteId) -> [&[u8]; 2];

    /// How many answers the last run took from a stub or the registers, or how often it allocated.
    fn demand(&self, source: SourceId) -> usize;

    /// Like `run`, and also records what the test could assert, and looks for leaks.
    fn observe(&mut self, test: &Test) -> (Ending, Observation);

    fn set_fuel(&mut self, fuel: u64);

    /// Changes what no test may depend on: the addresses of blocks, their order, their alignment
    /// beyond the promised one, and the bytes in uninitialised heap and stack memory.
    /// Layout 0 is the fast one that runs start with.
    fn set_layout(&mut self, layout: u32);
}

/// What one run saw at one site.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct SiteState {
    /// How often the answer was no, and yes.
    pub hits: [u32; 2],
    /// While one answer has no hits: the least distance to it, at least 1. Integers count their
    /// difference and floats their ULPs; `u64::MAX` means no idea.
    pub distance: u64,
    /// The operands at that nearest time.
    pub operands: [u64; 2],
}

#[derive(Clone, Copy)]
pub struct Trace<'a> {
    /// The sites that were reached, in order of first arrival. A switch reaches all of its cases.
    pub reached: &'a [SiteId],
    /// By site; all zero for those not reached.
    pub states: &'a [SiteState],
    /// The fuel that was used.
    pub steps: u64,
    /// The most heap memory that the code held at once.
    pub peak_bytes: u64,
    /// Bit `i` is set if call `i` was made. Tests have at most 64 calls.
    pub calls_made: u64,
    /// Likewise, for the calls that brought an object to life.
    pub births: u64,
    /// One of our stubs was called through a function pointer.
    pub called_back: bool,
    /// An allocation failed, by the script or for its size.
    pub lacked_memory: bool,
}

impl Trace<'_> {
    #[inline]
    pub fn hits(&self, edge: Edge) -> u32 {
        self.states[edge.site().index()].hits[usize::from(edge.is_yes())]
    }

    /// Zero if the edge was taken; nothing if its site was not reached.
    #[inline]
    pub fn distance(&self, edge: Edge) -> Option<u64> {
        let distance = self.states[edge.site().index()].distance;
        if self.hits(edge) > 0 {
            Some(0)
        } else {
            (distance > 0 || self.hits(edge.opposite()) > 0).then_some(distance.max(1))
        }
    }

    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        let both = |&site: &SiteId| [Edge::new(site, false), Edge::new(site, true)];
        self.reached.iter().flat_map(both).filter(|&edge| self.hits(edge) > 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// Every call returned, or the last one that was made called `exit`.
    Passed,
    Fault(Fault),
    /// `scripted` if the loop was taking answers from a script that had run out.
    OutOfFuel {
        place: PlaceId,
        scripted: bool,
    },
    /// No real caller would do this, or we cannot follow it: a buffer of unknown size overrun too
    /// far or underrun, a variadic argument missing, a system call refused, memory exhausted.
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// For a leak, where the block was allocated.
    pub place: PlaceId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    OutOfBoundsRead,
    OutOfBoundsWrite,
    IndexOutOfBounds,
    UseAfterFree,
    BadFree,
    NullDereference,
    Crash,
    StackOverflow,
    /// `abort`, a trap, or reaching what was declared unreachable.
    Abort,
    FailedAssertion,
    EndlessLoop,
    Leak,
    DivisionByZero,
    SignedOverflow,
    BadShift,
    FloatCastOverflow,
    /// A null or zero given where the language or a built-in forbids it, to no effect in practice.
    BadArgument,
    MisalignedAccess,
}

impl FaultKind {
    /// Undefined, yet the run goes on with what the hardware gives.
    pub fn is_arithmetic(self) -> bool {
        matches!(
            self,
            Self::SignedOverflow
                | Self::BadShift
                | Self::FloatCastOverflow
                | Self::BadArgument
                | Self::MisalignedAccess
        )
    }
}
