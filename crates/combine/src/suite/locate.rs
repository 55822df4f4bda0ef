//! From passes and failures to the combinations that could be to blame.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fastrand::Rng;
use fixedbitset::FixedBitSet;

use super::Plan;
use crate::failure::{Result, Status};
use crate::model::Row;
use crate::oracle::Cell;
use crate::random::{below, shuffle};

const MOST_SUSPECTS: usize = 1_000_000;
const MOST_FOLLOWED_UP: usize = 200;
const TRIALS_FOR_A_ROW: usize = 40;

pub struct Suspect {
    pub cells: Vec<Cell>,
    pub failures: usize,
}

pub struct Diagnosis {
    /// In failing rows only, with no part of which the same is true. The likeliest come first.
    pub suspects: Vec<Suspect>,
    /// Positions of the failing rows that hold no suspect.
    pub unexplained: Vec<usize>,
    /// Valid rows whose results would tell the leading suspects apart.
    pub next_rows: Vec<Row>,
}

fn holds(row: &Row, cells: &[Cell]) -> bool {
    cells.iter().all(|&(column, value)| row[column] == value)
}

impl Plan<'_> {
    pub fn locate(&mut self, passing: &[Row], failing: &[Row], rng: &mut Rng) -> Result<Diagnosis> {
        let inputs = self.model.inputs();
        let longest = self.problem.groups.iter().map(|group| group.strength).max().unwrap_or(1);
        let (mut found, mut unexplained) = (BTreeMap::<Vec<Cell>, usize>::new(), Vec::new());
        for (position, row) in failing.iter().enumerate() {
            let passes_with = |column: usize| {
                let mut set = FixedBitSet::with_capacity(passing.len());
                set.extend((0..passing.len()).filter(|&at| passing[at][column] == row[column]));
                ((column, row[column]), set)
            };
            let cells: Vec<_> = inputs.iter().map(|&column| passes_with(column)).collect();
            let (mut everyone, mut suspects) = (FixedBitSet::with_capacity(passing.len()), Vec::new());
            everyone.insert_range(..);
            collect_suspects(&cells, &mut Vec::new(), &everyone, longest, &mut suspects);
            if suspects.is_empty() {
                unexplained.push(position);
            }
            suspects.into_iter().for_each(|suspect| *found.entry(suspect).or_default() += 1);
            if found.len() > MOST_SUSPECTS {
                let advice = "lower the strength, or add passing rows";
                return Err(Status::TooLarge
                    .because(format!("over {MOST_SUSPECTS} combinations are suspect; {advice}")));
            }
        }
        let mut suspects: Vec<_> =
            found.into_iter().map(|(cells, failures)| Suspect { cells, failures }).collect();
        suspects.sort_by_key(|suspect| (Reverse(suspect.failures), suspect.cells.len()));
        let leading = &suspects[..suspects.len().min(MOST_FOLLOWED_UP)];
        let next_rows = self.separate(leading, passing, failing, rng);
        Ok(Diagnosis { suspects, unexplained, next_rows })
    }

    /// Adds rows until no two suspects are in just the same rows, as far as the constraints allow. Each row
    /// is the best of a few that take part of a failing row and the rest from a passing one.
    fn separate(
        &mut self,
        suspects: &[Suspect],
        passing: &[Row],
        failing: &[Row],
        rng: &mut Rng,
    ) -> Vec<Row> {
        // Suspects of one class have been in the same rows so far.
        let split = |classes: &[Vec<usize>], row: &Row| -> Vec<Vec<usize>> {
            let halves = |class: &Vec<usize>| class.iter().partition(|&&at| holds(row, &suspects[at].cells));
            classes
                .iter()
                .map(halves)
                .flat_map(|(a, b): (Vec<_>, Vec<_>)| [a, b])
                .filter(|c| c.len() > 1)
                .collect()
        };
        let confusion =
            |classes: &[Vec<usize>]| classes.iter().map(|c| c.len() * (c.len() - 1)).sum::<usize>();
        let mut classes =
            failing.iter().fold(vec![(0..suspects.len()).collect()], |so_far, row| split(&so_far, row));
        let mut rows = Vec::new();
        while let Some(class) = classes.last().filter(|class| class.len() > 1) {
            let mut class = class.clone();
            let mut trial = |_| {
                shuffle(&mut class, rng);
                let mut row: Row = match passing.len() {
                    0 => self.problem.sizes.iter().map(|&size| below(size, rng) as u32).collect(),
                    count => passing[below(count, rng)].clone(),
                };
                let taken = &class[..=below(class.len() / 2, rng)];
                let cells: Vec<_> = taken.iter().flat_map(|&at| suspects[at].cells.clone()).collect();
                cells.iter().for_each(|&(column, value)| row[column] = value);
                self.oracle.mend(&mut row, &cells).then(|| (split(&classes, &row), row))
            };
            match (0..TRIALS_FOR_A_ROW).filter_map(&mut trial).min_by_key(|(after, _)| confusion(after)) {
                Some((after, row)) if confusion(&after) < confusion(&classes) => {
                    classes = after;
                    rows.push(row);
                }
                _ => drop(classes.pop()),
            }
        }
        rows
    }
}

/// Extends `chosen`, which the passing rows `shared` hold, by up to `room` of the later `cells`.
fn collect_suspects<'c>(
    cells: &'c [(Cell, FixedBitSet)],
    chosen: &mut Vec<&'c (Cell, FixedBitSet)>,
    shared: &FixedBitSet,
    room: usize,
    suspects: &mut Vec<Vec<Cell>>,
) {
    for (position, cell) in cells.iter().enumerate() {
        if suspects.len() > MOST_SUSPECTS {
            return;
        }
        chosen.push(cell);
        if shared.is_disjoint(&cell.1) {
            let passes_without = |spared: usize| {
                cell.1
                    .ones()
                    .any(|row| chosen.iter().enumerate().all(|(at, other)| at == spared || other.1[row]))
            };
            if (0..chosen.len() - 1).all(passes_without) {
                suspects.push(chosen.iter().map(|(cell, _)| *cell).collect());
            }
        } else if room > 1 && !shared.is_subset(&cell.1) {
            collect_suspects(&cells[position + 1..], chosen, &(shared & &cell.1), room - 1, suspects);
        }
        chosen.pop();
    }
}
