//! What a suite owes its model, and the jobs that follow: making one, checking one, and explaining.

mod explain;
mod generate;
mod locate;
mod order;
#[cfg(test)]
mod tests;
mod verify;

pub use generate::{Allowance, Effort, Suite};
pub use locate::Diagnosis;

use crate::failure::{Failure, Result, Status};
use crate::logic::{Condition, NodeId, TRUE};
use crate::model::{FREE, Group, Model, Row};
use crate::oracle::{Oracle, cells_of};
use crate::solve::{MOST_ROWS, MOST_TUPLES, Problem, TooLarge};

#[derive(Clone, Copy)]
pub enum Strength {
    Of(usize),
    /// Every valid row.
    Max,
}

pub struct Plan<'a> {
    pub model: &'a Model,
    pub strength: usize,
    /// All valid rows, and every combination that the suite must hold.
    problem: Problem,
    /// "The row has no negative value".
    positive: NodeId,
    /// "It has at most one".
    single_fault: NodeId,
    oracle: Oracle,
}

impl<'a> Plan<'a> {
    pub fn new(model: &'a Model, asked: Option<Strength>) -> Result<Self> {
        let units = model.submodels.len() + loose_columns(model).len();
        let strength = match asked {
            None => model.strength.unwrap_or(2).min(units),
            Some(Strength::Max) => units,
            Some(Strength::Of(strength)) if strength <= units => strength,
            Some(Strength::Of(strength)) => {
                let what =
                    if model.submodels.is_empty() { "parameters" } else { "sub-models and other parameters" };
                return Err(
                    Status::Model.because(format!("strength {strength} is more than the {units} {what}"))
                );
            }
        };
        let mut logic = model.logic.clone();
        let (mut some, mut single) = (Condition::NEVER, Vec::new());
        for column in model.inputs() {
            let values = &model.parameters[column].values;
            let negative = logic.is(column, values.len(), |value| values[value].negative);
            single.push(!logic.all(&[some, negative]));
            some = logic.any(&[some, negative]);
        }
        let single_fault = logic.all(&single).holds;
        let weights =
            model.parameters.iter().map(|parameter| parameter.values.iter().map(|v| v.weight).collect());
        let uneven =
            |weights: Vec<u32>| if weights.iter().all(|&w| w == weights[0]) { Vec::new() } else { weights };
        let problem = Problem {
            sizes: model.sizes(),
            logic,
            required: model
                .constraints
                .iter()
                .map(|constraint| constraint.holds)
                .chain([single_fault])
                .collect(),
            groups: groups(model, strength),
            preferences: weights.map(uneven).collect(),
            ..Problem::default()
        };
        let oracle = problem.oracle();
        let mut plan = Self { model, strength, problem, positive: some.fails, single_fault, oracle };
        if !plan.oracle.allows(&[]) {
            let reasons = plan.explainer().reasons(&[]).unwrap_or_default();
            return Err(
                Status::Constraint.because(format!("no row can meet all of these constraints:{reasons}"))
            );
        }
        Ok(plan)
    }

    /// How many combinations there are, impossible ones included.
    pub fn combinations(&self) -> u128 {
        self.problem.tuple_count()
    }

    /// Sets each result cell to the value that the inputs force, or frees it.
    pub fn settle_results(&mut self, row: &mut Row) {
        for column in self.free_results(row) {
            let cells = cells_of(row);
            let values = 0..self.problem.sizes[column] as u32;
            let mut possible =
                values.filter(|&value| self.oracle.allows(&[&cells[..], &[(column, value)]].concat()));
            if let (Some(only), None) = (possible.next(), possible.next()) {
                row[column] = only;
            }
        }
    }

    /// Returns their columns.
    fn free_results(&self, row: &mut Row) -> Vec<usize> {
        let results: Vec<_> =
            (0..row.len()).filter(|&column| self.model.parameters[column].is_result).collect();
        results.iter().for_each(|&column| row[column] = FREE);
        results
    }

    /// The problem for rows without negative values, unless there are no such rows.
    fn positive_problem(&self) -> Option<Problem> {
        let mut problem = self.problem.clone();
        // The last condition is `single_fault`, which the stricter one replaces.
        problem.required.pop();
        problem.required.push(self.positive);
        (!self.has_negatives() || problem.oracle().allows(&[])).then_some(problem)
    }

    fn has_negatives(&self) -> bool {
        self.positive != TRUE
    }

    fn is_positive(&self, row: &Row) -> bool {
        cells_of(row).into_iter().all(|(column, value)| {
            let parameter = &self.model.parameters[column];
            parameter.is_result || !parameter.values[value as usize].negative
        })
    }
}

/// The inputs that belong to no sub-model.
fn loose_columns(model: &Model) -> Vec<usize> {
    let mut columns = model.inputs();
    columns.retain(|column| model.submodels.iter().all(|submodel| !submodel.columns.contains(column)));
    columns
}

fn groups(model: &Model, strength: usize) -> Vec<Group> {
    let inputs = model.inputs();
    let mut groups = model.relations.clone();
    if model.submodels.is_empty() {
        let own = |column: usize| model.parameters[column].strength.unwrap_or(strength);
        let levels: std::collections::BTreeSet<_> = inputs.iter().map(|&column| own(column)).collect();
        let at_least =
            |level| Group::new(inputs.iter().copied().filter(|&c| own(c) >= level).collect(), level);
        groups.splice(..0, levels.into_iter().map(at_least));
    } else {
        // A short combination need not be part of a longer one that keeps the members apart.
        let apart: Vec<_> = model.submodels.iter().map(|submodel| submodel.columns.clone()).collect();
        groups.extend(
            (1..=strength).map(|level| Group { apart: apart.clone(), ..Group::new(inputs.clone(), level) }),
        );
        groups.extend(
            model.submodels.iter().map(|s| Group::new(s.columns.clone(), s.strength.unwrap_or(strength))),
        );
    }
    groups
}

impl From<TooLarge> for Failure {
    fn from(TooLarge { tuples, rows }: TooLarge) -> Self {
        let count = if tuples == u128::MAX { "over 10^38".to_owned() } else { tuples.to_string() };
        let limit = if tuples > MOST_TUPLES && rows <= MOST_ROWS {
            format!("the limit is {MOST_TUPLES}")
        } else {
            format!("they need more than the limit of {MOST_ROWS} rows")
        };
        Status::TooLarge.because(format!(
            "the model has {count} combinations to cover, and {limit}; lower the strength, or raise it only for \
             some parameters"
        ))
    }
}
