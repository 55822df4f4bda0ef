//! The distance between inputs that hold more than numbers.
//!
//! Each parameter adds a gap of up to a half, which is as far as two numbers can be when distances
//! wrap round. Numbers are as far apart as their places in the range, and different choices are a
//! half apart. Strings and lists differ in length and, by edit distance, in content.

use std::rc::Rc;

use super::{Domain, Kind};
use crate::cube::to_unit;
use crate::neighbours::{Edges, Metric};

const FAR: f64 = 0.5;
/// The edit distance costs the product of the lengths, so it reads only so many items.
const COMPARED_ITEMS: usize = 32;

/// A value, reduced to what the distance needs.
pub enum Shape {
    Number(f64),
    Choice(u64),
    Sequence(f64, Vec<Shape>),
}

pub struct Structured {
    pub domain: Rc<Domain>,
    pub edges: Edges,
}

fn shape(kind: &Kind, point: &[u64]) -> Shape {
    let (slot, count) = kind.slot(point[0]).unwrap_or((point[0].into(), 1 << 64));
    let place = if count == 1 << 64 { to_unit(point[0]) } else { slot as f64 / count as f64 };
    match kind {
        Kind::Int { .. } | Kind::Float { .. } => Shape::Number(place),
        Kind::Choice(_) => Shape::Choice(slot as u64),
        Kind::Sequence { least, item, .. } => {
            let items = point[1..].chunks(item.axes()).take((least + slot as usize).min(COMPARED_ITEMS));
            Shape::Sequence(place, items.map(|axes| shape(item, axes)).collect())
        }
    }
}

impl Structured {
    fn gap(&self, a: &Shape, b: &Shape) -> f64 {
        match (a, b) {
            (Shape::Number(a), Shape::Number(b)) => self.edges.gap(*a, *b),
            (Shape::Choice(a), Shape::Choice(b)) if a == b => 0.0,
            (Shape::Sequence(a_length, a), Shape::Sequence(b_length, b)) => {
                // Only over the common length, or the shortest and longest would always be farthest.
                let common = a.len().min(b.len());
                let content = self.edit_cost(&a[..common], &b[..common]) / common.max(1) as f64;
                ((self.edges.gap(*a_length, *b_length).powi(2) + content.powi(2)) / 2.0).sqrt()
            }
            _ => FAR,
        }
    }

    fn edit_cost(&self, a: &[Shape], b: &[Shape]) -> f64 {
        let mut row: [f64; COMPARED_ITEMS + 1] = std::array::from_fn(|length| length as f64 * FAR);
        for item in a {
            let mut diagonal = row[0];
            row[0] += FAR;
            for (at, other) in b.iter().enumerate() {
                let cost = (diagonal + self.gap(item, other)).min(row[at].min(row[at + 1]) + FAR);
                diagonal = std::mem::replace(&mut row[at + 1], cost);
            }
        }
        row[b.len()]
    }
}

impl Metric for Structured {
    type Test = Vec<Shape>;

    fn test(&self, point: &[u64]) -> Vec<Shape> {
        self.domain.split(point).map(|(kind, axes)| shape(kind, axes)).collect()
    }

    fn squared_distance(&self, a: &Vec<Shape>, b: &Vec<Shape>) -> f64 {
        a.iter().zip(b).map(|(a, b)| self.gap(a, b).powi(2)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Value, spec};

    #[test]
    fn a_shifted_string_is_nearer_than_another_one() {
        let domain = Rc::new(spec::parse("s", "s: string 0..9\nc: choice a, b, c, d").unwrap());
        let metric = Structured { domain: domain.clone(), edges: Edges::Wrap };
        let test = |texts: [&str; 2]| {
            metric.test(&domain.encode(&texts.map(|text| Value::Text(text.into()))).unwrap())
        };
        let from_first = |texts| metric.squared_distance(&test(["abcdefgh", "a"]), &test(texts));
        assert_eq!(from_first(["abcdefgh", "a"]), 0.0);
        assert!(from_first(["Xabcdefg", "a"]) < from_first(["ijklmnop", "a"]) / 10.0);
        assert_eq!(from_first(["abcdefgh", "b"]), from_first(["abcdefgh", "c"]));
    }
}
