//! `aco`: an ant colony chooses the paths to aim at, and a genetic algorithm finds their data.
//!
//! An ant walks the control-flow graph from an uncovered edge back to the entry, so that it never
//! ends up where nothing is left to cover. At each junction it favours edges with much pheromone
//! that few runs have taken. Its path then gets pheromone for how near the data came.

use std::rc::Rc;

use casewright_model::{Edge, Program, SiteId, SiteKind, Test};

use super::parameters::Parameters;
use super::parts::{Chase, Fitness, Member, Method, Objective, Population};
use crate::{Search, Stop};

const LONGEST_PATH: usize = 32;
/// No edge falls below this, so that every path stays possible. Edges start with 1.
const LEAST_PHEROMONE: f64 = 0.05;

pub struct Colony {
    /// The powers of pheromone and of rarity in an ant's choice.
    alpha: f64,
    beta: f64,
    evaporation: f64,
    patience: usize,
    population: Population,
    /// By edge.
    pheromone: Vec<f64>,
    /// By site: the edges that can come just before it.
    before: Vec<Vec<Edge>>,
}

/// One ant's path, and the search for its data.
pub struct Ant {
    path: Vec<Edge>,
    members: Vec<Member>,
    idle: usize,
}

fn predecessors(program: &Program) -> Vec<Vec<Edge>> {
    let mut before = vec![Vec::new(); program.sites.len()];
    let is_on_paths = |kind| matches!(kind, SiteKind::Entry | SiteKind::Branch | SiteKind::Case);
    for (at, site) in program.sites.iter().enumerate().filter(|(_, site)| is_on_paths(site.kind)) {
        for (yes, next) in [false, true].into_iter().zip(&site.next) {
            next.iter().for_each(|next| before[next.index()].push(Edge::new(SiteId::new(at), yes)));
        }
    }
    // An entry is reached through the edges that lead to its calls.
    for (before, site) in before.iter_mut().zip(&program.sites).filter(|(before, _)| before.is_empty()) {
        before.clone_from(&site.depends_on);
    }
    before
}

impl Colony {
    fn walk(&self, search: &mut Search, target: Edge) -> Vec<Edge> {
        let (archive, mut path) = (&search.archive, vec![target]);
        while path.len() < LONGEST_PATH {
            let is_open = |edge: &&Edge| {
                archive.goals.is_covered(**edge) && path.iter().all(|walked| walked.site() != edge.site())
            };
            let appeal = |edge: Edge| {
                let rarity = 1.0 / f64::from(archive.runs(edge).max(2)).log2();
                self.pheromone[edge.index()].powf(self.alpha) * rarity.powf(self.beta)
            };
            let ways = self.before[path[path.len() - 1].site().index()].iter().filter(is_open);
            let ways: Vec<(Edge, f64)> = ways.map(|&edge| (edge, appeal(edge))).collect();
            let mut roll = search.vary.rng.f64_inclusive() * ways.iter().map(|way| way.1).sum::<f64>();
            let chosen = ways.iter().find(|way| {
                roll -= way.1;
                roll <= 0.0
            });
            let Some(&(edge, _)) = chosen.or(ways.last()) else {
                break;
            };
            path.push(edge);
        }
        path.reverse();
        path
    }

    /// Evaporates the pheromone on the path and on the turnings that it passed, and then lays more on the path.
    fn reward(&mut self, path: &[Edge], fitness: Fitness) {
        for edge in path[1..].iter().flat_map(|edge| &self.before[edge.site().index()]) {
            let pheromone = &mut self.pheromone[edge.index()];
            *pheromone = (*pheromone * (1.0 - self.evaporation)).max(LEAST_PHEROMONE);
        }
        // A path that could not be followed gets nothing: it may well be infeasible.
        let quality = (1.0 - fitness.value()).max(0.0);
        path.iter().for_each(|edge| self.pheromone[edge.index()] += self.evaporation * 2.0 * quality);
    }

    /// Sends an ant, and seeds its population with tests that are known to take parts of its path.
    fn send(&self, chase: &mut Chase) -> Result<Ant, Stop> {
        let path = self.walk(chase.search, chase.target);
        chase.objective = Rc::new(objective(chase.search.program, &path));
        let archive = &chase.search.archive;
        let holders = path.iter().rev().skip(1).filter_map(|&edge| archive.best_test(edge));
        let mut known: Vec<Rc<Test>> = holders.take(self.population.size / 4).cloned().collect();
        known.dedup_by(|one, other| Rc::ptr_eq(one, other));
        known.push(if chase.search.vary.rng.bool() { chase.best.clone() } else { chase.visitor() });
        let members = known.into_iter().map(|test| chase.adopt(test)).collect::<Result<_, _>>()?;
        Ok(Ant { path, members, idle: 0 })
    }
}

/// An edge that stands for several answers adds those to the end of its path.
fn objective(program: &Program, path: &[Edge]) -> Objective {
    match Objective::of(program, path[path.len() - 1]) {
        Objective::Together(target, mut parts) => {
            parts.push(Objective::Route(path[..path.len() - 1].to_vec()));
            Objective::Together(target, parts)
        }
        _ => Objective::Route(path.to_vec()),
    }
}

impl Method for Colony {
    type State = Option<Ant>;

    fn read(parameters: &mut Parameters) -> Self {
        Self {
            alpha: parameters.real("alpha", 1.0, 0.0..=10.0),
            beta: parameters.real("beta", 1.0, 0.0..=10.0),
            evaporation: parameters.real("evaporation", 0.2, 0.0..=1.0),
            patience: parameters.count("patience", 6, 1..=1_000_000),
            population: Population::read(parameters, 16),
            pheromone: Vec::new(),
            before: Vec::new(),
        }
    }

    fn unlock(&mut self, search: &Search, _edge: Edge) {
        if self.before.is_empty() {
            self.pheromone = vec![1.0; search.program.edge_count()];
            self.before = predecessors(search.program);
        }
    }

    fn turn(&mut self, chase: &mut Chase, state: &mut Option<Ant>) -> Result<(), Stop> {
        if let Some(Ant { path, members, .. }) = state {
            chase.objective = Rc::new(objective(chase.search.program, path));
            chase.resume(&mut members[0])?;
        }
        loop {
            let mut ant = match state.take() {
                Some(ant) => ant,
                None => self.send(chase)?,
            };
            self.population.fill(chase, &mut ant.members)?;
            let before = ant.members[0].fitness;
            if !chase.has_arrived() {
                self.population.advance(chase, &mut ant.members)?;
            }
            ant.idle = if ant.members[0].fitness.is_nearer_than(before) { 0 } else { ant.idle + 1 };
            if chase.has_arrived() {
                self.reward(&ant.path, Fitness::new(0, 0));
            } else if ant.idle >= self.patience {
                self.reward(&ant.path, ant.members[0].fitness);
            } else {
                *state = Some(ant);
            }
            if chase.is_over() {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{call, chasing};

    /// The last branch is never taken, but one way round the first comes far nearer than the other.
    const FORK: &str = "int f(unsigned char x, unsigned char y) { long long v = 1LL << 60;
        if (x > 127) v = 1; if (v + y == 0) return 1; return 0; }";

    #[test]
    fn pheromone_gathers_on_the_path_that_comes_nearer_and_the_ants_follow_it() {
        chasing(FORK, "beta=0", |colony: &mut Colony, chase, _| {
            for x in [0, 200] {
                chase.trial(&mut call(chase.search, &[x, 0])).unwrap();
            }
            let nearer_walks = |colony: &Colony, chase: &mut Chase| {
                let paths = (0..400).map(|_| colony.walk(chase.search, chase.target));
                paths.inspect(|path| assert_eq!(path.len(), 3)).filter(|path| path[1].is_yes()).count()
            };
            assert!((160..240).contains(&nearer_walks(colony, chase)));
            let mut state = None;
            for _ in 0..300 {
                colony.turn(chase, &mut state).unwrap();
            }
            let walks = nearer_walks(colony, chase);
            assert!((340..400).contains(&walks), "{walks}");
        });
    }
}
