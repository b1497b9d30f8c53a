//! Reading requests and writing responses. Every refusal is JSON that names its cause.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Json,
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Query, Request, State},
    http::{HeaderValue, StatusCode, header, request::Parts},
    middleware::Next,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{Stream, StreamExt, stream};
use serde::{Serialize, de::DeserializeOwned};

use super::token::Token;
use crate::{
    frontend::named::{Reader, Reply},
    protocol::{ApiErrorKind, Empty, ErrorCode, Failure},
    support::{json, text},
};

pub(super) const MAX_BODY_BYTES: usize = 8 << 20;
const BODY_LIMIT: Duration = Duration::from_secs(60);

/// A request that reaches no operation.
pub(super) struct Refusal(pub StatusCode, pub ErrorCode, pub String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(Reply::<Empty>::from(Failure::new(self.1, self.2)))).into_response()
    }
}

pub(super) async fn require_token(State(token): State<Arc<Token>>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    if given.is_some_and(|given| token.is_in(given)) {
        return next.run(request).await;
    }
    let message = "send the server's token, as `Authorization: Bearer TOKEN`".into();
    // Nobody keeps a connection without the token.
    let headers = [(header::WWW_AUTHENTICATE, "Bearer"), (header::CONNECTION, "close")];
    (headers, Refusal(StatusCode::UNAUTHORIZED, ErrorCode::AuthenticationFailed, message)).into_response()
}

/// A JSON body, whatever its content type says.
pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let late = |_| Refusal(StatusCode::REQUEST_TIMEOUT, ErrorCode::Timeout, "the body took over 60 s".into());
        let bytes = tokio::time::timeout(BODY_LIMIT, Bytes::from_request(request, state)).await.map_err(late)?;
        let bytes = bytes.map_err(|rejection| match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                Refusal(status, ErrorCode::LineTooLong, format!("the body is over {}", text::size(MAX_BODY_BYTES)))
            }
            status => Refusal(status, ErrorCode::InvalidJson, rejection.body_text()),
        })?;
        let invalid = |code, cause| Refusal(StatusCode::BAD_REQUEST, code, format!("the body is not valid: {cause}"));
        let value: serde_json::Value =
            json::parse(&text::decode(&bytes)).map_err(|error| invalid(ErrorCode::InvalidJson, error.to_string()))?;
        let body = serde_path_to_error::deserialize(value);
        body.map(Self).map_err(|error| invalid(ErrorCode::InvalidOption, error.to_string()))
    }
}

pub(super) struct Parameters<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Parameters<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let query = Query::try_from_uri(&parts.uri).map(|Query(parameters)| Self(parameters));
        query.map_err(|rejection| Refusal(rejection.status(), ErrorCode::InvalidOption, rejection.body_text()))
    }
}

impl<T: Serialize> IntoResponse for Reply<T> {
    fn into_response(self) -> Response {
        let mut response = (self.error_code.map_or(StatusCode::OK, status_of), Json(&self)).into_response();
        if self.retryable == Some(true) {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from(1));
        }
        response
    }
}

fn status_of(code: ErrorCode) -> StatusCode {
    use ErrorCode::*;
    match code {
        InvalidOption | InvalidPrompt => StatusCode::BAD_REQUEST,
        SessionNotFound | MessageNotFound => StatusCode::NOT_FOUND,
        SessionBusy | SessionExists => StatusCode::CONFLICT,
        TooManySessions => StatusCode::TOO_MANY_REQUESTS,
        StoreFailed | Terminated | SessionEnded => StatusCode::SERVICE_UNAVAILABLE,
        InternalError => StatusCode::INTERNAL_SERVER_ERROR,
        _ if ApiErrorKind::of(code).is_some() => StatusCode::BAD_GATEWAY,
        // The turn was interrupted, or reached a limit.
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    }
}

/// Each frame as an event with no name, and then `last`.
pub(super) fn event_stream(reader: Reader, last: impl Stream<Item = Event> + Send + 'static) -> Response {
    let batches = stream::unfold(reader, async |mut reader| {
        let events: Vec<_> = reader.next().await?.lines().map(|line| Event::default().data(line)).collect();
        Some((stream::iter(events), reader))
    });
    let events = Sse::new(batches.flatten().chain(last).map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new());
    // Or nginx would hold the events back.
    ([("x-accel-buffering", "no")], events).into_response()
}

pub(super) fn reply_event(reply: &impl Serialize) -> Event {
    let line = json::line(reply);
    Event::default().event("reply").data(String::from_utf8_lossy(&line).trim_end())
}
