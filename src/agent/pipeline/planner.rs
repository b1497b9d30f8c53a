//! Having the model write a plan.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::check_plan;
use crate::{
    agent::{
        subagent::{Brief, Subagent},
        turn::Turn,
    },
    permission::Policy,
    protocol::{AgentDefinition, Block, Content, ErrorCode, Failure, PermissionMode, PipelinePlan},
    support::text,
    tool::{StructuredOutput, spec_for},
};

const MAX_EARLIER_BYTES: usize = 32 << 10;

impl Turn<'_> {
    pub(super) async fn write_plan(&self) -> Result<PipelinePlan, Failure> {
        let invalid = |why: String| Failure::new(ErrorCode::InvalidOutput, why);
        let (policy, schema) = (self.agent.policy(), spec_for::<PipelinePlan>("", "").input_schema);
        let output = StructuredOutput::new(&schema).map_err(invalid)?;
        let output = output.with_check(move |value| read(value, &policy).map(drop));
        let definition = AgentDefinition {
            tools: Some(["Read", "Glob", "Grep", "Bash"].map(Into::into).into()),
            permission_mode: Some(PermissionMode::Plan),
            ..AgentDefinition::default()
        };
        let brief = Brief {
            id: self.new_task_id()?,
            kind: "planner".into(),
            call_id: "planner".into(),
            description: "planning".into(),
            model: self.job.model().into(),
            prompt: Content::Blocks(
                self.context_from_hooks().chain(self.earlier_talk()).chain(self.requests.clone()).collect(),
            ),
            output: Some(Arc::new(output)),
            ..self.brief_for(definition, include_str!("planner_prompt.md"))
        };
        let report = Subagent::start(self.agent, self.job, brief).await?.finish(self.job).await;
        self.job.tally.lock().replies += report.replies;
        report.outcome?;
        read(&report.output.unwrap_or_default(), &self.agent.policy()).map_err(invalid)
    }

    /// The task may refer to it.
    fn earlier_talk(&self) -> Option<Block> {
        let (_, earlier) = self.conversation.history.messages().split_last()?;
        let said = earlier.iter().flat_map(|message| {
            message.content.iter().filter_map(Block::as_text).map(|text| format!("{:?}: {text}\n", message.role))
        });
        let said: String = said.collect();
        let framed = format!("The conversation so far:\n{}\nThe task:", text::clip_middle(&said, MAX_EARLIER_BYTES));
        (!said.is_empty()).then(|| Block::text(framed))
    }
}

/// Only the user chooses models, as that can send the repository to another provider.
fn read(value: &Value, policy: &Policy) -> Result<PipelinePlan, String> {
    let mut plan = PipelinePlan::deserialize(value).map_err(|error| error.to_string())?;
    plan.steps.iter_mut().for_each(|step| step.model = None);
    check_plan(&plan, policy).map(|()| plan)
}
