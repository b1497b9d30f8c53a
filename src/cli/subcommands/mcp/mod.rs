//! `helmline mcp`. It reads and writes files, and starts no server.

mod edit;
mod show;

use super::config_file::Workdir;
use crate::{cli::session_flags::SessionFlags, protocol::Failure};

#[derive(Debug, clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Add a server: `add NAME -- COMMAND [ARGS]`, or `add NAME URL`
    Add(edit::Addition),
    /// List the servers that a session would have here; `helmline doctor` tries them
    List(SessionFlags),
    /// Describe a server, without its secrets
    Get {
        /// The server
        #[arg(value_name = "NAME")]
        server: String,
        #[command(flatten)]
        session: SessionFlags,
    },
    /// Remove a server
    Remove {
        /// The server
        name: String,
        /// Needed only if the user and the project both have it
        #[arg(short, long)]
        scope: Option<edit::Scope>,
        #[command(flatten)]
        workdir: Workdir,
    },
}

pub(super) fn run(command: Command) -> Result<u8, Failure> {
    match command {
        Command::Add(addition) => edit::add(&addition),
        Command::List(session) => session.run(|options, shared| show::list(options, &shared.env)),
        Command::Get { server, session } => session.run(|options, shared| show::get(&server, options, &shared.env)),
        Command::Remove { name, scope, workdir } => edit::remove(&name, scope, &workdir),
    }
}
