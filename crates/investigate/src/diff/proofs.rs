//! Proves functions the same. One that shares state with others is proved only along with them,
//! since each proof takes for granted that the state is the same.

use std::collections::{BTreeMap, BTreeSet};

use casewright_model::{Effort, Form, FunctionId, Test, Unit};
use casewright_symbolic::{Equivalence, Sameness, Version};

use super::{NEW, OLD};

/// What is known of one call of a function.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Step {
    Identical,
    Proved,
    /// More effort may settle it.
    #[default]
    Undecided,
    /// With what the solver cannot follow, if that is the cause.
    Unproved(Option<&'static str>),
}

/// Something that outlives a call.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Variable(String),
    Objects(String),
}

struct Function {
    name: String,
    /// Nothing if the versions have it in forms that cannot be compared.
    pair: Option<[FunctionId; 2]>,
    step: Step,
    tries: u32,
    has_state: bool,
    /// Itself, and then all that share state with it, however indirectly.
    circle: Vec<usize>,
}

pub struct Proofs<'a> {
    equivalence: Equivalence<'a>,
    functions: Vec<Function>,
    starts_alike: bool,
}

impl Step {
    pub fn is_same(self) -> bool {
        matches!(self, Self::Identical | Self::Proved)
    }
}

/// The types of the objects that the function makes or takes, however deep in its arguments.
fn objects(unit: &Unit, function: FunctionId) -> impl Iterator<Item = State> {
    let function = &unit.functions[function];
    let (mut found, mut seen) = (Vec::from_iter(function.returns_new), BTreeSet::new());
    let mut waiting = vec![function.arguments];
    while let Some(id) = waiting.pop() {
        let shape = &unit.shapes[id];
        if let Form::Object { resource, .. } = shape.form {
            found.push(resource);
        } else if seen.insert(id) {
            waiting
                .extend(shape.members().iter().copied().chain(shape.buffer().map(|buffer| buffer.element)));
        }
    }
    found.into_iter().map(|resource| State::Objects(unit.types[unit.resources[resource].ty].spelling.clone()))
}

/// For each function's state: that function, and then the others that it is linked to, nearest first.
fn circles(states: &[BTreeSet<State>]) -> Vec<Vec<usize>> {
    let mut holders: BTreeMap<&State, Vec<usize>> = BTreeMap::new();
    for (function, own) in states.iter().enumerate() {
        own.iter().for_each(|state| holders.entry(state).or_default().push(function));
    }
    let circle = |first: usize| {
        let (mut circle, mut done) = (vec![first], 0);
        let (mut followed, mut seen) = (BTreeSet::new(), vec![false; states.len()]);
        seen[first] = true;
        while let Some(&next) = circle.get(done) {
            let known = circle.len();
            let sharers = states[next].iter().filter(|&it| followed.insert(it)).flat_map(|it| &holders[it]);
            circle.extend(sharers.filter(|&&it| !std::mem::replace(&mut seen[it], true)));
            circle[known..].sort_unstable();
            done += 1;
        }
        circle
    };
    (0..states.len()).map(circle).collect()
}

impl<'a> Proofs<'a> {
    pub fn new(versions: [Version<'a>; 2], pairs: &[[FunctionId; 2]]) -> Self {
        let (mut equivalence, units) = (Equivalence::new(versions), versions.map(|version| version.unit));
        let (mut functions, mut states) = (Vec::new(), Vec::new());
        for old in units[OLD].function_ids() {
            let name = units[OLD].functions[old].name.clone();
            let Some(new) = units[NEW].function_ids().find(|&id| units[NEW].functions[id].name == name)
            else {
                continue;
            };
            let pair = Some([old, new]).filter(|pair| pairs.contains(pair));
            let step = match pair {
                Some(pair) if equivalence.is_identical(pair) => Step::Identical,
                Some(_) => Step::Undecided,
                None => Step::Unproved(None),
            };
            let mut state = BTreeSet::new();
            for (side, id) in [(OLD, old), (NEW, new)] {
                state.extend(equivalence.state(side, id).into_iter().map(State::Variable));
                state.extend(objects(units[side], id));
            }
            functions.push(Function {
                name,
                pair,
                step,
                tries: 0,
                has_state: !state.is_empty(),
                circle: Vec::new(),
            });
            states.push(state);
        }
        functions.iter_mut().zip(circles(&states)).for_each(|(function, circle)| function.circle = circle);
        Self { starts_alike: equivalence.starts_alike(), equivalence, functions }
    }

    fn index(&self, old: FunctionId) -> Option<usize> {
        self.functions.iter().position(|function| function.pair.is_some_and(|pair| pair[OLD] == old))
    }

    pub fn step(&self, old: FunctionId) -> Step {
        self.index(old).map_or(Step::Unproved(None), |at| self.functions[at].step)
    }

    fn circle(&self, old: FunctionId) -> impl Iterator<Item = &Function> {
        let members = self.index(old).into_iter().flat_map(|at| &self.functions[at].circle);
        members.map(|&at| &self.functions[at])
    }

    /// The names of the functions, itself included, that keep this one from being proved.
    pub fn doubts(&self, old: FunctionId) -> Vec<&str> {
        let mut names: Vec<&str> =
            self.circle(old).filter(|it| !it.step.is_same()).map(|it| &*it.name).collect();
        names.extend(
            (!self.starts_alike && self.circle(old).any(|it| it.has_state)).then_some("the start-up code"),
        );
        names
    }

    /// The next function to work on in order to prove one of these, and how often it has been tried.
    pub fn least_tried(&self, wanted: impl Iterator<Item = FunctionId>) -> Option<(u32, [FunctionId; 2])> {
        let all = wanted.flat_map(|old| self.circle(old));
        all.filter(|it| it.step == Step::Undecided).filter_map(|it| Some((it.tries, it.pair?))).min()
    }

    /// Gives the solver's guess at a test of the old version that shows a difference, if it has one.
    pub fn attempt(&mut self, pair: [FunctionId; 2], effort: Effort) -> Option<Test> {
        let (step, guess) = match self.equivalence.prove(pair, effort) {
            Sameness::Proved => (Step::Proved, None),
            Sameness::Undecided => (Step::Undecided, None),
            Sameness::Beyond(obstacle) => (Step::Unproved(Some(obstacle)), None),
            Sameness::Doubted(test) => (Step::Unproved(None), Some(test)),
        };
        self.settle(pair[OLD], step);
        guess
    }

    pub fn settle(&mut self, old: FunctionId, step: Step) {
        if let Some(at) = self.index(old) {
            self.functions[at].step = step;
            self.functions[at].tries += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_circle_follows_shared_state_nearest_first() {
        let states = ["c", "bc", "", "ab", "a"]
            .map(|names| names.chars().map(|name| State::Variable(name.into())).collect());
        let expected = [vec![0, 1, 3, 4], vec![1, 0, 3, 4], vec![2], vec![3, 1, 4, 0], vec![4, 3, 1, 0]];
        assert_eq!(circles(&states), expected);
    }
}
