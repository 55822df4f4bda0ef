//! The C files of a run: a digest of each, and its syntax when that is needed.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail};
use casewright_frontend::{Parsed, parse};
use casewright_model::SourceFile;

use crate::index::Index;

/// Parsed files are kept for reuse until they weigh this much, however large the project is.
const MOST_KEPT: u64 = 8 << 20;
/// A file weighs its length, and this much for what it includes.
const HEADERS: u64 = 100 << 10;

static KEPT: AtomicU64 = AtomicU64::new(0);

pub struct Source {
    pub file: SourceFile,
    /// Of its text, its headers' and its flags; the same in every checkout.
    pub digest: String,
    parsed: OnceLock<Arc<Parsed>>,
}

/// The words of a rule that clang wrote for make, after the target.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let words = rule.split([' ', '\n']).filter(|word| !word.is_empty()).skip(1);
    words.map(|word| word.replace('\0', " ").into()).collect()
}

/// The file and the headers that it reads, apart from those in the system's own folders.
pub fn inputs(file: &SourceFile) -> Result<Vec<PathBuf>> {
    let as_system = |flag: &String| {
        Some(format!("-I{}", flag.strip_prefix("-isystem").or(flag.strip_prefix("-idirafter"))?))
    };
    let mut clang = Command::new(casewright_toolchain::llvm_tool("clang")?);
    clang.args(file.flags.iter().filter(|flag| as_system(flag).is_none()));
    clang.args(file.flags.iter().filter_map(as_system)).args(["-w", "-MM", "-MT", "x", "-xc"]);
    let output = file.path.is_file().then(|| clang.arg(&file.path).stdin(Stdio::null()).output());
    match output.transpose().context("clang could not be started")? {
        Some(output) if output.status.success() => {
            Ok(prerequisites(&String::from_utf8_lossy(&output.stdout)))
        }
        // The parser says best what is wrong.
        _ => parse(file).and_then(|_| bail!("{}: its headers cannot be listed", file.path.display())),
    }
}

impl Source {
    pub fn unparsed(file: SourceFile, digest: String) -> Self {
        Self { file, digest, parsed: OnceLock::new() }
    }

    /// Also parses the file if that is sure to be needed.
    pub fn scan(file: SourceFile, is_needed: bool) -> Result<Self> {
        let (inputs, parsed) = rayon::join(|| inputs(&file), || is_needed.then(|| parse(&file)));
        let parsed = parsed.transpose()?.map_or_else(OnceLock::new, |parsed| Arc::new(parsed).into());
        Ok(Self { digest: Index::default().digest(&file, &inputs?), file, parsed })
    }

    pub fn parsed(&self) -> Result<Arc<Parsed>> {
        if let Some(parsed) = self.parsed.get() {
            return Ok(parsed.clone());
        }
        let parsed = Arc::new(parse(&self.file)?);
        let weight = HEADERS + self.file.path.metadata().map_or(0, |file| file.len());
        if KEPT.fetch_add(weight, Ordering::Relaxed) < MOST_KEPT {
            _ = self.parsed.set(parsed.clone());
        }
        Ok(parsed)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rule_gives_back_awkward_names() {
        let paths = super::prerequisites("x: /a\\ b/c.c \\\n  /d$$\\#.h\n");
        assert_eq!(paths, ["/a b/c.c", "/d$#.h"].map(std::path::PathBuf::from));
    }
}
