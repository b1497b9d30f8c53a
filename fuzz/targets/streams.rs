//! Provider streams, served on loopback. The first byte picks the provider, and each later line is an event.
//! However the stream ends, the host gets whole events, and the provider accepts the next request.
#![no_main]

use std::sync::LazyLock;

use axum::{Router, body::Bytes, http::Uri, serve::ListenerExt};
use helmline::{
    config::Config,
    history::History,
    protocol::{Block, Role},
    provider::{BodyCache, HttpProvider, Provider, Relay, ReplyBuilder, Request},
};
use parking_lot::Mutex;
use serde_json::{Value, json, value::RawValue};
use tokio::runtime::{Builder, Runtime};

/// For the first bytes `0` to `5`. Those that speak Chat Completions differ in what a reply must carry back.
const ROUTES: [(&str, &str); 6] = [
    ("anthropic", "messages"),
    ("openai", "responses"),
    ("openai", "chat"),
    ("openrouter", "chat"),
    ("deepseek", "chat"),
    ("gemini", "chat"),
];

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
static NEXT_STREAM: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static LAST_REQUEST: Mutex<Option<(Uri, Bytes)>> = Mutex::new(None);
static PROVIDERS: LazyLock<[(Config, HttpProvider); 6]> = LazyLock::new(|| {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
    RUNTIME.spawn(async { axum::serve(listener, Router::new().fallback(serve)).await });
    ROUTES.map(|(provider, api)| {
        let url = if api == "messages" { origin.clone() } else { format!("{origin}/v1") };
        let config = helmline_fuzz::config(json!({"provider": provider, "api": api, "base_url": url, "model": "any"}));
        let provider = HttpProvider { clients: Default::default(), config: config.model.clone() };
        (config, provider)
    })
});

async fn serve(uri: Uri, body: Bytes) -> Vec<u8> {
    *LAST_REQUEST.lock() = Some((uri, body));
    std::mem::take(&mut *NEXT_STREAM.lock())
}

struct Host;

#[async_trait::async_trait]
impl Relay for Host {
    fn send(&self, events: Vec<Box<RawValue>>) {
        for event in events {
            assert!(event.get().starts_with('{'), "an event is no object: {event}");
        }
    }

    async fn ready(&self) {}
}

fn call(route: usize, history: &mut History, cache: &mut BodyCache, reply: &mut ReplyBuilder) -> bool {
    let (config, provider) = &PROVIDERS[route];
    let request = Request {
        model: "any",
        reasoning: config.model.reasoning,
        session_id: Default::default(),
        system: "",
        tools: &[],
        history: history.for_request(),
        max_output_tokens: Some(1000),
        idle_timeout: config.limits.idle_timeout,
        env: &config.env,
    };
    RUNTIME.block_on(provider.call(&request, cache, reply)).is_ok()
}

fn event(line: &[u8]) -> Vec<u8> {
    let value: Value = serde_json::from_slice(line).unwrap_or_default();
    let name = value["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    [name.as_bytes(), &b"data: "[..], line, &b"\n\n"[..]].concat()
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    helmline_fuzz::json_lines::mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some(route) = data.first().map(|first| usize::from(*first) % ROUTES.len()) else { return };
    *NEXT_STREAM.lock() = data.split(|byte| *byte == b'\n').skip(1).flat_map(event).collect();
    let (mut history, mut cache) = (History::default(), BodyCache::default());
    let mut builder = ReplyBuilder::new("any", Some(&Host));
    let has_ended = call(route, &mut history, &mut cache, &mut builder);
    let mut reply = if has_ended { builder.finish() } else { builder.abort() };
    for block in &reply.content {
        if let Block::ToolUse(call) = block {
            assert!(has_ended && call.input.is_object(), "a call would run from partial input");
        }
    }
    assert!(reply.broken_calls.iter().all(|(at, _)| matches!(reply.content[*at], Block::ToolUse(_))));
    if reply.content.is_empty() {
        return;
    }
    history.assign_call_ids(&mut reply.content);
    history.push_reply(reply.content, reply.usage);
    history.push(Role::User, vec![Block::text("next")]);
    let is_whole = call(route, &mut history, &mut cache, &mut ReplyBuilder::new("any", None));
    assert!(!is_whole, "an empty stream passes for a reply");
    let (uri, body) = LAST_REQUEST.lock().take().unwrap();
    helmline_fuzz::assert_valid_request(uri.path(), serde_json::from_slice(&body).unwrap());
});
