//! Which edges can be aimed at: those whose controlling edge some test has taken.

use casewright_model::{Edge, SiteId, SiteKind};

use crate::Search;

pub struct Frontier {
    /// By edge: the sites that are control dependent on it.
    dependents: Vec<Vec<SiteId>>,
    unlocked: Vec<bool>,
    /// How many of the archive's taken and sighted edges have been looked at.
    known: (usize, usize),
}

impl Frontier {
    pub fn new(search: &Search) -> Self {
        let program = search.program;
        let mut dependents = vec![Vec::new(); program.edge_count()];
        for (at, site) in program.sites.iter().enumerate() {
            site.depends_on.iter().for_each(|edge| dependents[edge.index()].push(SiteId::new(at)));
        }
        Self { dependents, unlocked: vec![false; program.edge_count()], known: (0, 0) }
    }

    /// The edges that have come within reach since the last call, and are worth taking.
    pub fn advance(&mut self, search: &Search) -> Vec<Edge> {
        let archive = &search.archive;
        let is_taken = |edge: &Edge| archive.goals.grade(*edge).is_some();
        let is_ready = |id: &&SiteId| {
            let site = &search.program.sites[**id];
            site.kind != SiteKind::Vector || site.depends_on.iter().all(is_taken)
        };
        let below = archive.taken[self.known.0..].iter().flat_map(|edge| &self.dependents[edge.index()]);
        let goals = below
            .filter(is_ready)
            .flat_map(|&site| [Edge::new(site, false), Edge::new(site, true)])
            .filter(|&edge| archive.goals.is_wanted(edge));
        let fresh = goals
            .chain(archive.sighted[self.known.1..].iter().copied())
            .filter(|&edge| price(search, edge).is_some())
            .filter(|edge| !std::mem::replace(&mut self.unlocked[edge.index()], true))
            .collect();
        self.known = (archive.taken.len(), archive.sighted.len());
        fresh
    }
}

/// How dearly work on the edge is counted; nothing if it is not worth any. An edge that is no goal
/// may still open the way to one, as a matching `strcmp` does.
pub fn price(search: &Search, edge: Edge) -> Option<u64> {
    let goals = &search.archive.goals;
    match search.program.sites[edge.site()].kind {
        SiteKind::Branch | SiteKind::Case if goals.is_wanted(edge) => Some(1),
        _ if goals.is_wanted(edge) => Some(3),
        _ if goals.is_goal(edge) || goals.is_covered(edge) => None,
        SiteKind::Match => Some(1),
        SiteKind::Branch | SiteKind::Case => Some(8),
        _ => None,
    }
}
