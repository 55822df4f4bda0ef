//! The files of one run: which are under test, and what each is linked with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use casewright_frontend::{Analysis, Hints, Library, Options, source_file};
use casewright_model::SourceFile;
use rayon::prelude::*;

use crate::index::{Index, Indexed};
use crate::job::Job;
use crate::shard::{Part, Shard};
use crate::sources::Source;
use crate::{pipeline, terminal};

#[derive(Default)]
pub struct Project {
    sources: Vec<Source>,
    /// One for each source, if they come from a compilation database.
    index: Vec<Indexed>,
    /// In order of path.
    subjects: Vec<Subject>,
    /// Files that should have been subjects, and do not compile.
    pub unreadable: Vec<String>,
}

struct Subject {
    path: PathBuf,
    /// Its own source, then those linked to it.
    sources: Vec<usize>,
    part: Part,
}

pub fn scan_all(files: Vec<SourceFile>, are_needed: bool) -> Result<Vec<Source>> {
    files.into_par_iter().map(|file| Source::scan(file, are_needed)).collect::<Vec<_>>().into_iter().collect()
}

impl Project {
    pub fn from_files(paths: &[PathBuf], flags: &[String]) -> Result<Self> {
        Self::scan(paths, flags, true)
    }

    /// Unless the files `are_needed` for certain, they are not parsed yet.
    pub fn scan(paths: &[PathBuf], flags: &[String], are_needed: bool) -> Result<Self> {
        let folder = std::env::current_dir()?;
        let mut files: Vec<SourceFile> = Vec::new();
        for path in paths {
            let file = source_file(path, flags, &folder)?;
            files.extend((!files.contains(&file)).then_some(file));
        }
        let subject =
            Subject { path: paths[0].clone(), sources: (0..files.len()).collect(), part: Part::WHOLE };
        Ok(Self { sources: scan_all(files, are_needed)?, subjects: vec![subject], ..Self::default() })
    }

    /// `files` are those that the `database` lists.
    pub fn from_database(
        database: &Path,
        mut files: Vec<SourceFile>,
        wanted: &[PathBuf],
        flags: &[String],
        index: &Index,
    ) -> Result<Self> {
        let folder = std::env::current_dir()?;
        for file in files.iter_mut().filter(|_| !flags.is_empty()) {
            file.flags.extend(source_file(&file.path, flags, &folder)?.flags);
        }
        let real = |path: &PathBuf| path.canonicalize().with_context(|| path.display().to_string());
        let wanted: Vec<PathBuf> = wanted.iter().map(real).collect::<Result<_>>()?;
        let listed: Vec<PathBuf> =
            files.iter().map(|file| real(&file.path).unwrap_or(file.path.clone())).collect();
        for path in &wanted {
            ensure!(listed.contains(path), "{} is not in {}", path.display(), database.display());
        }
        let (mut project, mut subjects) = (Self::default(), Vec::new());
        let known: Vec<_> = files.into_par_iter().map(|file| index.look_up(file)).collect();
        for (path, known) in listed.into_iter().zip(known) {
            let shown = path.strip_prefix(&folder).unwrap_or(&path).to_owned();
            let subject = (wanted.is_empty() || wanted.contains(&path)).then_some(shown);
            match known {
                Ok((source, indexed)) => {
                    subjects.extend(subject.map(|path| (path, project.sources.len())));
                    project.sources.push(source);
                    project.index.push(indexed);
                }
                // One file that does not compile costs the others nothing.
                Err(error) => {
                    terminal::complain(&format!("{error:#}"));
                    project.unreadable.extend(subject.map(|path| path.display().to_string()));
                }
            }
        }
        ensure!(!subjects.is_empty(), "{} has no C file that can be tested", database.display());
        subjects.sort();
        let paths = project.sources.iter().map(|source| &*source.file.path);
        let library = Library::new(paths.zip(project.index.iter().map(|file| &file.symbols)).collect());
        let linked = subjects.into_par_iter().map(|(path, own)| Subject {
            path,
            sources: [vec![own], library.needed_by(own)].concat(),
            part: Part::WHOLE,
        });
        project.subjects = linked.collect();
        Ok(project)
    }

    pub fn check_names(&self, hints: &Hints) -> Result<()> {
        let symbols: Vec<_> = self.index.iter().map(|file| &file.symbols).collect();
        if symbols.is_empty() { Ok(()) } else { hints.check_names(&symbols) }
    }

    /// Spares the next run the reading of unchanged files.
    pub fn write_index(&self, folder: &Path) -> Result<()> {
        let paths = self.sources.iter().map(|source| source.file.path.clone());
        let files: BTreeMap<_, _> = paths.zip(self.index.iter().cloned()).collect();
        if files.is_empty() { Ok(()) } else { Index::write(folder, files) }
    }

    /// Keeps only the shard's share. Gives a digest of what was shared out.
    pub fn narrow(&mut self, shard: Shard) -> String {
        let jobs = self.jobs();
        let sizes: Vec<u64> = jobs.iter().map(Job::size).collect();
        let described = jobs.iter().map(|job| format!("{} {}", job.sources[0].digest, job.size()));
        let run = casewright_files::digest(described);
        let shared = std::mem::take(&mut self.subjects).into_iter().zip(shard.parts(&sizes));
        self.subjects =
            shared.filter_map(|(subject, part)| Some(Subject { part: part?, ..subject })).collect();
        run
    }

    pub fn jobs(&self) -> Vec<Job<'_>> {
        let sources = |subject: &Subject| subject.sources.iter().map(|&at| &self.sources[at]).collect();
        let jobs = self.subjects.iter().map(|subject| Job {
            path: &subject.path,
            sources: sources(subject),
            part: subject.part,
            shards: &[],
        });
        jobs.collect()
    }

    /// Of the first file under test.
    pub fn analyse(&self, options: &Options) -> Result<Analysis> {
        pipeline::analysis(&self.jobs()[0].sources, options)
    }
}
