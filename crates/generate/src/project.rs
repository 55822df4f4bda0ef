//! The files of one run, and the sharing of cores and budget among them.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use casewright_frontend::{Parsed, compile_commands, needed_files, parse, source_file};
use casewright_model::SourceFile;
use rayon::prelude::*;

use crate::settings::{Budget, Settings};
use crate::{pipeline, terminal};

pub struct Project {
    files: Vec<Parsed>,
    /// Each file under test with its path and its size, the smallest first.
    subjects: Vec<(usize, PathBuf, u64)>,
    /// Each subject is linked with what it needs, rather than with all the other files.
    from_database: bool,
    all_readable: bool,
}

/// What has not been handed out yet.
struct Remainder {
    next: usize,
    budget: Budget,
    size: u64,
}

impl Project {
    pub fn from_files(paths: &[PathBuf], flags: &[String]) -> Result<Self> {
        let folder = std::env::current_dir()?;
        let mut sources: Vec<SourceFile> = Vec::new();
        for path in paths {
            let source = source_file(path, flags, &folder)?;
            sources.extend((!sources.contains(&source)).then_some(source));
        }
        let files = sources.par_iter().map(parse).collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        Ok(Self { files, subjects: vec![(0, paths[0].clone(), 1)], from_database: false, all_readable: true })
    }

    pub fn from_database(database: &Path, wanted: &[PathBuf], flags: &[String]) -> Result<Self> {
        let (folder, mut sources) = (std::env::current_dir()?, compile_commands(database)?);
        for source in sources.iter_mut().filter(|_| !flags.is_empty()) {
            source.flags.extend(source_file(&source.path, flags, &folder)?.flags);
        }
        let real = |path: &PathBuf| path.canonicalize().with_context(|| path.display().to_string());
        let wanted: Vec<PathBuf> = wanted.iter().map(real).collect::<Result<_>>()?;
        let listed: Vec<PathBuf> =
            sources.iter().map(|source| real(&source.path).unwrap_or_default()).collect();
        for path in &wanted {
            ensure!(listed.contains(path), "{} is not in {}", path.display(), database.display());
        }
        let mut project =
            Self { files: Vec::new(), subjects: Vec::new(), from_database: true, all_readable: true };
        let parsed: Vec<Result<Parsed>> = sources.par_iter().map(parse).collect();
        for (path, parsed) in listed.into_iter().zip(parsed) {
            let is_subject = wanted.is_empty() || wanted.contains(&path);
            match parsed {
                Ok(parsed) => {
                    let size = 2_000 + path.metadata().map_or(0, |file| file.len());
                    let shown = path.strip_prefix(&folder).unwrap_or(&path).to_owned();
                    project.subjects.extend(is_subject.then_some((project.files.len(), shown, size)));
                    project.files.push(parsed);
                }
                // One file that does not compile costs the others nothing.
                Err(error) => {
                    terminal::complain(&format!("{error:#}"));
                    project.all_readable &= !is_subject;
                }
            }
        }
        ensure!(!project.subjects.is_empty(), "{} has no C file that can be tested", database.display());
        // Small files mostly end early, and so leave their time to the large ones.
        project.subjects.sort_by_key(|&(index, _, size)| (size, index));
        Ok(project)
    }

    pub fn subject_count(&self) -> usize {
        self.subjects.len()
    }

    /// The subject, and then the files that are linked to it.
    pub fn files_of(&self, subject: usize) -> Vec<&Parsed> {
        let (all, index): (Vec<&Parsed>, _) = (self.files.iter().collect(), self.subjects[subject].0);
        if !self.from_database {
            return all;
        }
        [index].into_iter().chain(needed_files(&all, index)).map(|at| all[at]).collect()
    }

    /// Says whether every file got its suite.
    pub fn generate(&self, settings: &Settings) -> Result<bool> {
        if self.from_database {
            settings.frontend.hints.check_names(&self.files.iter().collect::<Vec<_>>())?;
        }
        let lanes = settings.plan.jobs.min(self.subjects.len());
        let budget = match settings.plan.budget {
            Budget::Time(time) => Budget::Time(time * lanes as u32),
            counted => counted,
        };
        let size = self.subjects.iter().map(|subject| subject.2).sum();
        let remainder = Mutex::new(Remainder { next: 0, budget, size });
        let lane = || self.work_through(&remainder, settings, lanes);
        let complete = std::thread::scope(|scope| {
            let others: Vec<_> = (1..lanes).map(|_| scope.spawn(lane)).collect();
            others.into_iter().fold(lane(), |complete, other| other.join().unwrap_or(false) && complete)
        });
        Ok(complete && self.all_readable)
    }

    fn work_through(&self, remainder: &Mutex<Remainder>, settings: &Settings, lanes: usize) -> bool {
        let (mut complete, mut unspent) = (true, Duration::ZERO);
        while let Some((subject, budget)) = self.take(remainder, unspent, settings.plan.budget) {
            let mut settings = settings.clone();
            (settings.plan.budget, settings.plan.jobs) = (budget, settings.plan.jobs / lanes);
            let path = &self.subjects[subject].1;
            let spent = pipeline::run(&self.files_of(subject), path, &settings).unwrap_or_else(|error| {
                let place = if self.from_database { format!("{}: ", path.display()) } else { String::new() };
                terminal::complain(&format!("{place}{error:#}"));
                complete = false;
                Duration::ZERO
            });
            if let Budget::Time(time) = budget {
                unspent = time.saturating_sub(spent);
            }
        }
        complete
    }

    /// The next subject with its share, after giving back what the last one left.
    fn take(
        &self,
        remainder: &Mutex<Remainder>,
        unspent: Duration,
        whole: Budget,
    ) -> Option<(usize, Budget)> {
        let mut left = remainder.lock().ok()?;
        let size = self.subjects.get(left.next).filter(|_| left.next == 0 || !terminal::is_interrupted())?.2;
        if let Budget::Time(time) = &mut left.budget {
            *time += unspent;
        }
        let fraction = size as f64 / left.size as f64;
        let share = match (left.budget.share(fraction), whole) {
            (Budget::Time(share), Budget::Time(whole)) => Budget::Time(share.min(whole)),
            (share, _) => share,
        };
        *left = Remainder {
            next: left.next + 1,
            budget: left.budget.share(1.0 - fraction),
            size: left.size - size,
        };
        Some((left.next - 1, share))
    }
}
