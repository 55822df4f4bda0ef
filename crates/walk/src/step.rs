//! A step as GraphWalker prints it.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::graph::Graph;
use crate::script::Variables;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Name,
    /// The id and the model as well.
    Identity,
    /// Variables, properties and actions as well.
    Verbose,
}

#[derive(Serialize, Default)]
#[serde(rename_all = "camelCase")]
pub struct Step<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    model_name: Option<&'a str>,
    #[serde(rename = "currentElementID", skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    current_element_name: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub new_test: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    properties: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    actions: Vec<Value>,
    #[serde(flatten)]
    unvisited: Option<Value>,
}

impl<'a> Step<'a> {
    pub fn new(graph: &'a Graph, element: usize, detail: Detail, variables: &mut Variables) -> Result<Self> {
        let (model, element) = (graph.model_of(element), &graph[element]);
        let mut step = Self { current_element_name: &element.name, ..Self::default() };
        if detail >= Detail::Identity {
            (step.model_name, step.id) = (Some(graph.models[model].short_name()), Some(&*element.id));
        }
        if detail == Detail::Verbose {
            step.data = Some(variables.of_model(model)?.into_iter().map(|(k, v)| json!({ k: v })).collect());
            step.properties = Some(element.properties.iter().map(|(k, v)| json!({ k: v })).collect());
            step.actions = element.actions.iter().map(|action| json!({ "Action": action })).collect();
        }
        Ok(step)
    }

    /// Adds the elements of `model` that have no visits.
    pub fn list_unvisited(&mut self, graph: &Graph, model: usize, visits: &[u64]) {
        let entry = |element: usize| match self.id {
            Some(_) => json!({ "elementName": graph[element].name, "elementId": graph[element].id }),
            None => json!({ "elementName": graph[element].name }),
        };
        let list: Vec<Value> = graph.spans[model].clone().filter(|&e| visits[e] == 0).map(entry).collect();
        self.unvisited = Some(json!({
            "numberOfElements": graph.spans[model].len(),
            "numberOfUnvisitedElements": list.len(),
            "unvisitedElements": list,
        }));
    }
}

/// What `gw` puts in a step.
#[derive(clap::Args, Clone, Copy)]
pub struct StepOptions {
    /// Add the model, id, variables, properties and actions to each step
    #[arg(short = 'o', long)]
    pub verbose: bool,
    /// Add the elements not yet visited to each step
    #[arg(short, long)]
    pub unvisited: bool,
}

impl StepOptions {
    pub fn step(self, machine: &mut crate::generate::Machine, element: usize) -> Result<Step<'_>> {
        let detail = if self.verbose { Detail::Verbose } else { Detail::Name };
        let mut step = Step::new(&machine.graph, element, detail, &mut machine.variables)?;
        if self.unvisited {
            step.list_unvisited(&machine.graph, machine.graph.model_of(element), &machine.progress.visits);
        }
        Ok(step)
    }
}

pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer(&mut *out, value).map_err(io::Error::from)?;
    Ok(out.write_all(b"\n")?)
}
