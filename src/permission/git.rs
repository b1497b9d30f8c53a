//! Even `git status` runs programs that a repository's own configuration names. This finds where that may happen.

use std::path::{Path, PathBuf};

use super::git_index::Index;
use crate::support::{repository, text};

const MAX_CONFIG_BYTES: usize = 1 << 20;

/// Keys and sections that name a program, bring in other settings, or move the work tree.
const ACTIVE_SETTINGS: [&str; 13] = [
    "fsmonitor",
    "external",
    "textconv",
    "command",
    "clean",
    "process",
    "program",
    "cmd",
    "uploadpack",
    "sshcommand",
    "include",
    "includeif",
    "worktree",
];

/// The root of the repository that git would find from `folder`, or why git must not run there unasked.
pub(super) fn repository(folder: &Path, trusted: bool) -> Result<Option<&Path>, String> {
    for root in folder.ancestors() {
        let marker = root.join(".git");
        if marker.exists() {
            // A submodule has settings of its own, in a place that its parent's need not name.
            let is_plain = || index(root).is_some_and(|index| !index.has_submodules);
            let is_inert =
                trusted || git_folders(&marker).iter().all(|git_folder| is_inert(git_folder, root)) && is_plain();
            let reason =
                || format!("{} is not trusted, and its git settings or submodules can run programs", root.display());
            return is_inert.then_some(Some(root)).ok_or_else(reason);
        }
        // Unlike `.git`, such a folder can come with a clone, or be made by ordinary edits.
        if root.join("HEAD").symlink_metadata().is_ok() && !root.ends_with(".git") {
            return Err(format!(
                "{} looks like a bare git repository, whose settings can run programs",
                root.display()
            ));
        }
    }
    Ok(None)
}

/// The files below `folder` that git tracks, whatever it is told to ignore. `None` if that cannot be told.
pub(super) fn tracked_below(folder: &Path) -> Option<Vec<PathBuf>> {
    let Some(root) = repository::root(folder) else { return Some(Vec::new()) };
    Some(index(root)?.tracked.into_iter().map(|name| root.join(name)).filter(|path| path.starts_with(folder)).collect())
}

fn index(root: &Path) -> Option<Index> {
    Index::read(git_folders(&root.join(".git")).last()?)
}

/// `.git` itself or, for a worktree or submodule, the folders that it points at.
fn git_folders(marker: &Path) -> Vec<PathBuf> {
    let pointer = |file: &Path, prefix: &str| {
        let line = text::read_file(Some(file).filter(|file| file.is_file())?, MAX_CONFIG_BYTES).ok()?;
        Some(file.parent()?.join(line.trim().strip_prefix(prefix)?.trim()))
    };
    let own = pointer(marker, "gitdir:").unwrap_or_else(|| marker.into());
    pointer(&own.join("commondir"), "").into_iter().chain([own]).collect()
}

fn is_inert(git_folder: &Path, root: &Path) -> bool {
    let mut hook_folders = vec![git_folder.join("hooks")];
    for file in ["config", "config.worktree"].map(|name| git_folder.join(name)).iter().filter(|file| file.exists()) {
        let Some(config) = file.is_file().then(|| text::read_file(file, MAX_CONFIG_BYTES).ok()).flatten() else {
            return false;
        };
        for line in config.lines() {
            let (key, value) = line.split_once('=').unwrap_or((line, ""));
            // Outside quotes, a line's words before `=` are its section and its key.
            let words = key.split('"').step_by(2).flat_map(|part| part.split(|c: char| !c.is_ascii_alphanumeric()));
            for word in words.map(str::to_ascii_lowercase) {
                if ACTIVE_SETTINGS.contains(&word.as_str()) {
                    return false;
                }
                hook_folders.extend((word == "hookspath").then(|| root.join(value.trim().trim_matches('"'))));
            }
        }
    }
    !hook_folders.iter().any(|folder| folder.join("post-index-change").exists())
}
