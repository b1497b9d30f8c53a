//! Process mode: frames on stdin, frames on stdout, and a session for each channel.

mod assemblies;
mod channels;
mod host;
mod initialize;
pub mod input;

use std::{io, sync::Arc};

use assemblies::Request;
use channels::Channels;
use host::Host;
use input::{Line, Rejected, RejectedKind};

use super::{
    exit,
    output::Output,
    stop::{Order, Stop},
};
use crate::{
    config::Config,
    event::{Command, Control, Prompt, PromptLabel, Responder},
    protocol::{
        ControlReply, ControlResponse, Empty, ErrorCode, Failure, HostRequest, InputFrame, Options, Routed,
        SessionRequest,
    },
    session::Shared,
};

/// `launch` holds the flags, and `config` is what they come to if `initialize` adds nothing.
pub async fn run(launch: Options, config: Config, shared: Shared) -> io::Result<u8> {
    crate::process::host::raise_descriptor_limit();
    let mut lines = input::read_stdin()?;
    let stdout = Output::start(io::stdout())?;
    let mut stop = Stop::watch(&stdout)?;
    let host = Arc::new(Host::new(&stdout, shared.env.launched_by_claude_sdk()));
    let channels = Channels::new(launch, config, shared, host.clone());
    let mut process = Process { host: host.clone(), channels, reading: true, ending: false, farewell: None };
    while process.reading && !process.ending || process.channels.any_running() {
        let has_room = process.channels.has_room();
        let next_line = async {
            host.can_reply().await;
            lines.recv().await
        };
        tokio::select! {
            biased;
            order = stop.next() => match order {
                Order::Settle(reason) => process.end(reason).await,
                Order::Leave => break,
            },
            change = process.channels.next_change() => if let Some(failure) = process.channels.follow(change).await {
                host.report_fatal(&failure);
                process.end(failure).await;
            },
            line = next_line, if process.reading && has_room => process.take(line).await,
        }
    }
    let code = match process.farewell {
        Some(reply) => {
            reply.send(Ok(ControlReply::Done(Empty {})));
            host.fatal_exit_code().unwrap_or(exit::SUCCESS)
        }
        None => host.exit_code(),
    };
    Ok(stop.finish(&stdout, None, code).await)
}

struct Process {
    host: Arc<Host>,
    channels: Channels,
    reading: bool,
    /// Only answers to our own questions are still taken.
    ending: bool,
    /// Answers the request to end the process, once every session has ended.
    farewell: Option<Responder>,
}

impl Process {
    async fn take(&mut self, line: Option<Line>) {
        match line {
            Some(line)
                if self.ending && !matches!(line, Ok(Routed { frame: InputFrame::ControlResponse { .. }, .. })) => {}
            Some(Ok(Routed { frame, channel })) => self.take_frame(frame, channel).await,
            Some(Err(Rejected { kind, request_id, channel, failure })) => {
                let reply = match kind {
                    RejectedKind::Other => return self.host.reject(request_id, channel.as_deref(), failure),
                    _ => self.host.responder(request_id, channel.as_deref()),
                };
                match kind {
                    RejectedKind::Initialize => {
                        self.channels.take(channel, Request::Initialize(Err(failure), reply)).await
                    }
                    _ => reply.send(Err(failure)),
                }
            }
            None => {
                self.reading = false;
                self.host.stop_asking();
                if !self.ending {
                    self.channels.drain().await;
                }
            }
        }
    }

    async fn take_frame(&mut self, frame: InputFrame, channel: Option<String>) {
        let command = match frame {
            InputFrame::User(prompt) => {
                let label = PromptLabel { request_id: prompt.request_id, uuid: prompt.uuid, origin: prompt.origin };
                Command::Prompt(Prompt {
                    content: prompt.message.content,
                    label,
                    priority: prompt.priority.unwrap_or_default(),
                    should_query: prompt.should_query != Some(false),
                    is_literal: prompt.client_composed == Some(true),
                })
            }
            InputFrame::ControlRequest { request_id, request } => {
                let reply = self.host.responder(Some(request_id), channel.as_deref());
                return self.take_request(request, channel, reply).await;
            }
            InputFrame::UpdateEnvironmentVariables { variables, request_id } => {
                let reply = self.host.responder(request_id, channel.as_deref());
                Command::Control(Control::UpdateEnvironment(variables), reply)
            }
            InputFrame::ControlResponse { response: ControlResponse::Success { request_id, response } } => {
                return self.host.answer(&request_id, Ok(response.unwrap_or_default()));
            }
            InputFrame::ControlResponse { response: ControlResponse::Error { request_id, error, .. } } => {
                return self.host.answer(&request_id, Err(format!("the host failed to answer ({error})")));
            }
            // The host's own requests are served at once, so only one of ours can still be open.
            InputFrame::ControlCancelRequest { request_id } => {
                return self.host.answer(&request_id, Err("the host cancelled the question".into()));
            }
            InputFrame::KeepAlive | InputFrame::Unknown => return,
        };
        self.channels.take(channel, Request::Command(command)).await;
    }

    async fn take_request(&mut self, request: HostRequest, channel: Option<String>, reply: Responder) {
        let ended = || Failure::new(ErrorCode::SessionEnded, "the host ended the session");
        let request = match request {
            HostRequest::Session(request) => request,
            HostRequest::Store(request) => {
                return self.control(channel, Control::Store(request), reply).await;
            }
            HostRequest::Mcp(request) => {
                return self.control(channel, Control::Mcp(request), reply).await;
            }
            HostRequest::Unknown => {
                return reply.send(Err(Failure::new(ErrorCode::UnsupportedRequest, "unsupported control request")));
            }
        };
        let control = match request {
            SessionRequest::Initialize(request) => {
                return self
                    .channels
                    .take(channel, Request::Initialize(initialize::Setup::read(*request).map(Box::new), reply))
                    .await;
            }
            SessionRequest::Interrupt { cancel_queued, message_uuid } => {
                Control::Interrupt { cancel_queued, only_for: message_uuid }
            }
            SessionRequest::SetModel { model } => Control::SetModel(model),
            SessionRequest::SetMaxThinkingTokens { max_thinking_tokens } => {
                Control::SetMaxThinkingTokens(max_thinking_tokens)
            }
            SessionRequest::SetPermissionMode { mode } => Control::SetPermissionMode(mode),
            SessionRequest::StopTask { task_id } => Control::StopTask(task_id),
            SessionRequest::ReloadSkills => Control::ReloadSkills,
            SessionRequest::EndSession if channel.is_some() => Control::End(ended()),
            SessionRequest::EndSession | SessionRequest::Close => {
                self.farewell = Some(reply);
                return self.end(ended()).await;
            }
            SessionRequest::CancelAsyncMessage { message_uuid } => Control::Withdraw(message_uuid),
        };
        self.control(channel, control, reply).await;
    }

    async fn control(&mut self, channel: Option<String>, control: Control, reply: Responder) {
        self.channels.take(channel, Request::Command(Command::Control(control, reply))).await;
    }

    async fn end(&mut self, reason: Failure) {
        self.ending = true;
        self.channels.end_all(&reason).await;
    }
}
