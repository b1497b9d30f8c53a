//! Writing the `result` of a prompt.

use uuid::Uuid;

use crate::{
    agent::Tally,
    event::{Bill, PromptLabel, Spend},
    protocol::{ApiErrorKind, ErrorCode, Failure, ModelUsage, ResultFrame, ResultKind, Stamp, TerminalReason},
};

/// The session's figures, with the turn's already added.
pub(super) struct Totals<'a> {
    pub bill: &'a Bill,
    pub queued: usize,
}

/// The result of a prompt for which there is no open session. Its session id is the nil UUID.
pub fn refusal(label: PromptLabel, failure: Failure) -> Box<ResultFrame> {
    let stamp = Stamp { uuid: Uuid::new_v4(), session_id: Uuid::nil() };
    result_frame(&[label], Err(failure), Tally::default(), Totals { bill: &Bill::default(), queued: 0 }, stamp)
}

/// The first label is that of the prompt that began the turn.
pub(super) fn result_frame(
    labels: &[PromptLabel],
    mut outcome: Result<(), Failure>,
    tally: Tally,
    totals: Totals,
    stamp: Stamp,
) -> Box<ResultFrame> {
    let first = labels.first().cloned().unwrap_or_default();
    let (mut subtype, terminal_reason) = ending(outcome.as_ref().err().map(|failure| failure.code), &tally);
    if subtype == ResultKind::Success && tally.owes_output && tally.structured_output.is_none() {
        subtype = ResultKind::ErrorDuringExecution;
        outcome = Err(Failure::new(ErrorCode::InvalidOutput, "the turn was ended before the model gave its answer"));
    }
    let failure = outcome.err().filter(|_| subtype != ResultKind::Success);
    let error_code = failure.as_ref().map(|failure| failure.code);
    Box::new(ResultFrame {
        subtype,
        is_error: failure.is_some(),
        result: Some(tally.text).filter(|text| failure.is_none() || !text.is_empty()),
        structured_output: tally.structured_output,
        pipeline: tally.pipeline,
        deferred_tool_use: tally.deferred,
        error_code,
        api_error_status: failure.as_ref().and_then(|failure| failure.status),
        errors: failure.into_iter().map(|failure| failure.message).collect(),
        terminal_reason,
        stop_reason: tally.stop_reason,
        num_turns: tally.replies,
        duration_ms: 0,
        duration_api_ms: tally.api_time.as_millis() as u64,
        usage: tally.bill.usage(),
        usage_incomplete: tally.usage_incomplete,
        turn_cost_usd: tally.bill.cost_usd(),
        total_cost_usd: totals.bill.cost_usd(),
        model_usage: totals.bill.by_model().map(|spend| (spend.model.clone(), model_usage(spend))).collect(),
        permission_denials: tally.denials,
        queued_turn_count: totals.queued,
        request_id: first.request_id,
        request_ids: labels.iter().filter_map(|label| label.request_id.clone()).collect(),
        user_message_uuid: first.uuid,
        user_message_uuids: labels.iter().filter_map(|label| label.uuid.clone()).collect(),
        origin: first.origin,
        stamp,
    })
}

fn ending(code: Option<ErrorCode>, tally: &Tally) -> (ResultKind, Option<TerminalReason>) {
    use ErrorCode::{BudgetExhausted, Interrupted, MaxTurns, SessionEnded, Superseded, Terminated, Timeout};
    let aborted =
        Some(if tally.running_tools { TerminalReason::AbortedTools } else { TerminalReason::AbortedStreaming });
    match code {
        None => (ResultKind::Success, (tally.replies > 0).then_some(TerminalReason::Completed)),
        Some(Superseded) => (ResultKind::Success, aborted),
        Some(ErrorCode::HookStopped) if tally.deferred.is_some() => {
            (ResultKind::Success, Some(TerminalReason::ToolDeferred))
        }
        Some(ErrorCode::HookStopped) => (ResultKind::Success, Some(TerminalReason::HookStopped)),
        Some(ErrorCode::InvalidOutput) => {
            (ResultKind::ErrorMaxStructuredOutputRetries, Some(TerminalReason::StructuredOutputRetryExhausted))
        }
        Some(MaxTurns) => (ResultKind::ErrorMaxTurns, Some(TerminalReason::MaxTurns)),
        Some(BudgetExhausted) => (ResultKind::ErrorMaxBudgetUsd, Some(TerminalReason::BudgetExhausted)),
        Some(Interrupted | SessionEnded | Terminated | Timeout) => (ResultKind::ErrorDuringExecution, aborted),
        Some(code) => (ResultKind::ErrorDuringExecution, ApiErrorKind::of(code).map(|_| TerminalReason::ApiError)),
    }
}

fn model_usage(spend: &Spend) -> ModelUsage {
    ModelUsage {
        input_tokens: spend.usage.input_tokens,
        output_tokens: spend.usage.output_tokens,
        cache_read_input_tokens: spend.usage.cache_read_input_tokens,
        cache_creation_input_tokens: spend.usage.cache_creation_input_tokens,
        web_search_requests: 0,
        cost_usd: spend.cost_usd,
        context_window: spend.context_window,
        max_output_tokens: spend.max_output_tokens,
    }
}
