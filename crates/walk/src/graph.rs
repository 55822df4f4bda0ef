//! The models of one run, linked: every element has one index, whichever model it is in.

use std::collections::BTreeMap;
use std::ops::{Index, Range};

use casewright_files::suggestion;
use rustc_hash::FxHashMap;

use crate::error::{Result, refuse};
use crate::model::{Element, Model, number};

/// Costs are counted in thousandths, so that sums are exact.
pub const COST_SCALE: f64 = 1000.0;
const MAX_COST: f64 = 1e6;

pub struct Graph {
    /// The models without their vertices and edges, which are in `elements`.
    pub models: Vec<Model>,
    pub elements: Vec<Element>,
    /// The elements of each model.
    pub spans: Vec<Range<usize>>,
    pub starts: Vec<Option<usize>>,
    links: Vec<Links>,
    /// The vertices of each shared state.
    shared: Vec<Vec<usize>>,
}

#[derive(Default, Clone)]
struct Links {
    model: usize,
    source: Option<usize>,
    /// A vertex is its own target.
    target: usize,
    cost: i64,
    out: Vec<usize>,
    shared: Option<usize>,
}

impl Index<usize> for Graph {
    type Output = Element;

    fn index(&self, element: usize) -> &Element {
        &self.elements[element]
    }
}

impl Graph {
    pub fn link(mut models: Vec<Model>) -> Result<Self> {
        let (mut elements, mut links, mut spans, mut starts) = (vec![], vec![], vec![], vec![]);
        for (index, model) in models.iter_mut().enumerate() {
            let first = elements.len();
            link_model(index, model, &mut links)?;
            elements.append(&mut model.vertices);
            elements.append(&mut model.edges);
            let is_start = |&e: &usize| !model.start_id.is_empty() && elements[e].id == model.start_id;
            starts.push((first..elements.len()).find(is_start));
            spans.push(first..elements.len());
        }
        let mut by_state = BTreeMap::<&str, Vec<usize>>::new();
        for (index, vertex) in elements.iter().enumerate().filter(|(_, e)| !e.shared_state.is_empty()) {
            by_state.entry(&vertex.shared_state).or_default().push(index);
        }
        let shared: Vec<Vec<usize>> = by_state.into_values().collect();
        for (state, vertices) in shared.iter().enumerate() {
            vertices.iter().for_each(|&vertex| links[vertex].shared = Some(state));
        }
        Ok(Self { models, elements, spans, starts, links, shared })
    }

    /// Makes the first element of that name, or else of that id, the only start.
    pub fn start_at(&mut self, name: &str) -> Result<()> {
        let by_name = self.elements.iter().position(|e| e.name == name);
        let Some(start) = by_name.or_else(|| self.elements.iter().position(|e| e.id == name)) else {
            let hint = suggestion(name, self.elements.iter().map(|e| e.name.as_str()));
            refuse!("{}: no vertex or edge is named {name}{hint}", self.file());
        };
        let model = self.model_of(start);
        self.starts[..model].fill(None);
        self.starts[model] = Some(start);
        Ok(())
    }

    /// Where a walk begins: in the first model that has a start element.
    pub fn start(&self) -> Result<usize> {
        if let Some(&start) = self.starts.iter().flatten().next() {
            return Ok(start);
        }
        if let Some(model) = self.models.iter().find(|model| !model.start_id.is_empty()) {
            refuse!("{model}: the start element {} does not exist or is blocked", model.start_id);
        }
        refuse!("{}: no model has a start element; mark one, or name one with --start-element", self.file())
    }

    pub fn file(&self) -> &str {
        self.models.first().map_or("", |model| &model.file)
    }

    pub fn model_of(&self, element: usize) -> usize {
        self.links[element].model
    }

    pub fn source(&self, edge: usize) -> Option<usize> {
        self.links[edge].source
    }

    /// The vertex that a walk rests on after `element`.
    pub fn target(&self, element: usize) -> usize {
        self.links[element].target
    }

    /// `element` and, if it is an edge, the vertex that must follow it.
    pub fn with_target(&self, element: usize) -> impl Iterator<Item = usize> + use<> {
        std::iter::once(element).chain(Some(self.target(element)).filter(|&target| target != element))
    }

    /// In units of 1 / [`COST_SCALE`]. Vertices are free.
    pub fn cost(&self, element: usize) -> i64 {
        self.links[element].cost
    }

    pub fn edges_from(&self, vertex: usize) -> &[usize] {
        &self.links[vertex].out
    }

    /// The vertices of other models that share a state with `vertex`.
    pub fn twins(&self, vertex: usize) -> impl Iterator<Item = usize> {
        let all = self.links[vertex].shared.map_or(&[][..], |state| &self.shared[state]);
        all.iter().copied().filter(move |&twin| self.model_of(twin) != self.model_of(vertex))
    }

    /// What may follow `vertex`, guards aside: its edges, then its twins.
    pub fn exits(&self, vertex: usize) -> impl Iterator<Item = usize> {
        self.edges_from(vertex).iter().copied().chain(self.twins(vertex))
    }

    /// Each requirement among `span`, with the elements that carry it, each once.
    pub fn requirements(&self, span: Range<usize>) -> BTreeMap<&str, Vec<usize>> {
        let mut carriers = BTreeMap::<&str, Vec<usize>>::new();
        for element in span {
            for key in self[element].requirements.iter().map(|key| key.trim()).filter(|key| !key.is_empty()) {
                carriers.entry(key).or_default().push(element);
            }
        }
        carriers.values_mut().for_each(Vec::dedup);
        carriers
    }

    /// The element, with its model if there are several.
    pub fn describe(&self, element: usize) -> String {
        match self.models.len() {
            1 => self[element].to_string(),
            _ => format!("{} of {}", self[element], self.models[self.model_of(element)].name),
        }
    }

    /// The start of a message about an element: file, model and element.
    pub fn locate(&self, element: usize) -> String {
        format!("{}: {}", self.models[self.model_of(element)], self[element])
    }
}

fn link_model(index: usize, model: &Model, links: &mut Vec<Links>) -> Result<()> {
    let mut by_id = FxHashMap::default();
    for vertex in &model.vertices {
        if by_id.insert(vertex.id.as_str(), links.len()).is_some() {
            refuse!("{model}: {vertex}: another vertex has the id {:?}", vertex.id);
        }
        links.push(Links { model: index, target: links.len(), ..Links::default() });
    }
    by_id.remove("");
    for edge in &model.edges {
        let find = |end: &str, id: &str| match by_id.get(id) {
            Some(&vertex) => Ok(vertex),
            None if id.is_empty() => refuse!("{model}: {edge}: it has no {end} vertex"),
            None => {
                let hint = suggestion(id, model.vertices.iter().map(|vertex| vertex.id.as_str()));
                refuse!("{model}: {edge}: its {end} {id} is not the id of a vertex{hint}")
            }
        };
        // Files converted from yEd keep the id of the dropped Start vertex on their start edge.
        let from_nowhere = edge.id == model.start_id && !by_id.contains_key(edge.source_id.as_str());
        let source = if from_nowhere || edge.source_id.is_empty() {
            None
        } else {
            Some(find("source", &edge.source_id)?)
        };
        let target = find("target", &edge.target_id)?;
        let cost = match edge.properties.get("cost").map_or(Some(1.0), number) {
            Some(cost) if (1.0 / COST_SCALE..=MAX_COST).contains(&cost) => (cost * COST_SCALE).round() as i64,
            _ => refuse!("{model}: {edge}: its cost must be a number from 0.001 to {MAX_COST}"),
        };
        let position = links.len();
        if let Some(source) = source {
            links[source].out.push(position);
        }
        links.push(Links { model: index, source, target, cost, ..Links::default() });
    }
    Ok(())
}
