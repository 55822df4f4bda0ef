//! The code that a command looks into.

use std::path::{Path, PathBuf};

use anyhow::Result;
use casewright_frontend::{Analysis, Hints, Options, Parsed, analyse, parse, source_file};
use casewright_model::SourceFile;

const HINTS: &str = "casewright.toml";

/// The options that say how to read the code, as `gen` has them.
#[derive(clap::Args)]
pub struct ReadingArgs {
    /// Link this file too; may be repeated
    #[arg(long = "link", value_name = "FILE.c")]
    pub linked: Vec<PathBuf>,
    /// Replace this function by a stub, although it is defined
    #[arg(long = "stub", value_name = "NAME")]
    stubs: Vec<String>,
    /// Read hints from this file [default: casewright.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    hints: Option<PathBuf>,
    /// The compiler's flags for the files
    #[arg(last = true, value_name = "CFLAGS")]
    flags: Vec<String>,
}

impl ReadingArgs {
    /// The file, and then those that are linked to it.
    pub fn files(&self, path: &Path) -> Result<Vec<SourceFile>> {
        let folder = std::env::current_dir()?;
        let paths = std::iter::once(path).chain(self.linked.iter().map(PathBuf::as_path));
        paths.map(|path| source_file(path, &self.flags, &folder)).collect()
    }

    pub fn options(&self, functions: Vec<String>) -> Result<Options> {
        let usual = Some(Path::new(HINTS)).filter(|path| path.exists());
        let hints = self.hints.as_deref().or(usual).map(Hints::read).transpose()?.unwrap_or_default();
        Ok(Options { functions, stubs: self.stubs.clone(), hints, ..Options::default() })
    }
}

pub fn read(files: &[SourceFile], options: &Options) -> Result<Analysis> {
    let parsed: Vec<Parsed> = files.iter().map(parse).collect::<Result<_>>()?;
    analyse(&parsed.iter().collect::<Vec<_>>(), options)
}

/// Does one job for each of two versions, side by side.
pub fn for_both<T: Send, R: Send>([old, new]: [T; 2], job: impl Fn(T) -> Result<R> + Sync) -> Result<[R; 2]> {
    std::thread::scope(|scope| {
        let old = scope.spawn(|| job(old));
        let new = job(new);
        Ok([old.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, new?])
    })
}
