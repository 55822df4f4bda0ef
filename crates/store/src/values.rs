//! One value as JSON, and back into a shape that may have changed since.

use anyhow::{Context, Result, anyhow, bail, ensure};
use casewright_model::{
    Buffer, Domain, Extent, Form, MAX_INSTANCES, MAX_VARARGS, ShapeId, Value, read_raw, write_raw,
};
use serde_json::{Map, Value as Json, json};

use crate::Names;
use crate::numbers::{bytes_from, bytes_text, number_from, number_text};

/// A run of zeros that ends a buffer is left out if it has more elements than this.
const LONGEST_PADDING: usize = 8;

/// The one entry of an object, whose key is among the names.
fn chosen<'j>(json: &'j Json, names: &[String]) -> Result<(usize, &'j Json)> {
    let (key, inner) = json.as_object().and_then(|map| map.iter().next()).context("a choice is expected")?;
    let at = names.iter().position(|name| name == key);
    Ok((at.with_context(|| format!("`{key}` is not among the choices"))?, inner))
}

fn count_in(json: &Json) -> Option<usize> {
    json.as_u64()?.try_into().ok()
}

impl Names<'_> {
    pub(crate) fn encode(&self, shape: ShapeId, value: &Value) -> Json {
        let one = |names: Vec<String>, shapes: &[ShapeId], at: u32, inner: &Value| {
            let (name, shape) = (&names[at as usize], shapes[at as usize]);
            json!({ name: self.encode(shape, inner) })
        };
        match (&self.unit.shapes[shape].form, value) {
            (_, Value::Null) => Json::Null,
            (_, Value::Alias(index)) => json!({ "alias": index }),
            (_, Value::Enclosing) => json!({ "enclosing": true }),
            (Form::Number(domain), &Value::Number(raw)) => self.encode_number(shape, domain, raw),
            (Form::Record { members, .. }, Value::List(values)) => {
                let named = self.members(shape).into_iter().zip(members.iter().zip(values));
                let set = named.filter(|(_, (_, value))| **value != Value::Unset);
                Json::Object(set.map(|(name, (&member, value))| (name, self.encode(member, value))).collect())
            }
            (Form::Union { members }, Value::Choice(at, inner)) if !members.is_empty() => {
                one(self.members(shape), members, *at, inner)
            }
            (Form::Callback { choices, .. }, &Value::Number(at)) => json!(self.callees(choices)[at as usize]),
            (Form::Object { resource, .. }, Value::Choice(instance, members)) => {
                match self.unit.resources[*resource].public.filter(|_| **members != Value::Unset) {
                    Some(public) => json!({ "object": instance, "set": self.encode(public, members) }),
                    None => json!({ "object": instance }),
                }
            }
            (Form::Stream { .. }, Value::Choice(fails, content)) => {
                let bytes = if let Value::Packed { bytes, .. } = &**content { &bytes[..] } else { &[] };
                json!({ "stream": bytes_text(bytes), "fails": *fails == 1 })
            }
            (Form::Varargs { choices }, Value::List(items)) => {
                let item = |item: &Value| match item {
                    Value::Choice(at, inner) => Some(one(self.spellings(choices), choices, *at, inner)),
                    _ => None,
                };
                items.iter().filter_map(item).collect()
            }
            (_, value) => match (self.unit.shapes[shape].buffer(), value) {
                (Some(buffer), Value::Packed { bytes, skew }) => self.encode_packed(buffer, bytes, *skew),
                (Some(buffer), Value::List(items)) => {
                    items.iter().map(|item| self.encode(buffer.element, item)).collect()
                }
                _ => json!({ "unset": true }),
            },
        }
    }

    fn encode_number(&self, shape: ShapeId, domain: &Domain, raw: u128) -> Json {
        let text = number_text(self.unit.type_of(shape), domain.number, raw);
        text.parse::<i64>().map_or(Json::String(text), Json::from)
    }

    fn encode_packed(&self, buffer: &Buffer, bytes: &[u8], skew: u8) -> Json {
        let size = self.unit.element_size(buffer);
        let (count, used) = (bytes.len() / size, bytes.iter().rposition(|&byte| byte != 0));
        let used = used.map_or(0, |last| last / size + 1);
        let shown = &bytes[..size * if count > used + LONGEST_PADDING { used } else { count }];
        let elements = match self.unit.shapes[buffer.element].domain().filter(|_| size > 1) {
            Some(domain) => {
                let raws = shown.chunks_exact(size).map(|raw| read_raw(raw) & domain.number.mask());
                raws.map(|raw| self.encode_number(buffer.element, domain, raw)).collect()
            }
            None => Json::String(bytes_text(shown)),
        };
        match (shown.len() == bytes.len(), skew) {
            (true, 0) => elements,
            (_, 0) => json!({ "start": elements, "count": count }),
            _ => json!({ "start": elements, "count": count, "skew": skew }),
        }
    }

    /// Fails if no honest caller may pass the value.
    pub(crate) fn decode(&self, shape: ShapeId, json: &Json) -> Result<Value> {
        let (unit, form) = (self.unit, &self.unit.shapes[shape].form);
        let choice = |at: usize, inner: Value| Value::Choice(at as u32, Box::new(inner));
        let is_unset = json.get("unset") == Some(&Json::Bool(true));
        if is_unset || matches!(form, Form::Zero | Form::End { .. }) {
            return Ok(unit.simplest(shape));
        }
        if json.is_null() {
            ensure!(
                unit.shapes[shape].nullable() || unit.simplest(shape) == Value::Null,
                "it may not be null"
            );
            return Ok(Value::Null);
        }
        Ok(match form {
            Form::Zero | Form::End { .. } => Value::Unset,
            Form::Number(domain) => Value::Number(self.decode_number(shape, domain, json)?),
            Form::Record { members, overlay } => self.decode_record(
                shape,
                members,
                *overlay,
                json.as_object().context("members are expected")?,
            )?,
            Form::Union { members } => {
                let (at, inner) = chosen(json, &self.members(shape))?;
                choice(at, self.decode(members[at], inner)?)
            }
            Form::Pointer(pointer) if json.get("alias").is_some() => {
                let index = count_in(&json["alias"]).filter(|_| pointer.may_alias.is_some());
                Value::Alias(index.context("it may not point into another buffer")?)
            }
            Form::Pointer(pointer) if json.get("enclosing").is_some() => {
                ensure!(pointer.may_point_back, "it may not point back");
                Value::Enclosing
            }
            Form::Pointer(pointer) => self.decode_buffer(&pointer.buffer, json, pointer.address_matters)?,
            Form::Array(buffer) => self.decode_buffer(buffer, json, false)?,
            Form::Callback { choices, .. } => {
                let at = self.callees(choices).iter().position(|name| json == name);
                Value::Number(at.with_context(|| format!("{json} is not a function that it may be"))? as u128)
            }
            Form::Object { resource, .. } => {
                let instance = count_in(&json["object"]).filter(|&at| at < MAX_INSTANCES as usize);
                let public = unit.resources[*resource].public.zip(json.get("set"));
                let members = public.map(|(public, set)| self.decode(public, set)).transpose()?;
                choice(instance.context("an object is expected")?, members.unwrap_or_default())
            }
            Form::Stream { .. } => {
                let content = json.as_str().or(json["stream"].as_str()).context("a stream is expected")?;
                choice(usize::from(json["fails"] == true), Value::packed(bytes_from(content)))
            }
            Form::Varargs { choices } => {
                let items = json.as_array().filter(|items| items.len() <= MAX_VARARGS);
                let item = |item: &Json| {
                    let (at, inner) = chosen(item, &self.spellings(choices))?;
                    Ok(choice(at, self.decode(choices[at], inner)?))
                };
                Value::List(
                    items.context("a short list is expected")?.iter().map(item).collect::<Result<_>>()?,
                )
            }
        })
    }

    fn decode_number(&self, shape: ShapeId, domain: &Domain, json: &Json) -> Result<u128> {
        let text = match json {
            Json::String(text) => text.clone(),
            Json::Bool(holds) => u8::from(*holds).to_string(),
            Json::Number(number) => number.to_string(),
            _ => bail!("a number is expected"),
        };
        let raw = number_from(self.unit.type_of(shape), domain.number, &text);
        raw.filter(|&raw| domain.clamp(raw) == raw).ok_or_else(|| anyhow!("it may not be {text}"))
    }

    /// A member that is new gets its simplest value, and one that is gone is ignored. If there is
    /// just one of each, it was renamed.
    fn decode_record(
        &self,
        shape: ShapeId,
        members: &[ShapeId],
        overlay: bool,
        map: &Map<String, Json>,
    ) -> Result<Value> {
        let (unit, names) = (self.unit, self.members(shape));
        let mut values = vec![Value::Unset; members.len()];
        let mut absent = Vec::new();
        for (at, (name, &member)) in names.iter().zip(members).enumerate() {
            match map.get(name) {
                Some(json) => values[at] = self.decode(member, json).with_context(|| format!("`{name}`"))?,
                None if overlay => {}
                None => values[at] = unit.simplest(member),
            }
            absent.extend((!map.contains_key(name) && values[at] != Value::Unset).then_some(at));
        }
        let gone: Vec<&Json> =
            map.iter().filter(|(key, _)| !names.contains(key)).map(|(_, json)| json).collect();
        if let ([json], &[at]) = (&gone[..], &absent[..])
            && let Ok(value) = self.decode(members[at], json)
        {
            (values[at], absent) = (value, Vec::new());
        }
        for (at, &member) in members.iter().enumerate() {
            if let Some(Buffer { extent: Extent::Tied { lengths, .. }, .. }) = unit.shapes[member].buffer()
                && absent.contains(&lengths[0])
            {
                unit.follow_buffer(members, &mut values, at);
            }
        }
        unit.mend_siblings(members, &mut values, None);
        Ok(Value::List(values))
    }

    fn decode_buffer(&self, buffer: &Buffer, json: &Json, may_be_skewed: bool) -> Result<Value> {
        let (unit, size) = (self.unit, self.unit.element_size(buffer));
        let (fewest, most) = unit.count_range(buffer);
        let elements = json.get("start").unwrap_or(json);
        let mut value = match (unit.shapes[buffer.element].domain(), elements) {
            (None, Json::Array(items)) => Value::List(
                items.iter().map(|item| self.decode(buffer.element, item)).collect::<Result<_>>()?,
            ),
            (Some(domain), Json::Array(_) | Json::String(_)) => {
                let full = Domain::full(domain.number);
                let raws: Vec<u128> = match elements {
                    Json::Array(items) => items
                        .iter()
                        .map(|item| self.decode_number(buffer.element, &full, item))
                        .collect::<Result<_>>()?,
                    text => {
                        bytes_from(text.as_str().unwrap_or_default()).into_iter().map(u128::from).collect()
                    }
                };
                let mut bytes = vec![0; size * count_in(&json["count"]).unwrap_or(raws.len()).min(most)];
                bytes
                    .chunks_exact_mut(size)
                    .zip(raws)
                    .for_each(|(slot, raw)| write_raw(slot, domain.clamp(raw)));
                let skew = count_in(&json["skew"]).filter(|_| may_be_skewed).unwrap_or(0) % 16;
                Value::Packed { bytes, skew: skew as u8 }
            }
            _ => bail!("a buffer is expected"),
        };
        let count = unit.count(buffer, &value).clamp(fewest, most);
        unit.resize(buffer, &mut value, count);
        Ok(value)
    }
}
