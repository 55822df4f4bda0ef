//! How near each kind of condition came to its other answer.

use casewright_model::*;

use crate::subject::Subject;

/// A condition on `a` and `b`, their values, and the distance.
const CONDITIONS: &[(&str, (i64, i64), u64)] = &[
    ("a == b", (10, 3), 7),
    ("a == b", (3, 3), 1),
    ("a < b", (10, 3), 8),
    ("a <= b", (10, 3), 7),
    ("a < b", (-4, 3), 7),
    ("a > b", (i64::MIN, i64::MAX), u64::MAX),
    ("(unsigned)a < (unsigned)b", (-1, 0), 1 << 32),
    ("!(a >= b)", (10, 3), 8),
    ("!!(a > 100) == 1", (10, 0), 91),
    ("flag", (10, 0), 990),
    ("__builtin_expect(a == 40, 0)", (10, 0), 30),
    ("(a & 0xf0) == 0x50", (0x1234, 0), 0x20),
    ("a & 0x100", (3, 0), 0x100),
    ("((a - 5) | b) == 0", (2, 4), 7),
    ("(a ^ b) == 0", (16, 15), 1),
    ("(a > 20) & (b == 0)", (10, 3), 14),
    ("(a > 20) | (b == 0)", (10, 3), 3),
    ("(__int128)a * b == 100", (10, 3), 70),
    ("(double)a == 1.0", (2, 0), 1 << 52),
    ("(float)a > 1.0f", (-1, 0), (254 << 23) + 1),
    ("(long double)a <= 1.0L", (2, 0), 1 << 52),
    ("(double)a / b < 1.0", (0, 0), u64::MAX),
    ("(char *)a < (char *)b", (100, 40), 61),
    ("(char *)a == 0", (100, 0), u64::MAX),
];

#[test]
fn conditions_have_distances() {
    let tests: String = CONDITIONS.iter().map(|(condition, ..)| format!("if ({condition}) r++;\n")).collect();
    let subject = Subject::of(&format!(
        "long subject(long a, long b) {{ int r = 0; _Bool flag = a == 1000;\n{tests} return r; }}"
    ));
    for &(condition, input, distance) in CONDITIONS {
        let site = subject.edge(condition, true).site();
        assert_eq!(subject.run(&[input]).states[&site].distance, distance, "{condition} on {input:?}");
    }
}

#[test]
fn the_nearest_operands_are_kept() {
    let subject = Subject::of(
        "static int is_magic(long x) { return x == 77; }\n\
        long subject(long a, long b) { char c = a;\n\
        if (c == 'q') return 1;\n\
        switch (b) { case 10: return 2; case 11: case 50: return 3; }\n\
        return is_magic(a) + (int)b * 1000; }",
    );
    let run = subject.run(&[(70, 12), (110, 47), (3, 2_000_000)]);
    let state = |site: SiteId| (run.states[&site].distance, run.states[&site].operands);
    let letter = subject.edge("c == 'q'", true).site();
    assert_eq!(
        (subject.program.sites[letter].operands, state(letter)),
        (Operands::Int { bits: 8 }, (3, [110, 113]))
    );
    assert_eq!(state(subject.edge("case 10", true).site()), (2, [12, 10]));
    assert_eq!(state(subject.edge("case 50", true).site()), (3, [47, 50]));
    assert_eq!(state(subject.sites(SiteKind::Branch, 1)[0]), (7, [70, 77]));
    let product = subject.sites(SiteKind::Check(FaultKind::SignedOverflow), 5)[0];
    assert_eq!(state(product).0, (1 << 31) - 2_000_000_000);
}
