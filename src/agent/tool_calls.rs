//! Running a reply's tool calls. Each gets exactly one result, whatever happens to it or to the turn.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::{Agent, Assignment, approval, turn::Turn};
use crate::{
    config::Environment,
    protocol::{Block, Content, Failure, ToolResult, ToolUse},
    provider::Reply,
    store::Entry,
    support::{task::catch_panic, text},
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
    /// In order, with adjacent read-only calls side by side.
    pub(super) async fn run_tools(&mut self, calls: Vec<Call>) -> Result<(), Failure> {
        let (agent, job) = (self.agent, self.job);
        job.tally.lock().running_tools = true;
        let is_read_only = |call: &Call| find_tool(agent, call).is_ok_and(Tool::is_read_only);
        for group in calls.chunk_by(|call, next| is_read_only(call) && is_read_only(next)) {
            // A halt is not lost here: each call sees it, and answers that it did not run.
            let _ = self.host_is_ready().await;
            let running: Vec<_> =
                group.iter().map(|call| async move { (call, outcome(agent, job, call).await) }).collect();
            let mut outcomes = stream::iter(running).buffered(agent.config.limits.max_parallel_tools);
            while let Some((call, outcome)) = outcomes.next().await {
                self.record([self.result_entry(call, outcome)]).await?;
            }
        }
        job.halt.check()?;
        job.tally.lock().running_tools = false;
        Ok(())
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
        if let Content::Text(text) = &mut output.content {
            env.hide_secrets(text);
        }
        hide_secrets(&mut output.details, &env);
        let result = ToolResult { tool_use_id: call.request.id.clone(), content: output.content, is_error };
        self.user_frame(Content::Blocks(vec![Block::ToolResult(result)]), Some(output.details))
    }
}

async fn outcome(agent: &Agent, job: &Assignment, call: &Call) -> Result<ToolOutput, ToolError> {
    let outcome = catch_panic(authorize_and_run(agent, job, call)).await;
    tracing::debug!(tool = call.request.name, id = call.request.id, ok = matches!(outcome, Ok(Ok(_))), "tool call");
    outcome
        .unwrap_or_else(|panic| Err(format!("The tool crashed ({panic}). It may have done part of its work.").into()))
}

async fn authorize_and_run(agent: &Agent, job: &Assignment, call: &Call) -> Result<ToolOutput, ToolError> {
    job.halt.check().map_err(|halt| not_run(&halt))?;
    let tool = find_tool(agent, call)?;
    let approved = job.halt.unless_requested(approval::authorize(agent, job, tool, &call.request)).await;
    let input = approved.map_err(|halt| not_run(&halt))??;
    let mut running = tool.run(input, context(agent, job));
    match job.halt.unless_requested(&mut running).await {
        Ok(outcome) => outcome,
        Err(halt) if tool.is_read_only() => Err(not_run(&halt)),
        Err(_) => tokio::time::timeout(STOP_LIMIT, running)
            .await
            .unwrap_or_else(|_| Err("Interrupted. The call may have done part of its work.".into())),
    }
}

fn find_tool<'a>(agent: &'a Agent, call: &Call) -> Result<&'a dyn Tool, ToolError> {
    if let Some(fault) = &call.fault {
        return Err(fault.into());
    }
    let found = agent.tools.iter().find(|tool| tool.name() == call.request.name);
    found.map(AsRef::as_ref).ok_or_else(|| {
        let names: Vec<&str> = agent.offered_tools().into_iter().map(Tool::name).collect();
        format!("There is no tool named {:?}. The tools are: [{}].", call.request.name, names.join(", ")).into()
    })
}

pub(super) fn context(agent: &Agent, job: &Assignment) -> ToolContext {
    ToolContext { workspace: agent.workspace.clone(), env: agent.env(), cancel: job.halt.token().clone() }
}

fn not_run(reason: &Failure) -> ToolError {
    format!("Not run: {reason}.").into()
}

fn hide_secrets(value: &mut Value, env: &Environment) {
    match value {
        Value::String(text) => env.hide_secrets(text),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_secrets(item, env)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide_secrets(field, env)),
        _ => {}
    }
}
