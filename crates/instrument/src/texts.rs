//! The string constants of a module, which a search can try as input.

use rustc_hash::FxHashSet;

use crate::llvm::{Module, Value, ValueKind};

const LONGEST_STRING: usize = 256;
/// Bytes with no terminator are a signature if they are few, and otherwise a table.
const LONGEST_SIGNATURE: usize = 16;

/// Functions whose strings are for people to read.
const MESSENGERS: [&str; 6] = ["__assert_fail", "printf", "fprintf", "puts", "fputs", "perror"];

fn is_message(global: Value) -> bool {
    global
        .users()
        .all(|user| user.callee().is_some_and(|callee| MESSENGERS.iter().any(|name| callee.is_named(name))))
}

fn text_in(constant: Value) -> Option<Vec<u8>> {
    let mut bytes = constant.data().filter(|_| constant.ty().element().int_bits() == Some(8))?;
    let length = bytes.iter().rposition(|&byte| byte != 0)? + 1;
    let is_string = length < bytes.len() && !bytes[..length].contains(&0);
    bytes.truncate(length);
    (length <= if is_string { LONGEST_STRING } else { LONGEST_SIGNATURE }).then_some(bytes)
}

pub fn collect(module: &Module) -> Vec<Vec<u8>> {
    let mut pending: Vec<Value> =
        module.globals().filter(|&global| !is_message(global)).filter_map(Value::initializer).collect();
    pending.reverse();
    let (mut texts, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(constant) = pending.pop() {
        match constant.kind() {
            ValueKind::ARRAY | ValueKind::STRUCT => pending.extend(constant.operands()),
            _ => texts.extend(text_in(constant).filter(|text| seen.insert(text.clone()))),
        }
    }
    texts
}
