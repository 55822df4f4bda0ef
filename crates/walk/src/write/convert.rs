//! `gw convert`. Only JSON holds several models; the other formats get a document for each.

use casewright_files::escape_markup;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::quoted;
use crate::model::{Element, Model};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Json,
    Graphml,
    Dot,
    Java,
}

const START_MARKER: &str = "__start";

pub fn convert(models: &[Model], format: Format) -> String {
    match format {
        Format::Json => json(models) + "\n",
        Format::Graphml => models.iter().map(graphml).collect(),
        Format::Dot => models.iter().map(dot).collect(),
        Format::Java => models.iter().map(java).collect(),
    }
}

fn without_blanks(mut object: Value) -> Value {
    let is_blank = |value: &Value| [json!(""), json!([]), json!({}), json!(0.0)].contains(value);
    object.as_object_mut().expect("an object").retain(|_, value| !is_blank(value));
    object
}

pub fn json(models: &[Model]) -> String {
    let element = |e: &Element| {
        let dependency = if e.dependency == 0.0 { json!("") } else { json!(e.dependency as i64) };
        without_blanks(json!({
            "id": e.id, "name": e.name, "sharedState": e.shared_state,
            "sourceVertexId": e.source_id, "targetVertexId": e.target_id,
            "guard": e.guard, "actions": e.actions, "requirements": e.requirements,
            "weight": e.weight, "dependency": dependency, "properties": e.properties,
        }))
    };
    let model = |m: &Model| {
        let mut object = without_blanks(json!({
            "name": m.name, "id": m.id, "generator": m.generator, "startElementId": m.start_id,
            "actions": m.actions, "properties": m.properties, "predefinedPathEdgeIds": m.predefined_path,
        }));
        object["vertices"] = m.vertices.iter().map(element).collect();
        object["edges"] = m.edges.iter().map(element).collect();
        object
    };
    format!("{:#}", json!({ "models": Value::from_iter(models.iter().map(model)) }))
}

/// The label that [`crate::read`] takes apart again. `set_up` is the model's actions.
fn label(name: &str, element: &Element, set_up: &[String]) -> String {
    let statements = |actions: &[String]| {
        let given =
            actions.iter().map(|action| action.trim().trim_end_matches(';')).filter(|a| !a.is_empty());
        given.map(|action| format!("{action};")).collect::<Vec<_>>().join(" ")
    };
    let number = |value: f64| if value == 0.0 { String::new() } else { value.to_string() };
    let cost = element.properties.get("cost").filter(|_| element.is_edge).and_then(crate::model::number);
    let fields = [
        ("", name.to_owned(), ""),
        ("SHARED:", element.shared_state.replace(char::is_whitespace, "_"), ""),
        ("[", element.guard.clone(), "]"),
        ("/ ", statements(&element.actions), ""),
        ("INIT: ", statements(set_up), ""),
        ("REQTAG=", element.requirements.join(", "), ""),
        ("weight=", number(element.weight), ""),
        ("dependency=", number(element.dependency), ""),
        ("cost=", number(cost.unwrap_or_default()), ""),
        ("", if element.is_blocked() { "BLOCKED".into() } else { String::new() }, ""),
    ];
    let given = fields.into_iter().filter(|(_, value, _)| !value.is_empty());
    given.map(|(before, value, after)| format!("{before}{value}{after}")).collect::<Vec<_>>().join("\n")
}

/// The elements with their labels. A drawing shows the start by an arrow from a marker, so a start
/// edge is drawn from there and, if the walk can come back to its source, from that as well.
fn drawn(model: &Model, name: impl Fn(&str) -> String) -> Vec<(Element, String)> {
    let is_entered = |id: &str| {
        let is_shared = |vertex: &Element| vertex.id == id && !vertex.shared_state.is_empty();
        model.edges.iter().any(|edge| edge.target_id == id) || model.vertices.iter().any(is_shared)
    };
    let start = model.elements().find(|element| !element.id.is_empty() && element.id == model.start_id);
    let replaced = start.filter(|start| start.is_edge && !is_entered(&start.source_id));
    let mut elements: Vec<Element> = model.elements().filter(|&e| Some(e) != replaced).cloned().collect();
    if let Some(start) = start {
        let entry = match start.is_edge {
            true => start.clone(),
            false => Element { is_edge: true, target_id: start.id.clone(), ..Element::default() },
        };
        let id = replaced.map_or_else(|| format!("{START_MARKER}_edge"), |edge| edge.id.clone());
        let marker = Element { id: START_MARKER.into(), name: "Start".into(), ..Element::default() };
        elements.insert(model.vertices.len(), marker);
        elements.push(Element { id, source_id: START_MARKER.into(), ..entry });
    }
    elements.retain(|element| !element.is_edge || !element.source_id.is_empty());
    let labelled = |(index, element): (usize, Element)| {
        let text = label(&name(&element.name), &element, if index == 0 { &model.actions } else { &[] });
        (element, text)
    };
    elements.into_iter().enumerate().map(labelled).collect()
}

fn graphml(model: &Model) -> String {
    let mut text = String::from(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" xmlns:y="http://www.yworks.com/xml/graphml">
  <key id="d0" for="node" yfiles.type="nodegraphics"/>
  <key id="d1" for="edge" yfiles.type="edgegraphics"/>
  <graph id="G" edgedefault="directed">
"#,
    );
    for (index, (element, label)) in
        drawn(model, |name| name.replace(char::is_whitespace, "_")).iter().enumerate()
    {
        let [id, source, target, label] =
            [&element.id, &element.source_id, &element.target_id, label].map(|text| escape_markup(text));
        let at = |axis, or: usize| element.properties.get(axis).and_then(Value::as_f64).unwrap_or(or as f64);
        text += &match element.is_edge {
            true => format!(
                "    <edge id=\"{id}\" source=\"{source}\" target=\"{target}\"><data key=\"d1\"><y:PolyLineEdge>\
                 <y:Arrows source=\"none\" target=\"standard\"/><y:EdgeLabel>{label}</y:EdgeLabel>\
                 </y:PolyLineEdge></data></edge>\n"
            ),
            false => format!(
                "    <node id=\"{id}\"><data key=\"d0\"><y:ShapeNode>\
                 <y:Geometry x=\"{}\" y=\"{}\" width=\"160\" height=\"50\"/><y:NodeLabel>{label}</y:NodeLabel>\
                 </y:ShapeNode></data></node>\n",
                at("x", index % 6 * 260),
                at("y", index / 6 * 160),
            ),
        };
    }
    text + "  </graph>\n</graphml>\n"
}

fn dot(model: &Model) -> String {
    let string =
        |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let line = |(element, label): (Element, String)| {
        let [id, source, target, label] =
            [&element.id, &element.source_id, &element.target_id, &label].map(|text| string(text));
        match element.is_edge {
            true => format!("  {source} -> {target} [id={id}, label={label}];\n"),
            false => format!("  {id} [label={label}];\n"),
        }
    };
    let body: String = drawn(model, str::to_owned).into_iter().map(line).collect();
    format!("digraph {} {{\n{body}}}\n", string(&model.name))
}

fn java(model: &Model) -> String {
    let variables: FxHashMap<&str, usize> =
        model.vertices.iter().map(|vertex| &*vertex.id).zip(0..).collect();
    let call = |method: &str, text: &str| (!text.is_empty()).then(|| format!(".{method}({})", quoted(text)));
    let wrapped = |method: &str, class: &str, text: &String| {
        (!text.is_empty()).then(|| format!(".{method}(new {class}({}))", quoted(text)))
    };
    let setters = |e: &Element| -> String {
        let end = |method: &str, id: &str| variables.get(id).map(|index| format!(".{method}(vertex{index})"));
        let single = [
            call("setId", &e.id),
            call("setName", &e.name),
            call("setSharedState", &e.shared_state),
            end("setSourceVertex", &e.source_id),
            end("setTargetVertex", &e.target_id),
            wrapped("setGuard", "Guard", &e.guard),
            (e.weight != 0.0).then(|| format!(".setWeight({:?})", e.weight)),
            (e.dependency != 0.0).then(|| format!(".setDependency({})", e.dependency as i64)),
        ];
        let actions = e.actions.iter().map(|action| wrapped("addAction", "Action", action));
        let requirements = e.requirements.iter().map(|key| wrapped("addRequirement", "Requirement", key));
        single.into_iter().chain(actions).chain(requirements).flatten().collect()
    };
    let mut body = String::new();
    for (index, vertex) in model.vertices.iter().enumerate() {
        body += &format!("    Vertex vertex{index} = new Vertex(){};\n", setters(vertex));
        body += &format!("    model.addVertex(vertex{index});\n");
    }
    body.extend(model.edges.iter().map(|edge| format!("    model.addEdge(new Edge(){});\n", setters(edge))));
    let actions = model.actions.iter().filter_map(|action| wrapped("addAction", "Action", action));
    body.extend(actions.map(|call| format!("    model{call};\n")));
    let start = call("getElementById", &model.start_id).map_or("null".into(), |call| format!("model{call}"));
    let class = model.short_name().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let class = if class.starts_with(char::is_uppercase) { class } else { format!("Model_{class}") };
    format!(
        "import org.graphwalker.core.model.*;\n\npublic class {class} {{\n  \
         public static Model.RuntimeModel build() {{\n    Model model = new Model();\n{body}    \
         return model.build();\n  }}\n\n  \
         public static Element start(Model.RuntimeModel model) {{\n    return {start};\n  }}\n}}\n"
    )
}
