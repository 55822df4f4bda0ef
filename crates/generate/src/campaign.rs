//! Spends one file's budget on searching, solving and proving, as each pays off.

mod strength;
mod worst;

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use casewright_executor::Image;
use casewright_instrument::Mutated;
use casewright_model::{Edge, GoalId, GoalKind, Progress, Spent, Start, Suite, Verdict};
use casewright_search::{Bandit, Goals, Limit};
use indicatif::ProgressBar;

use self::strength::{Remainder, Trial};
use crate::compiled::Compiled;
use crate::crew::Crew;
use crate::reasoner::Reasoner;
use crate::searcher::{Reply, Request, Searched};
use crate::settings::{Budget, Plan};
use crate::terminal;

/// Turns are measured in milliseconds. Without a clock, this much cost stands for one.
const COST_PER_MILLISECOND: u64 = 150_000;
/// The shares of searching, solving and proving while none of them pays.
const SHARES: [f64; 3] = [0.76, 0.11, 0.13];
const SOLVE: usize = 1;
const PROVE: usize = 2;
/// Search goes first, as it takes most goals sooner than a solver starts.
const HEAD_START: f64 = 40.0;
/// How long the other workers search during a turn of solving or proving: at first, and at the most.
const REASONING_TURN: f64 = 20.0;
const LONGEST_TURN: f64 = 500.0;
/// A run that is still going after this many milliseconds is worth optimising the code for.
const OPTIMISE_AFTER: f64 = 400.0;
/// Once no goal is open, this many milliseconds more go to looking for defects and cleaner tests.
const AFTERMATH: f64 = 250.0;
/// The effort of shrinking, in cost: a base, and more for each goal that is met.
const SHRINKING: (u64, u64) = (50_000_000, 100_000);

/// While goals are open, this much of the budget is kept for mutants, and this much for worst cases.
const FOR_MUTANTS: f64 = 0.1;
const FOR_WORST_CASES: f64 = 0.5;

enum Optimiser {
    Idle,
    Running(JoinHandle<Result<Vec<u8>>>),
    Done,
}

struct Campaign<'a> {
    compiled: &'a Compiled,
    plan: &'a Plan,
    crew: Crew<'a>,
    reasoner: Reasoner<'a>,
    goals: Goals<'a>,
    proofs: BTreeMap<GoalId, String>,
    optimiser: Optimiser,
    /// What the goals may take of the plan's.
    budget: Budget,
    wants_mutants: bool,
    mutating: Option<JoinHandle<Result<Mutated>>>,
    started: Instant,
    round_started: Instant,
    aftermath: f64,
    /// Milliseconds of all turns so far, by the clock or by counts.
    age: f64,
    /// Goals that the solver's answers have met since its last turn.
    solved: usize,
    /// For each arm, the milliseconds that its next turn is expected to take.
    reasoning_turns: [f64; 3],
    spent: Spent,
}

pub fn run(compiled: &Compiled, plan: &Plan, mut start: Start, bar: &ProgressBar) -> Result<Suite> {
    let (unit, built) = (&*compiled.unit, &compiled.built);
    let mut campaign = Campaign::new(compiled, plan)?;
    campaign.crew.seeds = [start.kept.clone(), std::mem::take(&mut start.seeds)].concat();
    start.done.iter().for_each(|&goal| campaign.rule_out(goal));
    bar.set_length(built.program.goals.len() as u64);
    if unit.entries().next().is_some() {
        campaign.spend(bar)?;
    }
    campaign.spent.search_seconds = campaign.started.elapsed().as_secs_f64();
    bar.set_message("shrinking");
    campaign.crew.dismiss_all_but(1);
    campaign.reasoner.retire();
    campaign.start_mutating();
    let mut remainder = campaign.remainder();
    let mut suite = campaign.conclude(&start)?;
    campaign.find_worst_cases(&mut suite, &start, &mut remainder, bar)?;
    bar.set_message("killing mutants");
    campaign.strengthen(&mut suite, &start, remainder)?;
    Ok(Suite { effort: campaign.spent, ..suite })
}

/// Only searches, on the code as it was first compiled, and stops once no goal is open. Gives the
/// covered edges.
pub fn measure(compiled: &Compiled, plan: &Plan) -> Result<(Spent, Vec<Edge>)> {
    let mut campaign = Campaign::new(compiled, plan)?;
    (campaign.optimiser, campaign.aftermath) = (Optimiser::Done, 0.0);
    campaign.spend(&ProgressBar::hidden())?;
    campaign.spent.search_seconds = campaign.started.elapsed().as_secs_f64();
    let edges = (0..compiled.built.program.edge_count() as u32).map(Edge);
    let covered = edges.filter(|&edge| campaign.goals.is_covered(edge)).collect();
    Ok((campaign.spent, covered))
}

impl<'a> Campaign<'a> {
    fn new(compiled: &'a Compiled, plan: &'a Plan) -> Result<Self> {
        let (unit, built) = (&*compiled.unit, &compiled.built);
        let reserved = [(GoalKind::Mutant, FOR_MUTANTS), (GoalKind::WorstCase, FOR_WORST_CASES)];
        Ok(Self {
            budget: plan
                .budget
                .share(1.0 - reserved.iter().filter(|it| compiled.wants(it.0)).map(|it| it.1).sum::<f64>()),
            wants_mutants: compiled.wants(GoalKind::Mutant),
            mutating: None,
            compiled,
            plan,
            reasoner: Reasoner::new(unit, built, plan)?,
            crew: Crew::new(unit, &built.program, plan, Image::from_object(unit, &built.object)?)?,
            goals: Goals::new(&built.program),
            proofs: BTreeMap::new(),
            optimiser: if plan.strategy != "symbolic" { Optimiser::Idle } else { Optimiser::Done },
            started: Instant::now(),
            round_started: Instant::now(),
            aftermath: AFTERMATH,
            age: 0.0,
            solved: 0,
            reasoning_turns: [REASONING_TURN; 3],
            spent: Spent::default(),
        })
    }

    fn rule_out(&mut self, goal: GoalId) {
        self.goals.rule_out(goal);
        self.crew.infeasible.push(goal);
    }

    fn time_left(&self) -> Option<Duration> {
        let Budget::Time(time) = self.budget else { return None };
        Some(time.saturating_sub(self.started.elapsed()))
    }

    fn executions_left(&self) -> u64 {
        let Budget::Executions(count) = self.budget else { return u64::MAX };
        count.saturating_sub(self.spent.executions)
    }

    /// A small budget of executions must still leave the solver and the prover their turns.
    fn most_in_a_round(&self) -> u64 {
        let Budget::Executions(count) = self.budget else { return u64::MAX };
        count.div_ceil(10 * self.plan.jobs as u64)
    }

    fn in_head_start(&self) -> bool {
        self.plan.strategy != "symbolic"
            && self.age < HEAD_START
            && self.spent.executions < self.most_in_a_round()
    }

    fn remainder(&self) -> Remainder {
        match self.plan.budget {
            Budget::Time(time) => {
                // The last turn may have overrun the goals' share.
                let left = time.saturating_sub(self.started.elapsed()).max(time.mul_f64(FOR_MUTANTS / 2.0));
                Remainder { time: Some(left), executions: u64::MAX }
            }
            Budget::Executions(count) => {
                Remainder { time: None, executions: count.saturating_sub(self.spent.executions) }
            }
        }
    }

    /// Not before the search for goals has ended, so as to take nothing from it.
    fn start_mutating(&mut self) {
        if self.wants_mutants && self.mutating.is_none() && !self.spent.interrupted {
            self.mutating = Some(self.compiled.mutate());
        }
    }

    fn spend(&mut self, bar: &ProgressBar) -> Result<()> {
        let (mut bandit, mut closed_at) = (Bandit::new(&SHARES, 2000.0), None);
        loop {
            let head_start = self.in_head_start();
            let arm = if head_start { 0 } else { bandit.choose() };
            let (before, executions) = ((Instant::now(), self.goals.open_count()), self.spent.executions);
            let nominal = match arm {
                SOLVE | PROVE => self.reason(arm)?,
                _ => self.search()?,
            };
            let took =
                self.time_left().map_or(nominal.unwrap_or(0.0), |_| before.0.elapsed().as_secs_f64() * 1e3);
            let gained = if arm == SOLVE {
                std::mem::take(&mut self.solved)
            } else {
                before.1 - self.goals.open_count()
            };
            if !head_start {
                // An arm with nothing to do waits as if it had had a turn; so does a search that is out of ideas.
                let idle = nominal.is_none() || (arm == 0 && self.spent.executions == executions);
                bandit.report(
                    arm,
                    gained as f64,
                    if idle { 30.0 * SHARES[arm].powi(2) * 40.0 } else { took },
                );
            }
            self.age += took.max(1.0);
            bar.set_position((self.compiled.built.program.goals.len() - self.goals.open_count()) as u64);
            bar.set_message(format!("{} executions", indicatif::HumanCount(self.spent.executions)));

            if self.goals.open_count() == 0 {
                closed_at.get_or_insert(self.age);
                self.start_mutating();
            }
            let aftermath = self.aftermath * if self.goals.can_improve() { 2.0 } else { 1.0 };
            self.spent.interrupted = terminal::is_interrupted();
            if self.spent.interrupted
                || closed_at.is_some_and(|age| self.age >= age + aftermath)
                || self.time_left().is_some_and(|left| left.is_zero())
                || self.executions_left() == 0
                // Solving alone runs few tests, so its other work counts toward a budget of executions.
                || (self.plan.strategy == "symbolic" && self.age * 100.0 > self.executions_left() as f64)
            {
                return Ok(());
            }
            if closed_at.is_none() {
                self.optimise()?;
            }
        }
    }

    /// A round for each of so many workers.
    fn limit(&self, milliseconds: f64, workers: usize) -> Limit {
        let time = self.time_left();
        Limit {
            cost: if time.is_some() { u64::MAX } else { milliseconds as u64 * COST_PER_MILLISECOND },
            slice: time.map(|_| Duration::from_secs_f64(milliseconds / 1e3)),
            executions: self.executions_left().div_ceil(workers.max(1) as u64),
            time,
        }
    }

    /// Gives the milliseconds that the turn stands for.
    fn search(&mut self) -> Result<Option<f64>> {
        let mut limit = self.limit((self.age / 4.0).clamp(10.0, 100.0), self.plan.jobs);
        if self.plan.solve || self.plan.prove {
            limit.executions = limit.executions.min(self.most_in_a_round());
        }
        let is_early = self.age + 20.0 < HEAD_START && self.time_left().is_some() && self.in_head_start();
        let leads = if is_early { 0 } else { self.reasoner.leads_wanted() };
        self.round_started = Instant::now();
        self.crew.start(0, limit, Vec::new(), leads);
        (1..self.plan.jobs).for_each(|at| self.crew.start(at, limit, Vec::new(), 0));
        Ok(Some(self.collect()? as f64 / COST_PER_MILLISECOND as f64))
    }

    /// The solver or the prover takes the first worker's core. Gives nothing if it had no work.
    fn reason(&mut self, arm: usize) -> Result<Option<f64>> {
        let time_left = self.time_left();
        let turn = time_left.map_or(REASONING_TURN, |_| self.reasoning_turns[arm].clamp(2.0, LONGEST_TURN));
        let limit = self.limit(turn, self.plan.jobs);
        self.round_started = Instant::now();
        (1..self.plan.jobs).for_each(|at| self.crew.start(at, limit, Vec::new(), 0));
        let work = if arm == SOLVE {
            self.reasoner.solve(time_left)
        } else {
            let open: Vec<GoalId> = self.goals.open().collect();
            self.reasoner.prove(&open, time_left).map(|(work, proofs)| {
                for (goal, reason) in proofs {
                    self.rule_out(goal);
                    self.proofs.insert(goal, reason);
                }
                work
            })
        };
        let answers = std::mem::take(&mut self.reasoner.answers);
        self.spent.solver_answers += answers.len() as u64;
        // The others search for about as long as this takes. If it ends sooner, the first worker joins them.
        let took = self.round_started.elapsed();
        self.reasoning_turns[arm] = (1.2e3 * took.as_secs_f64()).max(0.7 * self.reasoning_turns[arm]);
        let rest = limit.slice.filter(|_| self.plan.jobs > 1).and_then(|slice| slice.checked_sub(took));
        let limit = Limit { cost: if rest.is_some() { limit.cost } else { 0 }, slice: rest, ..limit };
        self.crew.start(0, limit, answers, self.reasoner.leads_wanted());
        self.collect()?;
        Ok(work.map(|work| f64::from(work) / 2.0))
    }

    /// Takes in what the workers found. Gives the largest cost of their rounds.
    fn collect(&mut self) -> Result<u64> {
        let (results, mut cost) = (self.crew.collect()?, 0);
        let round = self.round_started.elapsed();
        for Searched { news, executions, cost: own_cost, solved, divergences, leads } in results {
            for find in news.finds {
                let met = self.goals.met_count();
                find.edges.iter().for_each(|&edge| _ = self.goals.take(edge, find.grade));
                self.reasoner.note_taken(&find.edges);
                if self.goals.met_count() > met {
                    let into_round =
                        round.mul_f64((find.executions as f64 / executions.max(1) as f64).min(1.0));
                    self.spent.progress.push(Progress {
                        executions: self.spent.executions + find.executions,
                        seconds: (self.round_started - self.started + into_round).as_secs_f64(),
                        goals_met: self.goals.met_count(),
                    });
                }
            }
            self.reasoner.leads.extend(leads);
            self.spent.executions += executions;
            self.spent.divergences += divergences;
            self.solved += solved;
            cost = cost.max(own_cost);
        }
        Ok(cost)
    }

    fn optimise(&mut self) -> Result<()> {
        let is_worth_it =
            self.age > OPTIMISE_AFTER && self.time_left().is_none_or(|left| left > Duration::from_secs(1));
        self.optimiser = match std::mem::replace(&mut self.optimiser, Optimiser::Done) {
            Optimiser::Idle if is_worth_it => Optimiser::Running(self.compiled.optimise()),
            // Under a clock the switch comes when the code is ready, and otherwise at a fixed age.
            Optimiser::Running(thread)
                if self.time_left().map_or(self.age > 5.0 * OPTIMISE_AFTER, |_| thread.is_finished()) =>
            {
                if let Ok(Ok(object)) = thread.join() {
                    self.crew.switch_to(Image::from_object(&self.compiled.unit, &object)?)?;
                }
                Optimiser::Done
            }
            unchanged => unchanged,
        };
        Ok(())
    }

    fn conclude(&mut self, start: &Start) -> Result<Suite> {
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

        let full = SHRINKING.0 + SHRINKING.1 * self.goals.met_count() as u64;
        let mut refined = None;
        // Shrinking runs new inputs, and one of them may be the death of the worker.
        for effort in [full, full / 16, 0] {
            let request = Request::Refine {
                start: start.clone(),
                tests: self.crew.tests(),
                faults: self.crew.faults.clone(),
                effort,
                timed: self.time_left().is_some(),
            };
            refined = self.crew.ask(0, &request)?;
            if refined.is_some() {
                break;
            }
        }
        let Some(Reply::Refined(cases, findings)) = refined else {
            bail!("the code under test keeps ending the process that runs it, so no suite could be made");
        };

        // Which goals are covered is settled by the replay.
        let verdict = |(at, goal): (usize, &casewright_model::Goal)| {
            if goal.ways.is_empty() {
                return Verdict::Infeasible { reason: "the compiler shows that it cannot happen".into() };
            }
            if let Some(reason) = self.proofs.remove(&GoalId::new(at)) {
                let has_other_widths = self.compiled.unit.has_other_widths;
                let caveat =
                    if has_other_widths { " (proved for the host's widths, not the target's)" } else { "" };
                return Verdict::Infeasible { reason: reason + caveat };
            }
            let unsteady = "its tests depend on addresses or on uninitialised memory, or cannot be torn down";
            let mut obstacle = obstacles.remove(&GoalId::new(at)).unwrap_or_else(|| unsteady.into());
            if let Some(limit) = goal.ways.iter().flatten().find_map(|edge| self.reasoner.obstacles.get(edge))
            {
                obstacle = format!("{obstacle}; the solver: {limit}");
            }
            Verdict::Open { obstacle }
        };
        let verdicts = program.goals.iter().enumerate().map(verdict).collect();
        self.spent.refine_seconds = started.elapsed().as_secs_f64();
        Ok(Suite { cases, findings, verdicts, ..Suite::default() })
    }

    fn strengthen(&mut self, suite: &mut Suite, start: &Start, remainder: Remainder) -> Result<()> {
        let started = Instant::now();
        let Some(thread) = self.mutating.take().filter(|_| !terminal::is_interrupted()) else {
            return Ok(());
        };
        let mutated = &thread.join().expect("compiling does not panic")?;
        let seeds = match self.crew.ask(0, &Request::Export)? {
            Some(Reply::Exported(tests)) => tests,
            _ => Vec::new(),
        };
        self.crew.dismiss_all_but(0);
        let (unit, goals) = (&*self.compiled.unit, self.compiled.built.program.goals.len());
        let trial = Trial { unit, mutated, plan: self.plan, goals, remainder, start };
        let added = trial.run(&suite.cases, seeds)?;

        let tests = added.cases.iter().map(|case| case.test.clone()).collect();
        let traces = match self.crew.ask(0, &Request::Trace(tests))? {
            Some(Reply::Traced(traces)) => traces,
            _ => Vec::new(),
        };
        let mut order: Vec<usize> = (0..suite.cases.len()).collect();
        for (case, edges) in added.cases.into_iter().zip(traces.into_iter().chain(std::iter::repeat(None))) {
            order.extend(edges.is_some().then_some(suite.cases.len()));
            suite.cases.push(casewright_model::Case { edges: edges.unwrap_or_default(), ..case });
        }
        suite.mutants = added.mutants;
        suite.rearrange(&order);
        self.spent.executions += added.executions;
        self.spent.search_seconds += added.time.as_secs_f64();
        self.spent.refine_seconds += started.elapsed().saturating_sub(added.time).as_secs_f64();
        Ok(())
    }
}
