//! Commands that run in the background. One counts as running until its whole tree has ended.

use std::{io::Write, sync::Arc, time::Duration};

use super::{Task, TaskEnd, TaskLabel, ToolContext, ToolError, pull_requests, shell::DISCARD_PAUSE};
use crate::{
    process::{Child, Keepers, Pipes, files},
    protocol::{TaskKind, TaskStatus},
    support::task::{blocking, until},
};

const MAX_LOG_BYTES: usize = 16 << 20;

pub(super) async fn start(
    command: &str,
    description: &str,
    limit: Option<Duration>,
    context: &ToolContext,
) -> Result<Arc<Task>, ToolError> {
    let workspace = &context.workspace;
    let id = workspace.tasks.new_id(TaskKind::LocalBash)?;
    let begin = async {
        let log = workspace.shell.scratch()?.join(format!("{id}.log"));
        let file = files::private_file().write(true).create_new(true).open(&log)?;
        Ok::<_, std::io::Error>((log, file, workspace.shell.spawn(command, context).await?))
    };
    let (log, file, (child, pipes)) = begin.await.map_err(|error| format!("The command failed: {error}."))?;
    let (call_id, description, keepers) =
        (context.call_id.clone(), description.into(), workspace.shell.keepers.clone());
    let label = TaskLabel { id, kind: TaskKind::LocalBash, call_id, description, log, is_backgrounded: true };
    let (command, journal) = (command.to_owned(), context.journal.clone());
    Ok(workspace.start_task(label, async move |task: Arc<Task>| {
        let watcher = Watcher { task: task.clone(), pipes, log: Arc::new(file), logged: 0, chunk: Vec::new() };
        let end = watcher.watch(child, limit, keepers).await;
        pull_requests::link_from_log(&command, &task.label.log, &journal).await;
        end
    }))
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
    async fn watch(mut self, mut child: Child, limit: Option<Duration>, keepers: Arc<Keepers>) -> TaskEnd {
        let (status, summary) = self.follow(&mut child, limit).await;
        keepers.release(child).await;
        self.pipes.read_ready(&mut |_, bytes| self.chunk.extend_from_slice(bytes));
        self.pass_on().await;
        TaskEnd { status, summary: summary + ".", usage: None }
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
        self.task.add_output(&chunk);
        if self.logged >= MAX_LOG_BYTES {
            return tokio::time::sleep(DISCARD_PAUSE).await;
        }
        self.logged += chunk.len();
        if self.logged >= MAX_LOG_BYTES {
            chunk.extend_from_slice(b"\n[The log ends here, at its limit of 16 MiB.]\n");
        }
        let log = self.log.clone();
        if let Err(error) = blocking(move || (&*log).write_all(&chunk)).await {
            tracing::warn!(%error, task = self.task.label.id, "cannot write the task's log");
        }
    }
}
