//! The two command lines: `casewright walk`, and GraphWalker's under the name `gw`.

mod gw;
mod walk;

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

pub use gw::run_as_gw;

use crate::error::{Error, Result};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(subcommand_help_heading = "GraphWalker's commands")]
pub struct Args {
    #[command(subcommand)]
    command: Option<gw::Command>,
    #[command(flatten)]
    walk: walk::Options,
}

pub fn run(args: Args) -> ExitCode {
    let outcome = with_output(|out| match args.command {
        Some(command) => command.run(out),
        None => args.walk.run(out),
    });
    outcome.unwrap_or_else(|error| {
        tell(format_args!("error: {error}"));
        ExitCode::from(if matches!(error, Error::Stuck(_)) { 1 } else { 2 })
    })
}

type Output = BufWriter<StdoutLock<'static>>;

/// What was written before an error is still delivered, and a closed pipe is no error.
fn with_output(work: impl FnOnce(&mut Output) -> Result<ExitCode>) -> Result<ExitCode> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    let outcome = work(&mut out);
    match outcome.and_then(|status| Ok(out.flush().map(|()| status)?)) {
        Err(Error::ClosedPipe) => Ok(ExitCode::SUCCESS),
        outcome => outcome,
    }
}

/// A line on standard error, which may be closed too.
fn tell(message: impl Display) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}
