//! Model APIs. Each turns a valid history into a request, and its stream into Messages API events.

mod anthropic;
mod body;
pub mod catalog;
mod error;
mod http;
mod openai_chat;
mod openai_responses;
mod parts;
mod reasoning;
mod record;
mod replay;
mod reply;
pub mod retry;
pub mod routing;
mod stream_event;
pub mod vendors;

use std::{fs::File, time::Duration};

use async_trait::async_trait;
pub use body::BodyCache;
pub use error::{CallError, Refused};
pub use http::{HttpClients, HttpProvider, client_builder};
pub use record::{Recorder, Recordings};
pub use replay::{PipedReplay, Replay};
pub use reply::{Relay, Reply, ReplyBuilder, Stop};
use serde::Serialize;
use serde_json::Value;

use uuid::Uuid;

use crate::{
    config::{Environment, Reasoning, Thinking},
    history::ValidHistory,
    protocol::Failure,
};

#[async_trait]
pub trait Provider: Send + Sync {
    /// Makes one attempt, and feeds `reply` until it has ended well. Dropping the future abandons the request.
    async fn call(
        &self,
        request: &Request<'_>,
        cache: &mut BodyCache,
        reply: &mut ReplyBuilder<'_>,
    ) -> Result<(), CallError>;

    /// Writes a file of the Files API that serves `model` to `file`.
    async fn download(&self, _model: &str, _id: &str, _env: &Environment, _file: &mut File) -> Result<(), Failure> {
        Err(Failure::invalid_option("this provider has no Files API"))
    }
}

/// The model, its reasoning, the system prompt and the tools stay the same within an epoch of the history.
#[derive(Debug)]
pub struct Request<'a> {
    pub model: &'a str,
    pub reasoning: Reasoning,
    pub session_id: Uuid,
    pub system: &'a str,
    pub tools: &'a [&'a ToolSpec],
    pub history: ValidHistory<'a>,
    pub max_output_tokens: Option<u64>,
    pub idle_timeout: Duration,
    pub env: &'a Environment,
}

impl Request<'_> {
    /// A question of our own, outside the conversation.
    fn is_aside(&self) -> bool {
        self.reasoning.thinking == Thinking::Least
    }
}

/// A tool, as a model is told of it.
#[derive(Debug, Hash, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub input_schema: Value,
}
