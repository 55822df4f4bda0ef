//! Keeps the folder's reports up with its suites.
//!
//! Writing them takes time in proportion to the whole folder. Doing so after every file of a project
//! would be quadratic, so suites wait their turn, each with a mark that tells a later run if it never came.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::Result;
use casewright_report::Report;

/// After the reports were written, this many times as long passes before they are again.
const PAUSE: u32 = 30;

pub struct Reports<'a> {
    folder: &'a Path,
    /// The suites that wait, and when they are due.
    waiting: Mutex<(Report, Instant)>,
}

/// Is in the folder from when a suite is written until the reports have followed.
pub fn unreported_mark(name: &str) -> String {
    format!("suites/{name}.unreported")
}

/// The names of the folder's suites. One that has lost its store or its tests still counts.
pub fn suites_in(folder: &Path) -> BTreeSet<String> {
    let entries = folder.join("suites").read_dir().into_iter().flatten().flatten();
    let suite = |entry: std::fs::DirEntry| {
        let file = entry.file_name().into_string().ok()?;
        let with_tests =
            || file.strip_suffix(".mk").filter(|name| folder.join(format!("test_{name}.c")).exists());
        file.strip_suffix(".json").or_else(with_tests).map(String::from)
    };
    entries.filter_map(suite).collect()
}

/// The folder's suites that the report lacks, or has in an earlier state.
pub fn unreported(folder: &Path, report: &Report) -> BTreeSet<String> {
    let mut names = suites_in(folder);
    for suite in report.suites.iter().filter(|suite| !folder.join(unreported_mark(&suite.name)).exists()) {
        names.remove(&suite.name);
    }
    names
}

impl<'a> Reports<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, waiting: Mutex::new((Report::default(), Instant::now())) }
    }

    pub fn add(&self, suite: Report) -> Result<()> {
        let mut waiting = self.waiting.lock().expect("reporting does not panic");
        waiting.0.add(suite);
        let started = Instant::now();
        if started >= waiting.1 {
            write(self.folder, std::mem::take(&mut waiting.0))?;
            waiting.1 = Instant::now() + started.elapsed() * PAUSE;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let (report, _) = self.waiting.into_inner().expect("reporting does not panic");
        if report.suites.is_empty() { Ok(()) } else { write(self.folder, report) }
    }
}

fn write(folder: &Path, report: Report) -> Result<()> {
    let marks: Vec<String> = report.suites.iter().map(|suite| unreported_mark(&suite.name)).collect();
    casewright_report::update(folder, report)?;
    // Another run on the same file may have been sooner.
    marks.iter().for_each(|mark| _ = std::fs::remove_file(folder.join(mark)));
    Ok(())
}
