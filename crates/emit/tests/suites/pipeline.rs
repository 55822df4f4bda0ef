//! From C text to a written suite, as `gen` does it, and ways to run the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use casewright_emit::{Framework, Options, Written};
use casewright_executor::Image;
use casewright_model::{GoalKind, Program, Suite, Unit};
use casewright_search::{Limit, Search, strategy_named};
use tempfile::TempDir;

pub const STRICT_GCC: &str = "CC=gcc -O2 -Wall -Wextra -Werror";

pub fn strict_clang() -> String {
    let clang = casewright_toolchain::llvm_tool("clang").unwrap();
    format!(
        "CC={} -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover=all",
        clang.display()
    )
}

/// A folder of sources, whose suites go into `out`.
pub struct Project(TempDir);

pub struct Found {
    pub unit: Unit,
    pub program: Program,
    pub suite: Suite,
}

#[derive(Default)]
pub struct Run<'a> {
    pub files: &'a [&'a str],
    pub flags: &'a [&'a str],
    pub stubs: &'a [&'a str],
    /// Keeps values as wild as the search found them.
    pub unshrunk: bool,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            fs::create_dir_all(project.path(name).parent().unwrap()).unwrap();
            fs::write(project.path(name), text).unwrap();
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn search(&self, run: &Run) -> Found {
        let flags: Vec<String> = run.flags.iter().map(|&flag| flag.into()).collect();
        let file =
            |name: &&str| casewright_frontend::source_file(&self.path(name), &flags, self.0.path()).unwrap();
        let parsed: Vec<_> =
            run.files.iter().map(|name| casewright_frontend::parse(&file(name)).unwrap()).collect();
        let stubs = run.stubs.iter().map(|&stub| stub.into()).collect();
        let options = casewright_frontend::Options { stubs, ..Default::default() };
        let analysis = casewright_frontend::analyse(&parsed.iter().collect::<Vec<_>>(), &options).unwrap();
        let (unit, thunk) = (analysis.unit, analysis.thunk);
        let compile =
            |(at, file)| casewright_instrument::compile(file, (at == 0).then_some(thunk.as_str())).unwrap();
        let bitcode: Vec<_> = unit.files.iter().enumerate().map(compile).collect();
        let built =
            casewright_instrument::build(&unit, &bitcode, &[GoalKind::Branch, GoalKind::Mcdc]).unwrap();

        let (image, program) = (Image::link(&unit, &built).unwrap(), built.program);
        let worker = image.spawn(&unit, &program, |machine, link| {
            let mut search = Search::new(&unit, &program, machine, 1);
            let mut strategy = strategy_named("auto", &search).unwrap();
            search
                .round(&mut *strategy, Limit { cost: 1 << 26, executions: 100_000, slice: None, time: None });
            let news = search.news();
            let (tests, effort) = (
                news.finds.into_iter().map(|find| find.test).collect(),
                if run.unshrunk { 0 } else { 1 << 24 },
            );
            drop(search);
            let bench = casewright_refine::Bench::new(&unit, &program, machine, news.faults);
            link.send(&casewright_refine::refine(bench, &Default::default(), tests, effort)).unwrap();
        });
        let (cases, findings) = worker.unwrap().recv().unwrap();
        Found { unit, program, suite: Suite { cases, findings, ..Suite::default() } }
    }

    pub fn try_write(&self, found: &mut Found, framework: Framework) -> anyhow::Result<Written> {
        let options = Options { folder: self.path("out"), framework };
        casewright_emit::write(&found.unit, &found.program, &mut found.suite, &options)
    }

    pub fn write(&self, found: &mut Found) -> Written {
        self.try_write(found, Framework::Plain).unwrap()
    }

    /// Whether make succeeded, and all that it printed.
    pub fn make(&self, arguments: &[&str]) -> (bool, String) {
        run(Command::new("make").arg("-sC").arg(self.path("out")).args(arguments))
    }

    pub fn passes(&self, arguments: &[&str]) -> String {
        let (passed, output) = self.make(&[&["clean", "test"], arguments].concat());
        assert!(passed, "{output}");
        output
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old));
        fs::write(self.path(name), self.read(name).replace(old, new)).unwrap();
    }
}

pub fn run(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// A folder for downloads that outlives the test.
pub fn cache() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}
