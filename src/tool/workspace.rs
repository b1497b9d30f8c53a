//! What one session's tools remember between calls.

use std::{
    collections::{BTreeMap, HashSet},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;

use super::{
    ToolError,
    buffers::{Buffers, Editor},
    seen::SeenFiles,
    shell::Shell,
    tasks::Tasks,
};
use crate::{
    config::Config,
    process::{Child, Keepers, Pipes},
    protocol::SystemEvent,
    store::ContentHash,
    support::text,
};

const MAX_STALE_NAMES: usize = 100;
const MAX_BESIDE: usize = 256;

pub struct Workspace {
    pub(super) root: PathBuf,
    pub(super) shell: Shell,
    pub tasks: Tasks,
    /// Tells the host of what happens between calls.
    announce: Box<dyn Fn(SystemEvent) + Send + Sync>,
    pub(super) seen: SeenFiles,
    pub(super) editor: Option<Arc<Editor>>,
    /// Files whose contents from before the latest prompt are kept already.
    pub(super) checkpointed: Arc<Mutex<HashSet<PathBuf>>>,
    pub(super) todos: Mutex<Vec<serde_json::Value>>,
    untold: Mutex<Vec<String>>,
}

impl Workspace {
    pub fn new(config: &Config, keepers: Arc<Keepers>, announce: impl Fn(SystemEvent) + Send + Sync + 'static) -> Self {
        Self::with(config.cwd.clone(), Shell::new(config, keepers), Box::new(announce))
    }

    /// Has the file tools work on the text in the user's editor.
    pub fn with_buffers(self, buffers: Option<Arc<dyn Buffers>>) -> Self {
        Self { editor: buffers.map(|buffers| Editor::new(buffers).into()), ..self }
    }

    /// It has seen no file, and shares only the editor and what a rewind needs.
    pub fn for_subagent(&self, id: &str, announce: impl Fn(SystemEvent) + Send + Sync + 'static) -> Self {
        let own = Self::with(self.root.clone(), self.shell.for_subagent(id, &self.root), Box::new(announce));
        Self { checkpointed: self.checkpointed.clone(), editor: self.editor.clone(), ..own }
    }

    fn with(root: PathBuf, shell: Shell, announce: Box<dyn Fn(SystemEvent) + Send + Sync>) -> Self {
        let (tasks, seen, checkpointed, todos, untold) = Default::default();
        Self { root, shell, tasks, announce, seen, editor: None, checkpointed, todos, untold }
    }

    pub fn announce(&self, event: SystemEvent) {
        (self.announce)(event);
    }

    pub fn keepers(&self) -> &Keepers {
        &self.shell.keepers
    }

    /// Lets the descendants of a program that has ended run until the session ends.
    pub async fn let_linger(&self, child: Child, pipes: Pipes) {
        self.shell.let_linger(child, pipes).await;
    }

    /// Runs `work` until it or the session ends.
    pub fn run_beside(&self, work: impl Future<Output = ()> + Send + 'static) -> Result<(), String> {
        if self.shell.watchers.len() >= MAX_BESIDE {
            return Err(format!("{MAX_BESIDE} things are running beside the turn already"));
        }
        self.shell.watchers.spawn(self.shell.closed.clone().run_until_cancelled_owned(work));
        Ok(())
    }

    /// Stops a task, and calls `done` once it is gone or if there is no such task.
    pub fn stop_task(&self, id: &str, done: impl FnOnce() + Send + 'static) {
        let Ok(task) = self.tasks.find(id) else { return done() };
        self.shell.watchers.spawn(async move {
            task.stop().await;
            done();
        });
    }

    /// What they read now counts as seen.
    pub fn calls_have_ended(&self) {
        self.seen.mark_delivered();
    }

    /// Call this before each request. Returns what the model has not been told yet.
    pub fn news(&self) -> Vec<String> {
        self.calls_have_ended();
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

    /// The ends of `output` if it is over `limit`. The whole is then kept where the model can read it.
    pub fn bounded(&self, output: String, limit: usize) -> String {
        if output.len() <= limit {
            return output;
        }
        let path = self
            .shell
            .scratch()
            .map(|folder| folder.join(format!("output-{}.txt", ContentHash::of(output.as_bytes()))));
        let pointer = match path.and_then(|path| std::fs::write(&path, &output).map(|()| path)) {
            Ok(path) => format!("All of it is in {}.", path.display()),
            Err(error) => format!("The rest could not be saved: {error}."),
        };
        format!("{}\n[{pointer}]", text::clip_middle(&output, limit))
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
