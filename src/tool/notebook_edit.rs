//! NotebookEdit: change one cell of a Jupyter notebook. Every other byte of the file stays.

use std::{ops::Range, sync::LazyLock};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json, ser::PrettyFormatter, value::RawValue};

use super::{
    Tool, ToolContext, ToolError, ToolOutput, file_change, parse_input, seen::Change, spec_for, text_file::TextFile,
};
use crate::{permission::Access, provider::ToolSpec, support::task::blocking};

const DESCRIPTION: &str = "Replace, insert or delete one cell of a Jupyter notebook that you have read.";

/// Cells have ids from format 4.5 on.
const FIRST_MINOR_WITH_IDS: u32 = 5;

pub(super) struct NotebookEdit;

#[derive(Deserialize, JsonSchema)]
struct Input {
    notebook_path: String,
    #[serde(default)]
    new_source: String,
    /// Its id, or cell-N from 0. An insert goes after it, or else first
    cell_id: Option<String>,
    cell_type: Option<CellType>,
    edit_mode: Option<Mode>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CellType {
    Code,
    Markdown,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Replace,
    Insert,
    Delete,
}

#[derive(Deserialize)]
struct Notebook<'a> {
    #[serde(borrow)]
    cells: &'a RawValue,
    #[serde(default)]
    nbformat_minor: u32,
}

#[async_trait]
impl Tool for NotebookEdit {
    fn name(&self) -> &str {
        "NotebookEdit"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(NotebookEdit.name(), DESCRIPTION));
        &SPEC
    }

    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        context.locate(&parse_input::<Input>(input)?.notebook_path).map(Access::Write)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let is_complete = input["edit_mode"] == "delete" || input["new_source"].is_string();
        let input = parse_input(&input)
            .and_then(|input| is_complete.then_some(input).ok_or("new_source is missing.".into()))?;
        blocking(move || edit(&input, &context)).await
    }
}

fn edit(input: &Input, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    let path = context.locate(&input.notebook_path)?.real;
    let bytes = file_change::current_contents(&path, Change::Part, context)?
        .ok_or_else(|| context.workspace.open_error(&path, &std::io::ErrorKind::NotFound.into()))?;
    let file = TextFile::decode(&bytes);
    let (place, replacement, id) = splice(&file.text, input)?;
    let patch = file_change::save(&path, Some(&bytes), &file, file.with_replaced(&[place], &replacement), context)?;
    let mode = input.edit_mode.unwrap_or_default();
    let verb = match mode {
        Mode::Replace => "Replaced",
        Mode::Insert => "Inserted",
        Mode::Delete => "Deleted",
    };
    let details =
        json!({"filePath": path.to_string_lossy(), "cell_id": id, "edit_mode": mode, "structuredPatch": patch});
    Ok(ToolOutput::text(format!("{verb} the cell {id} in {}.", context.workspace.display(&path)), details))
}

/// What to replace in `text`, with what, and the cell's id.
fn splice(text: &str, input: &Input) -> Result<(Range<usize>, String, String), ToolError> {
    let unreadable = |error: serde_json::Error| ToolError(format!("The file is no notebook: {error}."));
    let notebook: Notebook = serde_json::from_str(text).map_err(unreadable)?;
    let cells: Vec<&RawValue> = serde_json::from_str(notebook.cells.get()).map_err(unreadable)?;
    let place_of = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + raw.get().len()
    };
    let (list, places) = (place_of(notebook.cells), Vec::from_iter(cells.iter().map(|cell| place_of(cell))));
    let wanted = input.cell_id.clone().filter(|id| !id.is_empty());
    let position = wanted.as_deref().map(|id| position_of(id, &cells)).transpose()?;
    let indent =
        places.first().map_or("  ", |first| text[list.start + 1..first.start].rsplit('\n').next().unwrap_or(""));
    match (input.edit_mode.unwrap_or_default(), position.zip(wanted)) {
        (Mode::Insert, _) => {
            let mut cell = Map::from_iter([("cell_type".into(), "code".into()), ("metadata".into(), json!({}))]);
            let id = (notebook.nbformat_minor >= FIRST_MINOR_WITH_IDS)
                .then(|| format!("{:08x}", uuid::Uuid::new_v4().as_fields().0));
            cell.extend(id.clone().map(|id| ("id".into(), id.into())));
            let (cell, id) =
                (written(cell, input, indent), id.unwrap_or(format!("cell-{}", position.map_or(0, |at| at + 1))));
            Ok(match (position, places.first()) {
                (Some(at), _) => (places[at].end..places[at].end, format!(",\n{indent}{cell}"), id),
                (None, Some(first)) => (first.start..first.start, format!("{cell},\n{indent}"), id),
                (None, None) => (list, format!("[\n{indent}{cell}\n ]"), id),
            })
        }
        (_, None) => Err("cell_id is missing.".into()),
        (Mode::Replace, Some((at, id))) => Ok((
            places[at].clone(),
            written(serde_json::from_str(cells[at].get()).map_err(unreadable)?, input, indent),
            id,
        )),
        (Mode::Delete, Some((at, id))) => Ok(match (at, places.get(at + 1)) {
            (_, Some(next)) => (places[at].start..next.start, String::new(), id),
            (0, None) => (list, "[]".into(), id),
            (_, None) => (places[at - 1].end..places[at].end, String::new(), id),
        }),
    }
}

fn position_of(wanted: &str, cells: &[&RawValue]) -> Result<usize, ToolError> {
    #[derive(Deserialize)]
    struct Named {
        id: String,
    }
    let by_id =
        cells.iter().position(|cell| serde_json::from_str::<Named>(cell.get()).is_ok_and(|cell| cell.id == wanted));
    let by_number = || wanted.trim_start_matches("cell-").parse().ok().filter(|at| *at < cells.len());
    by_id.or_else(by_number).ok_or_else(|| format!("None of the {} cells is {wanted:?}.", cells.len()).into())
}

/// The cell with its new source, and without outputs that no longer belong to it, as Jupyter writes it.
fn written(mut cell: Map<String, Value>, input: &Input, indent: &str) -> String {
    cell.extend(input.cell_type.map(|kind| ("cell_type".into(), json!(kind))));
    cell.insert("source".into(), input.new_source.split_inclusive('\n').collect());
    if cell.get("cell_type").is_some_and(|kind| kind == "code") {
        cell.remove("attachments");
        cell.extend([("outputs".into(), json!([])), ("execution_count".into(), Value::Null)]);
    } else {
        cell.retain(|key, _| key != "outputs" && key != "execution_count");
    }
    cell.sort_keys();
    let (mut bytes, step) = (Vec::new(), &indent.as_bytes()[..indent.len() / 2]);
    // A map with string keys always fits a `Vec`.
    let _ = cell.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(step)));
    String::from_utf8_lossy(&bytes).replace('\n', &format!("\n{indent}"))
}
