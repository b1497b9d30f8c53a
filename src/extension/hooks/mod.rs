//! Running the hooks of an event, side by side, and adding up what they say.

mod verdict;

use std::time::Duration;

use futures_util::future::join_all;
use regex_lite::Regex;
pub use verdict::Verdict;

use crate::{
    event::Asker,
    protocol::{AgentRequest, Failure, HookCallbacks, HookEvent, HookInput, HookOutput, OnFailure},
};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Hooks(Vec<Hook>);

struct Hook {
    event: HookEvent,
    matcher: Option<Regex>,
    callback_id: String,
    time_limit: Duration,
    blocks_on_failure: bool,
}

impl Hooks {
    pub fn add_callbacks(&mut self, callbacks: &HookCallbacks) -> Result<(), Failure> {
        for (event, group) in callbacks.iter().flat_map(|(event, groups)| groups.iter().map(|group| (*event, group))) {
            let matcher = matcher(group.matcher.as_deref())?;
            let time_limit = group
                .timeout
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .filter(|limit| !limit.is_zero());
            // A guard that fails must not let its call through.
            let is_guard = matches!(event, HookEvent::PreToolUse | HookEvent::PermissionRequest);
            let blocks_on_failure = is_guard || group.on_failure == Some(OnFailure::Block);
            self.0.extend(group.hook_callback_ids.iter().map(|id| Hook {
                event,
                matcher: matcher.clone(),
                callback_id: id.clone(),
                time_limit: time_limit.unwrap_or(DEFAULT_TIME_LIMIT),
                blocks_on_failure,
            }));
        }
        Ok(())
    }

    pub fn has(&self, event: HookEvent) -> bool {
        self.0.iter().any(|hook| hook.event == event)
    }

    /// Dropping the future withdraws the hooks that still run.
    pub async fn fire(&self, input: &HookInput, host: &dyn Asker) -> Verdict {
        let details = &input.details;
        let subject = details.tool_name.as_deref().or(details.source).or(details.trigger).or(details.notification_type);
        let fits = |hook: &&Hook| {
            hook.matcher.as_ref().zip(subject).is_none_or(|(matcher, subject)| matcher.is_match(subject))
        };
        let hooks = self.0.iter().filter(|hook| hook.event == input.hook_event_name).filter(fits);
        let mut verdict = Verdict::default();
        for (hook, output) in join_all(hooks.map(|hook| async move { (hook, hook.run(input, host).await) })).await {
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
    async fn run(&self, input: &HookInput, host: &dyn Asker) -> Result<HookOutput, String> {
        let (callback_id, tool_use_id) = (self.callback_id.clone(), input.details.tool_use_id.clone());
        let request = AgentRequest::HookCallback { callback_id, input: Box::new(input.clone()), tool_use_id };
        let answer = tokio::time::timeout(self.time_limit, host.ask(request)).await;
        let answer = answer.map_err(|_| format!("it took over {:?}", self.time_limit))??;
        // Passed over like other unknown fields, a denial in the wrong place would let the call run.
        if let Some(field) = ["permissionDecision", "updatedInput"].iter().find(|field| !answer[field].is_null()) {
            return Err(format!("{field} belongs inside hookSpecificOutput"));
        }
        let output: Option<HookOutput> =
            serde_json::from_value(answer).map_err(|error| format!("its output is unreadable ({error})"))?;
        Ok(output.unwrap_or_default())
    }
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
