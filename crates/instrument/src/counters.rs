//! Recognises the intrinsics with which clang counts coverage.

use crate::llvm::{Module, Value};

fn calls(instruction: Value, name: &str) -> bool {
    instruction.callee().is_some_and(|callee| callee.is_named(name))
}

fn index(instruction: Value, name: &str, operand: u32) -> Option<usize> {
    calls(instruction, name).then(|| instruction.operand(operand).as_u64())?.map(|index| index as usize)
}

/// The counter that the instruction raises by one.
pub fn counter(instruction: Value) -> Option<usize> {
    index(instruction, "llvm.instrprof.increment", 3)
}

/// The counter that the instruction raises if a select's condition holds, and that condition.
pub fn step(instruction: Value) -> Option<(usize, Value)> {
    let counter = index(instruction, "llvm.instrprof.increment.step", 3)?;
    let amount = instruction.operand(4);
    Some((counter, if amount.is_constant() { amount } else { amount.operand(0) }))
}

/// Where a decision's test vectors start in the bitmap, and the variable that says which was met.
pub fn vector_update(instruction: Value) -> Option<(usize, Value)> {
    index(instruction, "llvm.instrprof.mcdc.tvbitmap.update", 2).map(|start| (start, instruction.operand(3)))
}

/// Any that were left would crash the back end.
pub fn erase(module: &Module) {
    for intrinsic in module.functions().filter(|function| function.name().starts_with("llvm.instrprof.")) {
        intrinsic.users().collect::<Vec<_>>().into_iter().for_each(Value::erase);
        intrinsic.delete_function();
    }
}
