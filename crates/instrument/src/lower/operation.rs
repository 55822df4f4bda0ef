//! Instructions that compute a value or touch memory.

use casewright_ir::{Binary, Op, Reading, Register, Relation, Unary, mask};

use super::function::Lowering;
use crate::llvm::{IntPredicate, Opcode, TypeKind, Value};

const BINARY: [(Opcode, Binary); 17] = [
    (Opcode::ADD, Binary::Add),
    (Opcode::SUB, Binary::Sub),
    (Opcode::MUL, Binary::Mul),
    (Opcode::UDIV, Binary::UnsignedDiv),
    (Opcode::SDIV, Binary::SignedDiv),
    (Opcode::UREM, Binary::UnsignedRem),
    (Opcode::SREM, Binary::SignedRem),
    (Opcode::AND, Binary::And),
    (Opcode::OR, Binary::Or),
    (Opcode::XOR, Binary::Xor),
    (Opcode::SHL, Binary::ShiftLeft),
    (Opcode::LSHR, Binary::ShiftRight),
    (Opcode::ASHR, Binary::SignedShiftRight),
    (Opcode::FADD, Binary::FloatAdd),
    (Opcode::FSUB, Binary::FloatSub),
    (Opcode::FMUL, Binary::FloatMul),
    (Opcode::FDIV, Binary::FloatDiv),
];

const CONVERSIONS: [(Opcode, Unary); 7] = [
    (Opcode::SEXT, Unary::SignExtend),
    (Opcode::FP_TO_SI, Unary::FloatToSigned),
    (Opcode::FP_TO_UI, Unary::FloatToUnsigned),
    (Opcode::SI_TO_FP, Unary::SignedToFloat),
    (Opcode::UI_TO_FP, Unary::UnsignedToFloat),
    (Opcode::FP_TRUNC, Unary::FloatToFloat),
    (Opcode::FP_EXT, Unary::FloatToFloat),
];

fn comparison(predicate: IntPredicate) -> Binary {
    const ORDERS: [Relation; 4] = [Relation::GREATER, Relation::AT_LEAST, Relation::LESS, Relation::AT_MOST];
    match predicate {
        IntPredicate::EQ => Binary::EQUAL,
        IntPredicate::NE => Binary::UNEQUAL,
        IntPredicate(code) => {
            let reading = if code < IntPredicate::SGT.0 { Reading::Unsigned } else { Reading::Signed };
            Binary::Compare(reading, ORDERS[(code - IntPredicate::UGT.0) as usize % 4])
        }
    }
}

/// The operator of a comparison or of plain arithmetic.
pub fn operator_of(instruction: Value) -> Option<Binary> {
    match instruction.opcode() {
        Opcode::ICMP => Some(comparison(instruction.int_predicate())),
        Opcode::FCMP => Some(Binary::Compare(Reading::Float, Relation(instruction.float_predicate() as u8))),
        opcode => BINARY.iter().find(|it| it.0 == opcode).map(|it| it.1),
    }
}

impl Lowering<'_> {
    pub fn binary(&mut self, op: Binary, a: Register, b: Register) -> Register {
        self.emit(Op::Binary(op, a, b), op.result_bits(self.function[a].bits))
    }

    pub fn with_number(&mut self, op: Binary, a: Register, raw: u128) -> Register {
        let b = self.number(raw, self.function[a].bits);
        self.binary(op, a, b)
    }

    /// Truncates, or extends with `extension`.
    pub fn resize(&mut self, a: Register, bits: u8, extension: Unary) -> Register {
        match self.function[a].bits {
            from if from == bits => a,
            from => self.emit(Op::Unary(if from > bits { Unary::Truncate } else { extension }, a), bits),
        }
    }

    pub fn operation(&mut self, instruction: Value, bits: u8) -> Register {
        let volatile = || instruction.is_volatile() || instruction.is_atomic();
        match instruction.opcode() {
            Opcode::LOAD if bits > 0 => {
                let address = self.operand(instruction.operand(0));
                self.emit(Op::Load { address, volatile: volatile() }, bits)
            }
            Opcode::STORE if self.scope.bits(instruction.operand(0).ty()) > 0 => {
                let [value, address] = [0, 1].map(|at| self.operand(instruction.operand(at)));
                self.emit(Op::Store { address, value, volatile: volatile() }, 0)
            }
            Opcode::STORE | Opcode::FENCE | Opcode::CMPXCHG | Opcode::ATOMIC_RMW | Opcode::CALL_BR => {
                self.unknown_effect(instruction, bits)
            }
            Opcode::EXTRACT_VALUE if let Some(part) = self.part_of_checked_arithmetic(instruction) => part,
            _ => {
                let operands = self.operands(instruction);
                let fits = bits > 0 && operands.iter().all(|&operand| self.function[operand].bits > 0);
                let known = if fits { self.pure(instruction, &operands, bits) } else { None };
                known.unwrap_or_else(|| self.emit(Op::Unknown(operands), bits))
            }
        }
    }

    fn pure(&mut self, instruction: Value, operands: &[Register], bits: u8) -> Option<Register> {
        let (opcode, a) = (instruction.opcode(), *operands.first()?);
        Some(match opcode {
            Opcode::BIT_CAST | Opcode::FREEZE => a,
            Opcode::EXTRACT_VALUE
            | Opcode::INSERT_VALUE
            | Opcode::EXTRACT_ELEMENT
            | Opcode::INSERT_ELEMENT => self.member(instruction, operands, bits)?,
            Opcode::SELECT if self.function[a].bits == 1 => {
                self.emit(Op::Select(a, operands[1], operands[2]), bits)
            }
            _ if instruction.operands().any(|operand| operand.ty().kind() == TypeKind::VECTOR) => {
                return None;
            }
            Opcode::ALLOCA => {
                let size = u128::from(self.scope.module.size_of(instruction.allocated_type()));
                let size = match self.function.constant(a) {
                    Some(count) => self.number(size.wrapping_mul(count), 64),
                    None => self.scaled(a, Unary::ZeroExtend, size),
                };
                self.emit(Op::Allocate(size), 64)
            }
            Opcode::GEP => self.element_address(instruction, a),
            Opcode::TRUNC | Opcode::ZEXT | Opcode::PTR_TO_INT | Opcode::INT_TO_PTR => {
                self.resize(a, bits, Unary::ZeroExtend)
            }
            Opcode::FNEG => self.with_number(Binary::Xor, a, 1 << (bits - 1)),
            _ if let Some(op) = operator_of(instruction) => self.binary(op, a, operands[1]),
            _ => self.emit(Op::Unary(CONVERSIONS.iter().find(|it| it.0 == opcode)?.1, a), bits),
        })
    }

    fn scaled(&mut self, index: Register, extension: Unary, stride: u128) -> Register {
        let index = self.resize(index, 64, extension);
        if stride == 1 { index } else { self.with_number(Binary::Mul, index, stride) }
    }

    fn element_address(&mut self, gep: Value, mut address: Register) -> Register {
        let (fixed, varying) = self.scope.offsets(gep);
        for (index, stride) in varying {
            let index = self.operand(index);
            let offset = self.scaled(index, Unary::SignExtend, stride.into());
            address = self.emit(Op::Offset(address, offset), 64);
        }
        let offset = self.number(fixed.into(), 64);
        if fixed == 0 { address } else { self.emit(Op::Offset(address, offset), 64) }
    }

    /// Reads or replaces a member of a small struct or vector.
    fn member(&mut self, instruction: Value, operands: &[Register], bits: u8) -> Option<Register> {
        let opcode = instruction.opcode();
        let indices: Vec<u64> = match opcode {
            Opcode::EXTRACT_VALUE | Opcode::INSERT_VALUE => {
                instruction.indices().into_iter().map(u64::from).collect()
            }
            _ => vec![self.function.constant(*operands.last()?).filter(|&index| index < 16)? as u64],
        };
        let (offset, _) = indices.iter().fold((0, instruction.operand(0).ty()), |(sum, ty), &index| {
            let (offset, inner) = self.scope.member(ty, index);
            (sum + offset, inner)
        });
        let shift =
            Some(u128::from(offset) * 8).filter(|&shift| shift < self.function[operands[0]].bits.into())?;
        if matches!(opcode, Opcode::EXTRACT_VALUE | Opcode::EXTRACT_ELEMENT) {
            let shifted = self.with_number(Binary::ShiftRight, operands[0], shift);
            return Some(self.resize(shifted, bits, Unary::ZeroExtend));
        }
        let rest =
            self.with_number(Binary::And, operands[0], !(mask(self.function[operands[1]].bits) << shift));
        let part = self.resize(operands[1], bits, Unary::ZeroExtend);
        let part = self.with_number(Binary::ShiftLeft, part, shift);
        Some(self.binary(Binary::Or, rest, part))
    }
}
