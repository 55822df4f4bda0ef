//! The sandboxed workers. All that they find is kept here, so that one's death loses nothing.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use casewright_executor::{Heard, Image, Worker, next_message};
use casewright_model::{Edge, Fault, GoalId, Program, Test, Unit};
use casewright_search::Limit;

use crate::searcher::{Reply, Request, Round, Searched, serve};
use crate::settings::Plan;

/// A worker that is silent for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(60);
const PATIENCE_FOR_A_SITE: Duration = Duration::from_millis(20);
/// So many deaths in a row mean that the code cannot be run at all.
const MOST_DEATHS: u32 = 12;
/// Stands for the finder of a test once that worker was replaced.
const GONE: usize = usize::MAX;

/// How much of the crew's knowledge one worker has been told.
#[derive(Clone, Default)]
struct Told {
    tests: usize,
    infeasible: usize,
    /// A predecessor's archive.
    legacy: Vec<Test>,
    busy: bool,
}

pub struct Crew<'a> {
    unit: &'a Unit,
    program: &'a Program,
    plan: &'a Plan,
    image: Image,
    workers: Vec<(Worker, Told)>,
    spawned: u64,
    deaths: u32,
    /// The causes of death that the user has been told of.
    causes: BTreeSet<String>,
    /// Each with the worker that need not be told of it.
    tests: Vec<(Test, usize)>,
    pub faults: Vec<(Fault, Test)>,
    pub infeasible: Vec<GoalId>,
    /// Waiting to be run by the next worker that starts.
    pub seeds: Vec<Test>,
}

impl<'a> Crew<'a> {
    pub fn new(unit: &'a Unit, program: &'a Program, plan: &'a Plan, image: Image) -> Result<Self> {
        let (workers, tests, faults, infeasible, seeds) = Default::default();
        let mut crew = Self {
            unit,
            program,
            plan,
            image,
            workers,
            spawned: 0,
            deaths: 0,
            causes: BTreeSet::new(),
            tests,
            faults,
            infeasible,
            seeds,
        };
        for _ in 0..plan.jobs {
            let worker = crew.spawn()?;
            crew.workers.push((worker, Told::default()));
        }
        Ok(crew)
    }

    pub fn tests(&self) -> Vec<Test> {
        self.tests.iter().map(|(test, _)| test.clone()).collect()
    }

    fn spawn(&mut self) -> Result<Worker> {
        let (unit, program, strategy) = (self.unit, self.program, &self.plan.strategy);
        let seed = self.plan.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.spawned << 32;
        self.spawned += 1;
        self.image.spawn(unit, program, |machine, link| serve(unit, program, machine, link, strategy, seed))
    }

    fn replace(&mut self, at: usize, legacy: Vec<Test>) -> Result<()> {
        self.workers[at] = (self.spawn()?, Told { legacy, ..Told::default() });
        self.tests.iter_mut().filter(|(_, finder)| *finder == at).for_each(|(_, finder)| *finder = GONE);
        Ok(())
    }

    /// Moves every search over to faster code.
    pub fn switch_to(&mut self, image: Image) -> Result<()> {
        self.image = image;
        for at in 0..self.workers.len() {
            let legacy = match self.ask(at, &Request::Export)? {
                Some(Reply::Exported(tests)) => tests,
                _ => Vec::new(),
            };
            self.replace(at, legacy)?;
        }
        Ok(())
    }

    /// Frees the memory of the workers that have no more to do.
    pub fn dismiss_all_but(&mut self, count: usize) {
        self.workers.truncate(count);
    }

    /// Sets one worker searching.
    pub fn start(&mut self, at: usize, limit: Limit, answers: Vec<(Edge, Test)>, leads: usize) {
        let (worker, told) = &mut self.workers[at];
        let others = self.tests[told.tests..].iter().filter(|(_, finder)| *finder != at);
        let imports = told.legacy.drain(..).chain(others.map(|(test, _)| test.clone())).collect();
        let infeasible = self.infeasible[told.infeasible..].to_vec();
        (told.tests, told.infeasible, told.busy) = (self.tests.len(), self.infeasible.len(), true);
        let seeds = std::mem::take(&mut self.seeds);
        // A worker that has died says so when its reply is awaited.
        let _ = worker.send(&Request::Search(Round { limit, imports, seeds, answers, infeasible, leads }));
    }

    /// Waits for the searches that were started, in a fixed order.
    pub fn collect(&mut self) -> Result<Vec<Searched>> {
        let mut results = Vec::new();
        for at in 0..self.workers.len() {
            if std::mem::take(&mut self.workers[at].1.busy)
                && let Some(Reply::Searched(mut searched)) = self.reply(at, PATIENCE)?
            {
                self.tests.extend(searched.news.finds.iter().map(|find| (find.test.clone(), at)));
                self.faults.append(&mut searched.news.faults);
                results.push(searched);
            }
        }
        Ok(results)
    }

    /// Nothing if the worker died; another has then taken its place.
    pub fn ask(&mut self, at: usize, request: &Request) -> Result<Option<Reply>> {
        if self.workers.is_empty() {
            let worker = self.spawn()?;
            self.workers.push((worker, Told::default()));
        }
        let _ = self.workers[at].0.send(request);
        // Requests other than a round of search take longer the larger the program is.
        self.reply(at, PATIENCE + PATIENCE_FOR_A_SITE * self.program.sites.len() as u32)
    }

    fn reply(&mut self, at: usize, patience: Duration) -> Result<Option<Reply>> {
        let cause = match next_message(std::slice::from_mut(&mut self.workers[at].0), patience) {
            Heard::Message(_, reply) => {
                self.deaths = 0;
                return Ok(Some(reply));
            }
            Heard::Died(_, cause) => cause,
            _ => "it stopped answering".into(),
        };
        // A panic is our fault and not the user's code's, and the results may be the poorer for it.
        let is_telling = cause.contains("panicked") || std::env::var_os("CASEWRIGHT_LOG").is_some();
        if is_telling && self.causes.insert(cause.lines().next().unwrap_or_default().into()) {
            crate::terminal::complain(&format!("a worker was replaced: {cause}"));
        }
        self.deaths += 1;
        if self.deaths > MOST_DEATHS {
            bail!("the code under test keeps ending the process that runs it: {cause}");
        }
        self.replace(at, Vec::new()).map(|()| None)
    }
}
