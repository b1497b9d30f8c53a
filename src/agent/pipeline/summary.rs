//! A run in words, for the user and for the steps.

use serde_json::Value;

use super::{Run, check::in_order};
use crate::{
    protocol::{PipelinePlan, PipelineStatus, PipelineStop, PipelineWait, PlanStep, StepStatus},
    support::text,
};

const MAX_SUMMARY_BYTES: usize = 128 << 10;
const MAX_GIST_BYTES: usize = 60;

/// What the user is told when a run stops.
pub fn of(run: &Run, stop: &PipelineStop) -> String {
    let step = run.plan.steps.iter().find(|step| Some(&step.id) == stop.step.as_ref());
    let (graph, last_steps) = (graph(run), run.last_steps());
    let all_ran = run.plan.steps.iter().all(|step| run.status_of(&step.id) == StepStatus::Completed);
    let summary = match (stop.status, stop.waiting_for.zip(step)) {
        (PipelineStatus::Completed, _) if all_ran => match last_steps[..] {
            [only] => output(run, &only.id),
            _ => outputs(run, last_steps.iter().map(|step| &step.id)),
        },
        (PipelineStatus::Completed, _) => format!("{graph}This was a dry run."),
        (PipelineStatus::InputRequired, Some((_, PlanStep { id, prompt, needs, .. }))) => {
            let question = format!("Next is {id}: {}\n\nRun it? Answer yes or no.", prompt.trim());
            format!("{}{graph}{question}", outputs(run, needs.iter()))
        }
        (PipelineStatus::InputRequired, None) if stop.waiting_for == Some(PipelineWait::Plan) => {
            format!("{graph}Run this plan? Answer yes, no, or with an edited plan.")
        }
        (PipelineStatus::InputRequired, None) => format!("{graph}This run was cut off. Answer continue or no."),
        _ if stop.resumable => format!("{graph}Say continue to run the steps that have not completed."),
        _ => format!("{graph}The run has ended."),
    };
    text::clip_middle(summary.trim_end(), MAX_SUMMARY_BYTES).into()
}

pub fn outputs<'a>(run: &Run, steps: impl Iterator<Item = &'a String>) -> String {
    steps.map(|id| format!("## Output of {id}\n\n{}\n\n", output(run, id))).collect()
}

fn output(run: &Run, step: &str) -> String {
    match run.report_of(step).and_then(|report| report.output.as_ref()) {
        Some(Value::String(text)) => text.clone(),
        other => other.map(Value::to_string).unwrap_or_default(),
    }
}

/// In Markdown, before any of it has run.
pub fn graph_of(plan: &PipelinePlan) -> String {
    graph(&Run::of(plan.clone()))
}

/// A tree, with each step under the last of its needs and the others named beside it.
fn graph(run: &Run) -> String {
    let mut lines = String::new();
    draw(run, &in_order(&run.plan), None, "", &mut lines);
    format!("```\n{lines}```\n\n")
}

fn draw(run: &Run, ordered: &[&PlanStep], parent: Option<&String>, indent: &str, lines: &mut String) {
    let above = |step: &PlanStep| ordered.iter().map(|earlier| &earlier.id).rfind(|id| step.needs.contains(id));
    let mut children = ordered.iter().filter(|step| above(step) == parent).peekable();
    while let Some(step) = children.next() {
        let (branch, trunk) = match (parent, children.peek()) {
            (None, _) => ("", ""),
            (_, None) => ("└─ ", "   "),
            _ => ("├─ ", "│  "),
        };
        lines.extend([indent, branch, &line(run, step, parent), "\n"]);
        draw(run, ordered, Some(&step.id), &format!("{indent}{trunk}"), lines);
    }
}

fn line(run: &Run, step: &PlanStep, parent: Option<&String>) -> String {
    let others: Vec<&str> = step.needs.iter().filter(|need| Some(*need) != parent).map(String::as_str).collect();
    let status = run.status_of(&step.id);
    let notes = [
        (status != StepStatus::Pending).then(|| format!("{status:?}").to_lowercase()),
        (!others.is_empty()).then(|| format!("also after {}", others.join(", "))),
        run.waits_for_yes(step).then(|| "asks first".into()),
    ];
    let notes: String = notes.into_iter().flatten().map(|note| format!(" [{note}]")).collect();
    let gist = step.prompt.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{}{notes}: {}", step.id, text::clip(&gist, MAX_GIST_BYTES))
}
