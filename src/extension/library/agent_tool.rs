//! Agent: hand a task to a subagent.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use serde_json::Value;

use super::{DEFAULT_AGENT, Library, listing};
use crate::{
    permission::{Access, Need},
    provider::ToolSpec,
    tool::{Delegation, Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for},
};

const DESCRIPTION: &str = "Give a task to a subagent, which sees only your prompt and returns one report. Use it for \
    wide searches and for independent parts; calls in one reply run at once. The types:";

pub(super) struct AgentTool {
    library: Arc<Library>,
    spec: OnceLock<ToolSpec>,
}

impl AgentTool {
    pub fn new(library: Arc<Library>) -> Self {
        Self { library, spec: OnceLock::new() }
    }

    /// With the type by its full name, which is what rules see.
    fn read(&self, input: &Value) -> Result<(String, Delegation), ToolError> {
        let task: Delegation = parse_input(input)?;
        let wanted = task.subagent_type.as_deref().filter(|name| !name.is_empty()).unwrap_or(DEFAULT_AGENT);
        let (name, _) = Library::find(&self.library.agents, wanted).ok_or_else(|| {
            let names: Vec<&str> = self.library.agents.keys().map(String::as_str).collect();
            format!("There is no agent type {wanted:?}. The types are: [{}].", names.join(", "))
        })?;
        if task.prompt.trim().is_empty() { Err("The prompt is empty.".into()) } else { Ok((name.into(), task)) }
    }
}

#[async_trait]
impl Tool for AgentTool {
    fn name(&self) -> &str {
        "Agent"
    }

    fn spec(&self) -> &ToolSpec {
        self.spec.get_or_init(|| {
            let kinds = self.library.agents.iter().map(|(name, kind)| (name, &kind.definition.description));
            spec_for::<Delegation>(self.name(), &format!("{DESCRIPTION}{}", listing(kinds.collect())))
        })
    }

    fn runs_side_by_side(&self) -> bool {
        true
    }

    /// Each of the subagent's own calls is judged as its parent's would be.
    fn access(&self, input: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Named { subject: self.read(input)?.0, need: Need::Nothing })
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let (kind, task) = self.read(&input)?;
        context.caller.delegate(kind, task, context.call_id).await
    }
}
