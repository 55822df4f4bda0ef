use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: Args) -> ExitCode {
    ExitCode::from(2)
}

pub fn run_as_gw(_words: Vec<std::ffi::OsString>) -> ExitCode {
    ExitCode::from(2)
}
