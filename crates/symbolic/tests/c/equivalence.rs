//! Which two versions of `f` are proved the same. In a source, `«old|new»` is what changes.

use casewright_symbolic::{Equivalence, Sameness, Version};

use crate::{AMPLE, Subject};

#[derive(Debug, PartialEq)]
enum Found {
    Identical,
    Proved,
    Unproved,
}

#[track_caller]
fn check(expected: Found, source: &str) {
    let subjects = [0, 1].map(|side| {
        let parts = source.split(['«', '»']).enumerate();
        let parts =
            parts.map(|(at, part)| if at % 2 == 0 { part } else { part.split('|').nth(side).unwrap() });
        Subject::new(&parts.collect::<String>(), &[])
    });
    let versions = subjects.each_ref().map(|it| Version {
        unit: &it.unit,
        program: &it.built.program,
        module: &it.built.ir,
    });
    let (mut equivalence, pair) =
        (Equivalence::new(versions), subjects.each_ref().map(|it| it.function("f")));
    let found = match equivalence.is_identical(pair) {
        true => Found::Identical,
        false if equivalence.prove(pair, AMPLE) == Sameness::Proved => Found::Proved,
        false => Found::Unproved,
    };
    assert_eq!(found, expected, "{source}");
}

#[test]
fn equal_contents_do_not_make_equal_addresses() {
    let sentinels = "static const int a = 0, b = 0;";
    check(
        Found::Unproved,
        &format!("{sentinels} int f(int c) {{ const int *p = c ? &a : &b; return p == &«a|b»; }}"),
    );
    check(Found::Unproved, "const int a = 0, b = 0; const int *f(void) { return &«a|b»; }");
    check(
        Found::Unproved,
        "void a(void) {} void b(void) {} void (*hook)(void); void f(void) { hook = «a|b»; }",
    );
    check(
        Found::Unproved,
        "static const int «a = 0, b|c» = 0;
        int f(int x) { const int *p = x ? &«a|c» : &«b|c»; return p == &«a|c»; }",
    );
}

#[test]
fn renaming_and_calling_a_twin_change_nothing() {
    check(Found::Identical, "static const int «a|b»[2] = {4, 9}; int f(int x) { return «a|b»[x & 1]; }");
    check(
        Found::Identical,
        "int a(void) { return 1; } int b(void) { return 1; } int f(void) { return «a|b»(); }",
    );
    check(Found::Identical, r#"«|const char *g(void) { return "g"; }» const char *f(void) { return "f"; }"#);
}

#[test]
fn contents_too_large_to_compare_are_not_taken_for_equal() {
    check(Found::Unproved, "static int table[5000000] = {«1|2»}; int f(void) { return table[0]; }");
}

#[test]
fn memcpy_stands_for_memmove_only_where_nothing_overlaps() {
    let copy = |change: &str, to: u32| format!("void f(char *p) {{ __builtin_{change}(p + {to}, p, 8); }}");
    check(Found::Unproved, &copy("«memmove|memcpy»", 7));
    check(Found::Proved, &copy("«memmove|memcpy»", 8));
    check(Found::Proved, &copy("«memcpy|memmove»", 7));
}

#[test]
fn each_copy_to_a_volatile_struct_counts() {
    let twice = |qualifier: &str| {
        format!(
            "struct r {{ int a, b; }} from; {qualifier} struct r to; void f(void) {{ to = from; «to = from;|» }}"
        )
    };
    check(Found::Unproved, &twice("volatile"));
    check(Found::Proved, &twice(""));
}

#[test]
fn a_variadic_callee_tells_a_float_from_its_bits() {
    check(
        Found::Unproved,
        "int printf(const char *, ...); void f(const char *format) { printf(format, «0L|0.0»); }",
    );
}

#[test]
fn a_global_may_lie_anywhere() {
    check(Found::Unproved, "char flag; int f(void) { return «(unsigned long)&flag & 1|0»; }");
    check(Found::Unproved, "char a, b; int f(int c) { return «(char)(long)(c ? &a : &b)|0»; }");
    check(Found::Proved, "char text[8]; long f(int at) { return «&text[at & 7] - text|at & 7»; }");
}

#[test]
fn what_the_ir_leaves_unknown_is_not_taken_for_unchanged() {
    check(Found::Unproved, "#pragma STDC FENV_ACCESS ON\ndouble f(double a, double b) { return a «+|-» b; }");
    check(Found::Unproved, "long f(char *p) { return __builtin_object_size(p, «0|2»); }");
}
