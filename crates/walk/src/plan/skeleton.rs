//! The model as a net with guards ignored, shaped so that every goal is met by taking an arc.
//!
//! A vertex that is a goal becomes two nodes joined by an arc. For edge pairs a node also remembers
//! the last edge, which gives the dual graph.

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::net::{Arc, Net, ROOT};
use super::{Goals, Origin, Size};
use crate::error::{Result, refuse};
use crate::graph::Graph;

/// Above this many arcs, the flow would need more than a few gigabytes.
const MAX_MOVES: usize = 10_000_000;

#[derive(Clone, Copy)]
pub struct Move {
    /// The edge taken or the vertex jumped to. `None` for a move that only does bookkeeping.
    pub element: Option<usize>,
    pub cost: i64,
    /// Edges taken: 0 or 1.
    pub length: usize,
    goals: (usize, usize),
}

/// Arc `i` of `net` makes move `i`.
pub struct Skeleton {
    pub net: Net,
    pub moves: Vec<Move>,
    goal_lists: Vec<usize>,
    pub goal_count: usize,
    /// The two edges of each goal, when the goals are pairs.
    pub pairs: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Root,
    /// About to be credited with the vertex's goals.
    Entering(usize),
    At {
        vertex: usize,
        last_edge: Option<usize>,
    },
}

impl Skeleton {
    pub fn new(graph: &Graph, goals: &Goals, origin: Origin) -> Result<Self> {
        let mut goals_of = FxHashMap::<usize, Vec<usize>>::default();
        let first = match origin {
            Origin::Start(element) => Some(element),
            Origin::At(_) => None,
        };
        let (Origin::Start(base) | Origin::At(base)) = origin;
        let mut goal_lists = Vec::new();
        let groups = if let Goals::AnyOf(groups) = goals { &groups[..] } else { &[] };
        for (goal, group) in groups.iter().enumerate() {
            // Every test begins with the first move, so its goals need no other.
            if first.is_some_and(|first| graph.with_target(first).any(|part| group.contains(&part))) {
                goal_lists.push(goal);
            } else {
                group.iter().for_each(|&element| goals_of.entry(element).or_default().push(goal));
            }
        }
        let in_pairs = matches!(goals, Goals::EdgePairs);
        let as_last = |element: usize| Some(element).filter(|&e| in_pairs && graph[e].is_edge);
        let new_move = |element: Option<usize>, goals| Move {
            element,
            cost: element.map_or(0, |element| graph.cost(element)),
            length: element.map_or(0, |element| usize::from(graph[element].is_edge)),
            goals,
        };
        let mut places = IndexSet::<Place, FxBuildHasher>::default();
        places.extend([
            Place::Root,
            Place::At { vertex: graph.target(base), last_edge: first.and_then(as_last) },
        ]);
        let mut moves = vec![new_move(first, (0, goal_lists.len()))];
        let mut arcs = vec![Arc { from: ROOT, to: 1, step: 0 }];
        let mut pairs = Vec::new();
        let mut from = 1;
        while let Some(&place) = places.get_index(from) {
            let mut add = |element, goals: &[usize], to| {
                goal_lists.extend(goals);
                arcs.push(Arc { from, to: places.insert_full(to).0, step: moves.len() });
                moves.push(new_move(element, (goal_lists.len() - goals.len(), goal_lists.len())));
            };
            match place {
                Place::Root => {}
                Place::Entering(vertex) => {
                    add(None, &goals_of[&vertex], Place::At { vertex, last_edge: None })
                }
                Place::At { vertex, last_edge } => {
                    for exit in graph.exits(vertex) {
                        let vertex = graph.target(exit);
                        let to = match goals_of.contains_key(&vertex) {
                            true => Place::Entering(vertex),
                            false => Place::At { vertex, last_edge: as_last(exit).or(last_edge) },
                        };
                        if let Some(pair) = last_edge.zip(as_last(exit)) {
                            add(Some(exit), &[pairs.len()], to);
                            pairs.push(pair);
                        } else {
                            add(
                                Some(exit),
                                goals_of.get(&exit).filter(|_| exit != vertex).map_or(&[], |g| g),
                                to,
                            );
                        }
                    }
                }
            }
            if moves.len() > MAX_MOVES {
                refuse!("{}: the model has more than {MAX_MOVES} edges, edge pairs or jumps", graph.file());
            }
            from += 1;
        }
        moves.push(new_move(None, (0, 0)));
        let goal_count = groups.len() + pairs.len();
        Ok(Self { net: Net::new(places.len(), arcs), moves, goal_lists, goal_count, pairs })
    }

    /// A move that does and costs nothing.
    pub fn idle(&self) -> usize {
        self.moves.len() - 1
    }

    pub fn goals(&self, step: usize) -> &[usize] {
        let (start, end) = self.moves[step].goals;
        &self.goal_lists[start..end]
    }

    /// The goals that some arc of `net` meets.
    pub fn goals_in(&self, net: &Net) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.goal_count);
        found.extend(net.arcs.iter().flat_map(|arc| self.goals(arc.step)).copied());
        found
    }

    pub fn size(&self, net: &Net, paths: &[Vec<usize>]) -> Size {
        let cost = paths.iter().flatten().map(|&arc| self.moves[net.arcs[arc].step].cost).sum();
        Size { tests: paths.len(), cost }
    }
}
