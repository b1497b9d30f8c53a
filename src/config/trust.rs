//! The folders that the user has said yes to in the REPL, one a line.

use std::path::{Path, PathBuf};

use super::files::read_if_present;

pub fn path(home: &Path) -> PathBuf {
    home.join("trusted-folders")
}

/// `folders` lead from a repository's root to the workspace, so a yes never reaches into another repository.
/// A list that cannot be read trusts nothing.
pub(super) fn is_remembered(home: &Path, folders: &[PathBuf]) -> bool {
    let list = read_if_present(&path(home)).ok().flatten().unwrap_or_default();
    list.lines().any(|line| folders.iter().any(|folder| folder == Path::new(line)))
}
