//! `casewright walk MODEL`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use casewright_files::{check_replaceable, counted, write_generated};
use clap::builder::RangedU64ValueParser;

use super::{Output, tell};
use crate::conformance::{Mealy, Method, Suite};
use crate::cover::{self, Criterion};
use crate::error::{Error, Result, refuse};
use crate::generate::Machine;
use crate::graph::Graph;
use crate::load::LoadOptions;
use crate::plan::Limits;
use crate::read;
use crate::script::{Program, Variables};
use crate::step::{Detail, Step, write_line};
use crate::write::{page, skeleton};

/// More gaps than this are counted, and listed only on the page.
const GAPS_NAMED: usize = 1000;
/// A generator may never end, and a page or skeleton needs the whole walk in memory.
const MAX_KEPT_STEPS: usize = 5_000_000;

#[derive(clap::Args)]
pub struct Options {
    /// GraphWalker JSON, yEd GraphML, Mermaid or DOT; several files are joined by their shared states
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// What the shortest tour must visit
    #[arg(long, value_name = "WHAT", default_value = "edges", ignore_case = true)]
    cover: Criterion,
    /// Walk every model by a GraphWalker generator instead, such as 'random(edge_coverage(100))'
    #[arg(long, conflicts_with_all = ["cover", "max_length", "fail_under"])]
    generator: Option<String>,
    /// Write a conformance suite for a Mealy machine in DOT instead
    #[arg(long, value_name = "METHOD", ignore_case = true)]
    #[arg(conflicts_with_all = ["cover", "generator", "max_length", "fail_under", "start_element", "page", "pytest", "c"])]
    conformance: Option<Method>,
    /// How many more states than the specification the implementation may have [default: 0]
    #[arg(long, value_name = "N", requires = "conformance")]
    extra_states: Option<usize>,
    /// The most edges in one test
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    max_length: Option<usize>,
    /// The most combinations of a vertex and variables to search
    #[arg(long, value_name = "N", default_value_t = Limits::default().max_states)]
    max_states: usize,
    /// How long to spend on shortening a tour that is not yet proved optimal
    #[arg(long, default_value = "3s", value_parser = casewright_files::parse_time)]
    time: Duration,
    /// Repeats a generator's random choices, or picks another tour
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Exit with status 1 if the tour covers less than this
    #[arg(long, value_name = "PERCENT", value_parser = casewright_files::parse_percentage)]
    fail_under: Option<f64>,
    #[command(flatten)]
    load: LoadOptions,
    /// Add variables, properties and actions to each step
    #[arg(long)]
    verbose: bool,
    /// Draw the model with its tour and coverage as an HTML page
    #[arg(long, value_name = "FILE")]
    page: Option<PathBuf>,
    /// Write the tour as a pytest skeleton
    #[arg(long, value_name = "FILE")]
    pytest: Option<PathBuf>,
    /// Write the tour as a C skeleton
    #[arg(long, value_name = "FILE")]
    c: Option<PathBuf>,
}

impl Options {
    pub fn run(&self, out: &mut Output) -> Result<ExitCode> {
        if let Some(method) = self.conformance {
            return self.conform(method, out);
        }
        self.files().try_for_each(|path| check_replaceable(path))?;
        let document = read::files(&self.models)?;
        let elements = document.models.iter().flat_map(|model| model.elements());
        for element in elements.filter(|element| self.load.blocked.blocked && element.is_blocked()) {
            super::tell(format!("{element} is blocked, and left out"));
        }
        let mut graph = self.load.link(document.models)?;
        let limits =
            Limits { max_length: self.max_length, max_states: self.max_states, time: self.time, seed: 0 };
        let Some(generator) = &self.generator else {
            return self.tour(&graph, Limits { seed: self.seed.unwrap_or_default(), ..limits }, out);
        };
        graph.models.iter_mut().for_each(|model| model.generator.clone_from(generator));
        let seed = self.seed.or(document.seed).unwrap_or_else(|| fastrand::u32(1..).into());
        self.generate(Machine::new(graph, Limits { seed, ..limits })?, seed, out)
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.page, &self.pytest, &self.c].into_iter().flatten()
    }

    fn detail(&self) -> Detail {
        if self.verbose { Detail::Verbose } else { Detail::Identity }
    }

    fn tour(&self, graph: &Graph, limits: Limits, out: &mut Output) -> Result<ExitCode> {
        let program = Program::checked(graph)?;
        let tour = cover::tour(graph, &program, self.cover, limits)?;
        let summary = tour.summary(graph);
        self.write_files(graph, &tour.tests, &summary, &tour.gaps)?;
        let mut print = |element, new_test, variables: &mut Variables| {
            let mut step = Step::new(graph, element, self.detail(), variables)?;
            step.new_test = new_test;
            write_line(out, &step)
        };
        if self.verbose {
            cover::replay(graph, &program, &tour.tests, print)?;
        } else {
            for (number, test) in tour.tests.iter().enumerate() {
                for (position, &element) in test.iter().enumerate() {
                    print(element, number > 0 && position == 0, &mut Variables::new(0))?;
                }
            }
        }
        out.flush()?;
        tour.warnings.iter().for_each(|warning| tell(format_args!("warning: in some states, {warning}")));
        tour.gaps
            .iter()
            .take(GAPS_NAMED)
            .for_each(|(what, why)| tell(format_args!("not covered: {what}: {why}")));
        if tour.gaps.len() > GAPS_NAMED {
            tell(format_args!("not covered: {} more", tour.gaps.len() - GAPS_NAMED));
        }
        tour.cutoff.iter().for_each(|cutoff| tell(format_args!("note: {cutoff}")));
        tell(summary);
        let total = (tour.covered + tour.gaps.len()) as f64;
        let falls_short =
            self.fail_under.is_some_and(|percent| 100.0 * (tour.covered as f64) < percent * total);
        Ok(ExitCode::from(u8::from(falls_short)))
    }

    fn generate(&self, mut machine: Machine, seed: u64, out: &mut Output) -> Result<ExitCode> {
        let (mut kept, mut stuck) = (Vec::new(), None);
        while machine.has_next() && stuck.is_none() {
            match machine.step() {
                Ok(element) => {
                    write_line(
                        out,
                        &Step::new(&machine.graph, element, self.detail(), &mut machine.variables)?,
                    )?;
                    kept.extend(self.files().next().map(|_| element));
                }
                Err(error @ Error::Stuck(_)) => stuck = Some(error),
                Err(error) => refuse!("{error} (with --seed {seed})"),
            }
            if kept.len() > MAX_KEPT_STEPS {
                refuse!("a walk of more than {MAX_KEPT_STEPS} elements is too long for a page or a skeleton");
            }
        }
        out.flush()?;
        let of_edges = machine.graph.elements.iter().zip(&machine.progress.visits).filter(|(e, _)| e.is_edge);
        let visits: Vec<u64> = of_edges.map(|(_, &visits)| visits).collect();
        let covered = visits.iter().filter(|&&count| count > 0).count();
        let steps = counted(visits.iter().sum::<u64>() as usize, "step");
        let summary = format!("{covered} of {} edges   {steps}   seed {seed}", visits.len());
        self.write_files(&machine.graph, &[kept], &summary, &[])?;
        tell(summary);
        stuck.map_or(Ok(ExitCode::SUCCESS), Err)
    }

    fn write_files(
        &self,
        graph: &Graph,
        tests: &[Vec<usize>],
        summary: &str,
        gaps: &[(String, String)],
    ) -> Result<()> {
        self.page
            .iter()
            .try_for_each(|path| write_generated(path, &page::page(graph, tests, summary, gaps)))?;
        self.pytest.iter().try_for_each(|path| write_generated(path, &skeleton::pytest(graph, tests)))?;
        Ok(self.c.iter().try_for_each(|path| write_generated(path, &skeleton::c(graph, tests)))?)
    }

    fn conform(&self, method: Method, out: &mut Output) -> Result<ExitCode> {
        #[derive(serde::Serialize)]
        struct Test<'a> {
            inputs: Vec<&'a str>,
            outputs: Vec<&'a str>,
        }
        let [path] = &self.models[..] else { refuse!("--conformance takes one machine") };
        let drawn = Mealy::from_dot(&path.display().to_string(), &read::text(path)?)?;
        let extra = self.extra_states.unwrap_or_default();
        let suite = Suite::new(&drawn, method, extra)?;
        let (machine, mut tests, mut steps) = (&suite.machine, 0, 0);
        for test in suite.tests() {
            let inputs = test.iter().map(|&input| machine.inputs[input].as_str()).collect();
            let outputs = machine.respond(&test).map(|output| machine.outputs[output].as_str()).collect();
            write_line(out, &Test { inputs, outputs })?;
            (tests, steps) = (tests + 1, steps + test.len());
        }
        out.flush()?;
        let states = machine.table.len();
        if states < drawn.table.len() {
            tell(format_args!(
                "the {} states behave like {states}; extra states count from there",
                drawn.table.len()
            ));
        }
        let (tests, steps, bound) =
            (counted(tests, "test"), counted(steps, "step"), counted(states + extra, "state"));
        tell(format_args!("{tests}   {steps}   complete for implementations of up to {bound}"));
        Ok(ExitCode::SUCCESS)
    }
}
