//! The program under the name `gw`: its commands, its services, and AltWalker as a client.
#![cfg(all(feature = "walk", unix))]

mod desk;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const DOOR: &str = include_str!("../../../examples/walk/door.json");
const SHORTEST: &str = "shortest_all_paths(edge_coverage(100))";

/// A folder with a link called `gw` and the model `door.json`.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_casewright"), project.0.path().join("gw")).unwrap();
        project.write("door.json", DOOR);
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.0.path().join(program));
        command.args(arguments).current_dir(self.0.path());
        command
    }

    /// Status, standard output and standard error.
    fn gw(&self, arguments: &[&str]) -> (i32, String, String) {
        outcome(&mut self.command("gw", arguments))
    }

    fn serve(&self, arguments: &[&str]) -> Server {
        let mut command = self.command("gw", &["online", "--port", "0"]);
        let mut child = command.args(arguments).stdout(Stdio::piped()).spawn().unwrap();
        let greeting = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let server = Server { child, address: greeting.rsplit(' ').next().unwrap().into() };
        assert!(server.address.starts_with("127.0.0.1:"), "{greeting}");
        server
    }
}

fn outcome(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

struct Server {
    child: Child,
    address: String,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Server {
    /// Sends a request and reads the head of the reply.
    fn open(&self, line: &str, headers: &str, body: &str) -> (u16, BufReader<TcpStream>) {
        let mut stream = BufReader::new(TcpStream::connect(&self.address).unwrap());
        let host =
            if headers.contains("Host:") { String::new() } else { format!("Host: {}\r\n", self.address) };
        let request =
            format!("{line} HTTP/1.1\r\n{headers}{host}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.get_mut().write_all(request.as_bytes()).unwrap();
        let head: Vec<String> =
            (&mut stream).lines().map(Result::unwrap).take_while(|l| !l.is_empty()).collect();
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), stream)
    }

    fn rest(&self, method: &str, path: &str, body: &str) -> Value {
        let (status, reply) =
            self.open(&format!("{method} /graphwalker/{path}"), "Connection: close\r\n", body);
        assert_eq!(status, 200);
        serde_json::from_reader(reply).unwrap()
    }

    fn websocket(&self, headers: &str) -> (u16, Socket) {
        let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
            Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
        let (status, stream) = self.open("GET /", &format!("{upgrade}{headers}"), "");
        (status, Socket(stream))
    }
}

struct Socket(BufReader<TcpStream>);

impl Socket {
    /// One text frame with a 16-bit length and a mask of zeros.
    fn ask(&mut self, request: Value) -> Value {
        let text = format!("{:126}", request.to_string());
        let [high, low] = u16::try_from(text.len()).unwrap().to_be_bytes();
        self.0
            .get_mut()
            .write_all(&[&[0x81, 0xfe, high, low, 0, 0, 0, 0], text.as_bytes()].concat())
            .unwrap();
        self.receive()
    }

    fn receive(&mut self) -> Value {
        let mut word = || {
            let mut bytes = [0; 2];
            self.0.read_exact(&mut bytes).unwrap();
            u16::from_be_bytes(bytes)
        };
        let length = Some(word() & 0x7f).filter(|&length| length < 126).unwrap_or_else(word);
        serde_json::from_reader((&mut self.0).take(length.into())).unwrap()
    }
}

#[test]
fn offline_prints_steps_as_graphwalker_does() {
    let project = Project::new();
    let step = |arguments: &[&str], line| -> Value {
        serde_json::from_str(project.gw(arguments).1.lines().nth(line).unwrap()).unwrap()
    };
    let to_wrong = "a_star(reached_edge(e_WrongCode))";
    assert_eq!(
        step(&["offline", "-m", "door.json", to_wrong], 0),
        json!({ "currentElementName": "v_Locked" })
    );
    let expected = json!({
        "modelName": "Door", "currentElementID": "wrong", "currentElementName": "e_WrongCode",
        "data": [{ "failures": "0" }], "properties": [], "actions": [{ "Action": "failures++;" }],
    });
    assert_eq!(step(&["-d", "off", "offline", "-m", "door.json", to_wrong, "-o", "-d", "3"], 1), expected);
    project.write("own.json", &DOOR.replace("random(edge_coverage(100))", to_wrong));
    assert_eq!(step(&["offline", "-g", "own.json", "-o"], 1)["data"], json!([{ "failures": "1" }]));
    let first = step(&["offline", "-g", "own.json", "-u", "-e", "v_Open"], 0);
    assert_eq!(
        (&first["currentElementName"], &first["numberOfUnvisitedElements"]),
        (&json!("v_Open"), &json!(7))
    );
}

#[test]
fn the_other_commands_and_their_statuses() {
    let project = Project::new();
    let ok = |text: &str| (0, text.to_owned(), String::new());
    assert_eq!(
        project.gw(&["check", "-m", "door.json", SHORTEST]),
        ok("No issues found with the model(s).\n")
    );
    assert_eq!(project.gw(&["requirements", "-m", "door.json"]), ok("ALARM\nENTRY\n"));
    project.write("m.mmd", "stateDiagram-v2\nB --> A : go\nA --> B : turn back<br>BLOCKED");
    assert_eq!(project.gw(&["methods", "-m", "m.mmd"]), ok("A\nB\ngo\n"));
    assert_eq!(project.gw(&["methods", "-m", "m.mmd", "--blocked", "False"]), ok("A\nB\ngo\nturn back\n"));
    project.write("t", "HEADER<{{[}}>HEADER{LABEL},FOOTER<{{]}}>FOOTER");
    assert_eq!(project.gw(&["source", "-i", "m.mmd", "t"]), ok("[A,B,go,]"));
    assert!(project.gw(&["convert", "-i", "m.mmd", "-f", "DOT"]).1.starts_with("digraph \"m\" {"));

    let (status, issues, _) = project.gw(&["check", "-m", "m.mmd", "random(edge_coverage(100))"]);
    assert!(status == 1 && issues.starts_with("m.mmd: model m: vertex A: it is a dead end"), "{issues}");
    assert_eq!(project.gw(&["offline", "--nonsense"]).0, 1);
    let (status, _, error) = project.gw(&["offline", "-g", "absent.json"]);
    assert_eq!(status, 2);
    assert!(
        error.starts_with("An error occurred when running command: offline -g absent.json\nabsent.json: ")
    );
}

#[test]
fn rest_serves_a_walk() {
    let server = Project::new().serve(&["--service", "RESTFUL"]);
    let (get, put) = (|path| server.rest("GET", path, ""), |path| server.rest("PUT", path, ""));
    assert_eq!(get("hasNext")["result"], "nok");
    let model = DOOR.replace("random(edge_coverage(100))", "a_star(reached_vertex(v_Alarm))");
    assert_eq!(server.rest("POST", "load", &model), json!({ "result": "ok" }));
    assert_eq!(get("hasNext"), json!({ "result": "ok", "hasNext": "true" }));
    assert_eq!(get("getNext"), json!({ "result": "ok", "currentElementName": "v_Locked" }));
    put("setData/failures%3D6/2;who=%22a+b%22");
    assert_eq!(get("getData")["data"], json!({ "failures": "3", "who": "a+b" }));
    assert_eq!(get("getNext")["currentElementName"], "e_OneTooMany");
    assert_eq!(get("getNext")["currentElementName"], "v_Alarm");
    assert_eq!(get("hasNext")["hasNext"], "false");
    assert_eq!(put("fail/broken")["result"], "nok");
    let statistics = get("getStatistics");
    assert_eq!(statistics["requirementsFailed"], json!([{ "modelName": "Door", "RequirementKey": "ALARM" }]));
    let counts =
        ["edgeCoverage", "vertexCoverage", "totalFailedNumberOfModels"].map(|key| statistics[key].clone());
    assert_eq!(counts, [20, 66, 1]);
    put("restart");
    assert_eq!(get("getData")["data"], json!({ "failures": "0", "who": "a+b" }));
    assert_eq!(get("getStatistics")["totalNotExecutedNumberOfModels"], 1);
}

#[test]
fn each_websocket_has_its_own_walk() {
    let server = Project::new().serve(&[]);
    let (mut first, mut second) = (server.websocket("").1, server.websocket("").1);
    let started =
        first.ask(json!({ "command": "START", "gw": serde_json::from_str::<Value>(DOOR).unwrap() }));
    assert_eq!(started, json!({ "command": "start", "success": true }));
    assert_eq!(first.ask(json!({ "command": "hasNext" }))["hasNext"], true);
    let notice = first.ask(json!({ "command": "getNext" }));
    assert_eq!((&notice["command"], &notice["visitedCount"]), (&json!("visitedElement"), &json!(1)));
    assert_eq!(first.receive()["name"], "v_Locked");
    first.ask(json!({ "command": "setData", "action": "failures = 2" }));
    assert_eq!(first.ask(json!({ "command": "getData" }))["data"], json!({ "failures": "2" }));
    assert_eq!(first.ask(json!({ "command": "updateAllElements" }))["elements"].as_array().unwrap().len(), 8);
    assert!(first.ask(json!({ "command": "getModel" }))["models"].as_str().unwrap().contains("e_Reset"));
    assert_eq!(second.ask(json!({ "command": "hasNext" }))["command"], "issues");
    assert_eq!(second.receive()["success"], false);
}

#[test]
fn other_web_origins_are_refused() {
    let project = Project::new();
    let allowing = |service| project.serve(&["-s", service, "--allow-origin", "http://editor.test"]);
    let (rest, websocket) = (allowing("restful"), allowing("websocket"));
    for (headers, is_let_in) in [
        ("Origin: http://page.test\r\n", false),
        ("Origin: null\r\n", false),
        ("Origin: http://127.0.0.1:1\r\n", false),
        ("Sec-Fetch-Site: cross-site\r\n", false),
        ("Host: page.test\r\nOrigin: http://page.test\r\n", false),
        ("Host: localhost:8887\r\nOrigin: http://localhost:8887\r\n", true),
        ("Origin: http://editor.test\r\n", true),
    ] {
        let statuses = (rest.open("POST /graphwalker/load", headers, DOOR).0, websocket.websocket(headers).0);
        assert_eq!(statuses, if is_let_in { (200, 101) } else { (403, 403) }, "{headers}");
    }
}

fn altwalker() -> PathBuf {
    // AltWalker's `check` prints in the colour "", which the newest click refuses.
    desk::python_tools("altwalker-0.4.0", &["altwalker==0.4.0", "click==8.1.8"]).join("altwalker")
}

/// The first wrong code counts as three, so the planned tour of 7 steps must become one of 5.
const STEPS: &str = "
class Door:
    def e_WrongCode(self, data):
        data['failures'] = 3

for name in 'v_Locked v_Open v_Alarm e_RightCode e_OneTooMany e_Close e_Reset'.split():
    setattr(Door, name, lambda self: None)
";

#[test]
fn altwalker_checks_and_walks_through_our_gw() {
    let (project, program) = (Project::new(), altwalker());
    project.write("tests/test.py", STEPS);
    // With only our link on the path there is no `java` for AltWalker's own jar to fall back on.
    let run = |arguments: &[&str]| {
        let mut command = project.command(&program, arguments);
        command.args(["-m", "door.json", SHORTEST]).env_clear().env("PATH", project.0.path());
        outcome(command.env("GIT_PYTHON_REFRESH", "quiet").env("PYTHONUTF8", "1"))
    };
    let succeed = |arguments: &[&str]| {
        let (status, stdout, stderr) = run(arguments);
        assert_eq!(status, 0, "{stdout}{stderr}");
        stdout
    };
    assert!(succeed(&["check"]).contains("No issues found with the model(s)"));
    let edges = |steps: &str| {
        let steps: Vec<Value> = serde_json::from_str(steps).unwrap();
        steps.iter().filter(|step| step["name"].as_str().unwrap().starts_with("e_")).count()
    };
    assert_eq!(edges(&succeed(&["offline"])), 7);

    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let report = succeed(&["online", "tests", "--gw-port", &port, "--report-path-file", "path.json"]);
    assert!(report.lines().any(|line| line.contains("Edge Coverage") && line.ends_with("100%")), "{report}");
    let read = |name: &str| fs::read_to_string(project.0.path().join(name)).unwrap();
    assert_eq!(edges(&read("path.json")), 5);
    assert!(read("graphwalker-service.log").contains("Started by casewright"));

    fs::remove_file(project.0.path().join("gw")).unwrap();
    assert_ne!(run(&["offline"]).0, 0, "without our gw nothing answers");
}
