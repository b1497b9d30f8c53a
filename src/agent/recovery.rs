//! Going on after a failed call by other means than waiting: without a refused item, or on another model.

use super::turn::Turn;
use crate::{
    history::MediaRemoval,
    protocol::{ErrorCode, Failure},
    provider::{CallError, Refused, routing},
    store::Entry,
};

/// Failures in a row after which an overloaded or broken model is given up, if there is another.
const FAILURES_BEFORE_FALLBACK: u32 = 3;

impl Turn<'_> {
    /// Takes out of the history what `error` objects to, and says whether there was any.
    pub(super) async fn repair(&mut self, error: &CallError, has_repaired: bool) -> Result<bool, Failure> {
        let history = &self.conversation.history;
        let (removed, what) = if error.refuses(Refused::Reasoning) && history.has_thinking() {
            (None, "the model's earlier thinking")
        } else if !(error.refuses(Refused::Media) && history.has_media()) {
            return Ok(false);
        } else if has_repaired {
            (Some(MediaRemoval::All), "all images and PDFs")
        } else {
            // The earlier ones were accepted, unless the model has changed since.
            (Some(MediaRemoval::Latest), "the latest images and PDFs")
        };
        self.agent.outbox.warn(format!("trying again without {what}, since {}", error.failure.message));
        let prefix = self.conversation.prefix.clone().unwrap_or_default();
        self.record([Entry::Epoch { prefix, removed }]).await.map(|()| true)
    }

    /// Moves the rest of the prompt to the fallback model if `failure` is one that another model may not have.
    pub(super) fn fall_back(&self, failure: &Failure, failures: u32, can_retry: bool) -> bool {
        let is_time = match failure.code {
            ErrorCode::Overloaded | ErrorCode::ServerError => !can_retry || failures >= FAILURES_BEFORE_FALLBACK,
            ErrorCode::ModelNotFound | ErrorCode::RateLimit | ErrorCode::NetworkError => !can_retry,
            _ => false,
        };
        let config = &self.agent.config.model;
        let Some(name) = config.fallback_model.as_deref().filter(|_| is_time) else { return false };
        let (failed, next) = (self.job.model(), routing::model_id(config, Some(name), &self.agent.env()));
        let moves = next != failed && self.job.fallback.set(next.clone()).is_ok();
        if moves {
            self.agent.outbox.warn(format!("{next} answers this prompt in place of {failed}: {failure}"));
        }
        moves
    }
}
