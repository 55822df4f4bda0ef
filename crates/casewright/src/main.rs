//! The command line: picks the subcommand, or the tool whose name the program was called by.

mod manual;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Writes test cases.
#[derive(Parser)]
#[command(name = "casewright", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write unit tests for a C file, with a verdict for every branch
    #[cfg(feature = "gen")]
    Gen(Box<casewright_generate::cli::Args>),
    /// Find tests on which two versions of a C file differ, or prove them the same
    #[cfg(feature = "gen")]
    Diff(Box<casewright_investigate::diff::Args>),
    /// Show why a finding fails: the nearest passing input, and the lines to suspect
    #[cfg(feature = "gen")]
    Explain(Box<casewright_investigate::explain::Args>),
    /// Join the results of `gen --shard I/N`
    #[cfg(feature = "gen")]
    Merge(Box<casewright_generate::merge::Args>),
    /// Compare search strategies on a C file, over several seeds
    #[cfg(feature = "gen")]
    Compare(Box<casewright_generate::compare::Args>),
    /// Make a small covering array from a parameter model
    #[cfg(feature = "combine")]
    Combine(Box<casewright_combine::cli::Args>),
    /// Make the shortest test tour of a state model
    #[cfg(feature = "walk")]
    Walk(Box<casewright_walk::cli::Args>),
    /// Make evenly spread random inputs, and run a program on them
    #[cfg(feature = "sample")]
    Sample(Box<casewright_sample::cli::Args>),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages, one for each command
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
        Command::Completions { shell } => manual::status(manual::completions(Cli::command(), shell)),
        Command::Manual { folder } => manual::status(manual::pages(Cli::command(), &folder)),
    }
}
