//! One suite's part of the Makefile.

use std::path::Path;

use anyhow::{Result, ensure};
use casewright_files::STAMP;
use casewright_model::{SourceFile, Unit};

use crate::Framework;
use crate::folder::Home;

/// Flags that a path follows, in the same word or the next.
const PATH_FLAGS: [&str; 8] =
    ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-L", "--sysroot="];

/// A word that make and then the shell hand on unchanged, inside a recipe.
fn quoted(word: &str) -> Result<String> {
    ensure!(!word.contains('\n'), "{word:?} has a line break, which a Makefile cannot hold");
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+=.,/:".contains(c)) {
        return Ok(word.into());
    }
    Ok(format!("'{}'", word.replace('\'', r"'\''").replace('$', "$$")))
}

/// The file's flags, each as its text and the absolute path that ends it, if one does.
pub fn split_flags(file: &SourceFile) -> impl Iterator<Item = (&str, Option<&Path>)> {
    file.flags.iter().enumerate().map(|(at, flag)| {
        let is_operand = at > 0 && PATH_FLAGS.contains(&file.flags[at - 1].as_str());
        let prefixes = PATH_FLAGS.into_iter().chain(is_operand.then_some(""));
        let mut split = prefixes.filter_map(|prefix| Some((prefix, flag.strip_prefix(prefix)?)));
        split
            .find(|(_, path)| path.starts_with('/'))
            .map_or((flag.as_str(), None), |(prefix, path)| (prefix, Some(Path::new(path))))
    })
}

/// The file's flags, with each path as the way to it from the folder.
pub fn relative_flags(folder: &Path, file: &SourceFile) -> Vec<String> {
    let relative = |(text, path): (&str, Option<&Path>)| {
        text.to_owned() + &path.map(|path| crate::relative(folder, path)).unwrap_or_default()
    };
    split_flags(file).map(relative).collect()
}

/// The flags that every object of a program must share.
pub fn machine_flags(unit: &Unit) -> Vec<String> {
    unit.files[0]
        .flags
        .iter()
        .filter(|flag| ["-m32", "-m64", "-pthread"].contains(&flag.as_str()))
        .cloned()
        .collect()
}

/// What a file beside the one under test is compiled with, on top of its own flags.
pub fn companion_flags(home: &Home, index: usize) -> [String; 3] {
    [format!("-Dmain=cw_main_{index}"), "-include".into(), home.redirects()]
}

fn joined(words: impl IntoIterator<Item = String>) -> Result<String> {
    words.into_iter().map(|word| Ok(format!(" {}", quoted(&word)?))).collect()
}

/// The first lines of a suite's rules, which say whose they are.
pub fn heading(home: &Home, source: &Path) -> String {
    format!("# Written by casewright. {STAMP}\n{}\n", home.source_mark(source))
}

pub fn rules(unit: &Unit, home: &Home, framework: Framework, findings: &[String]) -> Result<String> {
    let (name, tests, own_flags) =
        (&home.name, home.tests(), joined(relative_flags(&home.folder, &unit.files[0]))?);
    let (build, machine) = (format!("build/{name}"), joined(machine_flags(unit))?);
    let shared = format!("{} {} $(SUPPORT)", home.rules(), home.redirects());
    let (compile, prepare) = ("$(CC) $(CPPFLAGS) $(CFLAGS) $(FAITHFUL)", "@mkdir -p $(@D)");
    let mut text = heading(home, &unit.files[0].path);

    let (mut companions, mut companion_rules) = (String::new(), String::new());
    for (index, file) in unit.files.iter().enumerate().skip(1) {
        let stem = crate::names::identifier(&file.path.file_stem().unwrap_or_default().to_string_lossy());
        let path = home.relative(&file.path);
        let path = if path.starts_with('-') { format!("./{path}") } else { path };
        let words = relative_flags(&home.folder, file).into_iter().chain(companion_flags(home, index));
        let words = joined(words.chain(["-MMD", "-MP", "-c", "-xc"].map(String::from)).chain([path]))?;
        companions += &format!(" \\\n\t\t{build}/{index}_{stem}.o");
        companion_rules +=
            &format!("\n{build}/{index}_{stem}.o: {shared}\n\t{prepare}\n\t{compile}{words} -o $@\n");
        if !findings.is_empty() {
            companion_rules += &format!(
                "{build}/{index}_{stem}.sanitized.o: {shared}\n\t{prepare}\n\t{compile} $(SANITIZE){words} -o $@\n"
            );
        }
    }

    let runner = framework.text(name, |adapter| adapter.objects);
    let (libraries, order) = (framework.text(name, |adapter| adapter.libraries), home.order());
    text += &format!(
        "
.PHONY: test-{name}
all: {build}/test_{name}
test: test-{name}
test-{name}: {build}/test_{name}
\t@$<

{build}/test_{name}: {build}/tests.o {build}/support.o{runner}{companions}
\t$(CC) $(CFLAGS) $(LDFLAGS){machine} $^{libraries} $(LDLIBS) -lm -o $@

{build}/tests.o: {tests} {shared}
\t{prepare}
\t{compile}{own_flags} -MMD -MP -c $< -o $@

{build}/support.o: {order} {shared}
\t{prepare}
\t$(COMPILE_SUPPORT){machine}{} '-DCW_ORDER=\"../{order}\"' -c support/casewright.c -o $@
{}{companion_rules}",
        if framework == Framework::Plain { "" } else { " -DCW_FRAMEWORK" },
        framework.text(name, |adapter| adapter.rules),
    );
    for id in findings {
        text += &format!(
            "\n.PHONY: reproduce-{id}\nreproduce-{id}: findings/{id}.c{}\n\t@mkdir -p build/findings\n\
             \t{compile} $(SANITIZE){own_flags} $^ $(LDLIBS) -lm -o build/findings/{id}\n\tbuild/findings/{id}\n",
            companions.replace(".o", ".sanitized.o"),
        );
    }
    Ok(text)
}
