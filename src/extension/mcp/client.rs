//! What a server may ask of us, and reading its messages.

use std::sync::Arc;

use rmcp::{
    ClientHandler, ErrorData, RoleClient, ServiceError,
    model::{ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation, ProtocolVersion},
    service::{ClientInitializeError, NotificationContext, RequestContext, RxJsonRpcMessage},
    transport::DynamicTransportError,
};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::{event::Asker, protocol::AgentRequest, support::text};

const INTERNAL_ERROR: i32 = -32603;

pub(super) struct Client {
    pub server: String,
    pub host: Arc<dyn Asker>,
    /// Its tools or prompts have changed.
    pub changed: Arc<Notify>,
    /// A call was given up, and with it any question that it led to.
    pub abandoned: Arc<Notify>,
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let capabilities = serde_json::from_value(json!({"elicitation": {}})).unwrap_or_default();
        ClientConfig::new(capabilities, Implementation::new("helmline", crate::VERSION))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let declined = || ElicitResult::new(ElicitationAction::Decline);
        let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } = request else {
            return Ok(declined());
        };
        let (mcp_server_name, schema) = (self.server.clone(), json!(requested_schema));
        let question =
            AgentRequest::Elicitation { mcp_server_name, message, mode: "form", requested_schema: schema.clone() };
        let answer = tokio::select! {
            answer = context.ct.run_until_cancelled(self.host.ask(question)) => answer.and_then(Result::ok),
            () = self.abandoned.notified() => return Ok(ElicitResult::new(ElicitationAction::Cancel)),
        };
        let mut result = answer.and_then(|answer| serde_json::from_value(answer).ok()).unwrap_or_else(declined);
        if let (ElicitationAction::Accept, Some(fields)) = (&result.action, schema["properties"].as_object()) {
            let defaults =
                fields.iter().filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone())));
            let given = result.content.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
            result.content = Some(defaults.chain(given).collect());
        }
        Ok(result)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.changed.notify_one();
    }
}

/// A response that cannot be read becomes an error, since its request would otherwise wait in vain.
pub(super) fn read_message(message: Value) -> Option<RxJsonRpcMessage<RoleClient>> {
    let id = message.get("id").filter(|_| message.get("method").is_none()).cloned();
    serde_json::from_value(message).map_or_else(|error| error_response(id?, error.to_string()), Some)
}

pub(super) fn error_response(id: Value, reason: String) -> Option<RxJsonRpcMessage<RoleClient>> {
    serde_json::from_value(json!({"jsonrpc": "2.0", "id": id, "error": {"code": INTERNAL_ERROR, "message": reason}}))
        .ok()
}

pub(super) fn describe(error: ServiceError) -> String {
    match error {
        ServiceError::TransportSend(error) => describe_transport(&error),
        other => other.to_string(),
    }
}

pub(super) fn describe_opening(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::TransportError { error, .. } => describe_transport(&error),
        other => other.to_string(),
    }
}

/// Without the names of the library's types, and without the URL, which may hold a credential.
fn describe_transport(error: &DynamicTransportError) -> String {
    let reason = text::root_cause(&*error.error);
    let words = reason.split(' ').map(|word| if word.contains("://") { "(its URL)" } else { word });
    words.collect::<Vec<_>>().join(" ")
}
