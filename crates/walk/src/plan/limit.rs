//! Tours whose tests may take only so many edges.

use std::time::Instant;

use fastrand::Rng;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::greedy::Greedy;
use super::net::{Arc, Net, Paths, ROOT};
use super::problem::Problem;
use super::skeleton::Skeleton;
use super::solve::{Relaxation, Solved, share, solve};
use super::{Size, flow};

/// The largest net in which every node also counts the steps taken so far.
const MAX_UNROLLED_ARCS: usize = 50_000;
const GREEDY_TRIES: usize = 200;

/// `net` without the arcs that no test of `limit` edges can take.
pub fn within(skeleton: &Skeleton, net: &Net, limit: usize) -> Net {
    let length = |arc: &Arc| skeleton.moves[arc.step].length;
    let depths = net.depths(length);
    let fits = |arc: &&Arc| depths[arc.from].is_some_and(|(depth, _)| depth + length(arc) <= limit);
    Net::new(net.nodes(), net.arcs.iter().filter(fits).copied().collect())
}

/// The net of `problem` must have been through [`within`].
pub fn solve_limited(problem: &Problem, limit: usize, deadline: Instant, rng: &mut Rng) -> Solved {
    let free = solve(problem, Size::default(), share(deadline, 3), rng);
    let fewest_steps =
        flow::balance(problem.net, &problem.unavoidable(), |arc| problem.length(arc) as i64, 0);
    let steps: usize =
        fewest_steps.counts.iter().enumerate().map(|(arc, &n)| n as usize * problem.length(arc)).sum();
    let bound = free.bound.max(Size { tests: steps.div_ceil(limit), cost: 0 });
    let mut best = Solved::new(problem, cut_up(problem, &free.paths, limit), bound);

    let guide = Relaxation::new(problem.skeleton, problem.net, true);
    let (mut greedy, greedy_deadline) = (Greedy::new(problem, Some(limit)), share(deadline, 3));
    for _ in 0..GREEDY_TRIES {
        if best.is_optimal() || Instant::now() > greedy_deadline {
            break;
        }
        best.offer(problem, greedy.tour(&guide.moves, rng));
    }
    if !best.is_optimal()
        && let Some((unrolled, originals)) = unroll(problem, limit)
    {
        let exact = solve(&Problem::new(problem.skeleton, &unrolled), best.bound, deadline, rng);
        best.offer(
            problem,
            exact.paths.iter().map(|path| path.iter().map(|&arc| originals[arc]).collect()).collect(),
        );
        best.bound = exact.bound;
    }
    best
}

/// Follows `paths` from goal to goal, and begins a new test by the shortest way when one is full.
fn cut_up(problem: &Problem, paths: &Paths, limit: usize) -> Paths {
    let net = problem.net;
    let depths = net.depths(|arc| problem.skeleton.moves[arc.step].length);
    let length_of = |arcs: &[usize]| arcs.iter().map(|&arc| problem.length(arc)).sum::<usize>();
    let mut met = vec![false; problem.carriers.len()];
    let mut tests = Vec::new();
    for path in paths {
        let (mut test, mut length, mut leg_start) = (Vec::new(), 0, 0);
        for (position, &arc) in path.iter().enumerate() {
            if position > 0 && problem.goals(arc).iter().all(|&goal| met[goal]) {
                continue;
            }
            let mut leg = path[leg_start..=position].to_vec();
            if length + length_of(&leg) > limit {
                tests.push(std::mem::take(&mut test));
                let before =
                    |&arc: &usize| depths[net.arcs[arc].from].filter(|_| arc != 0).map(|(_, via)| via);
                leg = std::iter::successors(Some(arc), before).collect();
                leg.reverse();
                length = 0;
            }
            leg.iter().flat_map(|&arc| problem.goals(arc)).for_each(|&goal| met[goal] = true);
            length += length_of(&leg);
            test.extend(leg);
            leg_start = position + 1;
        }
        tests.push(test);
    }
    problem.tidy(tests)
}

/// A net in which no path is too long, and for each of its arcs the one that it copies.
fn unroll(problem: &Problem, limit: usize) -> Option<(Net, Vec<usize>)> {
    let mut nodes = IndexSet::<(usize, usize), FxBuildHasher>::from_iter([(ROOT, 0)]);
    let (mut arcs, mut originals, mut from) = (Vec::new(), Vec::new(), 0);
    while let Some(&(node, depth)) = nodes.get_index(from) {
        for index in problem.net.out(node).filter(|&index| depth + problem.length(index) <= limit) {
            let arc = problem.net.arcs[index];
            arcs.push(Arc {
                from,
                to: nodes.insert_full((arc.to, depth + problem.length(index))).0,
                step: arc.step,
            });
            originals.push(index);
        }
        if arcs.len() > MAX_UNROLLED_ARCS {
            return None;
        }
        from += 1;
    }
    Some((Net::new(nodes.len(), arcs), originals))
}
