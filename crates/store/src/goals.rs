//! Goals known by what they say rather than by where they stand.

use std::collections::HashMap;

use casewright_model::{GoalKind, Mutant, Program};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GoalKey {
    #[serde(rename = "in")]
    pub function: String,
    pub kind: String,
    pub condition: String,
    pub outcome: bool,
    /// How many earlier goals of the function are otherwise alike.
    #[serde(default, skip_serializing_if = "crate::script::is_default")]
    pub after: usize,
}

impl GoalKey {
    /// From the function, kind, condition and outcome of each of a suite's goals, in their order.
    pub fn of_all<'a>(goals: impl Iterator<Item = (&'a str, GoalKind, &'a str, bool)>) -> Vec<Self> {
        let keys = goals.map(|(function, kind, condition, outcome)| Self {
            function: function.into(),
            kind: format!("{kind:?}").to_lowercase(),
            condition: condition.into(),
            outcome,
            after: 0,
        });
        numbered(keys).map(|(key, after)| Self { after, ..key }).collect()
    }
}

/// Each key with how many equal ones come before it.
pub(crate) fn numbered<K: Clone + Eq + std::hash::Hash>(
    keys: impl Iterator<Item = K>,
) -> impl Iterator<Item = (K, usize)> {
    let mut seen: HashMap<K, usize> = HashMap::new();
    keys.map(move |key| (key.clone(), *seen.entry(key).and_modify(|count| *count += 1).or_default()))
}

/// One for each of the program's goals.
pub fn goal_keys(program: &Program) -> Vec<GoalKey> {
    let function = |place| program.routine_at(place).name.as_str();
    GoalKey::of_all(
        program.goals.iter().map(|goal| (function(goal.place), goal.kind, &*goal.text, goal.outcome)),
    )
}

pub fn mutant_keys(mutants: &[Mutant]) -> Vec<(String, usize)> {
    numbered(mutants.iter().map(Mutant::key)).collect()
}
