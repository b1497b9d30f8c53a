//! How a run stands. It is the sum of its events, so it is the same after a restart.

use std::collections::HashMap;

use super::check::in_order;
use crate::{
    protocol::{Block, PipelineEvent, PipelinePlan, PipelineReport, PipelineStop, PlanStep, StepReport, StepStatus},
    store::PipelineProgress,
    support::json,
};

/// With the plan and the answer, a result then fits the 1 MiB line that some hosts can read.
const MAX_REPORTED_OUTPUT_BYTES: usize = 256 << 10;

pub struct Run {
    pub task: Vec<Block>,
    pub plan: PipelinePlan,
    pub needs_approval: bool,
    pub was_approved: bool,
    /// `None` while it runs, and so after a crash.
    pub stop: Option<PipelineStop>,
    steps: HashMap<String, Progress>,
}

#[derive(Default)]
struct Progress {
    is_confirmed: bool,
    task_id: Option<String>,
    report: Option<StepReport>,
}

impl Run {
    pub(super) fn of(plan: PipelinePlan) -> Self {
        Self { task: Vec::new(), plan, needs_approval: false, was_approved: false, stop: None, steps: HashMap::new() }
    }

    pub fn apply(last: &mut Option<Box<Self>>, PipelineProgress { event, task }: PipelineProgress) {
        match (event, task, last.as_mut()) {
            (PipelineEvent::Planned { plan, needs_approval }, Some(task), _) => {
                *last = Some(Box::new(Self { task, needs_approval, ..Self::of(plan) }));
            }
            (event, _, Some(run)) => run.take(event),
            _ => {}
        }
    }

    fn take(&mut self, event: PipelineEvent) {
        self.stop = None;
        match event {
            PipelineEvent::Planned { plan, needs_approval } => {
                // What was done counts for a step that is the same, and builds on the same.
                let mut earlier = std::mem::take(&mut self.steps);
                for step in in_order(&plan).into_iter().filter(|step| self.plan.steps.contains(step)) {
                    let is_kept = step.needs.iter().all(|need| self.steps.contains_key(need));
                    self.steps.extend(earlier.remove_entry(&step.id).filter(|_| is_kept));
                }
                (self.plan, self.needs_approval, self.was_approved) = (plan, needs_approval, true);
            }
            PipelineEvent::Confirmed { step: None } => (self.needs_approval, self.was_approved) = (false, true),
            PipelineEvent::Confirmed { step: Some(step) } => self.steps.entry(step).or_default().is_confirmed = true,
            PipelineEvent::Resumed => {
                for progress in self.steps.values_mut() {
                    progress.report.take_if(|report| report.status != StepStatus::Completed);
                }
            }
            PipelineEvent::StepStarted { step, task_id } => self.steps.entry(step).or_default().task_id = Some(task_id),
            PipelineEvent::StepEnded(report) => {
                let progress = self.steps.entry(report.step.clone()).or_default();
                progress.report = Some(report);
            }
            PipelineEvent::Stopped(stop) => self.stop = Some(stop),
        }
    }

    pub fn report_of(&self, step: &str) -> Option<&StepReport> {
        self.steps.get(step)?.report.as_ref()
    }

    pub fn status_of(&self, step: &str) -> StepStatus {
        self.report_of(step).map_or(StepStatus::Pending, |report| report.status)
    }

    /// Of an earlier attempt.
    pub fn task_id_of(&self, step: &str) -> Option<String> {
        self.steps.get(step)?.task_id.clone()
    }

    pub fn waits_for_yes(&self, step: &PlanStep) -> bool {
        step.confirm && !self.steps.get(&step.id).is_some_and(|progress| progress.is_confirmed)
    }

    /// The steps that have not ended, and whose needs have completed.
    pub fn ready(&self) -> impl Iterator<Item = &PlanStep> {
        self.pending().filter(|step| step.needs.iter().all(|need| self.status_of(need) == StepStatus::Completed))
    }

    /// A step that can never run.
    pub fn blocked(&self) -> Option<&PlanStep> {
        let is_lost = |need: &String| !matches!(self.status_of(need), StepStatus::Pending | StepStatus::Completed);
        self.pending().find(|step| step.needs.iter().any(is_lost))
    }

    pub fn pending(&self) -> impl Iterator<Item = &PlanStep> {
        self.plan.steps.iter().filter(|step| self.status_of(&step.id) == StepStatus::Pending)
    }

    /// The steps that no other needs. Their outputs are the answer.
    pub fn last_steps(&self) -> Vec<&PlanStep> {
        let steps = &self.plan.steps;
        steps.iter().filter(|step| steps.iter().all(|other| !other.needs.contains(&step.id))).collect()
    }

    pub fn report(&self, stop: PipelineStop) -> PipelineReport {
        let share = MAX_REPORTED_OUTPUT_BYTES / self.plan.steps.len().max(1);
        let report = |step: &PlanStep| {
            let mut report = self.report_of(&step.id).cloned().unwrap_or_else(|| bare(step, StepStatus::Pending));
            report.output.take_if(|output| json::raw(output).get().len() > share);
            report
        };
        PipelineReport { stop, plan: Some(self.plan.clone()), steps: self.plan.steps.iter().map(report).collect() }
    }
}

pub fn bare(step: &PlanStep, status: StepStatus) -> StepReport {
    StepReport { step: step.id.clone(), status, output: None, error: None }
}
