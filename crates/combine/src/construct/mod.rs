//! Arrays for unconstrained columns of one size, from algebra, recursion and symmetry.
//!
//! All of them are only starts. They may have free cells, values out of range, too few columns or a few
//! gaps: the solver completes and checks whatever it gets, so a construction cannot make a result wrong.

mod algebraic;
mod field;
mod hash_family;
mod orbits;
mod recursive;
mod symmetry;

use fastrand::Rng;

pub use algebraic::binary_rows;

use crate::budget::Budget;
use crate::model::Row;
use field::Field;

#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub strength: usize,
    pub columns: usize,
    pub values: usize,
}

/// Makes a complete array, for a construction that is built from smaller ones.
pub type Ingredient = fn(Shape, &mut Budget, &mut Rng) -> Vec<Row>;

/// What a construction that has to search may draw on.
pub struct Workshop<'a> {
    /// Arrays of this many rows or more are of no use.
    pub limit: usize,
    pub ingredient: Ingredient,
    pub rng: &'a mut Rng,
}

pub type Method = fn(Shape, &mut Workshop, &mut Budget) -> Vec<Vec<Row>>;

/// Each with the percentage of the remaining budget that it deserves.
pub const SEARCHED: [(Method, u64); 3] =
    [(hash_family::search, 12), (recursive::build, 15), (orbits::search, 50)];

/// The arrays under `limit` rows that follow from a formula. They may have up to `widest` columns.
pub fn direct(shape: Shape, widest: usize, limit: usize) -> Vec<Vec<Row>> {
    let Shape { strength, columns, values } = shape;
    let fits = |order: usize| power(order, strength) < limit;
    if strength == 2 && values == 2 {
        return vec![algebraic::binary_pairs(columns)];
    }
    let mut arrays = Vec::new();
    if columns == strength + 1 && fits(values) {
        arrays.push(algebraic::zero_sum(strength, values));
    }
    let reach = |order: usize| match strength {
        2 => 2 * order + 1 - values,
        3 if order.is_power_of_two() => order + 2,
        _ => order + 1,
    };
    for (tried, field) in (values..).take_while(|&order| fits(order)).filter_map(Field::new).enumerate() {
        let enough = reach(field.order) >= columns;
        // The smallest field is worth a try even when the search must add a few columns.
        if field.order >= strength && (enough || tried == 0 && reach(field.order) * 4 >= columns * 3) {
            let mut rows = algebraic::orthogonal(&field, strength, widest);
            if strength == 2 && columns > field.order + 1 {
                algebraic::project(&mut rows, field.order, values);
            }
            arrays.push(rows);
        }
        if enough {
            break;
        }
    }
    arrays
}

fn power(base: usize, exponent: usize) -> usize {
    base.saturating_pow(exponent as u32)
}

/// The lowest `count` digits of a number, the lowest first.
fn digits(number: usize, base: usize, count: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(number), move |rest| Some(rest / base))
        .take(count)
        .map(move |rest| rest % base)
}

#[cfg(test)]
mod tests;
