//! `casewright diff`: for each function of two versions, a test that tells them apart or a proof.
//!
//! `pairing` gives both versions one space of inputs. `proofs` settles what it can, and the `hunt`
//! runs tests on both `twins` and compares their `behaviour`.

mod behaviour;
mod hunt;
mod joint;
mod pairing;
mod proofs;
mod report;
mod revision;
mod sampler;
mod twins;
mod witness;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use casewright_files::parse_time;
use casewright_generate::{Compiled, terminal};
use casewright_model::GoalKind;

use crate::subject::{self, ReadingArgs, for_both};
use hunt::{Budget, Verdict};
use pairing::Pairing;
use revision::Revision;

/// Everything comes in pairs, in this order.
const OLD: usize = 0;
const NEW: usize = 1;

#[derive(clap::Args)]
pub struct Args {
    /// The old file and the new one; or one file, to compare with a git revision of itself
    #[arg(value_name = "FILE.c", required = true, num_args = 1..=2)]
    files: Vec<PathBuf>,
    /// The git revision that holds the old version of a single file [default: HEAD]
    #[arg(short, long, value_name = "REVISION")]
    rev: Option<String>,
    /// Compare only this function; may be repeated
    #[arg(short, long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// The whole budget for searching and proving
    #[arg(long, default_value = "10s", value_parser = parse_time, conflicts_with = "evals")]
    time: Duration,
    /// Stop after comparing about this many tests instead; the run then repeats exactly
    #[arg(long, value_name = "N")]
    evals: Option<usize>,
    /// Chooses among the random runs
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    /// Also write the tests, as a suite for each version in DIR/old and DIR/new
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    reading: ReadingArgs,
}

pub fn run(args: Args) -> ExitCode {
    match compare(&args) {
        Ok(differs) => ExitCode::from(u8::from(differs)),
        Err(error) => {
            terminal::complain(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

/// Says whether the versions differ.
fn compare(args: &Args) -> Result<bool> {
    let new_files = args.reading.files(&args.files[args.files.len() - 1])?;
    let (mut old_files, _revision) = match (&args.files[..], &args.rev) {
        ([old, _], None) => (args.reading.files(old)?, None),
        ([_], name) => {
            let name = name.as_deref().unwrap_or("HEAD");
            let revision = Revision::export(&new_files[0].path, name, args.output.as_deref())?;
            (revision.files(&new_files)?, Some(revision))
        }
        _ => bail!("--rev takes one file, whose old version is in that revision"),
    };
    // A message that names its own file has not changed by being in another.
    let [from, to] = [&old_files, &new_files].map(|files| files[0].path.display().to_string());
    old_files[0].flags.push(format!("-fmacro-prefix-map={from}={to}"));

    let options = args.reading.options(args.functions.clone())?;
    let [mut old, mut new] = for_both([&old_files, &new_files], |files| subject::read(files, &options))?;
    let pairing = Pairing::new([&mut old.unit, &mut new.unit]);
    ensure!(!pairing.entries.is_empty(), "neither version has a function that a test can call");
    let suites =
        args.output.as_deref().map(|folder| report::suites(folder, [&old.unit, &new.unit])).transpose()?;
    let compiled = for_both([old, new], |analysis| Compiled::new(analysis, &[GoalKind::Branch]))?;

    terminal::catch_interrupts()?;
    let budget = args.evals.map_or(Budget::Time(args.time), Budget::Tests);
    let (verdicts, mut twins) = hunt::run(&compiled, &pairing, budget, args.seed)?;
    terminal::print(&report::text(&compiled, &pairing, &verdicts));
    if let Some(suites) = suites {
        report::write(&compiled, &verdicts, &mut twins, &suites)?;
    }
    Ok(verdicts.iter().any(Verdict::is_difference))
}
