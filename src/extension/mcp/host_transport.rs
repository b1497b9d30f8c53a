//! MCP to a server inside the host: each message is an `mcp_message` request, whose reply holds the response.

use std::{collections::HashMap, io, sync::Arc};

use rmcp::{
    RoleClient,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use serde_json::Value;
use tokio::{
    sync::mpsc,
    task::{AbortHandle, JoinSet},
};

use super::client::{error_response, read_message};
use crate::{event::Asker, protocol::AgentRequest};

pub(super) struct HostTransport {
    server_name: String,
    host: Arc<dyn Asker>,
    /// Each gives the request's id and its response. A notification has no id.
    exchanges: JoinSet<(Value, Result<Value, String>)>,
    by_id: HashMap<String, AbortHandle>,
    unasked: mpsc::Receiver<Value>,
}

impl HostTransport {
    pub fn new(server_name: &str, host: Arc<dyn Asker>, unasked: mpsc::Receiver<Value>) -> Self {
        Self { server_name: server_name.into(), host, exchanges: JoinSet::new(), by_id: HashMap::new(), unasked }
    }

    fn start(&mut self, message: Value) {
        if message["method"] == "notifications/cancelled" {
            self.by_id.remove(&message["params"]["requestId"].to_string()).iter().for_each(AbortHandle::abort);
        }
        // Our response to a request of the server's has an id too, and gets no answer.
        let id = if message["method"].is_null() { Value::Null } else { message["id"].clone() };
        let host = self.host.clone();
        let (key, request) =
            (id.to_string(), AgentRequest::McpMessage { server_name: self.server_name.clone(), message });
        let exchange = self.exchanges.spawn(async move { (id, host.ask(request).await) });
        self.by_id.insert(key, exchange);
    }

    fn response(&mut self, id: Value, answer: Result<Value, String>) -> Option<RxJsonRpcMessage<RoleClient>> {
        self.by_id.remove(&id.to_string());
        match answer.map(|mut answer| answer.get_mut("mcp_response").map(Value::take)) {
            _ if id.is_null() => None,
            Ok(Some(Value::Object(mut response))) => {
                // Under another id it would never reach the request that waits for it.
                response.insert("id".into(), id);
                read_message(response.into())
            }
            Ok(_) => error_response(id, "it has no mcp_response".into()),
            Err(reason) => error_response(id, reason),
        }
    }
}

impl Transport<RoleClient> for HostTransport {
    type Error = io::Error;

    fn send(&mut self, message: TxJsonRpcMessage<RoleClient>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(serde_json::to_value(message).map(|message| self.start(message)).map_err(Into::into))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        loop {
            let message = tokio::select! {
                Some(ended) = self.exchanges.join_next() => ended.ok().and_then(|(id, answer)| self.response(id, answer)),
                Some(message) = self.unasked.recv() => read_message(message),
                else => return None,
            };
            if message.is_some() {
                return message;
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.exchanges.shutdown().await;
        Ok(())
    }
}
