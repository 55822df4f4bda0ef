//! Spends the budget on searching both versions, on the solver and on proofs, each in its share.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::Result;
use casewright_generate::{Compiled, terminal};
use casewright_model::{Answer, Effort, Ending, FunctionId, Solver, Test};
use casewright_search::{Lead, Limit};
use casewright_symbolic::{Concolic, Differential, Version};

use super::behaviour::Difference;
use super::pairing::{Pairing, Status};
use super::proofs::{Proofs, Step};
use super::sampler::{Care, Offer, Reply, Request};
use super::twins::Twins;
use super::witness::{self, Trial};
use super::{NEW, OLD};

const SHARES: [(Job, f64); 3] = [(Job::Search, 0.35), (Job::Solve, 0.4), (Job::Prove, 0.25)];
/// One turn of one version's search, in the units of a run's cost.
const SEARCH_COST: u64 = 1_500_000;
/// Without a clock, a turn of search counts for so many milliseconds, and the solver for this part of its work.
const SEARCH_MILLISECONDS: f64 = 20.0;
const USED_WORK: f64 = 0.3;
/// The solver's first and greatest work, roughly in milliseconds: on one test, and on a proof.
const SOLVER_WORK: [u32; 2] = [25, 1_000];
const PROOF_WORK: [u32; 2] = [40, 60_000];
/// How many tests wait for the solver.
const MOST_WAITING: usize = 400;
/// How many seeming differences of one batch are looked at closely.
const MOST_SUSPECTS: usize = 48;
/// How many turns of search go by after the last difference, when all that is left open is explained by it.
const AFTERMATH: u32 = 8;

#[derive(Clone, Copy)]
enum Job {
    Search,
    Solve,
    Prove,
}

#[derive(Clone, Copy)]
pub enum Budget {
    Time(Duration),
    /// Everything is then scheduled by counts.
    Tests(usize),
}

pub enum Verdict {
    Differs(Box<Witness>),
    Proved {
        is_identical: bool,
    },
    NoneFound(Box<Unsettled>),
    /// As the pairing says.
    Unpaired {
        breaks_callers: bool,
    },
}

pub struct Witness {
    pub trial: Trial,
    pub what: String,
}

#[derive(Default)]
pub struct Unsettled {
    /// How many tests that call it ran to their end in both versions.
    pub tests: usize,
    /// A test with the same outcome, on which only the new version has undefined arithmetic.
    pub newly_undefined: Option<Trial>,
    /// The function whose difference may be this one's doing.
    pub part_of: Option<String>,
    /// If it is the same in itself: the functions that share its state and are not proved.
    pub doubts: Vec<String>,
    pub step: Step,
}

impl Verdict {
    pub fn is_difference(&self) -> bool {
        matches!(self, Self::Differs(_) | Self::Unpaired { breaks_callers: true })
    }
}

struct Hunt<'a> {
    twins: Twins<'a>,
    proofs: Proofs<'a>,
    solvers: [Concolic<'a>; 2],
    differential: Differential<'a>,
    /// These two go by the old version's function.
    open: BTreeMap<FunctionId, (FunctionId, Unsettled)>,
    witnesses: BTreeMap<FunctionId, Witness>,
    /// What each version's search has yet to be told.
    imports: [Vec<Test>; 2],
    /// Tests for the solver to follow, each with its version.
    waiting: VecDeque<(usize, Test)>,
    leads: VecDeque<(usize, Lead)>,
    /// How many tests the solver has followed.
    followed: u32,
    /// By job: milliseconds, by the clock or by counts.
    spent: [f64; 3],
    budget: Budget,
    started: Instant,
    compared: usize,
    /// Turns of search so far, and at the last difference.
    round: u32,
    last_news: u32,
    rng: fastrand::Rng,
}

/// One verdict for each of the pairing's entries.
pub fn run<'a>(
    compiled: &'a [Compiled; 2],
    pairing: &'a Pairing,
    budget: Budget,
    seed: u64,
) -> Result<(Vec<Verdict>, Twins<'a>)> {
    let versions = compiled.each_ref().map(|it| Version {
        unit: &it.unit,
        program: &it.built.program,
        module: &it.built.ir,
    });
    let proofs = Proofs::new(versions, &pairing.functions);
    let paired = pairing
        .entries
        .iter()
        .filter_map(|it| if let Status::Paired(pair) = it.status { Some(pair) } else { None });
    let open: Vec<_> = paired.filter(|pair| !proofs.doubts(pair[OLD]).is_empty()).collect();
    let [old, new] = versions.map(|it| Concolic::new(it.unit, it.program, it.module));
    let mut hunt = Hunt {
        twins: Twins::new(compiled, pairing, &open, seed),
        proofs,
        solvers: [old?, new?],
        differential: Differential::new(versions)?,
        open: open.iter().map(|pair| (pair[OLD], (pair[NEW], Unsettled::default()))).collect(),
        witnesses: BTreeMap::new(),
        imports: Default::default(),
        waiting: VecDeque::new(),
        leads: VecDeque::new(),
        followed: 0,
        spent: [0.0; 3],
        budget,
        started: Instant::now(),
        compared: 0,
        round: 0,
        last_news: 0,
        rng: fastrand::Rng::with_seed(seed),
    };
    let bar = terminal::bar("comparing".into());
    bar.set_length(open.len() as u64);
    while !hunt.is_over() {
        hunt.take_turn()?;
        bar.set_position((open.len() - hunt.open.len()) as u64);
    }
    let verdicts = pairing.entries.iter().map(|entry| hunt.verdict(&entry.status)).collect();
    Ok((verdicts, hunt.twins))
}

/// From the first amount, doubling so many times, up to the second.
fn growing([first, most]: [u32; 2], doublings: u32) -> u32 {
    first.saturating_mul(1 << doublings.min(16)).min(most)
}

impl Hunt<'_> {
    fn time_left(&self) -> Option<Duration> {
        let Budget::Time(time) = self.budget else {
            return None;
        };
        Some(time.saturating_sub(self.started.elapsed()))
    }

    fn is_spent(&self) -> bool {
        // A turn counts for a few tests, so that one in which none can be run is not free.
        let counted = self.compared.max(self.round as usize * 100);
        self.open.is_empty()
            || terminal::is_interrupted()
            || self.time_left().is_some_and(|left| left.is_zero())
            || matches!(self.budget, Budget::Tests(most) if counted >= most)
    }

    fn is_over(&self) -> bool {
        let is_explained = |(&old, (_, open)): (&FunctionId, &(_, Unsettled))| {
            open.part_of.is_some() || self.proofs.step(old).is_same()
        };
        let is_quiet = !self.witnesses.is_empty() && self.round > self.last_news + AFTERMATH;
        self.is_spent() || is_quiet && self.open.iter().all(is_explained)
    }

    fn effort(&self, work: u32) -> Effort {
        // Work bounds the solver well enough, until the end of the budget is near.
        Effort { work, time: self.time_left().filter(|left| left.as_millis() < u128::from(work) * 16) }
    }

    /// Does a little of whatever is furthest behind its share.
    fn take_turn(&mut self) -> Result<()> {
        // Most proofs succeed at once or never, and each success spares the search a function.
        let is_untried = matches!(self.proofs.least_tried(self.open.keys().copied()), Some((0, _)));
        if self.round > 0 && is_untried && self.time_left().is_none_or(|left| left > self.started.elapsed()) {
            return self.prove().map(drop);
        }
        let lag = |&(job, share): &(Job, f64)| self.spent[job as usize] / share;
        let (job, _) = SHARES.into_iter().min_by(|a, b| lag(a).total_cmp(&lag(b))).unwrap_or(SHARES[0]);
        let started = Instant::now();
        let milliseconds = match job {
            Job::Search => self.search().map(|()| Some(SEARCH_MILLISECONDS))?,
            Job::Solve => self.solve()?.map(|work| f64::from(work) * USED_WORK),
            Job::Prove => self.prove()?.map(|work| f64::from(work) * USED_WORK),
        };
        self.spent[job as usize] += match (milliseconds, self.budget) {
            // A job with nothing to do waits as if it had had a turn.
            (None, _) => SEARCH_MILLISECONDS,
            (_, Budget::Time(_)) => started.elapsed().as_secs_f64() * 1e3,
            (Some(counted), _) => counted,
        };
        Ok(())
    }

    fn search(&mut self) -> Result<()> {
        let side = [NEW, OLD][self.round as usize % 2];
        self.round += 1;
        let limit = Limit { cost: SEARCH_COST, slice: None, executions: u64::MAX, time: self.time_left() };
        let open = self.open.iter().map(|(&old, &(new, _))| [old, new][side]).collect();
        let request = Request::Search { limit, imports: std::mem::take(&mut self.imports[side]), open };
        let Some(Reply::Searched(Offer { finds, samples, leads })) = self.twins.ask(side, &request)? else {
            return Ok(());
        };
        for test in &finds {
            self.imports[1 - side].extend(self.twins.carry(side, test));
        }
        let drawn = self.rng.choose_multiple(samples.iter(), 4);
        self.waiting.extend(drawn.into_iter().chain(&finds).map(|test| (side, test.clone())));
        self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING));
        self.leads.retain(|lead| lead.0 != side);
        self.leads.extend(leads.into_iter().map(|lead| (side, lead)));
        self.try_out(side, [finds, samples].concat())?;
        if self.open.values().any(|(_, open)| open.tests == 0) {
            self.twins.allow_longer_runs();
        }
        Ok(())
    }

    /// Gives the work that was allowed, as does the next; nothing if there was nothing to do.
    fn prove(&mut self) -> Result<Option<u32>> {
        let Some((tries, pair)) = self.proofs.least_tried(self.open.keys().copied()) else { return Ok(None) };
        let work = growing(PROOF_WORK, 2 * tries);
        let guess = self.proofs.attempt(pair, self.effort(work));
        self.take_guesses(OLD, Vec::from_iter(guess))?;
        self.open.retain(|&old, _| !self.proofs.doubts(old).is_empty());
        Ok(Some(work))
    }

    /// Asks for an edge that search has not taken, or follows a test of changed code through both versions.
    fn solve(&mut self) -> Result<Option<u32>> {
        if self.rng.u32(..3) == 0
            && let Some((side, lead)) = self.leads.pop_front()
        {
            let work = growing(SOLVER_WORK, lead.repeats);
            let effort = self.effort(work);
            let answers = self.solvers[side].flip(&lead.test, &lead.edges, effort).into_iter();
            let tests =
                answers.filter_map(|it| if let Answer::Test(test) = it.answer { Some(test) } else { None });
            return self.take_guesses(side, tests.collect()).map(|()| Some(work));
        }
        loop {
            // The newest tests go deepest, and the others get their turn by chance.
            let last = self.waiting.len().saturating_sub(1);
            let at = if self.rng.bool() { last } else { self.rng.usize(..=last) };
            let Some((side, test)) = self.waiting.remove(at) else { return Ok(None) };
            let Some(other) = self.twins.carry(side, &test) else { continue };
            let tests = if side == OLD { [&test, &other] } else { [&other, &test] };
            let is_changed = |id| !self.proofs.step(id).is_same() && !self.witnesses.contains_key(&id);
            if tests[OLD].calls.iter().any(|call| is_changed(call.function)) {
                // Every fourth gets four times the work, every sixteenth sixteen times, and so on.
                self.followed += 1;
                let work = growing(SOLVER_WORK, self.followed.trailing_zeros() & !1);
                for (side, guess) in self.differential.part(tests, self.effort(work)) {
                    self.take_guesses(side, vec![guess])?;
                }
                return Ok(Some(work));
            }
        }
    }

    fn take_guesses(&mut self, side: usize, tests: Vec<Test>) -> Result<()> {
        for test in &tests {
            self.imports[side].push(test.clone());
            self.imports[1 - side].extend(self.twins.carry(side, test));
            self.waiting.push_front((side, test.clone()));
        }
        self.try_out(side, tests)
    }

    /// The open function that a difference is put down to.
    fn culprit(&self, trial: &Trial, difference: &Difference) -> Option<FunctionId> {
        culprit(&self.proofs, trial, difference).filter(|old| self.open.contains_key(old))
    }

    fn try_out(&mut self, side: usize, tests: Vec<Test>) -> Result<()> {
        let mut suspects = Vec::new();
        for trial in self.twins.run(side, tests, Care::Quick)? {
            let spins = trial.each_ref().map(|it| matches!(it.runs[0].0, Ending::OutOfFuel { .. }));
            let differences = self.twins.judge.differences(&trial);
            self.count(&trial, differences.is_empty());
            if spins[OLD] != spins[NEW] || differences.iter().any(|it| self.culprit(&trial, it).is_some()) {
                suspects.push((spins.contains(&true), trial));
            }
        }
        self.rng.shuffle(&mut suspects);
        suspects.sort_by_key(|(spins, trial)| (*spins, is_undefined(trial)));
        let tests =
            suspects.into_iter().take(MOST_SUSPECTS).map(|(_, trial)| trial[side].test.clone()).collect();
        let mut trials = self.twins.run(side, tests, Care::Steady)?;
        trials.sort_by_key(|trial| (is_undefined(trial), trial[side].test.size()));
        let mut tried = Vec::new();
        for trial in trials {
            for difference in self.twins.judge.differences(&trial) {
                if let Some(old) = self.culprit(&trial, &difference).filter(|old| !tried.contains(old)) {
                    tried.push(old);
                    self.pin_down(side, &trial, old)?;
                }
            }
        }
        Ok(())
    }

    fn count(&mut self, trial: &Trial, is_alike: bool) {
        self.compared += 1;
        if trial.iter().any(|it| matches!(it.runs[0].0, Ending::OutOfFuel { .. } | Ending::Invalid)) {
            return;
        }
        let (test, is_worse) =
            (&trial[OLD].test, trial[OLD].undefined.is_none() && trial[NEW].undefined.is_some());
        for (old, (_, open)) in &mut self.open {
            open.tests += usize::from(test.calls.iter().any(|call| call.function == *old));
            let is_simpler = open.newly_undefined.as_ref().is_none_or(|it| test.size() < it[OLD].test.size());
            if is_alike
                && is_worse
                && is_simpler
                && test.calls.last().is_some_and(|call| call.function == *old)
            {
                open.newly_undefined = Some(trial.clone());
            }
        }
    }

    fn pin_down(&mut self, side: usize, trial: &Trial, old: FunctionId) -> Result<()> {
        let (proofs, may_be_undefined) = (&self.proofs, is_undefined(trial));
        let shown = |twins: &Twins, trial: &Trial| {
            let mut differences = twins.judge.differences(trial).into_iter();
            differences.find(|it| culprit(proofs, trial, it) == Some(old))
        };
        let shows = |twins: &Twins, trial: &Trial| {
            (may_be_undefined || !is_undefined(trial)) && shown(twins, trial).is_some()
        };
        let Some(trial) = witness::shrink(&mut self.twins, side, trial[side].test.clone(), shows)? else {
            return Ok(());
        };
        let Some(difference) = shown(&self.twins, &trial) else {
            return Ok(());
        };
        if difference.is_leak && self.leaks_without(&trial, old)? {
            return Ok(());
        }
        let name = &self.twins.judge.units[OLD].functions[old].name;
        for call in trial[OLD].test.calls.iter().filter(|call| !self.proofs.step(call.function).is_same()) {
            if let Some((_, open)) = self.open.get_mut(&call.function) {
                open.part_of.get_or_insert_with(|| name.clone());
            }
        }
        if !self.proofs.step(old).is_same() {
            self.proofs.settle(old, Step::Unproved(None));
        }
        self.open.remove(&old);
        self.witnesses.insert(old, Witness { trial, what: difference.what });
        self.last_news = self.round;
        Ok(())
    }

    /// A leak shows only at the end, so the function that was blamed may have no part in it.
    fn leaks_without(&mut self, trial: &Trial, old: FunctionId) -> Result<bool> {
        let mut test = trial[OLD].test.clone();
        test.calls.retain(|call| call.function != old);
        let trials =
            self.twins.run(OLD, Vec::from_iter((!test.calls.is_empty()).then_some(test)), Care::Steady)?;
        Ok(trials.iter().flat_map(|trial| self.twins.judge.differences(trial)).any(|it| it.is_leak))
    }

    fn verdict(&mut self, status: &Status) -> Verdict {
        let &Status::Paired([old, _]) = status else {
            return Verdict::Unpaired {
                breaks_callers: matches!(status, Status::Removed | Status::Redeclared(_)),
            };
        };
        let step = self.proofs.step(old);
        match (self.witnesses.remove(&old), self.open.remove(&old)) {
            (Some(witness), _) => Verdict::Differs(Box::new(witness)),
            (None, None) => Verdict::Proved { is_identical: step == Step::Identical },
            (None, Some((_, mut open))) => {
                open.step = step;
                if step.is_same() {
                    open.doubts = self.proofs.doubts(old).into_iter().map(String::from).collect();
                }
                Verdict::NoneFound(Box::new(open))
            }
        }
    }
}

fn is_undefined(trial: &Trial) -> bool {
    trial.iter().any(|behaviour| behaviour.undefined.is_some())
}

/// The function in whose call the difference shows; for a leak, the last one called that has changed.
fn culprit(proofs: &Proofs, trial: &Trial, difference: &Difference) -> Option<FunctionId> {
    let mut calls = trial[OLD].test.calls[..=difference.call].iter().rev().map(|call| call.function);
    calls.find(|&old| !difference.is_leak || !proofs.step(old).is_same())
}
