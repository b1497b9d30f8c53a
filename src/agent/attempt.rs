//! One request to a provider, what it costs, and the wait before another.

use std::time::Instant;

use super::{Agent, Assignment, limits, recovery};
use crate::{
    config::{Reasoning, Thinking},
    event::Spend,
    history::History,
    protocol::{ApiErrorKind, Block, Failure, Role, SystemEvent, Usage},
    provider::{BodyCache, CallError, Relay, Reply, ReplyBuilder, Request, retry::Retries},
};

pub(super) enum Attempt {
    Replied(Reply),
    Failed(CallError),
    /// With the text that had arrived.
    Halted(Reply, Failure),
}

/// A question of our own to the model, outside the conversation and with no tools.
pub(super) struct Aside<'a> {
    pub instructions: &'a str,
    pub text: String,
    pub max_output_tokens: u64,
    pub max_retries: u32,
}

pub(super) async fn attempt(
    agent: &Agent,
    job: &Assignment,
    request: &Request<'_>,
    cache: &mut BodyCache,
    relay: Option<&dyn Relay>,
) -> Attempt {
    let (started, mut reply) = (Instant::now(), ReplyBuilder::new(request.model, relay));
    let span = job.trace.model_call(request, &agent.config.model);
    let sent_at = jiff::Timestamp::now();
    let outcome = job.halt.unless_requested(agent.commons.provider.call(request, cache, &mut reply)).await;
    let ((usage, is_final), charged_usd) = (reply.usage(), reply.charged_usd);
    let attempt = match outcome {
        Ok(Ok(())) => Attempt::Replied(reply.finish()),
        Ok(Err(mut error)) => {
            request.env.hide_secrets(&mut error.failure.message);
            tracing::debug!(code = ?error.failure.code, message = error.failure.message, "model call failed");
            Attempt::Failed(error)
        }
        Err(halt) => Attempt::Halted(reply.abort(), halt),
    };
    let ending = match &attempt {
        Attempt::Replied(reply) => Ok(reply),
        Attempt::Failed(CallError { failure, .. }) | Attempt::Halted(_, failure) => Err(failure),
    };
    span.end_model_call(ending, usage, request.env);
    let mut tally = job.tally.lock();
    tally.api_time += started.elapsed();
    if !matches!(&attempt, Attempt::Failed(error) if error.unbilled) {
        // A call that broke off before any count must not make the whole bill unknown.
        let is_blank = usage == Usage::default() && !matches!(attempt, Attempt::Replied(_));
        let facts = agent.facts(job.model());
        let spend = Spend {
            model: job.model().into(),
            usage,
            cost_usd: charged_usd.or_else(|| facts.cost_usd(usage, sent_at)).or(is_blank.then_some(0.0)),
            context_window: facts.context_window,
            max_output_tokens: facts.max_output_tokens,
        };
        let mut purse = agent.commons.purse.lock();
        purse.spent_usd += spend.cost_usd.unwrap_or_default();
        if agent.lineage.is_some() {
            purse.bill.add(&spend);
            purse.usage_incomplete |= !is_final;
        }
        tally.bill.add(&spend);
        tally.unrecorded.push(spend);
        tally.usage_incomplete |= !is_final;
        tally.unmetered |= !is_final && matches!(attempt, Attempt::Replied(_));
    }
    attempt
}

/// Waits, or moves to the fallback model. Returns the failure if there is to be no retry.
pub(super) async fn prepare_retry(
    agent: &Agent,
    job: &Assignment,
    retries: &mut Retries,
    error: CallError,
) -> Result<(), Failure> {
    let (failures, retry) = (retries.made() + 1, retries.after(&error));
    if recovery::fall_back(agent, job, &error.failure, failures, retry.is_some()) {
        *retries = Retries::new(agent.config.limits.max_retries);
        return limits::check_budget(agent, job);
    }
    let Some((number, wait)) = retry else { return Err(error.failure) };
    agent.outbox.system(SystemEvent::ApiRetry {
        attempt: number,
        max_retries: agent.config.limits.max_retries,
        retry_delay_ms: wait.as_millis() as u64,
        error_status: error.failure.status,
        error: ApiErrorKind::of(error.failure.code).unwrap_or(ApiErrorKind::Unknown),
        message: error.failure.message,
    });
    job.halt.unless_requested(tokio::time::sleep(wait)).await?;
    limits::check_budget(agent, job)
}

pub(super) async fn ask_aside(agent: &Agent, job: &Assignment, aside: Aside<'_>) -> Result<Reply, Failure> {
    limits::check_budget(agent, job)?;
    let (mut history, mut retries) = (History::default(), Retries::new(aside.max_retries));
    history.push(Role::User, vec![Block::text(aside.text)]);
    loop {
        let request = Request {
            model: job.model(),
            reasoning: Reasoning { thinking: Thinking::Least, effort: None },
            session_id: agent.outbox.session_id(),
            system: aside.instructions,
            tools: &[],
            history: history.for_request(),
            max_output_tokens: Some(aside.max_output_tokens),
            idle_timeout: agent.config.limits.idle_timeout,
            env: &agent.env(),
        };
        match attempt(agent, job, &request, &mut BodyCache::default(), None).await {
            Attempt::Replied(reply) => return Ok(reply),
            Attempt::Halted(_, halt) => return Err(halt),
            Attempt::Failed(error) => prepare_retry(agent, job, &mut retries, error).await?,
        }
    }
}
