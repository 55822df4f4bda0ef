//! `casewright compare`: several strategies over several seeds, on one compiled file.

mod charts;
mod experiment;
mod graph;
mod page;
mod statistics;
mod tables;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use casewright_files::{STAMP, check_replaceable, parse_time, write_generated};
use casewright_model::GoalKind;
use casewright_search::strategy_names;

use self::experiment::{Design, Experiment};
use crate::cli::goals::GoalArgs;
use crate::cli::inputs::InputArgs;
use crate::cli::plan::{strategy_help, strategy_parser};
use crate::project::Project;
use crate::settings::Budget;
use crate::{Compiled, terminal};

/// What the others are measured against, unless the user names another strategy first.
const BASELINE: &str = "random";

/// Each file with what makes its text.
type Output = (&'static str, fn(&Experiment) -> String);
const OUTPUTS: [Output; 6] = [
    ("compare.html", page::page),
    ("coverage.svg", |experiment| stamped(&charts::coverage(experiment))),
    ("flow.svg", |experiment| stamped(&graph::control_flow(experiment))),
    ("summary.csv", tables::summary_csv),
    ("runs.csv", tables::runs_csv),
    ("curves.csv", tables::curves_csv),
];

#[derive(clap::Args)]
#[command(mut_arg("goals", |goals| goals.default_values(["branch"])))]
pub struct Args {
    /// The file under test, then files to link with it
    #[arg(value_name = "FILE.c", required = true)]
    files: Vec<PathBuf>,
    #[arg(long = "strategy", value_name = "STRATEGY", value_parser = strategy_parser(), hide_possible_values = true)]
    #[arg(help = strategy_help("One to compare, the first being the baseline [default: all]"))]
    strategies: Vec<String>,
    /// How many seeds each strategy gets
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    runs: u16,
    /// The most tests that one run may execute
    #[arg(long, default_value_t = 50_000, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    evals: u64,
    /// Give each run this much time instead
    #[arg(long, value_parser = parse_time, conflicts_with = "evals")]
    time: Option<Duration>,
    /// The first run's seed; the others count up from it
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// How many runs to make at once; more than one blurs their times
    #[arg(short, long, default_value = "1", value_name = "N")]
    jobs: NonZeroUsize,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    goals: GoalArgs,
    /// Where the page, the charts and the tables go
    #[arg(short, long, default_value = "casewright/compare", value_name = "DIR")]
    output: PathBuf,
    /// The compiler's flags for the files
    #[arg(last = true, value_name = "CFLAGS")]
    flags: Vec<String>,
}

pub fn run(args: Args) -> ExitCode {
    match compare(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::complain(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn compare(args: &Args) -> Result<()> {
    OUTPUTS.iter().try_for_each(|(name, _)| check_replaceable(&args.output.join(name)))?;
    let goals = args.goals.kinds();
    let is_searched_apart = |goal: &GoalKind| matches!(goal, GoalKind::Mutant | GoalKind::WorstCase);
    ensure!(
        !goals.iter().any(is_searched_apart),
        "mutants and worst cases are sought in the same way whatever the strategy"
    );
    let options = args.inputs.options()?;
    let (project, subject) = (Project::from_files(&args.files, &args.flags)?, args.files[0].display());
    let compiled = Compiled::new(project.analyse(&options)?, &goals)?;
    ensure!(compiled.unit.entries().next().is_some(), "{subject} has no function that a test can call");
    ensure!(
        !compiled.built.program.goals.is_empty(),
        "{subject} has no goals, so there is nothing to compare"
    );
    let design = Design {
        subject: subject.to_string(),
        strategies: strategies(&args.strategies),
        seeds: (0..args.runs).map(|run| args.seed.wrapping_add(run.into())).collect(),
        budget: args.time.map_or(Budget::Executions(args.evals), Budget::Time),
    };
    let experiment = Experiment::run(&compiled, design, args.jobs.get())?;
    for (name, text) in OUTPUTS {
        write_generated(&args.output.join(name), &text(&experiment))?;
    }
    let page = args.output.join(OUTPUTS[0].0);
    terminal::print(&format!("{}wrote {}", tables::for_terminal(&experiment), page.display()));
    Ok(())
}

/// Those that were named, each once; or else all.
fn strategies(named: &[String]) -> Vec<String> {
    let mut all: Vec<String> = strategy_names().map(String::from).collect();
    all.sort_by_key(|name| name != BASELINE);
    let chosen = if named.is_empty() { &all } else { named };
    chosen
        .iter()
        .enumerate()
        .filter(|&(at, name)| !chosen[..at].contains(name))
        .map(|(_, name)| name.clone())
        .collect()
}

fn stamped(svg: &str) -> String {
    format!("<!-- {STAMP} -->\n{svg}")
}
