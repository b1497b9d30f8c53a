//! From a permission decision to a yes or no: asking the judge or the host where that is needed, and auditing the end.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Halt,
    tool_calls::{Round, not_run},
};
use crate::{
    event::Asker,
    permission::{Access, Decision, Need, audit, decide, decide_by_either_name, update},
    protocol::{
        AgentRequest, Approval, Behavior, CanUseTool, Decider, ErrorCode, Failure, HookDetails, HookEvent,
        HookPermission, PermissionChange, PermissionDenial, PermissionMode, PermissionUpdate, SystemEvent, ToolUse,
    },
    support::{json::for_each_string, task::blocking, text},
    tool::{Tool, ToolError},
};

/// With these, a result that lists many denials still fits the 1 MiB line that some hosts can read.
const MAX_DENIAL_INPUTS: usize = 50;
const MAX_DENIAL_INPUT_BYTES: usize = 8 << 10;

/// One call on its way to running.
pub(super) struct Gate<'a> {
    pub round: &'a Round<'a>,
    pub tool: &'a dyn Tool,
    pub call: &'a ToolUse,
}

/// What would run.
struct Candidate {
    input: Value,
    access: Access,
}

impl Gate<'_> {
    /// The input that may run.
    pub async fn authorize(&self) -> Result<Value, ToolError> {
        let halt = &self.round.job.halt;
        let guard = self.fire(HookEvent::PreToolUse, &self.call.input, |about| about).await;
        let guard = guard.and_then(|guard| halt.check().map(|()| guard)).map_err(|halt| not_run(&halt))?;
        let mut candidate = self.candidate(guard.updated_input.unwrap_or_else(|| self.call.input.clone()))?;
        let mut decision = self.with_hooks_word(self.decide(&candidate.access).await, guard.permission)?;
        let has_no_effects = matches!(
            candidate.access,
            Access::Own | Access::Named { need: Need::Nothing, .. } | Access::Read(_) | Access::Search(_)
        );
        let is_plain_read = has_no_effects && decision.behavior == Behavior::Allow && decision.by != Decider::Hook;
        if decision.behavior == Behavior::Ask {
            decision = Box::pin(self.resolve(decision, &mut candidate)).await?;
        }
        if !is_plain_read {
            decision = self.audited(decision, &candidate.access).await;
        }
        if decision.behavior == Behavior::Allow { Ok(candidate.input) } else { Err(self.deny(&decision)) }
    }

    /// A hook can deny anything, and allow what would only have asked.
    fn with_hooks_word(
        &self,
        decision: Decision,
        word: Option<(HookPermission, String)>,
    ) -> Result<Decision, ToolError> {
        let Some((permission, reason)) = word.filter(|_| decision.behavior != Behavior::Deny) else {
            return Ok(decision);
        };
        let behavior = match permission {
            HookPermission::Allow => Behavior::Allow,
            HookPermission::Ask => Behavior::Ask,
            HookPermission::Deny => Behavior::Deny,
            HookPermission::Defer => {
                let deferral = Failure::new(ErrorCode::HookStopped, "a hook put this call off");
                self.round.job.tally.lock().deferred.get_or_insert_with(|| self.call.clone());
                self.round.job.halt.request(deferral.clone());
                return Err(not_run(&deferral));
            }
        };
        Ok(Decision {
            needs_person: true,
            ..Decision::new(behavior, Decider::Hook, format!("a hook decided so: {reason}"))
        })
    }

    fn candidate(&self, input: Value) -> Result<Candidate, ToolError> {
        Ok(Candidate { access: self.tool.access(&input, &self.round.context(self.call))?, input })
    }

    async fn decide(&self, access: &Access) -> Decision {
        let (policy, tool) = (self.round.agent.policy(), self.tool.name());
        if let Some(limit) = self.round.agent.role.limit_against(&policy, tool, access) {
            return Decision::new(Behavior::Deny, Decider::Rule, format!("this agent has only {limit}"));
        }
        match (access, self.tool.original_name()) {
            // Only a command's globs and folders can take long.
            (Access::Shell { .. }, _) => {
                let (tool, access) = (tool.to_owned(), access.clone());
                blocking(move || decide(&policy, &tool, &access)).await
            }
            (_, Some(original)) => decide_by_either_name(&policy, [tool, original], access),
            _ => decide(&policy, tool, access),
        }
    }

    async fn resolve(&self, mut question: Decision, candidate: &mut Candidate) -> Result<Decision, ToolError> {
        let agent = self.round.agent;
        if agent.policy().mode() == PermissionMode::Auto && !question.needs_person {
            match self.consult_judge(&candidate.input, &candidate.access, &question.reason).await {
                Ok(()) => return self.confirm(Decider::Judge, None, candidate).await,
                Err(doubt) => question.reason += &format!("; the judge did not allow it: {doubt}"),
            }
        }
        let halt = &self.round.job.halt;
        let about = |about| HookDetails { permission_suggestions: Some(question.suggestions.clone()), ..about };
        let by_hook =
            self.fire(HookEvent::PermissionRequest, &candidate.input, about).await.map_err(|halt| not_run(&halt))?;
        let by_hook = by_hook
            .blocked()
            .map(|reason| Approval::Deny { message: Some(reason.into()), interrupt: None })
            .or(by_hook.approval);
        halt.check().map_err(|halt| not_run(&halt))?;
        if !agent.config.permissions.can_ask() && by_hook.is_none() || agent.policy().mode() == PermissionMode::DontAsk
        {
            let reason = format!("{}, and nobody can be asked", question.reason);
            return Ok(Decision { behavior: Behavior::Deny, by: Decider::NoApprover, reason, ..question });
        }
        let denial = |reason: String| Ok(Decision::new(Behavior::Deny, Decider::Host, reason));
        let answer = match by_hook {
            Some(answer) => Ok(answer),
            None => self.ask_host(question, candidate).await,
        };
        match answer {
            Ok(Approval::Allow { updated_input, updated_permissions }) => {
                self.update_permissions(updated_permissions.unwrap_or_default()).await;
                self.confirm(Decider::Host, updated_input, candidate).await
            }
            Ok(Approval::Deny { message, interrupt }) => {
                if interrupt == Some(true) {
                    self.round.job.halt.request(Halt::interrupt());
                }
                denial(
                    message.filter(|message| !message.trim().is_empty()).unwrap_or("The user denied this call.".into()),
                )
            }
            Err(reason) => denial(format!("{} was denied: {reason}.", self.call.name)),
        }
    }

    async fn ask_host(&self, question: Decision, candidate: &mut Candidate) -> Result<Approval, String> {
        if let Some(Value::String(path)) =
            candidate.input.get_mut("file_path").filter(|_| !matches!(candidate.access, Access::External(_)))
        {
            *path = self.round.context(self.call).absolute(path).to_string_lossy().into_owned();
        }
        let request = CanUseTool {
            agent_id: self.round.agent.lineage.as_ref().map(|lineage| lineage.id.clone()),
            tool_name: self.call.name.clone(),
            input: candidate.input.clone(),
            tool_use_id: self.call.id.clone(),
            blocked_path: question.blocked_path.map(|path| path.to_string_lossy().into_owned()),
            decision_reason: question.reason,
            permission_suggestions: question.suggestions,
        };
        let (agent, halt) = (self.round.agent, &self.round.job.halt);
        let notice = || HookDetails {
            message: Some(format!("{} needs approval", self.call.name)),
            notification_type: Some("permission_prompt"),
            ..HookDetails::default()
        };
        let (answer, _) = tokio::join!(
            halt.unless_requested(self.put_to_approver(request)),
            agent.fire(HookEvent::Notification, halt, notice)
        );
        let answer = answer.map_err(|halt| format!("{halt} before the host answered"))??;
        serde_json::from_value(answer).map_err(|error| format!("the host's answer was unreadable ({error})"))
    }

    async fn put_to_approver(&self, request: CanUseTool) -> Result<Value, String> {
        let agent = self.round.agent;
        let Some(tool) = &agent.config.permissions.prompt_tool else {
            return agent.commons.host.ask(AgentRequest::CanUseTool(request)).await;
        };
        let question =
            json!({"tool_name": request.tool_name, "input": request.input, "tool_use_id": request.tool_use_id});
        let answer = agent.commons.servers.consult(tool, question).await?;
        crate::support::json::parse(&answer).map_err(|error| format!("the answer of {tool} is no JSON ({error})"))
    }

    /// After a yes. The input may have been changed, and a link or the rules too while the answer was awaited.
    async fn confirm(
        &self,
        by: Decider,
        input: Option<Value>,
        candidate: &mut Candidate,
    ) -> Result<Decision, ToolError> {
        let now = self.candidate(input.unwrap_or_else(|| candidate.input.clone()))?;
        let has_moved = now.input == candidate.input && now.access != candidate.access;
        *candidate = now;
        Ok(match self.decide(&candidate.access).await {
            denial if denial.behavior == Behavior::Deny => denial,
            _ if has_moved => {
                Decision::new(Behavior::Deny, Decider::Error, "its path led elsewhere by the time of the approval")
            }
            _ => Decision::new(Behavior::Allow, by, "it was approved"),
        })
    }

    async fn update_permissions(&self, updates: Vec<PermissionUpdate>) {
        let agent = self.round.agent;
        for change in updates {
            let applied = update::apply(Arc::make_mut(&mut agent.commons.policy.lock()), &change);
            if let Err(failure) = applied {
                agent.outbox.warn(format!("a permission update was refused: {failure}"));
                continue;
            }
            if let PermissionChange::SetMode { mode } = change.change {
                agent.commons.host.system(SystemEvent::mode_changed(mode));
            }
            let policy = agent.policy();
            if let Err(error) = blocking(move || update::save(&policy, &change)).await {
                agent.outbox.warn(format!("a permission update applies now, but could not be saved: {error}"));
            }
        }
    }

    /// A decision that cannot be recorded does not allow.
    async fn audited(&self, decision: Decision, access: &Access) -> Decision {
        let agent = self.round.agent;
        let record = audit::Record::new(agent.outbox.session_id(), self.call, access, &decision, &agent.env());
        let home = agent.config.home.clone();
        match blocking(move || record.append(&home)).await {
            Err(error) if decision.behavior == Behavior::Allow => {
                let reason = format!("the audit log in {} cannot be written ({error})", agent.config.home.display());
                Decision::new(Behavior::Deny, Decider::Error, reason)
            }
            _ => decision,
        }
    }

    fn deny(&self, decision: &Decision) -> ToolError {
        let ToolUse { id: tool_use_id, name: tool_name, input: tool_input } = self.call.clone();
        let message = match decision.by {
            Decider::Host => decision.reason.clone(),
            _ if decision.by == Decider::NoApprover || !decision.suggestions.is_empty() => {
                format!(
                    "{tool_name} was denied: {}. The user can allow it with {}.",
                    decision.reason,
                    decision.remedy()
                )
            }
            _ => format!("{tool_name} was denied: {}.", decision.reason.trim_end_matches('.')),
        };
        if decision.by != Decider::Host {
            let (tool_name, tool_use_id, message) = (tool_name.clone(), tool_use_id.clone(), message.clone());
            let event =
                SystemEvent::PermissionDenied { tool_name, tool_use_id, message, decision_reason_type: decision.by };
            self.round.agent.outbox.system(event);
        }
        let denials = &mut self.round.job.tally.lock().denials;
        let tool_input = if denials.len() < MAX_DENIAL_INPUTS { abridged(tool_input) } else { json!({}) };
        denials.push(PermissionDenial { tool_name, tool_use_id, tool_input });
        message.into()
    }
}

fn abridged(mut input: Value) -> Value {
    for_each_string(&mut input, &mut |string| *string = text::clip(string, MAX_DENIAL_INPUT_BYTES / 4).into());
    if input.to_string().len() > MAX_DENIAL_INPUT_BYTES { json!({}) } else { input }
}
