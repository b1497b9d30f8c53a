//! The subcommands. Their flags are built only when the first word names one.

mod auth;
mod completions;
mod config_file;
mod describe;
mod doctor;
mod fleet;
mod mcp;
mod plugin;
mod redact;

use std::ffi::OsString;

use clap::{CommandFactory, Parser};

use super::{console, environment, frame_flags, on_runtime, parsing, session_flags::SessionFlags};
use crate::{
    frontend::acp,
    protocol::{self, Failure, Options},
    session::Parts,
};

const PLUGIN_ALIAS: &str = "plugins";

#[derive(Debug, Parser)]
#[command(name = "helmline", about = None, long_about = None)]
pub(super) enum Subcommand {
    #[command(flatten)]
    Fleet(fleet::Command),
    /// Serve an editor over the Agent Client Protocol; the flags after it are its sessions' defaults
    Acp(SessionFlags),
    /// Store, list and remove API keys
    #[command(subcommand)]
    Auth(auth::Command),
    /// Add, list and remove MCP servers
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Add, list and remove plugins
    #[command(subcommand, visible_alias = PLUGIN_ALIAS)]
    Plugin(plugin::Command),
    /// List the agents that --agent and the Agent tool can use here
    Agents(SessionFlags),
    /// Show how mode auto decides here: the rules, the judge's model and its instructions
    AutoMode(SessionFlags),
    /// Check the configuration, key, endpoint, store, shell, sandbox and MCP servers
    Doctor(SessionFlags),
    /// Print the protocol's JSON Schema
    Schema,
    /// Print a script that completes helmline's commands and flags
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

impl Subcommand {
    pub fn exists(name: &str) -> bool {
        <Self as clap::Subcommand>::has_subcommand(name) || name == PLUGIN_ALIAS
    }

    /// Exits for `--help`, and for a mistake that clap finds.
    pub fn read(words: &[OsString]) -> Result<Self, Failure> {
        let matches = parsing::matches(parsing::with_conventions(Self::command()), words)?;
        parsing::values(&mut matches.unwrap_or_else(|error| error.exit()))
    }

    pub fn run(self) -> Result<u8, Failure> {
        match self {
            Self::Fleet(command) => fleet::run(&command),
            Self::Acp(session) => serve_editor(&session),
            Self::Auth(command) => auth::run(&command, &environment::guarded()),
            Self::Mcp(command) => mcp::run(command).map_err(redact::failure),
            Self::Plugin(command) => plugin::run(command).map_err(redact::failure),
            Self::Agents(session) => session.run(describe::agents).map_err(redact::failure),
            Self::AutoMode(session) => session.run(describe::auto_mode).map_err(redact::failure),
            Self::Doctor(session) => session.run(doctor::run),
            Self::Schema => console::print(&protocol::schema()),
            Self::Completions { shell } => console::print(&completions::script(shell)),
        }
    }
}

/// What to tell a user whose whole prompt is `word`, if that is the name of a command: ours, or a similar tool's.
pub(super) fn advice_for(word: &str) -> Option<String> {
    let advice = match word {
        "install" | "update" | "upgrade" => {
            format!("there is no {word} command; install and update helmline with your package manager")
        }
        "setup-token" | "login" => format!("there is no {word} command; store a key with `helmline auth login`"),
        "logout" => "there is no logout command; remove a key with `helmline auth logout`".into(),
        "version" => "there is no version command; use --version".into(),
        _ if matches!(word, "help" | "run") || Subcommand::exists(word) => {
            format!("write `helmline {word}` first, and the flags after it")
        }
        _ => return None,
    };
    Some(format!("{advice}. To send that word to the model, add -p"))
}

fn serve_editor(session: &SessionFlags) -> Result<u8, Failure> {
    acp::check_launch(session.options())?;
    // An editor always gets partial messages.
    if let Some(flag) =
        frame_flags::first_given(&Options { include_partial_messages: None, ..session.options().clone() })
    {
        return Err(Failure::invalid_option(format!("{flag} is for stream-json, and has no effect with acp")));
    }
    session.run(|options, shared| {
        let store = Parts::assemble(options.clone(), &shared)?.store;
        on_runtime(acp::run(options, store, shared))
    })
}
