//! `scatter`: the scatter search of Díaz, Blanco and Tuya.
//!
//! Each uncovered node has a reference set: half of it the best tests that got there, and half the
//! most unlike the rest. New tests lie on the lines through pairs of members, and every run is
//! offered to the sets of all the nodes that it reaches.

use std::rc::Rc;

use casewright_model::{Edge, Test, Unit, Value};

use super::parameters::Parameters;
use super::parts::{Chase, Fitness, Method, blend};
use crate::{Search, Stop};

/// Where a combination lies, in halves of the way from one member to the other: between them, and
/// as far outside each.
const COMBINATIONS: [i128; 3] = [1, -1, 3];
const AXES: usize = 8;

/// A test as a point, so that tests of any structure have a distance. Numbers count by their
/// magnitude and sign, and share the axes in turn.
#[derive(Clone, Copy, Default, PartialEq)]
struct Sketch([f32; AXES]);

impl Sketch {
    fn of(unit: &Unit, test: &Test) -> Self {
        let (mut sketch, mut axis) = (Self::default(), 0);
        (0..test.root_count()).rev().for_each(|root| sketch.add(test.root(unit, root).1, &mut axis));
        sketch
    }

    fn add(&mut self, value: &Value, axis: &mut usize) {
        let mut put = |amount: u64| {
            // A float's bits are a cheap logarithm.
            self.0[*axis % AXES] += ((amount as f32 + 1.0).to_bits() >> 7) as f32 / 65536.0 - 127.0;
            *axis += 1;
        };
        match value {
            &Value::Number(raw) => put(raw as u64 ^ (raw >> 64) as u64),
            Value::Packed { bytes, .. } => {
                put(bytes.len() as u64);
                bytes.iter().take(2 * AXES).for_each(|&byte| put(byte.into()));
            }
            Value::Null => put(u64::MAX),
            _ => value.children().iter().for_each(|child| self.add(child, axis)),
        }
    }

    fn distance(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(a, b)| (a - b).abs()).sum()
    }
}

#[derive(Clone)]
struct Reference {
    test: Rc<Test>,
    fitness: Fitness,
    sketch: Sketch,
    /// It has not been combined with the others yet.
    is_new: bool,
}

#[derive(Clone, Default)]
struct ReferenceSet {
    /// The best first.
    quality: Vec<Reference>,
    diverse: Vec<Reference>,
    /// Rounds of combination since the best member last improved.
    idle: usize,
}

impl ReferenceSet {
    fn members(&self) -> impl Iterator<Item = &Reference> {
        self.quality.iter().chain(&self.diverse)
    }

    fn wants(&self, fitness: Fitness, half: usize) -> bool {
        self.quality.get(half - 1).is_none_or(|last| fitness < last.fitness)
    }

    /// Takes the test for its quality, unless an equal is there already.
    fn add_good(&mut self, new: Reference, half: usize) {
        if self.quality.iter().all(|old| (old.fitness, old.sketch) != (new.fitness, new.sketch)) {
            if self.quality.first().is_none_or(|best| new.fitness.is_nearer_than(best.fitness)) {
                self.idle = 0;
            }
            self.quality.insert(self.quality.partition_point(|old| old.fitness <= new.fitness), new);
            self.quality.truncate(half);
        }
    }

    /// How far the point is from the nearest member, leaving out the diverse one at `own`.
    fn isolation(&self, sketch: &Sketch, own: Option<usize>) -> f32 {
        let others =
            self.diverse.iter().enumerate().filter(|&(at, _)| Some(at) != own).map(|(_, other)| other);
        self.quality.iter().chain(others).map(|other| other.sketch.distance(sketch)).fold(f32::MAX, f32::min)
    }

    /// Takes the test for its diversity, if it is further from the others than some member is.
    fn add_diverse(&mut self, sketch: Sketch, half: usize, new: impl FnOnce() -> Reference) {
        if self.diverse.len() < half {
            return self.diverse.extend((self.isolation(&sketch, None) > 0.0).then(new));
        }
        let crowded = (0..half).map(|at| (at, self.isolation(&self.diverse[at].sketch, Some(at))));
        if let Some((at, least)) = crowded.min_by(|a, b| a.1.total_cmp(&b.1))
            && self.isolation(&sketch, Some(at)) > least
        {
            self.diverse[at] = new();
        }
    }
}

pub struct Scatter {
    /// The room in each half of a set.
    half: usize,
    /// How many neighbours each combination is compared with.
    improvements: usize,
    patience: usize,
    /// By edge; only for those that are aimed at.
    sets: Vec<Option<Box<ReferenceSet>>>,
    scratch: Test,
}

impl Scatter {
    fn set(&mut self, edge: Edge) -> &mut ReferenceSet {
        self.sets[edge.index()].get_or_insert_default()
    }

    /// Runs the test, and offers it for its quality to the set of each node that it reaches.
    fn run(&mut self, chase: &mut Chase, test: &mut Test) -> Result<Fitness, Stop> {
        let (fitness, half, target) = (chase.trial(test)?, self.half, chase.target);
        if self.set(target).quality.first().is_none_or(|best| fitness.is_nearer_than(best.fitness)) {
            chase.settle();
        }
        let (search, mut shared) = (&*chase.search, None);
        let mut offer = |edge: Edge, fitness: Fitness| {
            let slot = &mut self.sets[edge.index()];
            if let Some(set) = slot.as_mut().filter(|set| set.wants(fitness, half)) {
                let new = shared.get_or_insert_with(|| reference(search.unit, test, fitness));
                set.add_good(Reference { fitness, ..new.clone() }, half);
            }
        };
        offer(target, fitness);
        let trace = search.trace();
        for &site in trace.reached {
            let state = &trace.states[site.index()];
            let missed = Edge::new(site, state.hits[1] == 0);
            if state.hits.contains(&0) && missed != target && !search.archive.goals.is_covered(missed) {
                offer(missed, Fitness { level: 0, distance: state.distance.max(1), ..fitness });
            }
        }
        Ok(fitness)
    }

    /// Runs the test and a few of its neighbours, and offers the best of them for its diversity too.
    fn improve(&mut self, chase: &mut Chase, test: &mut Test, donor: &Test) -> Result<(), Stop> {
        let (mut fitness, mut neighbour) = (self.run(chase, test)?, std::mem::take(&mut self.scratch));
        for _ in 0..self.improvements {
            neighbour.clone_from(test);
            chase.moves.change(chase.search, &mut neighbour, donor);
            let new = self.run(chase, &mut neighbour)?;
            if new <= fitness {
                fitness = new;
                std::mem::swap(test, &mut neighbour);
            }
        }
        self.scratch = neighbour;
        let (unit, half, set) = (chase.search.unit, self.half, self.set(chase.target));
        // Only tests that get as far as the best belong to the node.
        if set.quality.first().is_none_or(|best| fitness.level <= best.fitness.level) {
            set.add_diverse(Sketch::of(unit, test), half, || reference(unit, test, fitness));
        }
        Ok(())
    }

    /// Combines one new member with each of the others. Says whether there was a new one.
    fn combine(&mut self, chase: &mut Chase) -> Result<bool, Stop> {
        let set = self.set(chase.target);
        let Some(new) = set.quality.iter_mut().chain(&mut set.diverse).find(|member| member.is_new) else {
            return Ok(false);
        };
        new.is_new = false;
        let one = new.test.clone();
        let others: Vec<Rc<Test>> = set.members().map(|member| member.test.clone()).collect();
        set.idle += 1;
        let mut child = Test::default();
        for other in others {
            child.clone_from(&one);
            // With itself, a member is only improved.
            let vary = &mut chase.search.vary;
            if !Rc::ptr_eq(&one, &other) {
                let halves = COMBINATIONS[vary.rng.usize(..COMBINATIONS.len())];
                blend(vary, &mut child, &other, halves);
            }
            self.improve(chase, &mut child, &other)?;
            if chase.has_arrived() {
                break;
            }
        }
        Ok(true)
    }

    /// Keeps the best member or, if it has long been stuck, none, and fills the set from elsewhere.
    fn regenerate(&mut self, chase: &mut Chase) -> Result<(), Stop> {
        let (patience, set) = (self.patience, self.set(chase.target));
        set.quality.truncate(usize::from(set.idle < patience));
        set.quality.iter_mut().for_each(|best| best.is_new = true);
        set.diverse.clear();
        let donor = chase.best.clone();
        for _ in 0..2 * self.half {
            let mut test = chase.elsewhere();
            self.improve(chase, &mut test, &donor)?;
            if chase.has_arrived() {
                break;
            }
        }
        Ok(())
    }
}

fn reference(unit: &Unit, test: &Test, fitness: Fitness) -> Reference {
    Reference { test: Rc::new(test.clone()), fitness, sketch: Sketch::of(unit, test), is_new: true }
}

impl Method for Scatter {
    /// Whether the node has had a turn.
    type State = bool;

    fn read(parameters: &mut Parameters) -> Self {
        Self {
            half: parameters.count("size", 6, 2..=100).div_ceil(2),
            improvements: parameters.count("improvements", 8, 0..=1000),
            patience: parameters.count("patience", 3, 1..=1_000_000),
            sets: Vec::new(),
            scratch: Test::default(),
        }
    }

    fn unlock(&mut self, search: &Search, edge: Edge) {
        self.sets.resize(search.program.edge_count(), None);
        self.set(edge);
    }

    fn turn(&mut self, chase: &mut Chase, has_begun: &mut bool) -> Result<(), Stop> {
        let best = self.set(chase.target).quality.first().filter(|_| *has_begun);
        let mut start = Test::clone(best.map_or(&chase.best, |best| &best.test));
        self.run(chase, &mut start)?;
        chase.settle();
        *has_begun = true;
        loop {
            let is_stuck = self.set(chase.target).idle >= self.patience;
            if is_stuck || !self.combine(chase)? {
                self.regenerate(chase)?;
            }
            if chase.is_over() {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{HOPELESS, call, chasing, numbers};

    #[test]
    fn a_set_keeps_the_best_and_the_most_unlike_and_new_tests_lie_on_their_lines() {
        chasing(HOPELESS, "size=4,improvements=0", |scatter: &mut Scatter, chase, runs| {
            let unit = chase.search.unit;
            for point in
                [[9000, 9000], [9002, 9000], [8990, 9000], [8980, 9000], [8970, 9000], [0, 0], [8000, 0]]
            {
                let mut test = call(chase.search, &point);
                scatter.improve(chase, &mut test, &Test::default()).unwrap();
            }
            let set = scatter.set(chase.target).clone();
            let points = |members: &[Reference]| -> Vec<Vec<i128>> {
                members.iter().map(|member| numbers(unit, &member.test)).collect()
            };
            assert_eq!(points(&set.quality), [[9002, 9000], [9000, 9000]]);
            let mut diverse = points(&set.diverse);
            diverse.sort();
            assert_eq!(diverse, [[0, 0], [8000, 0]]);

            runs.take();
            assert!(scatter.combine(chase).unwrap());
            let (from, members) = ([9002, 9000], [points(&set.quality), diverse].concat());
            let tests = runs.take();
            assert_eq!(tests.len(), 4);
            for test in tests.iter().map(|test| numbers(unit, test)) {
                let lies_toward = |to: &Vec<i128>, halves: i128| {
                    (0..2).all(|at| test[at] == (from[at] + (to[at] - from[at]) * halves / 2).max(0))
                };
                assert!(
                    members.iter().any(|to| [1, -1, 3].into_iter().any(|at| lies_toward(to, at))),
                    "{test:?}"
                );
            }
        });
    }
}
