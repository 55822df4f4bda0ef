//! Models built in Java by chains of setters, as `convert --format JAVA` writes them.

use rustc_hash::FxHashMap;

use super::line_at;
use crate::error::{Result, refuse};
use crate::model::{Element, Model};
use crate::script::tokens::{Kind, Token, tokens};

pub fn parse(file: &str, text: &str) -> Result<Model> {
    let all: Vec<Token> = tokens(text).collect();
    let mut model = Model::default();
    let mut vertex_ids = FxHashMap::<&str, String>::default();
    let mut start_name = None;
    for statement in all.split(|token| token.text == ";") {
        let made =
            statement.windows(2).position(|w| w[0].text == "new" && matches!(w[1].text, "Vertex" | "Edge"));
        let mut element = Element::default();
        for (at, call) in statement.windows(3).enumerate().filter(|(_, call)| call[1].text == "(") {
            let literal = statement[at..].iter().find(|token| token.kind == Kind::Text);
            let string = || literal.and_then(|token| serde_json::from_str::<String>(token.text).ok());
            let string = || string().unwrap_or_default();
            let vertex = || match vertex_ids.get(call[2].text) {
                Some(id) => Ok(id.clone()),
                None => refuse!("{file}:{}: {} is not a vertex", line_at(text, call[2].start), call[2].text),
            };
            match call[0].text {
                "setId" => element.id = string(),
                "setName" => element.name = string(),
                "setSharedState" => element.shared_state = string(),
                "Guard" => element.guard = string(),
                "Action" => element.actions.push(string()),
                "Requirement" => element.requirements.push(string()),
                "setSourceVertex" => element.source_id = vertex()?,
                "setTargetVertex" => element.target_id = vertex()?,
                "setWeight" => element.weight = call[2].text.parse().unwrap_or_default(),
                "setDependency" => element.dependency = call[2].text.parse().unwrap_or_default(),
                "findElements" => start_name = Some(string()),
                "getElementById" => model.start_id = string(),
                _ => {}
            }
        }
        let Some(made) = made else {
            model.actions.append(&mut element.actions);
            continue;
        };
        element.is_edge = statement[made + 1].text == "Edge";
        if element.id.is_empty() {
            element.id = format!("element-{}", model.vertices.len() + model.edges.len());
        }
        if element.is_edge {
            model.edges.push(element);
        } else {
            vertex_ids.extend(made.checked_sub(2).map(|name| (statement[name].text, element.id.clone())));
            model.vertices.push(element);
        }
    }
    if model.vertices.is_empty() {
        refuse!("{file}: there is no `new Vertex()` in it");
    }
    let named = model.elements().find(|element| Some(&element.name) == start_name.as_ref());
    if let Some(id) = named.map(|element| element.id.clone()) {
        model.start_id = id;
    }
    Ok(model)
}
