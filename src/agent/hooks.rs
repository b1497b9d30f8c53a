//! Firing a session's hooks, and the effects that all events share.

use std::time::Duration;

use serde_json::Value;

use super::{Agent, Halt, approval::Gate};
use crate::{
    config::checked_name,
    extension::hooks::{Condition, Stage, Verdict},
    protocol::{ErrorCode, Failure, HookDetails, HookEvent, HookInput, ToolUse},
    store::{Journal, OwnRow},
};

const END_HOOK_LIMIT: Duration = Duration::from_millis(1500);

impl Agent {
    /// What the hooks add for the model reaches it with the next request. A halt withdraws them, and blocks.
    pub async fn fire(
        &self,
        event: HookEvent,
        halt: &Halt,
        details: impl FnOnce() -> HookDetails,
    ) -> Result<Verdict, Failure> {
        self.fire_where(&|_| true, event, halt, details).await
    }

    pub async fn fire_session_end(&self, reason: &'static str) {
        let (halt, details) = (Halt::default(), || HookDetails { reason: Some(reason), ..HookDetails::default() });
        let _ = tokio::time::timeout(END_HOOK_LIMIT, self.fire(HookEvent::SessionEnd, &halt, details)).await;
    }

    async fn fire_where(
        &self,
        meets: &Condition<'_>,
        event: HookEvent,
        halt: &Halt,
        details: impl FnOnce() -> HookDetails,
    ) -> Result<Verdict, Failure> {
        let Some(event) = self.own_form_of(event).filter(|event| self.hooks.has(*event)) else {
            return Ok(Verdict::default());
        };
        let path = |journal: &dyn Journal| journal.path().map(|path| path.to_string_lossy().into()).unwrap_or_default();
        let details = match event {
            HookEvent::SubagentStart => HookDetails::default(),
            HookEvent::SubagentStop => HookDetails { agent_transcript_path: Some(path(&*self.journal())), ..details() },
            _ => details(),
        };
        let input = HookInput {
            hook_event_name: event,
            session_id: self.outbox.session_id(),
            transcript_path: path(&*self.session_journal()),
            cwd: self.config.cwd.to_string_lossy().into(),
            permission_mode: self.policy().mode(),
            agent_id: self.lineage.as_ref().map(|lineage| lineage.id.clone()),
            agent_type: self.lineage.as_ref().map(|lineage| lineage.kind.clone()),
            details,
        };
        let stage = Stage {
            host: self.commons.host.clone(),
            workspace: self.workspace.clone(),
            env: self.env(),
            sends_events: self.config.extensions.sends_hook_events,
        };
        let mut verdict = halt.unless_requested(Box::pin(self.hooks.fire(&input, &stage, meets))).await?;
        if let Some(custom_title) = verdict.session_title.take().and_then(|title| checked_name(&title).ok()).as_deref()
        {
            self.session_journal().append(OwnRow::Name { custom_title, session_id: input.session_id }.encode()).await?;
        }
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

    /// A subagent starts and stops, but it is no session and its task is no user's prompt.
    fn own_form_of(&self, event: HookEvent) -> Option<HookEvent> {
        match event {
            _ if self.lineage.is_none() => Some(event),
            HookEvent::SessionStart => Some(HookEvent::SubagentStart),
            HookEvent::Stop => Some(HookEvent::SubagentStop),
            HookEvent::UserPromptSubmit => None,
            event => Some(event),
        }
    }
}

impl Gate<'_> {
    /// Fires an event about this call with `input`. `details` adds what is particular to the event.
    pub(super) async fn fire(
        &self,
        event: HookEvent,
        input: &Value,
        details: impl FnOnce(HookDetails) -> HookDetails,
    ) -> Result<Verdict, Failure> {
        let agent = self.round.agent;
        let meets = |rule: &str| {
            let access = self.tool.access(input, &self.round.context(self.call));
            access.map_or(true, |access| agent.policy().may_cover(rule, self.tool.name(), &access))
        };
        agent.fire_where(&meets, event, &self.round.job.halt, || details(about_call(self.call, input))).await
    }
}

pub(super) fn about_call(call: &ToolUse, input: &Value) -> HookDetails {
    let (tool_name, tool_use_id) = (Some(call.name.clone()), Some(call.id.clone()));
    HookDetails { tool_name, tool_use_id, tool_input: Some(input.clone()), ..HookDetails::default() }
}
