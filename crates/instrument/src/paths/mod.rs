//! Prime paths through a routine's branch outcomes.
//!
//! The graph's nodes are the routine's entry and its outcomes. Each path has a counter in the frame,
//! which says how much of it the call has just followed, and a site that says yes at its end.

mod prime;

use casewright_model::{Edge, Goal, GoalKind, Program, SiteId, SiteKind};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::atlas::Atlas;
use crate::cfg;
use crate::goals::Outcomes;
use crate::llvm::{IntPredicate, Opcode, Value};
use crate::marker::Marker;

/// Of one routine's paths, only the most critical are goals.
const MOST_PATHS: usize = 100;
/// Longer paths are described by positions rather than by their conditions.
const LONGEST_IN_WORDS: usize = 5;
/// The share of a decision's weight that goes to its loop and branch outcomes, if it has a sequential one.
const CRITICAL_SHARE: f64 = 0.8;

struct Graph {
    /// The entry first, and then in the order of the code's flow.
    nodes: Vec<Edge>,
    successors: Vec<Vec<usize>>,
}

impl Graph {
    fn of(program: &Program, entry: SiteId, outcomes: &Outcomes) -> Self {
        let nodes: Vec<Edge> = [Edge::new(entry, true)].into_iter().chain(outcomes.edges()).collect();
        let following = |edge: &Edge| {
            let (mut found, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![*edge]);
            while let Some(edge) = pending.pop() {
                let sites = program.sites[edge.site()].next[usize::from(edge.is_yes())].iter();
                for edge in sites
                    .filter(|&&site| seen.insert(site))
                    .flat_map(|&it| [true, false].map(|yes| Edge::new(it, yes)))
                {
                    // Some questions are no goals, as in a system header's macro.
                    match nodes.binary_search(&edge) {
                        Ok(node) => found.push(node),
                        Err(_) => pending.push(edge),
                    }
                }
            }
            found
        };
        Self { successors: nodes.iter().map(following).collect(), nodes }
    }

    /// Srivastava and Kim's: each decision passes on the weight that comes to it. An outcome is
    /// sequential if it leaves a loop, or goes straight to where other ways join it.
    fn weights(&self, joins: &FxHashSet<Edge>) -> Vec<f64> {
        let mut weights = vec![0.0; self.nodes.len()];
        weights[0] = 1.0;
        let order: Vec<usize> = cfg::post_order(&self.successors, 0).into_iter().rev().collect();
        let returns: Vec<bool> = (0..self.nodes.len())
            .map(|node| {
                cfg::post_order(&self.successors, node).iter().any(|&it| self.successors[it].contains(&node))
            })
            .collect();
        let mut done = vec![false; self.nodes.len()];
        for node in order {
            done[node] = true;
            let next = &self.successors[node];
            if next.iter().any(|&it| done[it]) {
                continue;
            }
            let in_loop = next.iter().any(|&it| returns[it]);
            let is_sequential = |it: usize| {
                if next.iter().all(|&it| returns[it] == in_loop) {
                    joins.contains(&self.nodes[it])
                } else {
                    !returns[it]
                }
            };
            let sequential = next.iter().filter(|&&it| is_sequential(it)).count();
            for &it in next {
                weights[it] += weights[node]
                    * match (sequential % next.len() == 0, is_sequential(it)) {
                        (true, _) => 1.0 / next.len() as f64,
                        (_, true) => (1.0 - CRITICAL_SHARE) / sequential as f64,
                        (_, false) => CRITICAL_SHARE / (next.len() - sequential) as f64,
                    };
            }
        }
        weights
    }
}

fn words(program: &Program, outcomes: &Outcomes, path: &[Edge]) -> String {
    let step = |&edge: &Edge| match outcomes.goal(edge) {
        None => "the entry".into(),
        Some(_) if path.len() <= LONGEST_IN_WORDS => outcomes.words(edge).unwrap_or_default(),
        Some(goal) => format!("{}:{} {}", program.places[goal.place].line, goal.column, goal.outcome),
    };
    path.iter().map(step).collect::<Vec<String>>().join(if path.len() <= LONGEST_IN_WORDS {
        ", then "
    } else {
        ", "
    })
}

/// Wants the sites' `next`. Leaves new variables in memory.
pub fn add(atlas: &mut Atlas, function: Value, outcomes: &Outcomes) {
    let entry = atlas.program.routines[atlas.routine].entry;
    let graph = Graph::of(&atlas.program, entry, outcomes);
    let Some(start) =
        function.first_block().and_then(|block| block.first()).filter(|_| graph.nodes.len() > 1)
    else {
        return;
    };
    let (mut markers, mut joins) = (FxHashMap::default(), FxHashSet::default());
    for instruction in function.instructions() {
        if let Some((Marker::Entry | Marker::Branch | Marker::Case, site)) = atlas.marked(instruction) {
            markers.insert(site, instruction);
        }
        if let Some(site) =
            (instruction.opcode() == Opcode::BR).then(|| atlas.site_of_branch(instruction)).flatten()
        {
            let sides = instruction.successors().zip([true, false]);
            joins.extend(
                sides.filter(|it| it.0.as_value().users().nth(1).is_some()).map(|it| Edge::new(site, it.1)),
            );
        }
    }
    let primes = prime::heaviest(&graph.successors, &graph.weights(&joins), MOST_PATHS);
    if primes.is_partial {
        let name = &atlas.program.routines[atlas.routine].name;
        atlas
            .program
            .notes
            .push(format!("`{name}` has more prime paths than the {} that are goals", primes.paths.len()));
    }
    atlas.turns.extend(graph.nodes.iter().map(|edge| edge.site()));
    for (path, rank) in primes.paths.iter().zip(1..) {
        let edges: Vec<Edge> = path.iter().map(|&node| graph.nodes[node]).collect();
        let site = atlas.site(SiteKind::Vector, function);
        let counter = atlas.builder.before(start).variable(atlas.builder.int(32));
        // A call can leave the path only at a decision that follows one of its outcomes.
        let near = path.iter().flat_map(|&node| graph.successors[node].iter().copied().chain([node]));
        let mut asked: Vec<SiteId> = near.map(|node| graph.nodes[node].site()).chain([entry]).collect();
        asked.sort_unstable();
        asked.dedup();
        for (asked, marker) in asked.into_iter().filter_map(|site| Some((site, *markers.get(&site)?))) {
            follow(atlas, (&edges, site, counter), asked, marker);
        }
        let (text, place) = (words(&atlas.program, outcomes, &edges), atlas.program.sites[entry].place);
        let ways = vec![vec![Edge::new(site, true)]];
        atlas.program.goals.push(Goal {
            kind: GoalKind::Path,
            place,
            column: rank,
            text,
            outcome: true,
            ways,
            region: Default::default(),
        });
        atlas.program.sites[site].depends_on = edges;
    }
}

/// Moves the path's counter on, or back to the start, by the answer at one site.
fn follow(atlas: &Atlas, (path, site, counter): (&[Edge], SiteId, Value), asked: SiteId, marker: Value) {
    let kind = atlas.program.sites[asked].kind;
    // A branch's marker must stay next to its branch, and the others must stay first in their blocks.
    let position = if kind == SiteKind::Branch { marker } else { marker.next().unwrap_or(marker) };
    let builder = atlas.builder.before(position);
    let number = |value: usize| builder.number(32, value as u64);
    let before = if kind == SiteKind::Entry { number(0) } else { builder.load(builder.int(32), counter) };
    let is_at = |step: usize| builder.compare(IntPredicate::EQ, before, number(step));
    let after =
        |yes: bool| match path[..path.len() - 1].iter().position(|&edge| edge == Edge::new(asked, yes)) {
            Some(0) => number(1),
            Some(step) => builder.select(is_at(step), number(step + 1), number(0)),
            None => number(0),
        };
    let answer = if kind == SiteKind::Branch { marker.operand(1) } else { builder.number(1, 1) };
    builder.store(builder.select(answer, after(true), after(false)), counter);
    if let Some(last) = path.last().filter(|last| last.site() == asked) {
        let is_taken = builder.compare(IntPredicate::EQ, answer, builder.number(1, last.is_yes().into()));
        let is_done = builder.binary(Opcode::AND, is_at(path.len() - 1), is_taken);
        atlas.mark(Marker::Meet, position, site.0, Some(is_done));
    }
}
