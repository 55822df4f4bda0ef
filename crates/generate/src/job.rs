//! One file's part in a run, and how much of it an earlier run has done.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use casewright_files::{check_replaceable, counted, digest};
use casewright_model::GoalKind;
use casewright_report::{Report, Tally};
use casewright_store::{REMEDY, Recipe, Stored};

use crate::reports::unreported_mark;
use crate::settings::Settings;
use crate::shard::Part;
use crate::sources::Source;
use crate::terminal;

/// What even an empty file costs, in bytes of source.
const BASE_SIZE: u64 = 2_000;

pub struct Job<'a> {
    /// As the user knows it.
    pub path: &'a Path,
    /// The file under test, then those linked to it.
    pub sources: Vec<&'a Source>,
    pub part: Part,
    /// The stored suites to merge.
    pub shards: &'a [PathBuf],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Nothing,
    /// The tests stay, and the files are written again.
    Rewrite,
    Search,
}

/// Makes room for a fresh suite. A damaged store cannot be told from one that the user edited, so it is kept.
pub fn set_aside_if_damaged(store: &Path) -> Result<()> {
    if check_replaceable(store).is_ok() {
        return Ok(());
    }
    let mut names = (1..u32::MAX).map(|number| store.with_extension(format!("json.old{number}")));
    let aside = names.find(|path| !path.exists()).context("no name is free")?;
    std::fs::rename(store, &aside).with_context(|| store.display().to_string())?;
    terminal::print(&format!(
        "note: {} was damaged or edited, and is now {}",
        store.display(),
        aside.display()
    ));
    Ok(())
}

impl Job<'_> {
    /// Stands for the work that the whole file takes.
    pub fn size(&self) -> u64 {
        BASE_SIZE + self.sources[0].file.path.metadata().map_or(0, |file| file.len())
    }

    pub fn suite_name(&self, settings: &Settings) -> Result<String> {
        casewright_emit::suite_name(&settings.output.folder, &self.sources[0].file.path)
    }

    /// The suite to start from.
    pub fn stored(&self, settings: &Settings) -> Result<Option<Stored>> {
        if settings.fresh {
            return Ok(None);
        }
        let (folder, name) = (&settings.output.folder, self.suite_name(settings)?);
        let (path, tests) =
            (folder.join(casewright_store::path_in(&name)), folder.join(format!("test_{name}.c")));
        if path.exists() {
            let stored = Stored::read(&path)?;
            check_replaceable(&path).map_err(|error| anyhow!("{error}\n{REMEDY}"))?;
            return Ok(Some(stored));
        }
        if tests.exists() {
            // A file of the user's has lost no store.
            check_replaceable(&tests)?;
            bail!(
                "{} is missing, so the results in {} cannot be compared\n{REMEDY}",
                path.display(),
                tests.display()
            );
        }
        Ok(None)
    }

    /// With paths from `folder`.
    pub fn recipe(&self, settings: &Settings, folder: &Path) -> Result<Recipe> {
        let files: Vec<_> = self.sources.iter().map(|source| &source.file).collect();
        Recipe::new(folder, &files, &settings.frontend, settings.hints.as_deref(), &settings.goals)
    }

    pub fn code(&self, settings: &Settings) -> String {
        digest(self.sources.iter().map(|source| &source.digest).chain([&settings.meaning()]))
    }

    /// With what to tell the user if there is nothing to do.
    pub fn work(&self, settings: &Settings, report: &Report) -> Result<(Work, String)> {
        let folder = &settings.output.folder;
        if !self.shards.is_empty() {
            return Ok((Work::Rewrite, String::new()));
        }
        let is_searched = |stored: &Stored| {
            stored.code == self.code(settings)
                && stored.searches.iter().any(|made| made.covers(&settings.asked))
        };
        let Some(stored) = self.stored(settings)?.filter(is_searched) else {
            return Ok((Work::Search, String::new()));
        };
        let findings = stored.findings.iter().map(|finding| finding.id.as_str());
        let is_written = stored.presentation == settings.presentation()
            && stored.recipe == self.recipe(settings, folder)?
            && casewright_emit::is_intact(&settings.output, &stored.name, findings)
            && report.has_suite(&stored.name)
            && ["report.html", "reports"].iter().all(|path| folder.join(path).exists())
            && !folder.join(unreported_mark(&stored.name)).exists();
        Ok(if is_written {
            (Work::Nothing, self.summary(&stored, report))
        } else {
            (Work::Rewrite, String::new())
        })
    }

    fn summary(&self, stored: &Stored, report: &Report) -> String {
        let tally = Tally::of(GoalKind::Branch, report.goals_of(&stored.name));
        let tests = report.tests_of(&stored.name).len();
        let mut cells = vec![self.path.display().to_string(), "unchanged".into()];
        cells.push(format!("{} of {} branch outcomes", tally.covered, tally.total()));
        cells.push(counted(tests, "test"));
        cells.extend((!stored.findings.is_empty()).then(|| counted(stored.findings.len(), "finding")));
        cells.join("   ")
    }
}
