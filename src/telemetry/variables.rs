//! What the standard variables ask for. The SDK reads the rest of them itself: headers, sampler, resource and batches.

use std::{collections::HashMap, time::Duration};

use opentelemetry::{Context, propagation::TextMapPropagator};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use reqwest::Url;

use crate::config::Environment;

const DEFAULT_COLLECTOR: &str = "http://localhost:4318";
const DEFAULT_TIMEOUT_MS: u64 = 10_000;

#[derive(Debug, PartialEq)]
pub(super) struct Destination {
    pub url: Url,
    pub timeout: Duration,
    /// A file of the certificates to trust, in place of the system's.
    pub roots: Option<String>,
}

impl Destination {
    /// `None` if no traces are asked for. An error says why they cannot be sent.
    pub fn read(env: &Environment) -> Result<Option<Self>, String> {
        let (whole_url, collector) =
            (env.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), env.get("OTEL_EXPORTER_OTLP_ENDPOINT"));
        let Some(exporters) = env.get("OTEL_TRACES_EXPORTER").or(whole_url.or(collector).map(|_| "otlp")) else {
            return Ok(None);
        };
        if is_one_of(env.get("OTEL_SDK_DISABLED"), &["true"]) || exporters.eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        if !exporters.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")) {
            return Err(format!("OTEL_TRACES_EXPORTER is {exporters}, and helmline has only otlp"));
        }
        let setting = |name: &str| {
            let names = ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{name}"));
            names.iter().find_map(|name| env.get(name))
        };
        if let Some(other) = setting("PROTOCOL").filter(|name| !name.eq_ignore_ascii_case("http/protobuf")) {
            let advice = "set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and use the collector's HTTP port";
            return Err(format!("the OTLP protocol {other} is not supported; {advice}"));
        }
        let collector = collector.unwrap_or(DEFAULT_COLLECTOR).trim_end_matches('/');
        let url = Url::parse(&whole_url.map_or_else(|| format!("{collector}/v1/traces"), Into::into)).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("the OTLP endpoint is no http:// or https:// URL")?;
        // The exporter would drop it, and so send with no login.
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the OTLP endpoint holds a login; give that in OTEL_EXPORTER_OTLP_HEADERS".into());
        }
        if setting("CLIENT_CERTIFICATE").is_some() {
            return Err("OTLP client certificates are not supported".into());
        }
        let roots = setting("CERTIFICATE").map(Into::into);
        let timeout = setting("TIMEOUT").and_then(|ms| ms.parse().ok()).filter(|ms| *ms > 0);
        Ok(Some(Self { url, roots, timeout: Duration::from_millis(timeout.unwrap_or(DEFAULT_TIMEOUT_MS)) }))
    }
}

/// Why a session will not be traced as its variables ask.
pub fn notice(process: &Environment, session: &Environment) -> Option<String> {
    match (Destination::read(process), Destination::read(session)) {
        // Otherwise one session could send the process's headers to an endpoint of its own.
        (ours, theirs) if ours != theirs => {
            Some("OTEL_ exporter variables count only in the environment that helmline starts with".into())
        }
        (ours, _) => ours.err().map(|reason| format!("no traces are sent: {reason}")),
    }
}

/// The host's span, if it names a valid one.
pub(super) fn host_parent(env: &Environment) -> Context {
    let field = |name: &str| Some((name.to_lowercase(), env.get(name)?.to_owned()));
    let fields: HashMap<String, String> = ["TRACEPARENT", "TRACESTATE"].into_iter().filter_map(field).collect();
    TraceContextPropagator::new().extract_with_context(&Context::new(), &fields)
}

pub(super) fn wants_content(env: &Environment) -> bool {
    is_one_of(env.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"), &["true", "span_only", "span_and_event"])
}

fn is_one_of(value: Option<&str>, words: &[&str]) -> bool {
    value.is_some_and(|value| words.iter().any(|word| value.eq_ignore_ascii_case(word)))
}
