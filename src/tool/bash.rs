//! Bash: run a command.

use std::{sync::LazyLock, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Tool, ToolContext, ToolError, ToolOutput, background, parse_input, pull_requests,
    shell::{Ending, Finished},
    spec_for,
};
use crate::{permission::Access, provider::ToolSpec, support::text};

const DEFAULT_TIMEOUT_MS: u64 = 120_000;
const MAX_TIMEOUT_MS: u64 = 3_600_000;
/// The kernel takes 128 KiB in one argument.
const MAX_COMMAND_BYTES: usize = 120 << 10;

const DESCRIPTION: &str = "Run a bash command, with no stdin and no terminal. The working folder carries over to the \
    next call; variables do not. Long output keeps its start and end. For files, prefer Read, Edit, Glob and Grep.";

pub(super) struct Bash;

#[derive(Deserialize, JsonSchema)]
struct Input {
    command: String,
    /// Milliseconds; 120000 by default, at most 3600000
    timeout: Option<u64>,
    /// What it does, in a few words, for the user
    description: Option<String>,
    /// Return at once, and let it run until it ends or is stopped
    run_in_background: Option<bool>,
}

#[async_trait]
impl Tool for Bash {
    fn name(&self) -> &str {
        "Bash"
    }

    fn spec(&self) -> &ToolSpec {
        static SPEC: LazyLock<ToolSpec> = LazyLock::new(|| spec_for::<Input>(Bash.name(), DESCRIPTION));
        &SPEC
    }

    fn access(&self, input: &Value, context: &ToolContext) -> Result<Access, ToolError> {
        let Input { command, .. } = parse_input(input)?;
        if command.len() > MAX_COMMAND_BYTES {
            return Err("The command is over 120 KiB. Put the long text in a file with Write.".into());
        }
        if command.trim().is_empty() || command.contains('\0') {
            return Err("The command must not be empty or hold a NUL character.".into());
        }
        let search_path = context.env.get("PATH").unwrap_or("/usr/bin").into();
        Ok(Access::Shell { command, cwd: context.workspace.shell.cwd(), search_path })
    }

    async fn run(&self, input: Value, context: ToolContext) -> Result<ToolOutput, ToolError> {
        let input: Input = parse_input(&input)?;
        let (shell, root) = (&context.workspace.shell, &context.workspace.root);
        let cwd = shell.cwd();
        if !cwd.is_dir() {
            shell.set_cwd(root);
            let (gone, root) = (cwd.display(), root.display());
            return Err(
                format!("Not run: the working folder {gone} is gone. The next command starts in {root}.").into()
            );
        }
        let timeout_ms = input.timeout.filter(|ms| *ms > 0).map(|ms| ms.min(MAX_TIMEOUT_MS));
        if input.run_in_background == Some(true) {
            let description = text::clip(input.description.as_ref().unwrap_or(&input.command), 200);
            let task = background::start(&input.command, &description, timeout_ms.map(Duration::from_millis), &context)
                .await?;
            let text = format!(
                "Started task {}. Its output goes to {}; TaskOutput reads it.",
                task.label.id,
                task.label.log.display()
            );
            return Ok(ToolOutput::text(
                text,
                json!({"stdout": "", "stderr": "", "interrupted": false, "backgroundTaskId": task.label.id}),
            ));
        }
        let timeout_ms = timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS);
        let finished = shell.run(&input.command, Duration::from_millis(timeout_ms), &context).await;
        let Finished { stdout, stderr, ending } = finished.map_err(|error| format!("The command failed: {error}."))?;
        pull_requests::link(&input.command, &stdout, &context.journal).await;
        let problem = match ending {
            Ending::Exited(0) => String::new(),
            Ending::Exited(code) => format!("Exit code {code}"),
            Ending::Crowded => {
                "Too many earlier commands still have processes running, so this one's were ended.".into()
            }
            Ending::TimedOut => format!("Killed after {timeout_ms} ms. Raise timeout, or do less in one command."),
            Ending::Interrupted => "Interrupted: the command was killed before it finished.".into(),
        };
        let moved = Some(shell.cwd()).filter(|now| *now != cwd);
        let moved = moved.map(|now| format!("[The working folder is now {}.]", now.display())).unwrap_or_default();
        let parts = [&problem, &stdout, &stderr, &moved].map(|part| part.trim_end_matches('\n'));
        let text = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
        if !problem.is_empty() {
            return Err(text.into());
        }
        Ok(ToolOutput::text(text, json!({"stdout": stdout, "stderr": stderr, "interrupted": false})))
    }
}
