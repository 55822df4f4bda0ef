//! The last part of a campaign: mutants judge the suite, and their survivors add to it.

use std::time::{Duration, Instant};

use anyhow::Result;
use casewright_executor::{Heard, Image, Link, Machine, Worker, next_message};
use casewright_instrument::Mutated;
use casewright_model::{Answer, Case, Effort, Fate, GoalId, Mutant, SiteId, Start, Suite, Test, Unit};
use casewright_mutate::{Allowance, Lab};
use casewright_symbolic::Prover;
use serde::{Deserialize, Serialize};

use super::{COST_PER_MILLISECOND, Campaign};
use crate::settings::Plan;
use crate::{searcher, terminal};

/// A worker that is silent for this long after its time is stuck.
const PATIENCE: Duration = Duration::from_secs(60);
/// Judging and selecting are not part of the budget. Each may take so many milliseconds, and so
/// many more for each goal.
const OVERHEAD: (f64, f64) = (300.0, 0.6);
/// The hunt that comes before the proofs, and the proofs, get at most so many milliseconds.
const FIRST_HUNT: f64 = 60.0;
const PROVING: f64 = 250.0;
/// A suite may gain this many tests, and as many again as it has.
const ROOM: usize = 10;

#[derive(Serialize, Deserialize)]
enum Request {
    Judge(Vec<Case>, Allowance),
    Hunt { spared: Vec<usize>, seeds: Vec<Test>, allowance: Allowance, executions: u64 },
    Select(usize, Allowance),
}

#[derive(Default, Serialize, Deserialize)]
struct Reply {
    fates: Vec<Fate>,
    cases: Vec<Case>,
    executions: u64,
}

fn serve(unit: &Unit, mutated: &Mutated, machine: &mut Machine, link: &mut Link, seed: u64) {
    let mut switches = machine.switches(mutated);
    let mutants = (&mutated.mutants[..], mutated.first_site);
    let mut lab = Lab::new((unit, &mutated.built.program), (machine, &mut switches), mutants, seed);
    while let Ok(request) = link.recv() {
        let mut reply = Reply::default();
        match request {
            Request::Judge(cases, allowance) => lab.judge(&cases, allowance),
            Request::Hunt { spared, seeds, allowance, executions } => {
                lab.spare(&spared);
                reply.executions = lab.hunt(seeds, allowance, executions);
            }
            Request::Select(room, allowance) => reply.cases = lab.select(room, allowance),
        }
        reply.fates = lab.fates().to_vec();
        if link.send(&reply).is_err() {
            return;
        }
    }
}

/// What is left of the budget: one of the two is not limited.
#[derive(Clone, Copy)]
pub struct Remainder {
    pub time: Option<Duration>,
    pub executions: u64,
}

/// What the mutants add to a suite.
#[derive(Default)]
struct Strengthened {
    /// Their fates count the suite's cases first, and then the new ones.
    mutants: Vec<Mutant>,
    /// With the edges of the mutated program.
    cases: Vec<Case>,
    executions: u64,
    /// Of the budget.
    time: Duration,
}

struct Trial<'a> {
    unit: &'a Unit,
    mutated: &'a Mutated,
    plan: &'a Plan,
    goals: usize,
    remainder: Remainder,
    start: &'a Start,
}

fn ask(worker: &mut Worker, request: &Request, time: Option<Duration>) -> Option<Reply> {
    worker.send(request).ok()?;
    match next_message(std::slice::from_mut(worker), PATIENCE + time.unwrap_or(PATIENCE * 60)) {
        Heard::Message(_, reply) => Some(reply),
        _ => None,
    }
}

impl Campaign<'_> {
    pub(super) fn strengthen(
        &mut self,
        suite: &mut Suite,
        start: &Start,
        remainder: Remainder,
    ) -> Result<()> {
        let started = Instant::now();
        let Some(thread) = self.mutating.take().filter(|_| !terminal::is_interrupted()) else {
            return Ok(());
        };
        let mutated = &thread.join().expect("compiling does not panic")?;
        let seeds = match self.crew.ask(0, &searcher::Request::Export)? {
            Some(searcher::Reply::Exported(tests)) => tests,
            _ => Vec::new(),
        };
        self.crew.dismiss_all_but(0);
        let (unit, goals) = (&*self.compiled.unit, self.compiled.built.program.goals.len());
        let trial = Trial { unit, mutated, plan: self.plan, goals, remainder, start };
        let added = trial.run(&suite.cases, seeds)?;

        let tests = added.cases.iter().map(|case| case.test.clone()).collect();
        let traces = match self.crew.ask(0, &searcher::Request::Trace(tests))? {
            Some(searcher::Reply::Traced(traces)) => traces,
            _ => Vec::new(),
        };
        let mut order: Vec<usize> = (0..suite.cases.len()).collect();
        for (case, edges) in added.cases.into_iter().zip(traces.into_iter().chain(std::iter::repeat(None))) {
            order.extend(edges.is_some().then_some(suite.cases.len()));
            suite.cases.push(Case { edges: edges.unwrap_or_default(), ..case });
        }
        suite.mutants = added.mutants;
        suite.rearrange(&order);
        self.spent.executions += added.executions;
        self.spent.search_seconds += added.time.as_secs_f64();
        self.spent.refine_seconds += started.elapsed().saturating_sub(added.time).as_secs_f64();
        Ok(())
    }
}

impl Trial<'_> {
    fn allowance(&self, milliseconds: f64) -> Allowance {
        let time = self.remainder.time.map(|_| Duration::from_secs_f64(milliseconds / 1e3));
        // Under a clock the cost only shares the time among the parts of a stage.
        Allowance { cost: (milliseconds * COST_PER_MILLISECOND as f64) as u64, time }
    }

    /// If a mutant is the death of the worker, what was learnt before then stands.
    fn run(&self, cases: &[Case], seeds: Vec<Test>) -> Result<Strengthened> {
        let (unit, mutated) = (self.unit, self.mutated);
        let work =
            |machine: &mut Machine, link: &mut Link| serve(unit, mutated, machine, link, self.plan.seed);
        let mut worker = Image::link(unit, &mutated.built)?.spawn(unit, &mutated.built.program, work)?;
        let mut result = Strengthened { mutants: mutated.mutants.clone(), ..Strengthened::default() };
        if self.stages(&mut worker, cases, seeds, &mut result).is_none() && !terminal::is_interrupted() {
            let file = unit.files[0].path.display();
            terminal::print(&format!(
                "note: {file}: the worker for mutants stopped early, so they added no tests\n"
            ));
        }
        // Tests that we cannot run may well kill these.
        for mutant in result.mutants.iter_mut().filter(|mutant| self.start.exempt.contains(&mutant.function))
        {
            if !matches!(mutant.fate, Fate::Killed { .. } | Fate::Equivalent { .. }) {
                mutant.fate = Fate::Untried;
            }
        }
        Ok(result)
    }

    fn stages(
        &self,
        worker: &mut Worker,
        cases: &[Case],
        seeds: Vec<Test>,
        result: &mut Strengthened,
    ) -> Option<()> {
        let overhead = self.allowance(OVERHEAD.0 + OVERHEAD.1 * self.goals as f64);
        let mut ask = |request: Request, result: &mut Strengthened| {
            let reply = ask(worker, &request, self.remainder.time)?;
            for (mutant, fate) in result.mutants.iter_mut().zip(reply.fates) {
                // The worker knows nothing of proofs. A run that contradicts one would have the last word.
                if !matches!(
                    (&mutant.fate, &fate),
                    (Fate::Equivalent { .. }, Fate::Dormant | Fate::Unreached)
                ) {
                    mutant.fate = fate;
                }
            }
            result.executions += reply.executions;
            result.cases = reply.cases;
            Some(())
        };
        ask(Request::Judge(cases.to_vec(), Allowance { cost: overhead.cost * 3, ..overhead }), result)?;

        let started = Instant::now();
        let time_left = || self.remainder.time.map(|time| time.saturating_sub(started.elapsed()));
        let share =
            |most: f64, part: f64| time_left().map_or(most, |left| most.min(left.as_secs_f64() * 1e3 * part));
        let is_spared = |mutant: &Mutant| {
            let Start { frozen, exempt, survivors, .. } = self.start;
            *frozen
                || exempt.contains(&mutant.function)
                || !survivors.is_empty() && survivors.binary_search(&mutant.key()).is_ok()
        };
        let spared = (0..result.mutants.len()).filter(|&at| is_spared(&result.mutants[at])).collect();
        let seeds = cases.iter().map(|case| case.test.clone()).chain(seeds).collect();
        let (allowance, executions) = (self.allowance(share(FIRST_HUNT, 0.4)), self.remainder.executions / 2);
        ask(Request::Hunt { spared, seeds, allowance, executions }, result)?;

        let (spared, seeds) = self.prove(&mut result.mutants, share(PROVING, 0.3));
        let (allowance, executions) =
            (Allowance { cost: u64::MAX, time: time_left() }, self.remainder.executions - result.executions);
        ask(Request::Hunt { spared, seeds, allowance, executions }, result)?;
        result.time = started.elapsed();

        let own = cases.iter().filter(|case| case.kept.is_none() || case.purpose.is_some()).count();
        ask(Request::Select((ROOM + 2 * own).saturating_sub(cases.len()), overhead), result)
    }

    /// Marks and lists the mutants that can never change a value. Failed proofs leave tests worth trying.
    fn prove(&self, mutants: &mut [Mutant], milliseconds: f64) -> (Vec<usize>, Vec<Test>) {
        let Mutated { built, mutations, first_site, .. } = self.mutated;
        let is_quiet = |&at: &usize| matches!(mutants[at].fate, Fate::Dormant | Fate::Unreached);
        let quiet: Vec<usize> = (0..mutants.len()).filter(is_quiet).collect();
        if !self.plan.prove || quiet.is_empty() {
            return Default::default();
        }
        let probes: Vec<_> =
            quiet.iter().map(|&at| (SiteId::new(first_site.index() + at), mutations[at])).collect();
        let ir = built.ir.probing(&probes);
        let mut prover = Prover::new(self.unit, &built.program, &ir);
        prover.set_options(self.plan.solver);
        let goals: Vec<GoalId> = quiet.into_iter().map(GoalId::new).collect();
        let proofs = prover
            .prove(&goals, Effort { work: milliseconds as u32, time: self.allowance(milliseconds).time });
        let guesses = prover.take_guesses().into_iter();
        let seeds =
            guesses.filter_map(|guess| if let Answer::Test(test) = guess.answer { Some(test) } else { None });
        let mark = |(goal, reason): (GoalId, String)| {
            mutants[goal.index()].fate = Fate::Equivalent { reason };
            goal.index()
        };
        (proofs.into_iter().map(mark).collect(), seeds.collect())
    }
}
