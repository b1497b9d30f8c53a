//! The command line: reads the arguments, and starts the front end that they ask for.

mod arguments;
mod auth;
mod fleet;
mod list_flags;
mod logging;
mod prompt;

use std::{
    ffi::OsString,
    io::{self, Write},
    process::ExitCode,
};

use arguments::{Arguments, InputFormat, Subcommand};

use crate::{
    config::{self, Environment},
    frontend::{
        acp, exit,
        print::{self, Format, Look},
        repl, stdio, terminal,
    },
    process::{host, keeper},
    protocol::{self, ErrorCode, Failure, PermissionMode},
    session::{Parts, Shared},
};

pub fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    if words.first().is_some_and(|name| name == keeper::NAME) {
        return keeper::main();
    }
    ExitCode::from(run(words).unwrap_or_else(|failure| {
        say(&failure.message);
        exit::code_for(failure.code)
    }))
}

fn run(words: Vec<OsString>) -> Result<u8, Failure> {
    let arguments = Arguments::read(words)?;
    if arguments.version {
        return print_line(&format!("{} (helmline)\n", crate::VERSION));
    }
    if let Some(Subcommand::Schema) = arguments.subcommand {
        return print_line(&protocol::schema());
    }
    let _log = logging::start(arguments.debug.as_deref(), arguments.debug_file.as_deref())?;
    host::guard_memory();
    let shared = Shared::new(Environment::new(std::env::vars_os()));
    let _traces = crate::telemetry::start(&shared.env);
    if let Some(Subcommand::Auth(command)) = &arguments.subcommand {
        let (report, code) = auth::run(command, &shared.env)?;
        return print_line(&report).map(|_| code);
    }
    let mut options = arguments.options.clone();
    config::inline_files(&mut options)?;
    if let Some(Subcommand::Fleet(command)) = &arguments.subcommand {
        return fleet::run(command, options, shared);
    }
    if let Some(Subcommand::Acp) = arguments.subcommand {
        let store = Parts::assemble(options.clone(), &shared)?.store;
        return on_runtime(acp::run(options, store, shared));
    }
    if arguments.input_format == InputFormat::StreamJson {
        // The agent's definition may come only with `initialize`.
        let parts = Parts::assemble(protocol::Options { agent: None, ..options.clone() }, &shared)?;
        return on_runtime(stdio::run(options, parts, shared));
    }
    let look =
        Look { verbosity: arguments.verbosity(), color: !arguments.no_color && terminal::wants_color(&shared.env) };
    let parts = Parts::assemble(options.clone(), &shared)?;
    let permissions = &parts.config.permissions;
    if permissions.mode == PermissionMode::BypassPermissions && options.allowed_tools.is_some() && !arguments.quiet {
        say("--allowed-tools does not restrict, and in bypassPermissions every tool runs; to restrict, use --tools");
    }
    if parts.config.include_partial_messages && arguments.output_format != Format::StreamJson {
        return Err(Failure::invalid_option("--include-partial-messages needs --output-format stream-json"));
    }
    if parts.config.session_mirror && arguments.output_format != Format::StreamJson {
        return Err(Failure::invalid_option("--session-mirror needs --output-format stream-json"));
    }
    if permissions.ask_host {
        return Err(Failure::invalid_option("--permission-prompt-tool stdio needs --input-format stream-json"));
    }
    if arguments.wants_repl() {
        return on_runtime(repl::run(options, shared, arguments.words, look));
    }
    if options.resume.as_deref() == Some("") {
        return Err(Failure::invalid_option("--resume needs a session's id or name; only the REPL has a picker"));
    }
    let prompt = host::exit_on_signal_during(exit::SIGNAL, || prompt::gather(&arguments)).map_err(internal)??;
    on_runtime(print::run(parts, prompt, arguments.output_format, look))
}

/// One thread runs every session: they mostly wait, and what blocks or computes goes to the blocking pool.
fn on_runtime(front_end: impl Future<Output = io::Result<u8>>) -> Result<u8, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(internal)?;
    let code = runtime.block_on(front_end).map_err(internal);
    // An abandoned search must not hold up the exit.
    runtime.shutdown_background();
    code
}

fn print_line(text: &str) -> Result<u8, Failure> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(internal(error)),
        _ => Ok(exit::SUCCESS),
    }
}

fn say(message: &str) {
    // With stderr closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "helmline: {}", terminal::visible(message));
}

fn internal(error: io::Error) -> Failure {
    Failure::new(ErrorCode::InternalError, error.to_string())
}
