//! Goals against llvm-cov, their text, and how sites depend on each other.

use std::process::Command;

use casewright_model::*;
use serde_json::Value;

use crate::subject::{Subject, fixture, output, tool, words};

const MAIN: &str = "#include <stdlib.h>\nlong subject(long, long);\n\
    int main(int n, char **w) { for (int i = 1; i + 1 < n; i += 2) subject(atol(w[i]), atol(w[i + 1])); }";

fn exported(subject: &Subject, inputs: &[(i64, i64)]) -> Value {
    let folder = subject.folder.path();
    if !folder.join("counted").exists() {
        std::fs::write(folder.join("main.c"), MAIN).unwrap();
        let flags = "-w -fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc 0.c main.c -o counted";
        output(tool("clang").current_dir(folder).args(flags.split(' ')));
    }
    output(
        Command::new(folder.join("counted")).args(words(inputs)).env("LLVM_PROFILE_FILE", folder.join("raw")),
    );
    output(tool("llvm-profdata").current_dir(folder).args(["merge", "raw", "-o", "merged"]));
    let json =
        output(tool("llvm-cov").current_dir(folder).args(["export", "counted", "-instr-profile=merged"]));
    serde_json::from_str::<Value>(&json).unwrap()["data"][0].take()
}

/// Each outcome is taken as often as llvm-cov counts, and the totals are its totals.
fn agrees_with_llvm_cov(subject: &Subject, inputs: &[(i64, i64)]) {
    let (run, data, program) = (subject.run(inputs), exported(subject, inputs), &subject.program);
    assert_eq!(run.ending, "passed");
    for (kind, name) in [(GoalKind::Branch, "branches"), (GoalKind::Mcdc, "mcdc")] {
        let goals = || program.goals.iter().filter(|goal| goal.kind == kind);
        let met = goals().filter(|goal| goal.way_met(|edge| run.hits(edge) > 0).is_some());
        let summary = &data["files"][0]["summary"][name];
        assert_eq!(
            [&summary["count"], &summary["covered"]],
            [goals().count(), met.count()],
            "{name} on {inputs:?}"
        );
    }
    for goal in program.goals.iter().filter(|goal| goal.kind == GoalKind::Branch) {
        let name = &program.routine_at(goal.place).name;
        let mut functions = data["functions"].as_array().unwrap().iter();
        let function =
            functions.find(|it| it["name"].as_str().unwrap().rsplit(':').next() == Some(name)).unwrap();
        let is_here = |branch: &&Value| {
            [6, 0, 1, 2, 3].iter().zip(goal.region).all(|(&at, number)| branch[at] == number)
        };
        let branches = function["branches"].as_array().unwrap().iter().filter(is_here);
        let counts: Vec<u64> =
            branches.map(|branch| branch[if goal.outcome { 4 } else { 5 }].as_u64().unwrap()).collect();
        let hits: u64 = goal.ways.iter().map(|way| run.hits(way[0])).sum();
        assert!(counts.contains(&hits), "{goal:?} is taken {hits} times, not {counts:?}");
    }
}

#[test]
fn every_kind_of_branch_is_counted_as_llvm_cov_counts_it() {
    let subject = Subject::of(&std::fs::read_to_string(fixture("torture.c")).unwrap());
    let all: Vec<(i64, i64)> = (-5..8).flat_map(|a| (-5..8).map(move |b| (a, b))).collect();
    agrees_with_llvm_cov(&subject, &all);
    for step in [23, 37, 61, 100] {
        agrees_with_llvm_cov(&subject, &all.iter().copied().skip(step / 2).step_by(step).collect::<Vec<_>>());
    }
    let in_endless_loop = subject.program.goals.iter().filter(|goal| goal.text == "a-- % 7 == 0");
    assert_eq!(in_endless_loop.filter(|goal| goal.ways.len() == 1).count(), 2);
}

/// Writes random programs that always end.
struct Writer(u64);

impl Writer {
    fn below(&mut self, bound: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % bound
    }

    fn condition(&mut self, depth: u32) -> String {
        match self.below(if depth == 0 { 3 } else { 8 }) {
            0 => format!("a > {}", self.below(4)),
            1 => format!("(b + r) % {}", 2 + self.below(3)),
            2 => format!("r % 5 == {}", self.below(4)),
            3 | 4 => format!("({} && {})", self.condition(depth - 1), self.condition(depth - 1)),
            5 | 6 => format!("({} || {})", self.condition(depth - 1), self.condition(depth - 1)),
            _ => format!("!({})", self.condition(depth - 1)),
        }
    }

    fn statement(&mut self, depth: u32, in_loop: bool) -> String {
        let condition = self.condition(2);
        let choice = self.below(if depth == 0 { 4 } else { 11 });
        let mut inner = |in_loop| self.statement(depth - 1, in_loop);
        match choice {
            0 => format!("r += {condition} ? 1 : 2;\n"),
            1 => format!("if ({condition}) return r;\n"),
            2 if in_loop => format!("if ({condition}) continue;\n"),
            3 if in_loop => format!("if ({condition}) break;\n"),
            2 | 3 => format!("r += {condition};\n"),
            4 => format!("if ({condition}) {{ {} }} else {{ {} }}\n", inner(in_loop), inner(in_loop)),
            5 => format!("for (int i = 0; i < 3 && {condition}; i++) {{ {} }}\n", inner(true)),
            6 => format!("do {{ {} }} while (0);\n", inner(true)),
            7 => format!(
                "switch (r % 4) {{ case 0: {} case 2: {} break; case 3: r++; }}\n",
                inner(in_loop),
                inner(in_loop)
            ),
            8 => format!("if ({condition}) goto done; {}", inner(in_loop)),
            _ => inner(in_loop) + &inner(in_loop),
        }
    }
}

#[test]
fn random_programs_are_counted_as_llvm_cov_counts_them() {
    let (mut writer, mut source, mut calls) = (Writer(1), String::new(), String::new());
    for at in 0..40 {
        let body = writer.statement(4, false) + &writer.statement(3, false);
        source += &format!("static int f{at}(int a, int b) {{ int r = 0;\n{body} done: return r; }}\n");
        calls += &format!(" + f{at}(a, b)");
    }
    let subject = Subject::of(&format!("{source}long subject(long a, long b) {{ return 0{calls}; }}"));
    agrees_with_llvm_cov(&subject, &(0..30).map(|at| (at % 5, at / 5)).collect::<Vec<_>>());
    agrees_with_llvm_cov(&subject, &[(1, 2), (4, 1)]);
}

#[test]
fn goals_are_quoted_on_one_line_and_in_terms_of_a_macros_arguments() {
    let source = "#define IN(c, low, high) ((c) >= low && (c) <= high)\n#define DIGIT(c) IN(c, '0', '9')\n\
        #define MAX(a, b) (a + b)\nlong subject(long x, long y) {\n\
        if (DIGIT(x)) return 1;\n if (x /* é */ ==\n  y) return 2;\n if (y < MAX(x, 2)) return 3;\n\
        switch (y) { case 7: return 4; }\n return 0; }";
    for source in [source.to_owned(), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
        let program = Subject::of(&source).program;
        let goals = program.goals.iter().filter(|goal| goal.kind == GoalKind::Branch && goal.outcome);
        let quoted: Vec<(u32, &str)> =
            goals.map(|goal| (program.places[goal.place].line, &*goal.text)).collect();
        let expected = [
            (5, "x >= '0'"),
            (5, "x <= '9'"),
            (6, "x == y"),
            (8, "y < MAX(x, 2)"),
            (9, "y has a case"),
            (9, "case 7"),
        ];
        assert_eq!(quoted, expected);
    }
}

#[test]
fn sites_depend_on_the_conditions_that_lead_to_them() {
    let subject = Subject::of(
        "static int leaf(long c) { if (c == 9) return 1; return 0; }\n\
        long subject(long a, long b) {\n\
            while (a > 0 && !(b > 1 || b < -1)) { if (a == 5) return leaf(b); a--; }\n\
            return a == -3 ? 1 : 0; }",
    );
    let site = |text| &subject.program.sites[subject.edge(text, true).site()];
    let entry = |routine: usize| subject.program.routines[routine].entry;
    let [outer, inner] = ["subject", "leaf"]
        .map(|name| subject.program.routines.iter().position(|it| it.name == name).unwrap());
    assert_eq!(site("a > 0").depends_on, [Edge::new(entry(outer), true)]);
    assert_eq!(site("b < -1").depends_on, [subject.edge("b > 1", false)]);
    assert_eq!(site("a == 5").depends_on, [subject.edge("b < -1", false)]);
    assert_eq!(subject.program.sites[entry(inner)].depends_on, [subject.edge("a == 5", true)]);
    assert_eq!(site("b < -1").next, ["a == 5", "a == -3"].map(|text| [subject.edge(text, true).site()]));
    assert_eq!(site("a == 5").next[0], [subject.edge("a > 0", true).site()]);
}
