//! A project's files, from its `compile_commands.json`, and which of them one file needs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use casewright_files::read_text;
use casewright_model::SourceFile;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::flags;
use crate::linked::Linked;
use crate::names::{self, Words};
use crate::syntax::{Declaration, Node, Op, Parsed, Record};

/// Programs that stand before the compiler on a command line.
const LAUNCHERS: &[&str] = &["ccache", "sccache", "distcc", "icecc"];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

/// A folder stands for the compilation database in it.
pub fn database_at(path: &Path) -> PathBuf {
    if path.is_dir() { path.join("compile_commands.json") } else { path.to_owned() }
}

/// The C files of a compilation database. A file that is built several
/// times counts once, with its first flags.
pub fn compile_commands(path: &Path) -> Result<Vec<SourceFile>> {
    let path = database_at(path);
    let entries: Vec<Entry> = serde_json::from_str(&read_text(&path)?).map_err(|error| {
        anyhow!("{}:{}: this is not a compilation database: {error}", path.display(), error.line())
    })?;
    let (mut files, mut seen) = (Vec::new(), FxHashSet::default());
    for entry in
        entries.into_iter().filter(|entry| entry.file.extension().is_some_and(|extension| extension == "c"))
    {
        let about = || format!("{}: the entry for {}", path.display(), entry.file.display());
        let words = entry.arguments.or_else(|| shlex::split(entry.command.as_ref()?));
        let words = words.with_context(|| format!("{} has no usable `arguments` or `command`", about()))?;
        let is_launcher = |word: &&String| LAUNCHERS.iter().any(|launcher| word.ends_with(launcher));
        let words = &words[words.iter().take_while(is_launcher).count()..];
        let (compiler, words) =
            words.split_first().with_context(|| format!("{} has an empty command", about()))?;
        let folder = std::path::absolute(&path)?.with_file_name("").join(&entry.directory);
        let file = flags::with_compiler(&entry.file, compiler, words, &folder).with_context(about)?;
        if seen.insert(file.path.clone()) {
            files.push(file);
        }
    }
    ensure!(!files.is_empty(), "{} lists no C file", path.display());
    Ok(files)
}

/// What linking needs to know of a file. Far smaller than the parsed file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbols {
    pub(crate) exports: Vec<String>,
    /// Functions that it defines only for want of another definition.
    pub(crate) weak: Vec<String>,
    pub(crate) imports: Vec<String>,
    pub(crate) life_cycle: Vec<String>,
    /// Its functions that are private or take another file's private state, and so need their callers.
    pub(crate) inner: Vec<String>,
    /// Every function that it declares.
    pub(crate) functions: Vec<String>,
    /// The tag and the typedef of every struct that it defines.
    pub(crate) records: Vec<String>,
}

impl Symbols {
    pub fn of(file: &Parsed) -> Self {
        let owned = |names: Vec<&str>| names.into_iter().map(String::from).collect();
        let alone =
            crate::analyse(&[file], &crate::Options::default()).map(|analysis| analysis.unit.functions);
        let forced = alone.unwrap_or_default().into_iter().filter(|function| function.forced);
        let weak = file.functions.iter().filter(|function| function.weak && function.defined);
        let weak: Vec<&str> = weak.map(|function| function.symbol.as_str()).collect();
        let private = file.functions.iter().filter(|function| function.is_private());
        Self {
            inner: forced.map(|function| function.name).chain(private.map(|it| it.name.clone())).collect(),
            exports: owned(exports(file).filter(|symbol| !weak.contains(symbol)).collect()),
            weak: owned(weak),
            imports: owned(imports(file)),
            life_cycle: owned(life_cycle(file)),
            records: owned(file.records.iter().flat_map(Record::names).collect()),
            functions: file.functions.iter().map(|function| function.name.clone()).collect(),
        }
    }
}

fn exports(file: &Parsed) -> impl Iterator<Item = &str> {
    let functions = file
        .functions
        .iter()
        .filter(|function| function.external && function.defined && !function.inline_only);
    let variables = file.variables.iter().filter(|variable| variable.external && variable.defined);
    functions
        .map(|function| function.symbol.as_str())
        .chain(variables.map(|variable| variable.symbol.as_str()))
}

fn imports(file: &Parsed) -> Vec<&str> {
    let linked = Linked::new(&[file], &[]);
    let live = || linked.live.ones().map(|id| linked.routines[id].declaration);
    let mut symbols: Vec<&str> =
        live().filter(|function| function.external).map(|function| function.symbol.as_str()).collect();
    let bodies = live().filter_map(|function| function.body.as_ref()).flat_map(|body| &body.statements);
    for code in bodies.chain(file.variables.iter().filter_map(|variable| variable.initialiser.as_ref())) {
        code.each(&mut |node: &Node| {
            if let Op::Variable(index) = node.op {
                symbols.extend(
                    Some(&file.variables[index])
                        .filter(|variable| !variable.defined)
                        .map(|variable| variable.symbol.as_str()),
                );
            }
        });
    }
    symbols
}

/// The constructors and destructors that the file declares for the handles which it takes or
/// returns, where it defines none itself.
fn life_cycle(file: &Parsed) -> Vec<&str> {
    let key = |ty| file.ty(ty).pointed_record().map(|record| record.key.as_str());
    let result = |function: &Declaration| key(file.ty(function.ty).signature()?.result);
    let made = |function: &Declaration| {
        result(function).filter(|_| Words::of(&function.name).has(names::CONSTRUCTS))
    };
    let destroyed = |function: &Declaration| match &function.parameters[..] {
        [only] if Words::of(&function.name).has(names::DESTROYS) => key(only.ty),
        _ => None,
    };
    let own = || file.functions.iter().filter(|function| function.external && function.defined);
    let taken: FxHashSet<&str> = own()
        .flat_map(|function| function.parameters.iter().filter_map(|parameter| key(parameter.ty)))
        .chain(own().filter_map(made))
        .collect();
    let handles: FxHashSet<&str> =
        file.functions.iter().filter_map(made).filter(|key| taken.contains(key)).collect();
    let is_needed = |function: &&Declaration| {
        let makes = made(function)
            .is_some_and(|key| handles.contains(key) && own().all(|other| made(other) != Some(key)));
        !function.defined
            && !function.in_system_header
            && (makes || destroyed(function).is_some_and(|key| handles.contains(key)))
    };
    file.functions.iter().filter(is_needed).map(|function| function.symbol.as_str()).collect()
}
