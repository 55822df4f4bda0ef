//! Changes to the order and the length of a buffer, which matter to cost more than its values do.

use casewright_model::{Domain, Path, Test, Value, read_raw, write_raw};
use casewright_search::Vary;

use crate::size::is_stretchy;

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    Any,
    /// Numbers gain one that is beyond all of the others.
    Extend,
}

/// Changes one buffer of the test, within `most` elements. False if it has none.
pub fn change(vary: &mut Vary, test: &mut Test, most: usize, wanted: Move) -> bool {
    let (unit, mut paths) = (vary.unit, Vec::<Path>::new());
    unit.for_each_slot(test, &mut |path, shape, value| {
        let is_input =
            unit.shapes[shape].buffer().is_some_and(|buffer| !buffer.output && unit.count(buffer, value) > 0);
        paths.extend(is_input.then(|| path.to_vec()));
    });
    let Some(path) = vary.rng.choice(paths) else { return false };
    unit.edit(test, &path, |shape, value| {
        let Some(buffer) = unit.shapes[shape].buffer() else { return };
        let (fewest, allowed) = unit.count_range(buffer);
        let lengths = is_stretchy(unit, shape).then_some([fewest.max(1), allowed.min(most)]);
        match (value, unit.shapes[buffer.element].domain()) {
            (Value::List(items), _) => reorder(vary, items, lengths),
            (Value::Packed { bytes, .. }, Some(domain)) => {
                let size = unit.element_size(buffer);
                let mut ranks: Vec<i128> =
                    bytes.chunks(size).map(|raw| domain.number.rank(read_raw(raw))).collect();
                match if wanted == Move::Extend { 0 } else { vary.rng.u32(..5) } {
                    0 if lengths.is_some_and(|[_, most]| ranks.len() < most) => {
                        add_extreme(vary, &mut ranks, domain)
                    }
                    0..3 => reorder(vary, &mut ranks, lengths),
                    _ => revalue(vary, &mut ranks, domain),
                }
                bytes.resize(ranks.len() * size, 0);
                for (element, rank) in bytes.chunks_mut(size).zip(ranks) {
                    let raw = domain.number.at_rank(rank.clamp(domain.low, domain.high));
                    write_raw(element, if buffer.terminated { raw.max(1) } else { raw });
                }
            }
            _ => {}
        }
    });
    true
}

fn reorder<T: Clone>(vary: &mut Vary, items: &mut Vec<T>, lengths: Option<[usize; 2]>) {
    let (rng, count) = (&mut vary.rng, items.len());
    let (one, other) = (rng.usize(..count), rng.usize(..count));
    let run = one.min(other)..=one.max(other);
    match (rng.u32(..8), lengths) {
        (0, Some([_, most])) if count < most => items.insert(rng.usize(..=count), items[one].clone()),
        (1, Some([_, most])) if count < most => {
            items.extend_from_within(if rng.bool() { 0..=count - 1 } else { run });
            items.truncate(most);
        }
        (2, Some([fewest, _])) if count > fewest => {
            if rng.bool() {
                _ = items.remove(one)
            } else {
                items.truncate(count.div_ceil(2).max(fewest))
            }
        }
        (3, _) => items[run].reverse(),
        (4, _) => items[run].rotate_left(1),
        (5, _) => items[run].rotate_right(1),
        _ => items.swap(one, other),
    }
}

/// Undoes a step that does no more than to pick out the least or the greatest element.
fn add_extreme(vary: &mut Vary, ranks: &mut Vec<i128>, domain: &Domain) {
    if !domain.number.is_float() && (ranks.contains(&domain.low) || ranks.contains(&domain.high)) {
        spread(vary, ranks, domain);
    }
    let (rng, count) = (&mut vary.rng, ranks.len());
    let (at, extreme) = match (ranks.iter().min(), ranks.iter().max()) {
        (Some(least), _) if rng.bool() => (0, least.saturating_sub(1)),
        (_, greatest) => (count, greatest.map_or(0, |greatest| greatest.saturating_add(1))),
    };
    ranks.insert(at, extreme);
    ranks.swap(at, rng.usize(..=count));
}

/// Keeps the order, with no ties and with room between the values.
fn spread(vary: &mut Vary, ranks: &mut [i128], domain: &Domain) {
    let mut order: Vec<usize> = (0..ranks.len()).collect();
    vary.rng.shuffle(&mut order);
    order.sort_by_key(|&at| ranks[at]);
    order
        .into_iter()
        .zip(1..)
        .for_each(|(at, place)| ranks[at] = domain.low.max(0).saturating_add(2 * place));
}

fn revalue(vary: &mut Vary, ranks: &mut [i128], domain: &Domain) {
    let (rng, count) = (&mut vary.rng, ranks.len());
    let (one, other) = (rng.usize(..count), rng.usize(..count));
    let run = if rng.u32(..4) == 0 { 0..=count - 1 } else { one.min(other)..=one.max(other) };
    match rng.u32(..8) {
        0 => ranks[run].sort_unstable(),
        1 => ranks[run].sort_unstable_by(|a, b| b.cmp(a)),
        2 => {
            let value = ranks[one];
            ranks[run].fill(value);
        }
        3 if !domain.number.is_float() => spread(vary, ranks, domain),
        _ => ranks[one] = ranks[other].saturating_add(rng.i128(-1..=1)),
    }
}
