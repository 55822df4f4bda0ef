//! Conditions on a row, as a shared graph of AND and OR over "this column holds one of these values".

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Not;

use fixedbitset::FixedBitSet;

/// A node's children always have smaller ids than the node.
pub type NodeId = usize;
pub const TRUE: NodeId = 0;
pub const FALSE: NodeId = 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gate {
    And,
    Or,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// The set has one bit for each value of the column, and is neither empty nor full.
    In(usize, FixedBitSet),
    Gate(Gate, Vec<NodeId>),
}

/// A condition and its opposite. Keeping both spares the graph a NOT node, and lets each side take the
/// shape that turns into the fewest clauses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Condition {
    pub holds: NodeId,
    pub fails: NodeId,
}

impl Condition {
    pub const ALWAYS: Self = Self { holds: TRUE, fails: FALSE };
    pub const NEVER: Self = Self { holds: FALSE, fails: TRUE };
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self { holds: self.fails, fails: self.holds }
    }
}

#[derive(Clone)]
pub struct Logic {
    nodes: Vec<Node>,
    ids: HashMap<Node, NodeId>,
}

impl Default for Logic {
    fn default() -> Self {
        let mut logic = Self { nodes: Vec::new(), ids: HashMap::new() };
        logic.intern(Node::Gate(Gate::And, Vec::new()));
        logic.intern(Node::Gate(Gate::Or, Vec::new()));
        logic
    }
}

impl Logic {
    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    /// "The column, which has `size` values, holds one that passes `test`".
    pub fn is(&mut self, column: usize, size: usize, test: impl Fn(usize) -> bool) -> Condition {
        let mut set = FixedBitSet::with_capacity(size);
        set.extend((0..size).filter(|&value| test(value)));
        let holds = self.atom(column, set.clone());
        set.toggle_range(..);
        Condition { holds, fails: self.atom(column, set) }
    }

    pub fn all(&mut self, parts: &[Condition]) -> Condition {
        Condition {
            holds: self.gate(Gate::And, parts.iter().map(|part| part.holds)),
            fails: self.gate(Gate::Or, parts.iter().map(|part| part.fails)),
        }
    }

    pub fn any(&mut self, parts: &[Condition]) -> Condition {
        let opposites: Vec<_> = parts.iter().map(|&part| !part).collect();
        !self.all(&opposites)
    }

    /// The outcome whose guard holds. In every row, exactly one guard must.
    pub fn select(&mut self, cases: &[(Condition, Condition)]) -> Condition {
        let mut side = |pick: fn(Condition) -> NodeId| {
            let parts: Vec<_> = cases
                .iter()
                .map(|&(guard, outcome)| self.gate(Gate::Or, [guard.fails, pick(outcome)]))
                .collect();
            self.gate(Gate::And, parts)
        };
        Condition { holds: side(|outcome| outcome.holds), fails: side(|outcome| outcome.fails) }
    }

    pub fn gate(&mut self, gate: Gate, parts: impl IntoIterator<Item = NodeId>) -> NodeId {
        /// Copying the children of larger gates could make a long chain quadratic.
        const MOST_INLINED: usize = 32;
        let decisive = if gate == Gate::And { FALSE } else { TRUE };
        let mut atoms = BTreeMap::<usize, FixedBitSet>::new();
        let mut children = Vec::new();
        let mut pending: Vec<_> = parts.into_iter().collect();
        while let Some(id) = pending.pop() {
            match &self.nodes[id] {
                Node::Gate(inner, parts) if *inner == gate && parts.len() <= MOST_INLINED => {
                    pending.extend(parts)
                }
                Node::Gate(..) => children.push(id),
                Node::In(column, set) => {
                    let merged = atoms.entry(*column).or_insert_with(|| set.clone());
                    match gate {
                        Gate::And => merged.intersect_with(set),
                        Gate::Or => merged.union_with(set),
                    }
                }
            }
        }
        children.extend(atoms.into_iter().map(|(column, set)| self.atom(column, set)));
        children.sort_unstable();
        children.dedup();
        match children[..] {
            _ if children.contains(&decisive) => decisive,
            [only] => only,
            _ => self.intern(Node::Gate(gate, children)),
        }
    }

    /// Every node that the roots depend on, children first.
    pub fn reachable(&self, roots: &[NodeId]) -> Vec<NodeId> {
        let mut seen = BTreeSet::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if let (true, Node::Gate(_, children)) = (seen.insert(id), &self.nodes[id]) {
                pending.extend(children);
            }
        }
        seen.into_iter().collect()
    }

    /// The same requirement as `roots`, cut at every outermost AND.
    pub fn conjuncts(&self, roots: &[NodeId]) -> Vec<NodeId> {
        let mut seen = BTreeSet::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if let (true, Node::Gate(Gate::And, children)) = (seen.insert(id), &self.nodes[id]) {
                pending.extend(children);
            }
        }
        seen.into_iter().filter(|&id| !matches!(self.nodes[id], Node::Gate(Gate::And, _))).collect()
    }

    /// Copies `roots` into a new graph, with each atom replaced by what `atom` builds there.
    pub fn rewrite(
        &self,
        roots: &[NodeId],
        mut atom: impl FnMut(&mut Logic, usize, &FixedBitSet) -> NodeId,
    ) -> (Logic, Vec<NodeId>) {
        let mut target = Logic::default();
        let mut copies = vec![TRUE; self.nodes.len()];
        for id in self.reachable(roots) {
            copies[id] = match &self.nodes[id] {
                Node::In(column, set) => atom(&mut target, *column, set),
                Node::Gate(gate, children) => target.gate(*gate, children.iter().map(|&child| copies[child])),
            };
        }
        (target, roots.iter().map(|&root| copies[root]).collect())
    }

    fn atom(&mut self, column: usize, set: FixedBitSet) -> NodeId {
        match set.count_ones(..) {
            0 => FALSE,
            count if count == set.len() => TRUE,
            _ => self.intern(Node::In(column, set)),
        }
    }

    fn intern(&mut self, node: Node) -> NodeId {
        *self.ids.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }
}
