//! Files of rows: seeds, suites and results. Columns are matched to parameters by name.

use std::path::Path;

use super::{Dialect, read_lines};
use crate::failure::{Result, Status, suggestion};
use crate::model::{FREE, Model, Row};

/// A line's number and cells.
type Record = (usize, Vec<String>);

/// What an empty cell means for a parameter that has an empty value.
#[derive(Clone, Copy, PartialEq)]
pub enum Blank {
    Free,
    Value,
}

pub struct Table {
    pub file: String,
    pub header: Record,
    /// For each cell of the header, the parameter that it names.
    pub columns: Vec<Option<usize>>,
    pub records: Vec<Record>,
}

impl Table {
    /// Cells are separated by tabs, commas, semicolons or bars: whichever shows the most parameter names.
    pub fn read(path: &Path, model: &Model, dialect: Dialect, warnings: &mut Vec<String>) -> Result<Self> {
        let file = path.display().to_string();
        let mut text = read_lines(path, Status::Rows)?;
        if let Some(end) = text.trim_end().find("\n\n").filter(|_| dialect.as_pict) {
            warnings.push(format!(
                "{file}:{}: reading stops at this blank line",
                text[..end].lines().count() + 1
            ));
            text.truncate(end);
        }
        // Tabs without quoting come first: that is how suites are printed, and values may hold quotes.
        let layouts = [(b'\t', false), (b'\t', true), (b',', true), (b';', true), (b'|', true)];
        let merit = |&layout: &(u8, bool)| {
            let first: Vec<_> = split(&text, layout).take(200).collect();
            let Ok(table) = Self::new(String::new(), first, model) else { return (0, 0) };
            let cells = table.records.iter().flat_map(|(_, cells)| cells.iter().zip(&table.columns));
            let known =
                cells.filter(|(text, column)| column.is_some_and(|c| find_value(model, c, text).is_some()));
            (table.columns.iter().flatten().count(), known.count())
        };
        let layout = layouts.into_iter().rev().max_by_key(merit).unwrap_or(layouts[0]);
        let records: Vec<_> = split(&text, layout).collect();
        if records.is_empty() {
            warnings.push(format!("{file} is empty"));
            return Ok(Self { file, header: (1, Vec::new()), columns: Vec::new(), records });
        }
        Self::new(file, records, model)
    }

    /// The header is the early line that names the most parameters; titles above it are passed over.
    pub fn new(file: String, mut records: Vec<Record>, model: &Model) -> Result<Self> {
        let find = |name: &String| model.find_column(name).or_else(|| model.find_column(&unescape(name)));
        let columns_of = |(_, cells): &Record| cells.iter().map(find).collect::<Vec<_>>();
        let named = |&at: &usize| columns_of(&records[at]).iter().flatten().count();
        let Some(at) = (0..records.len().min(10)).rev().max_by_key(named).filter(|at| named(at) > 0) else {
            let example = model.names().take(3).collect::<Vec<_>>().join(", ");
            return Err(
                Status::Rows.because(format!("{file}:1: rows are read from TSV, CSV or Markdown, whose first line must name parameters, such as {example}"))
            );
        };
        let header = records.drain(..=at).next_back().unwrap_or_default();
        let columns = columns_of(&header);
        if let Some(twice) =
            (0..columns.len()).find(|&i| columns[i].is_some() && columns[..i].contains(&columns[i]))
        {
            let message = format!("{file}:{}: the column `{}` appears twice", header.0, header.1[twice]);
            return Err(Status::Rows.because(message));
        }
        // Markdown's rule under the header, and a header repeated where files were joined.
        let is_rule = |cell: &String| {
            cell.is_empty() || cell.contains("---") && cell.trim_matches(['-', ':']).is_empty()
        };
        records.retain(|(_, cells)| (*cells != header.1 || cells.len() == 1) && !cells.iter().all(is_rule));
        Ok(Self { file, header, columns, records })
    }

    /// Each row with its place. What the model does not know is left free, and goes into `remarks`.
    pub fn partial_rows(&self, model: &Model, blank: Blank, remarks: &mut Vec<String>) -> Vec<(String, Row)> {
        let file = &self.file;
        for (name, _) in
            self.header.1.iter().zip(&self.columns).filter(|(name, c)| c.is_none() && !name.is_empty())
        {
            let hint = suggestion(name, model.names());
            remarks.push(format!(
                "{file}:{}: the column `{name}` is not a parameter, and is left out{hint}",
                self.header.0
            ));
        }
        let mut rows = Vec::new();
        for (line, cells) in &self.records {
            let mut row = vec![FREE; model.parameters.len()];
            if cells.iter().skip(self.columns.len()).any(|cell| !cell.is_empty()) {
                remarks.push(format!("{file}:{line}: this row has more cells than the header"));
            }
            for (text, column) in cells.iter().zip(&self.columns) {
                let Some(column) = column.filter(|_| !text.is_empty() || blank == Blank::Value) else {
                    continue;
                };
                let parameter = &model.parameters[column];
                match find_value(model, column, text) {
                    Some(value) => row[column] = value,
                    None if matches!(text.as_str(), "" | "*" | "?") => {}
                    None => {
                        let hint = suggestion(text, parameter.values.iter().map(|value| value.name()));
                        remarks
                            .push(format!("{file}:{line}: `{}` has no value `{text}`{hint}", parameter.name));
                    }
                }
            }
            rows.push((format!("{file}:{line}"), row));
        }
        rows
    }
}

fn find_value(model: &Model, column: usize, text: &str) -> Option<u32> {
    model.find_value(column, text).or_else(|| model.find_value(column, &unescape(text)))
}

/// Undoes what keeps a cell plain text: an apostrophe before it in CSV, backslashes in Markdown.
fn unescape(text: &str) -> String {
    let mut characters = text.strip_prefix('\'').unwrap_or(text).chars();
    std::iter::from_fn(|| characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) }))
        .collect()
}

fn split(text: &str, (delimiter, quoting): (u8, bool)) -> impl Iterator<Item = Record> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).quoting(quoting);
    let records = builder.from_reader(text.as_bytes()).into_records().flatten().map(move |record| {
        // A record's position is before the blank lines that precede it.
        let line = record.position().map_or(1, |position| {
            position.line() as usize
                + text.bytes().skip(position.byte() as usize).take_while(|&b| b == b'\n').count()
        });
        (line, record.iter().map(|cell| cell.trim().to_owned()).collect::<Vec<_>>())
    });
    records.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}
