//! TaskStop: kill a background command.

use std::sync::LazyLock;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for};
use crate::{permission::Access, provider::ToolSpec};

const DESCRIPTION: &str = "Stop a background task, with all that it started.";

pub(super) struct TaskStop;

#[derive(Deserialize, JsonSchema)]
struct Input {
    task_id: String,
}

#[async_trait]
impl Tool for TaskStop {
    fn name(&self) -> &str {
        "TaskStop"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(TaskStop.name(), DESCRIPTION));
        &SPEC
    }

    fn access(&self, _: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Own)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let task = context.workspace.tasks.find(&parse_input::<Input>(&input)?.task_id)?;
        task.stop().await;
        Ok(ToolOutput::text(task.report(), json!({"task_id": task.label.id})))
    }
}
