//! Printing rows.

use std::io::{self, Write};

use serde_json::Value as Json;

use crate::model::{FREE, Model, Row, number};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Tsv,
    Csv,
    /// An array of objects
    Json,
    Markdown,
    /// A GitHub Actions matrix on one line, for `fromJSON`
    Github,
    #[value(skip)]
    PictJson,
}

pub fn write_rows(out: &mut dyn Write, model: &Model, rows: &[Row], format: Format) -> io::Result<()> {
    let names: Vec<_> = model.names().map(str::to_owned).collect();
    let mut turns: Vec<_> = model.sizes().into_iter().map(|size| vec![0; size]).collect();
    let mut spell = |(column, &value): (usize, &u32)| {
        if value == FREE {
            return "?".to_owned();
        }
        let turn = &mut turns[column][value as usize];
        *turn += 1;
        let mut text = model.spell(column, value, *turn - 1);
        if format == Format::PictJson && model.parameters[column].values[value as usize].negative {
            text.remove(0);
        }
        text
    };
    let mut rows = rows.iter().map(|row| row.iter().enumerate().map(&mut spell).collect::<Vec<_>>());
    let fields = |row: &[String], field: fn(Json, Json) -> String, between: &str| {
        let fields =
            names.iter().zip(row).map(|(name, text)| field(name.as_str().into(), text.as_str().into()));
        fields.collect::<Vec<_>>().join(between)
    };
    let object =
        |row: Vec<String>| format!("{{{}}}", fields(&row, |name, text| format!("{name}: {text}"), ", "));
    match format {
        Format::Tsv => {
            [names].into_iter().chain(rows).try_for_each(|row| writeln!(out, "{}", row.join("\t")))
        }
        Format::Csv => {
            let mut writer = csv::Writer::from_writer(Vec::new());
            for row in [names].into_iter().chain(rows) {
                writer.write_record(row.into_iter().map(defuse_formula))?;
            }
            out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
        }
        Format::Markdown => {
            writeln!(out, "{}\n{}|", markdown_row(&names), "| --- ".repeat(names.len()))?;
            rows.try_for_each(|row| writeln!(out, "{}", markdown_row(&row)))
        }
        Format::Json => writeln!(out, "[\n  {}\n]", rows.map(object).collect::<Vec<_>>().join(",\n  ")),
        Format::Github => {
            writeln!(out, "{{\"include\": [{}]}}", rows.map(object).collect::<Vec<_>>().join(", "))
        }
        Format::PictJson => {
            let pair =
                |name, text| format!("    {{\n      \"key\": {name},\n      \"value\": {text}\n    }}");
            let tests: Vec<_> = rows.map(|row| format!("  [\n{}\n  ]", fields(&row, pair, ",\n"))).collect();
            writeln!(out, "[\n{}\n]", tests.join(",\n"))
        }
    }
}

fn defuse_formula(text: String) -> String {
    if text.starts_with(['=', '+', '-', '@']) && number(&text).is_none() { format!("'{text}") } else { text }
}

fn markdown_row(cells: &[String]) -> String {
    let mut line = String::from("|");
    for cell in cells {
        line.push(' ');
        for character in cell.chars() {
            line.extend("\\|`*_~[]<>&$".contains(character).then_some('\\'));
            line.push(character);
        }
        line.push_str(" |");
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Parameter, Value};
    use crate::read::Dialect;
    use crate::read::table::{Blank, Table};

    #[test]
    fn printed_rows_are_read_back() {
        let awkward = [r"-IC:\inc", "'a_b'", "x|y", r"end\", r"\|", "\"quoted\", too"];
        let mut model = Model::default();
        for name in ["a|b", "-c"] {
            let values = awkward.map(Value::named).to_vec();
            model.add_parameter(Parameter { name: name.into(), values, ..Parameter::default() });
        }
        let rows: Vec<Row> = (0..awkward.len() as u32).map(|value| vec![value; 2]).collect();
        for format in [Format::Tsv, Format::Csv, Format::Markdown] {
            let mut file = tempfile::NamedTempFile::new().unwrap();
            write_rows(&mut file, &model, &rows, format).unwrap();
            let mut warnings = Vec::new();
            let table = Table::read(file.path(), &model, Dialect::default(), &mut warnings).unwrap();
            let read = table.partial_rows(&model, Blank::Value, &mut warnings);
            assert_eq!(warnings, [""; 0]);
            assert_eq!(Vec::from_iter(read.into_iter().map(|(_, row)| row)), rows);
        }
    }
}
