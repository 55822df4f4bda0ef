//! Runs the user's program on inputs until one fails, and then looks into that failure.

mod command;
mod log;
mod process;
mod region;
mod report;
mod shrink;

use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

pub use command::Channel;
use command::Template;
use log::{Log, Phase, Record};
pub use log::{is_log, logged_inputs};
use process::{Outcome, Verdict, execute};
use report::Failure;
pub use report::Report;

use crate::domain::{Domain, Input, Value, fingerprint};
use crate::inputs::{Inputs, Plan};

/// The size of the first batch over which costs are compared. Each later one doubles the total.
const FIRST_BATCH: usize = 16;
/// How many probes one that runs out of time counts for.
const TIMEOUT_PROBES: usize = 10;

pub struct Settings {
    pub command: String,
    pub channel: Channel,
    pub jobs: usize,
    pub timeout: Duration,
    pub time: Option<Duration>,
    /// The most runs for shrinking, and again for mapping.
    pub probes: usize,
    /// Whether a cheaper generator may take over.
    pub adapt: bool,
    pub log: PathBuf,
    pub resume: bool,
}

struct Session<'a> {
    settings: &'a Settings,
    domain: &'a Domain,
    template: Template,
    stop: &'a AtomicBool,
    log: Log,
    records: Vec<Record>,
    known: HashMap<u128, Outcome>,
    /// When the line of progress was last written; `None` off a terminal.
    shown: Option<Instant>,
}

/// Setting `stop` ends the run soon, and leaves it to be resumed.
pub fn run(mut plan: Plan, settings: &Settings, stop: &AtomicBool) -> Result<Report, String> {
    let domain = &*plan.domain.clone();
    let template = Template::new(&settings.command, settings.channel, domain)?;
    let (log, records) =
        Log::open(&settings.log, &settings.command, &key(&plan, settings), domain, settings.resume)
            .map_err(|error| error.to_string())?;
    let known = records.iter().map(|record| (fingerprint(&record.input), record.verdict.outcome)).collect();
    let shown = std::io::stderr().is_terminal().then(Instant::now);
    let mut session = Session { settings, domain, template, stop, log, records, known, shown };

    let resumed = session.searched().count();
    plan.earlier.extend(session.searched().map(|record| record.input.clone()));
    let left = plan.budget.map(|budget| budget.saturating_sub(resumed));
    plan.budget = left.filter(|_| !settings.adapt);
    let exhausted = session.first_failure().is_none() && session.search(&mut Inputs::new(&plan), left)?;
    let failure =
        session.first_failure().map(|(number, record)| session.investigate(number, record)).transpose()?;

    let interrupted = session.stopped();
    if !interrupted {
        session.log.finish().map_err(|error| error.to_string())?;
    }
    if session.shown.is_some() {
        eprint!("\r\x1b[K");
    }
    Ok(Report {
        records: session.records,
        resumed,
        exhausted,
        interrupted,
        failure,
        log: settings.log.clone(),
    })
}

/// Runs with equal keys give equal results, as far as we can tell.
fn key(plan: &Plan, settings: &Settings) -> String {
    let constraints: Vec<_> = plan.domain.constraints.iter().map(|constraint| &constraint.text).collect();
    let Settings { command, channel, timeout, .. } = settings;
    // A program or script that has been rebuilt since is another program.
    let files = shlex::split(command).into_iter().flatten().filter_map(|word| std::fs::metadata(word).ok());
    let program =
        files.filter(|file| file.is_file()).take(1).map(|file| file.modified().ok()).collect::<Vec<_>>();
    let all =
        (&plan.domain.parameters, constraints, plan.recipe, plan.seed, command, channel, timeout, program);
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(format!("{all:?}").as_bytes()))
}

impl Session<'_> {
    fn stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn searched(&self) -> impl Iterator<Item = &Record> {
        self.records.iter().filter(|record| record.phase == Phase::Search)
    }

    fn first_failure(&self) -> Option<(usize, Record)> {
        let mut numbered = (1..).zip(self.searched());
        numbered
            .find(|(_, record)| record.verdict.outcome != Outcome::Pass)
            .map(|(number, record)| (number, record.clone()))
    }

    fn note(&mut self, phase: Phase, input: Input, verdict: Verdict) -> Result<(), String> {
        self.log.test(self.domain, phase, &input, &verdict).map_err(|error| error.to_string())?;
        self.known.insert(fingerprint(&input), verdict.outcome);
        self.records.push(Record { phase, input, verdict });
        if let Some(shown) = self.shown.as_mut().filter(|shown| shown.elapsed() > Duration::from_millis(200))
        {
            *shown = Instant::now();
            eprint!("\r\x1b[K{phase:?}: {} runs", self.records.len());
        }
        Ok(())
    }

    /// Says whether the domain was used up. Tests under way at the end are left to finish.
    fn search(&mut self, inputs: &mut Inputs, budget: Option<usize>) -> Result<bool, String> {
        let &Settings { jobs, timeout, time, adapt, .. } = self.settings;
        let (started, stop) = (Instant::now(), self.stop);
        let (sender, results) = mpsc::channel();
        let (mut issued, mut running, mut costs) = (0, 0, Costs::default());
        // Set once no more tests are to be started.
        let mut end: Option<Result<bool, String>> = None;
        thread::scope(|scope| {
            loop {
                if self.stopped()
                    || Some(issued) == budget
                    || time.is_some_and(|time| started.elapsed() >= time)
                {
                    end.get_or_insert(Ok(false));
                }
                if end.is_none() && running < jobs {
                    if adapt
                        && costs.call_for_a_cheaper_generator(issued, jobs)
                        && let Some(recipe) = inputs.step_down()
                    {
                        end =
                            self.log.switched(&recipe.to_string()).err().map(|error| Err(error.to_string()));
                    }
                    let before = Instant::now();
                    match inputs.draw() {
                        Ok(Some(input)) => {
                            costs.making += before.elapsed();
                            let (command, input, sender) =
                                (self.template.command(self.domain, input), input.to_vec(), sender.clone());
                            scope.spawn(move || {
                                sender.send((input, command.and_then(|it| execute(it, timeout, stop))))
                            });
                            (issued, running) = (issued + 1, running + 1);
                        }
                        other => end = Some(other.map(|_| true)),
                    }
                    continue;
                }
                if running == 0 {
                    return end.unwrap_or(Ok(false));
                }
                running -= 1;
                match results.recv().expect("we hold a sender") {
                    (input, Ok(Some(verdict))) => {
                        costs.running += verdict.took;
                        costs.ran += 1;
                        if verdict.outcome != Outcome::Pass {
                            end = Some(Ok(false));
                        }
                        if let Err(error) = self.note(Phase::Search, input, verdict) {
                            end = Some(Err(error));
                        }
                    }
                    (_, Ok(None)) => {}
                    (_, Err(error)) => end = Some(Err(error.to_string())),
                }
            }
        })
    }

    /// `None` if we were stopped.
    fn try_once(&mut self, phase: Phase, input: &[Value]) -> Result<Option<Outcome>, String> {
        if self.stopped() {
            return Ok(None);
        }
        let command = self.template.command(self.domain, input);
        let verdict = command.and_then(|command| execute(command, self.settings.timeout, self.stop));
        let Some(verdict) = verdict.map_err(|error| error.to_string())? else { return Ok(None) };
        let outcome = verdict.outcome;
        self.note(phase, input.to_vec(), verdict).map(|()| Some(outcome))
    }

    /// Lets `work` ask whether inputs end in `wanted`, so that it does not drift to another fault.
    fn with_probes<T>(
        &mut self,
        phase: Phase,
        wanted: Outcome,
        work: impl FnOnce(region::Probe) -> T,
    ) -> Result<T, String> {
        let cost = |outcome| if outcome == Outcome::Timeout { TIMEOUT_PROBES } else { 1 };
        let earlier = self.records.iter().filter(|record| record.phase == phase);
        let mut spent: usize = earlier.map(|record| cost(record.verdict.outcome)).sum();
        let mut trouble = None;
        let result = work(&mut |input| {
            if self.domain.encode(input).is_none() || !self.domain.admits(input) {
                return Some(false);
            }
            if let Some(&outcome) = self.known.get(&fingerprint(input)) {
                return Some(outcome == wanted);
            }
            if spent >= self.settings.probes || trouble.is_some() {
                return None;
            }
            let outcome = self.try_once(phase, input).map_err(|error| trouble = Some(error)).ok()??;
            spent += cost(outcome);
            Some(outcome == wanted)
        });
        trouble.map_or(Ok(result), Err)
    }

    fn investigate(&mut self, number: usize, found: Record) -> Result<Failure, String> {
        let (domain, probes, outcome) = (self.domain, self.settings.probes, found.verdict.outcome);
        let repeats = if probes > 0 {
            self.try_once(Phase::Confirm, &found.input)?.map(|again| again == outcome)
        } else {
            None
        };
        let (mut simplest, mut region) = (found.input.clone(), None);
        if repeats == Some(true) {
            simplest = self.with_probes(Phase::Shrink, outcome, |probe| {
                shrink::shrink(domain, simplest, &mut |input| probe(input) == Some(true))
            })?;
            // From the input that was found: the shrunk one lies on the region's edge.
            let budget = if outcome == Outcome::Timeout { probes / 4 } else { probes };
            region = Some(self.with_probes(Phase::Map, outcome, |probe| {
                region::map(domain, &found.input, budget, probe)
            })?);
        }
        let shown = self.records.iter().find(|record| record.input == simplest).unwrap_or(&found);
        let (output, reproducer) =
            (shown.verdict.output.clone(), self.template.shell_line(domain, &simplest));
        Ok(Failure { number, outcome, input: found.input, repeats, simplest, output, reproducer, region })
    }
}

/// What making and running the tests of the present batch has cost.
#[derive(Default)]
struct Costs {
    making: Duration,
    running: Duration,
    ran: usize,
}

impl Costs {
    /// True only at the end of a batch in which a test took longer to make than to run.
    fn call_for_a_cheaper_generator(&mut self, issued: usize, jobs: usize) -> bool {
        if issued < FIRST_BATCH || !issued.is_power_of_two() {
            return false;
        }
        let made = if issued == FIRST_BATCH { issued } else { issued / 2 };
        let Self { making, running, ran } = std::mem::take(self);
        ran > 0 && making.div_f64(made as f64) > running.div_f64((ran * jobs) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generator_is_dropped_only_when_it_costs_more_than_the_tests() {
        let costs = |making| Costs {
            making: Duration::from_millis(making),
            running: Duration::from_millis(100),
            ran: 32,
        };
        assert!(costs(150).call_for_a_cheaper_generator(64, 1));
        assert!(!costs(150).call_for_a_cheaper_generator(65, 1));
        assert!(!costs(50).call_for_a_cheaper_generator(64, 1));
        assert!(costs(50).call_for_a_cheaper_generator(64, 4));
    }
}
