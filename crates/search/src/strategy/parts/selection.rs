//! Choosing the parents of a generation.

use fastrand::Rng;

use super::Fitness;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Selection {
    /// Each parent by its own spin, with odds in proportion to merit.
    Roulette,
    /// The best of so many random members.
    Tournament(usize),
    /// One spin with evenly spaced pointers, so that each member gets its due, give or take one.
    StochasticUniform,
    /// Any member that has merit, each as likely; any at all if none has.
    Random,
}

impl Selection {
    /// Fills `parents` with indices into `fitness`.
    pub fn choose(self, rng: &mut Rng, fitness: &[Fitness], parents: &mut [usize]) {
        let count = fitness.len();
        match self {
            Self::Tournament(size) => parents.fill_with(|| {
                (0..size).map(|_| rng.usize(..count)).min_by_key(|&at| fitness[at]).unwrap_or(0)
            }),
            Self::Random => {
                let worst = fitness.iter().max();
                let effective: Vec<usize> = (0..count).filter(|&at| Some(&fitness[at]) < worst).collect();
                parents.fill_with(|| rng.choice(&effective).copied().unwrap_or_else(|| rng.usize(..count)));
            }
            Self::Roulette => {
                let wheel = Wheel::of(fitness);
                parents.fill_with(|| wheel.at(rng.f64_inclusive()));
            }
            Self::StochasticUniform => {
                let (wheel, offset, pointers) =
                    (Wheel::of(fitness), rng.f64_inclusive(), parents.len() as f64);
                for (at, parent) in parents.iter_mut().enumerate() {
                    *parent = wheel.at((at as f64 + offset) / pointers);
                }
                rng.shuffle(parents);
            }
        }
    }
}

/// Running totals of merit, which is how much better than the worst member each one is.
struct Wheel(Vec<f64>);

impl Wheel {
    fn of(fitness: &[Fitness]) -> Self {
        let mut totals: Vec<f64> = fitness.iter().map(|fitness| fitness.value()).collect();
        let worst = totals.iter().copied().fold(0.0, f64::max);
        let (are_alike, mut total) = (totals.iter().all(|&value| value == worst), 0.0);
        for value in &mut totals {
            total += if are_alike { 1.0 } else { worst - *value };
            *value = total;
        }
        Self(totals)
    }

    fn at(&self, share: f64) -> usize {
        let last = self.0.len() - 1;
        self.0.partition_point(|&total| total <= share * self.0[last]).min(last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(selection: Selection, levels: [u32; 4]) -> [usize; 4] {
        let mut parents = vec![0; 6000];
        selection.choose(&mut Rng::with_seed(3), &levels.map(|level| Fitness::new(level, 0)), &mut parents);
        [0, 1, 2, 3].map(|member| parents.iter().filter(|&&parent| parent == member).count())
    }

    #[test]
    fn each_selection_gives_the_odds_that_define_it() {
        let cases = [
            (Selection::Roulette, [0, 1, 2, 3], [3000, 2000, 1000, 0], 120),
            (Selection::StochasticUniform, [0, 1, 2, 3], [3000, 2000, 1000, 0], 1),
            // The better of two draws: 7, 5, 3 and 1 in 16.
            (Selection::Tournament(2), [0, 1, 2, 9], [2625, 1875, 1125, 375], 120),
            (Selection::Random, [0, 1, 2, 3], [2000, 2000, 2000, 0], 120),
            (Selection::Random, [5; 4], [1500; 4], 120),
            (Selection::Roulette, [5; 4], [1500; 4], 120),
        ];
        for (selection, levels, expected, slack) in cases {
            let counts = counts(selection, levels);
            let is_near = counts.iter().zip(expected).all(|(&count, due)| count.abs_diff(due) <= slack);
            assert!(is_near, "{selection:?}: {counts:?}");
        }
    }
}
