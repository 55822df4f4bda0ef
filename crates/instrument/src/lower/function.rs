//! One function's blocks, calls and markers.

use std::collections::BTreeSet;

use casewright_ir::{self as ir, Binary, Exit, Op, Register, Symbol};
use casewright_model::{Program, SiteId, SiteKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Scope;
use crate::llvm::{Block, Linkage, Opcode, TypeKind, Value, ValueKind};
use crate::marker::Marker;

pub struct Lowering<'a> {
    pub scope: &'a Scope<'a>,
    pub function: ir::Function,
    registers: FxHashMap<Value, Register>,
    numbers: FxHashMap<(u128, u8), Register>,
    blocks: FxHashMap<Block, usize>,
    /// The instructions of the block so far.
    body: Vec<Register>,
    /// The `Match` site of the next call.
    comparison: Option<SiteId>,
}

pub fn lower(scope: &Scope, source: Value) -> ir::Function {
    let function = ir::Function {
        name: source.name(),
        exported: !source.is_local(),
        variadic: source.value_type().is_variadic(),
        ..Default::default()
    };
    let Some(entry) = source.first_block() else { return function };
    let order = definitions_first(entry);
    let blocks = order.iter().enumerate().map(|(at, &block)| (block, at)).collect();
    let (registers, numbers, body, comparison) = Default::default();
    let mut lowering = Lowering { scope, function, registers, numbers, blocks, body, comparison };
    lowering.parameters(source);
    let mut phis = Vec::new();
    for block in order {
        for instruction in block.instructions() {
            let bits = scope.bits(instruction.ty());
            let result = match instruction.opcode() {
                Opcode::PHI => {
                    let phi = lowering.emit(Op::Phi(Vec::new()), bits);
                    phis.push((phi, instruction));
                    Some(phi)
                }
                Opcode::CALL => lowering.call(instruction, bits),
                Opcode::RET | Opcode::BR | Opcode::SWITCH | Opcode::UNREACHABLE | Opcode::INDIRECT_BR => None,
                _ => Some(lowering.operation(instruction, bits)),
            };
            lowering.registers.extend(result.map(|register| (instruction, register)));
        }
        let exit = lowering.exit(block.terminator());
        lowering.function.blocks.push(ir::Block { body: std::mem::take(&mut lowering.body), exit });
    }
    for (phi, source) in phis {
        lowering.complete_phi(phi, source);
    }
    lowering.function
}

/// The reachable blocks in reverse postorder, where only a phi uses a value before its definition.
fn definitions_first(entry: Block) -> Vec<Block> {
    let (mut order, mut seen, mut stack) = (Vec::new(), FxHashSet::from_iter([entry]), vec![(entry, 0)]);
    while let Some((block, next)) = stack.pop() {
        if next == block.terminator().successor_count() {
            order.push(block);
            continue;
        }
        stack.push((block, next + 1));
        let successor = block.terminator().successor(next);
        if seen.insert(successor) {
            stack.push((successor, 0));
        }
    }
    order.reverse();
    order
}

/// Gives each decision the `Vector` sites from its first up to the next decision's.
pub fn count_vectors(functions: &mut [ir::Function], program: &Program) {
    let vectors = functions.iter_mut().flat_map(|function| &mut function.instructions);
    let vectors: Vec<(SiteId, &mut u32)> = vectors
        .filter_map(|instruction| match &mut instruction.op {
            Op::Vector { first, count, .. } => Some((*first, count)),
            _ => None,
        })
        .collect();
    let firsts: BTreeSet<usize> = vectors.iter().map(|(first, _)| first.index()).collect();
    for (first, count) in vectors {
        let end = firsts.range(first.index() + 1..).next().copied().unwrap_or(program.sites.len());
        *count = program.sites[first.index()..end].iter().take_while(|it| it.kind == SiteKind::Vector).count()
            as u32;
    }
}

impl Lowering<'_> {
    pub fn emit(&mut self, op: Op, bits: u8) -> Register {
        let register = self.function.add(op, bits);
        self.body.push(register);
        register
    }

    pub fn number(&mut self, raw: u128, bits: u8) -> Register {
        let raw = raw & ir::mask(bits);
        *self.numbers.entry((raw, bits)).or_insert_with(|| self.function.add(Op::Constant(raw), bits))
    }

    pub fn operand(&mut self, value: Value) -> Register {
        if let Some(&register) = self.registers.get(&value) {
            return register;
        }
        let bits = self.scope.bits(value.ty());
        match self.scope.constant(value) {
            Some((None, raw)) => self.number(raw, bits),
            Some((Some(symbol), offset)) => {
                let address = self.function.add(Op::Address(symbol), 64);
                if offset == 0 {
                    self.registers.insert(value, address);
                    return address;
                }
                let offset = self.number(offset, 64);
                self.emit(Op::Offset(address, offset), 64)
            }
            None => {
                let symbols = self.scope.symbols_in(value).into_iter();
                let parts = symbols.map(|symbol| self.function.add(Op::Address(symbol), 64)).collect();
                self.emit(Op::Unknown(parts), bits)
            }
        }
    }

    pub fn operands(&mut self, instruction: Value) -> Vec<Register> {
        let values = instruction.operands().filter(|it| it.kind() != ValueKind::BLOCK && it.ty().is_sized());
        values.map(|value| self.operand(value)).collect()
    }

    /// For an instruction that may do anything with its operands, and with memory.
    pub fn unknown_effect(&mut self, instruction: Value, bits: u8) -> Register {
        let (arguments, target) = (self.operands(instruction), self.emit(Op::Unknown(Vec::new()), 64));
        self.emit(Op::Call { target, arguments, floats: 0 }, bits)
    }

    fn parameters(&mut self, source: Value) {
        for parameter in source.parameters() {
            let register = self.function.add(Op::Parameter, self.scope.bits(parameter.ty()));
            self.registers.insert(parameter, register);
        }
        self.function.parameters = self.function.instructions.len();
        for (at, parameter) in source.parameters().enumerate() {
            let Some(ty) = source.by_value(at as u32) else { continue };
            let size = self.number(self.scope.module.size_of(ty).into(), 64);
            let (copy, target) =
                (self.emit(Op::Allocate(size), 64), self.function.add(Op::Address(self.scope.memcpy), 64));
            self.emit(Op::Call { target, arguments: vec![copy, Register(at as u32), size], floats: 0 }, 0);
            self.registers.insert(parameter, copy);
        }
    }

    fn complete_phi(&mut self, phi: Register, source: Value) {
        let mut incoming = Vec::new();
        for (value, block) in source.incoming() {
            let Some(&from) = self.blocks.get(&block) else { continue };
            incoming.push((from, self.operand(value)));
            // A constant may have taken instructions to compute.
            self.function.blocks[from].body.append(&mut self.body);
        }
        self.function.instructions[phi.index()].op = Op::Phi(incoming);
    }

    fn exit(&mut self, terminator: Value) -> Exit {
        let targets: Vec<usize> = terminator.successors().map(|block| self.blocks[&block]).collect();
        let condition = terminator.condition().map(|condition| self.operand(condition));
        match (terminator.opcode(), condition) {
            (Opcode::RET, _) => Exit::Return(terminator.operands().next().map(|value| self.operand(value))),
            (Opcode::UNREACHABLE, _) => Exit::Stop,
            (Opcode::BR, None) => Exit::Jump(targets[0]),
            (Opcode::BR, Some(condition)) => Exit::Branch { condition, yes: targets[0], no: targets[1] },
            (Opcode::SWITCH, Some(value)) => {
                let case = |at: usize| Some((terminator.case_value(at as u32).as_bits()?, targets[at]));
                match (1..targets.len()).map(case).collect() {
                    Some(cases) => Exit::Switch { value, cases, default: targets[0] },
                    None => Exit::Any(targets),
                }
            }
            _ => Exit::Any(targets),
        }
    }

    fn call(&mut self, call: Value, bits: u8) -> Option<Register> {
        if let Some(marker) = self.scope.markers.identify(call) {
            return self.marker(marker, call);
        }
        let callee = call.callee()?;
        if callee.is_intrinsic()
            && let Some(result) = self.intrinsic(call, &callee.name(), bits)
        {
            return Some(result);
        }
        let (mut arguments, mut floats) = (Vec::new(), 0);
        for (at, argument) in call.operands().take(call.argument_count() as usize).enumerate() {
            let float = matches!(argument.ty().kind(), TypeKind::FLOAT | TypeKind::DOUBLE | TypeKind::VECTOR);
            floats |= u64::from(float).unbounded_shl(at as u32);
            arguments.push(self.operand(argument));
        }
        let mut target = self.operand(callee);
        // Another file may replace a weak function, so a proof must not see which one is called.
        if callee.kind() == ValueKind::FUNCTION && callee.linkage() == Linkage::WEAK {
            let zero = self.function.add(Op::Constant(0), 64);
            target = self.emit(Op::Offset(target, zero), 64);
        }
        if crate::mutants::is_point(call) {
            let original = arguments[1];
            self.emit(Op::Call { target, arguments, floats }, 0);
            return Some(original);
        }
        let result = self.emit(Op::Call { target, arguments, floats }, bits);
        let is_intrinsic =
            callee.is_intrinsic() || !matches!(self.function[target].op, Op::Address(Symbol::Function(_)));
        if let Some(site) = self.comparison.take_if(|_| !is_intrinsic) {
            let found = if call.ty().is_pointer() { Binary::UNEQUAL } else { Binary::EQUAL };
            let matched = self.with_number(found, result, 0);
            self.emit(Op::Probe(site, matched), 0);
        }
        Some(result)
    }

    fn marker(&mut self, marker: Marker, call: Value) -> Option<Register> {
        let site = || SiteId(call.operand(0).as_u64().expect("a marker starts with a number") as u32);
        let op = match marker {
            Marker::Garbage => return Some(self.emit(Op::Unknown(Vec::new()), 64)),
            Marker::Place | Marker::Switch => return None,
            Marker::Match => {
                self.comparison = Some(site());
                return None;
            }
            Marker::Entry => {
                let program = self.scope.program;
                self.function.routine = Some(program.places[program.sites[site()].place].routine);
                Op::Probe(site(), self.number(1, 1))
            }
            Marker::Case => Op::Probe(site(), self.number(1, 1)),
            Marker::Branch | Marker::Check | Marker::Meet => Op::Probe(site(), self.operand(call.operand(1))),
            Marker::Vector | Marker::Fork => {
                Op::Vector { first: site(), count: 0, index: self.operand(call.operand(1)) }
            }
        };
        Some(self.emit(op, 0))
    }
}
