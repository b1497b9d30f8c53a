//! A control command whose reply the front end waits for.

use tokio::sync::oneshot;

use crate::{
    event::{Command, Control, Outcome, Responder},
    protocol::{ErrorCode, Failure},
    session::SessionHandle,
};

/// Sends the command, and returns a future for the reply.
pub(super) async fn control(handle: &SessionHandle, control: Control) -> impl Future<Output = Outcome> + use<> {
    let (deliver, reply) = oneshot::channel();
    let responder = Responder::new(move |outcome| drop(deliver.send(outcome)));
    if let Err(command) = handle.send(Command::Control(control, responder)).await
        && let Command::Control(_, responder) = *command
    {
        responder.send(Err(has_ended()));
    }
    async { reply.await.unwrap_or_else(|_| Err(has_ended())) }
}

pub(super) fn has_ended() -> Failure {
    Failure::new(ErrorCode::SessionEnded, "the session has ended")
}
