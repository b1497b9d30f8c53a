//! FailStep: how a step says that the steps after it must not run.

use std::sync::LazyLock;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    agent::Halt,
    permission::Access,
    protocol::{ErrorCode, Failure},
    provider::ToolSpec,
    tool::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for},
};

const DESCRIPTION: &str = "End this step as failed, so that the steps that need it do not run. Call it if the step \
    cannot be done, or if what it checks does not hold.";

/// With the halt of the step's turn.
pub struct FailStep(pub Halt);

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// For the user
    reason: String,
}

impl FailStep {
    pub const NAME: &str = "FailStep";
}

#[async_trait]
impl Tool for FailStep {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(FailStep::NAME, DESCRIPTION));
        &SPEC
    }

    fn access(&self, _: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Own)
    }

    async fn run(&self, input: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        // The step fails even if the reason cannot be read.
        let reason = parse_input(&input).map_or_else(|_| input.to_string(), |input: Input| input.reason);
        self.0.request(Failure::new(ErrorCode::StepFailed, reason));
        Ok(ToolOutput::text("The step has failed.".into(), json!({})))
    }
}
