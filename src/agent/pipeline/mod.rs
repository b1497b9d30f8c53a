//! Pipelines: what a prompt means for a run, and how the run stops. A run lasts over as many turns as it has questions.

mod check;
mod fail_step;
mod planner;
mod run;
mod steps;
mod summary;

pub use check::check_plan;
pub(super) use fail_step::FailStep;
pub(super) use run::Run;
pub use summary::graph_of;

use super::turn::Turn;
use crate::{
    config::pipeline::read_plan,
    protocol::{
        Block, ErrorCode, Failure, PipelineEvent, PipelineReport, PipelineStatus, PipelineStop, PipelineWait,
        StepStatus,
    },
    store::{Entry, PipelineProgress},
};

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Yes,
    No,
    /// Unlike a yes, this confirms nothing.
    Continue,
    /// The run's own prompt, as when a command is run again.
    SameTask,
    Other,
}

impl Turn<'_> {
    /// A prompt about something else ends a run that has failed, so that a later "yes" cannot wake it.
    pub(super) async fn is_for_pipeline(&mut self) -> Result<bool, Failure> {
        let has_pipelines = self.agent.config.pipeline.is_some();
        let Some(run) = &self.conversation.pipeline else { return Ok(has_pipelines) };
        match run.stop.clone() {
            Some(stop) if !stop.resumable => Ok(has_pipelines),
            Some(stop) if stop.waiting_for.is_none() && self.answer_given() == Answer::Other => {
                self.note(PipelineEvent::Stopped(PipelineStop { resumable: false, ..stop })).await?;
                Ok(has_pipelines)
            }
            _ => Ok(true),
        }
    }

    pub(super) async fn answer_with_pipeline(&mut self) -> Result<(), Failure> {
        use Answer::{Continue, No, Other, SameTask, Yes};
        let Some(run) = &self.conversation.pipeline else { return self.begin_run().await };
        let last = run.stop.clone().unwrap_or(waiting(PipelineWait::Resume, None));
        match (last.waiting_for, self.answer_given()) {
            (_, Other | SameTask) if !last.resumable => return self.begin_run().await,
            // An answer that comes twice must not pass for a new task.
            _ if !last.resumable => return self.stop_run(last, None).await,
            (_, No) => return self.stop_run(ended(PipelineStatus::Canceled, false), None).await,
            _ if self.agent.config.pipeline.as_ref().is_some_and(|config| config.is_dry_run) => {
                let refusal =
                    Failure::invalid_option("--plan-dry-run runs no steps, and this session has a run under way");
                return self.stop_run(last, Some(refusal)).await;
            }
            (Some(PipelineWait::Plan | PipelineWait::Confirmation), Yes) => {
                // The yes was for the plan that was shown.
                if !self.take_changed_plan().await? {
                    self.note(PipelineEvent::Confirmed { step: last.step }).await?;
                }
            }
            (Some(PipelineWait::Plan), Other) => self.take_edited_plan().await?,
            (None | Some(PipelineWait::Resume), Yes | Continue | SameTask) => {
                self.take_changed_plan().await?;
                self.note(PipelineEvent::Resumed).await?;
            }
            _ => return self.stop_run(last, None).await,
        }
        self.advance().await
    }

    fn answer_given(&self) -> Answer {
        match self.last_words().trim_end_matches(['.', '!']).to_lowercase().as_str() {
            "yes" | "y" => Answer::Yes,
            "no" | "n" | "cancel" => Answer::No,
            "continue" | "resume" => Answer::Continue,
            _ if self.run().is_ok_and(|run| run.task == self.requests) => Answer::SameTask,
            _ => Answer::Other,
        }
    }

    fn last_words(&self) -> &str {
        self.requests.last().and_then(Block::as_text).unwrap_or_default().trim()
    }

    async fn begin_run(&mut self) -> Result<(), Failure> {
        let config = self.agent.config.pipeline.clone().ok_or_else(no_run)?;
        let plan = match config.plan.clone() {
            Some(plan) => plan,
            None => self.write_plan().await.inspect_err(|_| {
                let is_halted = self.job.halt.check().is_err();
                let stop = ended(if is_halted { PipelineStatus::Canceled } else { PipelineStatus::Failed }, false);
                self.job.tally.lock().pipeline = Some(PipelineReport { stop, plan: None, steps: Vec::new() });
            })?,
        };
        let event = PipelineEvent::Planned { plan, needs_approval: config.needs_approval };
        self.record([Entry::Pipeline(PipelineProgress { event, task: Some(self.requests.clone()) })]).await?;
        if config.is_dry_run {
            return self.stop_run(ended(PipelineStatus::Completed, false), None).await;
        }
        self.advance().await
    }

    async fn take_edited_plan(&mut self) -> Result<(), Failure> {
        let policy = self.agent.policy();
        match read_plan(self.last_words()).and_then(|plan| check_plan(&plan, &policy).map(|()| plan)) {
            Ok(plan) => self.note(PipelineEvent::Planned { plan, needs_approval: false }).await?,
            Err(why) => self.agent.outbox.warn(format!("that is no yes or no, and cannot be used as a plan: {why}")),
        }
        Ok(())
    }

    /// The user may have changed the pipeline's file since the run stopped. True if so.
    async fn take_changed_plan(&mut self) -> Result<bool, Failure> {
        let given = self.agent.config.pipeline.as_ref().and_then(|config| config.plan.clone());
        let Some(plan) = given.filter(|plan| self.run().is_ok_and(|run| run.plan != *plan)) else { return Ok(false) };
        self.note(PipelineEvent::Planned { plan, needs_approval: false }).await.map(|()| true)
    }

    async fn advance(&mut self) -> Result<(), Failure> {
        if self.run()?.needs_approval {
            return self.stop_run(waiting(PipelineWait::Plan, None), None).await;
        }
        if let Err(failure) = self.check_means() {
            return self.stop_run(ended(PipelineStatus::Failed, true), Some(failure)).await;
        }
        let failure = self.run_steps().await?;
        let run = self.run()?;
        let is_done = run.plan.steps.iter().all(|step| run.status_of(&step.id) == StepStatus::Completed);
        let held = run.ready().next().map(|step| step.id.clone());
        let (stop, failure) = match (self.job.halt.check(), held) {
            _ if is_done => (ended(PipelineStatus::Completed, false), None),
            (Err(halt), _) => (ended(PipelineStatus::Canceled, true), Some(halt)),
            (_, Some(step)) => (waiting(PipelineWait::Confirmation, Some(step)), None),
            _ => (ended(PipelineStatus::Failed, true), failure),
        };
        self.stop_run(stop, failure).await
    }

    /// Tells the host, the user, and the conversation that may go on without the pipeline.
    async fn stop_run(&mut self, stop: PipelineStop, failure: Option<Failure>) -> Result<(), Failure> {
        let run = self.run()?;
        let (text, report) = (summary::of(run, &stop), run.report(stop.clone()));
        let value = match run.last_steps()[..] {
            [only] if only.output_schema.is_some() => run.report_of(&only.id).and_then(|report| report.output.clone()),
            _ => None,
        };
        let failure = failure.or_else(|| (stop.status == PipelineStatus::Failed).then(|| earlier_failure(&report)));
        self.note(PipelineEvent::Stopped(stop)).await?;
        self.reply_with(text).await?;
        self.job.tally.lock().pipeline = Some(report);
        self.job.tally.lock().structured_output = value;
        if failure.is_none()
            && let Some(reason) = self.stop_hook_objects().await?
        {
            self.agent.outbox.warn(format!("a Stop hook objects, but cannot make a pipeline go on: {reason}"));
        }
        failure.map_or(Ok(()), Err)
    }

    async fn note(&mut self, event: PipelineEvent) -> Result<(), Failure> {
        self.record([Entry::Pipeline(PipelineProgress { event, task: None })]).await
    }

    fn run(&self) -> Result<&Run, Failure> {
        self.conversation.pipeline.as_deref().ok_or_else(no_run)
    }
}

fn waiting(what: PipelineWait, step: Option<String>) -> PipelineStop {
    PipelineStop { status: PipelineStatus::InputRequired, waiting_for: Some(what), step, resumable: true }
}

fn ended(status: PipelineStatus, resumable: bool) -> PipelineStop {
    PipelineStop { status, waiting_for: None, step: None, resumable }
}

/// For a step that failed in an earlier turn.
fn earlier_failure(report: &PipelineReport) -> Failure {
    let told =
        report.steps.iter().find_map(|step| Some(format!("the step {} failed: {}", step.step, step.error.as_ref()?)));
    Failure::new(ErrorCode::StepFailed, told.unwrap_or("a step failed".into()))
}

fn no_run() -> Failure {
    Failure::new(ErrorCode::InternalError, "the session has no pipeline")
}
