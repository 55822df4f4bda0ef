//! `casewright merge`: joins the shards of one run into one folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use casewright_model::SourceFile;
use casewright_store::{Recipe, Stored};

use crate::cli::{self, gates::Gates, plan::single_plan};
use crate::job::Job;
use crate::settings::{Budget, Plan, Settings};
use crate::shard::{Database, Manifest, Part};
use crate::sources::Source;
use crate::{project, schedule, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The output folders of `gen --shard I/N`
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// Where the tests and reports go; a suite that is there already is kept and added to
    #[arg(short, long, default_value = "casewright", value_name = "DIR")]
    output: PathBuf,
    /// Record results that have changed since that suite was written
    #[arg(long)]
    accept: bool,
    /// How many files to merge at once [default: the cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    gates: Gates,
}

/// One source file's suites.
struct Subject {
    shown: PathBuf,
    files: Vec<SourceFile>,
    code: String,
    stored: Vec<PathBuf>,
}

pub fn run(args: Args) -> ExitCode {
    cli::exit(merge(&args))
}

/// One for each shard. Of a shard that was run twice, the copy that got further.
fn manifests(folders: &[PathBuf]) -> Result<Vec<(&Path, Manifest)>> {
    let (mut found, mut unfinished) = (Vec::new(), String::new());
    for folder in folders {
        match Manifest::read(folder)? {
            Some(manifest) => found.push((&**folder, manifest)),
            None => unfinished += &format!("; {} holds no finished shard", folder.display()),
        }
    }
    let Some((first_folder, first)) = found.first() else { bail!("there is nothing to merge{unfinished}") };
    for (folder, other) in &found {
        ensure!(
            (other.shard.count, &other.run) == (first.shard.count, &first.run),
            "{} and {} are shards of different runs: their sources, options or numbers of shards differ",
            first_folder.display(),
            folder.display()
        );
    }
    let count = first.shard.count;
    found.sort_by_key(|(folder, manifest)| (manifest.shard.index, manifest.failed.len(), *folder));
    found.dedup_by_key(|(_, manifest)| manifest.shard.index);
    let is_missing = |index: &u32| found.iter().all(|(_, manifest)| manifest.shard.index != *index);
    match &(1..=count).filter(is_missing).map(|index| format!("{index}/{count}")).collect::<Vec<_>>()[..] {
        [] => Ok(found),
        [one] => bail!("shard {one} is missing{unfinished}"),
        several => bail!("shards {} are missing{unfinished}", several.join(", ")),
    }
}

/// The recipe with the folder that its paths start from. A shard's folder may have been moved, as
/// a CI job's artifact is; its sources are then looked for from here.
fn located<'a>(
    folder: &'a Path,
    stored: &'a Recipe,
    from_here: &'a Recipe,
) -> Result<(&'a Path, &'a Recipe)> {
    let leads_to_source = |(base, recipe): &(&Path, &Recipe)| {
        recipe.files.first().is_some_and(|file| base.join(&file.path).is_file())
    };
    [(folder, stored), (Path::new("."), from_here)].into_iter().find(leads_to_source).with_context(|| {
        format!(
            "{}: {} is not here; merge in the folder that `gen` ran in",
            folder.display(),
            stored.files[0].path
        )
    })
}

fn merge(args: &Args) -> Result<i32> {
    let manifests = manifests(&args.shards)?;
    let mut databases: Vec<&Database> = manifests.iter().flat_map(|(_, made)| &made.database).collect();
    databases.dedup();
    databases.into_iter().try_for_each(Database::check)?;
    let (mut subjects, mut settings) = (BTreeMap::<PathBuf, Subject>::new(), None);
    let mut plan = single_plan("auto", Budget::Executions(0), 1);
    plan.jobs = args.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let here = std::env::current_dir()?;
    for (folder, manifest) in &manifests {
        for (name, from_here) in &manifest.suites {
            let path = folder.join(casewright_store::path_in(name));
            let stored = Stored::read(&path)?;
            let (base, recipe) = located(folder, &stored.recipe, from_here)?;
            if settings.is_none() {
                let framework = manifest.framework.parse().map_err(|cause: String| anyhow!(cause))?;
                let output = casewright_emit::Options { folder: args.output.clone(), framework };
                let made =
                    Settings::new(recipe.options(base)?, recipe.hints(base), recipe.goals().into(), output)?;
                settings = Some(Settings { accept: args.accept, ..made });
            }
            let files = recipe.files(base)?;
            let shown = files[0].path.strip_prefix(&here).unwrap_or(&files[0].path).into();
            let subject = Subject { shown, files, code: stored.code.clone(), stored: Vec::new() };
            subjects.entry(subject.files[0].path.clone()).or_insert(subject).stored.push(path);
        }
    }
    let failed: Vec<_> =
        manifests.iter().flat_map(|(_, made)| made.failed.iter().map(|file| (made.shard, file))).collect();
    failed
        .iter()
        .for_each(|(shard, file)| terminal::complain(&format!("shard {shard} made no suite for {file}")));
    let settings = settings.context("the shards hold no suites")?;
    let status = join(&subjects.into_values().collect::<Vec<_>>(), &settings, &plan)?;
    if status > 0 || !failed.is_empty() {
        return Ok(if failed.is_empty() { status } else { 2 });
    }
    args.gates.status(&args.output)
}

fn join(subjects: &[Subject], settings: &Settings, plan: &Plan) -> Result<i32> {
    let mut files: Vec<SourceFile> = subjects.iter().flat_map(|subject| subject.files.clone()).collect();
    files.sort_by(|one, other| one.path.cmp(&other.path));
    files.dedup_by(|one, other| one.path == other.path);
    let sources = project::scan_all(files, false)?;
    let source = |file: &SourceFile| -> &Source {
        &sources[sources.partition_point(|other| other.file.path < file.path)]
    };
    let mut jobs = Vec::new();
    for subject in subjects {
        let sources = subject.files.iter().map(source).collect();
        let job = Job { path: &subject.shown, sources, part: Part::WHOLE, shards: &subject.stored };
        ensure!(
            job.code(settings) == subject.code,
            "{}, or a file that it uses, is not what the shards were made from",
            subject.shown.display()
        );
        jobs.push(job);
    }
    terminal::catch_interrupts()?;
    Ok(cli::status(&schedule::run(&jobs, settings, |_| plan.clone())?))
}
