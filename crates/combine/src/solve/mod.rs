//! From a [`Problem`] to a small array: reduce, start greedily, race that start against the constructions
//! that fit, and search on from the winner.

mod bound;
mod census;
mod coverage;
mod greedy;
mod instance;
mod missing;
mod prefer;
mod problem;
mod race;
mod reduce;
mod search;

use fastrand::Rng;

pub use bound::unconstrained_bound;
pub use problem::Problem;

use crate::budget::Budget;
use crate::construct::Shape;
use crate::model::Row;
use crate::oracle::Cell;
use greedy::Greedy;
use instance::{Array, Instance};
use reduce::Reduction;

/// The search takes up to 12 bytes for each tuple.
pub const MOST_TUPLES: u128 = 400_000_000;
pub const MOST_ROWS: u128 = 2_000_000;

pub struct TooLarge {
    pub tuples: u128,
    pub rows: u128,
}

pub struct Solution {
    /// The pinned rows come first.
    pub rows: Vec<Row>,
    pub lower_bound: usize,
}

/// A problem with its first answer.
pub struct Solver {
    reduction: Reduction,
    instance: Instance,
    wanted: Vec<u8>,
    first: Array,
}

impl Solver {
    pub fn new(problem: &Problem, rng: &mut Rng) -> Result<Self, TooLarge> {
        let reduction = Reduction::new(problem);
        let instance = compile(reduction.reduce(problem))?;
        let (wanted, mut first) = start(&instance, rng);
        if first.is_empty() && problem.given.is_empty() {
            // Nothing varies that needs covering, but the constants still want a row.
            let mut oracle = instance.problem.oracle();
            first = Greedy::new(&instance, &wanted, &mut oracle, rng).complete(&[Vec::new()]);
        }
        Ok(Self { reduction, instance, wanted, first })
    }

    /// The work spent when the user names no time: moments for a small model, and more for a large one.
    pub fn usual_work(&self) -> u64 {
        let tuples = self.wanted.len() as u64;
        let strength = self.instance.layers.iter().map(|layer| layer.strength).max().unwrap_or(0);
        let usual = if strength <= 2 { 120_000_000 } else { 400_000_000 };
        (tuples * 100_000).min(usual).max(tuples * 250)
    }

    pub fn improve(self, threads: usize, budget: &mut Budget, rng: &mut Rng) -> Solution {
        let Self { reduction, instance, wanted, first } = self;
        let lower_bound = bound::lower_bound(&instance, &wanted);
        // Each thread has its own tables.
        let threads = threads.min(MOST_TUPLES as usize / 2 / wanted.len().max(1)).max(1);
        let rows = race::run(&instance, &wanted, first, lower_bound, threads, budget, rng);
        let rows = prefer::apply_preferences(&instance, &wanted, rows, rng);
        Solution {
            rows: rows.iter().map(|row| reduction.expand(&instance.values(row))).collect(),
            lower_bound,
        }
    }
}

/// A complete array for unconstrained columns of one size.
pub fn uniform(shape: Shape, budget: &mut Budget, rng: &mut Rng) -> Vec<Row> {
    let problem = Problem::uniform(shape.strength, shape.columns, shape.values);
    let solver = Solver::new(&problem, rng).ok().expect("an ingredient is smaller than its dish");
    solver.improve(1, budget, rng).rows
}

/// Visits the possible combinations that the problem's given rows lack.
pub fn for_each_gap(problem: Problem, mut visit: impl FnMut(Vec<Cell>)) -> Result<(), TooLarge> {
    let instance = compile(problem)?;
    let (wanted, _) = start(&instance, &mut Rng::with_seed(0));
    for index in (0..wanted.len()).filter(|&index| wanted[index] != 0) {
        visit(instance.symbols.cells(&instance.layer_of(index).tuple(index)));
    }
    Ok(())
}

fn compile(problem: Problem) -> Result<Instance, TooLarge> {
    let (tuples, rows) = (problem.tuple_count(), problem.largest_product());
    if tuples > MOST_TUPLES || rows > MOST_ROWS {
        Err(TooLarge { tuples, rows })
    } else {
        Ok(Instance::new(problem))
    }
}

/// Exactly the tuples to cover, and a first array that does.
fn start(instance: &Instance, rng: &mut Rng) -> (Vec<u8>, Array) {
    let mut wanted = instance.wanted();
    let mut oracle = instance.problem.oracle();
    let mut greedy = Greedy::new(instance, &wanted, &mut oracle, rng);
    let rows = greedy.complete(&[]);
    greedy.impossible.iter().for_each(|&index| wanted[index] = 0);
    (wanted, rows)
}
