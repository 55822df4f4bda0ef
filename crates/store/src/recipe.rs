//! What is needed to make a suite's unit again. Paths are relative to the suite's folder.

use std::path::Path;

use anyhow::Result;
use casewright_emit::{relative, relative_flags, resolved};
use casewright_frontend::{Hints, Options, source_file};
use casewright_model::{GoalKind, SourceFile};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The file under test, then those linked to it.
    pub files: Vec<StoredFile>,
    pub(crate) options: StoredOptions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredFile {
    pub path: String,
    pub flags: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredOptions {
    functions: Vec<String>,
    stubs: Vec<String>,
    force_state: bool,
    hints: Option<String>,
    goals: Vec<GoalKind>,
}

impl Recipe {
    /// `hints` is the file that the options' hints were read from.
    pub fn new(
        folder: &Path,
        files: &[&SourceFile],
        options: &Options,
        hints: Option<&Path>,
        goals: &[GoalKind],
    ) -> Result<Self> {
        let folder = resolved(folder)?;
        let stored = |file: &&SourceFile| StoredFile {
            path: relative(&folder, &file.path),
            flags: relative_flags(&folder, file),
        };
        let options = StoredOptions {
            functions: options.functions.clone(),
            stubs: options.stubs.clone(),
            force_state: options.force_state,
            hints: hints.map(std::path::absolute).transpose()?.map(|path| relative(&folder, &path)),
            goals: goals.to_vec(),
        };
        Ok(Self { files: files.iter().map(stored).collect(), options })
    }

    /// Ready to be parsed, given the folder that the suite was written to.
    pub fn files(&self, folder: &Path) -> Result<Vec<SourceFile>> {
        self.files.iter().map(|file| source_file(file.path.as_ref(), &file.flags, folder)).collect()
    }

    /// Reads the hints again.
    pub fn options(&self, folder: &Path) -> Result<Options> {
        let StoredOptions { functions, stubs, force_state, .. } = self.options.clone();
        let hints = self.hints(folder).map(|path| Hints::read(&path)).transpose()?.unwrap_or_default();
        Ok(Options { functions, stubs, force_state, hints })
    }

    pub fn hints(&self, folder: &Path) -> Option<std::path::PathBuf> {
        self.options.hints.as_ref().map(|path| folder.join(path))
    }

    pub fn goals(&self) -> &[GoalKind] {
        &self.options.goals
    }
}
