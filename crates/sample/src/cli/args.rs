//! The options of `casewright sample`.

use std::path::PathBuf;
use std::time::Duration;

use casewright_files::parse_time;
use clap::ArgGroup;

use crate::domain::MOST_AXES;
use crate::evaluate::Pattern;
use crate::run::Channel;
use crate::table::Format;
use crate::{Edges, Method, Recall, Recipe};

const TUNING: &str = "Tuning a method";
const RUNNING: &str = "Running a program";
const EVALUATING: &str = "Measuring methods";

#[derive(clap::Args)]
#[command(group(ArgGroup::new("domain").required(true).args(["spec", "dim"])), group(ArgGroup::new("recall")))]
pub struct Args {
    /// A file of lines such as `speed: float 0 .. 120` and `require speed > 2 * gear`
    pub(super) spec: Option<PathBuf>,
    /// Sample the unit cube of D dimensions instead
    #[arg(long, value_name = "D", value_parser = count(1, MOST_AXES))]
    pub(super) dim: Option<usize>,
    /// How many inputs to make or run [default: no end]; with --evaluate, the suite's size [default: 1/rate]
    #[arg(short = 'n', long, value_name = "N", value_parser = count(0, 1 << 53))]
    pub(super) count: Option<usize>,
    /// How inputs are chosen [default: auto]; --evaluate takes several, with commas
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    pub(super) method: Vec<Method>,
    /// The same seed gives the same inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub(super) seed: u64,
    /// The form of the results [default: csv for inputs, plain text otherwise]
    #[arg(long, ignore_case = true)]
    pub(super) format: Option<Format>,
    /// Go on from the tests in this CSV file, JSON lines file or log
    #[arg(long = "continue", value_name = "FILE")]
    pub(super) earlier: Option<PathBuf>,
    /// Draw the inputs and failures, or the measures, as SVG
    #[arg(long, value_name = "FILE")]
    pub(super) plot: Option<PathBuf>,

    /// The size of fscs's candidate set [default: 10]
    #[arg(long, value_name = "K", value_parser = count(1, 1000), help_heading = TUNING)]
    candidates: Option<usize>,
    /// Measure plain distances, as the textbook does, not round the faces
    #[arg(long, help_heading = TUNING)]
    no_wrap: bool,
    /// Work in one of M equal parts of the domain, and copy each test to the others
    #[arg(long, value_name = "M", value_parser = count(1, 1 << 16), help_heading = TUNING)]
    mirror: Option<usize>,
    /// Compare candidates with the latest N tests only
    #[arg(long, value_name = "N", value_parser = count(1, 1 << 31), group = "recall", help_heading = TUNING)]
    forget: Option<usize>,
    /// Compare candidates with the nearest of K clusters of tests only
    #[arg(long, value_name = "K", value_parser = count(1, 1 << 31), group = "recall", help_heading = TUNING)]
    clusters: Option<usize>,
    /// Compare candidates with every test, not through the spatial index
    #[arg(long, group = "recall", help_heading = TUNING)]
    no_index: bool,

    /// Run this on each input until it exits with an error, dies or times out; {NAME} is a value
    #[arg(long, value_name = "COMMAND", help_heading = RUNNING)]
    pub(super) run: Option<String>,
    /// How the program gets the values
    #[arg(long, default_value = "args", requires = "run", help_heading = RUNNING)]
    pub(super) input: Channel,
    /// Tests to run at once
    #[arg(long, short, value_name = "N", default_value = "1", value_parser = count(1, 256), requires = "run", help_heading = RUNNING)]
    pub(super) jobs: usize,
    /// The time limit of one test
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = limit, requires = "run", help_heading = RUNNING)]
    pub(super) timeout: Duration,
    /// Start no further test of the search after this long
    #[arg(long, value_parser = limit, requires = "run", help_heading = RUNNING)]
    pub(super) time: Option<Duration>,
    /// The most runs for shrinking a failure, and again for mapping it
    #[arg(long, value_name = "N", default_value_t = 150, requires = "run", help_heading = RUNNING)]
    pub(super) probes: usize,
    /// Leave the named method for a cheaper one when a test costs more to make than to run, as auto does
    #[arg(long, requires = "run", help_heading = RUNNING)]
    pub(super) adapt: bool,
    /// Append each result to this file, and resume an interrupted run from it
    #[arg(long, value_name = "FILE", default_value = "casewright-sample.jsonl", requires = "run", help_heading = RUNNING)]
    pub(super) log: PathBuf,
    /// Do not resume
    #[arg(long, requires = "run", help_heading = RUNNING)]
    pub(super) fresh: bool,
    /// Exit with status 1 if a test fails
    #[arg(long, requires = "run", help_heading = RUNNING)]
    pub(super) check: bool,

    /// Measure methods on simulated failure regions in the unit cube
    #[arg(long, conflicts_with_all = ["spec", "run", "earlier"], help_heading = EVALUATING)]
    pub(super) evaluate: bool,
    /// The share of inputs that fail
    #[arg(long, default_value = "0.001", value_parser = rate, requires = "evaluate", help_heading = EVALUATING)]
    pub(super) rate: f64,
    /// The shapes of failure region, with commas [default: all]
    #[arg(long, value_delimiter = ',', ignore_case = true, requires = "evaluate", help_heading = EVALUATING)]
    pub(super) pattern: Vec<Pattern>,
    /// Sequences for each method
    #[arg(long, value_name = "N", default_value = "50", value_parser = count(2, 10_000), requires = "evaluate", help_heading = EVALUATING)]
    pub(super) runs: usize,
    /// Regions of each pattern for each sequence
    #[arg(long, value_name = "N", default_value = "200", value_parser = count(1, 10_000), requires = "evaluate", help_heading = EVALUATING)]
    pub(super) regions: usize,
    /// What running a test takes, for the time to the first failure
    #[arg(long, value_name = "TIME", default_value = "1ms", value_parser = parse_time, requires = "evaluate", help_heading = EVALUATING)]
    pub(super) test_cost: Duration,
}

/// Takes 1000, 1_000 and 1e3 alike.
fn count(least: usize, most: usize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        let number = text.replace('_', "").parse::<f64>().ok();
        let whole = number.filter(|n| n.fract() == 0.0 && (least as f64..=most as f64).contains(n));
        whole.map(|n| n as usize).ok_or(format!("expected a whole number from {least} to {most}"))
    }
}

fn limit(text: &str) -> Result<Duration, String> {
    Some(parse_time(text)?).filter(|limit| !limit.is_zero()).ok_or("the time must be more than zero".into())
}

fn rate(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|rate| (1e-7..=0.5).contains(rate))
        .ok_or("expected a number from 1e-7 to 0.5".into())
}

impl Args {
    /// The number of tests that `--evaluate` takes for a suite.
    pub(super) fn suite(&self) -> usize {
        self.count.unwrap_or((1.0 / self.rate).round() as usize)
    }

    /// Refuses an option that none of the methods would heed.
    pub(super) fn recipes(&self) -> Result<Vec<Recipe>, String> {
        let methods = match (&self.method[..], self.evaluate) {
            ([], true) => &[Method::Random, Method::Sobol, Method::Fscs, Method::Auto][..],
            ([], false) => &[Method::Auto],
            ([_, _, ..], false) => return Err("only --evaluate takes several methods".into()),
            (methods, _) => methods,
        };
        let reduced = self.forget.map(Recall::Latest).or(self.clusters.map(Recall::Clustered));
        let recall = reduced.or(self.no_index.then_some(Recall::Scanned));
        if recall.is_some() && !methods.iter().any(|method| method.compares()) {
            return Err("--forget, --clusters and --no-index need --method fscs or rrt".into());
        }
        if self.no_wrap && !methods.iter().any(|method| method.can_wrap()) {
            return Err("--no-wrap needs --method fscs, rrt or evolutionary".into());
        }
        if self.candidates.is_some() && !methods.contains(&Method::Fscs) {
            return Err("--candidates needs --method fscs".into());
        }
        let recipe = |usual: Recipe| Recipe {
            candidates: self.candidates.unwrap_or(usual.candidates),
            edges: if self.no_wrap { Edges::Walls } else { usual.edges },
            recall: recall.unwrap_or(usual.recall),
            mirrors: self.mirror.map_or(usual.mirrors, |parts| parts as u64),
            ..usual
        };
        Ok(methods.iter().map(|&method| recipe(Recipe::new(method))).collect())
    }
}
