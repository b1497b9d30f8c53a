//! EnterPlanMode and ExitPlanMode. Entering only narrows what may run; leaving takes a person's yes.

use std::sync::LazyLock;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for};
use crate::{
    permission::{Access, Need},
    protocol::PermissionMode,
    provider::ToolSpec,
};

pub(super) struct EnterPlanMode;
pub(super) struct ExitPlanMode;

#[derive(JsonSchema)]
struct EnterInput {}

#[derive(Deserialize, JsonSchema)]
struct ExitInput {
    /// In Markdown
    #[serde(default)]
    plan: String,
}

#[async_trait]
impl Tool for EnterPlanMode {
    fn name(&self) -> &str {
        "EnterPlanMode"
    }

    fn spec(&self) -> &ToolSpec {
        const DESCRIPTION: &str = "Go read-only until the user approves a plan. For large changes with open choices.";
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| {
            let mut spec = spec_for::<EnterInput>(EnterPlanMode.name(), DESCRIPTION);
            // Strict servers want this even if it is empty.
            spec.input_schema["properties"] = json!({});
            spec
        });
        &SPEC
    }

    fn access(&self, _: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        if context.policy.mode() == PermissionMode::DontAsk {
            return Err("Nobody can be asked to approve a plan in this session.".into());
        }
        Ok(Access::Own)
    }

    async fn run(&self, _: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        context.caller.set_planning(true);
        let text = "Plan mode is on. Investigate, then call ExitPlanMode with your plan.";
        Ok(ToolOutput::text(text.into(), json!({"message": text})))
    }
}

#[async_trait]
impl Tool for ExitPlanMode {
    fn name(&self) -> &str {
        "ExitPlanMode"
    }

    fn spec(&self) -> &ToolSpec {
        const DESCRIPTION: &str = "In plan mode: show the user your finished plan. If they approve, carry it out.";
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<ExitInput>(ExitPlanMode.name(), DESCRIPTION));
        &SPEC
    }

    fn access(&self, input: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        parse_input::<ExitInput>(input).map(|_| Access::Named { subject: "a plan".into(), need: Need::Person })
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let ExitInput { plan } = parse_input(&input)?;
        context.caller.set_planning(false);
        // The user may have edited it.
        Ok(ToolOutput::text(format!("The user approved this plan. Carry it out.\n\n{plan}"), json!({"plan": plan})))
    }
}
