//! The Anthropic Messages API. History and stream events already have its shape.

use std::borrow::Cow;

use reqwest::RequestBuilder;
use serde::Serialize;
use serde_json::json;

use super::{
    CallError, ReplyBuilder, Request, ToolSpec,
    body::{open_list, write_item},
    catalog,
    http::{Api, Decoder},
    routing::Key,
    stream_event::StreamEvent,
};
use crate::{
    history::Message,
    protocol::{Block, ErrorCode},
    support::json,
};

/// Providers count the requested output against rate limits and the context, so the default is not the maximum.
const DEFAULT_OUTPUT_TOKENS: u64 = 64_000;
const UNKNOWN_MODEL_OUTPUT_TOKENS: u64 = 32_000;

pub(super) struct Messages;

#[derive(Serialize)]
struct Head<'a> {
    model: &'a str,
    max_tokens: u64,
    stream: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tools: &'a [&'a ToolSpec],
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[Marked<'a>; 1]>,
}

/// A block, with a mark if the provider should cache the request up to it.
#[derive(Serialize)]
struct Marked<'a> {
    #[serde(flatten)]
    block: &'a Block,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<serde_json::Value>,
}

#[derive(Serialize)]
struct MarkedMessage<'a> {
    role: crate::protocol::Role,
    content: Vec<Marked<'a>>,
}

fn marked(block: &Block, cached: bool) -> Marked<'_> {
    Marked { block, cache_control: cached.then(|| json!({"type": "ephemeral"})) }
}

impl Api for Messages {
    fn path(&self) -> &'static str {
        "/v1/messages"
    }

    fn add_headers(&self, request: RequestBuilder, key: Option<Key>) -> RequestBuilder {
        let request = request.header("anthropic-version", "2023-06-01");
        match key {
            Some(key) if key.variable.ends_with("_TOKEN") => request.bearer_auth(key.value),
            Some(key) => request.header("x-api-key", key.value),
            None => request,
        }
    }

    fn write_head(&self, request: &Request, out: &mut Vec<u8>) {
        let default_tokens = catalog::find(request.model)
            .map_or(UNKNOWN_MODEL_OUTPUT_TOKENS, |model| model.max_output_tokens.min(DEFAULT_OUTPUT_TOKENS));
        let system = Block::text(request.system);
        let head = Head {
            model: request.model,
            max_tokens: request.max_output_tokens.unwrap_or(default_tokens),
            stream: true,
            tools: request.tools,
            system: (!request.system.is_empty()).then(|| [marked(&system, true)]),
        };
        open_list(out, &head, "messages");
    }

    fn write_message(&self, message: &Message, is_last: bool, out: &mut Vec<u8>) {
        let blocks = message.content.iter().zip(1..);
        let content = blocks.map(|(block, number)| marked(block, is_last && number == message.content.len())).collect();
        write_item(out, &MarkedMessage { role: message.role, content });
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Messages)
    }
}

impl Decoder for Messages {
    fn feed(&mut self, name: Option<&str>, mut data: String, reply: &mut ReplyBuilder) -> Result<(), CallError> {
        if let Cow::Owned(repaired) = json::without_lone_surrogates(&data) {
            data = repaired;
        }
        let event = match name {
            // Nearly every event is one of these, and knowing the type saves a pass.
            Some("content_block_delta") => serde_json::from_str(&data).map(StreamEvent::ContentBlockDelta),
            _ if data.is_empty() => return Ok(()),
            _ => serde_json::from_str(&data),
        };
        match event {
            Ok(StreamEvent::Error { error }) => return Err(CallError::from_event(&error)),
            Ok(StreamEvent::Other) => {}
            Ok(event) => reply.apply(event, Some(data)),
            Err(error) => return Err(CallError::midway(ErrorCode::InvalidReply, format!("unreadable event: {error}"))),
        }
        Ok(())
    }
}
