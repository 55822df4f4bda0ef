//! A net with its goals: what every way of finding a tour starts from.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Size;
use super::flow::{self, Flow, TEST_PRICE};
use super::net::{Net, Paths};
use super::skeleton::Skeleton;

pub struct Problem<'a> {
    pub skeleton: &'a Skeleton,
    pub net: &'a Net,
    /// For each goal, the arcs that meet it. Goals without any are no part of the problem.
    pub carriers: Vec<Vec<usize>>,
}

impl<'a> Problem<'a> {
    pub fn new(skeleton: &'a Skeleton, net: &'a Net) -> Self {
        let mut carriers = vec![Vec::new(); skeleton.goal_count];
        for (index, arc) in net.arcs.iter().enumerate() {
            skeleton.goals(arc.step).iter().for_each(|&goal| carriers[goal].push(index));
        }
        Self { skeleton, net, carriers }
    }

    /// Gives up the goals that are not `wanted`. For bounds only: the heuristics want every goal.
    pub fn only(mut self, wanted: &FixedBitSet) -> Self {
        wanted.zeroes().for_each(|goal| self.carriers[goal].clear());
        self
    }

    pub fn cost(&self, arc: usize) -> i64 {
        self.skeleton.moves[self.net.arcs[arc].step].cost
    }

    pub fn length(&self, arc: usize) -> usize {
        self.skeleton.moves[self.net.arcs[arc].step].length
    }

    pub fn goals(&self, arc: usize) -> &'a [usize] {
        self.skeleton.goals(self.net.arcs[arc].step)
    }

    pub fn size(&self, paths: &[Vec<usize>]) -> Size {
        self.skeleton.size(self.net, paths)
    }

    pub fn size_of_counts(&self, counts: &[i64]) -> Size {
        let cost = counts.iter().enumerate().map(|(arc, count)| count * self.cost(arc)).sum();
        Size { tests: counts[0] as usize, cost }
    }

    /// The arcs that no tour can do without, since nothing else meets their goal.
    pub fn unavoidable(&self) -> Vec<bool> {
        let mut required = vec![false; self.net.arcs.len()];
        self.carriers.iter().filter(|arcs| arcs.len() == 1).for_each(|arcs| required[arcs[0]] = true);
        required
    }

    pub fn balance(&self, required: &[bool]) -> Flow {
        flow::balance(self.net, required, |arc| self.cost(arc), TEST_PRICE)
    }

    /// Drops what meets no new goal and is not needed to get anywhere: idle jumps, tails, whole tests.
    pub fn tidy(&self, paths: Paths) -> Paths {
        let mut met = vec![false; self.carriers.len()];
        let mut tidied: Paths = Vec::new();
        for path in paths {
            // Arcs before `settled` stay; `seen` has the length of the path at each node since then.
            let (mut kept, mut settled) = (Vec::<usize>::new(), 0);
            let mut seen = FxHashMap::<usize, usize>::default();
            for mut arc in path {
                let is_new =
                    self.goals(arc).iter().filter(|&&goal| !std::mem::replace(&mut met[goal], true)).count()
                        > 0;
                let to = self.net.arcs[arc].to;
                let earlier = seen.get(&to).copied().filter(|&length| {
                    (settled..=kept.len()).contains(&length) && self.net.arcs[kept[length - 1]].to == to
                });
                if let Some(length) = earlier.filter(|_| !is_new) {
                    kept.truncate(length);
                    continue;
                }
                if let Some(direct) = kept[settled..].last().and_then(|&before| self.direct_jump(before, arc))
                {
                    kept.pop();
                    arc = direct;
                }
                kept.push(arc);
                seen.insert(to, kept.len());
                if is_new || (kept.len() == 1 && tidied.is_empty()) {
                    settled = kept.len();
                }
            }
            kept.truncate(settled);
            tidied.extend(Some(kept).filter(|kept| !kept.is_empty()));
        }
        tidied
    }

    /// One jump that does the work of two in a row.
    fn direct_jump(&self, first: usize, second: usize) -> Option<usize> {
        let is_jump = |arc| self.cost(arc) == 0 && self.goals(arc).is_empty();
        let mut others = self.net.out(self.net.arcs[first].from);
        let same_end = |&arc: &usize| is_jump(arc) && self.net.arcs[arc].to == self.net.arcs[second].to;
        (is_jump(first) && is_jump(second)).then(|| others.find(same_end)).flatten()
    }
}
