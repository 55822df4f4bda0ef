//! The layout of the program's types.

use serde::{Deserialize, Serialize};

use crate::{Number, TypeId};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type {
    /// As the source writes it, without outer qualifiers: `uint8_t`, `const char *`, `int (*)(int)`.
    /// Empty where it cannot be written, as for an unnamed struct.
    pub spelling: String,
    /// In bytes; zero if unknown.
    pub size: usize,
    pub align: usize,
    pub kind: TypeKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TypeKind {
    Void,
    Number {
        number: Number,
        /// Plain `char`, whose values are text.
        character: bool,
        enumerators: Vec<(String, i128)>,
    },
    Pointer {
        to: TypeId,
        to_const: bool,
    },
    /// The count is zero for a flexible or variable array.
    Array {
        of: TypeId,
        count: usize,
    },
    Struct(Vec<Field>),
    Union(Vec<Field>),
    Function,
    /// Incomplete, or of a kind whose inside we do not look at.
    Opaque,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// Empty for an anonymous struct or union. Unnamed bit-fields are left out.
    pub name: String,
    pub ty: TypeId,
    pub bit_offset: usize,
    pub bit_width: Option<u8>,
}

impl Type {
    #[inline]
    pub fn fields(&self) -> &[Field] {
        match &self.kind {
            TypeKind::Struct(fields) | TypeKind::Union(fields) => fields,
            _ => &[],
        }
    }

    #[inline]
    pub fn number(&self) -> Option<Number> {
        match self.kind {
            TypeKind::Number { number, .. } => Some(number),
            _ => None,
        }
    }

    #[inline]
    pub fn pointee(&self) -> Option<TypeId> {
        match self.kind {
            TypeKind::Pointer { to, .. } => Some(to),
            _ => None,
        }
    }

    pub fn enumerators(&self) -> &[(String, i128)] {
        match &self.kind {
            TypeKind::Number { enumerators, .. } => enumerators,
            _ => &[],
        }
    }
}
