//! Pieces of requests and replies that several APIs have in common.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ReplyBuilder, Request, reasoning, routing::Route};
use crate::protocol::{ApiKind, Block, Content, MediaSource, ToolResult, Usage};

pub(super) const PDF_NAME: &str = "document.pdf";
pub(super) const PDF_LEFT_OUT: &str =
    "[A PDF was left out, since this provider takes none. If it is a file, a command such as pdftotext can read it.]";

/// The fields that every request starts with.
pub(super) fn head(route: &Route, request: &Request, output_limit_field: &str) -> Value {
    let mut head = json!({"model": route.model, "stream": true});
    if let Some(limit) = route.output_limit(request.max_output_tokens) {
        head[output_limit_field] = limit.into();
    }
    if route.vendor.takes_cache_key && route.api != ApiKind::Messages {
        head["prompt_cache_key"] = request.session_id.to_string().into();
    }
    reasoning::merge(&mut head, route.reasoning_plan(request.reasoning, request.max_output_tokens).fields);
    head
}

/// A block of a user message. Media are data URLs.
pub(super) enum Part<'a> {
    Text(&'a str),
    Image(String),
    Pdf(String),
}

impl<'a> Part<'a> {
    pub fn as_text(&self) -> Option<&'a str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn of(block: &'a Block, route: &Route) -> Self {
        let url = |source: &MediaSource| match source {
            MediaSource::Base64 { media_type, data } => format!("data:{media_type};base64,{data}"),
            MediaSource::Url { url } => url.clone(),
            MediaSource::Text { .. } | MediaSource::Unknown => String::new(),
        };
        match block {
            Block::Image { source } => Self::Image(url(source)),
            Block::Document { source } if route.takes_pdf() => Self::Pdf(url(source)),
            Block::Document { .. } => Self::Text(PDF_LEFT_OUT),
            _ => Self::Text(block.as_text().unwrap_or_default()),
        }
    }
}

/// For APIs that have no flag for an error.
pub(super) fn result_text(result: &ToolResult) -> String {
    let mut text = match &result.content {
        Content::Text(text) => text.clone(),
        Content::Blocks(blocks) => {
            Some(joined_text(blocks)).filter(|text| !text.is_empty()).unwrap_or("The file follows.".into())
        }
    };
    if result.is_error {
        text.insert_str(0, "Error: ");
    }
    text
}

pub(super) fn joined_text(blocks: &[Block]) -> String {
    blocks.iter().filter_map(Block::as_text).collect::<Vec<_>>().join("\n\n")
}

/// Usage in either of OpenAI's APIs, where the input includes what was cached. Some servers send both spellings.
#[derive(Deserialize)]
pub(super) struct OpenAiUsage {
    prompt_tokens: Option<u64>,
    input_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    output_tokens: Option<u64>,
    total_tokens: Option<u64>,
    prompt_tokens_details: Option<CacheDetails>,
    input_tokens_details: Option<CacheDetails>,
    prompt_cache_hit_tokens: Option<u64>,
    cost: Option<Value>,
}

#[derive(Default, Deserialize)]
struct CacheDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl OpenAiUsage {
    pub fn report_to(self, reply: &mut ReplyBuilder) {
        let cache = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let read = cache.cached_tokens.or(self.prompt_cache_hit_tokens).unwrap_or(0);
        let (input, written) = (self.prompt_tokens.or(self.input_tokens), cache.cache_write_tokens.unwrap_or(0));
        // Gemini counts thinking only in the total.
        let rest = self.total_tokens.zip(input).map(|(total, input)| total.saturating_sub(input));
        reply.report_usage(Usage {
            input_tokens: input.unwrap_or(0).saturating_sub(read).saturating_sub(written),
            output_tokens: self.completion_tokens.or(self.output_tokens).max(rest).unwrap_or(0),
            cache_read_input_tokens: read,
            cache_creation_input_tokens: written,
        });
        reply.charged_usd = self.cost.and_then(|cost| cost.as_f64()).filter(|cost| *cost >= 0.0);
    }
}
