//! `casewright explain`: why a test fails, another input that fails alike, and where results jump.
//!
//! Each job runs whole inside one sandboxed worker, on a `lab`.

mod input;
mod jumps;
mod lab;
mod neighbours;
mod report;
mod stand_in;
mod suspects;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use casewright_executor::{Heard, Image, next_message};
use casewright_generate::{Compiled, terminal};
use casewright_model::{Effort, FaultKind, GoalKind, Test};
use casewright_store::Names;
use casewright_symbolic::Concolic;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::subject::{self, ReadingArgs};
use input::Input;
use lab::{Lab, Outcome};

/// Every job is bounded by its cost, so a worker that takes this long is stuck.
const PATIENCE: Duration = Duration::from_secs(600);
const SOLVER_EFFORT: Effort = Effort { work: 2_000, time: None };

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("of_file").args(["input", "sensitivity"]))]
pub struct Args {
    /// A finding's id or its reproducer; with --input or --sensitivity, a C file
    #[arg(value_name = "FINDING")]
    subject: String,
    /// The folder that `gen` wrote the finding to
    #[arg(short, long, default_value = "casewright", value_name = "DIR", conflicts_with = "of_file")]
    output: PathBuf,
    /// Explain this input of your own: raw bytes for one function, or calls in a .json or .jsonl file
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Save an input that takes the same path, and shares as little as it can, as this new file
    #[arg(long, value_name = "FILE", requires = "input")]
    stand_in: Option<PathBuf>,
    /// Look for inputs where the smallest change moves a numeric result far
    #[arg(long)]
    sensitivity: bool,
    /// The function that takes the raw input, or whose sensitivity is wanted
    #[arg(short, long = "function", value_name = "NAME", requires = "of_file")]
    functions: Vec<String>,
    /// Chooses among the random runs
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn run(args: Args) -> ExitCode {
    let done = match &args.input {
        Some(path) => own_input(&args, path),
        None if args.sensitivity => sensitivity(&args),
        None => finding(&args),
    };
    done.map_or_else(
        |error| {
            terminal::complain(&format!("{error:#}"));
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}

fn in_sandbox<T: Serialize + DeserializeOwned>(
    compiled: &Compiled,
    seed: u64,
    job: impl FnOnce(&mut Lab) -> T,
) -> Result<T> {
    let (unit, program) = (&*compiled.unit, &compiled.built.program);
    let mut workers = [Image::link(unit, &compiled.built)?.spawn(unit, program, |machine, link| {
        // If the parent has gone, nobody wants the answer.
        let _ = link.send(&job(&mut Lab::new(unit, program, machine, seed)));
    })?];
    match next_message(&mut workers, PATIENCE) {
        Heard::Message(_, answer) => Ok(answer),
        Heard::Died(_, cause) => {
            bail!("the code under test ended the process that runs it: {cause}")
        }
        Heard::Nothing => bail!("the code under test stopped answering"),
    }
}

fn compile(args: &Args) -> Result<Compiled> {
    let (files, options) =
        (args.reading.files(Path::new(&args.subject))?, args.reading.options(args.functions.clone())?);
    Compiled::new(subject::read(&files, &options)?, &[GoalKind::Branch])
}

/// Prints why the test fails, and says whether it does.
fn explain(compiled: &Compiled, test: &Test, kind: Option<FaultKind>, seed: u64) -> Result<bool> {
    let explanation = in_sandbox(compiled, seed, |lab| neighbours::explore(lab, test.clone(), kind))?;
    explanation.iter().for_each(|explanation| terminal::print(&report::explanation(compiled, explanation)));
    Ok(explanation.is_some())
}

fn finding(args: &Args) -> Result<()> {
    let is_source = args.subject.ends_with(".c") && !args.subject.contains("findings/");
    let hint = if is_source { "; a C file needs --input or --sensitivity" } else { "" };
    let (suite, finding) = casewright_store::find_finding(&args.output, &args.subject)
        .map_err(|error| anyhow::anyhow!("{error:#}{hint}"))?;
    let analysis = subject::read(&suite.recipe.files(&args.output)?, &suite.recipe.options(&args.output)?)?;
    let compiled = Compiled::new(analysis, &[GoalKind::Branch])?;
    let test = Names::of(&compiled.unit)
        .test(&finding.script)
        .with_context(|| format!("{} no longer fits the code", finding.id))?;
    if !explain(&compiled, &test, Some(finding.kind), args.seed)? {
        terminal::print(&format!("{} no longer fails; run `casewright gen` again to drop it", finding.id));
    }
    Ok(())
}

fn own_input(args: &Args, path: &Path) -> Result<()> {
    let compiled = compile(args)?;
    let (unit, built) = (&*compiled.unit, &compiled.built);
    let input = Input::read(path, unit)?;
    if !explain(&compiled, &input.test, None, args.seed)? {
        terminal::print("The input runs without a fault, so there are no lines to rank.");
    }
    let (original, outcome) = in_sandbox(&compiled, args.seed, |lab| {
        let mut test = input.test.clone();
        let outcome = lab.first_run(&mut test, None);
        (test, outcome)
    })?;
    ensure!(outcome != Outcome::Unclear, "the input cannot be followed to its end");
    // Values that must change together, such as a checksum and its data, are left to the solver.
    let mut test = in_sandbox(&compiled, args.seed, |lab| stand_in::make(lab, &original, None))?;
    if let Some(guess) =
        Concolic::new(unit, &built.program, &built.ir)?.away_from(&test, &original, SOLVER_EFFORT)
    {
        test = in_sandbox(&compiled, args.seed, |lab| stand_in::make(lab, &original, Some([test, guess])))?;
    }
    terminal::print(&report::stand_in(&compiled, &original, &test));
    args.stand_in.iter().try_for_each(|path| input.save_like(path, unit, &test))
}

fn sensitivity(args: &Args) -> Result<()> {
    let compiled = compile(args)?;
    ensure!(
        compiled.unit.entries().next().is_some(),
        "{} has no function that a test can call",
        args.subject
    );
    for function in compiled.unit.entries() {
        let found = in_sandbox(&compiled, args.seed, |lab| jumps::find(lab, function))?;
        terminal::print(&report::jumps(&compiled, function, &found));
    }
    Ok(())
}
