//! Suites that only an equivalent implementation passes, given a bound on its number of states.
//!
//! A test reaches a state, goes on with up to `extra + 1` inputs, and then checks where it is. The
//! methods differ in which sequences do the checking.

mod mealy;
mod splitting;

pub use mealy::{Mealy, Transition};
use rustc_hash::FxHashMap;
use splitting::SplittingTree;

use crate::error::{Error, Result};

/// The most distinct prefixes in a suite, which comes to about 600 MB.
const MAX_NODES: usize = 14_000_000;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Method {
    /// The whole characterising set everywhere
    W,
    /// The whole set to check states, and a state's own part of it to check the last transition
    Wp,
    /// Harmonised state identifiers everywhere: the smallest of the three
    Hsi,
}

/// The tests as a tree of prefixes, so that a test contained in another is not run by itself.
pub struct Suite {
    /// The specification with equivalent states merged.
    pub machine: Mealy,
    children: FxHashMap<(u32, u32), u32>,
    /// Node 0 is the empty sequence.
    nodes: Vec<Prefix>,
}

struct Prefix {
    parent: u32,
    last_input: u32,
    is_leaf: bool,
}

impl Suite {
    pub fn new(specification: &Mealy, method: Method, extra_states: usize) -> Result<Self> {
        let classes = SplittingTree::of(specification);
        let machine = specification.merged(|state| classes.representative(state))?;
        if fewest_prefixes(&machine, extra_states) > MAX_NODES as f64 {
            return Err(too_large(Method::Hsi, extra_states));
        }
        Self::of_minimal(machine, method, extra_states).ok_or_else(|| too_large(method, extra_states))
    }

    /// `None` if it grows too large.
    fn of_minimal(machine: Mealy, method: Method, extra_states: usize) -> Option<Self> {
        let (table, tree) = (machine.table.clone(), SplittingTree::of(&machine));
        let empty = Prefix { parent: 0, last_input: 0, is_leaf: true };
        let mut suite = Self { machine, children: FxHashMap::default(), nodes: vec![empty] };
        let mut access = vec![0];
        for (state, row) in table.iter().enumerate() {
            for (input, transition) in row.iter().enumerate() {
                if transition.to == access.len() {
                    access.push(suite.child(access[state], input)?);
                }
            }
        }
        let characterising = tree.characterising();
        let mut pending: Vec<_> =
            access.iter().enumerate().rev().map(|(state, &node)| (node, state, 0)).collect();
        while let Some((node, state, depth)) = pending.pop() {
            let is_last = depth > extra_states;
            let checks = match method {
                Method::W => &characterising,
                Method::Wp if !is_last => &characterising,
                Method::Wp | Method::Hsi => &tree.identifying(state),
            };
            for &check in checks {
                tree.sequence(check).try_fold(node, |node, input| suite.child(node, input))?;
            }
            for (input, transition) in table[state].iter().enumerate().filter(|_| !is_last) {
                let child = suite.child(node, input)?;
                // An access sequence has its own turn, with more inputs to go.
                if child != access[transition.to] {
                    pending.push((child, transition.to, depth + 1));
                }
            }
        }
        Some(suite)
    }

    fn child(&mut self, parent: u32, input: usize) -> Option<u32> {
        if self.nodes.len() > MAX_NODES {
            return None;
        }
        Some(*self.children.entry((parent, input as u32)).or_insert_with(|| {
            self.nodes[parent as usize].is_leaf = false;
            self.nodes.push(Prefix { parent, last_input: input as u32, is_leaf: true });
            self.nodes.len() as u32 - 1
        }))
    }

    /// The inputs of each test. Every test begins with a reset.
    pub fn tests(&self) -> impl Iterator<Item = Vec<usize>> {
        self.nodes.iter().filter(|node| node.is_leaf).map(|leaf| {
            let up = |node: &&Prefix| (node.parent != 0).then(|| &self.nodes[node.parent as usize]);
            let mut inputs: Vec<usize> =
                std::iter::successors(Some(leaf), up).map(|node| node.last_input as usize).collect();
            inputs.reverse();
            inputs
        })
    }
}

/// In every method, each transition that is not on an access sequence goes on in all ways with up
/// to `extra_states` inputs.
fn fewest_prefixes(machine: &Mealy, extra_states: usize) -> f64 {
    let (states, inputs) = (machine.table.len() as f64, machine.inputs.len() as f64);
    let lengths = extra_states as f64 + 1.0;
    let ways = if inputs > 1.0 { (inputs.powf(lengths) - 1.0) / (inputs - 1.0) } else { lengths };
    (states * inputs - (states - 1.0)) * ways
}

/// `method` is the smallest that is known not to fit.
fn too_large(method: Method, extra_states: usize) -> Error {
    let advice = match (method, extra_states) {
        (Method::Hsi, 0) => "split the machine",
        (Method::Hsi, _) => "allow fewer extra states",
        (_, 0) => "use hsi",
        _ => "allow fewer extra states, or use hsi",
    };
    Error::Input(format!("the suite would have more than {MAX_NODES} distinct prefixes; {advice}"))
}
