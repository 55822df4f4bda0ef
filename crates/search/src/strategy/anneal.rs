//! `anneal`: simulated annealing, with one current test and one temperature for each goal.

use casewright_model::Test;
use fastrand::Rng;

use super::parameters::Parameters;
use super::parts::{Chase, Fitness, Member, Method};
use crate::Stop;

pub struct Anneal {
    /// In units of fitness: 1 is an approach level, and 1/65 a doubling of the distance.
    hottest: f64,
    cooling: f64,
    patience: usize,
    scratch: Test,
}

pub struct Run {
    current: Member,
    temperature: f64,
    /// The best fitness since the last heating, and the trials made since it was reached.
    record: Fitness,
    idle: usize,
}

/// Metropolis's rule.
fn accepts(rng: &mut Rng, current: Fitness, neighbour: Fitness, temperature: f64) -> bool {
    neighbour <= current || rng.f64_inclusive() < ((current.value() - neighbour.value()) / temperature).exp()
}

impl Anneal {
    fn heated(&self, current: Member) -> Run {
        Run { record: current.fitness, current, temperature: self.hottest, idle: 0 }
    }

    fn try_neighbour(&mut self, chase: &mut Chase, run: &mut Run, donor: &Test) -> Result<(), Stop> {
        self.scratch.clone_from(&run.current.test);
        chase.moves.change(chase.search, &mut self.scratch, donor);
        let fitness = chase.trial(&mut self.scratch)?;
        // Level ground would let the test grow without end.
        let is_bloated = fitness.bulk() > run.record.bulk() + 1 && !fitness.is_nearer_than(run.record);
        if !is_bloated && accepts(&mut chase.search.vary.rng, run.current.fitness, fitness, run.temperature) {
            std::mem::swap(&mut run.current.test, &mut self.scratch);
            run.current.fitness = fitness;
        }
        (run.temperature, run.idle) = (run.temperature * self.cooling, run.idle + 1);
        if fitness.is_nearer_than(run.record) {
            (run.record, run.idle) = (fitness, 0);
            chase.settle();
        } else if run.idle >= self.patience {
            // Heat alone seldom finds another way to the goal's site, so half the time a kept one is taken.
            if chase.search.vary.rng.bool() {
                run.current.test.clone_from(&chase.visitor());
                run.current.fitness = chase.start_from(&mut run.current.test)?;
            }
            (run.temperature, run.record, run.idle) = (self.hottest, run.current.fitness, 0);
        }
        Ok(())
    }
}

impl Method for Anneal {
    type State = Option<Run>;

    fn read(parameters: &mut Parameters) -> Self {
        Self {
            hottest: parameters.real("temperature", 0.01, 0.0..=100.0),
            cooling: parameters.real("cooling", 0.97, 0.0..=1.0),
            patience: parameters.count("patience", 150, 1..=1_000_000),
            scratch: Test::default(),
        }
    }

    fn turn(&mut self, chase: &mut Chase, state: &mut Option<Run>) -> Result<(), Stop> {
        let run = match state {
            Some(run) => {
                chase.resume(&mut run.current)?;
                run
            }
            None => state.insert(self.heated(chase.adopt(chase.best.clone())?)),
        };
        let donor = chase.visitor();
        loop {
            self.try_neighbour(chase, run, &donor)?;
            if chase.is_over() {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{HOPELESS, call, chasing};

    #[test]
    fn a_worse_neighbour_is_accepted_with_the_boltzmann_probability() {
        let (mut rng, better, worse) = (Rng::with_seed(1), Fitness::new(1, 0), Fitness::new(3, 0));
        for (temperature, odds) in [(0.0, 0.0), (1.0, 0.1353), (4.0, 0.6065)] {
            let accepted = (0..20_000).filter(|_| accepts(&mut rng, better, worse, temperature)).count();
            assert!((accepted as f64 / 20_000.0 - odds).abs() < 0.01, "{accepted} at {temperature}");
            assert!(accepts(&mut rng, worse, better, temperature));
        }
    }

    #[test]
    fn it_cools_and_is_heated_again_only_on_a_stall() {
        chasing(HOPELESS, "temperature=1,cooling=0.9,patience=50", |anneal: &mut Anneal, chase, _| {
            let start = call(chase.search, &[5, 5]);
            let mut run = anneal.heated(Member { test: start.clone(), fitness: Fitness::WORST });
            let (mut heatings, mut uphill) = (0, 0);
            for _ in 0..1000 {
                let (temperature, idle, fitness) = (run.temperature, run.idle, run.current.fitness);
                anneal.try_neighbour(chase, &mut run, &start).unwrap();
                if run.temperature == 1.0 {
                    assert_eq!(idle, 49);
                    heatings += 1;
                } else {
                    assert_eq!(run.temperature, temperature * 0.9);
                    uphill += usize::from(run.current.fitness > fitness);
                }
            }
            assert!(heatings >= 3 && uphill >= 20, "{heatings} {uphill}");
        });
    }
}
