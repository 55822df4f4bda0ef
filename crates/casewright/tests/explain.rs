//! `casewright explain`, run as users run it.
#![cfg(feature = "gen")]

mod desk;

use desk::{Desk, QUICK};

const ZONES: &str = include_str!("../../../examples/explain/zones.c");

#[test]
fn a_finding_gets_its_neighbour_and_its_guard() {
    let desk = Desk::with(&[("zones.c", ZONES)]);
    desk.exits(0, &format!("gen zones.c -f needs_heat {QUICK}"));
    let output = desk.exits(0, "explain zones-19-index-out-of-bounds");
    assert!(output.contains("  - needs_heat(4, 0);\n  + needs_heat(3, 0);\n"), "{output}");
    assert!(
        output.contains("1. zones.c:19")
            && ["2", "3"].iter().any(|rank| output.contains(&format!("{rank}. zones.c:10"))),
        "{output}"
    );
    assert_eq!(desk.exits(0, "explain casewright/findings/zones-19-index-out-of-bounds.c"), output);
    assert!(desk.exits(2, "explain zones-18-index-out-of-bounds").contains("did you mean"));

    desk.edit("zones.c", "zone > ZONES", "zone >= ZONES");
    assert!(desk.exits(0, "explain zones-19-index-out-of-bounds").contains("no longer fails"));
}

#[test]
fn a_stand_in_keeps_only_what_the_fault_needs() {
    let secret = "Wintergarten:0 PIN 4711";
    let desk = Desk::with(&[("zones.c", ZONES), ("crash", secret)]);
    let output = desk.exits(0, "explain zones.c --input crash --stand-in shared");
    let shared = secret.chars().zip(desk.read("shared").chars()).filter(|(a, b)| a == b).count();
    assert!(shared <= 2 && output.contains(&format!("shares {shared} of 23 values")), "{output}");
    assert!(desk.read("shared").chars().all(|it| it.is_ascii_graphic()), "{output}");
    assert!(desk.exits(0, "explain zones.c --input shared").contains("division by zero at zones.c:29"));

    desk.exits(2, "explain zones.c --input shared --stand-in crash");
    assert_eq!(desk.read("crash"), secret);
}

#[test]
fn tied_values_and_streams_are_replaced_too() {
    let source = "#include <stdio.h>\n#include <stdlib.h>\n\
        void pay(unsigned account, unsigned check) { if (account * 31 + 7 == check) abort(); }\n\
        void load(FILE *file) { int c; while ((c = fgetc(file)) != EOF) if (c == '!') abort(); }\n";
    let call = r#"{"calls": [{"call": "pay", "with": {"account": 1000, "check": 31007}}]}"#;
    let desk = Desk::with(&[("a.c", source), ("call.json", call), ("text", "secret!"), ("bad.json", "{\n]")]);
    let output = desk.exits(0, "explain a.c --input call.json --stand-in other.json");
    assert!(output.contains("shares 0 of 2 values"), "{output}");
    assert!(desk.exits(0, "explain a.c --input other.json").contains("abort at a.c:3"));
    assert!(desk.exits(0, "explain a.c --input text").contains("shares 1 of 7 values"));
    assert!(desk.exits(2, "explain a.c --input bad.json").contains("line 2"));
}

#[test]
fn steps_and_cancellation_are_jumps_and_slopes_are_not() {
    let source = "int fee(int grams) { return grams > 2000 ? 990 : 490; }\n\
        double cancel(double x) { return ((1.0 + x) - 1.0) / x; }\n\
        double slope(double x) { return 3.0 * x; }\n\
        long steep(int x) { return 1000L * x; }\n";
    let output = Desk::with(&[("a.c", source)]).exits(0, "explain a.c --sensitivity");
    assert!(output.contains("  - CHECK_EQ(fee(2000), 490);\n  + CHECK_EQ(fee(2001), 990);"), "{output}");
    assert!(output.contains("- CHECK_FLOAT(cancel("), "{output}");
    assert!(output.contains("slope: no jump") && output.contains("steep: no jump"), "{output}");
}
