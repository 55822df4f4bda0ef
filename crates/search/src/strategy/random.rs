//! `random`: uniform over the domain, with no dictionary and no feedback. The baseline.

use casewright_model::FunctionId;

use super::parts::{Coordinates, uniform_test};
use crate::{Search, Stop, Strategy};

const TESTS_IN_A_STEP: usize = 16;

pub struct Random {
    entries: Vec<FunctionId>,
    made: usize,
}

impl Random {
    pub fn new(search: &Search) -> Self {
        Self { entries: search.unit.entries().collect(), made: 0 }
    }

    /// Runs a few tests, taking the entries in turn. `make` gets an entry and its place among them.
    pub fn run(
        &mut self,
        search: &mut Search,
        mut make: impl FnMut(&mut Search, FunctionId, usize) -> casewright_model::Test,
    ) -> Result<(), Stop> {
        if self.made == 0 {
            search.vary.forget_dictionary();
        }
        for _ in 0..TESTS_IN_A_STEP {
            let at = self.made.checked_rem(self.entries.len()).ok_or(Stop)?;
            self.made += 1;
            let mut test = make(search, self.entries[at], at);
            search.evaluate(&mut test)?;
        }
        Ok(())
    }
}

impl Strategy for Random {
    fn step(&mut self, search: &mut Search) -> Result<(), Stop> {
        self.run(search, |search, function, _| {
            uniform_test(&mut search.vary, function, Coordinates::default())
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::strategy::tests::bench::{NEEDLE, tests_of};

    #[test]
    fn the_tests_are_uniform_and_owe_nothing_to_what_the_code_does() {
        let tests = tests_of(NEEDLE, "random", 4000);
        let other = "int f(int x, int y) { return x < -77 && y == 12345 ? 1 : x == 9; }";
        assert_eq!(tests[..3000], tests_of(other, "random", 4000)[..3000]);
        let mut cells = [0u32; 16];
        for test in &tests {
            cells[(8 + (test[0] >> 28)) as usize] += 1;
        }
        // The 99.9th percentile of chi-squared with 15 degrees of freedom.
        let due = tests.len() as f64 / 16.0;
        assert!(
            cells.iter().map(|&count| (f64::from(count) - due).powi(2) / due).sum::<f64>() < 37.7,
            "{cells:?}"
        );
    }
}
