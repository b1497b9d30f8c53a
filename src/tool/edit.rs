//! Edit: replace exact text in a file.

use std::{ops::Range, sync::LazyLock};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Tool, ToolContext, ToolError, ToolOutput, file_change, parse_input, seen::Change, spec_for, text_file::TextFile,
};
use crate::{
    permission::Access,
    provider::ToolSpec,
    support::{task::blocking, text},
};

/// `replace_all` could otherwise multiply a small input into any size.
const MAX_ADDED_BYTES: usize = 64 << 20;

const DESCRIPTION: &str = "Replace text in a file that you have read. old_string must match exactly, with its \
    indentation and without line numbers, and only once unless replace_all is set. Line endings and encoding are kept.";

pub(super) struct Edit;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// Absolute, or relative to the workspace
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

#[async_trait]
impl Tool for Edit {
    fn name(&self) -> &str {
        "Edit"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(Edit.name(), DESCRIPTION));
        &SPEC
    }

    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        context.locate(&parse_input::<Input>(input)?.file_path).map(Access::Write)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let input = parse_input(&input)?;
        blocking(move || edit(&input, &context)).await
    }
}

fn edit(input: &Input, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    let path = context.locate(&input.file_path)?.real;
    let [old, new] = [&input.old_string, &input.new_string].map(|text| text.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("old_string is empty. To create or fill a file, use Write.".into());
    }
    if old == new {
        return Err(
            "old_string and new_string are the same, apart from line endings, which only a command can convert.".into(),
        );
    }
    let bytes = file_change::current_contents(&path, Change::Part, context)?
        .ok_or_else(|| context.workspace.open_error(&path, &std::io::ErrorKind::NotFound.into()))?;
    let file = TextFile::decode(&bytes);
    let places = find(&file.text, &old, input.replace_all.unwrap_or(false))?;
    if places.len().saturating_mul(new.len()) > MAX_ADDED_BYTES {
        return Err(format!("That would add over {} to the file.", text::size(MAX_ADDED_BYTES)).into());
    }
    let patch = file_change::save(&path, Some(&bytes), &file, file.with_replaced(&places, &new), context)?;
    let summary = match places.as_slice() {
        [place] => format!("at line {}", line_number(&file.text, place.start)),
        all => format!("in {} places", all.len()),
    };
    let details = json!({"filePath": path.to_string_lossy(), "structuredPatch": patch});
    Ok(ToolOutput::text(format!("Edited {} {summary}.", context.workspace.display(&path)), details))
}

fn find(text: &str, old: &str, all: bool) -> Result<Vec<Range<usize>>, ToolError> {
    let mut starts: Vec<usize> = text.match_indices(old).map(|(start, _)| start).collect();
    if let ([only], false) = (starts.as_slice(), all) {
        // A second match that overlaps the first makes the place just as unclear.
        let next = text.ceil_char_boundary(only + 1);
        starts.extend(text[next..].find(old).map(|found| next + found));
    }
    match starts.len() {
        0 => Err(explain_miss(text, old).into()),
        count if count > 1 && !all => {
            let lines: Vec<_> = starts.iter().take(5).map(|start| line_number(text, *start).to_string()).collect();
            let advice = "Add nearby lines to make it unique, or set replace_all.";
            Err(format!("old_string matches {count} times, first at lines {}. {advice}", lines.join(", ")).into())
        }
        _ => Ok(starts.into_iter().map(|start| start..start + old.len()).collect()),
    }
}

fn explain_miss(text: &str, old: &str) -> String {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let wanted = squeeze(old);
    let Some(found) = squeeze(text).find(&wanted).filter(|_| !wanted.is_empty()) else {
        return "old_string is not in the file. Read the file again and copy the text exactly, without line numbers."
            .into();
    };
    let mut seen = 0;
    let before = text.lines().take_while(|line| {
        seen += squeeze(line).len();
        seen <= found
    });
    let skipped = before.count();
    let actual: Vec<&str> = text.lines().skip(skipped).take(old.trim().lines().count()).collect();
    format!(
        "old_string matches at line {} only if whitespace is ignored: tabs, spaces or line breaks differ. \
         The file has {:?}. Copy that exactly.",
        skipped + 1,
        text::clip(&actual.join("\n"), 2000)
    )
}

fn line_number(text: &str, at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1
}
