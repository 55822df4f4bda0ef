//! A scratch folder in which a user's files are edited and `gen` is run.
#![allow(dead_code)] // Each test program uses a part of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// Quick, and the same on any machine.
pub const QUICK: &str = "--evals 3000 --goal branch";

pub struct Desk(tempfile::TempDir);

pub type Files = BTreeMap<String, String>;

/// The exit status, with both outputs.
pub fn finish(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.code().unwrap_or(-1), text)
}

/// The folder of programs from these PyPI packages, which are installed on first use.
pub fn python_tools(name: &str, packages: &[&str]) -> PathBuf {
    let venv = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let ready = venv.join("ready");
    if !ready.exists() {
        assert!(Command::new("python3").args(["-m", "venv"]).arg(&venv).status().unwrap().success());
        let mut pip = Command::new(venv.join("bin/pip"));
        assert!(pip.args(["install", "--quiet"]).args(packages).status().unwrap().success());
        fs::write(ready, "").unwrap();
    }
    venv.join("bin")
}

impl Desk {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| desk.write(name, text));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) {
        assert!(self.read(name).contains(old), "{name} has no {old}");
        self.write(name, &self.read(name).replace(old, new));
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_casewright"));
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Runs casewright, and gives what it printed.
    #[track_caller]
    pub fn exits(&self, status: i32, words: &str) -> String {
        let (actual, text) = finish(&mut self.command(words));
        assert_eq!(actual, status, "{words}:\n{text}");
        text
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let (status, text) = finish(Command::new("sh").args(["-ec", script]).current_dir(self.0.path()));
        assert_eq!(status, 0, "{script}:\n{text}");
        text
    }

    /// Every file in the folder that a user would commit.
    pub fn files(&self, folder: &str) -> Files {
        fn add(folder: &Path, prefix: &str, files: &mut Files) {
            for entry in folder.read_dir().unwrap().map(Result::unwrap) {
                let name = entry.file_name().into_string().unwrap();
                if name.starts_with('.') || name == "build" {
                } else if entry.path().is_dir() {
                    add(&entry.path(), &format!("{prefix}{name}/"), files);
                } else {
                    files.insert(format!("{prefix}{name}"), fs::read_to_string(entry.path()).unwrap());
                }
            }
        }
        let mut files = Files::new();
        add(&self.path(folder), "", &mut files);
        files
    }

    /// The body of each test in a test file, by name.
    pub fn tests(&self, file: &str) -> Files {
        let test = |text: &str| {
            let (name, rest) = text.split_once(")\n").unwrap();
            (name.to_owned(), rest.split_once("\n}\n").unwrap().0.to_owned())
        };
        self.read(file).split("\nTEST(").skip(1).map(test).collect()
    }

    /// One of the lists in a folder's report.
    pub fn reported(&self, folder: &str, list: &str) -> Vec<Value> {
        let report: Value = serde_json::from_str(&self.read(&format!("{folder}/report.json"))).unwrap();
        report[list].as_array().unwrap().clone()
    }

    /// Writes `compile_commands.json`.
    pub fn list_project(&self, files: &[&str], flags: &str) {
        let entry = |file: &&str| serde_json::json!({"directory": ".", "file": file, "command": format!("cc {flags} -c {file}")});
        self.write("compile_commands.json", &Value::from_iter(files.iter().map(entry)).to_string());
    }
}
