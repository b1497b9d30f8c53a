//! MCP over streamable HTTP.

use std::{collections::HashMap, sync::Arc};

use futures_util::{StreamExt, TryStreamExt};
use reqwest::{
    Client, Url,
    header::{HeaderName, HeaderValue},
};
use rmcp::{
    model::ClientJsonRpcMessage,
    transport::{
        StreamableHttpClientTransport,
        common::client_side_sse::BoxedSseResponse as Events,
        streamable_http_client::{
            StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError, StreamableHttpPostResponse,
            StreamableHttpResponseLimits,
        },
    },
};

use super::{client::read_message, stdio_transport::MAX_MESSAGE_BYTES};
use crate::{protocol::McpServerConfig, provider::HttpClients, support::json};

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<reqwest::Error>>;

/// The library passes over an event that it cannot read, and the call that it answers would wait in vain.
#[derive(Clone)]
pub(super) struct Lenient(Client);

pub(super) async fn open(
    config: &McpServerConfig,
    clients: &HttpClients,
) -> Result<StreamableHttpClientTransport<Lenient>, String> {
    let url = config.url.as_deref().and_then(|url| Url::parse(url).ok());
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or("its url is no http or https URL")?;
    let header = |(name, value): (&String, &String)| {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        parsed.ok_or_else(|| format!("its header {name:?} is not valid"))
    };
    let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(config.headers.iter().flatten().map(header).collect::<Result<_, _>>()?);
    let client = clients.for_url(&url).await.map_err(|failure| failure.message)?;
    Ok(StreamableHttpClientTransport::with_client(Lenient(client.clone()), settings))
}

fn made_readable(events: Events) -> Events {
    let readable = |data: String| Some(serde_json::json!(read_message(json::parse(&data).ok()?)?).to_string());
    let events = events.map_ok(move |mut event| {
        event.data = event.data.and_then(readable);
        event
    });
    events.boxed()
}

impl StreamableHttpClient for Lenient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let mut limits = StreamableHttpResponseLimits::default();
        (limits.max_sse_event_size, limits.max_json_response_size) = (MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES);
        Ok(match self.0.post_message_with_response_limits(uri, message, session, auth, headers, limits).await? {
            StreamableHttpPostResponse::Sse(events, session) => {
                StreamableHttpPostResponse::Sse(made_readable(events), session)
            }
            other => other,
        })
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.0.delete_session(uri, session, auth, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        after: Option<String>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<Events> {
        let events = self.0.get_stream_with_max_sse_event_size(uri, session, after, auth, headers, MAX_MESSAGE_BYTES);
        events.await.map(made_readable)
    }
}
