//! Finds tests for edges by changing the inputs of a test that comes near them.

use std::collections::VecDeque;

use anyhow::Result;
use casewright_ir::Module;
use casewright_model::{Answer, Attempt, Edge, Effort, Program, Solver, Test, Unit};
use rustc_hash::FxHashSet;

use crate::budget::Budget;
use crate::machine::{Cause, Chance, Constraint, Interpreter, Run};
use crate::solve::{Chain, Options, Outcome, Statistics};
use crate::term::Term;

/// How many other paths are tried for one edge, and how many of them may branch off one path.
const MOST_DETOURS: usize = 12;
const DETOURS_PER_PATH: usize = 4;

pub struct Concolic<'a> {
    pub(crate) interpreter: Interpreter<'a>,
    pub(crate) chain: Chain,
}

impl<'a> Concolic<'a> {
    /// Fails if z3 is not installed.
    pub fn new(unit: &'a Unit, program: &'a Program, module: &'a Module) -> Result<Self> {
        casewright_toolchain::system_tool("z3", "z3")?;
        Ok(Self {
            interpreter: Interpreter::new(unit, program, module),
            chain: Chain::new(Options::default()),
        })
    }

    pub fn set_options(&mut self, options: Options) {
        self.chain.options = options;
    }

    pub fn statistics(&self) -> Statistics {
        self.chain.statistics
    }

    /// The edges that the interpreter sees the test take, or nothing if it had to guess or give up.
    pub fn edges_taken(&mut self, test: &Test, effort: Effort) -> Option<Vec<Edge>> {
        let run = self.follow(test, &[], &mut Budget::new(effort));
        let taken = (0..).map(Edge).zip(&run.taken).filter_map(|(edge, &taken)| taken.then_some(edge));
        (run.finished && run.lost.is_none()).then(|| taken.collect())
    }

    pub(crate) fn follow(&mut self, test: &Test, wanted: &[Edge], budget: &mut Budget) -> Run {
        let mut marks = vec![false; self.interpreter.program.edge_count()];
        wanted.iter().for_each(|edge| marks[edge.index()] = true);
        self.interpreter.run(test, &marks, &mut self.chain.terms, budget)
    }

    /// A test that keeps the constraints and makes `goal` true.
    pub(crate) fn solve<'c>(
        &mut self,
        run: &Run,
        kept: impl IntoIterator<Item = &'c Constraint>,
        goal: Term,
        budget: &mut Budget,
    ) -> Answer {
        let constraints: Vec<Term> =
            kept.into_iter().map(|constraint| constraint.term).chain([goal]).collect();
        let related = self.chain.related(&constraints, budget);
        match self.chain.solve(&related, &run.inputs.current, budget) {
            Outcome::Satisfied(model) => {
                Answer::Test(run.inputs.apply(self.interpreter.unit, &run.test, &model))
            }
            Outcome::Impossible => Answer::NotOnThisPath,
            Outcome::Undecided => Answer::GaveUp("the solver reached its limit".into()),
        }
    }

    /// Tries for the edge along the run's own path.
    fn directly(&mut self, run: &Run, edge: Edge, budget: &mut Budget) -> Answer {
        let mut answer = match &run.lost {
            Some(what) => Answer::GaveUp(format!("the solver cannot follow {what}")),
            None => Answer::NotOnThisPath,
        };
        let chances = run.chances.get(&edge).map_or(&[][..], Vec::as_slice);
        for (at, chance) in chances.iter().enumerate() {
            let Some(goal) = chance.condition else { continue };
            let share = if at + 1 == chances.len() { budget.left() } else { budget.left() / 2 };
            match budget.lend(share, |part| self.solve(run, &run.constraints[..chance.after], goal, part)) {
                Answer::NotOnThisPath => {}
                found @ Answer::Test(_) => return found,
                gave_up => answer = gave_up,
            }
        }
        answer
    }

    /// The edges without which the edge's site is not reached.
    fn approach(&self, edge: Edge) -> FxHashSet<Edge> {
        let sites = &self.interpreter.program.sites;
        let (mut found, mut waiting) = (FxHashSet::default(), sites[edge.site()].depends_on.clone());
        while let Some(edge) = waiting.pop() {
            if found.insert(edge) {
                waiting.extend(&sites[edge.site()].depends_on);
            }
        }
        found
    }

    /// Tests that may reach the chance by another path: one that keeps only the constraints of the
    /// approach, and some that turn off at the last branches before it.
    fn other_paths(
        &mut self,
        run: &Run,
        chance: Chance,
        approach: &FxHashSet<Edge>,
        budget: &mut Budget,
    ) -> Vec<Test> {
        let path = &run.constraints[..chance.after];
        let is_needed = |constraint: &&Constraint| match constraint.cause {
            Cause::Branch(Some(edge)) => approach.contains(&edge) && !approach.contains(&edge.opposite()),
            cause => cause == Cause::Domain,
        };
        let mut answers = Vec::new();
        if let Some(goal) = chance.condition {
            let needed = path.iter().filter(is_needed);
            answers.push(budget.lend(budget.left() / 3, |part| self.solve(run, needed, goal, part)));
        }
        let turns = path.iter().enumerate().rev().filter(|(_, constraint)| !is_needed(constraint));
        for (at, constraint) in turns.take(DETOURS_PER_PATH) {
            let opposite = self.chain.terms.not(constraint.term);
            answers.push(budget.lend(budget.left() / 6, |part| self.solve(run, &path[..at], opposite, part)));
        }
        answers
            .into_iter()
            .filter_map(|answer| if let Answer::Test(test) = answer { Some(test) } else { None })
            .collect()
    }

    /// Looks for the edge on paths near the run's own.
    fn by_detour(&mut self, start: &Run, edge: Edge, budget: &mut Budget) -> Option<Test> {
        let approach = self.approach(edge);
        let mut waiting =
            VecDeque::from(self.other_paths(start, *start.chances.get(&edge)?.last()?, &approach, budget));
        let mut tried = vec![start.test.clone()];
        while let Some(test) =
            waiting.pop_front().filter(|_| tried.len() <= MOST_DETOURS && !budget.is_spent())
        {
            if tried.contains(&test) {
                continue;
            }
            let run = self.follow(&test, &[edge], budget);
            if run.taken[edge.index()] {
                return Some(test);
            }
            tried.push(test);
            let Some(&chance) = run.chances.get(&edge).and_then(|chances| chances.last()) else { continue };
            if let Answer::Test(found) =
                budget.lend(budget.left() / 3, |part| self.directly(&run, edge, part))
            {
                return Some(found);
            }
            if tried.len() + waiting.len() <= MOST_DETOURS {
                waiting.extend(self.other_paths(&run, chance, &approach, budget));
            }
        }
        None
    }
}

impl Solver for Concolic<'_> {
    fn flip(&mut self, test: &Test, wanted: &[Edge], effort: Effort) -> Vec<Attempt> {
        self.chain.forget_if_full();
        let mut budget = Budget::new(effort);
        let run = budget.lend(budget.left() / 2, |part| self.follow(test, wanted, part));
        let mut attempts = Vec::new();
        let is_open = |edge: &&Edge| run.chances.contains_key(edge) && !run.taken[edge.index()];
        let open: Vec<Edge> = wanted.iter().filter(is_open).copied().collect();
        // Most queries need far less than an even share, so each may take twice that.
        let share = |budget: &Budget, waiting: usize| budget.left() * 2 / (waiting as u64 + 1);
        for (at, &edge) in open.iter().enumerate() {
            if budget.is_spent() {
                break;
            }
            let answer = budget.lend(share(&budget, open.len() - at), |part| self.directly(&run, edge, part));
            attempts.push(Attempt { edge, answer });
        }
        let mut unmet: Vec<&mut Attempt> =
            attempts.iter_mut().filter(|it| !matches!(it.answer, Answer::Test(_))).collect();
        unmet.reverse();
        while let Some(attempt) = unmet.pop().filter(|_| !budget.is_spent()) {
            let found =
                budget.lend(share(&budget, unmet.len() + 1), |part| self.by_detour(&run, attempt.edge, part));
            if let Some(test) = found {
                attempt.answer = Answer::Test(test);
            }
        }
        if !run.finished {
            let unreached =
                wanted.iter().filter(|edge| !run.chances.contains_key(edge) && !run.taken[edge.index()]);
            let answer = Answer::GaveUp("the run is too long for the solver to follow".into());
            attempts.extend(unreached.map(|&edge| Attempt { edge, answer: answer.clone() }));
        }
        attempts
    }
}
