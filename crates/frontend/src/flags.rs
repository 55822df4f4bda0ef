//! A build's compiler flags, cut down to those that change what the code means.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use casewright_files::read_text;
use casewright_model::SourceFile;

use crate::target;

const DEEPEST_RESPONSE_FILE: usize = 8;

/// Flags that take a path, joined or as the next word.
const WITH_PATH: &[&str] = &["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];
/// Flags that are dropped along with the next word.
const WITH_VALUE: &str = "-o -x -MF -MT -MQ -MJ -L -l -T -u -z -B -arch -target -isysroot --sysroot -specs --specs --param \
    -Xclang -Xlinker -Xassembler -Xpreprocessor -mllvm -include-pch -iprefix -iwithprefix -aux-info -dumpbase -dumpdir";
/// Each is kept in its `-fno-` form too.
const KEPT_FEATURES: &str = "signed-char unsigned-char short-enums short-wchar wrapv strict-overflow strict-aliasing common \
    gnu89-inline ms-extensions builtin asm gnu-keywords dollars-in-identifiers pack-struct trigraphs";
const KEPT: &[&str] = &[
    "-ansi",
    "-pthread",
    "-trigraphs",
    "-mms-bitfields",
    "-maes",
    "-mpclmul",
    "-mpopcnt",
    "-mfma",
    "-mlzcnt",
];
const KEPT_PREFIXES: &[&str] =
    &["-fno-builtin-", "-fpack-struct=", "-fstrict-flex-arrays", "-msse", "-mssse", "-mavx", "-mbmi"];

/// Makes every path absolute against `folder`, expands response files, and keeps the usable flags.
pub fn source_file(path: &Path, flags: &[String], folder: &Path) -> Result<SourceFile> {
    with_compiler(path, "", flags, folder)
}

/// A cross compiler's name tells its target.
pub(crate) fn with_compiler(
    path: &Path,
    compiler: &str,
    flags: &[String],
    folder: &Path,
) -> Result<SourceFile> {
    let folder = std::path::absolute(folder)?;
    let path = folder.join(path);
    let words = expand(flags, &folder, DEEPEST_RESPONSE_FILE)?;
    // Defaults go first, so that the build's own choice overrules them.
    let mut kept = target::flags(compiler, &words);
    let mut words = words.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let mut value = |flag: &str| match &word[flag.len()..] {
            "" => words.next().with_context(|| format!("the flag {flag} needs a value")),
            joined => Ok(joined),
        };
        if WITH_VALUE.split_whitespace().any(|flag| flag == word) {
            words.next();
        } else if let Some(flag) = WITH_PATH.iter().find(|flag| word.starts_with(**flag)) {
            let given = value(flag)?;
            let resolved = tidy(&folder.join(given));
            // A header that is not in the folder is looked for on the include path.
            let is_searched = matches!(*flag, "-include" | "-imacros") && !resolved.exists();
            kept.push(format!(
                "{flag}{}",
                if is_searched { given.into() } else { resolved.to_string_lossy() }
            ));
        } else if let Some(flag) = ["-D", "-U"].into_iter().find(|flag| word.starts_with(flag)) {
            let definition = value(flag)?;
            // Fortified calls need optimisation, and would hide the functions that we wrap.
            kept.extend((!definition.starts_with("_FORTIFY_SOURCE")).then(|| format!("{flag}{definition}")));
        } else if let Some(standard) = word.strip_prefix("-std=").or(word.strip_prefix("--std=")) {
            kept.push(format!("-std={standard}"));
        } else if changes_meaning(word) {
            kept.push(word.to_owned());
        }
    }
    Ok(SourceFile { path: tidy(&path), flags: kept })
}

fn changes_meaning(flag: &str) -> bool {
    let feature = flag.strip_prefix("-fno-").or(flag.strip_prefix("-f"));
    KEPT.contains(&flag)
        || KEPT_PREFIXES.iter().any(|prefix| flag.starts_with(prefix))
        || (KEPT_FEATURES.split_whitespace().any(|kept| Some(kept) == feature) && flag != "-fno-pack-struct")
}

/// Resolves the folders of a path. The file keeps its own name, even if it is a link.
fn tidy(path: &Path) -> PathBuf {
    let resolved = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    resolved().or_else(|| path.canonicalize().ok()).unwrap_or_else(|| path.components().collect())
}

fn expand(flags: &[String], folder: &Path, depth: usize) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for flag in flags {
        if let Some(name) = flag.strip_prefix('@') {
            let path = folder.join(name);
            ensure!(
                depth > 0,
                "{}: response files include each other more than {DEEPEST_RESPONSE_FILE} deep",
                path.display()
            );
            let inner = shlex::split(&read_text(&path)?.replace('\r', " "));
            words.extend(expand(
                &inner.with_context(|| format!("{}: a quote is not closed", path.display()))?,
                folder,
                depth - 1,
            )?);
        } else if let Some(passed) = flag.strip_prefix("-Wp,") {
            words.extend(passed.split(',').map(str::to_owned));
        } else {
            words.push(flag.clone());
        }
    }
    Ok(words)
}
