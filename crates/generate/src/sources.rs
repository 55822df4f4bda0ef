//! The C files of a run: a digest of each, and its syntax when that is needed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, bail};
use casewright_files::{STAMP, digest, write_generated};
use casewright_frontend::{Parsed, Symbols, parse};
use casewright_model::SourceFile;
use serde::{Deserialize, Serialize};

/// Parsed files are kept for reuse until they weigh this much, however large the project is.
const MOST_KEPT: u64 = 8 << 20;
/// A file weighs its length, and this much for what it includes.
const HEADERS: u64 = 100 << 10;
const CACHE: &str = ".casewright-cache";

static KEPT: AtomicU64 = AtomicU64::new(0);

pub struct Source {
    pub file: SourceFile,
    /// Of its text, its headers' and its flags; the same in every checkout.
    pub digest: String,
    parsed: OnceLock<Arc<Parsed>>,
}

/// What earlier runs learnt of a project's files, so that clang need not read them again.
#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    stamp: String,
    version: String,
    files: BTreeMap<PathBuf, Indexed>,
    /// The output folder, whose files come and go with every run.
    #[serde(skip)]
    output: PathBuf,
    /// Of each file that has been read in this run.
    #[serde(skip)]
    contents: Mutex<HashMap<PathBuf, Content>>,
    /// For each folder that has been listed in this run, a digest of the names below it.
    #[serde(skip)]
    listings: Mutex<HashMap<PathBuf, String>>,
}

#[derive(Clone, Default)]
struct Content {
    /// Empty if there is no such file.
    digest: String,
    /// With `__has_include`, which may name any path, and leaves no trace of one that is absent.
    probes_for_headers: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Indexed {
    /// The file itself comes first.
    inputs: Vec<PathBuf>,
    /// The inputs are the same for as long as this is. None if only clang can tell.
    seal: Option<String>,
    /// The symbols are the same for as long as this is.
    digest: String,
    pub symbols: Symbols,
}

/// The words of a rule that clang wrote for make, after the target.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.replace("\\\n", " ").replace("\\ ", "\0").replace("\\#", "#").replace("$$", "$");
    let words = rule.split([' ', '\n']).filter(|word| !word.is_empty()).skip(1);
    words.map(|word| word.replace('\0', " ").into()).collect()
}

/// The file and the headers that it reads, apart from those in the system's own folders.
fn inputs(file: &SourceFile) -> Result<Vec<PathBuf>> {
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

impl Index {
    /// An index that cannot be read is as good as none.
    pub fn read(folder: &Path) -> Self {
        let text = std::fs::read(folder.join(CACHE).join("index.json")).unwrap_or_default();
        let index: Self = serde_json::from_slice(&text).unwrap_or_default();
        let index = if index.version == env!("CARGO_PKG_VERSION") { index } else { Self::default() };
        Self { output: casewright_emit::resolved(folder).unwrap_or_default(), ..index }
    }

    pub fn write(folder: &Path, files: BTreeMap<PathBuf, Indexed>) -> Result<()> {
        let index =
            Self { stamp: STAMP.into(), version: env!("CARGO_PKG_VERSION").into(), files, ..Self::default() };
        let (_lock, cache) = (casewright_emit::lock(folder)?, folder.join(CACHE));
        if casewright_files::check_replaceable(&cache.join("index.json")).is_err() {
            std::fs::remove_dir_all(&cache).with_context(|| cache.display().to_string())?;
        }
        write_generated(&cache.join(".gitignore"), &format!("# {STAMP}\n*\n"))?;
        Ok(write_generated(&cache.join("index.json"), &serde_json::to_string(&index)?)?)
    }

    /// Runs clang only if the file, a header or a flag may have changed.
    pub fn look_up(&self, file: SourceFile) -> Result<(Source, Indexed)> {
        let known = self.files.get(&file.path);
        let sealed =
            known.filter(|known| known.seal.is_some() && known.seal == self.seal(&file, &known.inputs));
        let inputs = sealed.map_or_else(|| inputs(&file), |known| Ok(known.inputs.clone()))?;
        let (seal, digest) = (self.seal(&file, &inputs), self.digest(&file, &inputs));
        let source = Source { file, digest: digest.clone(), parsed: OnceLock::new() };
        let symbols = match known.filter(|known| known.digest == digest) {
            Some(known) => known.symbols.clone(),
            None => Symbols::of(&*source.parsed()?),
        };
        Ok((source, Indexed { inputs, seal, digest, symbols }))
    }

    fn content(&self, path: &Path) -> Content {
        let known = || self.contents.lock().expect("hashing does not panic");
        let cached = known().get(path).cloned();
        cached.unwrap_or_else(|| {
            let content = std::fs::read(path).map_or_else(
                |_| Content::default(),
                |bytes| Content {
                    probes_for_headers: String::from_utf8_lossy(&bytes).contains("__has_include"),
                    digest: digest([bytes]),
                },
            );
            known().insert(path.into(), content.clone());
            content
        })
    }

    fn digest(&self, file: &SourceFile, inputs: &[PathBuf]) -> String {
        let flags = casewright_emit::relative_flags(file.path.parent().unwrap_or(&file.path), file);
        // To `__has_include`, two empty headers differ.
        let headers = inputs.iter().skip(1).filter_map(|path| Some(path.file_name()?.display().to_string()));
        digest(inputs.iter().map(|path| self.content(path).digest).chain(headers).chain(flags))
    }

    /// Also changes when a file appears where an `#include` could find it.
    fn seal(&self, file: &SourceFile, inputs: &[PathBuf]) -> Option<String> {
        let has_more_folders =
            ["CPATH", "C_INCLUDE_PATH"].iter().any(|name| std::env::var_os(name).is_some());
        if has_more_folders || inputs.iter().any(|path| self.content(path).probes_for_headers) {
            return None;
        }
        let flags =
            casewright_emit::split_flags(file).filter(|(flag, _)| !["-L", "--sysroot="].contains(flag));
        let beside_inputs = inputs.iter().filter_map(|path| path.parent());
        let folders: BTreeSet<&Path> = flags.filter_map(|(_, path)| path).chain(beside_inputs).collect();
        let mut listings = self.listings.lock().expect("listing does not panic");
        let names: Vec<String> =
            folders.into_iter().map(|folder| self.listing(folder, &mut listings)).collect();
        drop(listings);
        Some(digest(names.into_iter().chain([self.digest(file, inputs)])))
    }

    fn listing(&self, folder: &Path, listings: &mut HashMap<PathBuf, String>) -> String {
        if let Some(known) = listings.get(folder) {
            return known.clone();
        }
        // A link may lead back here.
        listings.insert(folder.into(), String::new());
        let mut names = Vec::new();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().display().to_string();
            let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            match (!is_file).then(|| entry.path().canonicalize()) {
                Some(Ok(path)) if name.starts_with('.') || path == self.output => {}
                Some(Ok(path)) => names.push(format!("{name}/{}", self.listing(&path, listings))),
                _ => names.push(name),
            }
        }
        names.sort();
        let listing = digest(names);
        listings.insert(folder.into(), listing.clone());
        listing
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
