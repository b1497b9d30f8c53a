//! The host, as process mode sees it: what it is sent, what it has been asked, and the exit code that it is owed.

use std::{collections::HashMap, io::Write, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::{
    event::{Event, PromptLabel, Question, Responder, Sink},
    frontend::{exit, frames::FrameWriter, output::Output},
    protocol::{ControlResponse, ErrorCode, Failure, OutputFrame},
    session,
};

/// Stdin is read until the host has left this much of our replies unread, however much else is waiting.
const REPLY_RESERVE_BYTES: usize = 16 << 20;

type Answer = oneshot::Sender<Result<Value, String>>;

pub(super) struct Host {
    output: Output,
    replies: FrameWriter,
    /// `None` once stdin has ended, when no answer can come.
    questions: Mutex<Option<HashMap<String, Answer>>>,
    status: Mutex<Status>,
    /// Those SDKs raise an error for any exit code but 0, so only the last result may set it.
    is_claude_sdk: bool,
}

#[derive(Default)]
struct Status {
    exit_code: u8,
    fatal: bool,
    last_result: Option<ErrorCode>,
}

impl Host {
    pub fn new(output: &Output, is_claude_sdk: bool) -> Self {
        let (replies, questions) = (FrameWriter::new(output), Mutex::new(Some(HashMap::new())));
        Self { output: output.clone(), replies, questions, status: Mutex::default(), is_claude_sdk }
    }

    pub fn sink(self: &Arc<Self>, channel: Option<&str>) -> Arc<dyn Sink> {
        Arc::new(ChannelSink { host: self.clone(), frames: FrameWriter::new(&self.output).on(channel) })
    }

    /// A sink for the results of prompts that no session takes. They count as replies.
    pub fn refusal_sink(self: &Arc<Self>, channel: Option<&str>) -> impl Sink {
        ChannelSink { host: self.clone(), frames: self.replies.on(channel) }
    }

    pub async fn can_reply(&self) {
        self.replies.below(REPLY_RESERVE_BYTES).await;
    }

    /// A request with no id is answered only if it fails.
    pub fn responder(self: &Arc<Self>, request_id: Option<String>, channel: Option<&str>) -> Responder {
        let (host, channel) = (self.clone(), channel.map(str::to_owned));
        Responder::new(move |outcome| {
            let response = match (request_id, outcome) {
                (None, Ok(_)) => return,
                (None, Err(failure)) => return host.reject(None, channel.as_deref(), failure),
                (Some(request_id), Ok(reply)) => ControlResponse::Success { request_id, response: Some(reply) },
                (Some(request_id), Err(Failure { code, message, .. })) => {
                    host.line_failed(code);
                    ControlResponse::Error { request_id, error: message, error_code: Some(code) }
                }
            };
            host.replies.on(channel.as_deref()).write([OutputFrame::ControlResponse { response }]);
        })
    }

    pub fn reject(&self, request_id: Option<String>, channel: Option<&str>, error: Failure) {
        self.line_failed(error.code);
        self.replies.on(channel).write([OutputFrame::Error { request_id, error }]);
    }

    pub fn answer(&self, request_id: &str, answer: Result<Value, String>) {
        if let Some(reply) = self.take_question(request_id) {
            // The turn may have stopped waiting.
            let _ = reply.send(answer);
        }
    }

    /// Denies the open questions and all later ones.
    pub fn stop_asking(&self) {
        self.questions.lock().take();
    }

    /// The process cannot go on. Hosts look for the cause in a result and on stderr.
    pub fn report_fatal(self: &Arc<Self>, failure: &Failure) {
        if self.status.lock().last_result != Some(failure.code) {
            self.refusal_sink(None).send(Event::Result(session::refusal(PromptLabel::default(), failure.clone())));
        }
        *self.status.lock() = Status { exit_code: exit::code_for(failure.code), fatal: true, last_result: None };
        let _ = writeln!(std::io::stderr(), "helmline: {failure}");
    }

    pub fn fatal_exit_code(&self) -> Option<u8> {
        let status = self.status.lock();
        status.fatal.then_some(status.exit_code)
    }

    pub fn exit_code(&self) -> u8 {
        self.status.lock().exit_code
    }

    fn take_question(&self, request_id: &str) -> Option<Answer> {
        self.questions.lock().as_mut()?.remove(request_id)
    }

    /// To probe for a request that this version lacks is no failure.
    fn line_failed(&self, code: ErrorCode) {
        if !self.is_claude_sdk && code != ErrorCode::UnsupportedRequest {
            self.status.lock().exit_code = exit::code_for(code);
        }
    }

    fn prompt_settled(&self, code: Option<ErrorCode>) {
        let mut status = self.status.lock();
        status.last_result = code;
        match code {
            _ if status.fatal => {}
            None | Some(ErrorCode::Interrupted | ErrorCode::SessionEnded) if self.is_claude_sdk => status.exit_code = 0,
            None | Some(ErrorCode::Interrupted | ErrorCode::SessionEnded) => {}
            Some(code) => status.exit_code = exit::code_for(code),
        }
    }
}

struct ChannelSink {
    host: Arc<Host>,
    frames: FrameWriter,
}

#[async_trait]
impl Sink for ChannelSink {
    fn send(&self, event: Event) {
        match event {
            Event::Question(Question { id, request, reply }) => {
                if let Some(questions) = self.host.questions.lock().as_mut() {
                    questions.insert(id.to_string(), reply);
                    self.frames.write([OutputFrame::ControlRequest { request_id: id.to_string(), request }]);
                }
            }
            Event::Withdrawn(id) => {
                if self.host.take_question(&id.to_string()).is_some() {
                    self.frames.write([OutputFrame::ControlCancelRequest { request_id: id.to_string() }]);
                }
            }
            Event::Result(ref result) => {
                self.host.prompt_settled(result.error_code);
                self.frames.write_event(event);
            }
            event => self.frames.write_event(event),
        }
    }

    fn reply(&self, event: Event) {
        self.host.refusal_sink(self.frames.channel()).send(event);
    }

    async fn ready(&self) {
        self.frames.ready().await;
    }
}
