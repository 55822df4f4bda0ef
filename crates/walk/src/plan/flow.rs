//! The postman's problem: the cheapest arcs to repeat so that the required ones form walks.
//!
//! This is a min-cost flow without capacities. A test may end at any node, and a new one costs more
//! than any number of steps. Each phase finds all distances by Dijkstra's method and then pushes as
//! much as it can along arcs of zero reduced cost, level by level as in Dinic's.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::net::{Net, ROOT};

/// The price that puts fewer tests before fewer steps.
pub const TEST_PRICE: i64 = 1 << 52;
const UNLIMITED: i64 = i64::MAX / 2;

pub struct Flow {
    /// How often each arc is taken. The arcs in use need not be connected.
    pub counts: Vec<i64>,
    /// `cost + prices[from] - prices[to]` is what one more use of an arc would add.
    pub prices: Vec<i64>,
}

#[derive(Clone, Copy, Default)]
struct Residual {
    to: u32,
    twin: u32,
    cost: i64,
    room: i64,
}

struct Solver {
    first: Vec<usize>,
    edges: Vec<Residual>,
    excess: Vec<i64>,
    prices: Vec<i64>,
}

/// Every required arc must be reachable from the root.
pub fn balance(net: &Net, required: &[bool], cost: impl Fn(usize) -> i64, test_price: i64) -> Flow {
    let end = net.nodes();
    let arcs = || {
        let own = net.arcs.iter().enumerate().map(|(index, arc)| (arc.from, arc.to, cost(index)));
        own.chain((1..end).map(|node| (node, end, 0))).chain([(end, ROOT, test_price)])
    };
    let mut first = vec![0; end + 2];
    for (from, to, _) in arcs() {
        first[from + 1] += 1;
        first[to + 1] += 1;
    }
    (0..=end).for_each(|node| first[node + 1] += first[node]);
    let mut edges = vec![Residual::default(); first[end + 1]];
    let mut next = first.clone();
    let mut backward_of = Vec::with_capacity(edges.len() / 2);
    for (from, to, cost) in arcs() {
        let mut slot = |node: usize| {
            next[node] += 1;
            next[node] - 1
        };
        let (forward, backward) = (slot(from), slot(to));
        edges[forward] = Residual { to: to as u32, twin: backward as u32, cost, room: UNLIMITED };
        edges[backward] = Residual { to: from as u32, twin: forward as u32, cost: -cost, room: 0 };
        backward_of.push(backward as u32);
    }
    // The first test is given: it leaves the root by arc 0 and is owed to the end.
    let is_required = |index: usize| index == 0 || required[index];
    let mut excess = vec![0; end + 1];
    (excess[ROOT], excess[end]) = (1, -1);
    for (_, arc) in net.arcs.iter().enumerate().filter(|&(index, _)| is_required(index)) {
        excess[arc.from] -= 1;
        excess[arc.to] += 1;
    }
    let mut solver = Solver { first, edges, excess, prices: vec![0; end + 1] };
    while solver.excess.iter().any(|&excess| excess > 0) {
        solver.reprice();
        assert!(solver.push(), "a required arc cannot be reached");
        while solver.push() {}
    }
    let extra = |index: usize| solver.edges[backward_of[index] as usize].room;
    let counts = (0..net.arcs.len()).map(|index| i64::from(is_required(index)) + extra(index)).collect();
    Flow { counts, prices: solver.prices }
}

impl Solver {
    fn edges_of(&self, node: usize) -> &[Residual] {
        &self.edges[self.first[node]..self.first[node + 1]]
    }

    fn sources(&self) -> impl Iterator<Item = usize> {
        (0..self.excess.len()).filter(|&node| self.excess[node] > 0)
    }

    fn reduced_cost(&self, from: usize, edge: &Residual) -> i64 {
        edge.cost + self.prices[from] - self.prices[edge.to as usize]
    }

    fn reprice(&mut self) {
        let mut distances = vec![UNLIMITED; self.prices.len()];
        // Most arcs have no reduced cost; their heads skip the heap.
        let mut ready: Vec<usize> = self.sources().collect();
        ready.iter().for_each(|&node| distances[node] = 0);
        let (mut heap, mut farthest) = (BinaryHeap::new(), 0);
        loop {
            let node = match ready.pop().map(|node| Reverse((farthest, node))).or_else(|| heap.pop()) {
                Some(Reverse((distance, node))) if distance == distances[node] => node,
                Some(_) => continue,
                None => break,
            };
            farthest = distances[node];
            for edge in self.edges_of(node).iter().filter(|edge| edge.room > 0) {
                let (to, distance) = (edge.to as usize, farthest + self.reduced_cost(node, edge));
                if distance < distances[to] {
                    distances[to] = distance;
                    if distance == farthest { ready.push(to) } else { heap.push(Reverse((distance, to))) }
                }
            }
        }
        // Only differences matter; holding one price still keeps the numbers from drifting.
        let anchor = distances[1].min(farthest);
        self.prices
            .iter_mut()
            .zip(distances)
            .for_each(|(price, distance)| *price += distance.min(farthest) - anchor);
    }

    fn is_tight(&self, from: usize, edge: &Residual) -> bool {
        edge.room > 0 && self.reduced_cost(from, edge) == 0
    }

    /// One blocking flow. False if nothing moved.
    fn push(&mut self) -> bool {
        const UNSEEN: u32 = u32::MAX;
        let sources: Vec<usize> = self.sources().collect();
        let mut levels = vec![UNSEEN; self.prices.len()];
        sources.iter().for_each(|&node| levels[node] = 0);
        let mut queue = VecDeque::from(sources.clone());
        while let Some(node) = queue.pop_front() {
            for edge in self.edges_of(node) {
                if levels[edge.to as usize] == UNSEEN && self.is_tight(node, edge) {
                    levels[edge.to as usize] = levels[node] + 1;
                    queue.push_back(edge.to as usize);
                }
            }
        }
        let (mut next, mut path, mut moved) = (self.first.clone(), Vec::<usize>::new(), false);
        for source in sources {
            while self.excess[source] > 0 {
                let node = path.last().map_or(source, |&edge| self.edges[edge].to as usize);
                if self.excess[node] < 0 {
                    self.augment(source, node, &path);
                    path.clear();
                    moved = true;
                    continue;
                }
                let leads_on = |edge: &Residual| {
                    levels[edge.to as usize] == levels[node] + 1 && self.is_tight(node, edge)
                };
                while next[node] < self.first[node + 1] && !leads_on(&self.edges[next[node]]) {
                    next[node] += 1;
                }
                if next[node] < self.first[node + 1] {
                    path.push(next[node]);
                } else if path.pop().is_some() {
                    levels[node] = UNSEEN;
                } else {
                    break;
                }
            }
        }
        moved
    }

    fn augment(&mut self, source: usize, sink: usize, path: &[usize]) {
        let wanted = self.excess[source].min(-self.excess[sink]);
        let amount = path.iter().map(|&edge| self.edges[edge].room).fold(wanted, i64::min);
        for &edge in path {
            let twin = self.edges[edge].twin as usize;
            self.edges[edge].room -= amount;
            self.edges[twin].room += amount;
        }
        self.excess[source] -= amount;
        self.excess[sink] += amount;
    }
}
