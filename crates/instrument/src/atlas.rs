//! Numbers the files, places and sites of a program while its routines are being marked.

use std::path::{Path, PathBuf};

use casewright_model::{Operands, Place, PlaceId, Program, RoutineId, Site, SiteId, SiteKind, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::{Block, Builder, Value};
use crate::marker::{Marker, Markers};

pub struct Atlas {
    pub program: Program,
    pub builder: Builder,
    pub markers: Markers,
    /// The routine that new places belong to.
    pub routine: RoutineId,
    /// The checks for overflow that end a run, because they guard a division.
    pub fatal_overflows: FxHashSet<SiteId>,
    /// How many sites each `Fork` marker chooses among.
    pub forks: FxHashMap<SiteId, usize>,
    /// The `Vector` sites that a run can meet only if it passes each block.
    pub passes: FxHashMap<Block, Vec<SiteId>>,
    /// The sites whose answers the runner is told in order, for path goals.
    pub turns: FxHashSet<SiteId>,
    files: FxHashMap<PathBuf, usize>,
    debug_files: FxHashMap<usize, usize>,
    places: FxHashMap<Place, PlaceId>,
}

impl Atlas {
    pub fn new(unit: &Unit, builder: Builder, markers: Markers) -> Self {
        let mut atlas = Self {
            program: Program::default(),
            builder,
            markers,
            routine: RoutineId(0),
            fatal_overflows: FxHashSet::default(),
            forks: FxHashMap::default(),
            passes: FxHashMap::default(),
            turns: FxHashSet::default(),
            files: FxHashMap::default(),
            debug_files: FxHashMap::default(),
            places: FxHashMap::default(),
        };
        for file in &unit.files {
            atlas.file(&file.path);
        }
        atlas
    }

    /// A file keeps the first of its paths that is met.
    fn file(&mut self, path: &Path) -> usize {
        if let Some(&known) = self.files.get(path) {
            return known;
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let files = &mut self.program.files;
        let file = *self.files.entry(real).or_insert_with(|| {
            files.push(path.to_owned());
            files.len() - 1
        });
        self.files.insert(path.to_owned(), file);
        file
    }

    fn intern(&mut self, file: usize, line: u32) -> PlaceId {
        let places = &mut self.program.places;
        *self.places.entry(Place { file, line, routine: self.routine }).or_insert_with_key(|place| {
            places.push(place.clone());
            PlaceId::new(places.len() - 1)
        })
    }

    pub fn place_at(&mut self, path: &Path, line: u32) -> PlaceId {
        let file = self.file(path);
        self.intern(file, line)
    }

    /// The place of a function or an instruction. One without a line takes its nearest neighbour's.
    pub fn place(&mut self, value: Value) -> PlaceId {
        let has_line = |value: &Value| value.line() != 0;
        let located = Some(value).filter(has_line).unwrap_or_else(|| {
            let neighbour = |step: fn(Value) -> Option<Value>| {
                std::iter::successors(step(value), |&at| step(at)).take(16).find(has_line)
            };
            neighbour(Value::previous).or_else(|| neighbour(Value::next)).unwrap_or(value.block().function())
        });
        let file = match self.debug_files.get(&located.file_key()) {
            Some(&known) => known,
            None => self.file(&located.file()),
        };
        self.debug_files.insert(located.file_key(), file);
        self.intern(file, located.line())
    }

    /// A site with no marker yet, at the place of `value`.
    pub fn site(&mut self, kind: SiteKind, value: Value) -> SiteId {
        let operands = if kind == SiteKind::Match { Operands::Bytes } else { Operands::None };
        let place = self.place(value);
        self.program.sites.push(Site {
            kind,
            place,
            operands,
            depends_on: Vec::new(),
            next: Default::default(),
        });
        SiteId::new(self.program.sites.len() - 1)
    }

    /// A `Branch` or `Check` site, with its marker before the instruction.
    pub fn ask(&mut self, kind: SiteKind, before: Value, yes: Value) -> SiteId {
        let site = self.site(kind, before);
        let marker = if kind == SiteKind::Branch { Marker::Branch } else { Marker::Check };
        self.mark(marker, before, site.0, Some(yes));
        site
    }

    pub fn mark(&self, marker: Marker, before: Value, id: u32, argument: Option<Value>) -> Value {
        self.markers.insert(self.builder.before(before), marker, id, argument)
    }

    /// The kind of a marker, and its site or first site.
    pub fn marked(&self, instruction: Value) -> Option<(Marker, SiteId)> {
        let marker = self
            .markers
            .identify(instruction)
            .filter(|marker| !matches!(marker, Marker::Place | Marker::Garbage))?;
        Some((marker, SiteId(instruction.operand(0).as_u64()? as u32)))
    }

    /// The site of a branch that has one.
    pub fn site_of_branch(&self, branch: Value) -> Option<SiteId> {
        let marker = branch.previous()?;
        let (kind, site) = self.marked(marker)?;
        (kind == Marker::Branch && branch.condition() == Some(marker.operand(1))).then_some(site)
    }

    /// Any bits, as far as a proof can tell.
    pub fn garbage(&self, before: Value) -> Value {
        self.builder.before(before).call(self.markers.function(Marker::Garbage), &[])
    }
}
