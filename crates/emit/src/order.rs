//! The order in which tests run. It is kept apart from the test file, which follows the source.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use casewright_files::STAMP;
use casewright_model::{Case, GoalKind, Program};

/// Each next case is the one that adds the most branch outcomes; among equals, the first in the file.
pub fn coverage_first<'c>(program: &Program, cases: &'c [Case]) -> Vec<&'c Case> {
    let mut wanted = vec![false; program.edge_count()];
    let branches = program.goals.iter().filter(|goal| goal.kind == GoalKind::Branch);
    branches.flat_map(|goal| goal.ways.iter().flatten()).for_each(|edge| wanted[edge.index()] = true);
    // A case's gain only falls, so one whose old gain is still true is the best.
    let mut waiting: BinaryHeap<_> = (0..cases.len()).map(|at| (usize::MAX, Reverse(at))).collect();
    let mut order = Vec::new();
    while let Some((known, Reverse(at))) = waiting.pop() {
        let gain = cases[at].edges.iter().filter(|edge| wanted[edge.index()]).count();
        if gain == known {
            cases[at].edges.iter().for_each(|edge| wanted[edge.index()] = false);
            order.push(&cases[at]);
        } else {
            waiting.push((gain, Reverse(at)));
        }
    }
    order
}

/// For the runner to include in an array.
pub fn listing(order: &[&Case]) -> String {
    let names: String = order.iter().map(|case| format!("\"{}\",\n", case.name)).collect();
    format!("/* The order in which the tests run, written by casewright. {STAMP} */\n{names}")
}
