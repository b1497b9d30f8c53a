//! Running the steps that can run. Each is a subagent.

use std::sync::Arc;

use futures_util::{StreamExt, stream::FuturesUnordered};

use super::{FailStep, run::bare, summary};
use crate::{
    agent::{
        Halt, Role, model_for,
        news::is_news,
        role,
        subagent::{Brief, Report, Subagent},
        turn::Turn,
    },
    config::split_list,
    protocol::{
        AgentDefinition, Block, Content, ErrorCode, Failure, PipelineEvent, PlanStep, StepReport, StepStatus, TaskKind,
    },
    provider::routing::Route,
    support::text,
    tool::StructuredOutput,
};

/// This leaves room among a session's tasks.
const MAX_SIDE_BY_SIDE: usize = 16;
const MAX_NOTES: usize = 16;
const MAX_ERROR_BYTES: usize = 1024;

impl Turn<'_> {
    /// Until each has ended or waits for a yes, or the turn is halted. Returns the first failure of a step.
    pub(super) async fn run_steps(&mut self) -> Result<Option<Failure>, Failure> {
        let (agent, job) = (self.agent, self.job);
        let (mut running, mut endings, mut first_failure) = (Vec::new(), FuturesUnordered::new(), None);
        loop {
            while let Some(step) = self.next_step(&running)? {
                let earlier = self.run()?.task_id_of(&step.id);
                let (resumes, id) = (earlier.is_some(), earlier.map_or_else(|| self.new_task_id(), Ok)?);
                self.note(PipelineEvent::StepStarted { step: step.id.clone(), task_id: id.clone() }).await?;
                let brief = Brief { id, resumes, ..self.brief_for_step(&step)? };
                let started = Subagent::start(agent, job, brief).await.map(|subagent| subagent.finish(job));
                running.push(step.clone());
                endings.push(async move {
                    match started {
                        Ok(report) => (step, report.await),
                        Err(failure) => (step, Report::failed(failure)),
                    }
                });
            }
            let Some((step, report)) = endings.next().await else { return Ok(first_failure) };
            running.retain(|other| other.id != step.id);
            first_failure = first_failure.or(self.end_step(&step, report).await?);
            while let Some(lost) = self.run()?.blocked().filter(|_| job.halt.check().is_ok()) {
                self.note(PipelineEvent::StepEnded(bare(lost, StepStatus::Skipped))).await?;
            }
        }
    }

    /// A step that can change something runs alone.
    fn next_step(&self, running: &[PlanStep]) -> Result<Option<PlanStep>, Failure> {
        let has_room = running.len() < self.agent.config.limits.max_parallel_tools.min(MAX_SIDE_BY_SIDE);
        if !has_room || self.job.halt.check().is_err() || !running.iter().all(|step| self.only_reads(step)) {
            return Ok(None);
        }
        let run = self.run()?;
        let mut waiting = run.ready().filter(|step| !run.waits_for_yes(step) && !running.contains(step));
        Ok(waiting.find(|step| running.is_empty() || self.only_reads(step)).cloned())
    }

    fn only_reads(&self, step: &PlanStep) -> bool {
        let role = Role::with_tools(step.tools.as_deref(), &self.agent.policy());
        role.is_ok_and(|role| self.agent.tools().iter().all(|tool| tool.is_read_only() || !role.has(tool.name())))
    }

    async fn end_step(&mut self, step: &PlanStep, report: Report) -> Result<Option<Failure>, Failure> {
        self.job.tally.lock().replies += report.replies;
        // A model that gives up after a denial seldom says that it has failed.
        let denied = |tool| Failure::new(ErrorCode::StepFailed, format!("a call to {tool} was denied"));
        let failure = report.outcome.err().or(report.blocking_denial.map(denied));
        let error = failure.as_ref().map(|failure| text::clip(&failure.message, MAX_ERROR_BYTES).into_owned());
        let (status, output) = match &failure {
            None => (StepStatus::Completed, Some(report.output.unwrap_or(report.text.into()))),
            Some(_) if self.job.halt.check().is_err() => (StepStatus::Canceled, None),
            Some(_) => (StepStatus::Failed, None),
        };
        let message = format!("the step {} failed: {}", step.id, error.as_deref().unwrap_or_default());
        self.note(PipelineEvent::StepEnded(StepReport { output, error, ..bare(step, status) })).await?;
        Ok(failure.map(|failure| Failure { message, ..failure }))
    }

    fn brief_for_step(&self, step: &PlanStep) -> Result<Brief, Failure> {
        let (run, halt) = (self.run()?, Halt::default());
        let given = summary::outputs(run, step.needs.iter());
        let own_part = Block::text(format!("{given}## Your step, {}\n\n{}", step.id, step.prompt));
        let task =
            self.context_from_hooks().chain([Block::text("## The whole pipeline's task")]).chain(run.task.clone());
        let given_plan = self.agent.config.pipeline.as_ref().and_then(|config| config.plan.as_ref());
        let is_the_users = run.was_approved || given_plan.is_some_and(|plan| plan.steps.contains(step));
        let mut user_requests = self.user_requests();
        user_requests.extend(is_the_users.then(|| step.prompt.clone()));
        let output = step.output_schema.as_ref().map(StructuredOutput::new).transpose();
        let model = model_for(step.model.as_deref(), true, self.job.model(), &self.agent.config);
        let definition = AgentDefinition { tools: step.tools.clone(), ..AgentDefinition::default() };
        Ok(Brief {
            kind: "step".into(),
            call_id: format!("step_{}", step.id),
            description: step.id.clone(),
            model: model.map_err(Failure::invalid_option)?,
            prompt: Content::Blocks(task.chain([own_part]).collect()),
            output: output.map_err(Failure::invalid_option)?.map(Arc::new),
            extra_tool: Some(Arc::new(FailStep(halt.clone()))),
            halt,
            user_requests,
            ..self.brief_for(definition, include_str!("step_prompt.md"))
        })
    }

    /// And whatever else the session's own agent was told beside its prompts.
    pub(super) fn context_from_hooks(&self) -> impl Iterator<Item = Block> + use<> {
        let texts = self.conversation.history.messages().iter().flat_map(|message| &message.content);
        let notes: Vec<&str> = texts.filter_map(Block::as_text).filter(|text| is_news(text)).collect();
        let latest = notes[notes.len().saturating_sub(MAX_NOTES)..].iter().map(|note| Block::text(*note));
        latest.collect::<Vec<_>>().into_iter()
    }

    /// What only a running session can tell of a plan.
    pub(super) fn check_means(&self) -> Result<(), Failure> {
        let (agent, env, tools) = (self.agent, self.agent.env(), self.agent.tools());
        for step in self.run()?.pending() {
            let named = |failure: Failure| Failure { message: format!("the step {}: {failure}", step.id), ..failure };
            if let Some(model) = step.model.as_deref().filter(|_| agent.config.model.replay.is_none()) {
                let model = model_for(Some(model), true, self.job.model(), &agent.config);
                let model =
                    model.map_err(|why| named(Failure::invalid_option(format!("{why}; write PROVIDER:MODEL"))))?;
                Route::to(&model, &agent.config.model, &env).required_key().map_err(named)?;
            }
            let listed = split_list(step.tools.as_deref().unwrap_or_default());
            let is_missing = |entry: &&String| !tools.iter().any(|tool| role::names(entry, tool.name()));
            if let Some(missing) = listed.iter().filter(|entry| entry.starts_with("mcp__")).find(is_missing) {
                return Err(named(Failure::invalid_option(format!("no connected MCP server has {missing}"))));
            }
        }
        Ok(())
    }

    /// The planner and the steps stand in for the session's own agent, so they keep its system prompt.
    pub(super) fn brief_for(&self, definition: AgentDefinition, instructions: &str) -> Brief {
        let config = &self.agent.config;
        let added = config.append_system_prompt.as_deref().unwrap_or_default();
        Brief {
            definition: AgentDefinition { prompt: config.system_prompt.clone().unwrap_or_default(), ..definition },
            instructions: Some(format!("{added}\n\n{instructions}").trim().into()),
            ..Brief::default()
        }
    }

    pub(super) fn new_task_id(&self) -> Result<String, Failure> {
        let id = self.agent.workspace.tasks.new_id(TaskKind::LocalAgent);
        id.map_err(|error| Failure::new(ErrorCode::StepFailed, error.0))
    }
}
