//! Reading a Chat Completions stream. Servers differ in how they number and name the pieces of a tool call.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use crate::{
    protocol::{Block, ErrorCode, ToolUse, Usage},
    provider::{CallError, ReplyBuilder, http::Decoder, stream_event::Delta},
    support::json,
};

#[derive(Default)]
pub(super) struct ChatDecoder {
    calls: Vec<Call>,
    finish_reason: Option<String>,
    refused: bool,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    arguments: String,
    /// Its place in the reply, once its name is known.
    block: Option<usize>,
}

#[derive(Deserialize)]
struct Chunk {
    id: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<ChatUsage>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<ChoiceDelta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct ChoiceDelta {
    content: Option<String>,
    refusal: Option<String>,
    reasoning: Option<String>,
    reasoning_content: Option<String>,
    tool_calls: Option<Vec<CallPiece>>,
}

#[derive(Deserialize)]
struct CallPiece {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionPiece>,
}

#[derive(Default, Deserialize)]
struct FunctionPiece {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Deserialize)]
struct ChatUsage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
    prompt_tokens_details: Option<CacheDetails>,
}

#[derive(Default, Deserialize)]
struct CacheDetails {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
}

impl Decoder for ChatDecoder {
    fn feed(&mut self, _name: Option<&str>, data: String, reply: &mut ReplyBuilder) -> Result<(), CallError> {
        let invalid = |message: String| CallError::midway(ErrorCode::InvalidReply, message);
        let chunk: Chunk = match data.trim() {
            "" => return Ok(()),
            "[DONE]" if self.finish_reason.is_none() => return Err(invalid("the stream gave no finish reason".into())),
            "[DONE]" => {
                self.closed(reply);
                return Ok(());
            }
            data => json::parse(data).map_err(|error| invalid(format!("unreadable chunk: {error}")))?,
        };
        if let Some(usage) = chunk.usage {
            reply.report_usage(usage.into());
        }
        if let Some(error) = chunk.error {
            return Err(CallError::from_event(&error));
        }
        reply.start(chunk.id);
        if let Some(choice) = chunk.choices.into_iter().flatten().next() {
            self.finish_reason = filled(choice.finish_reason).or(self.finish_reason.take());
            choice.delta.into_iter().for_each(|delta| self.take_delta(delta, reply));
        }
        Ok(())
    }

    fn closed(&mut self, reply: &mut ReplyBuilder) {
        let Some(finish_reason) = self.finish_reason.take() else { return };
        // A call that never got a name still needs an answer, or the model would take it for done.
        self.calls.iter_mut().filter(|call| call.block.is_none()).for_each(|call| call.open(String::new(), reply));
        let stop_reason = match finish_reason.as_str() {
            _ if self.refused => "refusal",
            "stop" | "eos" | "eos_token" if self.calls.is_empty() => "end_turn",
            "stop" | "eos" | "eos_token" | "tool_calls" => "tool_use",
            "length" => "max_tokens",
            "content_filter" => "refusal",
            other => other,
        };
        reply.end(Some(stop_reason.into()));
    }
}

impl ChatDecoder {
    fn take_delta(&mut self, delta: ChoiceDelta, reply: &mut ReplyBuilder) {
        if let Some(thinking) = filled(delta.reasoning_content).or(filled(delta.reasoning)) {
            reply.add_thinking(thinking);
        }
        let refusal = filled(delta.refusal);
        self.refused |= refusal.is_some();
        filled(delta.content).into_iter().chain(refusal).for_each(|text| reply.add_text(text));
        delta.tool_calls.into_iter().flatten().for_each(|piece| self.take_call_piece(piece, reply));
    }

    fn take_call_piece(&mut self, piece: CallPiece, reply: &mut ReplyBuilder) {
        let function = piece.function.unwrap_or_default();
        let (id, name) = (filled(piece.id), filled(function.name));
        let arguments = match function.arguments {
            Some(Value::String(text)) => text,
            whole => whole.map(|value| value.to_string()).unwrap_or_default(),
        };
        let continues = |call: &Call| match &id {
            Some(id) if !call.id.is_empty() => *id == call.id,
            // With no ids, only a name and more arguments after whole ones show that another call begins.
            _ => name.is_none() || arguments.is_empty() && piece.index.is_some() || !call.is_whole(),
        };
        let known = self.calls.iter().rposition(|call| piece.index.is_none() || call.index == piece.index);
        let position = known.filter(|position| continues(&self.calls[*position])).unwrap_or_else(|| {
            self.calls.push(Call { index: piece.index, ..Call::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[position];
        call.id = id.unwrap_or(std::mem::take(&mut call.id));
        call.arguments.push_str(&arguments);
        match (call.block, name) {
            (Some(block), _) if !arguments.is_empty() => reply.extend(block, Delta::input(arguments)),
            (None, Some(name)) => call.open(name, reply),
            _ => {}
        }
    }
}

impl Call {
    fn open(&mut self, name: String, reply: &mut ReplyBuilder) {
        let block = reply.open(Block::ToolUse(ToolUse { id: self.id.clone(), name, input: json!({}) }));
        self.block = Some(block);
        if !self.arguments.is_empty() {
            reply.extend(block, Delta::input(self.arguments.clone()));
        }
    }

    fn is_whole(&self) -> bool {
        self.block.is_some() && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }
}

impl From<ChatUsage> for Usage {
    fn from(usage: ChatUsage) -> Self {
        let cache = usage.prompt_tokens_details.unwrap_or_default();
        let (read, written) = (cache.cached_tokens.unwrap_or(0), cache.cache_write_tokens.unwrap_or(0));
        Self {
            input_tokens: usage.prompt_tokens.unwrap_or(0).saturating_sub(read).saturating_sub(written),
            output_tokens: usage.completion_tokens.unwrap_or(0),
            cache_read_input_tokens: read,
            cache_creation_input_tokens: written,
        }
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
