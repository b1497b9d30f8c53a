//! Sessions. Each is one task: a supervisor, and the actor that it keeps running.

mod actor;
mod chores;
mod extension_requests;
mod handle;
mod ledger;
mod mirror;
mod opening;
mod parts;
mod queue;
mod running;
mod settlement;
mod supervisor;

use std::sync::Arc;

pub use handle::{SessionHandle, has_ended};
pub use parts::{Parts, Shared};
pub use queue::check_prompt;
pub use settlement::refusal;
pub use supervisor::refuse;
use tokio::sync::mpsc;

use crate::{event::Sink, protocol::Failure};

/// The actor empties its mailbox without waiting, so this fills only while a session is still opening.
pub const MAILBOX_SIZE: usize = 1024;

/// A session, and the future that runs it. That ends when nothing of the session is left, with an error if the
/// session could not open or had to be closed. Every command that was taken is answered by then.
pub fn open(parts: Parts, sink: Arc<dyn Sink>) -> (SessionHandle, impl Future<Output = Result<(), Failure>> + Send) {
    let (mailbox, commands) = mpsc::channel(MAILBOX_SIZE);
    (SessionHandle(mailbox), supervisor::supervise(parts, sink, commands))
}
