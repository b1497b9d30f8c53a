//! Spans for turns, model calls and tools, named as the GenAI semantic conventions ask.

use std::sync::OnceLock;

use opentelemetry::{
    Array, Context, KeyValue, Value,
    trace::{SpanBuilder, SpanKind, Status, TraceContextExt},
};
use uuid::Uuid;

use super::{content, tracer, variables};
use crate::{
    config::{Environment, ModelConfig},
    protocol::{ErrorCode, Failure, ToolUse, Usage},
    provider::{Reply, Request, routing::Route},
    support::text,
    tool::{ToolError, ToolOutput},
};

/// A model can call a tool by any name.
const MAX_NAME_BYTES: usize = 128;

tokio::task_local! {
    static RUNNING_TOOL: Option<Context>;
}

/// The spans of one turn. With tracing off, it and they hold nothing.
pub struct Trace {
    /// The tool call that started this turn, if it is a subagent's.
    caller: Option<Context>,
    turn: OnceLock<(Context, KeyValue)>,
}

/// One that is dropped before its end, as by a panic, has failed.
pub struct Span(Option<Context>);

impl Trace {
    /// Made inside a tool call, it nests there, on whichever task its turn then runs.
    pub fn here() -> Self {
        Self { caller: RUNNING_TOOL.try_with(Clone::clone).ok().flatten(), turn: OnceLock::new() }
    }

    pub fn turn(&self, agent: &str, session: Uuid, model: &str, config: &ModelConfig, env: &Environment) -> Span {
        let parent = || Some(self.caller.clone().unwrap_or_else(|| variables::host_parent(env)));
        let Some(parent) = tracer().and_then(|_| parent()) else { return Span(None) };
        let conversation = KeyValue::new("gen_ai.conversation.id", session.to_string());
        let mut attributes = about_model(&Route::to(model, config, env), config);
        attributes.extend([conversation.clone(), KeyValue::new("gen_ai.agent.name", agent.to_owned())]);
        let span = Span::start(&parent, SpanKind::Internal, "invoke_agent", agent, attributes);
        if let Some(context) = &span.0 {
            self.turn.get_or_init(|| (context.clone(), conversation));
        }
        span
    }

    /// One request. A retry is another.
    pub fn model_call(&self, request: &Request, config: &ModelConfig) -> Span {
        let Some((turn, conversation)) = self.turn.get() else { return Span(None) };
        let route = Route::to(request.model, config, request.env);
        let mut attributes = about_model(&route, config);
        attributes.push(conversation.clone());
        attributes.extend(route.output_limit(request.max_output_tokens).map(|n| count("gen_ai.request.max_tokens", n)));
        if let Some(url) = route.url("").ok().filter(|_| config.replay.is_none()) {
            attributes.extend(url.host_str().map(|host| KeyValue::new("server.address", host.to_owned())));
            attributes.extend(url.port_or_known_default().map(|port| count("server.port", port.into())));
        }
        let (span, env) = (Span::start(turn, SpanKind::Client, "chat", route.model, attributes), request.env);
        span.capture("gen_ai.system_instructions", env, || content::instructions(request.system, env));
        span.capture("gen_ai.input.messages", env, || content::input(request.history.messages, env));
        span
    }

    pub fn tool(&self, call: &ToolUse, env: &Environment) -> Span {
        let Some((turn, conversation)) = self.turn.get() else { return Span(None) };
        let name = text::clip(&call.name, MAX_NAME_BYTES);
        let attributes = vec![
            conversation.clone(),
            KeyValue::new("gen_ai.tool.name", name.to_string()),
            KeyValue::new("gen_ai.tool.call.id", call.id.clone()),
            KeyValue::new("gen_ai.tool.type", "function"),
        ];
        let span = Span::start(turn, SpanKind::Internal, "execute_tool", &name, attributes);
        span.capture("gen_ai.tool.call.arguments", env, || content::arguments(&call.input, env).to_string());
        span
    }
}

impl Span {
    fn start(parent: &Context, kind: SpanKind, operation: &'static str, of: &str, attributes: Vec<KeyValue>) -> Self {
        let attributes = attributes.into_iter().chain([KeyValue::new("gen_ai.operation.name", operation)]);
        let builder = SpanBuilder::from_name(format!("{operation} {of}")).with_kind(kind).with_attributes(attributes);
        Self(tracer().map(|tracer| parent.with_span(builder.start_with_context(tracer, parent))))
    }

    /// Runs a tool's work, so that a turn which it starts nests in this span.
    pub fn around<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        RUNNING_TOOL.scope(self.0.clone(), work)
    }

    pub fn end_turn(self, outcome: &Result<(), Failure>, usage: Usage, env: &Environment) {
        self.end_with(outcome.as_ref().err(), usage, env);
    }

    pub fn end_model_call(self, outcome: Result<&Reply, &Failure>, usage: Usage, env: &Environment) {
        if let Some((context, reply)) = self.0.as_ref().zip(outcome.ok()) {
            let reasons = Array::String(reply.stop_reason.iter().map(|reason| reason.clone().into()).collect());
            context.span().set_attributes([
                KeyValue::new("gen_ai.response.id", reply.id.clone()),
                KeyValue::new("gen_ai.response.model", reply.model.clone()),
                KeyValue::new("gen_ai.response.finish_reasons", Value::Array(reasons)),
            ]);
            self.capture("gen_ai.output.messages", env, || content::output(reply, env));
        }
        self.end_with(outcome.err(), usage, env);
    }

    pub fn end_tool(mut self, outcome: &Result<ToolOutput, ToolError>, env: &Environment) {
        match outcome {
            Ok(output) => self.capture("gen_ai.tool.call.result", env, || content::result(&output.content, env)),
            Err(ToolError(message)) => self.fail("tool_error", Some((message, env))),
        }
        self.end();
    }

    fn end_with(mut self, failure: Option<&Failure>, usage: Usage, env: &Environment) {
        let Some(context) = &self.0 else { return };
        let (read, written) = (usage.cache_read_input_tokens, usage.cache_creation_input_tokens);
        if usage != Usage::default() {
            context.span().set_attributes([
                count("gen_ai.usage.input_tokens", usage.total_input()),
                count("gen_ai.usage.output_tokens", usage.output_tokens),
                count("gen_ai.usage.cache_read.input_tokens", read),
                count("gen_ai.usage.cache_write.input_tokens", written),
            ]);
        }
        // As in a result, these two are no failures.
        if let Some(failure) = failure.filter(|it| !matches!(it.code, ErrorCode::Superseded | ErrorCode::HookStopped)) {
            self.fail(serde_json::json!(failure.code).as_str().unwrap_or_default(), Some((&failure.message, env)));
        }
        self.end();
    }

    /// A message can quote a prompt or a file, so it counts as content.
    fn fail(&self, kind: &str, message: Option<(&str, &Environment)>) {
        let Some(context) = &self.0 else { return };
        let message = message.filter(|(_, env)| variables::wants_content(env));
        context.span().set_attribute(KeyValue::new("error.type", kind.to_owned()));
        context.span().set_status(Status::error(message.map_or(kind.into(), |(said, env)| content::text(said, env))));
    }

    fn capture(&self, name: &'static str, env: &Environment, content: impl FnOnce() -> String) {
        if let Some(context) = self.0.as_ref().filter(|it| it.span().is_recording() && variables::wants_content(env)) {
            context.span().set_attribute(KeyValue::new(name, content()));
        }
    }

    fn end(&mut self) {
        if let Some(context) = self.0.take() {
            context.span().end();
        }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.fail("abandoned", None);
        self.end();
    }
}

fn about_model(route: &Route, config: &ModelConfig) -> Vec<KeyValue> {
    let provider = match route.vendor.name {
        _ if config.replay.is_some() => "replay",
        "gemini" => "gcp.gemini",
        name => name,
    };
    vec![KeyValue::new("gen_ai.provider.name", provider), KeyValue::new("gen_ai.request.model", route.model.to_owned())]
}

fn count(name: &'static str, count: u64) -> KeyValue {
    KeyValue::new(name, i64::try_from(count).unwrap_or(i64::MAX))
}
