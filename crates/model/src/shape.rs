//! What an honest caller may put in a slot. Each form says which [`Value`](crate::Value)s it takes.
//!
//! Shapes form a graph, with cycles for linked data. The members of one record are *siblings*, and
//! refer to each other by index. A function's parameters are the members of one record too.

use serde::{Deserialize, Serialize};

use crate::{CalleeId, Number, ResourceId, ShapeId, TypeId};

/// No buffer that we make is larger, nor does one grow further on demand.
pub const MAX_BUFFER_BYTES: usize = 1 << 17;
/// The most elements in a buffer of anything but numbers.
pub const MAX_ITEMS: usize = 1024;
/// How many objects of one resource a test may hold.
pub const MAX_INSTANCES: u32 = 3;
/// How many arguments may follow a variadic function's named ones.
pub const MAX_VARARGS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub ty: TypeId,
    pub form: Form,
    /// Callers may keep an invariant here that we cannot see, so a fault that needs anything but
    /// the simplest value is no finding.
    pub doubtful: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Form {
    /// No input. `Unset`: zero bytes, or whatever is there already in an overlay.
    Zero,
    /// `Number`.
    Number(Domain),
    /// `List`, with a value for each field of the type. An overlay is written over a living
    /// object: it and any of its members may be `Unset`, which leaves that part alone.
    Record { members: Vec<ShapeId>, overlay: bool },
    /// `Choice(field, value)`; the other bytes are zero.
    Union { members: Vec<ShapeId> },
    /// Elements in place: `Packed` or `List`. Unless the extent is `Fixed`, this is a flexible
    /// array member, and the block that holds its struct is larger by that much.
    Array(Buffer),
    /// `Packed` or `List`, in a block of its own; or `Null`, `Alias` or `Enclosing` where allowed.
    Pointer(Pointer),
    /// `Unset`. Stands for the address just past a sibling's buffer, or null if that is null.
    End { of: usize },
    /// `Number(index into choices)`, or `Null`.
    Callback { choices: Vec<CalleeId>, nullable: bool },
    /// An object that lives across calls: `Choice(instance, members)`, or `Null`. The members are a
    /// value of the resource's `public` overlay, written just before the call, or `Unset`.
    Object { resource: ResourceId, role: Role, by_address: bool, nullable: bool },
    /// A stream in memory: `Choice(fails, Packed(content))`, or `Null`. Reads give the content and
    /// then the end of the file, and writes are swallowed. With `fails` at 1, the read after the
    /// content fails, as does every write. Streams are unbuffered and can seek.
    Stream { nullable: bool },
    /// The arguments after the named ones: a `List` of `Choice(index into choices, value)`.
    /// In a frame this is [`MAX_VARARGS`] 8-byte slots for integers and pointers, filled in
    /// order, and then as many for doubles.
    Varargs { choices: Vec<ShapeId> },
}

/// What a call does to the object that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Makes,
    Uses,
    Destroys,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Domain {
    pub number: Number,
    /// The lowest and highest [rank](Number::rank) allowed.
    pub low: i128,
    pub high: i128,
    /// A sibling that this never exceeds, as a length never exceeds its capacity.
    pub at_most: Option<usize>,
}

impl Domain {
    pub fn full(number: Number) -> Self {
        let (low, high) = number.ranks();
        Self { number, low, high, at_most: None }
    }

    /// The nearest allowed value, as raw bits.
    #[inline]
    pub fn clamp(&self, raw: u128) -> u128 {
        self.number.at_rank(self.number.rank(raw & self.number.mask()).clamp(self.low, self.high))
    }
}

/// A run of elements. Numbers are `Packed`; anything else is a `List`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub element: ShapeId,
    pub extent: Extent,
    /// One zeroed element follows those in the value, as after a string or `argv`.
    pub terminated: bool,
    /// The code only writes here, so the elements stay at their simplest.
    pub output: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    /// Declared. An overrun is a finding.
    Fixed(usize),
    /// Any count, which the code learns from a terminator or an end pointer. An overrun is a finding.
    Free,
    /// The product of these siblings, each a number or a pointer to one. An overrun is a finding.
    /// A negative length asks for a terminator instead.
    Tied { lengths: Vec<usize>, in_bytes: bool },
    /// Unknown, and seemingly one element. Grows on demand.
    One,
    /// Unknown. Grows on demand.
    Open,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pointer {
    pub buffer: Buffer,
    pub nullable: bool,
    /// Leads back to its own type: the simplest value is `Null`, and a null here is no one's mistake.
    pub links: bool,
    /// The code frees or reallocates the block, so it must come from the allocator.
    pub heap: bool,
    /// The code looks at the address: blocks start at a multiple of 16 plus the value's `skew`.
    pub address_matters: bool,
    /// An earlier sibling whose buffer this may point into, with `Alias`.
    pub may_alias: Option<usize>,
    /// May be `Enclosing`: the nearest element around this slot that has the pointee's type.
    pub may_point_back: bool,
}

impl Shape {
    #[inline]
    pub fn buffer(&self) -> Option<&Buffer> {
        match &self.form {
            Form::Array(buffer) | Form::Pointer(Pointer { buffer, .. }) => Some(buffer),
            _ => None,
        }
    }

    #[inline]
    pub fn domain(&self) -> Option<&Domain> {
        match &self.form {
            Form::Number(domain) => Some(domain),
            _ => None,
        }
    }

    #[inline]
    pub fn members(&self) -> &[ShapeId] {
        match &self.form {
            Form::Record { members, .. } | Form::Union { members } => members,
            _ => &[],
        }
    }

    pub fn nullable(&self) -> bool {
        match self.form {
            Form::Pointer(Pointer { nullable, .. })
            | Form::Callback { nullable, .. }
            | Form::Object { nullable, .. }
            | Form::Stream { nullable } => nullable,
            _ => false,
        }
    }
}
