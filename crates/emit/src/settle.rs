//! Bringing a suite in line with its replay.

use casewright_model::{Case, Edge, Goal, GoalKind, Suite, Verdict};

use crate::Written;
use crate::context::Context;
use crate::replay::Replayed;

/// Drops what failed, and takes the verdicts from llvm-cov.
pub fn settle(context: &Context, suite: &mut Suite, replayed: &Replayed, written: &mut Written) {
    let (mut new_indices, mut dropped) = (Vec::new(), Vec::new());
    for (index, case) in std::mem::take(&mut suite.cases).into_iter().enumerate() {
        new_indices.push((!replayed.failed.contains_key(&index)).then_some(suite.cases.len()));
        match replayed.failed.get(&index) {
            Some(cause) => dropped.push((case, cause)),
            None => suite.cases.push(case),
        }
    }

    suite.follow_killers(|case| new_indices[case]);

    let program = context.program;
    suite.verdicts.resize(program.goals.len(), Verdict::Open { obstacle: "no test reached it".into() });
    for (goal, verdict) in program.goals.iter().zip(&mut suite.verdicts) {
        let chosen = match verdict {
            Verdict::Covered { cases } => {
                cases.iter().map(|&case| *new_indices.get(case)?).collect::<Option<Vec<_>>>()
            }
            _ => None,
        };
        // Not every test that calls a function is its worst case.
        let ours =
            chosen.or_else(|| cases_meeting(goal, &suite.cases).filter(|_| goal.kind != GoalKind::WorstCase));
        let hits = replayed.counts.hits(program, goal, context.main.as_deref());
        written.hits.push(hits.unwrap_or(ours.is_some().into()));
        let is_counted = matches!(goal.kind, GoalKind::Branch | GoalKind::Mcdc);
        written.unconfirmed += usize::from(is_counted && hits.is_none() && ours.is_some());
        written.disagreements += usize::from(hits.is_some_and(|hits| (hits > 0) != ours.is_some()));
        match (ours, hits) {
            (Some(_), Some(0)) => {
                *verdict = Verdict::Open {
                    obstacle: "a test met it during the search, but llvm-cov does not count it in the replay"
                        .into(),
                }
            }
            (Some(cases), _) => *verdict = Verdict::Covered { cases },
            // llvm-cov derives some counts by subtraction, which `exit` and `longjmp` can fool.
            (None, Some(1..)) if !matches!(verdict, Verdict::Infeasible { .. }) => {
                *verdict = Verdict::Covered { cases: Vec::new() }
            }
            (None, _) => {
                let cause = match verdict {
                    Verdict::Covered { cases } => cases
                        .iter()
                        .find_map(|case| replayed.failed.get(case))
                        .map(String::as_str)
                        .or(Some("it failed in replay")),
                    Verdict::Open { .. } => cause_of_loss(goal, &suite.cases, &dropped),
                    Verdict::Infeasible { .. } => None,
                };
                if let Some(cause) = cause {
                    *verdict = Verdict::Open { obstacle: format!("its test was dropped: {cause}") };
                }
            }
        }
    }
    written.dropped_tests = dropped.into_iter().map(|(case, cause)| (case.name, cause.clone())).collect();
}

fn takes(case: &Case, edge: Edge) -> bool {
    case.edges.binary_search(&edge).is_ok()
}

/// Why a test was dropped, if the goal would be met but for the dropped ones.
fn cause_of_loss<'a>(goal: &Goal, kept: &[Case], dropped: &[(Case, &'a String)]) -> Option<&'a str> {
    let cause =
        |&edge: &Edge| dropped.iter().find(|(case, _)| takes(case, edge)).map(|(_, cause)| cause.as_str());
    goal.ways.iter().find_map(|way| {
        let lost = way.iter().filter(|&&edge| !kept.iter().any(|case| takes(case, edge)));
        lost.map(cause).collect::<Option<Vec<_>>>()?.pop()
    })
}

fn cases_meeting(goal: &Goal, cases: &[Case]) -> Option<Vec<usize>> {
    let first_taking = |&edge: &Edge| cases.iter().position(|case| takes(case, edge));
    goal.ways.iter().find_map(|way| way.iter().map(first_taking).collect())
}
