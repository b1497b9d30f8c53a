//! What must hold of a plan before any of it runs.

use std::collections::HashSet;

use crate::{
    agent::{Role, toolbox::is_for_subagents},
    config::{pipeline::MAX_PLAN_BYTES, split_list},
    permission::Policy,
    protocol::{PipelinePlan, PlanStep},
    support::{json, text},
    tool::StructuredOutput,
};

const MAX_STEPS: usize = 100;
const MAX_ID_BYTES: usize = 64;

pub fn check_plan(plan: &PipelinePlan, policy: &Policy) -> Result<(), String> {
    if !(1..=MAX_STEPS).contains(&plan.steps.len()) {
        return Err(format!("a plan has 1 to {MAX_STEPS} steps, and this has {}", plan.steps.len()));
    }
    // YAML's aliases can make it larger than its text.
    if json::raw(plan).get().len() > MAX_PLAN_BYTES {
        return Err(format!("it is over the limit of {}", text::size(MAX_PLAN_BYTES)));
    }
    for step in &plan.steps {
        check_step(step, plan, policy).map_err(|why| format!("the step {:?} {why}", text::clip(&step.id, 80)))?;
    }
    let ordered = in_order(plan);
    let stuck = plan.steps.iter().filter(|step| !ordered.iter().any(|placed| placed.id == step.id));
    match stuck.map(|step| &*step.id).collect::<Vec<_>>().join(", ") {
        stuck if stuck.is_empty() => Ok(()),
        stuck => Err(format!("these steps are in a cycle, or wait for one: {stuck}")),
    }
}

fn check_step(step: &PlanStep, plan: &PipelinePlan, policy: &Policy) -> Result<(), String> {
    let is_legal = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let count = |id: &str| plan.steps.iter().filter(|step| step.id == id).count();
    if !(1..=MAX_ID_BYTES).contains(&step.id.len()) || !step.id.chars().all(is_legal) {
        return Err(format!("needs an id of 1 to {MAX_ID_BYTES} letters, digits, - and _"));
    }
    if count(&step.id) > 1 {
        return Err("is there twice".into());
    }
    if step.prompt.trim().is_empty() {
        return Err("has an empty prompt".into());
    }
    if let Some(unknown) = step.needs.iter().find(|need| count(need) == 0) {
        return Err(format!("needs {unknown:?}, but there is no such step"));
    }
    let is_tool = |name: &str| name.starts_with("mcp__") || name.contains('*') || is_for_subagents(name);
    let tools = split_list(step.tools.as_deref().unwrap_or_default());
    if let Some(unknown) = tools.iter().find(|entry| !entry.split('(').next().is_some_and(is_tool)) {
        return Err(format!("names {unknown:?}, but a step has no such tool"));
    }
    Role::with_tools(step.tools.as_deref(), policy).map_err(|failure| format!("has a bad tool: {failure}"))?;
    let output = step.output_schema.as_ref().map(StructuredOutput::new).transpose();
    output.map(drop).map_err(|why| format!("has an output_schema that {why}"))
}

/// Each step after those that it needs. One in a cycle, or behind one, is left out.
pub(super) fn in_order(plan: &PipelinePlan) -> Vec<&PlanStep> {
    let mut placed = HashSet::new();
    let next = || {
        let is_next = |step: &&PlanStep| !placed.contains(&step.id) && step.needs.iter().all(|id| placed.contains(id));
        plan.steps.iter().find(is_next).inspect(|step| placed.extend([step.id.clone()]))
    };
    std::iter::from_fn(next).collect()
}
