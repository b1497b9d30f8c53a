//! Reading a Responses stream. Some servers leave out indexes and item ids, or send all `done` events at the end.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    protocol::{Block, ErrorCode, ToolUse},
    provider::{CallError, ReplyBuilder, http::Decoder, parts::OpenAiUsage, stream_event::Delta},
    support::json,
};

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    output_limit: Option<u64>,
    items: Vec<Item>,
    has_text: bool,
    refused: bool,
}

/// A call or a piece of reasoning.
struct Item {
    /// Its own id and its call's, as far as it has them.
    ids: Vec<Value>,
    is_call: bool,
    block: usize,
    has_deltas: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    delta: Value,
    item_id: Value,
    summary_index: Option<u64>,
    item: Value,
    response: Response,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Response {
    id: Option<String>,
    usage: Option<OpenAiUsage>,
    error: Option<Value>,
    incomplete_details: Option<Value>,
}

impl Decoder for ResponsesDecoder {
    fn feed(&mut self, _name: Option<&str>, data: String, reply: &mut ReplyBuilder) -> Result<(), CallError> {
        if matches!(data.trim(), "" | "[DONE]") {
            return Ok(());
        }
        let unreadable = |error| CallError::midway(ErrorCode::InvalidReply, format!("unreadable event: {error}"));
        let Event { kind, delta, item_id, summary_index, item, response, error } =
            json::parse(&data).map_err(unreadable)?;
        response.usage.into_iter().for_each(|usage| usage.report_to(reply));
        if let Some(error) = error.or(response.error) {
            return Err(CallError::from_event(&error));
        }
        let (kind, delta) = (kind.trim_start_matches("response."), serde_json::from_value(delta).unwrap_or_default());
        if matches!(kind, "error" | "failed") {
            return Err(CallError::from_event(&json::parse(&data).map_err(unreadable)?));
        }
        reply.start(response.id);
        match kind {
            "output_text.delta" | "refusal.delta" => self.add_text(delta, kind == "refusal.delta", reply),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => reply.add_thinking(delta),
            "reasoning_summary_part.added" if summary_index > Some(0) => reply.add_thinking("\n\n".into()),
            "function_call_arguments.delta" => {
                let known = self.items.iter().rposition(|item| item.ids.contains(&item_id));
                if let Some(position) = known.or_else(|| self.items.iter().rposition(|item| item.is_call)) {
                    self.items[position].has_deltas = true;
                    reply.extend(self.items[position].block, Delta::input(delta));
                }
            }
            "output_item.added" => self.open(&item, reply),
            "output_item.done" => self.complete(&item, reply),
            "completed" => reply.end(Some(self.natural_stop(reply).into())),
            "incomplete" => {
                let details = response.incomplete_details.unwrap_or_default();
                reply.end(Some(match details["reason"].as_str() {
                    Some("max_output_tokens") => "max_tokens".into(),
                    Some("content_filter") => "refusal".into(),
                    other => other.unwrap_or("incomplete").into(),
                }));
            }
            _ => {}
        }
        Ok(())
    }
}

impl ResponsesDecoder {
    pub fn new(output_limit: Option<u64>) -> Self {
        Self { output_limit, ..Self::default() }
    }

    fn add_text(&mut self, text: String, is_refusal: bool, reply: &mut ReplyBuilder) {
        self.has_text = true;
        self.refused |= is_refusal;
        reply.add_text(text);
    }

    fn open(&mut self, item: &Value, reply: &mut ReplyBuilder) {
        let text = |field: &str| item[field].as_str().unwrap_or_default().to_owned();
        let block = match item["type"].as_str() {
            Some("function_call") => {
                Block::ToolUse(ToolUse { id: text("call_id"), name: text("name"), input: json!({}) })
            }
            Some("reasoning") => Block::Thinking { thinking: String::new(), signature: String::new() },
            _ => return,
        };
        let is_call = matches!(block, Block::ToolUse(_));
        self.items.push(Item { ids: ids(item), is_call, block: reply.open(block), has_deltas: false });
    }

    /// Takes from a whole item what its deltas did not bring.
    fn complete(&mut self, item: &Value, reply: &mut ReplyBuilder) {
        if item["type"] == "message" && !self.has_text {
            for part in item["content"].as_array().into_iter().flatten() {
                let text = part["text"].as_str().or(part["refusal"].as_str()).unwrap_or_default();
                self.add_text(text.into(), part["type"] == "refusal", reply);
            }
        }
        let (is_call, ids) = (item["type"] == "function_call", ids(item));
        if !is_call && !item["encrypted_content"].is_string() {
            return;
        }
        let is_same = |known: &Item| known.is_call == is_call && known.ids.iter().any(|id| ids.contains(id));
        let unnamed = || self.items.iter().rposition(|known| known.is_call == is_call && known.ids.is_empty());
        let known = self.items.iter().rposition(is_same).or_else(unnamed);
        let position = known.unwrap_or_else(|| {
            let next = self.items.len();
            self.open(item, reply);
            next
        });
        match self.items.get(position) {
            Some(Item { is_call: true, has_deltas: false, block, .. }) => {
                reply.extend(*block, Delta::input(item["arguments"].as_str().unwrap_or_default().into()));
            }
            // The item itself is the signature, so that it goes back as it came.
            Some(Item { is_call: false, block, .. }) => {
                let kept = ["type", "id", "summary", "encrypted_content"].map(|field| (field, item[field].clone()));
                reply.extend(*block, Delta::signature(Value::from_iter(kept).to_string()));
            }
            _ => {}
        }
    }

    fn natural_stop(&self, reply: &ReplyBuilder) -> &'static str {
        match self.output_limit {
            _ if self.refused => "refusal",
            // llama.cpp calls a reply that it has cut off completed.
            Some(limit) if reply.usage().0.output_tokens >= limit => "max_tokens",
            _ if self.items.iter().any(|item| item.is_call) => "tool_use",
            _ => "end_turn",
        }
    }
}

fn ids(item: &Value) -> Vec<Value> {
    [&item["id"], &item["call_id"]]
        .into_iter()
        .filter(|id| id.as_str().is_some_and(|id| !id.is_empty()))
        .cloned()
        .collect()
}
