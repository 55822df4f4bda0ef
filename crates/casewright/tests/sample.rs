//! `casewright sample`, as a user runs it.
#![cfg(feature = "sample")]

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

struct Folder(tempfile::TempDir);

struct Ran {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    /// Holds `spec` as the file `s`.
    fn with(spec: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("s", spec);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn command(&self, options: &str, program: Option<&str>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_casewright"));
        command.current_dir(self.0.path()).arg("sample").args(options.split_whitespace());
        if let Some(script) = program {
            if self.read("p.sh") != script {
                self.write("p.sh", script);
            }
            command.args(["--run", "sh p.sh"]);
        }
        command
    }

    fn run(&self, options: &str, program: Option<&str>) -> Ran {
        let output = self.command(options, program).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    fn report(&self, options: &str, script: &str) -> Value {
        let ran = self.run(&format!("s --format jsonl {options}"), Some(script));
        assert_eq!((ran.status, ran.err.as_str()), (0, ""));
        serde_json::from_str(&ran.out).unwrap()
    }

    fn refusal(&self, options: &str, program: Option<&str>) -> String {
        let ran = self.run(options, program);
        assert_eq!((ran.status, ran.out.as_str()), (2, ""), "{options}");
        ran.err
    }
}

fn example(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/sample").join(name))
        .unwrap()
}

#[test]
fn every_method_prints_points_of_the_cube_that_the_seed_decides() {
    let folder = Folder::with("");
    for method in "auto random fscs rrt pss evolutionary sobol halton rbcvt rbcvt-fast".split(' ') {
        let print = |seed| folder.run(&format!("--dim 4 -n 70 --method {method} --seed {seed}"), None).out;
        let text = print(1);
        let values: Vec<f64> =
            text.lines().skip(1).flat_map(|row| row.split(',')).map(|x| x.parse().unwrap()).collect();
        assert!(text.starts_with("x1,x2,x3,x4\n") && values.len() == 280, "{method}");
        assert!(values.iter().all(|x| (0.0..=1.0).contains(x)), "{method}");
        assert!(text == print(1) && text != print(2), "{method}");
    }
}

#[test]
fn inputs_meet_the_constraints() {
    let ran = Folder::with(&example("request.spec")).run("s -n 300 --format jsonl", None);
    let rows: Vec<Value> = ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(rows.len(), 300);
    for row in &rows {
        assert!(row["retries"].as_f64().unwrap() * row["timeout"].as_f64().unwrap() < 60.0);
        assert!(row["weights"].as_array().unwrap().iter().map(Value::as_f64).is_sorted());
    }
    assert!(rows.iter().any(|row| row["id"].as_u64().unwrap() > 1 << 63));
}

#[test]
fn output_continues_from_a_file() {
    let folder = Folder::with(&example("request.spec"));
    folder.write("done.csv", &folder.run("s -n 20", None).out);
    let (more, whole) =
        (folder.run("s -n 10 --continue done.csv", None).out, folder.run("s -n 30", None).out);
    assert!(more.lines().skip(1).eq(whole.lines().skip(21)));
}

#[test]
fn unusable_input_is_refused_with_its_cause() {
    let folder = Folder::with("x: float 0..1\ny: float 0..1\nrequire x < 2\nrequire x == y");
    assert!(folder.refusal("s -n 5", None).contains("s:4: the constraints admit next to nothing"));
    folder.write("s", "\u{feff}x: int 0..9\r\ny: int 9..0\r\n");
    assert!(folder.refusal("s -n 5", None).contains("s:2: the range is empty"));
    assert!(folder.refusal("--dim 2 -n 5 --forget 9", None).contains("need --method fscs or rrt"));
    assert!(folder.refusal("--dim 2 --run ./absent", None).contains("cannot run `./absent`"));
}

#[test]
fn the_user_s_files_are_left_alone() {
    let folder = Folder::with("x: bool");
    assert!(folder.refusal("s -n 1 --plot s", None).contains("left alone"));
    assert!(folder.refusal("s --log s", Some("true")).contains("left alone"));
    assert_eq!(folder.read("s"), "x: bool");
}

#[test]
fn an_endless_stream_ends_quietly_with_its_reader() {
    let folder = Folder::with("");
    let mut child =
        folder.command("--dim 2", None).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().take(9000).count(), 9000);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn a_failure_is_found_shrunk_mapped_and_drawn() {
    let folder = Folder::with(&example("brake.spec"));
    let failure = &folder.report("--plot run.svg", &example("brake.sh"))["failure"];
    assert_eq!(failure["shrunk"], json!({"speed": 42.0, "load": 1250, "road": "wet"}));
    assert_eq!(failure["reproduce"], "sh p.sh 42.0 1250 wet");
    assert!(failure["output"].as_str().unwrap().contains("distance: -899.1"));
    let extents = &failure["region"]["extents"];
    assert_eq!((&extents["load"], &extents["road"]), (&json!({"low": 1250, "high": 1600}), &json!(["wet"])));
    assert!((extents["speed"]["high"].as_f64().unwrap() - 47.0).abs() < 0.01);
    assert!(folder.read("run.svg").contains(">failed<"));
    assert_eq!(folder.run("s --check --probes 0 --jobs 3", Some(&example("brake.sh"))).status, 1);
}

#[test]
fn values_arrive_untouched_by_every_channel() {
    let value = "$(touch made); * \"a\"";
    for (channel, script, expected) in [
        ("args", "printf %s \"$1\" > got", value.to_owned()),
        ("env", "printf %s \"$INPUT_v\" > got", value.to_owned()),
        ("stdin", "cat > got", format!("{}\n", json!({ "v": value }))),
    ] {
        let folder =
            Folder::with(&format!("v: choice '{value}', '{value} '\nrequire len(v) == {}", value.len()));
        let report = folder.report(&format!("--input {channel}"), script);
        assert_eq!((&report["tests"], &report["exhausted"]), (&json!(1), &json!(true)));
        assert_eq!(folder.read("got"), expected);
        assert!(!folder.0.path().join("made").exists());
    }
}

#[test]
fn hangs_crashes_and_flakes_are_told_apart() {
    let failure = |options, script| Folder::with("n: int 0..9").report(options, script)["failure"].take();
    assert_eq!(failure("--timeout 50ms --probes 0", "sleep 60 & wait")["outcome"], "timeout");
    assert_eq!(failure("--probes 0", "kill -TERM $$")["outcome"], "signal 15");
    assert_eq!(failure("", "test -e flag || { touch flag; exit 3; }")["repeats"], false);
}

#[test]
fn an_interrupted_run_resumes_and_a_finished_one_does_not() {
    let folder = Folder::with("x: float 0..1\ny: float 0..1");
    let script = "if [ -e got ] && [ $(wc -l < got) -eq 7 ] && [ ! -e flag ]; then echo . > flag; sleep 60; fi; echo $1,$2 >> got";
    let mut child = folder.command("s -n 20", Some(script)).stdout(Stdio::null()).spawn().unwrap();
    while folder.read("flag").is_empty() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));

    let report = folder.report("-n 20", script);
    assert_eq!((&report["resumed"], &report["tests"]), (&json!(7), &json!(20)));
    assert_eq!(format!("x,y\n{}", folder.read("got")), folder.run("s -n 20", None).out);
    assert_eq!(folder.report("-n 2", script)["resumed"], 0);
    let next = folder.run("s -n 1 --continue casewright-sample.jsonl", None).out;
    assert_eq!(next.lines().last(), folder.run("s -n 21", None).out.lines().last());
}

#[test]
fn evaluation_prints_measures_and_draws_them() {
    let folder = Folder::with("");
    let ran = folder
        .run("--dim 2 --evaluate --method random,auto --pattern block --format jsonl --plot e.svg", None);
    let rows: Vec<Value> = ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [random, auto] = [0, 1].map(|row| ["f_ratio", "p", "e"].map(|key| rows[row][key].as_f64().unwrap()));
    assert!((random[0] - 1.0).abs() < 0.05 && auto[0] < 0.6 && auto[1] > 0.8 && (auto[2] - 1.0).abs() < 0.05);
    assert!(folder.read("e.svg").contains("chance of a failure"));
}

#[test]
fn a_set_too_large_for_memory_is_refused() {
    for options in [
        "--dim 2 -n 10000001 --method rbcvt",
        "--dim 1 -n 20000001 --method evolutionary",
        "--dim 3 --evaluate --rate 1e-7 --method rbcvt-fast",
    ] {
        let ran = Folder::with("").run(options, None);
        assert!(ran.status == 2 && ran.err.contains("at most 20000000 values"), "{options}: {}", ran.err);
    }
}
