//! What one session's tools remember between calls.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::{ToolError, shell::Shell};
use crate::process::Keepers;

pub struct Workspace {
    pub(super) root: PathBuf,
    pub(super) shell: Shell,
    /// A hash of each file as the model last saw it. Times would miss a quick change and flag a mere `touch`.
    seen: Mutex<HashMap<PathBuf, u64>>,
}

impl Workspace {
    pub fn new(root: &Path, keepers: Arc<Keepers>) -> Self {
        Self { root: root.into(), shell: Shell::new(root, keepers), seen: Mutex::default() }
    }

    /// Ends every process that commands left running, and waits for that.
    pub async fn close(&self) {
        self.shell.close().await;
    }

    pub(super) fn note_seen(&self, path: &Path, contents: &[u8]) {
        self.seen.lock().insert(path.into(), xxh3_64(contents));
    }

    pub(super) fn check_seen(&self, path: &Path, contents: &[u8]) -> Result<(), ToolError> {
        let shown = path.display();
        match self.seen.lock().get(path) {
            Some(hash) if *hash == xxh3_64(contents) => Ok(()),
            Some(_) => Err(format!("{shown} changed since you read it. Read it again, then redo the change.").into()),
            None if contents.is_empty() => Ok(()),
            None => Err(format!("You have not read {shown} yet. Read it first, then change it.").into()),
        }
    }

    /// Why a file could not be opened, with what to try.
    pub(super) fn open_error(&self, path: &Path, error: &io::Error) -> ToolError {
        let (shown, root) = (path.display(), self.root.display());
        ToolError(match error.kind() {
            io::ErrorKind::NotFound => {
                format!("{shown} does not exist. Relative paths start at {root}; Glob finds files by name.")
            }
            io::ErrorKind::IsADirectory => format!("{shown} is a folder. Glob lists what is in it."),
            _ => format!("Cannot open {shown}: {error}."),
        })
    }

    /// Relative where it can be, which saves tokens.
    pub(super) fn display<'a>(&self, path: &'a Path) -> std::path::Display<'a> {
        path.strip_prefix(&self.root).unwrap_or(path).display()
    }
}
