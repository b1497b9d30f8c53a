//! Running the hooks of an event, side by side, and adding up what they say.

mod command;
mod verdict;

use std::{sync::Arc, time::Duration};

use fancy_regex::Regex;
use futures_util::future::join_all;
use serde_json::Value;
pub use verdict::Verdict;

use crate::{
    config::{CommandHook, Environment, HookFolders},
    event::Asker,
    protocol::{AgentRequest, Failure, HookCallbacks, HookEvent, HookInput, HookOutput, OnFailure},
    tool::Workspace,
};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);

#[derive(Clone, Default)]
pub struct Hooks(Vec<Arc<Hook>>);

pub type Condition<'a> = dyn Fn(&str) -> bool + Sync + 'a;

/// Where hooks run.
#[derive(Clone)]
pub struct Stage {
    pub host: Arc<dyn Asker>,
    pub workspace: Arc<Workspace>,
    pub env: Environment,
    pub sends_events: bool,
}

struct Hook {
    event: HookEvent,
    matcher: Option<Regex>,
    action: Action,
    time_limit: Duration,
    blocks_on_failure: bool,
}

#[derive(PartialEq)]
enum Action {
    Callback(String),
    Command {
        line: String,
        folders: HookFolders,
        condition: Option<String>,
        is_async: bool,
    },
    /// With its type.
    Unsupported(String),
}

impl Hooks {
    pub fn add_callbacks(&mut self, callbacks: &HookCallbacks) -> Result<(), Failure> {
        for (event, group) in callbacks.iter().flat_map(|(event, groups)| groups.iter().map(|group| (*event, group))) {
            for id in &group.hook_callback_ids {
                self.add(
                    event,
                    group.matcher.as_deref(),
                    Action::Callback(id.clone()),
                    group.timeout,
                    group.on_failure,
                )?;
            }
        }
        Ok(())
    }

    pub fn add_commands(&mut self, hooks: &[CommandHook]) -> Result<(), Failure> {
        for CommandHook { event, matcher, condition, command, timeout, on_failure, is_async, folders } in
            hooks.iter().cloned()
        {
            let action =
                command.map_or_else(Action::Unsupported, |line| Action::Command { line, folders, condition, is_async });
            self.add(event, matcher.as_deref(), action, timeout, on_failure)?;
        }
        Ok(())
    }

    fn add(
        &mut self,
        event: HookEvent,
        pattern: Option<&str>,
        action: Action,
        seconds: Option<f64>,
        on_failure: Option<OnFailure>,
    ) -> Result<(), Failure> {
        let given = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let time_limit = given.filter(|limit| !limit.is_zero()).unwrap_or(DEFAULT_TIME_LIMIT);
        // A guard that fails must not let its call through.
        let is_guard = matches!(event, HookEvent::PreToolUse | HookEvent::PermissionRequest);
        let blocks_on_failure = is_guard || on_failure == Some(OnFailure::Block);
        self.0.push(Arc::new(Hook { event, matcher: matcher(pattern)?, action, time_limit, blocks_on_failure }));
        Ok(())
    }

    pub fn has(&self, event: HookEvent) -> bool {
        self.0.iter().any(|hook| hook.event == event)
    }

    /// Dropping the future withdraws the hooks that still run. `meets` says whether the call meets a rule.
    pub async fn fire(&self, input: &HookInput, stage: &Stage, meets: &Condition<'_>) -> Verdict {
        let mut hooks: Vec<&Arc<Hook>> = Vec::new();
        for hook in self.0.iter().filter(|hook| hook.fits(input, meets)) {
            // The same command may stand in several settings files.
            hooks.extend(hooks.iter().all(|earlier| earlier.action != hook.action).then_some(hook));
        }
        let mut verdict = Verdict::default();
        for (hook, output) in
            join_all(hooks.into_iter().map(|hook| async move { (hook, hook.run(input, stage).await) })).await
        {
            match output {
                Ok(output) => verdict.add(output),
                Err(reason) => {
                    verdict.add_failure(format!("a {:?} hook failed: {reason}", hook.event), hook.blocks_on_failure)
                }
            }
        }
        verdict
    }
}

impl Hook {
    fn fits(&self, input: &HookInput, meets: &Condition) -> bool {
        let matches = |(matcher, subject): (&Regex, &str)| {
            // A guard runs if the search gives up. Hosts know the Agent tool by both names.
            let finds = |subject| matcher.is_match(subject).unwrap_or(true);
            finds(subject) || subject == "Agent" && finds("Task")
        };
        self.event == input.hook_event_name
            && self.matcher.as_ref().zip(subject(input)).is_none_or(matches)
            && !matches!(&self.action, Action::Command { condition: Some(rule), .. } if !meets(rule))
    }

    async fn run(&self, input: &HookInput, stage: &Stage) -> Result<HookOutput, String> {
        let answer = self.answer(input, stage).await?;
        // Passed over like other unknown fields, a denial in the wrong place would let the call run.
        if let Some(field) = ["permissionDecision", "updatedInput"].iter().find(|field| !answer[field].is_null()) {
            return Err(format!("{field} belongs inside hookSpecificOutput"));
        }
        let output: Option<HookOutput> =
            serde_json::from_value(answer).map_err(|error| format!("its output is unreadable ({error})"))?;
        Ok(output.unwrap_or_default())
    }

    async fn answer(&self, input: &HookInput, stage: &Stage) -> Result<Value, String> {
        let limit = self.time_limit;
        match &self.action {
            Action::Callback(id) => {
                let (callback_id, tool_use_id) = (id.clone(), input.details.tool_use_id.clone());
                let request = AgentRequest::HookCallback { callback_id, input: Box::new(input.clone()), tool_use_id };
                tokio::time::timeout(limit, stage.host.ask(request))
                    .await
                    .map_err(|_| format!("it took over {limit:?}"))?
            }
            Action::Command { line, folders, is_async: false, .. } => {
                command::run((line, folders), input, limit, stage).await
            }
            Action::Command { line, folders, is_async: true, .. } => {
                let (line, folders, input, own) = (line.clone(), folders.clone(), input.clone(), stage.clone());
                let run = async move { drop(command::run((&line, &folders), &input, limit, &own).await) };
                stage.workspace.run_beside(run).map(|()| Value::Null)
            }
            Action::Unsupported(kind) => Err(format!("it is of the type {kind}, and only a command can run")),
        }
    }
}

/// What a matcher looks at.
fn subject(input: &HookInput) -> Option<&str> {
    let details = &input.details;
    let is_about_agent = matches!(input.hook_event_name, HookEvent::SubagentStart | HookEvent::SubagentStop);
    let agent = input.agent_type.as_deref().filter(|_| is_about_agent);
    details
        .tool_name
        .as_deref()
        .or(details.source)
        .or(details.trigger)
        .or(details.notification_type)
        .or(details.reason)
        .or(agent)
}

fn matcher(pattern: Option<&str>) -> Result<Option<Regex>, Failure> {
    let Some(pattern) = pattern.map(str::trim).filter(|pattern| !matches!(*pattern, "" | "*")) else { return Ok(None) };
    // Plain names match whole, so that `Edit` is not `NotebookEdit`. Anything else is a search, as hosts expect.
    let is_names = pattern.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c));
    let names = || pattern.split(['|', ',']).map(str::trim).collect::<Vec<_>>().join("|");
    let expression = if is_names { format!("(?i)^(?:{})$", names()) } else { pattern.into() };
    Regex::new(&expression)
        .map(Some)
        .map_err(|error| Failure::invalid_option(format!("the hook matcher {pattern:?}: {error}")))
}
