//! Coverage as an lcov tracefile.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use casewright_files::STAMP;
use casewright_model::GoalKind;

use crate::data::Report;
use crate::root::FromRoot;

/// One source file's counts, summed over the suites that include it.
#[derive(Default)]
pub struct FileCounts<'a> {
    /// By name: the first line, and the calls.
    functions: BTreeMap<&'a str, (u32, u64)>,
    pub lines: BTreeMap<u32, u64>,
    /// By line, and then by suite, since two suites may compile one header differently.
    branches: BTreeMap<u32, BTreeMap<&'a str, Vec<u64>>>,
}

pub fn by_file(report: &Report) -> BTreeMap<&str, FileCounts<'_>> {
    let mut files = BTreeMap::<&str, FileCounts>::new();
    for function in report.suites.iter().flat_map(|suite| &suite.functions) {
        let (file, first) =
            (files.entry(&function.file).or_default(), function.lines.first().map_or(1, |line| line.0));
        file.functions.entry(&function.name).or_insert((first, 0)).1 += function.calls;
        function.lines.iter().for_each(|&(line, count)| *file.lines.entry(line).or_default() += count);
    }
    for goal in report.goals.iter().filter(|goal| goal.kind == GoalKind::Branch) {
        let line = files.entry(&goal.file).or_default().branches.entry(goal.line).or_default();
        line.entry(&goal.suite).or_default().push(goal.hits);
    }
    files
}

pub fn tracefile(report: &Report, folder: &Path) -> String {
    let (mut text, root) = (format!("# {STAMP}\nTN:casewright\n"), FromRoot::new(folder));
    for (file, counts) in by_file(report) {
        _ = writeln!(text, "SF:{}", root.path(file));
        counts.functions.iter().for_each(|(name, (line, _))| _ = writeln!(text, "FN:{line},{name}"));
        counts.functions.iter().for_each(|(name, (_, calls))| _ = writeln!(text, "FNDA:{calls},{name}"));
        totals(&mut text, "FN", counts.functions.values().map(|&(_, calls)| calls));
        for (line, suites) in &counts.branches {
            let was_run = counts.lines.get(line) != Some(&0);
            for (block, outcomes) in suites.values().enumerate() {
                for (branch, &hits) in outcomes.iter().enumerate() {
                    let taken = if was_run || hits > 0 { hits.to_string() } else { "-".into() };
                    _ = writeln!(text, "BRDA:{line},{block},{branch},{taken}");
                }
            }
        }
        totals(&mut text, "BR", counts.branches.values().flat_map(BTreeMap::values).flatten().copied());
        counts.lines.iter().for_each(|(line, count)| _ = writeln!(text, "DA:{line},{count}"));
        totals(&mut text, "L", counts.lines.values().copied());
        text += "end_of_record\n";
    }
    text
}

fn totals(text: &mut String, prefix: &str, counts: impl Iterator<Item = u64>) {
    let (found, hit) = counts.fold((0, 0), |(found, hit), count| (found + 1, hit + usize::from(count > 0)));
    _ = writeln!(text, "{prefix}F:{found}\n{prefix}H:{hit}");
}
