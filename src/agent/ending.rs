//! Whether a turn that could end now does: it may still owe a structured answer, or be told to go on.

use serde_json::Value;

use super::turn::Turn;
use crate::{
    history::note,
    protocol::{Content, ErrorCode, Failure, HookDetails, HookEvent, UserFrame},
    store::Entry,
    tool::StructuredOutput,
};

const MAX_INVALID_OUTPUTS: u32 = 5;
const OUTPUT_REMINDER: &str = "You have not answered yet. Call the StructuredOutput tool with your answer.";

impl Turn<'_> {
    /// After a reply with no calls.
    pub(super) async fn ends_with_reply(&mut self) -> Result<bool, Failure> {
        let Some(output) = &self.agent.output else { return self.nothing_more_is_asked().await };
        let written = output.parse_reply(&self.job.tally.lock().text);
        match written {
            Some(value) => self.ends_with(value).await,
            None => {
                self.count_invalid_output()?;
                self.ask_for_more(OUTPUT_REMINDER.into()).await.map(|()| false)
            }
        }
    }

    /// After calls, with the names of their tools.
    pub(super) async fn ends_with_calls(&mut self, tools: &[String]) -> Result<bool, Failure> {
        match self.agent.output.as_ref().map(|output| output.take()) {
            Some(Some(value)) => self.ends_with(value).await,
            Some(None) if tools.iter().any(|name| name == StructuredOutput::NAME) => {
                self.count_invalid_output().map(|()| false)
            }
            _ => Ok(false),
        }
    }

    async fn ends_with(&mut self, value: Value) -> Result<bool, Failure> {
        self.job.tally.lock().text = value.to_string();
        let ends = self.nothing_more_is_asked().await?;
        self.job.tally.lock().structured_output = ends.then_some(value);
        Ok(ends)
    }

    async fn nothing_more_is_asked(&mut self) -> Result<bool, Failure> {
        if self.take_steering().await? {
            return Ok(false);
        }
        let Some(reason) = self.stop_hook_objects().await? else { return Ok(true) };
        self.stop_was_refused = true;
        self.ask_for_more(format!("A hook asks you to go on: {reason}")).await.map(|()| false)
    }

    pub(super) async fn stop_hook_objects(&self) -> Result<Option<String>, Failure> {
        let details = || HookDetails {
            stop_hook_active: Some(self.stop_was_refused),
            last_assistant_message: Some(self.job.tally.lock().text.clone()),
            ..HookDetails::default()
        };
        let verdict = self.agent.fire(HookEvent::Stop, &self.job.halt, details).await?;
        Ok(verdict.blocked().filter(|_| self.job.halt.check().is_ok()).map(Into::into))
    }

    fn count_invalid_output(&mut self) -> Result<(), Failure> {
        self.invalid_outputs += 1;
        if self.invalid_outputs < MAX_INVALID_OUTPUTS {
            return Ok(());
        }
        Err(Failure::new(
            ErrorCode::InvalidOutput,
            format!("the model gave no answer that fits the schema in {MAX_INVALID_OUTPUTS} tries"),
        ))
    }

    async fn ask_for_more(&mut self, text: String) -> Result<(), Failure> {
        let content = Content::Text(note::wrap(&text));
        self.record([Entry::User(UserFrame { is_synthetic: true, ..self.user_frame(content, None) })]).await
    }
}
