//! GraphML as yEd saves it.

use roxmltree::{Document, Node};
use serde_json::{Map, Value};

use super::label::{self, Names};
use super::{MAX_DEPTH, line_at};
use crate::error::{Result, refuse};
use crate::model::{Element, Model};

/// Each node's graphics are searched to the bottom, so nesting multiplies the work.
const MAX_XML_DEPTH: usize = 3 * MAX_DEPTH;

/// A property that the user declared in yEd.
struct Key<'a> {
    id: &'a str,
    owner: &'a str,
    name: &'a str,
    kind: &'a str,
    default: Option<&'a str>,
}

pub fn parse(file: &str, text: &str) -> Result<Model> {
    // XML allows nothing before its declaration, but a pasted model often has a blank line there.
    let indent = text.len() - text.trim_start().len();
    let xml = match Document::parse(&text[indent..]) {
        Ok(xml) => xml,
        Err(error) => {
            let line = line_at(text, indent) + error.pos().row as usize - 1;
            refuse!("{file}:{line}: this is not well-formed XML: {error}")
        }
    };
    let root = xml.root_element();
    let is_too_deep = |node: Node| node.ancestors().filter(Node::is_element).nth(MAX_XML_DEPTH).is_some();
    if root.descendants().any(is_too_deep) {
        refuse!("{file}: its XML elements are nested more than {MAX_XML_DEPTH} deep");
    }
    if children(root, "graph").next().is_none() {
        refuse!("{file}: there is no <graph> in it");
    }
    let keys: Vec<Key> = children(root, "key").filter_map(key).collect();
    let place = |node: Node| format!("{file}:{}", line_at(text, indent + node.range().start));
    let mut model = Model::default();
    let mut start_vertex = None;
    for node in root.descendants().filter(|node| is_vertex(*node) || node.tag_name().name() == "edge") {
        let attribute = |name| node.attribute(name).unwrap_or_default().to_owned();
        let mut element = Element {
            is_edge: node.tag_name().name() == "edge",
            id: attribute("id"),
            source_id: attribute("source"),
            target_id: attribute("target"),
            properties: properties(node, &keys),
            ..Element::default()
        };
        let label = label_of(node, &element.properties);
        match label::apply(&label, Names::OneWord, &mut element) {
            Ok(set_up) => model.actions.extend(set_up),
            Err(cause) => refuse!("{}: {element}: in the label {:?}, {cause}", place(node), label.trim()),
        }
        if element.is_edge {
            model.edges.push(element);
        } else if !element.name.eq_ignore_ascii_case("start") {
            model.vertices.push(element);
        } else if start_vertex.replace((element, node)).is_some() {
            refuse!("{}: this is a second Start vertex", place(node));
        }
    }
    if let Some((start, node)) = start_vertex {
        let mut edges = model.edges.iter_mut().filter(|e| e.source_id == start.id || e.target_id == start.id);
        match (edges.next(), edges.next()) {
            (Some(edge), None) if edge.target_id != start.id => {
                edge.source_id.clear();
                model.start_id.clone_from(&edge.id);
            }
            _ => refuse!("{}: the Start vertex needs one edge out and none in", place(node)),
        }
    }
    Ok(model)
}

fn children<'a, 'x>(node: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.tag_name().name() == name)
}

/// What yEd draws for the node or edge itself.
fn graphics<'a, 'x>(node: Node<'a, 'x>) -> impl Iterator<Item = Node<'a, 'x>> {
    children(node, "data").flat_map(|data| data.descendants())
}

/// A group stands for its children, and a note is only a remark.
fn is_vertex(node: Node) -> bool {
    node.tag_name().name() == "node"
        && children(node, "graph").next().is_none()
        && !graphics(node).any(|shape| shape.tag_name().name() == "UMLNoteNode")
}

fn label_of(node: Node, properties: &Map<String, Value>) -> String {
    let labels = graphics(node).filter(|part| matches!(part.tag_name().name(), "NodeLabel" | "EdgeLabel"));
    let drawn: String =
        labels.flat_map(|l| l.children()).filter(Node::is_text).filter_map(|t| t.text()).collect();
    // Other editors keep the text in a property.
    let stated = ["label", "name"].iter().find_map(|key| properties.get(*key)?.as_str());
    stated.filter(|_| drawn.trim().is_empty()).map_or(drawn.clone(), String::from)
}

fn key<'a>(node: Node<'a, '_>) -> Option<Key<'a>> {
    Some(Key {
        id: node.attribute("id")?,
        owner: node.attribute("for").unwrap_or("all"),
        name: node.attribute("attr.name")?,
        kind: node.attribute("attr.type").unwrap_or_default(),
        default: children(node, "default").next().and_then(|default| default.text()),
    })
}

fn properties(node: Node, keys: &[Key]) -> Map<String, Value> {
    let mut properties = Map::new();
    for key in keys.iter().filter(|key| key.owner == "all" || key.owner == node.tag_name().name()) {
        let data = children(node, "data").find(|data| data.attribute("key") == Some(key.id));
        if let Some(text) = data.and_then(|data| data.text()).or(key.default).filter(|t| !t.trim().is_empty())
        {
            let typed = matches!(key.kind, "int" | "long" | "float" | "double" | "boolean");
            let value = typed.then(|| serde_json::from_str(text).ok()).flatten();
            properties.insert(key.name.into(), value.unwrap_or_else(|| text.into()));
        }
    }
    if let Some(geometry) = graphics(node).find(|part| part.tag_name().name() == "Geometry") {
        for axis in ["x", "y"] {
            let position = geometry.attribute(axis).and_then(|text| text.parse::<f64>().ok());
            properties.extend(position.map(|position| (axis.into(), position.into())));
        }
    }
    properties
}
