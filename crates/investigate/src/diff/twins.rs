//! A sandboxed worker for each version, and running one test on both.

use std::time::Duration;

use anyhow::{Result, bail};
use casewright_executor::{Heard, Image, Worker, next_message};
use casewright_generate::Compiled;
use casewright_model::{FunctionId, LONG_FUEL, Test, Unit};

use super::behaviour::{Behaviour, Judge};
use super::pairing::Pairing;
use super::sampler::{Care, Reply, Request, serve};
use super::{NEW, OLD};

/// A worker that is silent for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(60);
/// So many deaths in a row mean that the code cannot be run at all.
const MOST_DEATHS: u32 = 12;
/// How often a test goes back and forth because a version needs larger buffers.
const MOST_GROWTH: u32 = 3;
const FIRST_FUEL: u64 = 60_000;

pub struct Twins<'a> {
    pub judge: Judge<'a>,
    /// For each run.
    pub fuel: u64,
    compiled: &'a [Compiled; 2],
    /// With only the functions that are to be searched as entries.
    units: [Unit; 2],
    /// Started when first needed.
    workers: [Option<Worker>; 2],
    seed: u64,
    deaths: [u32; 2],
}

impl<'a> Twins<'a> {
    pub fn new(
        compiled: &'a [Compiled; 2],
        pairing: &'a Pairing,
        open: &[[FunctionId; 2]],
        seed: u64,
    ) -> Self {
        let units = [OLD, NEW].map(|side| {
            let mut unit = Unit::clone(&compiled[side].unit);
            for id in unit.function_ids() {
                unit.functions[id].entry = open.iter().any(|pair| pair[side] == id);
            }
            unit
        });
        let programs = compiled.each_ref().map(|it| &it.built.program);
        let judge = Judge { units: compiled.each_ref().map(|it| &*it.unit), programs, pairing };
        Self { judge, fuel: FIRST_FUEL, compiled, units, workers: [None, None], seed, deaths: [0; 2] }
    }

    pub fn allow_longer_runs(&mut self) {
        self.fuel = (self.fuel * 4).min(LONG_FUEL);
    }

    pub fn carry(&self, from: usize, test: &Test) -> Option<Test> {
        self.judge.pairing.carry(self.judge.units, from, test)
    }

    fn spawn(&mut self, side: usize) -> Result<Worker> {
        self.seed = self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
        let (unit, built) = (&self.units[side], &self.compiled[side].built);
        let image = Image::link(unit, built)?;
        image.spawn(unit, &built.program, |machine, link| {
            serve(unit, &built.program, machine, link, self.seed)
        })
    }

    /// Nothing if the worker died; another will take its place.
    pub fn ask(&mut self, side: usize, request: &Request) -> Result<Option<Reply>> {
        let mut worker = self.workers[side].take().map_or_else(|| self.spawn(side), Ok)?;
        // A worker that has died says so when its reply is awaited.
        let _ = worker.send(request);
        let cause = match next_message(std::slice::from_mut(&mut worker), PATIENCE) {
            Heard::Message(_, reply) => {
                (self.workers[side], self.deaths[side]) = (Some(worker), 0);
                return Ok(Some(reply));
            }
            Heard::Died(_, cause) => cause,
            Heard::Nothing if casewright_generate::terminal::is_interrupted() => {
                return Ok(None);
            }
            Heard::Nothing => "it stopped answering".into(),
        };
        self.deaths[side] += 1;
        if self.deaths[side] > MOST_DEATHS {
            bail!("the code under test keeps ending the process that runs it: {cause}");
        }
        Ok(None)
    }

    fn observe(&mut self, side: usize, tests: Vec<Test>, care: Care) -> Result<Vec<Behaviour>> {
        Ok(match self.ask(side, &Request::Observe { tests, care, fuel: self.fuel })? {
            Some(Reply::Observed(behaviours)) => behaviours,
            _ => Vec::new(),
        })
    }

    /// Runs one version's tests on both, leaving out those that cannot be.
    pub fn run(&mut self, side: usize, mut tests: Vec<Test>, care: Care) -> Result<Vec<[Behaviour; 2]>> {
        let mut trials = Vec::new();
        for _ in 0..MOST_GROWTH {
            if tests.is_empty() {
                break;
            }
            let observed = self.observe(side, std::mem::take(&mut tests), care)?;
            let (own, carried): (Vec<_>, Vec<_>) = observed
                .into_iter()
                .filter_map(|it| self.carry(side, &it.test).map(|test| (it, test)))
                .unzip();
            let others = self.observe(1 - side, carried.clone(), care)?;
            for ((own, carried), other) in own.into_iter().zip(carried).zip(others) {
                if other.test == carried {
                    trials.push(if side == OLD { [own, other] } else { [other, own] });
                } else {
                    tests.extend(self.carry(1 - side, &other.test));
                }
            }
        }
        Ok(trials)
    }
}
