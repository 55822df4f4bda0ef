//! Running a suite with a real compiler before anyone else has to.

mod agreement;
mod coverage;
mod running;
mod workshop;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};

use anyhow::Result;
use casewright_model::{Case, GoalKind};

pub use self::coverage::Counts;
use self::running::Running;
use self::workshop::{Compiler, Workshop};
use crate::context::Context;
use crate::render::{Renderer, TestFile};

const TESTS: &str = "tests.c";
/// Each round of building removes what stopped the one before.
const MOST_ROUNDS: usize = 5;

/// The part of a replay that needs no tests, being compiled in the background.
pub struct Prepared {
    workshop: Arc<Workshop>,
    /// The next part that no thread has begun.
    next: Arc<AtomicUsize>,
    background: Option<JoinHandle<Result<()>>>,
}

fn compile_parts(workshop: &Workshop, next: &AtomicUsize) -> Result<()> {
    let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
    let mut indices = indices.take_while(|&index| index < workshop.files.len());
    indices.try_for_each(|index| workshop.compile_part(&workshop.clang, index, &Workshop::part(index)))
}

impl Prepared {
    pub(crate) fn start(context: &Context) -> Result<Self> {
        let (workshop, next) = (Arc::new(Workshop::new(context)?), Arc::new(AtomicUsize::new(0)));
        let shared = (workshop.clone(), next.clone());
        let background = thread::Builder::new().spawn(move || compile_parts(&shared.0, &shared.1))?;
        Ok(Self { workshop, next, background: Some(background) })
    }

    fn finish(&mut self) -> Result<()> {
        let own = compile_parts(&self.workshop, &self.next);
        self.background
            .take()
            .map_or(Ok(()), |thread| thread.join().expect("compiling does not panic"))
            .and(own)
    }
}

impl Drop for Prepared {
    /// Waits for the compiler, so that the scratch folder can be removed.
    fn drop(&mut self) {
        self.next.store(self.workshop.files.len(), Ordering::Relaxed);
        _ = self.finish();
    }
}

/// What a replay found. Cases are known by their index.
#[derive(Default)]
pub struct Replayed {
    /// With the cause.
    pub failed: BTreeMap<usize, String>,
    pub missing: BTreeSet<String>,
    pub counts: Counts,
    pub notes: Vec<String>,
}

/// A built suite, of some of the cases.
struct Build {
    cases: Vec<usize>,
    file: TestFile,
}

impl Build {
    /// The case at the line that a message of the form `tests.c:12: ...` names.
    fn case_at(&self, message: &str) -> Option<usize> {
        let line = message.strip_prefix(TESTS)?.strip_prefix(':')?.split(':').next()?.parse().ok()?;
        Some(self.cases[self.file.case_lines.iter().position(|lines| lines.contains(&line))?])
    }
}

pub fn replay(context: &Context, mut prepared: Prepared, cases: &[Case]) -> Result<Replayed> {
    let workshop = prepared.workshop.clone();
    let mut replayed = Replayed::default();
    let objects = agreement::Objects::new(context, &workshop, cases)?;
    thread::scope(|scope| {
        let compiling = objects.compile(scope);
        let build = build(context, &mut prepared, cases, &mut replayed)?;
        agreement::check(&objects, compiling, &mut replayed)?;
        let running = Running { workshop: &workshop, build: &build, cases };
        for round in 0.. {
            let (profiles, failed_before) = (format!("profiles_{round}"), replayed.failed.len());
            if !running.once(|_| true, Some(&profiles), &mut replayed)? {
                break;
            }
            if round == 0 {
                running.repeat_unsteady(&mut replayed)?;
            }
            // What a dropped test covered must not count, so the others run once more.
            if replayed.failed.len() == failed_before {
                replayed.counts = coverage::read(&workshop, "tests", &profiles)?;
                break;
            }
        }
        Ok(replayed)
    })
}

fn build(
    context: &Context,
    prepared: &mut Prepared,
    cases: &[Case],
    replayed: &mut Replayed,
) -> Result<Build> {
    let workshop = prepared.workshop.clone();
    let mut flags =
        vec!["-fprofile-instr-generate", "-fcoverage-mapping", "-ferror-limit=0", "-fno-caret-diagnostics"];
    flags.extend(
        context.program.goals.iter().any(|goal| goal.kind == GoalKind::Mcdc).then_some("-fcoverage-mcdc"),
    );
    let compiler = Compiler { flags, ..workshop.clang.clone() };
    for round in 1.. {
        let kept: Vec<usize> = (0..cases.len()).filter(|case| !replayed.failed.contains_key(case)).collect();
        let renderer = Renderer { context, home: &workshop.home, missing: &replayed.missing };
        let build = Build {
            file: renderer.suite(&kept.iter().map(|&case| &cases[case]).collect::<Vec<_>>())?,
            cases: kept,
        };
        std::fs::write(workshop.path(TESTS), &build.file.text)?;
        let known = replayed.failed.len() + replayed.missing.len();

        let mut step = workshop.compile_tests(&compiler, TESTS, "tests.o")?;
        for error in step.output.lines().filter(|line| line.contains(" error: ")) {
            let cause = error.split_once(" error: ").map_or(error, |(_, cause)| cause);
            replayed
                .failed
                .extend(build.case_at(error).map(|case| (case, format!("it does not compile: {cause}"))));
        }
        if step.succeeded {
            prepared.finish()?;
            let objects = ["tests.o".into()].into_iter().chain((0..workshop.files.len()).map(Workshop::part));
            step = workshop.link(&compiler, &objects.collect::<Vec<_>>(), "tests")?;
            replayed.missing.extend(step.output.lines().filter_map(missing_symbol));
        }
        if step.succeeded {
            return Ok(build);
        } else if round == MOST_ROUNDS || replayed.failed.len() + replayed.missing.len() == known {
            step.or_fail(&format!(
                "the tests of {} could not be built",
                context.unit.files[0].path.display()
            ))?;
        }
    }
    unreachable!("the last round fails or succeeds")
}

/// The symbol in a linker's complaint that one is undefined.
fn missing_symbol(line: &str) -> Option<String> {
    let (_, rest) =
        line.split_once("undefined reference to ").or_else(|| line.split_once("undefined symbol: "))?;
    let symbol = rest.trim_matches(['`', '\'']);
    symbol.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then(|| symbol.into())
}
