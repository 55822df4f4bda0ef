//! The constant tables that a load may take an entry of, and the changes to their entries.

use std::collections::BTreeSet;

use casewright_ir::Change;
use casewright_model::{MutantKind, read_raw};
use rustc_hash::FxHashSet;

use super::variants::{Literal, Variant, variant};
use super::width;
use crate::checks::{base, is_variable};
use crate::llvm::{Opcode, Value, ValueKind};

/// Of a table with more different values, an even sample is changed.
const MOST_ENTRIES: usize = 32;
/// A pointer is followed back through no more values than this.
const MOST_ORIGINS: usize = 64;

/// Those that the address names, or that were put into the variables and parameters that it comes from.
pub fn read_by(load: Value) -> Vec<Value> {
    let (mut tables, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![load.operand(0)]);
    while let Some(root) = pending.pop().map(base).filter(|_| seen.len() < MOST_ORIGINS) {
        if seen.insert(root) {
            tables.extend(has_entry_for(root, load).then_some(root));
            pending.extend(origins(root));
        }
    }
    tables
}

fn has_entry_for(table: Value, load: Value) -> bool {
    table.kind() == ValueKind::GLOBAL
        && table.is_read_only()
        && !table.name_starts_with(".str")
        && table.initializer().is_some_and(|entries| entries.kind() == ValueKind::DATA_ARRAY)
        && table.value_type().element() == load.ty()
        && width(load.ty()).is_some()
}

/// The pointers that this one may be a copy of.
fn origins(pointer: Value) -> Vec<Value> {
    match pointer.opcode() {
        Opcode::LOAD if is_variable(pointer.operand(0)) => {
            let variable = pointer.operand(0);
            let stores =
                variable.users().filter(|it| it.opcode() == Opcode::STORE && it.operand(1) == variable);
            let first = (variable.kind() == ValueKind::GLOBAL).then(|| variable.initializer()).flatten();
            stores.map(|store| store.operand(0)).chain(first).collect()
        }
        Opcode::SELECT | Opcode::PHI => pointer.operands().filter(|it| it.ty().is_pointer()).collect(),
        _ if pointer.kind() == ValueKind::ARGUMENT => {
            let function = pointer.owner();
            let calls = function.users().filter(|user| user.callee() == Some(function));
            let position = function.parameters().take_while(|&it| it != pointer).count() as u32;
            calls.filter(|call| position < call.argument_count()).map(|call| call.operand(position)).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the load names the table, and so can read nothing else.
pub fn is_named_by(table: Value, load: Value) -> bool {
    base(load.operand(0)) == table
}

pub fn variants(table: Value, load: Value) -> Vec<Variant> {
    let bytes = table.initializer().and_then(Value::data).unwrap_or_default();
    let (bits, is_float) = (width(load.ty()).unwrap_or(8), load.ty().float_bits().is_some());
    let entries: BTreeSet<u64> =
        bytes.chunks(usize::from(bits / 8)).map(|entry| read_raw(entry) as u64).collect();
    let step = entries.len().div_ceil(MOST_ENTRIES).max(1);
    let owner = if is_named_by(table, load) { "the table".into() } else { format!("`{}`", name_of(table)) };
    let change = |from: u64| {
        let entry = Literal { raw: from, bits, is_float };
        let to = if is_float { *entry.neighbours().first()? } else { from ^ 1 };
        let words = format!("{owner}'s {} becomes {}", entry.show(from), entry.show(to));
        Some(variant(MutantKind::Constant, Change::Remap { from, to }, words))
    };
    entries.into_iter().step_by(step).filter_map(change).collect()
}

/// clang puts a function's name before that of its static, and a number after a name that is taken.
fn name_of(table: Value) -> String {
    table.name().rsplit('.').find(|part| part.parse::<u32>().is_err()).unwrap_or_default().into()
}
