//! What the user's own tests cover, from lcov tracefiles and llvm-cov's JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use casewright_emit::Counts;
use casewright_files::{digest, read_text};
use casewright_model::{Goal, GoalId, GoalKind, Program, Routine, RoutineId};

use crate::tracefile::{self, Lines};

#[derive(Default)]
pub struct Covered {
    /// Each source's path is real if it is on this machine.
    records: Vec<(PathBuf, Record)>,
    pub digest: String,
}

enum Record {
    Lines(Lines),
    Regions(Counts),
}

/// What is someone else's job.
#[derive(Default)]
pub struct Elsewhere {
    /// Each with the reason.
    pub goals: BTreeMap<GoalId, String>,
    pub routines: BTreeSet<String>,
    pub notes: Vec<String>,
}

/// The goals and the lines of one routine.
struct Extent<'a> {
    routine: &'a Routine,
    lines: std::ops::Range<u32>,
    goals: Vec<GoalId>,
}

impl Covered {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let (mut records, mut digests) = (Vec::new(), Vec::new());
        for path in paths {
            let text = read_text(path)?;
            let real = |source: &Path| {
                let beside = path.parent().unwrap_or(path).join(source);
                source.canonicalize().or_else(|_| beside.canonicalize()).unwrap_or_else(|_| source.into())
            };
            if text.trim_start().starts_with('{') {
                let files = Counts::from_export(&text, Path::to_owned).map_err(|error| {
                    anyhow!(
                        "{}:{}: this is not the output of `llvm-cov export`: {error}",
                        path.display(),
                        error.line()
                    )
                })?;
                records
                    .extend(files.into_iter().map(|(file, counts)| (real(&file), Record::Regions(counts))));
            } else {
                let files = tracefile::read(&text)
                    .map_err(|(line, cause)| anyhow!("{}:{line}: {cause}", path.display()))?;
                records.extend(files.into_iter().map(|(file, lines)| (real(&file), Record::Lines(lines))));
            }
            digests.push(digest([text]));
        }
        Ok(Self { records, digest: digests.concat() })
    }

    /// A path from another machine or folder must end as the source's does from here.
    fn of(&self, source: &Path) -> Vec<&Record> {
        let source = source.canonicalize().unwrap_or_else(|_| source.into());
        let here = std::env::current_dir().unwrap_or_default();
        let short = source.strip_prefix(here).unwrap_or(&source);
        let is_it = |path: &PathBuf| {
            *path == source || ((path.ends_with(short) || source.ends_with(path)) && !path.exists())
        };
        self.records.iter().filter(|(path, _)| is_it(path)).map(|(_, record)| record).collect()
    }

    pub fn mark(&self, program: &Program, source: &Path, elsewhere: &mut Elsewhere) {
        if self.digest.is_empty() {
            return;
        }
        let own = self.of(source);
        if own.is_empty() {
            elsewhere.notes.push("the coverage that was given has nothing on this file".into());
        } else if own.iter().all(|record| matches!(record, Record::Lines(lines) if !lines.has_branches())) {
            let note = "the coverage that was given has no branches, so only functions whose every line ran are left out";
            elsewhere.notes.push(note.into());
        }
        for (file, extents) in extents(program) {
            let records = self.of(&program.files[file]);
            for extent in &extents {
                extent.mark(program, &records, elsewhere);
            }
        }
    }
}

/// By file. A routine is taken to last until the next begins.
fn extents(program: &Program) -> BTreeMap<usize, Vec<Extent<'_>>> {
    let mut goals: HashMap<RoutineId, Vec<GoalId>> = HashMap::new();
    for (at, goal) in program.goals.iter().enumerate() {
        goals.entry(program.places[goal.place].routine).or_default().push(GoalId::new(at));
    }
    let mut files: BTreeMap<usize, Vec<Extent>> = BTreeMap::new();
    for (at, routine) in program.routines.iter().enumerate() {
        let place = &program.places[program.sites[routine.entry].place];
        let goals = goals.remove(&RoutineId::new(at)).unwrap_or_default();
        files.entry(place.file).or_default().push(Extent { routine, lines: place.line..u32::MAX, goals });
    }
    for extents in files.values_mut() {
        extents.sort_by_key(|extent| extent.lines.start);
        for at in 1..extents.len() {
            extents[at - 1].lines.end = extents[at].lines.start.max(extents[at - 1].lines.start + 1);
        }
        extents.retain(|extent| extent.routine.under_test);
    }
    files
}

impl Extent<'_> {
    fn mark(&self, program: &Program, records: &[&Record], elsewhere: &mut Elsewhere) {
        let is_entered = |record: &&Record| match record {
            Record::Lines(lines) => lines.any_ran(self.lines.clone()),
            Record::Regions(counts) => {
                counts.lines(&self.routine.name, Some("main")).is_some_and(|(calls, _)| calls > 0)
            }
        };
        if !records.iter().any(is_entered) {
            return;
        }
        elsewhere.routines.insert(self.routine.name.clone());
        let measured =
            |id: GoalId| records.iter().filter_map(|record| self.is_met(program, record, id)).max();
        let branches = || self.goals.iter().copied().filter(|&id| program.goals[id].kind == GoalKind::Branch);
        for &id in &self.goals {
            let goal = &program.goals[id];
            let mut outcomes =
                branches().filter(|&other| program.goals[other].region == goal.region).peekable();
            let reason = match measured(id) {
                Some(true) => "your own tests cover it",
                None if outcomes.peek().is_some() && outcomes.all(|other| measured(other) == Some(true)) => {
                    "your own tests take both outcomes of its condition, and their coverage tells no more"
                }
                _ => continue,
            };
            elsewhere.goals.insert(id, reason.into());
        }
    }

    /// Nothing if the record does not measure such goals.
    fn is_met(&self, program: &Program, record: &Record, id: GoalId) -> Option<bool> {
        let goal = &program.goals[id];
        let lines = match record {
            Record::Regions(counts) => return counts.hits(program, goal, Some("main")).map(|hits| hits > 0),
            Record::Lines(lines) => Some(lines).filter(|_| goal.kind == GoalKind::Branch)?,
        };
        let line = |goal: &Goal| program.places[goal.place].line;
        let mut neighbours = self.goals.clone();
        neighbours.retain(|&other| {
            program.goals[other].kind == goal.kind && line(&program.goals[other]) == line(goal)
        });
        let place = |&id: &GoalId| (program.goals[id].column, !program.goals[id].outcome);
        neighbours.sort_by_key(place);
        let is_ordered = neighbours.windows(2).all(|pair| place(&pair[0]) != place(&pair[1]));
        let position = neighbours.iter().position(|&other| other == id).filter(|_| is_ordered);
        let is_label = goal.text.starts_with("case ") || goal.text == "default";
        Some(match lines.taken(line(goal), position, neighbours.len()) {
            Some(taken) => taken,
            // gcc counts a switch's branches on its first line.
            None if is_label && lines.has_branches() => {
                !goal.outcome || lines.any_ran(line(goal)..line(goal) + 1)
            }
            None => lines.all_ran(self.lines.clone()),
        })
    }
}
