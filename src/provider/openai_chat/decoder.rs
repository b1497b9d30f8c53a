//! Reading a Chat Completions stream. Servers differ in how they number and name the pieces of a tool call.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::Carried;
use crate::{
    protocol::{Block, ErrorCode, ToolUse},
    provider::{CallError, ReplyBuilder, http::Decoder, parts::OpenAiUsage, stream_event::Delta, vendors::Echo},
    support::json,
};

pub(super) struct ChatDecoder {
    echo: Echo,
    details: Vec<Value>,
    has_thinking: bool,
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
    extra_content: Value,
}

#[derive(Deserialize)]
struct Chunk {
    id: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<OpenAiUsage>,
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
    reasoning_details: Option<Vec<Value>>,
    tool_calls: Option<Vec<CallPiece>>,
}

#[derive(Deserialize)]
struct CallPiece {
    index: Option<u64>,
    id: Option<String>,
    function: Option<FunctionPiece>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct FunctionPiece {
    name: Option<String>,
    arguments: Option<Value>,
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
        chunk.usage.into_iter().for_each(|usage| usage.report_to(reply));
        if let Some(error) = chunk.error {
            return Err(CallError::from_event(&error));
        }
        reply.start(chunk.id);
        if let Some(choice) = chunk.choices.into_iter().flatten().next() {
            self.finish_reason = filled(choice.finish_reason).or(self.finish_reason.take());
            choice.delta.into_iter().for_each(|delta| self.take_delta(delta, reply));
        }
        match self.finish_reason.as_deref() {
            Some(reason @ ("error" | "insufficient_system_resource")) => Err(CallError::from_event(&reason.into())),
            _ => Ok(()),
        }
    }

    fn closed(&mut self, reply: &mut ReplyBuilder) {
        let Some(finish_reason) = self.finish_reason.take() else { return };
        // A call that never got a name still needs an answer, or the model would take it for done.
        self.calls.iter_mut().filter(|call| call.block.is_none()).for_each(|call| call.open(String::new(), reply));
        let stop_reason = match finish_reason.as_str() {
            _ if self.refused => "refusal",
            "stop" | "eos" | "eos_token" if self.calls.is_empty() => "end_turn",
            "stop" | "eos" | "eos_token" | "tool_calls" | "function_call" => "tool_use",
            "length" => "max_tokens",
            "content_filter" => "refusal",
            other => other,
        };
        reply.end(Some(stop_reason.into()));
        self.calls.sort_by_key(|call| call.block);
        let calls: Vec<Value> = self.calls.drain(..).map(|call| call.extra_content).collect();
        let has_any = self.has_thinking || !self.details.is_empty() || !calls.iter().all(Value::is_null);
        if has_any && self.echo != Echo::Nothing {
            reply.sign(json!(Carried { details: std::mem::take(&mut self.details), calls }).to_string());
        }
    }
}

impl ChatDecoder {
    pub fn new(echo: Echo) -> Self {
        Self { echo, details: Vec::new(), has_thinking: false, calls: Vec::new(), finish_reason: None, refused: false }
    }

    /// The pieces of a streamed text are joined, since its signature is for the whole.
    fn take_detail(&mut self, piece: Value) {
        let continues = |last: &&mut Value| {
            ["type", "index"].iter().all(|field| last[field] == piece[field])
                && piece["data"].is_null()
                && last.is_object()
        };
        let Some(last) = self.details.last_mut().filter(continues) else { return self.details.push(piece) };
        for (name, value) in piece.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match (&mut last[name], value.as_str()) {
                (Value::String(text), Some(more)) if matches!(&**name, "text" | "summary") => text.push_str(more),
                (Value::String(_), Some("")) => {}
                (field, _) => *field = value.clone(),
            }
        }
    }

    fn take_delta(&mut self, delta: ChoiceDelta, reply: &mut ReplyBuilder) {
        let details = delta.reasoning_details.unwrap_or_default();
        let in_details = || filled(Some(details.iter().filter_map(|piece| piece["text"].as_str()).collect()));
        if let Some(thinking) = filled(delta.reasoning_content).or(filled(delta.reasoning)).or_else(in_details) {
            self.has_thinking = true;
            reply.add_thinking(thinking);
        }
        details.into_iter().for_each(|piece| self.take_detail(piece));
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
        call.extra_content = piece.extra_content.unwrap_or(call.extra_content.take());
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

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
