//! `casewright diff`, run as users run it.
#![cfg(feature = "gen")]

mod desk;

use std::collections::BTreeMap;

use desk::Desk;

/// Two files from one in which `EITHER(old, new)` marks the changes.
fn versions(text: &str) -> Desk {
    let version = |which| format!("#define EITHER(old, new) {which}\n{text}");
    Desk::with(&[("old.c", &version("old")), ("new.c", &version("new"))])
}

/// Each function's verdict, with its test.
fn verdicts(output: &str) -> BTreeMap<&str, String> {
    let (mut verdicts, mut last) = (BTreeMap::<&str, String>::new(), "");
    for line in output.lines() {
        match line.split_once("  ") {
            Some(("", rest)) => verdicts.entry(last).or_default().extend(["\n", rest]),
            Some((name, verdict)) => {
                last = name;
                verdicts.insert(name, verdict.trim().into());
            }
            None => {}
        }
    }
    verdicts
}

#[test]
fn planted_differences_are_found_with_their_one_input() {
    let output = versions(include_str!("diff/planted.c")).exits(1, "diff old.c new.c --evals 100000");
    let verdicts = verdicts(&output);
    for (function, evidence) in [
        ("rare_branch", "+ CHECK_EQ(rare_branch(0xdeadbeef), 0);"),
        ("rare_hashed", "the result"),
        ("rare_boundary", "the result"),
        ("rare_without_branch", "the result"),
        ("rare_pair", "1000002"),
        ("rare_float", "rare_float(411.5)"),
        ("rare_in_buffer", "0xca, 0xfe, 0xf0, 0x0d"),
        ("rare_in_text", "\"op=7654321\""),
        ("rare_output", "written through `out`"),
        ("rare_global", "the global `last_code`"),
        ("rare_stub_call", "the calls of `set_output`"),
        ("rare_fault", "division by zero at new.c"),
        ("rare_sequence", "set_key("),
        ("null_check", "null_check(NULL)"),
        ("printed", "- CHECK_PRINTED(\"-1\\n\");"),
        ("leak", "leak(31337)"),
        ("endless", "endless loop at new.c"),
        ("overrun", "out-of-bounds read at new.c"),
    ] {
        let verdict = &verdicts[function];
        assert!(verdict.starts_with("differs") && verdict.contains(evidence), "{function}: {verdict}");
    }
    assert_eq!(verdicts["rare_sequence"].matches("set_key(").count(), 3);
    assert!(verdicts["set_key"].starts_with("no difference found"), "{output}");
}

#[test]
fn equivalent_rewrites_raise_nothing() {
    let output = versions(include_str!("diff/rewritten.c")).exits(0, "diff old.c new.c --evals 8000");
    let verdicts = verdicts(&output);
    assert_eq!(verdicts.len(), 21);
    for (function, verdict) in &verdicts {
        let expected = if function.starts_with("proved") { "proved the same" } else { "no difference found" };
        assert!(verdict.starts_with(expected) && !verdict.contains(" 0 tests"), "{function}: {verdict}");
    }
    assert!(verdicts["reassociated"].contains("signed overflow at new.c"), "{output}");
}

/// Search finds none of these, so only the proofs' own care keeps them from being called the same.
#[test]
fn what_no_test_can_show_is_not_proved() {
    let desk = versions(include_str!("diff/unprovable.c"));
    let (_, output) = desk::finish(&mut desk.command("diff old.c new.c --evals 1"));
    assert_eq!(verdicts(&output).len(), 15, "{output}");
    assert!(!output.contains("proved the same"), "{output}");
}

#[test]
fn interfaces_that_change_are_named() {
    let desk = Desk::with(&[
        (
            "old.c",
            "int gone(void) { return 1; }\nint grown(int a) { return a; }\nint wider(int a) { return a; }\n",
        ),
        (
            "new.c",
            "int grown(int a, int b) { return a + b; }\nlong wider(long a) { return a; }\nvoid fresh(void) {}\n",
        ),
    ]);
    let output = desk.exits(1, "diff old.c new.c --evals 500");
    let verdicts = verdicts(&output);
    assert_eq!((&*verdicts["gone"], &*verdicts["fresh"]), ("removed", "added"));
    assert_eq!(verdicts["grown"], "differs: it took (int) and now takes (int, int)");
    desk.exits(0, "diff old.c new.c --evals 500 -f wider");
    assert!(desk.exits(2, "diff old.c new.c -f widr").contains("did you mean `wider`"));
    assert!(desk.exits(2, "diff old.c missing.c").contains("missing.c"));
}

#[test]
fn a_revision_is_read_with_its_own_headers_and_both_suites_pass() {
    let desk = Desk::with(&[
        ("include/limit.h", "#define LIMIT 10\n"),
        (
            "src/a.c",
            "#include \"limit.h\"\nint over(int x) { return x > LIMIT; }\nconst char *file(void) { return __FILE__; }\n",
        ),
    ]);
    desk.shell(
        "git init -q . && git add . && git -c user.name=n -c user.email=n@example.org commit -qm first",
    );
    assert!(desk.exits(0, "diff src/a.c -- -Iinclude").contains("2 functions: 2 proved the same"));
    desk.edit("include/limit.h", "10", "11");
    let output = desk.exits(1, "diff src/a.c --rev HEAD --evals 5000 -o out -- -Iinclude");
    assert!(output.contains("- CHECK_EQ(over(11), 1);\n  + CHECK_EQ(over(11), 0);"), "{output}");
    assert!(desk.read("out/old/test_a.c").contains("CHECK_EQ(over(11), 1);"));
    desk.shell("make -C out/old test && make -C out/new test");
    assert_eq!(desk.shell("git status --short"), " M include/limit.h\n?? out/\n");
    assert!(desk.exits(2, "diff src/a.c --rev nowhere").contains("no revision `nowhere`"));
}

/// Each function is a random expression over two small numbers, against a random edit of it. Trying
/// every input tells which pairs differ.
#[test]
fn verdicts_on_random_edits_agree_with_trying_every_input() {
    const OPERATORS: [&str; 12] = ["+", "-", "*", "&", "|", "^", "<", "<=", "==", "&&", "||", "!="];
    const LEAVES: [&str; 9] = ["a", "b", "0u", "1u", "200u", "(a>>4)", "t[b&3]", "m[a&1]", "(a<b?a:b)"];
    let mut state = 7u64;
    let mut below = |count: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % count
    };
    let (mut text, mut checks) =
        (String::from("static const unsigned t[4] = {3, 0, 255, 1};\n"), String::new());
    for at in 0..40 {
        let mut word =
            |place: usize| if place.is_multiple_of(2) { LEAVES[below(9)] } else { OPERATORS[below(12)] };
        let mut words: Vec<String> = (0..9).map(|place| word(place).into()).collect();
        words[at % 9] = format!("EITHER({}, {})", words[at % 9], word(at % 9));
        let [first, second] = [&words[..3], &words[4..]].map(|part| part.join(" "));
        text += &format!(
            "unsigned f{at}(unsigned char x, unsigned char y) {{ unsigned a = x, b = y, m[2] = {{a, 7}};\n\
             for (unsigned i = 0; i < (b & 3); i++) if ({first}) m[i & 1] += i;\n\
             return m[1] {} ({second}); }}\n",
            words[3]
        );
        checks += &format!("for (int i = 0; i < 65536; i++) printf(\"f{at} %u\\n\", f{at}(i >> 8, i));\n");
    }
    let desk = versions(&text);
    desk.write("main.c", &format!("#include <stdio.h>\nint main(void) {{ {checks} }}"));
    let differing = desk.shell(
        "for v in old new; do cc -w -include $v.c main.c -o $v && ./$v > $v.txt; done
         paste -d ' ' old.txt new.txt | awk '$2 != $4 && !seen[$1]++ { print $1 }'",
    );
    let differing: Vec<&str> = differing.lines().collect();
    assert!((10..35).contains(&differing.len()), "{differing:?}");
    let output = desk.exits(1, "diff old.c new.c --evals 30000");
    for (function, verdict) in verdicts(&output) {
        let expected = if differing.contains(&function) { "differs" } else { "proved the same" };
        assert!(verdict.starts_with(expected), "{function}: {verdict}");
    }
}
