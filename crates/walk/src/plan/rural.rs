//! Tours through a chosen set of arcs (the rural postman), and improving a tour by choosing anew.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fastrand::Rng;

use super::flow::Flow;
use super::net::{Islands, Paths, ROOT};
use super::problem::Problem;

/// Balancing again can cut off other parts; after this many rounds everything in use is kept.
const PATIENT_ROUNDS: usize = 6;

/// A tour through the `required` arcs, given their balanced `flow`, with the last prices.
pub fn connect(
    problem: &Problem,
    mut required: Vec<bool>,
    mut flow: Flow,
    rng: &mut Rng,
) -> (Paths, Vec<i64>) {
    for round in 0.. {
        let mut islands = Islands::of(problem.net, &flow.counts);
        join_by_jumps(problem, &mut islands, &mut flow.counts);
        let mut stranded = vec![false; problem.net.nodes()];
        for (arc, _) in problem.net.arcs.iter().zip(&required).filter(|(_, required)| **required) {
            stranded[islands.find(arc.from)] = true;
        }
        stranded[ROOT] = false;
        if !stranded.contains(&true) {
            break;
        }
        if round >= PATIENT_ROUNDS {
            required.iter_mut().zip(&flow.counts).for_each(|(required, &count)| *required |= count > 0);
        }
        require_bridges(problem, &flow, &mut islands, stranded, &mut required, rng);
        flow = problem.balance(&required);
    }
    (problem.tidy(problem.net.euler(&flow.counts)), flow.prices)
}

/// A jump there and back joins two islands for nothing.
fn join_by_jumps(problem: &Problem, islands: &mut Islands, counts: &mut [i64]) {
    let net = problem.net;
    for (there, arc) in net.arcs.iter().enumerate() {
        if problem.cost(there) == 0
            && islands.find(arc.from) != islands.find(arc.to)
            && let Some(back) =
                net.out(arc.to).find(|&back| net.arcs[back].to == arc.from && problem.cost(back) == 0)
        {
            islands.join(arc.from, arc.to);
            counts[there] += 1;
            counts[back] += 1;
        }
    }
}

fn reduced_cost(problem: &Problem, prices: &[i64], index: usize) -> i64 {
    let arc = problem.net.arcs[index];
    problem.cost(index) + prices[arc.from] - prices[arc.to]
}

/// Grows a tree from the root's island, as Prim does, and requires its path into each stranded one.
fn require_bridges(
    problem: &Problem,
    flow: &Flow,
    islands: &mut Islands,
    mut stranded: Vec<bool>,
    required: &mut [bool],
    rng: &mut Rng,
) {
    let net = problem.net;
    let mut left = stranded.iter().filter(|&&is| is).count();
    let mut best = vec![(i64::MAX, 0); net.nodes()];
    best[ROOT].0 = 0;
    let mut heap = BinaryHeap::from([Reverse((0, 0, ROOT))]);
    while let Some(Reverse((mut distance, _, node))) = heap.pop().filter(|_| left > 0) {
        if distance > best[node].0 {
            continue;
        }
        if std::mem::take(&mut stranded[islands.find(node)]) {
            left -= 1;
            let mut at = node;
            while best[at].0 > 0 {
                required[best[at].1] = true;
                best[at].0 = 0;
                at = net.arcs[best[at].1].from;
            }
            distance = 0;
        }
        for arc in net.out(node) {
            let price = || 1 + reduced_cost(problem, &flow.prices, arc) + problem.cost(arc) / 8;
            let (to, further) =
                (net.arcs[arc].to, distance.saturating_add(if flow.counts[arc] > 0 { 0 } else { price() }));
            if further < best[to].0 {
                best[to] = (further, arc);
                heap.push(Reverse((further, rng.u16(..), to)));
            }
        }
    }
}

/// A tour near `paths`. Each goal keeps one of the arcs that meet it there or, now and then, moves
/// to the arc that the last flow priced lowest; the steps between are then found afresh.
pub fn rework(problem: &Problem, paths: &Paths, prices: &[i64], rng: &mut Rng) -> (Paths, Vec<i64>) {
    let mut used = vec![false; problem.net.arcs.len()];
    paths.iter().flatten().for_each(|&arc| used[arc] = true);
    let mut goals: Vec<usize> =
        (0..problem.carriers.len()).filter(|&g| !problem.carriers[g].is_empty()).collect();
    rng.shuffle(&mut goals);
    let moving = if prices.is_empty() { 0 } else { (goals.len() as f64 / 4.0).powf(rng.f64()) as usize };
    let mut required = vec![false; used.len()];
    let mut met = vec![false; problem.carriers.len()];
    for (rank, &goal) in goals.iter().enumerate().rev() {
        if met[goal] {
            continue;
        }
        let candidates = problem.carriers[goal].iter().copied().filter(|&arc| rank < moving || used[arc]);
        let price = |arc| if prices.is_empty() { 0 } else { reduced_cost(problem, prices, arc) };
        let arc = candidates.min_by_key(|&arc| (price(arc), rng.u32(..))).expect("the tour meets every goal");
        required[arc] = true;
        problem.goals(arc).iter().for_each(|&goal| met[goal] = true);
    }
    // Keeping some of the old links as well holds the tour together where goals are sparse.
    let keep = if rng.bool() { 0.0 } else { rng.f64() };
    for stretch in paths.iter().flat_map(|path| path.chunks(8)).filter(|_| rng.f64() < keep) {
        stretch.iter().for_each(|&arc| required[arc] |= problem.goals(arc).is_empty());
    }
    let flow = problem.balance(&required);
    connect(problem, required, flow, rng)
}
