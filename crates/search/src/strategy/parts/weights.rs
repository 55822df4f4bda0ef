//! Weights on the control-flow graph, by which a sequence that goes where few others do is preferred.

use casewright_model::{Edge, Trace};

use crate::Search;

/// The runs of one generation, after which the edges are weighed again.
const GENERATION: u64 = 128;
/// How much of its weight an edge keeps from one generation to the next.
const KEPT: f32 = 0.75;

pub struct Weights {
    /// By edge: 1 if runs have lately never taken it, down to 0 if all have.
    weights: Vec<f32>,
    /// By edge: how many runs had taken it at the last weighing.
    runs: Vec<u32>,
    weighed_at: u64,
}

impl Weights {
    pub fn new(search: &Search) -> Self {
        let edges = search.program.edge_count();
        Self { weights: vec![1.0; edges], runs: vec![0; edges], weighed_at: 0 }
    }

    /// Lowers the weights of the edges that the last generation hit often, once it is complete.
    #[inline]
    pub fn refresh(&mut self, search: &Search) {
        let generation = search.executions() - self.weighed_at;
        if generation < GENERATION {
            return;
        }
        for &edge in &search.archive.taken {
            let runs = search.archive.runs(edge);
            let hits = runs - std::mem::replace(&mut self.runs[edge.index()], runs);
            let weight = &mut self.weights[edge.index()];
            *weight = KEPT * *weight + (1.0 - KEPT) * (1.0 - hits as f32 / generation as f32).max(0.0);
        }
        self.weighed_at = search.executions();
    }

    /// The mean weight of the edges that the run took.
    #[inline]
    pub fn worth(&self, trace: &Trace) -> f32 {
        let (mut sum, mut count) = (0.0, 0);
        for &site in trace.reached {
            for edge in [Edge::new(site, false), Edge::new(site, true)] {
                let taken = u8::from(trace.hits(edge) > 0);
                sum += self.weights[edge.index()] * f32::from(taken);
                count += u32::from(taken);
            }
        }
        sum / count.max(1) as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{NEEDLE, call, within};

    #[test]
    fn a_path_that_is_hit_often_comes_to_count_for_less() {
        within(NEEDLE, |search, _| {
            let mut weights = Weights::new(search);
            let worth_after = |weights: &Weights, search: &mut Search, x| {
                search.evaluate(&mut call(search, &[x, 0])).unwrap();
                weights.worth(&search.trace())
            };
            let at_first = worth_after(&weights, search, 0);
            assert_eq!(at_first, worth_after(&weights, search, 5000));
            for _ in 0..4 * GENERATION {
                worth_after(&weights, search, 0);
                weights.refresh(search);
            }
            let (common, rare) = (worth_after(&weights, search, 0), worth_after(&weights, search, 5000));
            assert!(common < 0.5 * at_first && rare > 1.5 * common, "{at_first} {common} {rare}");
        });
    }
}
