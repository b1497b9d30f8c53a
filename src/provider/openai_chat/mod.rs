//! The Chat Completions API, which most other servers also speak: writing its requests.

mod decoder;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Request,
    body::{open_list, write_item},
    http::{Api, Decoder},
    parts::{self, Part},
    reasoning,
    routing::Route,
    vendors::Echo,
};
use crate::{
    history::Message,
    protocol::{Block, Content, Role},
};

pub(super) struct ChatCompletions;

/// What a reply must carry back. It is kept as the signature of the reply's thinking.
#[derive(Default, Serialize, Deserialize)]
struct Carried {
    details: Vec<Value>,
    /// One for each call, or null.
    calls: Vec<Value>,
}

impl Api for ChatCompletions {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn write_head(&self, route: &Route, request: &Request, out: &mut Vec<u8>) {
        let quirks = &route.vendor.chat;
        let mut head = parts::head(route, request, quirks.output_limit_field);
        head["stream_options"] = json!({"include_usage": true});
        if let Some((_, fields)) = quirks.extra_fields.filter(|(start, _)| route.model.starts_with(start)) {
            reasoning::merge_json(&mut head, fields);
        }
        if !request.tools.is_empty() {
            let functions = request.tools.iter().map(|tool| {
                let function =
                    json!({"name": tool.name, "description": tool.description, "parameters": tool.input_schema});
                json!({"type": "function", "function": function})
            });
            head["tools"] = functions.collect();
        }
        open_list(out, &head, "messages");
        if !request.system.is_empty() {
            write_item(out, &json!({"role": "system", "content": request.system}));
        }
    }

    fn write_message(&self, route: &Route, message: &Message, _ends_cache: bool, out: &mut Vec<u8>) {
        match message.role {
            Role::Assistant => write_reply(&message.content, route.vendor.chat.echo, out),
            Role::User => write_user_messages(route, &message.content, out),
        }
    }

    fn decoder(&self, route: &Route, _request: &Request) -> Box<dyn Decoder> {
        Box::new(decoder::ChatDecoder::new(route.vendor.chat.echo))
    }
}

fn write_reply(content: &[Block], echo: Echo, out: &mut Vec<u8>) {
    let (mut calls, mut thought, mut carried) = (Vec::new(), String::new(), Carried::default());
    for block in content {
        match block {
            Block::ToolUse(call) => {
                let function = json!({"name": call.name, "arguments": call.input.to_string()});
                calls.push(json!({"id": call.id, "type": "function", "function": function}));
            }
            Block::Thinking { thinking, signature } => {
                thought.push_str(thinking);
                carried = serde_json::from_str(signature).unwrap_or_default();
            }
            _ => {}
        }
    }
    let text = parts::joined_text(content);
    if text.is_empty() && calls.is_empty() {
        return;
    }
    let mut message = json!({"role": "assistant", "content": text});
    match echo {
        // A reply by another model, or from before a compaction, has none. The stand-ins are the providers' own.
        Echo::Text => message["reasoning_content"] = if thought.is_empty() { " " } else { &thought }.into(),
        Echo::CallSignatures => {
            if carried.calls.iter().all(Value::is_null) {
                carried.calls = vec![json!({"google": {"thought_signature": "skip_thought_signature_validator"}})];
            }
            let signed = calls.iter_mut().zip(carried.calls).filter(|(_, extra)| !extra.is_null());
            signed.for_each(|(call, extra)| call["extra_content"] = extra);
        }
        Echo::Details if !carried.details.is_empty() => message["reasoning_details"] = carried.details.into(),
        Echo::Details | Echo::Nothing => {}
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    write_item(out, &message);
}

/// A tool message holds only text, so a tool's media follow in a user message.
fn write_user_messages(route: &Route, content: &[Block], out: &mut Vec<u8>) {
    let mut own_parts = Vec::new();
    for block in content {
        let Block::ToolResult(result) = block else {
            own_parts.push(Part::of(block, route));
            continue;
        };
        if let Content::Blocks(blocks) = &result.content {
            own_parts.extend(blocks.iter().filter(|block| block.is_media()).map(|block| Part::of(block, route)));
        }
        let text = parts::result_text(result);
        write_item(out, &json!({"role": "tool", "tool_call_id": result.tool_use_id, "content": text}));
    }
    let content = match own_parts.iter().map(Part::as_text).collect::<Option<Vec<_>>>() {
        _ if own_parts.is_empty() => return,
        // Plain text, since some servers take nothing else.
        Some(texts) => Value::from(texts.join("\n\n")),
        None => own_parts.into_iter().map(content_part).collect(),
    };
    write_item(out, &json!({"role": "user", "content": content}));
}

fn content_part(part: Part) -> Value {
    match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(url) => json!({"type": "image_url", "image_url": {"url": url}}),
        Part::Pdf(url) => json!({"type": "file", "file": {"filename": parts::PDF_NAME, "file_data": url}}),
    }
}
