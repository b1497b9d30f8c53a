//! MCP to a server inside the host: each message is an `mcp_message` request, whose reply holds the response.

use std::{collections::HashMap, io, sync::Arc};

use rmcp::{
    RoleClient,
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use serde_json::{Value, json};
use tokio::task::{AbortHandle, JoinSet};

use crate::{event::Asker, protocol::AgentRequest};

const INTERNAL_ERROR: i32 = -32603;

pub(super) struct HostTransport {
    server_name: String,
    host: Arc<dyn Asker>,
    /// Each gives the request's id and its response. A notification has no id.
    exchanges: JoinSet<(Value, Result<Value, String>)>,
    by_id: HashMap<String, AbortHandle>,
}

impl HostTransport {
    pub fn new(server_name: &str, host: Arc<dyn Asker>) -> Self {
        Self { server_name: server_name.into(), host, exchanges: JoinSet::new(), by_id: HashMap::new() }
    }

    fn start(&mut self, message: Value) {
        if message["method"] == "notifications/cancelled" {
            self.by_id.remove(&message["params"]["requestId"].to_string()).iter().for_each(AbortHandle::abort);
        }
        let (id, host) = (message["id"].clone(), self.host.clone());
        let (key, request) =
            (id.to_string(), AgentRequest::McpMessage { server_name: self.server_name.clone(), message });
        let exchange = self.exchanges.spawn(async move { (id, host.ask(request).await) });
        self.by_id.insert(key, exchange);
    }
}

impl Transport<RoleClient> for HostTransport {
    type Error = io::Error;

    fn send(&mut self, message: TxJsonRpcMessage<RoleClient>) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(serde_json::to_value(message).map(|message| self.start(message)).map_err(Into::into))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        loop {
            let Some(ended) = self.exchanges.join_next().await else { return std::future::pending().await };
            let Some((id, answer)) = ended.ok().filter(|(id, _)| !id.is_null()) else { continue };
            self.by_id.remove(&id.to_string());
            let parse = |mut answer: Value| {
                let mut response = answer
                    .get_mut("mcp_response")
                    .map(Value::take)
                    .filter(Value::is_object)
                    .ok_or("it has no mcp_response")?;
                // Under another id it would never reach the request that waits for it.
                response["id"] = id.clone();
                serde_json::from_value(response).map_err(|error| error.to_string())
            };
            let as_error = |reason: String| {
                serde_json::from_value(
                    json!({"jsonrpc": "2.0", "id": id, "error": {"code": INTERNAL_ERROR, "message": reason}}),
                )
            };
            return answer.and_then(parse).or_else(as_error).ok();
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.exchanges.shutdown().await;
        Ok(())
    }
}
