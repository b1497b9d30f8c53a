//! What one session's tools remember between calls.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{ToolError, background::Tasks, seen::SeenFiles, shell::Shell};
use crate::{config::Config, process::Keepers, protocol::SystemEvent};

pub struct Workspace {
    pub(super) root: PathBuf,
    pub(super) shell: Shell,
    pub(super) tasks: Tasks,
    /// Tells the host of what happens between calls.
    pub(super) announce: Box<dyn Fn(SystemEvent) + Send + Sync>,
    pub(super) seen: SeenFiles,
}

impl Workspace {
    pub fn new(config: &Config, keepers: Arc<Keepers>, announce: impl Fn(SystemEvent) + Send + Sync + 'static) -> Self {
        let (root, shell) = (config.cwd.clone(), Shell::new(config, keepers));
        Self { root, shell, tasks: Tasks::default(), announce: Box::new(announce), seen: SeenFiles::default() }
    }

    /// Kills a background command, and calls `done` once it is gone or if there is no such task.
    pub fn stop_task(&self, id: &str, done: impl FnOnce() + Send + 'static) {
        let Ok(task) = self.tasks.find(id) else { return done() };
        self.shell.watchers.spawn(async move {
            task.stop().await;
            done();
        });
    }

    /// Call this before each request. Returns what the model has not been told yet.
    pub fn news(&self) -> Vec<String> {
        self.seen.mark_delivered();
        self.tasks.news()
    }

    /// Ends every process that commands left running, and waits for that.
    pub async fn close(&self) {
        self.shell.close().await;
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
