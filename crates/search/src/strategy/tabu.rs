//! `tabu`: the search of Díaz, Blanco and Tuya.
//!
//! The archive keeps the best test for each node, and every run updates all the nodes that it
//! reaches. From an uncovered node's best test, the search moves to the best neighbour that is not
//! tabu, even if that is worse, which is how it leaves a local optimum.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use casewright_model::Test;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::parameters::Parameters;
use super::parts::{Chase, Fitness, Member, Method};
use crate::Stop;

/// Fingerprints of tests. The oldest is forgotten to make room.
#[derive(Default)]
struct Memory {
    order: VecDeque<u64>,
    held: FxHashSet<u64>,
}

impl Memory {
    fn add(&mut self, print: u64, room: usize) {
        if self.held.insert(print) {
            self.order.push_back(print);
        }
        if self.order.len() > room {
            self.order.pop_front().map(|oldest| self.held.remove(&oldest));
        }
    }
}

fn fingerprint(test: &Test) -> u64 {
    FxBuildHasher.hash_one(test)
}

pub struct Tabu {
    neighbours: usize,
    tenure: usize,
    memory: usize,
    patience: usize,
    /// The worst neighbour of each move, for whichever goal.
    long_term: Memory,
    scratch: Test,
    chosen: Test,
}

#[derive(Default)]
pub struct Walk {
    current: Option<Member>,
    /// The best fitness since the last jump, and the moves made since it was reached.
    record: Option<Fitness>,
    idle: usize,
    /// The tests that were best for this goal.
    short_term: Memory,
}

impl Tabu {
    fn is_tabu(&self, walk: &Walk, print: u64) -> bool {
        walk.short_term.held.contains(&print) || self.long_term.held.contains(&print)
    }

    /// Near neighbours are one unit away, and far ones as far as the distance that is left. The
    /// others are changed in any way that their type allows.
    fn make_neighbour(&mut self, chase: &mut Chase, current: &Member, donor: &Test) {
        self.scratch.clone_from(&current.test);
        match chase.search.vary.rng.u32(..8) {
            0 => chase.moves.step_by(chase.search, &mut self.scratch, 1),
            1 | 2 => chase.moves.step_by(chase.search, &mut self.scratch, current.fitness.distance.max(1)),
            _ => chase.moves.change(chase.search, &mut self.scratch, donor),
        }
    }

    /// Goes to the best neighbour that is not tabu.
    fn advance(&mut self, chase: &mut Chase, walk: &mut Walk, current: &mut Member) -> Result<(), Stop> {
        walk.short_term.add(fingerprint(&current.test), self.tenure);
        let (mut best, mut worst): (Option<Fitness>, Option<(Fitness, u64)>) = (None, None);
        let donor = chase.visitor();
        for _ in 0..self.neighbours {
            self.make_neighbour(chase, current, &donor);
            let print = fingerprint(&self.scratch);
            if self.is_tabu(walk, print) {
                continue;
            }
            let fitness = chase.trial(&mut self.scratch)?;
            worst = worst.max(Some((fitness, print)));
            if best.is_none_or(|best| fitness < best) {
                best = Some(fitness);
                std::mem::swap(&mut self.chosen, &mut self.scratch);
                if walk.record.is_none_or(|record| fitness.is_nearer_than(record)) {
                    (walk.record, walk.idle) = (Some(fitness), 0);
                    chase.settle();
                }
            }
            if chase.has_arrived() {
                break;
            }
        }
        if let Some((_, print)) = worst.filter(|&(worst, _)| Some(worst) > best) {
            self.long_term.add(print, self.memory);
        }
        if let Some(fitness) = best {
            std::mem::swap(&mut current.test, &mut self.chosen);
            current.fitness = fitness;
        }
        walk.idle += 1;
        Ok(())
    }
}

impl Method for Tabu {
    type State = Walk;

    fn read(parameters: &mut Parameters) -> Self {
        Self {
            neighbours: parameters.count("neighbours", 24, 1..=1000),
            tenure: parameters.count("tenure", 64, 1..=1_000_000),
            memory: parameters.count("memory", 4096, 0..=1_000_000),
            patience: parameters.count("patience", 5, 1..=1_000_000),
            long_term: Memory::default(),
            scratch: Test::default(),
            chosen: Test::default(),
        }
    }

    fn turn(&mut self, chase: &mut Chase, walk: &mut Walk) -> Result<(), Stop> {
        let distance = chase.search.archive.distance(chase.target);
        let node_best = Member { test: Test::clone(&chase.best), fitness: Fitness::new(0, distance) };
        // The dictionary holds another goal's comparisons until a neighbour sets a record.
        walk.record = None;
        let mut current = walk.current.take().unwrap_or_else(|| node_best.clone());
        // Where every neighbour is tabu nothing is run, so the moves are counted too.
        for _ in 0..256 {
            self.advance(chase, walk, &mut current)?;
            if walk.idle > self.patience {
                // Backtracks to the node's best test, or to another that gets there.
                let test = if chase.search.vary.rng.bool() { chase.visitor() } else { chase.best.clone() };
                current = Member { test: Test::clone(&test), ..node_best };
                (walk.record, walk.idle) = (None, 0);
            }
            if chase.is_over() {
                break;
            }
        }
        walk.current = Some(current);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{call, chasing};

    /// So few tests that a search without memory would soon repeat itself.
    const SMALL: &str =
        "struct s { unsigned x : 5, y : 5; }; int f(struct s s) { if (s.x + s.y == 99) return 1; return 0; }";

    #[test]
    fn a_tabu_test_is_never_run_again_and_the_walk_moves_on_from_the_optimum() {
        chasing(SMALL, "tenure=1000", |tabu: &mut Tabu, chase, runs| {
            let mut walk = Walk::default();
            let mut current = Member { test: call(chase.search, &[3, 3]), fitness: Fitness::WORST };
            let mut distances = Vec::new();
            for _ in 0..60 {
                let forbidden: FxHashSet<u64> =
                    walk.short_term.held.union(&tabu.long_term.held).copied().collect();
                let from = fingerprint(&current.test);
                runs.take();
                tabu.advance(chase, &mut walk, &mut current).unwrap();
                for print in runs.take().iter().map(fingerprint) {
                    assert!(print != from && !forbidden.contains(&print));
                }
                distances.push(current.fitness.distance);
            }
            assert!(walk.short_term.held.len() > 40 && tabu.long_term.held.len() > 30);
            let optimum = distances.iter().position(|&distance| distance == 99 - 62).expect("the optimum");
            assert!(distances[optimum + 1] > distances[optimum]);
        });
    }
}
