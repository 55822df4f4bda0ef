//! Turns clang's trapping checks for undefined behaviour into `Check` sites, and adds our own.

use casewright_model::{FaultKind, SiteKind};

use crate::atlas::Atlas;
use crate::llvm::{Block, Builder, IntPredicate, Opcode, Type, TypeKind, Value, ValueKind};

/// By the argument of `llvm.ubsantrap`, which is the check's position in clang's list of handlers.
fn fault_kind(handler: u64) -> FaultKind {
    match handler {
        0 | 12 | 13 | 21 => FaultKind::SignedOverflow,
        3 => FaultKind::DivisionByZero,
        5 => FaultKind::FloatCastOverflow,
        18 => FaultKind::IndexOutOfBounds,
        20 => FaultKind::BadShift,
        _ => FaultKind::BadArgument,
    }
}

fn trap_in(block: Block) -> Option<FaultKind> {
    let call = block
        .first()
        .filter(|first| first.callee().is_some_and(|callee| callee.is_named("llvm.ubsantrap")))?;
    call.operand(0).as_u64().map(fault_kind)
}

/// The operand of a logical not.
pub fn negated(value: Value) -> Option<Value> {
    let is_not = value.opcode() == Opcode::XOR
        && value.ty().int_bits() == Some(1)
        && value.operand(1).as_u64() == Some(1);
    is_not.then(|| value.operand(0))
}

/// Moves `tail`, which nothing leads to any more, to the end of `head`, which has no terminator.
fn join(builder: &Builder, head: Block, tail: Block) {
    // This also tells the phis of the blocks that follow.
    tail.as_value().replace_with(head.as_value());
    builder.at_end(head);
    tail.instructions().for_each(|instruction| builder.adopt(instruction));
    tail.delete();
}

/// Leaves the function with no trace of the checks in its control flow.
pub fn straighten(atlas: &mut Atlas, function: Value) {
    let mut next = function.first_block();
    while let Some(block) = next {
        let branch = block.terminator();
        let Some(sound) =
            branch.condition().filter(|_| branch.opcode() == Opcode::BR && branch.is_unsanitized())
        else {
            next = block.next();
            continue;
        };
        let (onward, other) = (branch.successor(0), branch.successor(1));
        if let Some(kind) = trap_in(other) {
            mark(atlas, kind, branch, sound);
            branch.erase();
            join(&atlas.builder, block, onward);
            if !other.as_value().is_used() {
                other.delete();
            }
        } else if !flatten_shift_check(&atlas.builder, branch) {
            next = block.next();
        }
    }
}

/// clang checks what a shift loses only if its amount is in range. Here both are always computed.
fn flatten_shift_check(builder: &Builder, branch: Value) -> bool {
    let (block, inner, after) = (branch.block(), branch.successor(0), branch.successor(1));
    let Some(phi) = after.first().filter(|first| first.opcode() == Opcode::PHI) else { return false };
    let from_inner = phi.incoming().find(|&(_, from)| from == inner);
    let Some((keeps_bits, _)) = from_inner else { return false };
    let (in_range, yes) = (branch.operand(0), builder.number(1, 1));
    builder.before(phi);
    phi.replace_with(if in_range == yes { keeps_bits } else { builder.select(in_range, keeps_bits, yes) });
    phi.erase();
    branch.erase();
    join(builder, block, inner);
    block.terminator().erase();
    join(builder, block, after);
    true
}

fn always_holds(sound: Value) -> bool {
    match sound.opcode() {
        Opcode::AND => sound.operands().all(always_holds),
        Opcode::OR => sound.operands().any(always_holds),
        _ => sound.as_u64() == Some(1),
    }
}

fn mark(atlas: &mut Atlas, kind: FaultKind, before: Value, sound: Value) {
    if always_holds(sound) {
        return;
    }
    // One check stands for both ways in which a division fails.
    let divides = kind == FaultKind::DivisionByZero;
    if divides && sound.opcode() == Opcode::AND {
        return sound.operands().for_each(|part| mark(atlas, kind, before, part));
    }
    let overflows = divides && sound.opcode() == Opcode::OR;
    let builder = atlas.builder.before(before);
    let failed = negated(sound).unwrap_or_else(|| builder.binary(Opcode::XOR, sound, builder.number(1, 1)));
    let site =
        atlas.ask(SiteKind::Check(if overflows { FaultKind::SignedOverflow } else { kind }), before, failed);
    if overflows {
        atlas.fatal_overflows.insert(site);
    }
}

/// The address and the type of a load or a store.
pub fn access(instruction: Value) -> Option<(Value, Type)> {
    match instruction.opcode() {
        Opcode::LOAD => Some((instruction.operand(0), instruction.ty())),
        Opcode::STORE => Some((instruction.operand(1), instruction.operand(0).ty())),
        _ => None,
    }
}

/// The address, then what it is computed from by each `getelementptr` in turn.
pub fn derivation(address: Value) -> impl Iterator<Item = Value> {
    std::iter::successors(Some(address), |address| {
        (address.opcode() == Opcode::GEP).then(|| address.operand(0))
    })
}

pub fn base(address: Value) -> Value {
    derivation(address).last().unwrap_or(address)
}

pub fn is_variable(address: Value) -> bool {
    address.opcode() == Opcode::ALLOCA || address.kind() == ValueKind::GLOBAL
}

/// A fixed part of a named variable, which is safe to touch.
pub fn is_plain_variable(address: Value) -> bool {
    let is_fixed =
        |step: Value| step.opcode() != Opcode::GEP || step.operands().skip(1).all(Value::is_constant);
    is_variable(base(address)) && derivation(address).all(is_fixed)
}

/// Misalignment comes from reading bytes as something wider. Members of structs are trusted unless
/// the struct is seen to be found by counting bytes: checking them all would double the checks.
fn may_be_misaligned(address: Value, ty: Type) -> bool {
    let steps = || derivation(address).filter(|step| step.opcode() == Opcode::GEP).map(Value::source_type);
    let is_bytes =
        |ty: Type| if ty.kind() == TypeKind::ARRAY { ty.element() } else { ty }.int_bits() == Some(8);
    if is_plain_variable(address)
        || base(address).opcode() == Opcode::INT_TO_PTR && base(address).is_constant()
    {
        return false;
    }
    steps().any(is_bytes)
        || !is_variable(base(address))
            && !ty.is_pointer()
            && steps().all(|step| step.kind() != TypeKind::STRUCT)
}

/// Wants local variables in registers, where it can see how each address was computed.
pub fn check_alignment(atlas: &mut Atlas, instruction: Value) {
    let Some((address, ty)) = access(instruction) else { return };
    if instruction.alignment() > 1 && may_be_misaligned(address, ty) && !crate::varargs::is_argument(address)
    {
        let builder = atlas.builder.before(instruction);
        let number = builder.cast(Opcode::PTR_TO_INT, address, builder.int(64));
        let skew =
            builder.binary(Opcode::AND, number, builder.number(64, u64::from(instruction.alignment() - 1)));
        let failed = builder.compare(IntPredicate::NE, skew, builder.number(64, 0));
        atlas.ask(SiteKind::Check(FaultKind::MisalignedAccess), instruction, failed);
    }
}
