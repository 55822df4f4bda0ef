//! Goals known by what they say rather than by where they stand.

use std::collections::HashMap;

use casewright_model::Program;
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

/// One for each of the program's goals.
pub fn goal_keys(program: &Program) -> Vec<GoalKey> {
    let mut seen: HashMap<GoalKey, usize> = HashMap::new();
    let keys = program.goals.iter().map(|goal| {
        let key = GoalKey {
            function: crate::names::source_name(&program.routine_at(goal.place).name).into(),
            kind: format!("{:?}", goal.kind).to_lowercase(),
            condition: goal.text.clone(),
            outcome: goal.outcome,
            after: 0,
        };
        let count = seen.entry(key.clone()).or_default();
        *count += 1;
        GoalKey { after: *count - 1, ..key }
    });
    keys.collect()
}
