//! Readers, scripts and generators, on models small enough to write out.

use casewright_walk::cover::{self, Criterion};
use casewright_walk::error::Result;
use casewright_walk::generate::Machine;
use casewright_walk::graph::Graph;
use casewright_walk::plan::Limits;
use casewright_walk::read;
use casewright_walk::script::Program;
use casewright_walk::write::convert::{Format, convert};

const DOOR: &str = include_str!("../../../examples/walk/door.json");
const ORDER: &str = include_str!("../../../examples/walk/order.mmd");

fn graph(file: &str, text: &str) -> Result<Graph> {
    Graph::link(read::parse(file, text)?.models)
}

fn diagram(lines: &str) -> Graph {
    graph("m.mmd", &format!("stateDiagram-v2\n{lines}")).unwrap()
}

/// The gaps, then the summary.
fn report(graph: &Graph) -> Result<String> {
    let limits = Limits { max_states: 5000, ..Limits::default() };
    let tour = cover::tour(graph, &Program::checked(graph)?, Criterion::Edges, limits)?;
    Ok(tour.gaps.iter().map(|(what, why)| format!("{what}: {why}\n")).collect::<String>()
        + &tour.summary(graph))
}

fn machine(mut graph: Graph, generator: &str) -> Machine {
    graph.models.iter_mut().for_each(|model| model.generator = generator.into());
    Machine::new(graph, Limits { seed: 1, ..Limits::default() }).unwrap()
}

fn finish(machine: &mut Machine) -> Result<Vec<String>> {
    let mut names = Vec::new();
    while machine.has_next() {
        let element = machine.step()?;
        names.push(machine.graph[element].name.clone());
    }
    Ok(names)
}

fn walk(graph: Graph, generator: &str) -> Result<String> {
    finish(&mut machine(graph, generator)).map(|names| names.join(" "))
}

#[test]
fn a_mermaid_composite_is_left_from_each_state_in_it() {
    assert_eq!(
        report(&graph("o.mmd", ORDER).unwrap()).unwrap(),
        "9 of 9 edges   2 tests   14 steps   optimal"
    );
}

#[test]
fn conversion_keeps_guards_actions_and_requirements() {
    let models = read::parse("door.json", DOOR).unwrap().models;
    let formats =
        [(Format::Json, "json"), (Format::Graphml, "graphml"), (Format::Dot, "dot"), (Format::Java, "java")];
    for (format, extension) in formats {
        let back = read::parse(&format!("Door.{extension}"), &convert(&models, format)).unwrap().models;
        assert_eq!(back[0].actions, models[0].actions, "{extension}");
        for (read, written) in back[0].vertices.iter().zip(&models[0].vertices) {
            assert_eq!(
                (&read.name, &read.requirements),
                (&written.name, &written.requirements),
                "{extension}"
            );
        }
        assert_eq!(back[0].edges[..5], models[0].edges, "{extension}");
        assert!(report(&Graph::link(back).unwrap()).unwrap().ends_with("optimal"));
    }
}

#[test]
fn what_cannot_be_covered_is_named_with_its_cause() {
    let model = "[*] --> A : go / n = 0\nA --> A : up / n++\nA --> B : never [n < 0]\nB --> A : back\nC --> A : orphan";
    let expected = "edge never (edge-3): its guard [n < 0] is never true\n\
        edge back (edge-4): it lies behind edge never (edge-3), whose guard [n < 0] is never true\n\
        edge orphan (edge-5): no edge leads to C\n\
        2 of 5 edges   1 test   2 steps   optimal";
    assert_eq!(report(&diagram(model)).unwrap(), expected);
}

#[test]
fn an_endless_space_is_not_called_exhausted() {
    let text = report(&diagram("[*] --> A : go / n = 0\nA --> A : up / n += 2\nA --> B : odd [n % 2 == 1]"))
        .unwrap();
    assert!(text.contains("is false in all 5000 states searched; there are more"), "{text}");
}

#[test]
fn arrays_and_functions_are_planned_with() {
    let model = "[*] --> A : go / s = []; function full() { return s.length == 3 }\n\
        A --> A : push [!full()] / s.push(1);\nA --> B : done [full()]";
    assert_eq!(report(&diagram(model)).unwrap(), "3 of 3 edges   1 test   5 steps   optimal");
}

#[test]
fn bad_scripts_are_reported_with_their_element() {
    for (label, cause) in [
        ("[missing > 1]", "missing is not defined"),
        ("[1 +]", "SyntaxError"),
        ("[1]", "neither true nor false"),
        ("/ while (true) {};", "ran for more than"),
        (
            "/ a = []; while (true) a.push('x'.repeat(1e6) + a.length, new Array(1e6).fill(0));",
            "used more than",
        ),
        ("/ function f() { f() }; f();", "stack"),
        ("/ x = require('fs');", "require is not defined"),
        ("/ x = Java.type('java.io.File');", "Java is not defined"),
    ] {
        let error = report(&diagram(&format!("A --> B : e {label}"))).unwrap_err().to_string();
        assert!(error.starts_with("m.mmd: model m: edge e") && error.contains(cause), "{label}: {error}");
    }
}

#[test]
fn bad_models_are_reported_with_their_place() {
    let typo = DOOR.replace(r#""targetVertexId": "alarm""#, r#""targetVertexId": "alrm""#);
    for (file, text, cause) in [
        (
            "d.json",
            &*typo,
            "d.json: model Door: edge e_OneTooMany (trip): its target alrm is not the id of a vertex; did",
        ),
        ("d.json", "{\"models\":\n[}", "d.json:2:2: "),
        ("d.graphml", "<graphml>\n<graph></graphml>", "d.graphml:2: "),
        ("d.graphml", "\n\n<graphml>\n<graph></graphml>", "d.graphml:4: "),
        ("d.mmd", "stateDiagram-v2\nA -> B", "d.mmd:2: "),
        ("d.dot", "digraph {\na -> }", "d.dot:2: "),
    ] {
        let error = graph(file, text).err().unwrap().to_string();
        assert!(error.starts_with(cause), "{error}");
    }
}

#[test]
fn damaged_files_never_panic() {
    let models = read::parse("order.mmd", ORDER).unwrap().models;
    let formats = [
        (Format::Json, "m.json"),
        (Format::Graphml, "m.graphml"),
        (Format::Dot, "m.dot"),
        (Format::Java, "m.java"),
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let samples = formats.map(|(format, file)| (file, convert(&models, format)));
    for (file, text) in samples.into_iter().chain([("m.mmd", ORDER.into())]) {
        let mut refused = 0;
        for _ in 0..2000 {
            let mut chars: Vec<char> = text.chars().collect();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..chars.len());
                let end = (at + rng.usize(..6)).min(chars.len());
                chars.splice(at..end, rng.choice("{}[]<>\"/;:=é\n *-,\\".chars().collect::<Vec<_>>()));
            }
            let outcome = graph(file, &String::from_iter(chars));
            refused += usize::from(
                outcome.inspect_err(|e| assert!(e.to_string().starts_with(file), "{e}")).is_err(),
            );
        }
        assert!(refused > 0, "{file}");
    }
}

const RING: &str = "A --> B : ab\nB --> C : bc REQTAG=R\nC --> A : ca dependency=80";

#[test]
fn stop_conditions_end_where_graphwalker_ends() {
    for (generator, expected) in [
        ("random(length(4))", "A ab B bc C"),
        ("random(length(5))", "A ab B bc C"),
        ("random(reached_edge(bc))", "A ab B bc"),
        ("random(reached_vertex(A))", "A"),
        ("random(vertex_coverage(50))", "A ab B"),
        ("random(requirement_coverage(100))", "A ab B bc C"),
        ("random(dependency_edge_coverage(80))", "A ab B bc C ca A"),
        ("random(time_duration(0))", "A"),
        ("random(never or (reached_vertex(B) and length(5)))", "A ab B bc C"),
        ("quick_random(edge_coverage(100)) a_star(reached_vertex(B))", "A ab B bc C ca A ab B"),
    ] {
        assert_eq!(walk(diagram(RING), generator).unwrap(), expected, "{generator}");
    }
}

#[test]
fn every_generator_ends_on_a_goal_that_cannot_be_met() {
    for name in ["random", "weighted_random", "quick_random", "a_star", "shortest_all_paths"] {
        let model = diagram(&format!("{RING}\nB --> A : shut [false]"));
        let error = walk(model, &format!("{name}(edge_coverage(100))")).unwrap_err().to_string();
        assert!(
            error.ends_with("not covered: edge shut (edge-4): its guard [false] is never true"),
            "{error}"
        );
    }
    let error = walk(diagram("A --> B : ab"), "random(length(9))").unwrap_err().to_string();
    assert!(error.ends_with("vertex B: the walk is at a dead end, as no edge leaves it"), "{error}");
}

#[test]
fn weights_are_probabilities_and_the_rest_is_shared() {
    let model = diagram("A --> A : x weight=0.8\nA --> A : y\nA --> A : z");
    let names = walk(model, "weighted_random(length(20000))").unwrap();
    let hundreds = ['x', 'y', 'z'].map(|name| (names.matches(name).count() + 250) / 500 * 5);
    assert_eq!(hundreds, [80, 10, 10]);
    let error = walk(diagram("A --> A : x weight=0.8\nA --> A : y weight=0.8"), "weighted_random(length(3))");
    assert!(error.unwrap_err().to_string().contains("more than 1"));
}

#[test]
fn a_predefined_path_is_followed_or_faulted() {
    let along = |path: &str| {
        let text =
            DOOR.replace(r#""generator""#, &format!(r#""predefinedPathEdgeIds": {path}, "generator""#));
        walk(graph("d.json", &text).unwrap(), "predefined_path(predefined_path)")
    };
    let expected = "v_Locked e_WrongCode v_Locked e_WrongCode v_Locked e_RightCode v_Open";
    assert_eq!(along(r#"["wrong", "wrong", "right"]"#).unwrap(), expected);
    assert!(along(r#"["trip"]"#).unwrap_err().to_string().ends_with("[failures == 3] is false"));
}

#[test]
fn the_walk_leaps_to_a_later_model_that_nothing_leads_to() {
    let models =
        ["A --> B : ab", "C --> D : cd"].map(|lines| read::parse("m.mmd", &format!("stateDiagram\n{lines}")));
    let linked = Graph::link(models.into_iter().flat_map(|file| file.unwrap().models).collect()).unwrap();
    assert_eq!(report(&linked).unwrap(), "2 of 2 edges   1 test   2 steps   optimal");
    assert_eq!(walk(linked, "random(edge_coverage(100))").unwrap(), "A ab B C cd D");
}

#[test]
fn a_tour_is_replanned_when_the_client_changes_data() {
    let model = "[*] --> A : go / n = 0\nA --> A : up [n < 5] / n++\nA --> B : out [n == 5]";
    let mut machine = machine(diagram(model), "shortest_all_paths(edge_coverage(100))");
    (0..4).for_each(|_| _ = machine.step().unwrap());
    machine.set_data("n = 4").unwrap();
    assert_eq!(finish(&mut machine).unwrap(), ["up", "A", "out", "B"]);
}

#[test]
fn a_requirement_named_twice_on_one_edge_counts_once() {
    let model = diagram(
        "A --> B : x REQTAG=R, R\nA --> C : y REQTAG=S, S\nB --> A : z\nC --> D : w REQTAG=R, R\n\
         A --> E : u REQTAG=S, T, T",
    );
    let tour = cover::tour(&model, &Program::new(&model), Criterion::Requirements, Limits::default());
    assert_eq!(tour.unwrap().summary(&model), "3 of 3 requirements   1 test   3 steps   optimal");
}

#[test]
fn edge_coverage_ignores_dependencies() {
    let mut ring = diagram(RING);
    ring.elements.iter_mut().for_each(|element| element.dependency = -1.0);
    assert_eq!(walk(ring, "random(edge_coverage(100))").unwrap(), "A ab B bc C ca A");
}

#[test]
fn a_leap_does_not_make_a_test_too_long() {
    let models = ["[*] --> A : go", "C --> D : cd"]
        .map(|lines| read::parse("m.mmd", &format!("stateDiagram\n{lines}")));
    let linked = Graph::link(models.into_iter().flat_map(|file| file.unwrap().models).collect()).unwrap();
    let within = |limit| {
        let limits = Limits { max_length: Some(limit), ..Limits::default() };
        cover::tour(&linked, &Program::new(&linked), Criterion::Edges, limits).map(|tour| tour.covered)
    };
    assert_eq!(within(2), Ok(2));
    assert!(within(1).unwrap_err().to_string().ends_with("--max-length must be more than 1"));
}

#[test]
fn only_elements_count_as_nesting_in_graphml() {
    let read = |content: String| {
        graph("m.graphml", &format!("<graphml><graph><node id='a'>{content}</node></graph></graphml>"))
    };
    let nested = |depth: usize| "<a>/>".repeat(depth - 3) + &"</a>".repeat(depth - 3);
    assert!(read(format!("<data><![CDATA[{}]]></data>", "line<br>".repeat(400))).is_ok());
    assert!(read(nested(300)).is_ok());
    assert!(read(nested(301)).err().unwrap().to_string().ends_with("nested more than 300 deep"));
}

#[test]
fn a_dot_subgraph_inherits_defaults_and_keeps_its_own() {
    let text = "digraph { edge [label=go]; { a -> b; edge [label=back]; b -> a } /*/ c */ b -> b }";
    let edges = &read::parse("m.dot", text).unwrap().models[0].edges;
    assert_eq!(Vec::from_iter(edges.iter().map(|edge| &edge.name)), ["go", "back", "go"]);
}

#[test]
fn a_dot_start_marker_has_one_arrow_out_and_none_in() {
    let text = r#"digraph { node [label=""]; a -> a; b -> a; b -> c; marker -> c }"#;
    let model = &read::parse("m.dot", text).unwrap().models[0];
    assert_eq!((&*model.start_id, model.vertices.len(), model.edges.len()), ("c", 3, 3));
}
