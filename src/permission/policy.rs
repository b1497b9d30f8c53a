//! A session's mode, rules and folders.

use std::path::{Path, PathBuf};

use super::{
    Access, decide,
    path::real_path,
    rule::{PathMatcher, Rule},
};
use crate::{
    config::{Config, RuleText},
    protocol::{Behavior, Decider, Destination, Failure, McpServerConfig, PermissionMode, ToolPolicy},
};

#[derive(Debug, Clone)]
pub struct Policy {
    pub(super) mode: PermissionMode,
    may_bypass: bool,
    /// The mode that the model left to make a plan.
    before_plan: Option<PermissionMode>,
    /// The mode that a confined session began in.
    pub(super) confined_to: Option<PermissionMode>,
    pub(super) rules: Vec<Rule>,
    pub(super) cwd: PathBuf,
    pub(super) extra_folders: Vec<PathBuf>,
    scratch: PathBuf,
    /// helmline's home folder, and the user's.
    pub(super) home: PathBuf,
    pub(super) user_home: PathBuf,
    pub(super) protected: Vec<PathBuf>,
    pub(super) trusted: bool,
    pub(super) sandboxed: bool,
}

/// Hides from a search the files that a rule denies, or would ask about.
#[derive(Default)]
pub struct ReadFilter(Vec<PathMatcher>);

impl ReadFilter {
    pub fn hides(&self, path: &Path) -> bool {
        self.0.iter().any(|matcher| matcher.matches(path))
    }

    /// By its name, or by where its links lead.
    pub fn hides_what_leads_to(&self, path: &Path) -> bool {
        !self.0.is_empty() && (self.hides(path) || real_path(path).map_or(true, |real| self.hides(&real)))
    }
}

impl Policy {
    pub fn new(config: &Config) -> Result<Self, Failure> {
        let (permissions, user_home) = (&config.permissions, config.env.expand_home("~".as_ref()));
        Ok(Self {
            mode: permissions.mode,
            may_bypass: permissions.may_bypass,
            before_plan: None,
            confined_to: permissions.confined.then_some(permissions.mode),
            rules: permissions.rules.iter().map(|rule| Rule::parse(rule, &user_home)).collect::<Result<_, _>>()?,
            cwd: config.cwd.clone(),
            extra_folders: permissions.extra_folders.clone(),
            scratch: real_path(&config.scratch).unwrap_or_else(|_| config.scratch.clone()),
            home: real_path(&config.home).unwrap_or_else(|_| config.home.clone()),
            user_home,
            protected: permissions.protected.clone(),
            trusted: config.discovery.trusted,
            sandboxed: permissions.sandbox,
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
        if let Some(first) = self.confined_to.filter(|first| ![*first, PermissionMode::Plan].contains(&mode)) {
            return Err(Failure::invalid_option(format!("the server was started in the mode {first}, and keeps it")));
        }
        (self.mode, self.before_plan) = (mode, None);
        Ok(())
    }

    /// Enters or leaves plan mode for the model. Returns the mode, if that changes it.
    pub fn set_planning(&mut self, is_on: bool) -> Option<PermissionMode> {
        match (is_on, self.mode == PermissionMode::Plan) {
            (true, false) => self.before_plan = Some(std::mem::replace(&mut self.mode, PermissionMode::Plan)),
            (false, true) => self.mode = self.before_plan.take().unwrap_or_default(),
            _ => return None,
        }
        Some(self.mode)
    }

    /// A copy with more rules, and with the mode `ceiling` if that allows less.
    pub fn adjusted(
        &self,
        ceiling: Option<PermissionMode>,
        allow: &[String],
        deny: &[String],
    ) -> Result<Self, Failure> {
        use PermissionMode::*;
        let mut policy = self.clone();
        policy.mode = match (self.mode, ceiling) {
            (_, Some(Plan)) => Plan,
            (BypassPermissions, Some(mode)) | (Default | AcceptEdits | Auto, Some(mode @ (Default | DontAsk))) => mode,
            (mode, _) => mode,
        };
        allow.iter().try_for_each(|text| policy.add_rule(text.clone(), Behavior::Allow, "a skill".into()))?;
        deny.iter()
            .try_for_each(|text| policy.add_rule(text.clone(), Behavior::Deny, "the agent or a skill".into()))?;
        Ok(policy)
    }

    /// Turns what a server's configuration says of single tools into rules. Allowing is left to the session's own.
    pub fn add_server_rules(&mut self, server: &str, config: &McpServerConfig) -> Result<(), Failure> {
        for tool in config.tool_policies() {
            let behavior = match tool.permission_policy {
                Some(ToolPolicy::AlwaysDeny) => Behavior::Deny,
                Some(ToolPolicy::AlwaysAsk) => Behavior::Ask,
                Some(ToolPolicy::AlwaysAllow) | None => continue,
            };
            self.add_rule(format!("mcp__{server}__{}", tool.name), behavior, origin_of_server(server))?;
        }
        Ok(())
    }

    pub fn remove_server_rules(&mut self, server: &str) {
        let origin = origin_of_server(server);
        self.rules.retain(|rule| rule.origin != origin);
    }

    fn add_rule(&mut self, text: String, behavior: Behavior, origin: String) -> Result<(), Failure> {
        // A host that replaces the session's rules must not take these with them.
        let (destination, root, cwd) = (Destination::CliArg, self.cwd.clone(), self.cwd.clone());
        self.rules.push(Rule::parse(&RuleText { text, behavior, origin, destination, root, cwd }, &self.user_home)?);
        Ok(())
    }

    /// Whether `rule`, read as generously as a deny rule, covers the call or may. One that cannot be read may.
    pub fn may_cover(&self, rule: &str, tool: &str, access: &Access) -> bool {
        let alone = self.without_rules(PermissionMode::BypassPermissions).adjusted(None, &[], &[rule.into()]);
        alone.map_or(true, |alone| decide(&alone, tool, access).by == Decider::Rule)
    }

    /// Whether the call keeps to `rules`. Each part of a command must be named by one of them, or be read-only.
    pub fn is_within(&self, rules: &[String], tool: &str, access: &Access) -> bool {
        if !matches!(access, Access::Shell { .. }) {
            return rules.iter().any(|rule| self.may_cover(rule, tool, access));
        }
        let alone = self.without_rules(PermissionMode::Default).adjusted(None, rules, &[]);
        alone.is_ok_and(|alone| decide(&alone, tool, access).behavior == Behavior::Allow)
    }

    fn without_rules(&self, mode: PermissionMode) -> Self {
        Self { rules: Vec::new(), mode, sandboxed: false, ..self.clone() }
    }

    /// The rule that denies `tool` this subject in particular, if any.
    pub fn denial_of(&self, tool: &str, subject: &str) -> Option<String> {
        self.rules(Behavior::Deny)
            .find(|rule| rule.covers_subject(tool, subject))
            .map(|rule| format!("{rule} covers it"))
    }

    /// Whether an allow rule spells out this host, which alone opens a private address.
    pub fn names_host(&self, subject: &str) -> bool {
        self.rules(Behavior::Allow).any(|rule| rule.spells_out("WebFetch", subject))
    }

    /// The real paths that count as the workspace.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        [&self.cwd, &self.scratch].into_iter().chain(&self.extra_folders).map(PathBuf::as_path)
    }

    /// Whether a rule denies every use of `tool`. Such a tool is not offered to the model.
    pub fn bans(&self, tool: &str) -> bool {
        self.rules(Behavior::Deny).any(|rule| rule.covers_tool(tool))
    }

    /// Tool names in rules that are probably misspelt.
    pub fn unknown_tools(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().filter_map(Rule::unknown_tool)
    }

    /// For a search of `root`. A rule that asks about `root` itself has had its answer.
    pub fn read_filter(&self, root: &Path) -> ReadFilter {
        let asks = self.mode != PermissionMode::BypassPermissions;
        let matchers = |behavior| self.rules(behavior).filter_map(Rule::read_matcher);
        let unanswered = matchers(Behavior::Ask).filter(|matcher| asks && !matcher.matches(root));
        ReadFilter(matchers(Behavior::Deny).chain(unanswered).collect())
    }

    pub(super) fn rules(&self, behavior: Behavior) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(move |rule| rule.behavior == behavior)
    }

    pub(super) fn is_inside(&self, real: &Path) -> bool {
        self.folders().any(|folder| real.starts_with(folder))
    }
}

fn origin_of_server(name: &str) -> String {
    format!("the MCP server {name}")
}
