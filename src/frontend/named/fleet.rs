//! The operations on a workspace's agents, and the agents that this process has open.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use super::{
    ApprovalRequest, Call, CallRequest, CleanupRequest, Closed, Health, Interrupted, Listing, Reach, Reader, Removed,
    Reply, Status,
    directory::{Directory, Name},
    feed::Feed,
    live::{Live, Phase},
};
use crate::{
    config::{Config, Resume, Start},
    protocol::{Empty, ErrorCode, Failure, MessagePage, SessionState},
    session::{Parts, Shared, check_prompt},
    store::{
        Stored,
        lookup::{MAX_PAGE, page_size},
    },
};

/// Leaves room for a fork's suffix.
const FORK_STEM_BYTES: usize = 200;

/// The default suits a process that makes one call.
#[derive(Debug, Default)]
pub struct Limits {
    /// `None` means any number.
    pub open_sessions: Option<usize>,
    /// An agent is closed this long after its last turn.
    pub idle: Duration,
    pub approval: Duration,
}

pub struct Fleet {
    /// Read once, so that nothing that an agent writes can change the terms of a later one.
    config: Config,
    ignores_stale_files: bool,
    shared: Arc<Shared>,
    directory: Directory,
    limits: Limits,
    /// These two are by the id that a name gives.
    open: Mutex<HashMap<Uuid, Live>>,
    feeds: Mutex<HashMap<Uuid, Weak<Feed>>>,
    sessions: TaskTracker,
    stopping: CancellationToken,
}

impl Fleet {
    pub fn new(
        config: Config,
        ignores_stale_files: bool,
        shared: Shared,
        reach: Reach,
        limits: Limits,
    ) -> Result<Arc<Self>, Failure> {
        let store = Parts::from_config(config.clone(), &shared)?.store;
        Ok(Arc::new(Self {
            directory: Directory { store, cwd: config.cwd.clone(), reach },
            config,
            ignores_stale_files,
            shared: Arc::new(shared),
            limits,
            open: Mutex::default(),
            feeds: Mutex::default(),
            sessions: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }))
    }

    /// Returns once the agent has taken the message.
    pub async fn call(self: &Arc<Self>, request: CallRequest) -> Result<Call, Failure> {
        check_prompt(&request.message)?;
        let name = self.directory.name(&request.name)?;
        let stem = &name.text[..name.text.floor_char_boundary(FORK_STEM_BYTES)];
        let made_up = || request.fork.then(|| format!("{stem}-fork-{:08x}", Uuid::new_v4().as_fields().0));
        let copy = request.fork_name.clone().or_else(made_up).map(|copy| self.directory.name(&copy)).transpose()?;
        let live = match copy {
            Some(copy) => self.fork(&name, copy).await?,
            None => self.claim(name).await?,
        };
        live.call(request).await
    }

    pub async fn list(&self, cursor: Option<String>, limit: Option<usize>) -> Result<Listing, Failure> {
        let (found, next_cursor) = self.directory.page(self.directory.reach, cursor, page_size(limit)).await?;
        let mut sessions = Vec::new();
        for session in &found {
            match self.describe(session).await {
                Ok(status) => sessions.push(status),
                // It was removed meanwhile.
                Err(_) if self.directory.by_id(session.info.session_id).await?.is_none() => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(Listing { sessions, next_cursor })
    }

    pub async fn status(&self, name: &str) -> Result<Status, Failure> {
        self.describe(&self.directory.get(&self.directory.name(name)?).await?).await
    }

    pub async fn messages(
        &self,
        name: &str,
        cursor: Option<String>,
        limit: Option<usize>,
    ) -> Result<MessagePage, Failure> {
        self.directory.messages(&self.directory.name(name)?, cursor, page_size(limit)).await
    }

    /// It removes all that it can, and reports the first that it cannot.
    pub async fn cleanup(&self, request: CleanupRequest) -> Reply<Removed> {
        let sessions = match self.chosen_by(request).await {
            Ok(sessions) => sessions,
            Err(failure) => return failure.into(),
        };
        let (mut removed, mut failure) = (Vec::new(), None);
        for session in sessions {
            let name = self.directory.name_of(&session).await;
            let removal = async {
                self.release(&name).await?;
                self.directory.store.delete(&session).await.map_err(|failure| name.reword(failure))
            };
            match removal.await {
                Ok(()) => removed.push(name.text),
                Err(cause) => failure = failure.or(Some(cause)),
            }
        }
        Reply::new(Some(Removed { removed }), failure)
    }

    /// The agent's frames from now on, whether or not it exists yet.
    pub fn follow(&self, name: &str) -> Result<Reader, Failure> {
        self.check_not_stopping()?;
        Ok(self.feed(self.directory.name(name)?.id).reader(false))
    }

    pub async fn interrupt(&self, name: &str) -> Result<Interrupted, Failure> {
        let name = self.directory.name(name)?;
        match self.live(name.id) {
            Some(live) => Ok(Interrupted { interrupted: live.interrupt().await }),
            None => self.directory.get(&name).await.map(|_| Interrupted { interrupted: false }),
        }
    }

    pub fn approve(&self, answer: &ApprovalRequest) -> Result<Empty, Failure> {
        let name = self.directory.name(&answer.name)?;
        let unknown = || name.failure(ErrorCode::MessageNotFound, "waits for no approval with this request_id here");
        self.live(name.id).filter(|live| live.approvals().answer(answer)).map(|_| Empty {}).ok_or_else(unknown)
    }

    /// Lets another process have the agent.
    pub async fn close(&self, name: &str) -> Result<Closed, Failure> {
        let name = self.directory.name(name)?;
        if self.release(&name).await? {
            return Ok(Closed { closed: true });
        }
        self.directory.get(&name).await.map(|_| Closed { closed: false })
    }

    pub fn health(&self) -> Health {
        let open = self.open.lock();
        let running_turns = open.values().filter(|live| live.phase() == Phase::Running).count();
        Health { version: crate::VERSION, open_sessions: open.len(), running_turns }
    }

    /// Settles every turn, and waits until no session is left. From then on, calls are refused.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.open.lock().values().for_each(|live| live.close(told_to_stop()));
        self.sessions.close();
        self.sessions.wait().await;
        self.feeds.lock().values().filter_map(Weak::upgrade).for_each(|feed| feed.end());
    }

    async fn claim(self: &Arc<Self>, name: Name) -> Result<Live, Failure> {
        loop {
            match self.live(name.id) {
                Some(live) if live.claim() => return Ok(live),
                Some(live) if live.phase() == Phase::Running => return Err(in_a_turn(&name)),
                Some(closing) => closing.ended.cancelled().await,
                None => {
                    let stored = self.directory.find(&name).await?;
                    if let Some(live) = self.open(&name, stored.map(|stored| self.resume(&stored, false))).await? {
                        return Ok(live);
                    }
                }
            }
        }
    }

    async fn fork(self: &Arc<Self>, original: &Name, copy: Name) -> Result<Live, Failure> {
        let resume = self.resume(&self.directory.get(original).await?, true);
        let exists = || copy.failure(ErrorCode::SessionExists, "exists already; give the fork another name");
        match self.directory.find(&copy).await? {
            Some(_) => Err(exists()),
            None => self.open(&copy, Some(resume)).await?.ok_or_else(exists),
        }
    }

    fn resume(&self, session: &Stored, fork: bool) -> Resume {
        let (wanted, ignores_stale_files) = (Some(session.info.session_id.to_string()), self.ignores_stale_files);
        Resume { wanted, fork, at: None, drops_turn: None, ignores_stale_files }
    }

    /// `None` if another call has opened it meanwhile.
    async fn open(self: &Arc<Self>, name: &Name, resume: Option<Resume>) -> Result<Option<Live>, Failure> {
        let is_new = resume.as_ref().is_none_or(|resume| resume.fork);
        let (new_id, title) = is_new.then(|| (name.id, name.text.clone())).unzip();
        let config = self.config.for_session(Start { new_id, resume, name: title, persist: true });
        let parts = self.shared.beside(|shared| Parts::from_config(config, shared)).await?;
        let parts = Parts { store: self.directory.store.clone(), ..parts };
        let mut open = self.open.lock();
        self.check_not_stopping()?;
        if open.contains_key(&name.id) {
            return Ok(None);
        }
        self.limits.open_sessions.map_or(Ok(()), |limit| make_room(&open, limit))?;
        let (live, life) = Live::open(parts, name.clone(), self.feed(name.id), &self.limits);
        open.insert(name.id, live.clone());
        let (fleet, id, ended) = (self.clone(), name.id, live.ended.clone());
        self.sessions.spawn(async move {
            life.await;
            fleet.open.lock().remove(&id);
            ended.cancel();
        });
        Ok(Some(live))
    }

    /// Closes the agent, and says whether it was open.
    async fn release(&self, name: &Name) -> Result<bool, Failure> {
        let Some(live) = self.live(name.id) else { return Ok(false) };
        if !live.close_unless_running() {
            return Err(in_a_turn(name));
        }
        live.ended.cancelled().await;
        Ok(true)
    }

    async fn chosen_by(&self, request: CleanupRequest) -> Result<Vec<Stored>, Failure> {
        match (request.name, request.all) {
            (Some(name), false) => Ok(vec![self.directory.get(&self.directory.name(&name)?).await?]),
            (None, true) => {
                let (mut all, mut cursor) = self.directory.page(Reach::Agents, None, MAX_PAGE).await?;
                while cursor.is_some() {
                    let (more, next) = self.directory.page(Reach::Agents, cursor, MAX_PAGE).await?;
                    all.extend(more);
                    cursor = next;
                }
                Ok(all)
            }
            _ => Err(Failure::invalid_option("give either name or all")),
        }
    }

    async fn describe(&self, session: &Stored) -> Result<Status, Failure> {
        let status = self.directory.status(session).await?;
        let Some(live) = self.live(status.session_id) else { return Ok(status) };
        let approvals = live.approvals().pending();
        Ok(match live.phase() {
            Phase::Running | Phase::Delegating => {
                let state = if approvals.is_empty() { SessionState::Running } else { SessionState::RequiresAction };
                Status { state: Some(state), approvals, idle_seconds: 0, ..status }
            }
            Phase::IdleSince(_) | Phase::Closing(_) => Status { state: Some(SessionState::Idle), ..status },
        })
    }

    fn live(&self, id: Uuid) -> Option<Live> {
        self.open.lock().get(&id).cloned()
    }

    fn feed(&self, id: Uuid) -> Arc<Feed> {
        let mut feeds = self.feeds.lock();
        feeds.retain(|_, feed| feed.strong_count() > 0);
        let feed = feeds.get(&id).and_then(Weak::upgrade).unwrap_or_default();
        feeds.insert(id, Arc::downgrade(&feed));
        feed
    }

    fn check_not_stopping(&self) -> Result<(), Failure> {
        if self.stopping.is_cancelled() { Err(told_to_stop()) } else { Ok(()) }
    }
}

/// At the limit, the agent that has been idle the longest gives way.
fn make_room(open: &HashMap<Uuid, Live>, limit: usize) -> Result<(), Failure> {
    if open.values().filter(|live| !matches!(live.phase(), Phase::Closing(_))).count() < limit {
        return Ok(());
    }
    let idle = open.values().filter_map(|live| match live.phase() {
        Phase::IdleSince(since) => Some((since, live)),
        _ => None,
    });
    let message = format!("{limit} agents are at work already, which is the limit that --max-sessions sets");
    let oldest = idle.min_by_key(|(since, _)| *since).filter(|(_, live)| live.close_unless_running());
    oldest.map(drop).ok_or_else(|| Failure::new(ErrorCode::TooManySessions, message))
}

fn in_a_turn(name: &Name) -> Failure {
    name.failure(ErrorCode::SessionBusy, "is busy with a turn; try again when it has ended, or interrupt it")
}

fn told_to_stop() -> Failure {
    Failure::new(ErrorCode::Terminated, "the process was told to stop")
}
