//! What Edit and Write share: checking that the model has seen a file, and saving its new contents.

use std::{io, path::Path};

use serde_json::{Value, json};
use similar::TextDiff;

use super::{
    ToolContext, ToolError, buffers, checkpoints,
    seen::Change,
    text_file::{DIFF_TIME, MAX_FILE_BYTES, TextFile},
};
use crate::{config::Environment, process::files, support::text};

const MAX_PATCH_BYTES: usize = 64 << 10;

pub(super) fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match files::open_regular(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => text::read_at_most(opened?.0, MAX_FILE_BYTES).map(Some),
    }
}

/// The file's bytes, if they are what the model last saw. `None` if there is no such file.
pub(super) fn current_contents(
    path: &Path,
    change: Change,
    context: &ToolContext,
) -> Result<Option<Vec<u8>>, ToolError> {
    let newest = read_if_present(path).and_then(|saved| buffers::newest(path, saved, context));
    let contents = newest.map_err(|error| context.workspace.open_error(path, &error))?.contents;
    contents.iter().try_for_each(|bytes| context.workspace.seen.check(path, bytes, change))?;
    Ok(contents)
}

/// Replaces `existing`, whose text is `before`, and returns the change as hunks for the host to show.
pub(super) fn save(
    path: &Path,
    existing: Option<&[u8]>,
    before: &TextFile,
    contents: Result<Vec<u8>, String>,
    context: &ToolContext,
) -> Result<Vec<Value>, ToolError> {
    let unchanged = |reason: &dyn std::fmt::Display| format!("{} was not changed: {reason}.", path.display());
    let contents = contents.map_err(|reason| unchanged(&reason))?;
    let after = TextFile::decode(&contents);
    let placeholders = |text: &str| text.matches(Environment::HIDDEN).count();
    if placeholders(&after.text) > placeholders(&before.text) {
        let mut as_shown = before.text.to_string();
        context.env.hide_secrets(&mut as_shown);
        if as_shown != before.text {
            return Err(unchanged(&"a placeholder would replace the credential in it; Edit around that line").into());
        }
    }
    let keep = !context.workspace.checkpointed.lock().contains(path);
    let journal = context.journal.upgrade().ok_or_else(|| unchanged(&"the session has ended"))?;
    let checkpoint = checkpoints::record(&*journal, path, existing, Some(&contents), keep);
    tokio::runtime::Handle::current()
        .block_on(checkpoint)
        .map_err(|failure| unchanged(&format!("no checkpoint could be saved ({failure})")))?;
    context.workspace.checkpointed.lock().insert(path.into());
    buffers::replace(path, existing, &contents, context).map_err(|error| unchanged(&error))?;
    context.workspace.seen.note_written(path, existing, &contents);
    Ok(hunks(&before.text, &after.text))
}

/// As many whole hunks as fit the limit.
fn hunks(before: &str, after: &str) -> Vec<Value> {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    let mut room = MAX_PATCH_BYTES;
    let hunk = |operations: Vec<similar::DiffOp>| {
        let mut lines = Vec::new();
        for change in operations.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let line = format!("{}{}", change.tag(), text::clip(change.value().trim_end_matches('\n'), 2000));
            room = room.checked_sub(line.len() + 4)?;
            lines.push(line);
        }
        let (first, last) = (operations.first()?, operations.last()?);
        let (old, new) = (first.old_range().start..last.old_range().end, first.new_range().start..last.new_range().end);
        Some(json!({
            "oldStart": old.start + 1, "oldLines": old.len(), "newStart": new.start + 1, "newLines": new.len(),
            "lines": lines,
        }))
    };
    diff.grouped_ops(3).into_iter().map_while(hunk).collect()
}
