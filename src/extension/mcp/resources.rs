//! The tools that list and read the resources of MCP servers.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use rmcp::model::{ReadResourceRequestParams, ReadResourceResponse};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Servers, content, prompts::REQUEST_LIMIT, remote_tool::plain_name};
use crate::{
    permission::{Access, Need, decide},
    protocol::{Behavior, Decider, ErrorCode, Failure},
    provider::ToolSpec,
    support::task::blocking,
    tool::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for},
};

const MAX_PAGES: usize = 100;

pub(super) fn tools(servers: &Arc<Servers>) -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(List(servers.clone())), Arc::new(Read(servers.clone()))]
}

impl Servers {
    pub async fn read_resource(&self, server: &str, uri: &str) -> Result<Vec<Value>, Failure> {
        let offer = self.offer_of(server).await?;
        let failed = |reason: String| Failure::new(ErrorCode::McpFailed, format!("{uri} could not be read: {reason}"));
        match answer(offer.peer.read_resource_once(ReadResourceRequestParams::new(uri))).await.map_err(failed)? {
            ReadResourceResponse::Complete(read) => Ok(read.contents.iter().map(|contents| json!(contents)).collect()),
            _ => Err(failed("the server asks for more input".into())),
        }
    }
}

async fn answer<T>(request: impl Future<Output = Result<T, rmcp::ServiceError>>) -> Result<T, String> {
    let answer = tokio::time::timeout(REQUEST_LIMIT, request).await.map_err(|_| "no answer came")?;
    answer.map_err(super::client::describe)
}

/// What the rules on all of a server's tools say of its resources, if anything.
fn ruling(server: &str, context: &ToolContext) -> Option<Behavior> {
    let decision = decide(&context.policy, &plain_name(&format!("mcp__{server}__")), &Access::External(json!({})));
    (decision.by == Decider::Rule).then_some(decision.behavior)
}

struct List(Arc<Servers>);

#[derive(Deserialize, JsonSchema)]
struct ListInput {
    /// By default, all servers
    server: Option<String>,
}

#[async_trait]
impl Tool for List {
    fn name(&self) -> &str {
        "ListMcpResourcesTool"
    }

    fn spec(&self) -> &ToolSpec {
        const DESCRIPTION: &str = "List the resources of MCP servers, and the templates for their URIs.";
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<ListInput>("ListMcpResourcesTool", DESCRIPTION));
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn access(&self, _: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Own)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let mut offers = match parse_input::<ListInput>(&input)?.server.filter(|name| !name.is_empty()) {
            Some(name) => vec![self.0.offer_of(&name).await.map_err(|failure| failure.message)?],
            None => self.0.offers(),
        };
        offers.retain(|offer| offer.has_resources && ruling(&offer.server, &context) != Some(Behavior::Deny));
        let mut lines = Vec::new();
        for offer in offers {
            let resources = answer(offer.peer.list_all_resources_with_max_pages(MAX_PAGES)).await;
            let templates = answer(offer.peer.list_all_resource_templates_with_max_pages(MAX_PAGES)).await;
            let listed = match resources {
                Ok(resources) => {
                    let templates = templates.map(|listed| listed.items).unwrap_or_default();
                    json!({"server": offer.server, "resources": resources.items, "templates": templates})
                }
                Err(reason) => json!({"server": offer.server, "error": reason}),
            };
            lines.push(json!({"text": listed.to_string()}));
        }
        blocking(move || content::to_output(json!({"content": lines}), &context.workspace)).await
    }
}

struct Read(Arc<Servers>);

#[derive(Deserialize, JsonSchema)]
struct ReadInput {
    server: String,
    uri: String,
}

#[async_trait]
impl Tool for Read {
    fn name(&self) -> &str {
        "ReadMcpResourceTool"
    }

    fn spec(&self) -> &ToolSpec {
        const DESCRIPTION: &str = "Read a resource of an MCP server.";
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<ReadInput>("ReadMcpResourceTool", DESCRIPTION));
        &SPEC
    }

    fn is_read_only(&self) -> bool {
        true
    }

    /// A resource can be anything that the server can reach, so it is no read of the workspace.
    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        let ReadInput { server, .. } = parse_input(input)?;
        let need = match ruling(&server, context) {
            Some(Behavior::Deny) => return Err(format!("A rule denies every use of the server {server}.").into()),
            Some(Behavior::Allow) => Need::Nothing,
            _ => Need::Approval,
        };
        Ok(Access::Named { subject: server, need })
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let ReadInput { server, uri } = parse_input(&input)?;
        let contents = self.0.read_resource(&server, &uri).await.map_err(|failure| failure.message)?;
        let parts: Vec<Value> =
            contents.into_iter().map(|part| json!({"type": "resource", "resource": part})).collect();
        blocking(move || content::to_output(json!({"content": parts}), &context.workspace)).await
    }
}
