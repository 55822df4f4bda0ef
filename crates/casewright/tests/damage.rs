//! A damaged file gives a result or an error that names it, and never a panic.
#![cfg(all(feature = "gen", feature = "combine"))]

mod desk;

use std::path::Path;

use desk::{Desk, finish};
use fastrand::Rng;

const PIECES: [&str; 16] =
    ["", "", "0", "-", "99999999999999999999", "\"", "\n", "é", "(", ")", "[", "]", ",", ":", "null", "1e9"];

fn damaged(text: &str, rng: &mut Rng) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for _ in 0..rng.usize(1..3) {
        let at = rng.usize(..letters.len());
        let end = (at + rng.usize(..4)).min(letters.len());
        letters.splice(at..end, rng.choice(PIECES).unwrap().chars());
    }
    letters.into_iter().collect()
}

#[test]
fn parameter_models() {
    let (desk, mut rng) = (Desk::with(&[]), Rng::with_seed(1));
    for name in ["build.pict", "upload.pict", "cluster.acts", "features.cnf", "oven.ctw"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/combine").join(name);
        let (whole, mut refused) = (std::fs::read_to_string(path).unwrap(), 0);
        for _ in 0..150 {
            let text = damaged(&whole, &mut rng);
            desk.write(name, &text);
            let (status, output) = finish(&mut desk.command(&format!("combine {name} -t 1 --time 10ms")));
            assert!(status == 0 || ((1..=6).contains(&status) && output.contains(name)), "{output}\n{text}");
            refused += usize::from(status != 0);
        }
        assert!(refused > 0, "{name}");
    }
}

#[test]
fn stored_suites() {
    let source = "struct span { const char *text; unsigned length; };
        int mean(const struct span *span, int count) { return span->length ? span->text[0] / count : 0; }";
    let (desk, mut rng) = (Desk::with(&[("a.c", source)]), Rng::with_seed(1));
    desk.exits(0, "gen a.c -o out --evals 3000 --goal branch");
    let whole = desk.read("out/suites/a.json");
    // Damage elsewhere would mostly stop at the JSON reader, and the values are what we decode.
    let (start, end) = (whole.find("\"findings\"").unwrap(), whole.find("\"unmet\"").unwrap());
    let values = start + whole[start..].find("\"calls\"").unwrap();
    let mut statuses = std::collections::BTreeSet::new();
    for _ in 0..120 {
        let text = [&whole[..values], &damaged(&whole[values..end], &mut rng), &whole[end..]].concat();
        desk.write("out/suites/a.json", &text);
        let (status, output) = finish(&mut desk.command("explain a-2-division-by-zero -o out"));
        assert!(status == 0 || (status == 2 && output.contains("casewright: ")), "{output}\n{text}");
        statuses.insert(status);
    }
    assert_eq!(statuses.len(), 2);
}
