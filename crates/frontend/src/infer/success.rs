//! How a function's result tells that it has made its object.

use casewright_model::Success;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::linked::Linked;
use crate::names::Words;
use crate::syntax::{Body, Node, Op};

/// How many functions deep `return helper(...)` is followed.
const RETURN_DEPTH: usize = 4;

/// The `return` that the body runs into is taken for the way that succeeds, and the others for failures.
pub fn of(linked: &Linked, routine: usize) -> Success {
    let result = linked.result(routine);
    if result.pointee().is_some() || result.is_bool() {
        return Success::NotZero;
    }
    if !result.is_integer() {
        return Success::Always;
    }
    let mut returns = Returns { linked, constants: FxHashSet::default(), followed: FxHashMap::default() };
    let usual = returns.follow(routine, RETURN_DEPTH);
    let constants = returns.constants;
    match usual {
        Some(0) => Success::Zero,
        _ if constants.contains(&0) && constants.iter().all(|&value| value == 0 || Some(value) == usual) => {
            Success::NotZero
        }
        None if constants.iter().any(|&value| value != 0)
            || Words::of(&result.data().spelling).mentions("err status") =>
        {
            Success::Zero
        }
        _ => Success::Always,
    }
}

struct Returns<'r, 'a> {
    linked: &'r Linked<'a>,
    constants: FxHashSet<i64>,
    /// By routine and depth. A helper may be named in many returns, and so may its own helpers.
    followed: FxHashMap<(usize, usize), Option<i64>>,
}

impl Returns<'_, '_> {
    /// Collects the constants that a routine returns, and gives the one that its body runs into.
    fn follow(&mut self, id: usize, depth: usize) -> Option<i64> {
        if let Some(&known) = self.followed.get(&(id, depth)) {
            return known;
        }
        let routine = &self.linked.routines[id];
        let mut last = None;
        for result in results(routine.body()?).into_iter().map(Node::without_casts) {
            last = match self.linked.callee(routine.file, result).filter(|_| depth > 0) {
                Some(callee) => self.follow(callee, depth - 1),
                None => result.constant(),
            };
            self.constants.extend(last);
            if result.op == Op::Conditional {
                self.constants.extend(result.children[1..].iter().filter_map(Node::constant));
            }
        }
        self.followed.insert((id, depth), last);
        last
    }
}

/// What each `return` gives, with the one that the body runs into last.
fn results(body: &Body) -> Vec<&Node> {
    let mut results = Vec::new();
    // What follows that one is reached only by `goto`, to clean up after a failure.
    let mut usual = None;
    for statement in &body.statements {
        statement.each(&mut |node| results.extend(node.children.first().filter(|_| node.op == Op::Return)));
        usual = usual.or((statement.op == Op::Return).then_some(results.len()));
    }
    if let Some(count @ 1..) = usual {
        results[count - 1..].rotate_left(1);
    }
    results
}
