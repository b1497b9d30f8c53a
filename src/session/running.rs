//! A turn as a child task of its session.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{task::JoinHandle, time::Instant};

use super::{ledger::Ledger, queue::Queued};
use crate::{
    agent::{Agent, Assignment, Conversation, Halt, Input, Tally, run_turn},
    event::PromptLabel,
    protocol::{ErrorCode, Failure, PromptState},
    support::task::catch_panic,
};

pub(super) struct Running {
    pub label: PromptLabel,
    pub started: Instant,
    pub halt: Halt,
    pub tally: Arc<Mutex<Tally>>,
    task: JoinHandle<TurnEnd>,
}

/// The conversation comes back unless it can no longer be trusted to match the journal.
pub(super) type TurnEnd = (Option<Conversation>, Result<(), Failure>);

impl Running {
    /// With no `conversation`, the turn reads it from the journal.
    pub fn start(agent: &Arc<Agent>, ledger: &Ledger, conversation: Option<Conversation>, prompt: Queued) -> Self {
        let (queue, outbox) = (ledger.queue.clone(), agent.outbox.clone());
        outbox.receipt(prompt.label.uuid.as_deref(), PromptState::Started);
        let steering = Box::new(move || {
            let joining = queue.lock().take_steering();
            joining.iter().for_each(|prompt| outbox.receipt(prompt.label.uuid.as_deref(), PromptState::Started));
            joining.into_iter().map(|prompt| prompt.input).collect()
        });
        let mut reasoning = agent.config.model.reasoning;
        reasoning.thinking = ledger.thinking.unwrap_or(reasoning.thinking);
        let job = Arc::new(Assignment::new(prompt.model, reasoning, steering));
        let (halt, tally) = (job.halt.clone(), job.tally.clone());
        let (agent, rewound) = (agent.clone(), ledger.chores.rewinds_done());
        let task = tokio::spawn(async move {
            rewound.await;
            run(&agent, conversation, &job, prompt.input).await
        });
        Self { label: prompt.label, started: Instant::now(), halt, tally, task }
    }
}

/// Waits for the running turn, if there is one. Cancel safe.
pub(super) async fn turn_end(running: &mut Option<Running>) -> Option<TurnEnd> {
    let lost = |error: tokio::task::JoinError| (None, Err(Failure::new(ErrorCode::InternalError, error.to_string())));
    Some((&mut running.as_mut()?.task).await.unwrap_or_else(lost))
}

async fn run(agent: &Arc<Agent>, conversation: Option<Conversation>, job: &Arc<Assignment>, input: Input) -> TurnEnd {
    let turn = async {
        let mut conversation = match conversation {
            Some(conversation) => conversation,
            None => Conversation::new(Conversation::read(&*agent.journal()).await?, agent),
        };
        let outcome = run_turn(agent, &mut conversation, job, input).await;
        Ok((Some(conversation).filter(Conversation::matches_journal), outcome))
    };
    let crashed = |panic: String| {
        job.tally.lock().usage_incomplete = true;
        Err(Failure::new(ErrorCode::InternalError, format!("the turn crashed: {panic}")))
    };
    catch_panic(turn).await.unwrap_or_else(crashed).unwrap_or_else(|failure| (None, Err(failure)))
}
