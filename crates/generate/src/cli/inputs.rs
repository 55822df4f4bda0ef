//! The options that say what tests may call, and with what.

use std::path::{Path, PathBuf};

use anyhow::Result;
use casewright_frontend::{Hints, Options};

const HINTS: &str = "casewright.toml";

#[derive(clap::Args)]
pub struct InputArgs {
    /// Test only this function and what it calls
    #[arg(short, long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// Replace this function by a stub, although it is defined
    #[arg(long = "stub", value_name = "NAME")]
    stubs: Vec<String>,
    /// Also fill private state by hand and call statics, for goals that nothing else reaches
    #[arg(long)]
    force_state: bool,
    /// Read hints from this file [default: casewright.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    hints: Option<PathBuf>,
}

impl InputArgs {
    pub fn hints_path(&self) -> Option<&Path> {
        self.hints.as_deref().or(Some(Path::new(HINTS)).filter(|path| path.exists()))
    }

    pub fn options(&self) -> Result<Options> {
        let (functions, stubs) = (self.functions.clone(), self.stubs.clone());
        Ok(Options {
            functions,
            stubs,
            force_state: self.force_state,
            hints: self.hints_path().map(Hints::read).transpose()?.unwrap_or_default(),
        })
    }
}
