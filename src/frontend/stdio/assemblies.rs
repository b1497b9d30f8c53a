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
    pub waiting: Waiting,
}

#[derive(Default)]
pub(super) struct Waiting {
    /// To its `initialize`. The default session also opens with none.
    pub reply: Option<Responder>,
    pub held_back: Vec<Request>,
}

#[derive(Default)]
pub(super) struct Assemblies {
    running: FuturesUnordered<BoxFuture<'static, Assembled>>,
    waiting: HashMap<Channel, Waiting>,
    held_back_count: usize,
}

impl Assemblies {
    pub fn begin(
        &mut self,
        channel: Channel,
        setup: Box<Setup>,
        waiting: Waiting,
        parts: impl Future<Output = Result<Parts, Failure>> + Send + 'static,
    ) {
        self.waiting.insert(channel.clone(), waiting);
        self.running.push(parts.map(|parts| Assembled { channel, setup, parts, waiting: Waiting::default() }).boxed());
    }

    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    pub fn has(&self, channel: &Channel) -> bool {
        self.waiting.contains_key(channel)
    }

    pub fn has_room(&self) -> bool {
        self.held_back_count < MAILBOX_SIZE
    }

    /// Gives the request back if it need not wait.
    pub fn hold_back(&mut self, channel: &Channel, request: Request) -> Option<Request> {
        let Some(waiting) = self.waiting.get_mut(channel) else { return Some(request) };
        waiting.held_back.push(request);
        self.held_back_count += 1;
        None
    }

    pub fn hold_back_for_all(&mut self, command: impl Fn() -> Command) {
        self.waiting.values_mut().for_each(|waiting| waiting.held_back.push(Request::Command(command())));
        self.held_back_count += self.waiting.len();
    }

    /// Gives up on them all.
    pub fn abandon(&mut self) -> HashMap<Channel, Waiting> {
        std::mem::take(self).waiting
    }

    /// Cancel safe.
    pub async fn next(&mut self) -> Option<Assembled> {
        let assembled = self.running.next().await?;
        let waiting = self.waiting.remove(&assembled.channel).unwrap_or_default();
        self.held_back_count -= waiting.held_back.len();
        Some(Assembled { waiting, ..assembled })
    }
}
