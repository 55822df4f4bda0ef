//! One machine's share of a run. Every machine works it out alone, from the same files.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, ensure};
use casewright_emit::{relative, relative_flags};
use casewright_files::{STAMP, digest, read_text, write_generated};
use casewright_frontend::{compile_commands, database_at};
use casewright_model::{GoalId, Program, SourceFile};
use casewright_store::Recipe;
use serde::{Deserialize, Serialize};

use crate::covered::Elsewhere;
use crate::job::Job;
use crate::schedule::Outcome;
use crate::settings::Settings;

const MANIFEST: &str = "shard.json";
const MOST_SHARDS: u32 = 10_000;
/// A file is not split for the sake of less than this part of a shard.
const SLACK: f64 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: u32,
    pub count: u32,
}

/// A stretch of a file, in fractions of its goals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    from: f64,
    to: f64,
}

/// Written when a shard has ended.
#[derive(Serialize, Deserialize)]
pub struct Manifest {
    stamp: String,
    pub shard: Shard,
    /// A digest that all shards of one run share.
    pub run: String,
    pub framework: String,
    pub database: Option<Database>,
    /// By name, with paths from the folder that `gen` ran in.
    pub suites: Vec<(String, Recipe)>,
    /// The files that got no suite.
    pub failed: Vec<String>,
}

/// The compilation database that a shard's files and flags came from.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Database {
    /// From the folder that `gen` ran in.
    path: PathBuf,
    /// Of its C files and their flags; the same in every checkout.
    digest: String,
}

impl Database {
    /// `files` are those that the database at `path` lists.
    pub fn new(path: &Path, files: &[SourceFile]) -> Result<Self> {
        let here = std::env::current_dir()?;
        let path = database_at(path);
        let entry = |file: &SourceFile| {
            digest([relative(&here, &file.path)].into_iter().chain(relative_flags(&here, file)))
        };
        let mut entries: Vec<String> = files.iter().map(entry).collect();
        entries.sort();
        Ok(Self { path: relative(&here, &here.join(path)).into(), digest: digest(entries) })
    }

    /// A checkout that was never configured has no database to compare with.
    pub fn check(&self) -> Result<()> {
        ensure!(
            !self.path.exists()
                || Self::new(&self.path, &compile_commands(&self.path)?)?.digest == self.digest,
            "{} has other files or flags than the shards were made from",
            self.path.display()
        );
        Ok(())
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let shard = numbers.map(|(index, count)| Self { index, count }).filter(Self::is_valid);
        shard.ok_or(format!("a shard is I/N, with I from 1 to N and N at most {MOST_SHARDS}"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    fn is_valid(&self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= MOST_SHARDS
    }

    /// Lays the files end to end and cuts them into equal lengths. Gives this shard's part of each.
    pub fn parts(self, sizes: &[u64]) -> Vec<Option<Part>> {
        let mut ends = vec![0.0];
        sizes.iter().for_each(|&size| ends.push(ends[ends.len() - 1] + size as f64));
        let length = ends[sizes.len()] / f64::from(self.count);
        let cut = |index: u32| {
            let exact = length * f64::from(index);
            let nearest = ends.iter().copied().min_by(|a, b| (a - exact).abs().total_cmp(&(b - exact).abs()));
            nearest.filter(|end| (end - exact).abs() <= SLACK * length).unwrap_or(exact)
        };
        let (from, to) = (cut(self.index - 1), cut(self.index));
        let part = |file: &[f64]| {
            let [from, to] = [from, to].map(|at| ((at - file[0]) / (file[1] - file[0])).clamp(0.0, 1.0));
            (from < to).then_some(Part { from, to })
        };
        ends.windows(2).map(part).collect()
    }
}

impl Part {
    pub const WHOLE: Self = Self { from: 0.0, to: 1.0 };

    pub fn fraction(self) -> f64 {
        self.to - self.from
    }

    /// Marks what other shards do. A function goes to the part that holds its middle.
    pub fn mark(self, program: &Program, elsewhere: &mut Elsewhere) {
        let mut goals = vec![Vec::new(); program.routines.len()];
        for (at, goal) in program.goals.iter().enumerate() {
            goals[program.places[goal.place].routine.index()].push(GoalId::new(at));
        }
        let mut routines: Vec<_> =
            program.routines.iter().zip(goals).filter(|(routine, _)| routine.under_test).collect();
        routines.sort_by_key(|(routine, _)| {
            (program.places[program.sites[routine.entry].place].line, &routine.name)
        });
        let (total, mut before) = ((routines.len() + program.goals.len()) as f64, 0.0);
        for (routine, goals) in routines {
            let weight = 1.0 + goals.len() as f64;
            if !(self.from..self.to).contains(&((before + weight / 2.0) / total)) {
                elsewhere.routines.insert(routine.name.clone());
                elsewhere.goals.extend(goals.into_iter().map(|goal| (goal, "it is another shard's".into())));
            }
            before += weight;
        }
    }
}

impl Manifest {
    /// `shared` stands for the files that were shared out.
    pub fn new(
        shard: Shard,
        shared: &str,
        database: Option<Database>,
        settings: &Settings,
        failed: Vec<String>,
    ) -> Self {
        let (run, framework) =
            (digest([shared, &settings.meaning(), &settings.framework()]), settings.framework());
        Self { stamp: STAMP.into(), shard, run, framework, database, suites: Vec::new(), failed }
    }

    pub fn add(&mut self, job: &Job, outcome: Outcome, settings: &Settings) -> Result<()> {
        match outcome {
            Outcome::Unchanged | Outcome::Written => {
                self.suites.push((job.suite_name(settings)?, job.recipe(settings, ".".as_ref())?));
            }
            _ => self.failed.push(job.path.display().to_string()),
        }
        Ok(())
    }

    /// A shard that has begun has no manifest, so that one which dies is not taken for finished.
    pub fn remove(folder: &Path) -> Result<()> {
        let path = folder.join(MANIFEST);
        casewright_files::check_replaceable(&path)?;
        if path.exists() {
            std::fs::remove_file(&path).with_context(|| path.display().to_string())
        } else {
            Ok(())
        }
    }

    pub fn write(self, folder: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(&self)?;
        Ok(write_generated(&folder.join(MANIFEST), &(text + "\n"))?)
    }

    /// None if the folder holds no finished shard.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(MANIFEST);
        if !path.exists() {
            return Ok(None);
        }
        let manifest: Self = serde_json::from_str(&read_text(&path)?).map_err(|error| {
            anyhow!("{}:{}: this is not a shard's manifest: {error}", path.display(), error.line())
        })?;
        ensure!(manifest.shard.is_valid(), "{}:1: there is no shard {}", path.display(), manifest.shard);
        Ok(Some(manifest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shards_share_out_every_file_exactly_and_evenly() {
        for seed in 1..300u64 {
            let sizes: Vec<u64> =
                (0..1 + seed % 13).map(|at| 2000 + (seed * 7919 + at).pow(2) % 90_001).collect();
            let (count, mut reached) = (1 + seed as u32 % 9, vec![0.0; sizes.len()]);
            for index in 1..=count {
                let mut length = 0.0;
                for (at, part) in (Shard { index, count }).parts(&sizes).into_iter().enumerate() {
                    let Some(part) = part else { continue };
                    assert_eq!(std::mem::replace(&mut reached[at], part.to), part.from);
                    length += part.fraction() * sizes[at] as f64;
                }
                let even = sizes.iter().sum::<u64>() as f64 / f64::from(count);
                assert!((length / even - 1.0).abs() <= 2.0 * SLACK + 1e-9);
            }
            assert!(reached.iter().all(|&to| to == 1.0));
        }
    }
}
