//! What one session's tools remember between calls.

use std::{
    collections::{BTreeMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{ToolError, background::Tasks, seen::SeenFiles, shell::Shell};
use crate::{config::Config, process::Keepers, protocol::SystemEvent, store::ContentHash};

const MAX_STALE_NAMES: usize = 100;

pub struct Workspace {
    pub(super) root: PathBuf,
    pub(super) shell: Shell,
    pub(super) tasks: Tasks,
    /// Tells the host of what happens between calls.
    pub(super) announce: Box<dyn Fn(SystemEvent) + Send + Sync>,
    pub(super) seen: SeenFiles,
    /// Files whose contents from before the latest prompt are kept already.
    pub(super) checkpointed: Mutex<HashSet<PathBuf>>,
    untold: Mutex<Vec<String>>,
}

impl Workspace {
    pub fn new(config: &Config, keepers: Arc<Keepers>, announce: impl Fn(SystemEvent) + Send + Sync + 'static) -> Self {
        let (root, shell) = (config.cwd.clone(), Shell::new(config, keepers));
        Self {
            root,
            shell,
            tasks: Tasks::default(),
            announce: Box::new(announce),
            seen: SeenFiles::default(),
            checkpointed: Mutex::default(),
            untold: Mutex::default(),
        }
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
        [self.tasks.news(), std::mem::take(&mut self.untold.lock())].concat()
    }

    /// The versions of files that the model has seen since the last call, for the journal.
    pub fn newly_seen(&self) -> BTreeMap<PathBuf, ContentHash> {
        self.seen.take_unrecorded()
    }

    /// Starts over with what the model of a stored session had seen.
    pub fn recall(&self, files: BTreeMap<PathBuf, ContentHash>) {
        self.seen.reset(files);
    }

    /// Has the model told which of those files are different now. It reads them all.
    pub fn report_stale_files(&self) {
        let stale = self.seen.stale();
        let describe = |(path, exists): (&PathBuf, &bool)| {
            format!("{}{}", self.display(path), if *exists { "" } else { " (deleted)" })
        };
        let named: Vec<String> = stale.iter().take(MAX_STALE_NAMES).map(describe).collect();
        let more =
            if stale.len() > named.len() { format!(" and {} more", stale.len() - named.len()) } else { String::new() };
        if !named.is_empty() {
            self.tell_model(format!("These files changed since you last saw them: {}{more}.", named.join(", ")));
        }
    }

    /// The model no longer has the text of the files that it read.
    pub fn note_compaction(&self) {
        self.seen.put_out_of_view();
    }

    /// A rewind can go back to any prompt, so each file's next change must keep its contents again.
    pub fn prompt_taken(&self) {
        self.checkpointed.lock().clear();
    }

    /// Keeps output that is too large for a result, where the model can read it until the session ends.
    pub fn save_output(&self, output: &str) -> io::Result<PathBuf> {
        let path = self.shell.scratch()?.join(format!("output-{}.txt", ContentHash::of(output.as_bytes())));
        std::fs::write(&path, output).map(|()| path)
    }

    /// It reaches the model with the next request.
    pub fn tell_model(&self, news: String) {
        self.untold.lock().push(news);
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
