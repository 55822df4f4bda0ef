//! Recognises what clang makes of `va_start` and `va_arg` on x86-64, and tells the runner.
//!
//! `va_arg` compares an offset in the list with a limit, and picks the argument's address from the
//! saved registers or from the stack. A type that is never in registers skips the comparison.

use casewright_model::RoutineId;

use crate::abi::{self, VaKind};
use crate::llvm::{Builder, Module, Opcode, Value};

const GP_OFFSET: u64 = 0;
const FP_OFFSET: u64 = 1;
const OVERFLOW_AREA: u64 = 2;

/// The list and the field that a load reads.
fn field_read(load: Value) -> Option<(Value, u64)> {
    let field = (load.opcode() == Opcode::LOAD).then(|| load.operand(0))?;
    let is_field = field.opcode() == Opcode::GEP
        && field.operand_count() == 3
        && field.source_type().is_struct_named("struct.__va_list_tag");
    is_field.then(|| Some((field.operand(0), field.operand(2).as_u64()?)))?
}

/// Whether this is the test for room in the saved registers.
pub fn is_room_test(condition: Value) -> bool {
    match condition.opcode() {
        Opcode::AND => is_room_test(condition.operand(0)),
        Opcode::ICMP => field_read(condition.operand(0)).is_some(),
        _ => false,
    }
}

/// Whether this is the address that `va_arg` picked.
pub fn is_argument(address: Value) -> bool {
    address.opcode() == Opcode::PHI && address.incoming().any(|(value, _)| field_read(value).is_some())
}

/// The kind of argument, given the branch on whether it is in a register.
fn kind_after(branch: Value, field: u64) -> Option<VaKind> {
    // A struct may need registers of both kinds.
    branch.condition().filter(|test| test.opcode() == Opcode::ICMP)?;
    let address = branch.successor(1).terminator().successors().next()?.first()?;
    let ty = address.users().find(|user| user.opcode() == Opcode::LOAD)?.ty();
    match (field, ty.int_bits()) {
        (FP_OFFSET, _) if ty.float_bits() == Some(64) => Some(VaKind::Double),
        (GP_OFFSET, Some(..=32)) => Some(VaKind::Int),
        (GP_OFFSET, Some(64)) => Some(VaKind::Long),
        (GP_OFFSET, None) if ty.is_pointer() => Some(VaKind::Pointer),
        _ => None,
    }
}

/// The list and the kind of argument, if a `va_arg` starts with this instruction.
fn start_of_va_arg(instruction: Value) -> Option<(Value, VaKind)> {
    let (list, field) = field_read(instruction)?;
    let branch = instruction.block().terminator();
    let mut test = branch.condition().filter(|&condition| is_room_test(condition));
    while let Some(both) = test.filter(|test| test.opcode() == Opcode::AND) {
        test = Some(both.operand(0));
    }
    if test.is_some_and(|test| test.operand(0) == instruction) {
        return Some((list, kind_after(branch, field).unwrap_or(VaKind::Other)));
    }
    let follows_test =
        instruction.block().as_value().users().any(|from| {
            from.condition().is_some_and(is_room_test) && from.successor(1) == instruction.block()
        });
    (field == OVERFLOW_AREA && !follows_test).then_some((list, VaKind::Other))
}

pub fn hook(module: &Module, builder: &Builder, instruction: Value, routine: RoutineId) {
    let call = |name: &str, before: Value, list: Value, number: u32| {
        let hook = module.declare(name, module.void().function(&[module.pointer(), module.int(32)]));
        builder.before(before).call(hook, &[list, builder.number(32, number.into())]);
    };
    if let Some((list, kind)) = start_of_va_arg(instruction) {
        call(abi::VA_ARG, instruction, list, kind as u32);
    } else if instruction.callee().is_some_and(|callee| callee.is_named("llvm.va_start.p0"))
        && let Some(next) = instruction.next()
    {
        call(abi::VA_START, next, instruction.operand(0), routine.0);
    }
}
