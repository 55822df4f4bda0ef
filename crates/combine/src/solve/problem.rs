//! What the solver is asked, free of names and file formats.

use crate::logic::{Logic, NodeId};
use crate::model::{Group, Row};
use crate::oracle::Oracle;
use crate::tuples::count_tuples;

#[derive(Clone, Default)]
pub struct Problem {
    pub sizes: Vec<usize>,
    pub logic: Logic,
    /// Conditions that every row meets. Some row must exist that does.
    pub required: Vec<NodeId>,
    /// Every possible combination of each group, at the group's strength, is to be covered...
    pub groups: Vec<Group>,
    /// ...except those that these valid rows hold, which are not part of the answer.
    pub given: Vec<Row>,
    /// The answer begins with these rows, their free cells filled. Each can be made valid.
    pub pinned: Vec<Row>,
    /// For each column, how much each value is liked where coverage leaves the choice open; or nothing.
    pub preferences: Vec<Vec<u32>>,
}

impl Problem {
    pub fn uniform(strength: usize, columns: usize, values: usize) -> Self {
        let groups = vec![Group::new((0..columns).collect(), strength)];
        Self { sizes: vec![values; columns], groups, ..Self::default() }
    }

    pub fn oracle(&self) -> Oracle {
        Oracle::new(&self.sizes, &self.logic, &self.required)
    }

    /// The combinations of all groups, impossible ones included.
    pub fn tuple_count(&self) -> u128 {
        let count =
            |group: &Group| count_tuples(group.columns.iter().map(|&c| self.sizes[c]), group.strength);
        self.groups.iter().map(count).fold(0, u128::saturating_add)
    }

    /// The most combinations that one set of columns has, impossible ones included.
    pub fn largest_product(&self) -> u128 {
        let product = |group: &Group| {
            let mut sizes: Vec<_> = group.columns.iter().map(|&column| self.sizes[column] as u128).collect();
            sizes.sort_unstable();
            sizes.into_iter().rev().take(group.strength).fold(1, u128::saturating_mul)
        };
        self.groups.iter().map(product).max().unwrap_or(1)
    }
}
