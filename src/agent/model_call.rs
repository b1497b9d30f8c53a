//! Getting one reply: attempts, retries, what they cost, and recording the one that ended well.

use std::time::Instant;

use super::{tool_calls::Call, turn::Turn};
use crate::{
    protocol::{
        Activity, ApiErrorKind, AssistantFrame, AssistantMessage, Block, Failure, MessageKind, Role, SystemEvent, Usage,
    },
    provider::{CallError, Relay, Reply, ReplyBuilder, Request, Stop, retry::Retries},
    store::Entry,
};

enum Attempt {
    Replied(Reply),
    Failed(CallError),
    /// With the text that had arrived.
    Halted(Reply, Failure),
}

impl Turn<'_> {
    /// With `continues`, the reply's text adds to that of the last one, which stopped short.
    pub(super) async fn ask_model(&mut self, continues: bool) -> Result<(Stop, Vec<Call>), Failure> {
        let mut retries = Retries::new(self.agent.config.limits.max_retries);
        let news = self.news();
        self.record(news).await?;
        loop {
            let error = match self.attempt().await {
                Attempt::Replied(reply) => return self.accept(reply, continues).await,
                Attempt::Halted(reply, halt) => {
                    let text = reply.text();
                    self.record(self.reply_entries(reply, true)).await?;
                    self.keep_text(text, continues, false);
                    return Err(halt);
                }
                Attempt::Failed(error) => error,
            };
            let Some((number, wait)) = retries.after(&error) else {
                self.record(self.error_message(&error.failure)).await?;
                return Err(error.failure);
            };
            self.record([]).await?;
            self.agent.outbox.system(SystemEvent::ApiRetry {
                attempt: number,
                max_retries: self.agent.config.limits.max_retries,
                retry_delay_ms: wait.as_millis() as u64,
                error_status: error.failure.status,
                error: ApiErrorKind::of(error.failure.code).unwrap_or(ApiErrorKind::Unknown),
                message: error.failure.message,
            });
            self.job.halt.unless_requested(tokio::time::sleep(wait)).await?;
            super::limits::check(self.agent, self.job)?;
        }
    }

    async fn attempt(&mut self) -> Attempt {
        let (agent, env, started) = (self.agent, self.agent.env(), Instant::now());
        let relay = agent.config.include_partial_messages.then_some(&*agent.outbox as &dyn Relay);
        if relay.is_some() {
            agent.outbox.system(SystemEvent::Status { status: Some(Activity::Requesting), permission_mode: None });
        }
        let tools: Vec<_> = agent.offered_tools().into_iter().map(|tool| tool.spec()).collect();
        let request = Request {
            model: &self.job.model,
            system: self.conversation.system_prompt.as_deref().unwrap_or_default(),
            tools: &tools,
            history: self.conversation.history.for_request(),
            max_output_tokens: agent.config.limits.max_output_tokens,
            idle_timeout: agent.config.limits.idle_timeout,
            env: &env,
        };
        let mut reply = ReplyBuilder::new(&self.job.model, relay);
        let call = agent.provider.call(&request, &mut self.conversation.cache, &mut reply);
        let outcome = self.job.halt.unless_requested(call).await;
        self.job.tally.lock().api_time += started.elapsed();
        let usage = reply.usage();
        self.job.tally.lock().unmetered |= matches!(outcome, Ok(Ok(()))) && !usage.1;
        let attempt = match outcome {
            Ok(Ok(())) => Attempt::Replied(reply.finish()),
            Ok(Err(mut error)) => {
                env.hide_secrets(&mut error.failure.message);
                tracing::debug!(code = ?error.failure.code, message = error.failure.message, "model call failed");
                Attempt::Failed(error)
            }
            Err(halt) => Attempt::Halted(reply.abort(), halt),
        };
        if !matches!(&attempt, Attempt::Failed(error) if error.unbilled) {
            self.job.charge(usage);
        }
        attempt
    }

    async fn accept(&mut self, mut reply: Reply, continues: bool) -> Result<(Stop, Vec<Call>), Failure> {
        self.conversation.history.assign_call_ids(&mut reply.content);
        let (stop, calls) = (Stop::of(reply.stop_reason.as_deref()), Call::all_in(&reply));
        let (text, stop_reason) = (reply.text(), reply.stop_reason.clone());
        self.record(self.reply_entries(reply, false)).await?;
        // A final reply with no text has no answer, and earlier text must not pass for one.
        self.keep_text(text, continues, calls.is_empty());
        let mut tally = self.job.tally.lock();
        tally.replies += 1;
        tally.stop_reason = stop_reason;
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
        let frame = self.assistant_frame(&id, "<synthetic>", text, Usage::default());
        Some(Entry::Assistant(AssistantFrame { error: Some(ApiErrorKind::of(failure.code)?), ..frame }))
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
