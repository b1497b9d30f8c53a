//! The sessions that the editor has open, and the stored ones.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use agent_client_protocol::v1::schema::{ListSessionsRequest, ListSessionsResponse, SessionId, SessionInfo};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use super::{
    buffers::EditorBuffers,
    editor::{Editor, Thread},
    options::Setup,
    session::Session,
    view::View,
};
use crate::{
    protocol::{ErrorCode, Failure, Options},
    session::{self, Parts, Shared},
    store::{Filter, Query, Store, Stored, lookup},
};

const MAX_SESSIONS: usize = 1000;

pub(super) struct Sessions {
    launch: Options,
    store: Arc<dyn Store>,
    shared: Arc<Shared>,
    open: Mutex<HashMap<Uuid, Arc<Session>>>,
    running: TaskTracker,
    /// Why the process ends, once it does.
    ending: watch::Sender<Option<Failure>>,
}

impl Sessions {
    pub fn new(launch: Options, store: Arc<dyn Store>, shared: Shared) -> Self {
        Self {
            launch,
            store,
            shared: Arc::new(shared),
            open: Mutex::default(),
            running: TaskTracker::new(),
            ending: Default::default(),
        }
    }

    pub fn find(&self, id: &SessionId) -> Result<Arc<Session>, Failure> {
        let session = self.open.lock().get(&parse_id(id)?).filter(|session| !session.ended.is_cancelled()).cloned();
        session
            .ok_or_else(|| Failure::new(ErrorCode::SessionNotFound, format!("session {id} is not open; load it first")))
    }

    /// A new session, or the `stored` one. If that is open already, it is reopened only for another setup.
    pub async fn open(&self, stored: Option<SessionId>, setup: Setup, editor: Editor) -> Result<Arc<Session>, Failure> {
        let id = stored.as_ref().map(parse_id).transpose()?;
        let previous = stored.and_then(|id| self.find(&id).ok());
        if let Some(session) = previous.as_ref().filter(|session| session.setup == setup && !session.is_closing()) {
            return Ok(session.clone());
        }
        let resume = id.map(|id| id.to_string());
        let options = Options { resume, ..setup.options(&self.launch, &editor)? };
        let mut parts = self.shared.beside(|shared| Parts::assemble(options, shared)).await?;
        if let Some((previous, id)) = previous.zip(id) {
            if !parts.config.start.persist {
                return Err(Failure::invalid_option(
                    "a session that is not stored cannot be opened with another setup",
                ));
            }
            // Before the close, so that a request which is refused leaves the session open.
            match lookup::to_resume(&*parts.store, &parts.config.cwd, &id.to_string()).await {
                // It has had no prompt yet.
                Err(failure) if failure.code == ErrorCode::SessionNotFound => {
                    (parts.config.start.resume, parts.config.start.new_id) = (None, Some(id));
                }
                found => drop(found?),
            }
            previous.close().await.await;
        }
        self.check_room()?;
        let (folder, real_folder) = (setup.cwd.clone(), parts.config.cwd.clone());
        let thread = Arc::new(Thread { editor, id: OnceLock::new(), folder, real_folder });
        parts.buffers = EditorBuffers::offered_in(&thread);
        let view = Arc::new(View::new(thread, &parts));
        let (handle, life) = session::open(parts, view.clone());
        let described = handle.describe().await;
        let (ended, mut ending, own_handle) = (CancellationToken::new(), self.ending.subscribe(), handle.clone());
        let signal_end = ended.clone().drop_guard();
        self.running.spawn(async move {
            let _signal_end = signal_end;
            let end_with_the_process = async {
                if let Some(reason) = ending.wait_for(Option::is_some).await.ok().and_then(|reason| reason.clone()) {
                    own_handle.end(reason).await;
                }
                std::future::pending().await
            };
            // A failure is also the answer to each command that the session has taken.
            tokio::select! {
                _ = life => {}
                () = end_with_the_process => {}
            }
        });
        let description = described.await?;
        view.opened(&description);
        let session = Arc::new(Session::new(handle, view, setup, ended));
        let mut open = self.open.lock();
        open.retain(|_, session| !session.ended.is_cancelled());
        open.insert(description.session_id, session.clone());
        Ok(session)
    }

    pub async fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse, Failure> {
        let real = request.cwd.as_ref().map(|cwd| cwd.canonicalize().unwrap_or_else(|_| cwd.clone()));
        let query = Query { cwd: real, filter: Filter::Used, after: request.cursor, limit: lookup::page_size(None) };
        let (found, next_cursor) = lookup::page(&*self.store, query).await?;
        let listed = |Stored { info, .. }| {
            let cwd = request.cwd.clone().or(info.cwd.map(PathBuf::from))?;
            let used = jiff::Timestamp::from_millisecond(info.last_modified).ok().map(|time| time.to_string());
            Some(
                SessionInfo::new(info.session_id.to_string(), cwd)
                    .title(info.name.or(info.first_prompt))
                    .updated_at(used),
            )
        };
        Ok(ListSessionsResponse::new(found.into_iter().filter_map(listed).collect()).next_cursor(next_cursor))
    }

    /// To delete one that is gone already is no failure.
    pub async fn delete(&self, id: &SessionId) -> Result<(), Failure> {
        if let Ok(session) = self.find(id) {
            session.close().await.await;
        }
        match async { lookup::by_id(&*self.store, Path::new("/"), parse_id(id)?).await }.await {
            Err(failure) if failure.code == ErrorCode::SessionNotFound => Ok(()),
            stored => self.store.delete(&stored?).await,
        }
    }

    /// Ends those that open later too. The future is ready when none is left.
    pub fn end_all(&self, reason: Failure) -> impl Future<Output = ()> {
        self.ending.send_replace(Some(reason));
        self.running.close();
        async { self.running.wait().await }
    }

    fn check_room(&self) -> Result<(), Failure> {
        if self.running.len() >= MAX_SESSIONS {
            return Err(Failure::new(ErrorCode::TooManySessions, "1,000 sessions are open already; close one"));
        }
        Ok(())
    }
}

/// Only a whole id: a name or the start of an id would open a session that the editor knows by another.
fn parse_id(id: &SessionId) -> Result<Uuid, Failure> {
    Uuid::try_parse(&id.0)
        .map_err(|_| Failure::new(ErrorCode::SessionNotFound, format!("no session has the id {:?}", id.0)))
}
