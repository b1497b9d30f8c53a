//! Allow and deny rules.

use crate::protocol::Failure;

/// Tool names that stream-json hosts use, whether or not this build has the tool.
const KNOWN_TOOLS: [&str; 22] = [
    "Agent",
    "AskUserQuestion",
    "Bash",
    "BashOutput",
    "Edit",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "MultiEdit",
    "NotebookEdit",
    "Read",
    "Skill",
    "Task",
    "TaskCreate",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "TodoWrite",
    "WebFetch",
    "WebSearch",
    "Write",
];

const OTHER_SPELLINGS: [(&str, &str); 3] = [("read_file", "Read"), ("write_file", "Write"), ("edit_file", "Edit")];

/// The usual spelling of a tool's name, if it is a known one.
pub fn canonical_tool_name(name: &str) -> Option<&'static str> {
    let mut spellings = KNOWN_TOOLS.into_iter().map(|tool| (tool, tool)).chain(OTHER_SPELLINGS);
    spellings.find(|(spelling, _)| spelling.eq_ignore_ascii_case(name)).map(|(_, tool)| tool)
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    tool: String,
}

impl Rule {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        if !text.chars().all(|character| character.is_ascii_alphanumeric() || "_-".contains(character)) {
            return Err(Failure::invalid_option(format!("cannot read the rule {text:?}: a rule is a tool's name")));
        }
        Ok(Self { tool: canonical_tool_name(text).unwrap_or(text).into() })
    }

    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// A rule on Read also covers searching, and one on Edit also covers Write.
    pub(super) fn governs(&self, tool: &str) -> bool {
        self.tool.eq_ignore_ascii_case(tool)
            || matches!((&*self.tool, tool), ("Read", "Grep" | "Glob") | ("Edit", "Write"))
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.tool)
    }
}
