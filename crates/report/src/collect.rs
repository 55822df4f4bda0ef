//! One run as a report of its own.

use std::collections::HashSet;
use std::path::Path;

use casewright_emit::{Written, fault_id, fault_words, relative};
use casewright_model::{Fate, GoalId, MOST_MEMORY, PlaceId, Program, Suite, Unit, Verdict};

use crate::data::*;

/// Paths are made relative to `base`, which has no links in it.
pub fn report(unit: &Unit, program: &Program, suite: &Suite, written: &Written, base: &Path) -> Report {
    let files: Vec<String> = program.files.iter().map(|file| relative(base, file)).collect();
    let located = |id: PlaceId| {
        let place = &program.places[id];
        (files[place.file].clone(), place.line, program.routine_at(id).name.clone())
    };
    let tests = suite.cases.iter().zip(&written.case_lines).map(|(case, &line)| TestEntry {
        suite: written.name.clone(),
        name: case.name.clone(),
        function: unit.functions[case.function].name.clone(),
        file: written.test_file.clone(),
        line,
        forced: case.test.calls.iter().any(|call| unit.functions[call.function].forced),
        undefined: !case.undefined.is_empty(),
    });
    let goals = program.goals.iter().zip(&suite.verdicts).zip(&written.hits).enumerate().map(
        |(at, ((goal, verdict), &hits))| {
            let (status, cases, reason) = match verdict {
                Verdict::Covered { cases } => (Status::Covered, &cases[..], ""),
                Verdict::Infeasible { reason } => (Status::Infeasible, &[][..], reason.as_str()),
                Verdict::Open { obstacle } => (Status::Open, &[][..], obstacle.as_str()),
            };
            let test =
                |at: usize| cases.get(at).map_or_else(String::new, |&case| suite.cases[case].name.clone());
            let (file, line, function) = located(goal.place);
            GoalEntry {
                suite: written.name.clone(),
                kind: goal.kind,
                file,
                line,
                column: goal.column,
                function,
                text: goal.text.clone(),
                outcome: goal.outcome,
                description: goal.words(),
                status,
                hits,
                test: test(0),
                paired_test: test(1),
                reason: reason.into(),
                justification: suite.justifications.get(&GoalId::new(at)).cloned().unwrap_or_default(),
            }
        },
    );
    let findings = suite.findings.iter().zip(&written.reproducers).map(|(finding, reproducer)| {
        let (file, line, function) = located(finding.fault.place);
        FindingEntry {
            suite: written.name.clone(),
            id: finding.id.clone(),
            kind: fault_id(finding.fault.kind),
            description: fault_words(finding.fault.kind),
            file,
            line,
            function,
            call: reproducer.call.clone(),
            reproducer: reproducer.path.clone(),
        }
    });
    let (mutation, mutants) = mutants(suite, written, base);
    let worst_cases = suite.worst_cases.iter().filter_map(|worst| {
        let Verdict::Covered { cases } = &suite.verdicts[worst.goal.index()] else { return None };
        let goal = &program.goals[worst.goal];
        Some(WorstCaseEntry {
            function: located(goal.place).2,
            measure: if goal.text == MOST_MEMORY { "bytes" } else { "steps" }.into(),
            size_unit: if worst.in_bits { "bits" } else { "elements" }.into(),
            points: worst.points.clone(),
            growth: growth(&worst.points, worst.exceeds_limit),
            exceeds_limit: worst.exceeds_limit,
            test: suite.cases[*cases.first()?].name.clone(),
        })
    });
    let mut entry = SuiteEntry {
        mutation,
        worst_cases: worst_cases.collect(),
        ..suite_entry(unit, program, suite, written, base)
    };
    entry.notes.extend(program.notes.iter().cloned());
    let suites = vec![entry];
    Report { suites, tests: tests.collect(), goals: goals.collect(), findings: findings.collect(), mutants }
}

pub const CONSTANT: &str = "constant";

/// The power of the size that fits the last two points. A limit on steps flattens those, so then
/// the steepest two count.
fn growth(points: &[(u64, u64)], is_capped: bool) -> String {
    let slope = |pair: &[(u64, u64)]| {
        (pair[1].1.max(1) as f64 / pair[0].1.max(1) as f64).ln() / (pair[1].0 as f64 / pair[0].0 as f64).ln()
    };
    let mut slopes = points.windows(2).map(slope);
    match if is_capped { slopes.reduce(f64::max) } else { slopes.next_back() } {
        None => "unknown".into(),
        Some(..0.05) if is_capped => "not bound to the size".into(),
        Some(..0.05) => CONSTANT.into(),
        Some(power @ ..4.0) => format!("about n^{power:.1}"),
        Some(_) => "faster than n^4".into(),
    }
}

fn mutants(suite: &Suite, written: &Written, base: &Path) -> (Option<Score>, Vec<MutantEntry>) {
    let (mut score, mut entries, mut files) =
        (Score::default(), Vec::new(), std::collections::HashMap::new());
    for mutant in &suite.mutants {
        let (count, listed) = match &mutant.fate {
            Fate::Killed { .. } => (&mut score.killed, None),
            Fate::Untried => (&mut score.untried, None),
            Fate::Equivalent { reason } => {
                (&mut score.equivalent, Some((MutantStatus::Equivalent, reason.as_str())))
            }
            Fate::Unreached => (&mut score.unreached, Some((MutantStatus::Unreached, "no test runs it"))),
            Fate::Sanitized { .. } => {
                let reason =
                    "it misuses or leaks memory, which only a build with sanitizers is sure to notice";
                (&mut score.sanitized, Some((MutantStatus::Sanitized, reason)))
            }
            survivor => {
                let reason = match survivor {
                    Fate::Spared => "a test that kills it was left out, to keep the suite small",
                    Fate::Masked => "it changes a value, and no assertion notices",
                    _ => "no input was found for which it changes a value",
                };
                (&mut score.survived, Some((MutantStatus::Survived, reason)))
            }
        };
        *count += 1;
        entries.extend(listed.map(|(status, reason)| MutantEntry {
            suite: written.name.clone(),
            kind: mutant.kind,
            file: files.entry(&mutant.file).or_insert_with(|| relative(base, &mutant.file)).clone(),
            line: mutant.line,
            column: mutant.column,
            function: mutant.function.clone(),
            text: mutant.excerpt.clone(),
            change: mutant.change.clone(),
            status,
            test: if let Fate::Sanitized { case } = mutant.fate {
                suite.cases[case].name.clone()
            } else {
                String::new()
            },
            reason: reason.into(),
        }));
    }
    entries.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
    ((!suite.mutants.is_empty()).then_some(score), entries)
}

/// The functions that no test calls, and that have no goal to say why.
fn uncalled(unit: &Unit, program: &Program, written: &Written) -> Vec<(String, String)> {
    let with_goals = program.goals.iter().map(|goal| &program.routine_at(goal.place).name);
    let explained: HashSet<&String> = with_goals.chain(unit.skipped.iter().map(|(name, _)| name)).collect();
    let silent =
        written.routines.iter().filter(|routine| routine.calls == 0 && !explained.contains(&routine.name));
    silent.map(|routine| (routine.name.clone(), "no passing test was found that reaches it".into())).collect()
}

fn suite_entry(unit: &Unit, program: &Program, suite: &Suite, written: &Written, base: &Path) -> SuiteEntry {
    let excuses = |pairs: &[(String, String)]| {
        pairs.iter().cloned().map(|(name, reason)| Excuse { name, reason }).collect()
    };
    let mut preconditions = Vec::new();
    for function in unit.functions.iter().filter(|function| function.entry && !function.forced) {
        let precondition =
            |text: &String| Precondition { function: function.name.clone(), text: text.clone() };
        preconditions.extend(function.assumptions.iter().map(precondition));
    }
    let functions = written.routines.iter().map(|routine| FunctionEntry {
        name: routine.name.clone(),
        file: relative(base, &routine.file),
        calls: routine.calls,
        lines: routine.lines.clone(),
    });
    let effort = &suite.effort;
    SuiteEntry {
        name: written.name.clone(),
        source: relative(base, &unit.files[0].path),
        test_file: written.test_file.clone(),
        executions: effort.executions,
        solver_answers: effort.solver_answers,
        divergences: effort.divergences,
        interrupted: effort.interrupted,
        dropped_tests: excuses(&written.dropped_tests),
        disagreements: written.disagreements,
        unconfirmed: written.unconfirmed,
        notes: [&unit.notes[..], &written.notes].concat(),
        skipped: excuses(&[unit.skipped.clone(), uncalled(unit, program, written)].concat()),
        preconditions,
        progress: effort.progress.iter().map(|point| (point.executions, point.goals_met)).collect(),
        functions: functions.collect(),
        ..SuiteEntry::default()
    }
}
