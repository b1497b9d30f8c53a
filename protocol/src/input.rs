//! Frames from the host.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{ControlResponse, HostRequest, UserMessage};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum InputFrame {
    User(PromptFrame),
    ControlRequest {
        request_id: String,
        request: HostRequest,
    },
    /// Answers a request of the agent's. An unknown id is ignored.
    ControlResponse {
        response: ControlResponse<Value>,
    },
    /// Withdraws a request. It has no reply.
    ControlCancelRequest {
        request_id: String,
    },
    /// Accepted and never answered.
    KeepAlive,
    /// Applies to the session's later commands and provider calls. Null removes a variable.
    UpdateEnvironmentVariables {
        variables: BTreeMap<String, Option<String>>,
        request_id: Option<String>,
    },
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// A prompt. By default each one gets a turn and a `result` of its own, in the order sent.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct PromptFrame {
    pub message: UserMessage,
    /// Comes back on the result.
    pub request_id: Option<String>,
    /// Comes back on the result. A repeated one starts no turn, so a prompt can be resent safely.
    pub uuid: Option<String>,
    /// Comes back on the result.
    pub origin: Option<Value>,
    pub priority: Option<Priority>,
    /// False adds it to the conversation and calls no model.
    #[serde(rename = "shouldQuery")]
    pub should_query: Option<bool>,
    /// True sends it as it is, even if it reads like a slash command.
    pub client_composed: Option<bool>,
}

/// The most urgent first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    /// Stops the running turn and runs next.
    Now,
    /// Joins the running turn at its next step, and shares its result.
    Next,
    /// Waits for a turn of its own.
    #[default]
    Later,
}
