//! The optimum, or a lower bound, by branch and cut.
//!
//! A variable says how often an arc is taken. No node is left more often than it is entered, and
//! every goal is met. That still allows loops that no test reaches, so a cut is added whenever a
//! goal cannot get one unit of flow from the root.

use std::collections::VecDeque;
use std::time::Instant;

use microlp::{ComparisonOp, OptimizationDirection, Solution, SolveOutcome, Variable};

use super::Size;
use super::net::{Paths, ROOT};
use super::problem::Problem;

const EPSILON: f64 = 1e-6;
/// A cut that is violated by less than this is not worth a row.
const WORTHWHILE: f64 = 0.01;
/// Each level of the search holds a copy of the programme.
const MAX_DEPTH: usize = 200;

pub struct Verdict {
    /// A tour that beats the one given.
    pub better: Option<Paths>,
    pub bound: Size,
}

/// Looks for a tour smaller than `known`, where none is smaller than `bound`.
pub fn improve(problem: &Problem, known: Size, mut bound: Size, deadline: Instant) -> Verdict {
    let arcs = 0..problem.net.arcs.len();
    let unit = arcs.map(|arc| problem.cost(arc)).fold(0, gcd).max(1);
    let mut search = Search { problem, unit, deadline, variables: vec![], to_beat: 0, floor: 0, best: None };
    while bound < known {
        search.to_beat = if bound.tests == known.tests { known.cost / unit } else { i64::MAX };
        search.floor = bound.cost / unit;
        let unexplored = search.with_tests(bound.tests);
        let least = unexplored.map_or(search.to_beat, |least| least.min(search.to_beat));
        if least == i64::MAX {
            bound = Size { tests: bound.tests + 1, cost: 0 };
            continue;
        }
        bound.cost = bound.cost.max(least * unit);
        break;
    }
    Verdict { better: search.best.map(|counts| problem.tidy(problem.net.euler(&counts))), bound }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Costs are in multiples of `unit`, so that a fractional bound can be rounded up.
struct Search<'a> {
    problem: &'a Problem<'a>,
    unit: i64,
    deadline: Instant,
    variables: Vec<Variable>,
    to_beat: i64,
    floor: i64,
    best: Option<Vec<i64>>,
}

/// A lower bound on the part of the search that was given up, if any was.
type Unexplored = Option<i64>;
type Solved = Result<SolveOutcome, microlp::Error>;

impl Search<'_> {
    fn with_tests(&mut self, tests: usize) -> Unexplored {
        let (problem, net) = (self.problem, self.problem.net);
        let mut programme = microlp::Problem::new(OptimizationDirection::Minimize);
        programme.set_time_limit(self.deadline.saturating_duration_since(Instant::now()));
        let range = |arc| if arc == 0 { (tests as f64, tests as f64) } else { (0.0, f64::INFINITY) };
        let variable = |arc| programme.add_var((problem.cost(arc) / self.unit) as f64, range(arc));
        self.variables = (0..net.arcs.len()).map(variable).collect();
        let mut balances = vec![Vec::new(); net.nodes()];
        for (arc, &variable) in net.arcs.iter().zip(&self.variables).filter(|(arc, _)| arc.from != arc.to) {
            balances[arc.to].push((variable, 1.0));
            balances[arc.from].push((variable, -1.0));
        }
        for balance in balances.into_iter().skip(1).filter(|balance| !balance.is_empty()) {
            programme.add_constraint(balance, ComparisonOp::Ge, 0.0);
        }
        for arcs in problem.carriers.iter().filter(|arcs| !arcs.is_empty()) {
            programme.add_constraint(self.sum(arcs), ComparisonOp::Ge, 1.0);
        }
        self.explore(programme.solve(), self.floor, 0)
    }

    fn sum(&self, arcs: &[usize]) -> Vec<(Variable, f64)> {
        arcs.iter().map(|&arc| (self.variables[arc], 1.0)).collect()
    }

    fn explore(&mut self, mut solved: Solved, mut least: i64, depth: usize) -> Unexplored {
        let mut pending: Vec<Vec<usize>> = Vec::new();
        let (solution, values) = loop {
            let solution = match solved.map(SolveOutcome::into_solution) {
                Ok(Ok(solution)) => solution,
                Err(microlp::Error::Infeasible) => return None,
                _ => return Some(least),
            };
            least = least.max((solution.objective() - 1e-4).ceil() as i64);
            if least >= self.to_beat {
                return None;
            }
            if Instant::now() > self.deadline || depth > MAX_DEPTH {
                return Some(least);
            }
            let values: Vec<f64> =
                self.variables.iter().map(|&variable| solution.var_value(variable)).collect();
            pending.retain(|cut| cut.iter().map(|&arc| values[arc]).sum::<f64>() < 1.0 - WORTHWHILE);
            if pending.is_empty() {
                pending = violated_cuts(self.problem, &values);
            }
            match pending.pop() {
                Some(cut) => solved = constrain(solution, self.sum(&cut), ComparisonOp::Ge, 1.0),
                None => break (solution, values),
            }
        };
        let fraction = |arc: &usize| (values[*arc] - values[*arc].round()).abs();
        let most_fractional = (0..values.len()).max_by(|a, b| fraction(a).total_cmp(&fraction(b)));
        let Some(arc) = most_fractional.filter(|arc| fraction(arc) > EPSILON) else {
            let counts: Vec<i64> = values.iter().map(|value| value.round() as i64).collect();
            self.to_beat = self.problem.size_of_counts(&counts).cost / self.unit;
            self.best = Some(counts);
            return None;
        };
        let up = constrain(solution.clone(), self.sum(&[arc]), ComparisonOp::Ge, values[arc].ceil());
        let above = self.explore(up, least, depth + 1);
        if least >= self.to_beat {
            return None;
        }
        if Instant::now() > self.deadline {
            return Some(least);
        }
        let down = constrain(solution, self.sum(&[arc]), ComparisonOp::Le, values[arc].floor());
        above.into_iter().chain(self.explore(down, least, depth + 1)).min()
    }
}

fn constrain(solution: Solution, sum: Vec<(Variable, f64)>, relation: ComparisonOp, value: f64) -> Solved {
    solution.add_constraint(sum, relation, value).map(|(outcome, _)| outcome)
}

/// Sets of arcs of which every tour takes one, but which carry less than 1 in `values`.
fn violated_cuts(problem: &Problem, values: &[f64]) -> Vec<Vec<usize>> {
    let net = problem.net;
    let mut touching = vec![Vec::new(); net.nodes()];
    for (index, arc) in net.arcs.iter().enumerate().filter(|&(index, _)| values[index] > EPSILON) {
        touching[arc.from].push(index);
        touching[arc.to].push(index);
    }
    let mut cuts = Vec::new();
    for carriers in problem.carriers.iter().filter(|arcs| !arcs.is_empty()) {
        let mut probe =
            Probe { problem, values, touching: &touching, carriers, flow: vec![0.0; values.len()] };
        if !probe.carries_one() {
            // The smallest such sets lie right behind the root's side and right before the goal.
            let near_root: Vec<bool> = probe.residual_reach(true).iter().map(Option::is_some).collect();
            let far_from_goal: Vec<bool> = probe.residual_reach(false).iter().map(Option::is_none).collect();
            cuts.extend([near_root, far_from_goal].iter().map(|side| probe.cut(side)));
        }
    }
    cuts.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
    cuts.dedup();
    cuts
}

/// A maximum flow from the root into the arcs of one goal.
struct Probe<'a> {
    problem: &'a Problem<'a>,
    values: &'a [f64],
    touching: &'a [Vec<usize>],
    carriers: &'a [usize],
    flow: Vec<f64>,
}

impl Probe<'_> {
    fn room(&self, arc: usize, forward: bool) -> f64 {
        if forward { self.values[arc] - self.flow[arc] } else { self.flow[arc] }
    }

    fn open_carriers(&self) -> impl Iterator<Item = usize> {
        self.carriers.iter().copied().filter(|&arc| self.room(arc, true) > EPSILON)
    }

    fn carries_one(&mut self) -> bool {
        let arcs = &self.problem.net.arcs;
        let mut carried = 0.0;
        while carried < 1.0 - WORTHWHILE {
            let via = self.residual_reach(true);
            let Some(last) = self.open_carriers().find(|&arc| via[arcs[arc].from].is_some()) else {
                return false;
            };
            let (mut path, mut node) = (vec![(last, true)], arcs[last].from);
            while let Some(arc) = via[node].filter(|_| node != ROOT) {
                let forward = arcs[arc].to == node;
                path.push((arc, forward));
                node = if forward { arcs[arc].from } else { arcs[arc].to };
            }
            let amount = path.iter().map(|&(arc, forward)| self.room(arc, forward)).fold(1.0, f64::min);
            path.iter().for_each(|&(arc, forward)| self.flow[arc] += if forward { amount } else { -amount });
            carried += amount;
        }
        true
    }

    /// The nodes that more flow could reach from the root, or could leave for the goal.
    fn residual_reach(&self, from_root: bool) -> Vec<Option<usize>> {
        let arcs = &self.problem.net.arcs;
        let mut queue: VecDeque<usize> =
            if from_root { [ROOT].into() } else { self.open_carriers().map(|arc| arcs[arc].from).collect() };
        let mut via = vec![None; self.touching.len()];
        queue.iter().for_each(|&node| via[node] = Some(0));
        while let Some(node) = queue.pop_front() {
            for &arc in self.touching[node].iter().filter(|arc| self.carriers.binary_search(arc).is_err()) {
                let leaves = arcs[arc].from == node;
                let other = if leaves { arcs[arc].to } else { arcs[arc].from };
                if via[other].is_none() && self.room(arc, leaves == from_root) > EPSILON {
                    via[other] = Some(arc);
                    queue.push_back(other);
                }
            }
        }
        via
    }

    /// A tour either meets the goal on the root's side or leaves that side first.
    fn cut(&self, root_side: &[bool]) -> Vec<usize> {
        let arcs = self.problem.net.arcs.iter().enumerate().filter(|(_, arc)| root_side[arc.from]);
        let needed =
            arcs.filter(|(index, arc)| !root_side[arc.to] || self.carriers.binary_search(index).is_ok());
        needed.map(|(index, _)| index).collect()
    }
}
