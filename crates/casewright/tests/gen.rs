//! The main job, from the command line to a suite that real compilers run.
#![cfg(feature = "gen")]

mod desk;

use std::process::Stdio;

use desk::{Desk, QUICK, finish};
use serde_json::Value;

const QUEUE: &str = include_str!("../../../examples/gen/queue.c");
const COVERAGE: &str = "--goal branch --goal mcdc";

fn with_status(desk: &Desk, status: &str) -> Vec<Value> {
    let is_it = |goal: &Value| goal["kind"] == "branch" && goal["status"] == status;
    desk.reported("out", "goals").into_iter().filter(is_it).collect()
}

fn lines(entries: &[Value]) -> Vec<u64> {
    entries.iter().map(|entry| entry["line"].as_u64().unwrap()).collect()
}

#[track_caller]
fn generated(source: &str, options: &str) -> Desk {
    let desk = Desk::with(&[("a.c", source)]);
    desk.exits(0, &format!("gen a.c -o out {options}"));
    desk
}

#[test]
fn every_outcome_is_covered_or_proved_and_the_defect_is_a_finding() {
    let desk = generated(QUEUE, &format!("--evals 100000 {COVERAGE}"));
    assert_eq!(lines(&with_status(&desk, "open")), [0; 0]);
    assert_eq!(lines(&with_status(&desk, "infeasible")), [66]);
    let findings = desk.reported("out", "findings");
    assert_eq!(lines(&findings), [57]);
    desk.shell(&format!("! make -s -C out reproduce-{}", findings[0]["id"].as_str().unwrap()));

    for compiler in
        ["gcc -O2 -Wall -Wextra -Werror", "clang-22 -Wall -Wextra -Werror -fsanitize=address,undefined"]
    {
        desk.shell(&format!("make -s -C out clean test CC='{compiler}'"));
    }
    assert!(desk.tests("out/test_a.c").values().all(|body| body.contains("CHECK")));
    desk.edit("a.c", "return level;", "return level + 1;");
    desk.shell("! make -s -C out clean test");
}

#[test]
fn a_counted_run_repeats_byte_for_byte() {
    for jobs in [1, 2] {
        let options = format!("--evals 20000 --seed 7 --jobs {jobs}");
        assert_eq!(generated(QUEUE, &options).files("out"), generated(QUEUE, &options).files("out"));
    }
}

#[test]
fn a_header_of_a_new_kind_passes_the_old_checks_again() {
    let source = "#include <stddef.h>
        static unsigned word(const unsigned char *data, size_t size, size_t *at) {
            unsigned value = 0;
            for (int i = 0; i < 4; i++) value = value << 8 | (*at < size ? data[(*at)++] : 0);
            return value;
        }
        int parse(const unsigned char *data, size_t size) {
            size_t at = 0;
            unsigned kind = word(data, size, &at);
            if (kind != 0x6f6c6421 && kind != 0x6e657721) return -1;
            if (kind == 0x6e657721) at += 9;
            if (word(data, size, &at) != 0xfeedbee5) return -2;
            if (word(data, size, &at) != kind * 3) return -3;
            return kind == 0x6e657721 ? 2 : 1;
        }";
    let desk = generated(source, "--evals 30000 --goal branch --without solver");
    assert_eq!(lines(&with_status(&desk, "open")), [0; 0]);
}

#[test]
fn the_solver_alone_undoes_a_hash() {
    let source =
        "int check(unsigned key) { key ^= key >> 15; return key * 0x2c1b3c6du == 0xdeadbeef ? 1 : 0; }";
    let desk = generated(source, "--evals 100000 --goal branch --strategy symbolic");
    assert_eq!(with_status(&desk, "covered").len(), 2);
}

#[test]
fn the_counts_inside_assert_agree_with_llvm_cov() {
    let source = "#include <assert.h>
        int f(int a) { if (a > 9) return 0; int b = a | 1; assert(b != 0 && a < 20); return b; }";
    assert_eq!(generated(source, QUICK).reported("out", "suites")[0]["disagreements"], 0);
}

#[test]
fn what_only_a_careless_caller_causes_is_no_finding() {
    let source = "#include <stdlib.h>
        struct stream { int broken; char *state; };
        struct stream *stream_new(void) { struct stream *s = calloc(1, sizeof *s); if (!s) abort(); return s; }
        void stream_free(struct stream *s) { free(s); }
        int stream_feed(struct stream *s, const char *data, size_t size) {
            if (s->broken) return *s->state;
            if (size > 0 && data[0] == '!') { s->broken = 1; return -1; }
            return 0;
        }
        int window(const char *text, size_t size) { const char *start = text - 4096; return size ? *start : 0; }
        int count(const unsigned short *symbols, int n) {
            int counts[16] = {0}, most = 0;
            for (int i = 0; i < n; i++) { int symbol = symbols[i]; counts[symbols[i]]++; if (symbol > most) most = symbol; }
            return counts[0] + most;
        }
        int last(const int *values, int n) { return values[n]; }";
    let desk = generated(source, "--evals 30000 --goal branch");
    assert_eq!(lines(&desk.reported("out", "findings")), [16]);
}

#[test]
fn an_object_is_set_up_by_another_file_whose_initialiser_cleans_up_last() {
    let header = "#include <stdlib.h>
        struct reader { char *window; const char *text; };
        int reader_init(struct reader *reader);
        void reader_set_text(struct reader *reader, const char *text);
        void reader_destroy(struct reader *reader);";
    let life = "#include \"reader.h\"
        int reader_init(struct reader *reader) {
            if (!(reader->window = malloc(8))) goto failed;
            reader->text = \"\";
            return 1;
        failed:
            return 0;
        }
        void reader_set_text(struct reader *reader, const char *text) { reader->text = text; }
        void reader_destroy(struct reader *reader) { free(reader->window); }";
    let scan = "#include \"reader.h\"\nint reader_scan(struct reader *reader) { return *reader->text == '#' ? 1 : 0; }";
    let desk = Desk::with(&[("reader.h", header), ("life.c", life), ("a.c", scan)]);
    desk.exits(0, &format!("gen a.c life.c -o out {QUICK}"));
    assert_eq!(with_status(&desk, "covered").len(), 2);
    assert!(desk.read("out/test_a.c").contains("CHECK_EQ(reader_init(&reader), 1)"));
}

#[test]
fn mistakes_are_named() {
    let desk = Desk::with(&[("a.c", QUEUE), ("broken.c", "int f(void)\n{\n    return x;\n}\n")]);
    assert!(desk.exits(2, "gen broken.c").contains("broken.c:3:12: error: use of undeclared identifier 'x'"));
    assert!(desk.exits(2, "gen a.c -f queue_psh").contains("did you mean `queue_push`?"));
    assert!(desk.exits(2, "gen absent.c").contains("absent.c"));
    let (status, text) = finish(desk.command("gen a.c").env("PATH", "").env_remove("CASEWRIGHT_LLVM"));
    assert!(status == 2 && text.contains("apt install clang-22"), "{text}");

    desk.write("out/test_a.c", "/* mine */\n");
    assert!(desk.exits(2, &format!("gen a.c -o out {QUICK}")).contains("test_a.c"));
    assert_eq!(desk.read("out/test_a.c"), "/* mine */\n");
}

/// The process's children, of every thread.
fn children(process: u32) -> Vec<String> {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let lists = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<Vec<_>>().join(" ").split_whitespace().map(String::from).collect()
}

#[test]
fn killed_workers_and_solvers_lose_nothing_and_an_interrupt_writes_what_was_found() {
    let source = "int hard(unsigned long long key, int easy) {
        if (easy > 5) return 2;
        for (int i = 0; i < 40; i++) key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9 + key % 1000003;
        return key == 12345 ? 1 : 0;
    }";
    let desk = Desk::with(&[("a.c", source)]);
    let mut run =
        desk.command("gen a.c -o out --time 10min --goal branch").stdout(Stdio::null()).spawn().unwrap();
    let is_named = |id: &String, name: &str| {
        std::fs::read_to_string(format!("/proc/{id}/comm")).is_ok_and(|own| own.trim() == name)
    };
    // The solver starts only once the search has reported.
    let mut await_solver = || loop {
        assert!(run.try_wait().unwrap().is_none(), "the run ended before its solver began");
        let all = children(run.id());
        if all.iter().any(|id| is_named(id, "z3")) {
            break all;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    };
    let victims = await_solver().into_iter().filter(|id| is_named(id, "z3") || is_named(id, "casewright"));
    desk.shell(&format!("kill -KILL {} || true; sleep 0.5", victims.collect::<Vec<_>>().join(" ")));
    desk.shell(&format!("kill -INT {}", run.id()));
    assert_eq!(run.wait().unwrap().code(), Some(0));
    assert_eq!(desk.reported("out", "suites")[0]["interrupted"], true);
    assert_eq!(with_status(&desk, "covered").len(), 5);
    desk.shell("make -s -C out test");
}

#[test]
fn the_tree_is_that_of_the_named_function() {
    let source =
        "int first(int a) { return a > 11 ? 1 : 0; }\nstatic int second(int b) { return b > 22 ? 1 : 0; }";
    let tree = desk::Desk::with(&[("a.c", source)]).exits(0, "gen a.c --tree second");
    assert!(tree.starts_with("second(b)\n"), "{tree}");
}

#[track_caller]
fn assert_all_covered_and_nothing_dropped(source: &str) {
    let desk = generated(source, "--evals 30000 --goal branch");
    assert_eq!(desk.reported("out", "suites")[0]["dropped_tests"], serde_json::json!([]));
    assert_eq!(with_status(&desk, "open"), [] as [Value; 0]);
}

#[test]
fn a_block_behind_a_union_is_checked_by_its_own_type() {
    assert_all_covered_and_nothing_dropped(
        "struct node { int left, right; };
        struct cell { union { struct node *node; int *number; } value; };
        void bump(struct cell *cell) { if (*cell->value.number == 7) *cell->value.number = 9; }",
    );
}

#[test]
fn every_allocator_fails_in_the_written_test_as_in_the_search() {
    assert_all_covered_and_nothing_dropped(
        "#include <malloc.h>
        int pages(void) {
            void *small = memalign(64, 8), *large = valloc(8), *plain = malloc(8);
            int lacking = !small ? 1 : !large ? 2 : !plain ? 3 : 0;
            free(small), free(large), free(plain);
            return lacking;
        }",
    );
}

#[test]
fn a_test_that_follows_where_the_system_puts_memory_is_not_written() {
    // These bits of an address on the stack are the same in every layout of the search.
    let source = "#include <stdint.h>
        int count;
        int pick(const char *text) {
            char here;
            uintptr_t address = (uintptr_t)&here;
            for (int turn = address >> 4 & 7; turn > 0; turn--) count = 0;
            return (address >> 26 & 7) == 7 ? *text : -1;
        }";
    for _ in 0..3 {
        generated(source, "--evals 3000 --goal branch")
            .shell("make -s -C out all; for _ in $(seq 20); do make -s -C out test; done");
    }
}

#[test]
fn a_parameter_that_is_declared_huge_gets_only_what_is_needed() {
    assert_all_covered_and_nothing_dropped(
        "int third(int all[100000000]) { return all[2] > 3 ? 1 : all[0]; }",
    );
}

#[test]
fn a_hint_that_could_have_no_effect_is_refused() {
    let source =
        "union word { int whole; char part; }; int half(union word *w, int by) { return w->whole / 2 + by; }";
    for (hints, message) in [
        ("[function.'ha*']\nrange.by = [1, 2]", "casewright.toml:1: `ha*` must be one name"),
        ("[struct.word]\nrange.whole = [1, 2]", "casewright.toml:2: the members of a union"),
    ] {
        let output = Desk::with(&[("a.c", source), ("casewright.toml", hints)]).exits(2, "gen a.c");
        assert!(output.contains(message), "{output}");
    }
}

#[test]
fn an_object_that_another_has_taken_over_is_not_destroyed_twice() {
    let desk = generated(
        "#include <stdlib.h>
        struct note { char *text; };
        struct box { struct note kept; };
        void note_init(struct note *note) { note->text = malloc(1); }
        void note_delete(struct note *note) { free(note->text); }
        void box_init(struct box *box) { box->kept.text = NULL; }
        void box_delete(struct box *box) { note_delete(&box->kept); }
        int box_post(struct box *box, struct note *note) {
            if (box->kept.text || !note->text) return 0;
            box->kept = *note;
            return 1;
        }",
        "--evals 30000 --goal branch",
    );
    assert_eq!(with_status(&desk, "open"), [] as [Value; 0]);
    desk.shell("make -s -C out test CC=gcc CFLAGS=-fsanitize=address");
}

#[test]
fn no_test_reads_what_an_earlier_frame_left_in_a_local_array() {
    let desk = generated(
        "#include <string.h>
        static int stamp(int count) { char mark[32]; memset(mark, 1, sizeof mark); return mark[count & 31]; }
        static int peek(int count) { char mark[32]; memset(mark, 2, count & 31); return mark[9]; }
        int probe(int count) { return stamp(count) + peek(count); }",
        "--evals 30000",
    );
    assert_eq!(desk.reported("out", "suites")[0]["dropped_tests"], serde_json::json!([]));
    desk.edit(
        "a.c",
        "memset(mark, 1, sizeof mark); return mark[count & 31]",
        "memset(mark, 7, sizeof mark); return mark[count & 31] - 6",
    );
    desk.shell("make -s -C out test");
}

#[test]
fn a_static_is_set_through_the_pointer_that_an_initialiser_gave_it() {
    assert_all_covered_and_nothing_dropped(
        "static unsigned char cells[4], *cursor = cells;
        void poke(unsigned at, unsigned char value) { cursor[at & 3] = value; }
        int peek(unsigned at) { return cells[at & 3] == 77 ? 1 : at; }",
    );
}

#[test]
fn no_test_branches_on_a_flag_that_was_never_set() {
    let desk = generated(
        "struct state { _Bool ready; };
        static void prepare(struct state *state, int known) { if (known) state->ready = 0; }
        int poll_once(int known) {
            struct state state;
            prepare(&state, known);
            if (state.ready) return 0;
            return 0;
        }",
        "--evals 10000 --goal branch",
    );
    assert_eq!(lines(&with_status(&desk, "covered")), [2, 6]);
}

#[test]
fn the_place_and_time_of_the_build_are_not_asserted() {
    let source = r#"#include <stdio.h>
        void complain(const char *file, int line);
        const char *version(int full) { return full ? "1.0, " __DATE__ : __TIME__; }
        int check(int level, char *note) {
            if (level == 1) printf("%s: low\n", __FILE__);
            if (level == 2) complain(__FILE__, __LINE__);
            if (level == 3) snprintf(note, 200, "in %s", __FILE__);
            return level;
        }"#;
    assert_all_covered_and_nothing_dropped(source);
    generated(source, "--evals 10000").shell("SOURCE_DATE_EPOCH=1 make -s -C out test");
}

#[test]
fn a_test_that_overruns_a_buffer_for_a_few_addresses_is_not_written() {
    let function = |key: u32| {
        format!(
            "int probe_{key}(void) {{
                char table[15] = {{0}};
                uint64_t hash = ((uintptr_t)table + {key}) * 0x9e3779b97f4a7c15u;
                hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9u >> 60;
                for (uint64_t turn = hash; turn > 0; turn--) table[0] = 0;
                return *(table + hash) & 0;
            }}\n"
        )
    };
    let source = format!("#include <stdint.h>\n{}", (1..=6).map(function).collect::<String>());
    assert_eq!(generated(&source, "--evals 3000 --goal branch").reported("out", "tests"), [] as [Value; 0]);
}
