//! Checks, fuel, places and the runner's hooks.

use casewright_instrument::abi::{FAULTS, VaKind};
use casewright_model::{Edge, FaultKind, SiteKind};

use crate::subject::Subject;

#[test]
fn faults_end_the_run_at_their_line() {
    let subject = Subject::of(
        "static int table[4]; static int one(void) { return 1; }\n\
        long subject(long a, long b) { int local[3] = {0}, *global = table, *stack = local; switch (a) {\n\
        case 3: return table[b];\n\
        case 4: return 7 / b;\n\
        case 5: return b / (a - 6);\n\
        case 6: __builtin_unreachable();\n\
        case 7: return one() + global[b];\n\
        case 8: stack[b] = one(); break;\n\
        case 9: while (b)\n b |= 1; break;\n\
        case 11: { int unused = stack[b]; }\n\
        } return 0; }",
    );
    let cases = [
        (3, 4, "fault", Some(FaultKind::IndexOutOfBounds)),
        (4, 0, "fault", Some(FaultKind::DivisionByZero)),
        (5, i64::MIN, "fault", Some(FaultKind::SignedOverflow)),
        (6, 0, "fault", Some(FaultKind::Abort)),
        (7, 4, "read", None),
        (8, 3, "write", None),
        (9, 1, "fuel", None),
        (11, -1, "read", None),
    ];
    for (line, b, ending, kind) in cases {
        let run = subject.run(&[(line, b)]);
        assert_eq!((&*run.ending, i64::from(subject.program.places[run.place].line)), (ending, line));
        assert_eq!((ending == "fault").then_some(FAULTS[run.kind]), kind);
    }
    assert_eq!(subject.run(&[(3, 3), (4, 1), (5, 1), (7, 3), (8, 2), (9, 0), (11, 0)]).ending, "passed");
}

#[test]
fn an_endless_run_is_blamed_on_the_outermost_loop_that_turns() {
    let subject = Subject::of(
        "static long count(long n) { long sum = 0; while (n--) sum += 2; return sum; }\n\
        long subject(long a, long b) { for (int once = 0; once < 1; once++)\n\
        while (a)\n\
        for (long turn = 0; turn < b; turn++)\n a = count(turn) + 1;\n return 0; }",
    );
    for b in 0..12 {
        let run = subject.run(&[(1, b)]);
        assert_eq!((&*run.ending, subject.program.places[run.place].line), ("fuel", 3));
    }
}

#[test]
fn arithmetic_faults_are_recorded_and_the_run_goes_on() {
    let subject = Subject::of(
        "#include <string.h>\n\
        long subject(long a, long b) { static _Alignas(8) char bytes[16]; switch (a) {\n\
        case 3: return (int)b + 1;\n\
        case 4: return 1 << b;\n\
        case 5: return (int)b << 4;\n\
        case 6: return (short)(b * 1.0) * 0;\n\
        case 7: { char *at = bytes + b; return *(int *)at; }\n\
        case 8: return !memcpy(bytes, b ? 0 : \"\", 0);\n\
        } return 0; }",
    );
    let cases = [
        (3, i32::MAX.into(), FaultKind::SignedOverflow),
        (4, 33, FaultKind::BadShift),
        (5, -1, FaultKind::BadShift),
        (6, 40000, FaultKind::FloatCastOverflow),
        (7, 1, FaultKind::MisalignedAccess),
        (8, 1, FaultKind::BadArgument),
    ];
    for (line, b, kind) in cases {
        let failures = |b| {
            let run = subject.run(&[(line, b)]);
            assert_eq!(run.ending, "passed");
            subject
                .sites(SiteKind::Check(kind), line as u32)
                .iter()
                .map(|&site| run.hits(Edge::new(site, true)))
                .sum::<u64>()
        };
        assert_eq!((failures(0), failures(b)), (0, 1), "line {line}");
    }
}

#[test]
fn registers_and_variadic_arguments_go_through_hooks() {
    let subject = Subject::of(
        "#include <stdarg.h>\nstruct pair { long a; double b; }; struct big { long a[5]; };\n\
        static long take(int n, ...) { va_list list; va_start(list, n);\n\
            long sum = va_arg(list, int) + va_arg(list, long) + !va_arg(list, char *) + va_arg(list, double);\n\
            return sum + va_arg(list, struct pair).a + va_arg(list, long double) + va_arg(list, struct big).a[0]; }\n\
        long subject(long a, long b) { volatile short local = 1, *near = b ? 0 : &local;\n\
            *(volatile char *)a = *near + 1;\n\
            return *(short *)0x40000002 + take(0, 1, 2L, \"\", 3.0, (struct pair){4}, 5.0L, (struct big){6}); }",
    );
    let run = subject.run(&[(0x2000_0000, 0)]);
    let read = format!("40000002 {}", 2 + casewright_instrument::abi::PLAIN_READ);
    assert_eq!((run.said("write"), run.said("read")), (vec!["20000000 1 2"], vec![&*read]));
    use VaKind::*;
    assert_eq!(
        run.said("va_arg"),
        [Int, Long, Pointer, Double, Other, Other, Other].map(|kind| (kind as u32).to_string())
    );
    assert_eq!((run.said("va_start").len(), run.said("result")), (1, vec![&*(0x7788 + 21).to_string()]));
}

#[test]
fn unset_locals_hold_the_runners_garbage_and_set_ones_survive_longjmp() {
    let subject = Subject::of(
        "#include <setjmp.h>\nstatic jmp_buf back;\n\
        static int unset(long a) { unsigned char x; if (a) x = 1; return x; }\n\
        long subject(long a, long b) { int turns = 0; if (setjmp(back) && !b) return turns + unset(a);\n\
            turns = 100; longjmp(back, 1); }",
    );
    assert_eq!(subject.run(&[(1, 0), (0, 0)]).said("result"), ["101", "190"]);
    assert_eq!(subject.run(&[(0, 1)]).ending, "fuel");
}
