//! The command line of `gen`.

mod goals;
mod plan;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use casewright_emit::Framework;
use casewright_frontend::Hints;
use casewright_report::{Kind, Tally};

pub use self::plan::parse_time;
use crate::project::Project;
use crate::settings::Settings;
use crate::{pipeline, terminal};

const HINTS: &str = "casewright.toml";

#[derive(clap::Args)]
pub struct Args {
    /// The file under test, then files to link with it; with -p, the project's files to test
    #[arg(value_name = "FILE.c", required_unless_present = "project")]
    files: Vec<PathBuf>,
    /// Take files and flags from compile_commands.json, or from the folder that holds it
    #[arg(short, long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// Test only this function and what it calls
    #[arg(short, long = "function", value_name = "NAME")]
    functions: Vec<String>,
    #[command(flatten)]
    goals: goals::GoalArgs,
    #[command(flatten)]
    plan: plan::PlanArgs,
    /// Where the tests and reports go
    #[arg(short, long, default_value = "casewright", value_name = "DIR")]
    output: PathBuf,
    /// plain, unity, cmocka or gtest
    #[arg(long, default_value = "plain")]
    framework: Framework,
    /// Replace this function by a stub, although it is defined
    #[arg(long = "stub", value_name = "NAME")]
    stubs: Vec<String>,
    /// Also fill private state by hand and call statics, for goals that nothing else reaches
    #[arg(long)]
    force_state: bool,
    /// Read hints from this file [default: casewright.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    hints: Option<PathBuf>,
    /// Print this function's symbolic execution tree, and write nothing
    #[arg(long, value_name = "FUNCTION", conflicts_with_all = ["project", "functions"])]
    tree: Option<String>,
    /// Exit with 1 if less than this percentage of the feasible branch outcomes is covered
    #[arg(long, value_name = "PERCENT")]
    fail_under: Option<f64>,
    /// Exit with 1 if there is a finding
    #[arg(long)]
    fail_on_findings: bool,
    /// The compiler's flags for the files
    #[arg(last = true, value_name = "CFLAGS")]
    flags: Vec<String>,
}

pub fn run(args: Args) -> ExitCode {
    let status = generate(&args).unwrap_or_else(|error| {
        eprintln!("casewright: {error:#}");
        2
    });
    let _ = std::io::stdout().flush();
    // LLVM may still be optimising on a thread, and must not have its globals destroyed under it.
    signal_hook::low_level::exit(status)
}

fn generate(args: &Args) -> Result<i32> {
    let project = match &args.project {
        Some(database) => Project::from_database(database, &args.files, &args.flags)?,
        None => Project::from_files(&args.files, &args.flags)?,
    };
    let settings = settings(args, project.subject_count())?;
    if let Some(function) = &args.tree {
        terminal::print(&pipeline::tree(&project.files_of(0), function, &settings)?);
        return Ok(0);
    }
    casewright_report::check_folder(&args.output)?;
    terminal::catch_interrupts()?;
    if !project.generate(&settings)? {
        return Ok(2);
    }
    gates(args).map(i32::from)
}

fn settings(args: &Args, subjects: usize) -> Result<Settings> {
    let usual = Some(Path::new(HINTS)).filter(|path| path.exists());
    let hints = args.hints.as_deref().or(usual).map(Hints::read).transpose()?.unwrap_or_default();
    Ok(Settings {
        frontend: casewright_frontend::Options {
            functions: args.tree.iter().chain(&args.functions).cloned().collect(),
            stubs: args.stubs.clone(),
            force_state: args.force_state,
            hints,
        },
        goals: args.goals.kinds(),
        plan: args.plan.plan(subjects),
        output: casewright_emit::Options { folder: args.output.clone(), framework: args.framework },
    })
}

/// Whether a gate failed. Gates judge the whole folder.
fn gates(args: &Args) -> Result<bool> {
    if args.fail_under.is_none() && !args.fail_on_findings {
        return Ok(false);
    }
    let report = casewright_report::read(&args.output)?;
    let tally = Tally::of(Kind::Branch, &report.goals);
    let feasible = tally.covered + tally.open;
    let percent = if feasible == 0 { 100.0 } else { 100.0 * tally.covered as f64 / feasible as f64 };
    let mut failures = Vec::new();
    if let Some(least) = args.fail_under.filter(|&least| percent < least) {
        failures.push(format!(
            "{percent:.1}% of the feasible branch outcomes are covered, which is under {least}%"
        ));
    }
    if args.fail_on_findings && !report.findings.is_empty() {
        failures.push(format!("there are findings: {}", report.findings.len()));
    }
    failures.iter().for_each(|failure| eprintln!("casewright: {failure}"));
    Ok(!failures.is_empty())
}
