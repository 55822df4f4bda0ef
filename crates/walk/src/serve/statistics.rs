//! The reply to `getStatistics`.

use serde_json::{Value, json};

use crate::generate::Machine;

pub fn statistics(machine: &Machine) -> Value {
    let (graph, progress) = (&machine.graph, &machine.progress);
    let percent = |part: usize, whole: usize| (100 * part).checked_div(whole).unwrap_or(100);
    let mut all = json!({ "totalNumberOfModels": graph.models.len() });

    let status = |model: usize| match &progress.agendas[model] {
        agenda if agenda.has_failed => "Failed",
        _ if !progress.entered[model] => "NotExecuted",
        agenda if agenda.phase().is_none() => "Completed",
        _ => "Incomplete",
    };
    for wanted in ["Completed", "Incomplete", "Failed", "NotExecuted"] {
        let count = (0..graph.models.len()).filter(|&model| status(model) == wanted).count();
        all[format!("total{wanted}NumberOfModels")] = count.into();
    }

    for (is_edge, one, many) in [(true, "edge", "Edges"), (false, "vertex", "Vertices")] {
        let of_kind = || (0..graph.elements.len()).filter(|&element| graph[element].is_edge == is_edge);
        let entry = |element: usize| {
            json!({
                "modelName": graph.models[graph.model_of(element)].name,
                format!("{one}Id"): graph[element].id,
                format!("{one}Name"): graph[element].name,
            })
        };
        let missed: Vec<Value> =
            of_kind().filter(|&element| progress.visits[element] == 0).map(entry).collect();
        let total = of_kind().count();
        all[format!("totalNumberOf{many}")] = total.into();
        all[format!("totalNumberOfVisited{many}")] = (total - missed.len()).into();
        all[format!("totalNumberOfUnvisited{many}")] = missed.len().into();
        all[format!("{one}Coverage")] = percent(total - missed.len(), total).into();
        all[format!("{}NotVisited", many.to_lowercase())] = missed.into();
    }

    let (mut uncovered, mut passed, mut failed) = (Vec::new(), Vec::new(), Vec::new());
    for (index, model) in graph.models.iter().enumerate() {
        for (key, carriers) in graph.requirements(graph.spans[index].clone()) {
            let (list, field) = if progress.failed_requirements.contains(&(index, key.into())) {
                (&mut failed, "RequirementKey")
            } else if carriers.iter().any(|&element| machine.has_passed(element)) {
                (&mut passed, "requirementKey")
            } else {
                (&mut uncovered, "requirementKey")
            };
            list.push(json!({ "modelName": model.name, field: key }));
        }
    }
    let total = uncovered.len() + passed.len() + failed.len();
    if total > 0 {
        all["totalNumberOfRequirement"] = total.into();
        all["requirementCoverage"] = percent(total - uncovered.len(), total).into();
        for (list, counted, listed) in [
            (uncovered, "Uncovered", "NotCovered"),
            (passed, "Passed", "Passed"),
            (failed, "Failed", "Failed"),
        ] {
            all[format!("totalNumberOf{counted}Requirement")] = list.len().into();
            all[format!("requirements{listed}")] = list.into();
        }
    }
    all
}
