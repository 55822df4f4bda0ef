//! Inputs as CSV or JSON lines, written and read back.

use std::io::{self, Write};
use std::path::Path;

use crate::domain::{Domain, Input, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Every value exactly as it is, for programs
    Csv,
    /// CSV in which text that would be taken for a formula gets a leading apostrophe
    Spreadsheet,
    Jsonl,
}

pub struct Writer<W> {
    out: W,
    buffer: Vec<u8>,
    /// What comes before each value of a row.
    prefixes: Vec<String>,
    format: Format,
    /// The first text that was written although a spreadsheet would take it for a formula.
    pub formula: Option<String>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, domain: &Domain, format: Format) -> Self {
        let prefix = |(index, name)| match format {
            Format::Csv | Format::Spreadsheet => String::new(),
            Format::Jsonl => format!("{}\"{name}\":", if index == 0 { "{" } else { "" }),
        };
        let header = if format != Format::Jsonl {
            domain.names().collect::<Vec<_>>().join(",") + "\n"
        } else {
            String::new()
        };
        Self {
            out,
            buffer: header.into(),
            prefixes: domain.names().enumerate().map(prefix).collect(),
            format,
            formula: None,
        }
    }

    #[inline]
    pub fn row(&mut self, input: &[Value]) -> io::Result<()> {
        for (value, prefix) in input.iter().zip(&self.prefixes) {
            match (self.format, value) {
                (Format::Jsonl, _) => {
                    self.buffer.extend_from_slice(prefix.as_bytes());
                    value.write_json(&mut self.buffer);
                }
                (Format::Spreadsheet, Value::Text(text)) if is_guarded_formula(text) => {
                    push_field(&format!("'{text}"), &mut self.buffer)
                }
                (_, Value::Text(text)) => {
                    if self.formula.is_none() && is_formula(text) {
                        self.formula = Some(text.clone());
                    }
                    push_field(text, &mut self.buffer)
                }
                (_, Value::List(_)) => push_field(&value.to_string(), &mut self.buffer),
                _ => value.write_json(&mut self.buffer),
            }
            self.buffer.push(b',');
        }
        self.buffer.pop();
        if self.format == Format::Jsonl {
            self.buffer.push(b'}');
        }
        self.buffer.push(b'\n');
        if self.buffer.len() >= 1 << 16 { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&self.buffer)?;
        self.buffer.clear();
        self.out.flush()
    }
}

fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// A formula after any number of apostrophes. Each such text gets one more, as a spreadsheet hides the first.
fn is_guarded_formula(text: &str) -> bool {
    is_formula(text.trim_start_matches('\''))
}

fn push_field(text: &str, out: &mut Vec<u8>) {
    if text.is_empty() || text.contains([',', '"', '\n', '\r', ';', '\t']) || text.trim() != text {
        out.extend_from_slice(format!("\"{}\"", text.replace('"', "\"\"")).as_bytes());
    } else {
        out.extend_from_slice(text.as_bytes());
    }
}

/// The inputs in a table of either format, or in the log of a run. Other columns are passed over.
pub fn read(path: &Path, domain: &Domain) -> Result<Vec<Input>, String> {
    let text = casewright_files::read_text(path).map_err(|error| error.to_string())?;
    let rows =
        if text.trim_start().starts_with('{') { read_jsonl(&text, domain) } else { read_csv(&text, domain) };
    rows.map_err(|(line, cause)| format!("{}:{line}: {cause}", path.display()))
}

type Rows = Result<Vec<Input>, (u64, String)>;

fn read_jsonl(text: &str, domain: &Domain) -> Rows {
    if crate::run::is_log(text) {
        return Ok(crate::run::logged_inputs(text, domain));
    }
    let read = |line| domain.read_json(&serde_json::from_str(line).map_err(|_| "this line is not JSON")?);
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines.map(|(number, line)| read(line).map_err(|cause| (number, cause))).collect()
}

fn read_csv(text: &str, domain: &Domain) -> Rows {
    let Some(first) = text.lines().find(|line| line.contains(char::is_alphanumeric)) else {
        return Ok(Vec::new());
    };
    let delimiter =
        [b'\t', b';', b','].into_iter().max_by_key(|&sign| first.matches(char::from(sign)).count());
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter.unwrap_or(b',')).has_headers(false).flexible(true);
    let (mut columns, mut inputs) = (Vec::new(), Vec::new());
    let (mut line, mut counted) = (1, 0);
    for record in builder.from_reader(text.as_bytes()).into_records() {
        let record = record.map_err(|error| (line, error.to_string()))?;
        // A record's position is where the last one ended, before any empty lines.
        let start = record.position().map_or(counted, |position| position.byte() as usize);
        let rest = text[start..].trim_start_matches(['\r', '\n']);
        line += text[counted..text.len() - rest.len()].matches('\n').count() as u64;
        counted = text.len() - rest.len();
        if record.iter().all(|field| field.trim().is_empty()) && !rest.starts_with('"') {
            continue;
        }
        if columns.is_empty() {
            let column = |name: &str| {
                let exact = record.iter().position(|field| field.trim() == name);
                let alike =
                    || record.iter().position(|field| field.trim().to_lowercase() == name.to_lowercase());
                exact.or_else(alike).ok_or((line, format!("the header has no column `{name}`")))
            };
            columns = domain.names().map(column).collect::<Result<_, _>>()?;
            continue;
        }
        let values = domain.parameters.iter().zip(&columns).map(|(parameter, &column)| {
            let field =
                record.get(column).ok_or((line, format!("the row ends before `{}`", parameter.name)))?;
            let is_foreign = |text| {
                parameter
                    .kind
                    .read(text)
                    .is_none_or(|it| parameter.kind.encode(&it, &mut Vec::new()).is_none())
            };
            let unguarded =
                field.strip_prefix('\'').filter(|rest| is_guarded_formula(rest) && is_foreign(field));
            parameter
                .kind
                .read(unguarded.unwrap_or(field))
                .ok_or((line, format!("`{field}` is no value for `{}`", parameter.name)))
        });
        inputs.push(values.collect::<Result<_, _>>()?);
    }
    Ok(inputs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::spec;

    #[test]
    fn what_is_written_reads_back() {
        let wide = "n: u64\nx: float 1e-9..1e30 log\nc: choice 1.10, 1.1, 'a,b', true\nb: bool\n\
            l: list 0..2 of list 0..2 of float -1..1\nt: list 0..2 of string 0..2 of '\",'";
        for text in [wide, "s: string 0..3 of \" ,;\\\"\\n\\r\\té\""] {
            let domain = spec::parse("s", text).unwrap();
            let mut stream = crate::PointStream::new(domain.axes(), 1);
            let inputs: Vec<_> = (0..500).map(|_| domain.decode(stream.next_bits())).collect();
            for format in [Format::Csv, Format::Jsonl] {
                let file = tempfile::NamedTempFile::new().unwrap();
                let mut writer = Writer::new(file.as_file(), &domain, format);
                inputs.iter().for_each(|input| writer.row(input).unwrap());
                writer.flush().unwrap();
                assert_eq!(read(file.path(), &domain).unwrap(), inputs, "{format:?}");
            }
        }
    }

    #[test]
    fn only_the_spreadsheet_format_alters_formulas() {
        let domain = spec::parse("s", "c: choice '=A1', '-O2', -3, plain").unwrap();
        let inputs = read_csv("c\n=A1\n-O2\n-3\nplain\n", &domain).unwrap();
        let written = |format| {
            let mut writer = Writer::new(Vec::new(), &domain, format);
            inputs.iter().for_each(|input| writer.row(input).unwrap());
            writer.flush().unwrap();
            (String::from_utf8(writer.out).unwrap(), writer.formula)
        };
        assert_eq!(written(Format::Csv), ("c\n=A1\n-O2\n-3\nplain\n".into(), Some("=A1".into())));
        let (sheet, formula) = written(Format::Spreadsheet);
        assert_eq!((&*sheet, formula), ("c\n'=A1\n'-O2\n-3\nplain\n", None));
        assert_eq!(read_csv(&sheet, &domain).unwrap(), inputs);
    }

    #[test]
    fn a_spreadsheet_s_copy_reads_the_same() {
        let domain = spec::parse("s", "x: float 0..1\nb: bool").unwrap();
        let clean = read_csv("x,b\n0.5,true\n", &domain).unwrap();
        assert_eq!(read_csv("\r\nB;note; X\r\n;;\r\nTRUE;hm;0,5\r\n", &domain).unwrap(), clean);
        assert_eq!(
            read_csv("x,b\r\n\r\nhalf,true\r\n", &domain),
            Err((3, "`half` is no value for `x`".into()))
        );
    }
}
