//! Commands that run in the background. One counts as running until its whole tree has ended.

use std::{collections::VecDeque, io::Write, path::PathBuf, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{ToolContext, ToolError, Workspace, capture::Capture, shell::DISCARD_PAUSE};
use crate::{
    process::{Child, Pipes, files},
    protocol::{SystemEvent, TaskKind, TaskOutcome, TaskPatch, TaskStatus},
    support::task::{blocking, until},
};

const MAX_RUNNING: usize = 32;
/// Beyond this, the oldest tasks that have ended are forgotten.
const MAX_REMEMBERED: usize = 128;
const MAX_LOG_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Tasks {
    all: Mutex<VecDeque<Arc<Task>>>,
}

pub(super) struct Task {
    pub id: String,
    pub log: PathBuf,
    call_id: String,
    stop: CancellationToken,
    pub ended: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unread: Capture,
    /// How it ended.
    summary: Option<String>,
    model_knows_end: bool,
}

impl Tasks {
    pub fn find(&self, id: &str) -> Result<Arc<Task>, ToolError> {
        let all = self.all.lock();
        all.iter().find(|task| task.id == id).cloned().ok_or_else(|| {
            let known: Vec<&str> = all.iter().map(|task| task.id.as_str()).collect();
            format!("There is no task {id:?}. The tasks are: [{}].", known.join(", ")).into()
        })
    }

    /// What has ended since the model last heard.
    pub fn news(&self) -> Vec<String> {
        let untold = |task: &Arc<Task>| {
            let mut state = task.state.lock();
            let summary = state.summary.clone()?;
            (!std::mem::replace(&mut state.model_knows_end, true))
                .then(|| format!("Background task {} {summary}.", task.id))
        };
        self.all.lock().iter().filter_map(untold).collect()
    }

    fn remember(&self, task: Arc<Task>) {
        let mut all = self.all.lock();
        let oldest = all.iter().position(|task| task.ended.is_cancelled()).filter(|_| all.len() >= MAX_REMEMBERED);
        if let Some(forgotten) = oldest.and_then(|oldest| all.remove(oldest)) {
            // The folder goes with the session in any case.
            let _ = std::fs::remove_file(&forgotten.log);
        }
        all.push_back(task);
    }
}

impl Task {
    /// Its state, and its output since the last report.
    pub fn report(&self) -> String {
        let mut state = self.state.lock();
        state.model_knows_end = state.summary.is_some();
        let output = Some(std::mem::take(&mut state.unread).into_text()).filter(|output| !output.is_empty());
        let status = state.summary.as_deref().unwrap_or("is running");
        format!("Task {} {status}.\n{}", self.id, output.as_deref().unwrap_or("(no new output)"))
    }

    pub async fn stop(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }
}

pub(super) async fn start(
    command: &str,
    description: &str,
    limit: Option<Duration>,
    context: &ToolContext,
) -> Result<Arc<Task>, ToolError> {
    let workspace = &context.workspace;
    if workspace.tasks.all.lock().iter().filter(|task| !task.ended.is_cancelled()).count() >= MAX_RUNNING {
        return Err(format!("{MAX_RUNNING} background tasks are running already. Stop one with TaskStop.").into());
    }
    let id = format!("b{:08x}", uuid::Uuid::new_v4().as_fields().0);
    let begin = async {
        let log = workspace.shell.scratch()?.join(format!("{id}.log"));
        let file = files::private_file().write(true).create_new(true).open(&log)?;
        Ok::<_, std::io::Error>((log, file, workspace.shell.spawn(command, context).await?))
    };
    let (log, file, (child, pipes)) = begin.await.map_err(|error| format!("The command failed: {error}."))?;
    let (call_id, stop) = (context.call_id.clone(), workspace.shell.closed.child_token());
    let task = Arc::new(Task { id, log, call_id, stop, ended: CancellationToken::new(), state: Mutex::default() });
    workspace.tasks.remember(task.clone());
    (workspace.announce)(SystemEvent::TaskStarted {
        task_id: task.id.clone(),
        description: description.into(),
        tool_use_id: task.call_id.clone(),
        task_type: TaskKind::LocalBash,
        is_backgrounded: true,
    });
    let watcher = Watcher { task: task.clone(), pipes, log: Arc::new(file), logged: 0, chunk: Vec::new() };
    workspace.shell.watchers.spawn(watcher.watch(child, limit, workspace.clone()));
    Ok(task)
}

struct Watcher {
    task: Arc<Task>,
    pipes: Pipes,
    log: Arc<std::fs::File>,
    logged: usize,
    /// Read, and not yet passed on.
    chunk: Vec<u8>,
}

impl Watcher {
    async fn watch(mut self, mut child: Child, limit: Option<Duration>, workspace: Arc<Workspace>) {
        let task = self.task.clone();
        let _ended = task.ended.clone().drop_guard();
        let (status, summary) = self.follow(&mut child, limit).await;
        workspace.shell.keepers.release(child).await;
        self.pipes.read_ready(&mut |_, bytes| self.chunk.extend_from_slice(bytes));
        self.pass_on().await;
        task.state.lock().summary = Some(summary.clone());
        let patch = TaskPatch { status, end_time: jiff::Timestamp::now().as_millisecond() };
        (workspace.announce)(SystemEvent::TaskUpdated { task_id: task.id.clone(), patch });
        (workspace.announce)(SystemEvent::TaskNotification {
            task_id: task.id.clone(),
            tool_use_id: task.call_id.clone(),
            status: match status {
                TaskStatus::Completed => TaskOutcome::Completed,
                TaskStatus::Failed => TaskOutcome::Failed,
                TaskStatus::Killed => TaskOutcome::Stopped,
            },
            output_file: task.log.to_string_lossy().into(),
            summary: format!("The command {summary}"),
        });
    }

    async fn follow(&mut self, child: &mut Child, limit: Option<Duration>) -> (TaskStatus, String) {
        let deadline = limit.map(|limit| tokio::time::Instant::now() + limit);
        let mut tree_ended = std::pin::pin!(async {
            let exit = child.exit().await;
            child.emptied().await;
            exit
        });
        loop {
            let mut keep = |_, bytes: &[u8]| self.chunk.extend_from_slice(bytes);
            tokio::select! {
                biased;
                exit = &mut tree_ended => return match exit.map(|exit| exit.code) {
                    Ok(0) => (TaskStatus::Completed, "ended with exit code 0".into()),
                    Ok(code) => (TaskStatus::Failed, format!("ended with exit code {code}")),
                    Err(error) => (TaskStatus::Failed, format!("failed: {error}")),
                },
                () = self.task.stop.cancelled() => return (TaskStatus::Killed, "was stopped".into()),
                () = until(deadline) => return (TaskStatus::Killed, "was killed at its timeout".into()),
                () = self.pipes.read(&mut keep) => self.pass_on().await,
            }
        }
    }

    async fn pass_on(&mut self) {
        let mut chunk = std::mem::take(&mut self.chunk);
        self.task.state.lock().unread.push(&chunk);
        if self.logged >= MAX_LOG_BYTES {
            return tokio::time::sleep(DISCARD_PAUSE).await;
        }
        self.logged += chunk.len();
        if self.logged >= MAX_LOG_BYTES {
            chunk.extend_from_slice(b"\n[The log ends here, at its limit of 16 MiB.]\n");
        }
        let log = self.log.clone();
        if let Err(error) = blocking(move || (&*log).write_all(&chunk)).await {
            tracing::warn!(%error, task = self.task.id, "cannot write the task's log");
        }
    }
}
