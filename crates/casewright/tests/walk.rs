//! `casewright walk`, as users run it.
#![cfg(all(feature = "walk", unix))]

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

fn walk(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_casewright"));
    command
        .arg("walk")
        .args(arguments)
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/walk"));
    command
}

fn lines(output: &Output) -> Vec<Value> {
    output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

fn errors(output: &Output) -> &str {
    std::str::from_utf8(&output.stderr).unwrap()
}

#[test]
fn each_criterion_has_its_tour() {
    for (criterion, summary) in [
        ("edges", "5 of 5 edges   1 test   7 steps   optimal\n"),
        ("vertices", "3 of 3 vertices   1 test   6 steps   optimal\n"),
        ("requirements", "2 of 2 requirements   1 test   6 steps   optimal\n"),
    ] {
        let output = walk(&["door.json", "--cover", criterion]).output().unwrap();
        assert_eq!((errors(&output), output.status.code()), (summary, Some(0)));
        let first =
            json!({ "modelName": "Door", "currentElementID": "locked", "currentElementName": "v_Locked" });
        assert_eq!(lines(&output)[0], first);
    }
}

#[test]
fn gaps_are_named_and_can_fail_the_run() {
    let pairs = ["door.json", "--cover", "edge-pairs"];
    let output = walk(&pairs).output().unwrap();
    assert!(
        errors(&output)
            .contains("edge e_Close (close) then edge e_OneTooMany (trip): the guard [failures == 3]")
    );
    assert!(output.status.success());
    assert_eq!(walk(&pairs).args(["--fail-under", "100"]).output().unwrap().status.code(), Some(1));
}

#[test]
fn a_second_test_is_marked_and_has_fresh_variables() {
    let steps = lines(&walk(&["order.mmd", "--verbose"]).output().unwrap());
    let restarts: Vec<&Value> = steps.iter().filter(|step| step["newTest"] == true).collect();
    assert_eq!(restarts.len(), 1);
    assert_eq!(restarts[0]["currentElementName"], "open shop");
    assert_eq!(restarts[0]["data"], json!([{ "items": "0" }]));
}

#[test]
fn a_misspelt_guard_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("door.json");
    fs::write(&model, include_str!("../../../examples/walk/door.json").replace("\"guard\"", "\"gaurd\""))
        .unwrap();
    let output = walk(&[model.to_str().unwrap()]).output().unwrap();
    assert!(!output.status.success() && errors(&output).contains("did you mean \"guard\"?"), "{output:?}");
}

#[test]
fn a_seed_repeats_a_random_walk() {
    let run =
        |seed| walk(&["door.json", "--generator", "random(length(99))", "--seed", seed]).output().unwrap();
    assert_eq!(run("1").stdout, run("1").stdout);
    assert_ne!(run("1").stdout, run("2").stdout);
}

#[test]
fn a_conformance_suite_has_inputs_and_expected_outputs() {
    let output = walk(&["coffee.dot", "--conformance", "hsi", "--extra-states", "1"]).output().unwrap();
    assert!(errors(&output).ends_with("complete for implementations of up to 4 states\n"));
    assert!(!output.stdout.is_empty());
    for test in lines(&output) {
        let mut coins = 0;
        for (input, output) in
            test["inputs"].as_array().unwrap().iter().zip(test["outputs"].as_array().unwrap())
        {
            let (expected, after) = match (input == "coin", coins) {
                (true, 2) => ("refund", 2),
                (true, _) => ("wait", coins + 1),
                (false, 2) => ("coffee", 0),
                (false, _) => ("nothing", coins),
            };
            assert_eq!(output, expected);
            coins = after;
        }
    }
}

#[test]
fn a_closed_pipe_ends_an_endless_walk_quietly() {
    let mut command = walk(&["door.json", "--generator", "random(never)"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((errors(&output), output.status.code()), ("", Some(0)));
}

#[test]
fn names_stay_text_in_the_page_and_the_skeletons_and_edits_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name).display().to_string();
    let name = "<script>\"\\ */ ??/ %s\né";
    let model =
        include_str!("../../../examples/walk/door.json").replace("\"v_Locked\"", &json!(name).to_string());
    fs::write(at("m.json"), model).unwrap();
    let mut command =
        walk(&[&at("m.json"), "--page", &at("p.html"), "--c", &at("t.c"), "--pytest", &at("t.py")]);
    assert!(command.output().unwrap().status.success());

    let page = fs::read_to_string(at("p.html")).unwrap();
    assert_eq!((page.matches("<script>").count(), page.matches("<g id=").count()), (1, 8));
    assert!(page.contains("e_WrongCode ×3"));

    let flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-o", &at("t"), &at("t.c")];
    assert!(Command::new("cc").args(flags).status().unwrap().success());
    let unwritten = Command::new(at("t")).output().unwrap();
    assert_eq!(
        (errors(&unwritten), unwritten.status.code()),
        (&*format!("to write: check {name}\n"), Some(1))
    );
    assert!(Command::new("python3").args(["-m", "py_compile", &at("t.py")]).status().unwrap().success());
    assert_eq!(fs::read_to_string(at("t.py")).unwrap().matches("    do_WrongCode(system)\n").count(), 3);

    let edited = fs::read_to_string(at("t.c")).unwrap() + "/* mine */\n";
    fs::write(at("t.c"), &edited).unwrap();
    assert_eq!(command.output().unwrap().status.code(), Some(2));
    assert_eq!(fs::read_to_string(at("t.c")).unwrap(), edited);
}

fn walk_model(name: &str, text: &str, options: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    walk(&[name]).args(options).current_dir(folder.path()).output().unwrap()
}

#[test]
fn a_search_that_is_cut_short_names_its_limit_and_is_not_optimal() {
    for (loops, limit) in [(1, "limit of --max-states"), (20, "limit of 6000 transitions")] {
        let loops = "a -> a [label=\"up / x = (x + 1) % 5000;\"];".repeat(loops);
        let model =
            format!("digraph {{ a [label=\"a INIT: x = 0;\"]; {loops} a -> b [label=\"z [x == 4000]\"]; }}");
        let output = walk_model("m.dot", &model, &["--max-states", "1000"]);
        let text = errors(&output);
        assert!(text.contains(limit) && text.ends_with("shortest for what it covers\n"), "{text}");
    }
}

#[test]
fn json_may_nest_a_hundred_deep() {
    for (depth, status) in [(100, 0), (101, 2)] {
        let nested = (4..depth).fold(json!("\"[{"), |inner, _| json!([inner]));
        let model =
            json!({ "startElementId": "a", "vertices": [{ "id": "a" }], "properties": { "x": nested } });
        let output = walk_model("m.json", &json!({ "models": [model] }).to_string(), &[]);
        assert_eq!(output.status.code(), Some(status), "{output:?}");
    }
}

#[test]
fn a_suite_too_large_for_any_method_needs_fewer_extra_states() {
    for method in ["w", "hsi"] {
        let output = walk(&["coffee.dot", "--conformance", method, "--extra-states", "60"]).output().unwrap();
        assert!(errors(&output).ends_with("prefixes; allow fewer extra states\n"), "{output:?}");
    }
}
