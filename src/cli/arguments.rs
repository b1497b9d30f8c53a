//! The flags of the process. Those of a session are `protocol::Options`.

use std::{
    any::TypeId,
    cmp::Ordering,
    ffi::OsString,
    io::{self, IsTerminal},
    path::PathBuf,
};

use clap::{
    Arg, ArgAction, ColorChoice, CommandFactory, FromArgMatches, Parser, builder::BoolishValueParser,
    parser::ValueSource,
};

use super::{auth::Auth, fleet, list_flags};
use crate::{
    frontend::{
        acp,
        print::{Format, Verbosity},
    },
    protocol::{Failure, Options, PermissionMode},
};

const USAGE: &str = "\
helmline -p [OPTIONS] [PROMPT]                                               one prompt, one answer
       helmline --input-format stream-json --output-format stream-json [OPTIONS]    process mode";

const AFTER_HELP: &str = "\
A flag can also be set as HELMLINE_<FLAG>, such as HELMLINE_MAX_TURNS=20.
Keys come from variables such as ANTHROPIC_API_KEY and OPENAI_API_KEY, or from `helmline auth login`.";

/// Commands of similar tools, which must not be sent to a model as a prompt.
const NOT_OURS: [&str; 3] = ["install", "update", "upgrade"];

/// These belong to one call, so a variable must not set them.
const FLAGS_WITHOUT_VARIABLE: [&str; 3] = ["prompt", "version", "help"];

#[derive(Debug, Parser)]
#[command(name = "helmline", about = "A coding agent that other programs embed.", long_about = None)]
#[command(override_usage = USAGE, after_help = AFTER_HELP, max_term_width = 120)]
#[command(args_override_self = true, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,

    /// What to do. Piped stdin is added to it
    #[arg(value_name = "PROMPT")]
    pub words: Option<String>,
    /// Answer one prompt and exit
    #[arg(short, long, help_heading = "Mode")]
    print: bool,
    /// The prompt, or - to wait for it on stdin
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "words", help_heading = "Mode")]
    pub prompt: Option<String>,
    /// stream-json selects process mode
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT", help_heading = "Mode")]
    pub input_format: InputFormat,

    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, value_name = "FORMAT", help_heading = "Output")]
    pub output_format: Format,
    /// Print only errors on stderr
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
    /// Print progress on stderr, in text mode
    #[arg(long, help_heading = "Output")]
    verbose: bool,
    /// Print no colour, as with NO_COLOR
    #[arg(long, help_heading = "Output")]
    pub no_color: bool,
    /// Log to stderr; a filter looks like helmline::provider=debug
    #[arg(short, long, value_name = "FILTER", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    #[arg(help_heading = "Output")]
    pub debug: Option<String>,
    /// Log to this file instead
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub debug_file: Option<PathBuf>,
    /// Print the version
    #[arg(short = 'v', short_alias = 'V', long, conflicts_with_all = ["words", "prompt"], help_heading = "Output")]
    pub version: bool,

    #[command(flatten)]
    pub options: Options,

    /// The same as --thinking-enabled=false
    #[arg(long, overrides_with = "thinking_enabled", help_heading = "Model")]
    no_thinking_enabled: bool,
    /// The Claude SDKs' spelling of --thinking-enabled
    #[arg(long, value_parser = ["adaptive", "enabled", "disabled"], hide = true)]
    thinking: Option<String>,

    /// The same as --permission-mode plan
    #[arg(long, help_heading = "Permissions")]
    plan: bool,
    /// The same as --permission-mode bypassPermissions
    #[arg(long, help_heading = "Permissions")]
    dangerously_skip_permissions: bool,

    /// The same as --chrome=false
    #[arg(long, overrides_with = "chrome", hide = true)]
    no_chrome: bool,
    /// The fields that `initialize` will set, which it always may
    #[arg(long = "initialize-fields", hide = true)]
    _initialize_fields: Option<String>,

    /// Other tools take these, and they ask for what is so already
    #[arg(long = "skip-onboarding", aliases = ["no-computer-use", "await-initialize"], hide = true)]
    _already_so: bool,
}

#[derive(Debug, clap::Subcommand)]
pub(super) enum Subcommand {
    /// Print the protocol's JSON Schema
    Schema,
    /// Store, list and remove API keys
    #[command(subcommand)]
    Auth(Auth),
    #[command(flatten)]
    Fleet(fleet::Command),
    /// Serve an editor over the Agent Client Protocol; the flags after it are its sessions' defaults
    Acp,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum InputFormat {
    #[default]
    Text,
    StreamJson,
}

impl Arguments {
    /// Exits for `--help`, and for a mistake that clap finds.
    pub fn read(mut words: Vec<OsString>) -> Result<Self, Failure> {
        if words.get(1).is_some_and(|word| word == "run") {
            words.remove(1);
        }
        // It takes a session's flags, so they are read as if it were not there.
        let acp = words.get(1).is_some_and(|word| word == "acp").then(|| words.remove(1));
        let color = if words.iter().any(|word| word == "--no-color") { ColorChoice::Never } else { ColorChoice::Auto };
        // The later one would replace the earlier, with its deny rules.
        if words.iter().filter(|word| word.to_string_lossy().split('=').next() == Some("--settings")).count() > 1 {
            return Err(Failure::invalid_option("--settings can be given only once"));
        }
        let mut command = Self::command().color(color).mut_args(|flag| with_variable(as_switch(flag)));
        // Only when needed, since clap copies a global flag into every subcommand.
        if words.get(1).is_some_and(|word| fleet::NAMES.iter().any(|name| word == name)) {
            command = command
                .mut_args(shared_with_subcommands)
                .mut_subcommand("server", |server| server.mut_args(|flag| with_variable(as_switch(flag))));
        }
        let mut matches = command.get_matches_from(list_flags::attach_items(words)?);
        let source = |id: &str| matches.value_source(id).filter(|source| *source != ValueSource::DefaultValue);
        let (mode_source, denials_source) = (source("permission_mode"), source("disallowed_tools"));
        let shorthand_source = source("plan").max(source("dangerously_skip_permissions"));
        let prompt_order =
            source("system_prompt").zip(source("system_prompt_file")).map(|(text, file)| text.cmp(&file));
        let mut arguments = Self::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit());
        if acp.is_some() {
            arguments.choose_acp()?;
        }
        let spelt_otherwise = arguments.thinking.as_ref().map(|mode| mode != "disabled");
        let thinks = arguments.no_thinking_enabled.then_some(false).or(spelt_otherwise);
        arguments.options.thinking_enabled = thinks.or(arguments.options.thinking_enabled);
        arguments.options.chrome = arguments.no_chrome.then_some(false).or(arguments.options.chrome);
        // A mode on the command line beats a shorthand in a variable.
        let named_mode = arguments.options.permission_mode;
        if shorthand_source >= mode_source {
            arguments.apply_mode_shorthand();
        }
        if shorthand_source == mode_source && arguments.options.permission_mode != named_mode {
            return Err(Failure::invalid_option(
                "--permission-mode contradicts --plan or --dangerously-skip-permissions",
            ));
        }
        // A flag adds to the variable's deny rules, where otherwise it would replace them.
        if denials_source == Some(ValueSource::CommandLine) {
            arguments
                .options
                .disallowed_tools
                .get_or_insert_default()
                .extend(std::env::var("HELMLINE_DISALLOWED_TOOLS"));
        }
        if let Some(word) = arguments.words.as_deref().filter(|word| NOT_OURS.contains(word) && !arguments.print) {
            let message = format!("there is no {word} command; install and update helmline with your package manager");
            return Err(Failure::invalid_option(message));
        }
        if let Some(word) = arguments.words.as_deref().filter(|word| fleet::NAMES.contains(word) && !arguments.print) {
            return Err(Failure::invalid_option(format!("write `helmline {word}` first, and the flags after it")));
        }
        if arguments.words.as_deref() == Some("setup-token") && !arguments.print {
            return Err(Failure::invalid_option(
                "there is no setup-token command; store a key with `helmline auth login`",
            ));
        }
        match prompt_order {
            Some(Ordering::Equal) => return Err(Failure::invalid_option("give --system-prompt or its file, not both")),
            Some(Ordering::Greater) => arguments.options.system_prompt_file = None,
            _ => {}
        }
        if arguments.input_format == InputFormat::StreamJson && !arguments.version {
            if arguments.output_format != Format::StreamJson {
                return Err(Failure::invalid_option("--input-format stream-json needs --output-format stream-json"));
            }
            if let Some(prompt) = arguments.words.as_ref().or(arguments.prompt.as_ref()) {
                let message = format!("process mode takes prompts as frames on stdin, not as the argument {prompt:?}");
                return Err(Failure::invalid_option(message));
            }
        }
        Ok(arguments)
    }

    fn choose_acp(&mut self) -> Result<(), Failure> {
        let has_prompt = self.print || self.words.is_some() || self.prompt.is_some();
        let has_format = self.input_format != InputFormat::Text || self.output_format != Format::Text;
        if self.subcommand.replace(Subcommand::Acp).is_some() || has_prompt || has_format {
            return Err(Failure::invalid_option("acp takes no prompt and no format: the editor sends the prompts"));
        }
        acp::check_launch(&self.options)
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

    pub fn wants_repl(&self) -> bool {
        let is_one_shot = self.print || self.prompt.is_some() || self.output_format != Format::Text;
        !is_one_shot && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    pub fn verbosity(&self) -> Verbosity {
        match (self.quiet, self.verbose) {
            (true, _) => Verbosity::Errors,
            (_, true) => Verbosity::Progress,
            _ => Verbosity::Warnings,
        }
    }
}

/// Lets an optional boolean be given as `--flag` or `--flag=false`, and any boolean's variable as 1 or 0.
fn as_switch(flag: Arg) -> Arg {
    if flag.get_value_parser().type_id() != TypeId::of::<bool>() {
        return flag;
    }
    let flag = flag.value_parser(BoolishValueParser::new());
    match flag.get_action() {
        ArgAction::Set => flag
            .hide_possible_values(true)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name("BOOL"),
        _ => flag,
    }
}

/// Lets a subcommand take the flags of a session, and those of the log.
fn shared_with_subcommands(flag: Arg) -> Arg {
    let own = ["words", "print", "prompt", "input_format", "output_format", "quiet", "verbose", "version"];
    let is_shared = !own.contains(&flag.get_id().as_str());
    flag.global(is_shared)
}

fn with_variable(flag: Arg) -> Arg {
    let name = flag.get_long().filter(|name| !FLAGS_WITHOUT_VARIABLE.contains(name));
    let variable = name.map(|name| format!("HELMLINE_{}", name.to_ascii_uppercase().replace('-', "_")));
    // CI systems set an unset variable to the empty string.
    match variable.filter(|variable| std::env::var_os(variable).is_some_and(|value| !value.is_empty())) {
        Some(variable) => flag.env(variable).hide_env(true),
        None => flag,
    }
}
