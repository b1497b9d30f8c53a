//! The folders that the user has said yes to in the REPL, one a line.

use std::path::{Path, PathBuf};

use super::files::read_if_present;
use crate::support::repository;

pub const WORKTREES: &str = ".claude/worktrees";

pub fn path(home: &Path) -> PathBuf {
    home.join("trusted-folders")
}

/// `folders` lead from a repository's root to the workspace, so a yes never reaches into another repository.
/// A list that cannot be read trusts nothing.
pub(super) fn is_remembered(home: &Path, folders: &[PathBuf]) -> bool {
    let list = read_if_present(&path(home)).ok().flatten().unwrap_or_default();
    list.lines().any(|line| folders.iter().any(|folder| in_main_checkout(folder) == Path::new(line)))
}

/// A worktree that `--worktree` made shares the trust of its repository.
pub fn in_main_checkout(folder: &Path) -> PathBuf {
    let moved = || {
        let root = repository::root(folder)?;
        let holder = root.parent().filter(|holder| holder.ends_with(WORKTREES) && root.join(".git").is_file())?;
        Some(holder.ancestors().nth(2)?.join(folder.strip_prefix(root).ok()?).components().collect())
    };
    moved().unwrap_or_else(|| folder.into())
}
