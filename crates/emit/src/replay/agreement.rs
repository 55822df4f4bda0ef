//! A test that passes through undefined behaviour, or follows addresses, is kept only if compilers agree
//! on its result.

use std::collections::BTreeSet;
use std::thread::{Scope, ScopedJoinHandle};

use anyhow::Result;
use casewright_model::Case;

use super::Replayed;
use super::running::failures;
use super::workshop::{Compiler, Workshop};
use crate::context::Context;
use crate::render::Renderer;

const SOURCE: &str = "undefined.c";
/// gcc takes a minute to optimise a megabyte of tests. Beyond this, it optimises only the code under test.
const LONG_TESTS: usize = 200_000;

/// The builds besides the replay's own, which is clang's at -O0.
pub struct Objects<'a> {
    workshop: &'a Workshop,
    /// The cases in question, by index and name.
    cases: Vec<(usize, &'a str)>,
    /// The unit's other files in which their faults lie.
    faulty_parts: BTreeSet<usize>,
    builds: Vec<(&'static str, Compiler)>,
}

/// For each build, the objects to link, unless its compiler cannot read the code.
pub type Compiling<'s> = Vec<ScopedJoinHandle<'s, Result<Option<Vec<String>>>>>;

impl<'a> Objects<'a> {
    pub fn new(context: &Context, workshop: &'a Workshop, cases: &'a [Case]) -> Result<Self> {
        let (indices, marked): (Vec<usize>, Vec<&Case>) = cases
            .iter()
            .enumerate()
            .filter(|(_, case)| !case.undefined.is_empty() || case.follows_addresses)
            .unzip();
        let faults = marked.iter().flat_map(|case| &case.undefined);
        let files: BTreeSet<_> =
            faults.map(|fault| &context.program.files[context.program.places[fault.place].file]).collect();
        let faulty_parts =
            (1..workshop.files.len()).filter(|&part| files.contains(&workshop.files[part].path)).collect();
        let mut builds = Vec::new();
        if !marked.is_empty() {
            let renderer = Renderer { context, home: &workshop.home, missing: &BTreeSet::new() };
            let mut text = renderer.suite(&marked)?.text;
            if text.len() > LONG_TESTS {
                text = text.replacen("\nTEST(", "\n#pragma GCC optimize(\"O0\")\nTEST(", 1);
            }
            std::fs::write(workshop.path(SOURCE), text)?;
            let gcc = casewright_toolchain::system_tool("gcc", "gcc").ok();
            let compilers = [
                ("clang -O2", Some(workshop.clang.path.clone())),
                ("gcc -O0", gcc.clone()),
                ("gcc -O2", gcc),
            ];
            let build = |(name, path): (&'static str, Option<_>)| {
                Some((name, Compiler { path: path?, flags: vec![&name[name.len() - 3..]] }))
            };
            builds.extend(compilers.into_iter().filter_map(build));
        }
        let cases = indices.into_iter().zip(marked.iter().map(|case| case.name.as_str())).collect();
        Ok(Self { workshop, cases, faulty_parts, builds })
    }

    pub fn compile<'s>(&'s self, scope: &'s Scope<'s, '_>) -> Compiling<'s> {
        let compile = move |build: usize| {
            let (compiler, mut objects) = (&self.builds[build].1, vec![format!("undefined_{build}.o")]);
            let mut compiled = self.workshop.compile_tests(compiler, SOURCE, &objects[0])?.succeeded;
            for part in 0..self.workshop.files.len() {
                let is_faulty = self.faulty_parts.contains(&part);
                let object =
                    if is_faulty { format!("undefined_{build}_{part}.o") } else { Workshop::part(part) };
                compiled &= !is_faulty || self.workshop.compile_part(compiler, part, &object).is_ok();
                objects.push(object);
            }
            Ok(compiled.then_some(objects))
        };
        (0..self.builds.len()).map(|build| scope.spawn(move || compile(build))).collect()
    }
}

/// Fails each case that one of the builds fails. The shared parts must be compiled by now.
pub fn check(objects: &Objects, compiling: Compiling, replayed: &mut Replayed) -> Result<()> {
    let names: Vec<&str> = objects.cases.iter().map(|&(_, name)| name).collect();
    let missing: Vec<String> =
        replayed.missing.iter().map(|symbol| format!("-Wl,--defsym={symbol}=cw_missing")).collect();
    let mut compared = 0;
    for (build, (compiled, (name, compiler))) in compiling.into_iter().zip(&objects.builds).enumerate() {
        let program = format!("undefined_{build}");
        let Some(parts) = compiled.join().expect("compiling does not panic")? else { continue };
        if !objects.workshop.link(compiler, &[parts, missing.clone()].concat(), &program)?.succeeded {
            continue;
        }
        compared += 1;
        let output = objects.workshop.run_tests(&program, &names, None)?.output;
        for (&(case, _), _) in
            objects.cases.iter().zip(failures(&output, &names)?).filter(|(_, causes)| causes.is_some())
        {
            replayed.failed.entry(case).or_insert_with(|| {
                format!("it relies on undefined behaviour or addresses, and {name} gives another result")
            });
        }
    }
    if !names.is_empty() && compared < 3 {
        let note = "gcc is missing or cannot build this file, so tests that rely on undefined behaviour or addresses were not checked with it";
        replayed.notes.push(note.into());
    }
    Ok(())
}
