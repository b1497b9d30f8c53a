//! A server's tool, as one of ours.

use std::time::Duration;

use async_trait::async_trait;
use rmcp::{
    Peer, RoleClient,
    model::{
        self, CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest, RequestId,
        ServerResult,
    },
    service::PeerRequestOptions,
};
use serde_json::{Value, json};

use super::content;
use crate::{
    permission::Access,
    provider::ToolSpec,
    support::{task::blocking, text},
    tool::{Tool, ToolContext, ToolError, ToolOutput},
};

const CALL_LIMIT: Duration = Duration::from_secs(3600);
/// The shortest limit among the APIs.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 8 << 10;

pub(super) struct RemoteTool {
    spec: ToolSpec,
    /// As the server knows it.
    own_name: String,
    full_name: String,
    is_read_only: bool,
    peer: Peer<RoleClient>,
}

impl RemoteTool {
    /// The error says why no provider would take it.
    pub fn new(server: &str, tool: model::Tool, peer: Peer<RoleClient>) -> Result<Self, &'static str> {
        let mut schema = (*tool.input_schema).clone();
        if schema.get("type").is_some_and(|kind| kind != "object")
            || ["oneOf", "anyOf", "allOf"].iter().any(|key| schema.contains_key(*key))
        {
            return Err("its input schema is not a plain object at the top");
        }
        schema.entry("type").or_insert("object".into());
        schema.entry("properties").or_insert(json!({}));
        let full_name = format!("mcp__{server}__{}", tool.name);
        let description = text::clip(tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION_BYTES).into();
        Ok(Self {
            spec: ToolSpec { name: legal_name(&full_name), description, input_schema: schema.into() },
            is_read_only: tool.annotations.and_then(|annotations| annotations.read_only_hint) == Some(true),
            own_name: tool.name.into(),
            full_name,
            peer,
        })
    }
}

/// A name that had to change ends in a hash of the original, so that it is stable and meets no other.
fn legal_name(full_name: &str) -> String {
    let mut name = full_name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "_");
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
        self.is_read_only
    }

    fn access(&self, input: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::External(input.clone()))
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let Value::Object(arguments) = input else { return Err("The input must be a JSON object.".into()) };
        let failed = |error: rmcp::ServiceError| ToolError(format!("The call failed: {error}."));
        let request = CallToolRequest::new(CallToolRequestParams::new(self.own_name.clone()).with_arguments(arguments));
        let options = PeerRequestOptions::with_timeout(CALL_LIMIT);
        let pending = self
            .peer
            .send_cancellable_request(ClientRequest::CallToolRequest(request), options)
            .await
            .map_err(failed)?;
        let mut open = OpenCall { peer: self.peer.clone(), id: Some(pending.id.clone()) };
        let response = context.cancel.run_until_cancelled(pending.await_response()).await;
        let response = response.ok_or("Interrupted. The call may have done part of its work.")?;
        open.id = None;
        let ServerResult::CallToolResult(result) = response.map_err(failed)? else {
            return Err("The server's answer is no tool result.".into());
        };
        blocking(move || content::to_output(json!(result), &context.workspace)).await
    }
}

/// Tells the server if the call is abandoned.
struct OpenCall {
    peer: Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        let (peer, Some(id)) = (self.peer.clone(), self.id.take()) else { return };
        tokio::spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
    }
}
