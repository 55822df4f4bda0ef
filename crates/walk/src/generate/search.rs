//! The way from where a walk is to something that it still wants, guards respected.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fastrand::Rng;
use indexmap::IndexMap;
use indexmap::map::Entry;
use rustc_hash::FxBuildHasher;

use crate::error::Result;
use crate::graph::Graph;
use crate::script::{Simulator, Valuation};

pub enum Finding {
    /// The edges to take and the vertices to jump to.
    Route(Vec<usize>),
    Nothing {
        reached: Vec<bool>,
        /// How many states were searched, if there are more.
        searched: Option<usize>,
    },
}

pub struct Search<'a> {
    pub graph: &'a Graph,
    pub simulator: &'a mut Simulator,
    pub max_states: usize,
    /// How many more moves to try past the nearest goal. One of the goals found is drawn.
    pub breadth: usize,
    pub rng: &'a mut Rng,
}

#[derive(Clone, Copy)]
struct Label {
    distance: i64,
    before: usize,
    via: usize,
}

impl Search<'_> {
    /// Without a `valuation`, guards are ignored.
    pub fn run(
        self,
        from: usize,
        valuation: Option<Valuation>,
        wants: impl Fn(usize) -> bool,
    ) -> Result<Finding> {
        let graph = self.graph;
        let mut states = IndexMap::<_, Label, FxBuildHasher>::default();
        states.insert((from, valuation), Label { distance: 0, before: 0, via: from });
        // An entry is a state to expand or, with an exit, a goal to settle for.
        let mut heap = BinaryHeap::from([Reverse((0, false, 0, None))]);
        let (mut chosen, mut found, mut extra, mut taken) = (None, 0, 0, Vec::new());
        let (mut searched, mut is_cut_short) = (0, false);
        while let Some(Reverse((distance, _, state, last))) = heap.pop() {
            if let Some(exit) = last {
                found += 1;
                chosen = if self.rng.usize(..found) == 0 { Some((state, exit)) } else { chosen };
            }
            extra += usize::from(chosen.is_some());
            if extra > self.breadth {
                break;
            }
            let (&(vertex, before), label) = states.get_index(state).expect("a state that was queued");
            if last.is_some() || distance > label.distance {
                continue;
            }
            if before.is_some() && (searched >= self.max_states || self.simulator.is_full()) {
                is_cut_short = true;
                continue;
            }
            searched += 1;
            extra += chosen.map_or(0, |_| graph.edges_from(vertex).len());
            for exit in graph.exits(vertex) {
                let after = before.map(|before| self.simulator.take(graph, exit, before)).transpose()?;
                if after == Some(None) {
                    continue;
                }
                let label = Label { distance: distance + graph.cost(exit), before: state, via: exit };
                if graph.with_target(exit).any(&wants) {
                    // Where any near goal will do, it need not wait until nothing can be nearer.
                    let is_exact = self.breadth == 0 || !graph[exit].is_edge || !wants(exit);
                    let turn = if is_exact { label.distance } else { distance };
                    heap.push(Reverse((turn, false, state, Some(exit))));
                }
                taken.push(exit);
                let entry = states.entry((graph.target(exit), after.flatten()));
                if !matches!(&entry, Entry::Occupied(known) if known.get().distance <= label.distance) {
                    heap.push(Reverse((label.distance, true, entry.index(), None)));
                    entry.insert_entry(label);
                }
            }
        }
        let Some((mut state, exit)) = chosen else {
            let mut reached = vec![false; graph.elements.len()];
            taken
                .into_iter()
                .chain([from])
                .flat_map(|exit| graph.with_target(exit))
                .for_each(|e| reached[e] = true);
            return Ok(Finding::Nothing { reached, searched: is_cut_short.then_some(searched) });
        };
        let mut route = vec![exit];
        while state != 0 {
            route.push(states[state].via);
            state = states[state].before;
        }
        route.reverse();
        Ok(Finding::Route(route))
    }
}
