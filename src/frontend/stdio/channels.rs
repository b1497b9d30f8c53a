//! The sessions of one process, by channel. The default session has none, and opens with its first frame.

use std::{collections::HashMap, sync::Arc};

use tokio::task::{Id, JoinSet};
use tokio_util::sync::CancellationToken;

use super::{host::Host, initialize::Setup};
use crate::{
    config::{self, Config},
    event::{Command, Control, Responder},
    protocol::{ErrorCode, Failure, Options},
    provider::routing,
    session::{self, Parts, SessionHandle, Shared},
};

const MAX_CHANNELS: usize = 10_000;
const MAX_NAME_BYTES: usize = 256;

type Channel = Option<String>;

pub(super) struct Channels {
    launch: Options,
    url_owner: Option<&'static str>,
    /// What `launch` alone comes to. It is used once, by the default session.
    launch_config: Option<Config>,
    shared: Shared,
    host: Arc<Host>,
    slots: HashMap<Channel, Slot>,
    sessions: JoinSet<(Channel, Result<(), Failure>)>,
}

enum Slot {
    Open(Open),
    /// Its `initialize` failed. A prompt that was sent right behind that must not run with other options.
    Refused(Failure),
}

struct Open {
    handle: SessionHandle,
    task: Id,
    /// What its `initialize` set.
    setup: Box<Setup>,
    /// A later `initialize` failed, which stops prompts here too.
    refusal: Option<Failure>,
    ending: bool,
    ended: CancellationToken,
}

impl Channels {
    pub fn new(launch: Options, launch_config: Config, shared: Shared, host: Arc<Host>) -> Self {
        // The launch's URL stays with its provider, whichever model a session picks, and so gets no other's key.
        let url_owner = routing::url_owner(&launch_config.model, &launch_config.env);
        Self {
            launch,
            url_owner,
            launch_config: Some(launch_config),
            shared,
            host,
            slots: HashMap::new(),
            sessions: JoinSet::new(),
        }
    }

    pub fn any_running(&self) -> bool {
        !self.sessions.is_empty()
    }

    pub async fn initialize(&mut self, channel: Channel, options: Result<Setup, Failure>, reply: Responder) {
        if channel.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return reply.send(Err(Failure::invalid_option("a channel's name can have at most 256 bytes")));
        }
        if self.slots.len() >= MAX_CHANNELS && !self.slots.contains_key(&channel) {
            // With its slot gone, a refused channel is an unknown one, whose prompts are refused too.
            self.slots.retain(|channel, slot| channel.is_none() || matches!(slot, Slot::Open(_)));
            if self.slots.values().filter(|slot| matches!(slot, Slot::Open(open) if !open.ending)).count()
                >= MAX_CHANNELS
                && channel.is_some()
            {
                let message = "this process has 10,000 sessions open already; end one, or start another process";
                return reply.send(Err(Failure::new(ErrorCode::TooManySessions, message)));
            }
        }
        let outcome = match self.slots.get_mut(&channel) {
            Some(Slot::Open(open)) if !open.ending => {
                let outcome = options.and_then(|options| {
                    let repeats = options == Setup::default() || options == *open.setup;
                    let message = "the session is open already; only its first frame can set options";
                    repeats.then_some(()).ok_or_else(|| Failure::invalid_option(message))
                });
                open.refusal = outcome.clone().err();
                outcome
            }
            _ => options.and_then(|options| self.open(channel.clone(), options)).inspect_err(|failure| {
                self.slots.insert(channel.clone(), Slot::Refused(failure.clone()));
            }),
        };
        match outcome {
            // If the launch's session cannot open, the process ends. Those SDKs then read the cause from its result,
            // and would raise a bare error for a reply.
            Ok(())
                if channel.is_none()
                    && self.shared.env.launched_by_claude_sdk()
                    && config::choose_a_session(&self.launch) =>
            {
                self.send(channel, Command::Control(Control::Describe, reply.unless_failed())).await;
            }
            Ok(()) => self.send(channel, Command::Control(Control::Describe, reply)).await,
            Err(failure) => reply.send(Err(failure)),
        }
    }

    pub async fn send(&mut self, channel: Channel, command: Command) {
        if channel.is_none() && !self.slots.contains_key(&None) {
            let opened = self.open(None, Setup::default());
            self.slots.extend(opened.err().map(|failure| (None, Slot::Refused(failure))));
        }
        let ends = matches!(command, Command::Control(Control::End(_), _));
        let (command, failure) = match self.slots.get_mut(&channel) {
            Some(Slot::Open(Open { refusal: Some(failure), .. })) if matches!(command, Command::Prompt(_)) => {
                (command, failure.clone())
            }
            Some(Slot::Open(open)) if !open.ending => {
                open.ending = ends;
                let Err(command) = open.handle.send(command).await else { return };
                (*command, Failure::new(ErrorCode::SessionEnded, "the session has ended"))
            }
            Some(Slot::Refused(failure)) => {
                let failure = failure.clone();
                if ends {
                    self.slots.remove(&channel);
                }
                (command, failure)
            }
            _ => {
                let name = channel.as_deref().unwrap_or_default();
                let message = format!("no session is open on the channel {name:?}; send initialize first");
                (command, Failure::new(ErrorCode::UnknownChannel, message))
            }
        };
        session::refuse(command, &failure, &self.host.refusal_sink(channel.as_deref()));
    }

    /// Lets every session finish its prompts and close.
    pub async fn drain(&mut self) {
        // Flags that name a session are checked even if no frame came, so that the exit code is true.
        if self.launch_config.is_some() && self.slots.is_empty() && config::choose_a_session(&self.launch) {
            self.send(None, Command::Drain).await;
        }
        self.send_to_all(|| Command::Drain).await;
    }

    pub async fn end_all(&mut self, reason: &Failure) {
        self.send_to_all(|| Command::Control(Control::End(reason.clone()), Responder::none())).await;
    }

    /// Waits for a session to end. The inner value is a failure that must end the process too. Cancel safe.
    pub async fn next_ended(&mut self) -> Option<Option<Failure>> {
        let Ok((task, (channel, outcome))) = self.sessions.join_next_with_id().await? else { return Some(None) };
        // The channel may have a newer session by now.
        let Some(Slot::Open(open)) = self.slots.get(&channel).filter(|slot| slot.is_run_by(task)) else {
            return Some(None);
        };
        // A host cannot mend a launch flag, and hosts expect the process to end after a bad one.
        let is_fatal = channel.is_none() && !config::choose_a_session(&open.setup.options);
        match &outcome {
            Err(failure) if !open.ending => self.slots.insert(channel, Slot::Refused(failure.clone())),
            _ => self.slots.remove(&channel),
        };
        Some(outcome.err().filter(|_| is_fatal))
    }

    fn open(&mut self, channel: Channel, setup: Setup) -> Result<(), Failure> {
        let options = &setup.options;
        if self.launch.settings.is_some() && options.settings.is_some() && self.launch.settings != options.settings {
            return Err(Failure::invalid_option(
                "settings were given at launch, and a second set would drop their rules",
            ));
        }
        let mut defaults = self.launch.clone();
        if options.base_url.is_none() {
            defaults.provider = defaults.provider.or(self.url_owner.map(Into::into));
        }
        if channel.is_some() || config::choose_a_session(options) {
            defaults = config::without_session_choice(defaults)?;
        }
        let adds_nothing = channel.is_none() && *options == Options::default();
        let mut parts = match self.launch_config.take_if(|_| adds_nothing) {
            Some(config) => Parts::from_config(config, &self.shared)?,
            None => Parts::assemble(config::overlay(&defaults, options)?, &self.shared)?,
        };
        setup.add_to(&mut parts)?;
        let (handle, session) = session::open(parts, self.host.sink(channel.as_deref()));
        let previous = match self.slots.remove(&channel) {
            Some(Slot::Open(open)) => Some(open.ended),
            _ => None,
        };
        let (ended, name) = (CancellationToken::new(), channel.clone());
        let signal_end = ended.clone().drop_guard();
        let task = self.sessions.spawn(async move {
            let _signal_end = signal_end;
            // The channel's last session may still hold the lock that this one wants.
            if let Some(previous) = previous {
                previous.cancelled().await;
            }
            (name, session.await)
        });
        let open = Open { handle, task: task.id(), setup: Box::new(setup), refusal: None, ending: false, ended };
        self.slots.insert(channel, Slot::Open(open));
        Ok(())
    }

    async fn send_to_all(&self, command: impl Fn() -> Command) {
        for slot in self.slots.values() {
            if let Slot::Open(open) = slot {
                // A session that has ended needs no telling.
                let _ = open.handle.send(command()).await;
            }
        }
    }
}

impl Slot {
    fn is_run_by(&self, task: Id) -> bool {
        matches!(self, Self::Open(open) if open.task == task)
    }
}
