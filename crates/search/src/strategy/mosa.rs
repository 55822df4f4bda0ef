//! `mosa`: DynaMOSA, of Panichella, Kifetew and Tonella.
//!
//! One population pursues many edges at once, each an objective that is unlocked when the edge that
//! controls it is covered. The best test for each objective survives first; the others by Pareto
//! front, and then by how few objectives any other test beats them on.

use std::collections::VecDeque;

use casewright_model::{Edge, FunctionId, Grade, LONG_FUEL, Test};

use super::Prepared;
use super::parameters::Parameters;
use super::parts::{Breeding, Chase, Fitness, Frontier, Moves, Objective, Tidy, price};
use crate::search::BASE_FUEL;
use crate::{Search, Stop, Strategy};

/// Parents and children together must fit the bits of a `u128`.
const LARGEST_POPULATION: usize = 64;
const USUAL_BULK: u64 = 1000;

#[derive(Clone, Default)]
struct Individual {
    test: Test,
    /// By objective; see [`score`].
    scores: Vec<u64>,
    flaw: u16,
    /// The steps that it takes, if it passes.
    steps: u64,
    /// Its cost and its size together.
    bulk: u64,
}

const UNKNOWN: u64 = score(Fitness::WORST);

/// Level and distance in the upper 40 bits of one word, which sorts several times faster than the pair.
const fn score(fitness: Fitness) -> u64 {
    let level = if fitness.level < 511 { fitness.level } else { 511 };
    (level as u64) << 55 | ((fitness.distance as f32).to_bits() as u64) << 24
}

struct Aim {
    edge: Edge,
    objective: Objective,
    /// The best score so far, and the generations since it was reached.
    record: u64,
    idle: usize,
}

pub struct Mosa {
    size: usize,
    most_objectives: usize,
    patience: usize,
    breeding: Breeding,
    moves: Moves,
    frontier: Frontier,
    tidy: Tidy,
    entries: Vec<FunctionId>,
    sown: usize,
    aims: Vec<Aim>,
    /// Unlocked edges that wait for a place among the objectives, each with the turns that it must still let pass.
    waiting: VecDeque<(Edge, u64)>,
    /// The best first.
    population: Vec<Individual>,
    /// Discarded individuals, whose buffers are used again.
    spare: Vec<Individual>,
}

impl Mosa {
    pub fn prepare(parameters: &mut Parameters) -> Prepared {
        let make = Self::read(parameters);
        Box::new(|search| Box::new(make(search)))
    }

    fn read(parameters: &mut Parameters) -> impl FnOnce(&Search) -> Self + use<> {
        let size = parameters.count("population", 24, 2..=LARGEST_POPULATION);
        let most_objectives = parameters.count("objectives", 16, 1..=1000);
        let patience = parameters.count("patience", 24, 1..=1_000_000);
        let (breeding, moves) = (Breeding::read(parameters), Moves::read(parameters));
        move |search| Self {
            size,
            most_objectives,
            patience,
            breeding,
            moves,
            frontier: Frontier::new(search),
            tidy: Tidy::default(),
            entries: search.unit.entries().collect(),
            sown: 0,
            aims: Vec::new(),
            waiting: VecDeque::new(),
            population: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// Drops the objectives that are covered or have stalled, and takes on those that have waited
    /// longest. Gives a kept test for each new one to start from.
    fn update_objectives(&mut self, search: &mut Search) -> Result<Vec<Test>, Stop> {
        self.tidy.entries(search)?;
        for edge in self.frontier.advance(search) {
            self.waiting.push_front((edge, 0));
        }
        for at in (0..self.aims.len()).rev() {
            let (aim, price) = (&self.aims[at], price(search, self.aims[at].edge));
            if price.is_none() || aim.idle >= self.patience {
                self.waiting.extend(price.map(|price| (aim.edge, price)));
                self.aims.swap_remove(at);
                self.population.iter_mut().for_each(|individual| _ = individual.scores.swap_remove(at));
            }
        }
        let mut starts = Vec::new();
        for _ in 0..self.waiting.len() {
            let has_room = self.aims.len() < self.most_objectives;
            let Some((edge, turns)) = has_room.then(|| self.waiting.pop_front()).flatten() else {
                break;
            };
            if turns > 1 {
                self.waiting.push_back((edge, turns - 1));
            } else if price(search, edge).is_some() {
                let objective = Objective::of(search.program, edge);
                self.aims.push(Aim { edge, objective: objective.clone(), record: UNKNOWN, idle: 0 });
                self.population.iter_mut().for_each(|individual| individual.scores.push(UNKNOWN));
                self.tidy.nearest(search, edge)?;
                if let Some(mut chase) = Chase::new(search, &mut self.moves, edge, objective.into()) {
                    // After a stall, the same start would mostly lead to the same end.
                    let start = if turns == 0 { chase.best } else { chase.visitor() };
                    starts.push(Test::clone(&start));
                }
            }
        }
        Ok(starts)
    }

    /// Runs the individual's test, and adds it to the population. Long tests come near to many
    /// objectives by chance, and would take over, so one beyond `most_bulk` must set a record.
    fn admit(
        &mut self,
        search: &mut Search,
        mut individual: Individual,
        fuel: u64,
        most_bulk: u64,
    ) -> Result<(), Stop> {
        search.set_fuel(fuel.min(LONG_FUEL));
        let outcome = search.evaluate(&mut individual.test)?;
        individual.flaw = self.moves.flaw(search, &individual.test, outcome);
        let (trace, mut sets_record) = (search.trace(), false);
        individual.steps = if outcome.grade > Grade::Failing { trace.steps } else { 0 };
        individual.scores.clear();
        for aim in &mut self.aims {
            let score = score(aim.objective.measure(&trace));
            individual.scores.push(score);
            if score < aim.record {
                (aim.record, aim.idle, sets_record) = (score, 0, true);
            }
        }
        if sets_record {
            self.moves.settle(search, outcome);
        }
        individual.bulk = outcome.cost + outcome.size as u64;
        if sets_record || individual.bulk <= most_bulk { &mut self.population } else { &mut self.spare }
            .push(individual);
        Ok(())
    }

    fn breed(&mut self, search: &mut Search) -> Result<(), Stop> {
        let (parents, starts) = (self.population.len(), self.update_objectives(search)?);
        let children = self.size.saturating_sub(starts.len()).max(1);
        for test in starts.into_iter().take(self.size - 1) {
            self.admit(search, Individual { test, ..Individual::default() }, LONG_FUEL, u64::MAX)?;
        }
        // The median, since a champion may be far bulkier than the rest.
        let mut bulks: Vec<u64> = self.population.iter().map(|individual| individual.bulk).collect();
        bulks.sort_unstable();
        let most_bulk = bulks.get(bulks.len() / 2).map_or(u64::MAX, |&median| median.max(USUAL_BULK));
        for _ in 0..children {
            let (mut child, mut fuel) = (self.spare.pop().unwrap_or_default(), BASE_FUEL);
            if parents == 0 || self.sown < self.entries.len() || search.vary.one_in(16) {
                let function = self.entries[self.sown.checked_rem(self.entries.len()).ok_or(Stop)?];
                child.test = self.moves.fresh(search, function);
                self.sown += 1;
            } else {
                // Binary tournaments, in a population that is in order.
                let rng = &mut search.vary.rng;
                let [one, other] =
                    [0; 2].map(|_| &self.population[rng.usize(..parents).min(rng.usize(..parents))]);
                self.breeding.make(search, &self.moves, &mut child.test, [&one.test, &other.test]);
                fuel += 3 * one.steps;
            }
            self.admit(search, child, fuel, most_bulk)?;
        }
        Ok(())
    }

    fn select(&mut self) {
        // Children go first among equals, so that the population drifts over level ground.
        self.population.reverse();
        let order = preference_order(&self.population, self.size);
        let mut all: Vec<Option<Individual>> = self.population.drain(..).map(Some).collect();
        self.population.extend(order.into_iter().filter_map(|at| all[at].take()));
        self.spare.extend(all.into_iter().flatten().take(self.size.saturating_sub(self.spare.len())));
        self.aims.iter_mut().for_each(|aim| aim.idle += 1);
    }
}

/// The indices of the best `size` individuals, the best first.
fn preference_order(individuals: &[Individual], size: usize) -> Vec<usize> {
    let count = individuals.len();
    // By individual: those that are at least as good on every objective, and those that are better on some.
    let (mut no_worse, mut better) = (vec![u128::MAX; count], vec![0u128; count]);
    // By individual: on how many objectives it is behind the best.
    let mut behind = vec![0u32; count];
    let (mut order, mut placed) = (Vec::new(), 0u128);
    let mut sorted: Vec<u64> = Vec::with_capacity(count);
    for objective in 0..individuals.first().map_or(0, |individual| individual.scores.len()) {
        sorted.clear();
        sorted.extend(individuals.iter().enumerate().map(|(at, individual)| {
            individual.scores[objective] | u64::from(individual.flaw) << 8 | at as u64
        }));
        sorted.sort_unstable();
        let index = |key: &u64| usize::from(*key as u8);
        let champion = index(&sorted[0]);
        order.extend((placed >> champion & 1 == 0).then_some(champion));
        placed |= 1 << champion;
        let mut ahead = 0u128;
        for equals in sorted.chunk_by(|one, other| one >> 24 == other >> 24) {
            let through = equals.iter().fold(ahead, |set, key| set | 1 << index(key));
            for at in equals.iter().map(index) {
                no_worse[at] &= through;
                better[at] |= ahead;
                behind[at] += u32::from(ahead != 0);
            }
            ahead = through;
        }
    }
    while order.len() < size.min(count) {
        let start = order.len();
        order.extend(
            (0..count).filter(|&at| placed >> at & 1 == 0 && no_worse[at] & better[at] & !placed == 0),
        );
        order[start..].sort_by_key(|&at| (behind[at], individuals[at].flaw));
        placed = order[start..].iter().fold(placed, |set, at| set | 1 << at);
    }
    order.truncate(size);
    order
}

impl Strategy for Mosa {
    fn step(&mut self, search: &mut Search) -> Result<(), Stop> {
        if self.sown == 0 {
            self.moves.begin(search);
        }
        let result = self.breed(search);
        self.select();
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::within;

    #[test]
    fn each_objective_s_best_comes_first_and_then_the_pareto_fronts() {
        let scores = [[6, 6], [5, 5], [1, 90], [7, 7], [90, 1], [2, 95], [4, 6]];
        let individual = |pair: [u64; 2]| Individual {
            scores: pair.map(|distance| score(Fitness::new(0, distance))).into(),
            ..Individual::default()
        };
        assert_eq!(preference_order(&scores.map(individual), 7), [2, 4, 1, 5, 6, 0, 3]);
        assert_eq!(preference_order(&scores.map(individual), 2), [2, 4]);
    }

    #[test]
    fn an_objective_is_unlocked_only_when_the_edge_that_controls_it_is_covered() {
        let nested =
            "int f(int a, int b, int c) { if (a == 70001) { if (b == -90001) { if (c == 555555) return 1; } }
            if (b == 31337) return 2; return 0; }";
        within(nested, |search, _| {
            let mut mosa = Mosa::read(&mut Parameters::new("dictionary=off").unwrap())(search);
            let mut most_at_once = 0;
            while search.archive.goals.open_count() > 0 {
                mosa.step(search).unwrap();
                most_at_once = most_at_once.max(mosa.aims.len());
                for aim in &mosa.aims {
                    let above = &search.program.sites[aim.edge.site()].depends_on;
                    assert!(above.iter().any(|&edge| search.archive.goals.is_covered(edge)));
                }
            }
            assert_eq!(most_at_once, 2);
        });
    }
}
