//! The solver would hide a broken construction by completing it, so each is checked here on its own.

use std::collections::HashSet;

use super::*;
use crate::tuples::Subsets;

fn assert_covers(rows: &[Row], Shape { strength, columns, values }: Shape) {
    Subsets::default().for_each(&(0..columns as u32).collect::<Vec<_>>(), strength, |set, _| {
        let tuples = rows.iter().map(|row| set.iter().map(|&column| row[column as usize]).collect::<Row>());
        let distinct: HashSet<_> =
            tuples.filter(|tuple| tuple.iter().all(|&v| (v as usize) < values)).collect();
        assert_eq!(distinct.len(), power(values, strength), "columns {set:?} of {values}^{columns}");
    });
}

fn search(method: Method, shape: Shape, limit: usize) -> Vec<Vec<Row>> {
    let mut workshop = Workshop { limit, ingredient: crate::solve::uniform, rng: &mut Rng::with_seed(1) };
    method(shape, &mut workshop, &mut Budget::of_work(100_000_000, Default::default()))
}

#[test]
fn formulas_give_optimal_arrays() {
    let known =
        [(2, 35, 2, 8), (2, 36, 2, 9), (2, 10, 9, 81), (3, 10, 8, 512), (4, 6, 5, 625), (3, 4, 6, 216)];
    for (strength, columns, values, size) in known {
        let shape = Shape { strength, columns, values };
        let rows = &direct(shape, columns, size + 1)[0];
        assert_eq!(rows.len(), size);
        assert_covers(rows, shape);
    }
}

#[test]
fn recursions_cover() {
    for (strength, columns, values, limit, count) in [(2, 20, 4, 40, 1), (3, 25, 2, 40, 2), (3, 9, 4, 200, 1)]
    {
        let shape = Shape { strength, columns, values };
        let arrays = search(recursive::build, shape, limit);
        assert_eq!(arrays.len(), count);
        arrays.iter().for_each(|rows| assert_covers(rows, shape));
    }
}

#[test]
fn hash_families_and_starters_cover() {
    let cases: [(Method, _); 4] = [
        (hash_family::search, (3, 12, 4, 200, 124)),
        (hash_family::search, (4, 8, 3, 200, 159)),
        (orbits::search, (2, 9, 6, 52, 46)),
        (orbits::search, (3, 11, 2, 20, 12)),
    ];
    for (method, (strength, columns, values, limit, size)) in cases {
        let shape = Shape { strength, columns, values };
        let rows = &search(method, shape, limit)[0];
        assert!(rows.len() <= size, "{} rows for {values}^{columns}", rows.len());
        assert_covers(rows, shape);
    }
}
