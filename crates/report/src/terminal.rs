//! The summary that ends a run.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use casewright_emit::Written;
use casewright_files::counted;
use casewright_model::{GoalKind, Program, Suite, Unit};

use crate::collect;
use crate::data::{GoalEntry, MutantEntry, MutantStatus, Report, Status, Tally};
use crate::markup::KINDS;

/// The page has the rest.
const MOST_OPEN_GOALS: usize = 5;
const MOST_SURVIVORS: usize = 3;
const MOST_SKIPPED: usize = 10;
const LONGEST_CALL: usize = 80;

/// What was covered, what is open and what was found, with paths as the user would type them.
pub fn summary(unit: &Unit, program: &Program, suite: &Suite, written: &Written) -> String {
    let report = collect::report(unit, program, suite, written, &std::env::current_dir().unwrap_or_default());
    let (entry, effort) = (&report.suites[0], &suite.effort);
    let seconds =
        effort.compile_seconds + effort.search_seconds + effort.refine_seconds + effort.replay_seconds;
    let mut lines = vec![headline(&report, seconds)];
    functions(&report, &mut lines);
    lines.extend(
        entry
            .worst_cases
            .iter()
            .map(|worst| format!("  worst case of {}: {}", worst.function, worst.words())),
    );
    survivors(&report.mutants, &mut lines);
    lines.extend(
        entry
            .skipped
            .iter()
            .take(MOST_SKIPPED)
            .map(|skipped| format!("  not tested: {}: {}", skipped.name, skipped.reason)),
    );
    lines.extend(more(entry.skipped.len(), MOST_SKIPPED).map(|more| format!("  not tested: {more}")));
    for finding in &report.findings {
        let call = match finding.call.char_indices().nth(LONGEST_CALL) {
            Some((end, _)) => format!("{}...", &finding.call[..end]),
            None => finding.call.clone(),
        };
        lines.push(format!(
            "{}:{}: {} in {}, from {call}",
            finding.file, finding.line, finding.description, finding.function
        ));
        lines.push(format!("  reproducer: {}", written.folder.join(&finding.reproducer).display()));
    }
    lines.extend(entry.notes.iter().cloned().chain(entry.caveats()).map(|note| format!("note: {note}")));
    lines.push(format!(
        "compiling {:.1} s, searching {:.1} s ({}), refining {:.1} s, replaying {:.1} s",
        effort.compile_seconds,
        effort.search_seconds,
        counted(effort.executions as usize, "execution"),
        effort.refine_seconds,
        effort.replay_seconds,
    ));
    let tests = written.folder.join(&written.test_file);
    lines.push(format!(
        "wrote {}; run it with `make -C {} test`",
        tests.display(),
        shell_word(&written.folder)
    ));
    // The source's text must not steer the terminal.
    lines.iter().map(|line| line.replace(char::is_control, " ") + "\n").collect()
}

fn headline(report: &Report, seconds: f64) -> String {
    let entry = &report.suites[0];
    let mut cells = vec![entry.source.clone(), counted(entry.functions.len(), "function")];
    cells.extend(coverage(&report.goals.iter().collect::<Vec<_>>(), " branch outcomes"));
    cells.extend(entry.mutation.map(|score| {
        let proved = if score.equivalent > 0 {
            format!(" ({} more equivalent)", score.equivalent)
        } else {
            String::new()
        };
        format!("{} of {} mutants{proved}", score.killed, score.killable())
    }));
    cells.push(counted(report.tests.len(), "test"));
    cells.extend((!report.findings.is_empty()).then(|| counted(report.findings.len(), "finding")));
    cells.push(format!("{seconds:.1} s"));
    cells.join("   ")
}

/// Those with goals or tests, in the order of the source, each with its open goals.
fn functions(report: &Report, lines: &mut Vec<String>) {
    let (mut goals, mut tests) = (HashMap::<&str, Vec<&GoalEntry>>::new(), HashMap::<&str, usize>::new());
    report.goals.iter().for_each(|goal| goals.entry(&goal.function).or_default().push(goal));
    report.tests.iter().for_each(|test| *tests.entry(&test.function).or_default() += 1);
    let with_goals = report.goals.iter().map(|goal| goal.function.as_str());
    let with_tests = report.tests.iter().map(|test| test.function.as_str());
    let mut seen = HashSet::new();
    let names: Vec<&str> = with_goals.chain(with_tests).filter(|name| seen.insert(*name)).collect();
    let width = names.iter().map(|name| name.len()).max().unwrap_or(0);
    for name in &names {
        let goals = goals.remove(name).unwrap_or_default();
        let mut cells = if goals.is_empty() { vec!["no branches".into()] } else { coverage(&goals, "") };
        cells.extend(tests.get(name).map(|&count| counted(count, "test")));
        lines.extend((names.len() > 1).then(|| format!("  {name:width$}   {}", cells.join("   "))));
        open_goals(&goals, lines);
    }
}

fn coverage(goals: &[&GoalEntry], branch_words: &str) -> Vec<String> {
    let cell = |(kind, words): (GoalKind, &str)| {
        let tally = Tally::of(kind, goals.iter().copied());
        let proved =
            if tally.infeasible > 0 { format!(" ({} infeasible)", tally.infeasible) } else { String::new() };
        let words = if kind == GoalKind::Branch { branch_words.into() } else { format!(" {words}") };
        (tally.total() > 0).then(|| format!("{} of {}{words}{proved}", tally.covered, tally.total()))
    };
    KINDS.into_iter().filter_map(cell).collect()
}

/// A statement or a call that can go unnoticed says most about the code, so those come first.
fn survivors(mutants: &[MutantEntry], lines: &mut Vec<String>) {
    let mut all: Vec<_> = mutants.iter().filter(|mutant| mutant.status == MutantStatus::Survived).collect();
    all.sort_by_key(|mutant| std::cmp::Reverse(mutant.kind));
    for mutant in all.iter().take(MOST_SURVIVORS) {
        let file = Path::new(&mutant.file).file_name().unwrap_or_default().display();
        lines.push(format!("  survived  {file}:{}  in `{}`, {}", mutant.line, mutant.text, mutant.change));
    }
    lines.extend(more(all.len(), MOST_SURVIVORS).map(|more| format!("  survived  {more}")));
}

fn open_goals(goals: &[&GoalEntry], lines: &mut Vec<String>) {
    let mut open: Vec<_> = goals.iter().filter(|goal| goal.status == Status::Open).collect();
    let all = open.len();
    open.retain(|goal| goal.justification.is_empty());
    open.sort_by_key(|goal| goal.kind != GoalKind::Branch);
    for goal in open.iter().take(MOST_OPEN_GOALS) {
        let file = Path::new(&goal.file).file_name().unwrap_or_default().display();
        lines.push(format!("    open  {file}:{}  {}: {}", goal.line, goal.description, goal.reason));
    }
    lines.extend(more(open.len(), MOST_OPEN_GOALS).map(|more| format!("    open  {more}")));
    lines.extend((all > open.len()).then(|| format!("    justified  {}", counted(all - open.len(), "goal"))));
}

fn more(count: usize, shown: usize) -> Option<String> {
    (count > shown).then(|| format!("{} more, listed in report.html", count - shown))
}

fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "_-+./".contains(c));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
