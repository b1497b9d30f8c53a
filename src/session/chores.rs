//! Requests that need the store or the disk. They run beside the actor, one after another, so that it never waits.

use std::{path::PathBuf, sync::Arc, time::Duration};

use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use crate::{
    agent::Agent,
    config::checked_name,
    event::{Outcome, Responder},
    protocol::{ControlReply, Empty, ErrorCode, Failure, SessionPage, StoreRequest},
    store::{Filter, OwnRow, Query, Stored, lookup, messages},
    support::task::{blocking, catch_panic},
};

const MAX_WAITING: usize = 256;
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Chores {
    tasks: TaskTracker,
    /// Each fires when its chore has ended.
    last: Option<CancellationToken>,
    last_rewind: Option<CancellationToken>,
}

impl Chores {
    /// `model` is the one that the next prompt would use.
    pub fn start(&mut self, agent: &Arc<Agent>, request: StoreRequest, model: String, reply: Responder) {
        let (agent, is_rewind) = (agent.clone(), matches!(request, StoreRequest::RewindFiles { .. }));
        self.queue(async move { serve(&agent, request, model).await }, is_rewind, reply);
    }

    pub fn read_history(&mut self, agent: &Arc<Agent>, reply: Responder) {
        let agent = agent.clone();
        let history = async move {
            let rows = agent.journal().read().await?;
            blocking(move || messages::all(&rows)).await.map(ControlReply::Messages)
        };
        self.queue(history, false, reply);
    }

    fn queue(&mut self, chore: impl Future<Output = Outcome> + Send + 'static, is_rewind: bool, reply: Responder) {
        if self.tasks.len() >= MAX_WAITING {
            return reply
                .send(Err(Failure::new(ErrorCode::QueueFull, "256 requests to the store are waiting already")));
        }
        let done = CancellationToken::new();
        if is_rewind {
            self.last_rewind = Some(done.clone());
        }
        let previous = self.last.replace(done.clone());
        self.tasks.spawn(async move {
            let _done = done.drop_guard();
            after(previous).await;
            let late = |_| Err(Failure::new(ErrorCode::StoreFailed, "the session store did not answer within 60 s"));
            // After a panic, dropping the responder sends the error.
            if let Ok(outcome) = catch_panic(tokio::time::timeout(TIME_LIMIT, chore)).await {
                reply.send(outcome.unwrap_or_else(late));
            }
        });
    }

    /// A turn must not start while files are being put back.
    pub fn rewinds_done(&self) -> impl Future<Output = ()> + use<> {
        after(self.last_rewind.clone())
    }

    pub async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

async fn after(chore: Option<CancellationToken>) {
    if let Some(chore) = chore {
        chore.cancelled().await;
    }
}

async fn serve(agent: &Agent, request: StoreRequest, model: String) -> Outcome {
    let (store, journal) = (&agent.commons.store, agent.journal());
    // `None` is this session, which may not be in the store yet.
    let other = async |id: Option<Uuid>| match id.filter(|id| *id != journal.session_id()) {
        Some(id) => lookup::by_id(&**store, &agent.config.cwd, id).await.map(Some),
        None => Ok(None),
    };
    match request {
        StoreRequest::ListSessions { cwd, all_workspaces, limit, cursor } => {
            let cwd = cwd
                .map(PathBuf::from)
                .map_or_else(|| agent.config.cwd.clone(), |cwd| cwd.canonicalize().unwrap_or(cwd));
            let (cwd, limit) = ((!all_workspaces).then_some(cwd), lookup::page_size(limit));
            let query = Query { cwd, filter: Filter::All, after: cursor, limit };
            let (found, next_cursor) = lookup::page(&**store, query).await?;
            return Ok(ControlReply::Sessions(SessionPage {
                sessions: found.into_iter().map(|Stored { info, .. }| info).collect(),
                next_cursor,
            }));
        }
        StoreRequest::GetSessionMessages { session_id, limit, cursor } => {
            let rows = match other(session_id).await? {
                Some(session) => store.read(&session).await?,
                None => journal.read().await?,
            };
            return blocking(move || messages::page(&rows, cursor.as_deref(), lookup::page_size(limit)))
                .await
                .map(ControlReply::Messages);
        }
        StoreRequest::GetContextUsage => return Ok(ControlReply::Context(agent.context_usage(model).await.into())),
        StoreRequest::RewindFiles { user_message_id, dry_run, force } => {
            return agent.workspace.rewind(&*journal, user_message_id, dry_run, force).await.map(ControlReply::Rewind);
        }
        StoreRequest::RenameSession { session_id, title } => match (other(session_id).await?, &checked_name(&title)?) {
            (Some(session), name) => store.rename(&session, name).await?,
            (None, name) => {
                journal.append(OwnRow::Name { custom_title: name, session_id: journal.session_id() }.encode()).await?
            }
        },
        StoreRequest::DeleteSession { session_id } => {
            let in_use = || Failure::new(ErrorCode::SessionBusy, "a session cannot delete itself; end it first");
            store.delete(&other(Some(session_id)).await?.ok_or_else(in_use)?).await?;
        }
    }
    Ok(ControlReply::Done(Empty {}))
}
