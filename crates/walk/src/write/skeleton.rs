//! A tour as a test file with a function to fill in for each step.

use casewright_files::STAMP;
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::quoted;
use crate::graph::Graph;

/// Elements of one model that have the same name are the same step, as in GraphWalker.
struct Steps<'a> {
    graph: &'a Graph,
    /// By model and name: the function, and whether it stands for an edge.
    functions: IndexMap<(usize, &'a str), (String, bool)>,
}

impl<'a> Steps<'a> {
    fn of(graph: &'a Graph, tests: &[Vec<usize>]) -> Self {
        let (mut functions, mut taken) = (IndexMap::new(), FxHashSet::default());
        for &index in tests.iter().flatten().filter(|&&element| !graph[element].name.is_empty()) {
            let (model, element) = (graph.model_of(index), &graph[index]);
            functions.entry((model, element.name.as_str())).or_insert_with(|| {
                let verb = if element.is_edge { "do" } else { "check" };
                let owner = if graph.models.len() > 1 { graph.models[model].short_name() } else { "" };
                let name = element.name.strip_prefix(if element.is_edge { "e_" } else { "v_" });
                let parts = [verb, owner, name.unwrap_or(&element.name)];
                let words = parts.iter().flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
                let base = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
                // A name without ASCII leaves only the verb, and `do` is a word of C.
                let plain = Some(base.clone()).filter(|base| base != verb);
                let mut candidates = plain.into_iter().chain((taken.len()..).map(|n| format!("{base}_{n}")));
                (
                    candidates.find(|name| taken.insert(name.clone())).expect("numbers do not run out"),
                    element.is_edge,
                )
            });
        }
        Self { graph, functions }
    }

    /// The function of each named step of `test`.
    fn calls(&self, test: &[usize]) -> impl Iterator<Item = &str> {
        let key = |&element: &usize| (self.graph.model_of(element), self.graph[element].name.as_str());
        test.iter().map(key).filter_map(|key| self.functions.get(&key)).map(|(function, _)| function.as_str())
    }

    /// Each function with what is to be written in it.
    fn stubs(&self) -> impl Iterator<Item = (&str, String)> {
        self.functions.iter().map(|((_, name), (function, is_edge))| {
            (function.as_str(), format!("{} {name}", if *is_edge { "perform" } else { "check" }))
        })
    }
}

pub fn pytest(graph: &Graph, tests: &[Vec<usize>]) -> String {
    let steps = Steps::of(graph, tests);
    let mut text = format!(
        "# A tour written by casewright, which leaves this file alone once you edit it.\n# {STAMP}\n\n\
         import pytest\n\n\n@pytest.fixture\ndef system():\n    \
         \"\"\"Start the system under test afresh, and stop it after the yield.\"\"\"\n    yield None\n"
    );
    for (function, task) in steps.stubs() {
        text += &format!(
            "\n\ndef {function}(system):\n    pytest.skip({})\n",
            quoted(&format!("to write: {task}"))
        );
    }
    for (test, number) in tests.iter().zip(1..) {
        let body: String = steps.calls(test).map(|function| format!("    {function}(system)\n")).collect();
        text += &format!(
            "\n\ndef test_tour_{number}(system):\n{}",
            if body.is_empty() { "    pass\n" } else { &body }
        );
    }
    text
}

pub fn c(graph: &Graph, tests: &[Vec<usize>]) -> String {
    let steps = Steps::of(graph, tests);
    let mut text = format!(
        "/* A tour written by casewright, which leaves this file alone once you edit it.\n * {STAMP} */\n\n\
         #include <stdio.h>\n#include <stdlib.h>\n\n\
         #define TO_WRITE(task) (fprintf(stderr, \"to write: %s\\n\", task), exit(EXIT_FAILURE))\n\n\
         /* Start the system under test afresh. */\nstatic void set_up(void)\n{{\n}}\n"
    );
    for (function, task) in steps.stubs() {
        text += &format!("\nstatic void {function}(void)\n{{\n    TO_WRITE(\"{}\");\n}}\n", c_string(&task));
    }
    for (test, number) in tests.iter().zip(1..) {
        let body: String = steps.calls(test).map(|function| format!("    {function}();\n")).collect();
        text += &format!("\nstatic void test_tour_{number}(void)\n{{\n    set_up();\n{body}}}\n");
    }
    let runs: String =
        (1..=tests.len()).map(|n| format!("    test_tour_{n}();\n    puts(\"ok {n}\");\n")).collect();
    text + &format!("\nint main(void)\n{{\n{runs}    return EXIT_SUCCESS;\n}}\n")
}

/// `?` is escaped because of trigraphs.
fn c_string(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().map(escaped).collect()
}
