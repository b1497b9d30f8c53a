//! The command line: a subcommand if the first word names one, and else a session.

mod arguments;
mod console;
mod environment;
mod frame_flags;
mod launch;
mod list_flags;
mod logging;
mod parsing;
mod place;
mod prompt;
mod session_flags;
mod subcommands;
mod tmux;

use std::{ffi::OsString, io, process::ExitCode};

use arguments::Arguments;
pub use arguments::definition;
use subcommands::Subcommand;

use crate::{
    frontend::exit,
    process::keeper,
    protocol::{ErrorCode, Failure},
};

pub fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    if words.first().is_some_and(|name| name == keeper::NAME) {
        return keeper::main();
    }
    ExitCode::from(run(words).unwrap_or_else(|failure| {
        console::say(&failure.message);
        exit::code_for(failure.code)
    }))
}

fn run(words: Vec<OsString>) -> Result<u8, Failure> {
    let rest = words.get(2..).unwrap_or_default();
    match words.get(1).and_then(|word| word.to_str()) {
        Some(tmux::PANE_FLAG) => tmux::take_over(rest),
        Some("run") => launch::run(&[&words[..1], rest].concat()),
        Some("help") => run([&words[..1], rest, &["--help".into()]].concat()),
        Some(name) if Subcommand::exists(name) => Subcommand::read(&words)?.run(),
        _ => launch::run(&words),
    }
}

/// One thread runs every session: they mostly wait, and what blocks or computes goes to the blocking pool.
fn block_on<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(internal)?;
    let outcome = runtime.block_on(work);
    // An abandoned search must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

fn on_runtime(front_end: impl Future<Output = io::Result<u8>>) -> Result<u8, Failure> {
    block_on(futures_util::TryFutureExt::map_err(front_end, internal))
}

fn internal(error: io::Error) -> Failure {
    Failure::new(ErrorCode::InternalError, error.to_string())
}
