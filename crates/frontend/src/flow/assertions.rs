//! Assertions, and which of them are a function's preconditions.

use crate::linked::Linked;
use crate::syntax::{Binary, Node, Op};

/// How many wrappers deep a callee's preconditions are still the caller's.
const WRAPPER_DEPTH: usize = 3;

/// Whether this statement does nothing but report a failure, perhaps after printing.
fn always_ends(linked: &Linked, file: usize, node: &Node) -> bool {
    match node.op {
        Op::Call { .. } => node
            .callee()
            .is_some_and(|index| linked.routines[linked.routine_ids[file][index]].reports_failure()),
        Op::Other | Op::Cast | Op::Binary(Binary::Comma) => {
            node.children.iter().any(|child| always_ends(linked, file, child))
        }
        _ => false,
    }
}

/// `assert(x)` in any of its expansions, or `if (!x) abort();`.
pub fn is_assertion(linked: &Linked, file: usize, node: &Node) -> bool {
    let is_empty = |branch: &Node| branch.without_casts().children.is_empty();
    match (node.op, &node.children[..]) {
        (Op::If | Op::Conditional, [_, branches @ ..]) => {
            branches.iter().any(|branch| always_ends(linked, file, branch))
                && branches.iter().all(|branch| is_empty(branch) || always_ends(linked, file, branch))
        }
        (Op::Binary(Binary::Logical), [_, last]) => always_ends(linked, file, last),
        _ => false,
    }
}

fn has_effect(node: &Node) -> bool {
    node.any(&|part| matches!(part.op, Op::Assign | Op::Update(_) | Op::Step))
}

/// The lines, in the file under test, of the assertions that say what this function's caller owes it.
pub fn precondition_lines(linked: &Linked, routine: usize) -> Vec<u32> {
    let mut lines = Vec::new();
    collect(linked, routine, WRAPPER_DEPTH, &mut lines);
    lines.sort_unstable();
    lines.dedup();
    lines
}

fn collect(linked: &Linked, id: usize, depth: usize, lines: &mut Vec<u32>) {
    let routine = &linked.routines[id];
    let Some(body) = routine.body() else { return };
    let parameters = routine.declaration.parameters.len();
    let mut changed = vec![false; body.locals.len()];
    let mut at_entry = true;
    for statement in &body.statements {
        // Further down, an assertion is still the caller's if it speaks only of the arguments.
        let is_callers = |node: &Node| {
            !node.any(&|part| match part.op {
                Op::Local(local) => local >= parameters || changed[local],
                Op::Variable(_) | Op::Member { .. } | Op::Index | Op::Dereference => true,
                _ => false,
            })
        };
        statement.each(&mut |node| {
            if is_assertion(linked, routine.file, node) && routine.declaration.in_main_file {
                if (at_entry && !has_effect(node)) || is_callers(&node.children[0]) {
                    node.each(&mut |part| {
                        lines.extend(if let Op::Call { line } = part.op { Some(line) } else { None })
                    });
                }
            } else if let Some(index) = node.callee().filter(|_| depth > 0)
                && node.children[1..].iter().any(|argument| argument.constant().is_none())
                && node.children[1..].iter().all(|argument| {
                    argument.constant().is_some()
                        || (argument.without_casts().children.is_empty() && is_callers(argument))
                })
            {
                collect(linked, linked.routine_ids[routine.file][index], depth - 1, lines);
            }
        });
        statement.each(&mut |node| {
            if let (Op::Assign | Op::Update(_) | Op::Step | Op::AddressOf, [target, ..]) =
                (node.op, &node.children[..])
                && let Op::Local(local) = target.op
            {
                changed[local] = true;
            }
        });
        at_entry &= statement.op == Op::Declare
            || !has_effect(statement) && !calls_the_program(linked, routine.file, statement);
    }
}

/// Whether a statement calls one of the program's functions for its effect.
fn calls_the_program(linked: &Linked, file: usize, statement: &Node) -> bool {
    statement.callee().is_some_and(|index| linked.routines[linked.routine_ids[file][index]].known.is_none())
}
