//! Generated files carry a checksum of themselves, so an edit is noticed without any side file.

use std::io::{self, Write};
use std::path::Path;
use std::{fs, ops::Range};

/// Put this once in generated text, where the format allows a comment or a spare field.
pub const STAMP: &str = "casewright-checksum:0000000000000000";
const DIGITS: usize = 16;

/// Fails unless `path` is absent, or is a file that we wrote and nobody has edited since.
pub fn check_replaceable(path: &Path) -> io::Result<()> {
    // A pipe or a device is none of ours, and reading one may never end.
    if path.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir()) {
        let message = format!("{} is a pipe or a device; name a file", path.display());
        return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
    }
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(at(path, &error)),
    };
    let text = String::from_utf8_lossy(&bytes);
    let cause = match stamp_digits(&text) {
        Some(digits) if text[digits.clone()] == checksum(&text, &digits) => return Ok(()),
        Some(_) => "was edited after casewright wrote it",
        None => "was not written by casewright",
    };
    let message = format!("{} {cause}, so it is left alone; move it or choose another place", path.display());
    Err(io::Error::new(io::ErrorKind::AlreadyExists, message))
}

/// Writes `text`, which holds [`STAMP`], in one atomic step, creating folders as needed.
pub fn write_generated(path: &Path, text: &str) -> io::Result<()> {
    check_replaceable(path)?;
    if is_current(path, text) {
        return Ok(()); // An unchanged file keeps its time, so `make` has nothing to redo.
    }
    replace(path, stamped(text).as_bytes()).map_err(|error| at(path, &error))
}

/// Whether writing `text` would change nothing but line ends.
pub fn is_current(path: &Path, text: &str) -> bool {
    fs::read_to_string(path).is_ok_and(|old| old.replace('\r', "") == stamped(text).replace('\r', ""))
}

/// Stands for the parts in their order. Line ends make no difference.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    for part in parts {
        let mut bytes = part.as_ref().to_vec();
        let mut next = part.as_ref().iter().skip(1);
        bytes.retain(|&byte| (byte, next.next()) != (b'\r', Some(&b'\n')));
        hash.update(&bytes.len().to_le_bytes());
        hash.update(&bytes);
    }
    format!("{:016x}", hash.digest())
}

pub(crate) fn stamped(text: &str) -> String {
    let digits = stamp_digits(text).expect("generated text holds a stamp");
    [&text[..digits.start], &checksum(text, &digits), &text[digits.end..]].concat()
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Opened as any new file is, so that it gets the user's usual permissions.
    let mut file =
        tempfile::Builder::new().prefix(".casewright-").make_in(folder, |p| fs::File::create_new(p))?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

pub(crate) fn at(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

fn stamp_digits(text: &str) -> Option<Range<usize>> {
    let label = &STAMP[..STAMP.len() - DIGITS];
    let start = text.find(label)? + label.len();
    text.get(start..start + DIGITS).map(|_| start..start + DIGITS)
}

/// Carriage returns are left out: a checkout that converts line ends has edited nothing.
fn checksum(text: &str, digits: &Range<usize>) -> String {
    let mut hash = xxhash_rust::xxh3::Xxh3::new();
    for piece in [&text[..digits.start], &text[digits.end..]].iter().flat_map(|part| part.split('\r')) {
        hash.update(piece.as_bytes());
    }
    format!("{:016x}", hash.digest())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_unedited_file_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/out.c");
        let ours = |body: &str| write_generated(&path, &format!("/* {STAMP} */\n{body}\n"));
        ours("one").unwrap();
        fs::write(&path, fs::read_to_string(&path).unwrap().replace('\n', "\r\n")).unwrap();
        ours("two").unwrap();

        let edited = fs::read_to_string(&path).unwrap().replace("two", "mine");
        fs::write(&path, &edited).unwrap();
        assert!(ours("three").unwrap_err().to_string().contains("was edited"));
        assert_eq!(fs::read_to_string(&path).unwrap(), edited);

        fs::write(&path, "int x;").unwrap();
        assert!(ours("four").unwrap_err().to_string().contains("not written by casewright"));
    }

    #[test]
    #[cfg(unix)]
    fn a_pipe_is_refused_without_waiting_for_its_writer() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        assert_eq!(write_generated(&pipe, STAMP).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    }
}
