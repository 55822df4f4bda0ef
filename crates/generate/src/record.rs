//! A finished suite as it is stored.

use std::collections::HashMap;

use casewright_model::{Fate, GoalId, Observation, Program, Progress, Spent, Suite, Test, Verdict};
use casewright_store::{
    Counts, GoalKey, Names, Script, Search, Stored, StoredFinding, StoredTest, Survivor, Unmet, mutant_keys,
};

use crate::covered::Elsewhere;

/// An empty suite that remembers the searches which these have made on this very code.
pub fn history(own: Option<&Stored>, shards: &[Stored], code: &str) -> Stored {
    let mut stored = Stored { code: code.into(), ..Stored::default() };
    for earlier in own.into_iter().chain(shards).filter(|earlier| earlier.code == code) {
        // Together, the shards have searched the whole file.
        let whole = |search: &Search| Search {
            shard: search.shard.clone().filter(|_| shards.is_empty()),
            ..search.clone()
        };
        earlier.searches.iter().for_each(|search| remember(&mut stored, whole(search)));
    }
    let latest = if shards.is_empty() { own.map_or(&[][..], std::slice::from_ref) } else { shards };
    let total = |count: fn(&Counts) -> u64| latest.iter().map(|earlier| count(&earlier.counts)).sum();
    stored.counts = Counts {
        executions: total(|counts| counts.executions),
        solver_answers: total(|counts| counts.solver_answers),
        divergences: total(|counts| counts.divergences),
    };
    if let [only] = latest {
        stored.progress.clone_from(&only.progress);
    }
    stored
}

fn remember(stored: &mut Stored, search: Search) {
    if !stored.searches.iter().any(|made| made.covers(&search)) {
        stored.searches.retain(|made| !search.covers(made));
        stored.searches.push(search);
    }
}

/// Stores what the search cost or, if there was none, has the reports tell of the last one.
pub fn settle_effort(stored: &mut Stored, spent: &mut Spent, search: Option<&Search>) {
    let Some(search) = search else {
        let point =
            |&(executions, goals_met): &(u64, usize)| Progress { executions, goals_met, seconds: 0.0 };
        Counts {
            executions: spent.executions,
            solver_answers: spent.solver_answers,
            divergences: spent.divergences,
        } = stored.counts;
        spent.progress = stored.progress.iter().map(point).collect();
        return;
    };
    let Spent { executions, solver_answers, divergences, .. } = *spent;
    stored.counts = Counts { executions, solver_answers, divergences };
    stored.progress = spent.progress.iter().map(|point| (point.executions, point.goals_met)).collect();
    if !spent.interrupted {
        remember(stored, search.clone());
    }
}

pub struct Recorder<'a> {
    names: &'a Names<'a>,
    goals: &'a [GoalKey],
    /// As the search saw them. The replay may drop a check, and a later run must not take that for a change.
    scripts: HashMap<Test, Script>,
}

impl<'a> Recorder<'a> {
    pub fn before_replay(names: &'a Names<'a>, goals: &'a [GoalKey], suite: &Suite) -> Self {
        let scripts =
            suite.cases.iter().map(|case| (case.test.clone(), names.script(&case.test, &case.observation)));
        Self { names, goals, scripts: scripts.collect() }
    }

    /// Adds the suite to `stored`, before the tests that are there.
    pub fn record(&self, program: &Program, suite: &Suite, elsewhere: &Elsewhere, stored: &mut Stored) {
        let tests = suite.cases.iter().map(|case| StoredTest {
            name: case.name.clone(),
            function: self.names.function(case.function).into(),
            purpose: case.purpose.map(|goal| self.goals[goal.index()].clone()),
            remark: case.remark.clone(),
            script: self.scripts[&case.test].clone(),
        });
        stored.tests.splice(0..0, tests);
        stored.functions = self.names.signatures();
        stored.findings.extend(suite.findings.iter().map(|finding| StoredFinding {
            id: finding.id.clone(),
            kind: finding.fault.kind,
            function: program.routine_at(finding.fault.place).name.clone(),
            script: self.names.script(&finding.test, &Observation::default()),
        }));
        for (mutant, (key, after)) in suite.mutants.iter().zip(mutant_keys(&suite.mutants)) {
            let equivalent = match &mutant.fate {
                Fate::Equivalent { reason } => Some(reason.clone()),
                Fate::Masked | Fate::Dormant | Fate::Sanitized { .. }
                    if !elsewhere.routines.contains(&mutant.function) =>
                {
                    None
                }
                _ => continue,
            };
            stored.survivors.push(Survivor { mutant: key, after, equivalent });
        }
        for (at, (goal, verdict)) in self.goals.iter().zip(&suite.verdicts).enumerate() {
            let (infeasible, reason) = match verdict {
                Verdict::Infeasible { reason } => (true, reason),
                Verdict::Open { obstacle } if !elsewhere.goals.contains_key(&GoalId::new(at)) => {
                    (false, obstacle)
                }
                _ => continue,
            };
            stored.unmet.push(Unmet { goal: goal.clone(), infeasible, reason: reason.clone() });
        }
    }
}
