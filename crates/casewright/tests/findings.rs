//! A fault is a finding only if a real caller could cause it. Most cases come as a pair that differs
//! in the one thing which tells.
#![cfg(feature = "gen")]

mod desk;

use desk::Desk;

const OPTIONS: &str = "-o out --evals 30000 --goal branch";

fn functions_at_fault(desk: &Desk) -> String {
    let findings = desk.reported("out", "findings");
    let mut names: Vec<_> = findings.iter().map(|finding| finding["function"].as_str().unwrap()).collect();
    names.dedup();
    names.join(" ")
}

fn at_fault(source: &str) -> String {
    let desk = Desk::with(&[("a.c", &format!("#include <assert.h>\n#include <stdlib.h>\n{source}"))]);
    desk.exits(0, &format!("gen a.c {OPTIONS}"));
    functions_at_fault(&desk)
}

fn project(files: &[(&str, &str)]) -> Desk {
    let desk = Desk::with(files);
    let sources: Vec<&str> = files.iter().map(|file| file.0).filter(|name| name.ends_with(".c")).collect();
    desk.list_project(&sources, "");
    desk.exits(0, &format!("gen -p . {OPTIONS}"));
    desk.shell("make -s -C out test");
    desk
}

#[test]
fn a_comment_can_say_in_which_order_calls_come() {
    let source = "struct pump { int started, stroke; };
        void pump_init(struct pump *pump) { pump->started = 0, pump->stroke = 1; }
        int pump_run(struct pump *pump) { pump->stroke += !pump->started++; return 60 / pump->stroke; }
        /* COMMENT */
        void pump_prime(struct pump *pump) { pump->stroke = pump->started ? 0 : 1; }";
    assert_eq!(at_fault(&source.replace("COMMENT", "Fills it.")), "pump_run");
    assert_eq!(at_fault(&source.replace("COMMENT", "Must be called before pump_run().")), "");
}

#[test]
fn nothing_follows_the_call_that_retires_an_object() {
    let source = "struct box { int *cell; };
        struct box *box_new(void) {
            struct box *box = malloc(sizeof *box);
            if (!box || !(box->cell = calloc(1, sizeof(int)))) abort();
            return box;
        }
        void box_VERB(struct box *box) { free(box->cell); }
        void box_free(struct box *box) { free(box->cell), free(box); }";
    assert_ne!(at_fault(&source.replace("VERB", "shrink")), "");
    assert_eq!(at_fault(&source.replace("VERB", "uninit")), "");
}

#[test]
fn an_assertion_may_ask_for_a_setting() {
    let source = "struct port { int mode, sent; };
        void port_init(struct port *port) { port->mode = port->sent = 0; }
        void port_VERB_text(struct port *port) { port->mode = 1; }
        static void put(struct port *port) { port->sent = 1; assert(port->mode); }
        void port_send(struct port *port) { port->sent = 2; put(port); }";
    assert_eq!(at_fault(&source.replace("VERB", "print")), "put");
    assert_eq!(at_fault(&source.replace("VERB", "set")), "");
}

#[test]
fn to_abort_for_want_of_memory_is_no_defect_whatever_the_cause() {
    let source =
        "void touch(size_t amount) { void *block = malloc(amount); if (!block) abort(); free(block); }";
    assert_eq!(at_fault(source), "");
}

#[test]
fn a_container_must_survive_a_failed_allocation_and_a_codec_need_not() {
    let source = "struct pipe { char *spare; int is_ready; };
        void pipe_init(struct pipe *pipe) { pipe->spare = 0, pipe->is_ready = 0; }
        void pipe_free(struct pipe *pipe) { free(pipe->spare); }
        int pipe_feed(struct pipe *pipe, const char *in, size_t in_size, char *out, size_t out_size) {
            if (!pipe->is_ready++ && !(pipe->spare = malloc(1))) return 0;
            *pipe->spare = in_size ? in[in_size - 1] : 0;
            OUTPUT
            return 1;
        }";
    assert_eq!(
        at_fault(&source.replace("OUTPUT", "").replace(", char *out, size_t out_size", "")),
        "pipe_feed"
    );
    assert_eq!(at_fault(&source.replace("OUTPUT", "if (out_size) out[out_size - 1] = 1;")), "");
}

#[test]
fn a_private_function_is_judged_through_its_callers() {
    let scale = "#include \"HEADER\"\nint scale(int by) { return by > 9 ? 1 : 100 / by; }";
    let api = "#include \"HEADER\"\nint percent(int by) { return by < 1 ? 0 : scale(by); }";
    let at_fault = |name: &str| {
        let (scale, api) = (scale.replace("HEADER", name), api.replace("HEADER", name));
        functions_at_fault(&project(&[
            (name, "int scale(int), percent(int);"),
            ("scale.c", &scale),
            ("api.c", &api),
        ]))
    };
    assert_eq!(at_fault("lib.h"), "scale");
    assert_eq!(at_fault("lib_internal.h"), "");
}

#[test]
fn the_helper_of_an_objects_maker_is_not_called_out_of_turn() {
    let header = "struct mill { int grain; };\nvoid mill_init(struct mill *);\nint mill_turn(struct mill *);";
    let mill = "#include \"stone.h\"
        void mill_init(struct mill *mill) { mill->grain = 0; }
        int mill_turn(struct mill *mill) { mill->grain = 3; return grind(mill); }";
    let stone = "#include \"stone.h\"\nint grind(struct mill *mill) { return 9 / mill->grain--; }";
    let desk = Desk::with(&[
        ("mill.h", header),
        ("stone.h", "#include \"mill.h\"\nint grind(struct mill *);"),
        ("mill.c", mill),
        ("stone.c", stone),
    ]);
    desk.exits(0, &format!("gen stone.c mill.c {OPTIONS}"));
    assert_eq!(functions_at_fault(&desk), "");
    desk.exits(0, &format!("gen stone.c mill.c -f grind --fresh {OPTIONS}"));
    assert_eq!(functions_at_fault(&desk), "grind");
}

#[test]
fn a_defect_that_two_suites_reach_is_listed_once() {
    let desk = project(&[
        ("share.c", "int share(int among) { return 100 / among; }"),
        ("bill.c", "int share(int);\nint bill(int guests) { return share(guests); }"),
    ]);
    assert_eq!(desk.reported("out", "findings").len(), 2);
    let sarif = desk.read("out/reports/findings.sarif");
    assert!(sarif.contains("findings/share-1") && !sarif.contains("findings/bill-1"), "{sarif}");
}

#[test]
fn a_read_delivers_as_much_as_it_says() {
    let source =
        "#include <unistd.h>\nint header(int fd) { char bytes[8]; return read(fd, bytes, SIZE) > 8; }";
    assert_eq!(at_fault(&source.replace("SIZE", "8")), "");
    assert_eq!(at_fault(&source.replace("SIZE", "9")), "header");
    let source = "#include <unistd.h>
        int is_blank(int fd) {
            unsigned char bytes[4000];
            if (read(fd, bytes, sizeof bytes) != sizeof bytes) return -1;
            return bytes[3999] == 0;
        }";
    let desk = Desk::with(&[("a.c", source)]);
    desk.exits(0, &format!("gen a.c {OPTIONS}"));
    assert!(desk.read("out/test_a.c").contains("CHECK_EQ(is_blank(0), 1)"), "{}", desk.read("out/test_a.c"));
}

#[test]
fn a_comment_or_a_hint_can_ask_for_a_call_first() {
    let source = "struct wheel { unsigned slots; };
        struct wheel *wheel_new(void) { return calloc(1, sizeof(struct wheel)); }
        void wheel_free(struct wheel *wheel) { free(wheel); }
        // ABOVE
        void wheel_size(struct wheel *wheel, unsigned slots) { if (slots) wheel->slots = slots; }
        // BELOW
        unsigned wheel_slot(struct wheel *wheel, unsigned delay) { return delay % wheel->slots; }";
    assert_eq!(at_fault(source), "wheel_slot");
    let source = &source.replace("if (slots) wheel->slots = slots;", "wheel->slots = slots | 1;");
    assert_eq!(at_fault(&source.replace("ABOVE", "Must be called before wheel_slot().")), "");
    assert_eq!(at_fault(&source.replace("BELOW", "Call wheel_size() first.")), "");
    let source = format!("#include <stdlib.h>\n{source}");
    let desk = Desk::with(&[("a.c", &source), ("casewright.toml", "setup = [\"wheel_size\"]")]);
    desk.exits(0, &format!("gen a.c {OPTIONS}"));
    assert_eq!(functions_at_fault(&desk), "");
}

#[test]
fn a_capacity_counts_bytes_and_a_row_length_does_not_count_rows() {
    let source = "void hex(char *out, size_t out_cap, size_t count) { if (count <= out_cap / 2) out[2 * count] = 0; }
        int trace(size_t n, int rows[][n]) { int sum = 0; for (size_t i = 0; i < n; i++) sum |= rows[i][i]; return sum; }";
    assert_eq!(at_fault(source), "hex");
}

#[test]
fn a_reproducer_builds_as_c89() {
    let desk = Desk::with(&[("a.c", "int share(among) int among; { return 100 / among; }")]);
    desk.exits(0, &format!("gen a.c {OPTIONS} -- -std=c89"));
    let output = desk.shell("! make -C out CC=gcc reproduce-a-1-division-by-zero");
    assert!(output.contains("division by zero"), "{output}");
}

#[test]
fn the_member_of_a_union_is_the_callers_to_choose() {
    let source = "struct cell { union { long number; int *target; } value; int tag; };
        int peek(const struct cell *cell) {
            const int *found = cell->tag == 3 && *cell->value.target ? OTHER : &cell->tag;
            return *found;
        }";
    assert_eq!(at_fault(&source.replace("OTHER", "cell->value.target")), "");
    assert_eq!(at_fault(&source.replace("OTHER", "NULL")), "peek");
}

#[test]
fn a_freed_block_is_no_argument_for_a_realloc_that_fails() {
    let source =
        "int grow(void) { void *block = malloc(1); FIRST; return !realloc(block, -1) && (free(block), 1); }";
    assert_eq!(at_fault(&source.replace("FIRST", "")), "");
    assert_eq!(at_fault(&source.replace("FIRST", "free(block)").replace("(free(block), 1)", "1")), "grow");
}
