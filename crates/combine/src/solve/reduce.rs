//! Shrinking a problem before the search: impossible values go, and so do columns that are constant or
//! that merely mirror another. The rest are sorted by size, as the greedy start wants them.

use super::Problem;
use crate::logic::{FALSE, TRUE};
use crate::model::{FREE, Group, Row};
use crate::oracle::{Oracle, cells_of};

/// Where an original column's value comes from.
struct Source {
    /// The reduced column, unless the original is constant.
    column: Option<usize>,
    /// The original value for each value of the reduced column.
    values: Vec<u32>,
}

pub struct Reduction {
    sources: Vec<Source>,
    /// For each reduced column, the original one that it stands for.
    kept: Vec<usize>,
}

impl Reduction {
    pub fn new(problem: &Problem) -> Self {
        let mut oracle = problem.oracle();
        let mut mirrors = Mirrors::new(&mut oracle, problem.sizes.len());
        let live = oracle.live_values(&problem.sizes, |row| mirrors.observe(row));
        let mut sources: Vec<_> = (live.iter())
            .map(|live| (0..).zip(live).filter(|(_, live)| **live).map(|(value, _)| value).collect())
            .map(|values| Source { column: None, values })
            .collect();
        let mut varying: Vec<_> =
            (0..sources.len()).filter(|&column| sources[column].values.len() > 1).collect();
        varying.sort_by_key(|&column| sources[column].values.len());

        let roles: Vec<Vec<bool>> = (0..sources.len())
            .map(|column| {
                problem.groups.iter().map(|group| group.columns.binary_search(&column).is_ok()).collect()
            })
            .collect();
        let plain = problem.groups.iter().all(|group| group.apart.is_empty())
            && problem.preferences.iter().all(Vec::is_empty);
        let mut kept: Vec<usize> = Vec::new();
        for column in varying {
            let may_mirror = plain && sources[column].values.len() == 2 && oracle.is_constrained(column);
            let mirrored = kept.iter().take(if may_mirror { kept.len() } else { 0 }).position(|&other| {
                mirrors.agree(column, other)
                    && roles[column] == roles[other]
                    && mirrors.prove(&mut oracle, [column, other], &sources)
            });
            sources[column].column = Some(mirrored.unwrap_or(kept.len()));
            match mirrored.map(|position| kept[position]) {
                None => kept.push(column),
                Some(other) => {
                    let is_first = |column: usize| sources[column].values[0] == mirrors.first[column];
                    if is_first(column) != is_first(other) {
                        sources[column].values.reverse();
                    }
                }
            }
        }
        Self { sources, kept }
    }

    pub fn reduce(&self, problem: &Problem) -> Problem {
        let (logic, required) = problem.logic.rewrite(&problem.required, |logic, column, set| {
            let Source { column, values } = &self.sources[column];
            match column {
                Some(column) => logic.is(*column, values.len(), |value| set[values[value] as usize]).holds,
                None if set[values[0] as usize] => TRUE,
                None => FALSE,
            }
        });
        let columns = |originals: &[usize]| {
            let mut columns: Vec<_> =
                originals.iter().filter_map(|&column| self.sources[column].column).collect();
            columns.sort_unstable();
            columns.dedup();
            columns
        };
        let groups = problem.groups.iter().map(|group| {
            let apart = group.apart.iter().map(|set| columns(set)).collect();
            Group { apart, ..Group::new(columns(&group.columns), group.strength) }
        });
        let preferences = |&column: &usize| match problem.preferences.get(column) {
            Some(all) if !all.is_empty() => {
                self.sources[column].values.iter().map(|&v| all[v as usize]).collect()
            }
            _ => Vec::new(),
        };
        Problem {
            sizes: self.kept.iter().map(|&column| self.sources[column].values.len()).collect(),
            logic,
            required: required.into_iter().filter(|&condition| condition != TRUE).collect(),
            groups: groups.filter(|group| group.strength > 0).collect(),
            given: problem.given.iter().map(|row| self.shrink(row)).collect(),
            pinned: problem.pinned.iter().map(|row| self.shrink(row)).collect(),
            preferences: self.kept.iter().map(preferences).collect(),
        }
    }

    pub fn expand(&self, row: &[u32]) -> Row {
        let value = |source: &Source| source.values[source.column.map_or(0, |column| row[column] as usize)];
        self.sources.iter().map(value).collect()
    }

    fn shrink(&self, row: &[u32]) -> Row {
        let mut shrunk = vec![FREE; self.kept.len()];
        for (column, value) in cells_of(row) {
            if let Source { column: Some(column), values } = &self.sources[column] {
                shrunk[*column] =
                    values.iter().position(|&live| live == value).expect("rows are valid") as u32;
            }
        }
        shrunk
    }
}

/// Finds two-valued columns that determine each other. Valid rows suggest them, and the oracle decides.
struct Mirrors {
    first: Row,
    /// A hash of the rows in which the column had the value that it has in `first`.
    histories: Vec<u64>,
}

impl Mirrors {
    fn new(oracle: &mut Oracle, columns: usize) -> Self {
        Self { first: oracle.witness(&[]).expect("some row is valid"), histories: vec![0; columns] }
    }

    fn observe(&mut self, row: &Row) {
        for ((history, value), first) in self.histories.iter_mut().zip(row).zip(&self.first) {
            *history = (history.rotate_left(23) ^ (1 + u64::from(value == first)))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        }
    }

    fn agree(&self, a: usize, b: usize) -> bool {
        self.histories[a] == self.histories[b] && self.first[b] != FREE
    }

    fn prove(&mut self, oracle: &mut Oracle, [a, b]: [usize; 2], sources: &[Source]) -> bool {
        let second = |column: usize| sources[column].values.iter().sum::<u32>() - self.first[column];
        let splits = [[(a, self.first[a]), (b, second(b))], [(a, second(a)), (b, self.first[b])]];
        let counterexample = splits.iter().find_map(|cells| oracle.witness(cells));
        counterexample.inspect(|row| self.observe(row)).is_none()
    }
}
