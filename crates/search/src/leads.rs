//! Chooses what to ask a solver: an edge that search has not taken, and a test that comes near.

use casewright_model::{Edge, SiteKind, Test};
use serde::{Deserialize, Serialize};

use crate::Search;
use crate::queue::Queue;

/// How many edges are asked about along one test's path.
const MOST_EDGES: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lead {
    pub test: Test,
    pub edges: Vec<Edge>,
    /// How often the first edge has been asked about before.
    pub repeats: u32,
}

#[derive(Default)]
pub struct Leads {
    waiting: Queue<Edge>,
    asked: Vec<u32>,
    known: usize,
}

impl Leads {
    /// How dearly asking about the edge is counted; nothing if it is not worth it.
    fn price(search: &Search, edge: Edge) -> Option<u64> {
        let goals = &search.archive.goals;
        match search.program.sites[edge.site()].kind {
            _ if goals.is_wanted(edge) => Some(1),
            _ if goals.grade(edge).is_some() || goals.is_goal(edge) => None,
            SiteKind::Match => Some(2),
            _ => Some(5),
        }
    }

    pub fn next(&mut self, search: &mut Search) -> Option<Lead> {
        self.asked.resize(search.program.edge_count(), 0);
        for &edge in &search.archive.sighted[self.known..] {
            self.waiting.push(Self::price(search, edge).unwrap_or(0), edge);
        }
        self.known = search.archive.sighted.len();
        let (edge, price) = loop {
            let (served, edge) = self.waiting.pop()?;
            let Some(price) = Self::price(search, edge) else { continue };
            // It may have been asked about along with another edge since it was queued.
            let due = price * u64::from(1 + self.asked[edge.index()]);
            self.waiting.push(due, edge);
            if served >= due {
                break (edge, price);
            }
        };
        let (archive, repeats) = (&search.archive, self.asked[edge.index()]);
        let visitor = archive.visitor(edge.site(), &mut search.vary.rng).filter(|_| repeats % 4 > 0);
        let start = visitor.map(|entry| &archive.entries[entry].test).or(archive.best_test(edge))?;
        let mut test = Test::clone(start);
        search.import(&mut test);

        let trace = search.trace();
        let sides = trace.reached.iter().flat_map(|&site| [Edge::new(site, false), Edge::new(site, true)]);
        let alike = |other: &Edge| {
            *other != edge
                && search.archive.can_take(*other)
                && Self::price(search, *other) == Some(price)
                && self.asked[other.index()] <= repeats
        };
        let edges: Vec<Edge> = [edge].into_iter().chain(sides.filter(alike)).take(MOST_EDGES).collect();
        edges.iter().for_each(|edge| self.asked[edge.index()] += 1);
        Some(Lead { test, edges, repeats })
    }
}
