//! Exact answers about constraints, from a SAT solver.

use std::collections::{BTreeSet, HashMap};

use batsat::{BasicSolver, Lit, SolverInterface, SolverOpts, lbool};

use crate::logic::{Gate, Logic, Node, NodeId};
use crate::model::{FREE, Row};

/// A column and one of its values.
pub type Cell = (usize, u32);

pub fn cells_of(row: &[u32]) -> Vec<Cell> {
    row.iter().copied().enumerate().filter(|&(_, value)| value != FREE).collect()
}

pub struct Oracle {
    solver: BasicSolver,
    /// For each column, a literal for each value; empty where no condition mentions the column.
    /// Values that no condition tells apart share one, so a wide range costs only as much as its thresholds.
    values: Vec<Vec<Lit>>,
    /// One for each optional condition: assuming it switches the condition on.
    switches: Vec<Lit>,
}

impl Oracle {
    pub fn new(sizes: &[usize], logic: &Logic, required: &[NodeId]) -> Self {
        Self::with_optional(sizes, logic, required, &[])
    }

    /// The `optional` conditions count only in [`Self::conflict`].
    pub fn with_optional(sizes: &[usize], logic: &Logic, required: &[NodeId], optional: &[NodeId]) -> Self {
        // Random polarities make successive solutions differ widely, so few of them show every value.
        let options = SolverOpts { rnd_pol: true, ..SolverOpts::default() };
        let solver = BasicSolver::new(options, Default::default());
        let mut oracle = Self { solver, values: vec![Vec::new(); sizes.len()], switches: Vec::new() };
        let clauses: Vec<Vec<NodeId>> = (logic.conjuncts(required).into_iter())
            .map(|id| match logic.node(id) {
                Node::Gate(_, children) => children.clone(),
                Node::In(..) => vec![id],
            })
            .collect();
        let mut literals = HashMap::new();
        let nodes = logic.reachable(&[&clauses.concat(), optional].concat());
        oracle.declare_values(nodes.iter().map(|&id| logic.node(id)));
        for id in nodes {
            let literal = oracle.encode(logic.node(id), &literals);
            literals.insert(id, literal);
        }
        for clause in clauses {
            oracle.add(clause.iter().map(|id| literals[id]).collect());
        }
        for id in optional {
            let switch = oracle.fresh();
            oracle.add(vec![!switch, literals[id]]);
            oracle.switches.push(switch);
        }
        oracle
    }

    pub fn is_constrained(&self, column: usize) -> bool {
        !self.values[column].is_empty()
    }

    /// Whether some valid row holds all the cells.
    pub fn allows(&mut self, cells: &[Cell]) -> bool {
        let assumptions = self.literals(cells);
        self.solver.solve_limited(&assumptions) == lbool::TRUE
    }

    /// A valid row that holds the cells, with [`FREE`] in the other unconstrained columns.
    pub fn witness(&mut self, cells: &[Cell]) -> Option<Row> {
        let mut row: Row =
            self.allows(cells).then(|| (0..self.values.len()).map(|c| self.solved(c)).collect())?;
        cells.iter().for_each(|&(column, value)| row[column] = value);
        Some(row)
    }

    /// Makes `row` valid, keeping the `fixed` cells, which it must hold, and giving up few others.
    pub fn mend(&mut self, row: &mut [u32], fixed: &[Cell]) -> bool {
        let mut assumptions = self.literals(fixed);
        let kept = assumptions.len();
        assumptions.extend(self.literals(&cells_of(row)).into_iter().rev());
        while self.solver.solve_limited(&assumptions) != lbool::TRUE {
            let blamed = |literal: &Lit| {
                self.solver.unsat_core_contains_var(literal.var()) && !assumptions[..kept].contains(literal)
            };
            let Some(position) = assumptions.iter().rposition(blamed) else { return false };
            assumptions.remove(position);
        }
        for column in (0..row.len()).filter(|&column| self.is_constrained(column)) {
            if !self.values[column].get(row[column] as usize).is_some_and(|&literal| self.is_true(literal)) {
                row[column] = self.solved(column);
            }
        }
        true
    }

    /// For each column, which values some valid row holds. `seen` gets each row found on the way.
    pub fn live_values(&mut self, sizes: &[usize], mut seen: impl FnMut(&Row)) -> Vec<Vec<bool>> {
        let mut live: Vec<_> = sizes
            .iter()
            .enumerate()
            .map(|(column, &size)| vec![!self.is_constrained(column); size])
            .collect();
        for (column, &size) in sizes.iter().enumerate() {
            for value in 0..size {
                if !live[column][value]
                    && let Some(row) = self.witness(&[(column, value as u32)])
                {
                    for (live, literals) in live.iter_mut().zip(&self.values) {
                        live.iter_mut()
                            .zip(literals)
                            .for_each(|(live, &literal)| *live |= self.is_true(literal));
                    }
                    seen(&row);
                }
            }
        }
        live
    }

    /// Optional conditions, by position, that together rule out the cells, and of which none can be spared.
    pub fn conflict(&mut self, cells: &[Cell]) -> Option<Vec<usize>> {
        let cells = self.literals(cells);
        let mut blamed = self.core(&cells, (0..self.switches.len()).collect())?;
        let mut necessary = 0;
        while necessary < blamed.len() {
            let mut others = blamed.clone();
            others.remove(necessary);
            match self.core(&cells, others) {
                Some(fewer) => blamed = fewer,
                None => necessary += 1,
            }
        }
        Some(blamed)
    }

    /// Propagations so far: a measure of work that is the same on every machine.
    pub fn work(&self) -> u64 {
        self.solver.num_propagations()
    }

    fn core(&mut self, cells: &[Lit], mut conditions: Vec<usize>) -> Option<Vec<usize>> {
        let assumptions: Vec<_> =
            cells.iter().copied().chain(conditions.iter().map(|&i| self.switches[i])).collect();
        if self.solver.solve_limited(&assumptions) == lbool::TRUE {
            return None;
        }
        conditions.retain(|&i| self.solver.unsat_core_contains_var(self.switches[i].var()));
        Some(conditions)
    }

    fn literals(&self, cells: &[Cell]) -> Vec<Lit> {
        cells.iter().filter_map(|&(column, value)| self.values[column].get(value as usize).copied()).collect()
    }

    fn solved(&self, column: usize) -> u32 {
        self.values[column]
            .iter()
            .position(|&literal| self.is_true(literal))
            .map_or(FREE, |value| value as u32)
    }

    fn is_true(&self, literal: Lit) -> bool {
        self.solver.value_lit(literal) == lbool::TRUE
    }

    fn declare_values<'n>(&mut self, nodes: impl Iterator<Item = &'n Node>) {
        // For each column, the class of each value; every set splits the classes further.
        let mut classes = vec![Vec::new(); self.values.len()];
        for node in nodes {
            let Node::In(column, set) = node else { continue };
            let (mut halves, mut count) = (vec![None; 2 * set.len()], 0);
            classes[*column].resize(set.len(), 0);
            for (value, class) in classes[*column].iter_mut().enumerate() {
                *class = *halves[2 * *class + usize::from(set[value])].get_or_insert(count);
                count = count.max(*class + 1);
            }
        }
        for (column, classes) in classes.iter().enumerate() {
            if let Some(last) = classes.iter().max() {
                let literals = self.exactly_one(last + 1);
                self.values[column] = classes.iter().map(|&class| literals[class]).collect();
            }
        }
    }

    /// A literal that implies the node. The graph has no NOT, so the converse is never needed.
    fn encode(&mut self, node: &Node, known: &HashMap<NodeId, Lit>) -> Lit {
        let mut options: Vec<Lit> = match node {
            Node::In(column, set) => {
                let values = &self.values[*column];
                let excluded = set.zeroes().next().map(|value| values[value]);
                match excluded.filter(|&first| set.zeroes().all(|value| values[value] == first)) {
                    Some(only) => vec![!only],
                    None => Vec::from_iter(set.ones().map(|value| values[value]).collect::<BTreeSet<_>>()),
                }
            }
            Node::Gate(Gate::Or, children) => children.iter().map(|child| known[child]).collect(),
            Node::Gate(Gate::And, children) => {
                let gate = self.fresh();
                children.iter().for_each(|child| self.add(vec![!gate, known[child]]));
                return gate;
            }
        };
        if let [only] = options[..] {
            return only;
        }
        let gate = self.fresh();
        options.push(!gate);
        self.add(options);
        gate
    }

    fn exactly_one(&mut self, size: usize) -> Vec<Lit> {
        const MOST_PAIRWISE: usize = 16;
        if size == 2 {
            let second = self.fresh();
            return vec![!second, second];
        }
        let values: Vec<_> = (0..size).map(|_| self.fresh()).collect();
        self.add(values.clone());
        if size <= MOST_PAIRWISE {
            for (i, &value) in values.iter().enumerate() {
                values[..i].iter().for_each(|&other| self.add(vec![!value, !other]));
            }
            return values;
        }
        let mut some_earlier = values[0];
        for &value in &values[1..] {
            let some_so_far = self.fresh();
            self.add(vec![!some_earlier, !value]);
            self.add(vec![!some_earlier, some_so_far]);
            self.add(vec![!value, some_so_far]);
            some_earlier = some_so_far;
        }
        values
    }

    fn fresh(&mut self) -> Lit {
        Lit::new(self.solver.new_var_default(), true)
    }

    fn add(&mut self, mut clause: Vec<Lit>) {
        self.solver.add_clause_reuse(&mut clause);
    }
}
