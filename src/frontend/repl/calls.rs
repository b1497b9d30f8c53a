//! A line for each tool call, once it has ended, with a little of what it did.

use std::path::PathBuf;

use serde_json::Value;

use super::{diff, screen::Screen};
use crate::{
    frontend::{
        display,
        print::Verbosity,
        terminal::{BOLD, CYAN, DIM, GREEN, Line, PLAIN, RED},
    },
    protocol::{Block, ToolResult, ToolUse},
};

const OUTPUT_ROWS: usize = 4;
const DIFF_ROWS: usize = 20;
const VERBOSE_ROWS: usize = 200;

pub(super) struct Calls {
    workspace: PathBuf,
    /// Those with no result yet, in the order in which they run.
    open: Vec<Open>,
}

struct Open {
    call: ToolUse,
    /// The call that started the subagent which made this one.
    parent: Option<String>,
    /// The user has seen what it would do, or a line for it.
    is_shown: bool,
}

impl Calls {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, open: Vec::new() }
    }

    /// A subagent's first call is headed by the call that started it.
    pub fn begin(&mut self, call: ToolUse, parent: Option<String>, screen: &mut Screen) {
        let starter = self.open.iter().position(|open| Some(&open.call.id) == parent.as_ref() && !open.is_shown);
        if let Some(starter) = starter.filter(|_| screen.shows(Verbosity::Warnings)) {
            self.open[starter].is_shown = true;
            screen.print([self.line(Line::new(CYAN, "▸ "), &self.open[starter]).clipped(screen.width())]);
        }
        self.open.push(Open { call, parent, is_shown: false });
    }

    pub fn asked_about(&mut self, id: &str) {
        self.open.iter_mut().filter(|open| open.call.id == id).for_each(|open| open.is_shown = true);
    }

    /// The first open call of the innermost agent.
    pub fn running(&self) -> Option<String> {
        let innermost = &self.open.last()?.parent;
        let Open { call, .. } = self.open.iter().find(|open| open.parent == *innermost)?;
        Some(format!("{} {}", call.name, display::subject_in(call, &self.workspace)))
    }

    pub fn finish(&mut self, result: ToolResult, parent: &Option<String>, details: &Value, screen: &mut Screen) {
        let is_meant = |open: &mut Open| open.call.id == result.tool_use_id && open.parent == *parent;
        let open = self.open.extract_if(.., is_meant).next();
        let Some(open) = open.filter(|_| screen.shows(Verbosity::Warnings)) else { return };
        let mark = if result.is_error { Line::new(RED, "✗ ") } else { Line::new(GREEN, "✓ ") };
        let indent = Line::new(PLAIN, if parent.is_some() { "    " } else { "  " });
        let (width, is_verbose) = (screen.width(), screen.shows(Verbosity::Progress));
        let room = width.saturating_sub(indent.width());
        let body = body(&open, result, details, room, is_verbose);
        screen.print([self.line(mark, &open).clipped(width)]);
        screen.print(body.iter().map(|row| indent.clone().then(row)));
    }

    fn line(&self, mark: Line, Open { call, parent, .. }: &Open) -> Line {
        let subject = format!(" {}", display::subject_in(call, &self.workspace));
        let indent = Line::new(PLAIN, if parent.is_some() { "  " } else { "" });
        // Steps run side by side, so their calls are mixed.
        let step = parent
            .as_ref()
            .and_then(|parent| parent.strip_prefix("step_").or((parent == "planner").then_some(parent)))
            .map(|step| format!("{step}: "));
        indent.then(&mark).and(DIM, &step.unwrap_or_default()).and(BOLD, &call.name).and(PLAIN, subject.trim_end())
    }
}

fn body(
    Open { call, is_shown, .. }: &Open,
    result: ToolResult,
    details: &Value,
    width: usize,
    is_verbose: bool,
) -> Vec<Line> {
    let limit = |usual| if is_verbose { VERBOSE_ROWS } else { usual };
    match call.name.as_str() {
        _ if result.is_error => output(result, width, limit(OUTPUT_ROWS)),
        "Edit" | "Write" | "NotebookEdit" if !is_shown => {
            diff::of_patch(&details["structuredPatch"], width, limit(DIFF_ROWS))
        }
        "TodoWrite" => {
            call.input["todos"].as_array().into_iter().flatten().flat_map(|todo| step(todo, width)).collect()
        }
        name if is_verbose || name == "Bash" => output(result, width, limit(OUTPUT_ROWS)),
        _ => Vec::new(),
    }
}

/// The last rows, since that is where commands say how they ended.
fn output(result: ToolResult, width: usize, limit: usize) -> Vec<Line> {
    let text = result.content.into_blocks().iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n");
    let mut rows = Line::paragraph(DIM, text.trim_end(), width);
    if rows.len() > limit + 1 {
        let left_out = rows.len() - limit;
        rows.splice(..left_out, [Line::new(DIM, &format!("… {left_out} lines before"))]);
    }
    rows
}

fn step(todo: &Value, width: usize) -> Vec<Line> {
    let (mark, style) = match todo["status"].as_str() {
        Some("completed") => ("[x] ", DIM),
        Some("in_progress") => ("[>] ", BOLD),
        _ => ("[ ] ", PLAIN),
    };
    Line::new(style, mark).hang(&Line::new(style, todo["content"].as_str().unwrap_or_default()), width)
}
