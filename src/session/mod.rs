//! Sessions. Each is one task: a supervisor, and the actor that it keeps running.

mod actor;
mod chores;
mod extension_requests;
mod ledger;
mod mirror;
mod opening;
mod parts;
mod queue;
mod running;
mod settlement;
mod supervisor;

use std::sync::Arc;

pub use parts::{Parts, Shared};
pub use queue::check_prompt;
pub use settlement::refusal;
pub use supervisor::refuse;
use tokio::sync::mpsc;

use crate::{
    event::{Command, Sink},
    protocol::Failure,
};

/// The actor empties its mailbox without waiting, so this fills only while a session is still opening.
const MAILBOX_SIZE: usize = 1024;

/// The way into a session. Dropping the last one counts as `Command::Drain`.
#[derive(Clone)]
pub struct SessionHandle {
    mailbox: mpsc::Sender<Box<Command>>,
}

impl SessionHandle {
    /// Gives the command back if the session has ended.
    pub async fn send(&self, command: Command) -> Result<(), Box<Command>> {
        self.mailbox.send(Box::new(command)).await.map_err(|error| error.0)
    }
}

/// A session, and the future that runs it. That ends when nothing of the session is left, with an error if the
/// session could not open or had to be closed. Every command that was taken is answered by then.
pub fn open(parts: Parts, sink: Arc<dyn Sink>) -> (SessionHandle, impl Future<Output = Result<(), Failure>> + Send) {
    let (mailbox, commands) = mpsc::channel(MAILBOX_SIZE);
    (SessionHandle { mailbox }, supervisor::supervise(parts, sink, commands))
}
