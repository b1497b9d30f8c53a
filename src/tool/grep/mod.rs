//! Grep: search file contents with ripgrep's engine.

mod findings;

use std::sync::{
    LazyLock,
    atomic::{AtomicBool, Ordering},
};

use async_trait::async_trait;
use findings::{FileSink, Findings, Style};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, SearcherBuilder};
use ignore::types::{Types, TypesBuilder};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for,
    walk::{PathFilter, Walk},
};
use crate::{
    permission::{Access, path::Target},
    provider::ToolSpec,
    support::task::blocking,
};

const DEFAULT_LINES: usize = 250;
/// Bounds `offset` plus `head_limit`, and with that the memory of a search.
const MAX_LINES: usize = 20_000;
const MAX_CONTEXT_LINES: usize = 1000;
/// A longer line, or with `multiline` a larger file, counts as unreadable.
const MAX_BUFFER_BYTES: usize = 64 << 20;

const DESCRIPTION: &str = "Search file contents with a regular expression (ripgrep syntax). Skips binary files and \
    those that git ignores. Lists the matching files, unless output_mode says otherwise.";

pub(super) struct Grep;

#[derive(Deserialize, JsonSchema)]
struct Input {
    pattern: String,
    /// File or folder; the workspace by default
    path: Option<String>,
    /// Only files that match, such as *.{ts,tsx}
    glob: Option<String>,
    /// Only files of a ripgrep type, such as py
    #[serde(rename = "type")]
    file_type: Option<String>,
    #[schemars(with = "Mode", default)]
    output_mode: Option<Mode>,
    /// Ignore case
    #[serde(rename = "-i")]
    ignore_case: Option<bool>,
    /// Line numbers; on by default
    #[serde(rename = "-n")]
    line_numbers: Option<bool>,
    /// Only the matching part
    #[serde(rename = "-o")]
    only_matching: Option<bool>,
    /// Lines after a match
    #[serde(rename = "-A")]
    after: Option<usize>,
    /// Lines before a match
    #[serde(rename = "-B")]
    before: Option<usize>,
    /// Lines around a match
    #[serde(rename = "-C")]
    around: Option<usize>,
    #[schemars(skip)]
    context: Option<usize>,
    /// Lines to show; 250 by default
    head_limit: Option<usize>,
    /// Lines to skip first
    offset: Option<usize>,
    /// Let a match span lines
    multiline: Option<bool>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Content,
    #[default]
    FilesWithMatches,
    Count,
}

#[async_trait]
impl Tool for Grep {
    fn name(&self) -> &str {
        "Grep"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(Grep.name(), DESCRIPTION));
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        parse_input::<Input>(input)?.root(context).map(Access::Search)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let input = parse_input(&input)?;
        blocking(move || grep(&input, &context)).await
    }
}

fn grep(input: &Input, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    let (root, matcher, offset) = (input.root(context)?, input.matcher()?, input.offset.unwrap_or(0));
    if offset >= MAX_LINES {
        return Err(format!("offset must be below {MAX_LINES}. Narrow the search instead.").into());
    }
    let limit = input.head_limit.map_or(DEFAULT_LINES, |limit| if limit == 0 { MAX_LINES } else { limit });
    let style = Style {
        mode: input.output_mode.unwrap_or_default(),
        only_matching: input.only_matching.unwrap_or(false).then_some(&matcher),
        wanted: offset.saturating_add(limit).min(MAX_LINES),
    };
    let filter = PathFilter::new(input.glob.iter().flat_map(|globs| split_globs(globs)))?;
    let walk = Walk { root: &root.real, filter, loose_globs: true, types: input.types()?, context };
    let findings = Mutex::new(Findings::default());
    let searched_any = &AtomicBool::new(false);
    let mut notes = walk.run(|| {
        let (mut searcher, matcher, findings, style) =
            (input.searcher(style.mode).build(), &matcher, &findings, &style);
        move |entry: &ignore::DirEntry| {
            // A link may lead out of the workspace, and a pipe would block.
            if !entry.file_type().is_some_and(|kind| kind.is_file()) {
                return true;
            }
            searched_any.store(true, Ordering::Relaxed);
            // A file that was asked for by name is searched even if it holds a NUL.
            searcher.set_binary_detection(if entry.depth() == 0 {
                BinaryDetection::convert(0)
            } else {
                BinaryDetection::quit(0)
            });
            let mut sink = FileSink::new(entry.path(), style, &context.workspace, findings);
            let readable = searcher.search_path(matcher, entry.path(), &mut sink).is_ok();
            sink.finish();
            readable
        }
    })?;
    if !searched_any.load(Ordering::Relaxed) {
        notes.push_str("\n[No file was searched: check path, glob and type.]");
    }
    let findings = findings.into_inner();
    let details = json!({"mode": style.mode, "numFiles": findings.file_count});
    Ok(ToolOutput::text(findings.render(offset, style.wanted) + &notes, details))
}

/// At spaces, and at commas unless those belong to braces.
fn split_globs(globs: &str) -> impl Iterator<Item = &str> {
    let at_commas = |glob| str::split(glob, move |c| c == ',' && !str::contains(glob, '{'));
    globs.split_whitespace().flat_map(at_commas).filter(|glob| !glob.is_empty())
}

impl Input {
    fn root(&self, context: &ToolContext) -> Result<Target, ToolError> {
        context.locate(self.path.as_deref().unwrap_or_default())
    }

    fn matcher(&self) -> Result<RegexMatcher, ToolError> {
        let multiline = self.multiline.unwrap_or(false);
        RegexMatcherBuilder::new()
            .case_insensitive(self.ignore_case.unwrap_or(false))
            .multi_line(true)
            .crlf(true)
            .dot_matches_new_line(multiline)
            .line_terminator((!multiline).then_some(b'\n'))
            .build(&self.pattern)
            .map_err(|error| {
                let advice = "Escape ( [ { with a backslash to match them; to match across lines, set multiline.";
                format!("Invalid pattern: {error}\n{advice}").into()
            })
    }

    fn searcher(&self, mode: Mode) -> SearcherBuilder {
        let content = mode == Mode::Content;
        let around = self.around.or(self.context);
        let lines = |side: Option<usize>| side.or(around).filter(|_| content).unwrap_or(0).min(MAX_CONTEXT_LINES);
        let mut builder = SearcherBuilder::new();
        builder
            .heap_limit(Some(MAX_BUFFER_BYTES))
            .multi_line(self.multiline.unwrap_or(false))
            .line_number(content && self.line_numbers.unwrap_or(true))
            .before_context(lines(self.before))
            .after_context(lines(self.after));
        builder
    }

    fn types(&self) -> Result<Types, ToolError> {
        let Some(name) = self.file_type.as_deref().filter(|name| !name.is_empty()) else { return Ok(Types::empty()) };
        let types = TypesBuilder::new().add_defaults().select(name).build();
        types.map_err(|error| format!("{error}. Use glob instead, such as *.{name}.").into())
    }
}
