//! The cache that tells, without clang, which of a project's files are as they were.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};
use casewright_files::{STAMP, digest, write_generated};
use casewright_frontend::Symbols;
use casewright_model::SourceFile;
use serde::{Deserialize, Serialize};

use crate::sources::{Source, inputs};

const CACHE: &str = ".casewright-cache";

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
        let is_sealed =
            |known: &&Indexed| known.seal.is_some() && known.seal == self.seal(&file, &known.inputs);
        if let Some(known) = known.filter(is_sealed) {
            return Ok((Source::unparsed(file, known.digest.clone()), known.clone()));
        }
        let inputs = inputs(&file)?;
        let (seal, digest) = (self.seal(&file, &inputs), self.digest(&file, &inputs));
        let source = Source::unparsed(file, digest.clone());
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

    /// See [`Source::digest`].
    pub fn digest(&self, file: &SourceFile, inputs: &[PathBuf]) -> String {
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
