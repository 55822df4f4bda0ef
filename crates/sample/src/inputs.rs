//! A generator's points as inputs of a domain: all admitted, and none twice.

use std::collections::HashSet;
use std::rc::Rc;

use fastrand::Rng;

use crate::cube::{Generator, fill_random, mix};
use crate::domain::{Domain, Input, Kind, Structured, Value, fingerprint};
use crate::methods::{Admits, Context, Method, Recipe};
use crate::neighbours::{Metric, Recall, scanned};

/// Misses in a row, for an input of a few values, after which the search for another one ends.
const PATIENCE: usize = 1_000_000;
/// A parameter with so many values makes repeats too rare to look for.
const UNREPEATABLE: f64 = 1e14;
/// How many inputs a stand-in for `auto` makes: with the spatial index, and without.
const INDEXED_STAND_IN: usize = 50_000;
const SCANNED_STAND_IN: usize = 2_000;
/// How many earlier tests the second cheapest rung of the ladder remembers.
const FORGETFUL: usize = 64;

/// What a stream of inputs is made from.
#[derive(Clone)]
pub struct Plan {
    pub domain: Rc<Domain>,
    pub recipe: Recipe,
    pub seed: u64,
    /// How many inputs will be drawn, if known.
    pub budget: Option<usize>,
    /// Tests already run. They are not made again, and new ones keep away from them.
    pub earlier: Vec<Input>,
}

pub struct Inputs {
    domain: Rc<Domain>,
    recipe: Recipe,
    seed: u64,
    generator: Box<dyn Generator>,
    /// Takes over while the generator keeps missing, because its misses can be dear.
    spare: Rng,
    earlier: HashSet<u128>,
    made: Option<HashSet<u128>>,
    /// The points of all tests so far, while a cheaper generator may yet need them.
    history: Option<Vec<u64>>,
    /// How many more inputs a stand-in for `auto` makes, as its cost grows faster than the count.
    allowance: Option<usize>,
    size: f64,
    point: Vec<u64>,
    input: Input,
}

fn has_only_numbers(domain: &Domain) -> bool {
    domain.kinds().all(Kind::is_number)
}

impl Inputs {
    pub fn new(plan: &Plan) -> Self {
        let Plan { domain, seed, earlier, .. } = plan;
        let fingerprints: HashSet<_> = earlier.iter().map(|input| fingerprint(input)).collect();
        let points: Vec<u64> = earlier.iter().filter_map(|input| domain.encode(input)).flatten().collect();
        // A sequence can skip its own beginning, but cannot keep away from anybody else's tests.
        let stand_in =
            plan.recipe.method == Method::Auto && !points.is_empty() && !begins_with(plan, &fingerprints);
        let recipe = if stand_in { Recipe { method: Method::Fscs, ..plan.recipe } } else { plan.recipe };
        let repeatable =
            domain.kinds().all(|kind| matches!(kind, Kind::Sequence { .. }) || kind.size() < UNREPEATABLE);
        Self {
            domain: domain.clone(),
            recipe,
            seed: *seed,
            generator: generator(domain, recipe, *seed, plan.budget, points.clone()),
            spare: Rng::with_seed(mix(!seed)),
            made: (repeatable || !earlier.is_empty()).then(HashSet::new),
            earlier: fingerprints,
            history: cheaper(recipe, domain).map(|_| points),
            allowance: stand_in.then_some(if has_only_numbers(domain) {
                INDEXED_STAND_IN
            } else {
                SCANNED_STAND_IN
            }),
            size: domain.size(),
            point: vec![0; domain.axes()],
            input: Vec::new(),
        }
    }

    /// Saves memory where [`Self::step_down`] will not be called.
    pub fn without_history(self) -> Self {
        Self { history: None, ..self }
    }

    /// Goes on with the next cheaper generator, if there is one, and returns it.
    pub fn step_down(&mut self) -> Option<Recipe> {
        self.switch(cheaper(self.recipe, &self.domain)?);
        Some(self.recipe)
    }

    fn switch(&mut self, recipe: Recipe) {
        let points = self.history.take().unwrap_or_default();
        self.history = cheaper(recipe, &self.domain).map(|_| points.clone());
        self.generator = generator(&self.domain, recipe, self.seed, None, points);
        self.recipe = recipe;
        self.allowance = self.allowance.filter(|_| recipe.method != Method::Auto);
    }

    /// `None` when the domain is used up; an error when the constraints admit next to nothing.
    pub fn draw(&mut self) -> Result<Option<&[Value]>, String> {
        if self.allowance == Some(0) {
            self.switch(Recipe::new(Method::Auto));
        }
        if self.made.as_ref().is_some_and(|made| made.len() as f64 >= self.size) {
            return Ok(None);
        }
        let dear = self.recipe.method.compares() || self.recipe.method.makes_a_set();
        let (mut misses, mut rejections) = (0, Vec::new());
        while misses == 0 || misses < self.patience() {
            if misses < if dear { 16 } else { 10_000 } {
                self.generator.fill(&mut self.point);
            } else {
                fill_random(&mut self.spare, &mut self.point);
            }
            misses += 1;
            self.domain.decode_into(&self.point, &mut self.input);
            if let Some(broken) = self.domain.broken(&self.input) {
                rejections.resize(self.domain.constraints.len(), 0);
                rejections[broken] += 1;
                continue;
            }
            if let Some(made) = &mut self.made {
                let key = fingerprint(&self.input);
                if !made.insert(key) {
                    continue;
                }
                if self.earlier.contains(&key) {
                    (misses, rejections) = (0, Vec::new());
                    continue;
                }
            }
            self.history.iter_mut().for_each(|history| history.extend(&self.point));
            self.allowance.iter_mut().for_each(|allowance| *allowance -= 1);
            return Ok(Some(&self.input));
        }
        // Repeats among the misses show that inputs can be had, and that we have had them all.
        if rejections.iter().sum::<usize>() < misses {
            return Ok(None);
        }
        let worst = (0..rejections.len()).max_by_key(|&index| rejections[index]).unwrap_or(0);
        let constraint = &self.domain.constraints[worst];
        Err(format!(
            "{}: the constraints admit next to nothing: {misses} inputs in a row were turned down, {} of them by \
             `{}`; narrow the ranges, or let the program work one value out from the others",
            constraint.place,
            rejections[worst],
            constraint.text.trim_end()
        ))
    }

    /// In a small domain it is enough to meet the last unmade input almost surely.
    fn patience(&self) -> usize {
        let usual = PATIENCE / self.point.len().div_ceil(8);
        if self.size <= 300_000.0 { usual.max(25 * self.size as usize) } else { usual }
    }
}

/// Whether the earlier tests came from the plan's own sequence.
fn begins_with(plan: &Plan, earlier: &HashSet<u128>) -> bool {
    let mut fresh = Inputs::new(&Plan { domain: plan.domain.clone(), earlier: Vec::new(), ..*plan });
    let checked = earlier.len().min(32);
    let is_earlier =
        |_: &usize| matches!(fresh.draw(), Ok(Some(input)) if earlier.contains(&fingerprint(input)));
    2 * (0..checked).filter(is_earlier).count() >= checked
}

/// The next rung down the ladder of generators.
fn cheaper(recipe: Recipe, domain: &Domain) -> Option<Recipe> {
    let indexed = recipe.recall == Recall::Indexed && has_only_numbers(domain);
    match recipe.method {
        Method::Evolutionary | Method::Rbcvt => Some(Recipe::new(Method::RbcvtFast)),
        Method::Fscs | Method::Rrt if !indexed && !matches!(recipe.recall, Recall::Latest(_)) => {
            Some(Recipe { recall: Recall::Latest(FORGETFUL), mirrors: 1, ..recipe })
        }
        Method::Fscs | Method::Rrt | Method::RbcvtFast => Some(Recipe::new(Method::Auto)),
        Method::Auto | Method::Random | Method::Pss | Method::Sobol | Method::Halton => None,
    }
}

fn generator(
    domain: &Rc<Domain>,
    recipe: Recipe,
    seed: u64,
    budget: Option<usize>,
    earlier: Vec<u64>,
) -> Box<dyn Generator> {
    let admits = (!domain.constraints.is_empty()).then(|| {
        let domain = domain.clone();
        Rc::new(move |point: &[u64]| domain.admits(&domain.decode(point))) as Admits
    });
    let memory = (recipe.method.compares() && !has_only_numbers(domain)).then(|| {
        let metric = Structured { domain: domain.clone(), edges: recipe.edges };
        let tests: Vec<_> = earlier.chunks_exact(domain.axes()).map(|point| metric.test(point)).collect();
        (scanned(metric, recipe.recall, tests.into_iter()), domain.parameters.len())
    });
    recipe.generator_in(Context { earlier, admits, memory }, domain.axes(), budget, seed)
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::domain::spec;

    fn plan(text: &str, method: Method) -> Plan {
        let domain = Rc::new(spec::parse("s", text).unwrap());
        Plan { domain, recipe: Recipe::new(method), seed: 1, budget: None, earlier: Vec::new() }
    }

    fn take(inputs: &mut Inputs, count: usize) -> Vec<Input> {
        (0..count).map_while(|_| inputs.draw().unwrap().map(<[Value]>::to_vec)).collect()
    }

    #[test]
    fn every_method_makes_each_input_of_a_small_domain_once() {
        for &method in Method::value_variants() {
            for (text, size) in
                [("a: int 1..6\nb: int 1..6\nrequire a < b", 15), ("s: string 0..2 of 'ab'\nb: bool", 14)]
            {
                let all = take(&mut Inputs::new(&plan(text, method)), 100);
                let distinct: HashSet<_> = all.iter().map(|input| fingerprint(input)).collect();
                assert_eq!((all.len(), distinct.len()), (size, size), "{method}");
            }
        }
    }

    #[test]
    fn a_sequence_continues_where_it_stopped() {
        for method in [Method::Auto, Method::Sobol, Method::Halton, Method::Pss] {
            let plan = plan("x: float 1..9 log\nn: int\nrequire x > 2", method);
            let whole = take(&mut Inputs::new(&plan), 90);
            assert_eq!(
                take(&mut Inputs::new(&Plan { earlier: whole[..50].to_vec(), ..plan }), 40),
                whole[50..]
            );
        }
    }

    #[test]
    fn new_tests_keep_away_from_foreign_ones() {
        let earlier = (0..200).map(|i| vec![Value::Float(f64::from(i) / 400.0)]).collect::<Vec<_>>();
        for method in [Method::Auto, Method::Fscs, Method::Rrt] {
            let mut inputs = Inputs::new(&Plan { earlier: earlier.clone(), ..plan("x: float 0..1", method) });
            let crowding =
                take(&mut inputs, 40).iter().filter(|input| input[0].number().unwrap() < 0.49).count();
            assert!(crowding <= 1, "{method}: {crowding}");
        }
    }

    #[test]
    fn the_ladder_ends_at_the_sequence() {
        let mut inputs = Inputs::new(&plan("s: string 0..9", Method::Fscs));
        let mut rungs = Vec::new();
        while let (5, Some(recipe)) = (take(&mut inputs, 5).len(), inputs.step_down()) {
            rungs.push(recipe.to_string());
        }
        assert_eq!(rungs, ["fscs --forget 64", "auto"]);
    }
}
