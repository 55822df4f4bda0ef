//! What the user's own tests cover, from lcov tracefiles and llvm-cov's JSON.

mod staleness;
#[cfg(test)]
mod tests;
mod tracefile;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use casewright_emit::Counts;
use casewright_files::{digest, read_text};
use casewright_model::{Goal, GoalId, GoalKind, Program, Routine, RoutineId};

use self::staleness::Present;
use self::tracefile::Lines;

/// In the user's build, a file's `main` keeps its name.
const MAIN: Option<&str> = Some("main");

#[derive(Default)]
pub struct Covered {
    entries: Vec<Entry>,
    pub digest: String,
}

/// What one coverage file says of one source.
struct Entry {
    /// The coverage file, as the user named it.
    origin: PathBuf,
    /// Real if it is on this machine.
    source: PathBuf,
    record: Record,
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
    /// The branch outcomes among them, by region.
    conditions: BTreeMap<[u32; 6], Vec<GoalId>>,
    /// The same by line, from the left and true before false.
    by_line: BTreeMap<u32, Vec<GoalId>>,
}

/// By source.
fn records(path: &Path, text: &str) -> Result<Vec<(PathBuf, Record)>> {
    if text.trim_start().starts_with('{') {
        let files = Counts::from_export(text, Path::to_owned).map_err(|error| {
            anyhow!(
                "{}:{}: this is not the output of `llvm-cov export`: {error}",
                path.display(),
                error.line()
            )
        })?;
        Ok(files.into_iter().map(|(file, counts)| (file, Record::Regions(counts))).collect())
    } else {
        let files =
            tracefile::read(text).map_err(|(line, cause)| anyhow!("{}:{line}: {cause}", path.display()))?;
        Ok(files.into_iter().map(|(file, lines)| (file, Record::Lines(lines))).collect())
    }
}

fn is_label(goal: &Goal) -> bool {
    goal.text.starts_with("case ") || goal.text == "default"
}

impl Covered {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut covered = Self::default();
        for path in paths {
            let text = read_text(path)?;
            for (source, record) in records(path, &text)? {
                let beside = path.parent().unwrap_or(path).join(&source);
                let source = source.canonicalize().or_else(|_| beside.canonicalize()).unwrap_or(source);
                covered.entries.push(Entry { origin: path.clone(), source, record });
            }
            covered.digest += &digest([text]);
        }
        Ok(covered)
    }

    /// A path from another machine or folder must end as the source's does from here.
    fn of(&self, source: &Path) -> Vec<&Entry> {
        let source = source.canonicalize().unwrap_or_else(|_| source.into());
        let here = std::env::current_dir().unwrap_or_default();
        let short = source.strip_prefix(here).unwrap_or(&source);
        let is_it = |path: &PathBuf| {
            *path == source || ((path.ends_with(short) || source.ends_with(path)) && !path.exists())
        };
        self.entries.iter().filter(|entry| is_it(&entry.source)).collect()
    }

    pub fn mark(&self, program: &Program, source: &Path, elsewhere: &mut Elsewhere) {
        if self.digest.is_empty() {
            return;
        }
        let own = self.of(source);
        if own.is_empty() {
            elsewhere.notes.push("the coverage that was given has nothing on this file".into());
        } else if own
            .iter()
            .all(|entry| matches!(&entry.record, Record::Lines(lines) if !lines.has_branches()))
        {
            let note = "the coverage that was given has no branches, so only functions whose every line ran are left out";
            elsewhere.notes.push(note.into());
        }
        for (file, extents) in extents(program).into_iter().filter(|(_, extents)| !extents.is_empty()) {
            let records = self.fitting(program, &program.files[file], &extents, &mut elsewhere.notes);
            for extent in &extents {
                extent.mark(program, &records, elsewhere);
            }
        }
    }

    /// The file's records, less those of another version of it. One edit can change what the user's
    /// tests reach anywhere in the file, so no part of such a record is trusted.
    fn fitting(
        &self,
        program: &Program,
        file: &Path,
        extents: &[Extent],
        notes: &mut Vec<String>,
    ) -> Vec<&Record> {
        let bytes = std::fs::read(file).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let present = Present { program, lines: text.split_terminator(['\n', '\r']).collect(), extents };
        let name = file.file_name().unwrap_or_default().display();
        let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        let mut records = Vec::new();
        for Entry { origin, record, .. } in self.of(file) {
            let shown = origin.display();
            if let Some(evidence) = present.contradiction(record) {
                notes.push(format!(
                    "{shown} is ignored for {name}, as it is of another version or other flags: {evidence}; measure your tests again"
                ));
                continue;
            }
            // A checkout sets times too, so they are grounds for a note and no more.
            if modified(origin).zip(modified(file)).is_some_and(|(measured, edited)| measured < edited) {
                notes.push(format!(
                    "{name} is newer than {shown}; if it was edited since, measure your tests again"
                ));
            }
            records.push(record);
        }
        records
    }
}

fn rank_in_line(goal: &Goal) -> (u32, bool) {
    (goal.column, !goal.outcome)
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
        files.entry(place.file).or_default().push(Extent::new(program, routine, place.line, goals));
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

impl<'a> Extent<'a> {
    /// From `line` to the end of the file.
    fn new(program: &Program, routine: &'a Routine, line: u32, goals: Vec<GoalId>) -> Self {
        let (mut conditions, mut by_line) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for &id in goals.iter().filter(|&&id| program.goals[id].kind == GoalKind::Branch) {
            let goal = &program.goals[id];
            conditions.entry(goal.region).or_default().push(id);
            by_line.entry(program.places[goal.place].line).or_default().push(id);
        }
        by_line
            .values_mut()
            .for_each(|outcomes| outcomes.sort_by_key(|&id| rank_in_line(&program.goals[id])));
        Self { routine, lines: line..u32::MAX, goals, conditions, by_line }
    }

    fn mark(&self, program: &Program, records: &[&Record], elsewhere: &mut Elsewhere) {
        let is_entered = |record: &&Record| match record {
            Record::Lines(lines) => lines.first_ran(self.lines.clone()),
            Record::Regions(counts) => {
                counts.lines(&self.routine.name, MAIN).is_some_and(|(calls, _)| calls > 0)
            }
        };
        if !records.iter().any(is_entered) {
            return;
        }
        elsewhere.routines.insert(self.routine.name.clone());
        let measured =
            |id: GoalId| records.iter().filter_map(|record| self.is_met(program, record, id)).max();
        let is_taken = |&outcome: &GoalId| measured(outcome) == Some(true);
        for &id in &self.goals {
            let outcomes = self.conditions.get(&program.goals[id].region);
            let reason = match measured(id) {
                Some(true) => "your own tests cover it",
                None if outcomes.is_some_and(|outcomes| outcomes.iter().all(is_taken)) => {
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
            Record::Regions(counts) => return counts.hits(program, goal, MAIN).map(|hits| hits > 0),
            Record::Lines(lines) => Some(lines).filter(|_| goal.kind == GoalKind::Branch)?,
        };
        let line = program.places[goal.place].line;
        let neighbours = &self.by_line[&line];
        let rank = |id: GoalId| rank_in_line(&program.goals[id]);
        let is_ordered = neighbours.windows(2).all(|pair| rank(pair[0]) != rank(pair[1]));
        let position = neighbours.iter().position(|&other| other == id).filter(|_| is_ordered);
        Some(match lines.taken(line, position, neighbours.len()) {
            Some(taken) => taken,
            // gcc counts a switch's branches on its first line.
            None if is_label(goal) && lines.has_branches() => {
                !goal.outcome || lines.first_ran(line..line + 1)
            }
            None => lines.all_ran(self.lines.clone()),
        })
    }
}
