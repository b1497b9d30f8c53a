//! The Anthropic Messages API. History and stream events already have its shape.

use std::borrow::Cow;

use reqwest::RequestBuilder;
use serde::Serialize;
use serde_json::json;

use super::{
    CallError, ReplyBuilder, Request,
    body::{open_list, write_item},
    http::{Api, Decoder},
    parts,
    routing::{Key, Route},
    stream_event::StreamEvent,
};
use crate::{
    history::Message,
    protocol::{Block, ErrorCode},
    support::json,
};

pub(super) struct Messages;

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
            Some(key) if key.source.ends_with("_TOKEN") => request.bearer_auth(key.value),
            Some(key) => request.header("x-api-key", key.value),
            None => request,
        }
    }

    fn files_path(&self) -> &'static str {
        "/v1/files"
    }

    fn write_head(&self, route: &Route, request: &Request, out: &mut Vec<u8>) {
        let mut head = parts::head(route, request, "max_tokens");
        if let (Some(display), Some("adaptive" | "enabled")) =
            (&route.config.thinking_display, head["thinking"]["type"].as_str())
        {
            head["thinking"]["display"] = json!(display);
        }
        if let Some(total) = route.config.task_budget.filter(|_| !request.is_aside()) {
            head["output_config"]["task_budget"] = json!({"type": "tokens", "total": total});
        }
        if !request.tools.is_empty() {
            head["tools"] = json!(request.tools);
        }
        if !request.system.is_empty() {
            head["system"] = json!([marked(&Block::text(request.system), true)]);
        }
        open_list(out, &head, "messages");
    }

    fn write_message(&self, route: &Route, message: &Message, ends_cache: bool, out: &mut Vec<u8>) {
        let mut message = Cow::Borrowed(message);
        if !route.takes_pdf() && message.has_media() {
            message.to_mut().for_each_medium(|medium| {
                if let Block::Document { .. } = medium {
                    *medium = Block::text(parts::PDF_LEFT_OUT);
                }
            });
        }
        let blocks = message.content.iter().zip(1..);
        let content =
            blocks.map(|(block, number)| marked(block, ends_cache && number == message.content.len())).collect();
        write_item(out, &MarkedMessage { role: message.role, content });
    }

    fn decoder(&self, _route: &Route, _request: &Request) -> Box<dyn Decoder> {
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
