//! What all HTTP APIs share: the client, sending a request, and reading server-sent events within limits.

use std::{fs::File, io::Write, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use reqwest::{
    Client, Method, RequestBuilder, Response, Url,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use sse_stream::SseByteStream;
use tokio::{
    sync::OnceCell,
    time::{Instant, timeout},
};

use super::{
    BodyCache, CallError, Provider, ReplyBuilder, Request,
    routing::{Key, Route},
};
use crate::{
    config::{Environment, ModelConfig},
    history::Message,
    protocol::{ErrorCode, Failure},
    support::{task::blocking, text},
};

const CERTIFICATE_HINT: &str = "certificates come from the system, or from SSL_CERT_FILE and SSL_CERT_DIR if set";
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// These two end a stream that keeps sending and never finishes.
const MAX_STREAM_TIME: Duration = Duration::from_secs(3600);
const MAX_STREAM_BYTES: usize = 256 << 20;
const MAX_DOWNLOAD_BYTES: usize = 512 << 20;
const DOWNLOAD_IDLE_LIMIT: Duration = Duration::from_secs(60);
const MAX_ERROR_BODY_BYTES: usize = 64 << 10;

/// One wire format.
pub(super) trait Api: Sync {
    fn path(&self) -> &'static str;

    fn add_headers(&self, request: RequestBuilder, key: Option<Key>) -> RequestBuilder {
        key.into_iter().fold(request, |request, key| request.bearer_auth(key.value))
    }

    fn files_path(&self) -> &'static str {
        "/files"
    }

    /// Writes the body up to its first message.
    fn write_head(&self, route: &Route, request: &Request, out: &mut Vec<u8>);

    /// Writes the message's list items.
    fn write_message(&self, route: &Route, message: &Message, ends_cache: bool, out: &mut Vec<u8>);

    fn decoder(&self, route: &Route, request: &Request) -> Box<dyn Decoder>;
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
    pub async fn for_url(&self, url: &Url) -> Result<&Client, Failure> {
        let client = if url.scheme() == "https" {
            self.tls.get_or_try_init(|| blocking(|| client_builder().build())).await
        } else {
            self.plain.get_or_try_init(|| async { client_builder().tls_certs_only([]).build() }).await
        };
        client.map_err(|error| Failure {
            retryable: false,
            ..Failure::new(
                ErrorCode::NetworkError,
                format!("cannot set up HTTP: {}; {CERTIFICATE_HINT}", text::root_cause(&error)),
            )
        })
    }
}

pub fn client_builder() -> reqwest::ClientBuilder {
    crate::support::tls::install();
    Client::builder()
        .user_agent(concat!("helmline/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_LIMIT)
        // A redirect would carry a key to another host.
        .redirect(reqwest::redirect::Policy::none())
}

pub struct HttpProvider {
    pub clients: Arc<HttpClients>,
    pub config: ModelConfig,
}

impl HttpProvider {
    /// Tries the endpoint and the key with a request that costs nothing.
    pub async fn list_models(&self, route: &Route<'_>) -> Result<(), Failure> {
        let path = route.wire().files_path().replace("files", "models");
        self.send(route, (Method::GET, &path), 2 * CONNECT_LIMIT, |get| get)
            .await
            .map(drop)
            .map_err(|error| error.failure)
    }

    async fn send(
        &self,
        route: &Route<'_>,
        (method, path): (Method, &str),
        idle_timeout: Duration,
        with_body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, CallError> {
        let (key, url) = (route.required_key()?, route.url(path)?);
        let request = self.clients.for_url(&url).await?.request(method, url.clone());
        let request = with_body(route.wire().add_headers(request, key).headers(route.custom_headers()?));
        let response = timeout(idle_timeout, request.send()).await.map_err(|_| silent(idle_timeout))?;
        let response = response.map_err(|error| unreachable_server(&url, error))?;
        if response.status().is_success() { Ok(response) } else { Err(refusal(route, response, idle_timeout).await) }
    }
}

#[async_trait]
impl Provider for HttpProvider {
    async fn call(
        &self,
        request: &Request<'_>,
        cache: &mut BodyCache,
        reply: &mut ReplyBuilder<'_>,
    ) -> Result<(), CallError> {
        let route = Route::to(request.model, &self.config, request.env);
        let (api, body) = (route.wire(), cache.encode(&route, request));
        let length: usize = body.iter().map(Bytes::len).sum();
        tracing::debug!(provider = route.vendor.name, model = request.model, bytes = length, "request");
        let with_body = |post: RequestBuilder| {
            post.header(CONTENT_TYPE, "application/json")
                .header(CONTENT_LENGTH, length)
                .body(reqwest::Body::wrap_stream(stream::iter(body.map(Ok::<_, std::io::Error>))))
        };
        let response = self.send(&route, (Method::POST, api.path()), request.idle_timeout, with_body).await?;
        let content_type = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes());
        if content_type.is_some_and(|kind| kind.starts_with(b"text/html") || kind.starts_with(b"application/json")) {
            return Err(refusal(&route, response, request.idle_timeout).await);
        }
        read_events(response, request.idle_timeout, api.decoder(&route, request), reply).await
    }

    async fn download(&self, model: &str, id: &str, env: &Environment, file: &mut File) -> Result<(), Failure> {
        let route = Route::to(model, &self.config, env);
        let path = format!("{}/{id}/content", route.wire().files_path());
        let sent = self.send(&route, (Method::GET, &path), DOWNLOAD_IDLE_LIMIT, |get| get.timeout(MAX_STREAM_TIME));
        let (mut response, mut received) = (sent.await.map_err(|error| error.failure)?, 0);
        loop {
            let chunk = timeout(DOWNLOAD_IDLE_LIMIT, response.chunk()).await;
            let chunk = chunk.map_err(|_| silent(DOWNLOAD_IDLE_LIMIT).failure)?;
            let Some(chunk) = chunk.map_err(|error| Failure::new(ErrorCode::NetworkError, text::root_cause(&error)))?
            else {
                return Ok(());
            };
            received += chunk.len();
            if received > MAX_DOWNLOAD_BYTES {
                return Err(Failure::invalid_option("the file is over 512 MiB"));
            }
            file.write_all(&chunk).map_err(|error| Failure::invalid_option(error.to_string()))?;
        }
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
                return Err(CallError::midway(
                    ErrorCode::NetworkError,
                    format!("the stream broke: {}", text::root_cause(&error)),
                ));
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

async fn refusal(route: &Route<'_>, mut response: Response, idle_timeout: Duration) -> CallError {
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
    CallError::from_response(response.status().as_u16(), response.headers(), &text::decode(&body)).at(route.vendor)
}

fn silent(idle_timeout: Duration) -> CallError {
    CallError::midway(ErrorCode::NetworkError, format!("the provider sent nothing for {idle_timeout:?}"))
}

fn unreachable_server(url: &Url, error: reqwest::Error) -> CallError {
    if error.is_builder() {
        return Failure::new(ErrorCode::AuthenticationFailed, "the API key holds a character that no header can")
            .into();
    }
    let cause = text::root_cause(&error);
    let is_set =
        |name: &String| [name.to_uppercase(), name.clone()].iter().any(|name| std::env::var_os(name).is_some());
    let hint = match [url.scheme(), "all"].map(|scheme| format!("{scheme}_proxy")).into_iter().find(is_set) {
        _ if cause.contains("certificate") => format!("; {CERTIFICATE_HINT}"),
        Some(name) => format!("; the fault may be with the proxy in {}", name.to_uppercase()),
        None => String::new(),
    };
    // The origin alone, since the rest of a URL may hold a password.
    let message = format!("cannot reach {}: {cause}{hint}", url.origin().ascii_serialization());
    let retryable = !["certificate", "proxy authorization"].iter().any(|lasting| cause.contains(lasting));
    let failure = Failure { retryable, ..Failure::new(ErrorCode::NetworkError, message) };
    CallError { unbilled: error.is_connect(), ..failure.into() }
}
