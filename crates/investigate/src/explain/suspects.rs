//! Ranks lines by how well what happens there tells failing runs from passing ones.

use casewright_model::{Edge, Fault, Operands, PlaceId, Program, SiteKind, Trace};
use serde::{Deserialize, Serialize};

/// Something that the failing run did.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Clue {
    /// It failed here.
    Fails,
    Takes(Edge),
    /// It took the edge with the first operand only this far above the second: -1, 0 or 1.
    Grazes(Edge, i64),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Suspect {
    pub place: PlaceId,
    pub clue: Clue,
    /// In how many failing runs, and in how many passing ones.
    pub seen: [usize; 2],
    /// Ochiai's coefficient: 1 for a clue that is in all failing runs and no other.
    pub score: f64,
}

pub struct Spectrum {
    /// The latest in the failing run first.
    suspects: Vec<Suspect>,
    pub runs: [usize; 2],
}

fn gap(trace: Trace, edge: Edge) -> i64 {
    let [a, b] = trace.states[edge.site().index()].operands;
    a.wrapping_sub(b) as i64
}

impl Spectrum {
    /// Starts from the failing run.
    pub fn of(program: &Program, trace: Trace) -> Self {
        let mut suspects = Vec::new();
        for edge in trace.edges() {
            let site = &program.sites[edge.site()];
            let suspect = |clue| Suspect { place: site.place, clue, seen: [1, 0], score: 0.0 };
            let is_ordered = site.kind == SiteKind::Branch
                && matches!(site.operands, Operands::Int { bits: 2.. } | Operands::Pointer);
            let gap = gap(trace, edge);
            suspects
                .extend((is_ordered && (-1..=1).contains(&gap)).then(|| suspect(Clue::Grazes(edge, gap))));
            let is_decision = matches!(site.kind, SiteKind::Branch | SiteKind::Case | SiteKind::Entry);
            suspects.extend(is_decision.then(|| suspect(Clue::Takes(edge))));
        }
        suspects.reverse();
        Self { suspects, runs: [1, 0] }
    }

    pub fn add(&mut self, trace: Trace, fails: bool) {
        let side = usize::from(!fails);
        self.runs[side] += 1;
        for suspect in &mut self.suspects {
            suspect.seen[side] += usize::from(match suspect.clue {
                Clue::Fails => fails,
                Clue::Takes(edge) => trace.hits(edge) > 0,
                Clue::Grazes(edge, by) => trace.hits(edge) > 0 && gap(trace, edge) == by,
            });
        }
    }

    /// The line of the fault, and then each other line with its best clue.
    pub fn ranking(&self, program: &Program, fault: Fault) -> Vec<Suspect> {
        let failure = Suspect { place: fault.place, clue: Clue::Fails, seen: [self.runs[0], 0], score: 1.0 };
        let mut all: Vec<Suspect> = std::iter::once(failure).chain(self.suspects.iter().cloned()).collect();
        for suspect in &mut all {
            let [failing, passing] = suspect.seen.map(|count| count as f64);
            suspect.score = failing / (self.runs[0] as f64 * (failing + passing)).sqrt();
        }
        all.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut lines = rustc_hash::FxHashSet::default();
        all.retain(|it| lines.insert((program.places[it.place].file, program.places[it.place].line)));
        all
    }
}
