//! Stopping a turn, with the reason.

use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;

use crate::protocol::{ErrorCode, Failure};

#[derive(Clone, Default)]
pub struct Halt {
    token: CancellationToken,
    reason: Arc<OnceLock<Failure>>,
}

impl Halt {
    pub fn interrupt() -> Failure {
        Failure::new(ErrorCode::Interrupted, "the host interrupted the turn")
    }

    /// The first reason counts.
    pub fn request(&self, reason: Failure) {
        self.reason.get_or_init(|| reason);
        self.token.cancel();
    }

    pub fn check(&self) -> Result<(), Failure> {
        self.reason.get().cloned().map_or(Ok(()), Err)
    }

    /// The outcome of `work`, unless the turn is stopped first. Then `work` is dropped.
    pub(super) async fn unless_requested<T>(&self, work: impl Future<Output = T>) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = self.token.cancelled() => Err(self.check().err().unwrap_or_else(Self::interrupt)),
            outcome = work => Ok(outcome),
        }
    }

    pub(super) fn token(&self) -> &CancellationToken {
        &self.token
    }
}
