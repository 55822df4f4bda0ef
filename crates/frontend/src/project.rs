//! A project's files, from its `compile_commands.json`, and which of them one file needs.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use casewright_files::read_text;
use casewright_model::SourceFile;
use rustc_hash::{FxHashMap, FxHashSet};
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

/// The C files of a compilation database, or of the one in a folder. A file that is built several
/// times counts once, with its first flags.
pub fn compile_commands(path: &Path) -> Result<Vec<SourceFile>> {
    let path = if path.is_dir() { path.join("compile_commands.json") } else { path.to_owned() };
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
    exports: Vec<String>,
    /// Functions that it defines only for want of another definition.
    weak: Vec<String>,
    imports: Vec<String>,
    life_cycle: Vec<String>,
    /// Its functions that are private or take another file's private state, and so need their callers.
    inner: Vec<String>,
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

/// The other files to link with this one: those that define what it uses, as a linker would pick
/// them from a library, those that make and destroy the handles which it takes, and those whose
/// private state it works on.
pub fn needed_files(all: &[(&Path, &Symbols)], under_test: usize) -> Vec<usize> {
    let exports = |index: usize| all[index].1.exports.iter().map(String::as_str);
    let imports = |index: usize| all[index].1.imports.iter().map(String::as_str);
    let mut definers: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for index in 0..all.len() {
        exports(index).for_each(|symbol| definers.entry(symbol).or_default().push(index));
    }
    let strong: FxHashSet<&str> = definers.keys().copied().collect();
    let own_weak = &all[under_test].1.weak;
    for (index, (_, symbols)) in all.iter().enumerate() {
        let unmatched =
            symbols.weak.iter().filter(|it| !strong.contains(it.as_str()) && !own_weak.contains(it));
        unmatched.for_each(|symbol| definers.entry(symbol).or_default().push(index));
    }
    let mut defined: FxHashSet<&str> = exports(under_test).collect();
    let mut pending: Vec<&str> = imports(under_test).collect();
    pending.extend(all[under_test].1.life_cycle.iter().map(String::as_str));
    let inner: FxHashSet<&str> = all[under_test].1.inner.iter().map(String::as_str).collect();
    let callers = (0..all.len()).filter(|&index| imports(index).any(|symbol| inner.contains(symbol)));
    pending.extend(callers.filter_map(|index| exports(index).next()));
    let (mut chosen, mut next) = (Vec::new(), 0);
    while let Some(&symbol) = pending.get(next) {
        next += 1;
        let Some(candidates) = definers.get(symbol).filter(|_| !defined.contains(symbol)) else { continue };
        // A second definition would not link; another program's `main` is one.
        let fits = |&&index: &&usize| exports(index).all(|other| other != "main" && !defined.contains(other));
        let nearness = |&&index: &&usize| {
            let (one, other) = (all[index].0, all[under_test].0);
            one.components().zip(other.components()).take_while(|(one, other)| one == other).count()
        };
        if let Some(&index) = candidates.iter().filter(fits).rev().max_by_key(nearness) {
            chosen.push(index);
            defined.extend(exports(index).chain([symbol]));
            pending.extend(imports(index));
        }
    }
    chosen.sort_unstable();
    chosen.dedup();
    chosen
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
