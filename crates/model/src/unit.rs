//! One file under test as its callers and its surroundings see it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Field, FunctionId, GlobalId, ResourceId, Shape, ShapeId, SourceId, StubId, Type, TypeId};

/// What clang calls the thunk, which it reads from a pipe.
pub const THUNK_FILE: &str = "<stdin>";
/// What a file's own `main` is compiled as. Its routine is still called `main`.
pub const RENAMED_MAIN: &str = "casewright_main";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    /// The file under test, then those linked to it.
    pub files: Vec<SourceFile>,
    pub types: Vec<Type>,
    pub shapes: Vec<Shape>,
    pub functions: Vec<Function>,
    pub resources: Vec<Resource>,
    pub stubs: Vec<Stub>,
    pub callees: Vec<Callee>,
    pub globals: Vec<Global>,
    pub sources: Vec<Source>,
    /// Only the functions that the user named, and their callees, have goals.
    pub entries_named: bool,
    /// Functions of the file that get no test of their own, each with the reason.
    pub skipped: Vec<(String, String)>,
    /// C99 inline functions with no external definition: whatever includes the file must
    /// redeclare each as `extern`, or calls to it will not link.
    pub inline_only: Vec<String>,
    /// Functions that share their name with a macro.
    pub behind_macros: BTreeSet<String>,
    /// Macros and file-scope names, which a test's own names must avoid.
    pub taken_names: BTreeSet<String>,
    /// C that must come before the source, wherever it is compiled.
    pub prologue: String,
    /// The build is for a processor whose `long` or pointers are not the host's.
    pub has_other_widths: bool,
    /// What the user should know about the whole run.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceFile {
    /// Absolute, as is every path in the flags.
    pub path: PathBuf,
    /// One word each, without optimisation, warning, output or dependency flags.
    pub flags: Vec<String>,
}

/// One way of calling a function. With forced state, a name may have a second entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Function {
    /// The name after macro expansion; a file's own `main` is called `main` here.
    pub name: String,
    pub line: u32,
    /// A record whose type is the frame that the function's thunk takes: one field a parameter.
    pub arguments: ShapeId,
    pub result: TypeId,
    /// The result is a new object, unless it is null.
    pub returns_new: Option<ResourceId>,
    /// How the result tells that an argument with the role `Makes` came alive. A handle must also
    /// not be null.
    pub success: Success,
    /// Under test, as opposed to only setting up or tearing down.
    pub entry: bool,
    /// Fills private state by hand, or calls a static or a module's helper directly: what it crashes is
    /// no finding.
    pub forced: bool,
    /// Sets up the module's statics: a fault that calling it first avoids is no finding.
    pub prepares: bool,
    /// Defined in one of the files that are linked to the file under test.
    pub foreign: bool,
    pub manner: Manner,
    /// The parts of the world that it can notice.
    pub sources: Vec<SourceId>,
    /// Functions whose earlier calls can change what it does, through objects or statics.
    pub affected_by: Vec<FunctionId>,
    /// Functions that it must not follow on one object, as its comment says.
    pub must_precede: Vec<FunctionId>,
    /// Functions that are to be called before it, as a comment says.
    pub must_follow: Vec<FunctionId>,
    /// Its results may depend on the maths library, whose last digits differ between systems.
    pub uses_libm: bool,
    /// Lines of the assertions at its entry. A test that fails one is the caller's mistake.
    pub precondition_lines: Vec<u32>,
    /// What was inferred about its callers, in words, for the report.
    pub assumptions: Vec<String>,
}

/// What a function's name says that it does to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Manner {
    Unknown,
    Sets,
    Resets,
    /// Ends its use, whether or not it is the one that destroys it.
    Retires,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Success {
    Always,
    Zero,
    NotZero,
}

/// A type whose objects only the module's own calls may make and change.
///
/// Each instance is one zeroed variable of type `ty`. A slot gets the variable's address if its
/// form says `by_address`, and otherwise the variable's value, which is then a pointer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resource {
    /// A good name for the variable.
    pub name: String,
    pub ty: TypeId,
    /// With no makers, an instance is alive from the start.
    pub makers: Vec<FunctionId>,
    pub destroyers: Vec<FunctionId>,
    /// An overlay on the variable: the members that callers set themselves.
    pub public: Option<ShapeId>,
}

/// A function that answers from the test's script.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stub {
    pub name: String,
    /// What the linker calls it, which headers may have changed.
    pub symbol: String,
    pub origin: StubOrigin,
    /// The line that holds the name in a replaced function's definition.
    pub defined_on: Option<u32>,
    /// Only names and types matter. Where the file under test does not declare the function, the
    /// types are built-in ones that are passed the same way.
    pub parameters: Vec<Field>,
    pub variadic: bool,
    /// A compiler may merge or drop its calls, so they are not checked, and all get one answer.
    pub pure: bool,
    pub result: TypeId,
    /// A record with one member for each of `effects`.
    pub answer: ShapeId,
    pub effects: Vec<Effect>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StubOrigin {
    /// Declared, and defined nowhere.
    Undefined,
    /// The system's, and replaced because it would touch the world.
    System,
    /// Defined in one of the unit's files, and replaced at the user's wish.
    Replaced,
    /// Ours, passed as a function pointer.
    Callback,
}

/// What a stub does with one member of its answer. Nothing is written through a null pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    /// Returns it; a number is first lowered to the parameter `at_most`, if it is above that.
    Return { at_most: Option<usize> },
    /// Returns this parameter if the member, a boolean, is false, and null otherwise.
    ReturnParameter { parameter: usize },
    /// Stores it where this parameter points.
    Store { parameter: usize },
    /// Copies its bytes to where this parameter points, but no more than the parameter `limit` says.
    Fill { parameter: usize, limit: usize, padding: Padding },
    /// Sets `errno` to it, unless it is zero.
    Errno,
    /// Never returns: ends the test as `exit` with this status would.
    Exit,
}

/// A stub like `read` delivers all that its result claims. Zeros make up what the script leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Padding {
    None,
    UpToResult,
    /// Likewise, and up to the limit for a result of zero, which may mean success.
    UpToResultOrLimit,
}

impl Padding {
    /// How many bytes are delivered at the least.
    pub fn count(self, result: i128, limit: usize) -> usize {
        match self {
            Self::None => 0,
            Self::UpToResultOrLimit if result == 0 => limit,
            _ => result.clamp(0, limit as i128) as usize,
        }
    }
}

/// A function that a test may pass by pointer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Callee {
    Existing {
        name: String,
    },
    Stub(StubId),
    /// A small well-behaved function of ours, such as a comparator, with its source text.
    Helper {
        name: String,
        definition: String,
    },
}

/// A writable variable with external linkage.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Global {
    pub name: String,
    pub ty: TypeId,
    /// Defined nowhere, so the tests define it.
    pub undefined: bool,
    /// Declared in the file under test. Otherwise `ty` is spelled in built-in types.
    pub visible: bool,
    /// Declared `const` or `volatile`: these words, each followed by a space.
    pub qualifiers: String,
}

/// A part of the world that a test may set.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub kind: SourceKind,
    pub shape: ShapeId,
}

/// The C library's functions that a test can make fail for want of memory.
pub const ALLOCATORS: [&str; 10] = [
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "aligned_alloc",
    "memalign",
    "valloc",
    "posix_memalign",
    "strdup",
    "strndup",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SourceKind {
    /// The variable's whole value.
    Global(GlobalId),
    /// An array of `Free` extent: the answers in turn, the last one repeating. With none, the stub
    /// gives the simplest value of its `answer`.
    Stub(StubId),
    /// A number: that call of one of the [`ALLOCATORS`] fails, counting from 1. Zero means none.
    FailingAllocation,
    /// An array of `Free` extent, of 32-bit numbers: what volatile reads at fixed addresses give,
    /// in turn, the last one repeating. With none they give zero.
    Registers,
    /// A stream. It is empty unless set.
    StandardInput,
}

impl Unit {
    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> + use<> {
        (0..self.functions.len()).map(FunctionId::new)
    }

    pub fn entries(&self) -> impl Iterator<Item = FunctionId> {
        self.function_ids().filter(|&id| self.functions[id].entry)
    }

    #[inline]
    pub fn type_of(&self, shape: ShapeId) -> &Type {
        &self.types[self.shapes[shape].ty]
    }

    /// The parameters' names, types and places in the frame.
    pub fn parameters(&self, function: FunctionId) -> &[Field] {
        self.type_of(self.functions[function].arguments).fields()
    }
}
