//! Values reach the code as their shapes say, and tests are repaired where they fall short.

use casewright_model::{Ending, FaultKind, Runner, SiteId, SiteKind, Value};

use crate::bench::{bytes, check, int, sequence};

#[test]
fn records_bit_fields_lists_and_buffers_arrive_whole() {
    let code = r#"
        struct packet { unsigned kind : 3; int delta : 7; short rest; };
        struct node { struct node *next; int value; };
        int unpack(struct packet p) { return p.kind * 10000 + p.delta * 100 + p.rest; }
        int total(const struct node *n) { int sum = 0; for (; n; n = n->next) sum += n->value; return sum; }
        int span(const char *begin, const char *end) { int n = 0; while (begin < end) n += *begin++ == 'a'; return n; }
        int past(const unsigned char *data, size_t length) { int s = 0; for (size_t i = 0; i <= length; i++) s += data[i]; return s; }
        int wide(int a, int b) { return (int)(((__int128)a << 70) / ((__int128)b << 69)); }
    "#;
    check(code, |bench| {
        let packet = Value::List(vec![int(5), Value::Number(0x7f), int(9)]);
        assert_eq!(bench.result("unpack", &[packet]), 49909);
        let node = |next, value| Value::List(vec![Value::List(vec![next, int(value)])]);
        assert_eq!(bench.result("total", &[node(node(Value::Null, 2), 40)]), 42);
        assert_eq!(bench.result("span", &[bytes("banana")]), 3);
        bench.expect_fault("past", &[bytes("abc")], FaultKind::OutOfBoundsRead, "past");
        assert_eq!(bench.result("wide", &[int(21), int(2)]), 21);
    });
}

#[test]
fn a_buffer_of_unknown_size_grows_to_exactly_what_is_used() {
    let code = r#"
        static const int counts[] = {3, 700, 20000, 1 << 20};
        void fill(int *out, int which) { for (int i = 0; i < counts[which & 3]; i++) *out++ = i; }
        int under(const int *p, int which) { return p[which ? -1 : 1]; }
    "#;
    check(code, |bench| {
        for (which, count) in [(0, 3), (1, 700), (2, 20000)] {
            let mut test = bench.test("fill", &[Value::Unset, int(which)]);
            assert_eq!(bench.machine.run(&test.clone()), Ending::Passed);
            assert!(bench.machine.repair(&mut test));
            assert_eq!(test.calls[0].arguments.items()[0], Value::packed(vec![0; count * 4]));
            assert_eq!(bench.machine.run(&test), Ending::Passed);
            assert!(!bench.machine.repair(&mut test));
        }
        for mut test in
            [bench.test("fill", &[Value::Unset, int(3)]), bench.test("under", &[Value::Unset, int(1)])]
        {
            assert_eq!(bench.machine.run(&test), Ending::Invalid);
            assert!(!bench.machine.repair(&mut test));
        }
    });
}

#[test]
fn missing_variadic_arguments_are_supplied() {
    let code = r#"
        int add(const char *layout, ...) {
            va_list list; int sum = 1; va_start(list, layout);
            for (; *layout; layout++)
                sum += *layout == 'i' ? va_arg(list, int) : *layout == 'd' ? (int)va_arg(list, double) : (int)strlen(va_arg(list, char *));
            va_end(list); return sum;
        }
        int note(const char *format, ...) {
            char line[64]; va_list list; va_start(list, format);
            int n = vsnprintf(line, sizeof line, format, list); va_end(list); return n;
        }
    "#;
    check(code, |bench| {
        for (name, text, count, result) in [("add", "idsiiiii", 8, 1), ("note", "%x<%d>%%", 2, 5)] {
            let mut test = bench.test(name, &[bytes(text)]);
            assert_eq!(bench.machine.run(&test), Ending::Invalid);
            assert!(bench.machine.repair(&mut test));
            assert_eq!(test.calls[0].arguments.items()[1].items().len(), count);
            assert_eq!(bench.result_of(&test), result);
        }
    });
}

#[test]
fn calls_on_objects_that_are_not_alive_are_skipped() {
    let code = r#"
        struct counter { int *cell; };
        struct counter *counter_create(void) { struct counter *c = malloc(sizeof *c); c->cell = calloc(1, 4); return c; }
        int counter_next(struct counter *c) { return ++*c->cell; }
        void counter_destroy(struct counter *c) { free(c->cell); free(c); }
    "#;
    check(code, |bench| {
        let names = ["next", "create", "create", "next", "next", "destroy", "next", "destroy"];
        let mut test = sequence(names.map(|name| bench.call(&format!("counter_{name}"), &[])));
        assert_eq!(bench.machine.run(&test), Ending::Passed);
        assert_eq!((bench.machine.trace().calls_made, bench.machine.trace().peak_bytes), (0b0011_1010, 12));
        test.calls.truncate(5);
        assert_eq!(bench.result_of(&test), 2);
    });
}

#[test]
fn comparisons_tell_how_near_they_came() {
    check(r#"int is_keyword(const char *word) { return strcmp(word, "while") == 0; }"#, |bench| {
        let site =
            SiteId::new(bench.program.sites.iter().position(|site| site.kind == SiteKind::Match).unwrap());
        let distances = ["zzz", "wh", "whila", "whild", "while"].map(|word| {
            bench.run("is_keyword", &[bytes(word)]);
            assert_eq!(bench.machine.compared_bytes(site), [word.as_bytes(), b"while"]);
            bench.machine.trace().distance(casewright_model::Edge::new(site, true)).unwrap()
        });
        assert!(distances.is_sorted_by(|far, near| far > near) && distances[4] == 0, "{distances:?}");
    });
}
