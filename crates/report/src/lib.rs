//! Says what a run found: on the terminal, and in files that cover every suite of a folder.
//!
//! Nothing here knows how the results were found. The files hold no times, so a repeated run
//! gives the same bytes.

mod collect;
mod data;
mod html;
mod junit;
mod lcov;
mod markup;
mod root;
mod sarif;
mod terminal;

use std::path::Path;

use anyhow::{Context, Result};
use casewright_emit::Written;
use casewright_files::{check_replaceable, read_text, write_generated};
use casewright_model::{Program, Suite, Unit};

pub use crate::data::*;
pub use crate::terminal::summary;

const JSON: &str = "report.json";

/// Each file with what makes its text, given the report and its folder.
type Format = (&'static str, fn(&Report, &Path) -> String);
const FORMATS: [Format; 5] = [
    (JSON, |report, _| report.to_json()),
    ("report.html", html::page),
    ("reports/coverage.info", lcov::tracefile),
    ("reports/junit.xml", |report, _| junit::document(report)),
    ("reports/findings.sarif", sarif::log),
];

/// Fails if a report would overwrite a file that the user wrote or edited.
pub fn check_folder(folder: &Path) -> Result<()> {
    Ok(FORMATS.iter().try_for_each(|(name, _)| check_replaceable(&folder.join(name)))?)
}

/// The folder's report; an empty one if it has none.
pub fn read(folder: &Path) -> Result<Report> {
    let path = folder.join(JSON);
    if !path.exists() {
        return Ok(Report::default());
    }
    serde_json::from_str(&read_text(&path)?)
        .with_context(|| format!("{} is not a report that this version can read", path.display()))
}

/// One suite that was just written, as a report of its own.
pub fn of_suite(unit: &Unit, program: &Program, suite: &Suite, written: &Written) -> Result<Report> {
    Ok(collect::report(unit, program, suite, written, &written.folder.canonicalize()?))
}

/// Puts the suites into the folder's reports, in place of any earlier runs on the same files.
pub fn update(folder: &Path, new: Report) -> Result<()> {
    let _lock = casewright_emit::lock(folder)?;
    check_folder(folder)?;
    let (mut report, folder) = (read(folder)?, folder.canonicalize()?);
    report.retain(|earlier| !new.has_suite(&earlier.name) && folder.join(&earlier.test_file).exists());
    report.add(new);
    publish(&report, &folder)
}

/// Writes the report in every format. The folder's path has no links in it.
fn publish(report: &Report, folder: &Path) -> Result<()> {
    Ok(FORMATS
        .iter()
        .try_for_each(|(name, text)| write_generated(&folder.join(name), &text(report, folder)))?)
}
