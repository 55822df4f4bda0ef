//! CTWedge's format.

use super::tokens::Tokens;
use super::{Reader, expression, numbered_lines};
use crate::failure::{Failure, Result, Status};
use crate::model::{Parameter, Value};

pub fn recognises(text: &str) -> bool {
    let text = without_comments(text);
    let first = numbered_lines(&text).next().map_or("", |(_, line)| line);
    let mut tokens = Tokens::new(&text, 1);
    let titled = tokens.accept(&["Model"]).is_some() && tokens.take() != ":" && !first.contains(',');
    titled && tokens.accept(&["Parameters"]).is_some()
}

pub fn read(reader: &mut Reader, text: &str) -> Result<()> {
    reader.model.syntax.case_sensitive = true;
    let text = without_comments(text);
    let mut tokens = Tokens::new(&text, 1);
    read_parameters(reader, &mut tokens).map_err(|failure| Failure { status: Status::Model, ..failure })?;
    let mut constraints = Vec::new();
    while !tokens.rest.is_empty() {
        tokens.expect(reader, "#")?;
        let unclosed = || tokens.error(reader, "the closing `#` is missing".into());
        let end = unquoted(tokens.rest).find(|&(_, c)| c == '#').ok_or_else(unclosed)?.0;
        constraints.push((tokens.line, tokens.skip(end)));
        tokens.take();
    }
    expression::read(reader, &constraints)
}

fn read_parameters(reader: &mut Reader, tokens: &mut Tokens) -> Result<()> {
    if tokens.accept(&["Model"]).is_some() {
        tokens.take();
    }
    tokens.expect(reader, "Parameters")?;
    tokens.expect(reader, ":")?;
    while !tokens.rest.is_empty() {
        let (line, name) = (tokens.line, tokens.take().to_owned());
        tokens.expect(reader, ":")?;
        if name.eq_ignore_ascii_case("Constraints") {
            break;
        }
        let names = match tokens.accept(&["Boolean", "{", "["]) {
            Some("Boolean") => vec!["true".to_owned(), "false".to_owned()],
            Some("{") => read_enumeration(reader, tokens)?,
            Some(_) => read_range(reader, tokens)?,
            None => return Err(tokens.unexpected(reader, "`Boolean`, `{a, b}` or `[1 .. 9]`")),
        };
        tokens.accept(&[";"]);
        let values = names.into_iter().map(Value::named).collect();
        reader.add_parameter(line, Parameter { name, values, ..Parameter::default() })?;
    }
    Ok(())
}

fn read_enumeration(reader: &Reader, tokens: &mut Tokens) -> Result<Vec<String>> {
    let mut names = Vec::new();
    while tokens.accept(&["}"]).is_none() {
        let end = tokens.rest.find(|c: char| c.is_whitespace() || ",{}:;".contains(c)).unwrap_or(0);
        names.push(match tokens.peek() {
            "\"" => tokens.enclosed(reader, '"')?,
            _ if end == 0 => return Err(tokens.unexpected(reader, "a value or `}`")),
            _ => tokens.skip(end).to_owned(),
        });
        tokens.accept(&[","]);
    }
    Ok(names)
}

/// `low .. high]`, then perhaps `step N`.
fn read_range(reader: &Reader, tokens: &mut Tokens) -> Result<Vec<String>> {
    let line = tokens.line;
    let malformed =
        || reader.error(Status::Model, line, "a range is written `[1 .. 9]` or `[0 .. 100] step 10`");
    let whole = |text: &str| text.trim().parse::<i64>().map_err(|_| malformed());
    let (low, high) =
        tokens.skip(tokens.rest.find(']').ok_or_else(malformed)?).split_once("..").ok_or_else(malformed)?;
    tokens.take();
    let stepped = tokens.peek() == "step" && !tokens.rest["step".len()..].trim_start().starts_with(':');
    let step = if stepped { tokens.accept(&["step"]).map_or(Ok(1), |_| whole(tokens.take()))? } else { 1 };
    let (low, high) = (whole(low)?, whole(high)?);
    if low > high || step < 1 {
        return Err(malformed());
    }
    reader.check_size(line, 0, usize::try_from(high.abs_diff(low) / step as u64).unwrap_or(usize::MAX))?;
    Ok((low..=high).step_by(step as usize).map(|value| value.to_string()).collect())
}

/// The characters outside double quotes, with their offsets.
fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut quoted = false;
    text.char_indices().filter(move |&(_, character)| {
        quoted = quoted != (character == '"') && character != '\n';
        !quoted
    })
}

/// Keeps the line ends, and so the line numbers.
fn without_comments(mut text: &str) -> String {
    let mut code = String::new();
    let opens = |text: &str| text.starts_with("//") || text.starts_with("/*");
    while let Some((start, _)) = { unquoted(text).find(|&(at, _)| opens(&text[at..])) } {
        let close = if text[start..].starts_with("//") { "\n" } else { "*/" };
        let end = text[start + 2..].find(close).map_or(text.len(), |at| start + 2 + at + close.len());
        code.extend([&text[..start], " "]);
        code.extend(text[start..end].matches('\n'));
        text = &text[end..];
    }
    code + text
}
