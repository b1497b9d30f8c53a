//! Frames to the host.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, value::RawValue};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use crate::{
    AgentRequest, ApiErrorKind, AssistantMessage, Content, ControlReply, ControlResponse, Failure, ResultFrame, Role,
    SystemFrame, UserMessage,
};

#[skip_serializing_none]
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OutputFrame {
    System(SystemFrame),
    Assistant(AssistantFrame),
    User(UserFrame),
    StreamEvent(StreamEventFrame),
    Result(Box<ResultFrame>),
    CommandLifecycle(Receipt),
    ConversationReset(ConversationReset),
    TranscriptMirror(Mirror),
    ControlRequest {
        request_id: String,
        request: AgentRequest,
    },
    ControlResponse {
        response: ControlResponse<ControlReply>,
    },
    /// Withdraws a request of the agent's.
    ControlCancelRequest {
        request_id: String,
    },
    /// Sent after 30 s of silence in a turn.
    KeepAlive,
    /// A line on stdin could not be accepted. The session goes on.
    Error {
        request_id: Option<String>,
        error: Failure,
    },
}

/// Names a frame and its session.
#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct Stamp {
    pub uuid: Uuid,
    pub session_id: Uuid,
}

/// One block of a reply. It is in the journal, under the same `uuid`, before it is sent.
#[derive(Debug, Serialize, JsonSchema)]
pub struct AssistantFrame {
    pub message: AssistantMessage,
    pub parent_tool_use_id: Option<String>,
    /// Set on the message that helmline writes in place of a reply that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<ApiErrorKind>,
    /// The reply was interrupted, and this is what had arrived.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub aborted: bool,
    #[serde(flatten)]
    pub stamp: Stamp,
}

/// A tool's result, a note of an interrupt, a summary, or a prompt sent back.
#[derive(Debug, Serialize, JsonSchema)]
pub struct UserFrame {
    pub message: UserMessage,
    pub parent_tool_use_id: Option<String>,
    /// Details for display, whose shape depends on the tool. For a failure, a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_result: Option<Value>,
    /// The host's own prompt, sent back once it is stored.
    #[serde(default, rename = "isReplay", skip_serializing_if = "std::ops::Not::not")]
    pub is_replay: bool,
    /// Written by helmline.
    #[serde(default, rename = "isSynthetic", skip_serializing_if = "std::ops::Not::not")]
    pub is_synthetic: bool,
    pub uuid: String,
    pub session_id: Uuid,
}

impl UserFrame {
    pub fn new(content: Content, uuid: String, session_id: Uuid) -> Self {
        let message = UserMessage { role: Role::User, content };
        Self {
            message,
            parent_tool_use_id: None,
            tool_use_result: None,
            is_replay: false,
            is_synthetic: false,
            uuid,
            session_id,
        }
    }
}

/// Where a prompt that has a `uuid` stands.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Receipt {
    pub command_uuid: String,
    pub state: PromptState,
    #[serde(flatten)]
    pub stamp: Stamp,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PromptState {
    Queued,
    Started,
    /// Its result has been sent.
    Completed,
    /// It was withdrawn, and gets no result.
    Cancelled,
}

/// `/clear` ended the session of this frame. Later frames carry the new id.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ConversationReset {
    pub new_conversation_id: Uuid,
    #[serde(flatten)]
    pub stamp: Stamp,
}

/// A Messages API event, whichever provider is in use, or a `pipeline_event`. The former are provisional: `api_retry`
/// voids those of its reply.
#[derive(Debug, Serialize, JsonSchema)]
pub struct StreamEventFrame {
    pub event: Box<RawValue>,
    pub parent_tool_use_id: Option<String>,
    #[serde(flatten)]
    pub stamp: Stamp,
}

/// Rows that have just been added to a journal, with `session_mirror`. A turn's come before its result.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Mirror {
    #[serde(rename = "filePath")]
    pub file_path: String,
    pub entries: Vec<Box<RawValue>>,
    #[serde(flatten)]
    pub stamp: Stamp,
}
