//! TodoWrite: the model's list of steps, which hosts show as progress.

use std::sync::LazyLock;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Tool, ToolContext, ToolError, ToolOutput, parse_input, spec_for};
use crate::{permission::Access, provider::ToolSpec};

const MAX_LIST_BYTES: usize = 64 << 10;

const DESCRIPTION: &str =
    "Show the user your steps for a long task. Send the whole list whenever a step starts or ends.";

pub(super) struct TodoWrite;

#[derive(Deserialize, JsonSchema)]
struct Input {
    todos: Vec<Todo>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Todo {
    content: String,
    status: Status,
    /// Such as "Running tests"
    #[serde(default)]
    active_form: String,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    InProgress,
    Completed,
}

#[async_trait]
impl Tool for TodoWrite {
    fn name(&self) -> &str {
        "TodoWrite"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(TodoWrite.name(), DESCRIPTION));
        &SPEC
    }

    fn access(&self, _: &Value, _: &ToolContext) -> Result<Access, ToolError> {
        Ok(Access::Own)
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let Input { todos } = parse_input(&input)?;
        if input.to_string().len() > MAX_LIST_BYTES {
            return Err("The list is over 64 KiB. Shorten it.".into());
        }
        let done = todos.iter().filter(|todo| todo.status == Status::Completed).count();
        let former =
            std::mem::replace(&mut *context.workspace.todos.lock(), todos.iter().map(|todo| json!(todo)).collect());
        Ok(ToolOutput::text(format!("{done} of {} done.", todos.len()), json!({"oldTodos": former, "newTodos": todos})))
    }
}
