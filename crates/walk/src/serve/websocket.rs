//! The WebSocket service: one machine, and one thread, for each connection.

use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};
use tungstenite::handshake::server::{Callback, ErrorResponse, Request, Response};
use tungstenite::http::StatusCode;

use super::{Gate, Service, data, loaded};
use crate::error::{Error, Result, refuse};
use crate::generate::Machine;
use crate::model::Model;
use crate::read;
use crate::write::convert;

/// Room for the script engine's own limit on recursion.
const STACK_BYTES: usize = 8 << 20;
/// As replies spell them.
const COMMANDS: [&str; 9] = [
    "mode",
    "start",
    "hasNext",
    "getNext",
    "getData",
    "setData",
    "getmodel",
    "convertGraphml",
    "updateallelements",
];

pub fn serve(service: &Service, listener: &TcpListener) {
    thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            // If no thread can be had, the connection closes and the others go on.
            let _ = thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || converse(service, stream));
        }
    });
}

impl Callback for &Gate {
    fn on_request(
        self,
        request: &Request,
        response: Response,
    ) -> std::result::Result<Response, ErrorResponse> {
        let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let Some(objection) = self.objection(header) else { return Ok(response) };
        let mut refusal = ErrorResponse::new(Some(objection));
        *refusal.status_mut() = StatusCode::FORBIDDEN;
        Err(refusal)
    }
}

/// Returns when the client has gone.
fn converse(service: &Service, stream: TcpStream) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut socket = tungstenite::accept_hdr(stream, &service.gate).ok()?;
    let mut connection = Connection { service, machine: None, models: Vec::new(), outbox: Vec::new() };
    loop {
        let message = socket.read().ok()?;
        if message.is_text() || message.is_binary() {
            connection.receive(&message.into_data());
        }
        for reply in connection.outbox.drain(..) {
            socket.write(reply.to_string().into()).ok()?;
        }
        socket.flush().ok()?;
    }
}

struct Connection<'a> {
    service: &'a Service,
    machine: Option<Machine>,
    models: Vec<Model>,
    outbox: Vec<Value>,
}

impl Connection<'_> {
    fn receive(&mut self, bytes: &[u8]) {
        let request = serde_json::from_slice::<Value>(bytes);
        let typed = request.as_ref().ok().and_then(|request| request["command"].as_str()).unwrap_or_default();
        let command = COMMANDS.into_iter().find(|known| known.eq_ignore_ascii_case(typed)).unwrap_or(typed);
        let outcome = match &request {
            Ok(request) => self.answer(command, request),
            Err(error) => Err(Error::Input(format!("the request is not JSON: {error}"))),
        };
        let success = outcome.is_ok();
        let mut reply = outcome.unwrap_or_else(|error| {
            self.outbox.push(json!({ "command": "issues", "issues": [error.to_string()] }));
            json!({ "message": error.to_string() })
        });
        (reply["command"], reply["success"]) = (command.into(), success.into());
        self.outbox.push(reply);
    }

    fn answer(&mut self, command: &str, request: &Value) -> Result<Value> {
        let text = |key: &str| match &request[key] {
            Value::Null => refuse!("{command} needs a field {key:?}"),
            Value::String(text) => Ok(text.clone()),
            other => Ok(other.to_string()),
        };
        Ok(match command {
            "mode" => json!({ "mode": "EDITOR", "version": crate::GRAPHWALKER_VERSION }),
            "start" => {
                let document = read::parse("request.json", &text("gw")?)?;
                let models = document.models.clone();
                (self.machine, self.models) = (Some(self.service.machine(document)?), models);
                json!({})
            }
            "hasNext" => json!({ "hasNext": loaded(&mut self.machine)?.has_next() }),
            "getNext" => self.next_step()?,
            "getData" => json!({ "data": data(loaded(&mut self.machine)?)? }),
            "setData" => loaded(&mut self.machine)?.set_data(&text("action")?).map(|()| json!({}))?,
            "getmodel" => {
                loaded(&mut self.machine).map(|_| json!({ "models": convert::json(&self.models) }))?
            }
            "convertGraphml" => {
                json!({ "models": convert::json(&read::parse("model.graphml", &text("graphml")?)?.models) })
            }
            "updateallelements" => {
                let machine = loaded(&mut self.machine)?;
                json!({ "elements": Value::from_iter((0..machine.graph.elements.len()).map(|e| visits(machine, e))) })
            }
            _ => refuse!("unknown command {command:?}; the commands are {}", COMMANDS.join(", ")),
        })
    }

    fn next_step(&mut self) -> Result<Value> {
        let machine = loaded(&mut self.machine)?;
        let index = machine.step()?;
        let mut notice = visits(machine, index);
        notice["command"] = "visitedElement".into();
        notice["totalCount"] = machine.progress.length.into();
        notice["stopConditionFulfillment"] = machine.fulfilment().into();
        notice["data"] = data(machine)?;
        self.outbox.push(notice);
        let (model, element) = (&machine.graph.models[machine.current_model()], &machine.graph[index]);
        Ok(
            json!({ "modelId": model.id, "modelName": model.name, "elementId": element.id, "name": element.name }),
        )
    }
}

fn visits(machine: &Machine, element: usize) -> Value {
    json!({
        "modelId": machine.graph.models[machine.graph.model_of(element)].id,
        "elementId": machine.graph[element].id,
        "visitedCount": machine.progress.visits[element],
    })
}
