//! Subagents. Each is an agent with a conversation of its own, which runs one turn of the same loop as a task.

mod relay;

use std::sync::{Arc, atomic::Ordering};

use parking_lot::Mutex;
use relay::Relay;
use serde_json::json;
use tokio::{sync::oneshot, time::Instant};

use super::{Agent, Assignment, Conversation, Halt, Input, Intent, Outbox, Role, role, run_turn};
use crate::{
    extension::{library::SUBAGENT_PROMPT, mcp::Servers},
    protocol::{Content, ErrorCode, Failure, HookEvent, TaskKind, TaskStatus},
    store::{Journal, Restored},
    support::{task::until, text},
    tool::{Delegation, Task, TaskEnd, TaskLabel, ToolError, ToolOutput},
};

const MAX_REPORT_BYTES: usize = 64 << 10;

/// What only a subagent has.
pub struct Lineage {
    pub(super) id: String,
    pub(super) kind: String,
    /// Its parent's journal, which keeps its cost and its changes to files.
    pub(super) journal: Arc<dyn Journal>,
    pub(super) servers: Servers,
}

pub(super) async fn run(
    parent: &Arc<Agent>,
    parent_job: &Assignment,
    kind: String,
    task: Delegation,
    call_id: String,
) -> Result<ToolOutput, ToolError> {
    let library = parent.library();
    let definition = library.agents.get(&kind).ok_or("That agent type is gone.")?;
    // Once the input has ended, no later turn could take its report.
    let is_backgrounded = task.run_in_background.or(definition.definition.background) == Some(true)
        && !parent.commons.is_closing.load(Ordering::Relaxed);
    let wanted = task
        .model
        .as_deref()
        .map_or((definition.definition.model.as_deref(), definition.is_trusted), |model| (Some(model), false));
    let model = role::model_for(wanted.0, wanted.1, parent_job.model(), &parent.config).unwrap_or_else(|notice| {
        parent.outbox.warn(notice);
        parent_job.model().into()
    });
    let id = parent.workspace.tasks.new_id(TaskKind::LocalAgent)?;
    let description = text::clip(&task.description, 200).into_owned();
    let metadata = json!({"agentType": kind, "toolUseId": call_id, "description": description});
    let journal = parent.journal().sidechain(&id, metadata).await.map_err(|failure| failure.message)?;
    let log = journal.path().unwrap_or("".as_ref()).into();
    let label = TaskLabel { id: id.clone(), kind: TaskKind::LocalAgent, call_id, description, log, is_backgrounded };
    let relay = Arc::new(Relay::new(parent, &label));
    let agent = Arc::new(child_of(parent, &id, &kind, journal, relay.clone()).map_err(|failure| failure.message)?);
    let mut reasoning = parent_job.reasoning;
    reasoning.effort = agent.config.model.reasoning.effort;
    let job = Arc::new(Assignment::new(model, reasoning, Box::new(Vec::new)));
    let ((sender, ending), halt, prompt) = (oneshot::channel(), job.halt.clone(), task.prompt.clone());
    let started = parent.workspace.start_task(label, |task| async move {
        let outcome = work(&agent, &job, prompt, &task).await;
        let report = report(&agent, &job, &outcome);
        let (status, summary) = match &outcome {
            Ok(()) => (TaskStatus::Completed, format!("has finished. Its report:\n{report}")),
            Err(_) if task.stop.is_cancelled() || job.halt.check().is_err() => {
                (TaskStatus::Killed, "was stopped.".into())
            }
            Err(_) => (TaskStatus::Failed, format!("failed.\n{report}")),
        };
        // Nobody waits for one in the background.
        let _ = sender.send((outcome, report, relay.usage()));
        TaskEnd { status, summary, usage: Some(relay.usage()) }
    });
    if is_backgrounded {
        let text = format!("Started task {id}. Its report will reach you when it ends; TaskOutput waits for it.");
        return Ok(ToolOutput::text(text, json!({"status": "async_launched", "agentId": id, "prompt": task.prompt})));
    }
    let _stops_with_call = started.stop.clone().drop_guard();
    if let Err(reason) = parent_job.halt.unless_requested(started.ended.cancelled()).await {
        halt.request(reason);
        started.ended.cancelled().await;
    }
    let (outcome, report, usage) =
        ending.await.map_err(|_| "The subagent crashed. It may have done part of its work.")?;
    if let Err(failure) = outcome {
        // The host or a hook has ended the turn from inside the subagent.
        if matches!(failure.code, ErrorCode::Interrupted | ErrorCode::HookStopped) && !started.stop.is_cancelled() {
            parent_job.halt.request(failure);
        }
        return Err(report.into());
    }
    let details = json!({
        "status": "completed", "agentId": id, "agentType": kind, "content": [{"type": "text", "text": report}],
        "totalTokens": usage.total_tokens, "totalToolUseCount": usage.tool_uses, "totalDurationMs": usage.duration_ms,
    });
    Ok(ToolOutput::text(report, details))
}

fn child_of(
    parent: &Agent,
    id: &str,
    kind: &str,
    journal: Arc<dyn Journal>,
    relay: Arc<Relay>,
) -> Result<Agent, Failure> {
    let mut config = parent.config.clone();
    (config.system_prompt, config.append_system_prompt) = (None, Some(SUBAGENT_PROMPT.into()));
    (config.include_partial_messages, config.replay_user_messages) = (false, true);
    (config.extensions.hooks, config.extensions.servers, config.model.files) = Default::default();
    let mut role = Role::assume(kind, &parent.library(), &parent.policy(), &mut config)?;
    role.denials.extend(parent.role.denials.iter().cloned());
    for hook in config.extensions.hooks.iter_mut().filter(|hook| hook.event == HookEvent::Stop) {
        hook.event = HookEvent::SubagentStop;
    }
    let (mut hooks, servers) = (parent.hooks.clone(), parent.commons.servers.sibling());
    hooks.add_commands(&config.extensions.hooks)?;
    config.extensions.servers.iter().for_each(|(name, entry)| servers.add(name.clone(), entry.clone()));
    let outbox = Arc::new(Outbox::new(relay, parent.outbox.session_id(), None));
    let announcer = outbox.clone();
    Ok(Agent {
        commons: parent.commons.clone(),
        lineage: Some(Lineage { id: id.into(), kind: kind.into(), journal: parent.journal(), servers }),
        role,
        own_tools: parent.own_tools.clone(),
        output: None,
        hooks,
        workspace: Arc::new(parent.workspace.for_subagent(id, move |event| announcer.system(event))),
        journal: Mutex::new(journal),
        context: Mutex::default(),
        is_fresh: true.into(),
        files_fetched: 0.into(),
        outbox,
        grants: Mutex::default(),
        notices: Mutex::new(std::mem::take(&mut config.notices)),
        config,
    })
}

/// Runs its turn, and leaves nothing of it running.
async fn work(agent: &Arc<Agent>, job: &Arc<Assignment>, prompt: String, task: &Task) -> Result<(), Failure> {
    let uuid = uuid::Uuid::new_v4().to_string();
    let input = Input { uuid, host_uuid: None, content: Content::Text(prompt), intent: Intent::Ask, is_literal: true };
    let mut conversation = Conversation::new(Restored::default(), agent);
    let watch = async {
        let deadline = agent.config.limits.timeout.map(|limit| Instant::now() + limit);
        job.halt.request(tokio::select! {
            () = task.stop.cancelled() => Halt::interrupt(),
            () = until(deadline) => Failure::new(ErrorCode::Timeout, "the subagent ran out of time"),
        });
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = Box::pin(run_turn(agent, &mut conversation, job, input)) => outcome,
        never = watch => never,
    };
    agent.commons.purse.lock().denials.append(&mut job.tally.lock().denials);
    if let Some(lineage) = &agent.lineage {
        lineage.servers.close().await;
    }
    agent.workspace.close().await;
    outcome
}

fn report(agent: &Agent, job: &Assignment, outcome: &Result<(), Failure>) -> String {
    let mut said = text::clip_middle(job.tally.lock().text.trim(), MAX_REPORT_BYTES).into_owned();
    agent.env().hide_secrets(&mut said);
    match outcome {
        Ok(()) if said.is_empty() => "(The subagent ended with no report.)".into(),
        Ok(()) => said,
        Err(failure) => {
            format!("The subagent did not finish: {failure}. It may have done part of its work.\n{said}").trim().into()
        }
    }
}
