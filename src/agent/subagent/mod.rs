//! Subagents. Each is an agent with a conversation of its own, which runs one turn of the same loop as a task.

mod delegation;
mod relay;

use std::sync::{Arc, Weak};

pub(super) use delegation::delegate;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use relay::Relay;
use serde_json::{Value, json};
use tokio::{sync::oneshot, time::Instant};
use tokio_util::sync::DropGuard;

use super::{Agent, Assignment, Conversation, Halt, Input, Intent, Outbox, Role, run_turn};
use crate::{
    extension::{library::SUBAGENT_PROMPT, mcp::Servers},
    protocol::{
        AgentDefinition, Block, Content, ErrorCode, Failure, HookEvent, PermissionDenial, PermissionMode, TaskKind,
        TaskStatus, TaskUsage,
    },
    store::{Journal, Restored},
    support::{task::until, text},
    tool::{StructuredOutput, Task, TaskEnd, TaskLabel, Tool, is_edit},
};

const MAX_REPORT_BYTES: usize = 64 << 10;
const GO_ON: &str = "You were stopped before you had finished, and files may have changed since. Go on from where \
    you were, and repeat nothing that is done.";
/// A fork does not have the journals of its source's subagents.
const BEGUN_ELSEWHERE: &str = "An earlier attempt at this was stopped, and its record is not here. Find out what it \
    has done before you change anything, and repeat none of that.";

/// What only a subagent has.
pub struct Lineage {
    pub(super) id: String,
    pub(super) kind: String,
    /// Its parent's journal, which keeps its cost and its changes to files.
    pub(super) journal: Weak<dyn Journal>,
    pub(super) servers: Servers,
    /// For the judge of mode `auto`. The subagent's own prompt is a model's words.
    pub(super) user_requests: Vec<String>,
}

/// What a subagent is, and what it is to do.
#[derive(Default)]
pub(super) struct Brief {
    pub id: String,
    /// It has worked under this id before, and goes on from its journal.
    pub resumes: bool,
    pub kind: String,
    pub definition: AgentDefinition,
    /// For its system prompt, in place of what a subagent is usually told.
    pub instructions: Option<String>,
    pub model: String,
    /// Its frames carry this as their parent.
    pub call_id: String,
    pub description: String,
    pub prompt: Content,
    pub user_requests: Vec<String>,
    pub is_backgrounded: bool,
    pub output: Option<Arc<StructuredOutput>>,
    pub extra_tool: Option<Arc<dyn Tool>>,
    pub halt: Halt,
}

pub(super) struct Subagent {
    task: Arc<Task>,
    halt: Halt,
    report: oneshot::Receiver<Report>,
}

pub(super) struct Report {
    pub outcome: Result<(), Failure>,
    pub text: String,
    pub output: Option<Value>,
    pub replies: u32,
    /// The tool of a denied call that left its work undone.
    pub blocking_denial: Option<String>,
    pub usage: TaskUsage,
}

impl Subagent {
    pub async fn start(parent: &Agent, parent_job: &Assignment, brief: Brief) -> Result<Self, Failure> {
        let description = text::clip(&brief.description, 200).into_owned();
        let metadata = json!({"agentType": brief.kind, "toolUseId": brief.call_id, "description": description});
        let journal = parent.journal().sidechain(&brief.id, metadata).await?;
        let earlier = if brief.resumes { Conversation::read_subagents(&*journal).await? } else { Restored::default() };
        let label = TaskLabel {
            id: brief.id.clone(),
            kind: TaskKind::LocalAgent,
            call_id: brief.call_id.clone(),
            description,
            log: journal.path().unwrap_or("".as_ref()).into(),
            is_backgrounded: brief.is_backgrounded,
        };
        let relay = Arc::new(Relay::new(parent, &label));
        let agent = Arc::new(child_of(parent, &brief, journal, relay.clone())?);
        let mut reasoning = parent_job.reasoning;
        reasoning.effort = agent.config.model.reasoning.effort;
        let Brief { model, mut prompt, halt, resumes, .. } = brief;
        if !earlier.history.messages().is_empty() {
            prompt = Content::Text(GO_ON.into());
        } else if resumes {
            prompt = Content::Blocks([prompt.into_blocks(), vec![Block::text(BEGUN_ELSEWHERE)]].concat());
        }
        let job = Arc::new(Assignment { halt: halt.clone(), ..Assignment::new(model, reasoning, Box::new(Vec::new)) });
        let (sender, report) = oneshot::channel();
        let task = parent.workspace.start_task(label, |task| async move {
            let outcome = work(&agent, &job, earlier, prompt, &task).await;
            let report = Report::of(&agent, &job, outcome, &relay);
            let was_stopped = task.stop.is_cancelled() || job.halt.check().is_err();
            let (status, summary) = match &report.outcome {
                Ok(()) => (TaskStatus::Completed, format!("has finished. Its report:\n{}", report.for_model())),
                Err(failure) if was_stopped && failure.code != ErrorCode::StepFailed => {
                    (TaskStatus::Killed, "was stopped.".into())
                }
                Err(_) => (TaskStatus::Failed, format!("failed.\n{}", report.for_model())),
            };
            // Nobody waits for one in the background.
            let _ = sender.send(report);
            TaskEnd { status, summary, usage: Some(relay.usage()) }
        });
        Ok(Self { task, halt, report })
    }

    /// It stops with its parent's turn, and if this future is dropped, even unpolled.
    pub fn finish(self, parent_job: &Assignment) -> impl Future<Output = Report> {
        let stops_with_caller = self.task.stop.clone().drop_guard();
        self.wait_for_report(parent_job, stops_with_caller)
    }

    async fn wait_for_report(self, parent_job: &Assignment, _stops_with_caller: DropGuard) -> Report {
        if let Err(reason) = parent_job.halt.unless_requested(self.task.ended.cancelled()).await {
            self.halt.request(reason);
            self.task.ended.cancelled().await;
        }
        let crashed = |_| Report::failed(Failure::new(ErrorCode::InternalError, "it crashed"));
        let report = self.report.await.unwrap_or_else(crashed);
        // The host or a hook has ended the turn from inside the subagent.
        if let Err(failure @ Failure { code: ErrorCode::Interrupted | ErrorCode::HookStopped, .. }) = &report.outcome
            && !self.task.stop.is_cancelled()
        {
            parent_job.halt.request(failure.clone());
        }
        report
    }
}

impl Report {
    pub fn failed(failure: Failure) -> Self {
        let (text, output, replies, blocking_denial, usage) = Default::default();
        Self { outcome: Err(failure), text, output, replies, blocking_denial, usage }
    }

    fn of(agent: &Agent, job: &Assignment, outcome: Result<(), Failure>, relay: &Relay) -> Self {
        let (mut tally, last_call) = (job.tally.lock(), relay.last_call());
        let mut text = text::clip_middle(tally.text.trim(), MAX_REPORT_BYTES).into_owned();
        agent.env().hide_secrets(&mut text);
        let asks = agent.config.permissions.can_ask() && agent.mode() != PermissionMode::DontAsk;
        let blocks =
            |denial: &&PermissionDenial| denial.tool_use_id == last_call || !asks && is_edit(&denial.tool_name);
        let blocking_denial = tally.denials.iter().find(blocks).map(|denial| denial.tool_name.clone());
        agent.commons.purse.lock().denials.append(&mut tally.denials);
        let (output, replies) = (tally.structured_output.take(), tally.replies);
        Self { outcome, text, output, replies, blocking_denial, usage: relay.usage() }
    }

    fn for_model(&self) -> String {
        match &self.outcome {
            Ok(()) if self.text.is_empty() => "(The subagent ended with no report.)".into(),
            Ok(()) => self.text.clone(),
            Err(failure) => {
                let what = "It may have done part of its work.";
                format!("The subagent did not finish: {failure}. {what}\n{}", self.text).trim().into()
            }
        }
    }
}

fn child_of(parent: &Agent, brief: &Brief, journal: Arc<dyn Journal>, relay: Arc<Relay>) -> Result<Agent, Failure> {
    let mut config = parent.config.clone();
    config.append_system_prompt = Some(brief.instructions.as_deref().unwrap_or(SUBAGENT_PROMPT).into());
    (config.include_partial_messages, config.replay_user_messages) = (false, true);
    (config.system_prompt, config.pipeline) = (None, None);
    (config.extensions.hooks, config.extensions.servers, config.model.files) = Default::default();
    let mut role = Role::assume((&brief.kind, &brief.definition), &parent.library(), &parent.policy(), &mut config)?;
    role.stay_within(parent);
    for hook in config.extensions.hooks.iter_mut().filter(|hook| hook.event == HookEvent::Stop) {
        hook.event = HookEvent::SubagentStop;
    }
    let (mut hooks, servers) = (parent.hooks.clone(), parent.commons.servers.sibling());
    hooks.add_commands(&config.extensions.hooks)?;
    config.extensions.servers.iter().for_each(|(name, entry)| servers.add(name.clone(), entry.clone()));
    let inherited = parent.own_tools.iter().filter(|tool| tool.name() != StructuredOutput::NAME).cloned();
    let answering = brief.output.clone().map(|output| output as Arc<dyn Tool>);
    let outbox = Arc::new(Outbox::new(relay, parent.outbox.session_id(), None));
    let announcer = outbox.clone();
    Ok(Agent {
        commons: parent.commons.clone(),
        lineage: Some(Lineage {
            id: brief.id.clone(),
            kind: brief.kind.clone(),
            journal: Arc::downgrade(&parent.journal()),
            servers,
            user_requests: brief.user_requests.clone(),
        }),
        role,
        own_tools: inherited.chain(answering).chain(brief.extra_tool.clone()).collect(),
        output: brief.output.clone(),
        hooks,
        workspace: Arc::new(parent.workspace.for_subagent(&brief.id, move |event| announcer.system(event))),
        journal: Mutex::new(journal),
        context: Mutex::default(),
        is_fresh: true.into(),
        files_fetched: 0.into(),
        outbox,
        skill_rules: Mutex::default(),
        notices: Mutex::new(std::mem::take(&mut config.notices)),
        config,
    })
}

/// Runs its turn, and leaves nothing of it running.
async fn work(
    agent: &Arc<Agent>,
    job: &Arc<Assignment>,
    mut earlier: Restored,
    content: Content,
    task: &Task,
) -> Result<(), Failure> {
    let uuid = uuid::Uuid::new_v4().to_string();
    let input = Input { uuid, host_uuid: None, content, intent: Intent::Ask, is_literal: true };
    agent.workspace.recall(std::mem::take(&mut earlier.seen_files));
    let mut conversation = Conversation::new(earlier, agent);
    let watch = async {
        let deadline = agent.config.limits.timeout.map(|limit| Instant::now() + limit);
        job.halt.request(tokio::select! {
            () = task.stop.cancelled() => Halt::interrupt(),
            () = until(deadline) => Failure::new(ErrorCode::Timeout, "the subagent ran out of time"),
        });
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = nested_turn(agent, &mut conversation, job, input) => outcome,
        never = watch => never,
    };
    if let Some(lineage) = &agent.lineage {
        lineage.servers.close().await;
    }
    agent.workspace.close().await;
    agent.release_journal();
    outcome
}

/// A turn starts subagents, so the type of its future would hold itself.
fn nested_turn<'a>(
    agent: &'a Arc<Agent>,
    conversation: &'a mut Conversation,
    job: &'a Arc<Assignment>,
    input: Input,
) -> BoxFuture<'a, Result<(), Failure>> {
    Box::pin(run_turn(agent, conversation, job, input))
}
