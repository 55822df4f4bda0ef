//! One C file as plain data: what is left of it once libclang is gone.

use std::collections::BTreeSet;

use casewright_model::{Number, SourceFile};

use crate::names::Words;

/// A file that has been read, ready for [`analyse`](crate::analyse).
#[derive(Debug, Default)]
pub struct Parsed {
    pub(crate) source: SourceFile,
    pub(crate) types: Vec<TypeData>,
    pub(crate) records: Vec<Record>,
    pub(crate) functions: Vec<Declaration>,
    pub(crate) variables: Vec<Variable>,
    /// Macros and file-scope names.
    pub(crate) names: BTreeSet<String>,
    pub(crate) macros: BTreeSet<String>,
}

/// An index into a file's types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ty(pub u32);

#[derive(Clone, Debug, Default)]
pub struct TypeData {
    /// Without outer qualifiers; empty if it cannot be written.
    pub spelling: String,
    pub size: usize,
    pub align: usize,
    pub is_const: bool,
    pub is_volatile: bool,
    pub kind: Kind,
}

#[derive(Clone, Debug, Default)]
pub enum Kind {
    Void,
    Number(Numeric),
    Pointer(Ty),
    /// With no count if it is flexible or variable.
    Array(Ty, Option<usize>),
    Record(usize),
    Function(Signature),
    #[default]
    Other,
}

#[derive(Clone, Debug)]
pub struct Numeric {
    pub number: Number,
    pub character: bool,
    /// The same type in C's own words.
    pub builtin: String,
    pub enumerators: Vec<(String, i128)>,
}

#[derive(Clone, Debug)]
pub struct Signature {
    pub result: Ty,
    pub parameters: Vec<Ty>,
    pub variadic: bool,
}

#[derive(Debug, Default)]
pub struct Record {
    /// The same in every file that declares it.
    pub key: String,
    /// How a test names it; empty if it cannot.
    pub spelling: String,
    pub ty: Ty,
    pub is_union: bool,
    pub complete: bool,
    pub members: Vec<Member>,
}

impl Record {
    /// What a hint may call it.
    pub fn names(&self) -> [&str; 2] {
        [self.key.trim_start_matches("struct ").trim_start_matches("union "), &self.spelling]
    }
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    pub ty: Ty,
    pub bit_offset: usize,
    pub bit_width: Option<u8>,
}

/// A function, with all its declarations in the file merged.
#[derive(Debug, Default)]
pub struct Declaration {
    pub name: String,
    pub symbol: String,
    pub ty: Ty,
    pub parameters: Vec<Parameter>,
    pub line: u32,
    pub external: bool,
    pub in_main_file: bool,
    pub in_system_header: bool,
    /// The name, without folders, of the file that declares it first.
    pub header: String,
    /// The functions that, by its comment, must not have been called before it.
    pub must_precede: Vec<String>,
    /// Those that must have been.
    pub must_follow: Vec<String>,
    /// Declared at file scope, so code that follows the file can name it.
    pub at_file_scope: bool,
    pub inline: bool,
    /// A C99 inline definition, which gives the linker nothing.
    pub inline_only: bool,
    pub never_returns: bool,
    /// Declared `const` or `pure`, so a compiler may merge, move or drop its calls.
    pub pure: bool,
    /// An attribute keeps it out of a shared library's exports.
    pub hidden: bool,
    /// Another file's definition takes the place of this one.
    pub weak: bool,
    /// Has a body here, or is an alias. The bodies of the system's inline functions are not read.
    pub defined: bool,
    pub body: Option<Body>,
}

impl Declaration {
    /// Whether it is meant for its library's other files, and not for users.
    pub fn is_private(&self) -> bool {
        let header = self.header.strip_suffix(".h").map(Words::of).unwrap_or_default();
        self.external && self.defined && (self.hidden || header.has("private priv internal internals impl"))
    }
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    /// Arrays and functions have become pointers.
    pub ty: Ty,
    pub declared: Declared,
}

/// What a parameter's declaration says of its size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Declared {
    #[default]
    Nothing,
    /// Only that it is an array.
    Array,
    Count(usize),
    /// The parameters that are its dimensions.
    Dimensions(Vec<usize>),
    /// Those that are the dimensions of each of its rows, of which there may be any number.
    Rows(Vec<usize>),
}

#[derive(Debug)]
pub struct Body {
    /// The names of the parameters, and then of the other automatic variables.
    pub locals: Vec<String>,
    pub statements: Vec<Node>,
}

/// A variable with static storage.
#[derive(Debug, Default)]
pub struct Variable {
    pub name: String,
    pub symbol: String,
    pub ty: Ty,
    pub external: bool,
    pub defined: bool,
    pub at_file_scope: bool,
    pub in_system_header: bool,
    pub thread_local: bool,
    /// Kept only if it can hold addresses.
    pub initialiser: Option<Node>,
}

/// An expression or a statement, without parentheses and without conversions among numbers.
#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub ty: Ty,
    pub children: Vec<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Constant(i64),
    Local(usize),
    Variable(usize),
    Function(usize),
    /// Of the only child, which is a record or points to one. In a `List`, the child is the value.
    Member {
        record: u32,
        index: u32,
    },
    Index,
    Dereference,
    AddressOf,
    Not,
    /// `++` or `--`.
    Step,
    Binary(Binary),
    Assign,
    /// `+=` and its kin.
    Update(Binary),
    Conditional,
    Cast,
    /// The callee, then the arguments.
    Call {
        line: u32,
    },
    VaArg,
    /// An initialiser in braces.
    List,
    /// A declaration: an assignment for each initialiser.
    Declare,
    /// The condition, then the branches.
    If,
    Switch,
    /// Its conditions are wrapped in `Test`.
    Loop,
    Test,
    Return,
    Assembly,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    Less,
    Greater,
    AtMost,
    AtLeast,
    Equal,
    Unequal,
    /// `&&` or `||`.
    Logical,
    Comma,
    Other,
}

impl Node {
    pub fn without_casts(&self) -> &Self {
        if self.op == Op::Cast { self.children[0].without_casts() } else { self }
    }

    pub fn constant(&self) -> Option<i64> {
        if let Op::Constant(value) = self.without_casts().op { Some(value) } else { None }
    }

    /// Calls `visit` on this node and all below it, in the source's order.
    pub fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.children.iter().for_each(|child| child.each(visit));
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.children.iter().any(|child| child.any(test))
    }

    /// The index of the function, if this is a direct call.
    pub fn callee(&self) -> Option<usize> {
        match (self.op, self.children.first()?.without_casts().op) {
            (Op::Call { .. }, Op::Function(function)) => Some(function),
            _ => None,
        }
    }
}

impl Parsed {
    /// The file and the flags that it was read with.
    pub fn source(&self) -> &SourceFile {
        &self.source
    }

    pub(crate) fn ty(&self, ty: Ty) -> CType<'_> {
        CType { file: self, ty }
    }
}

/// A type together with the file that it belongs to.
#[derive(Clone, Copy)]
pub struct CType<'a> {
    pub file: &'a Parsed,
    pub ty: Ty,
}

impl<'a> CType<'a> {
    pub fn data(self) -> &'a TypeData {
        &self.file.types[self.ty.0 as usize]
    }

    pub fn kind(self) -> &'a Kind {
        &self.data().kind
    }

    pub fn is_void(self) -> bool {
        matches!(self.kind(), Kind::Void)
    }

    pub fn is_array(self) -> bool {
        matches!(self.kind(), Kind::Array(..))
    }

    pub fn pointee(self) -> Option<Self> {
        if let Kind::Pointer(to) = self.kind() { Some(self.file.ty(*to)) } else { None }
    }

    /// What a pointer points to, or an array holds.
    pub fn element(self) -> Option<Self> {
        if let Kind::Pointer(of) | Kind::Array(of, _) = self.kind() { Some(self.file.ty(*of)) } else { None }
    }

    /// What is left when every dimension is taken off an array.
    pub fn innermost(self) -> Self {
        if let Kind::Array(of, _) = self.kind() { self.file.ty(*of).innermost() } else { self }
    }

    pub fn numeric(self) -> Option<&'a Numeric> {
        if let Kind::Number(numeric) = self.kind() { Some(numeric) } else { None }
    }

    pub fn record(self) -> Option<&'a Record> {
        if let Kind::Record(index) = self.kind() { Some(&self.file.records[*index]) } else { None }
    }

    pub fn pointed_record(self) -> Option<&'a Record> {
        self.pointee()?.record()
    }

    pub fn signature(self) -> Option<&'a Signature> {
        if let Kind::Function(signature) = self.kind() { Some(signature) } else { None }
    }

    pub fn is_function_pointer(self) -> bool {
        self.pointee().is_some_and(|to| to.signature().is_some())
    }

    pub fn is_void_pointer(self) -> bool {
        self.pointee().is_some_and(Self::is_void)
    }

    pub fn is_bool(self) -> bool {
        self.numeric().is_some_and(|numeric| numeric.number == Number::BOOL)
    }

    pub fn is_character(self) -> bool {
        self.numeric().is_some_and(|numeric| numeric.character)
    }

    pub fn is_integer(self) -> bool {
        self.numeric().is_some_and(|numeric| !numeric.number.is_float())
    }

    pub fn is_signed(self) -> bool {
        self.numeric().is_some_and(|numeric| matches!(numeric.number, Number::Int { signed: true, .. }))
    }

    /// An integer that could count something: no boolean, character or enumeration.
    pub fn is_quantity(self) -> bool {
        let plain = |numeric: &Numeric| !numeric.character && numeric.enumerators.is_empty();
        self.is_integer() && !self.is_bool() && self.numeric().is_some_and(plain)
    }

    /// `void` or a type of one byte: what raw memory is made of.
    pub fn is_byte(self) -> bool {
        self.is_void() || (self.is_integer() && self.data().size == 1 && !self.is_bool())
    }

    pub fn is_const(self) -> bool {
        self.data().is_const || self.innermost().data().is_const
    }

    pub fn is_volatile(self) -> bool {
        self.data().is_volatile || self.innermost().data().is_volatile
    }

    pub fn is_file(self) -> bool {
        self.record().is_some_and(|record| record.key == "struct _IO_FILE")
    }

    pub fn is_stream(self) -> bool {
        self.pointee().is_some_and(Self::is_file)
    }

    pub fn is_va_list(self) -> bool {
        self.element().and_then(Self::record).is_some_and(|record| record.key.ends_with("__va_list_tag"))
    }

    /// Whether the two are one type to the compiler, outer qualifiers aside.
    pub fn same_as(self, other: Self) -> bool {
        let same = |one: &Ty, two: &Ty| self.file.ty(*one).same_as(other.file.ty(*two));
        match (self.kind(), other.kind()) {
            (Kind::Void, Kind::Void) => true,
            (Kind::Number(one), Kind::Number(two)) => one.builtin == two.builtin,
            (Kind::Pointer(one), Kind::Pointer(two)) => {
                same(one, two) && self.file.ty(*one).data().is_const == other.file.ty(*two).data().is_const
            }
            (Kind::Array(one, count), Kind::Array(two, other_count)) => {
                count == other_count && same(one, two)
            }
            (Kind::Record(one), Kind::Record(two)) => {
                self.file.records[*one].key == other.file.records[*two].key
            }
            (Kind::Function(one), Kind::Function(two)) => {
                same(&one.result, &two.result)
                    && (one.variadic, one.parameters.len()) == (two.variadic, two.parameters.len())
                    && one.parameters.iter().zip(&two.parameters).all(|(one, two)| same(one, two))
            }
            _ => false,
        }
    }

    /// The spelling with its `const` and `volatile`, placed so that it suits any named type.
    pub fn qualified_spelling(self) -> String {
        let TypeData { spelling, is_const, is_volatile, .. } = self.data();
        let qualifiers = [if *is_const { "const " } else { "" }, if *is_volatile { "volatile " } else { "" }];
        if spelling.ends_with('*') {
            format!("{spelling}{}", qualifiers.concat()).trim_end().to_owned()
        } else {
            format!("{}{spelling}", qualifiers.concat())
        }
    }
}
