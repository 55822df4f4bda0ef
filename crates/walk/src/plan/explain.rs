//! Why an element cannot be reached.

use std::collections::VecDeque;

use crate::graph::Graph;
use crate::script::Simulator;

pub struct Obstacles<'a> {
    graph: &'a Graph,
    simulator: &'a Simulator,
    /// For each element beyond what was reached, the first closed edge on a way to it.
    behind: Vec<Option<usize>>,
    has_way_in: Vec<bool>,
    /// How many states were searched, if there are more.
    searched: Option<usize>,
}

impl<'a> Obstacles<'a> {
    pub fn new(
        graph: &'a Graph,
        simulator: &'a Simulator,
        reached: &[bool],
        searched: Option<usize>,
    ) -> Self {
        let vertices = (0..reached.len()).filter(|&element| reached[element] && !graph[element].is_edge);
        let closed = vertices.flat_map(|vertex| graph.exits(vertex)).filter(|&exit| !reached[exit]);
        let mut queue: VecDeque<(usize, usize)> = closed.map(|exit| (exit, exit)).collect();
        let mut behind = vec![None; reached.len()];
        while let Some((element, obstacle)) = queue.pop_front() {
            if reached[element] || behind[element].is_some() {
                continue;
            }
            behind[element] = Some(obstacle);
            match graph[element].is_edge {
                true => queue.push_back((graph.target(element), obstacle)),
                false => queue.extend(graph.exits(element).map(|exit| (exit, obstacle))),
            }
        }
        let mut has_way_in = vec![false; reached.len()];
        (0..reached.len())
            .filter(|&e| graph[e].is_edge)
            .for_each(|edge| has_way_in[graph.target(edge)] = true);
        Self { graph, simulator, behind, has_way_in, searched }
    }

    /// `origin` says where the search began, such as "the start".
    pub fn why(&self, element: usize, origin: &str) -> String {
        let graph = self.graph;
        let Some(obstacle) = self.behind[element] else {
            let vertex = if graph[element].is_edge { graph.source(element) } else { Some(element) };
            return match vertex {
                None => "it has no source, and is not the start".into(),
                Some(v) if self.has_way_in[v] || graph.twins(v).next().is_some() => {
                    format!("no path leads from {origin} to {}", graph[v].title())
                }
                Some(v) => format!("no edge leads to {}", graph[v].title()),
            };
        };
        let guard = &graph[obstacle].guard;
        let failure = graph.with_target(obstacle).find_map(|part| self.simulator.failures.get(&part));
        let fault = match (failure, self.searched) {
            (Some(error), _) => format!("script fails ({error})"),
            (None, Some(states)) if guard.is_empty() => {
                format!("turn did not come in the {states} states searched")
            }
            (None, Some(states)) => {
                format!("guard [{guard}] is false in all {states} states searched; there are more")
            }
            (None, None) => format!("guard [{guard}] is never true"),
        };
        match obstacle == element {
            true => format!("its {fault}"),
            false => format!("it lies behind {}, whose {fault}", graph.describe(obstacle)),
        }
    }
}
