//! Runs a method that aims at one edge at a time: shares the effort among edges, and sows new tests.

use std::rc::Rc;

use casewright_model::{Edge, FunctionId, LONG_FUEL, Test};
use rustc_hash::FxHashMap;

use super::{Fitness, Frontier, Member, Moves, Objective, Tidy, price};
use crate::queue::Queue;
use crate::search::BASE_FUEL;
use crate::strategy::Prepared;
use crate::strategy::parameters::Parameters;
use crate::{Outcome, Search, Stop, Strategy};

/// A turn ends after about this much cost, or this many runs.
const TURN_COST: u64 = 300_000;
const TURN_RUNS: u64 = 256;
/// The tests of one sowing, and how dearly they are counted.
const SOWN_TESTS: usize = 16;
const SOWING_PRICE: u64 = 8;

pub trait Method: 'static {
    /// What is kept for each edge between its turns.
    type State: Default;

    fn read(parameters: &mut Parameters) -> Self;

    /// Hears of each edge that is unlocked, before any turn on it.
    fn unlock(&mut self, _search: &Search, _edge: Edge) {}

    /// Works toward the target until [`Chase::is_over`], or stops sooner.
    fn turn(&mut self, chase: &mut Chase, state: &mut Self::State) -> Result<(), Stop>;
}

/// One turn on one edge.
pub struct Chase<'c, 's> {
    pub search: &'c mut Search<'s>,
    pub moves: &'c mut Moves,
    pub target: Edge,
    pub objective: Rc<Objective>,
    /// The archive's best test for the target, or else for the nearest edge that controls it.
    pub best: Rc<Test>,
    /// How the last trial went.
    last: Option<Outcome>,
    end_cost: u64,
    end_executions: u64,
}

impl<'c, 's> Chase<'c, 's> {
    pub fn new(
        search: &'c mut Search<'s>,
        moves: &'c mut Moves,
        target: Edge,
        objective: Rc<Objective>,
    ) -> Option<Self> {
        let archive = &search.archive;
        let above = search.program.sites[target.site()].depends_on.iter().copied();
        let rarest =
            above.filter(|&edge| archive.holder(edge).is_some()).min_by_key(|&edge| archive.runs(edge));
        let best = archive.best_test(target).or_else(|| archive.best_test(rarest?))?.clone();
        let known_cost =
            rarest.and_then(|edge| archive.holder(edge)).map_or(0, |id| archive.entries[id].cost);
        search.set_fuel((BASE_FUEL + 3 * known_cost).min(LONG_FUEL));
        let (end_cost, end_executions) = (search.cost() + TURN_COST, search.executions() + TURN_RUNS);
        Some(Self { search, moves, target, objective, best, last: None, end_cost, end_executions })
    }

    pub fn has_arrived(&self) -> bool {
        self.search.archive.goals.is_covered(self.target)
    }

    #[inline]
    pub fn is_over(&self) -> bool {
        self.search.cost() > self.end_cost
            || self.search.executions() >= self.end_executions
            || self.has_arrived()
    }

    /// Runs the test.
    #[inline]
    pub fn trial(&mut self, test: &mut Test) -> Result<Fitness, Stop> {
        let outcome = self.search.evaluate(test)?;
        Ok(self.judge(test, outcome))
    }

    /// Runs a test that is known to end, and prepares for varying it.
    pub fn start_from(&mut self, test: &mut Test) -> Result<Fitness, Stop> {
        let outcome = self.search.start_from(test)?;
        Ok(self.judge(test, outcome))
    }

    /// Starts from a copy of a kept test.
    pub fn adopt(&mut self, kept: Rc<Test>) -> Result<Member, Stop> {
        let mut test = Rc::unwrap_or_clone(kept);
        Ok(Member { fitness: self.start_from(&mut test)?, test })
    }

    /// Takes up a member of an earlier turn: the fuel and the dictionary have been another edge's since.
    pub fn resume(&mut self, member: &mut Member) -> Result<(), Stop> {
        member.fitness = self.trial(&mut member.test)?;
        self.settle();
        Ok(())
    }

    #[inline]
    fn judge(&mut self, test: &Test, outcome: Outcome) -> Fitness {
        self.last = Some(outcome);
        let flaw = self.moves.flaw(self.search, test, outcome);
        Fitness { flaw, ..self.objective.measure(&self.search.trace()) }
    }

    /// Prepares for varying the test of the last trial.
    pub fn settle(&mut self) {
        if let Some(outcome) = self.last {
            self.moves.settle(self.search, outcome);
        }
    }

    /// Some kept test that gets to the target's site, or to one that controls it.
    pub fn visitor(&mut self) -> Rc<Test> {
        let (archive, rng) = (&self.search.archive, &mut self.search.vary.rng);
        let above = rng.choice(&self.search.program.sites[self.target.site()].depends_on);
        let entry = archive.visitor(self.target.site(), rng).or_else(|| archive.visitor(above?.site(), rng));
        entry.map_or(&self.best, |entry| &archive.entries[entry].test).clone()
    }

    /// Somewhere else to start from: a new test, or a neighbour of a kept one.
    pub fn elsewhere(&mut self) -> Test {
        if self.search.vary.one_in(4) {
            return self.moves.fresh_like(self.search, &self.best);
        }
        let mut test = Test::clone(&self.visitor());
        self.moves.change(self.search, &mut test, &self.best);
        test
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Job {
    Sow(FunctionId),
    Aim(Edge),
}

pub struct Guided<M: Method> {
    method: M,
    moves: Moves,
    frontier: Frontier,
    tidy: Tidy,
    jobs: Queue<Job>,
    states: FxHashMap<Edge, (Rc<Objective>, M::State)>,
    has_begun: bool,
}

impl<M: Method> Guided<M> {
    pub fn prepare(parameters: &mut Parameters) -> Prepared {
        let (method, moves) = (M::read(parameters), Moves::read(parameters));
        Box::new(|search| {
            let mut jobs = Queue::default();
            search.unit.entries().for_each(|function| jobs.push(0, Job::Sow(function)));
            let (frontier, states) = (Frontier::new(search), FxHashMap::default());
            Box::new(Self { method, moves, frontier, tidy: Tidy::default(), jobs, states, has_begun: false })
        })
    }

    fn aim(&mut self, search: &mut Search, edge: Edge) -> Result<(), Stop> {
        self.tidy.nearest(search, edge)?;
        let new = || (Rc::new(Objective::of(search.program, edge)), M::State::default());
        let (objective, state) = self.states.entry(edge).or_insert_with(new);
        match Chase::new(search, &mut self.moves, edge, objective.clone()) {
            Some(mut chase) => self.method.turn(&mut chase, state),
            None => Ok(()),
        }
    }
}

impl<M: Method> Strategy for Guided<M> {
    fn step(&mut self, search: &mut Search) -> Result<(), Stop> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.moves.begin(search);
        }
        self.tidy.entries(search)?;
        for edge in self.frontier.advance(search) {
            self.method.unlock(search, edge);
            self.jobs.push(price(search, edge).unwrap_or(0), Job::Aim(edge));
        }
        let (served, job) = self.jobs.pop().ok_or(Stop)?;
        let before = search.cost();
        let (result, price) = match job {
            Job::Sow(function) => (self.moves.sow(search, function, SOWN_TESTS), SOWING_PRICE),
            Job::Aim(edge) => {
                let Some(price) = price(search, edge) else {
                    self.states.remove(&edge);
                    return Ok(());
                };
                (self.aim(search, edge), price)
            }
        };
        self.jobs.push(served + (100 + search.cost() - before) * price, job);
        result
    }
}
