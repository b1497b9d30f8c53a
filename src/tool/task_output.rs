//! TaskOutput: what a background command has printed.

use std::{sync::LazyLock, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for};
use crate::{permission::Access, provider::ToolSpec};

const DEFAULT_WAIT_MS: u64 = 30_000;
const MAX_WAIT_MS: u64 = 600_000;

const DESCRIPTION: &str = "Get a background task's state, and its output since you last asked.";

pub(super) struct TaskOutput;

#[derive(Deserialize, JsonSchema)]
struct Input {
    task_id: String,
    /// Wait for it to end; true by default
    block: Option<bool>,
    /// Milliseconds to wait; 30000 by default
    timeout: Option<u64>,
}

#[async_trait]
impl Tool for TaskOutput {
    fn name(&self) -> &str {
        "TaskOutput"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(TaskOutput.name(), DESCRIPTION));
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn access(&self, _: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Own)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let input: Input = parse_input(&input)?;
        let task = context.workspace.tasks.find(&input.task_id)?;
        let wait =
            if input.block == Some(false) { 0 } else { input.timeout.unwrap_or(DEFAULT_WAIT_MS).min(MAX_WAIT_MS) };
        let ended = tokio::time::timeout(Duration::from_millis(wait), task.ended.cancelled()).await.is_ok();
        Ok(ToolOutput::text(task.report(), json!({"task_id": task.label.id, "running": !ended})))
    }
}
