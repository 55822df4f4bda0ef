//! A git revision's files, laid out in a folder of their own so that old sources get old headers.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use casewright_model::SourceFile;
use tempfile::TempDir;

const PATH_FLAGS: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];

pub struct Revision {
    name: String,
    /// The top of the working tree, and of its copy.
    root: PathBuf,
    copy: PathBuf,
    _scratch: TempDir,
}

fn git(folder: &Path, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Result<String> {
    let mut command = Command::new(casewright_toolchain::system_tool("git", "git")?);
    let output = prepare(command.arg("-C").arg(folder)).output().context("git could not be started")?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

impl Revision {
    /// The copy is temporary, unless tests in the `output` folder will need it.
    pub fn export(file: &Path, name: &str, output: Option<&Path>) -> Result<Self> {
        let file = file.canonicalize().with_context(|| file.display().to_string())?;
        let root = git(file.parent().unwrap_or(&file), |git| git.args(["rev-parse", "--show-toplevel"]))
            .context(
                "a single file is compared with its git revision; otherwise name the old file and the new",
            )?;
        let (root, wanted) = (PathBuf::from(root), format!("{name}^{{tree}}"));
        let tree = git(&root, |git| git.args(["rev-parse", "--verify", "--end-of-options", &wanted]))
            .with_context(|| format!("there is no revision `{name}`"))?;
        let (parent, place) = match output {
            Some(folder) => (std::path::absolute(folder)?, format!("revision-{tree:.12}")),
            None => (std::env::temp_dir(), String::new()),
        };
        std::fs::create_dir_all(&parent).with_context(|| parent.display().to_string())?;
        let scratch = tempfile::Builder::new().prefix(".casewright-").tempdir_in(&parent)?;
        let fresh = scratch.path().join("tree/");
        let copy = if output.is_some() { parent.join(place) } else { fresh.clone() };
        if !copy.exists() {
            // An index of our own leaves the user's as it is.
            let index = scratch.path().join("index");
            git(&root, |git| git.env("GIT_INDEX_FILE", &index).args(["read-tree", &tree]))?;
            git(&root, |git| {
                git.env("GIT_INDEX_FILE", &index).args(["checkout-index", "-a", "--prefix"]).arg(&fresh)
            })?;
            if fresh != copy {
                std::fs::rename(&fresh, &copy).with_context(|| copy.display().to_string())?;
            }
        }
        Ok(Self { name: name.into(), root, copy: copy.components().collect(), _scratch: scratch })
    }

    /// The path's counterpart, if the revision has one.
    fn counterpart(&self, path: &Path) -> Option<PathBuf> {
        let path = self.copy.join(path.canonicalize().ok()?.strip_prefix(&self.root).ok()?);
        path.exists().then_some(path)
    }

    /// The files as they were. What git does not hold, such as a generated header, is found where it is now.
    pub fn files(&self, files: &[SourceFile]) -> Result<Vec<SourceFile>> {
        let first = &files[0].path;
        ensure!(
            self.counterpart(first).is_some(),
            "{} is not in the revision `{}`",
            first.display(),
            self.name
        );
        let as_it_was = |file: &SourceFile| {
            let (mut flags, mut fallbacks) = (Vec::new(), Vec::new());
            for flag in &file.flags {
                let moved = PATH_FLAGS.iter().find_map(|start| {
                    let path = self.counterpart(Path::new(flag.strip_prefix(start)?))?;
                    fallbacks.extend(path.is_dir().then(|| flag.clone()));
                    Some(format!("{start}{}", path.display()))
                });
                flags.push(moved.unwrap_or_else(|| flag.clone()));
            }
            fallbacks.extend(file.path.parent().map(|folder| format!("-idirafter{}", folder.display())));
            fallbacks.push(format!("-fmacro-prefix-map={}={}", self.copy.display(), self.root.display()));
            flags.append(&mut fallbacks);
            SourceFile { path: self.counterpart(&file.path).unwrap_or_else(|| file.path.clone()), flags }
        };
        Ok(files.iter().map(as_it_was).collect())
    }
}
