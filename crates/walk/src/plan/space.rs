//! The states that a walk can really be in: a node of the skeleton with values for the variables.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::net::{Arc, Net, ROOT};
use super::skeleton::Skeleton;
use crate::error::Result;
use crate::graph::Graph;
use crate::script::{MEMORY_BUDGET, Simulator, Valuation};

/// A limit on states is also one on arcs, so that a dense model cannot take all the memory.
const ARCS_PER_STATE: usize = 6;

/// A breadth-first search that can be taken further.
pub struct Space {
    states: IndexSet<(usize, Valuation), FxBuildHasher>,
    arcs: Vec<Arc>,
    expanded: usize,
}

impl Space {
    pub fn new(valuation: Valuation) -> Self {
        Self { states: IndexSet::from_iter([(ROOT, valuation)]), arcs: Vec::new(), expanded: 0 }
    }

    pub fn grow(
        &mut self,
        graph: &Graph,
        skeleton: &Skeleton,
        simulator: &mut Simulator,
        limit: usize,
    ) -> Result<()> {
        let arc_limit = limit.saturating_mul(ARCS_PER_STATE) + skeleton.moves.len();
        while !self.is_complete()
            && self.expanded < limit
            && self.arcs.len() < arc_limit
            && !simulator.is_full()
        {
            let (place, before) = self.states[self.expanded];
            for step in skeleton.net.out(place) {
                let after = match skeleton.moves[step].element {
                    None => Some(before),
                    Some(element) if place == ROOT => simulator.begin(graph, element, before)?,
                    Some(element) => simulator.take(graph, element, before)?,
                };
                if let Some(after) = after {
                    let to = self.states.insert_full((skeleton.net.arcs[step].to, after)).0;
                    self.arcs.push(Arc { from: self.expanded, to, step });
                }
            }
            self.expanded += 1;
        }
        Ok(())
    }

    pub fn is_complete(&self) -> bool {
        self.expanded == self.states.len()
    }

    pub fn searched(&self) -> usize {
        self.expanded
    }

    /// Names the limit at which [`Self::grow`] left the space incomplete.
    pub fn cutoff(&self, simulator: &Simulator, max_states: usize) -> String {
        let limit = if simulator.is_full() {
            format!("{} MB for the values of variables", MEMORY_BUDGET >> 20)
        } else if self.expanded < max_states {
            let arcs = max_states.saturating_mul(ARCS_PER_STATE);
            format!("{arcs} transitions, which is {ARCS_PER_STATE} times --max-states")
        } else {
            "--max-states".into()
        };
        format!("the search stopped after {} states, at the limit of {limit}", self.expanded)
    }

    pub fn net(&self) -> Net {
        Net::new(self.states.len(), self.arcs.clone())
    }

    /// Holds every real tour and more: past the states searched so far, guards are ignored.
    pub fn relaxed_net(&self, skeleton: &Skeleton) -> Net {
        let copy = |place| self.states.len() + place;
        let frontier = self.states.iter().enumerate().skip(self.expanded);
        let exits = frontier.map(|(from, &(place, _))| Arc { from, to: copy(place), step: skeleton.idle() });
        let beyond =
            skeleton.net.arcs[1..].iter().map(|arc| Arc { from: copy(arc.from), to: copy(arc.to), ..*arc });
        Net::new(copy(skeleton.net.nodes()), self.arcs.iter().copied().chain(exits).chain(beyond).collect())
    }
}
