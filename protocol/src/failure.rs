//! Why something failed, in a form that programs can act on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A stable name for a cause. Later versions may add names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    InvalidJson,
    InvalidFrame,
    LineTooLong,
    UnsupportedRequest,
    InvalidOption,
    InvalidPrompt,
    QueueFull,
    UnknownChannel,
    TooManySessions,
    SessionNotFound,
    SessionAmbiguous,
    SessionElsewhere,
    MessageNotFound,
    ResumeRejected,
    RewindConflict,
    RewindIncomplete,
    SessionExists,
    SessionBusy,
    SessionEnded,
    StoreFailed,
    Interrupted,
    /// A prompt with priority `now` cut in. That is no failure, so no result carries this.
    #[schemars(skip)]
    Superseded,
    /// Nor this: a hook ended the turn.
    #[schemars(skip)]
    HookStopped,
    Terminated,
    MaxTurns,
    BudgetExhausted,
    Timeout,
    AuthenticationFailed,
    Forbidden,
    BillingError,
    RateLimit,
    Overloaded,
    ServerError,
    NetworkError,
    InvalidRequest,
    ModelNotFound,
    ContextOverflow,
    OutputLimit,
    Refusal,
    InvalidReply,
    InvalidOutput,
    ReplayExhausted,
    McpFailed,
    StepFailed,
    InternalError,
}

impl ErrorCode {
    /// Whether the same request may succeed if it is sent again later.
    pub fn is_retryable(self) -> bool {
        use ErrorCode::*;
        matches!(
            self,
            QueueFull
                | TooManySessions
                | SessionBusy
                | RateLimit
                | Overloaded
                | ServerError
                | NetworkError
                | InvalidReply
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Failure {
    pub code: ErrorCode,
    pub message: String,
    pub retryable: bool,
    /// The HTTP status, where a provider sent one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
}

impl Failure {
    /// A message may quote its input, which can be of any size.
    const MAX_MESSAGE_BYTES: usize = 4096;

    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        let mut message = message.into();
        if message.len() > Self::MAX_MESSAGE_BYTES {
            message = format!("{}…", &message[..message.floor_char_boundary(Self::MAX_MESSAGE_BYTES)]);
        }
        Self { code, message, retryable: code.is_retryable(), status: None }
    }

    pub fn invalid_option(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidOption, message)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// The coarser classes that stream-json hosts know API failures by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApiErrorKind {
    AuthenticationFailed,
    BillingError,
    RateLimit,
    Overloaded,
    InvalidRequest,
    ModelNotFound,
    ServerError,
    Unknown,
}

impl ApiErrorKind {
    /// `None` if the cause does not lie with the provider.
    pub fn of(code: ErrorCode) -> Option<Self> {
        use ErrorCode::*;
        Some(match code {
            AuthenticationFailed | Forbidden => Self::AuthenticationFailed,
            BillingError => Self::BillingError,
            RateLimit => Self::RateLimit,
            Overloaded => Self::Overloaded,
            InvalidRequest | ContextOverflow => Self::InvalidRequest,
            ModelNotFound => Self::ModelNotFound,
            ServerError | InvalidReply => Self::ServerError,
            NetworkError | OutputLimit | Refusal | ReplayExhausted => Self::Unknown,
            _ => return None,
        })
    }
}
