//! The requests that real APIs answer with a 400, checked independently of the product's own repair.

use std::collections::HashSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

type Verdict = Result<(), String>;

pub fn check(path: &str, body: &Value) -> Verdict {
    if path.starts_with("/v1/files/") || path == "/v1/models" {
        return Ok(());
    }
    require(body["stream"] == true && body["model"].is_string(), "the body is not a streaming request")?;
    match path {
        "/v1/messages" => {
            require(body["max_tokens"].is_u64(), "max_tokens is missing")?;
            require(body.to_string().matches("\"cache_control\"").count() <= 4, "too many cache marks")?;
            list(&body["system"]).iter().try_for_each(content_block)?;
            messages(body)
        }
        "/v1/chat/completions" => chat(list(&body["messages"])),
        "/v1/responses" => responses(body),
        _ => Err(format!("no such path: {path}")),
    }
}

/// Thinking is bound to the model, the system prompt and the tools.
pub fn signature(body: &Value) -> String {
    let prefix = format!("{}{}{}{}", body["model"], body["system"], body["instructions"], body["tools"]);
    format!("sig{}", xxhash_rust::xxh3::xxh3_64(prefix.as_bytes()))
}

pub fn messages(body: &Value) -> Verdict {
    let messages = list(&body["messages"]);
    require(messages.len() % 2 == 1, "the conversation does not end on a user message")?;
    let (mut calls, mut images) = (Calls::default(), 0);
    for (message, role) in messages.iter().zip(["user", "assistant"].iter().cycle()) {
        require(message["role"] == *role, "roles do not alternate")?;
        require(!list(&message["content"]).is_empty(), "a message is empty")?;
        for block in list(&message["content"]) {
            images += [block].into_iter().chain(list(&block["content"])).filter(|part| part["type"] == "image").count();
            match (*role, block["type"].as_str().unwrap_or_default()) {
                ("assistant", "tool_use") => {
                    require(block["input"].is_object(), "a call's input is no object")?;
                    calls.open(&block["id"], &block["name"])?;
                }
                ("assistant", "thinking") => require(block["signature"] == signature(body), "a signature is wrong")?,
                ("assistant", "text") => content_block(block)?,
                ("user", "tool_result") => {
                    calls.answer(&block["tool_use_id"])?;
                    list(&block["content"]).iter().try_for_each(content_block)?;
                }
                ("user", _) => calls.all_answered().and_then(|()| content_block(block))?,
                (_, kind) => return Err(format!("a {kind} block in an assistant message")),
            }
        }
        if *role == "user" {
            calls.all_answered()?;
        }
    }
    require(images <= 100, "too many images")
}

fn chat(messages: &[Value]) -> Verdict {
    let mut calls = Calls::default();
    for (position, message) in messages.iter().enumerate() {
        if message["role"] == "tool" {
            require(message["content"].is_string(), "a tool message holds more than text")?;
            calls.answer(&message["tool_call_id"])?;
            continue;
        }
        calls.all_answered()?;
        require(message["role"] != "system" || position == 0, "a second system message")?;
        require(message["tool_calls"] != Value::Array(Vec::new()), "tool_calls is empty")?;
        require(message["content"] != "" || message["tool_calls"].is_array(), "a message is empty")?;
        for call in list(&message["tool_calls"]) {
            arguments(&call["function"])?;
            calls.open(&call["id"], &call["function"]["name"])?;
        }
        list(&message["content"])
            .iter()
            .filter_map(|part| part["image_url"]["url"].as_str())
            .try_for_each(picture_url)?;
    }
    calls.all_answered()?;
    require(messages.last().is_some_and(|last| last["role"] == "user" || last["role"] == "tool"), "nothing to answer")
}

fn responses(body: &Value) -> Verdict {
    require(body["store"] == false, "the conversation would be stored")?;
    let (items, mut calls) = (list(&body["input"]), Calls::default());
    for (position, item) in items.iter().enumerate() {
        let parts = list(&item["content"]).iter().chain(list(&item["output"]));
        parts.filter_map(|part| part["image_url"].as_str()).try_for_each(picture_url)?;
        match item["type"].as_str().unwrap_or("message") {
            "function_call" => arguments(item).and_then(|()| calls.open(&item["call_id"], &item["name"]))?,
            "function_call_output" => calls.answer(&item["call_id"])?,
            "reasoning" => {
                require(item["encrypted_content"] == signature(body), "the encrypted content is wrong")?;
                require(
                    items.get(position + 1).is_some_and(|next| next["role"] != "user"),
                    "nothing follows reasoning",
                )?;
            }
            _ if item["role"] == "user" => calls.all_answered()?,
            _ => require(item["content"] != "", "a message is empty")?,
        }
    }
    calls.all_answered()?;
    require(items.last().is_some_and(|last| last["role"] == "user" || !last["output"].is_null()), "nothing to answer")
}

fn arguments(function: &Value) -> Verdict {
    let arguments = serde_json::from_str::<Value>(function["arguments"].as_str().unwrap_or_default());
    require(arguments.is_ok_and(|arguments| arguments.is_object()), "arguments are no JSON object")
}

fn picture_url(url: &str) -> Verdict {
    let (media_type, data) = url.trim_start_matches("data:").split_once(";base64,").ok_or("no data URL")?;
    picture(media_type, data)
}

fn content_block(block: &Value) -> Verdict {
    let source = |field: &str| block["source"][field].as_str().unwrap_or_default();
    match block["type"].as_str() {
        Some("text") => require(block["text"].as_str().is_some_and(|text| !text.trim().is_empty()), "blank text"),
        Some("image") => picture(source("media_type"), source("data")),
        Some("document") => require(source("data").starts_with("JVBERi"), "a document is no PDF"),
        _ => Err(format!("an unknown block: {block}")),
    }
}

fn picture(media_type: &str, data: &str) -> Verdict {
    require(data.len() <= 5 << 20, "an image is over 5 MB")?;
    let bytes = STANDARD.decode(data).map_err(|error| error.to_string())?;
    let format = image::ImageFormat::from_mime_type(media_type).ok_or("an unknown media type")?;
    let reader = image::ImageReader::with_format(std::io::Cursor::new(bytes), format);
    let (width, height) = reader.into_dimensions().map_err(|error| format!("not {media_type}: {error}"))?;
    require(width.max(height) <= 2000, "an image is over 2000 px")
}

#[derive(Default)]
struct Calls {
    used: HashSet<String>,
    open: HashSet<String>,
}

impl Calls {
    fn open(&mut self, id: &Value, name: &Value) -> Verdict {
        let is_legal = |text: &str, longest: usize| {
            (1..=longest).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        let (id, name) = (id.as_str().unwrap_or_default(), name.as_str().unwrap_or_default());
        require(is_legal(id, 40) && is_legal(name, 64), "a call's id or name is not legal")?;
        require(self.used.insert(id.into()) && self.open.insert(id.into()), "a call's id is repeated")
    }

    fn answer(&mut self, id: &Value) -> Verdict {
        require(self.open.remove(id.as_str().unwrap_or_default()), "a result answers no call")
    }

    fn all_answered(&self) -> Verdict {
        require(self.open.is_empty(), "a call has no result")
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.into()) }
}
