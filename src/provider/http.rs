//! What all HTTP APIs share: the client, sending a request, and reading server-sent events within limits.

use std::{error::Error, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use reqwest::{
    Client, RequestBuilder, Response, Url,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use sse_stream::SseByteStream;
use tokio::{
    sync::OnceCell,
    time::{Instant, timeout},
};

use super::{
    BodyCache, CallError, Provider, ReplyBuilder, Request,
    routing::{self, Key},
};
use crate::{
    config::ModelConfig,
    history::Message,
    protocol::{ErrorCode, Failure},
    support::{task::blocking, text},
};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// These two end a stream that keeps sending and never finishes.
const MAX_STREAM_TIME: Duration = Duration::from_secs(3600);
const MAX_STREAM_BYTES: usize = 256 << 20;
const MAX_ERROR_BODY_BYTES: usize = 64 << 10;

/// One wire format.
pub(super) trait Api: Sync {
    fn path(&self) -> &'static str;

    fn add_headers(&self, request: RequestBuilder, key: Option<Key>) -> RequestBuilder;

    /// Writes the body up to its first message.
    fn write_head(&self, request: &Request, out: &mut Vec<u8>);

    /// Writes one or more list items.
    fn write_message(&self, message: &Message, is_last: bool, out: &mut Vec<u8>);

    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Reads one stream.
pub(super) trait Decoder: Send {
    fn feed(&mut self, name: Option<&str>, data: String, reply: &mut ReplyBuilder) -> Result<(), CallError>;

    /// The server closed the stream in an orderly way.
    fn closed(&mut self, _reply: &mut ReplyBuilder) {}
}

/// Shared by all sessions, and built on first use. Plain HTTP does not pay for loading the system's certificates.
#[derive(Default)]
pub struct HttpClients {
    plain: OnceCell<Client>,
    tls: OnceCell<Client>,
}

impl HttpClients {
    async fn for_url(&self, url: &Url) -> Result<&Client, Failure> {
        let builder = || {
            // It fails only if one is installed already.
            #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds far faster than aws-lc")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            Client::builder()
                .user_agent(concat!("helmline/", env!("CARGO_PKG_VERSION")))
                .connect_timeout(CONNECT_LIMIT)
                // A redirect would carry the key to another host.
                .redirect(reqwest::redirect::Policy::none())
        };
        let client = if url.scheme() == "https" {
            self.tls.get_or_try_init(|| blocking(move || builder().build())).await
        } else {
            self.plain.get_or_try_init(|| async { builder().tls_certs_only([]).build() }).await
        };
        client.map_err(|error| Failure {
            retryable: false,
            ..Failure::new(ErrorCode::NetworkError, format!("cannot set up HTTP: {}", root(&error)))
        })
    }
}

pub struct HttpProvider {
    pub clients: Arc<HttpClients>,
    pub config: ModelConfig,
}

#[async_trait]
impl Provider for HttpProvider {
    async fn call(
        &self,
        request: &Request<'_>,
        cache: &mut BodyCache,
        reply: &mut ReplyBuilder<'_>,
    ) -> Result<(), CallError> {
        let route = routing::route(&self.config, request.model, request.env)?;
        let api = route.vendor.api;
        let body = cache.encode(route.vendor.name, api, request);
        let length: usize = body.iter().map(Bytes::len).sum();
        tracing::debug!(provider = route.vendor.name, model = request.model, bytes = length, "request");
        let post = self.clients.for_url(&route.url).await?.post(route.url.clone());
        let post = api
            .add_headers(post, route.key)
            .header(CONTENT_TYPE, "application/json")
            .header(CONTENT_LENGTH, length)
            .body(reqwest::Body::wrap_stream(stream::iter(body.map(Ok::<_, std::io::Error>))));
        let response = timeout(request.idle_timeout, post.send()).await.map_err(|_| silent(request.idle_timeout))?;
        let response = response.map_err(|error| unreachable_server(&route.url, error))?;
        let content_type = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes());
        let is_no_stream = |kind: &[u8]| kind.starts_with(b"text/html") || kind.starts_with(b"application/json");
        if !response.status().is_success() || content_type.is_some_and(is_no_stream) {
            return Err(refusal(response, request.idle_timeout).await);
        }
        read_events(response, request.idle_timeout, api.decoder(), reply).await
    }
}

async fn read_events(
    response: Response,
    idle_timeout: Duration,
    mut decoder: Box<dyn Decoder>,
    reply: &mut ReplyBuilder<'_>,
) -> Result<(), CallError> {
    let mut events = Box::pin(SseByteStream::new(bounded_chunks(response, idle_timeout)));
    while !reply.has_ended() {
        let event = tokio::select! {
            biased;
            event = events.next(), if !reply.batch_is_full() => event,
            // This is ready once the runtime has nothing else to do, so a burst goes out as one batch.
            () = tokio::task::yield_now(), if reply.has_unsent() => {
                reply.relay().await;
                continue;
            }
        };
        match event {
            Some(Ok(event)) => event.data.map_or(Ok(()), |data| decoder.feed(event.event.as_deref(), data, reply))?,
            Some(Err(error)) => {
                return Err(CallError::midway(ErrorCode::NetworkError, format!("the stream broke: {}", root(&error))));
            }
            None => {
                decoder.closed(reply);
                let cut = || CallError::midway(ErrorCode::NetworkError, "the stream ended before the reply was whole");
                reply.has_ended().then_some(()).ok_or_else(cut)?;
                break;
            }
        }
    }
    if reply.lacks_its_call() {
        return Err(CallError::midway(ErrorCode::InvalidReply, "the reply stopped for a tool call, and held none"));
    }
    // The connection can be used again only after its body has been read to the end.
    tokio::spawn(timeout(CONNECT_LIMIT, events.count()));
    Ok(())
}

/// The idle clock starts with each read, so it does not run while a slow host holds the turn up.
fn bounded_chunks(response: Response, idle_timeout: Duration) -> impl Stream<Item = std::io::Result<Bytes>> {
    let deadline = Instant::now() + MAX_STREAM_TIME;
    let decoder = encoding_rs::UTF_8.new_decoder();
    stream::try_unfold((response, decoder, 0), move |(mut response, mut decoder, received)| async move {
        if received > MAX_STREAM_BYTES || Instant::now() > deadline {
            return Err(std::io::Error::other("it passed the limit of 256 MiB or one hour"));
        }
        let chunk = timeout(idle_timeout, response.chunk()).await;
        let chunk = chunk.map_err(|_| std::io::Error::other(silent(idle_timeout).failure.message))?;
        Ok(chunk.map_err(std::io::Error::other)?.map(|chunk| {
            // A bad byte is replaced, where the event parser would fail the stream.
            let mut text = String::with_capacity(decoder.max_utf8_buffer_length(chunk.len()).unwrap_or_default());
            let _ = decoder.decode_to_string(&chunk, &mut text, false);
            (text.into(), (response, decoder, received + chunk.len()))
        }))
    })
}

async fn refusal(mut response: Response, idle_timeout: Duration) -> CallError {
    let mut body = Vec::new();
    let read = async {
        while let Ok(Some(chunk)) = response.chunk().await
            && body.len() < MAX_ERROR_BODY_BYTES
        {
            body.extend_from_slice(&chunk);
        }
    };
    // The status says enough without the body.
    let _ = timeout(idle_timeout.min(CONNECT_LIMIT), read).await;
    CallError::from_response(response.status().as_u16(), response.headers(), &text::decode(&body))
}

fn silent(idle_timeout: Duration) -> CallError {
    CallError::midway(ErrorCode::NetworkError, format!("the provider sent nothing for {idle_timeout:?}"))
}

fn unreachable_server(url: &Url, error: reqwest::Error) -> CallError {
    if error.is_builder() {
        return Failure::new(ErrorCode::AuthenticationFailed, "the API key holds a character that no header can")
            .into();
    }
    // The origin alone, since the rest of a URL may hold a password.
    let message = format!("cannot reach {}: {}", url.origin().ascii_serialization(), root(&error));
    CallError { unbilled: error.is_connect(), ..CallError::midway(ErrorCode::NetworkError, message) }
}

/// The innermost cause, which is the one that names the problem.
fn root(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root)
}
