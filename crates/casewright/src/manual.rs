//! Shell completions and manual pages, made from the command line's own definitions.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

pub fn completions(mut command: Command, shell: clap_complete::Shell) -> Result<()> {
    let (mut script, mut out) = (Vec::new(), std::io::stdout());
    clap_complete::generate(shell, &mut command, "casewright", &mut script);
    match out.write_all(&script).and_then(|()| out.flush()) {
        // A reader that has seen enough is no error.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the completions"),
    }
}

pub fn pages(command: Command, folder: &Path) -> Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    write_pages(&command, "", folder)
}

/// A subcommand whose help has no ending of its own gets its parent's.
fn write_pages(command: &Command, inherited_ending: &str, folder: &Path) -> Result<()> {
    let ending = command.get_after_help().map_or(inherited_ending.into(), ToString::to_string);
    let page = Man::new(command.clone());
    let mut text = format!(".\\\" {}\n", casewright_files::STAMP).into_bytes();
    page.render_title(&mut text)?;
    page.render_name_section(&mut text)?;
    synopsis(command).to_writer(&mut text)?;
    page.render_description_section(&mut text)?;
    page.render_options_section(&mut text)?;
    if command.has_subcommands() {
        page.render_subcommands_section(&mut text)?;
    }
    ending.split("\n\n").try_for_each(|list| section(list).to_writer(&mut text))?;
    if command.get_version().is_some() {
        page.render_version_section(&mut text)?;
    }
    casewright_files::write_generated(&folder.join(page.get_filename()), &String::from_utf8(text)?)?;
    command.get_subcommands().try_for_each(|subcommand| write_pages(subcommand, &ending, folder))
}

/// The usage as in `--help`, since clap_mangen's leaves out the `--` before trailing words.
fn synopsis(command: &Command) -> Roff {
    let mut roff = Roff::new();
    roff.control("SH", ["SYNOPSIS"]);
    for form in command.clone().render_usage().to_string().trim_start_matches("Usage:").lines() {
        roff.text([roman(form.trim())]).control("br", []);
    }
    roff
}

/// From a line `Heading, remark:` and lines of a term, two blanks and its meaning.
fn section(list: &str) -> Roff {
    let (mut roff, mut lines) = (Roff::new(), list.lines());
    let title = lines.next().unwrap_or_default();
    let heading = title.split([',', ':']).next().unwrap_or_default();
    roff.control("SH", [&*heading.to_uppercase()]);
    if title.contains(',') {
        roff.text([roman(title)]);
    }
    for line in lines.map(str::trim) {
        let (term, meaning) = line.split_once("  ").unwrap_or((line, ""));
        roff.control("TP", []).text([bold(term)]).text([roman(meaning.trim())]);
    }
    roff
}

pub fn status(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    eprintln!("casewright: {error:#}");
    ExitCode::from(2)
}
