//! Pipelines: a graph of steps, and how a run of it stands.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a plan, which has `steps`")]
pub struct PipelinePlan {
    pub description: Option<String>,
    pub steps: Vec<PlanStep>,
}

#[skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanStep {
    /// Letters, digits, `-` and `_`.
    pub id: String,
    pub prompt: String,
    /// The steps that must complete first. It is given their outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// By default, all. Steps that have only read-only tools run side by side.
    pub tools: Option<Vec<String>>,
    /// By default, the session's.
    pub model: Option<String>,
    /// A JSON Schema that its output must fit.
    pub output_schema: Option<Value>,
    /// Stop before this step, until the user says yes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirm: bool,
}

/// The `event` of a `stream_event` frame that does not come from a model.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OwnStreamEvent {
    PipelineEvent(PipelineEvent),
}

/// It is in the journal before it is sent.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum PipelineEvent {
    Planned {
        plan: PipelinePlan,
        needs_approval: bool,
    },
    /// The user said yes: to this step, or with none to the plan.
    Confirmed {
        step: Option<String>,
    },
    /// The steps that did not complete get another try.
    Resumed,
    /// Its frames have `step_<step>` as their `parent_tool_use_id`.
    StepStarted {
        step: String,
        task_id: String,
    },
    StepEnded(StepReport),
    Stopped(PipelineStop),
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct StepReport {
    pub step: String,
    pub status: StepStatus,
    /// Its report, or the value that fits its `output_schema`.
    pub output: Option<Value>,
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Pending,
    Completed,
    Failed,
    Skipped,
    Canceled,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PipelineStop {
    pub status: PipelineStatus,
    /// With `input_required`: what the next prompt answers.
    pub waiting_for: Option<PipelineWait>,
    /// The step that needs confirmation.
    pub step: Option<String>,
    /// A later prompt can take the run up again.
    pub resumable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PipelineStatus {
    Completed,
    Failed,
    InputRequired,
    Canceled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PipelineWait {
    /// `yes`, `no`, or an edited plan.
    Plan,
    /// `yes` or `no`.
    Confirmation,
    /// `continue` or `no`, after a crash.
    Resume,
}

#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PipelineReport {
    #[serde(flatten)]
    pub stop: PipelineStop,
    /// Absent if the planner wrote none.
    pub plan: Option<PipelinePlan>,
    /// In the plan's order. An output over its share of 256 KiB is only in its `step_ended` event.
    pub steps: Vec<StepReport>,
}
