//! The REPL, in line mode: a prompt, the turn that answers it, and the next prompt.

mod approval;
mod calls;
mod commands;
mod connection;
mod console;
mod cost;
mod diff;
mod editor;
mod keys;
mod opening;
mod picker;
mod pipeline;
mod questions;
mod recap;
mod reply;
mod screen;
mod trust;
mod turn;
mod view;

use std::io;

use connection::Connection;
use console::Console;

use super::{
    exit,
    output::Output,
    print::Look,
    stop::{Order, Stop},
    terminal,
};
use crate::{
    process::tty,
    protocol::{ErrorCode, Failure, Options},
    session::Shared,
};

/// Why a wait for the user ended with no answer.
enum Break {
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-D.
    Leave,
    Failed(Failure),
}

impl From<Failure> for Break {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<io::Error> for Break {
    fn from(error: io::Error) -> Self {
        Failure::new(ErrorCode::InternalError, format!("the terminal cannot be used: {error}")).into()
    }
}

struct Repl<'a> {
    console: &'a mut Console,
    session: &'a mut Connection,
    /// What another session would open with.
    options: Options,
    shared: &'a Shared,
    /// With `/model`.
    chosen_model: Option<String>,
}

/// Stdin and stdout must be a terminal.
pub async fn run(options: Options, shared: Shared, prompt: Option<String>, look: Look) -> io::Result<u8> {
    let output = Output::start(io::stdout())?;
    let (mut stop, hang_up) = (Stop::watch(&output)?, tty::hang_up()?);
    let mut console = Console::open(output.clone(), look, terminal::is_dumb(&shared.env))?;
    let mut open = None;
    let conversation = async {
        let (options, session) = opening::first_session(options, &shared, &mut console).await?;
        let session = open.insert(session);
        Err(Repl { console: &mut console, session, options, shared: &shared, chosen_model: None }
            .converse(prompt)
            .await)
    };
    let left = || Failure::new(ErrorCode::SessionEnded, "the user left");
    let ending: Result<(u8, Failure), Break> = tokio::select! {
        biased;
        () = hang_up => Ok((exit::SIGNAL, Failure::new(ErrorCode::Terminated, "the terminal hung up"))),
        Order::Settle(reason) = stop.next() => Ok((exit::FAILURE, reason)),
        ending = conversation => ending,
    };
    console.screen.stop_editing();
    let (code, reason) = ending.unwrap_or_else(|ending| match ending {
        Break::Leave => (exit::SUCCESS, left()),
        Break::Interrupt => (exit::SIGNAL, left()),
        Break::Failed(failure) => {
            console.screen.error(&failure.message);
            (exit::code_for(failure.code), failure)
        }
    });
    if let Some(session) = &mut open {
        let out_of_time = async { while let Order::Settle(_) = stop.next().await {} };
        tokio::select! {
            () = session.close(reason) => session.say_how_to_resume(&mut console.screen),
            () = out_of_time => {}
        }
    }
    drop(console);
    Ok(stop.finish(&output, None, code).await)
}

impl Repl<'_> {
    async fn converse(mut self, mut given: Option<String>) -> Break {
        self.console.keep_history_in(&self.session.config);
        self.greet().await;
        loop {
            match self.step(given.take()).await {
                Ok(()) | Err(Break::Interrupt) => {}
                Err(ending) => return ending,
            }
        }
    }

    async fn step(&mut self, given: Option<String>) -> Result<(), Break> {
        self.session.describe().await?;
        self.console.screen.gap();
        let line = match given {
            Some(line) => {
                self.console.screen.show_prompt(&line);
                line
            }
            None => {
                let commands = commands::all(self.session).into_iter().map(|command| command.name).collect();
                self.session.meanwhile(self.console.read_prompt(commands)).await?
            }
        };
        let line = line.trim_end();
        if line.is_empty() || self.run_command(line).await? { Ok(()) } else { self.run_prompt(line).await }
    }
}
