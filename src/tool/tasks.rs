//! Work that runs beside a turn, and that the model and the host can name: background commands and subagents.

use std::{collections::VecDeque, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{ToolError, Workspace, capture::Capture};
use crate::{
    protocol::{SystemEvent, TaskKind, TaskOutcome, TaskPatch, TaskStatus, TaskUsage},
    support::text,
};

const MAX_RUNNING: usize = 32;
/// Beyond this, the oldest tasks that have ended are forgotten.
const MAX_REMEMBERED: usize = 128;
const MAX_SUMMARY_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Tasks {
    all: Mutex<VecDeque<Arc<Task>>>,
    /// A subagent in the background has ended.
    pub agent_ended: Notify,
}

pub struct TaskLabel {
    pub id: String,
    pub kind: TaskKind,
    pub call_id: String,
    pub description: String,
    /// A command's output, or a subagent's journal.
    pub log: PathBuf,
    pub is_backgrounded: bool,
}

pub struct Task {
    pub label: TaskLabel,
    pub stop: CancellationToken,
    pub ended: CancellationToken,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    unread: Capture,
    /// How it ended, in words that follow its name.
    ending: Option<(TaskStatus, String)>,
    model_knows_end: bool,
}

impl Tasks {
    /// An id for another task, if there is room for one.
    pub fn new_id(&self, kind: TaskKind) -> Result<String, ToolError> {
        if self.all.lock().iter().filter(|task| task.is_running()).count() >= MAX_RUNNING {
            return Err(format!("{MAX_RUNNING} tasks are running already. Stop one with TaskStop.").into());
        }
        let letter = if kind == TaskKind::LocalAgent { 'a' } else { 'b' };
        Ok(format!("{letter}{:08x}", uuid::Uuid::new_v4().as_fields().0))
    }

    pub(super) fn find(&self, id: &str) -> Result<Arc<Task>, ToolError> {
        let all = self.all.lock();
        all.iter().rfind(|task| task.label.id == id).cloned().ok_or_else(|| {
            let known: Vec<&str> = all.iter().map(|task| task.label.id.as_str()).collect();
            format!("There is no task {id:?}. The tasks are: [{}].", known.join(", ")).into()
        })
    }

    /// What has ended since the model last heard.
    pub(super) fn news(&self) -> Vec<String> {
        let untold = |task: &Arc<Task>| {
            let mut state = task.state.lock();
            let (_, summary) = state.ending.clone().filter(|_| !state.model_knows_end)?;
            state.model_knows_end = true;
            Some(format!("Background task {} {summary}", task.label.id))
        };
        self.all.lock().iter().filter_map(untold).collect()
    }

    pub fn agents_are_running(&self) -> bool {
        self.agents().iter().any(|task| task.is_running())
    }

    /// Whether a subagent has ended by itself, and the model has not heard.
    pub fn a_report_waits(&self) -> bool {
        self.agents().iter().any(|task| {
            let state = task.state.lock();
            !state.model_knows_end && matches!(state.ending, Some((TaskStatus::Completed | TaskStatus::Failed, _)))
        })
    }

    pub fn stop_agents(&self) {
        self.agents().iter().for_each(|task| task.stop.cancel());
    }

    /// For a new conversation, which has not started them.
    pub async fn forget_agents(&self) {
        self.stop_agents();
        for task in self.agents() {
            task.ended.cancelled().await;
        }
        self.all.lock().retain(|task| task.label.kind != TaskKind::LocalAgent);
    }

    fn agents(&self) -> Vec<Arc<Task>> {
        let is_agent = |task: &&Arc<Task>| task.label.kind == TaskKind::LocalAgent && task.label.is_backgrounded;
        self.all.lock().iter().filter(is_agent).cloned().collect()
    }

    fn remember(&self, task: Arc<Task>) {
        let mut all = self.all.lock();
        let oldest = all.iter().position(|task| !task.is_running()).filter(|_| all.len() >= MAX_REMEMBERED);
        let forgotten = oldest.and_then(|oldest| all.remove(oldest));
        if let Some(command) = forgotten.filter(|task| task.label.kind == TaskKind::LocalBash) {
            // The folder goes with the session in any case.
            let _ = std::fs::remove_file(&command.label.log);
        }
        all.push_back(task);
    }
}

impl Task {
    /// Its state, and its output since the last report.
    pub(super) fn report(&self) -> String {
        let mut state = self.state.lock();
        state.model_knows_end = state.ending.is_some();
        let output = Some(std::mem::take(&mut state.unread).into_text()).filter(|output| !output.is_empty());
        let output = output.or((self.label.kind == TaskKind::LocalBash).then(|| "(no new output)".into()));
        let status = state.ending.as_ref().map_or("is running.", |(_, summary)| summary);
        format!("Task {} {status}\n{}", self.label.id, output.unwrap_or_default())
    }

    pub(super) fn add_output(&self, bytes: &[u8]) {
        self.state.lock().unread.push(bytes);
    }

    pub(super) async fn stop(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }

    fn is_running(&self) -> bool {
        !self.ended.is_cancelled()
    }
}

/// How a task has ended.
pub struct TaskEnd {
    pub status: TaskStatus,
    /// Words that follow its name.
    pub summary: String,
    pub usage: Option<TaskUsage>,
}

impl Workspace {
    /// Announces the task, runs `work`, and announces its end. `work` must end soon after the task's `stop` fires.
    pub fn start_task<F>(self: &Arc<Self>, label: TaskLabel, work: impl FnOnce(Arc<Task>) -> F) -> Arc<Task>
    where
        F: Future<Output = TaskEnd> + Send + 'static,
    {
        let state = Mutex::new(State { model_knows_end: !label.is_backgrounded, ..State::default() });
        let task =
            Arc::new(Task { label, stop: self.shell.closed.child_token(), ended: CancellationToken::new(), state });
        self.tasks.remember(task.clone());
        self.announce(SystemEvent::TaskStarted {
            task_id: task.label.id.clone(),
            description: task.label.description.clone(),
            tool_use_id: task.label.call_id.clone(),
            task_type: task.label.kind,
            is_backgrounded: task.label.is_backgrounded,
        });
        let (workspace, own, work) = (self.clone(), task.clone(), work(task.clone()));
        self.shell.watchers.spawn(async move {
            let crashed =
                |panic| TaskEnd { status: TaskStatus::Failed, summary: format!("crashed: {panic}."), usage: None };
            workspace.end_task(&own, crate::support::task::catch_panic(work).await.unwrap_or_else(crashed));
        });
        task
    }

    fn end_task(&self, task: &Task, TaskEnd { status, summary, usage }: TaskEnd) {
        let TaskLabel { id, kind, call_id, log, .. } = &task.label;
        let patch = TaskPatch { status, end_time: jiff::Timestamp::now().as_millisecond() };
        self.announce(SystemEvent::TaskUpdated { task_id: id.clone(), patch });
        let what = if *kind == TaskKind::LocalAgent { "agent" } else { "command" };
        self.announce(SystemEvent::TaskNotification {
            task_id: id.clone(),
            tool_use_id: call_id.clone(),
            status: match status {
                TaskStatus::Completed => TaskOutcome::Completed,
                TaskStatus::Failed => TaskOutcome::Failed,
                TaskStatus::Killed => TaskOutcome::Stopped,
            },
            output_file: log.to_string_lossy().into(),
            summary: format!("The {what} {}", text::clip(summary.trim_end_matches('.'), MAX_SUMMARY_BYTES)),
            usage,
        });
        task.state.lock().ending = Some((status, summary));
        task.ended.cancel();
        self.tasks.agent_ended.notify_one();
    }
}
