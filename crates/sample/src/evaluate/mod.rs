//! Measures a method on simulated failure regions.

mod patterns;

use std::time::{Duration, Instant};

use fastrand::Rng;
pub use patterns::Pattern;
use patterns::{CHUNK, Region, hits};

use crate::Recipe;
use crate::cube::mix;

/// A run ends after so many times 1/rate tests. Random testing then misses 1 region in 22,000.
const LONGEST_RUN: f64 = 10.0;

pub struct Experiment {
    pub dim: usize,
    pub rate: f64,
    pub patterns: Vec<Pattern>,
    /// Sequences, each with a seed and regions of its own. At least two.
    pub runs: usize,
    /// Regions of each pattern, for each run.
    pub regions: usize,
    /// The size of the suite for the P- and E-measures.
    pub suite: usize,
    pub seed: u64,
}

pub struct Measures {
    pub pattern: Pattern,
    /// The mean number of tests to the first failure, over random testing's.
    pub f_ratio: f64,
    /// Half the width of its 95% interval.
    pub f_error: f64,
    /// The chance that the suite holds a failure.
    pub p: f64,
    /// The mean number of failures in the suite.
    pub e: f64,
    /// The mean time spent on making the tests up to the first failure.
    pub making: Duration,
    /// Every trial's number of tests to the first failure, sorted; infinite if it never came.
    pub firsts: Vec<f64>,
}

/// What one sequence did to one region.
#[derive(Clone, Copy, Default)]
struct Trial {
    first: Option<usize>,
    in_suite: u32,
    making: Duration,
}

impl Experiment {
    /// Every recipe meets the same regions.
    pub fn measure(&self, recipe: &Recipe) -> Vec<Measures> {
        let longest = ((LONGEST_RUN / self.rate) as usize).max(self.suite);
        let mut runs = Vec::new();
        for seed in (0..self.runs as u64).map(|run| mix(self.seed).wrapping_add(run)) {
            let draw = |&pattern: &Pattern| {
                pattern.regions(
                    self.dim,
                    self.rate,
                    self.regions,
                    &mut Rng::with_seed(mix(!seed) ^ mix(pattern as u64)),
                )
            };
            let regions: Vec<Region> = self.patterns.iter().flat_map(draw).collect();
            let open = self.try_regions(recipe, seed, &regions, None, longest);
            // A set is at its best when it is made for the budget, which the F-measure cannot know.
            let suite = match recipe.method.makes_a_set() {
                true => self.try_regions(recipe, seed, &regions, Some(self.suite), self.suite),
                false => open.clone(),
            };
            let merge = |((open, suite), region): ((Trial, Trial), &Region)| {
                (Trial { in_suite: suite.in_suite, ..open }, region.volume)
            };
            runs.push(open.into_iter().zip(suite).zip(&regions).map(merge).collect::<Vec<_>>());
        }
        let summarise = |(index, &pattern): (usize, &Pattern)| {
            let runs: Vec<_> = runs.iter().map(|run| &run[index * self.regions..][..self.regions]).collect();
            summary(pattern, &runs, longest)
        };
        self.patterns.iter().enumerate().map(summarise).collect()
    }

    fn try_regions(
        &self,
        recipe: &Recipe,
        seed: u64,
        regions: &[Region],
        budget: Option<usize>,
        longest: usize,
    ) -> Vec<Trial> {
        let mut generator = recipe.generator(self.dim, budget, seed);
        let mut trials = vec![Trial::default(); regions.len()];
        let mut open: Vec<usize> = (0..regions.len()).collect();
        let (mut point, mut columns) = (vec![0; self.dim], vec![[0; CHUNK]; self.dim]);
        let mut making = Duration::ZERO;
        for done in (0..longest).step_by(CHUNK) {
            let (started, count) = (Instant::now(), CHUNK.min(longest - done));
            for at in 0..count {
                generator.fill(&mut point);
                columns.iter_mut().zip(&point).for_each(|(column, x)| column[at] = (x >> 32) as u32);
            }
            let took = started.elapsed();
            let lowest =
                |count: usize| u128::MAX.checked_shr(CHUNK.saturating_sub(count) as u32).unwrap_or(0);
            open.retain(|&index| {
                let (found, trial) = (hits(&regions[index], &columns) & lowest(count), &mut trials[index]);
                if trial.first.is_none() && found != 0 {
                    let tests = found.trailing_zeros() + 1;
                    trial.first = Some(done + tests as usize);
                    trial.making = making + took * tests / count as u32;
                }
                trial.in_suite += (found & lowest(self.suite.saturating_sub(done))).count_ones();
                trial.first.is_none() || done + CHUNK < self.suite
            });
            making += took;
            if open.is_empty() {
                break;
            }
        }
        trials.iter_mut().filter(|trial| trial.first.is_none()).for_each(|trial| trial.making = making);
        trials
    }
}

/// Tests spent on regions that were never hit count too, but only failures divide the total.
fn summary(pattern: Pattern, runs: &[&[(Trial, f64)]], longest: usize) -> Measures {
    let totals = |run: &&[(Trial, f64)]| {
        let spent = run.iter().map(|(trial, volume)| trial.first.unwrap_or(longest) as f64 * volume).sum();
        (spent, run.iter().filter(|(trial, _)| trial.first.is_some()).count() as f64)
    };
    let totals: Vec<(f64, f64)> = runs.iter().map(totals).collect();
    let (count, failures) = (runs.len() as f64, totals.iter().map(|total| total.1).sum::<f64>());
    let f_ratio = totals.iter().map(|total| total.0).sum::<f64>() / failures;
    // Trials that share a sequence are not independent, so the interval is taken over runs.
    let variance = totals.iter().map(|(spent, failures)| (spent - f_ratio * failures).powi(2)).sum::<f64>()
        / (count - 1.0);
    let trials = || runs.iter().flat_map(|run| run.iter().map(|(trial, _)| trial));
    let mut firsts: Vec<f64> =
        trials().map(|trial| trial.first.map_or(f64::INFINITY, |first| first as f64)).collect();
    firsts.sort_by(f64::total_cmp);
    Measures {
        pattern,
        f_ratio,
        f_error: 2.0 * (variance * count).sqrt() / failures,
        p: trials().filter(|trial| trial.in_suite > 0).count() as f64 / firsts.len() as f64,
        e: trials().map(|trial| f64::from(trial.in_suite)).sum::<f64>() / firsts.len() as f64,
        making: trials().map(|trial| trial.making).sum::<Duration>().div_f64(failures.max(1.0)),
        firsts,
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use crate::{Edges, Method, Recall};

    fn experiment(dim: usize, rate: f64, patterns: &[Pattern], runs: usize) -> Experiment {
        Experiment {
            dim,
            rate,
            patterns: patterns.into(),
            runs,
            regions: 200,
            suite: (1.0 / rate) as usize,
            seed: 1,
        }
    }

    #[test]
    fn random_testing_scores_what_theory_says() {
        for measures in
            experiment(3, 0.005, Pattern::value_variants(), 100).measure(&Recipe::new(Method::Random))
        {
            let Measures { pattern, f_ratio, p, e, .. } = measures;
            assert!(
                (f_ratio - 1.0).abs() < 0.04 && (p - 0.633).abs() < 0.02 && (e - 1.0).abs() < 0.04,
                "{pattern}: {f_ratio} {p} {e}"
            );
        }
    }

    #[test]
    fn auto_finds_blocks_soon_and_is_never_worse_than_random() {
        for (dim, bound) in [(1, 0.56), (2, 0.60), (3, 0.66), (5, 0.80), (10, 0.93)] {
            for measures in
                experiment(dim, 0.001, Pattern::value_variants(), 40).measure(&Recipe::new(Method::Auto))
            {
                let Measures { pattern, f_ratio, f_error, .. } = measures;
                let bound = if matches!(pattern, Pattern::Block | Pattern::Wrapped) {
                    bound
                } else {
                    1.0 + 1.5 * f_error
                };
                assert!(f_ratio <= bound, "{pattern} in {dim} dimensions: {f_ratio}");
            }
        }
    }

    #[test]
    fn every_method_and_reducer_beats_random_on_blocks() {
        let fscs = Recipe::new(Method::Fscs);
        let reduced = [Recall::Scanned, Recall::Latest(64), Recall::Clustered(8)]
            .map(|recall| Recipe { recall, ..fscs });
        let methods = Method::value_variants().iter().filter(|&&method| method != Method::Random);
        for recipe in
            methods.map(|&method| Recipe::new(method)).chain(reduced).chain([Recipe { mirrors: 4, ..fscs }])
        {
            let measures = &experiment(2, 0.01, &[Pattern::Block], 12).measure(&recipe)[0];
            assert!(
                measures.f_ratio < 0.85 && measures.p > 0.69,
                "{recipe}: {} {}",
                measures.f_ratio,
                measures.p
            );
        }
    }

    #[test]
    fn walls_make_fscs_worse_than_random_in_ten_dimensions() {
        let ratio = |edges| {
            experiment(10, 0.01, &[Pattern::Block], 20)
                .measure(&Recipe { edges, ..Recipe::new(Method::Fscs) })[0]
                .f_ratio
        };
        assert!(ratio(Edges::Walls) > 2.0 && ratio(Edges::Wrap) < 1.05);
    }
}
