//! Paths as other tools expect them.

use std::path::{Component, Path, PathBuf};

/// Turns the report's paths into those that other tools expect: from the root of the repository
/// that holds the folder, or else from the folder's parent.
pub struct FromRoot<'a> {
    folder: &'a Path,
    root: &'a Path,
}

impl<'a> FromRoot<'a> {
    pub fn new(folder: &'a Path) -> Self {
        let repository = folder.ancestors().find(|ancestor| ancestor.join(".git").exists());
        Self { folder, root: repository.or(folder.parent()).unwrap_or(folder) }
    }

    pub fn path(&self, file: &str) -> String {
        let mut path = PathBuf::new();
        for part in self.folder.join(file).components() {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        casewright_emit::relative(self.root, &path)
    }
}
