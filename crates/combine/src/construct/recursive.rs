//! Wide arrays from narrow ones.

use super::algebraic::orthogonal;
use super::field::Field;
use super::{Shape, Workshop, power};
use crate::budget::Budget;
use crate::model::Row;

pub fn build(shape: Shape, workshop: &mut Workshop, budget: &mut Budget) -> Vec<Vec<Row>> {
    let first = match shape.strength {
        2 => product(shape, workshop, budget),
        3 => budget.share(60, |budget| doubling(shape, workshop, budget)),
        _ => None,
    };
    let second = squaring(shape, workshop, budget);
    // Both leave slack that the local search takes out, so one a little too long is still worth trying.
    first.into_iter().chain(second).filter(|rows| rows.len() < workshop.limit * 11 / 10).collect()
}

fn spread(row: &Row, columns: usize, source: impl Fn(usize) -> usize) -> Row {
    (0..columns).map(|column| row[source(column)]).collect()
}

/// Copies of a narrow array side by side. Below, an orthogonal array tells the copies apart; its constant
/// rows are spared, as equal columns already agree.
fn product(shape: Shape, workshop: &mut Workshop, budget: &mut Budget) -> Option<Vec<Row>> {
    let field = Field::at_least(shape.values)?;
    let (order, narrow) = (field.order, shape.columns.div_ceil(field.order));
    if narrow < 2
        || shape.values == 2
        || power(shape.values, 2) + order * (order - 1) > workshop.limit * 5 / 4
    {
        return None;
    }
    let top = (workshop.ingredient)(Shape { columns: narrow, ..shape }, budget, workshop.rng);
    let bottom = orthogonal(&field, 2, order);
    let top = top.iter().map(|row| spread(row, shape.columns, |column| column % narrow));
    Some(top.chain(bottom[order..].iter().map(|row| spread(row, shape.columns, |c| c / narrow))).collect())
}

/// Roux's doubling at strength 3, as Chateauneuf and Kreher extended it to any number of values.
fn doubling(shape: Shape, workshop: &mut Workshop, budget: &mut Budget) -> Option<Vec<Row>> {
    let Shape { columns, values, .. } = shape;
    let half = Shape { columns: columns.div_ceil(2), ..shape };
    if half.columns < 3 || power(values, 2) * (2 * values - 1) > workshop.limit {
        return None;
    }
    let pairs =
        budget.share(40, |budget| (workshop.ingredient)(Shape { strength: 2, ..half }, budget, workshop.rng));
    let triples = (workshop.ingredient)(half, budget, workshop.rng);
    let twice = |row: &Row, shift: usize| -> Row {
        (0..columns).map(|column| ((row[column / 2] as usize + column % 2 * shift) % values) as u32).collect()
    };
    let shifted = (1..values).flat_map(|shift| pairs.iter().map(move |row| twice(row, shift)));
    Some(triples.iter().map(|row| twice(row, 0)).chain(shifted).collect())
}

/// Columns are the lines of a plane, and each block repeats a narrow array by where they cross one upright.
/// Two lines meet once, so one block more than a tuple has unequal pairs keeps all those pairs apart.
fn squaring(shape: Shape, workshop: &mut Workshop, budget: &mut Budget) -> Option<Vec<Row>> {
    let Shape { strength, columns, values } = shape;
    let blocks = 1 + (0..strength).map(|i| (0..i).filter(|j| (i - j) % values != 0).count()).sum::<usize>();
    let field = Field::at_least(((columns - 1).isqrt() + 1).max(blocks - 1).max(strength))?;
    if strength < 3 || field.order * 2 > columns || blocks * power(values, strength) > workshop.limit {
        return None;
    }
    let mut narrow = (workshop.ingredient)(Shape { columns: field.order, ..shape }, budget, workshop.rng);
    // Renaming values makes the first row constant, so that all blocks share it.
    let (first, values) = (narrow.remove(0), values as u32);
    for row in &mut narrow {
        row.iter_mut().zip(&first).for_each(|(value, first)| *value = (*value + values - first) % values);
    }
    let lines = &orthogonal(&field, 2, blocks);
    let block = |block| narrow.iter().map(move |row| spread(row, columns, |c| lines[c][block] as usize));
    Some((0..blocks).flat_map(block).chain([vec![0; columns]]).collect())
}
