//! What the hooks of one event come to. The strictest answer counts.

use serde_json::Value;

use crate::{
    protocol::{Approval, HookDecision, HookOutput, HookPermission},
    support::text,
};

const MAX_TEXT_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub struct Verdict {
    /// With its reason. `Deny` is also how an event other than a call is blocked.
    pub permission: Option<(HookPermission, String)>,
    /// Why the turn should end.
    pub stop: Option<String>,
    /// For the model.
    pub context: Vec<String>,
    /// For the user.
    pub notices: Vec<String>,
    pub updated_input: Option<Value>,
    pub updated_output: Option<Value>,
    pub approval: Option<Approval>,
    pub session_title: Option<String>,
}

impl Verdict {
    pub fn blocked(&self) -> Option<&str> {
        self.permission
            .as_ref()
            .filter(|(permission, _)| *permission == HookPermission::Deny)
            .map(|(_, reason)| reason.as_str())
    }

    pub(super) fn add(&mut self, output: HookOutput) {
        let specific = output.hook_specific_output.unwrap_or_default();
        let reason = bounded(specific.permission_decision_reason.or(output.reason)).unwrap_or("no reason given".into());
        let general = output.decision.map(|decision| match decision {
            HookDecision::Approve => HookPermission::Allow,
            HookDecision::Block => HookPermission::Deny,
        });
        specific.permission_decision.max(general).into_iter().for_each(|permission| self.raise(permission, &reason));
        if output.r#continue == Some(false) {
            self.stop = bounded(output.stop_reason).or(Some("a hook ended the turn".into()));
        }
        self.context.extend(bounded(specific.additional_context));
        self.notices.extend(bounded(output.system_message));
        self.updated_input = specific.updated_input.or(self.updated_input.take());
        self.updated_output = specific.updated_tool_output.or(self.updated_output.take());
        self.session_title = specific.session_title.or(self.session_title.take());
        if !matches!(self.approval, Some(Approval::Deny { .. })) {
            self.approval = specific.decision.or(self.approval.take());
        }
    }

    pub(super) fn add_failure(&mut self, reason: String, blocks: bool) {
        let reason = text::clip(&reason, MAX_TEXT_BYTES);
        if blocks { self.raise(HookPermission::Deny, &reason) } else { self.notices.push(reason.into()) }
    }

    fn raise(&mut self, permission: HookPermission, reason: &str) {
        if self.permission.as_ref().is_none_or(|(known, _)| *known < permission) {
            self.permission = Some((permission, reason.into()));
        }
    }
}

fn bounded(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty()).map(|text| text::clip_middle(&text, MAX_TEXT_BYTES).into())
}
