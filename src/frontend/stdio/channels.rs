//! The sessions of one process, by channel. The default session has none, and opens with its first frame.

use std::{collections::HashMap, sync::Arc};

use tokio::task::{Id, JoinSet};
use tokio_util::sync::CancellationToken;

use super::{
    assemblies::{Assembled, Assemblies, Request, Waiting},
    host::Host,
    initialize::Setup,
};
use crate::{
    config::{self, Config},
    event::{Command, Control, Responder},
    protocol::{ErrorCode, Failure, Options},
    provider::routing,
    session::{self, Parts, SessionHandle, Shared},
};

const MAX_CHANNELS: usize = 10_000;
const MAX_NAME_BYTES: usize = 256;

pub(super) type Channel = Option<String>;
type Assemble = Box<dyn FnOnce(&Shared) -> Result<Parts, Failure> + Send>;

pub(super) struct Channels {
    launch: Options,
    url_owner: Option<&'static str>,
    /// What `launch` alone comes to. It is used once, by the default session.
    launch_config: Option<Config>,
    shared: Arc<Shared>,
    host: Arc<Host>,
    slots: HashMap<Channel, Slot>,
    assemblies: Assemblies,
    sessions: JoinSet<(Channel, Result<(), Failure>)>,
}

pub(super) enum Change {
    Assembled(Box<Assembled>),
    Ended(Id, Channel, Result<(), Failure>),
    /// A session's task has panicked.
    Lost,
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
            shared: Arc::new(shared),
            host,
            slots: HashMap::new(),
            assemblies: Assemblies::default(),
            sessions: JoinSet::new(),
        }
    }

    pub fn any_running(&self) -> bool {
        !self.sessions.is_empty() || self.assemblies.count() > 0
    }

    pub fn has_room(&self) -> bool {
        self.assemblies.has_room()
    }

    /// Requests on one channel take effect in the order given.
    pub async fn take(&mut self, channel: Channel, request: Request) {
        if channel.is_none()
            && !self.slots.contains_key(&None)
            && !self.assemblies.has(&None)
            && matches!(request, Request::Command(_))
        {
            self.begin_opening(None, Box::default(), None).await;
        }
        match self.assemblies.hold_back(&channel, request) {
            Some(Request::Initialize(setup, reply)) => self.initialize(channel, setup, reply).await,
            Some(Request::Command(command)) => self.send(channel, command).await,
            None => {}
        }
    }

    async fn initialize(&mut self, channel: Channel, setup: Result<Box<Setup>, Failure>, reply: Responder) {
        if channel.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
            return reply.send(Err(Failure::invalid_option("a channel's name can have at most 256 bytes")));
        }
        let room = MAX_CHANNELS.saturating_sub(self.assemblies.count());
        if self.slots.len() >= room && !self.slots.contains_key(&channel) {
            // With its slot gone, a refused channel is an unknown one, whose prompts are refused too.
            self.slots.retain(|channel, slot| channel.is_none() || matches!(slot, Slot::Open(_)));
            if self.slots.values().filter(|slot| matches!(slot, Slot::Open(open) if !open.ending)).count() >= room
                && channel.is_some()
            {
                let message = "this process has 10,000 sessions open already; end one, or start another process";
                return reply.send(Err(Failure::new(ErrorCode::TooManySessions, message)));
            }
        }
        match (self.slots.get_mut(&channel), setup) {
            (Some(Slot::Open(open)), setup) if !open.ending => {
                let outcome = setup.and_then(|setup| {
                    let repeats = *setup == Setup::default() || setup == open.setup;
                    let message = "the session is open already; only its first frame can set options";
                    repeats.then_some(()).ok_or_else(|| Failure::invalid_option(message))
                });
                open.refusal = outcome.clone().err();
                self.answer_initialize(channel, outcome, reply).await;
            }
            (_, Ok(setup)) => self.begin_opening(channel, setup, Some(reply)).await,
            (_, Err(failure)) => {
                self.slots.insert(channel, Slot::Refused(failure.clone()));
                reply.send(Err(failure));
            }
        }
    }

    async fn answer_initialize(&mut self, channel: Channel, outcome: Result<(), Failure>, reply: Responder) {
        match outcome {
            // If the launch's session cannot open, the process ends. Those SDKs then read the cause from its result,
            // and would raise a bare error for a reply.
            Ok(())
                if channel.is_none()
                    && self.shared.env.launched_by_claude_sdk()
                    && config::names_a_session(&self.launch) =>
            {
                self.send(channel, Command::Control(Control::Describe, reply.unless_failed())).await;
            }
            Ok(()) => self.send(channel, Command::Control(Control::Describe, reply)).await,
            Err(failure) => reply.send(Err(failure)),
        }
    }

    async fn send(&mut self, channel: Channel, command: Command) {
        let ends = matches!(command, Command::Control(Control::End(_), _));
        let (command, failure) = match self.slots.get_mut(&channel) {
            Some(Slot::Open(Open { refusal: Some(failure), .. })) if matches!(command, Command::Prompt(_)) => {
                (command, failure.clone())
            }
            Some(Slot::Open(open)) if !open.ending => {
                open.ending = ends;
                let Err(command) = open.handle.send(command).await else { return };
                (*command, session::has_ended())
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
        if self.launch_config.is_some()
            && self.slots.is_empty()
            && !self.any_running()
            && config::names_a_session(&self.launch)
        {
            self.take(None, Request::Command(Command::Drain)).await;
        }
        self.send_to_all(|| Command::Drain).await;
    }

    pub async fn end_all(&mut self, reason: &Failure) {
        // A signal leaves no time to wait for a slow disk.
        let abandoned = (reason.code == ErrorCode::Terminated).then(|| self.assemblies.abandon());
        for (channel, Waiting { reply, held_back }) in abandoned.into_iter().flatten() {
            reply.into_iter().for_each(|reply| reply.send(Err(reason.clone())));
            held_back.into_iter().for_each(|request| match request {
                Request::Initialize(_, reply) => reply.send(Err(reason.clone())),
                Request::Command(command) => {
                    session::refuse(command, reason, &self.host.refusal_sink(channel.as_deref()))
                }
            });
        }
        self.send_to_all(|| Command::Control(Control::End(reason.clone()), Responder::none())).await;
    }

    /// Cancel safe.
    pub async fn next_change(&mut self) -> Change {
        tokio::select! {
            biased;
            Some(ended) = self.sessions.join_next_with_id() => {
                ended.map_or(Change::Lost, |(task, (channel, outcome))| Change::Ended(task, channel, outcome))
            }
            Some(assembled) = self.assemblies.next() => Change::Assembled(Box::new(assembled)),
            else => std::future::pending().await,
        }
    }

    /// Returns a failure that must end the process too.
    pub async fn follow(&mut self, change: Change) -> Option<Failure> {
        let (task, channel, outcome) = match change {
            Change::Ended(task, channel, outcome) => (task, channel, outcome),
            Change::Assembled(assembled) => {
                self.finish_opening(*assembled).await;
                return None;
            }
            Change::Lost => return None,
        };
        // The channel may have a newer session by now.
        let Slot::Open(open) = self.slots.get(&channel).filter(|slot| slot.is_run_by(task))? else { return None };
        // A host cannot mend a launch flag, and hosts expect the process to end after a bad one.
        let is_fatal = channel.is_none() && !config::names_a_session(&open.setup.options);
        match &outcome {
            Err(failure) if !open.ending => self.slots.insert(channel, Slot::Refused(failure.clone())),
            _ => self.slots.remove(&channel),
        };
        outcome.err().filter(|_| is_fatal)
    }

    async fn begin_opening(&mut self, channel: Channel, setup: Box<Setup>, reply: Option<Responder>) {
        let adds_nothing = channel.is_none() && setup.options == Options::default();
        let assemble: Assemble = match self.launch_config.take_if(|_| adds_nothing) {
            Some(config) => Box::new(|shared| Parts::from_config(config, shared)),
            None => {
                let options = self.options_for(&channel, &setup.options);
                Box::new(|shared| Parts::assemble(options?, shared))
            }
        };
        let waiting = Waiting { reply, held_back: Vec::new() };
        if self.any_running() {
            return self.assemblies.begin(channel, setup, waiting, self.shared.beside(assemble));
        }
        // With no other session to hold up, another thread would only slow the start.
        let parts = assemble(&self.shared);
        Box::pin(self.finish_opening(Assembled { channel, setup, parts, waiting })).await;
    }

    async fn finish_opening(&mut self, Assembled { channel, setup, parts, waiting }: Assembled) {
        let opened = parts.and_then(|parts| self.open(channel.clone(), setup, parts));
        self.slots.extend(opened.clone().err().map(|failure| (channel.clone(), Slot::Refused(failure))));
        if let Some(reply) = waiting.reply {
            self.answer_initialize(channel.clone(), opened, reply).await;
        }
        for request in waiting.held_back {
            Box::pin(self.take(channel.clone(), request)).await;
        }
    }

    fn options_for(&self, channel: &Channel, options: &Options) -> Result<Options, Failure> {
        if self.launch.settings.is_some() && options.settings.is_some() && self.launch.settings != options.settings {
            return Err(Failure::invalid_option(
                "settings were given at launch, and a second set would drop their rules",
            ));
        }
        let mut defaults = self.launch.clone();
        if options.base_url.is_none() {
            defaults.provider = defaults.provider.or(self.url_owner.map(Into::into));
        }
        if channel.is_some() || config::names_a_session(options) {
            defaults = config::without_session_choice(defaults)?;
        }
        config::overlay(&defaults, options)
    }

    fn open(&mut self, channel: Channel, setup: Box<Setup>, mut parts: Parts) -> Result<(), Failure> {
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
        let open = Open { handle, task: task.id(), setup, refusal: None, ending: false, ended };
        self.slots.insert(channel, Slot::Open(open));
        Ok(())
    }

    async fn send_to_all(&mut self, command: impl Fn() -> Command) {
        self.assemblies.hold_back_for_all(&command);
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
