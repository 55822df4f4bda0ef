//! Makes the runs, and says what each reached and when.

use anyhow::{Context, Result};
use casewright_model::{Edge, Program, Progress, Spent};
use rayon::prelude::*;

use crate::cli::plan::single_plan;
use crate::settings::Budget;
use crate::{Compiled, campaign, terminal};

pub struct Design {
    pub subject: String,
    /// The first is the baseline.
    pub strategies: Vec<String>,
    pub seeds: Vec<u64>,
    pub budget: Budget,
}

pub struct Run {
    pub seed: u64,
    pub spent: Spent,
    /// In order.
    pub covered: Vec<Edge>,
}

/// One strategy's runs.
pub struct Entrant {
    pub name: String,
    pub runs: Vec<Run>,
}

pub struct Experiment<'p> {
    pub design: Design,
    pub program: &'p Program,
    pub entrants: Vec<Entrant>,
    /// The most goals that any run met. A run that meets as many is a success.
    pub best: usize,
}

/// What a run spends.
#[derive(Clone, Copy)]
pub enum Effort {
    Tests,
    Seconds,
}

impl Run {
    pub fn goals_met(&self) -> usize {
        self.spent.progress.last().map_or(0, |point| point.goals_met)
    }

    /// Infinite if the run never met so many goals.
    pub fn effort_to(&self, goals: usize, effort: Effort) -> f64 {
        let progress = &self.spent.progress;
        let first: Option<&Progress> =
            progress.get(progress.partition_point(|point| point.goals_met < goals));
        first.map_or(f64::INFINITY, |point| match effort {
            Effort::Tests => point.executions.max(1) as f64,
            Effort::Seconds => point.seconds,
        })
    }

    pub fn total(&self, effort: Effort) -> f64 {
        match effort {
            Effort::Tests => self.spent.executions as f64,
            Effort::Seconds => self.spent.search_seconds,
        }
    }
}

impl<'p> Experiment<'p> {
    pub fn run(compiled: &'p Compiled, design: Design, jobs: usize) -> Result<Self> {
        // The strategies take turns, so that a change in the machine's load falls on all alike.
        let names = &design.strategies;
        let trials: Vec<(u64, &String)> =
            design.seeds.iter().flat_map(|&seed| names.iter().map(move |name| (seed, name))).collect();
        let bar = terminal::bar(design.subject.clone());
        bar.set_style(indicatif::ProgressStyle::with_template(
            "{prefix}  {bar:24} {pos}/{len} runs  {elapsed}",
        )?);
        bar.set_length(trials.len() as u64);
        let make = |&(seed, name): &(u64, &String)| {
            let measured = campaign::measure(compiled, &single_plan(name, design.budget, seed));
            let (spent, covered) = measured.with_context(|| format!("{name}, with seed {seed}"))?;
            bar.inc(1);
            Ok(Run { seed, spent, covered })
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.min(trials.len())).build()?;
        let runs: Vec<Run> = pool.install(|| trials.par_iter().map(make).collect::<Result<_>>())?;
        let best = runs.iter().map(Run::goals_met).max().unwrap_or(0);
        let mut entrants: Vec<Entrant> =
            names.iter().map(|name| Entrant { name: name.clone(), runs: Vec::new() }).collect();
        runs.into_iter().enumerate().for_each(|(at, run)| entrants[at % names.len()].runs.push(run));
        Ok(Self { design, program: &compiled.built.program, entrants, best })
    }

    pub fn percent(&self, goals: f64) -> f64 {
        100.0 * goals / self.program.goals.len() as f64
    }

    /// What was done, in one line.
    pub fn caption(&self) -> String {
        let Design { subject, seeds, budget, .. } = &self.design;
        let budget = match budget {
            Budget::Executions(count) => format!("{} tests", indicatif::HumanCount(*count)),
            Budget::Time(time) => humantime::format_duration(*time).to_string(),
        };
        let runs = if seeds.len() == 1 { "1 run".into() } else { format!("{} runs", seeds.len()) };
        let goals = self.program.goals.len();
        format!(
            "{subject}   {runs} of up to {budget} each   success: {} of {goals} goals, the most in any run",
            self.best
        )
    }
}
