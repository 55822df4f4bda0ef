//! The compact intermediate form: the compiled unit as plain data, with its sites marked.
//!
//! Functions are in SSA form. Every value is a string of 1 to 128 bits: an address has 64, a float
//! is its IEEE encoding, and a small struct or vector is its bytes as they lie in memory. What the
//! form cannot express becomes [`Op::Unknown`], or a call of it, so a reader that assumes nothing
//! about those two sees every behaviour of the compiled code.

mod arithmetic;
mod mutation;

pub use arithmetic::*;
use casewright_model::{RoutineId, SiteId};
pub use mutation::*;

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub functions: Vec<Function>,
    pub globals: Vec<Global>,
    /// By the unit's `FunctionId`: a function that takes the frame and the address for the result.
    pub thunks: Vec<Option<usize>>,
    /// Runs the unit's constructors, before anything else.
    pub constructor: Option<usize>,
    /// By the unit's `CalleeId`.
    pub callees: Vec<Option<Symbol>>,
    /// By the unit's `GlobalId`.
    pub inputs: Vec<Option<Symbol>>,
}

/// An index into [`Module::functions`] or [`Module::globals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    Function(usize),
    Global(usize),
}

/// Of a larger global, the initial contents are told only if they are all zero.
pub const MOST_INITIAL_BYTES: usize = 1 << 24;

#[derive(Clone, Debug, Default)]
pub struct Global {
    pub name: String,
    pub size: usize,
    /// The start of its initial contents; the rest is zero.
    pub bytes: Vec<u8>,
    /// At each of these offsets, the symbol's address is added to the 8 bytes there.
    pub addresses: Vec<(usize, Symbol)>,
    /// `bytes` and `addresses` tell all of its initial contents.
    pub known: bool,
    pub constant: bool,
    /// Code outside the unit's files can name it.
    pub exported: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// A function without a body is the C library's, or one of LLVM's intrinsics (`llvm.*`).
    pub name: String,
    pub routine: Option<RoutineId>,
    pub exported: bool,
    /// The first registers are the parameters.
    pub parameters: usize,
    pub variadic: bool,
    /// By register. Parameters, constants and addresses belong to no block.
    pub instructions: Vec<Instruction>,
    /// The first is the entry, and nothing jumps to it. A library function has none.
    pub blocks: Vec<Block>,
}

/// An instruction, and the value that it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: Op,
    /// The width of the result; zero if there is none.
    pub bits: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Parameter,
    Constant(u128),
    Address(Symbol),
    /// Any value, perhaps computed from these. Changes nothing.
    Unknown(Vec<Register>),
    Unary(Unary, Register),
    Binary(Binary, Register, Register),
    /// An address, plus a number of bytes that keeps it within its object.
    Offset(Register, Register),
    Select(Register, Register, Register),
    /// The value for each block that control may come from. Phis come first in their block.
    Phi(Vec<(usize, Register)>),
    /// This many bytes, which live until the function returns.
    Allocate(Register),
    /// Atomic accesses count as volatile.
    Load {
        address: Register,
        volatile: bool,
    },
    Store {
        address: Register,
        value: Register,
        volatile: bool,
    },
    /// Bit `i` of `floats` is set if argument `i` travels in a floating-point register.
    Call {
        target: Register,
        arguments: Vec<Register>,
        floats: u64,
    },
    /// The site is reached, with this one-bit answer.
    Probe(SiteId, Register),
    /// Of `count` sites from `first` on, the one at `index` answers yes.
    Vector {
        first: SiteId,
        count: u32,
        index: Register,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub body: Vec<Register>,
    pub exit: Exit,
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    Jump(usize),
    Branch {
        condition: Register,
        yes: usize,
        no: usize,
    },
    Switch {
        value: Register,
        cases: Vec<(u128, usize)>,
        default: usize,
    },
    /// To any of these: a computed `goto`, or one in assembly.
    Any(Vec<usize>),
    Return(Option<Register>),
    /// The run ends here.
    #[default]
    Stop,
}

impl Register {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Index<Register> for Function {
    type Output = Instruction;
    fn index(&self, register: Register) -> &Instruction {
        &self.instructions[register.index()]
    }
}

impl Function {
    /// Adds an instruction that is in no block yet.
    pub fn add(&mut self, op: Op, bits: u8) -> Register {
        self.instructions.push(Instruction { op, bits });
        Register(self.instructions.len() as u32 - 1)
    }

    pub fn has_body(&self) -> bool {
        !self.blocks.is_empty()
    }

    pub fn constant(&self, register: Register) -> Option<u128> {
        if let Op::Constant(raw) = self[register].op { Some(raw) } else { None }
    }

    /// The function that a call of `target` is known to reach.
    pub fn callee(&self, target: Register) -> Option<usize> {
        if let Op::Address(Symbol::Function(callee)) = self[target].op { Some(callee) } else { None }
    }

    /// The symbol whose address the register is.
    pub fn symbol(&self, register: Register) -> Option<Symbol> {
        if let Op::Address(symbol) = self[register].op { Some(symbol) } else { None }
    }

    /// Every symbol that it names, perhaps more than once.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        (0..self.instructions.len() as u32).filter_map(|at| self.symbol(Register(at)))
    }

    /// The instructions of every block.
    pub fn body(&self) -> impl Iterator<Item = (Register, &Op)> {
        self.blocks.iter().flat_map(|block| &block.body).map(|&register| (register, &self[register].op))
    }
}

/// The same walk over an operation's operands, for shared and for mutable access.
macro_rules! visit_operands {
    ($op:expr, $visit:ident, $iter:ident) => {
        match $op {
            Op::Parameter | Op::Constant(_) | Op::Address(_) => {}
            Op::Unary(_, a)
            | Op::Allocate(a)
            | Op::Load { address: a, .. }
            | Op::Probe(_, a)
            | Op::Vector { index: a, .. } => $visit(a),
            Op::Binary(_, a, b) | Op::Offset(a, b) | Op::Store { address: a, value: b, .. } => {
                [a, b].into_iter().for_each($visit)
            }
            Op::Select(a, b, c) => [a, b, c].into_iter().for_each($visit),
            Op::Unknown(operands) => operands.$iter().for_each($visit),
            Op::Phi(incoming) => incoming.$iter().for_each(|(_, value)| $visit(value)),
            Op::Call { target, arguments, .. } => std::iter::once(target).chain(arguments).for_each($visit),
        }
    };
}

impl Op {
    pub fn for_each_operand(&self, mut visit: impl FnMut(&Register)) {
        visit_operands!(self, visit, iter)
    }

    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Register)) {
        visit_operands!(self, visit, iter_mut)
    }
}

impl Exit {
    /// The blocks that may follow, each once, in order of number.
    pub fn successors(&self) -> Vec<usize> {
        let mut found = self.targets();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// The blocks that it names, in the order that it names them.
    pub fn targets(&self) -> Vec<usize> {
        let mut found = Vec::new();
        self.clone().for_each_target(|&mut target| found.push(target));
        found
    }

    pub fn for_each_target(&mut self, mut visit: impl FnMut(&mut usize)) {
        match self {
            Self::Jump(target) => visit(target),
            Self::Branch { yes, no, .. } => [yes, no].into_iter().for_each(visit),
            Self::Switch { cases, default, .. } => {
                cases.iter_mut().map(|(_, target)| target).chain([default]).for_each(visit);
            }
            Self::Any(targets) => targets.iter_mut().for_each(visit),
            Self::Return(_) | Self::Stop => {}
        }
    }

    pub fn operand(&self) -> Option<Register> {
        match *self {
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(value),
            Self::Return(value) => value,
            _ => None,
        }
    }

    pub fn operand_mut(&mut self) -> Option<&mut Register> {
        match self {
            Self::Branch { condition: value, .. } | Self::Switch { value, .. } => Some(value),
            Self::Return(value) => value.as_mut(),
            _ => None,
        }
    }
}
