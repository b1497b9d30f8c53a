//! The words that all layers share: commands go into a session, and events come out.

mod bill;

use std::collections::BTreeMap;

use async_trait::async_trait;
pub use bill::{Bill, Spend};
use serde_json::Value;
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::protocol::{
    AgentRequest, AssistantFrame, Content, ControlReply, ConversationReset, ErrorCode, Failure, McpRequest, Mirror,
    PermissionMode, PipelineEvent, Priority, Receipt, ResultFrame, Stamp, StoreRequest, StreamEventFrame, SystemFrame,
    UserFrame,
};

/// A session acts on commands in the order sent.
pub enum Command {
    Prompt(Prompt),
    Control(Control, Responder),
    /// No more commands will come: finish the queued prompts, then close.
    Drain,
}

#[derive(Debug)]
pub enum Control {
    Describe,
    Interrupt {
        cancel_queued: bool,
        /// The uuid of a prompt that the running turn must answer.
        only_for: Option<String>,
    },
    /// Takes the prompt with this uuid out of the queue.
    Withdraw(String),
    SetModel(Option<String>),
    SetMaxThinkingTokens(Option<u64>),
    SetPermissionMode(PermissionMode),
    UpdateEnvironment(BTreeMap<String, Option<String>>),
    StopTask(String),
    Store(StoreRequest),
    /// All of the session's messages, as one page.
    History,
    Mcp(McpRequest),
    ReloadSkills,
    /// Settles every prompt with this failure, and replies once nothing of the session is left.
    End(Failure),
}

#[derive(Debug)]
pub struct Prompt {
    pub content: Content,
    pub label: PromptLabel,
    pub priority: Priority,
    pub should_query: bool,
    /// It is no slash command, however it reads.
    pub is_literal: bool,
}

impl Prompt {
    pub fn new(content: Content, label: PromptLabel) -> Self {
        Self { content, label, priority: Priority::Later, should_query: true, is_literal: false }
    }
}

/// What a host knows its prompt by.
#[derive(Debug, Clone, Default)]
pub struct PromptLabel {
    pub request_id: Option<String>,
    pub uuid: Option<String>,
    pub origin: Option<Value>,
}

pub type Outcome = Result<ControlReply, Failure>;

/// Answers one control command. It is a call, not a channel, so that the reply keeps its place among the events.
/// If it is dropped, as in a panic, it answers with an error.
pub struct Responder(Option<Box<dyn FnOnce(Outcome) + Send>>);

impl Responder {
    pub fn new(deliver: impl FnOnce(Outcome) + Send + 'static) -> Self {
        Self(Some(Box::new(deliver)))
    }

    /// For a command whose reply nobody waits for.
    pub fn none() -> Self {
        Self(None)
    }

    /// A failure gets no reply.
    pub fn unless_failed(mut self) -> Self {
        let deliver = self.0.take();
        Self::new(|outcome| deliver.filter(|_| outcome.is_ok()).map_or((), |deliver| deliver(outcome)))
    }

    /// With this failure, if it is dropped.
    pub fn or_else(self, failure: Failure) -> Self {
        Self::new(|outcome| self.send(outcome.map_err(|given| if given == Self::dropped() { failure } else { given })))
    }

    fn dropped() -> Failure {
        Failure::new(ErrorCode::InternalError, "the session failed while it served this request")
    }

    pub fn send(mut self, outcome: Outcome) {
        if let Some(deliver) = self.0.take() {
            deliver(outcome);
        }
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if let Some(deliver) = self.0.take() {
            deliver(Err(Self::dropped()));
        }
    }
}

#[derive(Debug)]
pub enum Event {
    System(SystemFrame),
    Assistant(AssistantFrame),
    User(UserFrame),
    /// Pieces of a reply that arrived together.
    Stream(Vec<StreamEventFrame>),
    Pipeline(PipelineEvent, Stamp),
    Result(Box<ResultFrame>),
    Receipt(Receipt),
    Reset(ConversationReset),
    Mirror(Mirror),
    Question(Question),
    /// The question with this id needs no answer any more.
    Withdrawn(Uuid),
    KeepAlive,
}

/// Something that only the host can answer. Dropping `reply` says that no answer will come.
#[derive(Debug)]
pub struct Question {
    pub id: Uuid,
    pub request: AgentRequest,
    pub reply: oneshot::Sender<Result<Value, String>>,
}

/// Where a session's events go. Each front end has its own.
#[async_trait]
pub trait Sink: Send + Sync {
    /// Takes an event without waiting.
    fn send(&self, event: Event);

    /// The same for an event that a command causes directly. The front end bounds these, by taking no more commands.
    fn reply(&self, event: Event) {
        self.send(event);
    }

    /// Waits while the host is behind. A turn calls this before it makes more events, which bounds the backlog.
    async fn ready(&self);
}

/// The way to a host for code that has a question.
#[async_trait]
pub trait Asker: Send + Sync {
    /// The host's answer, or why there is none. Dropping the future withdraws the question.
    async fn ask(&self, request: AgentRequest) -> Result<Value, String>;
}
