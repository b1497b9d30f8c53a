//! What a turn has done so far. The session shares it, so that the result is true even after a panic.

use std::time::Duration;

use serde_json::Value;

use crate::{
    event::{Bill, Spend},
    protocol::{PermissionDenial, PipelineReport, ToolUse},
};

#[derive(Debug, Default)]
pub struct Tally {
    pub bill: Bill,
    /// In the bill, but not yet in the journal.
    pub(super) unrecorded: Vec<Spend>,
    pub usage_incomplete: bool,
    /// A whole reply came with no token counts.
    pub(super) unmetered: bool,
    pub replies: u32,
    pub api_time: Duration,
    pub denials: Vec<PermissionDenial>,
    /// The last text that the model wrote.
    pub text: String,
    pub stop_reason: Option<String>,
    pub(super) stop_explanation: Option<String>,
    pub running_tools: bool,
    /// It cannot succeed without `structured_output`.
    pub owes_output: bool,
    pub structured_output: Option<Value>,
    pub pipeline: Option<PipelineReport>,
    pub deferred: Option<ToolUse>,
    /// It began a new conversation, with a bill of its own.
    pub cleared: bool,
}

/// What a session's agents have spent, together.
#[derive(Debug, Default)]
pub struct Purse {
    /// Since the session opened, for the budget.
    pub(super) spent_usd: f64,
    /// These three are of subagents, and in no result yet.
    pub(super) bill: Bill,
    pub(super) usage_incomplete: bool,
    pub(super) denials: Vec<PermissionDenial>,
}

impl Purse {
    /// Moves what subagents have done into the tally of the next result.
    pub fn settle_into(&mut self, tally: &mut Tally) {
        std::mem::take(&mut self.bill).by_model().for_each(|spend| tally.bill.add(spend));
        tally.usage_incomplete |= std::mem::take(&mut self.usage_incomplete);
        tally.denials.append(&mut self.denials);
    }
}
