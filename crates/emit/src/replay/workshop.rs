//! A scratch folder in which suites are compiled, and run in the sandbox.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context as _, Result, bail};
use casewright_model::{SourceFile, Unit};
use tempfile::TempDir;

use crate::context::Context;
use crate::folder::Home;
use crate::{Framework, redirect, rules, support};

/// A test that the search saw pass has no business taking longer.
const TIMEOUT: &str = "-DCW_TIMEOUT_SECONDS=5";

/// A compiler with the flags that set one build apart.
#[derive(Clone)]
pub struct Compiler {
    pub path: PathBuf,
    pub flags: Vec<&'static str>,
}

pub struct Workshop {
    _scratch: TempDir,
    pub home: Home,
    pub files: Vec<SourceFile>,
    pub clang: Compiler,
    machine_flags: Vec<String>,
    logs: AtomicUsize,
}

/// A command's output, and whether it succeeded.
pub struct Finished {
    pub succeeded: bool,
    pub output: String,
}

impl Finished {
    pub fn or_fail(self, what: &str) -> Result<String> {
        if !self.succeeded {
            bail!("{what}:\n{}", self.output.lines().take(20).collect::<Vec<_>>().join("\n"));
        }
        Ok(self.output)
    }
}

impl Workshop {
    pub fn new(context: &Context) -> Result<Self> {
        let unit: &Unit = context.unit;
        let is_kept = std::env::var_os("CASEWRIGHT_KEEP_REPLAY").is_some();
        let scratch = tempfile::Builder::new().prefix("casewright-").disable_cleanup(is_kept).tempdir();
        let scratch = scratch.context("no scratch folder")?;
        let home = Home { folder: scratch.path().canonicalize()?, name: "replay".into() };
        home.write(&support::files(Framework::Plain))?;
        home.write(&[(home.redirects(), redirect::header(context))])?;
        let clang = Compiler { path: casewright_toolchain::llvm_tool("clang")?, flags: Vec::new() };
        let (files, machine_flags) = (unit.files.clone(), rules::machine_flags(unit));
        Ok(Self { _scratch: scratch, home, files, clang, machine_flags, logs: AtomicUsize::new(0) })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.folder.join(name)
    }

    /// Output goes to a file: a worker forked meanwhile would hold a pipe open. The command gets a
    /// process group of its own, so that the Ctrl-C which ends the search leaves it running.
    pub fn run(&self, command: &mut Command) -> Result<Finished> {
        let path = self.path(&format!("{}.log", self.logs.fetch_add(1, Ordering::Relaxed)));
        let log = File::create(&path)?;
        command.current_dir(&self.home.folder).env("LC_ALL", "C").process_group(0);
        let status = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).status();
        let status =
            status.with_context(|| format!("{} could not be run", command.get_program().display()))?;
        let mut output = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        if let Some(signal) = status.signal() {
            output += &format!("{} was ended by signal {signal}\n", command.get_program().display());
        }
        if !status.success() {
            self.check_room()?;
        }
        Ok(Finished { succeeded: status.success(), output })
    }

    /// On a full disk, a command cannot even say why it fails.
    fn check_room(&self) -> Result<()> {
        let written =
            tempfile::tempfile_in(&self.home.folder).and_then(|mut file| file.write_all(&[0; 1 << 17]));
        written.with_context(|| format!("{} cannot be written to; set TMPDIR", self.home.folder.display()))
    }

    fn compile(
        &self,
        compiler: &Compiler,
        flags: &[String],
        source: &Path,
        object: &str,
    ) -> Result<Finished> {
        let mut command = Command::new(&compiler.path);
        command.args(support::FAITHFUL).args(flags).args(&compiler.flags).args(["-w", "-c", "-xc"]);
        self.run(command.arg(source).args(["-o", object]))
    }

    pub fn compile_tests(&self, compiler: &Compiler, source: &str, object: &str) -> Result<Finished> {
        self.compile(compiler, &self.files[0].flags, Path::new(source), object)
    }

    /// Compiles the support code for index 0, and otherwise that file of the unit.
    pub fn compile_part(&self, compiler: &Compiler, index: usize, object: &str) -> Result<()> {
        let (flags, source) = match index {
            0 => ([&self.machine_flags[..], &[TIMEOUT.into()]].concat(), Path::new("support/casewright.c")),
            _ => (
                [&self.files[index].flags[..], &rules::companion_flags(&self.home, index)].concat(),
                &*self.files[index].path,
            ),
        };
        self.compile(compiler, &flags, source, object)?
            .or_fail(&format!("{} does not compile", source.display()))?;
        Ok(())
    }

    pub fn part(index: usize) -> String {
        format!("part_{index}.o")
    }

    pub fn link(&self, compiler: &Compiler, objects: &[String], program: &str) -> Result<Finished> {
        let mut command = Command::new(&compiler.path);
        self.run(
            command
                .args(&compiler.flags)
                .args(&self.machine_flags)
                .args(objects)
                .args(["-lm", "-o", program]),
        )
    }

    /// Runs the named tests of a program, which can write only its profiles, to a new folder of that name.
    pub fn run_tests(&self, program: &str, names: &[&str], profiles: Option<&str>) -> Result<Finished> {
        let folder = profiles.map(|name| self.path(name));
        folder.iter().try_for_each(fs::create_dir)?;
        let profile = folder.as_ref().map_or("/dev/null".into(), |folder| folder.join("%m.profraw"));
        let mut command = Command::new(self.path(program));
        command.args(names).env_clear().env("LLVM_PROFILE_FILE", profile);
        casewright_executor::confine(&mut command, folder.as_deref().as_slice())?;
        let finished = self.run(&mut command)?;
        if finished.output.is_empty() {
            self.check_room()?;
        }
        Ok(finished)
    }
}
