//! The editor's text of files, for the file tools.

use std::{path::Path, sync::Arc, time::Duration};

use agent_client_protocol::{
    Error, JsonRpcRequest, is_connection_terminated, is_incoming_transport_closed,
    v1::schema::{ReadTextFileRequest, WriteTextFileRequest},
};
use async_trait::async_trait;

use super::editor::Thread;
use crate::tool::Buffers;

const TIME_LIMIT: Duration = Duration::from_secs(30);

pub(super) struct EditorBuffers(Arc<Thread>);

impl EditorBuffers {
    /// An editor that only writes is not used: what it would overwrite cannot be known.
    pub fn offered_in(thread: &Arc<Thread>) -> Option<Arc<dyn Buffers>> {
        thread.editor.capabilities.fs.read_text_file.then(|| Arc::new(Self(thread.clone())) as _)
    }

    /// The inner result is the editor's own answer.
    async fn request<R: JsonRpcRequest>(&self, request: R) -> Result<Result<R::Response, Error>, String> {
        match tokio::time::timeout(TIME_LIMIT, self.0.editor.connection.send_request(request).block_task()).await {
            Err(_) => Err("the editor did not answer within 30 s".into()),
            Ok(Err(error)) if is_incoming_transport_closed(&error) || is_connection_terminated(&error) => {
                Err("the editor has gone".into())
            }
            Ok(answer) => Ok(answer),
        }
    }
}

#[async_trait]
impl Buffers for EditorBuffers {
    /// Editors refuse a file that is missing, or outside their project, with all kinds of errors.
    async fn read(&self, path: &Path) -> Result<Option<String>, String> {
        let answer = self.request(ReadTextFileRequest::new(self.0.session_id(), self.0.path(path))).await?;
        Ok(answer.ok().map(|response| response.content))
    }

    fn can_write(&self) -> bool {
        self.0.editor.capabilities.fs.write_text_file
    }

    async fn write(&self, path: &Path, text: String) -> Result<(), String> {
        let answer = self.request(WriteTextFileRequest::new(self.0.session_id(), self.0.path(path), text)).await?;
        answer.map(drop).map_err(|error| format!("the editor answered: {}", error.message))
    }
}
