//! One file, from source to written suite.

use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use casewright_frontend::{Analysis, Parsed, analyse};
use casewright_instrument::{Bitcode, Built};
use casewright_model::{Effort, GoalKind, Start, Unit};
use casewright_symbolic::Concolic;
use rayon::prelude::*;

use crate::settings::{Budget, Settings};
use crate::{campaign, terminal};

pub struct Compiled {
    pub unit: Arc<Unit>,
    pub built: Built,
    bitcode: Arc<Vec<Bitcode>>,
    goals: Vec<GoalKind>,
}

impl Compiled {
    pub fn new(Analysis { unit, thunk }: Analysis, goals: &[GoalKind]) -> Result<Self> {
        let files = unit.files.par_iter().enumerate();
        let compiled =
            files.map(|(at, file)| casewright_instrument::compile(file, (at == 0).then_some(&thunk)));
        let bitcode: Vec<Bitcode> = compiled.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        let built = casewright_instrument::build(&unit, &bitcode, goals)?;
        Ok(Self { unit: Arc::new(unit), built, bitcode: Arc::new(bitcode), goals: goals.to_vec() })
    }

    /// Starts making a faster object. Nobody need wait for it.
    pub fn optimise(&self) -> JoinHandle<Result<Vec<u8>>> {
        let (unit, bitcode, goals) = (self.unit.clone(), self.bitcode.clone(), self.goals.clone());
        std::thread::spawn(move || casewright_instrument::optimised(&unit, &bitcode, &goals))
    }
}

/// Writes the suite and prints its summary. Gives the time spent searching.
pub fn run(files: &[&Parsed], path: &Path, settings: &Settings) -> Result<Duration> {
    let (started, bar) = (Instant::now(), terminal::bar(path.display().to_string()));
    bar.set_message("compiling");
    let analysis = analyse(files, &settings.frontend)?;
    casewright_emit::check_folder(&analysis.unit, &settings.output)?;
    let compiled = Compiled::new(analysis, &settings.goals)?;
    let (unit, program) = (&*compiled.unit, &compiled.built.program);
    let prepared = casewright_emit::prepare(unit, program)?;
    let compile_seconds = started.elapsed().as_secs_f64();

    let mut suite = campaign::run(&compiled, &settings.plan, Start::default(), &bar)?;
    suite.effort.compile_seconds = compile_seconds;

    bar.set_message("replaying");
    let written = casewright_emit::write_prepared(prepared, unit, program, &mut suite, &settings.output)?;
    casewright_report::write(unit, program, &suite, &written, &settings.output.folder)?;
    bar.finish_and_clear();
    terminal::print(&casewright_report::summary(unit, program, &suite, &written));
    Ok(Duration::from_secs_f64(suite.effort.search_seconds))
}

/// The function's symbolic execution tree, as text.
pub fn tree(files: &[&Parsed], name: &str, settings: &Settings) -> Result<String> {
    let Compiled { unit, built, .. } = Compiled::new(analyse(files, &settings.frontend)?, &settings.goals)?;
    let function = unit.entries().next().with_context(|| {
        let reason = unit.skipped.iter().find(|(skipped, _)| skipped == name);
        format!("`{name}` cannot be called: {}", reason.map_or("it has no entry", |(_, reason)| reason))
    })?;
    let effort = match settings.plan.budget {
        Budget::Time(time) => {
            Effort { work: time.as_millis().try_into().unwrap_or(u32::MAX), time: Some(time) }
        }
        Budget::Executions(_) => Effort { work: 10_000, time: None },
    };
    Ok(Concolic::new(&unit, &built.program, &built.ir)?.tree(function, effort))
}
