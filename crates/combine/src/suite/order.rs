//! Ordering rows so that a run that is cut short has still covered the most.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fastrand::Rng;

use crate::model::Row;
use crate::random::below;
use crate::solve::Problem;
use crate::tuples::{Subsets, count_tuples};

/// Beyond this many tuples in all rows together, a sample of the sets of columns stands for the rest.
const MOST_WEIGHED: usize = 300_000;

/// After the pinned rows, each row is the one that adds the most new tuples.
pub fn early_coverage_first(problem: &Problem, mut rows: Vec<Row>, rng: &mut Rng) -> Vec<Row> {
    let pinned = problem.pinned.len();
    if rows.len() < pinned + 2 {
        return rows;
    }
    // For each row, the numbers of its tuples.
    let mut held = vec![Vec::new(); rows.len()];
    let mut count = 0;
    for columns in column_sets(problem, (MOST_WEIGHED / rows.len()).max(1), rng) {
        let key =
            |row: &Row| columns.iter().fold(0, |key, &c| key * problem.sizes[c] as u128 + u128::from(row[c]));
        let mut keyed: Vec<_> = rows.iter().map(key).zip(0..).collect();
        keyed.sort_unstable();
        for alike in keyed.chunk_by(|a, b| a.0 == b.0) {
            alike.iter().for_each(|&(_, row): &(u128, usize)| held[row].push(count));
            count += 1;
        }
    }
    let mut covered = vec![false; count];
    held[..pinned].iter().flatten().for_each(|&tuple| covered[tuple] = true);
    // Gains only fall, so a row whose gain is still what the queue remembers is the best.
    let mut queue: BinaryHeap<_> = (pinned..rows.len()).map(|row| (held[row].len(), Reverse(row))).collect();
    let mut ordered = rows[..pinned].to_vec();
    while let Some((gain, Reverse(row))) = queue.pop() {
        held[row].retain(|&tuple| !covered[tuple]);
        if held[row].len() < gain {
            queue.push((held[row].len(), Reverse(row)));
        } else {
            held[row].iter().for_each(|&tuple| covered[tuple] = true);
            ordered.push(std::mem::take(&mut rows[row]));
        }
    }
    ordered
}

fn column_sets(problem: &Problem, most: usize, rng: &mut Rng) -> Vec<Vec<usize>> {
    let most = most.div_ceil(problem.groups.len());
    let mut sets = Vec::new();
    for group in &problem.groups {
        // With more columns than this, a key could overflow, and nearly every row has a tuple of its own.
        let strength = group.strength.min(6);
        let mut columns: Vec<_> = group.columns.iter().map(|&column| column as u32).collect();
        let mut add = |set: &[u32]| sets.push(set.iter().map(|&column| column as usize).collect());
        if count_tuples(columns.iter().map(|_| 1), strength) <= most as u128 {
            Subsets::default().for_each(&columns, strength, |set, _| add(set));
            continue;
        }
        for _ in 0..most {
            for place in 0..strength {
                let drawn = place + below(columns.len() - place, rng);
                columns.swap(place, drawn);
            }
            add(&columns[..strength]);
        }
    }
    sets
}
