//! Getting the conversation's next reply, through retries and overflows, and recording it.

use super::{
    attempt::{Attempt, attempt, prepare_retry},
    tool_calls::Call,
    turn::Turn,
};
use crate::{
    history::History,
    protocol::{
        Activity, ApiErrorKind, AssistantFrame, AssistantMessage, Block, ErrorCode, Failure, MessageKind, Role,
        SystemEvent, Usage,
    },
    provider::{Relay, Reply, ReplyBuilder, Request, Stop, retry::Retries},
    store::Entry,
};

/// For one reply. Each keeps less than the one before.
const MAX_COMPACTIONS: u32 = 3;

const NO_MODEL: &str = "<synthetic>";

impl Turn<'_> {
    /// With `continues`, the reply's text adds to that of the last one, which stopped short.
    pub(super) async fn ask_model(&mut self, continues: bool) -> Result<(Stop, Vec<Call>), Failure> {
        let (mut retries, mut compactions) = (Retries::new(self.agent.config.limits.max_retries), 0);
        loop {
            self.record_news().await?;
            let attempt = match self.send_request(None).await {
                Attempt::Failed(error) => self.send_repaired(error, compactions > 0).await?,
                other => other,
            };
            let recovery = match attempt {
                Attempt::Replied(reply) => return self.accept(reply, continues).await,
                Attempt::Halted(reply, halt) => {
                    let text = reply.text();
                    self.record(self.reply_entries(reply, true)).await?;
                    self.keep_text(text, continues, false);
                    return Err(halt);
                }
                Attempt::Failed(error)
                    if error.failure.code == ErrorCode::ContextOverflow && compactions < MAX_COMPACTIONS =>
                {
                    compactions += 1;
                    self.make_room(error.failure).await
                }
                Attempt::Failed(error) => prepare_retry(self.agent, self.job, &mut retries, error).await,
            };
            if let Err(failure) = recovery {
                if let Some(message) = self.error_message(&failure) {
                    self.record([message]).await?;
                }
                return Err(failure);
            }
        }
    }

    /// With `trial` in place of the conversation's history, if given.
    pub(super) async fn send_request(&mut self, trial: Option<&mut History>) -> Attempt {
        let agent = self.agent;
        let relay = agent.config.include_partial_messages.then_some(&*agent.outbox as &dyn Relay);
        if relay.is_some() {
            agent.outbox.system(SystemEvent::Status {
                status: Some(Activity::Requesting),
                permission_mode: None,
                compact_result: None,
            });
        }
        let offered = agent.offered_tools();
        let tools: Vec<_> = offered.iter().map(|tool| tool.spec()).collect();
        let request = Request {
            model: self.job.model(),
            reasoning: self.job.reasoning,
            session_id: agent.outbox.session_id(),
            system: self.conversation.system_prompt.as_deref().unwrap_or_default(),
            tools: &tools,
            history: trial.unwrap_or(&mut self.conversation.history).for_request(),
            max_output_tokens: agent.config.limits.max_output_tokens,
            idle_timeout: agent.config.limits.idle_timeout,
            env: &agent.env(),
        };
        attempt(agent, self.job, &request, &mut self.conversation.cache, relay).await
    }

    async fn accept(&mut self, mut reply: Reply, continues: bool) -> Result<(Stop, Vec<Call>), Failure> {
        self.conversation.history.assign_call_ids(&mut reply.content);
        let (stop, calls) = (Stop::of(reply.stop_reason.as_deref()), Call::all_in(&reply));
        let (text, stop_reason) = (reply.text(), reply.stop_reason.clone());
        let stop_explanation = reply.stop_explanation.take();
        self.record(self.reply_entries(reply, false)).await?;
        // A final reply with no text has no answer, and earlier text must not pass for one.
        self.keep_text(text, continues, calls.is_empty());
        let mut tally = self.job.tally.lock();
        tally.replies += 1;
        (tally.stop_reason, tally.stop_explanation) = (stop_reason, stop_explanation);
        Ok((stop, calls))
    }

    fn keep_text(&self, text: String, continues: bool, is_last: bool) {
        let kept = &mut self.job.tally.lock().text;
        if continues {
            kept.push_str(&text);
        } else if is_last || !text.is_empty() {
            *kept = text;
        }
    }

    /// One frame for each block.
    fn reply_entries(&self, reply: Reply, aborted: bool) -> Vec<Entry> {
        let frame =
            |block| AssistantFrame { aborted, ..self.assistant_frame(&reply.id, &reply.model, block, reply.usage) };
        reply.content.into_iter().map(frame).map(Entry::Assistant).collect()
    }

    /// Hosts show an API failure from a message of this form. It never goes back to a model.
    fn error_message(&self, failure: &Failure) -> Option<Entry> {
        let (id, text) = (uuid::Uuid::new_v4().to_string(), Block::text(&failure.message));
        let frame = self.assistant_frame(&id, NO_MODEL, text, Usage::default());
        Some(Entry::Assistant(AssistantFrame { error: Some(ApiErrorKind::of(failure.code)?), ..frame }))
    }

    /// Records a reply that no model wrote.
    pub(super) async fn reply_with(&mut self, text: String) -> Result<(), Failure> {
        let relay = self.agent.config.include_partial_messages.then_some(&*self.agent.outbox as &dyn Relay);
        let reply = ReplyBuilder::new(NO_MODEL, relay).finish_with(text.clone());
        self.job.tally.lock().text = text;
        self.record(self.reply_entries(reply, false)).await
    }

    fn assistant_frame(&self, id: &str, model: &str, block: Block, usage: Usage) -> AssistantFrame {
        let message = AssistantMessage {
            id: id.into(),
            kind: MessageKind::Message,
            role: Role::Assistant,
            model: model.into(),
            content: vec![block],
            stop_reason: None,
            usage,
        };
        AssistantFrame {
            message,
            parent_tool_use_id: None,
            error: None,
            aborted: false,
            stamp: self.agent.outbox.stamp(),
        }
    }
}
