//! The directed graphs that tours are planned on.

use std::collections::VecDeque;
use std::ops::Range;

/// Every test begins at this node. It has one arc out and none in.
pub const ROOT: usize = 0;

#[derive(Debug, Clone, Copy)]
pub struct Arc {
    pub from: usize,
    pub to: usize,
    /// Index into the skeleton's moves.
    pub step: usize,
}

/// Arcs are sorted by their tail, so arc 0 is the one out of [`ROOT`].
#[derive(Clone)]
pub struct Net {
    pub arcs: Vec<Arc>,
    first_out: Vec<usize>,
}

/// Tests, each a path of arcs from [`ROOT`].
pub type Paths = Vec<Vec<usize>>;

impl Net {
    pub fn new(nodes: usize, mut arcs: Vec<Arc>) -> Self {
        arcs.sort_by_key(|arc| arc.from);
        let mut first_out = vec![0; nodes + 1];
        arcs.iter().for_each(|arc| first_out[arc.from + 1] += 1);
        (0..nodes).for_each(|node| first_out[node + 1] += first_out[node]);
        Self { arcs, first_out }
    }

    pub fn nodes(&self) -> usize {
        self.first_out.len() - 1
    }

    pub fn out(&self, node: usize) -> Range<usize> {
        self.first_out[node]..self.first_out[node + 1]
    }

    /// For each node, the least length from the root and the arc that ends such a path.
    /// `length` is 0 or 1.
    pub fn depths(&self, length: impl Fn(&Arc) -> usize) -> Vec<Option<(usize, usize)>> {
        let mut depths = vec![None; self.nodes()];
        let mut queue = VecDeque::from([(ROOT, 0, 0)]);
        while let Some((node, depth, via)) = queue.pop_front() {
            if depths[node].is_some() {
                continue;
            }
            depths[node] = Some((depth, via));
            for index in self.out(node) {
                match length(&self.arcs[index]) {
                    0 => queue.push_front((self.arcs[index].to, depth, index)),
                    _ => queue.push_back((self.arcs[index].to, depth + 1, index)),
                }
            }
        }
        depths
    }

    /// Numbers the strongly connected components so that arcs never lead to a higher number (Tarjan).
    pub fn components(&self) -> Vec<usize> {
        const UNSET: usize = usize::MAX;
        let (mut component, mut low) = (vec![UNSET; self.nodes()], vec![UNSET; self.nodes()]);
        let (mut open, mut calls, mut count) = (vec![ROOT], vec![(ROOT, 0, self.out(ROOT))], 0);
        low[ROOT] = 0;
        while let Some((node, position, arcs)) = calls.last_mut() {
            let (node, position) = (*node, *position);
            if let Some(arc) = arcs.next() {
                let next = self.arcs[arc].to;
                if low[next] == UNSET {
                    low[next] = open.len();
                    calls.push((next, open.len(), self.out(next)));
                    open.push(next);
                } else if component[next] == UNSET {
                    low[node] = low[node].min(low[next]);
                }
                continue;
            }
            calls.pop();
            if low[node] == position {
                open.drain(position..).for_each(|member| component[member] = count);
                count += 1;
            } else if let Some(&(parent, ..)) = calls.last() {
                low[parent] = low[parent].min(low[node]);
            }
        }
        component
    }

    /// Strings the arcs together, each as often as `counts` says (Hierholzer). A node with more
    /// ways in than out is where tests end. Arcs that the root cannot reach are left out.
    pub fn euler(&self, counts: &[i64]) -> Paths {
        const END: usize = usize::MAX;
        let mut left = counts.to_vec();
        let mut ends = vec![0; self.nodes()];
        for (arc, count) in self.arcs.iter().zip(counts) {
            ends[arc.to] += count;
            ends[arc.from] -= count;
        }
        let mut next = self.first_out.clone();
        let (mut trail, mut reversed) = (vec![(END, ROOT)], Vec::new());
        while let Some(&(via, node)) = trail.last() {
            while next[node] < self.first_out[node + 1] && left[next[node]] == 0 {
                next[node] += 1;
            }
            if next[node] < self.first_out[node + 1] {
                left[next[node]] -= 1;
                trail.push((next[node], self.arcs[next[node]].to));
            } else if ends[node] > 0 {
                ends[node] -= 1;
                trail.push((END, ROOT));
            } else {
                reversed.push(via);
                trail.pop();
            }
        }
        reversed.reverse();
        reversed.split(|&arc| arc == END).filter(|test| !test.is_empty()).map(<[usize]>::to_vec).collect()
    }
}

/// Disjoint sets of nodes.
pub struct Islands(Vec<usize>);

impl Islands {
    /// The weakly connected parts that the arcs in use form.
    pub fn of(net: &Net, counts: &[i64]) -> Self {
        let mut islands = Self((0..net.nodes()).collect());
        for (arc, _) in net.arcs.iter().zip(counts).filter(|(_, count)| **count > 0) {
            islands.join(arc.from, arc.to);
        }
        islands
    }

    /// The root's island is always [`ROOT`].
    pub fn find(&mut self, mut node: usize) -> usize {
        while self.0[node] != node {
            self.0[node] = self.0[self.0[node]];
            node = self.0[node];
        }
        node
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.0[a.max(b)] = a.min(b);
    }
}
