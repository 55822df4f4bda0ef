//! A splitting tree: for every two states that differ, a shortest input sequence that shows it.
//!
//! A node holds a set of states, and its sequence gives different outputs in different children.
//! Round `r` finds the sequences of length `r`, as in Moore's minimisation.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::mealy::Mealy;

struct Node {
    parent: Option<usize>,
    /// Of a leaf only.
    states: Vec<usize>,
    /// The first input, and the node whose sequence follows it.
    sequence: Option<(usize, Option<usize>)>,
}

/// A child's index is above its parent's.
pub struct SplittingTree {
    nodes: Vec<Node>,
    leaf_of: Vec<usize>,
}

impl SplittingTree {
    pub fn of(machine: &Mealy) -> Self {
        let states = machine.table.len();
        let root = Node { parent: None, states: (0..states).collect(), sequence: None };
        let mut tree = Self { nodes: vec![root], leaf_of: vec![0; states] };
        tree.refine(|tree, leaf| {
            let states = &tree.nodes[leaf].states;
            let outputs = |input: usize| states.iter().map(move |&state| machine.table[state][input].output);
            let input = (0..machine.inputs.len()).find(|&input| differ(outputs(input)))?;
            Some(((input, None), outputs(input).collect()))
        });
        loop {
            let (earlier, size) = (tree.leaf_of.clone(), tree.nodes.len());
            tree.refine(|tree, leaf| {
                let (states, earlier) = (&tree.nodes[leaf].states, &earlier);
                let targets =
                    |input: usize| states.iter().map(move |&state| earlier[machine.table[state][input].to]);
                let input = (0..machine.inputs.len()).find(|&input| differ(targets(input)))?;
                let (fork, branches) = tree.fork(targets(input).collect());
                Some(((input, Some(fork)), branches))
            });
            if tree.nodes.len() == size {
                return tree;
            }
        }
    }

    /// Splits leaves for as long as `split` gives a sequence, with a key for each of the states.
    fn refine(&mut self, split: impl Fn(&Self, usize) -> Option<((usize, Option<usize>), Vec<usize>)>) {
        let mut pending: Vec<usize> =
            (0..self.nodes.len()).filter(|&n| self.nodes[n].states.len() > 1).collect();
        while let Some(leaf) = pending.pop() {
            let Some((sequence, keys)) = split(self, leaf) else { continue };
            self.nodes[leaf].sequence = Some(sequence);
            let mut groups = IndexMap::<usize, Vec<usize>, FxBuildHasher>::default();
            for (state, key) in std::mem::take(&mut self.nodes[leaf].states).into_iter().zip(keys) {
                groups.entry(key).or_default().push(state);
            }
            for states in groups.into_values() {
                states.iter().for_each(|&state| self.leaf_of[state] = self.nodes.len());
                pending.push(self.nodes.len());
                self.nodes.push(Node { parent: Some(leaf), states, sequence: None });
            }
        }
    }

    /// The lowest node above all of `leaves`, and for each of them the child of it that leads there.
    fn fork(&self, leaves: Vec<usize>) -> (usize, Vec<usize>) {
        let parent = |node: usize| self.nodes[node].parent.expect("the root is above everything");
        let mut fork = leaves[0];
        for mut other in leaves.iter().copied() {
            while other != fork {
                if other > fork { other = parent(other) } else { fork = parent(fork) }
            }
        }
        let branch =
            |leaf| self.above(leaf).find(|&node| parent(node) == fork).expect("a leaf below the fork");
        (fork, leaves.into_iter().map(branch).collect())
    }

    fn above(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent)
    }

    /// The first state that behaves like `state`.
    pub fn representative(&self, state: usize) -> usize {
        self.nodes[self.leaf_of[state]].states[0]
    }

    /// The nodes whose sequences tell all states apart: a characterising set.
    pub fn characterising(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&node| self.nodes[node].sequence.is_some()).collect()
    }

    /// Those that tell `state` from the others. Any two states have one in common that separates
    /// them, so these identifiers are harmonised.
    pub fn identifying(&self, state: usize) -> Vec<usize> {
        self.above(self.leaf_of[state]).skip(1).collect()
    }

    pub fn sequence(&self, node: usize) -> impl Iterator<Item = usize> {
        let links =
            std::iter::successors(self.nodes[node].sequence, |(_, rest)| self.nodes[(*rest)?].sequence);
        links.map(|(input, _)| input)
    }
}

fn differ(mut items: impl Iterator<Item = usize>) -> bool {
    let first = items.next();
    items.any(|item| Some(item) != first)
}
