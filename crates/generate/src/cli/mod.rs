//! The command line of `gen`.

pub(crate) mod gates;
pub(crate) mod goals;
pub mod inputs;
pub(crate) mod plan;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use casewright_emit::Framework;
use casewright_frontend::compile_commands;
use casewright_report::GoalEntry;
use casewright_store::{GoalKey, Justifications};

use crate::cli::inputs::InputArgs;
use crate::covered::Covered;
use crate::index::Index;
use crate::project::Project;
use crate::schedule::{self, Outcome};
use crate::seeds::Corpus;
use crate::settings::Settings;
use crate::shard::{Database, Manifest, Shard};
use crate::{pipeline, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The file under test, then files to link with it; with -p, the project's files to test
    #[arg(value_name = "FILE.c", required_unless_present = "project")]
    files: Vec<PathBuf>,
    /// Take files and flags from compile_commands.json, or from the folder that holds it
    #[arg(short, long, value_name = "PATH")]
    project: Option<PathBuf>,
    #[command(flatten)]
    inputs: InputArgs,
    #[command(flatten)]
    goals: goals::GoalArgs,
    #[command(flatten)]
    plan: plan::PlanArgs,
    /// Where the tests and reports go
    #[arg(short, long, default_value = "casewright", value_name = "DIR")]
    output: PathBuf,
    /// What runs the tests
    #[arg(long, default_value = "plain")]
    #[arg(value_parser = plan::Suggesting(Framework::NAMES.map(|(name, _)| name).to_vec(), str::parse::<Framework>))]
    framework: Framework,
    /// Print this function's symbolic execution tree, and write nothing
    #[arg(long, value_name = "FUNCTION", conflicts_with_all = ["project", "functions"])]
    tree: Option<String>,
    /// Record results that have changed since the suite was written
    #[arg(long)]
    accept: bool,
    /// Start from nothing, and replace the suite that is there
    #[arg(long, conflicts_with = "accept")]
    fresh: bool,
    /// Add only what your own tests miss, given their coverage as lcov or llvm-cov JSON
    #[arg(long, value_name = "FILE")]
    covered: Vec<PathBuf>,
    /// Start the search from a fuzzer's corpus, or from recorded calls in a .jsonl file
    #[arg(long, value_name = "PATH")]
    seeds: Vec<PathBuf>,
    /// Do only this share of the files and functions; `merge` joins the shares
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    gates: gates::Gates,
    /// The compiler's flags for the files
    #[arg(last = true, value_name = "CFLAGS")]
    flags: Vec<String>,
}

pub fn run(args: Args) -> ExitCode {
    exit(generate(&args))
}

pub(crate) fn exit(status: Result<i32>) -> ExitCode {
    let status = status.unwrap_or_else(|error| {
        eprintln!("casewright: {error:#}");
        2
    });
    let _ = std::io::stdout().flush();
    // LLVM may still be optimising on a thread, and must not have its globals destroyed under it.
    signal_hook::low_level::exit(status)
}

fn generate(args: &Args) -> Result<i32> {
    let (folder, shard) = (&args.output, args.shard.filter(|_| args.tree.is_none()));
    // Before anything can fail, so that `merge` does not take an earlier run for this one.
    shard.iter().try_for_each(|_| Manifest::remove(folder))?;
    let (mut settings, mut database) = (settings(args)?, None);
    let mut project = match &args.project {
        Some(path) => {
            let listed = compile_commands(path)?;
            database = shard.map(|_| Database::new(path, &listed)).transpose()?;
            Project::from_database(path, listed, &args.files, &args.flags, &Index::read(folder))?
        }
        None => Project::scan(&args.files, &args.flags, !folder.join("suites").exists())?,
    };
    if let Some(function) = &args.tree {
        terminal::print(&pipeline::tree(
            project.analyse(&settings.frontend)?,
            function,
            &settings,
            &args.plan.plan(1),
        )?);
        return Ok(0);
    }
    project.check_names(&settings.frontend.hints)?;
    let share = shard.map(|shard| (shard, project.narrow(shard)));
    let jobs = project.jobs();
    settings.asked = settings.search(&args.plan.plan(jobs.len()), jobs.len(), args.shard);

    terminal::catch_interrupts()?;
    let outcomes = schedule::run(&jobs, &settings, |files| args.plan.plan(files))?;
    if share.is_none() && !settings.justifications.text().is_empty() {
        note_misfits(&settings.justifications, folder)?;
    }
    if outcomes.iter().all(|&outcome| outcome == Outcome::Unchanged) {
        terminal::print(
            "nothing to do; to search further, give a larger budget, or another --seed or --strategy",
        );
    }
    if !outcomes.contains(&Outcome::Changed) {
        project.write_index(folder)?;
    }
    if let Some((shard, shared)) = share {
        let mut manifest = Manifest::new(shard, &shared, database, &settings, project.unreadable.clone());
        for (job, &outcome) in jobs.iter().zip(&outcomes) {
            manifest.add(job, outcome, &settings)?;
        }
        manifest.write(folder)?;
    }
    match status(&outcomes) {
        _ if !project.unreadable.is_empty() => Ok(2),
        0 => args.gates.status(folder),
        failure => Ok(failure),
    }
}

/// Names the justifications that fit no goal in the whole folder.
fn note_misfits(justifications: &Justifications, folder: &Path) -> Result<()> {
    let report = casewright_report::read(folder)?;
    let keys = |goals: &[GoalEntry]| {
        GoalKey::of_all(goals.iter().map(|goal| (&*goal.function, goal.kind, &*goal.text, goal.outcome)))
    };
    let suites = report.goals.chunk_by(|one, other| one.suite == other.suite);
    let suites: Vec<_> = suites.map(|goals| (&*goals[0].suite, keys(goals))).collect();
    for warning in justifications.misfits(&suites) {
        terminal::print(&format!("note: {warning}"));
    }
    Ok(())
}

pub(crate) fn status(outcomes: &[Outcome]) -> i32 {
    match outcomes.iter().max() {
        Some(Outcome::Failed) => 2,
        Some(Outcome::Changed) => 1,
        _ => 0,
    }
}

fn settings(args: &Args) -> Result<Settings> {
    let mut frontend = args.inputs.options()?;
    frontend.functions.extend(args.tree.clone());
    let output = casewright_emit::Options { folder: args.output.clone(), framework: args.framework };
    let hints = args.inputs.hints_path().map(Into::into);
    Ok(Settings {
        covered: Covered::read(&args.covered)?,
        corpus: Corpus::read(&args.seeds)?,
        accept: args.accept,
        fresh: args.fresh,
        ..Settings::new(frontend, hints, args.goals.kinds(), output)?
    })
}
