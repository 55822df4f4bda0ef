//! Multiplying a condition out into clauses, as long as they stay few.

use std::collections::{BTreeMap, HashMap};

use fixedbitset::FixedBitSet;

use crate::logic::{Gate, Logic, Node, NodeId};

/// Holds when any of the columns has a value of its set.
pub type Clause = BTreeMap<usize, FixedBitSet>;

const MOST_CLAUSES: usize = 2048;

pub fn clauses(logic: &Logic, root: NodeId) -> Option<Vec<Clause>> {
    let mut known: HashMap<NodeId, Vec<Clause>> = HashMap::new();
    for id in logic.reachable(&[root]) {
        let clauses = match logic.node(id) {
            Node::In(column, set) => vec![Clause::from([(*column, set.clone())])],
            Node::Gate(Gate::And, children) => {
                children.iter().flat_map(|child| known[child].clone()).collect()
            }
            Node::Gate(Gate::Or, children) => children
                .iter()
                .try_fold(vec![Clause::new()], |so_far, child| either(so_far, &known[child]))?,
        };
        if clauses.len() > MOST_CLAUSES {
            return None;
        }
        known.insert(id, clauses);
    }
    known.remove(&root)
}

fn either(left: Vec<Clause>, right: &[Clause]) -> Option<Vec<Clause>> {
    if let [only] = right {
        return Some(left.into_iter().filter_map(|clause| union(clause, only)).collect());
    }
    if left.len() * right.len() > MOST_CLAUSES {
        return None;
    }
    let mut product: Vec<_> = left
        .iter()
        .flat_map(|first| right.iter().filter_map(|second| union(first.clone(), second)))
        .collect();
    product.sort_by_key(Clause::len);
    let mut kept: Vec<Clause> = Vec::new();
    for clause in product {
        if !kept.iter().any(|shorter| implies(shorter, &clause)) {
            kept.push(clause);
        }
    }
    Some(kept)
}

/// `None` when the result always holds.
fn union(mut clause: Clause, other: &Clause) -> Option<Clause> {
    for (&column, set) in other {
        let merged = clause.entry(column).or_insert_with(|| set.clone());
        merged.union_with(set);
        if merged.is_full() {
            return None;
        }
    }
    Some(clause)
}

fn implies(clause: &Clause, other: &Clause) -> bool {
    clause.iter().all(|(column, set)| other.get(column).is_some_and(|wider| set.is_subset(wider)))
}
