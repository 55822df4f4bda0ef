//! Checking a suite that already exists.

use std::collections::HashSet;

use super::Plan;
use crate::failure::Result;
use crate::model::{FREE, Row};
use crate::oracle::{Cell, cells_of};
use crate::solve::{Problem, for_each_gap};

impl Plan<'_> {
    /// The rows that are whole and valid. What is wrong with the others goes into `faults`.
    pub fn valid_rows(&mut self, rows: Vec<(String, Row)>, faults: &mut Vec<String>) -> Vec<Row> {
        let (inputs, mut explainer, mut valid) = (self.model.inputs(), None, Vec::new());
        for (place, mut row) in rows {
            let cells = cells_of(&row);
            if let Some(&column) = inputs.iter().find(|&&column| row[column] == FREE) {
                faults.push(format!(
                    "{place}: this row has no value for `{}`",
                    self.model.parameters[column].name
                ));
            } else if self.oracle.mend(&mut row, &cells) {
                // Results that no constraint mentions.
                row.iter_mut().filter(|value| **value == FREE).for_each(|value| *value = 0);
                valid.push(row);
            } else {
                let reasons =
                    explainer.get_or_insert_with(|| self.explainer()).reasons(&cells).unwrap_or_default();
                faults.push(format!("{place}: this row breaks:{reasons}"));
            }
        }
        valid
    }

    /// Visits each possible combination that the valid rows miss. A negative value hides the rest of its
    /// row, so ordinary combinations count only in rows that have none.
    pub fn for_each_gap(&self, rows: Vec<Row>, mut visit: impl FnMut(&[Cell])) -> Result<()> {
        let may_repeat = self.has_negatives() || self.problem.groups.len() > 1;
        let mut seen = HashSet::new();
        let mut visit_once = |cells: Vec<Cell>| {
            if !may_repeat || seen.insert(cells.clone()) {
                visit(&cells);
            }
        };
        if let Some(problem) = self.positive_problem().filter(|_| self.has_negatives()) {
            let given = rows.iter().filter(|row| self.is_positive(row)).cloned().collect();
            for_each_gap(Problem { given, ..problem }, &mut visit_once)?;
        }
        Ok(for_each_gap(Problem { given: rows, ..self.problem.clone() }, visit_once)?)
    }
}
