//! Stubs, registers, globals and the allocator answer from the test's settings.

use casewright_model::{Effect, Ending, Event, Expected, GlobalId, Runner, SourceKind, StubId, Value};

use crate::bench::{bytes, check, int};

#[test]
fn stubs_follow_their_scripts_and_record_their_calls() {
    let code = r#"
        int sensor(const char *name, int *value);
        int poll_sensor(void) { int value = 0, tries = 0; while (sensor("left", &value) == 0) tries++; return tries * 100 + value; }
    "#;
    check(code, |bench| {
        let answer = |status, value| {
            let member = |effect: &Effect| match effect {
                Effect::Return { .. } => int(status),
                Effect::Store { .. } => int(value),
                _ => int(0),
            };
            Value::List(bench.unit.stubs[0].effects.iter().map(member).collect())
        };
        let script =
            bench.setting(SourceKind::Stub(StubId(0)), Value::List(vec![answer(0, 1), answer(1, 7)]));
        let mut test = bench.test("poll_sensor", &[]);
        assert!(matches!(bench.machine.run(&test), Ending::OutOfFuel { scripted: true, .. }));
        test.settings.push(script);
        assert_eq!((bench.result_of(&test), bench.machine.demand(test.settings[0].source)), (107, 2));
        let arguments = vec![Some(Expected::Text(b"left".to_vec())), Some(Expected::NotNull)];
        assert_eq!(bench.outcome(&test).events, vec![Event::Stub { stub: StubId(0), arguments }; 2]);
    });
}

#[test]
fn registers_globals_input_and_allocations_can_be_set() {
    let code = r#"
        #define STATUS (*(volatile uint16_t *)0x40001000)
        int limit = 3;
        int device(void) { STATUS = 5; int first = STATUS; return first * 10 + STATUS; }
        int over(int x) { return x > limit; }
        int ask(void) { int n; return scanf("%d", &n) == 1 ? n : -1; }
        int both(void) { char *a = malloc(1), *b = strdup(""); int r = !!a * 10 + !!b; free(a); free(b); return r; }
    "#;
    check(code, |bench| {
        let cases = [
            ("device", SourceKind::Registers, Value::packed(vec![4, 0, 9, 9, 2, 0, 0, 0]), 42, 0),
            ("over", SourceKind::Global(GlobalId(0)), int(-1), 1, 0),
            ("ask", SourceKind::StandardInput, Value::Choice(0, Box::new(bytes("12"))), 12, -1),
            ("both", SourceKind::FailingAllocation, int(2), 10, 11),
        ];
        for (name, kind, value, set, unset) in cases {
            let mut test = bench.test(name, &[]);
            test.settings.push(bench.setting(kind, value));
            assert_eq!((bench.result_of(&test), bench.result(name, &[])), (set, unset), "{name}");
        }
        let events = bench.outcome(&bench.test("device", &[])).events;
        assert_eq!(events[0], Event::RegisterWrite { address: 0x4000_1000, size: 2, value: 5 });
    });
}
