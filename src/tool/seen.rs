//! Which version of each file the model has seen, so that it never overwrites one that it has not.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
};

use parking_lot::Mutex;

use super::{ToolError, file_change::read_if_present};
use crate::store::ContentHash;

/// Hashes of contents. Times would miss a quick change and flag a mere `touch`.
#[derive(Default)]
pub(super) struct SeenFiles(Mutex<Versions>);

#[derive(Default)]
struct Versions {
    delivered: HashMap<PathBuf, ContentHash>,
    /// Read during this reply's calls, so the model wrote the other calls without knowing them.
    undelivered: HashMap<PathBuf, ContentHash>,
    /// Delivered before the last compaction.
    out_of_view: HashSet<PathBuf>,
    /// Delivered, but not yet in the journal.
    unrecorded: BTreeMap<PathBuf, ContentHash>,
}

impl Versions {
    fn deliver(&mut self, files: impl IntoIterator<Item = (PathBuf, ContentHash)>) {
        for (path, hash) in files {
            if self.delivered.insert(path.clone(), hash) != Some(hash) {
                self.unrecorded.insert(path, hash);
            }
        }
    }
}

/// How much a change takes for granted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change {
    /// It names the text that it replaces.
    Part,
    Whole,
}

impl SeenFiles {
    pub fn note_read(&self, path: &Path, contents: &[u8]) {
        self.0.lock().undelivered.insert(path.into(), ContentHash::of(contents));
    }

    pub fn note_written(&self, path: &Path, before: Option<&[u8]>, after: &[u8]) {
        let versions = &mut *self.0.lock();
        let knew_all = before.is_none_or(|before| versions.delivered.get(path) == Some(&ContentHash::of(before)));
        versions.undelivered.remove(path);
        let version = (path.to_owned(), ContentHash::of(after));
        if knew_all { versions.deliver([version]) } else { versions.undelivered.extend([version]) }
    }

    pub fn mark_delivered(&self) {
        let mut versions = self.0.lock();
        let read = std::mem::take(&mut versions.undelivered);
        versions.out_of_view.retain(|path| !read.contains_key(path));
        versions.deliver(read);
    }

    pub fn put_out_of_view(&self) {
        let versions = &mut *self.0.lock();
        versions.out_of_view.extend(versions.delivered.keys().cloned());
    }

    pub fn take_unrecorded(&self) -> BTreeMap<PathBuf, ContentHash> {
        std::mem::take(&mut self.0.lock().unrecorded)
    }

    pub fn reset(&self, files: BTreeMap<PathBuf, ContentHash>) {
        *self.0.lock() = Versions { delivered: files.into_iter().collect(), ..Versions::default() };
    }

    /// The files that are no longer as the model saw them, each with whether it still exists.
    pub fn stale(&self) -> BTreeMap<PathBuf, bool> {
        let delivered = self.0.lock().delivered.clone();
        let is_stale =
            |path: &Path, hash| read_if_present(path).ok().flatten().as_deref().map(ContentHash::of) != Some(hash);
        delivered
            .into_iter()
            .filter(|(path, hash)| is_stale(path, *hash))
            .map(|(path, _)| (path.clone(), path.exists()))
            .collect()
    }

    pub fn check(&self, path: &Path, contents: &[u8], change: Change) -> Result<(), ToolError> {
        let (versions, hash, shown) = (self.0.lock(), ContentHash::of(contents), path.display());
        let just_read = versions.undelivered.get(path) == Some(&hash);
        Err(ToolError(
            match versions
                .delivered
                .get(path)
                .filter(|_| change == Change::Part || !versions.out_of_view.contains(path))
            {
                Some(known) if *known == hash => return Ok(()),
                _ if just_read && change == Change::Part => return Ok(()),
                None if contents.is_empty() => return Ok(()),
                _ if just_read => {
                    format!("You wrote this before you saw {shown}. Look at what Read returned, then redo it.")
                }
                Some(_) => format!("{shown} changed since you read it. Read it again, then redo the change."),
                None => format!("You have not read {shown} yet. Read it first, then change it."),
            },
        ))
    }
}
