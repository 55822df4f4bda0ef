//! Proves that no execution meets a goal: by ranges first, and by the solver for what they leave.
//!
//! Every step over-approximates, so a goal is called infeasible only if it is.

mod contexts;
mod effects;
mod formula;
mod forward;
mod graph;
mod inline;
mod ranges;
mod reason;
mod refine;
mod statics;

use std::rc::Rc;

use casewright_ir::{Exit, Module, Op, Register};
use casewright_model::{Answer, Attempt, Call, Edge, Effort, GoalId, Program, SiteId, Test, Unit, Value};
use rustc_hash::FxHashMap;

use crate::budget::{Budget, MILLISECOND};
use crate::solve::{Chain, Options, Outcome, Statistics};
use crate::term::{Model, Term};
use contexts::{Context, Contexts};
use formula::{Detail, Formula};
use ranges::Sighting;

/// Each edge gets one stage at a time, and all edges get a stage before any gets the next.
const STAGES: [(Detail, u64); 4] =
    [(Detail::Coarse, 10), (Detail::Coarse, 60), (Detail::Exact, 120), (Detail::Exact, 800)];
/// An edge with more copies than this is left to the ranges.
const MOST_COPIES: usize = 48;
/// When the whole approach is too much for the solver, it tries this many of the nearest conditions.
const NEAREST_CONDITIONS: usize = 3;
/// The price of encoding one instruction, in nominal nanoseconds.
const ENCODING: u64 = 500;

/// The goals among these that are proved infeasible, each with the reason.
pub fn prove(
    unit: &Unit,
    program: &Program,
    module: &Module,
    goals: &[GoalId],
    effort: Effort,
) -> Vec<(GoalId, String)> {
    Prover::new(unit, program, module).prove(goals, effort)
}

/// Keeps its work from one request to the next, so that many small efforts add up to a large one.
pub struct Prover<'a> {
    unit: &'a Unit,
    program: &'a Program,
    contexts: Contexts<'a>,
    /// By site: its copies that the ranges do not rule out. Empty until the contexts are complete.
    copies: Vec<Vec<Instance>>,
    /// By edge.
    states: Vec<State>,
    chain: Chain,
    formulas: FxHashMap<(usize, Detail), Rc<Formula>>,
    /// Blocks of contexts that the solver has shown are never reached, with the edge that leads there.
    dead: FxHashMap<(usize, usize), Edge>,
    guesses: Vec<Attempt>,
}

/// A site as one context has it: indices of the context, and of the sighting there.
#[derive(Clone, Copy)]
struct Instance {
    context: usize,
    sighting: usize,
}

#[derive(Clone)]
enum State {
    /// So many of its copies are known not to take it.
    Open {
        stage: usize,
        refuted: usize,
    },
    Infeasible(Proof),
    /// Taken by a test, or allowed by the formula.
    Unprovable,
}

#[derive(Clone)]
enum Proof {
    Ranges,
    /// With the edges whose conditions were part of the contradiction, nearest first.
    Contradiction(Vec<Edge>),
    /// It comes only after this edge, which is infeasible.
    Behind(Edge),
}

enum Verdict {
    Refuted(Proof),
    /// Perhaps only because the formula is coarse.
    Allowed {
        coarsely: bool,
    },
    Undecided,
}

impl<'a> Prover<'a> {
    pub fn new(unit: &'a Unit, program: &'a Program, module: &'a Module) -> Self {
        let (contexts, chain) = (Contexts::new(unit, module), Chain::new(Options::default()));
        let states = vec![State::Open { stage: 0, refuted: 0 }; program.edge_count()];
        let (copies, formulas, dead, guesses) = Default::default();
        Self { unit, program, contexts, copies, states, chain, formulas, dead, guesses }
    }

    pub fn set_options(&mut self, options: Options) {
        self.chain.options = options;
    }

    pub fn statistics(&self) -> Statistics {
        self.chain.statistics
    }

    /// Saves the work on edges that a test has taken.
    pub fn note_taken(&mut self, edges: impl IntoIterator<Item = Edge>) {
        edges.into_iter().for_each(|edge| self.states[edge.index()] = State::Unprovable);
    }

    /// The goals among these that are by now proved infeasible, each with the reason.
    pub fn prove(&mut self, goals: &[GoalId], effort: Effort) -> Vec<(GoalId, String)> {
        let mut budget = Budget::new(effort);
        let whole = budget.left();
        if self.copies.is_empty() && self.contexts.advance(&mut budget) {
            self.apply_ranges();
        }
        while !self.copies.is_empty() && !budget.is_spent() {
            let mut edges: Vec<(usize, Edge)> =
                goals.iter().filter_map(|&goal| self.next_edge(goal)).collect();
            let Some(&(lowest, _)) = edges.iter().min() else { break };
            edges.retain(|&(stage, _)| stage == lowest);
            for (_, edge) in edges {
                // A stage that is cut short starts again, unless no request would have more to give.
                let is_last_try = budget.left() >= (whole / 2).min(STAGES[lowest].1 * MILLISECOND);
                if !budget.is_spent() {
                    budget.lend(STAGES[lowest].1 * MILLISECOND, |part| {
                        self.work_on(edge, lowest, is_last_try, part)
                    });
                }
            }
        }
        let is_infeasible = |edge: &Edge| matches!(self.states[edge.index()], State::Infeasible(_));
        let proved = goals
            .iter()
            .filter(|&&goal| self.program.goals[goal].ways.iter().all(|way| way.iter().any(is_infeasible)));
        proved.map(|&goal| (goal, self.reason(&self.program.goals[goal]))).collect()
    }

    /// Whether more effort could still prove one of these goals.
    pub fn has_work(&self, goals: &[GoalId]) -> bool {
        self.copies.is_empty() || goals.iter().any(|&goal| self.next_edge(goal).is_some())
    }

    /// Tests that the solver came upon while failing to prove their edges. They are guesses, as the
    /// formulas allow more than the code does.
    pub fn take_guesses(&mut self) -> Vec<Attempt> {
        std::mem::take(&mut self.guesses)
    }

    fn sighting(&self, copy: Instance) -> (&Context, &Sighting) {
        let context = &self.contexts.found[copy.context];
        (context, &context.ranges.sightings[copy.sighting])
    }

    /// The register that the copy's probe looks at, and the value for which it takes the edge.
    fn condition(&self, copy: Instance, edge: Edge) -> Option<(Register, u128)> {
        let (context, sighting) = self.sighting(copy);
        let (register, value) = match context.body.function[sighting.probe].op {
            Op::Probe(_, answer) => (answer, edge.is_yes().into()),
            Op::Vector { first, index, .. } if edge.is_yes() => (index, (edge.site().0 - first.0).into()),
            _ => return None,
        };
        sighting.answer.holds(value).then_some((register, value))
    }

    fn apply_ranges(&mut self) {
        self.copies = vec![Vec::new(); self.program.sites.len() + 1];
        for (context, found) in self.contexts.found.iter().enumerate() {
            for (sighting, seen) in found.ranges.sightings.iter().enumerate() {
                let (first, count) = match found.body.function[seen.probe].op {
                    Op::Probe(site, _) => (site, 1),
                    Op::Vector { first, count, .. } => (first, count as usize),
                    _ => continue,
                };
                self.copies[first.index()..][..count]
                    .iter_mut()
                    .for_each(|it| it.push(Instance { context, sighting }));
            }
        }
        for edge in (0..self.states.len() as u32).map(Edge) {
            let copies =
                self.copies[edge.site().index()].iter().filter(|&&copy| self.condition(copy, edge).is_some());
            let (count, opaque) = copies.fold((0, false), |(count, any), &copy| {
                (count + 1, any || self.sighting(copy).0.body.opaque)
            });
            match self.states[edge.index()] {
                State::Open { .. } if count == 0 => {
                    self.states[edge.index()] = State::Infeasible(Proof::Ranges)
                }
                _ if opaque || count > MOST_COPIES => self.states[edge.index()] = State::Unprovable,
                _ => {}
            }
        }
    }

    /// The edge to work on next for the goal, with its stage: the first that is least worked on, of
    /// the first way that is not yet ruled out.
    fn next_edge(&self, goal: GoalId) -> Option<(usize, Edge)> {
        let state = |edge: &Edge| &self.states[edge.index()];
        let ways = self.program.goals[goal].ways.iter();
        let open = ways.filter(|way| !way.iter().any(|edge| matches!(state(edge), State::Infeasible(_))));
        let stage = |edge: &Edge| {
            if let State::Open { stage, .. } = *state(edge) { Some((stage, *edge)) } else { None }
        };
        // One way that cannot be ruled out makes the others pointless.
        open.map(|way| way.iter().filter_map(stage).min()).min().flatten()
    }

    fn work_on(&mut self, edge: Edge, current: usize, is_last_try: bool, budget: &mut Budget) {
        while let State::Open { stage, refuted } = self.states[edge.index()]
            && stage == current
        {
            let copies = &self.copies[edge.site().index()];
            let left: Vec<Instance> = copies
                .iter()
                .copied()
                .filter(|&copy| self.condition(copy, edge).is_some())
                .skip(refuted)
                .collect();
            let at_stage =
                |stage| if stage < STAGES.len() { State::Open { stage, refuted } } else { State::Unprovable };
            let verdict = self.examine(left[0], edge, STAGES[stage].0, budget);
            let in_time = budget.time_left().is_none_or(|left| !left.is_zero());
            self.states[edge.index()] = match verdict {
                Verdict::Refuted(proof) if left.len() == 1 => State::Infeasible(proof),
                Verdict::Refuted(_) => State::Open { stage, refuted: refuted + 1 },
                Verdict::Allowed { coarsely: false } => State::Unprovable,
                Verdict::Allowed { .. } => {
                    at_stage(STAGES.iter().take_while(|it| it.0 == Detail::Coarse).count())
                }
                Verdict::Undecided if is_last_try && (in_time || stage > 0) => at_stage(stage + 1),
                Verdict::Undecided => return budget.spend(u64::MAX),
            };
        }
    }

    fn formula(&mut self, context: usize, detail: Detail, budget: &mut Budget) -> Rc<Formula> {
        let found = &self.contexts.found[context];
        let make = || {
            budget.spend(found.body.size as u64 * ENCODING);
            Rc::new(Formula::of(&self.contexts.effects, found, detail, &mut self.chain.terms))
        };
        self.formulas.entry((context, detail)).or_insert_with(make).clone()
    }

    fn examine(&mut self, copy: Instance, edge: Edge, detail: Detail, budget: &mut Budget) -> Verdict {
        let context = self.contexts.found[copy.context].clone();
        let (graph, block) = (&context.body.graph, context.ranges.sightings[copy.sighting].block);
        if let Some(&cause) = graph.dominators(block).find_map(|it| self.dead.get(&(copy.context, it))) {
            return Verdict::Refuted(Proof::Behind(cause));
        }
        let formula = self.formula(copy.context, detail, budget);
        let condition = self.condition(copy, edge);
        let Some((answer, value)) =
            condition.and_then(|(register, value)| Some((formula.value(register)?, value)))
        else {
            return Verdict::Allowed { coarsely: false };
        };
        let mut approach: Vec<(Term, Option<usize>)> =
            graph.dominators(block).map(|it| (formula.steps[it], Some(it))).collect();
        approach.reverse();
        approach.push((self.chain.terms.equals(answer, value), None));
        let mut left: Vec<Term> =
            approach.iter().map(|it| it.0).filter(|&it| self.chain.terms.value(it) != Some(1)).collect();
        let mut model = Model::default();
        while !left.is_empty() {
            let mut related = self.chain.related(&left, budget);
            left.retain(|term| !related.contains(term));
            let is_long = related.len() > NEAREST_CONDITIONS + 1;
            let share = if is_long { budget.left() / 4 * 3 } else { budget.left() };
            let mut outcome = budget.lend(share, |part| self.chain.solve(&related, &Model::default(), part));
            if outcome == Outcome::Undecided && is_long {
                related.drain(..related.len() - NEAREST_CONDITIONS - 1);
                if self.chain.solve(&related, &Model::default(), budget) == Outcome::Impossible {
                    outcome = Outcome::Impossible;
                }
            }
            match outcome {
                Outcome::Satisfied(values) => model.extend(values),
                Outcome::Undecided => return Verdict::Undecided,
                Outcome::Impossible => {
                    self.mark_dead(copy, edge);
                    let blocks =
                        approach.iter().rev().filter(|it| related.contains(&it.0)).filter_map(|it| it.1);
                    return Verdict::Refuted(Proof::Contradiction(
                        blocks.filter_map(|it| edge_into(&context, it)).collect(),
                    ));
                }
            }
        }
        let coarsely = model.keys().any(|variable| formula.simplified.contains(variable));
        self.guesses.extend(
            self.guess(&context, &formula, &model).map(|test| Attempt { edge, answer: Answer::Test(test) }),
        );
        Verdict::Allowed { coarsely }
    }

    fn mark_dead(&mut self, copy: Instance, edge: Edge) {
        let (context, sighting) = self.sighting(copy);
        let next = context.body.graph.successors[sighting.block].iter().chain([&sighting.block]);
        let entered: Vec<usize> =
            next.copied().filter(|&block| edge_into(context, block) == Some(edge)).collect();
        self.dead.extend(entered.into_iter().map(|block| ((copy.context, block), edge)));
    }

    /// A call of the context's function with the model's numbers, if a test can make one.
    fn guess(&self, context: &Context, formula: &Formula, model: &Model) -> Option<Test> {
        let (unit, own) = (self.unit, &context.body.function);
        let function = unit
            .entries()
            .find(|&id| unit.functions[id].name == own.name && unit.parameters(id).len() == own.parameters)?;
        let shape = unit.functions[function].arguments;
        let mut test = Test {
            settings: Vec::new(),
            calls: vec![Call { function, arguments: unit.simplest(shape), instance: 0 }],
        };
        let mut is_informed = false;
        for at in 0..own.parameters as u32 {
            let Some(&raw) = formula.value(Register(at)).and_then(|term| model.get(&term)) else { continue };
            unit.edit(&mut test, &[0, at], |shape, value| {
                if let Some(domain) = unit.shapes[shape].domain() {
                    (*value, is_informed) = (Value::Number(domain.clamp(raw)), true);
                }
            });
        }
        is_informed.then_some(test)
    }
}

/// The edge that is taken exactly when control enters the block, if there is one.
fn edge_into(context: &Context, block: usize) -> Option<Edge> {
    let function = &context.body.function;
    let &[from] = &context.body.graph.predecessors[block][..] else { return None };
    let probes = |block: usize| {
        let body = function.blocks[block].body.iter();
        body.filter_map(|&it| {
            if let Op::Probe(site, answer) = function[it].op { Some((site, answer)) } else { None }
        })
    };
    let (site, yes): (SiteId, bool) = match function.blocks[from].exit {
        Exit::Branch { condition, yes, no } if yes != no => {
            (probes(from).rfind(|it| it.1 == condition)?.0, block == yes)
        }
        Exit::Switch { .. } => {
            (probes(block).next().filter(|it| function.constant(it.1) == Some(1))?.0, true)
        }
        _ => return None,
    };
    Some(Edge::new(site, yes))
}
