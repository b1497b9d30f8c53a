//! The limits that are checked before each model call. The session's actor keeps the time limit.

use super::{Agent, Assignment};
use crate::protocol::{ErrorCode, Failure};

pub(super) fn check(agent: &Agent, job: &Assignment) -> Result<(), Failure> {
    let replies = job.tally.lock().replies;
    if replies >= agent.config.limits.max_turns {
        let message = format!("stopped after {replies} model replies; --max-turns raises the limit");
        return Err(Failure::new(ErrorCode::MaxTurns, message));
    }
    check_budget(agent, job)
}

pub(super) fn check_budget(agent: &Agent, job: &Assignment) -> Result<(), Failure> {
    let Some(budget) = agent.config.limits.max_budget_usd else { return Ok(()) };
    if !agent.facts(job.model()).is_priced() {
        let message = format!(
            "--max-budget-usd cannot be kept, since {} has no known price; config.toml can give one",
            job.model()
        );
        return Err(Failure::invalid_option(message));
    }
    if job.tally.lock().unmetered {
        return Err(Failure::invalid_option("--max-budget-usd cannot be kept, since the provider reports no usage"));
    }
    let spent = agent.commons.purse.lock().spent_usd;
    if spent >= budget {
        let message = format!("stopped at ${spent:.4} of a ${budget} budget; --max-budget-usd raises it");
        return Err(Failure::new(ErrorCode::BudgetExhausted, message));
    }
    Ok(())
}
