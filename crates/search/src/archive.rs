//! Everything worth keeping from the runs so far.

use std::rc::Rc;

use casewright_model::{Edge, Grade, Program, SiteId, SiteKind, Test, Trace};
use fastrand::Rng;

use crate::Goals;

/// A mask holds one byte for each [`Grade`], with a bit for each range of hit counts.
const PASSING_GRADES: u64 = 0x01_01_01_01_00;
/// One more bit is for passing runs with a scripted callback. They can go on where a real function
/// cannot, so they are kept even if one has been there first.
const CALLED_BACK: u64 = 1 << 40;
/// How many different tests that get to a site are remembered.
const VISITORS: usize = 12;

/// By hit count, up to 128. Among failing runs only the edge counts, not how often it was taken.
const MASKS: [u64; 129] = {
    let (mut masks, mut hits) = ([0; 129], 1usize);
    while hits < masks.len() {
        let range = match hits {
            1..=3 => hits as u32 - 1,
            4..=31 => hits.ilog2() + 1,
            32..=127 => 6,
            _ => 7,
        };
        masks[hits] = PASSING_GRADES << range | 1 | CALLED_BACK;
        hits += 1;
    }
    masks
};

#[inline]
fn mask(hits: u32) -> u64 {
    MASKS[hits.min(128) as usize]
}

/// The part of a mask that a run of this grade can be the first to show.
fn grade_bits(grade: Grade) -> u64 {
    0xff << (8 * grade as u32) | if grade > Grade::Failing { CALLED_BACK } else { 0 }
}

fn callback_bits(trace: Trace) -> u64 {
    if trace.called_back { u64::MAX } else { !CALLED_BACK }
}

/// What every run is compared with at one site. Kept small, since that is the hot path.
#[derive(Clone, Copy)]
struct Watch {
    unseen: [u64; 2],
    /// The least distance so far to each answer; zero once it is no longer sought.
    nearest: [u64; 2],
    runs: [u32; 2],
    is_check: bool,
}

/// A first look at a run.
#[derive(Clone, Copy, Default)]
pub struct Glance {
    unseen: u64,
    pub nearer: bool,
    pub undefined: bool,
}

impl Glance {
    pub fn is_novel(self, grade: Grade) -> bool {
        self.unseen & grade_bits(grade) != 0
    }
}

/// A test that was the first to do something.
pub struct Entry {
    pub test: Rc<Test>,
    pub grade: Grade,
    pub cost: u64,
    pub size: usize,
    /// It took a new edge, not just an old one a new number of times.
    pub pioneer: bool,
    called_back: bool,
    /// What it was first to do: a smaller test may take its place if it does the same.
    firsts: Vec<(Edge, u64)>,
}

pub struct Archive<'p> {
    program: &'p Program,
    pub goals: Goals<'p>,
    watches: Vec<Watch>,
    pub entries: Vec<Entry>,
    /// By edge: the entry that took it first at its best grade.
    holders: Vec<Option<usize>>,
    /// By edge, while it is not taken: the test that came nearest.
    nearest: Vec<Option<Rc<Test>>>,
    /// By site: a fair sample of the entries that get there, and how many there were.
    visitors: Vec<(Vec<usize>, usize)>,
    /// Edges in the order in which they were first taken.
    pub taken: Vec<Edge>,
    /// Edges in the order in which their sites were first reached.
    pub sighted: Vec<Edge>,
}

impl<'p> Archive<'p> {
    pub fn new(program: &'p Program) -> Self {
        let watch = |site: &casewright_model::Site| {
            let is_check = matches!(site.kind, SiteKind::Check(_));
            let no = matches!(site.kind, SiteKind::Branch | SiteKind::Match);
            let counted = if is_check { mask(1) } else { u64::MAX };
            let sought = |possible: bool| if possible { u64::MAX } else { 0 };
            Watch { unseen: [sought(no), counted], nearest: [sought(no), u64::MAX], runs: [0; 2], is_check }
        };
        Self {
            program,
            goals: Goals::new(program),
            watches: program.sites.iter().map(watch).collect(),
            entries: Vec::new(),
            holders: vec![None; program.edge_count()],
            nearest: vec![None; program.edge_count()],
            visitors: vec![Default::default(); program.sites.len()],
            taken: Vec::new(),
            sighted: Vec::new(),
        }
    }

    #[inline]
    pub fn glance(&mut self, trace: Trace) -> Glance {
        let mut glance = Glance::default();
        for site in trace.reached {
            let (state, watch) = (&trace.states[site.index()], &mut self.watches[site.index()]);
            let [no, yes] = state.hits;
            glance.unseen |= (mask(no) & watch.unseen[0]) | (mask(yes) & watch.unseen[1]);
            glance.undefined |= watch.is_check & (yes > 0);
            glance.nearer |=
                ((no == 0) | (yes == 0)) & (state.distance < watch.nearest[usize::from(yes == 0)]);
            watch.runs[0] = watch.runs[0].saturating_add(u32::from(no > 0));
            watch.runs[1] = watch.runs[1].saturating_add(u32::from(yes > 0));
        }
        glance.unseen &= callback_bits(trace);
        glance
    }

    /// How many runs have taken the edge.
    pub fn runs(&self, edge: Edge) -> u32 {
        self.watches[edge.site().index()].runs[usize::from(edge.is_yes())]
    }

    /// The least distance to an edge that has not been taken.
    pub fn distance(&self, edge: Edge) -> u64 {
        self.watches[edge.site().index()].nearest[usize::from(edge.is_yes())]
    }

    pub fn holder(&self, edge: Edge) -> Option<usize> {
        self.holders[edge.index()]
    }

    /// The test that took the edge, or else came nearest to it.
    pub fn best_test(&self, edge: Edge) -> Option<&Rc<Test>> {
        self.holder(edge).map(|entry| &self.entries[entry].test).or(self.nearest[edge.index()].as_ref())
    }

    /// Puts a smaller test in place of the one that came nearest to the edge.
    pub fn replace_nearest(&mut self, edge: Edge, test: &Test) {
        if let Some(nearest) = &mut self.nearest[edge.index()] {
            *nearest = Rc::new(test.clone());
        }
    }

    /// Every test that is kept, for whatever reason.
    pub fn tests(&self) -> Vec<Test> {
        let mut seen = rustc_hash::FxHashSet::default();
        let all = self.entries.iter().map(|entry| &entry.test).chain(self.nearest.iter().flatten());
        all.filter(|test| seen.insert(Rc::as_ptr(test))).map(|test| Test::clone(test)).collect()
    }

    /// Some entry that gets to the site.
    pub fn visitor(&self, site: SiteId, rng: &mut Rng) -> Option<usize> {
        rng.choice(&self.visitors[site.index()].0).copied()
    }

    /// Whether the site can ever give this answer.
    pub fn can_take(&self, edge: Edge) -> bool {
        edge.is_yes() || matches!(self.program.sites[edge.site()].kind, SiteKind::Branch | SiteKind::Match)
    }

    /// Keeps the test for each edge that it came nearer to than any before.
    pub fn note_distances(&mut self, test: &Rc<Test>, trace: Trace, grade: Grade) {
        for edge in trace.reached.iter().flat_map(|&site| [Edge::new(site, false), Edge::new(site, true)]) {
            if !self.can_take(edge) {
                continue;
            }
            let is_first = self.best_test(edge).is_none();
            let least = &mut self.watches[edge.site().index()].nearest[usize::from(edge.is_yes())];
            let distance = trace.states[edge.site().index()].distance;
            let nearer = trace.hits(edge) == 0 && distance < *least && grade > Grade::Failing;
            if nearer {
                *least = distance;
            }
            if nearer || is_first {
                self.nearest[edge.index()] = Some(test.clone());
            }
            if is_first {
                self.sighted.push(edge);
            }
        }
    }

    /// The run's edges that no run of its grade has taken.
    pub fn new_edges(&self, trace: Trace, grade: Grade) -> Vec<Edge> {
        let counts = |edge: &Edge| self.can_take(*edge) && self.goals.grade(*edge) < Some(grade);
        trace.edges().filter(counts).collect()
    }

    /// Adds a test whose run was novel.
    pub fn admit(&mut self, test: Rc<Test>, trace: Trace, grade: Grade, rng: &mut Rng) {
        let (id, size) = (self.entries.len(), test.size());
        let mut entry = Entry {
            cost: trace.cost(size),
            size,
            test,
            grade,
            pioneer: false,
            called_back: trace.called_back,
            firsts: Vec::new(),
        };
        let up_to_grade = u64::MAX >> (56 - 8 * grade as u32) | grade_bits(grade);
        for edge in trace.edges() {
            let (watch, side) = (&mut self.watches[edge.site().index()], usize::from(edge.is_yes()));
            let hits = if watch.is_check { mask(1) } else { mask(trace.hits(edge)) } & callback_bits(trace);
            if hits & watch.unseen[side] & grade_bits(grade) == 0 {
                continue;
            }
            watch.unseen[side] &= !(hits & up_to_grade);
            watch.nearest[side] = 0;
            let was_untaken = self.goals.grade(edge).is_none();
            let is_new = self.goals.take(edge, grade);
            if is_new {
                self.holders[edge.index()] = Some(id);
                self.nearest[edge.index()] = None;
                self.taken.extend(was_untaken.then_some(edge));
            }
            entry.pioneer |= is_new;
            entry.firsts.push((edge, if is_new { u64::MAX } else { hits & !(1 | CALLED_BACK) }));
        }
        for site in trace.reached {
            let (sample, count) = &mut self.visitors[site.index()];
            *count += 1;
            if sample.len() < VISITORS {
                sample.push(id);
            } else if let Some(slot) = sample.get_mut(rng.usize(..*count)) {
                *slot = id;
            }
        }
        self.entries.push(entry);
    }

    /// Lets the test stand in for the entry, if it is cheaper and does all that the entry was kept for.
    pub fn try_replace(&mut self, id: usize, test: &Test, trace: Trace, grade: Grade, size: usize) -> bool {
        let (entry, cost) = (&mut self.entries[id], trace.cost(size));
        let better = grade >= entry.grade
            && (size as u64 + cost) < entry.size as u64 + entry.cost
            && trace.called_back >= entry.called_back
            && entry.firsts.iter().all(|&(edge, hits)| mask(trace.hits(edge)) & hits != 0);
        if better {
            (entry.test, entry.cost, entry.size) = (Rc::new(test.clone()), cost, size);
        }
        better
    }
}
