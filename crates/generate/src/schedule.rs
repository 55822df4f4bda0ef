//! Shares cores and budget among the files that need work.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use casewright_report::Report;
use rayon::prelude::*;

use crate::changes::Changes;
use crate::job::{Job, Work};
use crate::reports::{Reports, unreported};
use crate::settings::{Budget, Plan, Settings};
use crate::{pipeline, terminal};

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Unchanged,
    Written,
    /// Ctrl-C came before its turn.
    NotBegun,
    Changed,
    Failed,
}

/// What has not been handed out yet.
struct Remainder {
    /// The smallest last. Small files mostly end early, and so leave their time to the large ones.
    waiting: Vec<(usize, Work, u64)>,
    budget: Budget,
    outcomes: Vec<Outcome>,
}

struct Schedule<'a> {
    jobs: &'a [Job<'a>],
    settings: &'a Settings,
    plan: Plan,
    lanes: usize,
    reports: Reports<'a>,
    remainder: Mutex<Remainder>,
}

/// Gives each job's outcome. `plan_for` gives the plan for so many files that need a search.
pub fn run(jobs: &[Job], settings: &Settings, plan_for: impl Fn(usize) -> Plan) -> Result<Vec<Outcome>> {
    let folder = &settings.output.folder;
    // Taking the lock completes what a killed run left half done.
    folder.exists().then(|| casewright_emit::lock(folder)).transpose()?;
    casewright_report::check_folder(folder)?;
    name_namesakes(jobs, folder)?;
    let report = casewright_report::read(folder)?;
    let works: Vec<_> = jobs.par_iter().map(|job| job.work(settings, &report)).collect();
    note_orphans(jobs, settings, &report);
    note_unreported(jobs, settings, &report);
    drop(report);

    let (mut waiting, mut outcomes) = (Vec::new(), vec![Outcome::NotBegun; jobs.len()]);
    for (at, work) in works.into_iter().enumerate() {
        match work {
            Ok((Work::Nothing, summary)) => {
                terminal::print(&summary);
                outcomes[at] = Outcome::Unchanged;
            }
            Ok((work, _)) => {
                let size = (jobs[at].size() as f64 * jobs[at].part.fraction()).ceil() as u64;
                waiting.push((at, work, if work == Work::Search { size } else { 0 }));
            }
            Err(error) => outcomes[at] = complain(jobs, at, &error),
        }
    }
    waiting.sort_by_key(|&(at, _, size)| std::cmp::Reverse((size, at)));
    let plan = plan_for(waiting.iter().filter(|(_, work, _)| *work == Work::Search).count());
    let lanes = plan.jobs.min(waiting.len()).max(1);
    let budget = match plan.budget {
        Budget::Time(time) => Budget::Time(time * lanes as u32),
        counted => counted,
    };
    let schedule = Schedule {
        jobs,
        settings,
        plan,
        lanes,
        reports: Reports::new(folder),
        remainder: Mutex::new(Remainder { waiting, budget, outcomes }),
    };
    std::thread::scope(|scope| {
        // The largest file would otherwise start last, and run on while the other lanes idle.
        let is_timed = matches!(budget, Budget::Time(_));
        let schedule = &schedule;
        (1..lanes).for_each(|lane| _ = scope.spawn(move || schedule.work_through(is_timed && lane % 2 == 1)));
        schedule.work_through(false);
    });
    schedule.reports.finish()?;
    Ok(schedule.remainder.into_inner().expect("no lane has panicked").outcomes)
}

/// Of two files called `util.c`, the first by path gets the short name, whichever is done first.
fn name_namesakes(jobs: &[Job], folder: &Path) -> Result<()> {
    let mut sources: Vec<&Path> = jobs.iter().map(|job| &*job.sources[0].file.path).collect();
    sources.sort_by_key(|&source| (source.file_stem(), source));
    let groups = sources.chunk_by(|a, b| a.file_stem() == b.file_stem()).filter(|group| group.len() > 1);
    groups.flatten().try_for_each(|source| casewright_emit::claim_name(folder, source))
}

/// A suite whose source is gone breaks `make test`. Whether it may go too is for the user to say.
fn note_orphans(jobs: &[Job], settings: &Settings, report: &Report) {
    let folder = &settings.output.folder;
    for suite in &report.suites {
        let is_orphan = !folder.join(&suite.source).exists() && folder.join(&suite.test_file).exists();
        if is_orphan && jobs.iter().all(|job| job.suite_name(settings).ok().as_ref() != Some(&suite.name)) {
            let (name, folder) = (&suite.name, folder.display());
            terminal::complain(&format!(
                "the source of the suite `{name}` is gone; to remove the suite, delete test_{name}.c, suites/{name}.* and findings/{name}-* in {folder}"
            ));
        }
    }
}

/// Only a run on its source can put a suite into the reports, as they hold the counts of its replay.
fn note_unreported(jobs: &[Job], settings: &Settings, report: &Report) {
    let mut names = unreported(&settings.output.folder, report);
    if !names.is_empty() {
        jobs.iter().flat_map(|job| job.suite_name(settings)).for_each(|name| _ = names.remove(&name));
    }
    if !names.is_empty() {
        terminal::complain(&format!(
            "the reports lack these suites: {}; to restore them, run `gen` on their sources as before",
            Vec::from_iter(names).join(", ")
        ));
    }
}

fn complain(jobs: &[Job], at: usize, error: &anyhow::Error) -> Outcome {
    let path = jobs[at].path.display();
    if let Some(changes) = error.downcast_ref::<Changes>() {
        terminal::print(&format!(
            "{path}: {changes}\nnothing was written for this file; if the change is meant, run again with --accept"
        ));
        return Outcome::Changed;
    }
    let place = if jobs.len() > 1 { format!("{path}: ") } else { String::new() };
    terminal::complain(&format!("{place}{error:#}"));
    Outcome::Failed
}

impl Schedule<'_> {
    fn remainder(&self) -> std::sync::MutexGuard<'_, Remainder> {
        self.remainder.lock().expect("nothing panics under this lock")
    }

    fn work_through(&self, largest_first: bool) {
        let (mut spent, mut unspent) = (Duration::ZERO, Duration::ZERO);
        while let Some((at, work, budget)) = self.take(largest_first, spent, unspent) {
            let plan = Plan { budget, jobs: self.plan.jobs / self.lanes, ..self.plan.clone() };
            let result = pipeline::run(&self.jobs[at], work, self.settings, &plan, &self.reports);
            if let Budget::Time(time) = budget {
                let took = *result.as_ref().unwrap_or(&Duration::ZERO);
                (spent, unspent) = (spent + took, time.saturating_sub(took));
            }
            let outcome = result.map_or_else(|error| complain(self.jobs, at, &error), |_| Outcome::Written);
            self.remainder().outcomes[at] = outcome;
        }
    }

    /// The next job with its share, after giving back what the last one left. The lane has `spent` so much.
    fn take(&self, largest_first: bool, spent: Duration, unspent: Duration) -> Option<(usize, Work, Budget)> {
        let mut left = self.remainder();
        if terminal::is_interrupted() && self.jobs.len() > 1 {
            return None;
        }
        let total: u64 = left.waiting.iter().map(|&(.., size)| size).sum();
        let (at, work, size) = if largest_first && !left.waiting.is_empty() {
            left.waiting.remove(0)
        } else {
            left.waiting.pop()?
        };
        if let Budget::Time(time) = &mut left.budget {
            *time += unspent;
        }
        let fraction = size as f64 / total.max(1) as f64;
        let share = match (left.budget.share(fraction), self.plan.budget) {
            (Budget::Time(share), Budget::Time(whole)) => {
                Budget::Time(share.min(whole.saturating_sub(spent).max(share / 4)))
            }
            (share, _) => share,
        };
        left.budget = left.budget.share(1.0 - fraction);
        Some((at, work, share))
    }
}
