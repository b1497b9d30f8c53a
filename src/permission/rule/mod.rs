//! Rules: `Tool`, or `Tool(pattern)`. An allow rule matches only what it surely names, and a deny or ask rule also
//! what it probably means.

mod arguments;
mod command;
mod path;
mod subject;

use std::path::Path;

use arguments::ArgumentPattern;
pub(super) use command::{CommandPattern, Fit};
pub(super) use path::PathMatcher;
use path::PathPattern;
pub use path::escape_path;
use serde_json::Value;
use subject::SubjectPattern;
pub use subject::domain_subject;

use crate::{
    config::RuleText,
    protocol::{Behavior, Destination, Failure},
    support::text::matches_wildcards,
};

/// Tool names that stream-json hosts use, whether or not this build has the tool.
const KNOWN_TOOLS: [&str; 23] = [
    "Agent",
    "AskUserQuestion",
    "Bash",
    "BashOutput",
    "Edit",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "ListMcpResourcesTool",
    "MultiEdit",
    "NotebookEdit",
    "Read",
    "ReadMcpResourceTool",
    "Skill",
    "TaskCreate",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "WebFetch",
    "WebSearch",
    "Write",
];

const OTHER_SPELLINGS: [(&str, &str); 4] =
    [("Task", "Agent"), ("read_file", "Read"), ("write_file", "Write"), ("edit_file", "Edit")];

/// A rule on the first tool also covers the second.
const COVERED_TOOLS: [(&str, &str); 6] = [
    ("Edit", "NotebookEdit"),
    ("Read", "Grep"),
    ("Read", "Glob"),
    ("Edit", "Write"),
    ("Bash", "TaskOutput"),
    ("Bash", "TaskStop"),
];

/// The usual spelling of a tool's name, if it is a known one.
pub fn canonical_tool_name(name: &str) -> Option<&'static str> {
    let mut spellings = KNOWN_TOOLS.into_iter().map(|tool| (tool, tool)).chain(OTHER_SPELLINGS);
    spellings.find(|(spelling, _)| spelling.eq_ignore_ascii_case(name)).map(|(_, tool)| tool)
}

#[derive(Debug, Clone)]
pub(super) struct Rule {
    pub behavior: Behavior,
    pub destination: Destination,
    pub text: String,
    pub origin: String,
    tool: String,
    pattern: Pattern,
}

#[derive(Debug, Clone)]
enum Pattern {
    WholeTool,
    Command(CommandPattern),
    Reads(PathPattern),
    Writes(PathPattern),
    Arguments(ArgumentPattern),
    Subject(SubjectPattern),
}

impl Rule {
    pub fn parse(given: &RuleText, user_home: &Path) -> Result<Self, Failure> {
        let RuleText { text, behavior, origin, destination, .. } = given.clone();
        let invalid = |why: &str| Failure::invalid_option(format!("{origin}: cannot read the rule {text:?}: {why}"));
        let (name, content) = match text.trim().split_once('(') {
            Some((name, rest)) => {
                (name, Some(rest.strip_suffix(')').ok_or_else(|| invalid("it must end with )"))?.trim()))
            }
            None => (text.trim(), None),
        };
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-*.:".contains(c)) {
            return Err(invalid("it must be Tool or Tool(pattern)"));
        }
        let holds_a_rule = |content: &str| {
            content
                .split([' ', ','])
                .skip(1)
                .any(|word| word.split_once('(').is_some_and(|(name, _)| canonical_tool_name(name).is_some()))
        };
        if behavior != Behavior::Allow && content.is_some_and(holds_a_rule) {
            return Err(invalid("it holds a second rule; give each on its own"));
        }
        let known = canonical_tool_name(name);
        let path = |content| PathPattern::parse(content, given, user_home).map_err(|why| invalid(&why));
        let pattern = match (known, content) {
            (_, None) | (Some("Bash"), Some("*" | ":*")) => Pattern::WholeTool,
            (_, Some("")) => return Err(invalid("nothing stands between the parentheses")),
            (Some("Bash"), Some(content)) => Pattern::Command(CommandPattern::parse(content)),
            (Some("Read" | "Grep" | "Glob"), Some(content)) => Pattern::Reads(path(content)?),
            (Some("Edit" | "Write" | "MultiEdit" | "NotebookEdit"), Some(content)) => Pattern::Writes(path(content)?),
            (None, Some(content)) if name.starts_with("mcp__") || content.contains('=') => {
                Pattern::Arguments(ArgumentPattern::parse(content).map_err(|why| invalid(&why))?)
            }
            (None, Some(_)) if name.contains('*') => return Err(invalid("a pattern needs one tool's name")),
            (Some("WebFetch"), Some(content)) => Pattern::Subject(SubjectPattern::of_domain(content)),
            (_, Some(content)) => Pattern::Subject(SubjectPattern::of_name(content)),
        };
        let tool = known.unwrap_or(name).to_owned();
        Ok(Self { behavior, destination, text, origin, tool, pattern })
    }

    /// Whether it names every call of `tool`.
    pub fn covers_tool(&self, tool: &str) -> bool {
        matches!(self.pattern, Pattern::WholeTool) && self.names(tool)
    }

    pub fn covers_input(&self, tool: &str, input: &Value) -> bool {
        let generous = self.behavior != Behavior::Allow;
        matches!(&self.pattern, Pattern::Arguments(pattern) if self.names(tool) && pattern.matches(input, generous))
    }

    pub fn covers_subject(&self, tool: &str, subject: &str) -> bool {
        let generous = self.behavior != Behavior::Allow;
        matches!(&self.pattern, Pattern::Subject(pattern) if self.names(tool) && pattern.matches(subject, generous))
    }

    /// With no wildcard.
    pub fn spells_out(&self, tool: &str, subject: &str) -> bool {
        matches!(&self.pattern, Pattern::Subject(pattern) if self.tool == tool && pattern.is_exactly(subject))
    }

    pub fn command_pattern(&self) -> Option<&CommandPattern> {
        if let Pattern::Command(pattern) = &self.pattern { Some(pattern) } else { None }
    }

    pub fn read_matcher(&self) -> Option<PathMatcher> {
        if let Pattern::Reads(pattern) = &self.pattern { Some(pattern.matcher()) } else { None }
    }

    pub fn write_matcher(&self) -> Option<PathMatcher> {
        if let Pattern::Writes(pattern) = &self.pattern { Some(pattern.matcher()) } else { None }
    }

    pub fn concerns_reads(&self) -> bool {
        matches!(self.pattern, Pattern::Reads(_)) || self.covers_tool("Read")
    }

    pub fn concerns_writes(&self) -> bool {
        matches!(self.pattern, Pattern::Writes(_)) || self.covers_tool("Write")
    }

    pub fn unknown_tool(&self) -> Option<&str> {
        let is_known =
            canonical_tool_name(&self.tool).is_some() || self.tool.starts_with("mcp__") || self.tool.contains('*');
        (!is_known).then_some(&self.tool)
    }

    fn names(&self, tool: &str) -> bool {
        let (name, lower) = (self.tool.to_ascii_lowercase(), tool.to_ascii_lowercase());
        let is_server = name.strip_prefix("mcp__").is_some_and(|server| !server.contains("__"));
        matches_wildcards(&name, &lower)
            || is_server && matches_wildcards(&format!("{name}__*"), &lower)
            || COVERED_TOOLS.contains(&(self.tool.as_str(), tool))
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "the rule {} ({})", self.text, self.origin)
    }
}
