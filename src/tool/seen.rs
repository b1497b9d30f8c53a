//! Which version of each file the model has seen, so that it never overwrites one that it has not.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::ToolError;

/// Hashes of contents. Times would miss a quick change and flag a mere `touch`.
#[derive(Default)]
pub(super) struct SeenFiles(Mutex<Versions>);

#[derive(Default)]
struct Versions {
    delivered: HashMap<PathBuf, u64>,
    /// Read during this reply's calls, so the model wrote the other calls without knowing them.
    undelivered: HashMap<PathBuf, u64>,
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
        self.0.lock().undelivered.insert(path.into(), xxh3_64(contents));
    }

    pub fn note_written(&self, path: &Path, before: Option<&[u8]>, after: &[u8]) {
        let versions = &mut *self.0.lock();
        let knew_all = before.is_none_or(|before| versions.delivered.get(path) == Some(&xxh3_64(before)));
        versions.undelivered.remove(path);
        let known = if knew_all { &mut versions.delivered } else { &mut versions.undelivered };
        known.insert(path.into(), xxh3_64(after));
    }

    pub fn mark_delivered(&self) {
        let Versions { delivered, undelivered } = &mut *self.0.lock();
        delivered.extend(undelivered.drain());
    }

    pub fn check(&self, path: &Path, contents: &[u8], change: Change) -> Result<(), ToolError> {
        let (versions, hash, shown) = (self.0.lock(), xxh3_64(contents), path.display());
        let just_read = versions.undelivered.get(path) == Some(&hash);
        Err(ToolError(match versions.delivered.get(path) {
            Some(known) if *known == hash => return Ok(()),
            _ if just_read && change == Change::Part => return Ok(()),
            None if contents.is_empty() => return Ok(()),
            _ if just_read => {
                format!("You wrote this before you saw {shown}. Look at what Read returned, then redo it.")
            }
            Some(_) => format!("{shown} changed since you read it. Read it again, then redo the change."),
            None => format!("You have not read {shown} yet. Read it first, then change it."),
        }))
    }
}
