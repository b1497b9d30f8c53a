//! Whether a tool call may run. `decide` is the one place that answers; the turn resolves an `Ask`.

pub mod path;
mod rule;

use std::path::{Path, PathBuf};

pub use rule::{Rule, canonical_tool_name};

use crate::{
    config::Config,
    protocol::{DenialKind, Failure, PermissionMode},
};

/// What a call would do. Paths are real: no link or `..` is left in them.
#[derive(Debug, Clone, PartialEq)]
pub enum Access {
    Read(PathBuf),
    /// Reads what is below a folder.
    Search(PathBuf),
    Write(PathBuf),
    Shell {
        command: String,
        cwd: PathBuf,
    },
}

impl Access {
    fn path(&self) -> Option<&Path> {
        match self {
            Self::Read(path) | Self::Search(path) | Self::Write(path) => Some(path),
            Self::Shell { .. } => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Decision {
    Allow,
    Ask { reason: String, remedy: String, blocked_path: Option<PathBuf> },
    Deny { reason: String, kind: DenialKind },
}

#[derive(Debug, Clone)]
pub struct Policy {
    mode: PermissionMode,
    may_bypass: bool,
    allow: Vec<Rule>,
    deny: Vec<Rule>,
    workspace: PathBuf,
    home: PathBuf,
}

impl Policy {
    pub fn new(config: &Config) -> Result<Self, Failure> {
        let parse = |rules: &[String]| rules.iter().map(|rule| Rule::parse(rule)).collect::<Result<_, _>>();
        Ok(Self {
            mode: config.permissions.mode,
            may_bypass: config.permissions.may_bypass,
            allow: parse(&config.permissions.allow)?,
            deny: parse(&config.permissions.deny)?,
            workspace: config.cwd.clone(),
            home: config.home.clone(),
        })
    }

    pub fn mode(&self) -> PermissionMode {
        self.mode
    }

    pub fn set_mode(&mut self, mode: PermissionMode) -> Result<(), Failure> {
        if mode == PermissionMode::BypassPermissions && !self.may_bypass {
            let message = "bypassPermissions needs a session started with --allow-dangerously-skip-permissions";
            return Err(Failure::invalid_option(message));
        }
        self.mode = mode;
        Ok(())
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.allow.iter().chain(&self.deny)
    }

    /// The rule that denies every use of `tool`. Such a tool is not offered to the model.
    pub fn ban(&self, tool: &str) -> Option<&Rule> {
        self.deny.iter().find(|rule| rule.governs(tool))
    }
}

pub fn decide(policy: &Policy, tool: &str, access: &Access) -> Decision {
    use PermissionMode::{AcceptEdits, BypassPermissions, DontAsk, Plan};
    if let Some(rule) = policy.ban(tool) {
        return Decision::Deny { reason: format!("the rule {rule} denies it"), kind: DenialKind::Rule };
    }
    let outside = access.path().filter(|path| !path.starts_with(&policy.workspace));
    let (reason, remedy) = match (access, outside) {
        _ if policy.mode == BypassPermissions => return Decision::Allow,
        (_, Some(path)) => {
            (format!("{} is outside the workspace", path.display()), "--permission-mode bypassPermissions".into())
        }
        (Access::Read(_) | Access::Search(_), _) => return Decision::Allow,
        _ if policy.mode == Plan => ("plan mode is read-only".into(), "another --permission-mode".into()),
        (Access::Write(path), _) if path::is_protected(path, &policy.home) => {
            (format!("{} controls what programs run", path.display()), "--permission-mode bypassPermissions".into())
        }
        _ if policy.allow.iter().any(|rule| rule.governs(tool)) => return Decision::Allow,
        (Access::Write(_), _) if policy.mode == AcceptEdits => return Decision::Allow,
        (Access::Write(_), _) => ("it changes a file".into(), "--permission-mode acceptEdits".into()),
        (Access::Shell { .. }, _) => ("it runs a command".into(), format!("--allowed-tools {tool}")),
    };
    match policy.mode {
        DontAsk => Decision::Deny { reason: format!("{reason}, and the mode is dontAsk"), kind: DenialKind::Mode },
        _ => Decision::Ask { reason, remedy, blocked_path: outside.map(Into::into) },
    }
}
