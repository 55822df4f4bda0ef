//! Tests as values.

use serde::{Deserialize, Serialize};

use crate::{FunctionId, SourceId};

/// What fills one slot. Its [`Form`](crate::Form) says what it means.
#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Value {
    #[default]
    Unset,
    Null,
    /// Raw bits.
    Number(u128),
    /// Numbers as they lie in memory. The block starts `skew` bytes past an aligned address.
    Packed {
        bytes: Vec<u8>,
        skew: u8,
    },
    List(Vec<Value>),
    Choice(u32, Box<Value>),
    /// The address of this element of the buffer named by `may_alias`.
    Alias(usize),
    Enclosing,
}

/// A sequence of calls in a scripted world. Every test starts from the program's initial state.
#[derive(Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Test {
    /// Applied before the first call, at most one for each source.
    pub settings: Vec<Setting>,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setting {
    pub source: SourceId,
    pub value: Value,
}

/// A call is skipped if it would use or destroy an object that is not alive, or make one that is.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub function: FunctionId,
    /// A value of the function's `arguments` record.
    pub arguments: Value,
    /// The instance that the result becomes, if the function returns a new object.
    pub instance: u32,
}

impl Value {
    pub fn packed(bytes: Vec<u8>) -> Self {
        Self::Packed { bytes, skew: 0 }
    }

    /// The items of a list; none for any other value.
    #[inline]
    pub fn items(&self) -> &[Value] {
        if let Self::List(items) = self { items } else { &[] }
    }
}

// Search copies a parent over its scratch test for every execution. The derived `clone_from` would
// allocate each time; these keep the buffers that are already there.

impl Clone for Value {
    fn clone(&self) -> Self {
        match self {
            Self::Unset => Self::Unset,
            Self::Null => Self::Null,
            Self::Number(raw) => Self::Number(*raw),
            Self::Packed { bytes, skew } => Self::Packed { bytes: bytes.clone(), skew: *skew },
            Self::List(items) => Self::List(items.clone()),
            Self::Choice(choice, value) => Self::Choice(*choice, value.clone()),
            Self::Alias(index) => Self::Alias(*index),
            Self::Enclosing => Self::Enclosing,
        }
    }

    fn clone_from(&mut self, source: &Self) {
        match (self, source) {
            (Self::Number(raw), Self::Number(new)) => *raw = *new,
            (Self::List(items), Self::List(new)) => items.clone_from(new),
            (Self::Packed { bytes, skew }, Self::Packed { bytes: new, skew: new_skew }) => {
                bytes.clone_from(new);
                *skew = *new_skew;
            }
            (Self::Choice(choice, value), Self::Choice(new_choice, new)) => {
                *choice = *new_choice;
                value.clone_from(new);
            }
            (this, _) => *this = source.clone(),
        }
    }
}

impl Clone for Call {
    fn clone(&self) -> Self {
        Self { arguments: self.arguments.clone(), ..*self }
    }

    fn clone_from(&mut self, source: &Self) {
        (self.function, self.instance) = (source.function, source.instance);
        self.arguments.clone_from(&source.arguments);
    }
}

impl Clone for Test {
    fn clone(&self) -> Self {
        Self { settings: self.settings.clone(), calls: self.calls.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.settings.clone_from(&source.settings);
        self.calls.clone_from(&source.calls);
    }
}
