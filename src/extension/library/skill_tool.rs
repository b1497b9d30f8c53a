//! Skill: load a skill's instructions.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Library, Skill, listing};
use crate::{
    permission::{Access, Need},
    provider::ToolSpec,
    tool::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for},
};

const DESCRIPTION: &str = "Load a skill's instructions, and then follow them. Do so first when one fits the task:";

pub(super) struct SkillTool {
    library: Arc<Library>,
    spec: OnceLock<ToolSpec>,
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    skill: String,
    args: Option<String>,
}

impl SkillTool {
    pub fn new(library: Arc<Library>) -> Self {
        Self { library, spec: OnceLock::new() }
    }

    fn find(&self, input: &Input) -> Result<&Skill, ToolError> {
        let found = Library::find(&self.library.skills, input.skill.trim_start_matches('/'));
        let usable = found.map(|(_, skill)| skill).filter(|skill| skill.is_for_model);
        usable.ok_or_else(|| format!("There is no skill {:?}. The tool's description lists them.", input.skill).into())
    }
}

#[async_trait]
impl Tool for SkillTool {
    fn name(&self) -> &str {
        "Skill"
    }

    fn spec(&self) -> &ToolSpec {
        self.spec.get_or_init(|| {
            let usable = self.library.skills.iter().filter(|(_, skill)| skill.is_for_model);
            let skills = usable.map(|(name, skill)| (name, &skill.command.description));
            spec_for::<Input>(self.name(), &format!("{DESCRIPTION}{}", listing(skills.collect())))
        })
    }

    /// The model must not widen its own permissions by choosing a skill.
    fn access(&self, input: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        let skill = self.find(&parse_input(input)?)?;
        let need = if skill.rules.allow.is_empty() { Need::Nothing } else { Need::Approval };
        Ok(Access::Named { subject: skill.command.name.clone(), need })
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let input: Input = parse_input(&input)?;
        let name = &self.find(&input)?.command.name;
        let text = context.caller.use_skill(name, input.args.as_deref().unwrap_or_default()).await?;
        Ok(ToolOutput::text(text, json!({"success": true, "commandName": name})))
    }
}
