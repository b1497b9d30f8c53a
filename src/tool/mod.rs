//! The tools that a model can call, one file each, and what they share.

mod ask_user_question;
mod background;
mod bash;
mod buffers;
mod caller;
mod capture;
mod checkpoints;
mod edit;
mod file_change;
mod glob;
mod grep;
mod notebook_edit;
mod plan_mode;
mod pull_requests;
mod read;
mod seen;
mod shell;
mod structured_output;
mod task_output;
mod task_stop;
mod tasks;
mod text_file;
mod todo_write;
mod walk;
mod web_fetch;
mod workspace;
mod write;

use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};

use async_trait::async_trait;
pub use buffers::{Buffers, saved_text};
pub use caller::{Caller, Delegation};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::Deserialize;
use serde_json::Value;
pub use structured_output::StructuredOutput;
pub use tasks::{Task, TaskEnd, TaskLabel};
use tokio_util::sync::CancellationToken;
pub use workspace::Workspace;

use crate::{
    config::Environment,
    permission::{Access, Policy, path::Target},
    protocol::Content,
    provider::ToolSpec,
    store::Journal,
};

#[async_trait]
pub trait Tool: Send + Sync {
    fn name(&self) -> &str;

    /// What it was called before its name was made legal for providers. Rules may use either.
    fn original_name(&self) -> Option<&str> {
        None
    }

    fn spec(&self) -> &ToolSpec;

    /// Calls of such a tool may run side by side, and be abandoned.
    fn is_read_only(&self) -> bool {
        false
    }

    fn runs_side_by_side(&self) -> bool {
        self.is_read_only()
    }

    /// What a call with this input would do. It has no effects.
    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError>;

    /// A call with effects must end soon after `context.cancel` fires, and say truly how far it got.
    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError>;
}

pub fn built_in() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(read::Read),
        Arc::new(edit::Edit),
        Arc::new(write::Write),
        Arc::new(glob::Glob),
        Arc::new(grep::Grep),
        Arc::new(bash::Bash),
        Arc::new(task_output::TaskOutput),
        Arc::new(task_stop::TaskStop),
        Arc::new(notebook_edit::NotebookEdit),
        Arc::new(web_fetch::WebFetch),
        Arc::new(todo_write::TodoWrite),
    ]
}

/// Whether calls of this tool are changes to files.
pub fn is_edit(tool: &str) -> bool {
    matches!(tool, "Edit" | "Write" | "NotebookEdit")
}

/// These work only where somebody can be asked.
pub fn for_dialogue() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(ask_user_question::AskUserQuestion),
        Arc::new(plan_mode::EnterPlanMode),
        Arc::new(plan_mode::ExitPlanMode),
    ]
}

#[derive(Clone)]
pub struct ToolContext {
    pub workspace: Arc<Workspace>,
    /// Weak, so that a read that was abandoned does not keep the session locked.
    pub journal: Weak<dyn Journal>,
    pub caller: Arc<dyn Caller>,
    pub call_id: String,
    pub env: Environment,
    pub policy: Arc<Policy>,
    pub cancel: CancellationToken,
}

#[derive(Debug)]
pub struct ToolOutput {
    /// For the model.
    pub content: Content,
    /// For the host's display. It never holds a whole file.
    pub details: Value,
}

impl ToolOutput {
    pub fn text(text: String, details: Value) -> Self {
        Self { content: Content::Text(text), details }
    }
}

/// Written for the model: what went wrong, and what to do instead.
#[derive(Debug)]
pub struct ToolError(pub String);

impl<T: Into<String>> From<T> for ToolError {
    fn from(message: T) -> Self {
        Self(message.into())
    }
}

impl ToolContext {
    /// A path as the model gave it, made absolute.
    pub fn absolute(&self, given: &str) -> PathBuf {
        self.workspace.root.join(self.env.expand_home(given.as_ref()))
    }

    /// Where that path really leads.
    fn locate(&self, given: &str) -> Result<Target, ToolError> {
        if given.contains('\0') {
            return Err("A path cannot hold a NUL character.".into());
        }
        Target::new(&self.absolute(given)).map_err(|error| format!("Cannot follow the path: {error}.").into())
    }
}

pub fn parse_input<'a, T: Deserialize<'a>>(input: &'a Value) -> Result<T, ToolError> {
    serde_path_to_error::deserialize(input)
        .map_err(|error| format!("Invalid input: {error}. Check the tool's schema and call it again.").into())
}

/// A spec whose schema is that of the input type, without what only costs tokens or trips strict servers.
pub fn spec_for<Input: JsonSchema>(name: &str, description: &str) -> ToolSpec {
    let simplify = RecursiveTransform(|schema: &mut Schema| {
        for key in ["title", "format", "minimum", "default"] {
            schema.remove(key);
        }
        if let Some(Value::Array(types)) = schema.get("type") {
            schema.insert("type".into(), types.first().cloned().into());
        }
    });
    let settings = SchemaSettings::draft07().with_transform(simplify).with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let input_schema = settings.into_generator().into_root_schema_for::<Input>().into();
    ToolSpec { name: name.into(), description: description.into(), input_schema }
}
