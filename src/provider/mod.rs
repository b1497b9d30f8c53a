//! Model APIs. Each turns a valid history into a request, and its stream into Messages API events.

mod anthropic;
mod body;
pub mod catalog;
mod error;
mod http;
mod openai_chat;
mod replay;
mod reply;
pub mod retry;
pub mod routing;
mod stream_event;

use std::time::Duration;

use async_trait::async_trait;
pub use body::BodyCache;
pub use error::CallError;
pub use http::{HttpClients, HttpProvider};
pub use replay::{PipedReplay, Replay};
pub use reply::{Relay, Reply, ReplyBuilder, Stop};
use serde::Serialize;
use serde_json::Value;

use crate::{config::Environment, history::ValidHistory};

#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt, and feeds `reply` until it has ended well. Dropping the future abandons the request.
    async fn call(
        &self,
        request: &Request<'_>,
        cache: &mut BodyCache,
        reply: &mut ReplyBuilder<'_>,
    ) -> Result<(), CallError>;
}

/// The model, system prompt and tools stay the same within an epoch of the history.
#[derive(Debug)]
pub struct Request<'a> {
    pub model: &'a str,
    pub system: &'a str,
    pub tools: &'a [&'a ToolSpec],
    pub history: ValidHistory<'a>,
    pub max_output_tokens: Option<u64>,
    pub idle_timeout: Duration,
    pub env: &'a Environment,
}

/// A tool, as a model is told of it.
#[derive(Debug, Hash, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}
