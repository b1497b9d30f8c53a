//! Routes that describe themselves, and the OpenAPI 3.1 document that they make.

use axum::{
    handler::Handler,
    routing::{self, MethodRouter},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::{
    frontend::named::Reply,
    protocol::{Empty, OutputFrame},
};

type Describe = fn(&mut SchemaGenerator) -> Schema;

pub(super) struct Route<S> {
    pub path: &'static str,
    pub handler: MethodRouter<S>,
    summary: &'static str,
    input: Input,
    reply: Option<Describe>,
    /// What its server-sent events are.
    events: Option<&'static str>,
}

enum Input {
    Query(Describe),
    Body(Describe),
}

impl<S: Clone + Send + Sync + 'static> Route<S> {
    pub fn get<Query: JsonSchema, T: 'static>(
        path: &'static str,
        summary: &'static str,
        to: impl Handler<T, S>,
    ) -> Self {
        let input = Input::Query(Query::json_schema);
        Self { path, summary, handler: routing::get(to), input, reply: None, events: None }
    }

    pub fn post<Body: JsonSchema, T: 'static>(
        path: &'static str,
        summary: &'static str,
        to: impl Handler<T, S>,
    ) -> Self {
        let input = Input::Body(SchemaGenerator::subschema_for::<Body>);
        Self { path, summary, handler: routing::post(to), input, reply: None, events: None }
    }

    pub fn replies<T: JsonSchema>(self) -> Self {
        Self { reply: Some(SchemaGenerator::subschema_for::<T>), ..self }
    }

    pub fn streams(self, description: &'static str) -> Self {
        Self { events: Some(description), ..self }
    }
}

pub(super) fn document<S>(routes: &[Route<S>]) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|rules| rules.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let paths: Map<_, _> = routes.iter().map(|route| (route.path.into(), path_item(route, &mut schemas))).collect();
    json!({
        "openapi": "3.1.0",
        "info": {"title": "helmline", "version": crate::VERSION, "description": "Named coding agents that remember."},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas.take_definitions(true),
        },
    })
}

fn path_item<S>(route: &Route<S>, schemas: &mut SchemaGenerator) -> Value {
    let as_json = |schema: Schema| json!({"application/json": {"schema": schema}});
    let mut success = route.reply.map_or_else(|| json!({}), |reply| as_json(reply(schemas)));
    if let Some(description) = route.events {
        // This version of OpenAPI has no word for the items of a stream.
        let frame = schemas.subschema_for::<OutputFrame>();
        success["text/event-stream"] =
            json!({"schema": {"type": "string", "description": description}, "x-data": frame});
    }
    let failure = as_json(route.reply.unwrap_or(SchemaGenerator::subschema_for::<Reply<Empty>>)(schemas));
    let mut operation = json!({
        "operationId": route.path.trim_start_matches('/').trim_end_matches(".json"),
        "summary": route.summary,
        "responses": {
            "200": {"description": "Success", "content": success},
            "default": {"description": "Failure: `error`, `error_code` and `retryable` say why", "content": failure},
        },
    });
    match route.input {
        Input::Query(query) => {
            operation["parameters"] = parameters(query(schemas).as_value());
            json!({"get": operation})
        }
        Input::Body(body) => {
            operation["requestBody"] = json!({"required": true, "content": as_json(body(schemas))});
            json!({"post": operation})
        }
    }
}

fn parameters(query: &Value) -> Value {
    let is_required = |name: &str| query["required"].as_array().is_some_and(|names| names.contains(&name.into()));
    let fields = query["properties"].as_object().into_iter().flatten();
    fields
        .map(|(name, schema)| json!({"name": name, "in": "query", "required": is_required(name), "schema": schema}))
        .collect()
}
