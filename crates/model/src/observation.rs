//! What a test can assert about its calls.

use serde::{Deserialize, Serialize};

use crate::{GlobalId, Number, StubId, TypeId};

/// No more of a call's events are recorded.
pub const MOST_EVENTS: usize = 64;
/// Of a call's dealings with stubs and registers, only the first are worth reading.
pub const MOST_ASSERTED_EVENTS: usize = 12;
/// Of a stub's call, only so many arguments are asserted: as many as the tests' macros take.
pub const MOST_RECORDED_ARGUMENTS: usize = 12;
/// Of an array of floats, only the first are compared.
pub const MOST_ASSERTED_FLOATS: usize = 160;

/// The relative error that another maths library may cause.
pub fn libm_tolerance(number: Number) -> f64 {
    if number.bits() <= 32 { 1e-5 } else { 1e-12 }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// One for each call of the test.
    pub calls: Vec<CallOutcome>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallOutcome {
    pub made: bool,
    /// The call ended the program with this status.
    pub exit: Option<i32>,
    /// The result, then what the call changed through its arguments and in globals. Of an object
    /// that lives across calls, only numbers directly in a caller-owned struct.
    pub checks: Vec<Check>,
    /// What the call did to its scripted surroundings, in order; at most the first 64.
    pub events: Vec<Event>,
    /// Pointers to heap blocks that the caller now owns and must free; never a resource's object.
    pub owned: Vec<Location>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub location: Location,
    pub ty: TypeId,
    pub expected: Expected,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Root {
    Result,
    /// The value that was passed for this parameter. What it points to is `Index(0)`.
    Argument(usize),
    Global(GlobalId),
    Errno,
    /// The stream that stubs such as `fopen` returned after so many others.
    Opened(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    /// A member by name; anonymous structs and unions take no step.
    Member(String),
    /// An element of an array, or of what a pointer points to.
    Index(usize),
    /// The pointer less so many elements: back to the start of a buffer in which it has moved on.
    Back(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Expected {
    /// Raw bits of the check's type; a signed bit-field is extended to it.
    Number(u128),
    Null,
    NotNull,
    /// The location points to, or is an array that holds, this string and its terminator.
    Text(Vec<u8>),
    /// The location points to, or is an array that starts with, these numbers of type `element`.
    Elements {
        element: TypeId,
        bytes: Vec<u8>,
    },
    /// The location points this many bytes into the buffer passed for that parameter, by this call
    /// or by the one that was made so many calls before it.
    Within {
        calls_back: usize,
        argument: usize,
        offset: usize,
    },
    /// The location is a stream, and this is all that has been written to it.
    Written(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// With what may be asserted of each named argument: `Number`, `Null`, `NotNull` or `Text`.
    Stub {
        stub: StubId,
        arguments: Vec<Option<Expected>>,
    },
    RegisterRead {
        address: u64,
        size: u8,
        value: u64,
    },
    RegisterWrite {
        address: u64,
        size: u8,
        value: u64,
    },
    /// Text written to the standard output.
    Printed(Vec<u8>),
}
