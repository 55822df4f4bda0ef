//! A function's control flow: order, dominators and loops.

use casewright_ir::Function;

const UNREACHED: usize = usize::MAX;

pub struct Graph {
    /// The reachable blocks in reverse postorder. An edge that does not go forward in it *retreats*.
    pub order: Vec<usize>,
    pub position: Vec<usize>,
    pub predecessors: Vec<Vec<usize>>,
    pub successors: Vec<Vec<usize>>,
    /// The nearest block that every path to a block passes. The entry is its own.
    pub dominator: Vec<usize>,
    pub kinds: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// No edge retreats to it.
    Plain,
    /// The only way into its loop.
    Head,
    /// In a loop that a `goto` or a `switch` can enter elsewhere.
    Tangled,
}

impl Graph {
    pub fn of(function: &Function) -> Self {
        let count = function.blocks.len();
        let successors: Vec<Vec<usize>> =
            function.blocks.iter().map(|block| block.exit.successors()).collect();
        let (mut order, mut seen, mut stack) = (Vec::new(), vec![false; count], vec![(0, 0)]);
        while let Some((block, next)) = stack.pop() {
            let Some(&successor) = successors[block].get(next) else {
                order.push(block);
                continue;
            };
            stack.push((block, next + 1));
            if !std::mem::replace(&mut seen[successor], true) {
                stack.push((successor, 0));
            }
        }
        order.reverse();
        let (mut position, mut predecessors) = (vec![UNREACHED; count], vec![Vec::new(); count]);
        for (at, &block) in order.iter().enumerate() {
            position[block] = at;
            successors[block].iter().for_each(|&successor| predecessors[successor].push(block));
        }
        let (dominator, kinds) = (vec![UNREACHED; count], vec![Kind::Plain; count]);
        let mut graph = Self { order, position, predecessors, successors, dominator, kinds };
        graph.find_dominators();
        for block in 0..count {
            if graph.latches(block).next().is_some() {
                let nested = graph.latches(block).all(|latch| graph.dominates(block, latch));
                graph.kinds[block] = if nested { Kind::Head } else { Kind::Tangled };
            }
        }
        graph
    }

    /// The iteration of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        self.dominator[0] = 0;
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                let known =
                    self.predecessors[block].iter().copied().filter(|&it| self.dominator[it] != UNREACHED);
                let common = known.reduce(|mut a, mut b| {
                    while a != b {
                        let later = if self.position[a] > self.position[b] { &mut a } else { &mut b };
                        *later = self.dominator[*later];
                    }
                    a
                });
                let common = common.unwrap_or(UNREACHED);
                changed |= std::mem::replace(&mut self.dominator[block], common) != common;
            }
        }
    }

    /// The block and those that dominate it, nearest first.
    pub fn dominators(&self, block: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(block), |&block| (block != 0).then(|| self.dominator[block]))
    }

    pub fn dominates(&self, upper: usize, lower: usize) -> bool {
        self.dominators(lower).find(|&block| self.position[block] <= self.position[upper]) == Some(upper)
    }

    pub fn is_forward(&self, from: usize, to: usize) -> bool {
        self.position[from] < self.position[to]
    }

    pub fn forward_predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.predecessors[block].iter().copied().filter(move |&from| self.is_forward(from, block))
    }

    fn latches(&self, block: usize) -> impl Iterator<Item = usize> {
        self.predecessors[block].iter().copied().filter(move |&from| !self.is_forward(from, block))
    }

    /// The blocks of the loop that has this head.
    pub fn loop_body(&self, head: usize) -> Vec<usize> {
        let (mut body, mut waiting) =
            (rustc_hash::FxHashSet::from_iter([head]), Vec::from_iter(self.latches(head)));
        while let Some(block) = waiting.pop() {
            if body.insert(block) {
                waiting.extend(&self.predecessors[block]);
            }
        }
        body.into_iter().collect()
    }
}
