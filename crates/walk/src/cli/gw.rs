//! GraphWalker's command line. Clients take any text on standard error for a failure, so nothing
//! but errors goes there.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use super::{Output, tell, with_output};
use crate::error::{Result, refuse};
use crate::generate::Machine;
use crate::load::{Blocked, LoadOptions};
use crate::model::Model;
use crate::plan::Limits;
use crate::read::{self, Document};
use crate::serve::{Gate, Protocol, Service};
use crate::step::{StepOptions, write_line};
use crate::write::convert::{Format, convert};
use crate::write::template;
use crate::{GRAPHWALKER_VERSION, check};

/// GraphWalker's command line, served by casewright.
#[derive(Parser)]
#[command(name = "gw", arg_required_else_help = true)]
struct Cli {
    /// Accepted for compatibility; nothing is logged
    #[arg(short, long, value_name = "LEVEL", ignore_case = true)]
    #[arg(value_parser = ["OFF", "ERROR", "WARN", "INFO", "DEBUG", "TRACE", "ALL"])]
    debug: Option<String>,
    /// Print the version
    #[arg(short, long)]
    version: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a walk made by the models' generators
    Offline {
        #[command(flatten)]
        sources: Sources,
        #[command(flatten)]
        load: LoadOptions,
        #[command(flatten)]
        steps: StepOptions,
        /// Repeats the random choices; 0 is no seed
        #[arg(short = 'd', long, default_value_t = 0, allow_negative_numbers = true)]
        seed: i64,
    },
    /// Serve a walk step by step, over REST or WebSocket
    Online {
        #[command(flatten)]
        sources: Sources,
        #[command(flatten)]
        load: LoadOptions,
        #[command(flatten)]
        steps: StepOptions,
        /// The protocol to speak
        #[arg(short, long, default_value = "websocket", ignore_case = true)]
        service: Protocol,
        /// The port to listen on; 0 takes any free one
        #[arg(short, long, default_value_t = 8887)]
        port: u16,
        /// The address to listen on
        #[arg(long, default_value = "127.0.0.1")]
        host: String,
        /// Repeats the random choices
        #[arg(long)]
        seed: Option<u64>,
        #[command(flatten)]
        gate: Gate,
    },
    /// List what is wrong with the models
    Check {
        #[command(flatten)]
        sources: Sources,
        #[command(flatten)]
        blocked: Blocked,
    },
    /// List the names of vertices and edges
    Methods(Files),
    /// List the requirements
    Requirements(Files),
    /// Print a model in another format
    Convert {
        /// The model file
        #[arg(short, long, value_name = "FILE")]
        input: PathBuf,
        /// The format to print
        #[arg(short, long, default_value = "json", ignore_case = true)]
        format: Format,
        #[command(flatten)]
        blocked: Blocked,
    },
    /// Fill in a template for each name in a model
    Source {
        /// The model file and the template
        #[arg(short, long, num_args = 2, value_names = ["FILE", "TEMPLATE"], required = true)]
        input: Vec<PathBuf>,
        #[command(flatten)]
        blocked: Blocked,
    },
}

#[derive(clap::Args)]
pub struct Sources {
    /// A model file, and the generator for its first model
    #[arg(short, long, num_args = 2, value_names = ["FILE", "GENERATOR"])]
    model: Vec<String>,
    /// A JSON file whose models have their own generators
    #[arg(short, long, visible_alias = "gw3", value_name = "FILE", conflicts_with = "model")]
    gw: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Files {
    /// A model file
    #[arg(short, long, value_name = "FILE", num_args = 1.., required = true)]
    model: Vec<PathBuf>,
    #[command(flatten)]
    blocked: Blocked,
}

pub fn run_as_gw(words: Vec<OsString>) -> ExitCode {
    let cli = match Cli::try_parse_from(std::iter::once("gw".into()).chain(words)) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let outcome = with_output(|out| match cli.command {
        _ if cli.version => print(out, &format!("org.graphwalker version: {GRAPHWALKER_VERSION}\n")),
        Some(command) => command.run(out),
        None => print(out, &Cli::command().render_help().to_string()).map(|_| ExitCode::FAILURE),
    });
    outcome.unwrap_or_else(|error| {
        let words: Vec<String> =
            std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
        tell(format_args!("An error occurred when running command: {}\n{error}", words.join(" ")));
        ExitCode::from(2)
    })
}

fn print(out: &mut Output, text: &str) -> Result<ExitCode> {
    out.write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn lines(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items.into_iter().map(|item| format!("{}\n", item.as_ref())).collect()
}

fn names(models: &[Model]) -> BTreeSet<&str> {
    models.iter().flat_map(Model::elements).map(|e| e.name.as_str()).filter(|name| !name.is_empty()).collect()
}

impl Sources {
    fn are_given(&self) -> bool {
        self.gw.is_some() || !self.model.is_empty()
    }

    fn read(&self) -> Result<Document> {
        if !self.are_given() {
            refuse!("name a model with --model FILE GENERATOR or --gw FILE");
        }
        let mut all = read::files(self.gw.as_slice())?;
        for pair in self.model.chunks(2) {
            let mut document = read::file(Path::new(&pair[0]))?;
            // Later models keep their generators, if they have any.
            for (index, model) in document.models.iter_mut().enumerate() {
                if index == 0 || model.generator.trim().is_empty() {
                    model.generator.clone_from(&pair[1]);
                }
            }
            all.append(document);
        }
        Ok(all)
    }
}

impl Files {
    fn read(&self) -> Result<Vec<Model>> {
        Ok(self.blocked.filter(read::files(&self.model)?.models))
    }
}

impl Command {
    pub fn run(self, out: &mut Output) -> Result<ExitCode> {
        match self {
            Self::Offline { sources, load, steps, seed } => offline(&sources, &load, steps, seed, out),
            Self::Online { sources, load, steps, service, port, host, seed, gate } => {
                let models = sources.are_given().then(|| sources.read()).transpose()?;
                Service { load, steps, seed, gate }
                    .run(service, &host, port, models)
                    .map(|()| ExitCode::SUCCESS)
            }
            Self::Check { sources, blocked } => {
                match &check::issues(blocked.filter(sources.read()?.models))[..] {
                    [] => print(out, "No issues found with the model(s).\n"),
                    issues => print(out, &lines(issues)).map(|_| ExitCode::FAILURE),
                }
            }
            Self::Methods(files) => print(out, &lines(names(&files.read()?))),
            Self::Requirements(files) => {
                let models = files.read()?;
                let keys = models.iter().flat_map(Model::elements).flat_map(|element| &element.requirements);
                print(
                    out,
                    &lines(BTreeSet::from_iter(keys.map(|key| key.trim()).filter(|key| !key.is_empty()))),
                )
            }
            Self::Convert { input, format, blocked } => {
                print(out, &convert(&blocked.filter(read::file(&input)?.models), format))
            }
            Self::Source { input, blocked } => {
                let models = blocked.filter(read::file(&input[0])?.models);
                print(out, &template::fill(&read::text(&input[1])?, names(&models)))
            }
        }
    }
}

fn offline(
    sources: &Sources,
    load: &LoadOptions,
    steps: StepOptions,
    seed: i64,
    out: &mut Output,
) -> Result<ExitCode> {
    let document = sources.read()?;
    let given = Some(seed.cast_unsigned()).filter(|&seed| seed != 0);
    let seed = given.or(document.seed).unwrap_or_else(|| fastrand::u64(..));
    let mut machine = Machine::new(load.link(document.models)?, Limits { seed, ..Limits::default() })?;
    // As in GraphWalker, a step shows the variables after its actions with --gw and before them with --model.
    let acts_first = sources.gw.is_some();
    while machine.has_next() {
        let element = if acts_first { machine.step()? } else { machine.advance()? };
        write_line(out, &steps.step(&mut machine, element)?)?;
        if !acts_first {
            machine.act()?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
