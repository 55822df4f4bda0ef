//! `casewright compare`, as users run it.
#![cfg(feature = "gen")]

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

const CLASSIC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/classic");

fn compare(arguments: &str, folder: &Path) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_casewright"));
    command
        .current_dir(CLASSIC)
        .args(["compare", "-o"])
        .arg(folder)
        .args(arguments.split(' '))
        .output()
        .unwrap()
}

fn errors(output: &Output) -> &str {
    std::str::from_utf8(&output.stderr).unwrap()
}

/// One column of a CSV file that has no quotes.
fn column(path: &Path, name: &str) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    let mut rows = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let at = rows.next().unwrap().iter().position(|heading| *heading == name).unwrap();
    rows.map(|row| row[at].to_owned()).collect()
}

#[test]
fn tabu_and_scatter_cover_the_triangle_and_random_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "triangle.c --strategy random --strategy tabu:dictionary=off --strategy scatter:dictionary=off --runs 5";
    let output = compare(arguments, folder.path());
    assert!(output.status.success(), "{}", errors(&output));
    assert!(String::from_utf8_lossy(&output.stdout).contains("success: 20 of 20 goals"));

    let (summary, runs) = (folder.path().join("summary.csv"), folder.path().join("runs.csv"));
    assert_eq!(column(&summary, "goals_met_median"), ["19", "20", "20"]);
    assert_eq!(column(&summary, "successes")[1..], ["5", "5"]);
    assert_eq!(column(&summary, "a12"), ["0.5", "1", "1"]);
    let efforts = column(&runs, "tests_to_success");
    let mut by_tabu: Vec<u32> = efforts[5..10].iter().map(|count| count.parse().unwrap()).collect();
    by_tabu.sort_unstable();
    assert_eq!(column(&summary, "tests_median")[..2], [String::new(), by_tabu[2].to_string()]);
    assert_eq!(column(&folder.path().join("curves.csv"), "tests").last(), efforts.last());

    let flow = fs::read_to_string(folder.path().join("flow.svg")).unwrap();
    assert!(
        flow.contains("a + b &lt;= c") && flow.contains(">T: random ") && !flow.contains("never covered")
    );
    let page = fs::read_to_string(folder.path().join("compare.html")).unwrap();
    assert!(page.contains("Coverage against tests generated") && page.contains("Coverage against time"));

    // The same seeds take the same tests, however many run at once.
    assert!(compare(&format!("{arguments} -j 2"), folder.path()).status.success());
    assert_eq!(column(&runs, "tests_to_success"), efforts);
}

#[test]
fn all_are_compared_by_default_and_an_infeasible_edge_is_marked() {
    let folder = tempfile::tempdir().unwrap();
    let output = compare("swap.c --runs 1 --evals 20000", folder.path());
    assert!(String::from_utf8_lossy(&output.stdout).contains("success: 3 of 4 goals"), "{}", errors(&output));
    let summary = folder.path().join("summary.csv");
    assert_eq!(column(&summary, "strategy")[..2], ["random", "auto"]);
    assert_eq!(column(&summary, "successes"), ["1"; 11]);
    let flow = fs::read_to_string(folder.path().join("flow.svg")).unwrap();
    assert_eq!((flow.matches("stroke-dasharray").count(), flow.matches("T: never covered").count()), (1, 1));
}

#[test]
fn the_graph_follows_the_source_through_negations_and_switches() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("a<b>.c");
    let code = "int f(unsigned char x) {\n int big = x / 256;\n if (!big)\n x++;\n switch (x) {\n case 1: return 5;\n case 300: return 6;\n }\n return 0;\n}\n";
    fs::write(&source, code).unwrap();
    let output = compare(
        &format!("{} --strategy ga:elites=1,patience=9 --runs 1 --evals 3000", source.display()),
        folder.path(),
    );
    assert!(output.status.success(), "{}", errors(&output));
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let flow = read("flow.svg");
    let after = |row: &str| flow.lines().skip_while(|line| !line.contains(row)).nth(1).unwrap().to_owned();
    assert!(after("3: !big").contains(">F: never covered<"), "{flow}");
    assert!(after("case 300").contains(">never covered<") && !after("case 1").contains("never"), "{flow}");
    assert!(read("runs.csv").contains("\n\"ga:elites=1,patience=9\",1,"));
    assert!(!read("compare.html").contains("<b>"));
}

#[test]
fn mistakes_are_explained_and_an_edited_file_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let plain = folder.path().join("plain.c");
    fs::write(&plain, "int twice(int x) { return 2 * x; }\n").unwrap();
    for (arguments, message) in [
        ("triangle.c --strategy anneel", "did you mean `anneal`?"),
        ("triangle.c --runs 0", "--runs"),
        ("triangle.c -f clasify", "classify"),
        ("triangle.c --goal mutants", "whatever the strategy"),
        ("absent.c", "absent.c"),
        (plain.to_str().unwrap(), "nothing to compare"),
    ] {
        let output = compare(arguments, folder.path());
        assert!(output.status.code() == Some(2) && errors(&output).contains(message), "{}", errors(&output));
    }
    fs::write(folder.path().join("runs.csv"), "mine").unwrap();
    assert!(errors(&compare("triangle.c", folder.path())).contains("left alone"));
    assert_eq!(fs::read_to_string(folder.path().join("runs.csv")).unwrap(), "mine");
    assert!(!folder.path().join("compare.html").exists());
}
