//! How the guided strategies make, change and rank tests, whatever they then do with them.

use casewright_model::{FunctionId, Grade, LONG_FUEL, Test};

use super::weights::Weights;
use super::{Coordinates, Crossover, Encoding, Fitness, cross, uniform_test};
use crate::aim::Knob;
use crate::search::BASE_FUEL;
use crate::strategy::parameters::Parameters;
use crate::vary::Meaning;
use crate::{Outcome, Search, Stop};

/// Runs whose cost and size come to less than 2 to this power are all as cheap as each other.
const FREE_COST_BITS: u32 = 9;

pub struct Moves {
    /// Whether tests may draw on notable numbers, the code's strings and what it has compared.
    dictionary: bool,
    weighting: bool,
    /// Only where tests are sequences of calls.
    weights: Option<Weights>,
}

impl Moves {
    pub fn read(parameters: &mut Parameters) -> Self {
        let dictionary = parameters.switch("dictionary", true);
        Self { dictionary, weighting: parameters.switch("weighting", true), weights: None }
    }

    /// Must come before anything else.
    pub fn begin(&mut self, search: &mut Search) {
        let has_sequences = search.unit.functions.iter().any(|function| !function.affected_by.is_empty());
        self.weights = (self.weighting && has_sequences).then(|| Weights::new(search));
        if !self.dictionary {
            search.vary.forget_dictionary();
        }
    }

    /// A random test that ends in a call of the function.
    pub fn fresh(&self, search: &mut Search, function: FunctionId) -> Test {
        match self.dictionary {
            true => search.vary.new_test(function),
            false => uniform_test(&mut search.vary, function, Coordinates::default()),
        }
    }

    /// A random test that ends in a call of one of this test's functions, mostly the last.
    pub fn fresh_like(&self, search: &mut Search, test: &Test) -> Test {
        let last = &test.calls[test.calls.len() - 1];
        let any = search.vary.rng.choice(&test.calls).filter(|_| search.vary.one_in(4));
        let function = any.map(|call| call.function).filter(|&id| search.unit.functions[id].entry);
        self.fresh(search, function.unwrap_or(last.function))
    }

    /// Gives a few new tests for the function, as each search must start somewhere.
    pub fn sow(&mut self, search: &mut Search, function: FunctionId, count: usize) -> Result<(), Stop> {
        let end = search.cost() + 8 * BASE_FUEL;
        search.set_fuel(BASE_FUEL);
        for _ in 0..count {
            let mut test = self.fresh(search, function);
            search.evaluate(&mut test)?;
            if search.cost() > end {
                break;
            }
        }
        Ok(())
    }

    /// Suits the fuel and the dictionary to the test that was run last, as it will be varied next.
    pub fn settle(&self, search: &mut Search, outcome: Outcome) {
        if outcome.grade > Grade::Failing {
            // Ever slower tests are often ever nearer, so they get room only as the search grows older.
            let steps = search.trace().steps;
            search.set_fuel((BASE_FUEL + steps + (2 * steps).min(search.cost() / 512)).min(LONG_FUEL));
        }
        search.vary.learn(search.program, search.runner);
    }

    /// Makes the test into a neighbour of itself. `donor` may lend calls and values.
    #[inline]
    pub fn change(&self, search: &mut Search, test: &mut Test, donor: &Test) {
        let steps = if self.dictionary { search.vary.one_in(4) } else { !search.vary.one_in(8) };
        if !(steps && step(search, test, None)) {
            self.reshape(search, test, donor);
        }
    }

    /// A change of any kind: to a value, a length, a pointer or the calls.
    #[inline]
    pub fn reshape(&self, search: &mut Search, test: &mut Test, donor: &Test) {
        if self.dictionary {
            return search.vary.scramble(test, donor);
        }
        let fresh = self.fresh_like(search, test);
        cross(&mut search.vary, test, &fresh, Crossover::TwoPoint, Encoding::Typed);
    }

    /// Moves one number by exactly this much, up or down, or else makes some other change.
    pub fn step_by(&self, search: &mut Search, test: &mut Test, size: u64) {
        if !step(search, test, Some(size)) {
            self.reshape(search, test, &Test::default());
        }
    }

    /// Ranks the last run among those that came equally near. First, a sequence that aborts is
    /// worse the sooner it does; then a slow test is worse; then one on well-trodden edges.
    #[inline]
    pub fn flaw(&mut self, search: &Search, test: &Test, outcome: Outcome) -> u16 {
        let trace = search.trace();
        let aborted = if outcome.grade == Grade::Failing {
            let (made, calls) = (trace.calls_made.count_ones(), test.calls.len() as u32);
            32 + 31 * calls.saturating_sub(made) / calls
        } else {
            0
        };
        let slow = ((outcome.cost + outcome.size as u64) >> FREE_COST_BITS)
            .checked_ilog2()
            .map_or(0, |bits| bits + 1);
        let trodden = self.weights.as_mut().map_or(0, |weights| {
            weights.refresh(search);
            ((1.0 - weights.worth(&trace)) * 15.0) as u32
        });
        Fitness::flaw_of(aborted, slow, trodden)
    }
}

/// Moves one number along its order, by `size` or by a step of any magnitude. Says whether it found one.
fn step(search: &mut Search, test: &mut Test, size: Option<u64>) -> bool {
    let vary = &mut search.vary;
    let Some(knob) = Knob::pick(vary, test) else {
        return false;
    };
    let Some(raw) = knob.read(vary.unit, test) else {
        return false;
    };
    let reach = if knob.meaning == Meaning::Plain { knob.number.bits().min(120) } else { 7 };
    let size = match size {
        Some(size) if u128::from(size) >> reach == 0 => size.into(),
        _ => {
            // Small numbers mostly take small steps, however wide their type.
            let used = 130 - knob.number.rank(raw).unsigned_abs().leading_zeros();
            let bits = if vary.rng.bool() { reach } else { reach.min(used) };
            vary.log_uniform(bits - 1).max(1) as i128
        }
    };
    let moved = knob.moved(raw, if vary.rng.bool() { size } else { -size });
    knob.write(vary, test, moved);
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{call, within};

    #[test]
    fn a_sequence_that_aborts_is_ranked_by_how_far_it_got() {
        within(
            "#include <stdlib.h>\nstatic int sum; int add(int x) { if (x == 9) abort(); return sum ^= x; }",
            |search, _| {
                let mut moves = Moves::read(&mut Parameters::default());
                moves.begin(search);
                let flaws = [[1, 1, 1], [1, 1, 9], [1, 9, 1], [9, 1, 1]].map(|arguments| {
                    let calls = arguments.iter().flat_map(|&x| call(search, &[x]).calls).collect();
                    let mut test = Test { settings: Vec::new(), calls };
                    let outcome = search.evaluate(&mut test).unwrap();
                    moves.flaw(search, &test, outcome)
                });
                assert!(flaws.is_sorted_by(|better, worse| better < worse), "{flaws:?}");
            },
        );
    }
}
