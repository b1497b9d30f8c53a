//! Write: create a file, or replace all of its text.

use std::sync::LazyLock;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Tool, ToolContext, ToolError, ToolOutput, file_change, parse_input, seen::Change, spec_for, text_file::TextFile,
};
use crate::{permission::Access, provider::ToolSpec, support::task::blocking};

const DESCRIPTION: &str = "Create a file, with any missing folders, or replace the whole of one that you have read. \
    For a partial change use Edit.";

pub(super) struct Write;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// Absolute, or relative to the workspace
    file_path: String,
    content: String,
}

#[async_trait]
impl Tool for Write {
    fn name(&self) -> &str {
        "Write"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(Write.name(), DESCRIPTION));
        &SPEC
    }

    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        context.locate(&parse_input::<Input>(input)?.file_path).map(Access::Write)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let input = parse_input(&input)?;
        blocking(move || write(&input, &context)).await
    }
}

fn write(input: &Input, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    if input.file_path.ends_with('/') {
        return Err("file_path names a folder. Give the path of a file; its folders are made as needed.".into());
    }
    let path = context.locate(&input.file_path)?.real;
    let existing = file_change::current_contents(&path, Change::Whole, context)?;
    let file = TextFile::decode(existing.as_deref().unwrap_or_default());
    // The model sees `\n` everywhere, so only a `\r\n` of its own says anything about line endings.
    let contents = if input.content.contains("\r\n") || file.text.is_empty() {
        file.with_text(&input.content)
    } else {
        file.with_replaced(std::slice::from_ref(&(0..file.text.len())), &input.content)
    };
    if contents.as_ref().ok() == existing.as_ref() && existing.is_some() {
        let text = "Nothing changed: the file has this text already. Line endings and encoding are kept; a command can convert them.";
        return Ok(ToolOutput::text(
            text.into(),
            json!({"type": "update", "filePath": path.to_string_lossy(), "structuredPatch": []}),
        ));
    }
    let patch = file_change::save(&path, existing.as_deref(), &file, contents, context)?;
    let (kind, verb) = if existing.is_some() { ("update", "Replaced") } else { ("create", "Created") };
    let details = json!({"type": kind, "filePath": path.to_string_lossy(), "structuredPatch": patch});
    Ok(ToolOutput::text(format!("{verb} {}.", context.workspace.display(&path)), details))
}
