//! Finds the inputs on which a function takes the most steps or memory. See `docs/goals.md`.
//!
//! The dearest test of each size is kept, and each is varied into candidates for any size: what is
//! worst for a short input is often the start of what is worst for a long one.

mod rearrange;
mod size;

use std::time::Instant;

use casewright_model::{
    Case, Ending, FunctionId, GoalId, Grade, MOST_MEMORY, Program, Runner, Test, Unit, WorstCase,
};
use casewright_refine::{Bench, Shrinker, finish};
use casewright_search::{Limit, Vary};
use serde::{Deserialize, Serialize};

use crate::rearrange::Move;
use crate::size::{MOST_BITS, Scale};

/// The most steps that a candidate may take.
const FUEL: u64 = 1_000_000;
/// The search ends when it has gained nothing for this much cost, nor for as long as it ran before that.
const PATIENCE: u64 = 40_000_000;
/// The effort of shrinking the dearest test, in cost.
const SHRINKING: u64 = 15_000_000;

/// The test for a worst case.
#[derive(Serialize, Deserialize)]
pub enum Worst {
    /// This one of the suite's is as dear as any.
    Known(usize),
    New(Box<Case>),
}

pub struct Stress<'a> {
    bench: Bench<'a>,
    vary: Vary<'a>,
    goal: GoalId,
    function: FunctionId,
    scale: Scale,
    /// By size.
    dearest: Vec<Option<(u64, Test)>>,
    exceeds_limit: bool,
    last_gain: u64,
    /// The size that is being extended, and how often that has been tried.
    rung: (usize, usize),
    pub executions: u64,
}

fn price(bench: &Bench, goal: GoalId) -> u64 {
    let trace = bench.runner.trace();
    if bench.program.goals[goal].text == MOST_MEMORY { trace.peak_bytes } else { trace.steps }
}

impl<'a> Stress<'a> {
    /// Nothing if no test can call the goal's function.
    pub fn new(
        unit: &'a Unit,
        program: &'a Program,
        runner: &'a mut dyn Runner,
        goal: GoalId,
        most_elements: usize,
        seed: u64,
    ) -> Option<Self> {
        let name = &program.routine_at(program.goals[goal].place).name;
        let function = unit.entries().find(|&id| unit.functions[id].name == *name)?;
        let scale = Scale::of(unit, function);
        let (bench, vary) =
            (Bench::new(unit, program, runner, Vec::new()), Vary::new(unit, &program.texts, seed));
        bench.runner.set_fuel(FUEL);
        let dearest = vec![None; if scale == Scale::Bits { MOST_BITS } else { most_elements } + 1];
        Some(Self {
            bench,
            vary,
            goal,
            function,
            scale,
            dearest,
            exceeds_limit: false,
            last_gain: 0,
            rung: (0, 0),
            executions: 0,
        })
    }

    fn is_about_it(&self, test: &Test) -> bool {
        let subject = &self.bench.unit.functions[self.function];
        test.calls.last().is_some_and(|call| call.function == self.function)
            && test.calls.iter().rev().skip(1).all(|call| subject.affected_by.contains(&call.function))
    }

    /// A whole test goes on to tear down. Nothing if it never calls the function.
    fn up_to_last_call(&self, whole: &Test) -> Option<Test> {
        let last = whole.calls.iter().rposition(|call| call.function == self.function)?;
        Some(Test { settings: whole.settings.clone(), calls: whole.calls[..=last].to_vec() })
    }

    fn consider(&mut self, mut test: Test) {
        let (unit, sizes) = (self.bench.unit, self.dearest.len());
        self.bench.cost += 20;
        if !self.is_about_it(&test) || self.scale.size(unit, &test) >= sizes {
            return;
        }
        let ending = self.bench.run(&mut test);
        self.executions += 1;
        self.exceeds_limit |= matches!(ending, Ending::OutOfFuel { .. });
        test.keep_calls(self.bench.runner.trace().calls_made);
        let is_sound = matches!(self.bench.grade(&test, ending), Grade::Clean | Grade::Forced)
            && self.is_about_it(&test);
        let price = price(&self.bench, self.goal);
        let Some(slot) = self.dearest.get_mut(self.scale.size(unit, &test)).filter(|_| is_sound) else {
            return;
        };
        let old = slot.as_ref().map(|(price, _)| *price);
        if old < Some(price) {
            self.last_gain = self.bench.cost;
        }
        // A move across level ground may lead somewhere.
        if old <= Some(price) {
            *slot = Some((price, test));
        }
    }

    /// The sizes that are reported: powers of two, and the largest.
    fn landmarks(&self) -> Vec<usize> {
        // No integer has more bits than its type.
        let reached = self.dearest.iter().rposition(Option::is_some).filter(|_| self.scale == Scale::Bits);
        let most = reached.map_or(self.dearest.len() - 1, |bits| bits.next_power_of_two());
        std::iter::successors(Some(1), |size| Some(size * 2))
            .take_while(|&size| size < most)
            .chain([most])
            .collect()
    }

    /// The dearest test of at most this size.
    fn within(&self, size: usize) -> Option<&(u64, Test)> {
        self.dearest[..=size].iter().rev().flatten().max_by_key(|(price, _)| *price)
    }

    /// Takes the dearest test of one size after another, and tries ways to add an element to it.
    fn extend(&mut self) {
        let (most, (size, tries)) = (self.dearest.len() - 1, self.rung);
        self.rung = if tries < 3 * size { (size, tries + 1) } else { ((size + 1) % most.max(1), 0) };
        if let Some((_, mut test)) = self.dearest[size].clone()
            && rearrange::change(&mut self.vary, &mut test, most, Move::Extend)
        {
            self.consider(test);
        }
    }

    fn step(&mut self) {
        if self.vary.one_in(4) {
            return self.extend();
        }
        let (most, landmarks, rng) = (self.dearest.len() - 1, self.landmarks(), &mut self.vary.rng);
        let size = match rng.u32(..4) {
            0 => rng.usize(..=most),
            1 => landmarks[rng.usize(..landmarks.len())],
            _ => most,
        };
        let donor = self.dearest[rng.usize(..=most)].clone();
        let parent = self.dearest[..=size].iter().rev().flatten().next().cloned();
        let parent = if self.vary.one_in(4) { self.within(size).cloned() } else { parent };
        let Some((_, mut test)) = parent.filter(|_| !self.vary.one_in(64)) else {
            let test = self.vary.new_test(self.function);
            return self.consider(test);
        };
        if self.vary.one_in(3) || !rearrange::change(&mut self.vary, &mut test, most, Move::Any) {
            let donor = donor.map_or_else(|| test.clone(), |(_, donor)| donor);
            self.vary.scramble(&mut test, &donor);
        }
        self.consider(test);
        if self.vary.one_in(256) {
            self.vary.learn(self.bench.program, self.bench.runner);
        }
    }

    pub fn search(&mut self, seeds: &[Test], limit: Limit) {
        let deadline = limit.time.map(|time| Instant::now() + time);
        for seed in seeds {
            if let Some(test) = self.up_to_last_call(seed) {
                self.consider(test);
            }
        }
        self.executions = 0;
        while self.executions < limit.executions
            && self.bench.cost - self.last_gain < PATIENCE.max(self.last_gain)
            && deadline.is_none_or(|deadline| Instant::now() < deadline)
        {
            self.step();
        }
    }

    /// `known` are the suite's tests.
    pub fn conclude(mut self, known: &[Test]) -> Option<(WorstCase, Worst)> {
        let (unit, goal, scale, most) = (self.bench.unit, self.goal, self.scale, self.dearest.len() - 1);
        let points = self
            .landmarks()
            .into_iter()
            .filter_map(|size| Some((size as u64, self.within(size)?.0)))
            .collect();
        let result =
            WorstCase { goal, in_bits: scale == Scale::Bits, points, exceeds_limit: self.exceeds_limit };
        let ((highest, test), function) = (self.within(most)?.clone(), self.function);
        let holds = |bench: &mut Bench, test: &Test, ending| {
            matches!(bench.grade(test, ending), Grade::Clean | Grade::Forced)
                && price(bench, goal) >= highest
                && test.calls.last().is_some_and(|call| call.function == function)
                && scale.size(unit, test) <= most
        };
        for (at, whole) in known.iter().enumerate() {
            if let Some(mut test) = self.up_to_last_call(whole).filter(|test| self.is_about_it(test)) {
                let ending = self.bench.run(&mut test);
                if holds(&mut self.bench, &test, ending) {
                    return Some((result, Worst::Known(at)));
                }
            }
        }
        let simple = Shrinker::new(&mut self.bench, test.clone(), SHRINKING, holds).everything();
        let case = finish(&mut self.bench, &simple, &[]).or_else(|| finish(&mut self.bench, &test, &[]))?;
        Some((result, Worst::New(Box::new(Case { purpose: Some(goal), ..case }))))
    }
}
