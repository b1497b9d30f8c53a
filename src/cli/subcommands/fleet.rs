//! The subcommands for named agents: `call`, `list`, `status`, `cleanup` and `server`.

use std::{
    io,
    num::NonZero,
    path::{self, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde_json::json;

use crate::{
    cli::{
        console::{self, say},
        frame_flags, on_runtime,
        session_flags::SessionFlags,
    },
    config::{self, Config, Start},
    frontend::{
        http::{self, token::Token},
        named::{
            CallRequest, CleanupRequest, Detail, Fleet, Limits, Reach,
            command::{self, Operation},
        },
    },
    process::host,
    protocol::{Content, ErrorCode, Failure, Options, PermissionPrompts},
    session::Shared,
    support::text,
};

const MAX_MESSAGE_BYTES: usize = 64 << 20;

#[derive(Debug, clap::Subcommand)]
pub(in crate::cli) enum Command {
    /// Send a message to a named agent, which is made on first use and remembers
    Call {
        /// Any one line of text
        #[arg(value_name = "NAME")]
        agent_name: String,
        /// The message, or - to read it from stdin
        message: String,
        /// Send it to a new copy of the agent
        #[arg(long)]
        fork: bool,
        /// The copy's name; implies --fork
        #[arg(long, value_name = "NAME")]
        fork_name: Option<String>,
        /// What the reply holds: the final answer; all text and tool calls; or thinking and tool results too
        #[arg(long, value_enum, default_value_t, value_name = "LEVEL")]
        verbosity: Detail,
        #[command(flatten)]
        session: SessionFlags,
    },
    /// List the workspace's named agents
    List(SessionFlags),
    /// Describe a named agent
    Status {
        /// The agent
        #[arg(value_name = "NAME")]
        agent_name: String,
        #[command(flatten)]
        session: SessionFlags,
    },
    /// Delete a named agent, with its history
    Cleanup {
        /// The agent
        #[arg(value_name = "NAME", required_unless_present = "all", conflicts_with = "all")]
        agent_name: Option<String>,
        /// Every agent of the workspace that call or server made
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        session: SessionFlags,
    },
    /// Serve the named agents over HTTP
    Server {
        #[command(flatten)]
        server: Server,
        #[command(flatten)]
        session: SessionFlags,
    },
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Server")]
#[group(skip)]
pub(in crate::cli) struct Server {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// 0 takes any free port
    #[arg(long, default_value_t = 8000)]
    port: u16,
    /// Holds the bearer token [default: HELMLINE_SERVER_TOKEN, else server-token in the home folder, made at first start]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Let callers approve single tool calls in the workspace. Otherwise, what would ask is denied
    #[arg(long)]
    approvals: bool,
    /// Deny a call that has waited this long [default: 600]
    #[arg(long, value_name = "SECONDS", requires = "approvals")]
    approval_timeout: Option<NonZero<u32>>,
    /// Agents that are open at once
    #[arg(long, value_name = "N", default_value = "1000")]
    max_sessions: NonZero<usize>,
    /// Close an agent this long after its last turn; it keeps its history
    #[arg(long, value_name = "SECONDS", default_value_t = 1200)]
    close_after: u32,
}

pub(super) fn run(command: &Command) -> Result<u8, Failure> {
    let (session, operation) = match command {
        Command::Server { server, session } => return session.run(|options, shared| serve(server, options, shared)),
        Command::Call { agent_name, message, fork, fork_name, verbosity, session } => {
            let request = content_of(message).map(|message| CallRequest {
                name: agent_name.clone(),
                message,
                fork: *fork,
                fork_name: fork_name.clone(),
                verbosity: *verbosity,
                stream: false,
            });
            (session, request.map(Operation::Call))
        }
        Command::List(session) => (session, Ok(Operation::List)),
        Command::Status { agent_name, session } => (session, Ok(Operation::Status(agent_name.clone()))),
        Command::Cleanup { agent_name, all, session } => {
            (session, Ok(Operation::Cleanup(CleanupRequest { name: agent_name.clone(), all: *all })))
        }
    };
    let is_call = matches!(command, Command::Call { .. });
    let operation = if is_call { operation } else { session.check_only_find_sessions().and(operation) };
    session.run(|options, shared| {
        let setup = operation.and_then(|operation| Ok((for_one_operation(options, shared)?, operation)));
        on_runtime(command::run(setup, is_call))
    })
}

fn for_one_operation(options: Options, shared: Shared) -> Result<Arc<Fleet>, Failure> {
    if frame_flags::first_given(&options).is_some() {
        return Err(Failure::invalid_option("this prints one reply and no frames; for frames, use `server` or -p"));
    }
    let ignores_stale_files = options.resume_ignore_stale == Some(true);
    Fleet::new(resolve(options, &shared)?, ignores_stale_files, shared, Reach::AllNamed, Limits::default())
}

fn serve(server: &Server, mut options: Options, mut shared: Shared) -> Result<u8, Failure> {
    let token = Token::obtain(server.token_file.as_deref(), &shared.env, &config::home_folder(&shared.env)?)?;
    token.hide_in(&mut shared.env)?;
    options.include_partial_messages.get_or_insert(true);
    if server.approvals && options.permission_prompts == Some(PermissionPrompts::None) {
        return Err(Failure::invalid_option("give --approvals or --permission-prompts none, not both"));
    }
    let ignores_stale_files = options.resume_ignore_stale == Some(true);
    let mut config = resolve(options, &shared)?;
    if server.approvals && config.permissions.can_ask() {
        return Err(Failure::invalid_option("give --approvals or --permission-prompt-tool, not both"));
    }
    (config.permissions.ask_host, config.permissions.confined) = (server.approvals, true);
    config.notices.iter().for_each(|notice| say(notice));
    let limits = Limits {
        open_sessions: Some(server.max_sessions.get()),
        idle: Duration::from_secs(server.close_after.into()),
        approval: Duration::from_secs(server.approval_timeout.map_or(600, NonZero::get).into()),
    };
    let fleet = Fleet::new(config, ignores_stale_files, shared, Reach::Agents, limits)?;
    host::raise_descriptor_limit();
    on_runtime(async {
        let Server { host, port, .. } = server;
        let unavailable = |error| io::Error::other(format!("cannot listen on {host}, port {port}: {error}"));
        let listener = http::listen(host, *port).map_err(unavailable)?;
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            say("other hosts can reach this address, and there is no TLS: the token crosses the network as it is");
        }
        let token_file = token.file.as_ref().map(path::absolute).transpose()?.map(|file| file.display().to_string());
        let whereabouts = format!("{}\n", json!({"url": format!("http://{address}"), "token_file": token_file}));
        // A server is of use with no stdout, too.
        http::run(listener, fleet, token, || drop(console::print(&whereabouts))).await
    })
}

fn resolve(options: Options, shared: &Shared) -> Result<Config, Failure> {
    let config = Config::resolve(options, &shared.env)?;
    if config.start != (Start { new_id: None, resume: None, name: None, persist: true }) {
        return Err(Failure::invalid_option(
            "an agent is a stored session that its name chooses, so --resume, --continue, --session-id, --name and \
             --no-session-persistence do not apply",
        ));
    }
    if config.permissions.ask_host {
        return Err(Failure::invalid_option("nobody answers on stdio here; `server --approvals` asks over HTTP"));
    }
    Ok(config)
}

fn content_of(message: &str) -> Result<Content, Failure> {
    if message != "-" {
        return Ok(Content::Text(message.into()));
    }
    let bytes = text::read_at_most(io::stdin(), MAX_MESSAGE_BYTES)
        .map_err(|error| Failure::new(ErrorCode::InvalidPrompt, format!("cannot read the message: {error}")))?;
    Ok(Content::Text(text::decode(&bytes).into_owned()))
}
