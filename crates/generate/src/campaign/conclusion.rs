//! Turns what a campaign has found into a suite, with a verdict for every goal.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, bail};
use casewright_model::{Case, Finding, GoalId, Start, Suite, Verdict};
use casewright_search::Limit;

use super::Campaign;
use crate::searcher::{Reply, Request};

/// The effort of shrinking, in cost: a base, and more for each goal that is met.
const SHRINKING: (u64, u64) = (50_000_000, 100_000);

impl Campaign<'_> {
    pub(super) fn conclude(&mut self, start: &Start) -> Result<Suite> {
        let (started, program) = (Instant::now(), &self.compiled.built.program);
        // The first worker has yet to hear of the others' last finds.
        self.crew.start(0, Limit { cost: 0, ..self.limit(0.0, 1) }, Vec::new(), 0);
        self.collect()?;
        let open: Vec<GoalId> = self.goals.open().collect();
        let mut obstacles: BTreeMap<GoalId, String> =
            match self.crew.ask(0, &Request::Explain(open.clone()))? {
                Some(Reply::Explained(texts)) => open.into_iter().zip(texts).collect(),
                _ => BTreeMap::new(),
            };

        let (cases, findings) = self.refine(start)?;
        let goals = (0..program.goals.len()).map(GoalId::new);
        let verdicts = goals.map(|goal| self.verdict(goal, obstacles.remove(&goal))).collect();
        self.spent.refine_seconds = started.elapsed().as_secs_f64();
        Ok(Suite { cases, findings, verdicts, ..Suite::default() })
    }

    fn refine(&mut self, start: &Start) -> Result<(Vec<Case>, Vec<Finding>)> {
        let full = SHRINKING.0 + SHRINKING.1 * self.goals.met_count() as u64;
        // Shrinking runs new inputs, and one of them may be the death of the worker.
        for effort in [full, full / 16, 0] {
            let request = Request::Refine {
                start: start.clone(),
                tests: self.crew.tests(),
                faults: self.crew.faults.clone(),
                effort,
                timed: self.time_left().is_some(),
            };
            if let Some(Reply::Refined(cases, findings)) = self.crew.ask(0, &request)? {
                return Ok((cases, findings));
            }
        }
        bail!("the code under test keeps ending the process that runs it, so no suite could be made")
    }

    /// Never `Covered`: that is settled by the replay.
    fn verdict(&mut self, id: GoalId, obstacle: Option<String>) -> Verdict {
        let goal = &self.compiled.built.program.goals[id];
        if goal.ways.is_empty() {
            return Verdict::Infeasible { reason: "the compiler shows that it cannot happen".into() };
        }
        if let Some(reason) = self.proofs.remove(&id) {
            let has_other_widths = self.compiled.unit.has_other_widths;
            let caveat =
                if has_other_widths { " (proved for the host's widths, not the target's)" } else { "" };
            return Verdict::Infeasible { reason: reason + caveat };
        }
        let unsteady = "its tests depend on addresses or on uninitialised memory";
        let mut obstacle = obstacle.unwrap_or_else(|| unsteady.into());
        if let Some(limit) = goal.ways.iter().flatten().find_map(|edge| self.reasoner.obstacles.get(edge)) {
            obstacle = format!("{obstacle}; the solver: {limit}");
        }
        Verdict::Open { obstacle }
    }
}
