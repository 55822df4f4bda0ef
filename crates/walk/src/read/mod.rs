//! Model files. The extension picks the reader.

pub mod dot;
mod graphml;
mod java;
mod json;
mod label;
mod mermaid;

use std::path::{Path, PathBuf};

use crate::error::{Result, refuse};
use crate::model::Model;

/// The most that a model file or a request may hold.
pub const MAX_BYTES: u64 = 256 << 20;
/// The deepest nesting of groups, subgraphs, JSON values or parentheses.
pub const MAX_DEPTH: usize = 100;

/// What a file holds, or several together.
#[derive(Default)]
pub struct Document {
    pub models: Vec<Model>,
    pub seed: Option<u64>,
}

impl Document {
    pub fn append(&mut self, other: Self) {
        self.models.extend(other.models);
        self.seed = self.seed.or(other.seed);
    }
}

pub fn files(paths: &[PathBuf]) -> Result<Document> {
    let mut all = Document::default();
    paths.iter().try_for_each(|path| file(path).map(|document| all.append(document)))?;
    Ok(all)
}

pub fn text(path: &Path) -> Result<String> {
    if path.metadata().is_ok_and(|about| about.len() > MAX_BYTES) {
        refuse!("{}: the file is larger than {} MB", path.display(), MAX_BYTES >> 20);
    }
    Ok(casewright_files::read_text(path)?)
}

pub fn file(path: &Path) -> Result<Document> {
    parse(&path.display().to_string(), &text(path)?)
}

/// Reads `text` as the content of a file called `file`.
pub fn parse(file: &str, text: &str) -> Result<Document> {
    let path = Path::new(file);
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        refuse!("{file}: the file is empty");
    }
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if extension == "json" {
        return json::parse(file, text);
    }
    let text = &text.replace("\r\n", "\n").replace('\r', "\n");
    let mut model = match extension.as_str() {
        "graphml" => graphml::parse(file, text)?,
        "dot" | "gv" => dot::Drawing::parse(file, text)?.into_model(file)?,
        "mmd" | "mermaid" | "md" => mermaid::parse(file, text)?,
        "java" => java::parse(file, text)?,
        _ => refuse!("{file}: a model's name must end in .json, .graphml, .mmd, .md, .dot, .gv or .java"),
    };
    model.file = file.into();
    model.name = path.file_stem().unwrap_or_default().to_string_lossy().into();
    model.id.clone_from(&model.name);
    Ok(Document { models: vec![model], seed: None })
}

/// The line, counted from 1, that holds the byte at `offset`.
fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}
