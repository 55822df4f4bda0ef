//! `casewright sample`: prints inputs, runs a program on them, or measures methods.

mod args;
mod measure;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use args::Args;

use crate::domain::{Domain, spec};
use crate::inputs::{Inputs, Plan};
use crate::methods::LARGEST_SET;
use crate::table::{self, Format, Writer};
use crate::{Method, plots, run};

const MOST_PLOTTED: usize = 20_000;
/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

enum Stop {
    Refused(String),
    ClosedPipe,
}

impl From<String> for Stop {
    fn from(message: String) -> Self {
        Self::Refused(message)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Self::ClosedPipe
        } else {
            Self::Refused(error.to_string())
        }
    }
}

pub fn run(args: Args) -> ExitCode {
    match dispatch(&args) {
        Ok(status) => status,
        Err(Stop::ClosedPipe) => ExitCode::SUCCESS,
        Err(Stop::Refused(message)) => {
            let _ = writeln!(io::stderr(), "error: {message}");
            ExitCode::from(2)
        }
    }
}

fn dispatch(args: &Args) -> Result<ExitCode, Stop> {
    let recipes = args.recipes()?;
    // Before the work, which may take hours.
    args.plot.iter().try_for_each(|path| casewright_files::check_replaceable(path))?;
    let domain = match &args.spec {
        Some(path) => spec::parse(&path.display().to_string(), &casewright_files::read_text(path)?)?,
        None => Domain::cube(args.dim.unwrap_or(1)),
    };
    let (count, most) = (
        if args.evaluate { args.suite() } else { args.count.unwrap_or(0) },
        LARGEST_SET / domain.axes().max(1),
    );
    if let Some(recipe) = recipes.iter().find(|recipe| count > most && recipe.method.makes_a_set()) {
        return Err(format!(
            "{} holds all inputs in memory, and so at most {LARGEST_SET} values, which is {most} of these inputs; \
             lower -n, or use --method auto",
            recipe.method
        )
        .into());
    }
    if args.evaluate {
        return measure::evaluate(args, domain.axes(), &recipes).map(|()| ExitCode::SUCCESS);
    }
    let earlier = args.earlier.as_ref().map_or(Ok(Vec::new()), |path| table::read(path, &domain))?;
    let mut outside = earlier.iter().filter(|input| domain.encode(input).is_none());
    if let Some(first) = outside.next() {
        let (count, first) = (1 + outside.count(), domain.json(first));
        writeln!(
            io::stderr(),
            "note: passing over {count} earlier tests outside the domain, such as {first}"
        )?;
    }
    let plan =
        Plan { domain: Rc::new(domain), recipe: recipes[0], seed: args.seed, budget: args.count, earlier };
    match &args.run {
        Some(command) => run_program(args, plan, command),
        None => print_inputs(args, &plan).map(|()| ExitCode::SUCCESS),
    }
}

fn print_inputs(args: &Args, plan: &Plan) -> Result<(), Stop> {
    if plan.budget.is_none() && (args.plot.is_some() || !ends_with_its_reader()) {
        return Err(String::from("say how many inputs with -n; only a pipe gets an endless stream").into());
    }
    let mut inputs = Inputs::new(plan).without_history();
    let mut writer = Writer::new(io::stdout().lock(), &plan.domain, args.format.unwrap_or(Format::Csv));
    let mut plotted = Vec::new();
    for made in 0..plan.budget.unwrap_or(usize::MAX) {
        let input = match inputs.draw() {
            Ok(Some(input)) => input,
            Ok(None) => {
                writer.flush()?;
                writeln!(io::stderr(), "note: no new input is left after {made}")?;
                break;
            }
            Err(message) if made > 0 => return writer.flush().map_err(Stop::from).and(Err(message.into())),
            Err(message) => return Err(message.into()),
        };
        writer.row(input)?;
        if args.plot.is_some() && made < MOST_PLOTTED {
            plotted.push(input.to_vec());
        }
    }
    writer.flush()?;
    if let Some(text) = &writer.formula {
        let advice = "to open the table in one, use --format spreadsheet";
        writeln!(io::stderr(), "note: a spreadsheet would take {text:?} for a formula; {advice}")?;
    }
    if let Some(path) = &args.plot {
        plots::write(
            path,
            &plots::inputs(&plan.domain, plotted.iter().map(|input| (&input[..], false)), false),
        )?;
    }
    Ok(())
}

/// An endless stream would flood a terminal, and fill a disk.
fn ends_with_its_reader() -> bool {
    use std::os::fd::AsFd;
    let file = io::stdout().as_fd().try_clone_to_owned().map(std::fs::File::from);
    !io::stdout().is_terminal() && file.and_then(|file| file.metadata()).is_ok_and(|facts| !facts.is_file())
}

fn run_program(args: &Args, plan: Plan, command: &str) -> Result<ExitCode, Stop> {
    static STOP: AtomicBool = AtomicBool::new(false);
    if args.format.is_some_and(|format| format != Format::Jsonl) {
        return Err(
            String::from("--run reports as text, or with --format jsonl; each test is in the log").into()
        );
    }
    // A second signal gets out of a generator that is slow to notice the first.
    let on_signal = || {
        if STOP.swap(true, Ordering::Relaxed) {
            std::thread::sleep(std::time::Duration::from_millis(200));
            std::process::exit(INTERRUPTED.into());
        }
    };
    ctrlc::set_handler(on_signal).map_err(|error| error.to_string())?;
    let settings = run::Settings {
        command: command.into(),
        channel: args.input,
        jobs: args.jobs,
        timeout: args.timeout,
        time: args.time,
        probes: args.probes,
        adapt: args.adapt || plan.recipe.method == Method::Auto,
        log: args.log.clone(),
        resume: !args.fresh,
    };
    let domain = plan.domain.clone();
    let report = run::run(plan, &settings, &STOP)?;
    let text = if args.format.is_some() { report.json(&domain) } else { report.text(&domain) };
    // A closed pipe must not turn a failed check into a success.
    if let Err(Stop::Refused(message)) = io::stdout().write_all(text.as_bytes()).map_err(Stop::from) {
        return Err(message.into());
    }
    if let Some(path) = &args.plot {
        plots::write(path, &plots::inputs(&domain, report.results(), true))?;
    }
    Ok(ExitCode::from(if report.interrupted {
        INTERRUPTED
    } else {
        u8::from(args.check && report.found_a_failure())
    }))
}
