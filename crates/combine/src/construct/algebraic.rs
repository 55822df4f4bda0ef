//! Arrays given by a formula.

use super::field::Field;
use super::{digits, power};
use crate::model::{FREE, Row};
use crate::tuples::Subsets;

/// The fewest rows that cover all pairs of two-valued columns (Kleitman and Spencer; Katona).
pub fn binary_rows(columns: usize) -> usize {
    let choose = |n: usize, k: usize| (0..k).fold(1, |ways, i| ways * (n - i) / (i + 1));
    (2..).find(|&rows| choose(rows - 1, rows.div_ceil(2)) >= columns).expect("binomials grow")
}

/// Under a row of zeros, each column has its ones in another majority of the rows.
pub fn binary_pairs(columns: usize) -> Vec<Row> {
    let count = binary_rows(columns);
    let mut rows = vec![vec![0; columns]; count];
    let mut column = 0;
    Subsets::default().for_each(&(1..count as u32).collect::<Vec<_>>(), count.div_ceil(2), |ones, _| {
        if column < columns {
            ones.iter().for_each(|&row| rows[row as usize][column] = 1);
        }
        column += 1;
    });
    rows
}

/// Every row of `strength` columns, and their sum in one more.
pub fn zero_sum(strength: usize, values: usize) -> Vec<Row> {
    let row = |number| {
        let sum = digits(number, values, strength).sum::<usize>() % values;
        digits(number, values, strength).chain([sum]).map(|value| value as u32).collect()
    };
    (0..power(values, strength)).map(row).collect()
}

/// A row for each linear form, holding its values at the points. A set of columns is covered when its
/// points are independent. Where the points begin with 1, the first `order` rows are constant.
pub fn evaluate(field: &Field, points: &[Vec<u8>]) -> Vec<Row> {
    let dimension = points[0].len();
    let row = |number| {
        let form: Vec<_> = digits(number, field.order, dimension).map(|digit| digit as u8).collect();
        points.iter().map(|point| field.dot(&form, point).into()).collect()
    };
    (0..power(field.order, dimension)).map(row).collect()
}

/// Bush's orthogonal array, cut to `widest` columns: the points lie on the moment curve.
pub fn orthogonal(field: &Field, strength: usize, widest: usize) -> Vec<Row> {
    let moments = |x| std::iter::successors(Some(1), move |&power| Some(field.multiply(power, x as u8)));
    let mut points: Vec<Vec<u8>> = (0..field.order).map(|x| moments(x).take(strength).collect()).collect();
    points.push((1..=strength).map(|place| u8::from(place == strength)).collect());
    if strength == 3 && field.order.is_power_of_two() {
        points.push(vec![0, 1, 0]); // All tangents of the conic meet here.
    }
    points.truncate(widest);
    evaluate(field, &points)
}

/// Colbourn's projection of a whole orthogonal array of strength 2: each value that is not needed buys a
/// new column, which says where in the row that value stood.
pub fn project(rows: &mut Vec<Row>, order: usize, values: usize) {
    rows.drain(values..order);
    for row in rows {
        if values < order {
            row[order] = row[order].checked_sub(1).unwrap_or(FREE);
        }
        for spare in values..order {
            let place = row[..values].iter().position(|&value| value as usize == spare);
            row.push(place.map_or(FREE, |place| place as u32));
        }
    }
}
