//! A hook that is a shell command. Its input is JSON on stdin; its exit code and stdout are its answer.

use std::{io, path::Path, time::Duration};

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use uuid::Uuid;

use super::Stage;
use crate::{
    config::HookFolders,
    process::{Launch, Stream},
    protocol::{HookEvent, HookInput, HookOutcome, HookRun, SystemEvent},
    support::{json, text},
};

const BLOCKING_EXIT_CODE: i32 = 2;
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const MAX_ANSWER_TRIES: usize = 100;
const MAX_SHOWN_BYTES: usize = 16 << 10;

/// Tells the host how the hook ended, even if it is dropped half-way.
struct Run<'a> {
    stage: &'a Stage,
    announced: Option<HookRun>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    exit_code: Option<i32>,
    outcome: HookOutcome,
}

/// The answer, in the form that a callback gives it.
pub(super) async fn run(
    (command, folders): (&str, &HookFolders),
    input: &HookInput,
    time_limit: Duration,
    stage: &Stage,
) -> Result<Value, String> {
    let mut run = Run::announce(input, stage);
    let ended = tokio::time::timeout(time_limit, run.execute(launch(command, folders, input, stage), input)).await;
    let ended = ended.map_err(|_| format!("it took over {time_limit:?}"))?;
    run.outcome = if matches!(ended, Ok(0)) { HookOutcome::Success } else { HookOutcome::Error };
    let [stdout, stderr] = [&run.stdout, &run.stderr].map(|bytes| run.text_of(bytes));
    let takes_plain_text = matches!(input.hook_event_name, HookEvent::SessionStart | HookEvent::UserPromptSubmit);
    let code = ended.map_err(|error| error.to_string())?;
    if let Some(answer) = answer_after_log(&stdout).filter(|_| code == 0) {
        return Ok(answer);
    }
    match code {
        0 if stdout.starts_with('{') => {
            json::parse(&stdout).map_err(|error| format!("its output is unreadable ({error})"))
        }
        0 if !takes_plain_text => Ok(Value::Null),
        0 => Ok(json!({"hookSpecificOutput": {"additionalContext": stdout}})),
        BLOCKING_EXIT_CODE => Ok(json!({"decision": "block", "reason": stderr})),
        code => Err(format!("`{}` ended with exit code {code} {stderr}", text::clip(command, 200)).trim().into()),
    }
}

/// A guard that logs around its answer must still be heard. The answer starts a line, and may have several.
fn answer_after_log(stdout: &str) -> Option<Value> {
    let stdout = json::without_lone_surrogates(stdout);
    let starts = stdout.rmatch_indices('{').map(|(at, _)| at).filter(|at| *at == 0 || stdout[..*at].ends_with('\n'));
    starts.take(MAX_ANSWER_TRIES).find_map(|at| {
        let value: Value = serde_json::Deserializer::from_str(&stdout[at..]).into_iter().next()?.ok()?;
        let keys = ["hookSpecificOutput", "decision", "continue", "permissionDecision"];
        keys.iter().any(|key| value.get(key).is_some()).then_some(value)
    })
}

fn launch(command: &str, folders: &HookFolders, input: &HookInput, stage: &Stage) -> Launch {
    let project = folders.project.as_deref().unwrap_or(Path::new(&input.cwd));
    let folders = [("CLAUDE_PROJECT_DIR", Some(project)), ("CLAUDE_PLUGIN_ROOT", folders.plugin.as_deref())];
    let folders = folders.into_iter().filter_map(|(name, folder)| Some((name.as_ref(), folder?.as_os_str())));
    Launch {
        program: "bash".into(),
        args: vec!["-c".into(), "--".into(), command.into()],
        cwd: project.into(),
        env: stage.env.for_children().chain(folders).map(|(name, value)| (name.into(), value.into())).collect(),
        sandbox: None,
        reads_stdin: true,
    }
}

impl<'a> Run<'a> {
    fn announce(input: &HookInput, stage: &'a Stage) -> Self {
        let hook_event = input.hook_event_name;
        let announced = (stage.sends_events || hook_event == HookEvent::SessionStart).then(|| {
            let subject = super::subject(input).map(|subject| format!(":{subject}")).unwrap_or_default();
            HookRun { hook_id: Uuid::new_v4(), hook_name: format!("{hook_event:?}{subject}"), hook_event }
        });
        announced.iter().for_each(|run| stage.workspace.announce(SystemEvent::HookStarted(run.clone())));
        let (stdout, stderr) = Default::default();
        Self { stage, announced, stdout, stderr, exit_code: None, outcome: HookOutcome::Cancelled }
    }

    async fn execute(&mut self, launch: Launch, input: &HookInput) -> io::Result<i32> {
        let (mut child, mut pipes) = self.stage.workspace.keepers().spawn(&launch).await?;
        let (mut stdin, line) = (pipes.take_stdin()?, json::line(input));
        let mut keep = |stream, bytes: &[u8]| {
            let kept = if stream == Stream::Stdout { &mut self.stdout } else { &mut self.stderr };
            kept.extend_from_slice(&bytes[..bytes.len().min(MAX_OUTPUT_BYTES + 1 - kept.len())]);
        };
        let feed = async move {
            // A hook need not read its input.
            let _ = stdin.write_all(&line).await;
        };
        let listen = async {
            loop {
                pipes.read(&mut keep).await;
            }
        };
        let exit = tokio::select! {
            exit = child.exit() => exit?,
            ((), never) = async { tokio::join!(feed, listen) } => never,
        };
        pipes.read_ready(&mut keep);
        self.stage.workspace.let_linger(child, pipes).await;
        self.exit_code = Some(exit.code);
        if self.stdout.len() > MAX_OUTPUT_BYTES {
            Err(io::Error::other("it printed over 16 MiB"))
        } else {
            Ok(exit.code)
        }
    }

    fn text_of(&self, bytes: &[u8]) -> String {
        let mut text = text::decode(bytes).trim().to_owned();
        self.stage.env.hide_secrets(&mut text);
        text
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let Some(hook) = self.announced.take() else { return };
        let shown = |bytes: &Vec<u8>| text::clip_middle(&self.text_of(bytes), MAX_SHOWN_BYTES).into_owned();
        let (stdout, stderr, exit_code, outcome) =
            (shown(&self.stdout), shown(&self.stderr), self.exit_code, self.outcome);
        let output = [&*stdout, &*stderr].join("\n").trim().into();
        self.stage.workspace.announce(SystemEvent::HookResponse { hook, output, stdout, stderr, exit_code, outcome });
    }
}
