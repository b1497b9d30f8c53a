//! A session's events, as updates and questions for the editor.

use std::{collections::HashMap, sync::Arc};

use agent_client_protocol::v1::schema::{
    ConfigOptionUpdate, ContentChunk, CurrentModeUpdate, MessageId, SessionConfigOption, SessionModeState,
    SessionUpdate,
};
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::{approval::Approver, calls::Calls, choices::Choices, editor::Thread, forms};
use crate::{
    event::{Control, Event, Question, Sink},
    frontend::display::{Piece, QUESTION_TOOL, Words},
    protocol::{AgentRequest, Block, Failure, Initialized, ResultFrame, StreamEventFrame, SystemEvent},
    session::Parts,
};

pub(super) struct View {
    pub thread: Arc<Thread>,
    approver: Arc<Approver>,
    state: Mutex<State>,
}

struct State {
    choices: Choices,
    calls: Calls,
    /// Names the block of the reply that is arriving.
    block: Uuid,
    /// Who waits for the result of each prompt, by its request id.
    prompts: HashMap<String, oneshot::Sender<Box<ResultFrame>>>,
}

impl View {
    pub fn new(thread: Arc<Thread>, parts: &Parts) -> Self {
        let approver =
            Approver { thread: thread.clone(), buffers: parts.buffers.clone(), env: parts.config.env.clone() };
        let choices = Choices::new(&parts.config);
        let state = State { choices, calls: Calls::default(), block: Uuid::nil(), prompts: HashMap::new() };
        Self { thread, approver: approver.into(), state: state.into() }
    }

    pub fn opened(&self, description: &Initialized) {
        self.thread.id.get_or_init(|| description.session_id);
        self.model_chosen(description.model.clone());
    }

    pub fn choices(&self) -> (SessionModeState, Vec<SessionConfigOption>) {
        let choices = &self.state.lock().choices;
        (choices.modes(), choices.options())
    }

    pub fn command_for(&self, option: &str, value: &str) -> Result<Control, Failure> {
        self.state.lock().choices.command_for(option, value)
    }

    pub fn model_chosen(&self, model: String) {
        self.state.lock().choices.set_model(model);
    }

    pub fn expect_result(&self, request_id: String) -> oneshot::Receiver<Box<ResultFrame>> {
        let (deliver, result) = oneshot::channel();
        self.state.lock().prompts.insert(request_id, deliver);
        result
    }

    fn on_system(&self, event: SystemEvent, State { choices, calls, .. }: &mut State) {
        match event {
            SystemEvent::Status { permission_mode: Some(mode), .. } => {
                choices.mode = mode;
                self.thread.update(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(mode.to_string())));
                self.thread.update(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(choices.options())));
            }
            SystemEvent::TaskStarted { task_id, tool_use_id, .. } => calls.task_started(task_id, tool_use_id),
            SystemEvent::TaskNotification { task_id, .. } => calls.task_ended(&task_id, &self.thread),
            SystemEvent::Informational { content, .. } => self.thread.warn(&content),
            // What has been shown cannot be taken back.
            SystemEvent::ApiRetry { attempt, max_retries, message, .. } => {
                self.thread.warn(&format!("{message}; the reply starts again (retry {attempt} of {max_retries})"));
            }
            SystemEvent::CompactBoundary { .. } => {
                self.thread.warn("the model now sees a summary of the earlier messages")
            }
            _ => {}
        }
    }

    fn on_piece(&self, frame: &StreamEventFrame, block: &mut Uuid) {
        let Piece { content_block, delta } = Piece::of(frame);
        if content_block.is_some() {
            *block = frame.stamp.uuid;
        }
        let Some(Words { text, thinking }) = content_block.or(delta) else { return };
        let chunk = |words: Option<String>| {
            let words = words.filter(|words| !words.is_empty())?;
            Some(ContentChunk::new(words.into()).message_id(MessageId::new(block.to_string())))
        };
        let thought = chunk(thinking).map(SessionUpdate::AgentThoughtChunk);
        thought
            .into_iter()
            .chain(chunk(text).map(SessionUpdate::AgentMessageChunk))
            .for_each(|update| self.thread.update(update));
    }

    fn ask(&self, Question { request, mut reply, .. }: Question, calls: &Calls) {
        let approver = self.approver.clone();
        let shown_as = if let AgentRequest::CanUseTool(call) = &request { calls.shown_id(call) } else { None };
        let answer = async move {
            match request {
                AgentRequest::CanUseTool(call) if call.tool_name == QUESTION_TOOL => {
                    forms::ask_questions(&approver.thread, call).await
                }
                AgentRequest::CanUseTool(call) => approver.ask(call, shown_as).await,
                AgentRequest::Elicitation { mcp_server_name, message, requested_schema, .. } => {
                    forms::fill(&approver.thread, format!("{mcp_server_name} asks: {message}"), requested_schema).await
                }
                AgentRequest::HookCallback { .. } | AgentRequest::McpMessage { .. } => {
                    Err("an editor has no hooks or servers of this kind".into())
                }
            }
        };
        tokio::spawn(async move {
            // To drop a request tells the editor that it is withdrawn.
            tokio::select! {
                biased;
                () = reply.closed() => {}
                answer = answer => drop(reply.send(answer)),
            }
        });
    }
}

#[async_trait]
impl Sink for View {
    /// Of a subagent, only the calls are shown. Its answer is the result of the call that started it.
    fn send(&self, event: Event) {
        let (thread, state) = (&self.thread, &mut *self.state.lock());
        match event {
            Event::System(frame) => self.on_system(frame.event, state),
            Event::Stream(frames) => {
                let own = frames.iter().filter(|frame| frame.parent_tool_use_id.is_none());
                own.for_each(|frame| self.on_piece(frame, &mut state.block));
            }
            Event::Assistant(frame) => {
                for block in frame.message.content {
                    if let Block::ToolUse(call) = block {
                        state.calls.begin(call, frame.parent_tool_use_id.clone(), thread);
                    }
                }
            }
            Event::User(frame) => {
                for block in frame.message.content.into_blocks() {
                    if let Block::ToolResult(result) = block {
                        state.calls.finish(result, &frame.parent_tool_use_id, frame.tool_use_result.as_ref(), thread);
                    }
                }
            }
            Event::Result(result) => {
                // A prompt that was refused at once says nothing of the turn that may be running.
                if result.num_turns > 0 {
                    state.calls.abandon(None, thread);
                }
                match result.request_id.as_ref().and_then(|id| state.prompts.remove(id)) {
                    Some(waiting) => drop(waiting.send(result)),
                    // The turn in which the model hears a background subagent's report has no prompt.
                    None => result.errors.iter().for_each(|error| thread.warn(error)),
                }
            }
            Event::Question(question) => self.ask(question, &state.calls),
            _ => {}
        }
    }

    async fn ready(&self) {
        self.thread.ready().await;
    }
}
