//! Tours of small random models against an exhaustive search that shares no code with the planner.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};
use std::time::Duration;

use casewright_walk::cover::{self, Criterion};
use casewright_walk::graph::Graph;
use casewright_walk::plan::Limits;
use casewright_walk::read;
use casewright_walk::script::Program;
use fastrand::Rng;
use serde_json::{Value, json};

/// The variable of each of two models, then the one that they have in common.
type Values = [u8; 3];

#[derive(Debug)]
struct Edge {
    from: usize,
    to: usize,
    cost: usize,
    /// Variable and constant, for `==` if the flag is set and else for `<`.
    guard: Option<(usize, u8, bool)>,
    /// Variable and what is added to it, modulo 3.
    action: Option<(usize, u8)>,
    requirement: Option<usize>,
}

/// Vertices from `split` on are in a second model, whose first vertex shares a state with `gate`.
#[derive(Debug)]
struct Case {
    vertices: usize,
    split: usize,
    gate: usize,
    edges: Vec<Edge>,
    criterion: Criterion,
    max_length: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct State {
    vertex: usize,
    values: Values,
    last_edge: Option<usize>,
    length: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Move {
    Take(usize),
    Jump(usize),
}

impl Case {
    fn random(rng: &mut Rng, criterion: Criterion) -> Self {
        let split = rng.usize(1..5);
        let vertices = split + if rng.u8(..3) == 0 { rng.usize(1..3) } else { 0 };
        let (count, top_cost) =
            (rng.usize(3..if criterion == Criterion::EdgePairs { 6 } else { 11 }), rng.usize(1..4));
        let edge = |index: usize| {
            let from = if index == 0 { 0 } else { rng.usize(..vertices) };
            let variable = |rng: &mut Rng| if rng.bool() { 2 } else { usize::from(from >= split) };
            Edge {
                from,
                to: rng.usize(if from < split { 0..split } else { split..vertices }),
                cost: rng.usize(1..=top_cost),
                guard: (rng.u8(..5) < 2).then(|| (variable(rng), rng.u8(..3), rng.bool())),
                action: rng.bool().then(|| (variable(rng), rng.u8(1..3))),
                requirement: (index == 0 || rng.bool()).then(|| rng.usize(..4)),
            }
        };
        let edges = (0..count).map(edge).collect();
        let max_length = (rng.u8(..4) == 0).then(|| rng.usize(2..7));
        Self { vertices, split, gate: rng.usize(..split), edges, criterion, max_length }
    }

    fn json(&self) -> String {
        let name = |variable: usize| if variable == 2 { "global.g" } else { "n" };
        let edge = |(index, edge): (usize, &Edge)| {
            json!({
                "id": format!("e{index}"),
                "sourceVertexId": format!("v{}", edge.from),
                "targetVertexId": format!("v{}", edge.to),
                "guard": edge.guard.map(|(v, k, is_equal)| format!("{} {} {k}", name(v), if is_equal { "==" } else { "<" })),
                "actions": edge.action.map(|(v, k)| format!("{0} = ({0} + {k}) % 3;", name(v))),
                "requirements": edge.requirement.map(|key| format!("r{key}")),
                "properties": { "cost": edge.cost },
            })
        };
        let vertex = |v| json!({ "id": format!("v{v}"), "sharedState": (v == self.gate || v == self.split).then_some("S") });
        let model = |range: std::ops::Range<usize>| {
            json!({
                "name": format!("M{}", range.start),
                "startElementId": (range.start == 0).then_some("v0"),
                "actions": ["n = 0;", "global.g = 0;"],
                "edges": Value::from_iter(self.edges.iter().enumerate().filter(|(_, e)| range.contains(&e.from)).map(edge)),
                "vertices": Value::from_iter(range.map(vertex)),
            })
        };
        json!({ "models": [model(0..self.split), model(self.split..self.vertices)] }).to_string()
    }

    fn goals_at_start(&self) -> u64 {
        u64::from(self.criterion == Criterion::Vertices)
    }

    /// Each legal move with the state after it, its cost, and the goals that it meets as bits.
    fn moves(&self, state: State) -> Vec<(Move, State, usize, u64)> {
        let mut moves = Vec::new();
        if self.split < self.vertices && [self.gate, self.split].contains(&state.vertex) {
            let vertex = self.gate + self.split - state.vertex;
            moves.push((Move::Jump(vertex), State { vertex, ..state }, 0, self.goals_at_start() << vertex));
        }
        for (index, edge) in self.edges.iter().enumerate().filter(|(_, edge)| edge.from == state.vertex) {
            let holds = |(v, k, is_equal): (usize, u8, bool)| {
                if is_equal { state.values[v] == k } else { state.values[v] < k }
            };
            if !edge.guard.is_none_or(holds) || Some(state.length) == self.max_length {
                continue;
            }
            let mut next =
                State { vertex: edge.to, length: self.max_length.map_or(0, |_| state.length + 1), ..state };
            edge.action.into_iter().for_each(|(v, k)| next.values[v] = (next.values[v] + k) % 3);
            let goal = match self.criterion {
                Criterion::Edges => Some(index),
                Criterion::Vertices => Some(edge.to),
                Criterion::Requirements => edge.requirement,
                Criterion::EdgePairs => next.last_edge.replace(index).map(|last| last * 8 + index),
            };
            moves.push((Move::Take(index), next, edge.cost, goal.map_or(0, |goal| 1 << goal)));
        }
        moves
    }

    fn coverable(&self) -> u64 {
        let (mut seen, mut pending, mut goals) =
            (BTreeSet::new(), vec![State::default()], self.goals_at_start());
        while let Some(state) = pending.pop() {
            for (_, next, _, met) in self.moves(state) {
                goals |= met;
                pending.extend(seen.insert(next).then_some(next));
            }
        }
        goals
    }

    /// Tests and cost.
    fn optimum(&self, goals: u64) -> (usize, usize) {
        let mut heap = BinaryHeap::from([Reverse((1, 0, State::default(), self.goals_at_start()))]);
        let mut seen = HashSet::new();
        loop {
            let Reverse((tests, cost, state, met)) = heap.pop().unwrap();
            if met == goals {
                return (tests, cost);
            }
            if seen.insert((state, met)) {
                heap.push(Reverse((tests + 1, cost, State::default(), met)));
                let moves = self.moves(state).into_iter();
                heap.extend(
                    moves.map(|(_, next, price, new)| Reverse((tests, cost + price, next, met | new))),
                );
            }
        }
    }

    /// The cost and the goals of one test, which must be legal.
    fn replay(&self, ids: &[&str]) -> (usize, u64) {
        assert_eq!(ids[0], "v0");
        let (mut state, mut cost, mut met) = (State::default(), 0, self.goals_at_start());
        for pair in ids.windows(2) {
            let number = pair[1][1..].parse().unwrap();
            if pair[0].starts_with('e') {
                assert_eq!(pair[1], format!("v{}", state.vertex));
                continue;
            }
            let wanted = if pair[1].starts_with('e') { Move::Take(number) } else { Move::Jump(number) };
            let (_, next, price, new) =
                self.moves(state).into_iter().find(|m| m.0 == wanted).expect("a legal move");
            (state, cost, met) = (next, cost + price, met | new);
        }
        (cost, met)
    }
}

fn matches_exhaustive_search(criterion: Criterion) {
    for seed in 0..400 {
        let case = Case::random(&mut Rng::with_seed(seed), criterion);
        let goals = case.coverable();
        if goals.count_ones() > 12 {
            continue;
        }
        let graph = Graph::link(read::parse("case.json", &case.json()).unwrap().models).unwrap();
        let limits =
            Limits { max_length: case.max_length, time: Duration::from_secs(600), ..Limits::default() };
        let tour = cover::tour(&graph, &Program::checked(&graph).unwrap(), criterion, limits).unwrap();
        let (mut cost, mut met) = (0, 0);
        for test in &tour.tests {
            let (price, new) = case.replay(&test.iter().map(|&e| graph[e].id.as_str()).collect::<Vec<_>>());
            (cost, met) = (cost + price, met | new);
        }
        let context = format!("seed {seed}, limit {:?}: {}", case.max_length, case.json());
        assert_eq!((met, tour.covered), (goals, goals.count_ones() as usize), "{context}");
        assert_eq!((tour.tests.len(), cost), case.optimum(goals), "{context}");
        assert_eq!(tour.bound, Some(tour.size), "{context}");
    }
}

#[test]
fn edges() {
    matches_exhaustive_search(Criterion::Edges);
}

#[test]
fn vertices() {
    matches_exhaustive_search(Criterion::Vertices);
}

#[test]
fn edge_pairs() {
    matches_exhaustive_search(Criterion::EdgePairs);
}

#[test]
fn requirements() {
    matches_exhaustive_search(Criterion::Requirements);
}
