//! A session opened through the library, so that a test can replace its parts.

use std::sync::Arc;

use async_trait::async_trait;
use helmline::{
    config::Environment,
    event::{Command, Control, Event, Outcome, Prompt, PromptLabel, Responder, Sink},
    permission::{Access, Decision, Policy, decide},
    protocol::{Content, Failure, Options, ResultFrame},
    session::{self, Parts, SessionHandle, Shared},
};
use tokio::sync::{mpsc, oneshot};

use super::{Case, Value};

pub struct Embedded {
    pub handle: SessionHandle,
    pub events: mpsc::UnboundedReceiver<Event>,
    pub task: tokio::task::JoinHandle<Result<(), Failure>>,
}

struct Collector(mpsc::UnboundedSender<Event>);

#[async_trait]
impl Sink for Collector {
    fn send(&self, event: Event) {
        let _ = self.0.send(event);
    }

    async fn ready(&self) {}
}

impl Case {
    /// The decision on a command, which does not run.
    pub fn judge(&self, policy: &Policy, command: &str) -> Decision {
        decide(
            policy,
            "Bash",
            &Access::Shell { command: command.into(), cwd: self.work.clone(), search_path: "/usr/bin".into() },
        )
    }

    /// The parts that the binary would use with these options.
    pub fn parts(&self, mut options: Value) -> Parts {
        let command = self.command(&[]);
        let env = Environment::new(command.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into()))));
        options["workdir"] = self.work.to_str().into();
        Parts::assemble(serde_json::from_value::<Options>(options).unwrap(), &Shared::new(env)).unwrap()
    }
}

impl Embedded {
    pub fn open(parts: Parts) -> Self {
        let (sender, events) = mpsc::unbounded_channel();
        let (handle, session) = session::open(parts, Arc::new(Collector(sender)));
        Self { handle, events, task: tokio::spawn(session) }
    }

    pub async fn prompt(&self, request_id: &str) {
        let label = PromptLabel { request_id: Some(request_id.into()), ..PromptLabel::default() };
        let prompt = Prompt::new(Content::Text(request_id.into()), label);
        assert!(self.handle.send(Command::Prompt(prompt)).await.is_ok());
    }

    pub async fn control(&self, control: Control) -> Outcome {
        let (sender, reply) = oneshot::channel();
        let responder = Responder::new(|outcome| drop(sender.send(outcome)));
        assert!(self.handle.send(Command::Control(control, responder)).await.is_ok());
        reply.await.unwrap()
    }

    pub async fn result(&mut self) -> Box<ResultFrame> {
        loop {
            if let Event::Result(result) = self.events.recv().await.unwrap() {
                return result;
            }
        }
    }
}
