//! Firing a session's hooks, and the effects that all events share.

use super::{Agent, Halt};
use crate::{
    extension::hooks::Verdict,
    protocol::{ErrorCode, Failure, HookDetails, HookEvent, HookInput, ToolUse},
};

impl Agent {
    /// What the hooks add for the model reaches it with the next request. A halt withdraws them, and blocks.
    pub async fn fire(
        &self,
        event: HookEvent,
        halt: &Halt,
        details: impl FnOnce() -> HookDetails,
    ) -> Result<Verdict, Failure> {
        if !self.hooks.has(event) {
            return Ok(Verdict::default());
        }
        let input = HookInput {
            hook_event_name: event,
            session_id: self.outbox.session_id(),
            transcript_path: self.journal().path().map(|path| path.to_string_lossy().into()).unwrap_or_default(),
            cwd: self.config.cwd.to_string_lossy().into(),
            permission_mode: self.policy().mode(),
            details: details(),
        };
        let mut verdict = halt.unless_requested(self.hooks.fire(&input, &*self.outbox)).await?;
        verdict.notices.drain(..).for_each(|notice| self.outbox.warn(notice));
        // The context of a rejected prompt would reach the model with the next one.
        if event != HookEvent::UserPromptSubmit || verdict.blocked().is_none() {
            verdict.context.drain(..).for_each(|context| self.workspace.tell_model(context));
        }
        if let Some(reason) = verdict.stop.take() {
            self.outbox.warn(reason.clone());
            halt.request(Failure::new(ErrorCode::HookStopped, reason));
        }
        Ok(verdict)
    }
}

pub(super) fn about_call(call: &ToolUse, input: &serde_json::Value) -> HookDetails {
    let (tool_name, tool_use_id) = (Some(call.name.clone()), Some(call.id.clone()));
    HookDetails { tool_name, tool_use_id, tool_input: Some(input.clone()), ..HookDetails::default() }
}
