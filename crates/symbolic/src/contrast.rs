//! Asks the solver for tests that stand in contrast to a given one: those that part two versions of
//! the code, and those that keep its path with other values.

use anyhow::Result;
use casewright_ir::{Binary, mask};
use casewright_model::{Effort, Test};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::budget::Budget;
use crate::compare::Version;
use crate::concolic::Concolic;
use crate::machine::{Cause, Interpreter, Run};
use crate::solve::Outcome;
use crate::term::Term;

/// How many conditions of one version, and how many outputs, are asked about.
const MOST_QUESTIONS: usize = 12;

/// Follows one test through two versions, on the same variables.
pub struct Differential<'a> {
    old: Concolic<'a>,
    new: Interpreter<'a>,
    /// Spreads the questions when there are too many.
    rng: fastrand::Rng,
}

impl<'a> Differential<'a> {
    pub fn new([old, new]: [Version<'a>; 2]) -> Result<Self> {
        let mut old = Concolic::new(old.unit, old.program, old.module)?;
        let mut new = Interpreter::new(new.unit, new.program, new.module);
        (old.interpreter.notes_outputs, new.notes_outputs) = (true, true);
        Ok(Self { old, new, rng: fastrand::Rng::with_seed(1) })
    }

    /// Guesses at tests, each with its version, on which the outputs differ or only one version
    /// leaves its path. `tests` is one test as each version has it.
    pub fn part(&mut self, tests: [&Test; 2], effort: Effort) -> Vec<(usize, Test)> {
        self.old.chain.forget_if_full();
        let mut budget = Budget::new(effort);
        let unwanted = vec![false; self.new.program.edge_count()];
        let runs = [
            budget.lend(budget.left() / 4, |part| self.old.follow(tests[0], &[], part)),
            budget.lend(budget.left() / 3, |part| {
                self.new.run(tests[1], &unwanted, &mut self.old.chain.terms, part)
            }),
        ];
        let paths = runs.each_ref().map(|run| Vec::from_iter(run.constraints.iter().map(|it| it.term)));
        let mut questions = self.about_outputs(&runs, &paths);
        for side in [1, 0] {
            let shared: FxHashSet<Term> = paths[1 - side].iter().copied().collect();
            let mut turns: Vec<usize> = (0..paths[side].len())
                .filter(|&at| {
                    runs[side].constraints[at].cause != Cause::Domain && !shared.contains(&paths[side][at])
                })
                .collect();
            self.rng.shuffle(&mut turns);
            for at in turns.into_iter().take(MOST_QUESTIONS) {
                let turn = self.old.chain.terms.not(paths[side][at]);
                questions.push((side, [&paths[1 - side][..], &paths[side][..at], &[turn]].concat()));
            }
        }
        let start = runs.iter().flat_map(|run| run.inputs.current.clone()).collect();
        let (chain, units) = (&mut self.old.chain, [self.old.interpreter.unit, self.new.unit]);
        let mut found = Vec::new();
        for (at, (side, constraints)) in questions.iter().enumerate() {
            let share = budget.left() * 2 / (questions.len() - at + 1) as u64;
            let related = chain.related(constraints, &mut budget);
            if let Outcome::Satisfied(model) = budget.lend(share, |part| chain.solve(&related, &start, part))
            {
                found.push((*side, runs[*side].inputs.apply(units[*side], &runs[*side].test, &model)));
            }
            if budget.is_spent() {
                break;
            }
        }
        found
    }

    fn about_outputs(&mut self, [old, new]: &[Run; 2], paths: &[Vec<Term>; 2]) -> Vec<(usize, Vec<Term>)> {
        let (terms, mut unequal) = (&mut self.old.chain.terms, Vec::new());
        let mut roots = [Vec::new(), Vec::new()];
        for (name, a) in &old.outputs {
            let Some(b) = new.outputs.get(name).filter(|b| b.bits == a.bits && b.term != a.term) else {
                continue;
            };
            let [a, b] = [a, b].map(|it| it.term.unwrap_or_else(|| terms.constant(it.raw, it.bits)));
            unequal.push(terms.binary(Binary::UNEQUAL, a, b));
            roots[0].push(a);
            roots[1].push(b);
        }
        self.rng.shuffle(&mut unequal);
        unequal.truncate(MOST_QUESTIONS);
        let goals = [self.extremes(&roots), unequal].concat();
        let question = |goal| (1, [&paths[0][..], &paths[1][..], &[goal]].concat());
        goals.into_iter().map(question).collect()
    }

    /// Conditions that put some intermediate value of only one version at an edge of its range. Bit
    /// tricks go wrong there, and such a condition is far easier to solve than that the outputs differ.
    fn extremes(&mut self, roots: &[Vec<Term>; 2]) -> Vec<Term> {
        let terms = &mut self.old.chain.terms;
        let [old, new] = roots.each_ref().map(|roots| terms.cone(roots, |term| terms.value(term).is_some()));
        let is_own = |term: &Term| old.binary_search(term).is_ok() != new.binary_search(term).is_ok();
        let own: Vec<Term> = old.iter().chain(&new).copied().filter(is_own).collect();
        let drawn = self.rng.choose_multiple(own, MOST_QUESTIONS / 2);
        let extreme = |term: Term| {
            let all = mask(terms.bits(term));
            let edges = [0, 0, 0, all, all / 2, all / 2 + 1];
            terms.equals(term, edges[self.rng.usize(..edges.len())])
        };
        drawn.into_iter().map(extreme).collect()
    }
}

impl Concolic<'_> {
    /// Guesses at a test on the same path that has fewer numbers in common with `original`.
    pub fn away_from(&mut self, test: &Test, original: &Test, effort: Effort) -> Option<Test> {
        let (unit, mut budget) = (self.interpreter.unit, Budget::new(effort));
        let mut run = budget.lend(budget.left() / 4, |part| self.follow(test, &[], part));
        let leaves = unit.leaves(original, usize::MAX);
        let secrets: FxHashMap<_, _> = leaves.iter().map(|it| ((&it.path, it.element), it)).collect();
        let (mut kept, mut open) = (Vec::from_iter(run.constraints.iter().map(|it| it.term)), Vec::new());
        for (term, leaf) in &run.inputs.leaves {
            match secrets.get(&(&leaf.path, leaf.element)) {
                Some(secret) => {
                    let differs = self.chain.terms.with_constant(Binary::UNEQUAL, *term, secret.raw);
                    if secret.raw == leaf.raw { &mut open } else { &mut kept }.push(differs);
                }
                // Spare room must stay so, or the buffer's length would change.
                None => kept.push(self.chain.terms.equals(*term, leaf.raw)),
            }
        }
        let mut answer = None;
        for differs in open {
            kept.push(differs);
            let related = self.chain.related(&kept, &mut budget);
            match budget.lend(budget.left() / 4, |part| self.chain.solve(&related, &run.inputs.current, part))
            {
                Outcome::Satisfied(model) => {
                    run.inputs.current.extend(model);
                    answer = Some(run.inputs.apply(unit, &run.test, &run.inputs.current));
                }
                _ => _ = kept.pop(),
            }
        }
        answer
    }
}
