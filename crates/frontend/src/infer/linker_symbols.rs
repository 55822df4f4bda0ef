//! Which functions depend on where a linker script puts things.

use rustc_hash::FxHashMap;

use crate::flow::Flow;
use crate::linked::Linked;
use crate::syntax::{Node, Op};

/// The functions that take the addresses of two linker symbols, and their callers, each with the reason.
/// In a test those symbols would be unrelated variables, in any order and at any distance.
pub fn bound_to_layout(linked: &Linked, flow: &Flow) -> FxHashMap<usize, String> {
    let mut reasons = FxHashMap::default();
    for id in linked.live.ones() {
        if let [one, other, ..] = linker_symbols(linked, id)[..] {
            let name = linked.routines[id].name();
            reasons.insert(id, format!("`{name}` depends on where the linker puts `{one}` and `{other}`"));
        }
    }
    let mut pending: Vec<usize> = reasons.keys().copied().collect();
    pending.sort_unstable();
    while let Some(callee) = pending.pop() {
        for (caller, facts) in flow.facts.iter().enumerate() {
            if facts.calls.contains(&callee) && !reasons.contains_key(&caller) {
                let (name, reason) = (linked.routines[callee].name(), &reasons[&callee]);
                let advice =
                    if reason.contains("--stub") { String::new() } else { format!("; try --stub {name}") };
                reasons.insert(caller, format!("{reason}{advice}"));
                pending.push(caller);
            }
        }
    }
    reasons
}

fn linker_symbols<'a>(linked: &Linked<'a>, id: usize) -> Vec<&'a str> {
    let (routine, mut names) = (&linked.routines[id], Vec::new());
    let mut note = |node: &Node| {
        let (is_address, named) = match (node.op, &node.children[..]) {
            (Op::AddressOf, [operand]) => (true, operand),
            _ => (false, node),
        };
        let Op::Variable(index) = named.op else { return };
        let entry = &linked.statics[linked.static_ids[routine.file][index]];
        let (variable, name) = (entry.variable, entry.variable.name.as_str());
        let is_unsized = linked.files[entry.file].ty(variable.ty).data().size == 0;
        let is_reserved = name.starts_with('_') || name.contains('$');
        if (is_address || is_unsized)
            && is_reserved
            && !variable.defined
            && !variable.in_system_header
            && !names.contains(&name)
        {
            names.push(name);
        }
    };
    routine.body().iter().flat_map(|body| &body.statements).for_each(|statement| statement.each(&mut note));
    names
}
