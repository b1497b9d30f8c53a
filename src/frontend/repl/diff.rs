//! Changes to a file, as coloured rows with line numbers.

use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;

use crate::frontend::terminal::{DIM, GREEN, Line, PLAIN, RED, YELLOW};

const CONTEXT_LINES: usize = 3;
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// The numbers of its first line before and after, and its lines, each with ` `, `-` or `+` in front.
type Hunk = (u64, u64, Vec<String>);

/// A change that has not been made yet. Unlike in a tool's patch, no line is cut.
pub(super) fn between(before: &str, after: &str, width: usize, limit: usize) -> Vec<Line> {
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_lines(before, after);
    let hunk = |operations: Vec<similar::DiffOp>| {
        let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
        let lines = changes.map(|change| format!("{}{}", change.tag(), change.value().trim_end_matches('\n')));
        let first = operations.first()?;
        Some((first.old_range().start as u64 + 1, first.new_range().start as u64 + 1, lines.collect()))
    };
    rows(diff.grouped_ops(CONTEXT_LINES).into_iter().filter_map(hunk).collect(), width, limit)
}

/// A tool's `structuredPatch`.
pub(super) fn of_patch(patch: &Value, width: usize, limit: usize) -> Vec<Line> {
    let hunk = |hunk: &Value| {
        let lines = hunk["lines"].as_array()?.iter().filter_map(|line| Some(line.as_str()?.into()));
        Some((hunk["oldStart"].as_u64()?, hunk["newStart"].as_u64()?, lines.collect()))
    };
    rows(patch.as_array().into_iter().flatten().filter_map(hunk).collect(), width, limit)
}

/// At most `limit` lines, and a count of the rest.
fn rows(hunks: Vec<Hunk>, width: usize, limit: usize) -> Vec<Line> {
    let last_number = hunks.iter().map(|(old, new, lines)| old.max(new) + lines.len() as u64).max().unwrap_or(0);
    let (digits, total) = (last_number.to_string().len(), hunks.iter().map(|(.., lines)| lines.len()).sum::<usize>());
    let (mut rows, mut room) = (Vec::new(), limit);
    for (mut old, mut new, lines) in hunks {
        rows.extend((room > 0 && !rows.is_empty()).then(|| Line::new(DIM, &format!("{:>digits$}", "⋮"))));
        for (mark, text) in lines.iter().take(room).filter_map(|line| line.split_at_checked(1)) {
            let (style, number) = match mark {
                "-" => (RED, old),
                "+" => (GREEN, new),
                _ => (PLAIN, new),
            };
            (old, new, room) = (old + u64::from(mark != "+"), new + u64::from(mark != "-"), room - 1);
            let mut number = number.to_string();
            for piece in Line::new(style, text).split(width.saturating_sub(digits + 3)) {
                let gutter = Line::new(DIM, &format!("{:>digits$} ", std::mem::take(&mut number)));
                rows.push(gutter.and(style, mark).and(style, " ").then(&piece));
            }
        }
    }
    rows.extend((total > limit).then(|| Line::new(YELLOW, &format!("… {} more lines are not shown", total - limit))));
    rows
}
