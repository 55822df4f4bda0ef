//! A first tour: head for the nearest open goal, without shutting the door on others.
//!
//! Moves that the guard-free optimum makes count as nearly free until they are used up, so that
//! the tour is drawn towards that optimum.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fastrand::Rng;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::net::{Paths, ROOT};
use super::problem::Problem;

/// The most bits spent on knowing which goals lie beyond each component.
const MAX_OUTLOOK_BITS: usize = 1 << 30;
/// How many more nodes are searched for a better way once a harmful one is known.
const SECOND_THOUGHTS: usize = 20_000;

pub struct Greedy<'a> {
    problem: &'a Problem<'a>,
    components: Vec<usize>,
    /// The goals that can still be met from each component. Empty if too large to keep.
    outlooks: Vec<FixedBitSet>,
    max_length: Option<usize>,
    labels: Vec<Label>,
    search: u32,
}

#[derive(Clone, Copy, Default)]
struct Label {
    search: u32,
    distance: i64,
    length: usize,
    via: usize,
}

/// A tour under construction.
struct Progress<'a> {
    open: FixedBitSet,
    /// How many more times the guard-free optimum makes each move.
    spare: Vec<i64>,
    at: usize,
    length: usize,
    rng: &'a mut Rng,
}

impl<'a> Greedy<'a> {
    pub fn new(problem: &'a Problem, max_length: Option<usize>) -> Self {
        let (net, goals) = (problem.net, problem.carriers.len());
        let components = net.components();
        let count = components[ROOT] + 1;
        let mut outlooks = Vec::new();
        if count * (goals + 256) <= MAX_OUTLOOK_BITS {
            outlooks = vec![FixedBitSet::with_capacity(goals); count];
            let mut nodes: Vec<usize> = (0..net.nodes()).filter(|&node| components[node] < count).collect();
            nodes.sort_by_key(|&node| components[node]);
            for arc in nodes.into_iter().flat_map(|node| net.out(node)) {
                let (lower, own) = outlooks.split_at_mut(components[net.arcs[arc].from]);
                own[0].extend(problem.goals(arc).iter().copied());
                lower
                    .get(components[net.arcs[arc].to])
                    .into_iter()
                    .for_each(|beyond| own[0].union_with(beyond));
            }
        }
        Self {
            problem,
            components,
            outlooks,
            max_length,
            labels: vec![Label::default(); net.nodes()],
            search: 0,
        }
    }

    pub fn tour(&mut self, guide: &[i64], rng: &mut Rng) -> Paths {
        let problem = self.problem;
        let open = problem.skeleton.goals_in(problem.net);
        let mut progress = Progress { open, spare: guide.to_vec(), at: ROOT, length: 0, rng };
        let mut paths = Vec::new();
        while paths.is_empty() || !progress.open.is_clear() {
            (progress.at, progress.length) = (ROOT, 0);
            let mut path = Vec::new();
            let mut leg = Some(vec![0]);
            while let Some(arcs) = leg {
                for &arc in &arcs {
                    problem.goals(arc).iter().for_each(|&goal| progress.open.remove(goal));
                    progress.spare[problem.net.arcs[arc].step] -= 1;
                    progress.length += problem.length(arc);
                    progress.at = problem.net.arcs[arc].to;
                }
                path.extend(arcs);
                leg = self.next_leg(&mut progress, true).or_else(|| self.next_leg(&mut progress, false));
            }
            paths.push(path);
        }
        problem.tidy(paths)
    }

    /// The path to the next goal. If `careful`, it gives up no goal that is within reach now.
    fn next_leg(&mut self, progress: &mut Progress, careful: bool) -> Option<Vec<usize>> {
        let (problem, net) = (self.problem, self.problem.net);
        let home = self.components[progress.at];
        let within_reach = self.outlooks.get(home).map(|outlook| outlook.intersection_count(&progress.open));
        if within_reach == Some(0) || progress.open.is_clear() {
            return None;
        }
        let mut losses = FxHashMap::from_iter([(home, 0)]);
        self.search += 1;
        self.labels[progress.at] =
            Label { search: self.search, distance: 0, length: progress.length, via: 0 };
        // An entry is a node to expand or, with an arc, a goal to settle for.
        let mut heap = BinaryHeap::from([Reverse((0, progress.at, None))]);
        let (mut least_harm, mut patience) = (None, SECOND_THOUGHTS);
        while let Some(Reverse((distance, node, last))) = heap.pop().filter(|_| patience > 0) {
            if let Some(arc) = last {
                return Some(self.path_to(progress.at, arc));
            }
            let label = self.labels[node];
            if distance > label.distance {
                continue;
            }
            patience -= usize::from(least_harm.is_some());
            for arc in net.out(node) {
                let (to, length) = (net.arcs[arc].to, label.length + problem.length(arc));
                if self.max_length.is_some_and(|limit| length > limit) {
                    continue;
                }
                let beyond = self.outlooks.get(self.components[to]);
                let mut loss = *losses.entry(self.components[to]).or_insert_with(|| {
                    within_reach
                        .zip(beyond)
                        .map_or(2, |(now, then)| now - then.intersection_count(&progress.open))
                });
                let distance = distance + self.weight(arc, progress, careful);
                let fresh = || problem.goals(arc).iter().filter(|&&goal| progress.open.contains(goal));
                loss -= fresh().filter(|&&goal| beyond.is_some_and(|then| !then.contains(goal))).count();
                if fresh().next().is_none() {
                    let known = self.labels[to];
                    if (loss == 0 || !careful) && (known.search != self.search || distance < known.distance) {
                        self.labels[to] = Label { search: self.search, distance, length, via: arc };
                        heap.push(Reverse((distance, to, None)));
                    }
                } else if loss == 0 {
                    heap.push(Reverse((distance, to, Some(arc))));
                } else if !careful && least_harm.is_none_or(|(least, _)| (loss, distance) < least) {
                    least_harm = Some(((loss, distance), arc));
                }
            }
        }
        least_harm.map(|(_, arc)| self.path_to(progress.at, arc))
    }

    fn weight(&self, arc: usize, progress: &mut Progress, careful: bool) -> i64 {
        // The last resort under a length limit must find whatever fits, so it counts steps exactly.
        if self.max_length.is_some() && !careful {
            return self.problem.length(arc) as i64;
        }
        let planned = progress.spare[self.problem.net.arcs[arc].step] > 0;
        self.problem.cost(arc) * progress.rng.i64(if planned { 16..32 } else { 96..112 })
    }

    fn path_to(&self, from: usize, last: usize) -> Vec<usize> {
        let before = |&arc: &usize| {
            Some(self.problem.net.arcs[arc].from)
                .filter(|&node| node != from)
                .map(|node| self.labels[node].via)
        };
        let mut path: Vec<usize> = std::iter::successors(Some(last), before).collect();
        path.reverse();
        path
    }
}
