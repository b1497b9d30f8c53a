//! The routes. One table makes both the router and the OpenAPI document.
//!
//! No name is in a path, where clients and proxies would tidy `..` and `/`.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    http::{Method, StatusCode, Uri},
    middleware,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    exchange::{Body, MAX_BODY_BYTES, Parameters, Refusal, event_stream, reply_event, require_token},
    openapi::{self, Route},
    token::Token,
};
use crate::{
    frontend::named::{
        ApprovalRequest, CallRequest, Called, CleanupRequest, Closed, Fleet, Health, Interrupted, Listing, Removed,
        Reply, Status,
    },
    protocol::{Empty, ErrorCode, MessagePage},
};

type Agents = State<Arc<Fleet>>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Page {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// 50 by default, and at most 500.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NamedPage {
    name: String,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// 50 by default, and at most 500.
    limit: Option<usize>,
}

fn table() -> Vec<Route<Arc<Fleet>>> {
    vec![
        Route::post::<CallRequest, _>("/call", "Send an agent a message, and get its answer", call)
            .replies::<Reply<Called>>()
            .streams("With `stream`: the turn's frames, and then the reply as an event named `reply`."),
        Route::get::<Page, _>("/list", "List the agents, the last used first", list).replies::<Reply<Listing>>(),
        Route::get::<Named, _>("/status", "Describe an agent, with the approvals that it waits for", status)
            .replies::<Reply<Status>>(),
        Route::get::<NamedPage, _>("/messages", "Read an agent's conversation", messages)
            .replies::<Reply<MessagePage>>(),
        Route::get::<Named, _>("/events", "Follow an agent", events).streams("The frames of its turns from now on."),
        Route::post::<Named, _>("/interrupt", "Stop an agent's turn", interrupt).replies::<Reply<Interrupted>>(),
        Route::post::<ApprovalRequest, _>("/approve", "Allow or deny a tool call", approve).replies::<Reply<Empty>>(),
        Route::post::<Named, _>("/close", "Let go of an agent, and keep its history", close).replies::<Reply<Closed>>(),
        Route::post::<CleanupRequest, _>("/cleanup", "Delete an agent, or all", cleanup).replies::<Reply<Removed>>(),
        Route::get::<Empty, _>("/health", "Say that the server is up, and how busy", health).replies::<Reply<Health>>(),
        Route::get::<Empty, _>("/openapi.json", "This document", document).replies::<serde_json::Map<String, Value>>(),
    ]
}

pub(super) fn router(fleet: Arc<Fleet>, token: Token) -> Router {
    table()
        .into_iter()
        .fold(Router::new(), |router, route| router.route(route.path, route.handler))
        .fallback(async |method, uri| unknown(StatusCode::NOT_FOUND, &method, &uri))
        .method_not_allowed_fallback(async |method, uri| unknown(StatusCode::METHOD_NOT_ALLOWED, &method, &uri))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(Arc::new(token), require_token))
        .with_state(fleet)
}

fn unknown(status: StatusCode, method: &Method, uri: &Uri) -> Refusal {
    let message = format!("there is no {method} {}; GET /openapi.json lists the routes", uri.path());
    Refusal(status, ErrorCode::UnsupportedRequest, message)
}

async fn call(State(fleet): Agents, Body(request): Body<CallRequest>) -> Result<Response, Reply<Empty>> {
    let mut call = fleet.call(request).await?;
    Ok(match call.frames.take() {
        Some(frames) => event_stream(frames, stream::once(async { reply_event(&call.reply().await) })),
        None => call.reply().await.into_response(),
    })
}

async fn list(State(fleet): Agents, Parameters(page): Parameters<Page>) -> Reply<Listing> {
    fleet.list(page.cursor, page.limit).await.into()
}

async fn status(State(fleet): Agents, Parameters(Named { name }): Parameters<Named>) -> Reply<Status> {
    fleet.status(&name).await.into()
}

async fn messages(State(fleet): Agents, Parameters(page): Parameters<NamedPage>) -> Reply<MessagePage> {
    fleet.messages(&page.name, page.cursor, page.limit).await.into()
}

async fn events(State(fleet): Agents, Parameters(Named { name }): Parameters<Named>) -> Result<Response, Reply<Empty>> {
    Ok(event_stream(fleet.follow(&name)?, stream::empty()))
}

async fn interrupt(State(fleet): Agents, Body(Named { name }): Body<Named>) -> Reply<Interrupted> {
    fleet.interrupt(&name).await.into()
}

async fn approve(State(fleet): Agents, Body(answer): Body<ApprovalRequest>) -> Reply<Empty> {
    fleet.approve(&answer).into()
}

async fn close(State(fleet): Agents, Body(Named { name }): Body<Named>) -> Reply<Closed> {
    fleet.close(&name).await.into()
}

async fn cleanup(State(fleet): Agents, Body(request): Body<CleanupRequest>) -> Reply<Removed> {
    fleet.cleanup(request).await
}

async fn health(State(fleet): Agents) -> Reply<Health> {
    Reply::new(Some(fleet.health()), None)
}

async fn document() -> Json<Value> {
    Json(openapi::document(&table()))
}
