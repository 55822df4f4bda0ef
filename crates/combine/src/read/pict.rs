//! PICT's model files: parameters, then sub-models, then constraints.

use super::tokens::Tokens;
use super::{Reader, numbered_lines, pict_constraints};
use crate::failure::{Result, Status};
use crate::model::{Parameter, SubModel, Syntax, Value, number};

pub fn read(reader: &mut Reader, text: &str, as_pict: bool) -> Result<()> {
    let mut seen_submodel = false;
    for (line, content) in numbered_lines(text).filter(|(_, content)| !content.starts_with('#')) {
        if starts_constraint(content) {
            let code =
                text.lines().skip(line - 1).map(|l| if l.trim_start().starts_with('#') { "" } else { l });
            return pict_constraints::read(reader, &code.collect::<Vec<_>>().join("\n"), line, as_pict);
        } else if content.starts_with('{') && !content.contains(':') {
            seen_submodel = true;
            read_submodel(reader, line, content)?;
        } else if seen_submodel {
            return Err(reader.error(
                Status::Model,
                line,
                "parameters must come before sub-models; move this line up",
            ));
        } else {
            read_parameter(reader, line, content)?;
        }
    }
    Ok(())
}

/// `Not used: a, b` and `Iface: a[0]` are parameters, for all their likeness to constraints.
fn starts_constraint(line: &str) -> bool {
    let mut tokens = Tokens::new(line, 0);
    let opened = std::iter::from_fn(|| tokens.accept(&["IF", "NOT", "("])).count() > 0;
    if tokens.accept(&["IsNegative", "IsPositive"]).is_some() {
        return tokens.peek() == "(";
    }
    match tokens.peek() {
        "" => true,
        "[" => !tokens.rest.split_once(']').is_some_and(|(_, after)| {
            after.split_once(':').is_some_and(|(name, _)| !name.contains(['"', '[', ']', ';', '=', '<', '>']))
        }),
        // The brackets were forgotten, which the constraint parser will say.
        _ => !line.contains(':') && (opened || line.ends_with(';')) && line.contains(['=', '<', '>']),
    }
}

fn read_parameter(reader: &mut Reader, line: usize, content: &str) -> Result<()> {
    let syntax = reader.model.syntax;
    let Some((name, list)) = content.split_once(':').or_else(|| content.split_once(syntax.separator)) else {
        let message =
            format!("`{content}` has no values; write `{content}: first{} second`", syntax.separator);
        return Err(reader.error(Status::Model, line, message));
    };
    let ordered =
        name.rsplit_once('@').and_then(|(name, order)| Some((name, Some(order.trim().parse().ok()?))));
    let (name, strength) = ordered.unwrap_or((name, None));
    let name = name.trim();
    if strength == Some(0) {
        return Err(reader.error(Status::Model, line, "a strength must be at least 1"));
    }
    if list.is_empty() {
        return Err(reader.error(
            Status::Model,
            line,
            format!("`{name}` has no values; list them after the colon"),
        ));
    }
    let mut values = Vec::new();
    for item in list.split(syntax.separator).map(str::trim) {
        let reused =
            item.strip_prefix('<').and_then(|item| reader.model.find_column(item.strip_suffix('>')?));
        match reused {
            Some(column) => values.extend_from_slice(&reader.model.parameters[column].values),
            None => values.push(parse_value(item, syntax)),
        }
        reader.check_size(line, 0, values.len())?;
    }
    if values.len() == 1 && list.contains([';', ',']) {
        reader.warn(line, format!("`{name}` has one value only; to separate values differently, pass /d:C"));
    }
    reader.add_parameter(
        line,
        Parameter { name: name.into(), values, strength, is_result: name.starts_with('$') },
    )
}

fn parse_value(item: &str, syntax: Syntax) -> Value {
    let weighted = item.strip_suffix(')').and_then(|item| item.rsplit_once('('));
    let weighted = weighted.and_then(|(names, weight)| Some((names, number(weight.trim())?)));
    let (names, weight) = weighted.filter(|(_, weight)| weight.abs() >= 1.0).unwrap_or((item, 1.0));
    let negative = names.strip_prefix(syntax.negative);
    let names =
        negative.unwrap_or(names).trim().split(syntax.alias).map(|name| name.trim().to_owned()).collect();
    Value { names, negative: negative.is_some(), weight: (weight as u32).max(1) }
}

fn read_submodel(reader: &mut Reader, line: usize, content: &str) -> Result<()> {
    let malformed = || reader.error(Status::Model, line, "a sub-model is written `{ A, B, C } @ 2`");
    let (members, order) = content[1..].rsplit_once('}').ok_or_else(malformed)?;
    let parse = |order: &str| order.strip_prefix('@')?.trim().parse().ok().filter(|&order: &usize| order > 0);
    let strength = if order.is_empty() { None } else { Some(parse(order.trim()).ok_or_else(malformed)?) };
    let separator = if members.contains(',') { ',' } else { reader.model.syntax.separator };
    let mut columns = Vec::new();
    for name in members.split(separator).map(str::trim).filter(|name| !name.is_empty()) {
        match reader.model.find_column(name) {
            Some(column) if columns.contains(&column) => {
                reader.warn(line, format!("`{name}` is listed twice"))
            }
            Some(column) if reader.model.parameters[column].is_result => {}
            Some(column) => columns.push(column),
            None => {
                let cause = reader.model.no_such_parameter(name);
                reader.warn(line, format!("the sub-model is skipped, as {cause}"));
                return Ok(());
            }
        }
    }
    if strength.unwrap_or(1) > columns.len() {
        let message = format!("the sub-model's strength is more than its {} parameters", columns.len());
        return Err(reader.error(Status::Model, line, message));
    }
    columns.sort_unstable();
    reader.model.submodels.push(SubModel { columns, strength });
    Ok(())
}
