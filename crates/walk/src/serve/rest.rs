//! The REST service: one machine for all clients.

use std::io::Read;
use std::net::TcpListener;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use tiny_http::{Header, Method, Request, Response, Server};

use super::statistics::statistics;
use super::{Service, data, loaded};
use crate::error::{Error, Result, refuse};
use crate::generate::Machine;
use crate::read::{self, MAX_BYTES};

pub fn serve(service: &Service, listener: TcpListener, mut machine: Option<Machine>) -> Result<()> {
    let server = Server::from_listener(listener, None).map_err(|error| Error::Input(error.to_string()))?;
    for mut request in server.incoming_requests() {
        let (status, outcome) = match service.gate.objection(|name| header(&request, name)) {
            Some(objection) => (403, Err(Error::Input(objection))),
            None => route(service, &mut machine, &mut request),
        };
        let result = if outcome.is_ok() { "ok" } else { "nok" };
        let mut body = outcome.unwrap_or_else(|error| json!({ "error": error.to_string() }));
        body["result"] = result.into();
        let mut headers = vec![("Content-Type", "text/plain;charset=UTF-8"), ("Server", "casewright")];
        if let Some(origin) = header(&request, "Origin").filter(|origin| service.gate.lists(origin)) {
            headers.push(("Access-Control-Allow-Origin", origin));
            headers.push(("Access-Control-Allow-Methods", "GET, POST, PUT"));
            headers.push(("Access-Control-Allow-Headers", "Content-Type"));
        }
        let mut response = Response::from_data(body.to_string()).with_status_code(status);
        for (name, value) in headers {
            Header::from_bytes(name, value).into_iter().for_each(|header| response.add_header(header));
        }
        // A client that has gone is no reason to stop serving the others.
        let _ = request.respond(response);
    }
    Ok(())
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

fn route(service: &Service, machine: &mut Option<Machine>, request: &mut Request) -> (u16, Result<Value>) {
    let url = request.url().to_owned();
    let path = url.strip_prefix("/graphwalker/").unwrap_or_default();
    let (command, argument) = path.split_once(['/', '?']).unwrap_or((path, ""));
    let method = match command {
        "load" => Method::Post,
        "hasNext" | "getNext" | "getData" | "getStatistics" => Method::Get,
        "setData" | "restart" | "fail" => Method::Put,
        _ => return (404, Err(Error::Input(format!("there is nothing at {url}")))),
    };
    if *request.method() == Method::Options {
        (200, Ok(json!({})))
    } else if *request.method() != method {
        (405, Err(Error::Input(format!("{command} takes a {method} request"))))
    } else if command == "load" {
        (200, load(service, request).map(|new| *machine = Some(new)).map(|()| json!({})))
    } else {
        let argument = percent_decode_str(argument).decode_utf8_lossy();
        (200, loaded(machine).and_then(|machine| answer(service, machine, command, &argument)))
    }
}

fn load(service: &Service, request: &mut Request) -> Result<Machine> {
    let mut text = String::new();
    if request.as_reader().take(MAX_BYTES + 1).read_to_string(&mut text)? as u64 > MAX_BYTES {
        refuse!("the model is larger than {} MB", MAX_BYTES >> 20);
    }
    service.machine(read::parse("request.json", &text)?)
}

fn answer(service: &Service, machine: &mut Machine, command: &str, argument: &str) -> Result<Value> {
    match command {
        "hasNext" => Ok(json!({ "hasNext": machine.has_next().to_string() })),
        "getNext" => {
            let element = machine.step()?;
            Ok(json!(service.steps.step(machine, element)?))
        }
        "getData" => Ok(json!({ "data": data(machine)? })),
        "setData" => machine.set_data(argument).map(|()| json!({})),
        "restart" => machine.restart().map(|()| json!({})),
        "fail" => {
            machine.fail();
            refuse!("the test failed: {argument}")
        }
        _ => Ok(statistics(machine)),
    }
}
