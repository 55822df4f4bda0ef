//! Prints what the frontend infers, for working on the inference.
//!
//!     cargo run --example inputs -- FILE.c... [-p DATABASE] [-f NAME]... [--force-state] [--thunk] [-- CFLAGS]

use std::path::Path;

use anyhow::{Context, Result};
use casewright_frontend::{
    Library, Options, Symbols, analyse, compile_commands, describe, parse, source_file,
};

fn main() -> Result<()> {
    let mut words = std::env::args().skip(1);
    let (mut options, mut paths, mut flags, mut project, mut shows_thunk) =
        (Options::default(), vec![], vec![], vec![], false);
    while let Some(word) = words.next() {
        match word.as_str() {
            "-f" => options.functions.extend(words.next()),
            "-p" => project = compile_commands(Path::new(&words.next().unwrap_or_default()))?,
            "--force-state" => options.force_state = true,
            "--thunk" => shows_thunk = true,
            "--" => flags.extend(words.by_ref()),
            _ => paths.push(word),
        }
    }
    let named = paths
        .iter()
        .map(|path| source_file(Path::new(path), &flags, Path::new(".")))
        .collect::<Result<Vec<_>>>()?;
    let parsed =
        if project.is_empty() { &named } else { &project }.iter().map(parse).collect::<Result<Vec<_>>>()?;
    let mut files: Vec<_> = parsed.iter().collect();
    if !project.is_empty() {
        let wanted = &named.first().context("name a file")?.path;
        let first =
            project.iter().position(|file| file.path == *wanted).context("the file is not in the project")?;
        let symbols: Vec<_> = parsed.iter().map(Symbols::of).collect();
        let all: Vec<_> = project.iter().map(|file| &*file.path).zip(&symbols).collect();
        files =
            [first].into_iter().chain(Library::new(all).needed_by(first)).map(|index| files[index]).collect();
    }
    let analysis = analyse(&files, &options)?;
    print!("{}", if shows_thunk { analysis.thunk } else { describe(&analysis.unit) });
    Ok(())
}
