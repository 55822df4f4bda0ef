//! Dividing the budget among starts and threads.

use std::sync::Mutex;

use fastrand::Rng;

use super::census::setup_work;
use super::greedy::Greedy;
use super::instance::{Array, Instance};
use super::search::Search;
use crate::budget::Budget;
use crate::construct::{self, Shape, Workshop};
use crate::model::{FREE, Row};
use crate::oracle::Oracle;

/// How often a thread looks at what the others have found.
const WORK_BETWEEN_MEETINGS: u64 = 100_000_000;

pub fn run(
    instance: &Instance,
    wanted: &[u8],
    first: Array,
    goal: usize,
    threads: usize,
    budget: &mut Budget,
    rng: &mut Rng,
) -> Array {
    if first.len() <= goal || budget.left() == 0 {
        return first;
    }
    let best = Mutex::new(first);
    let race = |rng: Rng, budget: &mut Budget| {
        let oracle = instance.problem.oracle();
        Runner { instance, wanted, goal, best: &best, oracle, rng, leader: None }.run(budget);
    };
    std::thread::scope(|scope| {
        for _ in 1..threads {
            let (rng, mut budget) = (rng.fork(), budget.clone());
            scope.spawn(move || race(rng, &mut budget));
        }
        race(rng.fork(), budget);
    });
    best.into_inner().expect("no thread panicked")
}

struct Runner<'a> {
    instance: &'a Instance,
    wanted: &'a [u8],
    goal: usize,
    /// Shared by all threads.
    best: &'a Mutex<Array>,
    oracle: Oracle,
    rng: Rng,
    /// This thread's most successful search.
    leader: Option<Search<'a>>,
}

impl<'a> Runner<'a> {
    fn run(mut self, budget: &mut Budget) {
        let first = self.best().clone();
        let shape = self.shape();
        if let Some(shape) = shape {
            let widest = self.instance.layers[0].columns.len();
            for rows in construct::direct(shape, widest, first.len() * 5 / 4) {
                // A start that is a small part of the whole is no better than none.
                if rows.len() * 2 >= first.len()
                    || self.instance.problem.required.is_empty() && rows[0].len() == widest
                {
                    budget.share(6, |budget| self.try_construction(&rows, budget));
                }
            }
        }
        if self.best_len() * 10 > first.len() * 7 {
            budget.share(6, |budget| self.try_start(first, budget));
        }
        if let Some(shape) = shape {
            self.search_constructions(shape, budget);
        }
        while self.best_len() > self.goal && budget.left() > 0 {
            if self.leader.as_ref().is_none_or(|leader| leader.best_len() > self.best_len()) {
                if !budget.outlasts(setup_work(self.instance, self.best_len())) {
                    return;
                }
                self.leader = None;
                let rows = self.best().clone();
                self.leader = Some(Search::new(self.instance, self.wanted, rows, self.rng.fork()));
            }
            let mut leader = self.leader.take().expect("it was just set");
            budget.at_most(WORK_BETWEEN_MEETINGS, |budget| leader.run(self.goal, &mut self.oracle, budget));
            if leader.best_len() < self.best_len() {
                self.publish(&leader.best());
            }
            self.leader = Some(leader);
        }
    }

    /// The uniform array that could lay out the largest columns and those nearly as large.
    fn shape(&self) -> Option<Shape> {
        let problem = &self.instance.problem;
        let [layer] = &self.instance.layers[..] else { return None };
        let values = problem.sizes[*layer.columns.last()?];
        let large = layer.columns.iter().filter(|&&column| problem.sizes[column] * 4 >= values * 3).count();
        let fresh = problem.given.is_empty() && problem.pinned.is_empty();
        (fresh && layer.strength > 1 && large > layer.strength).then_some(Shape {
            strength: layer.strength,
            columns: large,
            values,
        })
    }

    fn search_constructions(&mut self, shape: Shape, budget: &mut Budget) {
        let (problem, columns) = (&self.instance.problem, self.instance.layers[0].columns.len());
        let leads =
            shape.columns * 2 >= columns || shape.values.pow(shape.strength as u32) * 2 > self.best_len();
        // Constraints undo part of a construction, so there it deserves less.
        let divisor = if problem.required.is_empty() { 1 } else { 4 };
        for (method, percent) in construct::SEARCHED {
            let limit = self.best_len();
            if !leads || limit <= self.goal || budget.left() == 0 {
                return;
            }
            let mut workshop = Workshop { limit, ingredient: super::uniform, rng: &mut self.rng };
            for rows in budget.share(percent / divisor, |budget| method(shape, &mut workshop, budget)) {
                budget.share(8, |budget| self.try_construction(&rows, budget));
            }
        }
    }

    fn try_construction(&mut self, rows: &[Row], budget: &mut Budget) {
        if self.best_len() <= self.goal || budget.left() == 0 {
            return;
        }
        let (symbols, columns) = (&self.instance.symbols, &self.instance.layers[0].columns);
        let lay_out = |row: &Row| {
            let cells = row.iter().zip(columns.iter().rev()).rev();
            let fitting =
                cells.filter(|&(&value, &column)| value != FREE && (value as usize) < symbols.size(column));
            fitting.map(|(&value, &column)| symbols.symbol(column, value)).collect()
        };
        let start: Array = rows.iter().map(lay_out).collect();
        let completed =
            Greedy::new(self.instance, self.wanted, &mut self.oracle, &mut self.rng).complete(&start);
        self.try_start(completed, budget);
    }

    fn try_start(&mut self, rows: Array, budget: &mut Budget) {
        self.publish(&rows);
        if self.best_len() <= self.goal || !budget.outlasts(setup_work(self.instance, rows.len())) {
            return;
        }
        let mut search = Search::new(self.instance, self.wanted, rows, self.rng.fork());
        search.run(self.goal, &mut self.oracle, budget);
        self.publish(&search.best());
        if self.leader.as_ref().is_none_or(|leader| search.best_len() < leader.best_len()) {
            self.leader = Some(search);
        }
    }

    fn publish(&self, rows: &Array) {
        let mut best = self.best();
        if rows.len() < best.len() {
            best.clone_from(rows);
        }
    }

    fn best(&self) -> std::sync::MutexGuard<'a, Array> {
        self.best.lock().expect("no thread panicked")
    }

    fn best_len(&self) -> usize {
        self.best().len()
    }
}
