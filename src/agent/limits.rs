//! The limits that are checked before each model call. The session's actor keeps the time limit.

use super::turn::Turn;
use crate::{
    protocol::{ErrorCode, Failure},
    provider::catalog,
};

impl Turn<'_> {
    pub(super) fn check_limits(&self) -> Result<(), Failure> {
        let (limits, tally) = (&self.agent.config.limits, self.job.tally.lock());
        if tally.replies >= limits.max_turns {
            let message = format!("stopped after {} model replies; --max-turns raises the limit", tally.replies);
            return Err(Failure::new(ErrorCode::MaxTurns, message));
        }
        let Some(budget) = limits.max_budget_usd else { return Ok(()) };
        if catalog::find(&self.job.model).is_none() {
            let message = format!("--max-budget-usd cannot be kept, since {} has no known price", self.job.model);
            return Err(Failure::invalid_option(message));
        }
        let spent = self.job.spent_before_usd + tally.bill.cost_usd().unwrap_or_default();
        if spent >= budget {
            let message = format!("stopped at ${spent:.4} of a ${budget} budget; --max-budget-usd raises it");
            return Err(Failure::new(ErrorCode::BudgetExhausted, message));
        }
        Ok(())
    }
}
