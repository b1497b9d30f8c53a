//! A provider that plays replies from a file, one JSON object a line. `docs/replay.md` describes the format.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use serde_with::skip_serializing_none;
use uuid::Uuid;

use super::{BodyCache, CallError, Provider, ReplyBuilder, Request, stream_event::Delta};
use crate::{
    protocol::{Block, ErrorCode, Failure, ToolUse, Usage},
    support::{json, text},
};

const MAX_FILE_BYTES: usize = 256 << 20;

pub struct Replay {
    name: String,
    total: usize,
    remaining: Mutex<VecDeque<Line>>,
}

/// A misspelt key would silently change what a test checks, so unknown keys are refused.
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a reply such as {\"text\": \"Done.\"}")]
pub(super) struct Line {
    thinking: Option<String>,
    text: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ScriptedCall>,
    stop_reason: Option<String>,
    usage: Usage,
    error: Option<ScriptedError>,
    /// Whether it answers a question of our own, such as for a summary.
    pub aside: Option<bool>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedCall {
    name: String,
    #[serde(default)]
    input: Map<String, Value>,
    /// In place of `input`, for one that is no JSON object.
    raw_input: Option<String>,
    id: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ScriptedError {
    status: Option<u16>,
    #[serde(default)]
    message: String,
    code: Option<ErrorCode>,
    retryable: Option<bool>,
}

impl Line {
    pub fn of_reply(reply: &ReplyBuilder) -> Self {
        let mut line = Self { stop_reason: reply.stop_reason.clone(), usage: reply.usage().0, ..Self::default() };
        for draft in &reply.drafts {
            match &draft.block {
                Block::Text { text } => line.text.get_or_insert_default().push_str(text),
                Block::Thinking { thinking, .. } if !thinking.is_empty() => {
                    line.thinking.get_or_insert_default().push_str(thinking)
                }
                Block::ToolUse(call) => {
                    let given = Some(draft.input_json.clone()).filter(|given| !given.trim().is_empty());
                    let given = given.unwrap_or_else(|| call.input.to_string());
                    let (input, raw_input) =
                        json::parse(&given).map_or((Map::new(), Some(given)), |input| (input, None));
                    line.tools.push(ScriptedCall {
                        name: call.name.clone(),
                        input,
                        raw_input,
                        id: Some(call.id.clone()),
                    });
                }
                _ => {}
            }
        }
        line
    }

    pub fn of_failure(failure: &Failure) -> Self {
        let Failure { status, code, retryable, message, .. } = failure.clone();
        let error = ScriptedError { status, message, code: Some(code), retryable: Some(retryable) };
        Self { error: Some(error), ..Self::default() }
    }
}

/// The last replay file that was a pipe, which can be read only once however many sessions play it.
#[derive(Default)]
pub struct PipedReplay(Mutex<Option<(PathBuf, String)>>);

impl Replay {
    pub fn load(path: &Path, piped: &PipedReplay) -> Result<Self, Failure> {
        let name = path.display().to_string();
        let invalid = |error: &dyn std::fmt::Display| Failure::invalid_option(format!("--replay {name}: {error}"));
        let mut piped = piped.0.lock();
        let file = match piped.as_ref().filter(|(known, _)| known == path) {
            Some((_, file)) => file.clone(),
            None => text::read_file(path, MAX_FILE_BYTES).map_err(|error| invalid(&error))?,
        };
        if !path.is_file() {
            *piped = Some((path.into(), file.clone()));
        }
        let lines = serde_json::Deserializer::from_str(&json::without_lone_surrogates(&file))
            .into_iter()
            .collect::<Result<VecDeque<Line>, _>>()
            .map_err(|error| invalid(&error))?;
        Ok(Self { name, total: lines.len(), remaining: Mutex::new(lines) })
    }
}

#[async_trait]
impl Provider for Replay {
    async fn call(
        &self,
        request: &Request<'_>,
        _: &mut BodyCache,
        reply: &mut ReplyBuilder<'_>,
    ) -> Result<(), CallError> {
        let line = self.remaining.lock().pop_front().ok_or_else(|| {
            let message = format!("the agent needs reply {}, but {} holds {}", self.total + 1, self.name, self.total);
            Failure::new(ErrorCode::ReplayExhausted, message)
        })?;
        // A summary would pass for the answer.
        if line.aside.is_some_and(|aside| aside != request.is_aside()) {
            let message = format!(
                "the run has left the path of {}; give the model and limits that it was recorded with",
                self.name
            );
            return Err(Failure::new(ErrorCode::ReplayExhausted, message).into());
        }
        if let Some(ScriptedError { status, message, code, retryable }) = line.error {
            let mut failure = match code {
                Some(code) => Failure { status, ..Failure::new(code, message) },
                None => CallError::from_response(status.unwrap_or(500), &Default::default(), &message).failure,
            };
            failure.retryable = retryable.unwrap_or(failure.retryable);
            return Err(CallError { retry_after: Some(Default::default()), ..failure.into() });
        }
        reply.start(None);
        line.thinking.into_iter().for_each(|thinking| reply.add_thinking(thinking));
        line.text.iter().flat_map(|text| text.split_inclusive(' ')).for_each(|word| reply.add_text(word.into()));
        let natural_stop = if line.tools.is_empty() { "end_turn" } else { "tool_use" };
        for call in line.tools {
            let id = call.id.unwrap_or_else(|| format!("toolu_{}", Uuid::new_v4().simple()));
            let index = reply.open(Block::ToolUse(ToolUse { id, name: call.name, input: json!({}) }));
            reply.extend(index, Delta::input(call.raw_input.unwrap_or_else(|| Value::Object(call.input).to_string())));
        }
        reply.report_usage(line.usage);
        reply.end(Some(line.stop_reason.unwrap_or(natural_stop.into())));
        Ok(())
    }
}
