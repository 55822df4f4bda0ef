//! Which functions a function calls or takes the address of.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Value, ValueKind};

/// Results are in order of first mention, so that builds repeat.
#[derive(Default)]
pub struct References {
    /// For each variable, the functions that its initial value leads to.
    through_variable: FxHashMap<Value, Vec<Value>>,
}

fn may_lead_to_function(value: &Value) -> bool {
    use ValueKind as Kind;
    matches!(
        value.kind(),
        Kind::FUNCTION | Kind::GLOBAL | Kind::ALIAS | Kind::EXPRESSION | Kind::ARRAY | Kind::STRUCT
    )
}

fn functions_in(constant: Value) -> Vec<Value> {
    let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![constant]);
    while let Some(value) = pending.pop() {
        if value.kind() == ValueKind::FUNCTION {
            found.extend((!value.is_declaration()).then_some(value));
        } else {
            pending.extend(value.operands().filter(may_lead_to_function).filter(|&part| seen.insert(part)));
        }
    }
    found
}

impl References {
    /// The defined functions that the function names, also by way of tables.
    pub fn of(&mut self, function: Value) -> Vec<Value> {
        let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
        let operands = function.instructions().flat_map(Value::operands).filter(may_lead_to_function);
        for operand in operands.filter(|&operand| seen.insert(operand)) {
            found.extend_from_slice(
                self.through_variable.entry(operand).or_insert_with(|| functions_in(operand)),
            );
        }
        seen.clear();
        found.retain(|&function| seen.insert(function));
        found
    }

    /// These functions, and all that they lead to.
    pub fn closure(&mut self, mut pending: Vec<Value>) -> FxHashSet<Value> {
        let mut reached: FxHashSet<Value> = pending.iter().copied().collect();
        while let Some(function) = pending.pop() {
            pending.extend(self.of(function).into_iter().filter(|&callee| reached.insert(callee)));
        }
        reached
    }
}
