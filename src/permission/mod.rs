//! Whether a tool call may run. `decide` is the one place that answers; the turn resolves an `Ask`.

pub mod audit;
mod decide;
mod expand;
mod git;
mod git_index;
pub mod path;
mod plan;
mod policy;
mod restrict;
mod rule;
pub mod shell;
mod suggest;
pub mod update;

use std::path::PathBuf;

pub use decide::{decide, decide_by_either_name};
use path::Target;
pub use policy::{Policy, ReadFilter};
pub use rule::{canonical_tool_name, domain_subject, escape_path};
use serde_json::Value;

use crate::protocol::{Behavior, Decider, PermissionUpdate};

/// What a call would do.
#[derive(Debug, Clone, PartialEq)]
pub enum Access {
    /// It concerns only what the session itself has started.
    Own,
    Read(Target),
    /// Reads what is below a folder. The tool leaves out what the policy's `ReadFilter` hides.
    Search(Target),
    Write(Target),
    Shell {
        command: String,
        cwd: PathBuf,
        search_path: String,
    },
    /// Effects that only the tool knows, as with an MCP or host tool. Rules can name this input's arguments.
    External(Value),
    /// Uses something that rules can name, such as a skill, an agent or a host. It changes nothing by itself.
    Named {
        subject: String,
        need: Need,
    },
}

/// What a `Named` call takes, unless a rule speaks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Need {
    Nothing,
    Approval,
    /// Approval, and it reaches where no sandboxed command could.
    Network,
    /// The answer is the point of the call, so no rule or mode can give it.
    Person,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    pub behavior: Behavior,
    pub by: Decider,
    /// Names the rule or the mode.
    pub reason: String,
    /// For an `Ask`: no model may answer it, since a rule or a protected file is at stake.
    pub needs_person: bool,
    /// Where a path outside the workspace really leads.
    pub blocked_path: Option<PathBuf>,
    /// What would let the call run without asking.
    pub suggestions: Vec<PermissionUpdate>,
}

impl Decision {
    pub fn new(behavior: Behavior, by: Decider, reason: impl Into<String>) -> Self {
        Self { behavior, by, reason: reason.into(), needs_person: false, blocked_path: None, suggestions: Vec::new() }
    }

    /// The flags that would allow the call.
    pub fn remedy(&self) -> String {
        suggest::as_flags(&self.suggestions).unwrap_or_else(|| "a host that approves it".into())
    }
}
