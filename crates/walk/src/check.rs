//! `gw check`: everything that is wrong with the models, not only the first thing.

use rustc_hash::FxHashSet;

use crate::generate::Agenda;
use crate::generate::spec::{self, Condition, Strategy};
use crate::graph::Graph;
use crate::model::{Element, Model};
use crate::script::Program;

pub fn issues(models: Vec<Model>) -> Vec<String> {
    let mut issues: Vec<String> = models.iter().flat_map(of_model).collect();
    match Graph::link(models) {
        Ok(graph) => {
            issues.extend(graph.start().err().map(|error| error.to_string()));
            let generators = (0..graph.models.len()).filter_map(|model| Agenda::of(&graph, model).err());
            let errors = generators.chain(Program::new(&graph).syntax_errors(&graph));
            issues.extend(errors.map(|error| error.to_string()));
        }
        Err(error) if issues.is_empty() => issues.push(error.to_string()),
        Err(_) => {}
    }
    issues
}

fn of_model(model: &Model) -> Vec<String> {
    let mut issues = Vec::new();
    if model.start_id.is_empty() && model.vertices.iter().all(|vertex| vertex.shared_state.is_empty()) {
        issues.push(format!("{model}: it has neither a start element nor a shared state"));
    }
    let full_random = (Strategy::Random, Condition::EdgeCoverage(100));
    let must_go_on = spec::parse(&model.generator).is_ok_and(|phases| phases.contains(&full_random));
    let sources: FxHashSet<&str> = model.edges.iter().map(|edge| edge.source_id.as_str()).collect();
    let mut ids = FxHashSet::default();
    for element in model.elements() {
        let is_dead_end =
            !element.is_edge && element.shared_state.is_empty() && !sources.contains(&*element.id);
        let in_context = [
            (!element.id.is_empty() && !ids.insert(&element.id), "its id is not unique"),
            (must_go_on && is_dead_end, "it is a dead end, where random(edge_coverage(100)) may get stuck"),
        ];
        let faults = faults(element).into_iter().chain(in_context).filter(|(applies, _)| *applies);
        issues.extend(faults.map(|(_, fault)| format!("{model}: {element}: {fault}")));
    }
    issues
}

fn faults(element: &Element) -> [(bool, &'static str); 8] {
    let has_blank = |texts: &[String]| texts.iter().any(|text| text.trim().is_empty());
    let is_loop = element.is_edge && !element.source_id.is_empty() && element.source_id == element.target_id;
    [
        (element.id.is_empty(), "it has no id"),
        (!element.is_edge && element.name.is_empty(), "it has no name"),
        (element.name.contains(char::is_whitespace), "its name has white space in it"),
        (element.is_edge && element.target_id.is_empty(), "it has no target vertex"),
        (!(0.0..=1.0).contains(&element.weight), "its weight is not between 0 and 1"),
        (has_blank(&element.actions), "one of its actions is empty"),
        (has_blank(&element.requirements), "one of its requirements is empty"),
        (is_loop && element.name.is_empty(), "it is a loop without a name"),
    ]
}
