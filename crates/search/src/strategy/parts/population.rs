//! The generations of a genetic algorithm, for whatever objective the chase has.

use casewright_model::Test;

use super::encoding::flip_bit;
use super::selection::Selection;
use super::{Chase, Crossover, Encoding, Fitness, Moves, cross};
use crate::strategy::parameters::Parameters;
use crate::{Search, Stop};

#[derive(Clone)]
pub struct Member {
    pub test: Test,
    pub fitness: Fitness,
}

/// How two parents make a child.
pub struct Breeding {
    crossover: Crossover,
    encoding: Encoding,
    /// The chances of crossover and of mutation. A child that gets no crossover is always mutated.
    crossing: f64,
    mutation: f64,
}

impl Breeding {
    pub fn read(parameters: &mut Parameters) -> Self {
        let binary = Encoding::Binary { decimals: parameters.count("decimals", 3, 0..=15) as u32 };
        Self {
            crossover: parameters.choice("crossover", Crossover::Uniform, &Crossover::ALL),
            encoding: parameters.choice(
                "encoding",
                Encoding::Typed,
                &[("typed", Encoding::Typed), ("binary", binary)],
            ),
            crossing: parameters.real("crossover-rate", 0.3, 0.0..=1.0),
            mutation: parameters.real("mutation-rate", 0.8, 0.0..=1.0),
        }
    }

    #[inline]
    pub fn make(&self, search: &mut Search, moves: &Moves, child: &mut Test, [one, other]: [&Test; 2]) {
        child.clone_from(one);
        let vary = &mut search.vary;
        let crosses = vary.rng.f64_inclusive() < self.crossing && !std::ptr::eq(one, other);
        if crosses {
            cross(vary, child, other, self.crossover, self.encoding);
        }
        if crosses && vary.rng.f64_inclusive() >= self.mutation {
            return;
        }
        match self.encoding {
            Encoding::Typed => moves.change(search, child, other),
            // No flip of a bit adds a call or lengthens a string.
            Encoding::Binary { decimals } if !vary.one_in(8) && flip_bit(vary, child, decimals) => {
                while vary.one_in(3) && flip_bit(vary, child, decimals) {}
            }
            Encoding::Binary { .. } => moves.reshape(search, child, other),
        }
    }
}

pub struct Population {
    pub size: usize,
    selection: Selection,
    elites: usize,
    breeding: Breeding,
    /// Buffers that each generation reuses.
    children: Vec<Member>,
    fitness: Vec<Fitness>,
    parents: Vec<usize>,
}

impl Population {
    pub fn read(parameters: &mut Parameters, usual_size: usize) -> Self {
        let size = parameters.count("population", usual_size, 2..=1000);
        let tournament = Selection::Tournament(parameters.count("tournament", 4, 1..=1000));
        let selections = [
            ("roulette", Selection::Roulette),
            ("tournament", tournament),
            ("stochastic-uniform", Selection::StochasticUniform),
            ("random", Selection::Random),
        ];
        Self {
            size,
            selection: parameters.choice("selection", tournament, &selections),
            elites: parameters.count("elites", (size / 8).max(1), 0..=size - 1),
            breeding: Breeding::read(parameters),
            children: Vec::new(),
            fitness: Vec::new(),
            parents: Vec::new(),
        }
    }

    /// Fills up the members with tests from elsewhere, and puts the best first.
    pub fn fill(&self, chase: &mut Chase, members: &mut Vec<Member>) -> Result<(), Stop> {
        while members.len() < self.size && !chase.has_arrived() {
            let mut test = chase.elsewhere();
            members.push(Member { fitness: chase.trial(&mut test)?, test });
        }
        members.sort_by_key(|member| member.fitness);
        Ok(())
    }

    /// Replaces all but the elite by children. The members are in order, the best first, and stay so.
    pub fn advance(&mut self, chase: &mut Chase, members: &mut [Member]) -> Result<(), Stop> {
        let count = members.len().saturating_sub(self.elites);
        self.children.resize(count, Member { test: Test::default(), fitness: Fitness::WORST });
        self.parents.resize(2 * count, 0);
        self.fitness.clear();
        self.fitness.extend(members.iter().map(|member| member.fitness));
        self.selection.choose(&mut chase.search.vary.rng, &self.fitness, &mut self.parents);
        let mut best = members[0].fitness;
        for (child, pair) in self.children.iter_mut().zip(self.parents.chunks_exact(2)) {
            let parents = [&members[pair[0]].test, &members[pair[1]].test];
            self.breeding.make(chase.search, chase.moves, &mut child.test, parents);
            child.fitness = chase.trial(&mut child.test)?;
            if chase.has_arrived() {
                return Ok(());
            }
            if child.fitness.is_nearer_than(best) {
                best = child.fitness;
                chase.settle();
            }
        }
        // Children go before an elite that is no better, so that the population drifts over level ground.
        members.rotate_right(count);
        members[..count].swap_with_slice(&mut self.children);
        members.sort_by_key(|member| member.fitness);
        Ok(())
    }
}
