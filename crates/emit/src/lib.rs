//! Writes a suite as C with its Makefile, after replaying it with a real compiler.
//!
//! Nothing here knows how the tests were found.

mod body;
mod c;
mod cmake;
mod context;
mod folder;
mod framework;
mod names;
mod order;
mod redirect;
mod render;
mod replay;
mod rules;
mod settle;
mod stubs;
mod support;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use casewright_model::{Finding, Observation, Program, Suite, Test, Unit};

use crate::context::Context;
use crate::folder::Home;
pub use crate::folder::{lock, relative, resolved};
pub use crate::framework::Framework;
pub use crate::names::{fault_id, fault_words};
use crate::render::Renderer;
pub use crate::replay::{Counts, Prepared};
pub use crate::rules::{relative_flags, split_flags};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub folder: PathBuf,
    pub framework: Framework,
}

/// What [`write`] did. Paths are relative to the folder.
#[derive(Clone, Debug, Default)]
pub struct Written {
    /// As the options gave it.
    pub folder: PathBuf,
    /// The suite's name, unique in the folder.
    pub name: String,
    pub test_file: String,
    /// For each case, the line of its `TEST`.
    pub case_lines: Vec<usize>,
    /// For each finding.
    pub reproducers: Vec<Reproducer>,
    /// For each goal, how often llvm-cov saw it met.
    pub hits: Vec<u64>,
    /// The routines under test, as llvm-cov saw them run.
    pub routines: Vec<RoutineCounts>,
    /// Tests that failed in replay, each with the cause.
    pub dropped_tests: Vec<(String, String)>,
    /// Goals on which llvm-cov and our own count differ.
    pub disagreements: usize,
    /// Goals that are covered by our own count, and that llvm-cov's export does not show.
    pub unconfirmed: usize,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Reproducer {
    pub path: String,
    /// The call that goes wrong, as C.
    pub call: String,
}

#[derive(Clone, Debug, Default)]
pub struct RoutineCounts {
    pub name: String,
    pub file: PathBuf,
    pub calls: u64,
    /// Each line that has code, with how often it ran.
    pub lines: Vec<(u32, u64)>,
}

/// Fails if writing the unit's suite would overwrite a file that the user wrote or edited.
pub fn check_folder(unit: &Unit, options: &Options) -> Result<()> {
    let home = Home::find(&options.folder, &unit.files[0].path)?;
    let shared = support::files(options.framework).into_iter().map(|(path, _)| path);
    home.check(&shared.chain(home.own_files()).collect::<Vec<_>>())
}

/// The name that the source's suite has in the folder, or would get.
pub fn suite_name(folder: &Path, source: &Path) -> Result<String> {
    Ok(Home::find(folder, source)?.name)
}

/// Settles the name of the source's suite before it is written, so that a namesake cannot take it.
pub fn claim_name(folder: &Path, source: &Path) -> Result<()> {
    let _lock = lock(folder)?;
    let home = Home::find(folder, source)?;
    if home.folder.join(home.rules()).exists() {
        return Ok(());
    }
    home.write(&[(home.rules(), rules::heading(&home, source))])
}

/// Whether all of a suite's files are there and unedited, and the shared ones are this version's.
pub fn is_intact<'a>(options: &Options, name: &str, findings: impl Iterator<Item = &'a str>) -> bool {
    let home = Home { folder: options.folder.clone(), name: name.into() };
    let own: Vec<String> = home.own_files().into_iter().chain(findings.map(folder::reproducer)).collect();
    let is_current =
        |(path, text): &(String, String)| casewright_files::is_current(&home.folder.join(path), text);
    support::files(options.framework).iter().all(is_current)
        && own.iter().all(|path| home.folder.join(path).exists())
        && home.check(&own).is_ok()
}

/// The test's statements, as a suite would have them.
pub fn statements(unit: &Unit, program: &Program, test: &Test, observation: &Observation) -> Vec<String> {
    let context = Context::new(unit, program);
    let mut body = body::Body::new(&context);
    body.write(test, observation);
    body.statements.into_iter().filter(|text| !text.is_empty()).collect()
}

/// Starts compiling, on a thread of its own, what the replay needs besides the tests.
pub fn prepare(unit: &Unit, program: &Program) -> Result<Prepared> {
    Prepared::start(&Context::new(unit, program))
}

/// Names the cases and findings, replays the suite, drops what fails, takes the verdicts from
/// llvm-cov, and writes the files.
pub fn write(unit: &Unit, program: &Program, suite: &mut Suite, options: &Options) -> Result<Written> {
    write_prepared(prepare(unit, program)?, unit, program, suite, options, |_, _| Ok(Vec::new()))
}

/// Like [`write`], but sooner done if [`prepare`] was called before the search.
///
/// `beside` sees the final suite, and gives further files to write in the same step. If it fails,
/// nothing is written.
pub fn write_prepared(
    prepared: Prepared,
    unit: &Unit,
    program: &Program,
    suite: &mut Suite,
    options: &Options,
    beside: impl FnOnce(&Suite, &Written) -> Result<Vec<(String, String)>>,
) -> Result<Written> {
    let (started, context) = (Instant::now(), Context::new(unit, program));
    names::name_cases(unit, program, suite);
    let replayed = replay::replay(&context, prepared, &suite.cases)?;
    let mut written =
        Written { folder: options.folder.clone(), notes: replayed.notes.clone(), ..Written::default() };
    settle::settle(&context, suite, &replayed, &mut written);
    for routine in program.routines.iter().filter(|routine| routine.under_test) {
        let (calls, lines) =
            replayed.counts.lines(&routine.name, context.main.as_deref()).unwrap_or_default();
        let file = program.files[program.places[program.sites[routine.entry].place].file].clone();
        written.routines.push(RoutineCounts { name: routine.name.clone(), file, calls, lines });
    }

    let _lock = lock(&options.folder)?;
    let home = Home::find(&options.folder, &unit.files[0].path)?;
    names::name_findings(program, suite, &home.name);
    let renderer = Renderer { context: &context, home: &home, missing: &replayed.missing };
    let tests = renderer.suite(&suite.cases.iter().collect::<Vec<_>>())?;
    let ids: Vec<String> = suite.findings.iter().map(|Finding { id, .. }| id.clone()).collect();

    // Whatever a file needs is written before it, so the folder builds at every step.
    let mut files = support::files(options.framework);
    files.push((home.redirects(), redirect::header(&context)));
    for finding in &suite.findings {
        let (path, (text, call)) = (folder::reproducer(&finding.id), renderer.reproducer(finding)?);
        files.push((path.clone(), text));
        written.reproducers.push(Reproducer { path, call });
    }
    let order = order::coverage_first(program, &suite.cases);
    files.extend([
        (home.order(), order::listing(&order)),
        (home.tests(), tests.text),
        (home.rules(), rules::rules(unit, &home, options.framework, &ids)?),
    ]);
    files.push((home.cmake(), cmake::targets(unit, &home, options.framework, &order)));
    written.name.clone_from(&home.name);
    files.extend(beside(suite, &written)?);
    home.write(&files)?;
    home.remove_stale_reproducers(&files.into_iter().map(|(path, _)| path).collect::<Vec<_>>())?;

    suite.effort.replay_seconds = started.elapsed().as_secs_f64();
    let case_lines = tests.case_lines.iter().map(|lines| lines.start).collect();
    Ok(Written { test_file: home.tests(), case_lines, ..written })
}
