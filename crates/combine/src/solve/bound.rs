//! Sizes that no array can go below. Meeting one ends the search and proves the result optimal.

use super::instance::Instance;
use crate::construct::binary_rows;
use crate::model::FREE;
use crate::tuples::Layer;

/// `wanted` must hold no impossible tuple.
pub fn lower_bound(instance: &Instance, wanted: &[u8]) -> usize {
    let problem = &instance.problem;
    let mut bound = instance.pinned.len().max(usize::from(problem.given.is_empty()));
    // Rows that are pinned whole cover what they cover, and come on top of what the rest needs.
    let mut unpinned = std::borrow::Cow::Borrowed(wanted);
    let whole = instance.pinned.iter().zip(&problem.pinned).filter(|(_, row)| !row.contains(&FREE));
    for (row, _) in whole.clone() {
        for layer in &instance.layers {
            let held: Vec<_> = layer.columns.iter().map(|&column| row[column]).collect();
            let unpinned = unpinned.to_mut();
            crate::tuples::Subsets::default()
                .for_each(&held, layer.strength, |t, _| unpinned[layer.index(t)] = 0);
        }
    }
    for (layer, group) in instance.layers.iter().zip(&problem.groups) {
        let mut fullest = 0;
        fullest_columns(
            instance,
            layer,
            &unpinned,
            &[layer.offset],
            layer.strength,
            layer.columns.len(),
            &mut fullest,
        );
        bound = bound.max(fullest + whole.clone().count());
        if problem.given.is_empty() && group.apart.is_empty() {
            let free = layer.columns.iter().filter(|&&column| !instance.rules.is_constrained(column));
            let sizes: Vec<_> = free.map(|&column| instance.symbols.size(column)).collect();
            bound = bound.max(unconstrained_bound(&sizes, layer.strength));
        }
    }
    bound
}

/// Raises `fullest` to the most wanted tuples that one set of columns has: each needs a row of its own.
/// `starts` are the partial indices of the tuples of the columns chosen so far.
fn fullest_columns(
    instance: &Instance,
    layer: &Layer,
    wanted: &[u8],
    starts: &[usize],
    unchosen: usize,
    end: usize,
    fullest: &mut usize,
) {
    for position in (unchosen - 1..end).rev() {
        // Columns ascend in size, so no later choice can do better than this one at its best.
        let largest = &layer.columns[position + 1 - unchosen..=position];
        if starts.len() * largest.iter().map(|&column| instance.symbols.size(column)).product::<usize>()
            <= *fullest
        {
            return;
        }
        let (symbols, ranks) = (instance.symbols.of(layer.columns[position]), layer.ranks(unchosen - 1));
        let longer =
            starts.iter().flat_map(|start| symbols.clone().map(move |symbol| start + ranks[symbol as usize]));
        if unchosen == 1 {
            *fullest = longer.filter(|&index| wanted[index] != 0).count().max(*fullest);
        } else {
            fullest_columns(
                instance,
                layer,
                wanted,
                &longer.collect::<Vec<_>>(),
                unchosen - 1,
                position,
                fullest,
            );
        }
    }
}

/// For unconstrained columns of ascending sizes, each at least 2.
pub fn unconstrained_bound(sizes: &[usize], strength: usize) -> usize {
    match (sizes, strength) {
        ([], _) | (_, 0) => 1,
        ([.., second, largest], 2) => {
            // v² rows would be an orthogonal array, which has at most v + 1 columns.
            let too_many = sizes.iter().filter(|&size| size == largest).count() > largest + 1;
            (second * largest + usize::from(too_many)).max(binary_rows(sizes.len()))
        }
        // The rows with one value of a column cover the other columns at one strength less.
        ([others @ .., largest], _) => largest.saturating_mul(unconstrained_bound(others, strength - 1)),
    }
}
