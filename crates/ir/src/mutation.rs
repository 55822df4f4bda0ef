//! What a mutant computes, for running it and for proving that it changes nothing.
//!
//! Each point that can be mutated is a call of a function whose name starts with [`MUTATION_POINT`]:
//! `(point, original value, left, right)`. Unless a mutant is on, the original value is used.

use casewright_model::SiteId;

use crate::{Binary, Function, Module, Op, Register, mask, signed};

pub const MUTATION_POINT: &str = "casewright.mutate.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mutation {
    pub point: u32,
    /// The width of the point's left and right values.
    pub bits: u8,
    pub change: Change,
}

/// What takes the place of the original value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// The operator, with the left or the right value replaced if a number is given for it.
    Apply(Binary, [Option<u64>; 2]),
    /// The left value, or the right.
    Side(usize),
    Constant(u64),
    /// The original, except that this one value becomes the other.
    Remap {
        from: u64,
        to: u64,
    },
    /// A function that does nothing. What is given for it is up to whoever runs the code.
    Skip,
}

impl Mutation {
    /// Nothing if the processor would trap, or the change is [`Change::Skip`].
    #[inline]
    pub fn apply(&self, original: u64, sides: [u64; 2]) -> Option<u64> {
        match self.change {
            Change::Apply(op, numbers) => {
                let [a, mut b] = [0, 1].map(|at| u128::from(numbers[at].unwrap_or(sides[at])));
                let is_signed = matches!(op, Binary::SignedDiv | Binary::SignedRem);
                let overflows = is_signed && signed(b, self.bits) == -1 && a == 1 << (self.bits - 1);
                if op.is_division() && (b == 0 || overflows) {
                    return None;
                }
                if op.is_shift() {
                    b %= u128::from(self.bits);
                }
                Some(op.apply(a, b, self.bits) as u64)
            }
            Change::Side(side) => Some(sides[side]),
            Change::Constant(value) => Some(value),
            Change::Remap { from, to } => Some(if original == from { to } else { original }),
            Change::Skip => None,
        }
    }
}

/// Adds instructions to the end of a block's body.
struct Appender<'a> {
    function: &'a mut Function,
    body: &'a mut Vec<Register>,
}

impl Appender<'_> {
    fn emit(&mut self, op: Op, bits: u8) -> Register {
        let register = self.function.add(op, bits);
        self.body.push(register);
        register
    }

    fn number(&mut self, raw: u64, bits: u8) -> Register {
        self.function.add(Op::Constant(u128::from(raw) & mask(bits)), bits)
    }

    fn binary(&mut self, op: Binary, a: Register, b: Register) -> Register {
        self.emit(Op::Binary(op, a, b), op.result_bits(self.function[a].bits))
    }

    /// One bit, which is set whenever [`Mutation::apply`] gives anything but the original.
    fn differs(&mut self, mutation: &Mutation, original: Register, sides: [Register; 2]) -> Register {
        let (bits, own_bits) = (mutation.bits, self.function[original].bits);
        let value = match mutation.change {
            Change::Apply(op, numbers) => {
                let [a, b] = [0, 1].map(|at| numbers[at].map_or(sides[at], |raw| self.number(raw, bits)));
                let limit = if op.is_shift() { 0..u128::from(bits) } else { 1..mask(bits) };
                let is_tame = self.function.constant(b).is_some_and(|raw| limit.contains(&raw));
                if (op.is_shift() || op.is_division()) && !is_tame {
                    return self.number(1, 1);
                }
                self.binary(op, a, b)
            }
            Change::Side(side) => sides[side],
            Change::Constant(raw) => self.number(raw, own_bits),
            Change::Remap { from, .. } => {
                let from = self.number(from, own_bits);
                return self.binary(Binary::EQUAL, original, from);
            }
            Change::Skip => return self.number(1, 1),
        };
        self.binary(Binary::UNEQUAL, value, original)
    }
}

impl Module {
    /// The module without its mutation points, and with a probe for each of these mutants that says
    /// yes if it would change a value. The mutants are in order of point.
    pub fn probing(&self, mutants: &[(SiteId, Mutation)]) -> Self {
        let mut module = self.clone();
        let is_point: Vec<bool> =
            self.functions.iter().map(|function| function.name.starts_with(MUTATION_POINT)).collect();
        for function in &mut module.functions {
            for block in 0..function.blocks.len() {
                let mut body = Vec::new();
                for register in std::mem::take(&mut function.blocks[block].body) {
                    let arguments = match &function[register].op {
                        Op::Call { target, arguments, .. }
                            if function.callee(*target).is_some_and(|it| is_point[it]) =>
                        {
                            arguments.clone()
                        }
                        _ => {
                            body.push(register);
                            continue;
                        }
                    };
                    function.instructions[register.index()].op = Op::Constant(0);
                    let point = function.constant(arguments[0]).unwrap_or(0) as u32;
                    let first = mutants.partition_point(|(_, mutation)| mutation.point < point);
                    let mut appender = Appender { function, body: &mut body };
                    for (site, mutation) in mutants[first..].iter().take_while(|it| it.1.point == point) {
                        let differs = appender.differs(mutation, arguments[1], [arguments[2], arguments[3]]);
                        appender.emit(Op::Probe(*site, differs), 0);
                    }
                }
                function.blocks[block].body = body;
            }
        }
        module
    }
}
