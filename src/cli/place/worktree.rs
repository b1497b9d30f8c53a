//! Making a git worktree, or going back into one. What is there already is never reset.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use uuid::Uuid;

use super::{git::Repository, untouched::Beginning};
use crate::{
    config::{settings_path, trust},
    permission::path::real_path,
    process::files,
    protocol::{Destination, Failure},
    support::text,
};

pub(super) const FOLDER: &str = trust::WORKTREES;
const MAX_NAME_BYTES: usize = 64;
const MAX_SETTINGS_BYTES: usize = 4 << 20;

pub(super) struct Worktree {
    pub name: String,
    /// The folder in it that the session works in.
    pub workspace: PathBuf,
    pub(super) root: PathBuf,
    pub(super) repository: Repository,
    /// Its `.git` file. Every run in the worktree holds a shared lock on that.
    pub(super) in_use: File,
    /// Set if this run made it.
    pub(super) beginning: Option<Beginning>,
}

pub(super) fn new_name() -> String {
    Uuid::new_v4().simple().to_string()[..8].into()
}

/// The name of the worktree that `folder` is or was in, and the way from there to `folder`.
pub(super) fn split<'a>(repository: &Repository, folder: &'a Path) -> Option<(&'a str, &'a Path)> {
    let mut parts = folder.strip_prefix(repository.root.join(FOLDER)).ok()?.components();
    let name = parts.next()?.as_os_str().to_str().filter(|name| is_name(name))?;
    Some((name, parts.as_path())).filter(|(_, inner)| inner.iter().all(|part| part != ".."))
}

/// It is fit for a folder and for a branch.
fn is_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.len() <= MAX_NAME_BYTES
        && name.bytes().all(is_plain)
        && !name.contains("..")
        && !name.ends_with('.')
        && !name.ends_with(".lock")
}

pub(super) fn branch_of(name: &str) -> String {
    format!("worktree-{name}")
}

impl Worktree {
    pub async fn open(repository: Repository, name: String, inner: &Path) -> Result<Self, Failure> {
        if !is_name(&name) {
            return Err(Failure::invalid_option(format!(
                "a worktree's name is up to 64 letters, digits, '-', '_' and '.', and fit for a branch, unlike {name:?}"
            )));
        }
        let root = repository.root.join(FOLDER).join(&name);
        let unusable = |error| Failure::invalid_option(format!("cannot use {} as a worktree: {error}", root.display()));
        if real_path(&root).map_err(unusable)? != root {
            return Err(unusable(io::Error::other("a link leads elsewhere")));
        }
        let _one_at_a_time = files::lock_folder(&repository.root.join(FOLDER)).map_err(unusable)?;
        let beginning = if root.exists() {
            if !root.join(".git").is_file() || !repository.is_found_from(&root).await {
                return Err(unusable(io::Error::other("something else is there; move it, or choose another name")));
            }
            None
        } else {
            hide_from_git(&repository).map_err(unusable)?;
            let (commit, is_new_branch) = check_out(&repository, &name, &root).await?;
            let copies = copy_settings(&repository.checkout, &root, inner).map_err(unusable)?;
            Some(Beginning { commit, is_new_branch, copies, pointer: fs::read(root.join(".git")).map_err(unusable)? })
        };
        let in_use = File::open(root.join(".git")).and_then(|file| Ok(file.try_lock_shared().map(|()| file)?));
        let in_use = in_use.map_err(unusable)?;
        let workspace = root.join(inner).canonicalize().ok().filter(|real| real.is_dir() && real.starts_with(&root));
        Ok(Self { name, workspace: workspace.unwrap_or(root.clone()), root, repository, in_use, beginning })
    }

    pub fn whereabouts(&self) -> String {
        let which = if self.beginning.is_some() { "the new worktree" } else { "the worktree" };
        format!("{which} {}", self.root.display())
    }
}

/// Returns the commit, and whether the branch is new.
async fn check_out(repository: &Repository, name: &str, root: &Path) -> Result<(String, bool), Failure> {
    repository.check_filters().await?;
    let (branch, root, here) = (branch_of(name), root.to_string_lossy(), &repository.checkout);
    let commit_of = async |name: &str| repository.git(here, &["rev-parse", "--verify", "--quiet", name]).await.ok();
    if let Some(commit) = commit_of(&format!("refs/heads/{branch}")).await {
        return repository.git(here, &["worktree", "add", "--quiet", &root, &branch]).await.map(|_| (commit, false));
    }
    let no_commit = || Failure::invalid_option("a worktree starts from a commit, and this repository has none yet");
    let commit = commit_of("HEAD").await.ok_or_else(no_commit)?;
    repository.git(here, &["worktree", "add", "--quiet", "-b", &branch, &root, &commit]).await.map(|_| (commit, true))
}

/// Keeps the worktrees out of the main checkout's `git status`, `git add` and searches.
fn hide_from_git(repository: &Repository) -> io::Result<()> {
    let (folder, pattern) = (repository.common.join("info"), format!("/{FOLDER}/"));
    fs::create_dir_all(&folder)?;
    let mut file = File::options().read(true).append(true).create(true).open(folder.join("exclude"))?;
    if text::decode(&text::read_at_most(&file, MAX_SETTINGS_BYTES)?).lines().any(|line| line == pattern) {
        return Ok(());
    }
    file.write_all(format!("\n{pattern}\n").as_bytes())
}

/// Settings that git does not track would stay behind, and their deny rules with them.
fn copy_settings(from: &Path, to: &Path, inner: &Path) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let kinds = [Destination::ProjectSettings, Destination::LocalSettings];
    let mut copies = Vec::new();
    for path in inner.ancestors().flat_map(|folder| kinds.map(|kind| settings_path(kind, folder, to))).flatten() {
        let (source, copy) = (from.join(&path), to.join(&path));
        if source.is_file() && !copy.exists() && real_path(&copy)? == copy {
            let contents = text::read_at_most(File::open(source)?, MAX_SETTINGS_BYTES)?;
            files::replace_as(&copy, &contents, files::Readers::User, || Ok(()))?;
            copies.push((path, contents));
        }
    }
    Ok(copies)
}
