//! Shares what is left of a campaign's budget among its worst-case goals.

use std::time::Instant;

use anyhow::Result;
use casewright_model::{GoalId, GoalKind, Start, Suite, Verdict};
use casewright_search::Limit;
use casewright_stress::Worst;
use indicatif::ProgressBar;

use super::Campaign;
use super::strength::Remainder;
use crate::searcher::{Reply, Request};
use crate::terminal;

impl Campaign<'_> {
    pub(super) fn find_worst_cases(
        &mut self,
        suite: &mut Suite,
        start: &Start,
        remainder: &mut Remainder,
        bar: &ProgressBar,
    ) -> Result<()> {
        let program = &self.compiled.built.program;
        let is_wanted =
            |goal: &GoalId| program.goals[*goal].kind == GoalKind::WorstCase && !start.done.contains(goal);
        let goals: Vec<GoalId> = (0..program.goals.len()).map(GoalId::new).filter(is_wanted).collect();
        for (done, &goal) in goals.iter().enumerate() {
            bar.set_message("looking for worst cases");
            // Mutants get a share too.
            let (started, shares) =
                (Instant::now(), (goals.len() - done + usize::from(self.wants_mutants)) as u32);
            let executions = if terminal::is_interrupted() || start.frozen {
                0
            } else {
                remainder.executions / u64::from(shares)
            };
            let limit = Limit {
                cost: u64::MAX,
                slice: None,
                executions,
                time: remainder.time.map(|time| time / shares),
            };
            let known = suite.cases.iter().map(|case| case.test.clone()).collect();
            let reply =
                self.crew.ask(0, &Request::Stress { goal, max_size: self.plan.max_size, known, limit })?;
            remainder.time = remainder.time.map(|time| time.saturating_sub(started.elapsed()));
            self.spent.search_seconds += started.elapsed().as_secs_f64();
            let Some(Reply::Stressed(Some((worst_case, test)), executions)) = reply else {
                let obstacle = "no call of the function passes without undefined behaviour".into();
                suite.verdicts[goal.index()] = Verdict::Open { obstacle };
                continue;
            };
            let case = match test {
                Worst::Known(case) => case,
                Worst::New(case) => {
                    suite.cases.push(*case);
                    suite.cases.len() - 1
                }
            };
            suite.cases[case].purpose.get_or_insert(goal);
            suite.verdicts[goal.index()] = Verdict::Covered { cases: vec![case] };
            suite.worst_cases.push(worst_case);
            remainder.executions -= executions;
            self.spent.executions += executions;
        }
        Ok(())
    }
}
