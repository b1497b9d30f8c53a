//! The way into a session.

use tokio::sync::{mpsc, oneshot};

use crate::{
    event::{Command, Control, Outcome, Responder},
    protocol::{ControlReply, ErrorCode, Failure, Initialized},
};

/// Dropping the last one counts as `Command::Drain`.
#[derive(Clone)]
pub struct SessionHandle(pub(super) mpsc::Sender<Box<Command>>);

impl SessionHandle {
    /// Gives the command back if the session has ended.
    pub async fn send(&self, command: Command) -> Result<(), Box<Command>> {
        self.0.send(Box::new(command)).await.map_err(|error| error.0)
    }

    /// Sends the command, and returns a future for the reply.
    pub async fn control(&self, control: Control) -> impl Future<Output = Outcome> + use<> {
        let (deliver, reply) = oneshot::channel();
        let responder = Responder::new(move |outcome| drop(deliver.send(outcome)));
        if let Err(command) = self.send(Command::Control(control, responder)).await
            && let Command::Control(_, responder) = *command
        {
            responder.send(Err(has_ended()));
        }
        async { reply.await.unwrap_or_else(|_| Err(has_ended())) }
    }

    /// The reply also says whether the session could open.
    pub async fn describe(&self) -> impl Future<Output = Result<Box<Initialized>, Failure>> + use<> {
        let reply = self.control(Control::Describe).await;
        async {
            let ControlReply::Initialized(description) = reply.await? else {
                return Err(Failure::new(ErrorCode::InternalError, "the session did not describe itself"));
            };
            Ok(description)
        }
    }

    /// Stops the running turn, and withdraws the prompts that wait.
    pub async fn interrupt(&self) -> impl Future<Output = Outcome> + use<> {
        self.control(Control::Interrupt { cancel_queued: true, only_for: None }).await
    }

    /// Its prompts fail with `reason`. It does not wait for the end.
    pub async fn end(&self, reason: Failure) {
        // A session that has ended needs no telling.
        let _ = self.send(Command::Control(Control::End(reason), Responder::none())).await;
    }
}

pub fn has_ended() -> Failure {
    Failure::new(ErrorCode::SessionEnded, "the session has ended")
}
