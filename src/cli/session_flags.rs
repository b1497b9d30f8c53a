//! The flags of every command that opens or describes a session: `protocol::Options`, their shorthands, and the log.

use std::{cmp::Ordering, path::PathBuf};

use clap::{ArgMatches, Args, Command, FromArgMatches, Id, error::ErrorKind, parser::ValueSource};

use super::{environment, logging};
use crate::{
    config,
    protocol::{Failure, Options, PermissionMode},
    session::Shared,
};

const FOR_FINDING_SESSIONS: [&str; 11] = [
    "workdir",
    "session-store",
    "settings",
    "managed-settings",
    "setting-sources",
    "project-config-root",
    "trust",
    "bare",
    "no-color",
    "debug",
    "debug-file",
];

/// The flags, with each shorthand written out in `options`.
#[derive(Debug)]
pub(super) struct SessionFlags {
    given: Box<Given>,
    /// The ids of all arguments on the command line.
    typed: Vec<Id>,
}

#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
struct Given {
    /// Print no colour, as with NO_COLOR
    #[arg(long, help_heading = "Output")]
    no_color: bool,
    /// Log to stderr; a filter looks like helmline::provider=debug
    #[arg(short, long, value_name = "FILTER", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    #[arg(help_heading = "Output")]
    debug: Option<String>,
    /// Log to this file instead
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    debug_file: Option<PathBuf>,

    #[command(flatten)]
    options: Options,

    /// The same as --thinking-enabled=false
    #[arg(long, overrides_with = "thinking_enabled", help_heading = "Model")]
    no_thinking_enabled: bool,
    /// The Claude SDKs' spelling of --thinking-enabled
    #[arg(long, value_parser = ["adaptive", "enabled", "disabled"], hide = true, help_heading = "Model")]
    thinking: Option<String>,

    /// The same as --permission-mode plan; beside a planner flag, the same as --planner
    #[arg(long, help_heading = "Permissions")]
    plan: bool,
    /// The same as --permission-mode bypassPermissions
    #[arg(long, help_heading = "Permissions")]
    dangerously_skip_permissions: bool,

    /// The same as --chrome=false
    #[arg(long, overrides_with = "chrome", hide = true, help_heading = "Extensions")]
    no_chrome: bool,
    /// The fields that `initialize` will set, which it always may
    #[arg(long = "initialize-fields", hide = true)]
    _initialize_fields: Option<String>,
    /// Other tools take these, and they ask for what is so already
    #[arg(long = "skip-onboarding", aliases = ["no-computer-use", "await-initialize"], hide = true)]
    _already_so: bool,

    /// These two are read only to say what to use instead
    #[arg(long, hide = true)]
    ide: bool,
    #[arg(long, hide = true)]
    mcp_debug: bool,
}

impl SessionFlags {
    pub fn options(&self) -> &Options {
        &self.given.options
    }

    pub fn allows_color(&self) -> bool {
        !self.given.no_color
    }

    /// For a command that runs no model.
    pub fn check_only_find_sessions(&self) -> Result<(), Failure> {
        let all = Given::augment_args(Command::default());
        let typed = all.get_arguments().filter(|flag| self.typed.contains(flag.get_id()));
        let mut unused = typed.filter_map(|flag| flag.get_long()).filter(|name| !FOR_FINDING_SESSIONS.contains(name));
        unused.next().map_or(Ok(()), |name| {
            Err(Failure::invalid_option(format!("--{name} has no effect here, as no turn runs")))
        })
    }

    /// Runs `work` with the log and the traces that were asked for.
    pub fn run(&self, work: impl FnOnce(Options, Shared) -> Result<u8, Failure>) -> Result<u8, Failure> {
        let _log = logging::start(self.given.debug.as_deref(), self.given.debug_file.as_deref())?;
        let shared = Shared::new(environment::guarded());
        let _traces = crate::telemetry::start(&shared.env);
        let mut options = self.options().clone();
        config::inline_files(&mut options)?;
        work(options, shared)
    }
}

/// Whether a flag or a variable set each of the values that compete.
struct Sources {
    mode: Option<ValueSource>,
    mode_shorthand: Option<ValueSource>,
    denials: Option<ValueSource>,
    prompt_against_file: Option<Ordering>,
}

impl Sources {
    fn of(matches: &ArgMatches) -> Self {
        let source = |id: &str| matches.value_source(id).filter(|source| *source != ValueSource::DefaultValue);
        let prompts = source("system_prompt").zip(source("system_prompt_file"));
        Self {
            mode: source("permission_mode"),
            mode_shorthand: source("plan").max(source("dangerously_skip_permissions")),
            denials: source("disallowed_tools"),
            prompt_against_file: prompts.map(|(text, file)| text.cmp(&file)),
        }
    }
}

impl Given {
    fn write_out(&mut self, sources: Sources) -> Result<(), &'static str> {
        if self.ide {
            return Err("there is no --ide; have the editor start `helmline acp`");
        }
        if self.mcp_debug {
            return Err("there is no --mcp-debug; use --debug, or check the servers with `helmline doctor`");
        }
        let options = &mut self.options;
        let spelt_otherwise = self.thinking.as_ref().map(|mode| mode != "disabled");
        let thinks = self.no_thinking_enabled.then_some(false).or(spelt_otherwise);
        options.thinking_enabled = thinks.or(options.thinking_enabled);
        options.chrome = self.no_chrome.then_some(false).or(options.chrome);
        // A flag adds to the variable's deny rules, where otherwise it would replace them.
        if sources.denials == Some(ValueSource::CommandLine) {
            options.disallowed_tools.get_or_insert_default().extend(std::env::var("HELMLINE_DISALLOWED_TOOLS"));
        }
        match sources.prompt_against_file {
            Some(Ordering::Equal) => return Err("give --system-prompt or its file, not both"),
            Some(Ordering::Greater) => options.system_prompt_file = None,
            _ => {}
        }
        self.plan &= ![options.planner, options.plan_dry_run, options.plan_no_edit].contains(&Some(true));
        // A mode on the command line beats a shorthand in a variable.
        let named_mode = options.permission_mode;
        if sources.mode_shorthand >= sources.mode {
            self.apply_mode_shorthand();
        }
        if sources.mode_shorthand == sources.mode && self.options.permission_mode != named_mode {
            return Err("--permission-mode contradicts --plan or --dangerously-skip-permissions");
        }
        Ok(())
    }

    fn apply_mode_shorthand(&mut self) {
        if self.dangerously_skip_permissions {
            self.options.allow_dangerously_skip_permissions = Some(true);
            self.options.permission_mode = Some(PermissionMode::BypassPermissions);
        }
        if self.plan {
            self.options.permission_mode = Some(PermissionMode::Plan);
        }
    }
}

impl Args for SessionFlags {
    fn augment_args(command: Command) -> Command {
        Given::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Given::augment_args_for_update(command)
    }
}

impl FromArgMatches for SessionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Self::from_arg_matches_mut(&mut matches.clone())
    }

    fn from_arg_matches_mut(matches: &mut ArgMatches) -> Result<Self, clap::Error> {
        let sources = Sources::of(matches);
        let is_typed = |id: &&Id| matches.value_source(id.as_str()) == Some(ValueSource::CommandLine);
        let typed = matches.ids().filter(is_typed).cloned().collect();
        let mut given = Box::<Given>::from_arg_matches_mut(matches)?;
        given.write_out(sources).map_err(|message| clap::Error::raw(ErrorKind::ArgumentConflict, message))?;
        Ok(Self { given, typed })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|read| *self = read)
    }
}
