//! Order statistics, which stay meaningful when some runs never finish.

use super::experiment::{Effort, Entrant, Run};

/// The first quartile, the median and the third quartile, each interpolated between two values.
pub fn quartiles(values: impl IntoIterator<Item = f64>) -> [f64; 3] {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    [0.25, 0.5, 0.75].map(|share| {
        let place = share * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
        if below == above { below } else { below + (above - below) * place.fract() }
    })
}

/// Vargha and Delaney's Â₁₂: the chance that a value of the first is above one of the second, ties counting half.
fn superiority<T: PartialOrd>(first: &[T], second: &[T]) -> f64 {
    let halves = |one: &T| {
        second.iter().map(|other| usize::from(one > other) + usize::from(one >= other)).sum::<usize>()
    };
    first.iter().map(halves).sum::<usize>() as f64 / (2 * first.len() * second.len()) as f64
}

impl Entrant {
    /// The chance that one of its runs beats one of the other's: meets more goals, or as many with fewer tests.
    pub fn effect_against(&self, other: &Self) -> f64 {
        let merit = |run: &Run| (run.goals_met(), -run.effort_to(run.goals_met(), Effort::Tests));
        let [own, theirs] = [self, other].map(|entrant| entrant.runs.iter().map(merit).collect::<Vec<_>>());
        superiority(&own, &theirs)
    }

    pub fn goals_met(&self) -> [f64; 3] {
        quartiles(self.runs.iter().map(|run| run.goals_met() as f64))
    }

    pub fn effort_to(&self, goals: usize, effort: Effort) -> [f64; 3] {
        quartiles(self.runs.iter().map(|run| run.effort_to(goals, effort)))
    }

    pub fn successes(&self, goals: usize) -> usize {
        self.runs.iter().filter(|run| run.goals_met() >= goals).count()
    }

    pub fn tests_a_second(&self) -> f64 {
        let total = |effort| self.runs.iter().map(|run| run.total(effort)).sum::<f64>();
        total(Effort::Tests) / total(Effort::Seconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quartiles_interpolate_and_an_unfinished_run_is_the_longest() {
        assert_eq!(quartiles([4.0, 1.0, 3.0, 2.0]), [1.75, 2.5, 3.25]);
        assert_eq!(quartiles([7.0]), [7.0; 3]);
        let never = f64::INFINITY;
        assert_eq!(quartiles([never, 10.0, never, 20.0, 30.0]), [20.0, 30.0, never]);
        assert_eq!(quartiles([never, 10.0]), [never; 3]);
    }

    #[test]
    fn the_effect_size_counts_wins_and_half_the_ties() {
        // Of the nine pairs, six are wins and two are ties.
        assert_eq!(superiority(&[2, 3, 4], &[1, 2, 3]), 7.0 / 9.0);
        assert_eq!(superiority(&[1, 2, 3], &[2, 3, 4]), 2.0 / 9.0);
        assert_eq!(superiority(&[5, 5], &[5]), 0.5);
    }
}
