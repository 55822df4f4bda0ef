//! What llvm-cov says the replayed tests covered.

use std::collections::HashMap;
use std::process::Command;

use anyhow::{Context, Result};
use casewright_model::{Goal, GoalKind, Program};
use casewright_toolchain::llvm_tool;
use serde::Deserialize;
use serde_json::Value;

use super::workshop::Workshop;

/// llvm-cov's number for a branch region that is a condition of a decision.
const MCDC_BRANCH: u64 = 6;

#[derive(Deserialize)]
struct Export {
    data: [Data; 1],
}

#[derive(Deserialize)]
struct Data {
    functions: Vec<Function>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Function {
    name: String,
    count: u64,
    /// The first holds the function.
    filenames: Vec<std::path::PathBuf>,
    /// First line and column, last line and column, count, file, expanded file, kind.
    regions: Vec<Vec<u64>>,
    /// Likewise, with a count for true and one for false.
    branches: Vec<Vec<u64>>,
    /// The decision's span first; its file is the third number from the end, and a list of
    /// booleans says which conditions have a pair.
    mcdc_records: Vec<Vec<Value>>,
}

#[derive(Default)]
pub struct Counts {
    functions: HashMap<String, Function>,
}

pub fn read(workshop: &Workshop, program: &str, profiles: &str) -> Result<Counts> {
    let mut merge = Command::new(llvm_tool("llvm-profdata")?);
    workshop
        .run(merge.args(["merge", "-o", "merged.profdata", profiles]))?
        .or_fail("llvm-profdata failed")?;
    let mut export = Command::new(llvm_tool("llvm-cov")?);
    export.args(["export", "-skip-expansions", "-instr-profile=merged.profdata", program]);
    let output = workshop.run(&mut export)?.or_fail("llvm-cov failed")?;
    // Warnings come before it, in the same log.
    let json = &output[output.find("{\"").unwrap_or(0)..];
    let mut files = Counts::from_export(json, |_| ()).context("llvm-cov's export could not be read")?;
    Ok(files.remove(&()).unwrap_or_default())
}

impl Function {
    fn branch(&self, [file, span @ .., twins]: [u32; 6]) -> Option<&[u64]> {
        let is_it = |branch: &&Vec<u64>| {
            branch.len() > 8 && branch[..4] == span.map(u64::from) && branch[6] == u64::from(file)
        };
        self.branches.iter().filter(is_it).nth(twins as usize).map(Vec::as_slice)
    }

    /// Known only where all of the decision's conditions stand in one file or macro.
    fn has_pair(&self, region: [u32; 6]) -> Option<bool> {
        let condition = self.branch(region)?;
        self.mcdc_records.iter().find_map(|record| {
            let numbers: Vec<u64> = record.iter().map_while(Value::as_u64).collect();
            let (span, file) = (numbers.get(..4)?, *numbers.iter().nth_back(2)?);
            let is_inside = |branch: &&Vec<u64>| {
                branch.get(8) == Some(&MCDC_BRANCH)
                    && branch[6] == file
                    && branch[..2] >= span[..2]
                    && branch[2..4] <= span[2..]
            };
            let conditions: Vec<&Vec<u64>> = self.branches.iter().filter(is_inside).collect();
            let paired =
                record.get(numbers.len())?.as_array().filter(|paired| paired.len() == conditions.len())?;
            paired[conditions.iter().position(|other| *other == condition)?].as_bool()
        })
    }
}

impl Counts {
    /// Reads `llvm-cov export`, and groups the functions by a key of their file.
    pub fn from_export<K: Eq + std::hash::Hash>(
        json: &str,
        key: impl Fn(&std::path::Path) -> K,
    ) -> serde_json::Result<HashMap<K, Self>> {
        let [data] = Export::deserialize(&mut serde_json::Deserializer::from_str(json))?.data;
        let mut groups: HashMap<K, Self> = HashMap::new();
        for function in data.functions {
            let file = key(&function.filenames.first().cloned().unwrap_or_default());
            // A static's name has its file before it.
            let name = function.name.rsplit([':', ';']).next().unwrap_or_default().to_owned();
            groups.entry(file).or_default().functions.insert(name, function);
        }
        Ok(groups)
    }

    fn function(&self, name: &str, main: Option<&str>) -> Option<&Function> {
        self.functions.get(main.filter(|_| name == "main").unwrap_or(name))
    }

    /// How often the goal was met; none if llvm-cov does not show it. The file's `main` goes by that name.
    pub fn hits(&self, program: &Program, goal: &Goal, main: Option<&str>) -> Option<u64> {
        let function = self.function(&program.routine_at(goal.place).name, main)?;
        match goal.kind {
            GoalKind::Branch => Some(function.branch(goal.region)?[if goal.outcome { 4 } else { 5 }]),
            GoalKind::Mcdc => function.has_pair(goal.region).map(u64::from),
            _ => None,
        }
    }

    /// How often the routine was entered and each of its lines was run.
    pub fn lines(&self, name: &str, main: Option<&str>) -> Option<(u64, Vec<(u32, u64)>)> {
        const CODE: u64 = 0;
        const SKIPPED: u64 = 2;
        let function = self.function(name, main)?;
        let mut regions: Vec<_> =
            function.regions.iter().filter(|region| region.len() > 7 && region[5] == 0).collect();
        regions.sort_by_key(|region| (region[0], region[1], std::cmp::Reverse((region[2], region[3]))));
        // As llvm-cov has it: the most of the region that runs into a line and those that start on it.
        let mut lines = std::collections::BTreeMap::new();
        for region in regions {
            let first = lines.entry(region[0]).or_insert(None);
            *first = if region[7] == CODE { Some(region[4]).max(*first) } else { *first };
            lines.extend(
                (region[0] + 1..=region[2]).map(|line| (line, (region[7] != SKIPPED).then_some(region[4]))),
            );
        }
        let lines = lines.into_iter().filter_map(|(line, count)| Some((line as u32, count?)));
        Some((function.count, lines.collect()))
    }
}
