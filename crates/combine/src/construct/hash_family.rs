//! Covering perfect hash families (Sherwood, Martirosyan and Colbourn): a few blocks, each giving every
//! column a point of a finite space, such that any `strength` columns are independent in some block.
//! One point stands for thousands of cells, so this search reaches sizes that a search of cells cannot.

use fastrand::Rng;

use super::algebraic::evaluate;
use super::field::Field;
use super::{Shape, Workshop, power};
use crate::budget::Budget;
use crate::model::Row;
use crate::random::below;
use crate::tuples::{Layer, Subsets, Symbols};

const MOST_STRENGTH: usize = 6;
const POINTS_TRIED: usize = 48;
type Point = [u8; MOST_STRENGTH];

/// The smallest family found, and the near miss with one block less.
pub fn search(shape: Shape, workshop: &mut Workshop, budget: &mut Budget) -> Vec<Vec<Row>> {
    let suitable = |_: &Field| (3..=MOST_STRENGTH).contains(&shape.strength) && shape.values > 2;
    let Some(field) = Field::at_least(shape.values).filter(suitable) else { return Vec::new() };
    let most_blocks = (workshop.limit / (power(field.order, shape.strength) - field.order)).min(32);
    let mut arrays = Vec::new();
    for blocks in (2..=most_blocks).rev() {
        // Affine points share their constant rows between blocks, but there are fewer of them.
        for affine in [false, true] {
            let mut family = Family::new(&field, shape, blocks, affine, workshop.rng);
            budget.share(70, |budget| family.repair(budget, workshop.rng));
            if family.uncovered.is_empty() {
                arrays.clear();
            }
            if family.uncovered.len() <= shape.columns {
                arrays.push(family.rows());
            }
            if !family.uncovered.is_empty() {
                return arrays;
            }
        }
    }
    arrays
}

struct Family<'a> {
    field: &'a Field,
    affine: bool,
    /// Numbers the sets of columns.
    sets: Layer,
    /// By block, then by column.
    points: Vec<Vec<Point>>,
    /// For each set, a bit for each block in which it is independent.
    covering: Vec<u32>,
    uncovered: Vec<usize>,
}

impl<'a> Family<'a> {
    fn new(field: &'a Field, shape: Shape, blocks: usize, affine: bool, rng: &mut Rng) -> Self {
        let symbols = Symbols::new(&vec![1; shape.columns]);
        let sets = Layer::new(&symbols, (0..shape.columns).collect(), shape.strength, 0);
        let mut family =
            Self { field, affine, sets, points: Vec::new(), covering: Vec::new(), uncovered: Vec::new() };
        family.points =
            (0..blocks).map(|_| (0..shape.columns).map(|_| family.random_point(rng)).collect()).collect();
        let mut covering = vec![0; family.sets.len];
        family.sets.for_each_tail(&symbols, |tail| {
            for (block, points) in family.points.iter().enumerate() {
                let normal = family.normal(block, tail);
                for (covering, point) in covering[family.sets.block(tail)].iter_mut().zip(points) {
                    *covering |= u32::from(family.is_off(&normal, point)) << block;
                }
            }
        });
        family.uncovered = (0..covering.len()).filter(|&set| covering[set] == 0).collect();
        Self { covering, ..family }
    }

    /// Moves one point of an uncovered set to where it leaves the fewest sets uncovered, again and again.
    fn repair(&mut self, budget: &mut Budget, rng: &mut Rng) {
        let strength = self.sets.strength;
        let (mut subsets, mut set) = (Subsets::default(), Vec::new());
        let mut planes: Vec<(usize, Point)> = Vec::new();
        while !self.uncovered.is_empty() {
            let column =
                self.sets.tuple(self.uncovered[below(self.uncovered.len(), rng)])[below(strength, rng)];
            let block = below(self.points.len(), rng);
            let others: Vec<_> = self.sets.symbols.iter().copied().filter(|&other| other != column).collect();
            planes.clear();
            subsets.for_each(&others, strength - 1, |rest, _| {
                set.clear();
                set.extend(rest);
                set.insert(rest.partition_point(|&other| other < column), column);
                planes.push((self.sets.index(&set), self.normal(block, rest)));
            });
            let needed: Vec<_> =
                planes.iter().filter(|(set, _)| self.covering[*set] & !(1 << block) == 0).collect();
            let harm =
                |point: &Point| needed.iter().filter(|(_, normal)| !self.is_off(normal, point)).count();
            let old = self.points[block][column as usize];
            let tried = (0..POINTS_TRIED).map(|_| self.random_point(rng)).filter(|point| *point != old);
            let (new_harm, new) =
                tried.map(|point| (harm(&point), point)).min_by_key(|x| x.0).unwrap_or((0, old));
            let work = planes.len() * 4 * power(strength, 2) + (needed.len() + 6) * POINTS_TRIED * strength;
            let worse_by = new_harm.saturating_sub(harm(&old));
            if (0..worse_by).all(|_| rng.u8(..24) == 0) {
                self.points[block][column as usize] = new;
                for (set, normal) in &planes {
                    let bits =
                        self.covering[*set] & !(1 << block) | u32::from(self.is_off(normal, &new)) << block;
                    if std::mem::replace(&mut self.covering[*set], bits) != 0 && bits == 0 {
                        self.uncovered.push(*set);
                    }
                }
                self.uncovered.retain(|&set| self.covering[set] == 0);
            }
            if !budget.spend(work as u64) {
                return;
            }
        }
    }

    fn random_point(&self, rng: &mut Rng) -> Point {
        let mut point = [1; MOST_STRENGTH];
        point[usize::from(self.affine)..self.sets.strength].fill_with(|| below(self.field.order, rng) as u8);
        point
    }

    fn is_off(&self, normal: &Point, point: &Point) -> bool {
        self.field.dot(&normal[..self.sets.strength], point) != 0
    }

    /// The form that vanishes on the hyperplane through the columns' points; 0 if they span less.
    fn normal(&self, block: usize, columns: &[u32]) -> Point {
        let (field, strength) = (self.field, self.sets.strength);
        let mut forms: [Point; MOST_STRENGTH] =
            std::array::from_fn(|i| std::array::from_fn(|j| u8::from(i == j)));
        for (done, &column) in columns.iter().enumerate() {
            let (point, forms) =
                (&self.points[block][column as usize][..strength], &mut forms[done..strength]);
            let Some(pivot) = forms.iter().position(|form| field.dot(form, point) != 0) else {
                return Point::default();
            };
            forms.swap(0, pivot);
            let (pivot, scale) = (forms[0], field.negate(field.invert(field.dot(&forms[0], point))));
            for form in &mut forms[1..] {
                let times = field.multiply(scale, field.dot(form, point));
                for (entry, &pivot) in form[..strength].iter_mut().zip(&pivot) {
                    *entry = field.add(*entry, field.multiply(times, pivot));
                }
            }
        }
        forms[strength - 1]
    }

    fn rows(&self) -> Vec<Row> {
        let shared = if self.affine { self.field.order } else { 1 };
        let block = |(block, points): (usize, &Vec<Point>)| {
            let points: Vec<_> = points.iter().map(|point| point[..self.sets.strength].to_vec()).collect();
            evaluate(self.field, &points).into_iter().skip(if block == 0 { 0 } else { shared })
        };
        self.points.iter().enumerate().flat_map(block).collect()
    }
}
