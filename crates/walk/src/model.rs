//! Models as their files state them, before ids are resolved.

use std::fmt;

use serde_json::{Map, Value};

#[derive(Debug, Default, Clone)]
pub struct Model {
    /// Where it was read from, for messages.
    pub file: String,
    pub name: String,
    pub id: String,
    pub generator: String,
    pub start_id: String,
    pub actions: Vec<String>,
    pub properties: Map<String, Value>,
    pub predefined_path: Vec<String>,
    pub vertices: Vec<Element>,
    pub edges: Vec<Element>,
}

/// A vertex or an edge. Empty text stands for "not given".
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Element {
    pub is_edge: bool,
    pub id: String,
    pub name: String,
    pub actions: Vec<String>,
    pub requirements: Vec<String>,
    pub properties: Map<String, Value>,
    pub shared_state: String,
    pub source_id: String,
    pub target_id: String,
    pub guard: String,
    /// The chance that `weighted_random` takes the edge; 0 when not given.
    pub weight: f64,
    pub dependency: f64,
}

impl Model {
    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.vertices.iter().chain(&self.edges)
    }

    /// Drops what is marked as blocked, and the edges of blocked vertices.
    pub fn remove_blocked(&mut self) {
        let gone: rustc_hash::FxHashSet<String> =
            self.vertices.extract_if(.., |vertex| vertex.is_blocked()).map(|vertex| vertex.id).collect();
        self.edges
            .retain(|e| !e.is_blocked() && !gone.contains(&e.source_id) && !gone.contains(&e.target_id));
    }

    /// The name that steps carry. GraphWalker drops what looks like a folder or an extension.
    pub fn short_name(&self) -> &str {
        let last = self.name.rsplit(['/', '\\']).next().unwrap_or_default();
        last.rsplit_once('.').map_or(last, |(stem, _)| stem)
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.name.as_str() {
            "" => f.write_str(&self.file),
            name => write!(f, "{}: model {name}", self.file),
        }
    }
}

impl Element {
    pub fn is_blocked(&self) -> bool {
        self.properties.get("blocked").is_some_and(|value| {
            value == true || value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))
        })
    }

    /// The name, or the id of an element that has none.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", if self.is_edge { "edge" } else { "vertex" }, self.title())?;
        if !self.id.is_empty() && self.id != self.title() {
            write!(f, " ({})", self.id)?;
        }
        Ok(())
    }
}

/// A number, which GraphWalker's own documentation sometimes puts in quotes.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}
