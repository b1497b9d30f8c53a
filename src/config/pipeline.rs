//! Whether a session's prompts run as pipelines, and reading a plan.

use std::path::Path;

use super::files::is_json;
use crate::{
    protocol::{Failure, Options, PipelinePlan},
    support::text,
};

pub const MAX_PLAN_BYTES: usize = 256 << 10;

#[derive(Debug, Clone)]
pub struct PipelineConfig {
    /// With none, the model writes one for each prompt.
    pub plan: Option<PipelinePlan>,
    pub needs_approval: bool,
    pub is_dry_run: bool,
}

impl PipelineConfig {
    /// The options' files must have been inlined.
    pub(super) fn resolve(options: &Options) -> Result<Option<Self>, Failure> {
        let [planner, no_edit, is_dry_run] =
            [options.planner, options.plan_no_edit, options.plan_dry_run].map(|switch| switch == Some(true));
        if options.pipeline.is_none() && !(planner || no_edit || is_dry_run) {
            return Ok(None);
        }
        if options.pipeline.is_some() && (planner || no_edit) {
            return Err(Failure::invalid_option("give --pipeline or have the planner write one, not both"));
        }
        if options.json_schema.is_some() {
            return Err(Failure::invalid_option(
                "in a pipeline, the last step's output_schema stands for --json-schema",
            ));
        }
        let plan = options.pipeline.as_deref().map(|given| read_plan(given).map_err(|why| invalid("--pipeline", &why)));
        let plan = plan.transpose()?;
        Ok(Some(Self { needs_approval: plan.is_none() && !no_edit && !is_dry_run, plan, is_dry_run }))
    }
}

/// From YAML, and so from JSON too. The graph is not checked here.
pub fn read_plan(text: &str) -> Result<PipelinePlan, String> {
    if text.len() > MAX_PLAN_BYTES {
        return Err(format!("it is over the limit of {}", text::size(MAX_PLAN_BYTES)));
    }
    serde_saphyr::from_str(text).map_err(|error| error.without_snippet().to_string())
}

/// `--pipeline` as JSON, since its file may be a pipe.
pub(super) fn inline(given: String) -> Result<String, Failure> {
    if is_json(&given) {
        return Ok(given);
    }
    let text = text::read_file(Path::new(&given), MAX_PLAN_BYTES).map_err(|error| error.to_string());
    let plan = text.and_then(|text| read_plan(&text)).map_err(|why| invalid(&given, &why))?;
    Ok(serde_json::json!(plan).to_string())
}

fn invalid(name: &str, why: &str) -> Failure {
    Failure::invalid_option(format!("cannot use {name} as a pipeline: {why}"))
}
