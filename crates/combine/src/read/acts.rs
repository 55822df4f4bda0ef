//! The text format of NIST's ACTS.

use casewright_files::suggestion;

use super::{Reader, expression, numbered_lines, table};
use crate::failure::{Result, Status};
use crate::model::{Group, Parameter, Value};

pub fn recognises(text: &str) -> bool {
    numbered_lines(text).any(|(_, line)| line.eq_ignore_ascii_case("[Parameter]"))
}

pub fn read(reader: &mut Reader, text: &str) -> Result<()> {
    reader.model.syntax.case_sensitive = true;
    let mut section = String::from("system");
    let (mut constraints, mut relations, mut tests) = (Vec::new(), Vec::new(), Vec::new());
    for (line, content) in numbered_lines(text).filter(|(_, content)| !content.starts_with("--")) {
        if let Some(title) = content.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = title.trim().to_lowercase();
            continue;
        }
        match section.as_str() {
            "system" => {}
            "parameter" => read_parameter(reader, line, content)?,
            "constraint" => constraints.push((line, content)),
            "relation" => relations.push((line, content)),
            "test set" => tests.push((line, content.split(',').map(|cell| cell.trim().to_owned()).collect())),
            "output" => reader.warn(line, "output parameters are left out of the suite"),
            _ => {
                let hint = suggestion(&section, ["Parameter", "Constraint", "Relation", "Test Set"]);
                return Err(reader.error(
                    Status::Model,
                    line,
                    format!("ACTS has no section [{section}]{hint}"),
                ));
            }
        }
    }
    expression::read(reader, &constraints)?;
    relations.into_iter().try_for_each(|(line, content)| read_relation(reader, line, content))?;
    if !tests.is_empty() {
        let table = table::Table::new(reader.file.clone(), tests, &reader.model)?;
        reader.model.seeds = table.partial_rows(&reader.model, table::Blank::Free, reader.warnings);
    }
    Ok(())
}

/// `Name (type) : valid, values ; invalid, values`
fn read_parameter(reader: &mut Reader, line: usize, content: &str) -> Result<()> {
    let Some((head, lists)) = content.split_once(':') else {
        return Err(reader.error(
            Status::Model,
            line,
            "a parameter is written `Name (enum) : first, second`",
        ));
    };
    let (valid, invalid) = lists.split_once(';').unwrap_or((lists, ""));
    let mut values = Vec::new();
    for (list, negative) in [(valid, false), (invalid, true)] {
        let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
        values.extend(names.map(|name| Value { negative, ..Value::named(name) }));
    }
    let name = head.split_once('(').map_or(head, |(name, _)| name).trim().to_owned();
    reader.add_parameter(line, Parameter { name, values, ..Parameter::default() })
}

/// `Name : (A, B, C, 3)`
fn read_relation(reader: &mut Reader, line: usize, content: &str) -> Result<()> {
    let fail = |message: String| reader.error(Status::Model, line, message);
    let inner = content.split_once('(').and_then(|(_, rest)| rest.strip_suffix(')')?.rsplit_once(','));
    let parsed = inner.and_then(|(names, strength)| Some((names, strength.trim().parse().ok()?)));
    let (names, strength) = parsed.ok_or_else(|| fail("a relation is written `R1 : (A, B, C, 3)`".into()))?;
    let model = &reader.model;
    let column = |name: &str| model.find_column(name).ok_or_else(|| fail(model.no_such_parameter(name)));
    let columns: std::collections::BTreeSet<_> =
        names.split(',').map(str::trim).map(column).collect::<Result<_>>()?;
    if !(1..=columns.len()).contains(&strength) {
        return Err(fail(format!("the strength of this relation must be from 1 to {}", columns.len())));
    }
    reader.model.relations.push(Group::new(columns.into_iter().collect(), strength));
    Ok(())
}
