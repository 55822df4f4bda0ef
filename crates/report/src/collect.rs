//! One run as a report of its own.

use std::path::Path;

use casewright_emit::{Written, fault_id, fault_words, goal_words, relative};
use casewright_model::{GoalId, GoalKind, PlaceId, Program, Suite, Unit, Verdict};

use crate::data::*;

/// The compiled program knows a file's own `main` under another name.
fn source_name(routine: &str) -> String {
    if routine == "casewright_main" { "main" } else { routine }.into()
}

/// Paths are made relative to `base`, which has no links in it.
pub fn report(unit: &Unit, program: &Program, suite: &Suite, written: &Written, base: &Path) -> Report {
    let files: Vec<String> = program.files.iter().map(|file| relative(base, file)).collect();
    let located = |id: PlaceId| {
        let place = &program.places[id];
        (files[place.file].clone(), place.line, source_name(&program.routine_at(id).name))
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
                kind: if goal.kind == GoalKind::Mcdc { Kind::Mcdc } else { Kind::Branch },
                file,
                line,
                column: goal.column,
                function,
                text: goal.text.clone(),
                outcome: goal.outcome,
                description: goal_words(goal),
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
    let suites = vec![suite_entry(unit, suite, written, base)];
    Report { suites, tests: tests.collect(), goals: goals.collect(), findings: findings.collect() }
}

fn suite_entry(unit: &Unit, suite: &Suite, written: &Written, base: &Path) -> SuiteEntry {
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
        name: source_name(&routine.name),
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
        dropped_assertions: written.dropped_assertions,
        disagreements: written.disagreements,
        unconfirmed: written.unconfirmed,
        notes: [&unit.notes[..], &written.notes].concat(),
        skipped: excuses(&unit.skipped),
        preconditions,
        progress: effort.progress.iter().map(|point| (point.executions, point.goals_met)).collect(),
        functions: functions.collect(),
    }
}
