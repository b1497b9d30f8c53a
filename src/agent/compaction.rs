//! Compaction: a summary takes the place of older messages in the model's view. The journal keeps them all.

use uuid::Uuid;

use super::{
    attempt::{Aside, ask_aside},
    context, limits,
    turn::Turn,
};
use crate::{
    history::{
        History,
        digest::{self, Digest},
        note,
        size::{BYTES_PER_TOKEN, bytes_of, tokens_of},
    },
    protocol::{
        Activity, Block, CompactMetadata, CompactResult, CompactTrigger, Content, ErrorCode, Failure, HookDetails,
        HookEvent, SystemEvent, UserFrame,
    },
    provider::Stop,
    store::{Compaction, Entry},
};

const INSTRUCTIONS: &str = include_str!("summary_prompt.md");
const SUMMARY_START: &str =
    "The earlier conversation was replaced by these notes, to make room. Read files again as needed.";

/// No request can be made of a smaller window.
const MIN_WINDOW_TOKENS: u64 = 512;
/// For a model whose window is not known, until a request fails.
const GUESSED_WINDOW_TOKENS: u64 = 200_000;
const MAX_KEPT_TOKENS: u64 = 20_000;
const MAX_SUMMARY_TOKENS: u64 = 16_000;
/// Requests for one summary. Beyond them, the middle of the history is left out.
const MAX_PIECES: usize = 64;

impl Turn<'_> {
    /// Before a request. If this fails the request may still fit, so the turn goes on.
    pub(super) async fn compact_if_nearly_full(&mut self) -> Result<(), Failure> {
        let Some(window) = self.window().filter(|_| !self.compaction_failed) else { return Ok(()) };
        let (threshold, conversation) = (context::threshold(window), &self.conversation);
        let has_grown = conversation.compacted_tokens == 0
            || conversation.history.estimated_tokens() > conversation.compacted_tokens + window / 8;
        let would_help = has_grown && self.reducible_tokens() >= window / 4 && self.fixed_tokens() < threshold;
        if self.request_tokens() < threshold || !would_help {
            return Ok(());
        }
        let outcome = self.compact(CompactTrigger::Auto, window, "").await;
        limits::check_budget(self.agent, self.job)?;
        match outcome {
            Err(failure) if self.job.halt.check().is_ok() && self.conversation.matches_journal() => {
                self.compaction_failed = true;
                self.agent.outbox.warn(format!("the conversation could not be compacted: {failure}"));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// After a request did not fit. Gives `overflow` back if compaction cannot help.
    pub(super) async fn make_room(&mut self, overflow: Failure) -> Result<(), Failure> {
        let size = self.request_tokens();
        // The rest is the prompt itself, the system prompt and the tools.
        if self.reducible_tokens() < size / 10 || self.window().is_some_and(|window| self.fixed_tokens() > window) {
            return Err(overflow);
        }
        let window = self.window().map_or(size, |known| known.min(size));
        self.compact(CompactTrigger::Auto, window, "").await?;
        limits::check_budget(self.agent, self.job)
    }

    /// `/compact`, with what the user wants kept.
    pub(super) async fn compact_on_request(&mut self, focus: &str) -> Result<(), Failure> {
        if self.conversation.history.messages().is_empty() {
            return Err(Failure::new(ErrorCode::InvalidPrompt, "there is no conversation to compact"));
        }
        self.compact(CompactTrigger::Manual, self.window().unwrap_or(GUESSED_WINDOW_TOKENS), focus).await
    }

    async fn compact(&mut self, trigger: CompactTrigger, window: u64, focus: &str) -> Result<(), Failure> {
        let status = |status, compact_result| SystemEvent::Status { status, permission_mode: None, compact_result };
        let (outbox, pre_tokens) = (&self.agent.outbox, self.request_tokens());
        let (agent, halt) = (self.agent, &self.job.halt);
        let about = HookDetails {
            trigger: Some(if matches!(trigger, CompactTrigger::Auto) { "auto" } else { "manual" }),
            ..HookDetails::default()
        };
        agent
            .fire(HookEvent::PreCompact, halt, || HookDetails {
                custom_instructions: Some(focus.into()),
                ..about.clone()
            })
            .await?;
        outbox.system(status(Some(Activity::Compacting), None));
        let outcome = self.summarize_within(trigger, window, focus).await;
        outbox.system(status(None, Some(if outcome.is_ok() { CompactResult::Success } else { CompactResult::Failed })));
        let (notes, Digest { kept, .. }) = outcome?;
        let text = format!("{}\n\n{notes}", note::wrap(SUMMARY_START));
        let after = History::compacted(vec![Block::text(&text)], kept.clone());
        let post_tokens = after.request_tokens(self.conversation.prefix_tokens);
        let summary = UserFrame { is_synthetic: true, ..self.user_frame(Content::Text(text), None) };
        let metadata = CompactMetadata { trigger, pre_tokens, post_tokens };
        // The note of the workspace and the date may have gone with the rest.
        self.conversation.situation = None;
        self.record([Entry::Compaction(Compaction { boundary_uuid: Uuid::new_v4(), metadata, summary, kept })]).await?;
        agent.fire(HookEvent::PostCompact, halt, || HookDetails { compact_summary: Some(notes), ..about }).await?;
        if agent.lineage.is_some() {
            return Ok(());
        }
        agent
            .fire(HookEvent::SessionStart, halt, || HookDetails { source: Some("compact"), ..HookDetails::default() })
            .await
            .map(drop)
    }

    /// Sizes are estimates and the window may be a guess, so it is halved until the requests fit.
    async fn summarize_within(
        &mut self,
        trigger: CompactTrigger,
        mut window: u64,
        focus: &str,
    ) -> Result<(String, Digest), Failure> {
        loop {
            window = window.max(MIN_WINDOW_TOKENS);
            let bytes = |tokens: u64| tokens as usize * BYTES_PER_TOKEN;
            let (messages, keep) = match trigger {
                CompactTrigger::Auto => {
                    (self.conversation.history.for_request().messages, (window / 8).min(MAX_KEPT_TOKENS))
                }
                CompactTrigger::Manual => (self.conversation.history.messages(), 0),
            };
            let mut digest = digest::divide(messages, &self.requests, bytes(keep), bytes(window / 2));
            if digest.pieces.len() > MAX_PIECES {
                digest.pieces.drain(1..digest.pieces.len() + 1 - MAX_PIECES);
                self.agent
                    .outbox
                    .warn("the conversation is too long to summarize whole, so its middle is left out".into());
            }
            match self.summarize(std::mem::take(&mut digest.pieces), (window / 8).min(MAX_SUMMARY_TOKENS), focus).await
            {
                Err(failure) if failure.code == ErrorCode::ContextOverflow && window > MIN_WINDOW_TOKENS => window /= 2,
                notes => return Ok((notes?, digest)),
            }
        }
    }

    async fn summarize(&mut self, pieces: Vec<String>, max_output_tokens: u64, focus: &str) -> Result<String, Failure> {
        let mut notes = String::new();
        for piece in pieces {
            let focus = if focus.is_empty() {
                String::new()
            } else {
                format!("\nThe user asks that the notes follow this: {focus}")
            };
            let words = max_output_tokens / 4;
            let text = format!(
                "<notes>\n{notes}\n</notes>\n<transcript>\n{piece}\n</transcript>\nWrite the notes, in at most {words} words.{focus}"
            );
            let aside = Aside {
                instructions: INSTRUCTIONS,
                text,
                max_output_tokens,
                max_retries: self.agent.config.limits.max_retries,
            };
            let reply = ask_aside(self.agent, self.job, aside).await?;
            notes = reply.text();
            match Stop::of(reply.stop_reason.as_deref()) {
                Stop::ContextFull => {
                    return Err(Failure::new(ErrorCode::ContextOverflow, "the summary filled the context window"));
                }
                Stop::Finished if !notes.trim().is_empty() => self.record([]).await?,
                // Less than this means that thinking took the allowance, and only a fragment was written.
                Stop::OutputLimit if tokens_of(notes.len()) >= words => {
                    self.agent.outbox.warn("the summary of the conversation was cut off at its limit".into());
                }
                _ => return Err(Failure::new(ErrorCode::InvalidReply, "the model wrote no summary")),
            }
        }
        Ok(notes)
    }

    fn window(&self) -> Option<u64> {
        context::window(self.agent, self.job.model())
    }

    fn request_tokens(&self) -> u64 {
        self.conversation.history.request_tokens(self.conversation.prefix_tokens)
    }

    /// The prompts that stay word for word.
    fn fixed_tokens(&self) -> u64 {
        tokens_of(self.requests.iter().map(bytes_of).sum())
    }

    fn reducible_tokens(&self) -> u64 {
        let history = &self.conversation.history;
        // The provider's own count knows better than ours how large the messages are.
        let counted = self.request_tokens().saturating_sub(self.conversation.prefix_tokens);
        history.estimated_tokens().max(counted).saturating_sub(self.fixed_tokens())
    }
}
