//! Spends one file's budget on searching, solving and proving, as each pays off.

mod conclusion;
mod strength;
mod worst;

use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use casewright_executor::Image;
use casewright_instrument::Mutated;
use casewright_model::{Edge, GoalId, GoalKind, Progress, Spent, Start, Suite};
use casewright_search::{Bandit, Goals, Limit};
use indicatif::ProgressBar;

use self::strength::Remainder;
use crate::compiled::Compiled;
use crate::crew::Crew;
use crate::reasoner::Reasoner;
use crate::searcher::Searched;
use crate::settings::{Budget, Plan};
use crate::terminal;

/// Turns are measured in milliseconds. Without a clock, this much cost stands for one.
const COST_PER_MILLISECOND: u64 = 150_000;
/// The shares of searching, solving and proving while none of them pays.
const SHARES: [f64; 3] = [0.76, 0.11, 0.13];
const SEARCH: usize = 0;
const SOLVE: usize = 1;
const PROVE: usize = 2;
/// The milliseconds over which the bandit forgets what an arm gained.
const MEMORY: f64 = 2000.0;
/// An idle turn counts as this many milliseconds, times the square of the arm's share.
const IDLE_TURN: f64 = 1200.0;
/// A turn of searching is a quarter of the run so far, within these milliseconds.
const SEARCH_TURN: (f64, f64) = (10.0, 100.0);
/// A budget of executions lasts for at least so many rounds.
const FEWEST_ROUNDS: u64 = 10;
/// Solving alone runs few tests, so a millisecond of it counts as this many executions.
const EXECUTIONS_PER_MILLISECOND: f64 = 100.0;
/// Search goes first, as it takes most goals sooner than a solver starts.
const HEAD_START: f64 = 40.0;
/// How long the other workers search during a turn of solving or proving: at first, and at the most.
const REASONING_TURN: f64 = 20.0;
const LONGEST_TURN: f64 = 500.0;
/// A run that is still going after this many milliseconds is worth optimising the code for.
const OPTIMISE_AFTER: f64 = 400.0;
/// Once no goal is open, this many milliseconds more go to looking for defects and cleaner tests.
const AFTERMATH: f64 = 250.0;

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
            optimiser: if plan.only_solves() { Optimiser::Done } else { Optimiser::Idle },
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
        count.div_ceil(FEWEST_ROUNDS * self.plan.jobs as u64)
    }

    fn in_head_start(&self) -> bool {
        !self.plan.only_solves() && self.age < HEAD_START && self.spent.executions < self.most_in_a_round()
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
        let (mut bandit, mut closed_at) = (Bandit::new(&SHARES, MEMORY), None);
        loop {
            let head_start = self.in_head_start();
            let arm = if head_start { SEARCH } else { bandit.choose() };
            let (began, open, executions) = (Instant::now(), self.goals.open_count(), self.spent.executions);
            let nominal = match arm {
                SOLVE | PROVE => self.reason(arm)?,
                _ => self.search()?,
            };
            let took =
                self.time_left().map_or(nominal.unwrap_or(0.0), |_| began.elapsed().as_secs_f64() * 1e3);
            let gained =
                if arm == SOLVE { std::mem::take(&mut self.solved) } else { open - self.goals.open_count() };
            if !head_start {
                // An arm with nothing to do waits as if it had had a turn; so does a search that is out of ideas.
                let idle = nominal.is_none() || (arm == SEARCH && self.spent.executions == executions);
                bandit.report(arm, gained as f64, if idle { IDLE_TURN * SHARES[arm].powi(2) } else { took });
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
                || (self.plan.only_solves()
                    && self.age * EXECUTIONS_PER_MILLISECOND > self.executions_left() as f64)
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
        let mut limit = self.limit((self.age / 4.0).clamp(SEARCH_TURN.0, SEARCH_TURN.1), self.plan.jobs);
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
}
