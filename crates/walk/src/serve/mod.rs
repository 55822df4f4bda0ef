//! `gw online`: GraphWalker's REST and WebSocket services.

mod gate;
mod rest;
mod statistics;
mod websocket;

use std::io::{self, Write};
use std::net::TcpListener;
use std::time::Duration;

pub use gate::Gate;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::generate::Machine;
use crate::load::LoadOptions;
use crate::plan::Limits;
use crate::read::Document;
use crate::step::StepOptions;

/// A client waits while its tour is replanned, so less time goes into shortening it.
const PLANNING_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Protocol {
    Websocket,
    Restful,
}

pub struct Service {
    pub load: LoadOptions,
    pub steps: StepOptions,
    pub seed: Option<u64>,
    pub gate: Gate,
}

impl Service {
    /// Serves until the process is ended.
    pub fn run(&self, protocol: Protocol, host: &str, port: u16, models: Option<Document>) -> Result<()> {
        let listen = |name: &str| -> Result<TcpListener> {
            let failed = |error| Error::Input(format!("cannot listen on {host}:{port}: {error}"));
            let listener = TcpListener::bind((host, port)).map_err(failed)?;
            // AltWalker waits for the words "[HttpServer] Started".
            writeln!(io::stdout(), "[{name}] Started by casewright on {}", listener.local_addr()?)?;
            Ok(listener)
        };
        match protocol {
            Protocol::Restful => {
                let machine = models.map(|document| self.machine(document)).transpose()?;
                rest::serve(self, listen("HttpServer")?, machine)
            }
            Protocol::Websocket => {
                websocket::serve(self, &listen("WebSocketServer")?);
                Ok(())
            }
        }
    }

    fn machine(&self, document: Document) -> Result<Machine> {
        let seed = self.seed.or(document.seed).unwrap_or_else(|| fastrand::u64(..));
        Machine::online(
            self.load.link(document.models)?,
            Limits { seed, time: PLANNING_TIME, ..Limits::default() },
        )
    }
}

fn loaded(machine: &mut Option<Machine>) -> Result<&mut Machine> {
    machine.as_mut().ok_or_else(|| Error::Input("No model(s) are loaded.".into()))
}

/// The current model's variables as one object.
fn data(machine: &mut Machine) -> Result<Value> {
    let model = machine.current_model();
    Ok(machine.variables.of_model(model)?.into_iter().collect())
}
