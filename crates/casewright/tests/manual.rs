//! The manual's examples run, and the pages that come from the command line cover every command.
#![cfg(all(feature = "gen", feature = "combine", feature = "walk", feature = "sample"))]

mod desk;

use std::path::Path;

use desk::Desk;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Runs the page's `sh` blocks, from the first that uses an example, in a copy of the examples.
fn follow(page: &str) {
    let text = std::fs::read_to_string(Path::new(REPOSITORY).join(page)).unwrap();
    let blocks = text.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
    let blocks: Vec<&str> = blocks.skip_while(|block| !block.contains("examples/")).collect();
    assert!(!blocks.is_empty(), "{page} has no example");
    let program = Path::new(env!("CARGO_BIN_EXE_casewright")).parent().unwrap().display();
    Desk::with(&[])
        .shell(&format!("PATH='{program}':$PATH; cp -r '{REPOSITORY}/examples' .\n{}", blocks.concat()));
}

#[test]
fn the_examples_run() {
    ["README.md", "docs/gen.md", "docs/proofs.md", "docs/reports.md"].into_iter().for_each(follow);
}

#[test]
fn every_command_has_a_manual_page_and_completions() {
    let desk = Desk::with(&[]);
    desk.exits(0, "manual man");
    let completions = desk.exits(0, "completions bash");
    for command in ["gen", "diff", "explain", "merge", "compare", "combine", "walk", "sample"] {
        assert!(desk.read(&format!("man/casewright-{command}.1")).contains(".SH OPTIONS"));
        assert!(completions.contains(&format!("casewright,{command})")));
    }
    desk.write("man/casewright.1", "mine");
    desk.exits(2, "manual man");
}

#[test]
fn the_pages_are_whole() {
    let desk = Desk::with(&[]);
    desk.exits(0, "manual man");
    let pages = desk.files("man");
    for (name, text) in &pages {
        assert!(text.contains(".SH \"EXIT STATUS\""), "{name}");
        for other in text.lines().filter_map(|line| line.strip_suffix("(1)")) {
            assert!(
                pages.contains_key(&format!("{}.1", other.replace('\\', ""))),
                "{name} refers to {other}"
            );
        }
    }
    assert!(pages.contains_key("casewright-walk-offline.1"));
    assert!(["/o:N", "strength"].iter().all(|flag| pages["casewright-combine.1"].contains(flag)));
    assert!(pages["casewright-gen.1"].contains(r"[\-\- <CFLAGS>...]"));
}

#[test]
fn completions_offer_values_and_report_a_full_disk() {
    let desk = Desk::with(&[]);
    let script = desk.exits(0, "completions bash");
    for offered in ["plain unity cmocka gtest", "auto symbolic random", "--strength"] {
        assert!(script.contains(offered), "{offered}");
    }
    let unlisted = desk.exits(2, "gen --strategy ga:selection=roulette --framework googletest missing.c");
    assert!(unlisted.contains("missing.c"), "{unlisted}");
    let full = std::fs::File::create("/dev/full").unwrap();
    assert_eq!(desk::finish(desk.command("completions bash").stdout(full)).0, 2);
}
