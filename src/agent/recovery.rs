//! Going on after a failed call by other means than waiting: without a refused item, or on another model.

use super::{Agent, Assignment, attempt::Attempt, context, turn::Turn};
use crate::{
    history::MediaRemoval,
    protocol::{ErrorCode, Failure},
    provider::{CallError, Refused, routing},
};

/// Failures in a row after which an overloaded or broken model is given up, if there is another.
const FAILURES_BEFORE_FALLBACK: u32 = 3;

/// What to remove beside the thinking, which every repair drops, and its name.
type Repair = (Option<MediaRemoval>, &'static str);
const THINKING: Repair = (None, "the model's earlier thinking");
const LATEST_MEDIA: Repair = (Some(MediaRemoval::Latest), "the latest images and PDFs");
const ALL_MEDIA: Repair = (Some(MediaRemoval::All), "all images and PDFs");

impl Turn<'_> {
    /// Tries again without what `error` objects to. The history loses it only if that helps.
    pub(super) async fn send_repaired(&mut self, error: CallError, has_compacted: bool) -> Result<Attempt, Failure> {
        for (removed, what) in self.repairs_for(&error, has_compacted) {
            let mut trial = self.conversation.history.clone();
            trial.start_epoch_without(removed);
            match self.send_request(Some(&mut trial)).await {
                Attempt::Failed(again) if !again.failure.retryable => {}
                Attempt::Replied(reply) => {
                    self.agent.outbox.warn(format!("going on without {what}, since {}", error.failure.message));
                    let prefix = self.conversation.prefix.clone().unwrap_or_default();
                    self.record([self.epoch_start(prefix, removed)]).await?;
                    return Ok(Attempt::Replied(reply));
                }
                undecided => return Ok(undecided),
            }
        }
        Ok(Attempt::Failed(error))
    }

    fn repairs_for(&self, error: &CallError, has_compacted: bool) -> Vec<Repair> {
        let history = &self.conversation.history;
        let mut repairs = Vec::new();
        repairs.extend((error.refuses(Refused::Reasoning) && history.has_thinking()).then_some(THINKING));
        if error.refuses(Refused::Media) && history.has_media() {
            // The earlier ones were accepted, unless the model has changed since.
            repairs.push(LATEST_MEDIA);
            repairs.extend(history.messages().iter().filter(|message| message.has_media()).nth(1).map(|_| ALL_MEDIA));
        }
        // A PDF's size says little about its tokens, so one can overflow a history that a summary would only harm.
        if error.failure.code == ErrorCode::ContextOverflow && history.ends_with_pdf() {
            let size = history.request_tokens(self.conversation.prefix_tokens);
            let has_room = context::window(self.agent, self.job.model()).is_none_or(|window| size < window / 2);
            repairs.extend((has_room || has_compacted).then_some(LATEST_MEDIA));
        }
        repairs
    }
}

/// Moves the rest of the prompt to the fallback model if `failure` is one that another model may not have.
pub(super) fn fall_back(agent: &Agent, job: &Assignment, failure: &Failure, failures: u32, can_retry: bool) -> bool {
    let is_time = match failure.code {
        ErrorCode::Overloaded | ErrorCode::ServerError => !can_retry || failures >= FAILURES_BEFORE_FALLBACK,
        ErrorCode::ModelNotFound | ErrorCode::RateLimit | ErrorCode::NetworkError => !can_retry,
        _ => false,
    };
    let config = &agent.config.model;
    let Some(name) = config.fallback_model.as_deref().filter(|_| is_time) else { return false };
    let (failed, next) = (job.model(), routing::model_id(config, Some(name), &agent.env()));
    let moves = next != failed && job.fallback.set(next.clone()).is_ok();
    if moves {
        agent.outbox.warn(format!("{next} answers this prompt in place of {failed}: {failure}"));
    }
    moves
}
