//! One file, compiled with its probes.

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::Result;
use casewright_frontend::Analysis;
use casewright_instrument::{Bitcode, Built, KEEP_NAMES, Mutated};
use casewright_model::{GoalKind, Unit};
use rayon::prelude::*;

pub struct Compiled {
    pub unit: Arc<Unit>,
    pub built: Built,
    bitcode: Arc<Vec<Bitcode>>,
    goals: Vec<GoalKind>,
}

impl Compiled {
    pub fn new(Analysis { unit, thunk }: Analysis, goals: &[GoalKind]) -> Result<Self> {
        let files = unit.files.par_iter().enumerate();
        let compiled = files.map(|(at, file)| {
            let mut file = file.clone();
            file.flags.extend((at == 0 && goals.contains(&GoalKind::AllUses)).then(|| KEEP_NAMES.into()));
            casewright_instrument::compile(&file, (at == 0).then_some(&thunk))
        });
        let bitcode: Vec<Bitcode> = compiled.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        let built = casewright_instrument::build(&unit, &bitcode, goals)?;
        Ok(Self { unit: Arc::new(unit), built, bitcode: Arc::new(bitcode), goals: goals.to_vec() })
    }

    pub fn wants(&self, kind: GoalKind) -> bool {
        self.goals.contains(&kind)
    }

    /// Starts compiling the mutants.
    pub fn mutate(&self) -> JoinHandle<Result<Mutated>> {
        let (unit, bitcode) = (self.unit.clone(), self.bitcode.clone());
        std::thread::spawn(move || casewright_instrument::mutated(&unit, &bitcode))
    }

    /// Starts making a faster object. Nobody need wait for it.
    pub fn optimise(&self) -> JoinHandle<Result<Vec<u8>>> {
        let (unit, bitcode, goals) = (self.unit.clone(), self.bitcode.clone(), self.goals.clone());
        std::thread::spawn(move || casewright_instrument::optimised(&unit, &bitcode, &goals))
    }
}
