//! One file, from source to written suite.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use casewright_emit::Written;
use casewright_files::STAMP;
use casewright_frontend::{Analysis, Options, Parsed, analyse};
use casewright_model::{Effort, Suite, Verdict};
use casewright_store::{Names, Stored, goal_keys};
use casewright_symbolic::Concolic;
use rayon::prelude::*;

use crate::compiled::Compiled;
use crate::covered::Elsewhere;
use crate::earlier::Earlier;
use crate::job::{Job, Work, set_aside_if_damaged};
use crate::record::{Recorder, history, settle_effort};
use crate::reports::{Reports, unreported_mark};
use crate::settings::{Budget, Plan, Settings};
use crate::sources::Source;
use crate::{campaign, terminal};

/// The work for a tree when no clock limits it, roughly in milliseconds.
const TREE_WORK: u32 = 10_000;

pub fn analysis(sources: &[&Source], options: &Options) -> Result<Analysis> {
    let parsed: Vec<Result<Arc<Parsed>>> = sources.par_iter().map(|source| source.parsed()).collect();
    let parsed = parsed.into_iter().collect::<Result<Vec<_>>>()?;
    analyse(&parsed.iter().map(|file| &**file).collect::<Vec<_>>(), options)
}

/// Writes the suite and prints its summary. Gives the time spent searching. Fails with
/// [`Changes`](crate::changes::Changes) if a stored test no longer holds.
pub fn run(job: &Job, work: Work, settings: &Settings, plan: &Plan, reports: &Reports) -> Result<Duration> {
    let (started, bar) = (Instant::now(), terminal::bar(job.path.display().to_string()));
    bar.set_message("compiling");
    let analysis = analysis(&job.sources, &settings.frontend)?;
    casewright_emit::check_folder(&analysis.unit, &settings.output)?;
    let compiled = Compiled::new(analysis, &settings.goals)?;
    let (unit, program) = (&*compiled.unit, &compiled.built.program);
    let prepared = casewright_emit::prepare(unit, program)?;
    let (names, goals, code) = (Names::of(unit), goal_keys(program), job.code(settings));

    let own = job.stored(settings)?;
    let shards = job.shards.iter().map(|path| Stored::read(path)).collect::<Result<Vec<_>>>()?;
    let mut stored = history(own.as_ref(), &shards, &code);
    let justifications = settings.justifications.reasons(&job.suite_name(settings)?, &goals);
    let mut earlier = Earlier::new(&compiled, &names, &goals);
    own.into_iter().try_for_each(|own| earlier.take_in(own, &code, false))?;
    let only_if_new = earlier.has_tests();
    shards.into_iter().try_for_each(|shard| earlier.take_in(shard, &code, only_if_new))?;
    if !earlier.changes.is_empty() && !settings.accept {
        return Err(earlier.changes.with_notes(&earlier.notes).into());
    }

    let mut elsewhere = Elsewhere::default();
    job.part.mark(program, &mut elsewhere);
    settings.covered.mark(program, &unit.files[0].path, &mut elsewhere);
    let (searches, mut start) = (work == Work::Search, earlier.start(work == Work::Search));
    let (seeds, seed_notes) =
        if searches { settings.corpus.tests(unit, program, &names) } else { Default::default() };
    start.seeds.extend(seeds);
    start.done.extend(elsewhere.goals.keys());
    start.exempt.extend(elsewhere.routines.iter().cloned());
    start.done.sort_unstable();
    start.done.dedup();
    let compile_seconds = started.elapsed().as_secs_f64();

    let mut suite =
        campaign::run(&compiled, &if searches { plan.clone() } else { plan.judging() }, start, &bar)?;
    earlier.restore(&mut suite, searches);
    for (goal, reason) in &elsewhere.goals {
        if let Verdict::Open { obstacle } = &mut suite.verdicts[goal.index()] {
            *obstacle = format!("no test was looked for, since {reason}");
        }
    }
    suite.effort.compile_seconds = compile_seconds;
    suite.justifications = elsewhere.goals.clone().into_iter().chain(justifications).collect();
    settle_effort(&mut stored, &mut suite.effort, Some(&settings.asked).filter(|_| searches));

    bar.set_message("replaying");
    let (recorder, folder) = (Recorder::before_replay(&names, &goals, &suite), &settings.output.folder);
    let beside = |suite: &Suite, written: &Written| {
        let changes = earlier.lost_in_replay(written);
        if !changes.is_empty() && !settings.accept {
            return Err(changes.into());
        }
        stored.name.clone_from(&written.name);
        (stored.recipe, stored.presentation) = (job.recipe(settings, folder)?, settings.presentation());
        stored.tests.clone_from(&earlier.dormant);
        recorder.record(program, suite, &elsewhere, &mut stored);
        let text = (casewright_store::path_in(&written.name), stored.text());
        if settings.fresh {
            set_aside_if_damaged(&folder.join(&text.0))?;
        }
        Ok(vec![(unreported_mark(&written.name), STAMP.into()), text])
    };
    let written =
        casewright_emit::write_prepared(prepared, unit, program, &mut suite, &settings.output, beside)?;
    reports.add(casewright_report::of_suite(unit, program, &suite, &written)?)?;
    bar.finish_and_clear();

    let accepted = Some(&earlier.changes).filter(|changes| !changes.is_empty());
    let mut text: String = accepted.iter().map(|changes| format!("accepted: {changes}\n")).collect();
    let notes = [&earlier.notes, &elsewhere.notes, &seed_notes].into_iter().flatten();
    text.extend(notes.map(|note| format!("note: {}\n", note.replace(char::is_control, " "))));
    terminal::print(&(text + &casewright_report::summary(unit, program, &suite, &written)));
    Ok(Duration::from_secs_f64(suite.effort.search_seconds))
}

/// The function's symbolic execution tree, as text.
pub fn tree(analysis: Analysis, name: &str, settings: &Settings, plan: &Plan) -> Result<String> {
    let Compiled { unit, built, .. } = Compiled::new(analysis, &settings.goals)?;
    let function = unit.entries().next().with_context(|| {
        let reason = unit.skipped.iter().find(|(skipped, _)| skipped == name);
        format!("`{name}` cannot be called: {}", reason.map_or("it has no entry", |(_, reason)| reason))
    })?;
    let effort = match plan.budget {
        Budget::Time(time) => {
            Effort { work: time.as_millis().try_into().unwrap_or(u32::MAX), time: Some(time) }
        }
        Budget::Executions(_) => Effort { work: TREE_WORK, time: None },
    };
    Ok(Concolic::new(&unit, &built.program, &built.ir)?.tree(function, effort))
}
