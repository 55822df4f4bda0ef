//! The formats whose constraints are plain clauses: CASA and DIMACS.

use std::collections::HashMap;
use std::path::Path;

use super::tokens::Tokens;
use super::{Reader, numbered_lines, read_lines};
use crate::failure::{Failure, Result, Status};
use crate::model::{Parameter, Value};
use crate::oracle::Cell;
use crate::tuples::Symbols;

pub fn is_casa(text: &str) -> bool {
    text.split_whitespace().count() > 2 && text.chars().all(|c| c.is_ascii_digit() || c.is_whitespace())
}

/// The strength, the number of parameters and their sizes. The clauses are in a file beside it.
pub fn read_casa(reader: &mut Reader, text: &str, path: &Path) -> Result<()> {
    let mut tokens = Tokens::new(text, 1);
    let as_model = |failure| Failure { status: Status::Model, ..failure };
    reader.model.strength = Some(count(reader, &mut tokens).map_err(as_model)?.max(1));
    for column in 0..count(reader, &mut tokens).map_err(as_model)? {
        let (line, size) = (tokens.line, count(reader, &mut tokens).map_err(as_model)?);
        reader.check_size(line, column, size)?;
        let values = (0..size).map(|value| Value::named(value.to_string())).collect();
        reader
            .add_parameter(line, Parameter { name: format!("p{column}"), values, ..Parameter::default() })?;
    }
    if !tokens.rest.is_empty() {
        return Err(reader.error(Status::Model, tokens.line, "there are more sizes than the file announces"));
    }
    let path = path.with_extension("constraints");
    if !path.exists() {
        reader.warnings.push(format!("there is no {}, so the model has no constraints", path.display()));
        return Ok(());
    }
    reader.file = path.display().to_string();
    read_casa_clauses(reader, &read_lines(&path, Status::Constraint)?)
}

fn read_casa_clauses(reader: &mut Reader, text: &str) -> Result<()> {
    let symbols = Symbols::new(&reader.model.sizes());
    let mut tokens = Tokens::new(text, 1);
    for _ in 0..if tokens.rest.is_empty() { 0 } else { count(reader, &mut tokens)? } {
        let (line, mut literals) = (tokens.line, Vec::new());
        for _ in 0..count(reader, &mut tokens)? {
            let sign = tokens.accept(&["+", "-"]).ok_or_else(|| tokens.unexpected(reader, "`+` or `-`"))?;
            let symbol = count(reader, &mut tokens)?;
            if symbol >= symbols.len() {
                let message =
                    format!("there is no value {symbol}; they run from 0 to {}", symbols.len().max(1) - 1);
                return Err(reader.error(Status::Constraint, line, message));
            }
            literals.push((symbols.cell(symbol as u32), sign == "+"));
        }
        add_clause(reader, line, &literals);
    }
    if !tokens.rest.is_empty() {
        return Err(tokens.error(reader, "there are more clauses than the file announces".into()));
    }
    Ok(())
}

fn count(reader: &Reader, tokens: &mut Tokens) -> Result<usize> {
    let count = tokens.peek().parse().map_err(|_| tokens.unexpected(reader, "a whole number"))?;
    tokens.take();
    Ok(count)
}

pub fn is_dimacs(text: &str) -> bool {
    dimacs_header(text).is_some()
}

/// Its line, and the numbers of variables and clauses.
fn dimacs_header(text: &str) -> Option<(usize, usize, usize)> {
    numbered_lines(text).find_map(
        |(line, content)| match content.split_whitespace().collect::<Vec<_>>()[..] {
            ["p", "cnf", variables, clauses] => Some((line, variables.parse().ok()?, clauses.parse().ok()?)),
            _ => None,
        },
    )
}

/// Comments of the form `c 7 NAME`, as feature-model tools write them, name the variables.
pub fn read_dimacs(reader: &mut Reader, text: &str) -> Result<()> {
    reader.model.syntax.case_sensitive = true;
    let (header, variables, clauses) = dimacs_header(text).unwrap_or_default();
    reader.check_size(header, variables, 2)?;
    let named = |(line, content): (usize, &str)| {
        let (variable, name) = content.strip_prefix('c')?.trim_start().split_once(char::is_whitespace)?;
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        Some((variable.trim_end_matches('$').parse().ok()?, (line, name)))
    };
    let mut names: HashMap<usize, _> = numbered_lines(text).filter_map(named).collect();
    for variable in 1..=variables {
        let (line, name) = names.remove(&variable).unwrap_or((header, format!("x{variable}")));
        let values = vec![Value::named("false"), Value::named("true")];
        reader.add_parameter(line, Parameter { name, values, ..Parameter::default() })?;
    }
    let mut literals = Vec::new();
    let body = numbered_lines(text).filter(|&(line, content)| line != header && !content.starts_with('c'));
    for (line, content) in body.take_while(|&(_, content)| content != "%") {
        for word in content.split_whitespace() {
            match word.parse::<isize>().ok().filter(|literal| literal.unsigned_abs() <= variables) {
                Some(0) => add_clause(reader, line, &std::mem::take(&mut literals)),
                Some(literal) => literals.push(((literal.unsigned_abs() - 1, u32::from(literal > 0)), true)),
                None => {
                    let message = format!("expected a variable from 1 to {variables}, found `{word}`");
                    return Err(reader.error(Status::Constraint, line, message));
                }
            }
        }
    }
    if !literals.is_empty() {
        add_clause(reader, text.lines().count(), &literals);
    }
    let found = reader.model.constraints.len();
    if found < clauses {
        let message =
            format!("{clauses} clauses are announced but there are {found}; is the file cut short?");
        return Err(reader.error(Status::Constraint, header, message));
    }
    Ok(())
}

/// Each literal is a cell and whether the row should hold it.
fn add_clause(reader: &mut Reader, line: usize, literals: &[(Cell, bool)]) {
    let model = &mut reader.model;
    let (mut parts, mut words) = (Vec::new(), Vec::new());
    for &((column, value), held) in literals {
        let size = model.parameters[column].values.len();
        parts.push(model.logic.is(column, size, |other| (other == value as usize) == held));
        words.push(format!("{}{}", if held { "" } else { "NOT " }, model.describe(&[(column, value)])));
    }
    let holds = model.logic.any(&parts).holds;
    reader.add_constraint(line, &words.join(" OR "), holds);
}
