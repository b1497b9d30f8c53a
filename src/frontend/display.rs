//! What the front ends that face a person say alike: of calls, approvals, streamed text and stored messages.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    protocol::{
        Block, CanUseTool, Content, Destination, PermissionChange, PermissionMode, PermissionUpdate, StoredMessage,
        StreamEventFrame, ToolUse,
    },
    support::text,
};

pub(super) const QUESTION_TOOL: &str = "AskUserQuestion";
const MAX_SUBJECT_BYTES: usize = 200;

pub(super) fn file_of(input: &Value) -> &Path {
    ["file_path", "notebook_path"].into_iter().find_map(|key| input[key].as_str()).unwrap_or_default().as_ref()
}

/// What a call is about, in a short line. `file` is how to name its file. The input may be anything, since the call
/// has not been checked yet.
pub(super) fn subject(ToolUse { name, input, .. }: &ToolUse, file: &Path) -> String {
    let field = |key: &str| input[key].as_str().unwrap_or_default().into();
    let subject = match name.as_str() {
        "Edit" if input["replace_all"] == true => format!("{} (every match)", file.display()),
        "Read" | "Edit" | "Write" | "NotebookEdit" => file.display().to_string(),
        "Glob" | "Grep" => field("pattern"),
        "Bash" => field("command"),
        "WebFetch" => field("url"),
        "Agent" => field("description"),
        "Skill" => field("skill"),
        _ => String::new(),
    };
    let lines: Vec<&str> = subject.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()).collect();
    text::clip(&lines.join(" ↵ "), MAX_SUBJECT_BYTES).into()
}

/// The same, with its file named from the workspace.
pub(super) fn subject_in(call: &ToolUse, workspace: &Path) -> String {
    let file = file_of(&call.input);
    subject(call, file.strip_prefix(workspace).unwrap_or(file))
}

/// Made from the question, since a hook may have changed the input that the model wrote.
pub(super) fn call_of(question: &CanUseTool) -> ToolUse {
    ToolUse { id: question.tool_use_id.clone(), name: question.tool_name.clone(), input: question.input.clone() }
}

/// The names of the answers to an approval.
pub(super) struct Answers {
    pub once: &'static str,
    /// With the `Approval` that it stands for.
    pub always: Option<(String, Value)>,
    pub never: &'static str,
}

pub(super) fn answers(question: &CanUseTool) -> Answers {
    let (once, never, updates) = match question.tool_name.as_str() {
        "ExitPlanMode" => {
            let change = PermissionChange::SetMode { mode: PermissionMode::AcceptEdits };
            ("Go ahead", "Keep planning", vec![PermissionUpdate { change, destination: Destination::Session }])
        }
        _ => ("Allow once", "Reject", question.permission_suggestions.clone()),
    };
    let always = || (name_of(&updates), json!({"behavior": "allow", "updatedPermissions": updates}));
    Answers { once, always: (!updates.is_empty()).then(always), never }
}

/// Says all that the user would agree to, and for how long.
fn name_of(updates: &[PermissionUpdate]) -> String {
    let scope = |update: &PermissionUpdate| match &update.change {
        PermissionChange::AddRules { rules, .. } => {
            rules.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
        }
        PermissionChange::SetMode { mode: PermissionMode::AcceptEdits } => "edits in the workspace".into(),
        PermissionChange::AddDirectories { directories } => directories.join(", "),
        other => json!(other).to_string(),
    };
    let is_saved = updates.iter().any(|update| update.destination != Destination::Session);
    let scopes: Vec<String> = updates.iter().map(scope).collect();
    format!("Allow {} {}", scopes.join(", "), if is_saved { "from now on" } else { "for this session" })
}

/// The `Approval` for AskUserQuestion. `answers` are by question.
pub(super) fn answered(mut input: Value, answers: serde_json::Map<String, Value>) -> Value {
    if answers.is_empty() {
        return json!({"behavior": "deny", "message": "The user chose not to answer."});
    }
    input["answers"] = answers.into();
    json!({"behavior": "allow", "updatedInput": input})
}

/// What is shown of a stream event. A block's start may hold text already.
#[derive(Default, Deserialize)]
pub(super) struct Piece {
    pub content_block: Option<Words>,
    pub delta: Option<Words>,
}

#[derive(Deserialize)]
pub(super) struct Words {
    pub text: Option<String>,
    pub thinking: Option<String>,
}

impl Piece {
    pub fn of(frame: &StreamEventFrame) -> Self {
        serde_json::from_str(frame.event.get()).unwrap_or_default()
    }
}

pub(super) fn take_blocks(stored: &mut StoredMessage) -> Vec<Block> {
    let content = stored.message.get_mut("content").map(|content| serde_json::from_value::<Content>(content.take()));
    content.and_then(Result::ok).map(Content::into_blocks).unwrap_or_default()
}
