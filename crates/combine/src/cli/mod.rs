//! `casewright combine`, and the same under the name `pict`.

mod inspect;
mod options;
mod output;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use casewright_files::counted;
use clap::{CommandFactory, Parser};
use fastrand::Rng;
use signal_hook::consts::SIGINT;

use crate::failure::{Failure, Result, Status};
use crate::model::Row;
use crate::read::read_model;
use crate::read::table::{Blank, Table};
use crate::suite::{Allowance, Effort, Plan, Suite};
use options::{Options, PICT_FLAGS};
use output::Format;

/// A few seconds, which only models with tens of millions of combinations reach.
const MOST_DEFAULT_WORK: u64 = 4_000_000_000;
const MOST_WARNINGS: usize = 50;
const MOST_GITHUB_JOBS: usize = 256;

// Parsed here and not by the caller, since PICT's flags mix with ours and bad usage has PICT's status.
#[derive(clap::Args)]
#[command(disable_help_flag = true, override_help = Options::command().render_help())]
pub struct Args {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    words: Vec<OsString>,
}

/// The options behind [`Args`], for manual pages and completions.
pub fn definition() -> clap::Command {
    Options::command()
}

pub fn run(args: Args) -> ExitCode {
    let (flags, words) = options::partition(args.words);
    if words.is_empty() || words.iter().any(|word| word == "/?") {
        let _ = Options::command().print_help();
        return ExitCode::from(Status::Usage as u8);
    }
    match Options::try_parse_from(words) {
        Ok(options) => execute(options, &flags),
        Err(error) => {
            let _ = error.print();
            ExitCode::from(if error.use_stderr() { Status::Usage as u8 } else { 0 })
        }
    }
}

pub fn run_as_pict(words: Vec<OsString>) -> ExitCode {
    let asks_for_help = words.iter().any(|word| word == "/?" || word == "-?" || word == "--help");
    let Some((model, flags)) = words.split_first().filter(|_| !asks_for_help) else {
        let _ = writeln!(io::stdout(), "Usage: pict MODEL [flags]\n\n{PICT_FLAGS}");
        return ExitCode::from(Status::Usage as u8);
    };
    let mut options = Options { model: model.into(), ..Options::default() };
    options.pict.dialect.as_pict = true;
    execute(options, flags)
}

fn execute(mut options: Options, flags: &[OsString]) -> ExitCode {
    let outcome = options.apply_pict_flags(flags).and_then(|()| {
        let mut job = Job { options, started: Instant::now(), warnings: Vec::new() };
        let outcome = job.run();
        job.show_warnings();
        outcome
    });
    outcome.unwrap_or_else(|Failure { status, message }| {
        tell(&format!("error: {message}"));
        ExitCode::from(status as u8)
    })
}

fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}

/// A reader that has gone away is no error.
fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Status::Output.because(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

struct Job {
    options: Options,
    started: Instant,
    warnings: Vec<String>,
}

impl Job {
    fn run(&mut self) -> Result<ExitCode> {
        let model = read_model(&self.options.model, self.options.pict.dialect, &mut self.warnings)?;
        let mut plan = Plan::new(&model, self.options.strength)?;
        if let Some(path) = self.options.verify.clone() {
            return self.verify(&mut plan, &path);
        } else if let Some(path) = self.options.locate.clone() {
            self.locate(&mut plan, &path)?;
        } else if let Some(cells) = &self.options.explain {
            inspect::explain(&mut plan, cells)?;
        } else {
            self.generate(&mut plan)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn generate(&mut self, plan: &mut Plan) -> Result<()> {
        let seeds = self.read_seeds(plan)?;
        self.warn_of_dead_values(plan);
        self.show_warnings();
        let mut effort = self.effort();
        let Suite { rows, lower_bound } = plan.generate(&seeds, &mut effort)?;
        let (count, pict) = (rows.len(), &self.options.pict);
        if pict.statistics {
            let seconds = self.started.elapsed().as_secs();
            print(|out| {
                writeln!(out, "Combinations:   {}", plan.combinations())?;
                if pict.approximate {
                    writeln!(out, "Covered:        {} (100%)", plan.combinations())?;
                }
                writeln!(out, "Generated tests:{count}")?;
                writeln!(
                    out,
                    "Generation time:{}:{:02}:{:02}",
                    seconds / 3600,
                    seconds / 60 % 60,
                    seconds % 60
                )
            })?;
        } else {
            self.print_rows(plan, rows)?;
        }
        if self.options.format == Some(Format::Github) && count > MOST_GITHUB_JOBS {
            self.warnings.push(format!(
                "GitHub runs at most {MOST_GITHUB_JOBS} jobs of a matrix, and this has {count}"
            ));
        }
        if effort.interrupt.load(Ordering::Relaxed) {
            tell(&format!("interrupted: these {} are a complete suite", counted(count, "row")));
        } else if lower_bound == Some(count) && !self.options.pict.dialect.as_pict {
            let which = if seeds.is_empty() { "" } else { " that keeps the given rows" };
            tell(&format!("{}, proved optimal: no suite{which} has fewer", counted(count, "row")));
        }
        Ok(())
    }

    fn read_seeds(&mut self, plan: &mut Plan) -> Result<Vec<Row>> {
        let (model, dialect, warnings) = (plan.model, self.options.pict.dialect, &mut self.warnings);
        let (mut rows, mut seeds) = (Vec::new(), model.seeds.clone());
        if let Some(path) = &self.options.extend {
            let old =
                Table::read(path, model, dialect, warnings)?.partial_rows(model, Blank::Value, warnings);
            rows = plan.admit_old_rows(old, warnings);
        }
        if let Some(path) = &self.options.pict.seeding {
            seeds.extend(Table::read(path, model, dialect, warnings)?.partial_rows(
                model,
                Blank::Free,
                warnings,
            ));
        }
        let mut seeds = plan.admit_seeds(seeds, warnings);
        seeds.retain(|seed| !rows.contains(seed));
        rows.extend(seeds);
        Ok(rows)
    }

    fn warn_of_dead_values(&mut self, plan: &mut Plan) {
        const MOST_NAMED: usize = 20;
        let dead = plan.dead_values();
        if !dead.is_empty() {
            let (named, others) = dead.split_at(dead.len().min(MOST_NAMED));
            let others =
                if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
            let named = plan.model.describe(named);
            self.warnings
                .push(format!("no valid row holds {named}{others}; `casewright combine --explain` says why"));
        }
    }

    fn effort(&self) -> Effort {
        let Options { time, jobs, seed, ref pict, .. } = self.options;
        // Only a search by the clock answers Ctrl-C with a suite: other output must never vary.
        let interrupt = Arc::new(AtomicBool::new(false));
        if time.is_some() {
            let _ = signal_hook::flag::register_conditional_default(SIGINT, interrupt.clone());
            let _ = signal_hook::flag::register(SIGINT, interrupt.clone());
        }
        if pict.shows_seed {
            tell(&format!("Used seed: {}", seed.unwrap_or(0)));
        }
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let allowance = time.map_or(Allowance::Work(MOST_DEFAULT_WORK), |time| Allowance::Time {
            deadline: self.started + time,
            threads: jobs.map_or_else(cores, usize::from),
        });
        Effort { allowance, interrupt, rng: Rng::with_seed(seed.unwrap_or(0)) }
    }

    fn print_rows(&self, plan: &mut Plan, mut rows: Vec<Row>) -> Result<()> {
        rows.iter_mut().for_each(|row| plan.settle_results(row));
        print(|out| output::write_rows(out, plan.model, &rows, self.options.format.unwrap_or(Format::Tsv)))
    }

    fn show_warnings(&mut self) {
        let warnings = std::mem::take(&mut self.warnings);
        warnings.iter().take(MOST_WARNINGS).for_each(|warning| tell(&format!("warning: {warning}")));
        if warnings.len() > MOST_WARNINGS {
            tell(&format!("warning: and {} more", warnings.len() - MOST_WARNINGS));
        }
    }
}
