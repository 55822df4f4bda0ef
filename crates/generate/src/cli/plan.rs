//! The options that say how to look for tests, and for how long.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::time::Duration;

use casewright_files::parse_time;
use casewright_search::{parse_strategy, strategy_names};
use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Command, ValueEnum};

use crate::settings::{Budget, Plan};

const TIME_FOR_A_FILE: Duration = Duration::from_secs(10);
const MAX_SIZE: u16 = 32;

#[derive(clap::Args)]
pub struct PlanArgs {
    #[arg(long, default_value = "auto", value_parser = strategy_parser(), hide_possible_values = true)]
    #[arg(help = strategy_help("How to look for tests"))]
    strategy: String,
    /// The whole budget for searching and solving [default: 10s for each file]
    #[arg(long, value_parser = parse_time, conflicts_with = "evals")]
    time: Option<Duration>,
    /// Stop after this many executions instead; the run then repeats byte for byte
    #[arg(long, value_name = "N")]
    evals: Option<u64>,
    /// How many searches to run at once [default: the cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Chooses among the random runs
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// With --goal worst-case: the most elements in a buffer, or calls in a sequence
    #[arg(long, default_value_t = MAX_SIZE, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    max_size: u16,
    /// Switch off one part of the solver, to measure what it gives
    #[arg(long, value_name = "PART")]
    without: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Solver,
    Proofs,
    Independence,
    Caching,
    Incremental,
    LocalSearch,
}

/// Offers names to completions and help, but leaves it to the parser what is accepted.
#[derive(Clone)]
pub struct Suggesting<P>(pub Vec<&'static str>, pub P);

impl<P: TypedValueParser> TypedValueParser for Suggesting<P> {
    type Value = P::Value;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, text: &OsStr) -> Result<P::Value, clap::Error> {
        self.1.parse_ref(command, arg, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(PossibleValue::new)))
    }
}

pub fn strategy_parser() -> impl TypedValueParser<Value = String> {
    Suggesting(strategy_names().collect(), parse_strategy)
}

pub fn strategy_help(purpose: &str) -> String {
    let names = strategy_names().collect::<Vec<_>>().join(", ");
    format!("{purpose}: {names}; with parameters, as in ga:selection=roulette,crossover=uniform")
}

/// One search by this strategy, with nothing switched off.
pub fn single_plan(strategy: &str, budget: Budget, seed: u64) -> Plan {
    let (jobs, without) = (Some(NonZeroUsize::MIN), Vec::new());
    let args = PlanArgs {
        strategy: strategy.into(),
        time: None,
        evals: None,
        jobs,
        seed,
        max_size: MAX_SIZE,
        without,
    };
    Plan { budget, ..args.plan(1) }
}

impl PlanArgs {
    /// For a run on so many files.
    pub fn plan(&self, subjects: usize) -> Plan {
        let with = |part| !self.without.contains(&part);
        let reasons = matches!(&*self.strategy, "auto" | "symbolic");
        Plan {
            strategy: self.strategy.clone(),
            budget: match self.evals {
                Some(count) => Budget::Executions(count),
                None => Budget::Time(self.time.unwrap_or(TIME_FOR_A_FILE * subjects as u32)),
            },
            // With --evals the result must not depend on the machine.
            jobs: match self.jobs {
                Some(jobs) => jobs.get(),
                None if self.evals.is_some() => 1,
                None => std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            },
            seed: self.seed,
            max_size: self.max_size.into(),
            solve: reasons && with(Part::Solver),
            prove: reasons && with(Part::Proofs),
            solver: casewright_symbolic::Options {
                independence: with(Part::Independence),
                caching: with(Part::Caching),
                incremental: with(Part::Incremental),
                local_search: with(Part::LocalSearch),
            },
        }
    }
}
