//! A lower bound for nets too large for a linear programme: the exact optimum for the few goals that
//! lie farthest from the root, found by searching over a node and the set of those goals met so far.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Size;
use super::flow::TEST_PRICE;
use super::net::{Paths, ROOT};
use super::problem::Problem;

/// Arcs times sets of goals: at most this much work, and at most this much per arc.
const MAX_WORK: usize = 1 << 23;
const MAX_LANDMARKS: usize = 6;

pub struct Bound {
    pub size: Size,
    /// The optimum, if every goal was a landmark.
    pub tour: Option<Paths>,
}

pub fn bound(problem: &Problem) -> Bound {
    let net = problem.net;
    let depths = net.depths(|arc| problem.skeleton.moves[arc.step].length);
    let depth = |arcs: &Vec<usize>| arcs.iter().filter_map(|&arc| Some(depths[net.arcs[arc].from]?.0)).min();
    let mut goals: Vec<_> =
        problem.carriers.iter().filter_map(|arcs| Some((Reverse(depth(arcs)?), arcs))).collect();
    goals.sort_by_key(|(depth, _)| *depth);
    let affordable = (MAX_WORK / net.arcs.len()).max(2).ilog2() as usize;
    let count = goals.len().min(affordable).min(MAX_LANDMARKS);
    let mut marks = vec![0_u8; net.arcs.len()];
    for (bit, (_, arcs)) in goals[..count].iter().enumerate() {
        arcs.iter().for_each(|&arc| marks[arc] |= 1 << bit);
    }

    // A state is a node in the high bits and a set in the low ones.
    let all = (1 << count) - 1;
    let mut distances = vec![i64::MAX; net.nodes() << count];
    let mut via = vec![(0_u32, 0_u32); distances.len()];
    let mut heap = BinaryHeap::from([Reverse((0, ROOT))]);
    distances[ROOT] = 0;
    let mut state = loop {
        let Reverse((distance, state)) = heap.pop().expect("every landmark can be reached from the root");
        if state & all == all && state != ROOT {
            break state;
        }
        if distance > distances[state] {
            continue;
        }
        let restart = (0, TEST_PRICE);
        for (arc, price) in net.out(state >> count).map(|arc| (arc, 0)).chain([restart]) {
            let next = net.arcs[arc].to << count | state & all | usize::from(marks[arc]);
            let further = distance + price + problem.cost(arc);
            if further < distances[next] {
                (distances[next], via[next]) = (further, (state as u32, arc as u32));
                heap.push(Reverse((further, next)));
            }
        }
    };
    let mut arcs = Vec::new();
    while state != ROOT {
        arcs.push(via[state].1 as usize);
        state = via[state].0 as usize;
    }
    arcs.reverse();
    let paths: Paths = arcs.chunk_by(|_, &next| next != 0).map(<[usize]>::to_vec).collect();
    Bound { size: problem.size(&paths), tour: (count == goals.len()).then(|| problem.tidy(paths)) }
}
