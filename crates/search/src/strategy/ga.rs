//! `ga`: a genetic algorithm, with one population for each goal.

use super::parameters::Parameters;
use super::parts::{Chase, Member, Method, Population};
use crate::Stop;

pub struct Ga {
    population: Population,
    /// Generations without a gain, after which the population is replaced.
    patience: usize,
}

#[derive(Default)]
pub struct Deme {
    members: Vec<Member>,
    idle: usize,
}

impl Method for Ga {
    type State = Deme;

    fn read(parameters: &mut Parameters) -> Self {
        let population = Population::read(parameters, 24);
        Self { population, patience: parameters.count("patience", 5, 1..=1_000_000) }
    }

    fn turn(&mut self, chase: &mut Chase, Deme { members, idle }: &mut Deme) -> Result<(), Stop> {
        if let Some(best) = members.first_mut() {
            chase.resume(best)?;
        } else {
            members.push(chase.adopt(chase.best.clone())?);
        }
        loop {
            self.population.fill(chase, members)?;
            if chase.has_arrived() {
                return Ok(());
            }
            let before = members[0].fitness;
            self.population.advance(chase, members)?;
            *idle = if members[0].fitness.is_nearer_than(before) { 0 } else { *idle + 1 };
            if chase.is_over() {
                return Ok(());
            }
            if *idle >= self.patience {
                let visitor = chase.visitor();
                (*members, *idle) = (vec![chase.adopt(visitor)?], 0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::strategy::tests::bench::{HOPELESS, chasing};

    #[test]
    fn every_selection_crossover_and_encoding_improves_the_population_and_keeps_its_elite() {
        for (selection, crossover, encoding) in [
            ("roulette", "one-point", "typed"),
            ("tournament", "two-point", "binary"),
            ("stochastic-uniform", "uniform", "binary"),
            ("random", "uniform", "typed"),
        ] {
            let text =
                format!("selection={selection},crossover={crossover},encoding={encoding},population=40");
            chasing(HOPELESS, &text, |ga: &mut Ga, chase, _| {
                let mut members = Vec::new();
                ga.population.fill(chase, &mut members).unwrap();
                let at_first = members[20].fitness.distance;
                for _ in 0..60 {
                    let best = members[0].fitness;
                    ga.population.advance(chase, &mut members).unwrap();
                    assert!(members[0].fitness <= best && members.len() == 40);
                }
                let at_last = members[4].fitness.distance;
                assert!(at_last < at_first / 20, "{text}: from {at_first} to {at_last}");
            });
        }
    }
}
