//! Following functions and parameters to their new names.

use std::collections::{BTreeMap, HashMap, HashSet};

use casewright_model::{FunctionId, Program};
use serde::{Deserialize, Serialize};

use crate::{GoalKey, Names, Stored, StoredCall};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub name: String,
    /// The result's type, then the parameters'.
    pub types: Vec<String>,
    pub parameters: Vec<String>,
}

impl Names<'_> {
    pub fn signatures(&self) -> Vec<Signature> {
        let signature = |id: FunctionId| {
            let (unit, function) = (self.unit, &self.unit.functions[id]);
            let types = [function.result].into_iter().chain(unit.parameters(id).iter().map(|field| field.ty));
            Signature {
                name: self.function(id).into(),
                types: types.map(|ty| unit.types[ty].spelling.clone()).collect(),
                parameters: self.members(function.arguments),
            }
        };
        self.unit.function_ids().map(signature).collect()
    }

    /// Whether the source still defines a function that a script calls, callable or not.
    pub fn is_defined(&self, program: &Program, function: &str) -> bool {
        let function = function.split('#').next().unwrap_or(function);
        program.routines.iter().any(|routine| routine.name == function)
            // With named entries, the program has only what they reach.
            || (self.unit.entries_named && self.unit.taken_names.contains(function))
            || self.unit.skipped.iter().any(|(name, _)| name == function)
    }
}

impl StoredCall {
    /// Parameters are paired by position, unless they were only put in another order.
    fn rename(&mut self, old: &Signature, new: &Signature) {
        self.call.clone_from(&new.name);
        let pairs = old.parameters.iter().zip(&new.parameters);
        let renamed: HashMap<&str, &str> = pairs
            .filter(|(was, now)| !new.parameters.contains(was) && !old.parameters.contains(now))
            .filter(|_| old.parameters.len() == new.parameters.len())
            .map(|(was, now)| (was.as_str(), now.as_str()))
            .collect();
        let follow = |place: String| {
            let (root, rest) = place.split_at(place.find(['.', '[']).unwrap_or(place.len()));
            format!("{}{rest}", renamed.get(root).unwrap_or(&root))
        };
        self.with =
            std::mem::take(&mut self.with).into_iter().map(|(key, json)| (follow(key), json)).collect();
        self.gives =
            std::mem::take(&mut self.gives).into_iter().map(|(key, text)| (follow(key), text)).collect();
    }
}

impl Stored {
    /// Rewrites the tests in the names that the code has now. Gives each renamed function's old and
    /// new name.
    ///
    /// A function that is gone is taken for a new one of the same types, unless that has none of its
    /// conditions. A wrong guess costs nothing worse than changed results.
    pub fn follow(
        &mut self,
        names: &Names,
        program: &Program,
        goals: &[GoalKey],
    ) -> BTreeMap<String, String> {
        let now = names.signatures();
        let known: HashSet<&str> = self.functions.iter().map(|function| function.name.as_str()).collect();
        let mut new: Vec<&Signature> =
            now.iter().filter(|function| !known.contains(&*function.name)).collect();
        let mut successors: HashMap<String, (&Signature, &Signature)> = HashMap::new();
        let mut renamed = BTreeMap::new();
        for old in &self.functions {
            if let Some(id) = names.function_id(&old.name) {
                successors.insert(old.name.clone(), (old, &now[id.index()]));
            } else if !names.is_defined(program, &old.name)
                && let Some(at) = self.likeliest(old, &new, goals)
            {
                renamed.insert(old.name.clone(), new[at].name.clone());
                successors.insert(old.name.clone(), (old, new.remove(at)));
            }
        }
        let scripts = self.tests.iter_mut().map(|test| &mut test.script);
        for script in scripts.chain(self.findings.iter_mut().map(|finding| &mut finding.script)) {
            for call in &mut script.calls {
                if let Some((old, new)) = successors.get(&call.call) {
                    call.rename(old, new);
                }
            }
        }
        for test in &mut self.tests {
            if let Some(new) = renamed.get(&test.function) {
                test.name = test.name.replacen(test.function.trim_matches('_'), new.trim_matches('_'), 1);
                test.name.retain(|c| c.is_ascii_alphanumeric() || c == '_');
                test.function.clone_from(new);
            }
            if let Some(goal) = &mut test.purpose {
                goal.function = renamed.get(&goal.function).unwrap_or(&goal.function).clone();
            }
        }
        for survivor in &mut self.survivors {
            if let Some((function, rest)) = survivor.mutant.split_once(':')
                && let Some(new) = renamed.get(function)
            {
                survivor.mutant = format!("{new}:{rest}");
            }
        }
        renamed
    }

    fn likeliest(&self, old: &Signature, new: &[&Signature], goals: &[GoalKey]) -> Option<usize> {
        let purposes = self.tests.iter().filter_map(|test| test.purpose.as_ref());
        let conditions: HashSet<&str> = purposes
            .filter(|goal| goal.function == old.name && goal.kind == "branch")
            .map(|goal| goal.condition.as_str())
            .collect();
        let likeness = |function: &Signature| {
            let own = goals.iter().filter(|goal| goal.function == function.name);
            let shared = own.filter(|goal| conditions.contains(&*goal.condition)).count();
            (function.types == old.types && (shared > 0 || conditions.is_empty()))
                .then_some((shared, function.parameters == old.parameters))
        };
        let scored = new.iter().enumerate().filter_map(|(at, function)| Some((likeness(function)?, at)));
        scored.max_by_key(|&(likeness, at)| (likeness, std::cmp::Reverse(at))).map(|(_, at)| at)
    }
}
