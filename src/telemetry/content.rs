//! Messages as the GenAI conventions write them, for those who opt in. Credentials are hidden, and sizes limited.

use serde_json::{Value, json};

use crate::{
    config::Environment,
    history::Message,
    protocol::{Block, Content},
    provider::Reply,
    support::{json::for_each_string, text::clip_middle},
};

/// For one text, or one call's arguments.
const MAX_PART_BYTES: usize = 8 << 10;
/// Of a conversation, the latest parts are kept until they pass this.
const MAX_ATTRIBUTE_BYTES: usize = 32 << 10;

pub(super) fn text(text: &str, env: &Environment) -> String {
    let mut text = text.to_owned();
    env.hide_secrets(&mut text);
    clip_middle(&text, MAX_PART_BYTES).into_owned()
}

/// Arguments that are too large become the two ends of their JSON.
pub(super) fn arguments(input: &Value, env: &Environment) -> Value {
    let mut input = input.clone();
    for_each_string(&mut input, &mut |string| env.hide_secrets(string));
    let encoded = input.to_string();
    if encoded.len() <= MAX_PART_BYTES { input } else { clip_middle(&encoded, MAX_PART_BYTES).into() }
}

pub(super) fn result(content: &Content, env: &Environment) -> String {
    match content {
        Content::Text(whole) => text(whole, env),
        Content::Blocks(blocks) => text(&blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n"), env),
    }
}

pub(super) fn instructions(system: &str, env: &Environment) -> String {
    json!([{"type": "text", "content": text(system, env)}]).to_string()
}

pub(super) fn input(messages: &[Message], env: &Environment) -> String {
    let mut room = MAX_ATTRIBUTE_BYTES;
    let mut kept: Vec<Value> = (messages.iter().rev())
        .map_while(|message| {
            (room > 0).then(|| json!({"role": message.role, "parts": latest_parts(&message.content, &mut room, env)}))
        })
        .collect();
    kept.reverse();
    Value::from(kept).to_string()
}

pub(super) fn output(reply: &Reply, env: &Environment) -> String {
    let parts = latest_parts(&reply.content, &mut { MAX_ATTRIBUTE_BYTES }, env);
    json!([{"role": "assistant", "parts": parts, "finish_reason": reply.stop_reason}]).to_string()
}

fn latest_parts(blocks: &[Block], room: &mut usize, env: &Environment) -> Vec<Value> {
    let mut parts = Vec::new();
    for part in blocks.iter().rev().filter_map(|block| part(block, env)) {
        *room = room.saturating_sub(part.to_string().len());
        parts.push(part);
        if *room == 0 {
            break;
        }
    }
    parts.reverse();
    parts
}

fn part(block: &Block, env: &Environment) -> Option<Value> {
    Some(match block {
        Block::Text { text: said } => json!({"type": "text", "content": text(said, env)}),
        Block::Thinking { thinking, .. } => json!({"type": "reasoning", "content": text(thinking, env)}),
        Block::ToolUse(call) => {
            json!({"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments(&call.input, env)})
        }
        Block::ToolResult(answer) => {
            json!({"type": "tool_call_response", "id": answer.tool_use_id, "response": result(&answer.content, env)})
        }
        Block::Image { .. } => json!({"type": "image"}),
        Block::Document { .. } => json!({"type": "document"}),
        Block::RedactedThinking { .. } | Block::Unknown => return None,
    })
}
