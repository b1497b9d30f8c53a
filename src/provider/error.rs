//! What a provider's error means, and whether to try again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::vendors::Vendor;
use crate::protocol::{ErrorCode, Failure};

/// One failed attempt.
#[derive(Debug)]
pub struct CallError {
    pub failure: Failure,
    pub retry_after: Option<Duration>,
    /// The provider refused the request or never got it, so nothing was used.
    pub unbilled: bool,
}

/// How servers say that a request does not fit the model's context.
const OVERFLOW_PHRASES: [&str; 11] = [
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "exceed context limit",
    "context_length_exceeded",
    "exceeds the context window",
    "maximum context length",
    "exceeds the maximum number of tokens",
    "context window exceeds limit",
    "range of input length should be",
    "exceeds the available context size",
];

const SPENT_QUOTA_PHRASES: [&str; 5] = [
    "insufficient_quota",
    "spend_limit_reached",
    "arrearage",
    "credit balance is too low",
    "specified api usage limits",
];

/// A kind of item in the history for which a provider may refuse a whole request.
#[derive(Debug, Clone, Copy)]
pub enum Refused {
    Reasoning,
    Media,
}

impl From<Failure> for CallError {
    fn from(failure: Failure) -> Self {
        Self { failure, retry_after: None, unbilled: true }
    }
}

impl CallError {
    /// Providers have no code for this, so it goes by their words.
    pub fn refuses(&self, kind: Refused) -> bool {
        let words: &[&str] = match kind {
            Refused::Reasoning => &["signature", "thinking", "encrypted", "reasoning", "conversation"],
            Refused::Media => &["image", "images", "pdf", "pdfs", "document", "file", "multimodal", "vision"],
        };
        let message = self.failure.message.to_ascii_lowercase();
        let mut said = message.split(|c: char| !c.is_alphabetic());
        self.failure.code == ErrorCode::InvalidRequest && said.any(|word| words.contains(&word))
    }

    /// A failure after the provider may have started work.
    pub(super) fn midway(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { unbilled: false, ..Failure::new(code, message).into() }
    }

    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let parsed = serde_json::from_str::<Value>(body).unwrap_or_default();
        let detail = error_message(&parsed).unwrap_or(body.trim());
        let no_stream = if status < 300 { ", but with no event stream" } else { "" };
        let mut failure =
            Failure::new(classify(status, body), format!("the provider answered {status}{no_stream}: {detail}"));
        failure.status = Some(status);
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        if let Some(advice) = header("x-should-retry").and_then(|advice| advice.parse().ok()) {
            failure.retryable = advice;
        }
        let seconds =
            |text: &str, per_second: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second).ok();
        let date = |text: &str| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        let retry_after = header("retry-after-ms")
            .and_then(|text| seconds(text, 1000.0))
            .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| date(text))));
        Self { retry_after, ..failure.into() }
    }

    /// Some providers word a passing limit as if the account were spent.
    pub(super) fn at(mut self, vendor: &Vendor) -> Self {
        if vendor.throttles_as_quota && self.failure.status == Some(429) {
            (self.failure.code, self.failure.retryable) = (ErrorCode::RateLimit, true);
        }
        self
    }

    /// An error inside a stream, whose HTTP status was already 200.
    pub(super) fn from_event(error: &Value) -> Self {
        let kind = error["type"].as_str().filter(|kind| *kind != "error").or(error["code"].as_str());
        let status = match (error["code"].as_u64().and_then(|code| code.try_into().ok()), kind) {
            (Some(code @ 400..600), _) => code,
            (_, Some(kind)) if ["invalid_", "image_", "unsupported_"].iter().any(|start| kind.starts_with(start)) => {
                400
            }
            (_, Some("request_too_large")) => 413,
            (_, Some("authentication_error")) => 401,
            (_, Some("billing_error")) => 402,
            (_, Some("permission_error")) => 403,
            (_, Some("not_found_error")) => 404,
            (_, Some("rate_limit_error" | "rate_limit_exceeded")) => 429,
            (_, Some("overloaded_error")) => 529,
            _ => 500,
        };
        let whole = error.to_string();
        let detail = error_message(error).unwrap_or(&whole);
        Self::midway(classify(status, &whole), format!("the provider failed during its reply: {detail}"))
    }
}

fn error_message(body: &Value) -> Option<&str> {
    [&body["error"]["message"], &body["message"], &body["error"], body].into_iter().find_map(Value::as_str)
}

fn classify(status: u16, body: &str) -> ErrorCode {
    let body = body.to_ascii_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    match status {
        401 => ErrorCode::AuthenticationFailed,
        402 => ErrorCode::BillingError,
        403 => ErrorCode::Forbidden,
        // A model without vision: llama.cpp answers 500, and OpenRouter 404.
        _ if body.contains("image input") => ErrorCode::InvalidRequest,
        404 if body.contains("model") => ErrorCode::ModelNotFound,
        _ if mentions(&SPENT_QUOTA_PHRASES) => ErrorCode::BillingError,
        429 => ErrorCode::RateLimit,
        413 => ErrorCode::ContextOverflow,
        _ if mentions(&OVERFLOW_PHRASES) => ErrorCode::ContextOverflow,
        503 | 529 => ErrorCode::Overloaded,
        408 | 409 | 500.. => ErrorCode::ServerError,
        _ => ErrorCode::InvalidRequest,
    }
}
