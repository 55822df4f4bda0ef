//! Files of rows: seeds, suites and results. Columns are matched to parameters by name.

use std::collections::HashSet;
use std::path::Path;

use casewright_files::suggestion;

use super::{Dialect, read_lines};
use crate::failure::{Result, Status};
use crate::model::{FREE, Model, Row};

/// The layout of a file is judged on this many records.
const RECORDS_SAMPLED: usize = 200;
/// The header is among this many first records.
const HEADER_WITHIN: usize = 10;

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
            let first: Vec<_> = split(&text, layout).take(RECORDS_SAMPLED).collect();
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
        let find = |name: &String| find_unescaped(name, |name| model.find_column(name));
        let columns_of = |(_, cells): &Record| cells.iter().map(find).collect::<Vec<_>>();
        let named = |&at: &usize| columns_of(&records[at]).iter().flatten().count();
        let Some(at) =
            (0..records.len().min(HEADER_WITHIN)).rev().max_by_key(named).filter(|at| named(at) > 0)
        else {
            let example = model.names().take(3).collect::<Vec<_>>().join(", ");
            return Err(
                Status::Rows.because(format!("{file}:1: rows are read from TSV, CSV or Markdown, whose first line must name parameters, such as {example}"))
            );
        };
        let header = records.drain(..=at).next_back().unwrap_or_default();
        let columns = columns_of(&header);
        let mut seen = HashSet::new();
        if let Some(twice) = columns.iter().position(|column| column.is_some_and(|c| !seen.insert(c))) {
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
    find_unescaped(text, |text| model.find_value(column, text))
}

/// Tries the cell as it stands, then without what keeps it plain text: an apostrophe before it in CSV,
/// or backslashes in Markdown. Undoing both at once would spoil `-IC:\inc` and `'a_b'`.
fn find_unescaped<T>(cell: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    find(cell).or_else(|| find(cell.strip_prefix('\'')?)).or_else(|| find(&without_backslashes(cell)))
}

fn without_backslashes(text: &str) -> String {
    let mut characters = text.chars();
    std::iter::from_fn(|| characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) }))
        .collect()
}

/// Trimmed. In Markdown, a bar after a backslash is part of its cell.
fn cells(record: &csv::StringRecord, delimiter: u8) -> Vec<String> {
    let escapes_bar = |piece: &str| {
        delimiter == b'|' && piece.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
    };
    let pieces: Vec<&str> = record.iter().collect();
    pieces.chunk_by(|piece, _| escapes_bar(piece)).map(|cell| cell.join("|").trim().to_owned()).collect()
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
        (line, cells(&record, delimiter))
    });
    records.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}
