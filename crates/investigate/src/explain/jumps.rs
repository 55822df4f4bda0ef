//! Looks for neighbouring inputs whose results lie far apart.
//!
//! One number is moved between two values, and the interval is halved again and again, keeping the
//! half where the path changes or the result is least like a straight line.

use std::collections::BTreeMap;

use casewright_model::{
    Ending, Expected, FunctionId, Leaf, Location, Number, Observation, Test, Type, TypeKind,
};
use casewright_search::{Limit, Search, strategy_named};
use serde::{Deserialize, Serialize};

use super::lab::Lab;

const SEARCH: Limit = Limit { cost: 10_000_000, slice: None, executions: u64::MAX, time: None };
const LINES: usize = 1_200;
const MOST_COST: u64 = 100_000_000;
const FUEL: u64 = 100_000;
/// What observing adds to a run's cost.
const OBSERVING: u64 = 600;
/// A jump is at least so many times the usual step, which is measured over so many steps to each side.
const LEAST_FACTOR: f64 = 8.0;
const SIDE_STEPS: i128 = 16;
const MOST_JUMPS: usize = 5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Jump {
    /// They differ in one number, by 1 or by one unit in the last place.
    pub sides: [(Test, Observation); 2],
    pub change: f64,
    /// The change over that of a step nearby.
    pub factor: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Jumps {
    pub found: Vec<Jump>,
    /// How many times a number was moved and a numeric result followed.
    pub lines: usize,
}

/// The tests that differ from one in a single number, with one of their results.
#[derive(Clone)]
struct Line {
    test: Test,
    leaf: Leaf,
    result: Location,
    number: Number,
}

#[derive(Clone, Copy)]
struct Point {
    rank: i128,
    value: f64,
    path: u64,
}

/// Nothing unless the test passes without undefined arithmetic.
fn observe(lab: &mut Lab, test: &mut Test) -> Option<Observation> {
    lab.bench.cost += OBSERVING;
    let ending = lab.bench.run(test);
    let is_clean =
        ending == Ending::Passed && lab.bench.runner.trace().undefined(lab.bench.program).next().is_none();
    is_clean.then(|| lab.bench.runner.observe(test).1)
}

/// The finite numbers that the last call gave.
fn results<'o>(lab: &Lab, observation: &'o Observation) -> Vec<(&'o Location, Number, f64)> {
    let checks = observation.calls.last().into_iter().flat_map(|call| &call.checks);
    let numeric =
        checks.filter_map(|check| match (&check.expected, lab.bench.unit.types[check.ty].number()) {
            (&Expected::Number(raw), Some(number)) => Some((&check.location, number, number.to_f64(raw))),
            _ => None,
        });
    numeric.filter(|(.., value)| value.is_finite()).collect()
}

impl Line {
    fn run_at(&self, lab: &mut Lab, rank: i128) -> Option<(Test, Observation)> {
        let (unit, mut test) = (lab.bench.unit, self.test.clone());
        let domain = unit.domain_of(&self.leaf);
        let raw = domain.number.at_rank(rank);
        ((domain.low..=domain.high).contains(&rank) && domain.number.to_f64(raw).is_finite()).then_some(())?;
        unit.set_leaf(&mut test, &self.leaf, raw);
        observe(lab, &mut test).map(|observation| (test, observation))
    }

    fn at(&self, lab: &mut Lab, rank: i128) -> Option<Point> {
        let (_, observation) = self.run_at(lab, rank)?;
        let (.., value) = results(lab, &observation).into_iter().find(|result| *result.0 == self.result)?;
        Some(Point { rank, value, path: lab.path() })
    }

    fn between(&self, lab: &mut Lab, a: Point, b: Point) -> Option<Point> {
        self.at(lab, a.rank.midpoint(b.rank))
    }

    /// Halves the interval down to two neighbours.
    fn narrow(&self, lab: &mut Lab, [mut low, mut high]: [Point; 2], by_path: bool) -> Option<[Point; 2]> {
        while high.rank - low.rank > 1 {
            let middle = self.between(lab, low, high)?;
            let mut unevenness = |a: Point, b: Point| match b.rank - a.rank {
                ..=SIDE_STEPS => Some((b.value - a.value).abs() / (b.rank - a.rank) as f64),
                _ => Some((self.between(lab, a, b)?.value - a.value.midpoint(b.value)).abs()),
            };
            let keeps_lower = match by_path && low.path != high.path {
                true => middle.path != low.path,
                false => unevenness(low, middle)? > unevenness(middle, high)?,
            };
            *(if keeps_lower { &mut high } else { &mut low }) = middle;
        }
        Some([low, high])
    }

    /// How many usual steps the step from this rank to the next is worth.
    fn factor(&self, lab: &mut Lab, rank: i128) -> Option<f64> {
        let [low, high] = [self.at(lab, rank)?, self.at(lab, rank + 1)?];
        let size = low.value.abs().max(high.value.abs());
        let next = self.number.to_f64(self.number.at_rank(self.number.rank(self.number.from_f64(size)) + 1));
        let finest = if self.number.is_float() { next - size } else { 1.0 };
        let slopes = [-1, 1].map(|direction| {
            let start = if direction < 0 { rank } else { rank + 1 };
            let points = (0..=SIDE_STEPS).map_while(|steps| self.at(lab, start + steps * direction));
            let values: Vec<f64> = points.map(|point| point.value).collect();
            let mut steps: Vec<f64> = values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
            steps.sort_by(f64::total_cmp);
            steps.get(steps.len() / 2).copied().unwrap_or(0.0)
        });
        Some((high.value - low.value).abs() / slopes[0].max(slopes[1]).max(finest))
            .filter(|it| it.is_finite())
    }

    /// Gives the other numbers plain values, where the jump survives that.
    fn tidy(&mut self, lab: &mut Lab, rank: i128) {
        let unit = lab.bench.unit;
        for leaf in unit.leaves(&self.test, 16) {
            let is_moved = (&leaf.path, leaf.element) == (&self.leaf.path, self.leaf.element);
            for plain in [1.0, 0.0, 100.0, 1000.0].into_iter().filter(|_| !is_moved) {
                let mut plainer = self.clone();
                unit.set_leaf(&mut plainer.test, &leaf, unit.domain_of(&leaf).number.from_f64(plain));
                if plainer.factor(lab, rank).is_some_and(|factor| factor >= LEAST_FACTOR) {
                    *self = plainer;
                    break;
                }
            }
        }
    }
}

/// Tests that end in a call of the function, along as many paths as a short search finds.
fn starts(lab: &mut Lab, function: FunctionId) -> Vec<Test> {
    let mut unit = lab.bench.unit.clone();
    unit.function_ids().for_each(|id| unit.functions[id].entry = id == function);
    let mut search = Search::new(&unit, lab.bench.program, lab.bench.runner, lab.vary.rng.u64(..));
    if let Some(mut strategy) = strategy_named("auto", &search) {
        search.round(&mut *strategy, SEARCH);
    }
    let mut tests = search.archive.tests();
    tests.retain(|test| test.calls.last().is_some_and(|call| call.function == function));
    tests
}

/// Not a truth value, a character or an enumerator, whose neighbours mean something else altogether.
fn is_quantity(ty: &Type) -> bool {
    matches!(&ty.kind, TypeKind::Number { number, character: false, enumerators } if number.bits() > 1 && enumerators.is_empty())
}

/// A random line through the test, and two points on it.
fn draw_line(lab: &mut Lab, mut test: Test) -> Option<(Line, [Point; 2])> {
    let (unit, observation) = (lab.bench.unit, observe(lab, &mut test)?);
    let (results, mut leaves) = (results(lab, &observation), unit.leaves(&test, 16));
    leaves.retain(|leaf| is_quantity(unit.type_of(leaf.shape)));
    let ((result, number, _), leaf) = (lab.vary.rng.choice(results)?, lab.vary.rng.choice(leaves)?);
    let domain = unit.domain_of(&leaf);
    let (start, reach) =
        (domain.number.rank(leaf.raw), 1 << lab.vary.rng.u32(..domain.number.bits().min(100)));
    let end = match lab.vary.rng.u32(..3) {
        0 => domain.number.rank(lab.vary.notable(domain.number)),
        _ => start.saturating_add(if lab.vary.rng.bool() { reach } else { -reach }),
    };
    let line = Line { test, leaf, result: result.clone(), number };
    let points = [line.at(lab, start.min(end))?, line.at(lab, start.max(end))?];
    (start != end && start.checked_sub(end).is_some()).then_some((line, points))
}

pub fn find(lab: &mut Lab, function: FunctionId) -> Jumps {
    let (starts, mut jumps) = (starts(lab, function), Jumps::default());
    lab.bench.runner.set_fuel(FUEL);
    // One for each number and pair of paths: the one nearest to everyday sizes.
    let mut best: BTreeMap<_, (u32, Line, i128)> = BTreeMap::new();
    for turn in 0..LINES {
        let test = lab.vary.rng.choice(&starts).filter(|_| turn % 3 > 0).cloned();
        let test = test.unwrap_or_else(|| lab.vary.new_test(function));
        let Some((line, ends)) = (lab.bench.cost < MOST_COST).then(|| draw_line(lab, test)).flatten() else {
            continue;
        };
        jumps.lines += 1;
        let Some([low, high]) = line.narrow(lab, ends, turn % 2 == 0) else {
            continue;
        };
        if line.factor(lab, low.rank).is_some_and(|factor| factor >= LEAST_FACTOR) {
            let number = lab.bench.unit.domain_of(&line.leaf).number;
            let sizes = [number.to_f64(number.at_rank(low.rank)), high.value - low.value];
            let oddness = sizes
                .map(|size| if size == 0.0 { 0 } else { size.abs().log2().abs() as u32 })
                .iter()
                .sum::<u32>();
            let key = (line.leaf.path[1..].to_vec(), low.path, high.path);
            if best.get(&key).is_none_or(|(other, ..)| oddness < *other) {
                best.insert(key, (oddness, line, low.rank));
            }
        }
    }
    let mut best: Vec<(u32, Line, i128)> = best.into_values().collect();
    best.sort_by_key(|(oddness, ..)| *oddness);
    jumps.found.extend(best.into_iter().take(MOST_JUMPS).filter_map(|(_, mut line, rank)| {
        line.tidy(lab, rank);
        let change = line.at(lab, rank + 1)?.value - line.at(lab, rank)?.value;
        let sides = [line.run_at(lab, rank)?, line.run_at(lab, rank + 1)?];
        Some(Jump { sides, change, factor: line.factor(lab, rank)? })
    }));
    jumps.found.sort_by(|a, b| b.factor.total_cmp(&a.factor));
    jumps
}
