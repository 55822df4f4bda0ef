//! From the models that were read to the graph that is walked.

use crate::error::Result;
use crate::graph::Graph;
use crate::model::Model;

#[derive(clap::Args, Clone)]
pub struct LoadOptions {
    /// Begin at the vertex or edge of this name
    #[arg(short = 'e', long, value_name = "NAME")]
    pub start_element: Option<String>,
    #[command(flatten)]
    pub blocked: Blocked,
}

#[derive(clap::Args, Clone, Copy)]
pub struct Blocked {
    /// Leave out the elements that are marked as blocked
    #[arg(short, long, value_name = "true|false", default_value = "true", hide_possible_values = true)]
    #[arg(action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new())]
    pub blocked: bool,
}

impl Blocked {
    pub fn filter(self, mut models: Vec<Model>) -> Vec<Model> {
        models.iter_mut().filter(|_| self.blocked).for_each(Model::remove_blocked);
        models
    }
}

impl LoadOptions {
    pub fn link(&self, models: Vec<Model>) -> Result<Graph> {
        let mut graph = Graph::link(self.blocked.filter(models))?;
        if let Some(name) = &self.start_element {
            graph.start_at(name)?;
        }
        Ok(graph)
    }
}
