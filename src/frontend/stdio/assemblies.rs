//! Channels whose sessions are still being assembled, and the requests that wait for them.

use std::collections::HashMap;

use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};

use super::{channels::Channel, initialize::Setup};
use crate::{
    event::{Command, Responder},
    protocol::Failure,
    session::{MAILBOX_SIZE, Parts},
};

pub(super) enum Request {
    Initialize(Result<Box<Setup>, Failure>, Responder),
    Command(Command),
}

pub(super) struct Assembled {
    pub channel: Channel,
    pub setup: Box<Setup>,
    pub parts: Result<Parts, Failure>,
    /// The default session also opens with no `initialize`.
    pub reply: Option<Responder>,
    pub held_back: Vec<Request>,
}

#[derive(Default)]
pub(super) struct Assemblies {
    running: FuturesUnordered<BoxFuture<'static, Assembled>>,
    held_back: HashMap<Channel, Vec<Request>>,
}

impl Assemblies {
    pub fn begin(
        &mut self,
        channel: Channel,
        setup: Box<Setup>,
        reply: Option<Responder>,
        parts: impl Future<Output = Result<Parts, Failure>> + Send + 'static,
    ) {
        self.held_back.insert(channel.clone(), Vec::new());
        self.running.push(parts.map(|parts| Assembled { channel, setup, parts, reply, held_back: Vec::new() }).boxed());
    }

    pub fn count(&self) -> usize {
        self.held_back.len()
    }

    pub fn has(&self, channel: &Channel) -> bool {
        self.held_back.contains_key(channel)
    }

    pub fn is_full(&self, channel: &Channel) -> bool {
        self.held_back.get(channel).is_some_and(|requests| requests.len() >= MAILBOX_SIZE)
    }

    /// Gives the request back if it need not wait.
    pub fn hold_back(&mut self, channel: &Channel, request: Request) -> Option<Request> {
        let Some(requests) = self.held_back.get_mut(channel) else { return Some(request) };
        requests.push(request);
        None
    }

    pub fn hold_back_for_all(&mut self, command: impl Fn() -> Command) {
        self.held_back.values_mut().for_each(|requests| requests.push(Request::Command(command())));
    }

    /// Gives up on them all, and returns what was waiting.
    pub fn abandon(&mut self) -> HashMap<Channel, Vec<Request>> {
        std::mem::take(self).held_back
    }

    /// Cancel safe.
    pub async fn next(&mut self) -> Option<Assembled> {
        let assembled = self.running.next().await?;
        Some(Assembled { held_back: self.held_back.remove(&assembled.channel).unwrap_or_default(), ..assembled })
    }
}
