//! The postman's problem: the cheapest arcs to repeat so that the required ones form walks.
//!
//! This is a min-cost flow without capacities. A test may end at any node, and a new one costs more
//! than any number of steps. Each phase moves the prices by Dijkstra's method and then pushes as much
//! as it can along the arcs of zero reduced cost. Phases measure from the surpluses and towards the
//! shortages in turn: from one side alone, a few nodes come to be the nearest for all the others.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::net::{Net, ROOT};

/// The price that puts fewer tests before fewer steps.
pub const TEST_PRICE: i64 = 1 << 52;
const UNSEEN: u32 = u32::MAX;

pub struct Flow {
    /// How often each arc is taken. The arcs in use need not be connected.
    pub counts: Vec<i64>,
    /// `cost + prices[from] - prices[to]` is what one more use of an arc would add.
    pub prices: Vec<i64>,
}

/// An arc as seen from one of its ends.
#[derive(Clone, Copy, Default)]
struct Link {
    other: u32,
    /// Twice the arc's index, plus one when seen from its head.
    code: u32,
}

impl Link {
    fn arc(self) -> usize {
        self.code as usize / 2
    }

    fn is_outgoing(self) -> bool {
        self.code.is_multiple_of(2)
    }
}

/// Items grouped by node.
#[derive(Default)]
struct Lists<T> {
    first: Vec<u32>,
    items: Vec<T>,
}

impl<T> Lists<T> {
    fn of(&self, node: usize) -> &[T] {
        &self.items[self.first[node] as usize..self.first[node + 1] as usize]
    }
}

struct Solver {
    /// With the cost of going along the link, which is negative against the arc.
    links: Lists<(Link, i64)>,
    /// The links whose reduced cost is zero. Only they carry flow.
    tight: Lists<Link>,
    flow: Vec<i32>,
    excess: Vec<i32>,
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
    let mut items = vec![(Link::default(), 0); first[end + 1] as usize];
    let mut next = first.clone();
    for ((from, to, cost), code) in arcs().zip((0..).step_by(2)) {
        for (node, other, code, cost) in [(from, to, code, cost), (to, from, code + 1, -cost)] {
            items[next[node] as usize] = (Link { other: other as u32, code }, cost);
            next[node] += 1;
        }
    }
    // The first test is given: it leaves the root by arc 0 and is owed to the end.
    let is_required = |index: usize| index == 0 || required[index];
    let mut excess = vec![0; end + 1];
    (excess[ROOT], excess[end]) = (1, -1);
    for (_, arc) in net.arcs.iter().enumerate().filter(|&(index, _)| is_required(index)) {
        excess[arc.from] -= 1;
        excess[arc.to] += 1;
    }
    let (flow, prices) = (vec![0; items.len() / 2], vec![0; end + 1]);
    let mut solver = Solver { links: Lists { first, items }, tight: Lists::default(), flow, excess, prices };
    let mut side = 1;
    while solver.excess.iter().any(|&excess| excess > 0) {
        solver.reprice(side);
        solver.find_tight();
        solver.push();
        side = -side;
    }
    let counts =
        (0..net.arcs.len()).map(|index| i64::from(is_required(index)) + i64::from(solver.flow[index]));
    Flow { counts: counts.collect(), prices: solver.prices }
}

impl Solver {
    /// Makes the shortest paths tight: from the surpluses if `side` is 1, to the shortages if it is -1.
    fn reprice(&mut self, side: i64) {
        let sign = |node: usize| i64::from(self.excess[node].signum()) * side;
        let mut distances = vec![i64::MAX; self.prices.len()];
        // Most arcs have no reduced cost; their heads skip the heap.
        let mut ready: Vec<usize> = (0..distances.len()).filter(|&node| sign(node) > 0).collect();
        ready.iter().for_each(|&node| distances[node] = 0);
        let mut wanted = (0..distances.len()).filter(|&node| sign(node) < 0).count();
        let (mut heap, mut farthest) = (BinaryHeap::new(), 0);
        while wanted > 0 {
            let next = ready.pop().map(|node| Reverse((farthest, node))).or_else(|| heap.pop());
            let Reverse((distance, node)) = next.expect("every required arc can be reached");
            if distance > distances[node] {
                continue;
            }
            farthest = distance;
            wanted -= usize::from(sign(node) < 0);
            for &(link, cost) in self.links.of(node) {
                if link.is_outgoing() != (side > 0) && self.flow[link.arc()] == 0 {
                    continue;
                }
                let other = link.other as usize;
                let distance = farthest + side * (cost + self.prices[node] - self.prices[other]);
                if distance < distances[other] {
                    distances[other] = distance;
                    if distance == farthest {
                        ready.push(other)
                    } else {
                        heap.push(Reverse((distance, other)))
                    }
                }
            }
        }
        // Only differences matter; holding one price still keeps the numbers from drifting.
        let anchor = distances[1].min(farthest);
        for (price, distance) in self.prices.iter_mut().zip(distances) {
            *price += side * (distance.min(farthest) - anchor);
        }
    }

    fn find_tight(&mut self) {
        self.tight.first.clear();
        self.tight.items.resize(self.links.items.len(), Link::default());
        let mut count = 0;
        for (node, price) in self.prices.iter().enumerate() {
            self.tight.first.push(count as u32);
            for &(link, cost) in self.links.of(node) {
                // Without a branch, which would be guessed wrong half the time.
                self.tight.items[count] = link;
                count += usize::from(cost + price == self.prices[link.other as usize]);
            }
        }
        self.tight.first.push(count as u32);
    }

    /// Sets each node's number of tight links to the nearest shortage, and returns the surpluses
    /// that have one, farthest first.
    fn measure(&self, heights: &mut [u32]) -> VecDeque<usize> {
        heights.fill(UNSEEN);
        let mut order: Vec<usize> = (0..heights.len()).filter(|&node| self.excess[node] < 0).collect();
        order.iter().for_each(|&node| heights[node] = 0);
        let mut at = 0;
        while let Some(&node) = order.get(at) {
            for link in self.tight.of(node) {
                let other = link.other as usize;
                if heights[other] == UNSEEN && (!link.is_outgoing() || self.flow[link.arc()] > 0) {
                    heights[other] = heights[node] + 1;
                    order.push(other);
                }
            }
            at += 1;
        }
        order.into_iter().rev().filter(|&node| self.excess[node] > 0).collect()
    }

    /// Push and relabel on the tight links. A surplus that finds no shortage stays where it got to.
    fn push(&mut self) {
        let nodes = self.prices.len();
        let mut heights = vec![UNSEEN; nodes];
        loop {
            let mut active = self.measure(&mut heights);
            let mut budget = nodes / 4 + 16;
            if active.is_empty() {
                return;
            }
            while let Some(node) = active.pop_front() {
                budget = budget.saturating_sub(self.discharge(node, &mut heights, &mut active));
                if budget == 0 {
                    break;
                }
            }
        }
    }

    /// Passes the surplus of `node` downhill, or else raises the node. Returns the work spent on raising.
    fn discharge(&mut self, node: usize, heights: &mut [u32], active: &mut VecDeque<usize>) -> usize {
        let mut lowest = UNSEEN;
        for link in self.tight.of(node) {
            let (other, flow) = (link.other as usize, &mut self.flow[link.arc()]);
            if !link.is_outgoing() && *flow == 0 {
                continue;
            }
            if heights[other] >= heights[node] {
                lowest = lowest.min(heights[other]);
                continue;
            }
            let amount = if link.is_outgoing() { self.excess[node] } else { self.excess[node].min(*flow) };
            *flow += if link.is_outgoing() { amount } else { -amount };
            self.excess[node] -= amount;
            self.excess[other] += amount;
            if (1..=amount).contains(&self.excess[other]) {
                active.push_back(other);
            }
            if self.excess[node] == 0 {
                return 0;
            }
        }
        heights[node] = lowest.saturating_add(1);
        active.extend((lowest != UNSEEN).then_some(node));
        1 + self.tight.of(node).len() / 8
    }
}
