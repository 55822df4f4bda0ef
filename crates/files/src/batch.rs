//! Changing several files of a folder as one.
//!
//! The new texts are first written in full to a hidden folder. Renaming that folder decides the
//! matter: a process that dies sooner has changed nothing, and if it dies later, the next one moves
//! the rest into place. The caller keeps other processes out of the folder.

use std::io::{self, Write};
use std::{fs, path::Path};

use crate::generated::{at, check_replaceable, is_current, stamped};

const UNDECIDED: &str = ".casewright-staged";
const DECIDED: &str = ".casewright-decided";
/// The batch's paths, a line each. Each text is in a file named by its line's index.
const LIST: &str = "list";

/// Writes all of the files, each a path in the folder with its stamped text, or none.
/// They are moved into place in their order.
pub fn write_batch(folder: &Path, files: &[(String, String)]) -> io::Result<()> {
    finish_batch(folder)?;
    files.iter().try_for_each(|(path, _)| check_replaceable(&folder.join(path)))?;
    let changed: Vec<_> = files.iter().filter(|(path, text)| !is_current(&folder.join(path), text)).collect();
    if changed.is_empty() {
        return Ok(());
    }
    let staged = folder.join(UNDECIDED);
    let stage = || {
        fs::create_dir_all(&staged)?;
        for (index, (_, text)) in changed.iter().enumerate() {
            fs::File::create_new(staged.join(index.to_string()))?.write_all(stamped(text).as_bytes())?;
        }
        fs::write(
            staged.join(LIST),
            changed.iter().map(|(path, _)| format!("{path}\n")).collect::<String>(),
        )?;
        fs::rename(&staged, folder.join(DECIDED))
    };
    if let Err(error) = stage() {
        // On a full disk, what was staged is only in the way.
        let _ = fs::remove_dir_all(&staged);
        return Err(at(folder, &error));
    }
    finish_batch(folder)
}

/// Completes a batch that was decided, and discards one that was not.
pub fn finish_batch(folder: &Path) -> io::Result<()> {
    let decided = folder.join(DECIDED);
    let list = fs::read_to_string(decided.join(LIST)).unwrap_or_default();
    let mut moves = Vec::new();
    for (index, path) in list.lines().enumerate() {
        let (from, to) = (decided.join(index.to_string()), folder.join(path));
        let is_inside =
            Path::new(path).components().all(|part| matches!(part, std::path::Component::Normal(_)));
        if is_inside && from.exists() {
            check_replaceable(&to)?;
            fs::create_dir_all(to.parent().unwrap_or(folder)).map_err(|error| at(&to, &error))?;
            moves.push((from, to));
        }
    }
    // Nothing else happens between the renames, so that they take only microseconds.
    moves.iter().try_for_each(|(from, to)| fs::rename(from, to).map_err(|error| at(to, &error)))?;
    let mut leftovers = [decided, folder.join(UNDECIDED)].into_iter().filter(|path| path.exists());
    leftovers.try_for_each(|path| fs::remove_dir_all(&path).map_err(|error| at(&path, &error)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::STAMP;

    #[test]
    fn one_file_of_the_users_stops_the_whole_batch() {
        let folder = tempfile::tempdir().unwrap();
        let batch = |body: &str| ["a", "deep/b"].map(|path| (path.to_owned(), format!("{STAMP} {body}")));
        write_batch(folder.path(), &batch("one")).unwrap();
        fs::write(folder.path().join("deep/b"), "mine").unwrap();
        assert!(write_batch(folder.path(), &batch("two")).is_err());
        assert!(fs::read_to_string(folder.path().join("a")).unwrap().ends_with("one"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }
}
