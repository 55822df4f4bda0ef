//! Writes the generated models of docs/figures/walk.md: `large_models FOLDER [EDGES]`.

use std::path::PathBuf;

use casewright_walk::model::{Element, Model};
use casewright_walk::write::convert;
use fastrand::Rng;

fn edge(from: usize, to: usize) -> Element {
    Element { source_id: format!("v{from}"), target_id: format!("v{to}"), ..Element::default() }
}

fn scripted(from: usize, to: usize, guard: String, action: String) -> Element {
    Element { guard, actions: vec![action], ..edge(from, to) }
}

fn model(vertices: usize, mut edges: Vec<Element>, set_up: &str) -> Model {
    for (index, edge) in edges.iter_mut().enumerate() {
        (edge.id, edge.name) = (format!("e{index}"), format!("e_{index}"));
    }
    let vertex =
        |index| Element { id: format!("v{index}"), name: format!("v_{index}"), ..Element::default() };
    let (vertices, actions) = ((0..vertices).map(vertex).collect(), vec![set_up.into()]);
    Model { name: "Large".into(), start_id: "v0".into(), vertices, edges, actions, ..Model::default() }
}

/// A ring, and edges that lead at most `reach` vertices away.
fn ring(vertices: usize, edges: usize, reach: usize, rng: &mut Rng) -> Model {
    let chord = |_| {
        let from = rng.usize(..vertices);
        edge(from, (from + vertices + rng.usize(..2 * reach) - reach) % vertices)
    };
    let round = (0..vertices).map(|from| edge(from, (from + 1) % vertices));
    model(vertices, round.chain((vertices..edges).map(chord)).collect(), "")
}

fn with_costs(mut model: Model, rng: &mut Rng) -> Model {
    for edge in &mut model.edges {
        edge.properties.insert("cost".into(), (f64::from(rng.u16(1..1000)) / 10.0).into());
    }
    model
}

/// Every edge leads onwards, so thousands of tests are needed.
fn acyclic(vertices: usize, edges: usize, rng: &mut Rng) -> Model {
    let onwards = |index: usize| {
        let to = if index + 1 < vertices { index + 1 } else { rng.usize(1..vertices) };
        edge(rng.usize(to.saturating_sub(300)..to), to)
    };
    model(vertices, (0..edges).map(onwards).collect(), "")
}

/// 100 vertices and three digits: 100,000 states.
fn digits(rng: &mut Rng) -> Model {
    let mut model = Model { actions: vec!["a = 0; b = 0; c = 0".into()], ..ring(100, 400, 50, rng) };
    for (index, edge) in model.edges.iter_mut().enumerate() {
        let [read, written] = [(); 2].map(|()| rng.char('a'..='c'));
        if index >= 100 && rng.u8(..3) == 0 {
            edge.guard = format!("{read} == {}", rng.u8(..10));
        }
        if rng.u8(..3) == 0 {
            edge.actions.push(format!("{written} = ({written} + {}) % 10", rng.u8(1..10)));
        }
    }
    model
}

/// 17 flags: 131,072 states, and an edge that needs them all set.
fn flags() -> Model {
    let each = |text: fn(usize) -> String, separator| (0..17).map(text).collect::<Vec<_>>().join(separator);
    let set = (0..17).map(|i| scripted(0, 0, format!("!f{i}"), format!("f{i} = true")));
    let clear =
        (0..17).map(|i| scripted(0, 0, format!("f{i} && f{}", (i + 1) % 17), format!("f{i} = false")));
    let all = scripted(0, 0, each(|i| format!("f{i}"), " && "), String::new());
    model(1, set.chain(clear).chain([all]).collect(), &each(|i| format!("f{i} = false"), "; "))
}

/// An edge that opens after 100,000 rounds.
fn counter() -> Model {
    let up = scripted(0, 0, "n < 100000".into(), "n++".into());
    model(2, vec![up, scripted(0, 1, "n == 100000".into(), "n = 0".into()), edge(1, 0)], "n = 0")
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or("usage: large_models FOLDER [EDGES]")?);
    let edges: usize = arguments.next().map_or(Ok(100_000), |text| text.parse())?;
    let write =
        |name: &str, model| std::fs::write(folder.join(name).with_extension("json"), convert::json(&[model]));
    let rng = &mut Rng::with_seed(1);
    std::fs::create_dir_all(&folder)?;
    write("random", ring(edges / 5, edges, edges / 10, rng))?;
    write("sparse", ring(edges * 7 / 10, edges, edges * 7 / 20, rng))?;
    write("local", ring(edges * 3 / 10, edges, 10, rng))?;
    write("costs", with_costs(ring(edges / 5, edges, edges / 10, rng), rng))?;
    write("acyclic", acyclic(edges * 3 / 10, edges, rng))?;
    write("digits", digits(rng))?;
    write("flags", flags())?;
    Ok(write("counter", counter())?)
}
