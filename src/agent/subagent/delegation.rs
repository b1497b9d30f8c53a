//! A subagent that the model starts, with the Agent tool.

use std::sync::atomic::Ordering;

use serde_json::json;

use super::{Brief, Report, Subagent};
use crate::{
    agent::{caller::TurnCaller, role},
    protocol::{Content, TaskKind},
    tool::{Delegation, ToolError, ToolOutput},
};

pub(in crate::agent) async fn delegate(
    TurnCaller { agent: parent, job: parent_job, user_requests }: &TurnCaller,
    kind: String,
    task: Delegation,
    call_id: String,
) -> Result<ToolOutput, ToolError> {
    let known = parent.library().agents.get(&kind).cloned().ok_or("That agent type is gone.")?;
    let definition = known.definition;
    // Once the input has ended, no later turn could take its report.
    let is_backgrounded = task.run_in_background.or(definition.background) == Some(true)
        && !parent.commons.is_closing.load(Ordering::Relaxed);
    let is_trusted = task.model.is_none() && known.is_trusted;
    let wanted = task.model.as_deref().or(definition.model.as_deref());
    let model = role::model_for(wanted, is_trusted, parent_job.model(), &parent.config).unwrap_or_else(|notice| {
        parent.outbox.warn(notice);
        parent_job.model().into()
    });
    let id = parent.workspace.tasks.new_id(TaskKind::LocalAgent)?;
    let brief = Brief {
        id: id.clone(),
        kind: kind.clone(),
        definition,
        model,
        call_id,
        description: task.description,
        prompt: Content::Text(task.prompt.clone()),
        user_requests: user_requests.clone(),
        is_backgrounded,
        ..Brief::default()
    };
    let subagent = Subagent::start(parent, parent_job, brief).await.map_err(|failure| failure.message)?;
    if is_backgrounded {
        let text = format!("Started task {id}. Its report will reach you when it ends; TaskOutput waits for it.");
        return Ok(ToolOutput::text(text, json!({"status": "async_launched", "agentId": id, "prompt": task.prompt})));
    }
    let report = subagent.finish(parent_job).await;
    let (text, Report { outcome, usage, .. }) = (report.for_model(), report);
    outcome.map_err(|_| text.clone())?;
    let details = json!({
        "status": "completed", "agentId": id, "agentType": kind, "content": [{"type": "text", "text": text}],
        "totalTokens": usage.total_tokens, "totalToolUseCount": usage.tool_uses, "totalDurationMs": usage.duration_ms,
    });
    Ok(ToolOutput::text(text, details))
}
