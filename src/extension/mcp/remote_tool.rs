//! A server's tool, as one of ours.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use rmcp::{
    Peer, RoleClient,
    model::{
        self, CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest, RequestId,
        ServerResult, ToolAnnotations,
    },
    service::PeerRequestOptions,
};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{client::describe, content};
use crate::{
    permission::Access,
    protocol::McpToolInfo,
    provider::ToolSpec,
    support::{task::blocking, text},
    tool::{Tool, ToolContext, ToolError, ToolOutput},
};

/// The shortest limit among the APIs.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 8 << 10;

pub(super) struct RemoteTool {
    spec: ToolSpec,
    /// As the server knows it.
    own_name: String,
    full_name: String,
    annotations: ToolAnnotations,
    call_limit: Duration,
    abandoned: Arc<Notify>,
    peer: Peer<RoleClient>,
}

impl RemoteTool {
    /// The error says why no provider would take it.
    pub fn new(
        server: &str,
        tool: model::Tool,
        peer: Peer<RoleClient>,
        call_limit: Duration,
        abandoned: Arc<Notify>,
    ) -> Result<Self, &'static str> {
        let mut schema = (*tool.input_schema).clone();
        if schema.get("type").is_some_and(|kind| kind != "object")
            || ["oneOf", "anyOf", "allOf"].iter().any(|key| schema.contains_key(*key))
        {
            return Err("its input schema is not a plain object at the top");
        }
        schema.entry("type").or_insert("object".into());
        schema.entry("properties").or_insert(json!({}));
        let full_name = format!("mcp__{server}__{}", tool.name);
        // Hosts' rules expect a server such as `plugin:a:b` as `plugin_a_b`, with no hash.
        let name = legal_name(&format!("mcp__{}__{}", plain_name(server), tool.name));
        let description = text::clip(tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION_BYTES).into();
        Ok(Self {
            spec: ToolSpec { name, description, input_schema: schema.into() },
            annotations: tool.annotations.unwrap_or_default(),
            call_limit,
            abandoned,
            own_name: tool.name.into(),
            full_name,
            peer,
        })
    }

    /// Dropping the future cancels the call.
    pub async fn call(&self, input: Value) -> Result<Value, ToolError> {
        let Value::Object(arguments) = input else { return Err("The input must be a JSON object.".into()) };
        let failed = |error| ToolError(format!("The call failed: {}.", describe(error)));
        let request = CallToolRequest::new(CallToolRequestParams::new(self.own_name.clone()).with_arguments(arguments));
        let options = PeerRequestOptions::with_timeout(self.call_limit);
        let pending = self
            .peer
            .send_cancellable_request(ClientRequest::CallToolRequest(request), options)
            .await
            .map_err(failed)?;
        let mut open = OpenCall { tool: self, id: Some(pending.id.clone()) };
        let response = pending.await_response().await;
        open.id = None;
        let ServerResult::CallToolResult(result) = response.map_err(failed)? else {
            return Err("The server's answer is no tool result.".into());
        };
        Ok(json!(result))
    }

    pub fn info(&self) -> McpToolInfo {
        let hints = &self.annotations;
        let hints = [
            ("readOnly", hints.read_only_hint),
            ("destructive", hints.destructive_hint),
            ("openWorld", hints.open_world_hint),
        ];
        let annotations = hints.into_iter().filter_map(|(name, hint)| Some((name, hint?))).collect();
        McpToolInfo { name: self.own_name.clone(), annotations }
    }
}

pub(super) fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "_")
}

/// A name that had to change ends in a hash of the original, so that it is stable and meets no other.
fn legal_name(full_name: &str) -> String {
    let mut name = plain_name(full_name);
    if name != full_name || name.len() > MAX_NAME_BYTES {
        let suffix = format!("_{:08x}", xxhash_rust::xxh3::xxh3_64(full_name.as_bytes()) as u32);
        name.truncate(MAX_NAME_BYTES - suffix.len());
        name.push_str(&suffix);
    }
    name
}

#[async_trait]
impl Tool for RemoteTool {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn original_name(&self) -> Option<&str> {
        Some(self.full_name.as_str()).filter(|full| *full != self.spec.name)
    }

    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    /// The server's word is enough to run calls side by side. It allows nothing.
    fn is_read_only(&self) -> bool {
        self.annotations.read_only_hint == Some(true)
    }

    fn access(&self, input: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::External(input.clone()))
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let result = context.cancel.run_until_cancelled(self.call(input)).await;
        let result = result.ok_or("Interrupted. The call may have done part of its work.")??;
        blocking(move || content::to_output(result, &context.workspace)).await
    }
}

/// Tells the server if the call is abandoned.
struct OpenCall<'a> {
    tool: &'a RemoteTool,
    id: Option<RequestId>,
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        let (peer, Some(id)) = (self.tool.peer.clone(), self.id.take()) else { return };
        self.tool.abandoned.notify_waiters();
        tokio::spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
    }
}
