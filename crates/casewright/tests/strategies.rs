//! `casewright gen --strategy`, as users run it.
#![cfg(feature = "gen")]

use std::process::{Command, Output};

use serde_json::Value;

fn generate(file: &str, strategy: &str) -> (Output, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_casewright"));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/classic"));
    // Enough for the prover to get its turn after the search's head start.
    let evals = if strategy == "Auto" { "2000000" } else { "50000" };
    command.args(["gen", file, "--goal", "branch", "--evals", evals, "--strategy", strategy, "-o"]);
    (command.arg(folder.path()).output().unwrap(), folder)
}

/// The statuses of the goals that the written tests do not cover.
fn uncovered(file: &str, strategy: &str) -> Vec<String> {
    let (output, folder) = generate(file, strategy);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value =
        serde_json::from_slice(&std::fs::read(folder.path().join("report.json")).unwrap()).unwrap();
    let statuses = report["goals"].as_array().unwrap().iter().map(|goal| goal["status"].as_str().unwrap());
    statuses.filter(|&status| status != "covered").map(String::from).collect()
}

#[test]
fn the_chosen_strategy_decides_what_the_suite_covers() {
    assert_eq!(uncovered("triangle.c", "random"), ["open"]);
    assert_eq!(uncovered("triangle.c", "ga:selection=roulette,crossover=uniform,encoding=binary"), [""; 0]);
    assert_eq!(uncovered("banker.c", "tabu"), [""; 0]);
    assert_eq!(uncovered("insertion_sort.c", "art"), [""; 0]);
}

#[test]
fn a_search_alone_proves_nothing() {
    assert_eq!(uncovered("swap.c", "avm"), ["open"]);
    assert_eq!(uncovered("swap.c", "Auto"), ["infeasible"]);
}

#[test]
fn a_mistyped_parameter_stops_the_run() {
    let (output, folder) = generate("swap.c", "tabu:tenur=5");
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("did you mean `tenure`?"));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
