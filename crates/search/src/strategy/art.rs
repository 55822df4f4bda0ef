//! `art`: adaptive random testing. Like `random`, but each entry's numbers come from a sequence of
//! points that keep away from each other.

use casewright_model::FunctionId;
use casewright_sample::{Generator, Method, Recall, Recipe};

use super::Prepared;
use super::parameters::Parameters;
use super::parts::{Coordinates, uniform_test};
use super::random::Random;
use crate::{Search, Stop, Strategy};

const METHODS: [(&str, Method); 8] = [
    ("auto", Method::Auto),
    ("fscs", Method::Fscs),
    ("rrt", Method::Rrt),
    ("pss", Method::Pss),
    ("evolutionary", Method::Evolutionary),
    ("sobol", Method::Sobol),
    ("halton", Method::Halton),
    ("rbcvt", Method::RbcvtFast),
];
/// A method that makes whole sets starts afresh after this many points, or one set would outlast the budget.
const LARGEST_SET: usize = 256;

struct Stream {
    generator: Box<dyn Generator>,
    point: Vec<u64>,
    drawn: usize,
}

pub struct Art {
    random: Random,
    recipe: Recipe,
    dimensions: usize,
    /// By entry.
    streams: Vec<Stream>,
}

impl Art {
    pub fn prepare(parameters: &mut Parameters) -> Prepared {
        let mut recipe = Recipe::new(parameters.choice("method", Method::Auto, &METHODS));
        recipe.candidates = parameters.count("candidates", recipe.candidates, 1..=1000);
        recipe.recall = Recall::Latest(parameters.count("memory", 256, 1..=100_000));
        let dimensions = parameters.count("dimensions", 32, 1..=256);
        Box::new(move |search| {
            Box::new(Self { random: Random::new(search), recipe, dimensions, streams: Vec::new() })
        })
    }
}

/// How many numbers a test of the function holds, at the most among a few.
fn count_numbers(search: &mut Search, function: FunctionId) -> usize {
    let count = |_| {
        let mut drawn = 0;
        uniform_test(&mut search.vary, function, Coordinates { point: &[], drawn: Some(&mut drawn) });
        drawn
    };
    (0..8).map(count).max().unwrap_or(0)
}

impl Strategy for Art {
    fn step(&mut self, search: &mut Search) -> Result<(), Stop> {
        let Self { random, recipe, dimensions, streams } = self;
        random.run(search, |search, function, at| {
            let start = |search: &mut Search, axes: usize| {
                let budget = recipe.method.makes_a_set().then_some(LARGEST_SET);
                let generator = recipe.generator(axes, budget, search.vary.rng.u64(..));
                Stream { generator, point: vec![0; axes], drawn: 0 }
            };
            if at == streams.len() {
                let axes = count_numbers(search, function).clamp(1, *dimensions);
                streams.push(start(search, axes));
            }
            let stream = &mut streams[at];
            if recipe.method.makes_a_set() && stream.drawn == LARGEST_SET {
                *stream = start(search, stream.point.len());
            }
            stream.generator.fill(&mut stream.point);
            stream.drawn += 1;
            uniform_test(&mut search.vary, function, Coordinates { point: &stream.point, drawn: None })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::METHODS;
    use crate::strategy::tests::bench::{NEEDLE, tests_of};

    /// The mean distance from a test to its nearest neighbour, in the unit square.
    fn spread(strategy: &str) -> f64 {
        let mut tests = tests_of(NEEDLE, strategy, 256);
        tests.dedup();
        let gap = |a: &[i128], b: &[i128]| ((a[0] - b[0]) as f64).hypot((a[1] - b[1]) as f64) / 2f64.powi(32);
        let nearest = |a: &Vec<i128>| tests.iter().filter(|&b| a != b).map(|b| gap(a, b)).fold(1.0, f64::min);
        tests.iter().map(nearest).sum::<f64>() / tests.len() as f64
    }

    #[test]
    fn every_method_keeps_its_tests_further_apart_than_random_does() {
        let random = spread("random");
        for (method, _) in METHODS {
            let spread = spread(&format!("art:method={method}"));
            assert!(spread > 1.12 * random, "{method}: {spread} against {random}");
        }
    }
}
