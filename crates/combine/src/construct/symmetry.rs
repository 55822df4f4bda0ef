//! Groups that an array may be asked to be symmetric under: columns rotate, and values are permuted.

use std::collections::BTreeSet;

use super::Shape;
use super::field::Field;
use crate::model::Row;

#[derive(Clone)]
pub struct Symmetry {
    /// At least as many as were asked for.
    pub columns: usize,
    pub values: usize,
    pub order: usize,
    /// Each maps the symbols, numbered `column * values + value`.
    pub generators: Vec<Vec<u32>>,
    pub appendix: Appendix,
}

/// Rows for the tuples that the group moves little, which starters would cover wastefully.
#[derive(Clone, Copy, PartialEq)]
pub enum Appendix {
    /// A constant row for each of the first so many values.
    Constants(usize),
    /// A covering array on the first so many values, which the group leaves in place.
    Fixed(usize),
}

impl Symmetry {
    /// The images of the starters.
    pub fn develop(&self, starters: &[Row]) -> Vec<Row> {
        let (mut rows, mut pending) = (BTreeSet::new(), starters.to_vec());
        while let Some(row) = pending.pop() {
            if rows.insert(row.clone()) {
                for generator in &self.generators {
                    let mut image = row.clone();
                    for (column, &value) in row.iter().enumerate() {
                        let symbol = generator[column * self.values + value as usize] as usize;
                        image[symbol / self.values] = (symbol % self.values) as u32;
                    }
                    pending.push(image);
                }
            }
        }
        rows.into_iter().collect()
    }
}

pub fn candidates(shape: Shape) -> Vec<Symmetry> {
    let (values, value_groups) = (shape.values, value_groups(shape));
    let mut symmetries = Vec::new();
    for (cycles, length, still) in rotations(shape.columns) {
        let columns = cycles * length + still;
        let turn = |c: usize| if c < cycles * length { c - c % length + (c + 1) % length } else { c };
        let map = |image: &dyn Fn(usize, usize) -> usize| -> Vec<u32> {
            (0..columns * values).map(|symbol| image(symbol / values, symbol % values) as u32).collect()
        };
        for (order, permutations, appendix) in &value_groups {
            let mut generators = vec![map(&|column, value| turn(column) * values + value)];
            generators
                .extend(permutations.iter().map(|to| map(&|column, value| column * values + to[value])));
            if order * length > 1 {
                symmetries.push(Symmetry {
                    columns,
                    values,
                    order: order * length,
                    generators,
                    appendix: *appendix,
                });
            }
        }
    }
    symmetries
}

/// The number of cycles of columns, their length, and the number of columns that stay.
fn rotations(columns: usize) -> Vec<(usize, usize, usize)> {
    let mut rotations = vec![(1, columns, 0), (1, columns - 1, 1), (1, columns + 1, 0), (1, columns + 2, 0)];
    for (cycles, still) in (2..=6).flat_map(|cycles| (0..=2).map(move |still| (cycles, still))) {
        let length = (columns - still).div_ceil(cycles);
        if length >= 3 && cycles * length + still <= columns + usize::from(still == 0) {
            rotations.push((cycles, length, still));
        }
    }
    rotations.push((columns, 1, 0));
    rotations
}

/// The order and generators of each group.
fn value_groups(Shape { strength, values, .. }: Shape) -> Vec<(usize, Vec<Vec<usize>>, Appendix)> {
    let cycle = |fixed: usize| -> Vec<usize> {
        (0..values).map(|v| if v < fixed { v } else { fixed + (v + 1 - fixed) % (values - fixed) }).collect()
    };
    let mut groups = vec![
        (values - 1, vec![cycle(1)], Appendix::Constants(1)),
        (values, vec![cycle(0)], Appendix::Constants(values)),
        (values, vec![cycle(0)], Appendix::Constants(0)),
        (1, Vec::new(), Appendix::Constants(values)),
    ];
    let fixing = (2..=4).filter(|fixed| strength == 2 && 2 * fixed < values);
    groups.extend(fixing.map(|fixed| (values - fixed, vec![cycle(fixed)], Appendix::Fixed(fixed))));
    // The affine maps of a field, and with a point at infinity the projective ones.
    for field in [values, values - 1].into_iter().filter_map(Field::new).filter(|field| field.order > 2) {
        let q = field.order;
        let map = |image: &dyn Fn(u8) -> u8| -> Vec<usize> {
            (0..values).map(|x| if x < q { image(x as u8).into() } else { x }).collect()
        };
        let mut maps = vec![map(&|x| field.add(x, 1)), map(&|x| field.multiply(x, field.primitive))];
        let mut order = q * (q - 1);
        if q < values {
            maps.push(map(&|x| field.invert(x)));
            maps[2].swap(0, q);
            order *= q + 1;
        }
        if strength > 2 {
            groups.push((order, maps, Appendix::Constants(values)));
        }
    }
    groups
}
