//! The stored suite's text: JSON with one call to a line, so that a change makes a small diff.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use casewright_files::{STAMP, nearest_name, read_text};
use serde::{Deserialize, Serialize};

use crate::{Script, Stored, StoredFinding, StoredTest};

const FORMAT: u32 = 1;
/// For a stored suite that is damaged or lost.
pub const REMEDY: &str =
    "restore the file, or run `gen` with --fresh, which records the present behaviour unchecked";

/// Where the suite of this name is stored within its folder.
pub fn path_in(name: &str) -> String {
    format!("suites/{name}.json")
}

/// The paths of the folder's stored suites, in order of name.
fn all(folder: &Path) -> Result<Vec<std::path::PathBuf>> {
    let suites = folder.join("suites");
    let entries = suites.read_dir().with_context(|| format!("{} holds no suites", folder.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths.sort();
    Ok(paths)
}

/// Takes a finding's id, or the path of its reproducer.
pub fn find_finding(folder: &Path, finding: &str) -> Result<(Stored, StoredFinding)> {
    let id = finding.rsplit('/').next().unwrap_or(finding).trim_end_matches(".c");
    let mut known = Vec::new();
    for path in all(folder)? {
        let suite = Stored::read(&path)?;
        if let Some(found) = suite.findings.iter().find(|other| other.id == id).cloned() {
            return Ok((suite, found));
        }
        known.extend(suite.findings.into_iter().map(|other| other.id));
    }
    let near = nearest_name(id, known.iter().map(String::as_str));
    let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    bail!("{} has no finding `{id}`{hint}", folder.display())
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a stored suite is plain data")
}

fn lines(items: impl IntoIterator<Item = String>, indent: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| format!("\n{indent}  {item}")).collect();
    if items.is_empty() { "[]".into() } else { format!("[{}\n{indent}]", items.join(",")) }
}

fn list(items: &[impl Serialize]) -> String {
    lines(items.iter().map(json), "  ")
}

/// `heading` is an entry whose script has no calls, which come last in it.
fn with_calls(heading: &impl Serialize, script: &Script) -> String {
    let calls = lines(script.calls.iter().map(json), "    ");
    format!("{}{calls}}}", json(heading).trim_end_matches("[]}"))
}

impl Stored {
    /// Errors name the file and the line, and give the remedy.
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(path).map_err(|error| anyhow!("{error:#}\n{REMEDY}"))
    }

    fn decode(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = read_text(path)?;
        let explain = |error: serde_json::Error| {
            anyhow!("{}:{}: this is not a stored suite: {error}", path.display(), error.line())
        };
        let Versioned { format } = serde_json::from_str(&text).map_err(explain)?;
        ensure!(
            format == FORMAT,
            "{}:1: this suite has format {format}, and this version of casewright reads format {FORMAT}",
            path.display()
        );
        let stored: Self = serde_json::from_str(&text).map_err(explain)?;
        ensure!(!stored.recipe.files.is_empty(), "{}:1: this suite names no source", path.display());
        let is_identifier = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if let Some(test) = stored.tests.iter().find(|test| !is_identifier(&test.name)) {
            let line = text.lines().position(|line| line.contains(&json(&test.name))).unwrap_or(0) + 1;
            bail!("{}:{line}: {:?} is not a name for a test", path.display(), test.name);
        }
        Ok(stored)
    }

    /// Ready for [`casewright_files::write_generated`].
    pub fn text(&self) -> String {
        let without_calls = |script: &Script| Script { world: script.world.clone(), calls: Vec::new() };
        let tests = self.tests.iter().map(|test| {
            with_calls(&StoredTest { script: without_calls(&test.script), ..test.clone() }, &test.script)
        });
        let findings = self.findings.iter().map(|finding| {
            let heading = StoredFinding { script: without_calls(&finding.script), ..finding.clone() };
            with_calls(&heading, &finding.script)
        });
        let fields = [
            ("format", json(&FORMAT)),
            ("stamp", json(&STAMP)),
            ("name", json(&self.name)),
            ("files", list(&self.recipe.files)),
            ("options", json(&self.recipe.options)),
            ("code", json(&self.code)),
            ("presentation", json(&self.presentation)),
            ("searches", list(&self.searches)),
            ("counts", json(&self.counts)),
            ("progress", json(&self.progress)),
            ("functions", list(&self.functions)),
            ("tests", lines(tests, "  ")),
            ("findings", lines(findings, "  ")),
            ("unmet", list(&self.unmet)),
            ("survivors", list(&self.survivors)),
        ];
        format!("{{\n{}\n}}\n", fields.map(|(name, text)| format!("  \"{name}\": {text}")).join(",\n"))
    }
}
