//! Serving the editor's requests. Commands reach a session in the order sent, and all waiting is done in tasks.

use std::sync::Arc;

use agent_client_protocol::{
    Client, Error,
    schema::ProtocolVersion,
    v1::{
        ConnectionTo, Responder,
        schema::{
            AgentCapabilities, ClientCapabilities, ClientRequest, CloseSessionResponse, DeleteSessionResponse,
            Implementation, InitializeResponse, LoadSessionResponse, McpCapabilities, NewSessionResponse,
            PromptCapabilities, SessionAdditionalDirectoriesCapabilities, SessionCapabilities,
            SessionCloseCapabilities, SessionDeleteCapabilities, SessionId, SessionListCapabilities,
            SessionResumeCapabilities, SessionSystemPromptCapabilities, SessionSystemPromptModeCapabilities,
            SessionSystemPromptOverrideCapabilities, SetSessionConfigOptionResponse, SetSessionModeResponse,
        },
    },
};
use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::task::TaskTracker;

use super::{
    choices,
    editor::{self, Editor},
    options::Setup,
    replay,
    session::Session,
    sessions::Sessions,
};
use crate::{
    frontend::output::Backlog,
    protocol::{ErrorCode, Failure},
};

const MAX_OPEN_REQUESTS: usize = 1024;

pub(super) struct Server {
    sessions: Arc<Sessions>,
    capabilities: Mutex<ClientCapabilities>,
    backlog: Arc<Backlog>,
    open_requests: TaskTracker,
}

struct Answer {
    result: Value,
    /// A session that the editor learns of from this result, and only then can take updates for.
    opened: Option<Arc<Session>>,
}

type Pending = BoxFuture<'static, Result<Answer, Failure>>;

impl Server {
    pub fn new(sessions: Sessions, backlog: Arc<Backlog>) -> Self {
        Self { sessions: sessions.into(), capabilities: Mutex::default(), backlog, open_requests: TaskTracker::new() }
    }

    pub async fn take(&self, request: ClientRequest, responder: Responder, connection: ConnectionTo<Client>) {
        let started = if self.open_requests.len() < MAX_OPEN_REQUESTS {
            self.start(request, connection).await
        } else {
            Err(Failure::new(ErrorCode::QueueFull, "1,024 requests are waiting for their answers already"))
        };
        self.open_requests.spawn(async move {
            let (result, opened) = match async { started?.await }.await {
                Ok(Answer { result, opened }) => (Ok(result), opened),
                Err(failure) if failure.code == ErrorCode::UnsupportedRequest => (Err(Error::method_not_found()), None),
                Err(failure) => (Err(editor::error(failure)), None),
            };
            // It fails only once the connection has ended.
            let _ = responder.respond_with_result(result);
            if let Some(session) = opened {
                session.offer_commands(true).await;
            }
        });
    }

    pub async fn cancel(&self, id: &SessionId) {
        if let Ok(session) = self.sessions.find(id) {
            drop(session.handle.interrupt().await);
        }
    }

    /// Returns once nothing of any session is left, and every request has its answer.
    pub async fn end(&self, reason: Failure) {
        let ended = self.sessions.end_all(reason);
        self.open_requests.close();
        // One of them may still open a session.
        self.open_requests.wait().await;
        ended.await;
    }

    async fn start(&self, request: ClientRequest, connection: ConnectionTo<Client>) -> Result<Pending, Failure> {
        let editor =
            Editor { connection, capabilities: self.capabilities.lock().clone(), backlog: self.backlog.clone() };
        let sessions = self.sessions.clone();
        Ok(match request {
            ClientRequest::InitializeRequest(request) => {
                *self.capabilities.lock() = request.client_capabilities;
                later(async { Ok(introduction()) })
            }
            ClientRequest::NewSessionRequest(request) => Box::pin(async move {
                let session = sessions.open(None, Setup::from(request), editor).await?;
                let (modes, options) = session.view.choices();
                let result =
                    NewSessionResponse::new(session.view.thread.session_id()).modes(modes).config_options(options);
                Ok(Answer { result: json!(result), opened: Some(session) })
            }),
            ClientRequest::LoadSessionRequest(request) => Box::pin(async move {
                let session = sessions.open(Some(request.session_id.clone()), Setup::from(request), editor).await?;
                replay::show_history(&session).await?;
                Ok(reopened(session))
            }),
            ClientRequest::ResumeSessionRequest(request) => Box::pin(async move {
                sessions.open(Some(request.session_id.clone()), Setup::from(request), editor).await.map(reopened)
            }),
            ClientRequest::ListSessionsRequest(request) => later(async move { sessions.list(request).await }),
            ClientRequest::CloseSessionRequest(request) => {
                let closed = sessions.find(&request.session_id)?.close().await;
                later(closed.map(|()| Ok(CloseSessionResponse::new())))
            }
            ClientRequest::DeleteSessionRequest(request) => {
                later(async move { sessions.delete(&request.session_id).await.map(|()| DeleteSessionResponse::new()) })
            }
            ClientRequest::PromptRequest(request) => {
                later(sessions.find(&request.session_id)?.prompt(request.prompt).await?)
            }
            ClientRequest::SetSessionModeRequest(request) => {
                let chosen = sessions.find(&request.session_id)?.choose(choices::MODE, &request.mode_id.0).await?;
                later(async { chosen.await.map(|_| SetSessionModeResponse::new()) })
            }
            ClientRequest::SetSessionConfigOptionRequest(request) => {
                let value = request.value.as_value_id().map_or("", |value| &value.0);
                let chosen = sessions.find(&request.session_id)?.choose(&request.config_id.0, value).await?;
                later(async { chosen.await.map(SetSessionConfigOptionResponse::new) })
            }
            _ => return Err(Failure::new(ErrorCode::UnsupportedRequest, "there is no such method")),
        })
    }
}

fn later(result: impl Future<Output = Result<impl Serialize, Failure>> + Send + 'static) -> Pending {
    Box::pin(result.map(|result| Ok(Answer { result: json!(result?), opened: None })))
}

/// The results of `session/load` and `session/resume` have the same fields.
fn reopened(session: Arc<Session>) -> Answer {
    let (modes, options) = session.view.choices();
    Answer { result: json!(LoadSessionResponse::new().modes(modes).config_options(options)), opened: Some(session) }
}

/// It names version 1 whichever was asked for, and an editor that cannot speak that hangs up.
fn introduction() -> InitializeResponse {
    let replaces = SessionSystemPromptModeCapabilities::new().override_(SessionSystemPromptOverrideCapabilities::new());
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .close(SessionCloseCapabilities::new())
        .delete(SessionDeleteCapabilities::new())
        .additional_directories(SessionAdditionalDirectoriesCapabilities::new())
        .system_prompt(SessionSystemPromptCapabilities::new().mode(replaces));
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .agent_info(Implementation::new("helmline", crate::VERSION))
}
