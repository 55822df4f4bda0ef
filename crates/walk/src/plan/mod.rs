//! Shortest tours: the fewest tests, then the least cost.
//!
//! The model becomes a [`skeleton`], and with its variables a state [`space`]. Both are nets on
//! which [`solve`] works. A space may be endless, so it is searched in growing stages until the
//! tour meets a bound that holds beyond the part searched.

mod exact;
mod explain;
mod flow;
mod greedy;
mod landmarks;
mod limit;
mod net;
mod problem;
mod rural;
mod skeleton;
mod solve;
mod space;

use std::time::{Duration, Instant};

pub use explain::Obstacles;
use fastrand::Rng;
use fixedbitset::FixedBitSet;
use net::Net;
use problem::Problem;
use skeleton::Skeleton;
use solve::{EXACT_ARCS, Relaxation, share};
use space::Space;

use crate::error::Result;
use crate::graph::Graph;
use crate::script::{Simulator, Valuation};

const FIRST_STAGE: usize = 256;
const STAGE_GROWTH: usize = 8;
/// Once every goal is found, a space is searched beyond this only while that shortens the tour.
const AMPLE_STATES: usize = 10_000;

pub enum Goals {
    /// Each goal is met by visiting any one of its elements.
    AnyOf(Vec<Vec<usize>>),
    /// Every two edges that can follow each other.
    EdgePairs,
}

#[derive(Clone, Copy)]
pub enum Origin {
    /// Every test begins by visiting this element.
    Start(usize),
    /// Every test begins on this vertex, which has been visited.
    At(usize),
}

/// Compared by tests first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    pub tests: usize,
    pub cost: i64,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// Edges in one test.
    pub max_length: Option<usize>,
    pub max_states: usize,
    /// For shortening a tour and proving it optimal. A first tour is found however long that takes.
    pub time: Duration,
    pub seed: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_length: None, max_states: 1_000_000, time: Duration::from_secs(3), seed: 0 }
    }
}

pub struct Plan {
    /// Every element visited, test by test.
    pub tests: Vec<Vec<usize>>,
    pub size: Size,
    /// No tour that meets the same goals is smaller.
    pub bound: Size,
    pub met: FixedBitSet,
    /// The two edges of each goal, when the goals are pairs.
    pub pairs: Vec<(usize, usize)>,
    /// The elements that some walk reaches, whatever its length.
    pub reached: Vec<bool>,
    /// The goals that some walk meets, whatever its length.
    pub reachable: FixedBitSet,
    /// How many states were searched, if there are more.
    pub searched: Option<usize>,
    /// The limit that ended the search, if some goal may lie beyond it.
    pub cutoff: Option<String>,
}

pub struct Planner<'a> {
    pub graph: &'a Graph,
    pub simulator: &'a mut Simulator,
    pub limits: Limits,
}

impl Planner<'_> {
    pub fn plan(&mut self, goals: &Goals, origin: Origin, valuation: Valuation) -> Result<Plan> {
        let skeleton = Skeleton::new(self.graph, goals, origin)?;
        let mut rng = Rng::with_seed(self.limits.seed);
        if !self.simulator.has_guards() {
            return Ok(self.plan_on(&skeleton, &skeleton.net, origin, None, self.deadline(), &mut rng));
        }
        let possible = skeleton.goals_in(&skeleton.net);
        let mut space = Space::new(valuation);
        let mut stage = FIRST_STAGE.max(4 * skeleton.net.nodes());
        let (mut best, mut deadline) = (None::<Plan>, None);
        loop {
            let max_states = self.limits.max_states.max(skeleton.net.nodes());
            space.grow(self.graph, &skeleton, self.simulator, stage.min(max_states))?;
            let is_last = space.is_complete() || stage >= max_states || self.simulator.is_full();
            stage *= STAGE_GROWTH;
            let net = space.net();
            if net.arcs.is_empty() {
                return Err(self
                    .simulator
                    .failures
                    .values()
                    .next()
                    .expect("only a failure closes the start")
                    .clone());
            }
            let misses_goals = skeleton.goals_in(&net) != possible;
            if !is_last && misses_goals {
                continue;
            }
            let deadline = *deadline.get_or_insert_with(|| self.deadline());
            let unfinished = Some(&space).filter(|space| !space.is_complete());
            let until = if is_last { deadline } else { share(deadline, 6) };
            let mut plan = self.plan_on(&skeleton, &net, origin, unfinished, until, &mut rng);
            plan.cutoff =
                unfinished.filter(|_| misses_goals).map(|space| space.cutoff(self.simulator, max_states));
            let mut has_stalled = false;
            if let Some(earlier) = best.take().filter(|earlier| earlier.met == plan.met) {
                plan.bound = plan.bound.max(earlier.bound);
                has_stalled = earlier.size <= plan.size && space.searched() > AMPLE_STATES;
                if earlier.size < plan.size {
                    (plan.tests, plan.size) = (earlier.tests, earlier.size);
                }
            }
            let is_whole = plan.met == plan.reachable;
            let is_settled = plan.size <= plan.bound || has_stalled && plan.size.tests == plan.bound.tests;
            if is_last || is_whole && (is_settled || Instant::now() > deadline) {
                return Ok(plan);
            }
            best = Some(plan);
        }
    }

    fn deadline(&self) -> Instant {
        Instant::now() + self.limits.time
    }

    /// `unfinished` is the space, if `net` is only the part of it searched so far.
    fn plan_on(
        &self,
        skeleton: &Skeleton,
        net: &Net,
        origin: Origin,
        unfinished: Option<&Space>,
        deadline: Instant,
        rng: &mut Rng,
    ) -> Plan {
        let elements =
            |step: usize| skeleton.moves[step].element.into_iter().flat_map(|e| self.graph.with_target(e));
        let mut reached = vec![false; self.graph.elements.len()];
        net.arcs.iter().flat_map(|arc| elements(arc.step)).for_each(|element| reached[element] = true);
        if let Origin::At(vertex) = origin {
            reached[vertex] = true;
        }
        let reachable = skeleton.goals_in(net);
        let shortened = self.limits.max_length.map(|limit| limit::within(skeleton, net, limit));
        let net = shortened.as_ref().unwrap_or(net);
        let (problem, met) = (Problem::new(skeleton, net), skeleton.goals_in(net));
        let until = if unfinished.is_some() { share(deadline, 2) } else { deadline };
        let solved = match self.limits.max_length {
            Some(limit) => limit::solve_limited(&problem, limit, until, rng),
            None => solve::solve(&problem, Size::default(), until, rng),
        };
        let bound = unfinished.map_or(solved.bound, |space| {
            let bound = Relaxation::new(skeleton, net, false).size;
            if bound >= solved.size {
                return bound;
            }
            let relaxed = space.relaxed_net(skeleton);
            let relaxed = Problem::new(skeleton, &relaxed).only(&met);
            let bound = bound.max(landmarks::bound(&relaxed).size);
            if bound >= solved.size || net.arcs.len() > EXACT_ARCS {
                return bound;
            }
            exact::improve(&relaxed, solved.size, bound, deadline).bound
        });
        let test = |path: &Vec<usize>| path.iter().flat_map(|&arc| elements(net.arcs[arc].step)).collect();
        Plan {
            tests: solved.paths.iter().map(test).collect(),
            size: solved.size,
            bound,
            met,
            pairs: skeleton.pairs.clone(),
            reached,
            reachable,
            searched: unfinished.map(Space::searched),
            cutoff: None,
        }
    }
}
