//! The events of a Messages API stream. Every provider's stream is turned into these.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::protocol::{Block, Usage};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum StreamEvent {
    MessageStart {
        message: MessageStart,
    },
    ContentBlockStart {
        index: usize,
        content_block: Block,
    },
    ContentBlockDelta(BlockDelta),
    ContentBlockStop {
        index: usize,
    },
    MessageDelta {
        delta: Ending,
        usage: Option<UsageUpdate>,
    },
    MessageStop,
    Error {
        error: serde_json::Value,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct MessageStart {
    pub id: String,
    pub model: String,
    pub usage: UsageUpdate,
    #[serde(flatten)]
    pub other: serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct BlockDelta {
    pub index: usize,
    pub delta: Delta,
}

/// One struct for all kinds: it parses in a single pass, which a tagged enum does not.
#[skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Delta {
    #[serde(rename = "type", skip_deserializing)]
    kind: &'static str,
    pub text: Option<String>,
    pub thinking: Option<String>,
    pub signature: Option<String>,
    pub partial_json: Option<String>,
}

impl Delta {
    pub fn text(text: String) -> Self {
        Self { kind: "text_delta", text: Some(text), ..Self::default() }
    }

    pub fn thinking(thinking: String) -> Self {
        Self { kind: "thinking_delta", thinking: Some(thinking), ..Self::default() }
    }

    pub fn signature(signature: String) -> Self {
        Self { kind: "signature_delta", signature: Some(signature), ..Self::default() }
    }

    pub fn input(partial_json: String) -> Self {
        Self { kind: "input_json_delta", partial_json: Some(partial_json), ..Self::default() }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Ending {
    pub stop_reason: Option<String>,
    #[serde(skip_serializing)]
    pub stop_details: Option<serde_json::Value>,
}

/// Running totals: a count that is present replaces the one before.
#[skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct UsageUpdate {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_input_tokens: Option<u64>,
    pub cache_creation_input_tokens: Option<u64>,
}

impl UsageUpdate {
    pub fn apply_to(&self, usage: &mut Usage) {
        usage.input_tokens = self.input_tokens.unwrap_or(usage.input_tokens);
        usage.output_tokens = self.output_tokens.unwrap_or(usage.output_tokens);
        usage.cache_read_input_tokens = self.cache_read_input_tokens.unwrap_or(usage.cache_read_input_tokens);
        usage.cache_creation_input_tokens =
            self.cache_creation_input_tokens.unwrap_or(usage.cache_creation_input_tokens);
    }
}

impl From<Usage> for UsageUpdate {
    fn from(usage: Usage) -> Self {
        Self {
            input_tokens: Some(usage.input_tokens),
            output_tokens: Some(usage.output_tokens),
            cache_read_input_tokens: Some(usage.cache_read_input_tokens),
            cache_creation_input_tokens: Some(usage.cache_creation_input_tokens),
        }
    }
}
