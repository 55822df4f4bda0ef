//! `avm`: Korel's alternating variable method.
//!
//! One variable at a time is probed a step up and down. While a direction pays, the step doubles.
//! Floats step along their order, by units in the last place.

use casewright_model::{Leaf, Test};

use super::parameters::Parameters;
use super::parts::{Chase, Fitness, Member, Method};
use crate::Stop;

/// A step that changes nothing is made this many bits longer, since code often drops the low ones.
const PLATEAU_SHIFT: u32 = 10;

pub struct Avm {
    /// How many elements at the start of each buffer are variables.
    elements: usize,
    /// How many changes of other kinds are tried at a local optimum, before a restart.
    kicks: usize,
    scratch: Test,
}

pub struct Descent {
    current: Member,
    variables: Vec<Leaf>,
    next: usize,
    /// How many variables in a row have given nothing, and then how many kicks.
    idle: usize,
}

impl Avm {
    fn descent(&self, chase: &mut Chase, current: Member) -> Descent {
        let variables = chase.search.unit.leaves(&current.test, self.elements);
        Descent { current, next: chase.search.vary.rng.usize(..variables.len().max(1)), variables, idle: 0 }
    }

    /// Runs the test with the variable moved, and stays there if that is nearer. Gives nothing if
    /// the variable is at the end of its domain.
    fn shift(
        &mut self,
        chase: &mut Chase,
        current: &mut Member,
        variable: &mut Leaf,
        step: i128,
    ) -> Result<Option<Fitness>, Stop> {
        let unit = chase.search.unit;
        let domain = unit.domain_of(variable);
        let from = domain.number.rank(variable.raw & domain.number.mask());
        let to = from.saturating_add(step).clamp(domain.low, domain.high);
        if to == from || chase.has_arrived() {
            return Ok(None);
        }
        self.scratch.clone_from(&current.test);
        unit.set_leaf(&mut self.scratch, variable, domain.number.at_rank(to));
        let fitness = chase.trial(&mut self.scratch)?;
        if fitness.is_nearer_than(current.fitness) {
            std::mem::swap(&mut current.test, &mut self.scratch);
            (current.fitness, variable.raw) = (fitness, domain.number.at_rank(to));
        }
        Ok(Some(fitness))
    }

    /// The exploratory moves. Gives the step that paid.
    fn explore(
        &mut self,
        chase: &mut Chase,
        current: &mut Member,
        variable: &mut Leaf,
    ) -> Result<Option<i128>, Stop> {
        let (before, size) = (current.fitness, current.test.size());
        let bits = chase.search.unit.domain_of(variable).number.bits();
        for shift in (0..bits.min(126)).step_by(PLATEAU_SHIFT as usize) {
            let mut is_level = true;
            for step in [1 << shift, -1 << shift] {
                match self.shift(chase, current, variable, step)? {
                    Some(fitness) if fitness.is_nearer_than(before) => return Ok(Some(step)),
                    // Long steps in a length would only make slow tests.
                    Some(fitness) => {
                        is_level &= !before.is_nearer_than(fitness) && self.scratch.size() == size
                    }
                    None => {}
                }
            }
            if !is_level {
                break;
            }
        }
        Ok(None)
    }

    /// Moves one variable until neither direction pays. Says whether it moved.
    fn optimise(
        &mut self,
        chase: &mut Chase,
        current: &mut Member,
        variable: &mut Leaf,
    ) -> Result<bool, Stop> {
        let mut moved = false;
        while let Some(mut step) = self.explore(chase, current, variable)? {
            moved = true;
            let mut pays = |step: i128| {
                let before = current.fitness;
                Ok(self.shift(chase, current, variable, step)?.is_some_and(|new| new.is_nearer_than(before)))
            };
            // The pattern moves.
            step = step.saturating_mul(2);
            while pays(step)? {
                step = step.saturating_mul(2);
            }
            // The optimum is now bracketed, and halving finds it sooner than starting again from 1.
            while step.unsigned_abs() > 2 {
                step /= 2;
                _ = pays(step)? || pays(-step)?;
            }
            if chase.is_over() {
                break;
            }
        }
        Ok(moved)
    }

    /// What no number's step can do: other lengths, pointers and calls, and jumps over level ground.
    fn kick(&mut self, chase: &mut Chase, descent: &mut Descent) -> Result<(), Stop> {
        self.scratch.clone_from(&descent.current.test);
        chase.moves.reshape(chase.search, &mut self.scratch, &chase.best);
        let fitness = chase.trial(&mut self.scratch)?;
        descent.idle += 1;
        if fitness.is_nearer_than(descent.current.fitness) {
            chase.settle();
            *descent = self.descent(chase, Member { test: self.scratch.clone(), fitness });
        } else if fitness <= descent.current.fitness {
            // The variables are listed afresh before any is moved again.
            std::mem::swap(&mut descent.current.test, &mut self.scratch);
            descent.current.fitness = fitness;
        }
        Ok(())
    }

    fn advance(&mut self, chase: &mut Chase, descent: &mut Descent) -> Result<(), Stop> {
        let count = descent.variables.len();
        if descent.idle < count {
            let size = descent.current.test.size();
            let moved = self.optimise(chase, &mut descent.current, &mut descent.variables[descent.next])?;
            (descent.idle, descent.next) =
                (if moved { 0 } else { descent.idle + 1 }, (descent.next + 1) % count);
            if descent.current.test.size() != size {
                *descent = self.descent(chase, descent.current.clone());
            }
        } else if descent.idle < count + self.kicks * count.clamp(1, 16) {
            self.kick(chase, descent)?;
        } else {
            let mut test = chase.elsewhere();
            let fitness = chase.trial(&mut test)?;
            chase.settle();
            *descent = self.descent(chase, Member { test, fitness });
        }
        Ok(())
    }
}

impl Method for Avm {
    type State = Option<Descent>;

    fn read(parameters: &mut Parameters) -> Self {
        Self {
            elements: parameters.count("elements", 32, 1..=100_000),
            kicks: parameters.count("kicks", 6, 0..=100_000),
            scratch: Test::default(),
        }
    }

    fn turn(&mut self, chase: &mut Chase, state: &mut Option<Descent>) -> Result<(), Stop> {
        let descent = match state {
            Some(descent) => {
                chase.resume(&mut descent.current)?;
                descent
            }
            None => {
                let start = chase.adopt(chase.best.clone())?;
                state.insert(self.descent(chase, start))
            }
        };
        loop {
            self.advance(chase, descent)?;
            if chase.is_over() {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{call, chasing, numbers};

    /// The values that the first variable goes through on its way to the target.
    fn moves_toward(code: &str, expected: impl Fn(&[i128])) {
        chasing(code, "", |avm: &mut Avm, chase, runs| {
            let mut test = call(chase.search, &[0, 0]);
            let mut current = Member { fitness: chase.trial(&mut test).unwrap(), test };
            let mut variable = chase.search.unit.leaves(&current.test, 1).remove(0);
            runs.take();
            assert!(avm.optimise(chase, &mut current, &mut variable).unwrap() && chase.has_arrived());
            let tests: Vec<Vec<i128>> =
                runs.take().iter().map(|test| numbers(chase.search.unit, test)).collect();
            assert!(tests.iter().all(|test| test[1] == 0), "only one variable moves");
            expected(&tests.iter().map(|test| test[0]).collect::<Vec<_>>());
        });
    }

    #[test]
    fn moves_accelerate_so_that_a_far_integer_takes_few_tests() {
        moves_toward("int f(long x, long y) { if (x == -123456789012345) return y; return 0; }", |values| {
            assert_eq!(values[..6], [1, -1, -3, -7, -15, -31]);
            assert!(values.len() < 3 * 47, "{}", values.len());
        });
    }

    #[test]
    fn a_float_moves_by_units_in_the_last_place() {
        moves_toward("int f(double x, double y) { if (x == 0.1234567) return 1; return 0; }", |ranks| {
            assert_eq!(ranks[..3], [1, 3, 7]);
            assert_eq!(ranks.last(), Some(&i128::from(0.123_456_7_f64.to_bits())));
        });
    }
}
