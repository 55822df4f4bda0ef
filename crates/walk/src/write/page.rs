//! One self-contained page: the models, coloured by how often the tour visits them, and its steps.

use casewright_files::{STAMP, escape_markup};

use super::layout::{BOX_HEIGHT, Curve, Frame, Layout};
use crate::graph::Graph;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// `gaps` are what was not covered, and why.
pub fn page(graph: &Graph, tests: &[Vec<usize>], summary: &str, gaps: &[(String, String)]) -> String {
    let mut visits = vec![0; graph.elements.len()];
    tests.iter().flatten().for_each(|&element| visits[element] += 1);
    let drawings: String = (0..graph.models.len()).map(|model| drawing(graph, model, &visits)).collect();
    let gap = |(what, why): &(String, String)| {
        format!("<li>Not covered: <b>{}</b>: {}</li>\n", escape_markup(what), escape_markup(why))
    };
    let step = |&element: &usize| {
        let kind = if graph[element].is_edge { "edge" } else { "vertex" };
        format!(
            "<li class=\"{kind}\" data-element=\"e{element}\">{}</li>\n",
            escape_markup(graph[element].title())
        )
    };
    let test = |(test, number): (&Vec<usize>, usize)| {
        format!("<h2>Test {number}</h2>\n<ol>\n{}</ol>\n", test.iter().map(step).collect::<String>())
    };
    format!(
        r#"<!doctype html>
<!-- {STAMP} -->
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tour of {title}</title>
<style>{STYLE}</style>
<main>
<h1>Tour of {title}</h1>
<p class="summary">{summary}</p>
<ul>{gaps}</ul>
<p class="key"><span class="once">visited</span> <span class="again">edge repeated</span> <span class="never">not visited</span></p>
{drawings}</main>
<nav>
<input type="range" min="0" value="0" aria-label="Step of the tour">
{tests}</nav>
<script>{SCRIPT}</script>
</html>
"#,
        title = escape_markup(graph.models[0].short_name()),
        summary = escape_markup(summary),
        gaps = gaps.iter().map(gap).collect::<String>(),
        tests = tests.iter().zip(1..).map(test).collect::<String>(),
    )
}

fn drawing(graph: &Graph, model: usize, visits: &[usize]) -> String {
    let layout = Layout::of(graph, model);
    let group = |index: usize, shape: String, (x, y): (f64, f64)| {
        let element = &graph[index];
        let (class, count) = match visits[index] {
            0 => ("never", String::new()),
            count if count > 1 && element.is_edge => ("again", format!(" ×{count}")),
            _ => ("once", String::new()),
        };
        let facts = [
            ("guard", element.guard.clone()),
            ("actions", element.actions.join(" ")),
            ("requirements", element.requirements.join(", ")),
            ("shared state", element.shared_state.clone()),
            ("visits", visits[index].to_string()),
        ];
        let facts: String =
            facts.iter().filter(|(_, v)| !v.is_empty()).map(|(k, v)| format!("\n{k}: {v}")).collect();
        format!(
            "<g id=\"e{index}\" class=\"{class}\"><title>{}</title>{shape}\
             <text x=\"{x:.0}\" y=\"{y:.0}\">{}{count}</text></g>\n",
            escape_markup(&format!("{element}{facts}")),
            escape_markup(element.title()),
        )
    };
    let edge = |(edge, curve): &(usize, Curve)| {
        let [a, b, c, d] = curve.0.map(|(x, y)| format!("{x:.0},{y:.0}"));
        let (before, tip) = (curve.0[2], curve.0[3]);
        let angle = (tip.1 - before.1).atan2(tip.0 - before.0).to_degrees();
        let shape = format!(
            "<path d=\"M{a} C{b} {c} {d}\"/><polygon points=\"0,0 -10,-4 -10,4\" \
             transform=\"translate({d}) rotate({angle:.0})\"/>"
        );
        // Off the middle, so that the labels of opposite and of parallel edges do not meet.
        group(*edge, shape, curve.at(0.3 + 0.07 * (edge % 3) as f64))
    };
    let vertex = |&(vertex, Frame { centre, width }): &(usize, Frame)| {
        let (x, y) = (centre.0 - width / 2.0, centre.1 - BOX_HEIGHT / 2.0);
        let corner = if graph[vertex].shared_state.is_empty() { 4 } else { 15 };
        let shape = format!(
            "<rect x=\"{x:.0}\" y=\"{y:.0}\" width=\"{width:.0}\" height=\"{BOX_HEIGHT}\" rx=\"{corner}\"/>"
        );
        group(vertex, shape, centre)
    };
    let [left, top, width, height] = layout.bounds();
    format!(
        "<h2>{}</h2>\n<svg viewBox=\"{left:.0} {top:.0} {width:.0} {height:.0}\" width=\"{width:.0}\" \
         height=\"{height:.0}\">\n{}</svg>\n",
        escape_markup(&graph.models[model].name),
        layout.curves.iter().map(edge).chain(layout.frames.iter().map(vertex)).collect::<String>(),
    )
}
