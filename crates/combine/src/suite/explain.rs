//! Why a value, a combination or the whole model is impossible.

use super::Plan;
use crate::model::Model;
use crate::oracle::{Cell, Oracle};

pub struct Explainer<'a> {
    model: &'a Model,
    oracle: Oracle,
}

impl Explainer<'_> {
    /// Constraints that together rule out the cells, and of which none can be spared, each on a new line.
    /// `None` if some valid row holds the cells.
    pub fn reasons(&mut self, cells: &[Cell]) -> Option<String> {
        let line = |position: usize| match self.model.constraints.get(position) {
            Some(constraint) => format!("\n  {}: {}", constraint.place, constraint.text),
            None => "\n  a row holds at most one negative value".to_owned(),
        };
        Some(self.oracle.conflict(cells)?.into_iter().map(line).collect())
    }
}

impl<'a> Plan<'a> {
    pub fn explainer(&self) -> Explainer<'a> {
        let constraints = self.model.constraints.iter().map(|constraint| constraint.holds);
        let optional: Vec<_> = constraints.chain([self.single_fault]).collect();
        let oracle = Oracle::with_optional(&self.problem.sizes, &self.problem.logic, &[], &optional);
        Explainer { model: self.model, oracle }
    }

    /// The values that no valid row holds.
    pub fn dead_values(&mut self) -> Vec<Cell> {
        let live = self.oracle.live_values(&self.problem.sizes, |_| {});
        let cells = live
            .iter()
            .enumerate()
            .flat_map(|(column, live)| (0..live.len() as u32).map(move |v| (column, v)));
        cells.filter(|&(column, value)| !live[column][value as usize]).collect()
    }
}
