//! Picks the files of a project that one of them must be linked with.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Symbols;

/// By symbol, the files that have it, in order.
type Files<'a> = FxHashMap<&'a str, Vec<usize>>;

/// A project's files, indexed by what they define and use.
pub struct Library<'a> {
    files: Vec<(&'a Path, &'a Symbols)>,
    definers: Files<'a>,
    weak_definers: Files<'a>,
    users: Files<'a>,
}

fn names<'a>(symbols: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = &'a str> {
    symbols.into_iter().map(String::as_str)
}

impl<'a> Library<'a> {
    pub fn new(files: Vec<(&'a Path, &'a Symbols)>) -> Self {
        let [mut definers, mut weak_definers, mut users]: [Files; 3] = Default::default();
        for (at, (_, symbols)) in files.iter().enumerate() {
            names(&symbols.exports).for_each(|symbol| definers.entry(symbol).or_default().push(at));
            names(&symbols.weak).for_each(|symbol| weak_definers.entry(symbol).or_default().push(at));
            names(&symbols.imports).for_each(|symbol| users.entry(symbol).or_default().push(at));
        }
        Self { files, definers, weak_definers, users }
    }

    /// The other files to link with this one: those that define what it uses, as a linker would pick
    /// them from a library, those that make and destroy the handles which it takes, and those whose
    /// private state it works on.
    pub fn needed_by(&self, under_test: usize) -> Vec<usize> {
        let (own_path, own) = self.files[under_test];
        let exports = |file: usize| names(&self.files[file].1.exports);
        let mut callers: Vec<usize> =
            names(&own.inner).filter_map(|symbol| self.users.get(symbol)).flatten().copied().collect();
        callers.sort_unstable();
        let mut pending: Vec<&str> = names(&own.imports).chain(names(&own.life_cycle)).collect();
        pending.extend(callers.into_iter().filter_map(|file| exports(file).next()));
        let mut defined: FxHashSet<&str> = exports(under_test).collect();
        let (mut chosen, mut next) = (Vec::new(), 0);
        while let Some(&symbol) = pending.get(next) {
            next += 1;
            let weak = || self.weak_definers.get(symbol).filter(|_| !names(&own.weak).any(|it| it == symbol));
            let candidates = self.definers.get(symbol).or_else(weak).filter(|_| !defined.contains(symbol));
            // A second definition would not link; another program's `main` is one.
            let fits =
                |&&file: &&usize| exports(file).all(|other| other != "main" && !defined.contains(other));
            let nearness = |&&file: &&usize| {
                let parts = self.files[file].0.components().zip(own_path.components());
                parts.take_while(|(one, other)| one == other).count()
            };
            if let Some(&file) = candidates.into_iter().flatten().filter(fits).rev().max_by_key(nearness) {
                chosen.push(file);
                defined.extend(exports(file).chain([symbol]));
                pending.extend(names(&self.files[file].1.imports));
            }
        }
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }
}
