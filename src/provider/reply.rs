//! Building a reply from its stream, and passing the stream on to the host.

use async_trait::async_trait;
use serde_json::{Value, json, value::RawValue};
use uuid::Uuid;

use super::stream_event::{BlockDelta, Delta, Ending, MessageStart, StreamEvent};
use crate::{
    protocol::{Block, Usage},
    support::json,
};

/// Events are passed on when the stream pauses, or when this many have gathered.
const MAX_BATCH: usize = 256;

/// Takes stream events for a host that asked for them.
#[async_trait]
pub trait Relay: Send + Sync {
    fn send(&self, events: Vec<Box<RawValue>>);

    /// Waits while the host is behind.
    async fn ready(&self);
}

#[derive(Debug)]
pub struct Reply {
    pub id: String,
    pub model: String,
    pub content: Vec<Block>,
    /// Calls that must not run, by their position in `content`, with what to tell the model.
    pub broken_calls: Vec<(usize, String)>,
    pub stop_reason: Option<String>,
    pub stop_explanation: Option<String>,
    pub usage: Usage,
}

impl Reply {
    pub fn text(&self) -> String {
        self.content.iter().filter_map(Block::as_text).collect()
    }
}

/// What a stop reason asks of the turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Finished,
    OutputLimit,
    Paused,
    Refused,
    ContextFull,
    Unknown,
}

impl Stop {
    pub fn of(reason: Option<&str>) -> Self {
        match reason {
            Some("end_turn" | "stop_sequence" | "tool_use") => Self::Finished,
            Some("max_tokens") => Self::OutputLimit,
            Some("pause_turn") => Self::Paused,
            Some("refusal") => Self::Refused,
            Some("model_context_window_exceeded") => Self::ContextFull,
            _ => Self::Unknown,
        }
    }
}

/// One attempt's reply, as far as it has come.
pub struct ReplyBuilder<'a> {
    id: String,
    model: String,
    pub(super) drafts: Vec<Draft>,
    pub(super) stop_reason: Option<String>,
    stop_explanation: Option<String>,
    /// What the provider says that it charged.
    pub charged_usd: Option<f64>,
    usage: Usage,
    usage_is_final: bool,
    started: bool,
    ended: bool,
    relay: Option<&'a dyn Relay>,
    unsent: Vec<Box<RawValue>>,
}

pub(super) struct Draft {
    index: usize,
    pub block: Block,
    pub input_json: String,
    closed: bool,
}

impl<'a> ReplyBuilder<'a> {
    pub fn new(model: &str, relay: Option<&'a dyn Relay>) -> Self {
        Self {
            id: format!("msg_{}", Uuid::new_v4().simple()),
            model: model.into(),
            drafts: Vec::new(),
            stop_reason: None,
            stop_explanation: None,
            charged_usd: None,
            usage: Usage::default(),
            usage_is_final: false,
            started: false,
            ended: false,
            relay,
            unsent: Vec::new(),
        }
    }

    /// Makes a whole reply of `text`, and streams it as a model's would be.
    pub fn finish_with(mut self, text: String) -> Reply {
        self.start(None);
        self.add_text(text);
        self.end(Some("end_turn".into()));
        self.finish()
    }

    /// What the provider has reported so far, and whether that is all.
    pub fn usage(&self) -> (Usage, bool) {
        (self.usage, self.usage_is_final)
    }

    /// The reply, once it has ended well.
    pub fn finish(mut self) -> Reply {
        self.flush();
        let cut_short = Stop::of(self.stop_reason.as_deref()) != Stop::Finished;
        let last = self.drafts.len().saturating_sub(1);
        let (mut content, mut broken_calls) = (Vec::new(), Vec::new());
        for (position, mut draft) in self.drafts.into_iter().enumerate() {
            if let Err(fault) = draft.complete_input(cut_short && position == last) {
                broken_calls.push((content.len(), fault));
            }
            let is_empty = match &draft.block {
                Block::Thinking { thinking, signature } => thinking.is_empty() && signature.is_empty(),
                block => *block == Block::Unknown || block.as_text() == Some(""),
            };
            if !is_empty {
                content.push(draft.block);
            }
        }
        Reply {
            id: self.id,
            model: self.model,
            content,
            broken_calls,
            stop_reason: self.stop_reason,
            stop_explanation: self.stop_explanation,
            usage: self.usage,
        }
    }

    /// The text that had arrived. The host's stream is closed, so that its parser is not left inside a message.
    pub fn abort(mut self) -> Reply {
        if self.started && !self.ended {
            self.end(None);
        }
        let mut reply = self.finish();
        reply.content.retain(|block| block.as_text().is_some_and(|text| !text.trim().is_empty()));
        reply.broken_calls.clear();
        reply
    }

    pub(super) fn lacks_its_call(&self) -> bool {
        self.stop_reason.as_deref() == Some("tool_use")
            && !self.drafts.iter().any(|draft| matches!(draft.block, Block::ToolUse(_)))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Takes an event. `raw` is its JSON as the provider sent it, which the host then gets unchanged.
    pub(super) fn apply(&mut self, event: StreamEvent, raw: Option<String>) {
        if self.relay.is_some() {
            let encoded = raw.map_or_else(|| serde_json::value::to_raw_value(&event), RawValue::from_string);
            self.unsent.extend(encoded);
        }
        match event {
            StreamEvent::MessageStart { message } => {
                self.started = true;
                message.usage.apply_to(&mut self.usage);
                for (known, reported) in [(&mut self.id, message.id), (&mut self.model, message.model)] {
                    if !reported.is_empty() {
                        *known = reported;
                    }
                }
            }
            StreamEvent::ContentBlockStart { index, content_block: block } => {
                self.drafts.push(Draft { index, block, input_json: String::new(), closed: false });
            }
            StreamEvent::ContentBlockDelta(BlockDelta { index, delta }) => {
                self.draft(index).into_iter().for_each(|draft| draft.extend(&delta));
            }
            StreamEvent::ContentBlockStop { index } => {
                self.draft(index).into_iter().for_each(|draft| draft.closed = true)
            }
            StreamEvent::MessageDelta { delta, usage } => {
                self.stop_reason = delta.stop_reason.or(self.stop_reason.take());
                self.stop_explanation =
                    delta.stop_details.and_then(|details| Some(details["explanation"].as_str()?.into()));
                if let Some(usage) = usage {
                    usage.apply_to(&mut self.usage);
                    self.usage_is_final |= usage.output_tokens.is_some();
                }
            }
            StreamEvent::MessageStop => self.ended = true,
            StreamEvent::Error { .. } | StreamEvent::Other => {}
        }
    }

    /// For a provider with another grammar: opens the message, if that is still to do.
    pub(super) fn start(&mut self, id: Option<String>) {
        if !self.started {
            let Value::Object(other) = json!({"type": "message", "role": "assistant", "content": []}) else { return };
            let id = id.filter(|id| !id.is_empty()).unwrap_or_else(|| self.id.clone());
            let message = MessageStart { id, model: self.model.clone(), usage: self.usage.into(), other };
            self.apply(StreamEvent::MessageStart { message }, None);
        }
    }

    /// Opens a block after closing the last, and returns its index.
    pub(super) fn open(&mut self, content_block: Block) -> usize {
        self.close_last();
        let index = self.drafts.len();
        self.apply(StreamEvent::ContentBlockStart { index, content_block }, None);
        index
    }

    pub(super) fn extend(&mut self, index: usize, delta: Delta) {
        self.apply(StreamEvent::ContentBlockDelta(BlockDelta { index, delta }), None);
    }

    /// Adds to the last block if it is text, and opens one if not.
    pub(super) fn add_text(&mut self, text: String) {
        let index = self.last_or_open(Block::text(""));
        self.extend(index, Delta::text(text));
    }

    pub(super) fn add_thinking(&mut self, thinking: String) {
        let index = self.last_or_open(Block::Thinking { thinking: String::new(), signature: String::new() });
        self.extend(index, Delta::thinking(thinking));
    }

    /// After the end: signs the reply's thinking, so that the history keeps it. A reply with none gets an empty one.
    pub(super) fn sign(&mut self, signature: String) {
        if !self.drafts.iter().any(|draft| matches!(draft.block, Block::Thinking { .. })) {
            let block = Block::Thinking { thinking: String::new(), signature: String::new() };
            self.drafts.insert(0, Draft { index: self.drafts.len(), block, input_json: String::new(), closed: true });
        }
        for draft in &mut self.drafts {
            if let Block::Thinking { signature: empty, .. } = &mut draft.block {
                empty.clone_from(&signature);
            }
        }
    }

    /// Counts usage at once, since the stream may still fail.
    pub(super) fn report_usage(&mut self, usage: Usage) {
        (self.usage, self.usage_is_final) = (usage, true);
    }

    pub(super) fn end(&mut self, stop_reason: Option<String>) {
        self.close_last();
        let usage_is_final = self.usage_is_final;
        let usage = Some(self.usage.into());
        self.apply(StreamEvent::MessageDelta { delta: Ending { stop_reason, stop_details: None }, usage }, None);
        self.usage_is_final = usage_is_final;
        self.apply(StreamEvent::MessageStop, None);
    }

    pub(super) fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub(super) fn batch_is_full(&self) -> bool {
        self.unsent.len() >= MAX_BATCH
    }

    /// Passes on the events that have gathered, and waits while the host is behind.
    pub(super) async fn relay(&mut self) {
        self.flush();
        if let Some(relay) = self.relay {
            relay.ready().await;
        }
    }

    fn flush(&mut self) {
        if let Some(relay) = self.relay.filter(|_| self.has_unsent()) {
            relay.send(std::mem::take(&mut self.unsent));
        }
    }

    fn last_or_open(&mut self, empty: Block) -> usize {
        match self.drafts.last() {
            Some(last) if std::mem::discriminant(&last.block) == std::mem::discriminant(&empty) => last.index,
            _ => self.open(empty),
        }
    }

    fn close_last(&mut self) {
        if let Some(index) = self.drafts.last().filter(|last| !last.closed).map(|last| last.index) {
            self.apply(StreamEvent::ContentBlockStop { index }, None);
        }
    }

    fn draft(&mut self, index: usize) -> Option<&mut Draft> {
        self.drafts.iter_mut().rfind(|draft| draft.index == index)
    }
}

impl Draft {
    fn extend(&mut self, delta: &Delta) {
        match &mut self.block {
            Block::Text { text } => text.extend(delta.text.as_deref()),
            Block::Thinking { thinking, signature } => {
                thinking.extend(delta.thinking.as_deref());
                signature.extend(delta.signature.as_deref());
            }
            _ => self.input_json.extend(delta.partial_json.as_deref()),
        }
    }

    /// Gives a call its input. If that is not whole, the input is left empty and the error says why.
    fn complete_input(&mut self, cut_short: bool) -> Result<(), String> {
        let Block::ToolUse(call) = &mut self.block else { return Ok(()) };
        let given = std::mem::replace(&mut call.input, json!({}));
        if cut_short {
            return Err("Not run: the reply was cut off inside this call. Send less at a time.".into());
        }
        let input = if self.input_json.trim().is_empty() { Ok(given) } else { json::parse(&self.input_json) };
        match input {
            Ok(Value::Null) => Ok(()),
            Ok(input @ Value::Object(_)) => {
                call.input = input;
                Ok(())
            }
            Ok(_) => Err("Not run: the input must be a JSON object.".into()),
            Err(error) => Err(format!("Not run: the input is not valid JSON ({error}). Send the call again.")),
        }
    }
}
