//! The command line: picks the subcommand, or the tool whose name the program was called by.

mod exit_status;
mod manual;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Writes test cases.
#[derive(Parser)]
#[command(name = "casewright", version, after_help = exit_status::ANY)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write unit tests for a C file, with a verdict for every branch
    #[cfg(feature = "gen")]
    #[command(after_help = exit_status::GEN)]
    Gen(Box<casewright_generate::cli::Args>),
    /// Find tests on which two versions of a C file differ, or prove them the same
    #[cfg(feature = "gen")]
    #[command(after_help = exit_status::DIFF)]
    Diff(Box<casewright_investigate::diff::Args>),
    /// Show why a finding fails: the nearest passing input, and the lines to suspect
    #[cfg(feature = "gen")]
    #[command(after_help = exit_status::PLAIN)]
    Explain(Box<casewright_investigate::explain::Args>),
    /// Join the results of `gen --shard I/N`
    #[cfg(feature = "gen")]
    #[command(after_help = exit_status::MERGE)]
    Merge(Box<casewright_generate::merge::Args>),
    /// Compare search strategies on a C file, over several seeds
    #[cfg(feature = "gen")]
    #[command(after_help = exit_status::PLAIN)]
    Compare(Box<casewright_generate::compare::Args>),
    /// Make a small covering array from a parameter model
    #[cfg(feature = "combine")]
    Combine(Box<casewright_combine::cli::Args>),
    /// Make the shortest test tour of a state model
    #[cfg(feature = "walk")]
    #[command(after_help = exit_status::WALK)]
    Walk(Box<casewright_walk::cli::Args>),
    /// Make evenly spread random inputs, and run a program on them
    #[cfg(feature = "sample")]
    #[command(after_help = exit_status::SAMPLE)]
    Sample(Box<casewright_sample::cli::Args>),
    /// Print the completions for a shell
    #[command(after_help = exit_status::PLAIN)]
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages, one for each command
    #[command(after_help = exit_status::PLAIN)]
    Manual {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

fn main() -> ExitCode {
    let mut words = std::env::args_os();
    let program = PathBuf::from(words.next().unwrap_or_default());
    match program.file_stem().and_then(|stem| stem.to_str()) {
        #[cfg(feature = "combine")]
        Some("pict") => casewright_combine::cli::run_as_pict(words.collect()),
        #[cfg(feature = "walk")]
        Some("gw") => casewright_walk::cli::run_as_gw(words.collect()),
        _ => run(Cli::parse().command),
    }
}

/// The whole command line, with the options that `combine` parses for itself.
fn definition() -> clap::Command {
    let command = Cli::command();
    #[cfg(feature = "combine")]
    let command = command.mut_subcommand("combine", |stand_in| {
        casewright_combine::cli::definition().name("combine").display_order(stand_in.get_display_order())
    });
    command
}

fn run(command: Command) -> ExitCode {
    match command {
        #[cfg(feature = "gen")]
        Command::Gen(args) => casewright_generate::cli::run(*args),
        #[cfg(feature = "gen")]
        Command::Diff(args) => casewright_investigate::diff::run(*args),
        #[cfg(feature = "gen")]
        Command::Explain(args) => casewright_investigate::explain::run(*args),
        #[cfg(feature = "gen")]
        Command::Merge(args) => casewright_generate::merge::run(*args),
        #[cfg(feature = "gen")]
        Command::Compare(args) => casewright_generate::compare::run(*args),
        #[cfg(feature = "combine")]
        Command::Combine(args) => casewright_combine::cli::run(*args),
        #[cfg(feature = "walk")]
        Command::Walk(args) => casewright_walk::cli::run(*args),
        #[cfg(feature = "sample")]
        Command::Sample(args) => casewright_sample::cli::run(*args),
        Command::Completions { shell } => manual::status(manual::completions(definition(), shell)),
        Command::Manual { folder } => manual::status(manual::pages(definition(), &folder)),
    }
}
