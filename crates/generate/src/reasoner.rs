//! The solver's and the prover's turns in a campaign.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::Result;
use casewright_instrument::Built;
use casewright_model::{Answer, Attempt, Edge, Effort, GoalId, Solver, Test, Unit};
use casewright_search::Lead;
use casewright_symbolic::{Concolic, Prover};

use crate::settings::Plan;

/// The work of one turn, roughly in milliseconds. A hard edge gets more each time that it comes up.
const FIRST_WORK: u32 = 20;
const MOST_WORK: u32 = 400;
/// How many leads are kept in hand.
const LEADS: usize = 3;

pub struct Reasoner<'a> {
    concolic: Option<Concolic<'a>>,
    prover: Option<Prover<'a>>,
    proving_turns: u32,
    pub leads: VecDeque<Lead>,
    /// Not yet run.
    pub answers: Vec<(Edge, Test)>,
    /// Why the solver last gave up on each edge.
    pub obstacles: BTreeMap<Edge, String>,
}

fn effort(work: u32, time_left: Option<Duration>) -> Effort {
    // Work is only an estimate of time, so under a clock it gets a margin and no more.
    Effort { work, time: time_left.map(|left| left.min(Duration::from_millis(u64::from(work) * 3))) }
}

impl<'a> Reasoner<'a> {
    pub fn new(unit: &'a Unit, built: &'a Built, plan: &Plan) -> Result<Self> {
        let mut concolic = plan.solve.then(|| Concolic::new(unit, &built.program, &built.ir)).transpose()?;
        let mut prover = plan.prove.then(|| Prover::new(unit, &built.program, &built.ir));
        concolic.iter_mut().for_each(|concolic| concolic.set_options(plan.solver));
        prover.iter_mut().for_each(|prover| prover.set_options(plan.solver));
        let (leads, answers, obstacles) = Default::default();
        Ok(Self { concolic, prover, proving_turns: 0, leads, answers, obstacles })
    }

    pub fn leads_wanted(&self) -> usize {
        if self.concolic.is_some() { LEADS.saturating_sub(self.leads.len()) } else { 0 }
    }

    pub fn note_taken(&mut self, edges: &[Edge]) {
        self.prover.iter_mut().for_each(|prover| prover.note_taken(edges.iter().copied()));
        for lead in &mut self.leads {
            lead.edges.retain(|edge| !edges.contains(edge));
        }
        self.leads.retain(|lead| !lead.edges.is_empty());
    }

    /// Follows one lead. Gives the work that was allowed; nothing if there was no lead.
    pub fn solve(&mut self, time_left: Option<Duration>) -> Option<u32> {
        let (concolic, lead) = (self.concolic.as_mut()?, self.leads.pop_front()?);
        let work = (FIRST_WORK * (1 + lead.repeats / 2)).min(MOST_WORK);
        let attempts = concolic.flip(&lead.test, &lead.edges, effort(work, time_left));
        self.take(attempts);
        Some(work)
    }

    /// Gives the work that was allowed and the new proofs; nothing if no more can be proved.
    pub fn prove(
        &mut self,
        open: &[GoalId],
        time_left: Option<Duration>,
    ) -> Option<(u32, Vec<(GoalId, String)>)> {
        let prover = self.prover.as_mut().filter(|prover| !open.is_empty() && prover.has_work(open))?;
        let work = (FIRST_WORK * (1 + self.proving_turns / 2)).min(MOST_WORK);
        self.proving_turns += 1;
        let proofs = prover.prove(open, effort(work, time_left));
        let guesses = prover.take_guesses();
        self.take(guesses);
        Some((work, proofs))
    }

    /// Frees what the solver and the prover have built up.
    pub fn retire(&mut self) {
        (self.concolic, self.prover) = (None, None);
    }

    fn take(&mut self, attempts: Vec<Attempt>) {
        for Attempt { edge, answer } in attempts {
            match answer {
                Answer::Test(test) => self.answers.push((edge, test)),
                Answer::NotOnThisPath => {
                    _ = self.obstacles.insert(edge, "no path that it tried allows it".into())
                }
                Answer::GaveUp(obstacle) => _ = self.obstacles.insert(edge, obstacle),
            }
        }
    }
}
