//! The symbolic execution tree of a function, as text.

use std::fmt::Write;

use casewright_model::{Answer, Effort, FunctionId, GoalKind, Leaf, Number, Test, TypeKind, Unit};

use crate::budget::Budget;
use crate::concolic::Concolic;
use crate::machine::{Cause, Constraint, Run};
use crate::term::Printer;

const MOST_PATHS: usize = 200;
/// Branches on the inputs, along one path.
const MOST_DEPTH: usize = 24;

struct Explorer<'e, 'a> {
    concolic: &'e mut Concolic<'a>,
    budget: Budget,
    text: String,
    /// By `Fate`.
    counts: [usize; 3],
}

/// What is known of a path.
#[derive(Clone, Copy)]
enum Fate {
    Feasible,
    Infeasible,
    Open,
}

impl Concolic<'_> {
    /// Each path through one call of the function, with its constraint and an input that takes it,
    /// or its infeasibility. The inputs are its numbers and the elements of its buffers; pointers
    /// keep their simplest values.
    pub fn tree(&mut self, function: FunctionId, effort: Effort) -> String {
        let unit = self.interpreter.unit;
        let test = Test { settings: Vec::new(), calls: vec![unit.simplest_call(function)] };
        let names: Vec<&str> = unit.parameters(function).iter().map(|it| it.name.as_str()).collect();
        let text = format!("{}({})\n", unit.functions[function].name, names.join(", "));
        let mut explorer = Explorer { concolic: self, budget: Budget::new(effort), text, counts: [0; 3] };
        let run = explorer.concolic.follow(&test, &[], &mut explorer.budget);
        explorer.subtree(&run, 0, "");
        let [feasible, infeasible, open] = explorer.counts;
        let paths = feasible + infeasible + open;
        format!(
            "{}paths: {paths} ({feasible} feasible, {infeasible} infeasible, {open} not explored)\n",
            explorer.text
        )
    }
}

/// The positions of the run's branches among its constraints.
fn branches(run: &Run) -> impl Iterator<Item = usize> {
    (0..run.constraints.len()).filter(|&at| matches!(run.constraints[at].cause, Cause::Branch(_)))
}

/// Whether more than the path's branches limits the inputs. Buffers grow only so far.
fn is_confined(run: &Run, path: &[Constraint]) -> bool {
    path.iter().any(|it| !matches!(it.cause, Cause::Branch(_)))
        || run.inputs.leaves.iter().any(|(_, leaf)| leaf.element.is_some())
}

/// How the test's own code would name the number.
fn leaf_name(unit: &Unit, test: &Test, leaf: &Leaf) -> String {
    let mut name = match test.settings.get(leaf.path[0] as usize).map(|it| unit.sources[it.source].kind) {
        Some(casewright_model::SourceKind::Global(global)) => unit.globals[global].name.clone(),
        Some(casewright_model::SourceKind::Stub(stub)) => unit.stubs[stub].name.clone(),
        Some(_) => "registers".into(),
        None => String::new(),
    };
    for (depth, &child) in leaf.path.iter().enumerate().skip(1) {
        let Some((shape, value)) = unit.slot(test, &leaf.path[..depth]) else { break };
        let chosen = if let casewright_model::Value::Choice(choice, _) = value { *choice } else { child };
        name += &match (&unit.type_of(shape).kind, unit.shapes[shape].buffer()) {
            (_, Some(_)) => format!("[{child}]"),
            (TypeKind::Struct(fields) | TypeKind::Union(fields), _) => match fields.get(chosen as usize) {
                Some(field) if !field.name.is_empty() => format!(".{}", field.name),
                _ => continue,
            },
            _ => continue,
        };
    }
    name.extend(leaf.element.map(|element| format!("[{element}]")));
    name.trim_start_matches('.').into()
}

impl Explorer<'_, '_> {
    fn printer<'p>(&'p self, run: &Run) -> Printer<'p> {
        let unit = self.concolic.interpreter.unit;
        let names = run.inputs.leaves.iter().map(|(term, leaf)| (*term, leaf_name(unit, &run.test, leaf)));
        Printer { terms: &self.concolic.chain.terms, names: names.collect() }
    }

    fn line(&mut self, indent: &str, text: impl std::fmt::Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.text, "{indent}{text}");
    }

    fn end(&mut self, run: &Run, path: &[Constraint], indent: &str, fate: Fate, verdict: &str) {
        let printer = self.printer(run);
        let parts = path.iter().filter(|it| it.cause != Cause::Domain).map(|it| printer.conjunct(it.term));
        let constraint = parts.reduce(|all, part| format!("{all} && {part}")).unwrap_or("true".into());
        self.line(indent, format_args!("constraint: {constraint}"));
        self.line(indent, verdict);
        self.counts[fate as usize] += 1;
    }

    /// The inputs that the path depends on.
    fn input(&self, run: &Run) -> String {
        let (unit, roots) =
            (self.concolic.interpreter.unit, Vec::from_iter(run.constraints.iter().map(|it| it.term)));
        let used = self.concolic.chain.terms.cone(&roots, |_| false);
        let leaves = run.inputs.leaves.iter().filter(|(term, _)| used.binary_search(term).is_ok());
        let parts =
            leaves.map(|(_, leaf)| match (leaf_name(unit, &run.test, leaf), unit.domain_of(leaf).number) {
                (name, number @ Number::Float { .. }) => format!("{name} = {:?}", number.to_f64(leaf.raw)),
                (name, number) => format!("{name} = {}", number.rank(leaf.raw)),
            });
        parts.reduce(|all, part| format!("{all}, {part}")).unwrap_or("any".into())
    }

    fn label(&self, run: &Run, constraint: Constraint) -> String {
        let program = self.concolic.interpreter.program;
        let edge = if let Cause::Branch(edge) = constraint.cause { edge } else { None };
        let mut goals = program.goals.iter().filter(|goal| goal.kind == GoalKind::Branch);
        match goals.find(|goal| goal.ways.iter().any(|way| way.first() == edge.as_ref())) {
            Some(goal) => {
                format!("line {}: `{}` is {}", program.places[goal.place].line, goal.text, goal.outcome)
            }
            None => self.printer(run).conjunct(constraint.term),
        }
    }

    /// Prints what lies below the run's first `depth` branches.
    fn subtree(&mut self, run: &Run, depth: usize, indent: &str) {
        let Some(at) = branches(run).nth(depth) else {
            return match &run.lost {
                _ if !run.finished => {
                    self.end(run, &run.constraints, indent, Fate::Open, "not explored: the run is too long")
                }
                Some(what) => self.end(
                    run,
                    &run.constraints,
                    indent,
                    Fate::Feasible,
                    &format!("input: {} (guessing at {what})", self.input(run)),
                ),
                None => self.end(
                    run,
                    &run.constraints,
                    indent,
                    Fate::Feasible,
                    &format!("input: {}", self.input(run)),
                ),
            };
        };
        if depth == MOST_DEPTH || self.counts.iter().sum::<usize>() >= MOST_PATHS || self.budget.is_spent() {
            return self.end(
                run,
                &run.constraints[..at],
                indent,
                Fate::Open,
                "not explored: the tree is cut here",
            );
        }
        // Each way that is found is ruled out in turn, so that all the cases of a switch come up.
        let (mut ways, mut path): (Vec<Run>, _) = (Vec::new(), run.constraints[..at].to_vec());
        let rest = loop {
            let last = ways.last().unwrap_or(run);
            let taken = last.constraints[branches(last).nth(depth).unwrap_or(at)];
            let other = self.concolic.chain.terms.not(taken.term);
            let answer =
                self.budget.lend(self.budget.left() / 4, |part| self.concolic.solve(run, &path, other, part));
            let opposite =
                if let Cause::Branch(edge) = taken.cause { edge.map(|edge| edge.opposite()) } else { None };
            path.push(Constraint { term: other, cause: Cause::Branch(opposite) });
            let Answer::Test(test) = answer else { break answer };
            let next = self.concolic.follow(&test, &[], &mut self.budget);
            let own = |run: &Run| branches(run).nth(depth).map(|at| run.constraints[at].term);
            if own(&next).is_none() || ways.iter().chain([run]).any(|way| own(way) == own(&next)) {
                break Answer::GaveUp("the solver's input took another path".into());
            }
            ways.push(next);
        };
        let rest = match rest {
            Answer::NotOnThisPath if run.first_guess.is_some_and(|first| first <= at) => {
                let what = run.lost.as_deref().unwrap_or("all of the arithmetic");
                Answer::GaveUp(format!("the solver cannot follow {what}"))
            }
            rest => rest,
        };
        let has_rest = ways.is_empty() || !matches!(rest, Answer::NotOnThisPath);
        let fork = |last: bool| if last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        for (index, way) in [run].into_iter().chain(&ways).enumerate() {
            let (twig, stem) = fork(index == ways.len() && !has_rest);
            let label = self.label(way, way.constraints[branches(way).nth(depth).unwrap_or(at)]);
            self.line(indent, format_args!("{twig}{label}"));
            self.subtree(way, depth + 1, &format!("{indent}{stem}"));
        }
        if has_rest {
            let (twig, stem) = fork(true);
            self.line(indent, format_args!("{twig}{}", self.label(run, path[path.len() - 1])));
            let (fate, verdict) = match rest {
                Answer::GaveUp(obstacle) => (Fate::Open, format!("not explored: {obstacle}")),
                _ if is_confined(run, &path) => {
                    (Fate::Infeasible, "infeasible with these addresses and sizes".into())
                }
                _ => (Fate::Infeasible, "infeasible".into()),
            };
            self.end(run, &path, &format!("{indent}{stem}"), fate, &verdict);
        }
    }
}
