//! From a permission decision to a yes or no, by asking the host where that is needed.

use serde_json::Value;

use super::{Agent, Assignment, Halt, tool_calls::context};
use crate::{
    permission::{Decision, decide},
    protocol::{AgentRequest, Approval, CanUseTool, DenialKind, PermissionDenial, SystemEvent, ToolUse},
    tool::{Tool, ToolError},
};

/// The input that may run.
pub(super) async fn authorize(
    agent: &Agent,
    job: &Assignment,
    tool: &dyn Tool,
    call: &ToolUse,
) -> Result<Value, ToolError> {
    let gate = Gate { agent, job, call };
    let tool_context = context(agent, job);
    let access = tool.access(&call.input, &tool_context)?;
    let (reason, blocked_path) = match decide(&agent.policy(), tool.name(), &access) {
        Decision::Allow => return Ok(call.input.clone()),
        Decision::Deny { reason, kind } => return Err(gate.deny(format!("{} was denied: {reason}.", call.name), kind)),
        Decision::Ask { reason, remedy, .. } if !agent.config.permissions.ask_host => {
            let message = format!(
                "{} was denied: {reason}, and nobody can be asked. The user can allow it with {remedy}.",
                call.name
            );
            return Err(gate.deny(message, DenialKind::NoApprover));
        }
        Decision::Ask { reason, blocked_path, .. } => (reason, blocked_path),
    };
    let mut shown = call.input.clone();
    if let Some(Value::String(path)) = shown.get_mut("file_path") {
        *path = tool_context.absolute(path).to_string_lossy().into_owned();
    }
    let question = CanUseTool {
        tool_name: call.name.clone(),
        input: shown.clone(),
        tool_use_id: call.id.clone(),
        blocked_path: blocked_path.map(|path| path.to_string_lossy().into_owned()),
        decision_reason: reason,
    };
    let input = gate.ask(question).await?.unwrap_or_else(|| shown.clone());
    // The host may have changed the input, and a link may have been moved while it thought.
    let approved = tool.access(&input, &tool_context)?;
    match decide(&agent.policy(), tool.name(), &approved) {
        Decision::Deny { reason, kind: DenialKind::Rule } => {
            Err(gate.deny(format!("{} was denied: {reason}.", call.name), DenialKind::Rule))
        }
        _ if input == shown && approved != access => {
            Err(gate.deny("Not run: the path led elsewhere by the time it was approved.".into(), DenialKind::Error))
        }
        _ => Ok(input),
    }
}

struct Gate<'a> {
    agent: &'a Agent,
    job: &'a Assignment,
    call: &'a ToolUse,
}

impl Gate<'_> {
    /// The host's own input for the call, if it allows it and gives one.
    async fn ask(&self, question: CanUseTool) -> Result<Option<Value>, ToolError> {
        let answer = self.agent.outbox.ask(AgentRequest::CanUseTool(question)).await;
        let unreadable = |error: serde_json::Error| format!("the host's answer was unreadable ({error})");
        match answer.and_then(|answer| serde_json::from_value(answer).map_err(unreadable)) {
            Ok(Approval::Allow { updated_input }) => Ok(updated_input),
            Ok(Approval::Deny { message, interrupt }) => {
                if interrupt == Some(true) {
                    self.job.halt.request(Halt::interrupt());
                }
                let message = message.filter(|message| !message.trim().is_empty());
                Err(self.count_denial(message.unwrap_or("The user denied this call.".into())))
            }
            Err(reason) => Err(self.count_denial(format!("{} was denied: {reason}.", self.call.name))),
        }
    }

    /// A denial that the host did not make itself, so it is told.
    fn deny(&self, message: String, kind: DenialKind) -> ToolError {
        self.agent.outbox.system(SystemEvent::PermissionDenied {
            tool_name: self.call.name.clone(),
            tool_use_id: self.call.id.clone(),
            message: message.clone(),
            decision_reason_type: kind,
        });
        self.count_denial(message)
    }

    fn count_denial(&self, message: String) -> ToolError {
        let ToolUse { id: tool_use_id, name: tool_name, input: tool_input } = self.call.clone();
        self.job.tally.lock().denials.push(PermissionDenial { tool_name, tool_use_id, tool_input });
        message.into()
    }
}
