//! Running a reply's tool calls. Each gets exactly one result, whatever happens to it or to the turn.

use std::{sync::Arc, time::Duration};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::{Agent, Assignment, approval::Gate, caller::TurnCaller, hooks, turn::Turn};
use crate::{
    protocol::{Block, Content, Failure, HookDetails, HookEvent, ToolResult, ToolUse},
    provider::Reply,
    store::Entry,
    support::{json::for_each_string, task::catch_panic, text},
    tool::{Tool, ToolContext, ToolError, ToolOutput},
};

/// How long a call with effects may take to stop.
const STOP_LIMIT: Duration = Duration::from_secs(5);
/// An error may quote its input, which can be of any size.
const MAX_ERROR_BYTES: usize = 64 << 10;

pub(super) struct Call {
    request: ToolUse,
    /// Why it must not run.
    fault: Option<String>,
}

impl From<ToolUse> for Call {
    fn from(request: ToolUse) -> Self {
        Self { request, fault: None }
    }
}

impl Call {
    pub fn all_in(reply: &Reply) -> Vec<Self> {
        let fault = |position| reply.broken_calls.iter().find(|(at, _)| *at == position).map(|(_, why)| why.clone());
        let call = |(position, block): (usize, &Block)| match block {
            Block::ToolUse(request) => Some(Self { request: request.clone(), fault: fault(position) }),
            _ => None,
        };
        reply.content.iter().enumerate().filter_map(call).collect()
    }
}

impl Turn<'_> {
    /// In order, with adjacent read-only calls and subagents side by side. Returns the names of their tools.
    pub(super) async fn run_tools(&mut self, calls: Vec<Call>) -> Result<Vec<String>, Failure> {
        let (agent, job) = (self.agent, self.job);
        job.tally.lock().running_tools = true;
        let user_requests = self.user_requests();
        let round = &Round { agent, job, user_requests };
        let may_overlap = |call: &Call| round.find_tool(call).is_ok_and(|tool| tool.runs_side_by_side());
        for group in calls.chunk_by(|call, next| may_overlap(call) && may_overlap(next)) {
            // A halt is not lost here: each call sees it, and answers that it did not run.
            let _ = self.host_is_ready().await;
            let running: Vec<_> = group.iter().map(|call| async move { (call, round.outcome(call).await) }).collect();
            let mut outcomes = stream::iter(running).buffered(agent.config.limits.max_parallel_tools);
            while let Some((call, outcome)) = outcomes.next().await {
                // The journal then learns what was read in the same write.
                if calls.last().is_some_and(|last| std::ptr::eq(last, call)) {
                    agent.workspace.calls_have_ended();
                }
                self.record([self.result_entry(call, outcome)]).await?;
            }
        }
        let batch = || calls.iter().map(|call| json!(hooks::about_call(&call.request, &call.request.input))).collect();
        agent
            .fire(HookEvent::PostToolBatch, &job.halt, || HookDetails {
                tool_calls: Some(batch()),
                ..HookDetails::default()
            })
            .await?;
        job.halt.check()?;
        job.tally.lock().running_tools = false;
        Ok(calls.into_iter().map(|call| call.request.name).collect())
    }

    /// Answers calls without running them.
    pub(super) async fn decline(&mut self, calls: Vec<Call>, reason: &Failure) -> Result<(), Failure> {
        let entries: Vec<Entry> = calls.iter().map(|call| self.result_entry(call, Err(not_run(reason)))).collect();
        self.record(entries).await
    }

    fn result_entry(&self, call: &Call, outcome: Result<ToolOutput, ToolError>) -> Entry {
        let is_error = outcome.is_err();
        let mut output = outcome.unwrap_or_else(|ToolError(message)| {
            let message = text::clip(&message, MAX_ERROR_BYTES).into_owned();
            ToolOutput::text(message.clone(), message.into())
        });
        let env = self.agent.env();
        output.content.for_each_text(|text| env.hide_secrets(text));
        for_each_string(&mut output.details, &mut |text| env.hide_secrets(text));
        let result = ToolResult { tool_use_id: call.request.id.clone(), content: output.content, is_error };
        Entry::User(self.user_frame(Content::Blocks(vec![Block::ToolResult(result)]), Some(output.details)))
    }
}

/// What the calls of one reply have in common.
pub(super) struct Round<'a> {
    pub agent: &'a Arc<Agent>,
    pub job: &'a Arc<Assignment>,
    /// For the judge of mode `auto`.
    pub user_requests: Vec<String>,
}

impl Round<'_> {
    pub async fn outcome(&self, call: &Call) -> Result<ToolOutput, ToolError> {
        let span = self.job.trace.tool(&call.request, &self.agent.env());
        let outcome = span.around(catch_panic(self.authorize_and_run(call))).await;
        tracing::debug!(tool = call.request.name, id = call.request.id, ok = matches!(outcome, Ok(Ok(_))), "tool call");
        let outcome = outcome.unwrap_or_else(|panic| {
            Err(format!("The tool crashed ({panic}). It may have done part of its work.").into())
        });
        span.end_tool(&outcome, &self.agent.env());
        outcome
    }

    async fn authorize_and_run(&self, call: &Call) -> Result<ToolOutput, ToolError> {
        let halt = &self.job.halt;
        halt.check().map_err(|halt| not_run(&halt))?;
        let tool = self.find_tool(call)?;
        let gate = Gate { round: self, tool: &*tool, call: &call.request };
        let input = self.finish_if_halted(gate.authorize()).await.unwrap_or_else(|halt| Err(not_run(&halt)))?;
        halt.check().map_err(|halt| not_run(&halt))?;
        let is_watched = [HookEvent::PostToolUse, HookEvent::PostToolUseFailure]
            .into_iter()
            .any(|event| self.agent.hooks.has(event));
        let watched_input = is_watched.then(|| input.clone());
        let outcome = self.run(&*tool, input, &call.request).await;
        match watched_input {
            Some(input) => self.after_hooks(&gate, &input, outcome).await,
            None => outcome,
        }
    }

    async fn after_hooks(
        &self,
        gate: &Gate<'_>,
        input: &Value,
        outcome: Result<ToolOutput, ToolError>,
    ) -> Result<ToolOutput, ToolError> {
        let (agent, is_interrupt) = (self.agent, Some(self.job.halt.check().is_err()));
        let event = if outcome.is_ok() { HookEvent::PostToolUse } else { HookEvent::PostToolUseFailure };
        let details = |about| match &outcome {
            Ok(output) => HookDetails { tool_response: Some(output.details.clone()), ..about },
            Err(ToolError(error)) => HookDetails { error: Some(error.clone()), is_interrupt, ..about },
        };
        // The call has run, so its result stands even if a halt withdraws the hooks.
        let verdict = gate.fire(event, input, details).await.unwrap_or_default();
        verdict
            .blocked()
            .into_iter()
            .for_each(|reason| agent.workspace.tell_model(format!("A hook objects to that call: {reason}")));
        let Some(updated) = verdict.updated_output else { return outcome };
        let text = updated.as_str().map_or_else(|| updated.to_string(), Into::into);
        let text = text::clip_middle(&text, MAX_ERROR_BYTES).into_owned();
        outcome.map(|_| ToolOutput::text(text.clone(), text.into()))
    }

    async fn run(&self, tool: &dyn Tool, input: Value, call: &ToolUse) -> Result<ToolOutput, ToolError> {
        let (halt, running) = (&self.job.halt, tool.run(input, self.context(call)));
        if tool.is_read_only() {
            return halt.unless_requested(running).await.unwrap_or_else(|halt| Err(not_run(&halt)));
        }
        self.finish_if_halted(running)
            .await
            .unwrap_or_else(|_| Err("Interrupted. The call may have done part of its work.".into()))
    }

    /// Work that sees a halt itself gets a short time to say how far it came.
    async fn finish_if_halted<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        let mut work = std::pin::pin!(work);
        match self.job.halt.unless_requested(&mut work).await {
            Err(halt) => tokio::time::timeout(STOP_LIMIT, work).await.map_err(|_| halt),
            outcome => outcome,
        }
    }

    fn find_tool(&self, call: &Call) -> Result<Arc<dyn Tool>, ToolError> {
        if let Some(fault) = &call.fault {
            return Err(fault.into());
        }
        let name = if call.request.name == "Task" { "Agent" } else { &call.request.name };
        self.agent.tools().into_iter().find(|tool| tool.name() == name).ok_or_else(|| {
            let names: Vec<String> = self.agent.offered_tools().iter().map(|tool| tool.name().into()).collect();
            format!("There is no tool named {:?}. The tools are: [{}].", call.request.name, names.join(", ")).into()
        })
    }

    pub fn context(&self, call: &ToolUse) -> ToolContext {
        ToolContext {
            workspace: self.agent.workspace.clone(),
            journal: Arc::downgrade(&self.agent.session_journal()),
            caller: Arc::new(TurnCaller {
                agent: self.agent.clone(),
                job: self.job.clone(),
                user_requests: self.user_requests.clone(),
            }),
            call_id: call.id.clone(),
            env: self.agent.env(),
            policy: self.agent.policy(),
            cancel: self.job.halt.token().clone(),
        }
    }
}

pub(super) fn not_run(reason: &Failure) -> ToolError {
    format!("Not run: {reason}.").into()
}
