//! The OpenAI Responses API: writing its requests. Nothing is stored at the provider.

mod decoder;

use serde_json::{Value, json, value::RawValue};

use super::{
    Request,
    body::{open_list, write_item},
    http::{Api, Decoder},
    parts::{self, Part},
    routing::Route,
};
use crate::{
    history::Message,
    protocol::{Block, Content, Role, ToolResult},
};

/// These label each message as commentary or as the answer, and do worse if the label is lost.
const MODELS_WITH_PHASES: [&str; 5] = ["gpt-5.4", "gpt-5.5", "gpt-5.6", "gpt-6", "gpt-7"];

pub(super) struct Responses;

impl Api for Responses {
    fn path(&self) -> &'static str {
        "/responses"
    }

    fn write_head(&self, route: &Route, request: &Request, out: &mut Vec<u8>) {
        let mut head = parts::head(route, request, "max_output_tokens");
        head["store"] = false.into();
        if !request.system.is_empty() {
            head["instructions"] = request.system.into();
        }
        if !request.tools.is_empty() {
            let functions = request.tools.iter().map(|tool| {
                json!({"type": "function", "name": tool.name, "description": tool.description,
                    "parameters": tool.input_schema, "strict": false})
            });
            head["tools"] = functions.collect();
        }
        open_list(out, &head, "input");
    }

    fn write_message(&self, route: &Route, message: &Message, _ends_cache: bool, out: &mut Vec<u8>) {
        match message.role {
            Role::Assistant => write_reply(route, &message.content, out),
            Role::User => write_user_items(route, &message.content, out),
        }
    }

    fn decoder(&self, _route: &Route, request: &Request) -> Box<dyn Decoder> {
        Box::new(decoder::ResponsesDecoder::new(request.max_output_tokens))
    }
}

fn write_reply(route: &Route, content: &[Block], out: &mut Vec<u8>) {
    let is_call = |block: &Block| matches!(block, Block::ToolUse(_));
    // Reasoning is refused without an item that followed it.
    let end = content.iter().rposition(|block| is_call(block) || block.as_text().is_some()).map_or(0, |last| last + 1);
    for block in &content[..end] {
        match block {
            Block::Thinking { signature, .. } => {
                serde_json::from_str::<&RawValue>(signature).iter().for_each(|item| write_item(out, item));
            }
            Block::Text { text } => {
                let mut item = json!({"type": "message", "role": "assistant", "content": text});
                if MODELS_WITH_PHASES.iter().any(|start| route.model.starts_with(start)) {
                    item["phase"] = if content.iter().any(is_call) { "commentary" } else { "final_answer" }.into();
                }
                write_item(out, &item);
            }
            Block::ToolUse(call) => write_item(
                out,
                &json!({"type": "function_call", "call_id": call.id, "name": call.name,
                    "arguments": call.input.to_string()}),
            ),
            _ => {}
        }
    }
}

fn write_user_items(route: &Route, content: &[Block], out: &mut Vec<u8>) {
    let mut own_parts = Vec::new();
    for block in content {
        let Block::ToolResult(result @ ToolResult { tool_use_id, content, .. }) = block else {
            own_parts.push(input_part(route, block));
            continue;
        };
        let text = parts::result_text(result);
        let output = match content {
            Content::Blocks(blocks) if blocks.iter().any(Block::is_media) => {
                let media = blocks.iter().filter(|block| block.is_media());
                [&Block::text(text)].into_iter().chain(media).map(|block| input_part(route, block)).collect()
            }
            _ => Value::from(text),
        };
        write_item(out, &json!({"type": "function_call_output", "call_id": tool_use_id, "output": output}));
    }
    if !own_parts.is_empty() {
        write_item(out, &json!({"type": "message", "role": "user", "content": own_parts}));
    }
}

fn input_part(route: &Route, block: &Block) -> Value {
    match Part::of(block, route) {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image(url) => json!({"type": "input_image", "image_url": url, "detail": "auto"}),
        Part::Pdf(url) => json!({"type": "input_file", "filename": parts::PDF_NAME, "file_data": url}),
    }
}
