//! The tool calls that the editor shows as under way, and their ends.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionUpdate, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields,
};
use serde_json::Value;

use super::{cards, editor::Thread};
use crate::protocol::{CanUseTool, ToolResult, ToolUse};

/// Its list is shown as the plan, in place of a call.
const TODO_TOOL: &str = "TodoWrite";

#[derive(Default)]
pub(super) struct Calls {
    /// Those with no result yet, in the order in which they run.
    open: Vec<Open>,
    /// The call that started each running task.
    tasks: HashMap<String, String>,
}

struct Open {
    /// With the id that the editor knows it by.
    call: ToolUse,
    /// The call that started the subagent which made this one.
    parent: Option<String>,
}

impl Calls {
    pub fn begin(&mut self, mut call: ToolUse, parent: Option<String>, thread: &Thread) {
        call.id = unique_id(&call.id, parent.as_ref());
        if call.name != TODO_TOOL {
            let waits = self.shown().any(|open| open.parent == parent);
            let status = if waits { ToolCallStatus::Pending } else { ToolCallStatus::InProgress };
            thread.update(SessionUpdate::ToolCall(cards::of_call(&call, thread).status(status)));
        }
        self.open.push(Open { call, parent });
    }

    pub fn finish(&mut self, result: ToolResult, parent: &Option<String>, details: Option<&Value>, thread: &Thread) {
        let id = unique_id(&result.tool_use_id, parent.as_ref());
        let Some(Open { call, .. }) = self.open.extract_if(.., |open| open.call.id == id).next() else { return };
        if call.name == TODO_TOOL {
            if !result.is_error && parent.is_none() {
                thread.update(SessionUpdate::Plan(plan(&call.input)));
            }
            return;
        }
        let fields = cards::of_result(&call, result, details.unwrap_or_default(), thread);
        thread.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
        if let Some(next) = self.shown().find(|open| open.parent == *parent) {
            set_status(&next.call.id, ToolCallStatus::InProgress, thread);
        }
    }

    /// `None` if the editor has not been shown the call, as with a command inside a skill.
    pub fn shown_id(&self, question: &CanUseTool) -> Option<String> {
        let id = unique_id(&question.tool_use_id, question.agent_id.as_ref().and_then(|task| self.tasks.get(task)));
        self.shown().any(|open| open.call.id == id).then_some(id)
    }

    pub fn task_started(&mut self, task: String, call: String) {
        self.tasks.insert(task, call);
    }

    pub fn task_ended(&mut self, task: &str, thread: &Thread) {
        if let Some(call) = self.tasks.remove(task) {
            self.abandon(Some(call), thread);
        }
    }

    /// After a turn, or the subagent of `parent`: fails the calls that a crash left with no result.
    pub fn abandon(&mut self, parent: Option<String>, thread: &Thread) {
        let left = self.open.extract_if(.., |open| open.parent == parent).filter(|open| open.call.name != TODO_TOOL);
        left.for_each(|open| set_status(&open.call.id, ToolCallStatus::Failed, thread));
    }

    fn shown(&self) -> impl Iterator<Item = &Open> {
        self.open.iter().filter(|open| open.call.name != TODO_TOOL)
    }
}

/// A call's own id is unique only within its conversation, and each subagent has another.
fn unique_id(id: &str, parent: Option<&String>) -> String {
    parent.map_or_else(|| id.into(), |parent| format!("{parent}/{id}"))
}

pub(super) fn set_status(id: &str, status: ToolCallStatus, thread: &Thread) {
    let fields = ToolCallUpdateFields::new().status(status);
    thread.update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.to_owned(), fields)));
}

fn plan(input: &Value) -> Plan {
    let entry = |todo: &Value| {
        let status = serde_json::from_value(todo["status"].clone()).unwrap_or(PlanEntryStatus::Pending);
        Some(PlanEntry::new(todo["content"].as_str()?, PlanEntryPriority::Medium, status))
    };
    Plan::new(input["todos"].as_array().into_iter().flatten().filter_map(entry).collect())
}
