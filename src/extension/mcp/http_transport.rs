//! MCP over streamable HTTP.

use reqwest::{
    Client, Url,
    header::{HeaderName, HeaderValue},
};
use rmcp::transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig};

use super::stdio_transport::MAX_MESSAGE_BYTES;
use crate::{protocol::McpServerConfig, provider::HttpClients};

pub(super) async fn open(
    config: &McpServerConfig,
    clients: &HttpClients,
) -> Result<StreamableHttpClientTransport<Client>, String> {
    let url = config.url.as_deref().and_then(|url| Url::parse(url).ok());
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or("its url is no http or https URL")?;
    let header = |(name, value): (&String, &String)| {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        parsed.ok_or_else(|| format!("its header {name:?} is not valid"))
    };
    let settings = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(config.headers.iter().flatten().map(header).collect::<Result<_, _>>()?)
        .max_sse_event_size(MAX_MESSAGE_BYTES)
        .max_json_response_size(MAX_MESSAGE_BYTES);
    let client = clients.for_url(&url).await.map_err(|failure| failure.message)?;
    Ok(StreamableHttpClientTransport::with_client(client.clone(), settings))
}
