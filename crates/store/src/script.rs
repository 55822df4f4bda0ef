//! A whole test by names: its world, its calls and what they gave.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use casewright_model::{Call, MAX_CALLS, MAX_INSTANCES, Observation, Setting, SourceId, Test};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::Names;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// Globals and scripted answers, in the order in which they are set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub world: Vec<(String, Json)>,
    pub calls: Vec<StoredCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredCall {
    pub call: String,
    #[serde(default)]
    pub with: serde_json::Map<String, Json>,
    /// Which of its type's objects the result becomes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub makes: u32,
    /// Each result, by where it is found.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub gives: BTreeMap<String, String>,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl StoredCall {
    /// As `name(parameter: value, …)`.
    pub fn text(&self) -> String {
        let arguments = self.with.iter().map(|(name, value)| format!("{name}: {value}"));
        format!("{}({})", self.call, arguments.collect::<Vec<_>>().join(", "))
    }
}

impl Names<'_> {
    /// A finding has an empty observation.
    pub fn script(&self, test: &Test, observation: &Observation) -> Script {
        let setting = |setting: &Setting| {
            let shape = self.unit.sources[setting.source].shape;
            (self.sources[setting.source.index()].clone(), self.encode(shape, &setting.value))
        };
        let call = |(at, call): (usize, &Call)| StoredCall {
            call: self.function(call.function).into(),
            with: match self.encode(self.unit.functions[call.function].arguments, &call.arguments) {
                Json::Object(members) => members,
                _ => Default::default(),
            },
            makes: call.instance,
            gives: observation.calls.get(at).map(|outcome| self.results(call, outcome)).unwrap_or_default(),
        };
        Script {
            world: test.settings.iter().map(setting).collect(),
            calls: test.calls.iter().enumerate().map(call).collect(),
        }
    }

    /// Fails, with the cause, if the script is no test of this unit. A part of the world that the
    /// code no longer looks at is left out.
    pub fn test(&self, script: &Script) -> Result<Test> {
        let mut test = Test::default();
        for (name, json) in &script.world {
            let source = self.sources.iter().position(|known| known == name).map(SourceId::new);
            if let Some(source) = source.filter(|&id| test.settings.iter().all(|other| other.source != id)) {
                let value = self.decode(self.unit.sources[source].shape, json);
                test.settings.push(Setting { source, value: value.with_context(|| format!("`{name}`"))? });
            }
        }
        ensure!((1..=MAX_CALLS).contains(&script.calls.len()), "a test has 1 to {MAX_CALLS} calls");
        for StoredCall { call, with, makes, .. } in &script.calls {
            let function = self.function_id(call).with_context(|| format!("`{call}` cannot be called"))?;
            let arguments = self.decode(self.unit.functions[function].arguments, &Json::Object(with.clone()));
            ensure!(*makes < MAX_INSTANCES, "a test has at most {MAX_INSTANCES} objects of a type");
            let arguments = arguments.with_context(|| format!("`{call}`"))?;
            test.calls.push(Call { function, arguments, instance: *makes });
        }
        Ok(test)
    }
}
