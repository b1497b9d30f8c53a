//! The Chat Completions API, which most other servers also speak: writing its requests.

mod decoder;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{
    Request,
    body::{open_list, write_item},
    http::{Api, Decoder},
    routing::Key,
};
use crate::{
    history::Message,
    protocol::{Block, Content, ImageSource, Role, ToolResult},
};

/// On this API these take tools only with reasoning off.
const MODELS_WITHOUT_REASONING: [&str; 2] = ["gpt-6.1-terra", "gpt-6-luna"];

pub(super) struct ChatCompletions {
    pub output_limit_field: &'static str,
}

impl Api for ChatCompletions {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn add_headers(&self, request: RequestBuilder, key: Option<Key>) -> RequestBuilder {
        key.into_iter().fold(request, |request, key| request.bearer_auth(key.value))
    }

    fn write_head(&self, request: &Request, out: &mut Vec<u8>) {
        let mut head = json!({"model": request.model, "stream": true, "stream_options": {"include_usage": true}});
        if let Some(limit) = request.max_output_tokens {
            head[self.output_limit_field] = limit.into();
        }
        if !request.tools.is_empty() {
            let functions = request.tools.iter().map(|tool| {
                let function =
                    json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema});
                json!({"type": "function", "function": function})
            });
            head["tools"] = functions.collect();
            if MODELS_WITHOUT_REASONING.contains(&request.model) {
                head["reasoning_effort"] = "none".into();
            }
        }
        open_list(out, &head, "messages");
        if !request.system.is_empty() {
            write_item(out, &json!({"role": "system", "content": request.system}));
        }
    }

    fn write_message(&self, message: &Message, _is_last: bool, out: &mut Vec<u8>) {
        match message.role {
            Role::Assistant => write_item(out, &assistant_message(&message.content)),
            Role::User => write_user_messages(&message.content, out),
        }
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decoder::ChatDecoder>::default()
    }
}

fn assistant_message(content: &[Block]) -> Value {
    let call = |block: &Block| match block {
        Block::ToolUse(call) => {
            let function = json!({"name": call.name, "arguments": call.input.to_string()});
            Some(json!({"id": call.id, "type": "function", "function": function}))
        }
        _ => None,
    };
    let mut message = json!({"role": "assistant", "content": joined_text(content)});
    let calls: Vec<Value> = content.iter().filter_map(call).collect();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// A tool message holds only text, so a tool's images follow in a user message.
fn write_user_messages(content: &[Block], out: &mut Vec<u8>) {
    let mut parts: Vec<&Block> = Vec::new();
    for block in content {
        let Block::ToolResult(ToolResult { tool_use_id, content, is_error }) = block else {
            parts.push(block);
            continue;
        };
        let mut text = match content {
            Content::Text(text) => text.clone(),
            Content::Blocks(blocks) => {
                parts.extend(blocks.iter().filter(|block| matches!(block, Block::Image { .. })));
                Some(joined_text(blocks)).filter(|text| !text.is_empty()).unwrap_or("The image follows.".into())
            }
        };
        if *is_error {
            text.insert_str(0, "Error: ");
        }
        write_item(out, &json!({"role": "tool", "tool_call_id": tool_use_id, "content": text}));
    }
    if parts.iter().any(|part| part.as_text().is_none()) {
        write_item(out, &json!({"role": "user", "content": parts.into_iter().map(content_part).collect::<Value>()}));
    } else if !parts.is_empty() {
        // Plain text, since some servers take nothing else.
        write_item(out, &json!({"role": "user", "content": joined_text(parts)}));
    }
}

fn content_part(block: &Block) -> Value {
    let url = match block {
        Block::Image { source: ImageSource::Base64 { media_type, data } } => format!("data:{media_type};base64,{data}"),
        Block::Image { source: ImageSource::Url { url } } => url.clone(),
        _ => return json!({"type": "text", "text": block.as_text()}),
    };
    json!({"type": "image_url", "image_url": {"url": url}})
}

fn joined_text<'a>(blocks: impl IntoIterator<Item = &'a Block>) -> String {
    blocks.into_iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n\n")
}
