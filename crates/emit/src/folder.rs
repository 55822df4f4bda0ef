//! Where a suite's files go, among those of other suites.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use casewright_files::{check_replaceable, finish_batch, write_batch};

use crate::names::{identifier, numbered};

const MARK: &str = "# source: ";

/// A suite's place in a folder.
pub struct Home {
    /// With no links in it.
    pub folder: PathBuf,
    /// Letters, digits and underscores.
    pub name: String,
}

/// Keeps other runs from changing the folder until the file is dropped, and completes what a
/// killed run had begun to move into place.
pub fn lock(folder: &Path) -> Result<File> {
    let locked = fs::create_dir_all(folder)
        .and_then(|()| File::open(folder))
        .and_then(|file| file.lock().map(|()| file));
    let locked = locked.with_context(|| folder.display().to_string())?;
    finish_batch(folder)?;
    Ok(locked)
}

pub fn reproducer(finding: &str) -> String {
    format!("findings/{finding}.c")
}

/// The absolute path, with the links in its existing part resolved.
pub fn resolved(path: &Path) -> Result<PathBuf> {
    Ok(without_links(&std::path::absolute(path)?))
}

fn without_links(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => without_links(parent).join(name),
        _ => path.into(),
    }
}

/// The way from a folder to a file; the absolute path if they share only the root.
pub fn relative(folder: &Path, path: &Path) -> String {
    // A file that is a link is left as one: what it includes is looked for beside the link.
    let path = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => without_links(parent).join(name),
        _ => without_links(path),
    };
    let shared = folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    let way: PathBuf = if shared <= 1 { path } else { up.chain(path.components().skip(shared)).collect() };
    if way.as_os_str().is_empty() { ".".into() } else { way.to_string_lossy().into_owned() }
}

impl Home {
    /// Named after the source's stem, and after its folders too if another source has that name.
    /// A source that was moved finds its suite by the stem.
    pub fn find(folder: &Path, source: &Path) -> Result<Self> {
        let folder = resolved(folder)?;
        let mark = Self { folder: folder.clone(), name: String::new() }.source_mark(source);
        let parts = source.parent().into_iter().flatten().rev();
        let parts =
            source.file_stem().into_iter().chain(parts).map(|part| identifier(&part.to_string_lossy()));
        let mut names: Vec<String> = Vec::new();
        for part in parts.filter(|part| !part.is_empty()) {
            names.push(names.last().map_or(part.clone(), |shorter| format!("{part}_{shorter}")));
        }
        let rules = |name: &str| fs::read_to_string(folder.join(format!("suites/{name}.mk"))).ok();
        let is_own = |name: &str| rules(name).is_some_and(|rules| rules.lines().any(|line| line == mark));
        let is_orphan = |name: &str| {
            let source = |rules: String| {
                serde_json::from_str::<String>(rules.lines().find_map(|line| line.strip_prefix(MARK))?).ok()
            };
            rules(name).and_then(source).is_some_and(|source| !folder.join(source).exists())
        };
        let name = names
            .iter()
            .find(|name| is_own(name))
            .or_else(|| names.iter().find(|name| is_orphan(name)))
            .or(names.iter().find(|name| rules(name).is_none()))
            .cloned();
        let name = name.unwrap_or_else(|| numbered("suite", |name| is_own(name) || rules(name).is_none()));
        Ok(Self { folder, name })
    }

    /// The line of a suite's rules that says whose they are.
    pub fn source_mark(&self, source: &Path) -> String {
        format!("{MARK}{:?}", self.relative(source))
    }

    pub fn relative(&self, path: &Path) -> String {
        relative(&self.folder, path)
    }

    pub fn tests(&self) -> String {
        format!("test_{}.c", self.name)
    }

    pub fn rules(&self) -> String {
        format!("suites/{}.mk", self.name)
    }

    pub fn cmake(&self) -> String {
        format!("suites/{}.cmake", self.name)
    }

    pub fn redirects(&self) -> String {
        format!("suites/{}.h", self.name)
    }

    pub fn order(&self) -> String {
        format!("suites/{}.order", self.name)
    }

    /// Its files apart from the reproducers.
    pub fn own_files(&self) -> [String; 5] {
        [self.tests(), self.rules(), self.redirects(), self.cmake(), self.order()]
    }

    pub fn check<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> Result<()> {
        Ok(paths.into_iter().try_for_each(|path| check_replaceable(&self.folder.join(path)))?)
    }

    /// Writes all of the files in order, or none if one is the user's.
    pub fn write(&self, files: &[(String, String)]) -> Result<()> {
        Ok(write_batch(&self.folder, files)?)
    }

    /// Removes this suite's unedited reproducers, except the `current` ones.
    pub fn remove_stale_reproducers(&self, current: &[String]) -> Result<()> {
        let Ok(entries) = fs::read_dir(self.folder.join("findings")) else { return Ok(()) };
        for entry in entries {
            let path = format!("findings/{}", entry?.file_name().display());
            let is_ours =
                path.starts_with(&format!("findings/{}-", self.name)) && self.check([&path]).is_ok();
            if is_ours && !current.contains(&path) {
                fs::remove_file(self.folder.join(path))?;
            }
        }
        Ok(())
    }
}
