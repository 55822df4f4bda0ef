//! Reading models in each format, and tables of rows.

mod acts;
mod clauses;
mod ctwedge;
mod expression;
mod pict;
mod pict_constraints;
pub mod table;
mod terms;
mod tokens;

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use crate::failure::{Failure, Result, Status};
use crate::model::{Constraint, Model, Parameter, Syntax, number};

const MOST_PARAMETERS: usize = 100_000;
const MOST_VALUES: usize = 10_000;

#[derive(Clone, Copy, Default)]
pub struct Dialect {
    pub syntax: Syntax,
    /// Keep those habits of PICT that lose part of the input with no more than a warning.
    pub as_pict: bool,
}

/// The format is told from the content, since all of them go by `.txt` or `.model` somewhere.
pub fn read_model(path: &Path, dialect: Dialect, warnings: &mut Vec<String>) -> Result<Model> {
    let text = read_lines(path, Status::Model)?;
    let model = Model::new(dialect.syntax);
    let mut reader = Reader { file: path.display().to_string(), model, warnings };
    if acts::recognises(&text) {
        acts::read(&mut reader, &text)?;
    } else if ctwedge::recognises(&text) || path.extension().is_some_and(|extension| extension == "ctw") {
        ctwedge::read(&mut reader, &text)?;
    } else if clauses::is_dimacs(&text) {
        clauses::read_dimacs(&mut reader, &text)?;
    } else if clauses::is_casa(&text) {
        clauses::read_casa(&mut reader, &text, path)?;
    } else {
        pict::read(&mut reader, &text, dialect.as_pict)?;
    }
    if reader.model.inputs().is_empty() {
        let advice = "the model has no parameters; write one a line, as in `Size: small, large`";
        return Err(Status::Model.because(format!("{}: {advice}", path.display())));
    }
    Ok(reader.model)
}

/// The file's text, with every line ending in LF.
fn read_lines(path: &Path, status: Status) -> Result<String> {
    let text = casewright_files::read_text(path).map_err(|error| status.because(error))?;
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Trimmed lines that are not blank, with their numbers.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// A model in the making.
struct Reader<'a> {
    file: String,
    model: Model,
    warnings: &'a mut Vec<String>,
}

impl Reader<'_> {
    fn error(&self, status: Status, line: usize, message: impl Display) -> Failure {
        status.because(format!("{}:{line}: {message}", self.file))
    }

    fn warn(&mut self, line: usize, message: impl Display) {
        self.warnings.push(format!("{}:{line}: {message}", self.file));
    }

    /// A value that is listed twice becomes one.
    fn add_parameter(&mut self, line: usize, mut parameter: Parameter) -> Result<()> {
        let mut positions = HashMap::new();
        for value in std::mem::take(&mut parameter.values) {
            let next = parameter.values.len();
            let position = *positions.entry((value.name().to_owned(), value.negative)).or_insert(next);
            match parameter.values.get_mut(position) {
                Some(first) => {
                    let (name, value_name) = (&parameter.name, value.name());
                    let hint = if first.weight == value.weight {
                        ""
                    } else {
                        "; a number in parentheses is a weight"
                    };
                    self.warn(line, format!("`{name}` lists `{value_name}` twice, which counts once{hint}"));
                    first.names.extend(value.names.into_iter().skip(1));
                }
                None => parameter.values.push(value),
            }
        }
        self.warn_of_equal_numbers(line, &parameter);
        let Parameter { name, values, .. } = &parameter;
        let fault = if name.is_empty() {
            "this parameter has no name".to_owned()
        } else if self.model.find_column(name).is_some() {
            format!("there is already a parameter `{name}`; rename one of them")
        } else if values.iter().all(|value| value.negative) {
            format!("`{name}` needs at least one ordinary value")
        } else if values
            .iter()
            .flat_map(|v| &v.names)
            .chain([name])
            .any(|text| text.contains(char::is_control))
        {
            "a name or value holds a tab or another control character; if tabs separate values, pass /d:tab"
                .into()
        } else {
            self.check_size(line, self.model.parameters.len() + 1, values.len())?;
            self.model.add_parameter(parameter);
            return Ok(());
        };
        Err(self.error(Status::Model, line, fault))
    }

    fn warn_of_equal_numbers(&mut self, line: usize, parameter: &Parameter) {
        let numbers = parameter.values.iter().map(|value| Some((number(value.name())?, value.name())));
        let mut numbers: Vec<(f64, &str)> = numbers.collect::<Option<_>>().unwrap_or_default();
        numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
        if let Some([(_, one), (_, other)]) = numbers.array_windows().find(|[a, b]| a.0 == b.0 && a.1 != b.1)
        {
            let advice = format!("if they are versions, write them as text, such as `v{other}`");
            self.warn(line, format!("`{one}` and `{other}` are the same number to a constraint; {advice}"));
        }
    }

    fn check_size(&self, line: usize, parameters: usize, values: usize) -> Result<()> {
        if parameters <= MOST_PARAMETERS && values <= MOST_VALUES {
            return Ok(());
        }
        let limit = format!("a model can have {MOST_PARAMETERS} parameters of {MOST_VALUES} values at most");
        Err(self.error(Status::Model, line, limit))
    }

    fn add_constraint(&mut self, line: usize, text: &str, holds: crate::logic::NodeId) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        self.model.constraints.push(Constraint { holds, place: format!("{}:{line}", self.file), text });
    }
}
