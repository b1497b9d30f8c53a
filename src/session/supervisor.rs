//! A session's life: opening it, restarting its actor after a panic, and closing it.

use std::{pin::pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, mpsc},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use super::{Parts, actor::Actor, ledger::Ledger, mirror::Mirrored, opening, refusal, running::turn_end};
use crate::{
    agent::{Agent, Commons, Conversation, Outbox},
    event::{Command, Control, Event, Sink},
    extension::mcp::{Servers, Surroundings},
    protocol::{ControlReply, Empty, ErrorCode, Failure, SessionState},
    provider::routing,
    support::task::catch_panic,
    tool::Workspace,
};

/// This many panics of the actor within the window close the session.
const MAX_PANICS: usize = 3;
const PANIC_WINDOW: Duration = Duration::from_secs(60);

/// Turns that end within this time share one sync.
const SYNC_DELAY: Duration = Duration::from_millis(50);
pub(super) const OPENING_LIMIT: Duration = Duration::from_secs(60);
const LAST_SYNC_LIMIT: Duration = Duration::from_secs(5);

type Commands = mpsc::Receiver<Box<Command>>;

pub(super) async fn supervise(parts: Parts, sink: Arc<dyn Sink>, mut commands: Commands) -> Result<(), Failure> {
    let (mut ledger, store) = (Ledger::default(), parts.store.clone());
    let life = async {
        let (agent, conversation) = open(parts, sink.clone(), &mut ledger).await?;
        let (turn_ended, closing) = (Notify::new(), CancellationToken::new());
        let mut syncs = pin!(sync_after_turns(&agent, &turn_ended, &closing));
        let outcome = tokio::select! {
            outcome = keep_actor_running(&agent, conversation, &mut ledger, &mut commands, &turn_ended) => outcome,
            () = &mut syncs => unreachable!("syncs go on until the session closes"),
        };
        ledger.chores.finish().await;
        agent.fire_session_end("other").await;
        closing.cancel();
        let last_sync = tokio::time::timeout(LAST_SYNC_LIMIT, syncs);
        let _ = tokio::join!(agent.commons.servers.close(), agent.workspace.close(), last_sync);
        agent.release_journal();
        outcome
    };
    let outcome = catch_panic(life).await.unwrap_or_else(|panic| Err(crashed(&panic)));
    store.released().await;
    // The journal's lock is free by now, so a host that gets this reply can resume the session at once.
    ledger.waiting_for_end.drain(..).for_each(|reply| reply.send(Ok(ControlReply::Done(Empty {}))));
    let failure = outcome.clone().err().unwrap_or_else(super::has_ended);
    commands.close();
    while let Some(command) = commands.recv().await {
        refuse(*command, &failure, &*sink);
    }
    outcome
}

/// Answers a command for which there is no open session.
pub fn refuse(command: Command, failure: &Failure, sink: &dyn Sink) {
    match command {
        Command::Prompt(prompt) => sink.send(Event::Result(refusal(prompt.label, failure.clone()))),
        Command::Control(Control::End(_), reply) => reply.send(Ok(ControlReply::Done(Empty {}))),
        Command::Control(_, reply) => reply.send(Err(failure.clone())),
        Command::Drain => {}
    }
}

async fn open(parts: Parts, sink: Arc<dyn Sink>, ledger: &mut Ledger) -> Result<(Arc<Agent>, Conversation), Failure> {
    let Parts {
        config,
        policy,
        mut store,
        provider,
        tools,
        output,
        hooks,
        library,
        role,
        buffers,
        keepers,
        clients,
        mut notices,
    } = parts;
    if config.session_mirror {
        store = Arc::new(Mirrored { inner: store, sink: sink.clone() });
    }
    let late = |_| Failure::new(ErrorCode::StoreFailed, "the session did not open within 60 s");
    let journal = tokio::time::timeout(OPENING_LIMIT, opening::journal(&config, &*store)).await.map_err(late)??;
    let mut restored = Conversation::read(&*journal).await?;
    ledger.bill = std::mem::take(&mut restored.bill);
    ledger.known_uuids = std::mem::take(&mut restored.settled_uuids);
    ledger.stored_uuids = std::mem::take(&mut restored.prompt_uuids);
    // A conversation that has stayed on the user's own server leaves it only by their choice.
    ledger.model =
        restored.self_hosted_model.take().filter(|_| routing::is_hosted_by_default(&config.model, &config.env));
    if let [first, ..] = restored.damaged_lines[..] {
        let count = restored.damaged_lines.len();
        notices.push(format!("{count} damaged lines of the journal were skipped, the first at line {first}"));
    }
    tracing::debug!(session = %journal.session_id(), cwd = %config.cwd.display(), "session opened");
    let outbox = Arc::new(Outbox::new(sink, journal.session_id(), config.state_frames_hidden));
    let announcer = outbox.clone();
    let (env, cwd) = (Arc::new(Mutex::new(config.env.clone())), config.cwd.clone());
    let around = Surroundings { cwd, env: env.clone(), keepers: keepers.clone(), clients, host: outbox.clone() };
    let commons = Commons {
        provider,
        store,
        servers: Arc::new(Servers::new(around)),
        policy: Mutex::new(Arc::new(policy)),
        env,
        library: Mutex::default(),
        library_tools: Mutex::default(),
        purse: ledger.purse.clone(),
        host: outbox.clone(),
        is_closing: false.into(),
    };
    commons.set_library(library);
    let agent = Arc::new(Agent {
        commons: Arc::new(commons),
        role,
        lineage: None,
        workspace: Arc::new(
            Workspace::new(&config, keepers, move |event| announcer.system(event)).with_buffers(buffers),
        ),
        outbox,
        notices: Mutex::new(notices),
        skill_rules: Mutex::default(),
        context: Mutex::default(),
        is_fresh: true.into(),
        files_fetched: 0.into(),
        own_tools: tools,
        output,
        hooks,
        journal: Mutex::new(journal),
        config,
    });
    for (name, entry) in &agent.config.extensions.servers {
        agent.commons.servers.add(name.clone(), entry.clone());
    }
    agent.workspace.recall(std::mem::take(&mut restored.seen_files));
    let conversation = Conversation::new(restored, &agent);
    Ok((agent, conversation))
}

async fn keep_actor_running(
    agent: &Arc<Agent>,
    conversation: Conversation,
    ledger: &mut Ledger,
    commands: &mut Commands,
    turn_ended: &Notify,
) -> Result<(), Failure> {
    let (mut conversation, mut panics) = (Some(conversation), Vec::new());
    loop {
        let actor = Actor {
            agent,
            ledger,
            commands,
            turn_ended,
            conversation: conversation.take(),
            idle_since: Instant::now(),
            may_hear_reports: false,
        };
        let Err(panic) = catch_panic(actor.run()).await else { return ledger.taken_over.take().map_or(Ok(()), Err) };
        let failure = crashed(&panic);
        ledger.running.iter().for_each(|running| running.halt.request(failure.clone()));
        if let Some((_, outcome)) = turn_end(&mut ledger.running).await {
            ledger.settle_running(&agent.outbox, outcome);
        }
        ledger.queue.lock().refuse_all(&failure);
        ledger.next_to_run(&agent.outbox);
        agent.outbox.set_state(SessionState::Idle);
        panics.retain(|at: &Instant| at.elapsed() < PANIC_WINDOW);
        panics.push(Instant::now());
        if panics.len() == MAX_PANICS {
            return Err(failure);
        }
    }
}

/// And once more at the close. A sync that was abandoned would keep the journal's lock past the session's end.
async fn sync_after_turns(agent: &Agent, turn_ended: &Notify, closing: &CancellationToken) {
    let due = || async {
        turn_ended.notified().await;
        tokio::time::sleep(SYNC_DELAY).await;
    };
    while closing.run_until_cancelled(due()).await.is_some() {
        sync(agent).await;
    }
    sync(agent).await;
}

async fn sync(agent: &Agent) {
    if let Err(failure) = agent.journal().sync().await {
        agent.outbox.warn(format!("the last turn may not survive a power loss: {failure}"));
    }
}

fn crashed(panic: &str) -> Failure {
    Failure::new(ErrorCode::InternalError, format!("the session crashed: {panic}"))
}
