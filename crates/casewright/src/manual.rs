//! Shell completions and manual pages, made from the command line's own definitions.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::Command;

pub fn completions(mut command: Command, shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "casewright", &mut script);
    // A reader that has seen enough is no error.
    let _ = std::io::stdout().write_all(&script);
    Ok(())
}

pub fn pages(command: Command, folder: &Path) -> Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    for command in command.get_subcommands().chain([&command]) {
        let (page, mut text) = (clap_mangen::Man::new(command.clone()), Vec::new());
        page.render(&mut text)?;
        let stamped = format!(".\\\" {}\n{}", casewright_files::STAMP, String::from_utf8(text)?);
        casewright_files::write_generated(&folder.join(page.get_filename()), &stamped)?;
    }
    Ok(())
}

pub fn status(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("casewright: {error:#}");
    ExitCode::from(2)
}
