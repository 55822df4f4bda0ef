//! The best tour of one net: by flow alone where that suffices, then by ever dearer means.

use std::time::Instant;

use fastrand::Rng;

use super::greedy::Greedy;
use super::net::{Net, Paths};
use super::problem::Problem;
use super::skeleton::Skeleton;
use super::{Size, exact, landmarks, rural};

/// The linear programme is hopeless above this many arcs.
pub const EXACT_ARCS: usize = 20_000;
/// Up to this many arcs it is quicker than trying heuristics first.
const TINY_ARCS: usize = 300;
/// Rounds of local search that may bring nothing: before the linear programme, on a tiny net and on
/// another, and when nothing else is left to try.
const TINY_PATIENCE: usize = 2;
const FIRST_PATIENCE: usize = 30;
const LAST_PATIENCE: usize = 2000;

pub struct Solved {
    pub paths: Paths,
    pub size: Size,
    /// No tour of this net is smaller.
    pub bound: Size,
}

impl Solved {
    pub fn new(problem: &Problem, paths: Paths, bound: Size) -> Self {
        Self { size: problem.size(&paths), paths, bound }
    }

    pub fn is_optimal(&self) -> bool {
        self.size <= self.bound
    }

    /// Keeps `paths` unless they are worse. True if they are better.
    pub fn offer(&mut self, problem: &Problem, paths: Paths) -> bool {
        let (before, size) = (self.size, problem.size(&paths));
        if size <= before {
            (self.paths, self.size) = (paths, size);
        }
        size < before
    }
}

/// The optimum with guards, and the need to be connected, ignored.
pub struct Relaxation {
    pub size: Size,
    /// How often it makes each move.
    pub moves: Vec<i64>,
}

impl Relaxation {
    /// For the goals that `net` meets. If `net` is the whole state space, only its moves are allowed.
    pub fn new(skeleton: &Skeleton, net: &Net, is_whole: bool) -> Self {
        let mut possible = vec![!is_whole; skeleton.moves.len()];
        net.arcs.iter().for_each(|arc| possible[arc.step] = true);
        let arcs = skeleton.net.arcs.iter().filter(|arc| possible[arc.step]).copied().collect();
        let plain = Net::new(skeleton.net.nodes(), arcs);
        let problem = Problem::new(skeleton, &plain).only(&skeleton.goals_in(net));
        let counts = problem.balance(&problem.unavoidable()).counts;
        let mut moves = vec![0; skeleton.moves.len()];
        plain.arcs.iter().zip(&counts).for_each(|(arc, &count)| moves[arc.step] = count);
        Self { size: problem.size_of_counts(&counts), moves }
    }
}

/// `floor` is a lower bound that the caller knows.
pub fn solve(problem: &Problem, floor: Size, deadline: Instant, rng: &mut Rng) -> Solved {
    let mut by_flow = None;
    if problem.carriers.iter().all(|arcs| arcs.len() <= 1) {
        let required = problem.unavoidable();
        let flow = problem.balance(&required);
        let bound = floor.max(problem.size_of_counts(&flow.counts));
        let solved = Solved::new(problem, rural::connect(problem, required, flow, rng).0, bound);
        if solved.is_optimal() {
            return solved;
        }
        by_flow = Some(solved);
    }
    let guide = Relaxation::new(problem.skeleton, problem.net, true);
    let mut greedy = Greedy::new(problem, None);
    let mut best = by_flow.unwrap_or_else(|| Solved::new(problem, greedy.tour(&guide.moves, rng), floor));
    best.bound = best.bound.max(guide.size);
    let mut heuristics = |best: &mut Solved, patience, deadline| {
        search(problem, best, patience, deadline, rng, |rng| greedy.tour(&guide.moves, rng));
    };
    let arcs = problem.net.arcs.len();
    if arcs <= EXACT_ARCS {
        let patience = if arcs <= TINY_ARCS { TINY_PATIENCE } else { FIRST_PATIENCE };
        heuristics(&mut best, patience, share(deadline, 4));
        if !best.is_optimal() {
            let verdict = exact::improve(problem, best.size, best.bound, share(deadline, 2));
            verdict.better.into_iter().for_each(|paths| _ = best.offer(problem, paths));
            best.bound = verdict.bound;
        }
    }
    if !best.is_optimal() {
        let through_landmarks = landmarks::bound(problem);
        through_landmarks.tour.into_iter().for_each(|paths| _ = best.offer(problem, paths));
        best.bound = best.bound.max(through_landmarks.size);
    }
    heuristics(&mut best, LAST_PATIENCE, deadline);
    best
}

/// The moment when one of `parts` equal parts of the remaining time is over.
pub fn share(deadline: Instant, parts: u32) -> Instant {
    let now = Instant::now();
    now + deadline.saturating_duration_since(now) / parts
}

/// Reworks the best tour, and now and then a fresh one, until `patience` rounds bring nothing.
fn search(
    problem: &Problem,
    best: &mut Solved,
    patience: usize,
    deadline: Instant,
    rng: &mut Rng,
    mut fresh: impl FnMut(&mut Rng) -> Paths,
) {
    let (mut prices, mut idle) = (Vec::new(), 0);
    while !best.is_optimal() && idle < patience && Instant::now() < deadline {
        let (paths, new_prices) = match idle % 4 {
            1 => rural::rework(problem, &fresh(rng), &[], rng),
            _ => rural::rework(problem, &best.paths, &prices, rng),
        };
        if problem.size(&paths) <= best.size {
            prices = new_prices;
        }
        idle = if best.offer(problem, paths) { 0 } else { idle + 1 };
    }
}
