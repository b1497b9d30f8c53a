//! The editor, as one session reaches it.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use agent_client_protocol::{
    Client, Error, ErrorCode as RpcCode,
    v1::{
        ConnectionTo,
        schema::{
            ClientCapabilities, ContentChunk, MessageId, Notice, NoticeSeverity, SessionId, SessionNotification,
            SessionUpdate,
        },
    },
};
use serde_json::json;
use uuid::Uuid;

use crate::{
    frontend::output::Backlog,
    protocol::{ErrorCode, Failure},
};

/// Turns and replays wait while the editor has this much still to read.
const BACKLOG_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Editor {
    pub connection: ConnectionTo<Client>,
    pub capabilities: ClientCapabilities,
    pub backlog: Arc<Backlog>,
}

impl Editor {
    pub fn shows_forms(&self) -> bool {
        self.capabilities.elicitation.as_ref().is_some_and(|elicitation| elicitation.supports_form())
    }
}

/// One session's thread in the editor.
pub(super) struct Thread {
    pub editor: Editor,
    /// Known once the session is open, which is before its first turn.
    pub id: OnceLock<Uuid>,
    /// The workspace as the editor names it, and its real path.
    pub folder: PathBuf,
    pub real_folder: PathBuf,
}

impl Thread {
    pub fn session_id(&self) -> SessionId {
        self.id.get().copied().unwrap_or_default().to_string().into()
    }

    pub fn update(&self, update: SessionUpdate) {
        // It fails only once the connection has ended.
        let _ = self.editor.connection.send_notification(SessionNotification::new(self.session_id(), update));
    }

    pub fn warn(&self, text: &str) {
        let shows_notices = self.editor.capabilities.session.as_ref().is_some_and(|session| session.notices.is_some());
        self.update(if shows_notices {
            SessionUpdate::Notice(Notice::new(NoticeSeverity::Warning, text))
        } else {
            let chunk = ContentChunk::new(format!("\n\nhelmline: {text}\n\n").into());
            SessionUpdate::AgentMessageChunk(chunk.message_id(MessageId::new(Uuid::new_v4().to_string())))
        });
    }

    pub async fn ready(&self) {
        // The connection must run, to count what has been sent.
        tokio::task::yield_now().await;
        self.editor.backlog.below(BACKLOG_BYTES).await;
    }

    /// An editor that opened the workspace through a link knows its files only by that way.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.join(path.as_ref().strip_prefix(&self.real_folder).unwrap_or(path.as_ref()))
    }
}

pub(super) fn error(failure: Failure) -> Error {
    let code = match failure.code {
        ErrorCode::InvalidOption | ErrorCode::InvalidPrompt | ErrorCode::SessionElsewhere => RpcCode::INVALID_PARAMS,
        ErrorCode::SessionNotFound => RpcCode::RESOURCE_NOT_FOUND,
        ErrorCode::AuthenticationFailed => RpcCode::AUTH_REQUIRED,
        _ => RpcCode::INTERNAL_ERROR,
    };
    Error::new(code, failure.message).data(json!({"code": failure.code, "retryable": failure.retryable}))
}
