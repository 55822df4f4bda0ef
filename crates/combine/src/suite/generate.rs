//! Making a suite, in stages: sub-models, then rows without negative values, then rows with one.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use fastrand::Rng;

use super::order::early_coverage_first;
use super::{Plan, loose_columns};
use crate::budget::Budget;
use crate::failure::Result;
use crate::model::{FREE, Group, Row};
use crate::oracle::cells_of;
use crate::solve::{MOST_ROWS, Problem, Solver, TooLarge};

#[derive(Clone, Copy)]
pub enum Allowance {
    /// The most work for one stage, which takes less if it is small. The result depends on nothing but the seed.
    Work(u64),
    Time {
        deadline: Instant,
        threads: usize,
    },
}

pub struct Effort {
    pub allowance: Allowance,
    pub interrupt: Arc<AtomicBool>,
    pub rng: Rng,
}

#[derive(Default)]
pub struct Suite {
    pub rows: Vec<Row>,
    /// No suite with these seeds has fewer rows. Unknown where sub-models trade rows for configurations.
    pub lower_bound: Option<usize>,
}

impl Effort {
    /// Takes a percentage of the time that is left. After the pinned rows, coverage comes early.
    fn solve(&mut self, problem: &Problem, percent: u64) -> Result<Suite> {
        let solver = Solver::new(problem, &mut self.rng)?;
        let interrupt = self.interrupt.clone();
        let solution = match self.allowance {
            Allowance::Time { deadline, threads } => Budget::until(deadline, interrupt)
                .share(percent, |budget| solver.improve(threads, budget, &mut self.rng)),
            Allowance::Work(most) => {
                let mut budget = Budget::of_work(solver.usual_work().min(most), interrupt);
                solver.improve(1, &mut budget, &mut self.rng)
            }
        };
        let rows = early_coverage_first(problem, solution.rows, &mut self.rng);
        Ok(Suite { rows, lower_bound: Some(solution.lower_bound) })
    }
}

impl Plan<'_> {
    /// Seeds as PICT takes them: a repeated one counts once, and one that breaks a constraint is dropped.
    pub fn admit_seeds(&mut self, seeds: Vec<(String, Row)>, warnings: &mut Vec<String>) -> Vec<Row> {
        let (mut seen, mut rows, mut explainer) = (HashSet::new(), Vec::new(), None);
        for (place, row) in seeds {
            let cells = cells_of(&row);
            if !self.oracle.allows(&cells) {
                let reasons =
                    explainer.get_or_insert_with(|| self.explainer()).reasons(&cells).unwrap_or_default();
                warnings.push(format!("{place}: this row is left out, as it breaks:{reasons}"));
            } else if !cells.is_empty() && seen.insert(cells) {
                rows.push(row);
            }
        }
        rows
    }

    /// Keeps every row of an older suite, freeing only the cells that the constraints no longer allow.
    pub fn admit_old_rows(&mut self, old: Vec<(String, Row)>, warnings: &mut Vec<String>) -> Vec<Row> {
        let admit = |(place, mut row): (String, Row)| {
            self.free_results(&mut row);
            if !self.oracle.allows(&cells_of(&row)) {
                let (mut kept, mut lost) = (Vec::new(), Vec::new());
                for cell in cells_of(&row) {
                    kept.push(cell);
                    if !self.oracle.allows(&kept) {
                        lost.extend(kept.pop());
                        row[cell.0] = FREE;
                    }
                }
                warnings.push(format!(
                    "{place}: the constraints make this row give up {}",
                    self.model.describe(&lost)
                ));
            }
            row
        };
        old.into_iter().map(admit).collect()
    }

    /// The suite begins with the seeds, each of which must be possible.
    pub fn generate(&mut self, seeds: &[Row], effort: &mut Effort) -> Result<Suite> {
        let inputs = self.model.inputs();
        if self.model.submodels.is_empty()
            && self.problem.groups.iter().any(|group| group.strength == inputs.len())
        {
            return self.every_row(seeds, &inputs);
        }
        let mut suite = Suite { rows: Vec::new(), lower_bound: Some(0) };
        let mut is_positive = vec![false; seeds.len()];
        let pick = |flags: &[bool], wanted: bool| -> Vec<Row> {
            seeds
                .iter()
                .zip(flags)
                .filter(|(_, flag)| **flag == wanted)
                .map(|(seed, _)| seed.clone())
                .collect()
        };
        if let Some(mut problem) = self.positive_problem() {
            let mut oracle = problem.oracle();
            is_positive = seeds.iter().map(|seed| oracle.allows(&cells_of(seed))).collect();
            problem.pinned = pick(&is_positive, true);
            suite = if self.model.submodels.is_empty() {
                effort.solve(&problem, if self.has_negatives() { 60 } else { 100 })?
            } else {
                self.with_submodels(problem, effort)?
            };
        }
        let mut negative = Vec::new();
        if self.has_negatives() {
            let problem = Problem {
                given: suite.rows.clone(),
                pinned: pick(&is_positive, false),
                ..self.problem.clone()
            };
            let rest = effort.solve(&problem, 100)?;
            // A partial seed could have gone to either stage, so with seeds the bounds do not simply add up.
            let bounds =
                suite.lower_bound.zip(rest.lower_bound).filter(|_| seeds.iter().all(|s| !s.contains(&FREE)));
            (negative, suite.lower_bound) = (rest.rows, bounds.map(|(first, second)| first + second));
        }
        let mut stages = [negative.into_iter(), suite.rows.into_iter()];
        suite.rows =
            is_positive.iter().filter_map(|&positive| stages[usize::from(positive)].next()).collect();
        suite.rows.extend(stages.into_iter().rev().flatten());
        Ok(suite)
    }

    /// Each sub-model gets an array of its own, whose rows become the values of a new column.
    fn with_submodels(&self, whole: Problem, effort: &mut Effort) -> Result<Suite> {
        let (mut problem, mut units) = (whole.clone(), loose_columns(self.model));
        for submodel in &self.model.submodels {
            let members = &submodel.columns;
            problem.groups = vec![Group::new(members.clone(), submodel.strength.unwrap_or(self.strength))];
            let rows = effort.solve(&problem, 30 / self.model.submodels.len() as u64)?.rows;
            let project = |row: &Row| members.iter().map(|&member| row[member]).collect::<Row>();
            let configurations = Vec::from_iter(rows.iter().map(project).collect::<BTreeSet<_>>());
            for (seed, row) in problem.pinned.iter_mut().zip(&rows) {
                members.iter().for_each(|&member| seed[member] = row[member]);
                seed.push(configurations.partition_point(|other| *other < project(row)) as u32);
            }
            let unit = problem.sizes.len();
            units.push(unit);
            problem.sizes.push(configurations.len());
            for (place, &member) in members.iter().enumerate() {
                let (logic, size) = (&mut problem.logic, problem.sizes[member]);
                for value in 0..size {
                    let chosen =
                        logic.is(unit, configurations.len(), |at| configurations[at][place] == value as u32);
                    let held = logic.is(member, size, |other| other == value);
                    problem.required.push(logic.any(&[!chosen, held]).holds);
                }
            }
        }
        problem.groups = vec![Group::new(units, self.strength)];
        let mut rows = effort.solve(&problem, 70)?.rows;
        rows.iter_mut().for_each(|row| row.truncate(whole.sizes.len()));
        // Where constraints or overlaps cross a sub-model, its few configurations may not reach everything.
        let leftover = Problem { given: rows.clone(), pinned: Vec::new(), ..whole };
        rows.extend(effort.solve(&leftover, 50)?.rows);
        Ok(Suite { rows, lower_bound: None })
    }

    /// Lists the valid rows, which may be few even where the combinations are too many to number.
    fn every_row(&mut self, seeds: &[Row], inputs: &[usize]) -> Result<Suite> {
        let sizes = &self.problem.sizes;
        let too_many = || TooLarge { tuples: self.problem.tuple_count(), rows: u128::MAX };
        let (bound, free): (Vec<_>, Vec<_>) =
            inputs.iter().partition(|&&column| self.oracle.is_constrained(column));
        let copies =
            free.iter().fold(1, |product: u128, &column| product.saturating_mul(sizes[column] as u128));
        let mut rows = vec![vec![FREE; sizes.len()]];
        for column in bound.into_iter().chain(free) {
            let constrained = self.oracle.is_constrained(column);
            let mut longer = Vec::new();
            for (row, value) in rows.iter().flat_map(|row| (0..sizes[column]).map(move |value| (row, value)))
            {
                let mut row = row.clone();
                row[column] = value as u32;
                if !constrained || self.oracle.allows(&cells_of(&row)) {
                    longer.push(row);
                }
                if (longer.len() as u128).saturating_mul(if constrained { copies } else { 1 }).max(copies)
                    > MOST_ROWS
                {
                    return Err(too_many().into());
                }
            }
            rows = longer;
        }
        rows.sort_by_cached_key(|row| !self.is_positive(row));
        let (lower_bound, mut first) = (Some(rows.len()), Vec::<Row>::new());
        for seed in seeds {
            let fits =
                |row: &Row| inputs.iter().all(|&column| seed[column] == FREE || seed[column] == row[column]);
            let unused = rows.iter().position(fits).map(|position| rows.remove(position));
            first.extend(unused.or_else(|| first.iter().find(|row| fits(row)).cloned()));
        }
        first.extend(rows);
        Ok(Suite { rows: first, lower_bound })
    }
}
