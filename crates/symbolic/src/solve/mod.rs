//! Decides conjunctions of one-bit terms: splitting, a cache, local search, and z3 for the rest.

mod local;
mod smt;
mod z3;

use rustc_hash::FxHashMap;

use crate::budget::Budget;
use crate::term::{Model, Node, Term, Terms};

/// The solver's shortcuts, each of which can be turned off to measure it.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Leave out the constraints that share no variable with the one in question.
    pub independence: bool,
    pub caching: bool,
    /// Keep in z3 the constraints that one query shares with the last.
    pub incremental: bool,
    /// Try to repair the current values before asking z3.
    pub local_search: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { independence: true, caching: true, incremental: true, local_search: true }
    }
}

/// How the queries so far were answered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub queries: u64,
    pub cached: u64,
    pub by_local_search: u64,
    pub by_z3: u64,
    pub undecided: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Satisfied(Model),
    Impossible,
    Undecided,
}

pub struct Chain {
    pub terms: Terms,
    pub options: Options,
    pub statistics: Statistics,
    /// With the work that each was allowed, since more may decide it.
    cache: FxHashMap<Vec<Term>, (Outcome, u64)>,
    z3: z3::Z3,
}

/// The price of looking at one term.
const VISIT: u64 = 25;
const MOST_TERMS: usize = 400_000;

impl Chain {
    pub fn new(options: Options) -> Self {
        let (terms, statistics, cache, z3) = Default::default();
        Self { terms, options, statistics, cache, z3 }
    }

    /// Drops every term, and all that was learnt about them.
    pub fn forget(&mut self) {
        (self.terms, self.cache) = Default::default();
        self.z3.forget();
    }

    /// Starts afresh once there are many terms. No earlier term may be used afterwards.
    pub fn forget_if_full(&mut self) {
        if self.terms.count() > MOST_TERMS {
            self.forget();
        }
    }

    /// Those constraints, in their order, that are linked to the last one by shared variables.
    pub fn related(&self, constraints: &[Term], budget: &mut Budget) -> Vec<Term> {
        let Some(last) = constraints.last().filter(|_| self.options.independence) else {
            return constraints.to_vec();
        };
        let cone = self.terms.cone(constraints, |term| self.terms.value(term).is_some());
        budget.spend(cone.len() as u64 * 3 * VISIT);
        let mut groups: Vec<usize> = (0..cone.len()).collect();
        fn leader(groups: &mut [usize], mut at: usize) -> usize {
            while groups[at] != at {
                groups[at] = groups[groups[at]];
                at = groups[at];
            }
            at
        }
        for (at, &term) in cone.iter().enumerate() {
            for operand in
                self.terms.node(term).operands().filter_map(|it| cone[..at].binary_search(&it).ok())
            {
                let old = leader(&mut groups, operand);
                groups[old] = at;
            }
        }
        let mut group = |term: &Term| cone.binary_search(term).ok().map(|at| leader(&mut groups, at));
        let wanted = group(last);
        constraints.iter().copied().filter(|term| group(term) == wanted).collect()
    }

    /// Looks for values, near those of `start`, that make every constraint true.
    pub fn solve(&mut self, constraints: &[Term], start: &Model, budget: &mut Budget) -> Outcome {
        if constraints.iter().any(|&term| self.terms.value(term) == Some(0)) {
            return Outcome::Impossible;
        }
        self.statistics.queries += 1;
        let allowed = budget.left();
        match self.cache.get(constraints) {
            Some((Outcome::Undecided, tried)) if allowed / 2 >= *tried => {}
            Some((outcome, _)) => {
                self.statistics.cached += 1;
                return outcome.clone();
            }
            None => {}
        }
        let outcome = self.decide(constraints, start, budget);
        let out_of_time = outcome == Outcome::Undecided && budget.time_left().is_some_and(|it| it.is_zero());
        if self.options.caching && !out_of_time {
            self.cache.insert(constraints.to_vec(), (outcome.clone(), allowed));
        }
        outcome
    }

    fn decide(&mut self, constraints: &[Term], start: &Model, budget: &mut Budget) -> Outcome {
        let cone = self.terms.cone(constraints, |_| false);
        budget.spend(cone.len() as u64 * VISIT);
        if self.options.local_search {
            let search = |part: &mut Budget| local::search(&self.terms, &cone, constraints, start, part);
            if let Some(model) = budget.lend(budget.left() / 4, search) {
                self.statistics.by_local_search += 1;
                return Outcome::Satisfied(model);
            }
        }
        let variables: Vec<Term> =
            cone.iter().copied().filter(|&term| matches!(self.terms.node(term), Node::Variable(_))).collect();
        let query = z3::Query { constraints, cone: &cone, variables: &variables };
        let outcome = self.z3.check(&self.terms, &query, self.options.incremental, budget);
        match outcome {
            Outcome::Undecided => self.statistics.undecided += 1,
            _ => self.statistics.by_z3 += 1,
        }
        outcome
    }
}
