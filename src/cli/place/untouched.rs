//! Removing a worktree that this run made, if that loses nothing at all. In any doubt it stays.

use std::{fs, path::PathBuf};

use super::worktree::{self, Worktree};
use crate::{cli::internal, process::files, protocol::Failure};

const SUBMODULE_MODE: &str = "160000";

/// A worktree as it was made.
pub(super) struct Beginning {
    pub commit: String,
    pub is_new_branch: bool,
    /// The files that we put there, each by its path inside.
    pub copies: Vec<(PathBuf, Vec<u8>)>,
    /// The contents of its `.git` file.
    pub pointer: Vec<u8>,
}

impl Worktree {
    /// Whether it was removed.
    pub async fn remove_if_untouched(self) -> Result<bool, Failure> {
        let Self { repository, root, beginning: Some(beginning), .. } = &self else { return Ok(false) };
        let _one_at_a_time = files::lock_folder(&repository.root.join(worktree::FOLDER)).map_err(internal)?;
        let branch = format!("refs/heads/{}", worktree::branch_of(&self.name));
        if self.in_use.try_lock().is_err() || !self.is_as_at(beginning, &branch).await? {
            return Ok(false);
        }
        beginning.copies.iter().try_for_each(|(path, _)| fs::remove_file(root.join(path))).map_err(internal)?;
        // Never forced, so git makes its own checks too.
        repository.git(&repository.root, &["worktree", "remove", &root.to_string_lossy()]).await?;
        if beginning.is_new_branch {
            repository.git(&repository.root, &["update-ref", "-d", &branch, &beginning.commit]).await?;
        }
        Ok(true)
    }

    async fn is_as_at(&self, beginning: &Beginning, branch: &str) -> Result<bool, Failure> {
        let holds = |path: PathBuf, contents: &[u8]| path.is_file() && fs::read(path).is_ok_and(|now| now == contents);
        // With another `.git`, a sandboxed command could have us run git with settings of its own choosing.
        if !holds(self.root.join(".git"), &beginning.pointer)
            || !beginning.copies.iter().all(|(path, contents)| holds(self.root.join(path), contents))
        {
            return Ok(false);
        }
        self.repository.check_filters().await?;
        let git = async |words: &[&str]| self.repository.git(&self.root, words).await;
        // A commit that was made and then left behind shows only in the reflogs, which go with the worktree.
        let doomed = if beginning.is_new_branch { branch } else { "HEAD" };
        let visited = git(&["rev-list", "--walk-reflogs", "HEAD", doomed, "--"]).await?;
        let tips = git(&["rev-parse", "HEAD", branch]).await?;
        if visited.lines().chain(tips.lines()).any(|commit| commit != beginning.commit) {
            return Ok(false);
        }
        // `git status` overlooks files that are marked as unchanged, and those in a submodule's folder.
        let is_watched = |entry: &str| {
            let (about, path) = entry.split_once('\t').unwrap_or_default();
            let is_empty = || fs::read_dir(self.root.join(path)).is_ok_and(|mut entries| entries.next().is_none());
            about.strip_prefix("H ").is_some_and(|about| !about.starts_with(SUBMODULE_MODE) || is_empty())
        };
        if !git(&["ls-files", "-v", "--stage", "-z"]).await?.split_terminator('\0').all(is_watched) {
            return Ok(false);
        }
        // Git would delete ignored files, such as `.env`, without a word.
        let changes =
            git(&["status", "--porcelain", "-z", "--ignored", "--untracked-files=all", "--ignore-submodules=none"]);
        let is_our_copy = |change: &str| {
            let path = change.strip_prefix("?? ").or(change.strip_prefix("!! "));
            beginning.copies.iter().any(|(copy, _)| copy.to_str() == path)
        };
        Ok(changes.await?.split_terminator('\0').all(is_our_copy))
    }
}
