//! What the editor shows for one tool call: its kind, title, locations, diffs and output.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    ContentBlock, Diff, ImageContent, ToolCall, ToolCallContent, ToolCallLocation, ToolCallStatus,
    ToolCallUpdateFields, ToolKind,
};
use serde_json::Value;

use super::editor::Thread;
use crate::{
    frontend::display,
    protocol::{Block, MediaSource, ToolResult, ToolUse},
    support::text,
};

const MAX_OUTPUT_BYTES: usize = 32 << 10;

/// The input may be anything, since the call has not been checked yet.
pub(super) fn of_call(call: &ToolUse, thread: &Thread) -> ToolCall {
    let ToolUse { id, name, input } = call;
    let field = |key: &str| input[key].as_str().unwrap_or_default();
    let file = thread.path(display::file_of(input));
    let subject = display::subject(call, file.strip_prefix(&thread.folder).unwrap_or(&file));
    let named = format!("{name} {subject}").trim().to_owned();
    let (kind, title, content) = match name.as_str() {
        "Read" => (ToolKind::Read, named, None),
        "Edit" => {
            (ToolKind::Edit, named, Some(Diff::new(&file, field("new_string")).old_text(field("old_string")).into()))
        }
        "Write" => (ToolKind::Edit, named, Some(Diff::new(&file, field("content")).into())),
        "NotebookEdit" => (ToolKind::Edit, named, None),
        "Glob" | "Grep" => (ToolKind::Search, named, None),
        "Bash" => (ToolKind::Execute, subject, Some(code(field("command")))),
        "WebFetch" => (ToolKind::Fetch, named, None),
        "Agent" => (ToolKind::Think, named, None),
        "EnterPlanMode" => (ToolKind::SwitchMode, "Start planning".into(), None),
        "ExitPlanMode" => (ToolKind::SwitchMode, "Carry out this plan".into(), Some(field("plan").into())),
        _ => (ToolKind::Other, named, None),
    };
    let line = input["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
    let has_file = matches!(kind, ToolKind::Read | ToolKind::Edit);
    ToolCall::new(id.clone(), if title.is_empty() { name.clone() } else { title })
        .name(name.clone())
        .kind(kind)
        .content(content.into_iter().collect())
        .locations(has_file.then(|| ToolCallLocation::new(&file).line(line)).into_iter().collect())
        .raw_input(input.clone())
}

/// A field that is left out stays as the call showed it.
pub(super) fn of_result(call: &ToolUse, result: ToolResult, details: &Value, thread: &Thread) -> ToolCallUpdateFields {
    let status = if result.is_error { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
    let fields = ToolCallUpdateFields::new().status(status);
    let is_prose = call.name == "Agent" && !result.is_error;
    match call.name.as_str() {
        "Read" | "ExitPlanMode" | "EnterPlanMode" | "Skill" if !result.is_error => fields,
        "Edit" | "Write" | "NotebookEdit" if !result.is_error => {
            let file = thread.path(display::file_of(&call.input));
            let hunks =
                details["structuredPatch"].as_array().filter(|hunks| !hunks.is_empty() && details["type"] != "create");
            let Some(hunks) = hunks else { return fields };
            let (diffs, locations): (Vec<_>, Vec<_>) = hunks.iter().map(|hunk| change(hunk, &file)).unzip();
            fields.content(diffs).locations(locations)
        }
        _ => fields.content(
            result.content.into_blocks().into_iter().filter_map(|block| output(block, is_prose)).collect::<Vec<_>>(),
        ),
    }
}

/// Editors read text as Markdown, so the fence is longer than any that the text holds.
pub(super) fn code(text: &str) -> ToolCallContent {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n')).into()
}

fn output(block: Block, is_prose: bool) -> Option<ToolCallContent> {
    match block {
        Block::Text { text } => {
            let text = text::clip_middle(&text, MAX_OUTPUT_BYTES);
            Some(if is_prose { text.into() } else { code(&text) })
        }
        Block::Image { source: MediaSource::Base64 { media_type, data } } => {
            Some(ContentBlock::Image(ImageContent::new(data, media_type)).into())
        }
        _ => None,
    }
}

/// A hunk's two sides, and its first changed line.
fn change(hunk: &Value, file: &Path) -> (ToolCallContent, ToolCallLocation) {
    let lines = || hunk["lines"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let side = |mark: char| -> String {
        lines().filter_map(|line| line.strip_prefix([' ', mark])).flat_map(|line| [line, "\n"]).collect()
    };
    let context = lines().take_while(|line| line.starts_with(' ')).count() as u64;
    let line = hunk["newStart"].as_u64().and_then(|start| u32::try_from(start.saturating_add(context)).ok());
    (Diff::new(file, side('+')).old_text(side('-')).into(), ToolCallLocation::new(file).line(line))
}
