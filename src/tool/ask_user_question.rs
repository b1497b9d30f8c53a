//! AskUserQuestion: the question travels as an approval, and the answers come back in the call's updated input.

use std::sync::LazyLock;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for};
use crate::{
    permission::{Access, Need},
    provider::ToolSpec,
};

const DESCRIPTION: &str = "Ask the user to choose, when the choice is theirs and you cannot go on without it. They can \
    also write an answer of their own.";

pub(super) struct AskUserQuestion;

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// One to four
    questions: Vec<Question>,
    #[schemars(skip)]
    answers: Option<Map<String, Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "the host reads these fields")]
struct Question {
    question: String,
    /// A word or two
    header: String,
    /// Two to four
    options: Vec<Choice>,
    multi_select: bool,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the host reads these fields")]
struct Choice {
    label: String,
    description: String,
}

#[async_trait]
impl Tool for AskUserQuestion {
    fn name(&self) -> &str {
        "AskUserQuestion"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(AskUserQuestion.name(), DESCRIPTION));
        &SPEC
    }

    fn access(&self, input: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        if parse_input::<Input>(input)?.questions.is_empty() {
            return Err("There is no question.".into());
        }
        Ok(Access::Named { subject: "a question".into(), need: Need::Person })
    }

    async fn run(&self, input: Value, _: ToolContext) -> Result<ToolOutput, ToolError> {
        let Input { questions, answers } = parse_input(&input)?;
        let line = |asked: &Question| match answers.as_ref().and_then(|answers| answers.get(&asked.question)) {
            Some(answer) => format!("To {:?} the user answered: {answer}", asked.question),
            None => format!("To {:?} the user gave no answer.", asked.question),
        };
        Ok(ToolOutput::text(questions.iter().map(line).collect::<Vec<_>>().join("\n"), input))
    }
}
