//! `casewright combine` and `pict`, run as users run them.
#![cfg(feature = "combine")]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const PROGRAM: &str = env!("CARGO_BIN_EXE_casewright");
const DRINKS: &str = "Size: small, large\nMilk: none, oat\nCup: paper, china\n";
const NO_SMALL_OAT: &str = "IF [Size] = \"small\" THEN [Milk] = \"none\";\n";

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Run {
    fn rows(&self) -> Vec<Vec<&str>> {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out.lines().skip(1).map(|line| line.split('\t').collect()).collect()
    }
}

/// Runs in a fresh folder that holds the model as `m`, and the other files.
fn run_program(program: &Path, words: &str, model: &str, files: &[(&str, &str)]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("m", model)].iter().chain(files) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let output = Command::new(program).args(words.split_whitespace()).current_dir(&folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

fn combine_with(model: &str, words: &str, files: &[(&str, &str)]) -> Run {
    run_program(Path::new(PROGRAM), &format!("combine m {words}"), model, files)
}

fn combine(model: &str, words: &str) -> Run {
    combine_with(model, words, &[])
}

/// Every valid row, sorted, with its cells joined by blanks and the rows by commas.
fn valid_rows(model: &str, files: &[(&str, &str)]) -> String {
    let run = combine_with(model, "-t max", files);
    Vec::from_iter(run.rows().iter().map(|row| row.join(" ")).collect::<BTreeSet<_>>()).join(", ")
}

fn uniform(columns: usize, values: usize) -> String {
    let values = (0..values).map(|value| value.to_string()).collect::<Vec<_>>().join(",");
    (0..columns).map(|column| format!("p{column}: {values}\n")).collect()
}

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/combine").join(name)
}

#[test]
fn examples_give_repeatable_suites_that_verify_in_each_table_format() {
    for name in ["build.pict", "upload.pict", "cluster.acts", "oven.ctw", "features.cnf"] {
        let model = std::fs::read_to_string(example(name)).unwrap();
        let windows = format!("\u{feff}{}", model.replace('\n', "\r\n"));
        assert_eq!(combine(&model, "").rows(), combine(&windows, "").rows(), "{name}");
        for format in ["tsv", "csv", "markdown"] {
            let suite = combine(&model, &format!("--format {format}")).out;
            let check = combine_with(&model, "--verify s", &[("s", &suite)]);
            assert_eq!((check.status, check.err.as_str()), (0, ""), "{name} as {format}: {}", check.out);
        }
    }
}

#[test]
fn known_optima_are_reached_and_said_to_be() {
    for (columns, values, strength, size) in [(100, 2, 2, 10), (8, 7, 2, 49), (6, 4, 3, 64), (7, 2, 6, 64)] {
        let run = combine(&uniform(columns, values), &format!("-t {strength}"));
        assert_eq!(run.rows().len(), size);
        assert!(run.err.contains("proved optimal"));
    }
    let unproved = combine(&uniform(13, 3), "");
    assert_eq!((unproved.rows().len(), unproved.err.as_str()), (15, ""));
}

#[test]
fn each_format_means_the_right_rows() {
    let pict = "Not used: a.c, B.h\nIface: 1, 2.5, 1e1\nNOT [iface] = 1.0;\n\
                IF [Not used] LIKE \"?.C\" THEN [Iface] IN {10}\n# why\nELSE [Iface] < 3;";
    assert_eq!(valid_rows(pict, &[]), "B.h 2.5, a.c 1e1");
    let acts = "[Parameter]\na (int): -3, 4\nb (int): 0, 2\n[Constraint]\na / b = -1 || a % 3 + b = 1";
    assert_eq!(valid_rows(acts, &[]), "-3 2, 4 0");
    let ctwedge = "Model m /* x */ Parameters: a: Boolean; b: [0..4] step 2\nConstraints: # !a <=> b > 0 #";
    assert_eq!(valid_rows(ctwedge, &[]), "false 2, false 4, true 0");
    assert_eq!(valid_rows("2\n2\n2 3\n", &[("m.constraints", "2\n2\n- 0 + 4\n1\n- 2\n")]), "0 2, 1 1, 1 2");
    assert_eq!(valid_rows("p cnf 2 2\n-1\n2 0 1 2 0\n", &[]), "false true, true true");
}

#[test]
fn errors_have_picts_status_a_place_and_advice() {
    let constraint = |text: &str| format!("{DRINKS}\n{text}");
    let cases = [
        (constraint("[Sise] = \"small\";"), "", 5, "m:5: there is no parameter `Sise`; did you mean `Size`?"),
        (
            constraint("[Size]\n!= \"small\";"),
            "",
            5,
            "m:6: expected a comparison, IN or LIKE, found `!=`; write `<>`",
        ),
        (constraint("IF Size = small, large THEN"), "", 5, "m:5: expected a parameter in brackets"),
        (constraint("[Size] = 1;"), "", 5, "m:5: not all values of `Size` are numbers"),
        (
            constraint("[Size] = \"small\";\n[Cup] = \"paper\";\n[Size] = \"large\";"),
            "",
            5,
            "\"small\";\n  m:7:",
        ),
        (constraint(&"(".repeat(100_000)), "", 5, "200 deep"),
        (constraint("size: 1"), "", 4, "m:5: there is already a parameter"),
        (DRINKS.into(), "/o:4", 4, "more than the 3 parameters"),
        (DRINKS.into(), "/o:2 -t 2", 3, "/o:2"),
        (DRINKS.into(), "--tim 1s", 3, "--time"),
        (DRINKS.into(), "/e:absent", 6, "absent"),
        (uniform(100, 5), "-t 6", 1, "18625818750000 combinations"),
    ];
    for (model, words, status, message) in cases {
        let run = combine(&model, words);
        assert_eq!((run.status, run.out.as_str()), (status, ""), "{}", run.err);
        assert!(run.err.contains(message), "{}", run.err);
    }
}

#[cfg(unix)]
#[test]
fn under_the_name_pict_an_unknown_parameter_is_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let pict = folder.path().join("pict");
    std::os::unix::fs::symlink(PROGRAM, &pict).unwrap();
    let run = run_program(&pict, "m -O:3 /r:65537", &format!("{DRINKS}[Sise] = \"small\";"), &[]);
    assert_eq!(run.rows().len(), 8);
    assert!(run.err.contains("m:4: the constraint is skipped") && run.err.ends_with("Used seed: 1\n"));
    let usage = run_program(&pict, "", "", &[]);
    assert!(usage.status == 3 && usage.out.starts_with("Usage: pict"));
}

#[test]
fn values_that_are_not_as_different_as_they_look_get_a_warning() {
    assert!(
        combine("OS: Windows (10), Windows (11), Linux\nB: 1, 2\n", "")
            .err
            .contains("m:1: `OS` lists `Windows` twice")
    );
    assert!(
        combine("A: x, y\nPython: 3.1, 3.9, 3.10\n", "")
            .err
            .contains("m:2: `3.1` and `3.10` are the same number")
    );
}

#[test]
fn a_submodel_is_one_compound_parameter() {
    let model = |strength| format!("{DRINKS}Day: 1, 2, 3\n{{ Size, Milk, Cup }} @ {strength}");
    assert_eq!(combine(&model(3), "").rows().len(), 8 * 3);
    let few = combine(&model(1), "");
    assert_eq!(few.rows().iter().map(|row| row[..3].to_vec()).collect::<BTreeSet<_>>().len(), 2);
}

#[test]
fn seeds_read_the_same_however_they_were_saved() {
    let clean = combine_with(DRINKS, "/e:s", &[("s", "Cup\tSize\nchina\tlarge\npaper\t\n")]);
    assert_eq!((clean.rows()[0][0], clean.rows()[0][2], clean.rows()[1][2]), ("large", "china", "paper"));
    for saved in [
        "\u{feff}cup;SIZE\r\nChina;large\r\n;\r\npaper;\r\n",
        "Orders\n\n\"Cup\",Size\n\"china\", large\n\npaper",
    ] {
        assert_eq!(combine_with(DRINKS, "/e:s", &[("s", saved)]).out, clean.out);
    }
}

#[test]
fn extending_keeps_the_rows_and_mends_those_now_forbidden() {
    let old = "Size\tMilk\nlarge\toat\nsmall\toat\nlarge\toat\n";
    let run = combine_with(&format!("{DRINKS}{NO_SMALL_OAT}"), "--extend s", &[("s", old)]);
    let kept: Vec<_> = run.rows()[..3].iter().map(|row| row[..2].join(" ")).collect();
    assert_eq!(kept, ["large oat", "small none", "large oat"]);
    assert!(run.err.contains("s:3: the constraints make this row give up Milk=oat"));
}

#[test]
fn verifying_lists_invalid_rows_and_gaps() {
    let suite =
        "Size\tMilk\tCup\nsmall\tnone\tpaper\n\nsmall\toat\tchina\nlarge\tnone\tchina\nlarge\toat\tpaper\n";
    let run = combine_with(&format!("{DRINKS}{NO_SMALL_OAT}"), "--verify s", &[("s", suite)]);
    let expected = format!(
        "invalid: s:4: this row breaks:\n  m:4: {NO_SMALL_OAT}missing: Size=small, Cup=china\n\
         missing: Milk=oat, Cup=china\n4 rows, 1 invalid; 2 combinations missing at strength 2\n"
    );
    assert_eq!((run.status, run.out), (1, expected));
}

#[test]
fn explanations_name_only_the_constraints_at_fault() {
    let last = "IF [Size] = \"large\" THEN [Milk] <> \"oat\";\n";
    let model = format!("{DRINKS}{NO_SMALL_OAT}[Cup] = \"china\" OR [Size] = \"large\";\n{last}");
    let expected = format!("Milk=oat is impossible because of:\n  m:4: {NO_SMALL_OAT}  m:6: {last}");
    assert_eq!(combine(&model, "--explain").out, expected);
    assert_eq!(combine(&model, "--explain size=large Cup=paper").out, "Size=large, Cup=paper is possible\n");
}

#[test]
fn running_the_suggested_rows_leaves_the_real_fault_alone() {
    let model = uniform(8, 3);
    let judge = |run: Run| -> String {
        let verdict = |row: &[&str]| if row[2] == "1" && row[5] == "2" { "FAIL" } else { "pass" };
        run.rows().iter().map(|row| format!("{}\t{}\n", row.join("\t"), verdict(row))).collect()
    };
    let mut results = format!("p0\tp1\tp2\tp3\tp4\tp5\tp6\tp7\tResult\n{}", judge(combine(&model, "")));
    let first = combine_with(&model, "--locate r --format tsv", &[("r", &results)]);
    assert!(first.err.matches("suspect: ").count() > 1);
    results += &judge(first);
    let second = combine_with(&model, "--locate r", &[("r", &results)]).out;
    assert!(second.lines().nth(1).unwrap().starts_with("suspect: p2=1, p5=2 "), "{second}");
}

#[test]
fn values_stay_text_in_every_format() {
    let print = |words: &str| combine("Key: =1+2 \"a\" <b>\\\nN: -1", words).out;
    let json = |words: &str| serde_json::from_str::<serde_json::Value>(&print(words)).unwrap();
    let text = "=1+2 \"a\" <b>\\";
    assert_eq!(json("--format json")[0]["Key"], text);
    assert_eq!(json("--format github")["include"][0]["Key"], text);
    assert_eq!(json("/f:json")[0][0]["value"], text);
    assert_eq!(print("--format csv"), "Key,N\n\"'=1+2 \"\"a\"\" <b>\\\",-1\n");
    assert!(print("--format markdown").ends_with("| =1+2 \"a\" \\<b\\>\\\\ | -1 |\n"));
}

#[test]
fn the_first_rows_cover_the_most() {
    let run = combine(&(uniform(6, 2) + "Wide: a, b, c, d, e, f, g\n"), "");
    let mut seen = BTreeSet::new();
    let pairs: Vec<_> = (0..7).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
    let rows = run.rows();
    let gains =
        rows.iter().map(|row| pairs.iter().filter(|&&(a, b)| seen.insert((a, b, row[a], row[b]))).count());
    assert!(gains.collect::<Vec<_>>().is_sorted_by(|a, b| a >= b));
}

#[cfg(unix)]
#[test]
fn an_interrupted_search_prints_a_complete_suite() {
    use std::io::{BufRead, BufReader};
    let (model, file) = (uniform(20, 3), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, &model).unwrap();
    let mut command = Command::new(PROGRAM);
    command.arg("combine").arg(file.path()).args(["--time", "1h", "--jobs", "2", "/r:1"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The seed is shown once the handler is in place.
    BufReader::new(child.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap();
    let suite = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(combine_with(&model, "--verify s", &[("s", &suite)]).status, 0);
}
