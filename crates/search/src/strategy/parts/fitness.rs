//! How near a run came to an edge: approach level, then branch distance.

use casewright_model::{Edge, Program, SiteKind, Trace};

/// Control dependence is followed back over at most this many edges.
const MOST_RUNGS: usize = 96;

/// Lower is better. The parts are compared in order, so that 64-bit distances stay exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fitness {
    /// How many decisions lie between the target and where the run turned away.
    pub level: u32,
    /// How far the run was from going the right way there.
    pub distance: u64,
    /// Settles ties; see [`Moves::flaw`](super::Moves::flaw).
    pub flaw: u16,
}

impl Fitness {
    pub const WORST: Self = Self::new(1 << 12, u64::MAX);

    pub const fn new(level: u32, distance: u64) -> Self {
        Self { level, distance, flaw: 0 }
    }

    /// Approach level plus normalised distance. The usual d / (d + 1) is flat for the distances
    /// that wide integers and floats give, so the logarithm is taken instead.
    pub fn value(self) -> f64 {
        let flaw = f64::from(self.flaw) / f64::from(u16::MAX);
        f64::from(self.level) + ((self.distance as f64 + 1.0).log2() + flaw / 2.0) / 65.0
    }

    /// Packs the tie-breakers, the weightiest first: six bits, six bits and four.
    pub fn flaw_of(aborted: u32, bulk: u32, trodden: u32) -> u16 {
        (aborted << 10 | bulk.min(63) << 4 | trodden) as u16
    }

    /// The logarithm of the test's cost and size.
    pub fn bulk(self) -> u16 {
        self.flaw >> 4 & 63
    }

    /// Better, and not just by its flaws.
    pub fn is_nearer_than(self, other: Self) -> bool {
        (self.level, self.distance) < (other.level, other.distance)
    }
}

/// What a run is measured against.
#[derive(Clone, Debug)]
pub enum Objective {
    /// The target and the edges that it is control dependent on, each with its level, nearest first.
    Ladder(Vec<(Edge, u32)>),
    /// An edge that stands for several answers given together. It may have a distance of its own.
    Together(Edge, Vec<Objective>),
    /// A path that should be followed to its last edge.
    Route(Vec<Edge>),
}

impl Objective {
    pub fn of(program: &Program, target: Edge) -> Self {
        let site = &program.sites[target.site()];
        if site.kind == SiteKind::Vector {
            Self::Together(target, site.depends_on.iter().map(|&part| Self::ladder(program, part)).collect())
        } else {
            Self::ladder(program, target)
        }
    }

    fn ladder(program: &Program, target: Edge) -> Self {
        let (mut rungs, mut at) = (vec![(target, 0)], 0);
        while let Some(&(edge, level)) = rungs.get(at) {
            for &above in &program.sites[edge.site()].depends_on {
                if rungs.len() < MOST_RUNGS && rungs.iter().all(|&(known, _)| known != above) {
                    rungs.push((above, level + 1));
                }
            }
            at += 1;
        }
        Self::Ladder(rungs)
    }

    #[inline]
    pub fn measure(&self, trace: &Trace) -> Fitness {
        match self {
            Self::Ladder(rungs) => climb(rungs, trace),
            Self::Together(target, parts) => match trace.distance(*target).filter(|&own| own < u64::MAX) {
                Some(own) => Fitness::new(0, own),
                // One level out, since every answer may have been given, but at different times.
                None => parts.iter().fold(Fitness::new(1, 0), |sum, part| {
                    let part = part.measure(trace);
                    Fitness::new(sum.level + part.level, sum.distance.saturating_add(part.distance))
                }),
            },
            Self::Route(edges) => follow(edges, trace),
        }
    }
}

#[inline]
fn climb(rungs: &[(Edge, u32)], trace: &Trace) -> Fitness {
    let mut best = Fitness::WORST;
    for &(edge, level) in rungs {
        if level > best.level {
            break;
        }
        if let Some(distance) = trace.distance(edge) {
            best = best.min(Fitness::new(level, distance));
        }
    }
    // One level beyond the farthest rung, so that values stay in proportion.
    best.min(Fitness::new(rungs.last().map_or(0, |&(_, level)| level + 1), u64::MAX))
}

/// The level counts the edges after the first one that the run missed.
fn follow(edges: &[Edge], trace: &Trace) -> Fitness {
    let arrived = edges.last().is_some_and(|&target| trace.hits(target) > 0);
    match edges.iter().position(|&edge| trace.hits(edge) == 0).filter(|_| !arrived) {
        Some(at) => {
            Fitness::new((edges.len() - 1 - at) as u32, trace.distance(edges[at]).unwrap_or(u64::MAX))
        }
        None => Fitness::new(0, 0),
    }
}
