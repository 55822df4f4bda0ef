//! Runs stored tests and findings on the code as it is now.

use std::time::Duration;

use anyhow::Result;
use casewright_executor::{Heard, Image, next_message};
use casewright_model::{Case, Ending, Fault, FaultKind, LONG_FUEL, PlaceId, Test, endless_loop};
use casewright_refine::{Bench, finish};
use serde::{Serialize, de::DeserializeOwned};

use crate::compiled::Compiled;

/// A test that keeps its worker silent for this long is stuck.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Recheck<'a> {
    compiled: &'a Compiled,
    image: Image,
}

impl<'a> Recheck<'a> {
    pub fn new(compiled: &'a Compiled) -> Result<Self> {
        Ok(Self { compiled, image: Image::from_object(&compiled.unit, &compiled.built.object)? })
    }

    /// For each test its case, or what it does instead of passing.
    pub fn cases(&self, tests: &[&Test]) -> Result<Vec<Result<Case, String>>> {
        let program = &self.compiled.built.program;
        let place = |id: PlaceId| {
            let place = &program.places[id];
            format!("{}:{}", program.files[place.file].file_name().unwrap_or_default().display(), place.line)
        };
        let outcomes = self.each(tests, |bench, test| {
            finish(bench, test, &[]).ok_or_else(|| bench.run(&mut Test::clone(test)))
        })?;
        let explained = outcomes.into_iter().map(|outcome| {
            outcome.ok_or("it ends the process")?.map_err(|ending| match ending {
                Ending::Fault(fault) => {
                    format!("{} at {}", casewright_emit::fault_words(fault.kind), place(fault.place))
                }
                Ending::OutOfFuel { place: at, .. } => format!("it runs on and on at {}", place(at)),
                Ending::Invalid => "it does what no test may do".into(),
                Ending::Passed => "its outcome depends on addresses or on uninitialised memory".into(),
            })
        });
        Ok(explained.collect())
    }

    /// For each test, where it shows a fault of its kind.
    pub fn faults(&self, tests: &[(FaultKind, Test)]) -> Result<Vec<Option<Fault>>> {
        let faults = self.each(tests, |bench, &(kind, ref test)| {
            if kind == FaultKind::EndlessLoop {
                return endless_loop(bench.runner, test, [LONG_FUEL / 2, LONG_FUEL])
                    .map(|place| Fault { kind, place });
            }
            bench.runner.set_fuel(LONG_FUEL);
            let fatal =
                if let (Ending::Fault(fault), _) = bench.runner.observe(test) { Some(fault) } else { None };
            let undefined = bench.runner.trace().undefined(bench.program).next();
            [undefined, fatal].into_iter().flatten().find(|fault| fault.kind == kind)
        })?;
        Ok(faults.into_iter().map(Option::flatten).collect())
    }

    /// Nothing for an item that was the death of its worker.
    fn each<T, R: Serialize + DeserializeOwned>(
        &self,
        items: &[T],
        work: impl Fn(&mut Bench, &T) -> R,
    ) -> Result<Vec<Option<R>>> {
        let (unit, program) = (&*self.compiled.unit, &self.compiled.built.program);
        let mut results = Vec::new();
        while results.len() < items.len() {
            let rest = &items[results.len()..];
            let mut worker = [self.image.spawn(unit, program, |machine, link| {
                let mut bench = Bench::new(unit, program, machine, Vec::new());
                _ = rest.iter().try_for_each(|item| link.send(&work(&mut bench, item)));
                // The last result must be read before the worker's end is.
                _ = link.recv::<()>();
            })?];
            for _ in rest {
                let Heard::Message(_, result) = next_message(&mut worker, PATIENCE) else {
                    results.push(None);
                    break;
                };
                results.push(Some(result));
            }
        }
        Ok(results)
    }
}
