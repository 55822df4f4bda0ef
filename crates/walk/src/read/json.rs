//! GraphWalker's JSON. Editors write `null`, quote numbers and add keys of their own.

use std::collections::BTreeMap;

use casewright_files::is_slip_for;
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::{Document, MAX_DEPTH, line_at};
use crate::error::{Result, refuse};
use crate::model::{Element, Model, number};

#[derive(Deserialize)]
#[serde(expecting = "an object with a list of \"models\"")]
struct File {
    models: Vec<RawModel>,
    #[serde(default)]
    seed: Value,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", expecting = "a model")]
struct RawModel {
    name: Text,
    id: Text,
    generator: Text,
    start_element_id: Text,
    actions: Texts,
    properties: Properties,
    predefined_path_edge_ids: Texts,
    vertices: Option<Vec<RawElement>>,
    edges: Option<Vec<RawElement>>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase", expecting = "a vertex or an edge")]
struct RawElement {
    id: Text,
    name: Text,
    shared_state: Text,
    source_vertex_id: Text,
    target_vertex_id: Text,
    guard: Text,
    actions: Texts,
    requirements: Texts,
    weight: Number,
    dependency: Number,
    cost: Option<Value>,
    properties: Properties,
    #[serde(flatten)]
    _others: OtherKeys,
}

/// An editor's own keys are passed over, but a misspelt guard would let illegal tours through.
#[derive(Default)]
struct OtherKeys;

impl<'de> Deserialize<'de> for OtherKeys {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        for key in BTreeMap::<String, IgnoredAny>::deserialize(input)?.keys() {
            let mut known = ["guard", "actions", "requirements", "sharedState"].into_iter();
            if let Some(meant) = known.find(|name| is_slip_for(key, name)) {
                return Err(D::Error::custom(format!("there is no key {key:?}; did you mean {meant:?}?")));
            }
        }
        Ok(Self)
    }
}

#[derive(Default)]
struct Text(String);
#[derive(Default)]
struct Texts(Vec<String>);
#[derive(Default)]
struct Number(f64);
#[derive(Default)]
struct Properties(Map<String, Value>);

fn text<E: serde::de::Error>(value: Value) -> std::result::Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Null => Ok(String::new()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(E::custom("expected text, not a list or an object")),
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        text(Value::deserialize(input)?).map(Self)
    }
}

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::Null => Ok(Self::default()),
            Value::Array(items) => {
                items.into_iter().map(text).collect::<std::result::Result<_, _>>().map(Self)
            }
            single => Ok(Self(vec![text(single)?])),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        let value = Value::deserialize(input)?;
        if value.is_null() || value == "" {
            return Ok(Self(0.0));
        }
        number(&value).map(Self).ok_or_else(|| D::Error::custom(format!("expected a number, not {value}")))
    }
}

/// Older editors write `[]`, and steps carry a list of objects.
impl<'de> Deserialize<'de> for Properties {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        let object = |value| match value {
            Value::Object(object) => Ok(object),
            Value::Null => Ok(Map::new()),
            _ => Err(D::Error::custom("expected properties as an object")),
        };
        match Value::deserialize(input)? {
            Value::Array(items) => {
                let objects = items.into_iter().map(object).collect::<std::result::Result<Vec<_>, _>>()?;
                Ok(Self(objects.into_iter().flatten().collect()))
            }
            single => object(single).map(Self),
        }
    }
}

/// The parser's own limit is another, and does not hold for the keys that it passes over.
fn check_depth(file: &str, text: &str) -> Result<()> {
    let (mut bytes, mut depth, mut is_quoted) = (text.bytes().enumerate(), 0_usize, false);
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !is_quoted => depth += 1,
            b']' | b'}' if !is_quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            refuse!(
                "{file}:{}: lists and objects are nested more than {MAX_DEPTH} deep",
                line_at(text, offset)
            );
        }
    }
    Ok(())
}

pub fn parse(file: &str, text: &str) -> Result<Document> {
    check_depth(file, text)?;
    let raw: File = match serde_json::from_str(text) {
        Ok(raw) => raw,
        Err(error) => {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            refuse!("{file}:{}:{}: {cause}", error.line(), error.column())
        }
    };
    if raw.models.is_empty() {
        refuse!("{file}: the list of models is empty");
    }
    let seed = raw.seed.as_i64().or_else(|| raw.seed.as_str()?.parse().ok()).filter(|&seed| seed != 0);
    let models = raw.models.into_iter().map(|raw| model(file, raw)).collect();
    Ok(Document { models, seed: seed.map(i64::cast_unsigned) })
}

fn model(file: &str, raw: RawModel) -> Model {
    let elements = |list: Option<Vec<RawElement>>| list.unwrap_or_default().into_iter().map(element);
    Model {
        file: file.into(),
        name: raw.name.0,
        id: raw.id.0,
        generator: raw.generator.0,
        start_id: raw.start_element_id.0,
        actions: raw.actions.0,
        properties: raw.properties.0,
        predefined_path: raw.predefined_path_edge_ids.0,
        vertices: elements(raw.vertices).map(|v| Element { guard: String::new(), ..v }).collect(),
        edges: elements(raw.edges)
            .map(|e| Element { is_edge: true, shared_state: String::new(), ..e })
            .collect(),
    }
}

fn element(raw: RawElement) -> Element {
    let mut properties = raw.properties.0;
    properties.extend(raw.cost.map(|cost| ("cost".into(), cost)));
    Element {
        is_edge: false,
        id: raw.id.0,
        name: raw.name.0,
        actions: raw.actions.0,
        requirements: raw.requirements.0,
        properties,
        shared_state: raw.shared_state.0,
        source_id: raw.source_vertex_id.0,
        target_id: raw.target_vertex_id.0,
        guard: raw.guard.0.trim().into(),
        weight: raw.weight.0,
        dependency: raw.dependency.0,
    }
}
