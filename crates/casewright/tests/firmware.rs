//! The habits of firmware and of container libraries give tests, and no false proof or finding.
#![cfg(feature = "gen")]

mod desk;

use desk::Desk;

fn generated(files: &[(&str, &str)], options: &str) -> Desk {
    let desk = Desk::with(files);
    desk.exits(0, &format!("gen a.c {options} -o out --evals 20000 --goal branch"));
    desk.shell("make -s -C out test CC='gcc -O2'");
    desk
}

fn statuses(desk: &Desk) -> String {
    let goals = desk.reported("out", "goals");
    goals.iter().map(|goal| goal["status"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

const FAN: &str = "__attribute__((weak)) int revision(void) { return 0; }
    int has_fan(void) { return revision() > 1 ? 1 : 0; }";

#[test]
fn a_weak_function_proves_nothing_and_gives_way() {
    assert_eq!(statuses(&generated(&[("a.c", FAN)], "")), "open covered");
    let board = ("board.c", "int revision(void) { return 2; }");
    assert_eq!(statuses(&generated(&[("a.c", FAN), board], "board.c")), "covered infeasible");
}

#[test]
fn a_variable_in_a_section_may_start_with_any_value() {
    let source = "static unsigned magic __attribute__((section(\".noinit\")));
        int is_warm(void) { return magic == 0xb007 ? 1 : 0; }";
    assert_eq!(statuses(&generated(&[("a.c", source)], "")), "open covered");
}

#[test]
fn waiting_and_halting_are_no_defects_and_starve_nothing() {
    let source = "static volatile int done;
        static int is_done(void) { return done; }
        void wait(void) { done = 0; while (!is_done()) {} }
        void halt(void) { for (;;) {} }
        void put(void) { while (!(*(volatile unsigned *)0x40011000 & 0x80)) {} }
        int is_new_chip(void) { return *(const unsigned *)0x1fff7a10 == 77 ? 1 : 0; }
        void stuck(int n) { while (n == 3) {} }";
    let desk = generated(&[("a.c", source)], "");
    assert!(statuses(&desk).starts_with("open open covered covered covered covered"), "{}", statuses(&desk));
    let findings = desk.reported("out", "findings");
    assert_eq!(findings.iter().map(|finding| &finding["function"]).collect::<Vec<_>>(), ["stuck"]);
}

#[test]
fn a_requirement_holds_for_any_function_of_the_file() {
    let source = "int half(int n) { return n < 2 ? 0 : n / 2; }\nint one(void) { return 1; }";
    let hints = ("casewright.toml", "[function.half]\nrequires = [\"n >= 2\"]");
    assert!(statuses(&generated(&[("a.c", source), hints], "")).ends_with(" covered"));
}

#[test]
fn functions_that_the_compiler_knows_can_be_stubbed() {
    let source =
        "#include <string.h>\nint is_long(const char *text) { return strlen(text) == 900000 ? 1 : 0; }";
    assert_eq!(statuses(&generated(&[("a.c", source)], "--stub strlen")), "covered covered");
}

#[test]
fn an_untyped_pointer_that_comes_back_is_compared_with_the_one_that_went_in() {
    let source = "static void *key, *value;
        void put(void *new_key, void *new_value) { key = new_key; value = new_value; }
        void *get(void) { return key ? value : 0; }";
    let desk = generated(&[("a.c", source)], "");
    desk.edit("a.c", "? value", "? key");
    desk.shell("! make -s -C out test");
}

#[test]
fn a_justification_for_no_function_is_pointed_out() {
    let entry = "[[goal]]\nfunction = \"has_fun\"\nreason = \"Only on new boards.\"";
    let desk = Desk::with(&[("a.c", FAN), ("out/justifications.toml", entry)]);
    let output = desk.exits(0, "gen a.c -o out --evals 1000 --goal branch");
    assert!(output.contains("justifications.toml:2: no suite has a function `has_fun`"), "{output}");
}

#[test]
fn an_allocator_that_also_resizes_and_frees_is_a_real_one() {
    let source = "#include <stddef.h>
        typedef void *(*allocator)(void *context, void *block, size_t old_size, size_t new_size);
        int echo(allocator alloc, int value) {
            int *cell = alloc(0, 0, 0, sizeof *cell);
            if (!cell) return -1;
            *cell = value, value = *cell;
            alloc(0, cell, sizeof *cell, 0);
            return value;
        }";
    let desk = generated(&[("a.c", source)], "");
    assert_eq!((&*statuses(&desk), desk.reported("out", "findings").len()), ("covered covered", 0));
}

#[test]
fn a_buffer_is_as_large_as_the_product_of_its_lengths() {
    let source = "#include <string.h>
        int wipe(void *items, size_t size, size_t count) {
            memset(items, 0, count * size);
            return size > 500000 && count == 1 ? 1 : 0;
        }";
    assert_eq!(generated(&[("a.c", source)], "").reported("out", "findings"), [""; 0]);
}

#[test]
fn a_function_is_called_and_not_the_macro_of_its_name() {
    let source = "int (sign)(int x) { return x < 0 ? -1 : 1; }\n#define sign(x) 7\n";
    assert_eq!(statuses(&generated(&[("a.c", source)], "")), "covered covered");
}

#[test]
fn a_callback_may_answer_with_a_callback() {
    let source = "typedef int (*action)(int);
        typedef action (*finder)(int key);
        int run(action act, finder find, int key) {
            action found = find(key);
            return act(1) == 3 && found(2) == 4 ? 1 : 0;
        }";
    assert_eq!(statuses(&generated(&[("a.c", source)], "")), "covered covered covered covered");
}

#[test]
fn a_handler_that_a_function_installs_is_tested() {
    let source = "struct driver { int (*poll)(int); };
        static int poll(int level) { return level > 3 ? 1 : 0; }
        void driver_bind(struct driver *driver) { driver->poll = poll; }";
    assert_eq!(statuses(&generated(&[("a.c", source)], "")), "covered covered");
}

#[test]
fn errno_stays_as_an_earlier_call_left_it() {
    let source = "#include <errno.h>
        static int is_armed;
        void arm(void) { is_armed = 1, errno = EIO; }
        int last_error(void) { return is_armed ? errno : -1; }";
    let desk = generated(&[("a.c", source)], "");
    assert!(desk.read("out/test_a.c").contains("CHECK_EQ(last_error(), 5)"), "{}", desk.read("out/test_a.c"));
}

#[test]
fn no_test_relies_on_two_empty_buffers_lying_apart() {
    let source = "int same(const char *a, unsigned a_len, const char *b, unsigned b_len) {
        return a_len + b_len == 0 ? a - b == 0 : 2; }";
    let desk = generated(&[("a.c", source)], "");
    assert_eq!(desk.reported("out", "suites")[0]["dropped_tests"], serde_json::json!([]));
}

#[test]
fn a_system_call_through_a_table_still_fills_its_result() {
    let source = "#include <sys/stat.h>
        static int (*const calls[])(int, struct stat *) = {fstat};
        int is_large(int fd) { struct stat status; calls[0](fd, &status); return status.st_size == 70707 ? 1 : 0; }";
    assert_eq!(statuses(&generated(&[("a.c", source)], "")), "covered covered");
}

#[test]
fn start_up_code_gets_a_stub_for_main_and_a_reason_for_its_sections() {
    let source = "extern unsigned _sbss, _ebss;
        int main(void);
        void clear(void) { for (unsigned *word = &_sbss; word < &_ebss;) *word++ = 0; }
        int reset(void) { clear(); return main() ? 1 : 0; }";
    let files = [("a.c", source), ("main.c", "int main(void) { return 0; }")];
    let desk = generated(&files, "");
    assert_eq!(desk.reported("out", "findings"), [""; 0]);
    let skipped = desk.reported("out", "suites")[0]["skipped"].to_string();
    assert!(skipped.contains("puts `_sbss` and `_ebss`; try --stub clear"), "{skipped}");
    for options in ["--stub clear", "--stub clear main.c"] {
        assert!(statuses(&generated(&files, options)).ends_with("covered covered"));
    }
}

#[test]
fn another_processors_instructions_do_nothing() {
    let source = r#"static unsigned mask(void) { unsigned bits; __asm volatile("MRS %0, primask" : "=r"(bits)); return bits; }
        int idle(int deep) {
            __asm volatile("cpsid i" ::: "memory");
            if (deep) __asm volatile("dsb 0xF\n\twfi");
            return mask();
        }"#;
    assert_eq!(statuses(&generated(&[("a.c", source)], "")), "covered covered");
}

#[test]
fn plain_memory_at_a_fixed_address_reads_the_same_each_time() {
    let source = "unsigned id(void) {
        const unsigned *words = (const unsigned *)0x1fff7a10;
        return words[0] == 0 ? 7 : words[0] != words[0] + 0u * words[1] ? 8 : 9; }";
    assert!(statuses(&generated(&[("a.c", source)], "")).starts_with("covered covered open"));
}

#[test]
fn what_is_written_to_an_opened_file_is_checked() {
    let source = "#include <stdio.h>
        int save(const char *path) {
            FILE *file = fopen(path, \"w\");
            return file ? fputs(\"body\", file), fclose(file) : -1;
        }";
    let desk = generated(&[("a.c", source)], "");
    desk.edit("a.c", "body", "soul");
    desk.shell("! make -s -C out test");
}

#[test]
fn no_test_counts_calls_that_a_compiler_may_merge() {
    let source = "int core_id(void) __attribute__((const));
        int is_main_core(void) { return core_id() + core_id() == 2 ? 1 : 0; }";
    assert_eq!(statuses(&generated(&[("a.c", source)], "")), "covered covered");
}

#[test]
fn no_test_branches_on_uninitialised_memory() {
    let source = "static void fill(int *cell, int is_ready) { if (is_ready) *cell = 0; }
        int poll(int is_ready) { int cell; fill(&cell, is_ready); if (cell) is_ready = 0; return 1; }";
    let tests = generated(&[("a.c", source)], "").read("out/test_a.c");
    assert!(tests.contains("poll(1)") && !tests.contains("poll(0)"), "{tests}");
}

#[test]
fn a_function_without_branches_has_a_test_or_a_reason() {
    let desk = generated(&[("a.c", "int never(void) { return *(volatile int *)0; }")], "");
    assert_eq!(desk.reported("out", "suites")[0]["skipped"][0]["name"], "never");
}

#[test]
fn a_stub_hands_out_a_new_buffer_each_time_if_the_code_writes_to_it() {
    let source = "char *frame(void);
        int stamp(void) { char *first = frame(), *second = frame(); *first = 9; return *second; }";
    assert_eq!(
        generated(&[("a.c", source)], "").reported("out", "suites")[0]["dropped_tests"],
        serde_json::json!([])
    );
}
