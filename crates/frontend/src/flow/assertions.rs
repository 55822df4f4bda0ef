//! Assertions, and which of them are a function's preconditions.

use std::collections::BTreeSet;

use crate::linked::Linked;
use crate::syntax::{Binary, Node, Op};

/// How many wrappers deep a callee's preconditions are still the caller's.
const WRAPPER_DEPTH: usize = 3;

/// Whether this statement does nothing but report a failure, perhaps after printing.
fn always_ends(linked: &Linked, file: usize, node: &Node) -> bool {
    match node.op {
        Op::Call { .. } => linked.callee(file, node).is_some_and(|id| linked.routines[id].reports_failure()),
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
    let (mut lines, mut seen) = (BTreeSet::new(), BTreeSet::from([routine]));
    // Level by level, so that each routine is read once, and at its least depth.
    let mut level = vec![routine];
    for _ in 0..=WRAPPER_DEPTH {
        let wrapped = level.into_iter().flat_map(|id| add_own_lines(linked, id, &mut lines));
        level = wrapped.filter(|&id| seen.insert(id)).collect();
    }
    lines.into_iter().collect()
}

/// Adds the lines of the routine's own preconditions, and returns those that it passes its parameters to.
fn add_own_lines(linked: &Linked, id: usize, lines: &mut BTreeSet<u32>) -> Vec<usize> {
    let (routine, mut wrapped) = (&linked.routines[id], Vec::new());
    let Some(body) = routine.body() else { return wrapped };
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
        let passes_on = |arguments: &[Node]| {
            let mut varying = arguments.iter().filter(|argument| argument.constant().is_none()).peekable();
            varying.peek().is_some()
                && varying
                    .all(|argument| argument.without_casts().children.is_empty() && is_callers(argument))
        };
        statement.each(&mut |node| {
            if is_assertion(linked, routine.file, node) && routine.declaration.in_main_file {
                if (at_entry && !has_effect(node)) || is_callers(&node.children[0]) {
                    add_call_lines(node, lines);
                }
            } else {
                wrapped.extend(linked.callee(routine.file, node).filter(|_| passes_on(&node.children[1..])));
            }
        });
        mark_changed_locals(statement, &mut changed);
        at_entry &= statement.op == Op::Declare
            || !has_effect(statement) && !calls_the_program(linked, routine.file, statement);
    }
    wrapped
}

fn add_call_lines(code: &Node, lines: &mut BTreeSet<u32>) {
    code.each(&mut |node| {
        if let Op::Call { line } = node.op {
            lines.insert(line);
        }
    });
}

fn mark_changed_locals(code: &Node, changed: &mut [bool]) {
    code.each(&mut |node| {
        if let (Op::Assign | Op::Update(_) | Op::Step | Op::AddressOf, [target, ..]) =
            (node.op, &node.children[..])
            && let Op::Local(local) = target.op
        {
            changed[local] = true;
        }
    });
}

/// Whether a statement calls one of the program's functions for its effect.
fn calls_the_program(linked: &Linked, file: usize, statement: &Node) -> bool {
    linked.callee(file, statement).is_some_and(|id| linked.routines[id].known.is_none())
}
