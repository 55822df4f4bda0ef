use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use casewright_frontend::{Analysis, Options, analyse, parse, source_file};
use tempfile::TempDir;

pub struct Project(TempDir);

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (name, text) in files {
            fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
            fs::write(project.path(name), text).unwrap();
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn analyse(&self, names: &[&str], options: &Options) -> Result<Analysis> {
        let read = |name: &&str| parse(&source_file(name.as_ref(), &[], self.0.path())?);
        let files = names.iter().map(read).collect::<Result<Vec<_>>>()?;
        analyse(&files.iter().collect::<Vec<_>>(), options)
    }
}

/// What clang says against the thunk.
pub fn thunk_errors(analysis: &Analysis) -> String {
    let folder = Project::with(&[("thunk.c", &analysis.thunk)]);
    let mut clang = Command::new(casewright_toolchain::llvm_tool("clang").unwrap());
    clang.args(["-Wno-everything", "-c", "-emit-llvm", "thunk.c"]).args(&analysis.unit.files[0].flags);
    String::from_utf8_lossy(&clang.current_dir(folder.path("")).output().unwrap().stderr).into_owned()
}

pub fn assert_compiles(analysis: &Analysis) {
    assert_eq!(thunk_errors(analysis), "");
}
